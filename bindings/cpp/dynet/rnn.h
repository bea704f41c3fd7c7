// The base of recurrent builders, and the simple RNN.
#ifndef DYNET_RNN_H_
#define DYNET_RNN_H_

#include "dynet/detail/rnn-stack.h"

namespace dynet {

// h = tanh(Wx x + Wh h + b).
struct SimpleRNNBuilder : dynet_rs::RnnStackWithTwoRates {
  SimpleRNNBuilder() : RnnStackWithTwoRates(DY_SIMPLE_RNN) {}
  explicit SimpleRNNBuilder(unsigned layer_count, unsigned input_size, unsigned hidden_size, ParameterCollection& model,
                            bool support_lags = false)
      : RnnStackWithTwoRates(support_lags ? DY_SIMPLE_RNN_WITH_LAGS : DY_SIMPLE_RNN) {
    add_layers(layer_count, input_size, hidden_size, model);
  }

  // A step from the state added last, without dropout, in which every layer also takes `aux`. It needs `support_lags`.
  Expression add_auxiliary_input(const Expression& x, const Expression& aux) {
    using List = dynet_rs::FlatList<dy_expr>;
    return add_state(open_state(newest_state()), x, [&](const dy_rnn& rnn, List& last, List& next) {
      List weights;
      list_layers(param_vars, ln_param_vars, weights);
      return dy_rnn_step_with_auxiliary(x.handle(), &rnn, weights.data(), weights.size(), last.data(), last.size(),
                                        x.raw(), aux.raw(), next.data(), next.size());
    });
  }
};

}  // namespace dynet

#endif
