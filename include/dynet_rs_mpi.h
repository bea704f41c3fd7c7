// Makes a dy_group from an MPI communicator. It is compiled with your program and your MPI, so the library needs none.
#ifndef DYNET_RS_MPI_H
#define DYNET_RS_MPI_H

#include <limits.h>
#include <mpi.h>
#include <stdlib.h>

#include "dynet_rs.h"

// What the callbacks share. It lives until MPI_Finalize.
typedef struct dy_mpi_link {
  // A duplicate of the program's communicator, so that their messages never mix.
  MPI_Comm comm;
  dy_group* group;
  char message[MPI_MAX_ERROR_STRING];
} dy_mpi_link;

static inline const char* dy_mpi_outcome(dy_mpi_link* link, int code) {
  int length;
  if (code == MPI_SUCCESS) return NULL;
  return MPI_Error_string(code, link->message, &length) == MPI_SUCCESS ? link->message : "an MPI call failed";
}

static inline const char* dy_mpi_gather(void* data, void* parts, size_t part_size) {
  dy_mpi_link* const link = (dy_mpi_link*)data;
  if (part_size > INT_MAX) return "a message is too long for MPI";
  return dy_mpi_outcome(link, MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, parts, (int)part_size, MPI_BYTE, link->comm));
}

static inline const char* dy_mpi_sum(void* data, float* values, size_t count) {
  dy_mpi_link* const link = (dy_mpi_link*)data;
  return dy_mpi_outcome(link, MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_FLOAT, MPI_SUM, link->comm));
}

static inline const char* dy_mpi_broadcast(void* data, size_t root, void* bytes, size_t size) {
  dy_mpi_link* const link = (dy_mpi_link*)data;
  return dy_mpi_outcome(link, MPI_Bcast(bytes, (int)size, MPI_BYTE, (int)root, link->comm));
}

// MPI_Finalize calls this first. Closing the group frees the ranks that still wait for this one.
static inline int dy_mpi_finish(MPI_Comm self, int key, void* data, void* unused) {
  dy_mpi_link* const link = (dy_mpi_link*)data;
  (void)self, (void)key, (void)unused;
  if (link->group) dy_error_free(dy_group_close(link->group));
  dy_group_free(link->group);
  const int code = MPI_Comm_free(&link->comm);
  free(link);
  return code;
}

// Unless it fails, MPI owns `link` from here on.
static inline const char* dy_mpi_connect(dy_mpi_link* link, MPI_Comm comm) {
  int has_started, has_finished, has_two_sides, key;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_finished);
  if (!has_started) return "a group needs MPI_Init first";
  if (has_finished) return "a group cannot be made after MPI_Finalize";
  if (comm == MPI_COMM_NULL) return "the communicator is MPI_COMM_NULL";
  int code = MPI_Comm_test_inter(comm, &has_two_sides);
  if (code == MPI_SUCCESS && has_two_sides) return "a group cannot be made from an intercommunicator";
  if (code == MPI_SUCCESS) code = MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, dy_mpi_finish, &key, NULL);
  if (code != MPI_SUCCESS) return dy_mpi_outcome(link, code);
  code = MPI_Comm_dup(comm, &link->comm);
  if (code == MPI_SUCCESS) code = MPI_Comm_set_attr(MPI_COMM_SELF, key, link);
  MPI_Comm_free_keyval(&key);
  return dy_mpi_outcome(link, code);
}

static inline const char* dy_mpi_start(void* data, size_t* rank, size_t* size) {
  dy_mpi_link* const link = (dy_mpi_link*)data;
  int own = 0, all = 0, code = MPI_Comm_rank(link->comm, &own);
  if (code == MPI_SUCCESS) code = MPI_Comm_size(link->comm, &all);
  *rank = (size_t)own;
  *size = (size_t)all;
  return dy_mpi_outcome(link, code);
}

// A `start` that fails with the message in `data`.
static inline const char* dy_mpi_refuse(void* data, size_t* rank, size_t* size) {
  (void)rank, (void)size;
  return *(const char**)data;
}

// Makes this rank's end of a group of all the ranks of `comm`, which must all call it. `comm` may then be freed.
// MPI_Finalize closes the group. A failure in MPI goes to the error handler that `comm` has now, which by default ends
// the job. If that returns, it is a DY_CALLBACK error.
static inline dy_error* dy_group_from_mpi(MPI_Comm comm, dy_group** group) {
  dy_mpi_link* const link = (dy_mpi_link*)calloc(1, sizeof(dy_mpi_link));
  const char* refusal = link ? dy_mpi_connect(link, comm) : "there is no memory for a group";
  dy_collectives collectives = {link, dy_mpi_start, dy_mpi_gather, dy_mpi_sum, dy_mpi_broadcast};
  if (!refusal) {
    dy_error* const error = dy_group_new(&collectives, &link->group);
    return error ? error : dy_group_share(link->group, group);
  }
  collectives.data = (void*)&refusal;
  collectives.start = dy_mpi_refuse;
  dy_error* const error = dy_group_new(&collectives, group);
  free(link);
  return error;
}

#endif
