// The graph's ways of adding and listing nodes by index, the user's own among them.
#ifndef DYNET_RS_GRAPH_NODES_H_
#define DYNET_RS_GRAPH_NODES_H_

#include "dynet/detail/expr-math.h"

namespace dynet_rs {

// The library's callbacks for a user's Node.
class NodeCallbacks {
 public:
  static dy_custom_node of(dynet::Node& node) {
    return {nullptr, &node, node.aux_storage_size(), forward, backward, destroy};
  }

 private:
  static dynet::Tensor view(const dynet::Dim& dim, const float* values, dynet::DeviceMempool pool) {
    return dynet::Tensor(dim, const_cast<float*>(values), cpu(), pool);
  }

  // Runs `pass` on the node and its arguments, and holds back whatever it throws.
  template <class Pass>
  static const char* run(void* data, void* aux, const dy_tensor* args, size_t count, Pass pass) noexcept {
    try {
      std::vector<dynet::Tensor> tensors(count);
      std::vector<const dynet::Tensor*> pointers(count);
      for (size_t arg = 0; arg < count; ++arg) {
        tensors[arg] = view(to_dim(args[arg].shape), args[arg].values, dynet::DeviceMempool::FXS);
        pointers[arg] = &tensors[arg];
      }
      const dynet::Node& node = *static_cast<dynet::Node*>(data);
      node.aux_mem = aux;
      pass(node, pointers);
      return nullptr;
    } catch (...) {
      pending_exception() = std::current_exception();
      return "the node threw an exception";
    }
  }

  using Tensors = std::vector<const dynet::Tensor*>;

  static const char* forward(void* data, void* aux, const dy_tensor* args, size_t count, float* result) {
    return run(data, aux, args, count, [=](const dynet::Node& node, const Tensors& xs) {
      dynet::Tensor fx = view(node.dim, result, dynet::DeviceMempool::FXS);
      node.forward(xs, fx);
      // A node may point its result at memory that it has, rather than fill it.
      if (fx.v != result) read(fx, 0, result, node.dim.size());
    });
  }

  static const char* backward(void* data, void* aux, const dy_tensor* args, size_t count, const dy_tensor* result,
                              const float* gradient, size_t arg, float* to) {
    return run(data, aux, args, count, [=](const dynet::Node& node, const Tensors& xs) {
      dynet::Tensor dEdxi = view(xs[arg]->d, to, dynet::DeviceMempool::DEDFS);
      node.backward(xs, view(node.dim, result->values, dynet::DeviceMempool::FXS),
                    view(node.dim, gradient, dynet::DeviceMempool::DEDFS), static_cast<unsigned>(arg), dEdxi);
    });
  }

  static void destroy(void* data) { delete static_cast<dynet::Node*>(data); }
};

inline size_t NodeList::size() const { return dy_graph_node_count(graph_.handle()); }

inline dynet::Node* NodeList::operator[](size_t position) const {
  const Turn turn(graph_.is_busy_);
  const auto users = users_.find(position);
  if (users != users_.end()) return users->second;
  const dy_expr expr = graph_.expr_at(static_cast<dynet::VariableIndex>(std::min<size_t>(position, UINT_MAX)));
  StandIn& node = stand_ins_[position];
  node.describe(graph_.handle(), expr);
  node.set_cg(&graph_);
  return &node;
}

inline const std::vector<dynet::VariableIndex>& ParameterNodeList::list() const {
  const Turn turn(graph_.is_busy_);
  for (const size_t count = graph_.nodes.size(); seen_ < count; ++seen_)
    if (get<dy_node_info>(dy_expr_info, graph_.handle(), graph_.expr_at(seen_), nullptr, 0u).feeds_model)
      list_.push_back(seen_);
  return list_;
}

}  // namespace dynet_rs

