// A group of MPI ranks. This is the only C++ header that needs MPI: compile with mpicxx.
#ifndef DYNET_RS_MPI_GROUP_H_
#define DYNET_RS_MPI_GROUP_H_

#include "dynet/group.h"
#include "dynet_rs_mpi.h"

namespace dynet_rs {

// Starts MPI unless it is running, and finalises it at the end only if it did so.
class MpiSession {
 public:
  MpiSession() {
    int has_started, support;
    MPI_Initialized(&has_started);
    // The library's own threads never call MPI, but any of the program's may update.
    is_owner_ = !has_started && MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &support) == MPI_SUCCESS;
  }
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession() {
    int has_finished;
    MPI_Finalized(&has_finished);
    if (is_owner_ && !has_finished) MPI_Finalize();
  }

 private:
  bool is_owner_;
};

// All the ranks of a communicator, which must all construct it. In a program that has not called MPI_Init, MPI runs
// for as long as this lives.
class MpiGroup : private MpiSession, public Group {
 public:
  explicit MpiGroup(MPI_Comm comm = MPI_COMM_WORLD) : Group(get<dy_group*>(dy_group_from_mpi, comm)) {}
};

}  // namespace dynet_rs

#endif
