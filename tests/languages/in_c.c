// The model of compare.py, in C.
#include "../c/check.h"

static const uint32_t sentence[] = {0, 3, 1, 4, 1, 2};
static const dy_rnn rnn = {DY_VANILLA_LSTM, 1, 3, 4, 1, 0};
static dy_model *model, *layer;
static dy_param *words, *output, *bias;

static float add_gradient(void) {
  dy_graph* g = dy_graph_new();
  dy_expr weights[3], state[2], losses[5];
  OK(dy_model_load(g, layer, true, weights, 3));
  for (size_t i = 0; i < 5; ++i) {
    const dy_expr x = dy_lookup(g, words, sentence[i]);
    const dy_expr h = dy_rnn_step(g, &rnn, weights, 3, NULL, 0, state, i ? 2 : 0, x, state, 2);
    const dy_expr terms[] = {dy_parameter(g, bias), dy_parameter(g, output), h};
    losses[i] = dy_pickneglogsoftmax(g, dy_affine_transform(g, terms, 3), sentence[i + 1]);
  }
  const dy_expr sum = dy_sum(g, losses, 5);
  float loss;
  OK(dy_value(g, sum, &loss, 1));
  OK(dy_backward(g, sum));
  dy_graph_free(g);
  return loss;
}

int main(int argc, char** argv) {
  OK(dy_model_new(&model));
  OK(dy_rnn_add_parameters(&rnn, model, &layer));
  OK(dy_model_add_lookup_table(model, "words", 5, &(dy_shape){{3}, 1, 1}, NULL, &words));
  OK(dy_model_add_parameter(model, "output", &(dy_shape){{5, 4}, 2, 1}, NULL, &output));
  OK(dy_model_add_parameter(model, "bias", &(dy_shape){{5}, 1, 1}, NULL, &bias));
  for (int file = 2; file < argc; ++file) {
    dy_trainer* trainer;
    OK(dy_model_populate(model, argv[file]));
    OK(dy_trainer_new(model, DY_ADAM, &trainer));
    for (int step = 0; step < 3; ++step) {
      printf("%.9g ", add_gradient());
      OK(dy_trainer_update(trainer, NULL));
    }
    printf("\n");
    dy_trainer_free(trainer);
  }
  char path[4096];
  snprintf(path, sizeof path, "%s.txt", argv[1]);
  OK(dy_model_save(model, path, DY_FORMAT_TEXT));
  snprintf(path, sizeof path, "%s.safetensors", argv[1]);
  OK(dy_model_save(model, path, DY_FORMAT_SAFETENSORS));
  return 0;
}
