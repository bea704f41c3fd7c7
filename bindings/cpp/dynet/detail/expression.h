// Expressions, and the helpers that turn a call of the C API into one.
#ifndef DYNET_RS_EXPRESSION_H_
#define DYNET_RS_EXPRESSION_H_

#include "dynet/detail/graph.h"

namespace dynet {

// What an operation with a stepped result passes back: no gradient, or the one that it gets.
enum GradientMode { zero_gradient, straight_through_gradient };

// A node of a graph. Using one that has been reverted, or whose graph was cleared or destroyed, throws.
struct Expression {
  Expression() : pg(nullptr), i(0), graph_id(0), handle_(nullptr) {}
  Expression(ComputationGraph* graph, VariableIndex index)
      : Expression(graph, graph ? graph->handle() : nullptr, graph ? graph->expr_at(index) : 0) {}
  // For an expression that the C API has accepted.
  Expression(ComputationGraph* graph, dy_graph* handle, dy_expr expr)
      : pg(graph), i(static_cast<VariableIndex>(expr)), graph_id(static_cast<unsigned>(expr >> 32)), handle_(handle) {}

  bool is_stale() const { return dynet_rs::Owned<dy_error>(dy_expr_error(handle_, raw())) != nullptr; }
  const Tensor& value() const { return live_graph().get_value(*this); }
  const Tensor& gradient() const { return live_graph().get_gradient(*this); }
  const Dim& dim() const {
    Dim shape;
    dynet_rs::check(dy_expr_shape(handle_, raw(), dynet_rs::to_c(&shape)));
    return pg->keep_dimension(i, shape);
  }
  std::string get_device_name() const { return live_graph().device()->name; }

  dy_expr raw() const { return dy_expr{graph_id} << 32 | i; }
  dy_graph* handle() const { return handle_; }

  ComputationGraph* pg;
  VariableIndex i;
  unsigned graph_id;

 private:
  ComputationGraph& live_graph() const {
    dynet_rs::check(dy_expr_error(handle_, raw()));
    return *pg;
  }

  // Unlike `pg`, it is safe to use after the graph is gone. `pg` is followed only once the library has accepted a call.
  dy_graph* handle_;
};

inline const Tensor& ComputationGraph::forward(const Expression& last) { return evaluate_anew(last.raw()); }
inline const Tensor& ComputationGraph::incremental_forward(const Expression& last) { return evaluate(last.raw()); }
inline const Tensor& ComputationGraph::get_value(const Expression& e) { return evaluate(e.raw()); }
inline const Tensor& ComputationGraph::get_gradient(const Expression& e) { return gradient_of(e.raw()); }
inline void ComputationGraph::backward(const Expression& last, bool) { differentiate(last.raw()); }

}  // namespace dynet

namespace dynet_rs {

// Arguments as the C API takes them.
inline dy_expr to_c(const dynet::Expression& x) { return x.raw(); }
inline const dy_param* to_c(const dynet::Parameter& param) { return param.handle(); }
inline const dy_param* to_c(const dynet::LookupParameter& table) { return table.handle(); }
template <class Plain, class = typename std::enable_if<std::is_scalar<Plain>::value>::type>
Plain to_c(Plain value) {
  return value;
}

// The graph that a new node joins: the one given, or that of an argument.
struct Home {
  Home(dynet::ComputationGraph& graph) : pg(&graph), handle(graph.handle()) {}
  Home(const dynet::Expression& x) : pg(x.pg), handle(x.handle()) {}

  dynet::ComputationGraph* pg;
  dy_graph* handle;
};

[[noreturn]] DYNET_RS_COLD inline void fail_on(dy_graph* graph, dy_expr refused) {
  fail(dy_expr_error(graph, refused));
}

// The Expression for the result of a C call. It throws if the call was refused.
inline dynet::Expression wrap(Home home, dy_expr result) {
  if (result & DY_EXPR_REFUSED) fail_on(home.handle, result);
  home.pg->on_new_node(result);
  return dynet::Expression(home.pg, home.handle, result);
}

// The same for a node whose values or deferred indices are read from `source` at each evaluation.
inline dynet::Expression wrap(Home home, dy_expr result, const Source& source) {
  if (!(result & DY_EXPR_REFUSED)) home.pg->add_source(result, source);
  return wrap(home, result);
}

// Adds the node `function(graph, args...)`, as in `leaf(dy_constant, cg, dim, 1.f)`.
template <class Function, class... Args>
dynet::Expression leaf(Function function, Home home, const Args&... args) {
  return wrap(home, function(home.handle, to_c(args)...));
}

// Adds the node `function(graph, x, args...)` to the graph of `x`, as in `node(dy_add, x, y)`.
template <class Function, class... Args>
dynet::Expression node(Function function, const dynet::Expression& x, const Args&... args) {
  return leaf(function, x, x, args...);
}

// The same two with a source, as in `node_from(pointer, dy_pick_batch, x, nullptr, 1, axis)`.
template <class Function, class... Args>
dynet::Expression leaf_from(const Source& source, Function function, Home home, const Args&... args) {
  return wrap(home, function(home.handle, to_c(args)...), source);
}

template <class Function, class... Args>
dynet::Expression node_from(const Source& source, Function function, const dynet::Expression& x, const Args&... args) {
  return leaf_from(source, function, x, x, args...);
}

// Expressions as an array for the C API. A short one needs no allocation.
class RawList {
 public:
  template <class Expressions>
  explicit RawList(const Expressions& xs) : size_(xs.size()), long_(size_ > kShort ? new dy_expr[size_] : nullptr) {
    dy_expr* to = long_ ? long_.get() : short_;
    for (const dynet::Expression& x : xs) *to++ = x.raw();
  }

  const dy_expr* data() const { return long_ ? long_.get() : size_ ? short_ : nullptr; }
  size_t size() const { return size_; }

 private:
  static constexpr size_t kShort = 64;
  size_t size_;
  std::unique_ptr<dy_expr[]> long_;
  dy_expr short_[kShort];
};

// Adds the node `function(graph, xs, count, args...)`, as in `list_node("sum", dy_sum, xs)`.
template <class Function, class Expressions, class... Args>
dynet::Expression list_node(const char* name, Function function, const Expressions& xs, const Args&... args) {
  if (xs.size() == 0) throw std::invalid_argument(std::string(name) + ": the list of expressions is empty");
  const RawList list(xs);
  return leaf(function, *xs.begin(), list.data(), list.size(), args...);
}

}  // namespace dynet_rs

#endif
