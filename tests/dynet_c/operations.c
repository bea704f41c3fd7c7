// Every operation on expressions gives the right value, and refuses operands that are stale, deleted or null.
#include "check.h"

static const double U[] = {0.25, -0.5, 0.75}, V[] = {1.5, 2.25, 3.75}, P[] = {0.2, 0.3, 0.6};
static Expr u, v, p, one, pair, batch, matrix, square, cube, image, filter;
static dynetDim_t* column;
static dynetDevice_t* device;
// What each call must fail with, or null while the operands are good.
static const char* refusal;
static dynetExpression_t* result;

#define SPREAD(...) __VA_ARGS__
#define CALL(name, args) dynetApply##name(SPREAD args, &result)
#define GIVES(name, args, shape, ...) \
  if (is_accepted(CALL(name, args), __LINE__)) HOLDS(VALUE(result), shape, __VA_ARGS__)
// `formula` is that of value `i`, from 0 to 2.
#define EACH(name, args, formula)                                    \
  {                                                                  \
    double expected[3];                                              \
    for (int i = 0; i < 3; i++) expected[i] = formula;               \
    GIVES(name, args, "{3}", expected[0], expected[1], expected[2]); \
  }

static bool is_accepted(DYNET_C_STATUS status, int line) {
  refusal ? check_fails(status, refusal, line) : check_ok(status, line);
  return !refusal;
}

static void functions(void) {
  EACH(Negative, (u), -U[i]);
  EACH(Sqrt, (v), sqrt(V[i]));
  EACH(Abs, (u), fabs(U[i]));
  EACH(Erf, (u), erf(U[i]));
  EACH(Asin, (u), asin(U[i]));
  EACH(Acos, (u), acos(U[i]));
  EACH(Atan, (u), atan(U[i]));
  EACH(Sin, (u), sin(U[i]));
  EACH(Cos, (u), cos(U[i]));
  EACH(Tan, (u), tan(U[i]));
  EACH(Sinh, (u), sinh(U[i]));
  EACH(Cosh, (u), cosh(U[i]));
  EACH(Tanh, (u), tanh(U[i]));
  EACH(Asinh, (u), asinh(U[i]));
  EACH(Acosh, (v), acosh(V[i]));
  EACH(Atanh, (u), atanh(U[i]));
  EACH(Exp, (u), exp(U[i]));
  EACH(Square, (u), pow(U[i], 2));
  EACH(Cube, (u), pow(U[i], 3));
  EACH(Lgamma, (v), lgamma(V[i]));
  EACH(Log, (v), log(V[i]));
  EACH(Logistic, (u), sigmoid(U[i]));
  EACH(LogSigmoid, (u), log(sigmoid(U[i])));
  EACH(Rectify, (u), fmax(U[i], 0));
  EACH(Elu, (u, 2), U[i] > 0 ? U[i] : 2 * expm1(U[i]));
  EACH(Selu, (u), 1.05070099 * (U[i] > 0 ? U[i] : 1.67326324 * expm1(U[i])));
  EACH(Silu, (u, 2), U[i] * sigmoid(2 * U[i]));
  EACH(Softsign, (u), U[i] / (1 + fabs(U[i])));
  EACH(RoundWithZeroGradientMode, (v), round(V[i]));
  EACH(RoundWithStraightThroughGradientMode, (v), round(V[i]));
  EACH(CeilWithZeroGradientMode, (v), ceil(V[i]));
  EACH(CeilWithStraightThroughGradientMode, (v), ceil(V[i]));
  EACH(FloorWithZeroGradientMode, (v), floor(V[i]));
  EACH(FloorWithStraightThroughGradientMode, (v), floor(V[i]));
  EACH(Nobackprop, (u), U[i]);
  EACH(FlipGradient, (u), U[i]);
  EACH(ScaleGradient, (u, 3), U[i]);
  EACH(ToDevice, (u, device), U[i]);
}

