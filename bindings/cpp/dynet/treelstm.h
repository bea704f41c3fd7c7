// Tree-LSTM builders.
#ifndef DYNET_RS_TREELSTM_H_
#define DYNET_RS_TREELSTM_H_

#include "dynet/lstm.h"

namespace dynet {

// The calls of RNNBuilder that are for sequences throw std::runtime_error.
struct TreeLSTMBuilder : RNNBuilder {
  // Adds the node `id`, whose children have been added, and returns its output. Ids may come in any order.
  virtual Expression add_input(int id, std::vector<int> children, const Expression& x) = 0;
  // Makes room for the nodes with ids below `count`.
  virtual void set_num_elements(int count) = 0;

  Expression back() const override { refuse("back"); }
  std::vector<Expression> final_h() const override { refuse("final_h"); }
  std::vector<Expression> final_s() const override { refuse("final_s"); }
  std::vector<Expression> get_h(RNNPointer) const override { refuse("get_h"); }
  std::vector<Expression> get_s(RNNPointer) const override { refuse("get_s"); }
  unsigned num_h0_components() const override { refuse("num_h0_components"); }
  void copy(const RNNBuilder&) override { refuse("copy"); }
  Expression set_h_impl(int, const std::vector<Expression>&) override { refuse("set_h"); }
  Expression set_s_impl(int, const std::vector<Expression>&) override { refuse("set_s"); }

 protected:
  Expression add_input_impl(int, const Expression&) override { refuse("add_input without children"); }

  static size_t node_position(int id) {
    DYNET_ARG_CHECK(id >= 0, "a tree has no node " << id)
    return static_cast<size_t>(id);
  }

 private:
  [[noreturn]] static void refuse(const std::string& call) { throw std::runtime_error("a Tree-LSTM has no " + call); }
};

// Each of the first N children has weights of its own, and later ones share the last one's.
struct NaryTreeLSTMBuilder : TreeLSTMBuilder, dynet_rs::History {
  NaryTreeLSTMBuilder() = default;
  explicit NaryTreeLSTMBuilder(unsigned arity, unsigned layer_count, unsigned input_size, unsigned hidden_size,
                               ParameterCollection& model)
      : layers(layer_count), N(arity), input_size_(input_size), hidden_size_(hidden_size) {
    const dy_tree_lstm lstm = describe();
    dynet_rs::NewParameters added(dy_tree_lstm_add_parameters, lstm, dy_tree_lstm_param_count(&lstm), model);
    local_model = added.collection;
    for (unsigned layer = 0; layer < layers; ++layer) {
      params.push_back(added.take(8));
      lparams.push_back(added.take<LookupParameter, LookupParameterStorage>(7));
    }
  }

  Expression add_input(int id, std::vector<int> children, const Expression& x) override {
    const size_t position = node_position(id);
    const dy_tree_lstm lstm = describe();
    List weights, first, states, next(dy_tree_lstm_state_count(&lstm));
    for (const int child : children) list_state(static_cast<int>(node_position(child)), states);
    list_state(-1, first);
    load(x, std::max(children.size(), size_t{has_initial_state}), weights);
    const Expression output = dynet_rs::leaf(dy_tree_lstm_step, x, &lstm, weights.data(), weights.size(), first.data(),
                                             first.size(), states.data(), states.size(), x, next.data(), next.size());
    store_state(position, output, next, layers);
    return output;
  }

  void set_num_elements(int count) override {
    h.resize(node_position(count));
    c.resize(h.size());
  }

  void copy(const RNNBuilder& other) override {
    const NaryTreeLSTMBuilder& source = dynet_rs::same_kind(*this, other);
    params = source.params;
    lparams = source.lparams;
  }

  bool is_like(const NaryTreeLSTMBuilder& other) const { return layers == other.layers && N == other.N; }
  ParameterCollection& get_parameter_collection() override { return local_model; }

  ParameterCollection local_model;
  // By layer.
  std::vector<std::vector<Parameter>> params;
  std::vector<std::vector<LookupParameter>> lparams;
  std::vector<std::vector<Expression>> param_vars;
  // By layer, table and row. A row is null until a node needs it.
  std::vector<std::vector<std::vector<Expression>>> lparam_vars;
  unsigned layers = 0, N = 0;

 protected:
  void new_graph_impl(ComputationGraph& cg, bool update) override {
    graph_ = &cg;
    learns_ = update;
    if (layers == 0) return;
    param_vars.resize(params.size());
    lparam_vars.resize(params.size());
    for (size_t layer = 0; layer < params.size(); ++layer) {
      param_vars[layer].assign(params[layer].size(), Expression());
      lparam_vars[layer].resize(lparams.at(layer).size());
      for (size_t table = 0; table < lparams[layer].size(); ++table)
        lparam_vars[layer][table].assign(dy_param_rows(lparams[layer][table].handle()), Expression());
    }
    List weights;
    load(cg, 0, weights);
  }

  void start_new_sequence_impl(const std::vector<Expression>& start) override {
    restart_history(start, layers, layers);
  }

  Expression Lookup(unsigned layer, unsigned table, unsigned row) {
    Expression& known = lparam_vars.at(layer).at(table).at(row);
    if (known.pg) return known;
    return known = learns_ ? lookup(*graph_, lparams[layer][table], row)
                           : const_lookup(*graph_, lparams[layer][table], row);
  }

