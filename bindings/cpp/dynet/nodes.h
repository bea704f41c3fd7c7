// Names for the built-in operations, as in `cg.add_function<Softmax>({x.i})`. They take DyNet's settings.
#ifndef DYNET_NODES_H_
#define DYNET_NODES_H_

#include "dynet/expr.h"
#include "dynet/nodes-def-macros.h"

namespace dynet_rs {

// An `arity` of 0 allows any number.
template <class Indices>
std::vector<dynet::Expression> arguments_of(const char* name, size_t arity, dynet::ComputationGraph& graph,
                                            const Indices& args) {
  DYNET_ARG_CHECK(arity == 0 || args.size() == arity, name << " takes " << arity << " arguments, not " << args.size())
  std::vector<dynet::Expression> xs;
  for (dynet::VariableIndex arg : args) xs.emplace_back(&graph, arg);
  return xs;
}

// The nodes whose settings or arguments differ from those of a function in expr.h.
namespace adapted {

using dynet::Expression;
using List = std::vector<Expression>;

inline Expression filled(dynet::ComputationGraph& graph, const dynet::Dim& dim, float value = 0) {
  return constant(graph, dim, value);
}
inline Expression identity(const Expression& x) { return reshape(x, x.dim()); }
inline Expression subtract_from(const Expression& x, float minuend) { return minuend - x; }
inline Expression scaled_elu(const Expression& x, float scale = 1, float alpha = 1) { return elu(x, alpha) * scale; }
inline Expression round(const Expression& x, bool passes = false) { return node(dy_round, x, passes); }
inline Expression ceil(const Expression& x, bool passes = false) { return node(dy_ceil, x, passes); }
inline Expression floor(const Expression& x, bool passes = false) { return node(dy_floor, x, passes); }
inline Expression argmax(const Expression& x, unsigned axis, bool passes = false) {
  return node(dy_argmax, x, axis, passes);
}

inline Expression pick_batch(const Expression& x, unsigned index) { return pick_batch_elem(x, index); }
inline Expression pick_batch(const Expression& x, const unsigned* index) { return pick_batch_elem(x, index); }
inline Expression pick_batch(const Expression& x, const std::vector<unsigned>& of) { return pick_batch_elems(x, of); }
inline Expression pick_batch(const Expression& x, const std::vector<unsigned>* of) { return pick_batch_elems(x, of); }

inline Expression select(const Expression& x, const std::vector<int>& strides, const std::vector<int>& from,
                         const std::vector<int>& to, bool /*in_place*/ = false) {
  return strided_select(x, strides, from, to);
}

// The last argument of a node that needs `count` others, or null if it has none.
inline Expression bias_after(size_t count, const List& xs) {
  DYNET_ARG_CHECK(xs.size() == count || xs.size() == count + 1,
                  "the node takes " << count << " arguments and perhaps a bias, not " << xs.size())
  return xs.size() == count ? Expression() : xs.back();
}

inline Expression convolve(const List& xs, const std::vector<unsigned>& stride, bool is_valid = true) {
  const Expression bias = bias_after(2, xs);
  return conv2d(xs[0], xs[1], bias, stride, is_valid);
}
inline Expression contract_once(const List& xs) {
  const Expression bias = bias_after(2, xs);
  return contract3d_1d(xs[0], xs[1], bias);
}
inline Expression contract_twice(const List& xs) {
  const Expression bias = bias_after(3, xs);
  return contract3d_1d_1d(xs[0], xs[1], xs[2], bias);
}

// The inputs come first. Then come the last output, three parameters, and two masks if `has_masks`.
inline Expression lstm_gates(List xs, bool has_masks, float weight_noise) {
  if (!has_masks) xs.resize(xs.size() + 2);
  DYNET_ARG_CHECK(xs.size() > 6, "VanillaLSTMGates has too few arguments")
  const auto rest = xs.end() - 6;
  return dynet::vanilla_lstm_gates_dropout_concat({xs.begin(), rest}, rest[0], rest[1], rest[2], rest[3], rest[4],
                                                  rest[5], weight_noise);
}

}  // namespace adapted

}  // namespace dynet_rs

