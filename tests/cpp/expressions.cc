// The operations under DyNet's names, with its defaults and order of arguments.
#include <dynet/expr.h>
#include <dynet/nodes.h>

#include "check.h"

using namespace dynet;

static std::vector<float> values(const Expression& x) { return as_vector(x.value()); }

// The list is for the compiler's sake: a vector for each check would make this file slow to build.
static void expect(int line, const Expression& x, std::initializer_list<double> expected) {
  check::report(__FILE__, line, "the values", check::near(values(x), {expected.begin(), expected.end()}));
}
#define EXPECT(...) expect(__LINE__, __VA_ARGS__)

using Indices = std::vector<unsigned>;

static double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

static void functions_of_one_value(ComputationGraph& cg) {
  const struct {
    Expression (*function)(const Expression&);
    double (*reference)(double);
    float at;
  } rows[] = {
      {abs, std::abs, -0.5f},    {acos, std::acos, 0.5f},   {acosh, std::acosh, 1.5f}, {asin, std::asin, 0.5f},
      {asinh, std::asinh, 0.5f}, {atan, std::atan, 0.5f},   {atanh, std::atanh, 0.5f}, {cos, std::cos, 0.5f},
      {cosh, std::cosh, 0.5f},   {erf, std::erf, 0.5f},     {exp, std::exp, 0.5f},     {lgamma, std::lgamma, 0.5f},
      {log, std::log, 0.5f},     {logistic, sigmoid, 0.5f}, {sin, std::sin, 0.5f},     {sinh, std::sinh, 0.5f},
      {sqrt, std::sqrt, 0.5f},   {tan, std::tan, 0.5f},     {tanh, std::tanh, 0.5f}};
  for (const auto& row : rows) EXPECT(row.function(input(cg, row.at)), {row.reference(row.at)});

  const Expression x = input(cg, {2}, {-1.25, 2.75});
  EXPECT(square(x), {1.5625, 7.5625});
  EXPECT(cube(x), {-1.953125, 20.796875});
  EXPECT(rectify(x), {0, 2.75});
  EXPECT(softsign(x), {-1.25 / 2.25, 2.75 / 3.75});
  EXPECT(log_sigmoid(x), {std::log(sigmoid(-1.25)), std::log(sigmoid(2.75))});
  EXPECT(elu(x), {std::expm1(-1.25), 2.75});
  EXPECT(selu(x), {1.050701 * 1.6732632 * std::expm1(-1.25), 1.050701 * 2.75});
  EXPECT(silu(x), {-1.25 * sigmoid(-1.25), 2.75 * sigmoid(2.75)});
  EXPECT(round(x, zero_gradient), {-1, 3});
  EXPECT(ceil(x, zero_gradient), {-1, 3});
  EXPECT(floor(x, zero_gradient), {-2, 2});
}

static void arithmetic(ComputationGraph& cg) {
  const Expression x = input(cg, {2}, {1, 4}), y = input(cg, {2}, {2, -1}), w = input(cg, {2, 2}, {1, 2, 3, 4});
  EXPECT(2 * (3 - x) / 4 + 1 - (-y - 2), {6, 1.5});
  EXPECT(cdiv(x, y) + x / y, {1, -8});
  EXPECT(pow(x, input(cg, 0.5f)), {1, 2});
  EXPECT(min(x, y), {1, -1});
  EXPECT(max(x, y), {2, 4});
  EXPECT(sum({x, y, x}), {4, 7});
  EXPECT(average({x, y}), {1.5, 1.5});
  EXPECT(logsumexp({x * 100, y, x * 100}), {100 + std::log(2.0), 400 + std::log(2.0)});
  EXPECT(logsumexp(std::vector<Expression>(3, input(cg, 1.f))), {1 + std::log(3.0)});
  EXPECT(affine_transform({y, w, x}), {15, 17});
  EXPECT(colwise_add(w, y), {3, 1, 5, 3});
  EXPECT(dot_product(x, y), {-2});
  EXPECT(trace_of_product(w, w), {30});
  EXPECT(one_hot(cg, 3, 1u) + zeroes(cg, {3}), {0, 1, 0});
  EXPECT(input(cg, {3}, Indices{2}, {5}, 1), {1, 1, 5});
  CHECK_THROWS(std::invalid_argument, "logsumexp", logsumexp({x, w}));
}

namespace older {

static Expression one_hot(ComputationGraph& cg, unsigned size, unsigned, Device* = default_device) {
  return constant(cg, {size}, 7);
}

}  // namespace older

