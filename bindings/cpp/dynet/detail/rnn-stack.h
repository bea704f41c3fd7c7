// What the library's own recurrent builders share: DyNet's public fields, around the library's step functions.
#ifndef DYNET_RS_RNN_STACK_H_
#define DYNET_RS_RNN_STACK_H_

#include "dynet/detail/rnn-lists.h"

namespace dynet_rs {

// A builder is a value: a copy shares the parameters, and has its own history. The fields are read at each call.
struct RnnStack : dynet::RNNBuilder, History {
  dynet::Expression back() const override {
    const Expressions& outputs = outputs_of(cur);
    DYNET_ARG_CHECK(!outputs.empty(), "back: the sequence has no input and no start state")
    return outputs.back();
  }

  Expressions final_h() const override { return outputs_of(newest_state()); }
  Expressions final_s() const override { return RnnStack::get_s(newest_state()); }
  Expressions get_h(dynet::RNNPointer of) const override { return outputs_of(of); }

  Expressions get_s(dynet::RNNPointer of) const override {
    Expressions parts = cells_of(of);
    parts.insert(parts.end(), outputs_of(of).begin(), outputs_of(of).end());
    return parts;
  }

  unsigned num_h0_components() const override { return parts_per_layer_ * layers; }
  dynet::ParameterCollection& get_parameter_collection() override { return local_model; }

  void copy(const dynet::RNNBuilder& other) override {
    const RnnStack& source = same_kind(*this, other);
    params = source.params;
    ln_params = source.ln_params;
    input_dim = source.input_dim;
    hid = source.hid;
  }

  bool is_like(const RnnStack& other) const { return cell() == other.cell() && layers == other.layers; }

  void set_dropout(float rate) override { set_dropout_rates(rate, rate, rate); }
  void disable_dropout() override { set_dropout_rates(0, 0, 0); }

  // Draws the sequence's masks now, for this batch size. Otherwise they follow the inputs.
  void set_dropout_masks(unsigned batch_size = 1) {
    DYNET_ARG_CHECK(home_.pg, "set_dropout_masks: call the builder's new_graph first")
    const dy_rnn rnn = describe();
    FlatList<dy_expr> drawn(dy_rnn_mask_count(&rnn));
    const dy_rnn_dropout dropout = describe_dropout(drawn, batch_size);
    check(dy_rnn_draw_masks(home_.handle(), &rnn, &dropout));
    keep_masks(home_, drawn, batch_size);
  }

  dynet::ParameterCollection local_model;
  // By layer. Those named `ln_` are the gains and biases of layer norm.
  std::vector<std::vector<dynet::Parameter>> params, ln_params;
  std::vector<Expressions> param_vars, ln_param_vars;
  // By layer. The mask for a rate of 0 is null.
  std::vector<Expressions> masks;
  bool dropout_masks_valid = false;
  unsigned layers = 0, input_dim = 0, hid = 0;
  float dropout_rate_h = 0, dropout_rate_c = 0, weightnoise_std = 0, forget_bias = 1;
  bool ln_lstm = false;

 protected:
  explicit RnnStack(dy_cells kind) : kind_(kind) {}

  void add_layers(unsigned count, unsigned input_size, unsigned hidden_size, dynet::ParameterCollection& model) {
    layers = count;
    input_dim = input_size;
    hid = hidden_size;
    const dy_rnn rnn = describe();
    const size_t total = dy_rnn_param_count(&rnn);
    NewParameters added(dy_rnn_add_parameter_list, rnn, total, model);
    local_model = added.collection;
    parts_per_layer_ = static_cast<unsigned>(dy_rnn_state_count(&rnn) / layers);
    for (unsigned layer = 0; layer < layers; ++layer) {
      params.push_back(added.take(total / layers - norm_count()));
      if (ln_lstm) ln_params.push_back(added.take(norm_count()));
    }
  }

  void set_dropout_rates(float of_input, float of_output, float of_cell) {
    for (const float rate : {of_input, of_output, of_cell})
      DYNET_ARG_CHECK(rate >= 0 && rate <= 1, "set_dropout: a rate must be from 0 to 1, not " << rate)
    dropout_rate = of_input;
    dropout_rate_h = of_output;
    dropout_rate_c = kind_ == DY_COUPLED_LSTM ? of_cell : 0;
  }

  void new_graph_impl(dynet::ComputationGraph& cg, bool update) override {
    home_ = dynet::Expression(&cg, cg.handle(), 0);
    // Programs call this on builders that they never set up or use.
    if (layers == 0) return;
    const dy_rnn rnn = describe();
    FlatList<dy_param*> all;
    list_layers(params, ln_params, all);
    FlatList<dy_expr> weights(dy_rnn_weight_count(&rnn));
    check(dy_rnn_load(cg.handle(), &rnn, all.data(), all.size(), update, weights.data(), weights.size()));
    param_vars.resize(layers);
    ln_param_vars.resize(ln_lstm ? layers : 0);
    const dy_expr* next = weights.data();
    for (unsigned layer = 0; layer < layers; ++layer) {
      take(cg, next, weights.size() / layers - norm_count(), param_vars[layer]);
      if (ln_lstm) take(cg, next, norm_count(), ln_param_vars[layer]);
    }
  }