static void arithmetic(void) {
  EACH(Add, (u, v), U[i] + V[i]);
  EACH(AddConst, (u, 2), U[i] + 2);
  EACH(AddExpr, (2, u), 2 + U[i]);
  EACH(Subtract, (u, v), U[i] - V[i]);
  EACH(SubtractConst, (u, 2), U[i] - 2);
  EACH(SubtractExpr, (2, u), 2 - U[i]);
  EACH(MultiplyConst, (u, 3), U[i] * 3);
  EACH(MultiplyExpr, (3, u), 3 * U[i]);
  EACH(Divide, (u, v), U[i] / V[i]);
  EACH(DivideConst, (u, 3), U[i] / 3);
  EACH(Cmult, (u, v), U[i] * V[i]);
  EACH(Cdiv, (u, v), U[i] / V[i]);
  EACH(Pow, (v, one), pow(V[i], 3));
  EACH(Bmin, (u, p), fmin(U[i], P[i]));
  EACH(Bmax, (u, p), fmax(U[i], P[i]));
  EACH(Max, (EXPRS(u, p)), fmax(U[i], P[i]));
  EACH(Sum, (EXPRS(u, v, p)), U[i] + V[i] + P[i]);
  EACH(Average, (EXPRS(u, v)), (U[i] + V[i]) / 2);
  GIVES(ColwiseAdd, (matrix, pair), "{2,3}", 3, 3, 4, 2, 8, 4);
}

static void products(void) {
  GIVES(Multiply, (matrix, u), "{2}", 3.75, 3.25);
  GIVES(AffineTransform, (EXPRS(pair, matrix, u)), "{2}", 5.75, 2.25);
  GIVES(DotProduct, (u, v), "{1}", 2.0625);
  GIVES(TraceOfProduct, (square, square), "{1}", 30);
  GIVES(Inverse, (square), "{2,2}", 0.3, -0.1, -0.2, 0.4);
  GIVES(Logdet, (square), "{1}", log(10));
  GIVES(Contract3d1d, (cube, pair), "{2,2}", -3, -2, -1, 0);
  GIVES(Contract3d1dWithBias, (cube, pair, square), "{2,2}", 1, -1, 1, 3);
  GIVES(Contract3d1d1d, (cube, pair, batch), "{2X2}", -5, -2, -15, -6);
  GIVES(Contract3d1d1dWithBias, (cube, pair, batch, pair), "{2X2}", -3, -3, -13, -7);
}

static void sums(void) {
  GIVES(SumElems, (batch), "{1X2}", 3, 9);
  GIVES(MeanElems, (batch), "{1X2}", 1.5, 4.5);
  GIVES(MomentElems, (batch, 2), "{1X2}", 2.5, 22.5);
  GIVES(StdElems, (batch), "{1X2}", 0.5, 1.5);
  GIVES(SumBatches, (batch), "{2}", 4, 8);
  GIVES(MeanBatches, (batch), "{2}", 2, 4);
  GIVES(MomentBatches, (batch, 2), "{2}", 5, 20);
  GIVES(StdBatches, (batch), "{2}", 1, 2);
  GIVES(SumDim, (matrix, IDS(1), false), "{2}", 9, 12);
  GIVES(SumDim, (batch, IDS(0), true), "{1}", 12);
  GIVES(SumDim, (batch, NULL, 0, true), "{2}", 4, 8);
  GIVES(MeanDim, (matrix, IDS(1), false, 0), "{2}", 3, 4);
  GIVES(MeanDim, (batch, IDS(0), true, 6), "{1}", 2);
  GIVES(MomentDim, (matrix, IDS(0), 2, false, 5), "{3}", 17. / 5, 13. / 5, 61. / 5);
  GIVES(StdDim, (matrix, IDS(0), false, 0), "{3}", 1.5, 0.5, 0.5);
  GIVES(Cumsum, (matrix, 1), "{2,3}", 1, 4, 3, 7, 9, 12);
  GIVES(AverageCols, (matrix), "{2}", 3, 4);
  GIVES(FoldRows, (matrix, 2), "{1,3}", 5, 5, 11);
  GIVES(KmhNgram, (matrix, 2), "{2,2}", 3, 7, 8, 8);
  GIVES(SquaredNorm, (pair), "{1}", 5);
  GIVES(L2Norm, (pair), "{1}", sqrt(5));
  EACH(LayerNorm, (u, v, p), V[i] * (U[i] - 1. / 6) / sqrt(0.875 / 3 - 1. / 36) + P[i]);
  EACH(WeightNorm, (u, one), 3 * U[i] / sqrt(0.875));
}