static void a_programs_own_one_hot_wins(ComputationGraph& cg) {
  using older::one_hot;
  EXPECT(one_hot(cg, 2, 1), {7, 7});
}

static void reductions(ComputationGraph& cg) {
  const Expression x = input(cg, {2, 2}, {1, 3, 5, 11}), batch = input(cg, Dim({1}, 2), {1, 3});
  EXPECT(sum_rows(x), {4, 16});
  EXPECT(sum_cols(x), {6, 14});
  EXPECT(sum_dim(x, {1}), {6, 14});
  EXPECT(fold_rows(x), {4, 16});
  EXPECT(average_cols(x), {3, 7});
  EXPECT(mean_elems(x), {5});
  EXPECT(moment_elems(x, 2), {39});
  EXPECT(std_elems(x), {std::sqrt(14.0)});
  EXPECT(l2_norm(x), {std::sqrt(156.0)});
  EXPECT(mean_dim(x, {0}), {2, 8});
  EXPECT(mean_dim(x, {0}, false, 4), {1, 4});
  EXPECT(moment_dim(x, {0}, 2), {5, 73});
  EXPECT(std_dim(x, {0}), {1, 3});
  EXPECT(mean_batches(batch), {2});
  EXPECT(moment_batches(batch, 2), {5});
  EXPECT(std_batches(batch), {1});
  const Expression v = input(cg, {2}, {3, -4});
  EXPECT(layer_norm(v, v, ones(cg, {2})), {4, 5});
  EXPECT(weight_norm(v, input(cg, 10.f)), {6, -8});
}

static void losses(ComputationGraph& cg) {
  const Expression x = input(cg, {2}, {1, 4}), y = input(cg, {2}, {2, -1}), quarter = input(cg, 0.25f);
  EXPECT(l1_distance(x, y), {6});
  EXPECT(huber_distance(x, y), {0.5 + 1.345 * (5 - 1.345 / 2)});
  EXPECT(pairwise_rank_loss(transpose(x), transpose(y)), {2, 0});
  EXPECT(binary_log_loss(quarter, input(cg, 1.f)), {std::log(4.0)});
  for (float certain : {0.f, 1.f}) EXPECT(binary_log_loss(input(cg, certain), quarter), {126 * std::log(2.0)});
  EXPECT(poisson_loss(quarter, 2), {std::exp(0.25) - 0.5 + std::log(2.0)});
  EXPECT(hinge(x, 0u), {4});
  EXPECT(hinge(x, 1, 5), {2});
  EXPECT(hinge_dim(concatenate_cols({x, y}), Indices{0, 1}), {4, 4});
}

static void selections(ComputationGraph& cg) {
  const Expression x = input(cg, {2, 3}, {1, 2, 3, 4, 5, 6}), batch = reshape(x, Dim({2}, 3));
  EXPECT(pick(x, 1), {2, 4, 6});
  EXPECT(pick_range(x, 1, 3, 1), {3, 4, 5, 6});
  EXPECT(pick_range(x, 1, 2), {2, 4, 6});
  EXPECT(select_rows(x, Indices{1}), {2, 4, 6});
  EXPECT(select_cols(x, Indices{2, 0}), {5, 6, 1, 2});
  EXPECT(strided_select(x, {1, 2}, {1, 0}), {2, 6});
  EXPECT(pick_batch_elem(batch, 1), {3, 4});
  EXPECT(concatenate_to_batch({pick_batch_elems(batch, Indices{2, 0}), pick(x, 1, 1)}), {5, 6, 1, 2, 3, 4});
}

static void bad_selections_throw_when_evaluated() {
  ComputationGraph cg;
  const Expression x = ones(cg, {2, 2}), rows = select_rows(x, Indices{2}), cols = select_cols(x, Indices{0, 5});
  CHECK_THROWS(std::invalid_argument, "index 2", rows.value());
  CHECK_THROWS(std::invalid_argument, "index 5", cg.forward(cols));
  EXPECT(sum_elems(x), {4});
}

