// Subclasses of Node, written as programs for DyNet write them.
#include <dynet/expr.h>
#include <dynet/functors.h>
#include <dynet/grad-check.h>
#include <dynet/matrix-multiply.h>
#include <dynet/nodes-def-macros.h>
#include <dynet/nodes-impl-macros.h>
#include <dynet/tensor-eigen.h>

#include "check.h"

namespace dynet {

// `factor * exp(x) * y`. It keeps the exponentials for its backward pass.
struct ScaledExpProduct : Node {
  template <class Args>
  ScaledExpProduct(const Args& arguments, float scale) : Node(arguments), factor(scale) {}
  bool supports_multibatch() const override { return true; }
  size_t aux_storage_size() const override { return dim.size() * sizeof(float); }
  DYNET_NODE_DEFINE_DEV_IMPL()

  Tensor exponentials() const { return Tensor(dim, static_cast<float*>(aux_mem), device, DeviceMempool::FXS); }
  float factor;
};

std::string ScaledExpProduct::as_string(const std::vector<std::string>& arg_names) const {
  return "\"exp\" \\N &lt; " + arg_names[0] + '\n' + arg_names[1];
}

Dim ScaledExpProduct::dim_forward(const std::vector<Dim>& xs) const {
  DYNET_ARG_CHECK(xs[0] == xs[1], "the shapes differ: " << xs);
  return xs[0];
}

template <class MyDevice>
void ScaledExpProduct::forward_dev_impl(const MyDevice& dev, const std::vector<const Tensor*>& xs, Tensor& fx) const {
  tvec(exponentials()).device(*dev.edevice) = tvec(*xs[0]).exp();
  tb<2>(fx).device(*dev.edevice) = tb<2>(exponentials()) * tb<2>(*xs[1]) * factor;
}

template <class MyDevice>
void ScaledExpProduct::backward_dev_impl(const MyDevice&, const std::vector<const Tensor*>&, const Tensor& fx,
                                         const Tensor& dEdf, unsigned i, Tensor& dEdxi) const {
  Tensor slope(dim, nullptr, fx.device, fx.mem_pool);
  fx.device->allocate_tensor(DeviceMempool::SCS, slope);
  vec(slope) = i == 0 ? vec(fx).eval() : (vec(exponentials()) * factor).eval();
  for (unsigned element = 0; element < dim.bd; ++element)
    batch_matrix(dEdxi, element) += batch_matrix(slope, element).cwiseProduct(batch_matrix(dEdf, element));
}

DYNET_NODE_INST_DEV_IMPL(ScaledExpProduct)

// A matrix product, from the helpers that DyNet's own nodes use.
struct Product : Node {
  Product(std::initializer_list<VariableIndex> arguments) : Node(arguments) {}
  bool supports_multibatch() const override { return true; }
  int autobatch_sig(const ComputationGraph&, SigMap& known) const override {
    Sig signature(nt::matmul);
    return known.get_idx(signature);
  }
  DYNET_NODE_DEFINE_DEV_IMPL()
};

std::string Product::as_string(const std::vector<std::string>&) const { return "product"; }
Dim Product::dim_forward(const std::vector<Dim>& xs) const {
  return Dim({xs[0].rows(), xs[1].cols()}, std::max(xs[0].bd, xs[1].bd));
}

template <class MyDevice>
void Product::forward_dev_impl(const MyDevice& dev, const std::vector<const Tensor*>& xs, Tensor& fx) const {
  const float stale = NAN;
  dev.edevice->memcpy(fx.v, &stale, sizeof stale);
  MatrixMultiply(dev, *xs[0], *xs[1], fx, dev.kSCALAR_ZERO);
}

template <class MyDevice>
void Product::backward_dev_impl(const MyDevice& dev, const std::vector<const Tensor*>& xs, const Tensor&,
                                const Tensor& dEdf, unsigned i, Tensor& dEdxi) const {
  if (i == 0) {
    MatrixMultiplyTranspAcc(dev, dEdf, *xs[1], dEdxi);
  } else {
    MatrixTranspMultiplyAcc(dev, *xs[0], dEdf, dEdxi);
  }
}

DYNET_NODE_INST_DEV_IMPL(Product)

}  // namespace dynet

using namespace dynet;

// Copies its argument, and throws what is not a std::exception when asked.
struct Fickle : Node {
  Fickle(std::initializer_list<VariableIndex> arguments, std::shared_ptr<int> trouble)
      : Node(arguments), code(trouble) {}

  Dim dim_forward(const std::vector<Dim>& xs) const override { return xs[0]; }
  std::string as_string(const std::vector<std::string>&) const override { return "fickle"; }
  void forward_impl(const std::vector<const Tensor*>& xs, Tensor& fx) const override {
    if (*code) throw *code;
    mat(fx) = mat(*xs[0]);
  }
  void backward_impl(const std::vector<const Tensor*>&, const Tensor&, const Tensor&, unsigned,
                     Tensor&) const override {
    throw std::range_error("no way back");
  }

  std::shared_ptr<int> code;
};

