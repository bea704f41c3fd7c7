// The model of compare.py, in C++.
#include <dynet/expr.h>
#include <dynet/io.h>
#include <dynet/lstm.h>
#include <dynet/training.h>

#include <cstdio>

int main(int argc, char** argv) {
  using namespace dynet;
  initialize(argc, argv);
  const unsigned sentence[] = {0, 3, 1, 4, 1, 2};
  ParameterCollection model;
  VanillaLSTMBuilder rnn(1, 3, 4, model);
  const LookupParameter words = model.add_lookup_parameters(5, {3}, ParameterInitGlorot(), "words");
  const Parameter output = model.add_parameters({5, 4}, ParameterInitGlorot(), "output");
  const Parameter bias = model.add_parameters({5}, ParameterInitGlorot(), "bias");
  for (int file = 2; file < argc; ++file) {
    TextFileLoader(argv[file]).populate(model);
    AdamTrainer trainer(model);
    for (int step = 0; step < 3; ++step) {
      ComputationGraph cg;
      rnn.new_graph(cg);
      rnn.start_new_sequence();
      std::vector<Expression> losses;
      for (int i = 0; i < 5; ++i) {
        const Expression h = rnn.add_input(lookup(cg, words, sentence[i]));
        const Expression scores = affine_transform({parameter(cg, bias), parameter(cg, output), h});
        losses.push_back(pickneglogsoftmax(scores, sentence[i + 1]));
      }
      const Expression loss = sum(losses);
      std::printf("%.9g ", as_scalar(cg.forward(loss)));
      cg.backward(loss);
      trainer.update();
    }
    std::printf("\n");
  }
  const std::string stem = argv[1];
  TextFileSaver(stem + ".txt").save(model);
  return dy_model_save(model.handle(), (stem + ".safetensors").c_str(), DY_FORMAT_SAFETENSORS) ? 1 : 0;
}
