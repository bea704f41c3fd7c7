// What all recurrent builders share.
#ifndef DYNET_RNN_H_
#define DYNET_RNN_H_

#include "dynet/expr.h"

namespace dynet {

// A step of a sequence, or -1 for its start.
typedef int RNNPointer;

struct RNNBuilder {
  virtual ~RNNBuilder() = default;

  void new_graph(ComputationGraph& cg, bool update = true) { new_graph_impl(cg, update); }

  void start_new_sequence(const std::vector<Expression>& start = {}) {
    start_new_sequence_impl(start);
    cur = -1;
    head_.clear();
  }

  Expression add_input(const Expression& x) { return add_input(cur, x); }
  Expression add_input(const RNNPointer& previous, const Expression& x) {
    const Expression output = add_input_impl(previous, x);
    head_.push_back(previous);
    cur = static_cast<int>(head_.size()) - 1;
    return output;
  }

  RNNPointer state() const { return cur; }
  virtual Expression back() const = 0;

 protected:
  virtual void new_graph_impl(ComputationGraph& cg, bool update) = 0;
  virtual void start_new_sequence_impl(const std::vector<Expression>& start) = 0;
  virtual Expression add_input_impl(int previous, const Expression& x) = 0;

  RNNPointer cur = -1;

 private:
  std::vector<RNNPointer> head_;
};

}  // namespace dynet

#endif