static void losses(void) {
  const double total = exp(U[0]) + exp(U[1]) + exp(U[2]), ends = log(exp(U[0]) + exp(U[2]));
  EACH(Softmax, (u, 0), exp(U[i]) / total);
  GIVES(Softmax, (square, 1), "{2,2}", sigmoid(2), sigmoid(-2), sigmoid(-2), sigmoid(2));
  EACH(LogSoftmax, (u), U[i] - log(total));
  EACH(RestrictedLogSoftmax, (u, IDS(0, 2)), i == 1 ? -INFINITY : U[i] - ends);
  EACH(Logsumexp, (EXPRS(u, v)), log(exp(U[i]) + exp(V[i])));
  GIVES(LogsumexpDim, (square, 1), "{2}", log(exp(4) + exp(2)), log(exp(1) + exp(3)));
  GIVES(PickneglogsoftmaxOne, (u, 1), "{1}", log(total) - U[1]);
  GIVES(Pickneglogsoftmax, (batch, IDS(1, 0)), "{1X2}", -log(sigmoid(1)), -log(sigmoid(-3)));
  GIVES(HingeOne, (u, 0, 2), "{1}", 3.75);
  GIVES(Hinge, (batch, IDS(1, 0), 2), "{1X2}", 1, 5);
  GIVES(HingeDimOne, (matrix, IDS(0, 1, 1), 0, 2), "{3}", 5, 1, 3);
  GIVES(HingeDim, (matrix, IDS(0, 2), 1, 2), "{2}", 10, 1);
  GIVES(Sparsemax, (u), "{3}", 0.25, 0, 0.75);
  GIVES(SparsemaxLoss, (u, IDS(0)), "{1}", 0.5625);
  GIVES(ConstrainedSoftmax, (u, p), "{3}", 0.2, 0.2, 0.6);
  GIVES(SquaredDistance, (u, v), "{1}", 18.125);
  GIVES(L1Distance, (u, v), "{1}", 7);
  GIVES(HuberDistance, (u, v, 2), "{1}", 1.25 * 1.25 / 2 + 2 * 1.75 + 2 * 2);
  double cross_entropy = 0;
  for (int i = 0; i < 3; i++) cross_entropy -= U[i] * log(P[i]) + (1 - U[i]) * log(1 - P[i]);
  GIVES(BinaryLogLoss, (p, u), "{1}", cross_entropy);
  EACH(PairwiseRankLoss, (v, u, 2), fmax(0, 2 - V[i] + U[i]));
  GIVES(PoissonLoss, (one, 4), "{1}", exp(3) - 4 * 3 + log(24));
}

