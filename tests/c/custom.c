// A node defined by callbacks: its passes, its memory, its failures and its end.
#include "check.h"

typedef struct {
  dy_graph* graph;
  const char* failure;
  int destroyed;
} state;

// The cube of each value. The squares wait in `aux` for the backward pass.
static const char* cube(void* data, void* aux, const dy_tensor* args, size_t count, float* result) {
  float* squares = aux;
  CHECK(count == 1 && (uintptr_t)aux % 64 == 0);
  FAILS(dy_graph_clear(((state*)data)->graph), DY_INVALID_STATE, "in use");
  for (uint32_t i = 0; i < args[0].shape.dims[0]; ++i) {
    squares[i] = args[0].values[i] * args[0].values[i];
    result[i] = squares[i] * args[0].values[i];
  }
  return ((state*)data)->failure;
}

static const char* cube_backward(void* data, void* aux, const dy_tensor* args, size_t count, const dy_tensor* result,
                                 const float* gradient, size_t arg, float* to) {
  CHECK(args && count == 1 && arg == 0 && result->values[1] == 27);
  for (uint32_t i = 0; i < result->shape.dims[0]; ++i) to[i] += 3 * ((const float*)aux)[i] * gradient[i];
  return ((state*)data)->failure;
}

static void destroy(void* data) { ++((state*)data)->destroyed; }

int main(void) {
  dy_graph* g = dy_graph_new();
  state shared = {g, "not today", 0};
  dy_custom_node node = {"cube", &shared, 2 * sizeof(float), cube, cube_backward, destroy};
  const dy_shape pair = {{2}, 1, 1};
  float values[2] = {2, 3};
  const dy_expr x = dy_input(g, &pair, values, 2);
  const dy_expr loss = dy_sum_elems(g, dy_custom(g, &node, &x, 1, &pair));

  FAILS(dy_value(g, loss, values, 1), DY_CALLBACK, "forward of cube({2}): not today");
  shared.failure = NULL;
  OK(dy_value(g, loss, values, 1));
  CHECK(values[0] == 35);
  OK(dy_backward(g, loss));
  OK(dy_gradient(g, x, values, 2));
  CHECK(values[0] == 12 && values[1] == 27);

  CHECK(dy_custom(NULL, &node, &x, 1, &pair) & DY_EXPR_REFUSED);
  CHECK(dy_custom(g, &node, &x, 1, NULL) & DY_EXPR_REFUSED);
  CHECK(dy_custom(g, NULL, &x, 1, &pair) & DY_EXPR_REFUSED);
  node.aux_size = SIZE_MAX;
  FAILS(dy_expr_error(g, dy_custom(g, &node, &x, 1, &pair)), DY_OUT_OF_MEMORY, "");
  CHECK(shared.destroyed == 3);
  dy_graph_free(g);
  CHECK(shared.destroyed == 4);
  return 0;
}
