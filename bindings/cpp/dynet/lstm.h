// LSTM builders.
#ifndef DYNET_LSTM_H_
#define DYNET_LSTM_H_

#include "dynet/rnn.h"

namespace dynet {

// Its forget gate is 1 minus its input gate, and its input and output gates look at the cell.
struct CoupledLSTMBuilder : dynet_rs::RnnStack {
  CoupledLSTMBuilder() : RnnStack(DY_COUPLED_LSTM) {}
  explicit CoupledLSTMBuilder(unsigned layer_count, unsigned input_size, unsigned hidden_size,
                              ParameterCollection& model)
      : CoupledLSTMBuilder() {
    add_layers(layer_count, input_size, hidden_size, model);
  }

  using RnnStack::set_dropout;
  void set_dropout(float of_input, float of_output, float of_cell) { set_dropout_rates(of_input, of_output, of_cell); }

 protected:
  // Programs may give this builder parameters of other sizes.
  void start_new_sequence_impl(const std::vector<Expression>& start) override {
    if (!params.empty() && !params[0].empty()) {
      hid = params[0][0].dim().rows();
      input_dim = params[0][0].dim().cols();
    }
    RnnStack::start_new_sequence_impl(start);
  }
};

// Four gates and no peepholes.
struct VanillaLSTMBuilder : dynet_rs::RnnStackWithTwoRates {
  VanillaLSTMBuilder() : RnnStackWithTwoRates(DY_VANILLA_LSTM) {}
  explicit VanillaLSTMBuilder(unsigned layer_count, unsigned input_size, unsigned hidden_size,
                              ParameterCollection& model, bool has_layer_norm = false, float added_to_forget = 1.f)
      : VanillaLSTMBuilder() {
    ln_lstm = has_layer_norm;
    forget_bias = added_to_forget;
    add_layers(layer_count, input_size, hidden_size, model);
  }
};

typedef VanillaLSTMBuilder LSTMBuilder;

// The same, with a mask on each matrix.
struct SparseLSTMBuilder : dynet_rs::RnnStackWithTwoRates {
  SparseLSTMBuilder() : RnnStackWithTwoRates(DY_SPARSE_LSTM) {}
  explicit SparseLSTMBuilder(unsigned layer_count, unsigned input_size, unsigned hidden_size,
                             ParameterCollection& model, bool has_layer_norm = false, float added_to_forget = 1.f)
      : SparseLSTMBuilder() {
    ln_lstm = has_layer_norm;
    forget_bias = added_to_forget;
    add_layers(layer_count, input_size, hidden_size, model);
  }

  // Masks the smallest weights: this fraction of them, from 0 to 1.
  void set_sparsity(float fraction) {
    const dy_rnn rnn = describe();
    dynet_rs::FlatList<dy_param*> all;
    list_layers(params, ln_params, all);
    dynet_rs::check(dy_rnn_set_sparsity(&rnn, all.data(), all.size(), fraction));
  }
};

// The vanilla LSTM under another name in the model, with weight noise.
struct CompactVanillaLSTMBuilder : dynet_rs::RnnStackWithTwoRates {
  CompactVanillaLSTMBuilder() : RnnStackWithTwoRates(DY_COMPACT_LSTM) {}
  explicit CompactVanillaLSTMBuilder(unsigned layer_count, unsigned input_size, unsigned hidden_size,
                                     ParameterCollection& model)
      : CompactVanillaLSTMBuilder() {
    add_layers(layer_count, input_size, hidden_size, model);
  }

  void set_weightnoise(float deviation) {
    DYNET_ARG_CHECK(deviation >= 0, "set_weightnoise: the deviation must be at least 0, not " << deviation)
    weightnoise_std = deviation;
  }
};

}  // namespace dynet

#endif