static void selection(void) {
  GIVES(ArgmaxWithZeroGradientMode, (u), "{3}", 0, 0, 1);
  GIVES(ArgmaxWithStraightThroughGradientMode, (u), "{3}", 0, 0, 1);
  GIVES(Reshape, (matrix, column), "{6}", 1, 4, 2, 3, 6, 5);
  GIVES(Transpose, (matrix, NULL, 0), "{3,2}", 1, 2, 6, 4, 3, 5);
  GIVES(Transpose, (cube, IDS(2, 0, 1)), "{2,2,2}", 1, 5, 2, 6, 3, 7, 4, 8);
  GIVES(SelectRows, (matrix, IDS(1)), "{1,3}", 4, 3, 5);
  GIVES(SelectCols, (matrix, IDS(2, 0)), "{2,2}", 6, 5, 1, 4);
  GIVES(PickOne, (matrix, 2, 1), "{2}", 6, 5);
  GIVES(Pick, (batch, IDS(1, 0), 0), "{1X2}", 2, 3);
  GIVES(PickRange, (matrix, 1, 3, 1), "{2,2}", 2, 3, 6, 5);
  GIVES(PickBatchElem, (batch, 1), "{2}", 3, 6);
  GIVES(PickBatchElems, (batch, IDS(1, 0)), "{2X2}", 3, 6, 1, 2);
  GIVES(StridedSelect, (matrix, LIST(int32_t, 1, 2), NULL, 0, NULL, 0), "{2,2}", 1, 4, 6, 5);
  GIVES(StridedSelect, (matrix, LIST(int32_t, 1, 1), LIST(int32_t, 1, 0), LIST(int32_t, 2, 2)), "{1,2}", 4, 3);
  GIVES(ConcatenateToBatch, (EXPRS(pair, batch)), "{2X3}", 2, -1, 1, 2, 3, 6);
  GIVES(ConcatenateCols, (EXPRS(square, pair)), "{2,3}", 4, 1, 2, 3, 2, -1);
  GIVES(Concatenate, (EXPRS(pair, one), 0), "{3}", 2, -1, 3);
  GIVES(MaxDim, (matrix, 1), "{2}", 6, 5);
  GIVES(MinDim, (matrix, 0), "{3}", 1, 2, 5);
}

static void convolution(void) {
  EACH(CircConv, (u, v), U[0] * V[i] + U[1] * V[(i + 2) % 3] + U[2] * V[(i + 1) % 3]);
  EACH(CircCorr, (u, v), U[0] * V[i] + U[1] * V[(i + 1) % 3] + U[2] * V[(i + 2) % 3]);
  GIVES(Filter1dNarrow, (matrix, square), "{1,2}", 21, 38);
  GIVES(KmaxPooling, (matrix, 2, 1), "{2,2}", 2, 4, 6, 5);
  GIVES(Conv2d, (image, filter, IDS(1, 2), true), "{2,1,1}", 21, 27);
  GIVES(Conv2dWithBias, (image, filter, one, IDS(2, 2), false), "{2,2,1}", 24, 0, 26, 12);
  GIVES(Maxpooling2d, (image, IDS(2, 3), IDS(1, 2), true), "{2,1,1}", 8, 9);
  GIVES(Maxpooling2d, (image, IDS(2, 2), IDS(2, 2), false), "{2,2,1}", 5, 6, 8, 9);
}

static void no_noise(void) {
  EACH(Noise, (u, 0), U[i]);
  EACH(Dropout, (u, 0), U[i]);
  EACH(DropoutDim, (u, 0, 0), U[i]);
  EACH(DropoutBatch, (u, 0), U[i]);
  EACH(BlockDropout, (u, 0), U[i]);
}

static void run_all(const char* message) {
  refusal = message;
  functions(), arithmetic(), products(), sums(), losses(), selection(), convolution(), no_noise();
}

// The gradient that the operation passes back to `v` from the sum of its result.
#define PASSES_BACK(name, args, factor)                                                   \
  OK(CALL(name, args));                                                                   \
  OK(dynetBackwardExprOnComputationGraph(graph, APPLY(SumElems, APPLY(Add, result, v)))); \
  HOLDS(GRADIENT(v), "{3}", 1 + factor, 1 + factor, 1 + factor)

static void gradient_modes(dynetComputationGraph_t* graph) {
  PASSES_BACK(Nobackprop, (v), 0);
  PASSES_BACK(FlipGradient, (v), -1);
  PASSES_BACK(ScaleGradient, (v, 3), 3);
  PASSES_BACK(ToDevice, (v, device), 1);
  PASSES_BACK(RoundWithZeroGradientMode, (v), 0);
  PASSES_BACK(RoundWithStraightThroughGradientMode, (v), 1);
  PASSES_BACK(CeilWithZeroGradientMode, (v), 0);
  PASSES_BACK(CeilWithStraightThroughGradientMode, (v), 1);
  PASSES_BACK(FloorWithZeroGradientMode, (v), 0);
  PASSES_BACK(FloorWithStraightThroughGradientMode, (v), 1);
  PASSES_BACK(ArgmaxWithZeroGradientMode, (v), 0);
  PASSES_BACK(ArgmaxWithStraightThroughGradientMode, (v), 1);
}

