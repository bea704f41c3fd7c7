// The gated recurrent unit.
#ifndef DYNET_GRU_H_
#define DYNET_GRU_H_

#include "dynet/rnn.h"

namespace dynet {

// Its dropout draws new masks at each step, for each layer's input and for the output that `add_input` returns.
struct GRUBuilder : dynet_rs::RnnStack {
  GRUBuilder() : RnnStack(DY_GRU) {}
  explicit GRUBuilder(unsigned layer_count, unsigned input_size, unsigned hidden_size, ParameterCollection& model)
      : RnnStack(DY_GRU), hidden_dim(hidden_size) {
    add_layers(layer_count, input_size, hidden_size, model);
  }

 protected:
  unsigned hidden_dim = 0;
};

}  // namespace dynet

#endif
