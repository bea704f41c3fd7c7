// Whole programs in DyNet's style, trained to losses that are known in advance.
#include <dynet/lstm.h>
#include <dynet/training.h>

#include "check.h"

using namespace dynet;

// The best line through (0, 0), (1, 1) and (2, 1) is x / 2 + 1 / 6, and its squared errors add up to 1 / 6.
static void fits_a_line_through_pointer_inputs() {
  ParameterCollection model;
  Parameter slope = model.add_parameters({1, 1}), intercept = model.add_parameters({1});
  SimpleSGDTrainer trainer(model, 0.1f);
  ComputationGraph cg;
  std::vector<float> xs;
  const Expression guess = parameter(cg, slope) * input(cg, Dim({1}, 3), &xs) + parameter(cg, intercept);
  const Expression loss = sum_batches(squared_distance(guess, input(cg, Dim({1}, 3), {0, 1, 1})));
  xs = {0, 1, 2};
  for (int step = 0; step < 200; ++step) {
    cg.forward(loss);
    cg.backward(loss);
    trainer.update();
  }
  CHECK_NEAR(as_scalar(cg.forward(loss)), 1.0 / 6);
  CHECK_NEAR(as_scalar(*slope.values()), 0.5);
  CHECK_NEAR(as_scalar(*intercept.values()), 1.0 / 6);
}

// Of the sequences 0 1 2 0 and 0 2 2 1, only the second symbol is a matter of chance: each costs log 2 at best.
static void an_lstm_reaches_the_entropy_of_its_text() {
  const std::vector<std::vector<unsigned>> texts = {{0, 1, 2, 0}, {0, 2, 2, 1}};
  ParameterCollection model;
  LSTMBuilder rnn(2, 8, 16, model);
  const LookupParameter symbols = model.add_lookup_parameters(3, {8});
  const Parameter output = model.add_parameters({3, 16});
  AdamTrainer trainer(model, 0.02f);
  float last_loss = 0;
  for (int step = 0; step < 400; ++step) {
    ComputationGraph cg;
    rnn.new_graph(cg);
    std::vector<Expression> losses;
    for (const auto& text : texts) {
      rnn.start_new_sequence();
      for (size_t t = 0; t + 1 < text.size(); ++t)
        losses.push_back(
            pickneglogsoftmax(parameter(cg, output) * rnn.add_input(lookup(cg, symbols, text[t])), text[t + 1]));
    }
    const Expression loss = sum(losses);
    last_loss = as_scalar(loss.value());
    cg.backward(loss);
    trainer.update();
  }
  CHECK_NEAR(last_loss, 2 * std::log(2.0), 0.01);
}

int main() {
  reset_rng(1);
  fits_a_line_through_pointer_inputs();
  an_lstm_reaches_the_entropy_of_its_text();
  return check::status();
}
