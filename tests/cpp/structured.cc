// Pooling, convolution and their relatives under DyNet's names, with its defaults and order of arguments.
#include <dynet/expr.h>

#include "check.h"

using namespace dynet;

static std::vector<float> values(const Expression& x) { return as_vector(x.value()); }

static void pools(ComputationGraph& cg) {
  const Expression x = input(cg, {2, 3}, {1, 6, 5, 2, 3, 4});
  CHECK_NEAR(values(max_dim(x)), {6, 5, 4});
  CHECK_NEAR(values(min_dim(x, 1)), {1, 2});
  CHECK_NEAR(values(argmax(x, zero_gradient)), {0, 1, 1, 0, 0, 1});
  CHECK_NEAR(values(kmax_pooling(x, 2)), {5, 6, 3, 4});
  CHECK_NEAR(values(maxpooling2d(x, {1, 2}, {2, 1})), {5, 5});
  CHECK_NEAR(values(maxpooling2d(x, {1, 2}, {2, 1}, false)), {5, 5, 3});
  CHECK_NEAR(values(cumsum(x, 1)), {1, 6, 6, 8, 9, 12});
  CHECK_NEAR(values(kmh_ngram(x, 2)), {6, 8, 8, 6});
  CHECK_NEAR(values(to_device(x, default_device)), values(x));
  CHECK_THROWS(std::invalid_argument, "the window takes 2 sizes", maxpooling2d(x, {1}, {1, 1}));
}

static void convolves(ComputationGraph& cg) {
  const Expression x = input(cg, {2, 3}, {1, 6, 5, 2, 3, 4}), filter = input(cg, {1, 2, 1, 1}, {1, 10});
  CHECK_NEAR(values(conv2d(x, filter, {2, 1})), {51, 35});
  CHECK_NEAR(values(conv2d(x, filter, input(cg, 100), {2, 1}, false)), {151, 135, 103});
  CHECK_NEAR(values(filter1d_narrow(x, input(cg, {2, 2}, {1, 0, 0, 10}))), {21, 45});
  const Expression u = input(cg, {3}, {0, 1, 0}), v = input(cg, {3}, {1, 2, 3});
  CHECK_NEAR(values(circ_conv(u, v)), {3, 1, 2});
  CHECK_NEAR(values(circ_corr(u, v)), {2, 3, 1});
}

static void contracts_and_inverts(ComputationGraph& cg) {
  const Expression x = input(cg, {1, 2, 2}, {1, 2, 3, 4}), y = input(cg, {2}, {1, 10}), z = input(cg, {2}, {1, -1});
  CHECK_NEAR(values(contract3d_1d(x, y)), {31, 42});
  CHECK_NEAR(values(contract3d_1d(x, y, transpose(z))), {32, 41});
  CHECK_NEAR(values(contract3d_1d_1d(x, y, z)), {-11});
  CHECK_NEAR(values(contract3d_1d_1d(x, y, z, input(cg, 1))), {-10});
  const Expression matrix = input(cg, {2, 2}, {2, 0, 1, 4});
  CHECK_NEAR(values(inverse(matrix)), {0.5, 0, -0.125, 0.25});
  CHECK_NEAR(as_scalar(logdet(matrix).value()), std::log(8.0));
}

static void normalises(ComputationGraph& cg) {
  const Expression x = input(cg, {3}, {1, 1, -1});
  CHECK_NEAR(values(exp(log_softmax(x, {0, 1}))), {0.5, 0.5, 0});
  CHECK_NEAR(as_scalar(logsumexp_dim(x, 0).value()), std::log(2 * std::exp(1.0) + std::exp(-1.0)));
  CHECK_NEAR(values(constrained_softmax(x, input(cg, {3}, {0.25, 0.125, 1}))), {0.25, 0.125, 0.625});
  CHECK_NEAR(values(sparsemax(x)), {0.5, 0.5, 0});
  std::vector<unsigned> support;
  const Expression loss = sparsemax_loss(x, &support);
  support = {0};
  CHECK_NEAR(as_scalar(cg.forward(loss)), 0.25);
  support = {1, 0};
  CHECK_NEAR(as_scalar(cg.forward(loss)), 0);
  CHECK_NEAR(values(sparsemax_loss(x, support)), {0});
  cg.clear();
}

int main() {
  ComputationGraph cg;
  pools(cg);
  convolves(cg);
  contracts_and_inverts(cg);
  normalises(cg);
  return check::status();
}