static void values_and_gradients() {
  ParameterCollection model;
  const LookupParameter table = model.add_lookup_parameters(3, {2, 3});
  AlignedMemoryPool& scratch = *default_device->pools[static_cast<int>(DeviceMempool::SCS)];
  {
    ComputationGraph cg;
    const Expression x = lookup(cg, table, std::vector<unsigned>{0, 1}),
                     y = lookup(cg, table, std::vector<unsigned>{1, 2});
    const Expression ours = detail::f<ScaledExpProduct>(std::vector<Expression>{x, y}, 2.f);
    CHECK_NEAR(as_vector(ours.value()), as_vector((cmult(exp(x), y) * 2).value()));
    CHECK(check_grad(model, sum_batches(sum_elems(tanh(ours))), 0));
    CHECK(dynamic_cast<ScaledExpProduct*>(cg.nodes[ours.i]) != nullptr);
    CHECK_THROWS(std::invalid_argument, "the shapes differ",
                 cg.add_function<ScaledExpProduct>({x.i, ones(cg, {1}).i}, 1.f));
    CHECK(scratch.used() > 0);
  }
  CHECK_EQUAL(scratch.used(), 0u);
}

static void products_by_helpers() {
  ParameterCollection model;
  ComputationGraph cg;
  const Expression w = parameter(cg, model.add_parameters({2, 3}));
  const Expression x = lookup(cg, model.add_lookup_parameters(2, {3, 4}), std::vector<unsigned>{1, 0});
  for (const auto& factors : {std::make_pair(w, x), std::make_pair(transpose(x), transpose(w))}) {
    const Expression ours(&cg, cg.add_function<Product>({factors.first.i, factors.second.i}));
    CHECK_NEAR(as_vector(ours.value()), as_vector((factors.first * factors.second).value()));
    CHECK(check_grad(model, sum_batches(sum_elems(tanh(ours))) + sum_elems(w), 0));
  }
}

// Both of Fickle's passes would throw.
struct PassThrough : Fickle {
  PassThrough(std::initializer_list<VariableIndex> arguments) : Fickle(arguments, std::make_shared<int>(1)) {
    forward_inplace_state = INPLACE_TYPE::READ;
    backward_inplace_state = INPLACE_TYPE::WRITE;
  }
};

static void passes_in_place_are_not_called() {
  ParameterCollection model;
  Parameter p = model.add_parameters({1}, ParameterInitConst(3));
  ComputationGraph cg;
  const Expression loss = square(Expression(&cg, cg.add_function<PassThrough>({parameter(cg, p).i})));
  CHECK_NEAR(as_scalar(loss.value()), 9);
  cg.backward(loss);
  CHECK_NEAR(as_scalar(*p.gradients()), 6);
}

struct Positive {
  DYNET_DEVICE_FUNC float operator()(float x) const { return std::max(x, DYNET_DEVICE_MIN); }
};

static void functors_and_scalars() {
  float value = -1;
  const Tensor scalar(Dim({1}), &value, default_device, DeviceMempool::NONE);
  t<0>(scalar) = t<0>(scalar).unaryExpr(Positive());
  CHECK_EQUAL(value, std::numeric_limits<float>::min());
}

static void exceptions_cross_back() {
  ParameterCollection model;
  const auto trouble = std::make_shared<int>(7);
  ComputationGraph cg;
  const Expression x = parameter(cg, model.add_parameters({1}, ParameterInitConst(3)));
  cg.checkpoint();
  const Expression copy(&cg, cg.add_function<Fickle>({x.i}, trouble));
  int caught = 0;
  try {
    copy.value();
  } catch (int code) {
    caught = code;
  }
  CHECK_EQUAL(caught, 7);
  *trouble = 0;
  CHECK_NEAR(as_scalar(copy.value()), 3);
  CHECK_THROWS(std::range_error, "no way back", cg.backward(copy));
  CHECK_THROWS(std::runtime_error, "supports_multibatch",
               cg.forward(cg.add_function<Fickle>({ones(cg, Dim({1}, 2)).i}, trouble)));
  cg.revert();
  CHECK_EQUAL(trouble.use_count(), 1);
}

static void labels_stay_text() {
  ComputationGraph cg;
  const Expression x = input(cg, 1.f);
  cg.add_function<ScaledExpProduct>({x.i, tanh(x).i}, 1.f);
  CHECK_EQUAL(check::printed(std::cerr, [&] { cg.print_graphviz(); }), R"dot(digraph G {
  rankdir=LR;
  N0 [label="v0 = input({1})"];
  N1 [label="v1 = tanh(v0)"];
  N0 -> N1;
  N2 [label="v2 = \"exp\" \\N &amp;lt; v0\nv1"];
  N0 -> N2;
  N1 -> N2;
}
)dot");
}

int main() {
  DynetParams params;
  params.random_seed = 1;
  initialize(params);
  values_and_gradients();
  products_by_helpers();
  passes_in_place_are_not_called();
  functors_and_scalars();
  exceptions_cross_back();
  labels_stay_text();
  return check::status();
}
