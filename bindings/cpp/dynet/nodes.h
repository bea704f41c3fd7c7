// Names for the built-in operations, as in `cg.add_function<Softmax>({x.i})`. Their settings are those in expr.h.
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

namespace dynet {

DYNET_RS_NODE_OF_ONE(Abs, abs);
DYNET_RS_NODE_OF_ONE(Acos, acos);
DYNET_RS_NODE_OF_ONE(Acosh, acosh);
DYNET_RS_NODE_OF_ONE(Asin, asin);
DYNET_RS_NODE_OF_ONE(Asinh, asinh);
DYNET_RS_NODE_OF_ONE(Atan, atan);
DYNET_RS_NODE_OF_ONE(Atanh, atanh);
DYNET_RS_NODE_OF_ONE(BlockDropout, block_dropout);
DYNET_RS_NODE_OF_ONE(ConstantPlusX, operator+);
DYNET_RS_NODE_OF_ONE(ConstScalarMultiply, operator*);
DYNET_RS_NODE_OF_ONE(Cos, cos);
DYNET_RS_NODE_OF_ONE(Cosh, cosh);
DYNET_RS_NODE_OF_ONE(Cube, cube);
DYNET_RS_NODE_OF_ONE(CumulativeSum, cumsum);
DYNET_RS_NODE_OF_ONE(Dropout, dropout);
DYNET_RS_NODE_OF_ONE(DropoutBatch, dropout_batch);
DYNET_RS_NODE_OF_ONE(DropoutDim, dropout_dim);
DYNET_RS_NODE_OF_ONE(Erf, erf);
DYNET_RS_NODE_OF_ONE(Exp, exp);
DYNET_RS_NODE_OF_ONE(FoldRows, fold_rows);
DYNET_RS_NODE_OF_ONE(GaussianNoise, noise);
DYNET_RS_NODE_OF_ONE(Hinge, hinge);
DYNET_RS_NODE_OF_ONE(HingeDim, hinge_dim);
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
DYNET_RS_NODE_OF_ONE(MomentDimension, moment_dim);
DYNET_RS_NODE_OF_ONE(Negate, operator-);
DYNET_RS_NODE_OF_ONE(NoBackprop, nobackprop);
DYNET_RS_NODE_OF_ONE(PickElement, pick);
DYNET_RS_NODE_OF_ONE(PickNegLogSoftmax, pickneglogsoftmax);
DYNET_RS_NODE_OF_ONE(PickRange, pick_range);
DYNET_RS_NODE_OF_ONE(PoissonRegressionLoss, poisson_loss);
DYNET_RS_NODE_OF_ONE(Rectify, rectify);
DYNET_RS_NODE_OF_ONE(Reshape, reshape);
DYNET_RS_NODE_OF_ONE(RestrictedLogSoftmax, log_softmax);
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
DYNET_RS_NODE_OF_ONE(StdDimension, std_dim);
DYNET_RS_NODE_OF_ONE(SumDimension, sum_dim);
DYNET_RS_NODE_OF_ONE(SumElements, sum_elems);
DYNET_RS_NODE_OF_ONE(Tan, tan);
DYNET_RS_NODE_OF_ONE(Tanh, tanh);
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
DYNET_RS_NODE_OF_LIST(LogSumExp, logsumexp);
DYNET_RS_NODE_OF_LIST(Max, max);
DYNET_RS_NODE_OF_LIST(Sum, sum);

}  // namespace dynet

#undef DYNET_RS_NODE
#undef DYNET_RS_NODE_OF_ONE
#undef DYNET_RS_NODE_OF_TWO
#undef DYNET_RS_NODE_OF_LIST

#endif
