// A graph's `nodes` and `parameter_nodes`. The library has no object for a node, so they are made on demand.
#ifndef DYNET_RS_NODE_LIST_H_
#define DYNET_RS_NODE_LIST_H_

#include "dynet/detail/node.h"

namespace dynet_rs {

// An item for each node, made when first asked for. Items never move, so programs may keep references to them.
template <class Item>
class NodeTable {
 public:
  Item& operator[](size_t node) {
    // Most graphs are asked for one value, which then costs no allocation.
    if (first_node_ == SIZE_MAX) first_node_ = node;
    if (node == first_node_) return first_;
    if (node / kPage >= pages_.size()) pages_.resize(node / kPage + 1);
    std::unique_ptr<Item[]>& page = pages_[node / kPage];
    if (!page) page.reset(new Item[kPage]);
    return page[node % kPage];
  }

 private:
  static constexpr size_t kPage = 8;
  size_t first_node_ = SIZE_MAX;
  Item first_;
  std::vector<std::unique_ptr<Item[]>> pages_;
};

// Describes one of the library's nodes.
class StandIn : public dynet::Node {
 public:
  void describe(dy_graph* graph, dy_expr expr) {
    if (expr == described_) return;
    const auto info = get<dy_node_info>(dy_expr_info, graph, expr, nullptr, 0u);
    std::vector<dy_expr> arguments(info.arg_count);
    get<dy_node_info>(dy_expr_info, graph, expr, arguments.data(), arguments.size());
    args.clear();
    for (dy_expr arg : arguments) args.push_back(static_cast<dynet::VariableIndex>(arg));
    check(dy_expr_shape(graph, expr, to_c(&dim)));
    device = cpu();
    name_ = (info.is_inner ? "part of " : "") + std::string(info.operation, info.operation_size);
    described_ = expr;
  }

  dynet::Dim dim_forward(const std::vector<dynet::Dim>&) const override { return dim; }
  bool supports_multibatch() const override { return true; }

  std::string as_string(const std::vector<std::string>& arg_names) const override {
    std::ostringstream text;
    text << name_ << '(';
    if (arg_names.empty()) text << dim;
    for (const std::string& arg : arg_names) text << (&arg == arg_names.data() ? "" : ", ") << arg;
    return text.str() + ')';
  }

  void forward_impl(const std::vector<const dynet::Tensor*>&, dynet::Tensor&) const override { refuse(); }
  void backward_impl(const std::vector<const dynet::Tensor*>&, const dynet::Tensor&, const dynet::Tensor&, unsigned,
                     dynet::Tensor&) const override {
    refuse();
  }

 private:
  void refuse() const { throw std::logic_error(name_ + " runs only as part of its graph"); }

  dy_expr described_ = 0;
  std::string name_;
};

// Reads like a std::vector<Node*>.
class NodeList {
 public:
  class const_iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = dynet::Node*;
    using difference_type = std::ptrdiff_t;
    using pointer = const value_type*;
    using reference = const value_type&;

    const_iterator(const NodeList* list, size_t position) : list_(list), position_(position) {}
    reference operator*() const { return node_ = (*list_)[position_]; }
    const_iterator& operator++() {
      ++position_;
      return *this;
    }
    const_iterator operator++(int) { return {list_, position_++}; }
    bool operator==(const const_iterator& other) const { return position_ == other.position_; }
    bool operator!=(const const_iterator& other) const { return position_ != other.position_; }

   private:
    const NodeList* list_;
    size_t position_;
    mutable dynet::Node* node_ = nullptr;
  };

  explicit NodeList(dynet::ComputationGraph& graph) : graph_(graph) {}

  size_t size() const;
  bool empty() const { return size() == 0; }
  dynet::Node* operator[](size_t position) const;
  dynet::Node* at(size_t position) const { return (*this)[position]; }
  dynet::Node* front() const { return at(0); }
  dynet::Node* back() const { return at(size() - 1); }
  const_iterator begin() const { return {this, 0}; }
  const_iterator end() const { return {this, size()}; }

 private:
  friend struct dynet::ComputationGraph;

  void add(size_t position, dynet::Node* node) { users_[position] = node; }
  void truncate(size_t count) { users_.erase(users_.lower_bound(count), users_.end()); }

  dynet::ComputationGraph& graph_;
  // The library owns these.
  std::map<size_t, dynet::Node*> users_;
  mutable NodeTable<StandIn> stand_ins_;
};

// Reads like a std::vector of the indices of the parameters and lookups that get a gradient.
class ParameterNodeList {
 public:
  using Indices = std::vector<dynet::VariableIndex>;

  explicit ParameterNodeList(const dynet::ComputationGraph& graph) : graph_(graph) {}

  operator const Indices&() const { return list(); }
  size_t size() const { return list().size(); }
  bool empty() const { return list().empty(); }
  dynet::VariableIndex operator[](size_t position) const { return list().at(position); }
  Indices::const_iterator begin() const { return list().begin(); }
  Indices::const_iterator end() const { return list().end(); }

 private:
  friend struct dynet::ComputationGraph;

  const Indices& list() const;

  void truncate(size_t count) {
    if (count < seen_) seen_ = static_cast<dynet::VariableIndex>(count);
    list_.erase(std::lower_bound(list_.begin(), list_.end(), seen_), list_.end());
  }

  const dynet::ComputationGraph& graph_;
  mutable Indices list_;
  mutable dynet::VariableIndex seen_ = 0;
};

}  // namespace dynet_rs

#endif