static void long_list(void) {
  Expr terms[100];
  for (int i = 0; i < 100; i++) terms[i] = APPLY(MultiplyConst, one, i);
  HOLDS(VALUE(APPLY(Sum, terms, 100)), "{1}", 3 * 4950);
}

static void bad_arguments(void) {
  FAILS(CALL(Multiply, (matrix, pair)), "3 columns cannot be multiplied by 2 rows");
  FAILS(CALL(PickOne, (u, 3, 0)), "pick");
  FAILS(CALL(Dropout, (u, 1.5)), "dropout");
  FAILS(CALL(Reshape, (u, column)), "reshape");
  FAILS(CALL(SelectRows, (matrix, NULL, 1)), "null pointer");
  FAILS(CALL(SelectRows, (matrix, NULL, 0)), "select_rows");
  FAILS(CALL(SelectRows, (matrix, (uint32_t[]){0}, SIZE_MAX)), "no array has");
  FAILS(CALL(Sum, (NULL, 0)), "empty");
  FAILS(CALL(Sum, (NULL, 2)), "null pointer");
  FAILS(CALL(Sum, (EXPRS(u, NULL))), "is null");
  FAILS(CALL(Conv2d, (image, filter, IDS(1), true)), "2 sizes, not 1");
  FAILS(CALL(StridedSelect, (matrix, LIST(int32_t, -1), NULL, 0, NULL, 0)), "negative");
  FAILS(CALL(ToDevice, (u, NULL)), "Device is null");
  FAILS(CALL(Tanh, ((Expr)column)), "no Expression");
  FAILS(CALL(Add, (u, VECTOR(new_graph(), 1, 2, 3))), "different graph");
  FAILS(dynetApplyTanh(u, NULL), "result is null");

  dynetExpression_t* empty;
  OK(dynetCreateExpression(&empty));
  FAILS(CALL(Conv2dWithBias, (image, filter, empty, IDS(1, 1), true)), "empty");
}

int main(void) {
  start();
  dynetComputationGraph_t* graph = new_graph();
  device = MAKE(dynetDevice_t, dynetGetGlobalDevice, "CPU");
  column = DIM(6);
  u = VECTOR(graph, U[0], U[1], U[2]);
  v = APPLY(Parameter, graph, PARAMETER(new_model(), DIM(3), STARTING(FromVector, FLOATS(V[0], V[1], V[2]))));
  p = VECTOR(graph, P[0], P[1], P[2]);
  one = VECTOR(graph, 3);
  pair = VECTOR(graph, 2, -1);
  batch = APPLY(Input, graph, BATCHED(2, 2), FLOATS(1, 2, 3, 6), NULL);
  matrix = APPLY(Input, graph, DIM(2, 3), FLOATS(1, 4, 2, 3, 6, 5), NULL);
  square = APPLY(Input, graph, DIM(2, 2), FLOATS(4, 1, 2, 3), NULL);
  cube = APPLY(Input, graph, DIM(2, 2, 2), FLOATS(1, 2, 3, 4, 5, 6, 7, 8), NULL);
  image = APPLY(Input, graph, DIM(3, 3, 1), FLOATS(1, 2, 3, 4, 5, 6, 7, 8, 9), NULL);
  filter = APPLY(Input, graph, DIM(2, 2, 1, 1), FLOATS(1, 2, -1, 4), NULL);
  gradient_modes(graph);
  run_all(NULL);
  long_list();
  bad_arguments();

  OK(dynetClearComputationGraph(graph));
  run_all("cleared");
  OK(dynetDeleteComputationGraph(graph));
  run_all("freed");
  Expr* operands[] = {&u, &v, &p, &one, &pair, &batch, &matrix, &square, &cube, &image, &filter};
  for (size_t i = 0; i < sizeof operands / sizeof *operands; i++) OK(dynetDeleteExpression((void*)*operands[i]));
  run_all("was deleted");
  for (size_t i = 0; i < sizeof operands / sizeof *operands; i++) *operands[i] = NULL;
  run_all("is null");
  return 0;
}
