// The computation graph.
#ifndef DYNET_RS_GRAPH_H_
#define DYNET_RS_GRAPH_H_

#include "dynet/detail/node-list.h"
#include "dynet/detail/profile.h"
#include "dynet/detail/sources.h"
#include "dynet/model.h"

namespace dynet_rs {

// How many graphs are alive, and the id of the one most lately made or cleared.
struct Census {
  std::atomic<int> alive;
  std::atomic<unsigned> latest_id;
};

inline Census& census() {
  static Census counts{{0}, {0}};
  return counts;
}

// The sole right to what a graph keeps in C++. The library guards the rest in the same way.
class Turn {
 public:
  explicit Turn(std::atomic<bool>& is_busy) : is_busy_(is_busy) {
    if (is_busy.exchange(true, std::memory_order_acquire))
      throw std::runtime_error("the graph is in use by another call");
  }
  Turn(const Turn&) = delete;
  ~Turn() { is_busy_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& is_busy_;
};

// Frees what users' nodes took from the device's pools, unless more graphs than `expected` are alive to need it.
inline void free_pools(int expected) {
  for (auto pool : {dynet::DeviceMempool::FXS, dynet::DeviceMempool::DEDFS, dynet::DeviceMempool::SCS})
    cpu()->pools[static_cast<size_t>(pool)]->free_for_all_threads([=] { return census().alive == expected; });
}

}  // namespace dynet_rs

namespace dynet {

struct Expression;

inline int get_number_of_active_graphs() { return dynet_rs::census().alive; }
inline unsigned get_current_graph_id() { return dynet_rs::census().latest_id; }

// Any number may be alive. Any thread may use one, but a second call at the same time throws.
struct ComputationGraph {
  ComputationGraph() : handle_(dynet_rs::new_graph()) {
    if (profiling_flag) dynet_rs::check(dy_graph_set_profile(handle(), dynet_rs::profile_of_program()));
    start();
    ++dynet_rs::census().alive;
  }
  // Batching is always on.
  ComputationGraph(bool /*batched*/) : ComputationGraph() {}
  ComputationGraph(const ComputationGraph&) = delete;
  ComputationGraph& operator=(const ComputationGraph&) = delete;
  ~ComputationGraph() {
    // The destructors of users' nodes may still use the pools.
    handle_.reset();
    --dynet_rs::census().alive;
    dynet_rs::free_pools(0);
  }

  // What `input`, `parameter` and `lookup` do, giving an index in place of an expression.
  VariableIndex add_input(real value, Device* device = default_device);
  VariableIndex add_input(const real* value, Device* device = default_device);
  VariableIndex add_input(const Dim& dim, const std::vector<float>& values, Device* device = default_device);
  VariableIndex add_input(const Dim& dim, const std::vector<float>* values, Device* device = default_device);
  VariableIndex add_input(const Dim& dim, const std::vector<unsigned>& positions, const std::vector<float>& values,
                          Device* device = default_device, float elsewhere = 0);
  VariableIndex add_parameters(const Parameter& p);
  VariableIndex add_parameters(const LookupParameter& p);
  VariableIndex add_const_parameters(const Parameter& p);
  VariableIndex add_const_parameters(const LookupParameter& p);
  VariableIndex add_lookup(const LookupParameter& table, unsigned row);
  VariableIndex add_lookup(const LookupParameter& table, const unsigned* row);
  VariableIndex add_lookup(const LookupParameter& table, const std::vector<unsigned>& rows);
  VariableIndex add_lookup(const LookupParameter& table, const std::vector<unsigned>* rows);
  VariableIndex add_const_lookup(const LookupParameter& table, unsigned row);
  VariableIndex add_const_lookup(const LookupParameter& table, const unsigned* row);
  VariableIndex add_const_lookup(const LookupParameter& table, const std::vector<unsigned>& rows);
  VariableIndex add_const_lookup(const LookupParameter& table, const std::vector<unsigned>* rows);

  // Adds the node `Function(args, settings...)`: a subclass of Node, or one of the types in nodes.h.
  template <class Function, class... Settings>
  VariableIndex add_function(const std::initializer_list<VariableIndex>& args, Settings&&... settings) {
    return add<Function>(std::is_base_of<Node, Function>(), args, std::forward<Settings>(settings)...);
  }
  template <class Function, class Args, class... Settings,
            class = typename std::enable_if<!std::is_convertible<Args, Device*>::value>::type>
  VariableIndex add_function(const Args& args, Settings&&... settings) {
    return add<Function>(std::is_base_of<Node, Function>(), args, std::forward<Settings>(settings)...);
  }
  template <class Function, class... Settings>
  VariableIndex add_function(Device*, const std::initializer_list<VariableIndex>& args, Settings&&... settings) {
    return add_function<Function>(args, std::forward<Settings>(settings)...);
  }
  template <class Function, class Args, class... Settings>
  VariableIndex add_function(Device*, const Args& args, Settings&&... settings) {
    return add_function<Function>(args, std::forward<Settings>(settings)...);
  }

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
    const dynet_rs::Turn turn(is_busy_);
    dynet_rs::check(dy_invalidate(handle()));
    sources_.read_again();
  }