#define DYNET_RS_NODE(Name, function, arity, ...)                                                         \
  struct Name {                                                                                           \
    template <class Indices, class... Settings>                                                           \
    static Expression add_to(ComputationGraph& graph, const Indices& args, const Settings&... settings) { \
      const std::vector<Expression> xs = dynet_rs::arguments_of(#Name, arity, graph, args);               \
      return function(__VA_ARGS__, settings...);                                                          \
    }                                                                                                     \
  }
#define DYNET_RS_NODE_OF_ONE(Name, function) DYNET_RS_NODE(Name, function, 1, xs[0])
#define DYNET_RS_NODE_OF_TWO(Name, function) DYNET_RS_NODE(Name, function, 2, xs[0], xs[1])
#define DYNET_RS_NODE_OF_LIST(Name, function) DYNET_RS_NODE(Name, function, 0, xs)
// For a node with no arguments, which takes a shape. An empty list may come before that.
#define DYNET_RS_NODE_OF_NONE(Name, function)                                                                      \
  struct Name {                                                                                                    \
    template <class... Settings>                                                                                   \
    static Expression add_to(ComputationGraph& graph, const Dim& dim, const Settings&... settings) {               \
      return function(graph, dim, settings...);                                                                    \
    }                                                                                                              \
    template <class... Settings>                                                                                   \
    static Expression add_to(ComputationGraph& graph, const std::initializer_list<VariableIndex>&, const Dim& dim, \
                             const Settings&... settings) {                                                        \
      return function(graph, dim, settings...);                                                                    \
    }                                                                                                              \
  }

namespace dynet {

DYNET_RS_NODE_OF_NONE(Constant, dynet_rs::adapted::filled);
DYNET_RS_NODE_OF_NONE(RandomBernoulli, random_bernoulli);
DYNET_RS_NODE_OF_NONE(RandomGumbel, random_gumbel);
DYNET_RS_NODE_OF_NONE(RandomNormal, random_normal);
DYNET_RS_NODE_OF_NONE(RandomUniform, random_uniform);

DYNET_RS_NODE_OF_ONE(Abs, abs);
DYNET_RS_NODE_OF_ONE(Acos, acos);
DYNET_RS_NODE_OF_ONE(Acosh, acosh);
DYNET_RS_NODE_OF_ONE(Argmax, dynet_rs::adapted::argmax);
DYNET_RS_NODE_OF_ONE(Asin, asin);
DYNET_RS_NODE_OF_ONE(Asinh, asinh);
DYNET_RS_NODE_OF_ONE(Atan, atan);
DYNET_RS_NODE_OF_ONE(Atanh, atanh);
DYNET_RS_NODE_OF_ONE(BlockDropout, block_dropout);
DYNET_RS_NODE_OF_ONE(Ceil, dynet_rs::adapted::ceil);
DYNET_RS_NODE_OF_ONE(ConstScalarMultiply, operator*);
DYNET_RS_NODE_OF_ONE(ConstantMinusX, dynet_rs::adapted::subtract_from);
DYNET_RS_NODE_OF_ONE(ConstantPlusX, operator+);
DYNET_RS_NODE_OF_ONE(Cos, cos);
DYNET_RS_NODE_OF_ONE(Cosh, cosh);
DYNET_RS_NODE_OF_ONE(Cube, cube);
DYNET_RS_NODE_OF_ONE(CumulativeSum, cumsum);
DYNET_RS_NODE_OF_ONE(Dropout, dropout);
DYNET_RS_NODE_OF_ONE(DropoutBatch, dropout_batch);
DYNET_RS_NODE_OF_ONE(DropoutDim, dropout_dim);
DYNET_RS_NODE_OF_ONE(Erf, erf);
DYNET_RS_NODE_OF_ONE(Exp, exp);
DYNET_RS_NODE_OF_ONE(ExponentialLinearUnit, dynet_rs::adapted::scaled_elu);
DYNET_RS_NODE_OF_ONE(Floor, dynet_rs::adapted::floor);
DYNET_RS_NODE_OF_ONE(FoldRows, fold_rows);
DYNET_RS_NODE_OF_ONE(GaussianNoise, noise);
DYNET_RS_NODE_OF_ONE(Hinge, hinge);
DYNET_RS_NODE_OF_ONE(HingeDim, hinge_dim);
DYNET_RS_NODE_OF_ONE(Identity, dynet_rs::adapted::identity);
DYNET_RS_NODE_OF_ONE(KMHNGram, kmh_ngram);
DYNET_RS_NODE_OF_ONE(KMaxPooling, kmax_pooling);
DYNET_RS_NODE_OF_ONE(L2Norm, l2_norm);
DYNET_RS_NODE_OF_ONE(Log, log);
DYNET_RS_NODE_OF_ONE(LogDet, logdet);
DYNET_RS_NODE_OF_ONE(LogGamma, lgamma);
DYNET_RS_NODE_OF_ONE(LogSigmoid, log_sigmoid);
DYNET_RS_NODE_OF_ONE(LogSoftmax, log_softmax);
DYNET_RS_NODE_OF_ONE(LogSumExpDimension, logsumexp_dim);
DYNET_RS_NODE_OF_ONE(LogisticSigmoid, logistic);
DYNET_RS_NODE_OF_ONE(MatrixInverse, inverse);
DYNET_RS_NODE_OF_ONE(MaxDimension, max_dim);
DYNET_RS_NODE_OF_ONE(MaxPooling2D, maxpooling2d);
DYNET_RS_NODE_OF_ONE(MinDimension, min_dim);
DYNET_RS_NODE_OF_ONE(MomentBatches, moment_batches);
DYNET_RS_NODE_OF_ONE(MomentDimension, moment_dim);
DYNET_RS_NODE_OF_ONE(MomentElements, moment_elems);
DYNET_RS_NODE_OF_ONE(Negate, operator-);
DYNET_RS_NODE_OF_ONE(NoBackprop, nobackprop);
DYNET_RS_NODE_OF_ONE(PickBatchElements, dynet_rs::adapted::pick_batch);
DYNET_RS_NODE_OF_ONE(PickElement, pick);
DYNET_RS_NODE_OF_ONE(PickNegLogSoftmax, pickneglogsoftmax);
DYNET_RS_NODE_OF_ONE(PickRange, pick_range);
DYNET_RS_NODE_OF_ONE(PoissonRegressionLoss, poisson_loss);
DYNET_RS_NODE_OF_ONE(Rectify, rectify);
DYNET_RS_NODE_OF_ONE(Reshape, reshape);
DYNET_RS_NODE_OF_ONE(RestrictedLogSoftmax, log_softmax);
DYNET_RS_NODE_OF_ONE(Round, dynet_rs::adapted::round);
DYNET_RS_NODE_OF_ONE(ScaleGradient, scale_gradient);
DYNET_RS_NODE_OF_ONE(SelectCols, select_cols);
DYNET_RS_NODE_OF_ONE(SelectRows, select_rows);
DYNET_RS_NODE_OF_ONE(SigmoidLinearUnit, silu);
DYNET_RS_NODE_OF_ONE(Sin, sin);
DYNET_RS_NODE_OF_ONE(Sinh, sinh);
DYNET_RS_NODE_OF_ONE(SoftSign, softsign);
DYNET_RS_NODE_OF_ONE(Softmax, softmax);
DYNET_RS_NODE_OF_ONE(Sparsemax, sparsemax);
DYNET_RS_NODE_OF_ONE(SparsemaxLoss, sparsemax_loss);
DYNET_RS_NODE_OF_ONE(Sqrt, sqrt);
DYNET_RS_NODE_OF_ONE(Square, square);
DYNET_RS_NODE_OF_ONE(SquaredNorm, squared_norm);
DYNET_RS_NODE_OF_ONE(StdBatches, std_batches);
DYNET_RS_NODE_OF_ONE(StdDimension, std_dim);
DYNET_RS_NODE_OF_ONE(StdElements, std_elems);
DYNET_RS_NODE_OF_ONE(StridedSelect, dynet_rs::adapted::select);
DYNET_RS_NODE_OF_ONE(SumDimension, sum_dim);
DYNET_RS_NODE_OF_ONE(SumElements, sum_elems);
DYNET_RS_NODE_OF_ONE(Tan, tan);
DYNET_RS_NODE_OF_ONE(Tanh, tanh);
DYNET_RS_NODE_OF_ONE(ToDevice, to_device);
DYNET_RS_NODE_OF_ONE(Transpose, transpose);

DYNET_RS_NODE_OF_TWO(AddVectorToAllColumns, colwise_add);
DYNET_RS_NODE_OF_TWO(BinaryLogLoss, binary_log_loss);
DYNET_RS_NODE_OF_TWO(CircularConvolution, circ_conv);
DYNET_RS_NODE_OF_TWO(CircularCorrelation, circ_corr);
DYNET_RS_NODE_OF_TWO(ConstrainedSoftmax, constrained_softmax);
DYNET_RS_NODE_OF_TWO(CwiseMultiply, cmult);
DYNET_RS_NODE_OF_TWO(CwiseQuotient, cdiv);
DYNET_RS_NODE_OF_TWO(CwiseSum, operator+);
DYNET_RS_NODE_OF_TWO(DotProduct, dot_product);
DYNET_RS_NODE_OF_TWO(Filter1DNarrow, filter1d_narrow);
DYNET_RS_NODE_OF_TWO(HuberDistance, huber_distance);
DYNET_RS_NODE_OF_TWO(L1Distance, l1_distance);
DYNET_RS_NODE_OF_TWO(MatrixMultiply, operator*);
DYNET_RS_NODE_OF_TWO(Min, min);
DYNET_RS_NODE_OF_TWO(PairwiseRankLoss, pairwise_rank_loss);
DYNET_RS_NODE_OF_TWO(Pow, pow);
DYNET_RS_NODE_OF_TWO(SquaredEuclideanDistance, squared_distance);
DYNET_RS_NODE_OF_TWO(TraceOfProduct, trace_of_product);
DYNET_RS_NODE_OF_TWO(VanillaLSTMC, vanilla_lstm_c);
DYNET_RS_NODE_OF_TWO(VanillaLSTMH, vanilla_lstm_h);
DYNET_RS_NODE_OF_TWO(WeightNormalization, weight_norm);

DYNET_RS_NODE_OF_LIST(AffineTransform, affine_transform);
DYNET_RS_NODE_OF_LIST(Average, average);
DYNET_RS_NODE_OF_LIST(Concatenate, concatenate);
DYNET_RS_NODE_OF_LIST(ConcatenateToBatch, concatenate_to_batch);
DYNET_RS_NODE_OF_LIST(Conv2D, dynet_rs::adapted::convolve);
DYNET_RS_NODE_OF_LIST(InnerProduct3D_1D, dynet_rs::adapted::contract_once);
DYNET_RS_NODE_OF_LIST(InnerProduct3D_1D_1D, dynet_rs::adapted::contract_twice);
DYNET_RS_NODE_OF_LIST(LogSumExp, logsumexp);
DYNET_RS_NODE_OF_LIST(Max, max);
DYNET_RS_NODE_OF_LIST(Sum, sum);
DYNET_RS_NODE_OF_LIST(VanillaLSTMGates, dynet_rs::adapted::lstm_gates);

}  // namespace dynet

#undef DYNET_RS_NODE
#undef DYNET_RS_NODE_OF_NONE
#undef DYNET_RS_NODE_OF_ONE
#undef DYNET_RS_NODE_OF_TWO
#undef DYNET_RS_NODE_OF_LIST

#endif