static void lstm_nodes(ComputationGraph& cg) {
  const Expression x = input(cg, 1.f), h = input(cg, 2.f), w = input(cg, {4, 1}, {0.5, 0.25, -0.5, 1});
  const Expression wh = ones(cg, {4, 1}), b = constant(cg, {4}, -2), none = zeros(cg, {1});
  const Expression gates = vanilla_lstm_gates(x, h, w, wh, b), c = vanilla_lstm_c(h, gates);
  const double cell = sigmoid(1.25) * 2 + sigmoid(0.5) * std::tanh(1.0);
  EXPECT(c, {cell});
  EXPECT(vanilla_lstm_h(c, gates), {sigmoid(-0.5) * std::tanh(cell)});
  EXPECT(vanilla_lstm_gates_dropout(x, h, w, wh, b, none, x), {0.5, sigmoid(1), 0.5, 0});
  const std::vector<VariableIndex> args{x.i, h.i, w.i, wh.i, b.i};
  EXPECT(Expression(&cg, cg.add_function<VanillaLSTMGates>(args, false, 0.f)) - gates, {0, 0, 0, 0});
}

static void gradients_stop_and_scale() {
  ParameterCollection model;
  Parameter p = model.add_parameters({1}, ParameterInitConst(0.25));
  ComputationGraph cg;
  const Expression x = parameter(cg, p);
  cg.backward(nobackprop(x) + const_parameter(cg, p) + scale_gradient(x, 10) + flip_gradient(x) * 100);
  CHECK_NEAR(as_scalar(*p.gradients()), -90);
}

// The vector is longer than the processor's, and the scalar is the first operand and then the last.
static void a_scalar_serves_a_whole_vector() {
  std::vector<float> counts(40), squares, slopes;
  std::iota(counts.begin(), counts.end(), 0.f);
  for (float count : counts) {
    squares.push_back(3 * count * count);
    slopes.push_back(3 * count);
  }
  ParameterCollection model;
  Parameter p = model.add_parameters({40});
  ComputationGraph cg;
  const Expression x = input(cg, {40}, counts), three = input(cg, 3.f), weights = parameter(cg, p);
  cg.backward(dot_product(weights * 3, x));
  CHECK_NEAR(as_vector(*p.gradients()), slopes);
  CHECK_NEAR(as_vector(weights.gradient()), slopes);
  CHECK_NEAR(values(cmult(cmult(three, x), x)), squares);
}

static void noises(ComputationGraph& cg) {
  const Dim many({100, 100});
  const Expression one = ones(cg, many);
  const struct {
    Expression draws;
    double mean, deviation;
  } rows[] = {{random_normal(cg, many), 0, 1},
              {random_normal(cg, many, 1, 2), 1, 2},
              {random_uniform(cg, many, 1, 3), 2, std::sqrt(1 / 3.0)},
              {random_bernoulli(cg, many, 0.2f, 5), 1, 2},
              {random_gumbel(cg, many), 0.5772, 1.2825},
              {noise(one, 2), 1, 2},
              {dropout(one, 0.2f), 1, 0.5},
              {dropout_dim(reshape(one, {2, 5000}), 0, 0.2f), 1, 0.5},
              {reshape(dropout_batch(reshape(one, Dim({1}, many.size())), 0.2f), many), 1, 0.5}};
  for (const auto& row : rows) {
    CHECK_NEAR(as_scalar(mean_elems(row.draws).value()), row.mean, 0.1);
    CHECK_NEAR(as_scalar(std_elems(row.draws).value()), row.deviation, 0.05);
  }
}

// Programs older than expr.h add nodes by their types, whose settings differ from the functions'.
static void nodes_by_type(ComputationGraph& cg) {
  const Expression x = input(cg, {2}, {-1.25, 2.75}), image = input(cg, {1, 2}, {1, 2});
  const auto at = [&cg](VariableIndex node) { return Expression(&cg, node); };
  EXPECT(at(cg.add_function<ConstantMinusX>({x.i}, 1.f)), {2.25, -1.75});
  EXPECT(at(cg.add_function<ExponentialLinearUnit>({x.i}, 2.f, 3.f)), {6 * std::expm1(-1.25), 5.5});
  EXPECT(at(cg.add_function<Floor>({x.i})), {-2, 2});
  EXPECT(at(cg.add_function<Argmax>({x.i}, 0u)), {0, 1});
  EXPECT(at(cg.add_function<Identity>({x.i})), {-1.25, 2.75});
  EXPECT(at(cg.add_function<PickBatchElements>({reshape(x, Dim({1}, 2)).i}, 1u)), {2.75});
  EXPECT(at(cg.add_function<Constant>(default_device, Dim({2}), 3.f)), {3, 3});
  EXPECT(at(cg.add_function<RandomBernoulli>(default_device, {}, Dim({2}), 1.f, 4.f)), {4, 4});
  EXPECT(at(cg.add_function<Conv2D>({image.i, reshape(x, {1, 2, 1, 1}).i}, Indices{1, 1})), {4.25});
  EXPECT(at(cg.add_function<InnerProduct3D_1D>({reshape(image, {1, 1, 2}).i, x.i})), {4.25});
  CHECK_THROWS(std::invalid_argument, "perhaps a bias", cg.add_function<Conv2D>({image.i}, Indices{1, 1}));
}

