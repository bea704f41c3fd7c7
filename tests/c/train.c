// Trains through the shared library to losses that are known in advance.
#include <math.h>

#include "check.h"

static dy_param* add_parameter(dy_model* model, uint32_t rows, uint32_t cols, const dy_init* init) {
  const dy_shape shape = {{rows, cols}, 2, 1};
  dy_param* param;
  OK(dy_model_add_parameter(model, NULL, &shape, init, &param));
  return param;
}

static float train_step(dy_graph* g, dy_trainer* trainer, dy_expr loss) {
  float value;
  OK(dy_value(g, loss, &value, 1));
  OK(dy_backward(g, loss));
  OK(dy_trainer_update(trainer, NULL));
  dy_graph_free(g);
  return value;
}

// With x = (1, 1), each step of SGD multiplies the error of w x by 1 - 2 * 0.1 * 2, so the loss falls as 0.36^step.
static void sgd_follows_the_closed_form(void) {
  const dy_init zeros = {DY_INIT_CONSTANT, 0, 0, NULL, 0};
  const dy_shape vector = {{2}, 1, 1};
  dy_model* model;
  dy_trainer* trainer;
  OK(dy_model_new(&model));
  OK(dy_trainer_new(model, DY_SGD, &trainer));
  dy_param* w = add_parameter(model, 1, 2, &zeros);
  dy_model_free(model);
  for (int step = 0; step < 6; ++step) {
    dy_graph* g = dy_graph_new();
    const dy_expr guess = dy_matmul(g, dy_parameter(g, w), dy_constant(g, &vector, 1));
    const float loss = train_step(g, trainer, dy_squared_distance(g, guess, dy_scalar_input(g, 1)));
    CHECK(fabs(loss / pow(0.36, step) - 1) < 1e-4);
  }
  dy_param_free(w);
  dy_trainer_free(trainer);
}

// In "0 1 2 2 1" and "0 3 2 2 3" the second symbol is a coin toss and the rest follow, the last from memory.
// The least possible loss for the pair is therefore 2 ln 2.
static void an_lstm_reaches_the_entropy_of_its_data(void) {
  enum { SYMBOLS = 4, HIDDEN = 16, LENGTH = 5 };
  const uint32_t sentences[2][LENGTH] = {{0, 1, 2, 2, 1}, {0, 3, 2, 2, 3}};
  const dy_shape state = {{HIDDEN}, 1, 1};
  dy_model* model;
  dy_param* table;
  dy_trainer* trainer;
  dy_trainer_options options;
  OK(dy_model_new(&model));
  OK(dy_model_add_lookup_table(model, "symbols", SYMBOLS, &state, NULL, &table));
  dy_param* params[] = {add_parameter(model, 4 * HIDDEN, HIDDEN, NULL), add_parameter(model, 4 * HIDDEN, HIDDEN, NULL),
                        add_parameter(model, 4 * HIDDEN, 1, NULL), add_parameter(model, SYMBOLS, HIDDEN, NULL)};
  OK(dy_trainer_new(model, DY_ADAM, &trainer));
  OK(dy_trainer_get_options(trainer, &options));
  options.learning_rate = 0.02f;
  OK(dy_trainer_set_options(trainer, &options));

  float loss = 0;
  for (int step = 0; step < 400; ++step) {
    dy_graph* g = dy_graph_new();
    dy_expr w[4], losses[2 * (LENGTH - 1)], *next_loss = losses;
    for (int i = 0; i < 4; ++i) w[i] = dy_parameter(g, params[i]);
    for (int s = 0; s < 2; ++s) {
      dy_expr c = dy_constant(g, &state, 0), h = c;
      for (int t = 0; t + 1 < LENGTH; ++t) {
        const dy_expr gates = dy_lstm_gates(g, dy_lookup(g, table, sentences[s][t]), h, w[0], w[1], w[2]);
        c = dy_lstm_c(g, c, gates);
        h = dy_lstm_h(g, c, gates);
        *next_loss++ = dy_pickneglogsoftmax(g, dy_matmul(g, w[3], h), sentences[s][t + 1]);
      }
    }
    loss = train_step(g, trainer, dy_sum(g, losses, 2 * (LENGTH - 1)));
  }
  CHECK(loss > 2 * log(2) - 1e-4 && loss < 2 * log(2) + 0.01);
  for (int i = 0; i < 4; ++i) dy_param_free(params[i]);
  dy_param_free(table);
  dy_trainer_free(trainer);
  dy_model_free(model);
}

int main(void) {
  dy_set_seed(1);
  sgd_follows_the_closed_form();
  an_lstm_reaches_the_entropy_of_its_data();
  return 0;
}
