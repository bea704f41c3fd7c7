// When the system refuses memory, the call fails and the process goes on. A limit on address space does the refusing.
#define _POSIX_C_SOURCE 200809L
#include <sys/resource.h>

#include "resident.h"

enum Hog { NODES, VALUES, LABELS, ERRORS, HOGS };

static const dy_shape BLOCK = {{1 << 16}, 1, 1};

static dy_error* take_more(dy_graph* g, enum Hog hog, dy_expr x) {
  static char label[1000];
  memset(label, 'a', sizeof label - 1);
  if (hog == NODES) return dy_expr_error(g, dy_tanh(g, x));
  if (hog == VALUES) return dy_incremental_forward(g, dy_ones(g, &BLOCK));
  if (hog == LABELS) return dy_set_label(g, dy_tanh(g, x), label);
  dy_error* error = dy_expr_error(g, dy_pick(g, x, 9, 0));
  if (dy_error_kind(error) != DY_INVALID_ARGUMENT) return error;
  dy_error_free(error);
  return NULL;
}

static void exhaust(enum Hog hog, rlim_t megabytes) {
  struct rlimit usual;
  dy_graph* g = dy_graph_new();
  const dy_expr x = dy_scalar_input(g, 3);
  CHECK(!getrlimit(RLIMIT_AS, &usual));
  CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){((rlim_t)megabytes_in_statm(0) + megabytes) << 20, usual.rlim_max}));
  dy_error* error = NULL;
  while (!error) error = take_more(g, hog, x);
  FAILS(error, DY_OUT_OF_MEMORY, "");
  CHECK(!setrlimit(RLIMIT_AS, &usual));

  float value = 0;
  OK(dy_value(g, x, &value, 1));
  CHECK(value == 3);
  dy_graph_free(g);
  dy_release_memory();
}

int main(void) {
  for (int hog = 0; hog < HOGS; ++hog)
    for (rlim_t megabytes = 5; megabytes < 12; megabytes += 3) exhaust(hog, megabytes);
  return 0;
}
