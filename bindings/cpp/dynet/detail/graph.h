// The computation graph.
#ifndef DYNET_RS_GRAPH_H_
#define DYNET_RS_GRAPH_H_

#include "dynet/detail/sources.h"
#include "dynet/model.h"

namespace dynet_rs {

// An item for each node, made when first asked for. Items never move, so programs may keep references to them.
template <class Item>
class NodeTable {
 public:
  Item& operator[](size_t node) {
    if (node / kPage >= pages_.size()) pages_.resize(node / kPage + 1);
    std::unique_ptr<Item[]>& page = pages_[node / kPage];
    if (!page) page.reset(new Item[kPage]);
    return page[node % kPage];
  }

 private:
  static constexpr size_t kPage = 8;
  std::vector<std::unique_ptr<Item[]>> pages_;
};

}  // namespace dynet_rs

namespace dynet {

struct Expression;
typedef unsigned VariableIndex;

// Any number may be alive. Any thread may use one, but one thread at a time.
struct ComputationGraph {
  ComputationGraph() : handle_(dynet_rs::new_graph()) {}
  // Batching is always on.
  ComputationGraph(bool /*batched*/) : ComputationGraph() {}
  ComputationGraph(const ComputationGraph&) = delete;
  ComputationGraph& operator=(const ComputationGraph&) = delete;

  // Evaluates every node up to `last` anew, with the current parameters and inputs.
  const Tensor& forward(const Expression& last);
  const Tensor& forward(VariableIndex last) { return evaluate_anew(expr_at(last)); }
  // These evaluate only the nodes that have no value yet.
  const Tensor& incremental_forward(const Expression& last);
  const Tensor& incremental_forward(VariableIndex last) { return evaluate(expr_at(last)); }
  const Tensor& get_value(const Expression& e);
  const Tensor& get_value(VariableIndex node) { return evaluate(expr_at(node)); }

  // Every node's gradient can be read afterwards, whatever `full` says.
  void backward(const Expression& last, bool full = false);
  void backward(VariableIndex last, bool /*full*/ = false) { differentiate(expr_at(last)); }
  const Tensor& get_gradient(const Expression& e);
  const Tensor& get_gradient(VariableIndex node) { return gradient_of(expr_at(node)); }

  Dim& get_dimension(VariableIndex node) const { return keep_dimension(node, shape_of(expr_at(node))); }

  void invalidate() {
    dynet_rs::check(dy_invalidate(handle()));
    sources_.read_again();
  }

  void clear() {
    dynet_rs::check(dy_graph_clear(handle()));
    sources_.truncate(0);
  }

  void checkpoint() { dynet_rs::check(dy_graph_checkpoint(handle())); }

  void revert() {
    dynet_rs::check(dy_graph_revert(handle()));
    sources_.truncate(dy_graph_node_count(handle()));
  }

  void set_immediate_compute(bool is_immediate) { is_immediate_ = is_immediate; }

  // The rest is for the other headers, and for programs that mix in the C API.
  dy_graph* handle() const { return handle_.get(); }
  Device* device() const { return dynet_rs::cpu(); }

  dy_expr expr_at(VariableIndex node) const {
    const dy_expr expr = dy_graph_expr_at(handle(), node);
    if (expr & DY_EXPR_REFUSED) dynet_rs::check(dy_expr_error(handle(), expr));
    return expr;
  }

  void add_source(dy_expr expr, const dynet_rs::Source& source) { sources_.add(expr, source); }

  void on_new_node(dy_expr expr) {
    if (is_immediate_) evaluate_at_once(expr);
  }

  Dim& keep_dimension(VariableIndex node, const Dim& shape) const { return values_[node].d = shape; }

 private:
  struct Gradient {
    Tensor tensor;
    std::vector<float> values;
  };

  Dim shape_of(dy_expr expr) const {
    Dim shape;
    dynet_rs::check(dy_expr_shape(handle(), expr, dynet_rs::to_c(&shape)));
    return shape;
  }

  const Tensor& evaluate(dy_expr expr) {
    const Dim shape = shape_of(expr);
    const float* values = nullptr;
    sources_.evaluate(handle(), expr,
                      [&values](dy_graph* graph, dy_expr target) { return dy_value_pointer(graph, target, &values); });
    return values_[static_cast<VariableIndex>(expr)] =
               Tensor(shape, const_cast<float*>(values), device(), DeviceMempool::FXS);
  }

  const Tensor& evaluate_anew(dy_expr expr) {
    dynet_rs::check(dy_expr_error(handle(), expr));
    invalidate();
    return evaluate(expr);
  }

  DYNET_RS_COLD void evaluate_at_once(dy_expr expr) { evaluate(expr); }

  void differentiate(dy_expr loss) {
    dynet_rs::check(dy_expr_error(handle(), loss));
    sources_.evaluate(handle(), loss, dy_backward);
  }

  const Tensor& gradient_of(dy_expr expr) {
    const Dim shape = shape_of(expr);
    Gradient& gradient = gradients_[static_cast<VariableIndex>(expr)];
    gradient.values.resize(shape.size());
    dynet_rs::check(dy_gradient(handle(), expr, gradient.values.data(), gradient.values.size()));
    return gradient.tensor = Tensor(shape, gradient.values.data(), device(), DeviceMempool::DEDFS);
  }

  dynet_rs::Owned<dy_graph> handle_;
  bool is_immediate_ = false;
  dynet_rs::Sources sources_;
  mutable dynet_rs::NodeTable<Tensor> values_;
  dynet_rs::NodeTable<Gradient> gradients_;
};

}  // namespace dynet

#endif
