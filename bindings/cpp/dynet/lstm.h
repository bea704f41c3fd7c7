// LSTM builders.
#ifndef DYNET_LSTM_H_
#define DYNET_LSTM_H_

#include "dynet/rnn.h"

namespace dynet_rs {

// Keeps the history of the library's step function.
class LstmBuilder : public dynet::RNNBuilder {
 public:
  LstmBuilder() = default;

  dynet::Expression back() const override {
    DYNET_ARG_CHECK(cur >= 0 || !start_.empty(), "back: the sequence is empty")
    return dynet::Expression(home_.pg, home_.handle(), cur < 0 ? start_.back() : states_[(cur + 1) * width() - 1]);
  }

  dynet::ParameterCollection local_model;

 protected:
  LstmBuilder(const dy_rnn& rnn, dynet::ParameterCollection& model)
      : local_model(model.adopt_subcollection(get<dy_model*>(dy_rnn_add_parameters, &rnn, model.handle()))),
        rnn_(rnn),
        weights_(dy_rnn_param_count(&rnn)) {}

  void new_graph_impl(dynet::ComputationGraph& cg, bool update) override {
    check(dy_model_load(cg.handle(), local_model.handle(), update, weights_.data(), weights_.size()));
    home_ = dynet::Expression(&cg, cg.handle(), 0);
  }

  void start_new_sequence_impl(const std::vector<dynet::Expression>& start) override {
    const RawList list(start);
    start_.assign(list.data(), list.data() + list.size());
    states_.clear();
  }

  dynet::Expression add_input_impl(int previous, const dynet::Expression& x) override {
    const size_t end = states_.size();
    DYNET_ARG_CHECK(previous < 0 || previous * width() < end, "add_input: there is no step " << previous)
    states_.resize(end + width());
    const dy_expr* const last = previous < 0 ? start_.data() : &states_[previous * width()];
    const dy_expr output = dy_rnn_step(x.handle(), &rnn_, weights_.data(), weights_.size(), nullptr, 0, last,
                                       previous < 0 ? start_.size() : width(), x.raw(), states_.data() + end, width());
    if (output & DY_EXPR_REFUSED) states_.resize(end);
    return wrap(x, output);
  }

 private:
  size_t width() const { return 2 * size_t{rnn_.layers}; }

  dy_rnn rnn_{};
  dynet::Expression home_;
  std::vector<dy_expr> weights_, start_, states_;
};

}  // namespace dynet_rs

namespace dynet {

struct VanillaLSTMBuilder : dynet_rs::LstmBuilder {
  VanillaLSTMBuilder() = default;
  explicit VanillaLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim, ParameterCollection& model)
      : LstmBuilder({DY_VANILLA_LSTM, layers, input_dim, hidden_dim, 1, 0}, model) {}
};

struct CompactVanillaLSTMBuilder : dynet_rs::LstmBuilder {
  CompactVanillaLSTMBuilder() = default;
  explicit CompactVanillaLSTMBuilder(unsigned layers, unsigned input_dim, unsigned hidden_dim,
                                     ParameterCollection& model)
      : LstmBuilder({DY_COMPACT_LSTM, layers, input_dim, hidden_dim, 1, 0}, model) {}
};

typedef VanillaLSTMBuilder LSTMBuilder;

}  // namespace dynet

#endif