static void pools(ComputationGraph& cg) {
  const Expression x = input(cg, {2, 3}, {1, 6, 5, 2, 3, 4});
  EXPECT(max_dim(x), {6, 5, 4});
  EXPECT(min_dim(x, 1), {1, 2});
  EXPECT(argmax(x, zero_gradient), {0, 1, 1, 0, 0, 1});
  EXPECT(kmax_pooling(x, 2), {5, 6, 3, 4});
  EXPECT(maxpooling2d(x, {1, 2}, {2, 1}), {5, 5});
  EXPECT(maxpooling2d(x, {1, 2}, {2, 1}, false), {5, 5, 3});
  EXPECT(cumsum(x, 1), {1, 6, 6, 8, 9, 12});
  EXPECT(kmh_ngram(x, 2), {6, 8, 8, 6});
  CHECK_NEAR(values(to_device(x, default_device)), values(x));
  CHECK_THROWS(std::invalid_argument, "the window takes 2 sizes", maxpooling2d(x, {1}, {1, 1}));
}

static void convolves(ComputationGraph& cg) {
  const Expression x = input(cg, {2, 3}, {1, 6, 5, 2, 3, 4}), filter = input(cg, {1, 2, 1, 1}, {1, 10});
  EXPECT(conv2d(x, filter, {2, 1}), {51, 35});
  EXPECT(conv2d(x, filter, input(cg, 100), {2, 1}, false), {151, 135, 103});
  EXPECT(filter1d_narrow(x, input(cg, {2, 2}, {1, 0, 0, 10})), {21, 45});
  const Expression u = input(cg, {3}, {0, 1, 0}), v = input(cg, {3}, {1, 2, 3});
  EXPECT(circ_conv(u, v), {3, 1, 2});
  EXPECT(circ_corr(u, v), {2, 3, 1});
}

static void contracts_and_inverts(ComputationGraph& cg) {
  const Expression x = input(cg, {1, 2, 2}, {1, 2, 3, 4}), y = input(cg, {2}, {1, 10}), z = input(cg, {2}, {1, -1});
  EXPECT(contract3d_1d(x, y), {31, 42});
  EXPECT(contract3d_1d(x, y, transpose(z)), {32, 41});
  EXPECT(contract3d_1d_1d(x, y, z), {-11});
  EXPECT(contract3d_1d_1d(x, y, z, input(cg, 1)), {-10});
  const Expression matrix = input(cg, {2, 2}, {2, 0, 1, 4});
  EXPECT(inverse(matrix), {0.5, 0, -0.125, 0.25});
  CHECK_NEAR(as_scalar(logdet(matrix).value()), std::log(8.0));
}

static void normalises(ComputationGraph& cg) {
  const Expression x = input(cg, {3}, {1, 1, -1});
  EXPECT(exp(log_softmax(x, {0, 1})), {0.5, 0.5, 0});
  CHECK_NEAR(as_scalar(logsumexp_dim(x, 0).value()), std::log(2 * std::exp(1.0) + std::exp(-1.0)));
  EXPECT(constrained_softmax(x, input(cg, {3}, {0.25, 0.125, 1})), {0.25, 0.125, 0.625});
  EXPECT(sparsemax(x), {0.5, 0.5, 0});
  std::vector<unsigned> support;
  const Expression loss = sparsemax_loss(x, &support);
  support = {0};
  CHECK_NEAR(as_scalar(cg.forward(loss)), 0.25);
  support = {1, 0};
  CHECK_NEAR(as_scalar(cg.forward(loss)), 0);
  EXPECT(sparsemax_loss(x, support), {0});
  cg.clear();
}

int main() {
  DynetParams params;
  params.random_seed = 1;
  initialize(params);
  gradients_stop_and_scale();
  bad_selections_throw_when_evaluated();
  a_scalar_serves_a_whole_vector();
  ComputationGraph cg;
  functions_of_one_value(cg);
  arithmetic(cg);
  a_programs_own_one_hot_wins(cg);
  reductions(cg);
  losses(cg);
  selections(cg);
  lstm_nodes(cg);
  noises(cg);
  nodes_by_type(cg);
  pools(cg);
  convolves(cg);
  contracts_and_inverts(cg);
  normalises(cg);
  return check::status();
}
