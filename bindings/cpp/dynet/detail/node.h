// The base of the operations that users write.
#ifndef DYNET_RS_NODE_H_
#define DYNET_RS_NODE_H_

#include "dynet/sig.h"
#include "dynet/tensor.h"

namespace dynet {

typedef unsigned VariableIndex;

inline void swap(VariableIndex& a, VariableIndex& b) { std::swap(a, b); }

// The graph owns each node. Whatever a pass throws reaches the caller of `forward` or `backward`.
struct Node {
  virtual ~Node() = default;

  virtual Dim dim_forward(const std::vector<Dim>& xs) const = 0;
  virtual std::string as_string(const std::vector<std::string>& arg_names) const = 0;
  virtual std::string as_dummy_string() const { return as_string(std::vector<std::string>(args.size(), "a")); }

  // The size in bytes of `aux_mem`. It is asked once, after `dim` is set.
  virtual size_t aux_storage_size() const { return 0; }

  virtual void forward_impl(const std::vector<const Tensor*>& xs, Tensor& fx) const = 0;
  // Adds to `dEdxi` the gradient of argument `i`.
  virtual void backward_impl(const std::vector<const Tensor*>& xs, const Tensor& fx, const Tensor& dEdf, unsigned i,
                             Tensor& dEdxi) const = 0;

  virtual bool supports_multibatch() const { return false; }
  virtual bool supports_multidevice() const { return false; }

  void forward(const std::vector<const Tensor*>& xs, Tensor& fx) const {
    if (forward_inplaced()) return TensorTools::copy_elements(fx, *xs.at(0));
    check_batch(fx);
    forward_impl(xs, fx);
  }

  void backward(const std::vector<const Tensor*>& xs, const Tensor& fx, const Tensor& dEdf, unsigned i,
                Tensor& dEdxi) const {
    if (backward_inplaced()) return TensorTools::accumulate(dEdxi, dEdf);
    check_batch(fx);
    backward_impl(xs, fx, dEdf, i, dEdxi);
  }

  // Users' nodes run one at a time, so these are never called.
  virtual int autobatch_sig(const ComputationGraph&, SigMap&) const { return 0; }
  virtual std::vector<int> autobatch_concat(const ComputationGraph&) const { return {}; }
  virtual Node* autobatch_pseudo_node(const ComputationGraph&, const std::vector<VariableIndex>&) const {
    return nullptr;
  }
  virtual void autobatch_reshape(const ComputationGraph&, const std::vector<VariableIndex>&, const std::vector<int>&,
                                 std::vector<const Tensor*>&, Tensor&) const {}
  void autobatch_reshape_concatonly(const ComputationGraph&, const std::vector<VariableIndex>&, const std::vector<int>&,
                                    std::vector<const Tensor*>&, Tensor&) const {
    throw std::logic_error("users' nodes are never batched together");
  }

  unsigned arity() const { return static_cast<unsigned>(args.size()); }
  void set_cg(ComputationGraph* graph) { graph_ = graph; }
  ComputationGraph* get_cg() const { return graph_; }

  std::vector<VariableIndex> args;
  Dim dim;
  Device* device = nullptr;
  // It starts as zeros, and keeps its contents from `forward_impl` to `backward_impl` and the destructor.
  mutable void* aux_mem = nullptr;
  bool has_cuda_implemented = true;

  // A pass that is marked as in place is not called: the value or gradient goes through unchanged.
  enum class INPLACE_TYPE { NOPE, READ, WRITE };
  INPLACE_TYPE forward_inplace_state = INPLACE_TYPE::NOPE;
  INPLACE_TYPE backward_inplace_state = INPLACE_TYPE::NOPE;
  bool forward_inplaced() const { return forward_inplace_state != INPLACE_TYPE::NOPE; }
  bool backward_inplaced() const { return backward_inplace_state != INPLACE_TYPE::NOPE; }
  bool inplaced() const { return forward_inplaced() || backward_inplaced(); }

 protected:
  Node() {}
  explicit Node(const std::initializer_list<VariableIndex>& arguments, Device* place = nullptr)
      : args(arguments), device(place) {}
  template <class Indices>
  explicit Node(const Indices& arguments) : args(arguments.begin(), arguments.end()) {}

 private:
  void check_batch(const Tensor& fx) const {
    if (fx.d.bd != 1 && !supports_multibatch())
      DYNET_RUNTIME_ERR(as_dummy_string() << " has shape " << fx.d << ", but its supports_multibatch() is false")
  }

  ComputationGraph* graph_ = nullptr;
};

}  // namespace dynet

#endif
