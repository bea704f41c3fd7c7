// Misuse of the C API is an error, and leaves everything usable.
#include "check.h"

static const dy_shape MATRIX = {{2, 3}, 2, 1};

static void a_refusal_travels_with_its_expression(void) {
  dy_graph* g = dy_graph_new();
  const dy_expr m = dy_constant(g, &MATRIX, 1);
  const dy_expr refused = dy_matmul(g, m, m), other = dy_pick(g, m, 9, 0);
  const dy_expr loss = dy_sum_elems(g, dy_tanh(g, refused));
  CHECK((refused & DY_EXPR_REFUSED) && (loss & DY_EXPR_REFUSED) && dy_graph_node_count(g) == 1);
  FAILS(dy_backward(g, loss), DY_INVALID_ARGUMENT, "matmul({2,3}, {2,3}): 3 columns");
  FAILS(dy_expr_error(g, other), DY_INVALID_ARGUMENT, "pick({2,3}): index 9");
  float sum;
  OK(dy_value(g, dy_sum_elems(g, m), &sum, 1));
  CHECK(sum == 6);
  FAILS(dy_value(g, m, &sum, 1), DY_INVALID_ARGUMENT, "value({2,3}): it holds 6 values, not 1");
  dy_graph_free(g);
}

static void stale_expressions_are_found_out(void) {
  dy_graph *freed = dy_graph_new(), *other = dy_graph_new();
  const dy_expr old = dy_constant(freed, &MATRIX, 1), foreign = dy_constant(other, &MATRIX, 1);
  dy_graph_free(freed);
  FAILS(dy_forward(freed, dy_tanh(freed, old)), DY_STALE_EXPRESSION, "the graph is null or was freed");
  FAILS(dy_forward(other, dy_tanh(NULL, foreign)), DY_STALE_EXPRESSION, "the graph is null or was freed");
  dy_graph_free(freed);

  dy_graph* g = dy_graph_new();
  const dy_expr m = dy_constant(g, &MATRIX, 1);
  const dy_expr bad[] = {old, foreign, m + 1, ~(dy_expr)0};
  for (int i = 0; i < 4; ++i) FAILS(dy_forward(g, dy_add(g, m, bad[i])), DY_STALE_EXPRESSION, "add({2,3}, ?)");
  FAILS(dy_forward(g, dy_add(g, 0, m)), DY_STALE_EXPRESSION, "add(?, {2,3}): the expression is null");
  OK(dy_forward(g, m));
  OK(dy_graph_clear(g));
  FAILS(dy_forward(g, m), DY_STALE_EXPRESSION, "stale");
  dy_graph_free(g);
  dy_graph_free(other);
}

static void null_pointers_and_absurd_numbers_are_refused(void) {
  const dy_shape deep = {{1}, 8, 1}, empty = {{0}, 1, 1};
  const dy_init unknown = {99, 0, 0, NULL, 0};
  dy_graph* g = dy_graph_new();
  dy_model* model;
  dy_param* param;
  dy_trainer* trainer;
  const dy_expr m = dy_constant(g, &MATRIX, 1);
  const dy_expr refused[] = {
      dy_constant(g, NULL, 1),       dy_constant(g, &deep, 1),   dy_constant(g, &empty, 1),
      dy_input(g, &MATRIX, NULL, 6), dy_sum(g, NULL, 2),         dy_sum(g, &m, SIZE_MAX),
      dy_parameter(g, NULL),         dy_lookup(g, NULL, 0),      dy_concatenate(g, &m, 1, SIZE_MAX),
      dy_softmax(g, m, SIZE_MAX),    dy_pick(g, m, 0, SIZE_MAX), dy_select_rows(g, m, NULL, SIZE_MAX)};
  for (size_t i = 0; i < sizeof refused / sizeof *refused; ++i)
    FAILS(dy_forward(g, refused[i]), DY_INVALID_ARGUMENT, "");
  FAILS(dy_value(g, m, NULL, 6), DY_INVALID_ARGUMENT, "null");
  FAILS(dy_model_new(NULL), DY_INVALID_ARGUMENT, "null");
  OK(dy_model_new(&model));
  FAILS(dy_model_add_parameter(model, NULL, &MATRIX, &unknown, &param), DY_INVALID_ARGUMENT, "99 is not");
  FAILS(dy_model_add_parameter(model, "a/b", &MATRIX, NULL, &param), DY_INVALID_ARGUMENT, "a/b");
  FAILS(dy_trainer_new(model, -1, &trainer), DY_INVALID_ARGUMENT, "-1 is not");
  FAILS(dy_trainer_update(NULL, NULL), DY_INVALID_ARGUMENT, "null");
  CHECK(dy_model_param_count(model) == 0 && dy_graph_node_count(g) == 1);
  dy_model_free(model);
  dy_model_free(NULL);
  dy_graph_free(g);
  dy_graph_free(NULL);
}

static void a_loop_that_ignores_its_errors_meets_the_limit(void) {
  dy_graph* g = dy_graph_new();
  OK(dy_graph_set_memory_limit(g, 10000));
  dy_expr x = dy_scalar_input(g, 1), last = 0;
  for (int step = 0; step < 200; ++step) last = x, x = dy_tanh(g, x);
  CHECK(x == last && dy_graph_node_count(g) < 100);
  FAILS(dy_forward(g, x), DY_OUT_OF_MEMORY, "");
  dy_graph_free(g);

  // The next graph may have the same memory, but not the limit.
  g = dy_graph_new();
  OK(dy_forward(g, dy_zeros(g, &(dy_shape){{10000}, 1, 1})));
  dy_graph_free(g);
}

// After each free, whatever is left still works. `order` numbers the 120 ways to free five handles.
static void owners_are_freed_in_any_order(int order) {
  dy_model* model;
  dy_param* param;
  dy_trainer* trainer;
  dy_profile* profile;
  dy_graph* g = dy_graph_new();
  OK(dy_model_new(&model));
  OK(dy_model_add_parameter(model, NULL, &MATRIX, NULL, &param));
  OK(dy_trainer_new(model, DY_ADAM, &trainer));
  OK(dy_profile_new(10, &profile));
  OK(dy_graph_set_profile(g, profile));
  const dy_expr loss = dy_squared_norm(g, dy_parameter(g, param));
  int owners[] = {0, 1, 2, 3, 4};
  for (int left = 5; left > 0; order /= left--) {
    const int owner = owners[order % left];
    owners[order % left] = owners[left - 1];
    if (owner == 0) dy_model_free(model), model = NULL;
    if (owner == 1) dy_param_free(param), param = NULL;
    if (owner == 2) dy_trainer_free(trainer), trainer = NULL;
    if (owner == 3) dy_profile_free(profile);
    if (owner == 4) dy_graph_free(g), g = NULL;
    float value;
    if (g) OK(dy_backward(g, loss));
    if (trainer) OK(dy_trainer_update(trainer, NULL));
    if (param) OK(dy_param_get_values(param, 5, &value, 1));
    if (model) CHECK(dy_model_param_count(model) == 1);
  }
}

int main(void) {
  for (int order = 0; order < 120; ++order) owners_are_freed_in_any_order(order);
  a_refusal_travels_with_its_expression();
  stale_expressions_are_found_out();
  null_pointers_and_absurd_numbers_are_refused();
  a_loop_that_ignores_its_errors_meets_the_limit();
  return 0;
}