  void start_new_sequence_impl(const Expressions& start) override {
    dropout_masks_valid = false;
    restart_history(start, (parts_per_layer_ - 1) * layers, layers);
  }

  dynet::Expression add_input_impl(int prev, const dynet::Expression& x) override {
    return add_state(prev, x, [&](const dy_rnn& rnn, FlatList<dy_expr>& last, FlatList<dy_expr>& next) {
      FlatList<dy_expr> weights;
      list_layers(param_vars, ln_param_vars, weights);
      if (dropout_rate != 0 || dropout_rate_h != 0 || dropout_rate_c != 0)
        return step_with_dropout(rnn, weights, last, x, next);
      return dy_rnn_step(x.handle(), &rnn, weights.data(), weights.size(), nullptr, 0, last.data(), last.size(),
                         x.raw(), next.data(), next.size());
    });
  }

  dynet::Expression set_h_impl(int prev, const Expressions& outputs) override {
    return replace_parts(dy_rnn_set_outputs, prev, outputs);
  }

  dynet::Expression set_s_impl(int prev, const Expressions& parts) override {
    return replace_parts(dy_rnn_set_state, prev, parts);
  }

  // Stores the state that `step(rnn, last, next)` makes. A failure leaves the builder as it was.
  template <class Step>
  dynet::Expression add_state(int prev, Home home, Step step) {
    try {
      FlatList<dy_expr> last, next(size_t{parts_per_layer_} * layers);
      list_state(prev, last);
      const dynet::Expression output = wrap(home, step(describe(), last, next));
      store_state(h.size(), home, next, layers);
      return output;
    } catch (...) {
      abandon_state(h.size());
      throw;
    }
  }

  template <class Item, class Raw>
  void list_layers(const std::vector<Item>& own, const std::vector<Item>& norms, FlatList<Raw>& to) const {
    for (size_t layer = 0; layer < own.size(); ++layer) {
      to.add(own[layer]);
      if (ln_lstm && layer < norms.size()) to.add(norms[layer]);
    }
  }

  dy_rnn describe() const { return {cell(), layers, input_dim, hid, forget_bias, weightnoise_std}; }
  int newest_state() const { return static_cast<int>(h.size()) - 1; }

 private:
  dy_cells cell() const {
    return !ln_lstm ? kind_ : kind_ == DY_SPARSE_LSTM ? DY_SPARSE_LAYER_NORM_LSTM : DY_LAYER_NORM_LSTM;
  }

  size_t norm_count() const { return ln_lstm ? 6 : 0; }

  dy_rnn_dropout describe_dropout(FlatList<dy_expr>& list, unsigned batch) const {
    return {{dropout_rate, dropout_rate_h, dropout_rate_c}, list.data(), list.size(), batch};
  }

  dy_expr step_with_dropout(const dy_rnn& rnn, FlatList<dy_expr>& weights, FlatList<dy_expr>& last,
                            const dynet::Expression& x, FlatList<dy_expr>& next) {
    FlatList<dy_expr> known;
    if (dropout_masks_valid)
      for (const Expressions& of_layer : masks) known.add(of_layer);
    known.pad_to(dy_rnn_mask_count(&rnn));
    const unsigned batch = dropout_masks_valid ? mask_batch_ : 0;
    const dy_rnn_dropout dropout = describe_dropout(known, batch);
    const dy_expr output = dy_rnn_step_with_dropout(x.handle(), &rnn, weights.data(), weights.size(), &dropout,
                                                    last.data(), last.size(), x.raw(), next.data(), next.size());
    if (!(output & DY_EXPR_REFUSED)) keep_masks(x, known, batch);
    return output;
  }

  void keep_masks(Home home, FlatList<dy_expr>& list, unsigned batch) {
    const dy_expr* next = list.data();
    masks.resize(layers);
    for (Expressions& of_layer : masks) take(home, next, list.size() / layers, of_layer);
    dropout_masks_valid = true;
    mask_batch_ = batch;
  }

  template <class Function>
  dynet::Expression replace_parts(Function function, int prev, const Expressions& parts) {
    const Home home = parts.empty() ? home_ : parts[0];
    const RawList list(parts);
    return add_state(prev, home, [&](const dy_rnn& rnn, FlatList<dy_expr>& last, FlatList<dy_expr>& next) {
      return function(home.handle, &rnn, last.data(), last.size(), list.data(), list.size(), next.data(), next.size());
    });
  }

  dy_cells kind_;
  unsigned parts_per_layer_ = 1;
  // What `set_dropout_masks` was given, or 0.
  unsigned mask_batch_ = 0;
  // Stands for the graph, which may be gone.
  dynet::Expression home_;
};

// For the builders that take one rate for the input and another for the last output.
struct RnnStackWithTwoRates : RnnStack {
  using RnnStack::set_dropout;
  void set_dropout(float of_input, float of_output) { set_dropout_rates(of_input, of_output, 0); }

 protected:
  using RnnStack::RnnStack;
};

}  // namespace dynet_rs

#endif
