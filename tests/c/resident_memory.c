// Memory goes back to the system. A sanitizer holds on to freed memory, so this program is not run under one.
#define _POSIX_C_SOURCE 200809L
#include "resident.h"

// Each round makes a parameter of 1 MB, uses it, and frees its owners in an awkward order.
static void dropped_models_give_their_memory_back(void) {
  const dy_shape megabyte = {{1 << 18}, 1, 1};
  double settled = 0;
  for (int round = 0; round < 60; ++round) {
    dy_model* model;
    dy_param* param;
    dy_graph* g = dy_graph_new();
    OK(dy_model_new(&model));
    OK(dy_model_add_parameter(model, NULL, &megabyte, NULL, &param));
    const dy_expr loss = dy_squared_norm(g, dy_parameter(g, param));
    dy_model_free(model);
    dy_param_free(param);
    OK(dy_backward(g, loss));
    dy_graph_free(g);
    if (round == 5) settled = resident_megabytes();
  }
  CHECK(resident_megabytes() - settled < 8);
}

static dy_graph* graph_of(uint32_t megabytes) {
  dy_graph* g = dy_graph_new();
  OK(dy_forward(g, dy_ones(g, &(dy_shape){{1 << 18, megabytes}, 2, 1})));
  return g;
}

static void dropped_graphs_give_their_memory_back(void) {
  dy_release_memory();
  const double before = resident_megabytes();
  dy_graph_free(graph_of(260));
  CHECK(resident_megabytes() - before < 16);

  dy_graph_free(graph_of(32));
  CHECK(resident_megabytes() - before > 30);
  dy_release_memory();
  CHECK(resident_megabytes() - before < 16);

  // After a burst of two at once, one is used again and the other only waits.
  dy_graph *first = graph_of(32), *second = graph_of(32);
  dy_graph_free(first);
  dy_graph_free(second);
  for (int round = 0; round < 1024; ++round) dy_graph_free(dy_graph_new());
  CHECK(resident_megabytes() - before < 16);
}

int main(void) {
  dropped_models_give_their_memory_back();
  dropped_graphs_give_their_memory_back();
  return 0;
}
