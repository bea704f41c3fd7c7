// The base of all recurrent builders, those of programs included.
#ifndef DYNET_RS_RNN_BUILDER_H_
#define DYNET_RS_RNN_BUILDER_H_

#include "dynet/expr.h"
#include "dynet/rnn-state-machine.h"

namespace dynet {

// A state, numbered in order of creation, or -1 for the start of the sequence.
typedef int RNNPointer;

inline void swap(RNNPointer& a, RNNPointer& b) { std::swap(a, b); }

// The states of a sequence form a tree: a new one can follow any earlier one.
struct RNNBuilder {
  RNNBuilder() {}
  RNNBuilder(const RNNBuilder&) = default;
  RNNBuilder& operator=(const RNNBuilder&) = default;
  virtual ~RNNBuilder() {}

  // Without `update`, the parameters get no gradient in this graph.
  void new_graph(ComputationGraph& cg, bool update = true) {
    calls_.transition(RNNOp::new_graph);
    new_graph_impl(cg, update);
  }

  // `start` is empty for the zero state, or has `num_h0_components()` parts: any cells, and then the outputs.
  void start_new_sequence(const std::vector<Expression>& start = {}) {
    calls_.transition(RNNOp::start_new_sequence);
    cur = -1;
    parents_.clear();
    start_new_sequence_impl(start);
  }

  // Each of these adds a state, makes it the current one, and returns its top output.
  Expression add_input(const Expression& x) { return add_input_impl(open_state(cur), x); }
  Expression add_input(const RNNPointer& prev, const Expression& x) { return add_input_impl(open_state(prev), x); }
  Expression set_h(const RNNPointer& prev, const std::vector<Expression>& outputs = {}) {
    return set_h_impl(open_state(prev), outputs);
  }
  Expression set_s(const RNNPointer& prev, const std::vector<Expression>& parts = {}) {
    return set_s_impl(open_state(prev), parts);
  }

  RNNPointer state() const { return cur; }
  void rewind_one_step() { cur = get_head(cur); }

  // The state that another one follows.
  RNNPointer get_head(const RNNPointer& of) const {
    DYNET_ARG_CHECK(static_cast<size_t>(of) < parents_.size(), "no state comes before state " << of)
    return parents_[static_cast<size_t>(of)];
  }

  virtual void set_dropout(float rate) { dropout_rate = rate; }
  virtual void disable_dropout() { dropout_rate = 0; }

  // The top output of the current state.
  virtual Expression back() const = 0;
  // The outputs, or all the parts, of the state added last or of a given one.
  virtual std::vector<Expression> final_h() const = 0;
  virtual std::vector<Expression> final_s() const = 0;
  virtual std::vector<Expression> get_h(RNNPointer of) const = 0;
  virtual std::vector<Expression> get_s(RNNPointer of) const = 0;
  virtual unsigned num_h0_components() const = 0;

  // Makes this builder share the parameters of another of its kind.
  virtual void copy(const RNNBuilder& other) = 0;
  virtual ParameterCollection& get_parameter_collection() = 0;

 protected:
  virtual void new_graph_impl(ComputationGraph& cg, bool update) = 0;
  virtual void start_new_sequence_impl(const std::vector<Expression>& start) = 0;
  virtual Expression add_input_impl(int prev, const Expression& x) = 0;
  virtual Expression set_h_impl(int prev, const std::vector<Expression>& outputs) = 0;
  virtual Expression set_s_impl(int prev, const std::vector<Expression>& parts) = 0;

  // Numbers a new state that follows `prev`, and returns `prev`. As in DyNet, subclasses see the new `cur`.
  RNNPointer open_state(RNNPointer prev) {
    calls_.transition(RNNOp::add_input);
    parents_.push_back(prev);
    earlier_cur_ = cur;
    cur = static_cast<RNNPointer>(parents_.size()) - 1;
    return prev;
  }

  // Takes that back, for a subclass that failed to add the state and still has `count` of them.
  void abandon_state(size_t count) {
    if (parents_.size() <= count) return;
    parents_.pop_back();
    cur = earlier_cur_;
  }

  RNNPointer cur = -1;
  float dropout_rate = 0;

 private:
  RNNStateMachine calls_;
  std::vector<RNNPointer> parents_;
  RNNPointer earlier_cur_ = -1;
};

}  // namespace dynet

#endif