  void clear() {
    const dynet_rs::Turn turn(is_busy_);
    dynet_rs::check(dy_graph_clear(handle()));
    truncate(0);
    start();
    dynet_rs::free_pools(1);
  }

  void checkpoint() { dynet_rs::check(dy_graph_checkpoint(handle())); }

  void revert() {
    const dynet_rs::Turn turn(is_busy_);
    dynet_rs::check(dy_graph_revert(handle()));
    truncate(nodes.size());
  }

  // Evaluates each node as it is added. With validity checks too, a NaN or an infinity throws where it arises,
  // in values and in gradients.
  void set_immediate_compute(bool is_immediate) { is_immediate_ = is_immediate; }
  void set_check_validity(bool is_checked) { is_checked_ = is_checked; }

  // Writes the graph to std::cerr in Graphviz's language.
  void print_graphviz() const;
  // Writes each node to a file, or to std::cout if the name is empty.
  void dump(const std::string& filename, bool show_values, bool show_gradients, bool nan_check_only);

  // It changes with `clear`.
  unsigned get_id() const { return id_; }

  // An operation may take several nodes.
  dynet_rs::NodeList nodes{*this};
  dynet_rs::ParameterNodeList parameter_nodes{*this};

  // The rest is for the other headers, and for programs that mix in the C API.
  dy_graph* handle() const { return handle_.get(); }
  Device* device() const { return dynet_rs::cpu(); }

  dy_expr expr_at(VariableIndex node) const {
    const dy_expr expr = dy_graph_expr_at(handle(), node);
    if (expr & DY_EXPR_REFUSED) dynet_rs::check(dy_expr_error(handle(), expr));
    return expr;
  }

  void add_source(dy_expr expr, const dynet_rs::Source& source) {
    const dynet_rs::Turn turn(is_busy_);
    sources_.add(expr, source);
  }

  void on_new_node(dy_expr expr) {
    if (is_immediate_) evaluate_at_once(expr);
  }

  Dim& keep_dimension(VariableIndex node, const Dim& shape) const {
    const dynet_rs::Turn turn(is_busy_);
    return values_[node].d = shape;
  }

 private:
  friend class dynet_rs::NodeList;
  friend class dynet_rs::ParameterNodeList;

  void start() { dynet_rs::census().latest_id = id_ = dynet_rs::get<uint32_t>(dy_graph_stamp, handle()); }

  void truncate(size_t node_count) {
    sources_.truncate(node_count);
    nodes.truncate(node_count);
    parameter_nodes.truncate(node_count);
  }

  template <class Function, class... Args>
  VariableIndex add(std::true_type /*is_users*/, Args&&... args) {
    return add_node(std::unique_ptr<Node>(new Function(std::forward<Args>(args)...)));
  }
  template <class Function, class... Args>
  VariableIndex add(std::false_type /*is_users*/, Args&&... args) {
    return Function::add_to(*this, std::forward<Args>(args)...).i;
  }
  VariableIndex add_node(std::unique_ptr<Node> node);

  Dim shape_of(dy_expr expr) const {
    Dim shape;
    dynet_rs::check(dy_expr_shape(handle(), expr, dynet_rs::to_c(&shape)));
    return shape;
  }

  const Tensor& evaluate(dy_expr expr) {
    const dynet_rs::Turn turn(is_busy_);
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

  DYNET_RS_COLD void evaluate_at_once(dy_expr expr) {
    evaluate(expr);
    if (is_checked_) dynet_rs::check(dy_check_value(handle(), expr));
  }

  void differentiate(dy_expr loss) {
    const dynet_rs::Turn turn(is_busy_);
    dynet_rs::check(dy_expr_error(handle(), loss));
    sources_.evaluate(handle(), loss, dy_backward);
    if (is_immediate_ && is_checked_) dynet_rs::check(dy_check_gradients(handle()));
  }

  const Tensor& gradient_of(dy_expr expr) {
    const dynet_rs::Turn turn(is_busy_);
    const Dim shape = shape_of(expr);
    Tensor& gradient = gradients_[static_cast<VariableIndex>(expr)];
    if (!gradient.v || gradient.d != shape) gradient = dynet_rs::new_tensor(shape, DeviceMempool::DEDFS);
    dynet_rs::check(dy_gradient(handle(), expr, gradient.v, shape.size()));
    return gradient;
  }

  dynet_rs::Owned<dy_graph> handle_;
  mutable std::atomic<bool> is_busy_{false};
  unsigned id_ = 0;
  bool is_immediate_ = false, is_checked_ = false;
  dynet_rs::Sources sources_;
  mutable dynet_rs::NodeTable<Tensor> values_;
  dynet_rs::NodeTable<Tensor> gradients_;
};

}  // namespace dynet

#endif