 private:
  using List = dynet_rs::FlatList<dy_expr>;

  dy_tree_lstm describe() const { return {DY_NARY_TREE, layers, input_size_, hidden_size_, N}; }

  // Lists the weights, with the rows that a node with this many children needs.
  void load(dynet_rs::Home home, size_t children, List& weights) {
    DYNET_ARG_CHECK(graph_, "call the builder's new_graph first")
    dynet_rs::FlatList<dy_param*> all;
    for (size_t layer = 0; layer < param_vars.size(); ++layer) {
      all.add(params.at(layer));
      all.add(lparams.at(layer));
      weights.add(param_vars[layer]);
      for (const std::vector<Expression>& rows : lparam_vars.at(layer)) weights.add(rows);
    }
    const dy_tree_lstm lstm = describe();
    dynet_rs::check(dy_tree_lstm_load(home.handle, &lstm, all.data(), all.size(), learns_, children, weights.data(),
                                      weights.size()));
    const dy_expr* next = weights.data();
    for (size_t layer = 0; layer < param_vars.size(); ++layer) {
      dynet_rs::take(home, next, param_vars[layer].size(), param_vars[layer]);
      for (std::vector<Expression>& rows : lparam_vars[layer]) dynet_rs::take(home, next, rows.size(), rows);
    }
  }

  unsigned input_size_ = 0, hidden_size_ = 0;
  ComputationGraph* graph_ = nullptr;
  bool learns_ = true;
};

}  // namespace dynet

namespace dynet_rs {

// For the builders whose nodes are read by LSTMs. Those are public fields, so each step goes through them.
struct ReadingTreeLstm : dynet::TreeLSTMBuilder {
  void set_num_elements(int count) override { h.resize(node_position(count)); }

  dynet::ParameterCollection local_model;
  // By node.
  Expressions h;

 protected:
  // The last output of `lstm` when it reads `x` and then some children.
  template <class Iterator>
  dynet::Expression read_node(dynet::LSTMBuilder& lstm, const dynet::Expression& x, Iterator child, Iterator end) {
    dynet::Expression output = lstm.add_input(-1, x);
    for (; child != end; ++child) {
      const size_t position = node_position(*child);
      DYNET_ARG_CHECK(position < h.size() && h[position].pg, "the builder has no state " << position)
      output = lstm.add_input(h[position]);
    }
    return output;
  }

  dynet::Expression store_node(int id, const dynet::Expression& output) {
    h.resize(std::max(h.size(), node_position(id) + 1));
    return h[node_position(id)] = output;
  }
};

}  // namespace dynet_rs

namespace dynet {

// An LSTM reads a node's input, and then the outputs of its children.
struct UnidirectionalTreeLSTMBuilder : dynet_rs::ReadingTreeLstm {
  UnidirectionalTreeLSTMBuilder() = default;
  explicit UnidirectionalTreeLSTMBuilder(unsigned layers, unsigned input_size, unsigned hidden_size,
                                         ParameterCollection& model) {
    local_model = model.add_subcollection("unidirectional-tree-lstm-builder");
    node_builder = LSTMBuilder(layers, input_size, hidden_size, local_model);
  }

  Expression add_input(int id, std::vector<int> children, const Expression& x) override {
    return store_node(id, read_node(node_builder, x, children.begin(), children.end()));
  }

  ParameterCollection& get_parameter_collection() override { return node_builder.get_parameter_collection(); }

  LSTMBuilder node_builder;

 protected:
  void new_graph_impl(ComputationGraph& cg, bool update) override { node_builder.new_graph(cg, update); }

  void start_new_sequence_impl(const std::vector<Expression>& start) override {
    node_builder.start_new_sequence(start);
    h.clear();
  }
};

// Two such LSTMs of half the size, of which the second takes the children in reverse. Their outputs are joined.
struct BidirectionalTreeLSTMBuilder : dynet_rs::ReadingTreeLstm {
  BidirectionalTreeLSTMBuilder() = default;
  explicit BidirectionalTreeLSTMBuilder(unsigned layers, unsigned input_size, unsigned hidden_size,
                                        ParameterCollection& model) {
    local_model = model.add_subcollection("bidirectional-tree-lstm-builder");
    fwd_node_builder = LSTMBuilder(layers, input_size, hidden_size / 2, local_model);
    rev_node_builder = LSTMBuilder(layers, input_size, hidden_size / 2, local_model);
  }

  Expression add_input(int id, std::vector<int> children, const Expression& x) override {
    const Expression forward = read_node(fwd_node_builder, x, children.begin(), children.end());
    return store_node(id, concatenate({forward, read_node(rev_node_builder, x, children.rbegin(), children.rend())}));
  }

  ParameterCollection& get_parameter_collection() override { return local_model; }

  LSTMBuilder fwd_node_builder, rev_node_builder;

 protected:
  void new_graph_impl(ComputationGraph& cg, bool update) override {
    fwd_node_builder.new_graph(cg, update);
    rev_node_builder.new_graph(cg, update);
  }

  void start_new_sequence_impl(const std::vector<Expression>& start) override {
    fwd_node_builder.start_new_sequence(start);
    rev_node_builder.start_new_sequence(start);
    h.clear();
  }
};

}  // namespace dynet

#endif