namespace dynet {

inline VariableIndex ComputationGraph::add_node(std::unique_ptr<Node> node) {
  std::vector<dy_expr> args;
  std::vector<Dim> dims;
  for (VariableIndex arg : node->args) {
    args.push_back(expr_at(arg));
    dims.push_back(shape_of(args.back()));
  }
  node->device = device();
  node->set_cg(this);
  node->dim = node->dim_forward(dims);
  const dy_custom_node callbacks = dynet_rs::NodeCallbacks::of(*node);
  const Dim dim = node->dim;
  dy_expr expr;
  {
    const dynet_rs::Turn turn(is_busy_);
    Node* const adopted = node.release();
    expr = dy_custom(handle(), &callbacks, args.data(), args.size(), dynet_rs::to_c(dim));
    if (!(expr & DY_EXPR_REFUSED)) nodes.add(static_cast<VariableIndex>(expr), adopted);
  }
  return dynet_rs::wrap(*this, expr).i;
}

inline VariableIndex ComputationGraph::add_input(real value, Device*) { return input(*this, value).i; }
inline VariableIndex ComputationGraph::add_input(const real* value, Device*) { return input(*this, value).i; }
inline VariableIndex ComputationGraph::add_input(const Dim& dim, const std::vector<float>& values, Device*) {
  return input(*this, dim, values).i;
}
inline VariableIndex ComputationGraph::add_input(const Dim& dim, const std::vector<float>* values, Device*) {
  return input(*this, dim, values).i;
}
inline VariableIndex ComputationGraph::add_input(const Dim& dim, const std::vector<unsigned>& positions,
                                                 const std::vector<float>& values, Device*, float elsewhere) {
  return input(*this, dim, positions, values, elsewhere).i;
}

inline VariableIndex ComputationGraph::add_parameters(const Parameter& p) { return parameter(*this, p).i; }
inline VariableIndex ComputationGraph::add_parameters(const LookupParameter& p) { return parameter(*this, p).i; }
inline VariableIndex ComputationGraph::add_const_parameters(const Parameter& p) { return const_parameter(*this, p).i; }
inline VariableIndex ComputationGraph::add_const_parameters(const LookupParameter& p) {
  return const_parameter(*this, p).i;
}

inline VariableIndex ComputationGraph::add_lookup(const LookupParameter& table, unsigned row) {
  return lookup(*this, table, row).i;
}
inline VariableIndex ComputationGraph::add_lookup(const LookupParameter& table, const unsigned* row) {
  return lookup(*this, table, row).i;
}
inline VariableIndex ComputationGraph::add_lookup(const LookupParameter& table, const std::vector<unsigned>& rows) {
  return lookup(*this, table, rows).i;
}
inline VariableIndex ComputationGraph::add_lookup(const LookupParameter& table, const std::vector<unsigned>* rows) {
  return lookup(*this, table, rows).i;
}
inline VariableIndex ComputationGraph::add_const_lookup(const LookupParameter& table, unsigned row) {
  return const_lookup(*this, table, row).i;
}
inline VariableIndex ComputationGraph::add_const_lookup(const LookupParameter& table, const unsigned* row) {
  return const_lookup(*this, table, row).i;
}
inline VariableIndex ComputationGraph::add_const_lookup(const LookupParameter& table,
                                                        const std::vector<unsigned>& rows) {
  return const_lookup(*this, table, rows).i;
}
inline VariableIndex ComputationGraph::add_const_lookup(const LookupParameter& table,
                                                        const std::vector<unsigned>* rows) {
  return const_lookup(*this, table, rows).i;
}

namespace detail {

// Adds a node whose arguments are a list of expressions.
template <class Function, class Expressions, class... Settings>
Expression f(const Expressions& xs, const Settings&... settings) {
  DYNET_ARG_CHECK(xs.size() > 0, "the list of expressions is empty")
  std::vector<VariableIndex> args;
  for (const Expression& x : xs) {
    dynet_rs::check(dy_expr_error(xs.begin()->handle(), x.raw()));
    args.push_back(x.i);
  }
  ComputationGraph* const graph = xs.begin()->pg;
  return Expression(graph, graph->add_function<Function>(args, settings...));
}

}  // namespace detail
}  // namespace dynet

#endif
