// The types in the batching hooks of users' nodes. The hooks compile, and are never called.
#ifndef DYNET_SIG_H
#define DYNET_SIG_H

#include "dynet/dim.h"

namespace dynet {

namespace nt {
// clang-format off
enum NodeType {
  tanh = 1, sqrt, abs, erf, square, cube, exp, logsigmoid, loggamma, log, nobackprop, scalegradient, identity, negate,
  rectify, logistic, softsign, silu, round, ceiling, floor, sinh, cosh, asinh, acosh, atanh, sin, cos, tan, asin, acos,
  atan, plus_const, concat, cmult, csum, sum, squared_distance, softmax, pnls, pickrange, scalar_mult, dropout, input,
  scalar_input, lookup, COMPLEX, affine, matmul, transpose, vanilla_lstm_gates, vanilla_lstm_h, vanilla_lstm_c, conv2d
};
// clang-format on
}  // namespace nt

// What makes two nodes alike.
struct Sig {
  Sig(int kind = 0) : which(kind), words{kind} {}

  void add_int(int number) { words.push_back(number); }
  void add_node(unsigned node) { add_int(static_cast<int>(node)); }
  void add_float(float number) {
    add_int(0);
    std::memcpy(&words.back(), &number, sizeof number);
  }
  void add_dim(const Dim& dim) {
    add_node(dim.nd);
    for (unsigned axis = 0; axis < dim.nd; ++axis) add_node(dim.d[axis]);
  }

  int which;
  std::vector<int> words;
};

// Numbers signatures from 1.
class SigMap {
 public:
  int get_idx(const Sig& sig) { return numbers_.insert({sig.words, size()}).first->second; }
  int size() const { return static_cast<int>(numbers_.size()) + 1; }

 private:
  std::map<std::vector<int>, int> numbers_;
};

}  // namespace dynet

#endif
