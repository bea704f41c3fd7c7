// The coupled LSTM without peepholes.
#ifndef DYNET_FAST_LSTM_H_
#define DYNET_FAST_LSTM_H_

#include "dynet/rnn.h"

namespace dynet {

// As in DyNet, it has no dropout.
struct FastLSTMBuilder : dynet_rs::RnnStack {
  FastLSTMBuilder() : RnnStack(DY_FAST_LSTM) {}
  explicit FastLSTMBuilder(unsigned layer_count, unsigned input_size, unsigned hidden_size, ParameterCollection& model)
      : FastLSTMBuilder() {
    add_layers(layer_count, input_size, hidden_size, model);
  }
};

}  // namespace dynet

#endif
