// When the system refuses memory, the call fails and the process goes on. A limit on address space does the refusing.
#define _POSIX_C_SOURCE 200809L
#include <sys/resource.h>
#include <sys/wait.h>

#include "resident.h"

enum Hog { NODES, VALUES, LABELS, ERRORS, CUSTOM_NODES, SHAPES, PARAMETERS, MODELS, GRAPHS, HOGS };

static const dy_shape ONE = {{1}, 1, 1}, BLOCK = {{1 << 16}, 1, 1};

static const char* do_nothing(void* data, void* aux, const dy_tensor* args, size_t count, float* result) {
  (void)data, (void)aux, (void)args, (void)count, (void)result;
  return NULL;
}

static dy_error* take_more(dy_graph* g, dy_model* model, enum Hog hog, dy_expr x) {
  static const dy_custom_node node = {"idle", NULL, 0, do_nothing, NULL, NULL};
  static uint32_t size = 0;
  dy_param* param;
  static char label[1000];
  memset(label, 'a', sizeof label - 1);
  if (hog == NODES) return dy_expr_error(g, dy_tanh(g, x));
  if (hog == VALUES) return dy_incremental_forward(g, dy_ones(g, &BLOCK));
  if (hog == LABELS) return dy_set_label(g, dy_tanh(g, x), label);
  if (hog == CUSTOM_NODES) return dy_expr_error(g, dy_custom(g, &node, &x, 1, &ONE));
  if (hog == SHAPES) return dy_expr_error(g, dy_tanh(g, dy_ones(g, &(dy_shape){{++size}, 1, 1})));
  if (hog == PARAMETERS) return dy_model_add_parameter(model, NULL, &ONE, NULL, &param);
  if (hog == MODELS) return dy_model_new(&model);
  if (hog == GRAPHS) return dy_graph_new_on(NULL, &g);
  dy_error* error = dy_expr_error(g, dy_pick(g, x, 9, 0));
  if (dy_error_kind(error) != DY_INVALID_ARGUMENT) return error;
  dy_error_free(error);
  return NULL;
}

static void exhaust(enum Hog hog, rlim_t megabytes) {
  struct rlimit usual;
  dy_graph* g = dy_graph_new();
  dy_model* model;
  OK(dy_model_new(&model));
  const dy_expr x = dy_scalar_input(g, 3);
  CHECK(!getrlimit(RLIMIT_AS, &usual));
  CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){((rlim_t)megabytes_in_statm(0) + megabytes) << 20, usual.rlim_max}));
  dy_error* error = NULL;
  while (!error) error = take_more(g, model, hog, x);
  FAILS(error, DY_OUT_OF_MEMORY, "");
  CHECK(!setrlimit(RLIMIT_AS, &usual));

  float value = 0;
  OK(dy_value(g, x, &value, 1));
  CHECK(value == 3);
  exit(0);
}

int main(void) {
  // Each case has a process of its own, whose heap has no room left over from another.
  for (int hog = 0; hog < HOGS; ++hog) {
    for (rlim_t megabytes = 2; megabytes < 8; ++megabytes) {
      int status = 0;
      if (fork() == 0) exhaust(hog, megabytes);
      CHECK(wait(&status) > 0);
      if (status != 0) return fprintf(stderr, "hog %d failed with %d MB\n", hog, (int)megabytes), 1;
    }
  }
  return 0;
}
