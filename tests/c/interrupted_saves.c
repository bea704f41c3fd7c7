// A save that is killed, or that runs out of room, leaves the old model or the new one, whole.
#define _POSIX_C_SOURCE 200809L
#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

enum { KILLS = 200, SIZE = 3000 };
static const char* const PATH = "model";

// Each model is saved in a format of its own, so that the two files differ in length too.
static dy_model* models[2];
static dy_bytes* files[2];

static dy_error* save(int which) { return dy_model_save(models[which], PATH, which); }

// Which model the file holds.
static int on_disk(void) {
  static char bytes[32 * SIZE];
  FILE* file = fopen(PATH, "rb");
  CHECK(file);
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  const int which = size == dy_bytes_size(files[1]);
  CHECK(size == dy_bytes_size(files[which]) && !memcmp(bytes, dy_bytes_data(files[which]), size));
  return which;
}

// The child says when each save ends. The kill comes at a random point of the time that the last two took.
static void kill_a_saving_process(void) {
  int ends[2];
  char byte = 0;
  CHECK(!pipe(ends));
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    close(ends[0]);
    for (int which = 0; write(ends[1], &byte, 1) == 1; which = !which) OK(save(which));
    _exit(1);
  }
  close(ends[1]);
  struct timespec start, end;
  CHECK(read(ends[0], &byte, 1) == 1 && !clock_gettime(CLOCK_MONOTONIC, &start));
  CHECK(read(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1 && !clock_gettime(CLOCK_MONOTONIC, &end));
  const long both = (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
  nanosleep(&(struct timespec){0, rand() % (both + 1) % 1000000000}, NULL);
  int status;
  CHECK(!kill(child, SIGKILL) && waitpid(child, &status, 0) == child && WIFSIGNALED(status));
  close(ends[0]);
  on_disk();
}

// Removes every file, and returns their number.
static int empty_the_folder(void) {
  int count = 0;
  DIR* folder = opendir(".");
  for (const struct dirent* entry; (entry = readdir(folder));) count += !unlink(entry->d_name);
  closedir(folder);
  return count;
}

// To a writer, the limit on a file's size is a disk that fills at a chosen byte.
static void run_out_of_room(int which) {
  struct rlimit usual;
  const rlim_t size = dy_bytes_size(files[which]), rooms[] = {0, 1, size / 2, size - 1};
  CHECK(!getrlimit(RLIMIT_FSIZE, &usual));
  OK(save(!which));
  for (int i = 0; i < 4; ++i) {
    CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){rooms[i], usual.rlim_max}));
    dy_error* error = save(which);
    CHECK(!setrlimit(RLIMIT_FSIZE, &usual));
    FAILS(error, DY_FILE, "cannot write");
    CHECK(on_disk() == !which);
  }
  OK(save(which));
  CHECK(on_disk() == which && empty_the_folder() == 1);
}

int main(void) {
  char folder[] = "/tmp/dynet-saves-XXXXXX";
  CHECK(mkdtemp(folder) && !chdir(folder));
  signal(SIGXFSZ, SIG_IGN);
  for (int which = 0; which < 2; ++which) {
    dy_param* param;
    OK(dy_model_new(&models[which]));
    OK(dy_model_add_parameter(models[which], NULL, &(dy_shape){{which ? SIZE : SIZE / 10}, 1, 1}, NULL, &param));
    OK(dy_model_to_bytes(models[which], which, &files[which]));
    dy_param_free(param);
  }
  run_out_of_room(0);
  run_out_of_room(1);
  for (int kills = 0; kills < KILLS; ++kills) kill_a_saving_process();
  empty_the_folder();
  CHECK(!rmdir(folder));
  return 0;
}
