// A model's memory is given back when it is freed, along with that of its gradients and its trainer.
#define _XOPEN_SOURCE 700
#include <sys/resource.h>

#include "check.h"

static long peak_kilobytes(void) {
  struct rusage usage;
  CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
  return usage.ru_maxrss;
}

static void train_and_free_a_megabyte(void) {
  const dy_shape shape = {{512, 512}, 2, 1};
  dy_model* model;
  dy_param* param;
  dy_trainer* trainer;
  OK(dy_model_new(&model));
  OK(dy_model_add_parameter(model, NULL, &shape, NULL, &param));
  OK(dy_trainer_new(model, DY_ADAM, &trainer));
  dy_graph* g = dy_graph_new();
  OK(dy_backward(g, dy_sum_elems(g, dy_parameter(g, param))));
  OK(dy_trainer_update(trainer, NULL));
  dy_graph_free(g);
  dy_trainer_free(trainer);
  dy_param_free(param);
  dy_model_free(model);
}

int main(void) {
  train_and_free_a_megabyte();
  const long before = peak_kilobytes();
  for (int round = 0; round < 24; ++round) train_and_free_a_megabyte();
  CHECK(peak_kilobytes() - before < 8 * 1024);
  return 0;
}
