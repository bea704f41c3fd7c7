// A child that is forked after the library has started its threads keeps working.
#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void multiply_large_matrices(void) {
  const dy_shape square = {{256, 256}, 2, 1};
  dy_graph* g = dy_graph_new();
  const dy_expr ones = dy_constant(g, &square, 1);
  float sum;
  OK(dy_value(g, dy_sum_elems(g, dy_matmul(g, ones, ones)), &sum, 1));
  CHECK(sum == 256 * 256 * 256);
  dy_graph_free(g);
}

int main(void) {
  OK(dy_set_threads(3));
  for (int round = 0; round < 5; ++round) {
    multiply_large_matrices();
    const pid_t child = fork();
    CHECK(child >= 0);
    multiply_large_matrices();
    if (child == 0) _exit(0);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
  return 0;
}
