// Devices by name, and a model that is split between the CPU and the default device.

#include "check.h"

static const dy_shape PAIR = {{2}, 1, 1};

static dy_param* add_pair(dy_model* model, float first, float second) {
  const float values[] = {first, second};
  const dy_init init = {DY_INIT_VALUES, 0, 0, values, 2};
  dy_param* param;
  OK(dy_model_add_parameter(model, "", &PAIR, &init, &param));
  return param;
}

static void check_gradient(dy_param* param, float first, float second) {
  float found[2];
  OK(dy_param_get_gradient(param, 0, found, 2));
  CHECK(found[0] == first && found[1] == second);
}

static void only_the_cpu_shares_parameters(bool is_on_cpu) {
  dy_model* model;
  dy_param* param = NULL;
  dy_set_shared_parameters(true);
  OK(dy_model_new(&model));
  dy_set_shared_parameters(false);
  CHECK(dy_model_is_shared(model));
  dy_error* const error = dy_model_add_parameter(model, "", &PAIR, NULL, &param);
  FAILS(error, is_on_cpu ? DY_OK : DY_INVALID_ARGUMENT, is_on_cpu ? "" : "on the CPU only");
  dy_param_free(param);
  dy_model_free(model);
}

int main(void) {
  const char* chosen;
  OK(dy_default_device(&chosen));
  CHECK(!strcmp(dy_device_name(0), "CPU") && !dy_device_name(dy_device_count()));
  FAILS(dy_set_default_device("GPU:200"), DY_DEVICE, "GPU:200");
  FAILS(dy_set_default_device("TPU"), DY_INVALID_ARGUMENT, "CPU or GPU:N");
  only_the_cpu_shares_parameters(!strcmp(chosen, "CPU"));

  dy_model *near, *far;
  dy_graph *here, *there;
  OK(dy_model_new_on("CPU", &near));
  OK(dy_graph_new_on("CPU", &here));
  OK(dy_model_new_on(NULL, &far));
  OK(dy_graph_new_on(chosen, &there));
  dy_param *a = add_pair(near, 1, 2), *b = add_pair(far, 3, 4);
  CHECK(!strcmp(dy_model_device(far), chosen) && !strcmp(dy_graph_device(there), chosen));
  CHECK(!strcmp(dy_param_device(a), "CPU") && !dy_param_device(NULL));
  if (strcmp(chosen, "CPU")) FAILS(dy_expr_error(there, dy_parameter(there, a)), DY_INVALID_ARGUMENT, "is on CPU");

  // The sum of a * (b * a^2), there and back again.
  const dy_expr x = dy_parameter(here, a), squares = dy_to_device(there, here, dy_square(here, x));
  const dy_expr products = dy_to_device(here, there, dy_cmult(there, dy_parameter(there, b), squares));
  const dy_expr loss = dy_dot_product(here, x, products);
  float value;
  OK(dy_value(here, loss, &value, 1));
  CHECK(value == 35);
  OK(dy_backward(here, loss));
  check_gradient(a, 9, 48);
  check_gradient(b, 1, 8);

  FAILS(dy_expr_error(there, dy_to_device(there, NULL, x)), DY_STALE_EXPRESSION, "graph is null");
  FAILS(dy_expr_error(there, dy_to_device(there, here, squares)), DY_STALE_EXPRESSION, "to_device");
  OK(dy_graph_clear(there));
  FAILS(dy_backward(here, loss), DY_STALE_EXPRESSION, "");

  dy_graph_free(here);
  dy_graph_free(there);
  dy_param_free(a);
  dy_param_free(b);
  dy_model_free(near);
  dy_model_free(far);
  return 0;
}
