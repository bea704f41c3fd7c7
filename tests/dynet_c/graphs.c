// Start-up, messages, shapes, inputs, tensors, graphs and threads.
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>

#include "scratch.h"

static void start_up(void) {
  dynetDynetParams_t* params;
  FAILS(dynetExtractDynetParams(3, (char*[]){"", "--dynet-seed", "x"}, false, &params), "takes a number");
  FAILS(dynetExtractDynetParams(2, (char*[]){"", "--dynet-mem"}, false, &params), "needs a value");
  FAILS(dynetExtractDynetParams(2, (char*[]){"", NULL}, false, &params), "null pointer");
  FAILS(dynetExtractDynetParams(-1, (char*[]){""}, false, &params), "negative");
  OK(dynetExtractDynetParams(2, (char*[]){"", "--dynet-devices=CPU,GPU:200"}, false, &params));
  FAILS(dynetInitialize(params), "GPU");
  OK(dynetSetDynetParamsRequestedGpus(params, 0));
  OK(dynetSetDynetParamsWeightDecay(params, 1));
  FAILS(dynetInitialize(params), "weight decay");
  OK(dynetDeleteDynetParams(params));
  FAILS(dynetInitialize(params), "was deleted");

  char* argv[] = {"program", "--dynet-mem", "512", "in", "--dynet_seed=7", "--dynet-weight-decay", "0.25", "out"};
  OK(dynetExtractDynetParams(8, argv, false, &params));
  CHECK(strcmp(argv[1], "in") == 0 && strcmp(argv[2], "out") == 0);
  OK(dynetSetDynetParamsMemDescriptor(params, "1024"));
  OK(dynetSetDynetParamsAutobatch(params, 1));
  OK(dynetSetDynetParamsProfiling(params, 0));
  OK(dynetSetDynetParamsSharedParameters(params, false));
  PRINTS(dynetInitialize(params), "random seed: 7\n");
  PRINTS(dynetInitialize(params), "called again");
  RETURNS(float, 0.25, dynetGetParameterCollectionWeightDecayLambda, new_model());

  uint32_t count;
  OK(dynetGetNumDevices(&count));
  CHECK(count == 1 &&
        MAKE(dynetDevice_t, dynetGetGlobalDevice, NULL) == MAKE(dynetDevice_t, dynetGetGlobalDevice, "CPU"));
  FAILS(dynetGetGlobalDevice("GPU:200", &(dynetDevice_t*){NULL}), "no device");
}

static bool is_message(const char* expected) {
  char text[64];
  size_t size;
  return !dynetGetMessage(NULL, &size) && size == strlen(expected) + 1 && !dynetGetMessage(text, &size) &&
         strcmp(text, expected) == 0;
}

static void messages(void) {
  CHECK(is_message("OK"));
  CHECK(dynetDeleteDim(NULL) != DYNET_C_OK);
  OK(dynetDeleteDim(DIM(1)));
  CHECK(is_message("the Dim is null"));
  OK(dynetResetStatus());
  CHECK(is_message("OK"));
  char text[] = "ab";
  FAILS(dynetGetMessage(text, &(size_t){2}), "room for 3");
  CHECK(strcmp(text, "ab") == 0);
  FAILS(dynetGetMessage(text, NULL), "size is null");
}

static void shapes(void) {
  dynetDim_t *dim = BATCHED(5, 2, 3), *copy = MAKE(dynetDim_t, dynetCloneDim, dim), *empty;
  RETURNS(uint32_t, 30, dynetGetDimTotalSize, dim);
  RETURNS(uint32_t, 6, dynetGetDimBatchSize, dim);
  RETURNS(uint32_t, 5, dynetGetDimBatchElems, dim);
  RETURNS(uint32_t, 7, dynetSumDimDimensions, DIM(3, 4));
  RETURNS(uint32_t, 2, dynetGetDimNDimensions, DIM(3, 4));
  RETURNS(uint32_t, 2, dynetGetDimRows, dim);
  RETURNS(uint32_t, 3, dynetGetDimCols, dim);
  RETURNS(uint32_t, 3, dynetGetDimDimensionSize, dim, 1);
  RETURNS(uint32_t, 1, dynetGetDimDimensionSize, dim, 99);
  RETURNS(DYNET_C_BOOL, DYNET_C_TRUE, dynetIsDimEqualTo, dim, copy);
  RETURNS(DYNET_C_BOOL, DYNET_C_TRUE, dynetIsNotDimEqualTo, dim,
          MAKE(dynetDim_t, dynetCreateDimWithDimensions, IDS(2, 3)));
  check_shape(MAKE(dynetDim_t, dynetTransposeDim, dim), "{3,2X5}", __LINE__);
  OK(dynetResizeDim(dim, 4));
  OK(dynetSetDimDimensionSize(dim, 2, 9));
  check_shape(dim, "{2,3,9,1X5}", __LINE__);
  check_shape(MAKE(dynetDim_t, dynetTruncateDim, dim), "{2,3,9X5}", __LINE__);
  check_shape(copy, "{2,3X5}", __LINE__);
  OK(dynetCreateDim(&empty));
  check_shape(empty, "{}", __LINE__);

  FAILS(dynetResizeDim(dim, 8), "at most 7");
  FAILS(dynetCreateDimWithDimensions(IDS(1, 1, 1, 1, 1, 1, 1, 1), &empty), "at most 7");
  FAILS(dynetSetDimDimensionSize(dim, 4, 2), "cannot have size");
  FAILS(dynetTransposeDim(dim, &empty), "transposed");
  FAILS(dynetGetDimTotalSize(DIM(1 << 16, 1 << 16), &(uint32_t){0}), "32 bits");
  OK(dynetDeleteDim(dim));
  check_shape(DIM(8), "{8}", __LINE__);
  FAILS(dynetDeleteDim(dim), "was deleted");
}

static void inputs(dynetComputationGraph_t* g) {
  dynetDevice_t* cpu = MAKE(dynetDevice_t, dynetGetGlobalDevice, "");
  HOLDS(VALUE(APPLY(InputScalar, g, 2.5, cpu)), "{1}", 2.5);
  HOLDS(VALUE(APPLY(InputSparse, g, DIM(4), IDS(2, 0), FLOATS(7, 8), -1, cpu)), "{4}", 8, -1, 7, -1);
  HOLDS(VALUE(APPLY(OneHot, g, 3, IDS(2, 0), NULL)), "{3X2}", 0, 0, 1, 1, 0, 0);
  HOLDS(VALUE(APPLY(Zeros, g, DIM(2))), "{2}", 0, 0);
  HOLDS(VALUE(APPLY(Ones, g, DIM(2))), "{2}", 1, 1);
  HOLDS(VALUE(APPLY(Constant, g, DIM(2), 4)), "{2}", 4, 4);
  HOLDS(VALUE(APPLY(InputSparse, g, DIM(2), NULL, 0, NULL, 0, 5, NULL)), "{2}", 5, 5);

  dynetExpression_t* x;
  FAILS(dynetApplyInput(g, DIM(3), FLOATS(1, 2), NULL, &x), "input");
  FAILS(dynetApplyInput(g, DIM(3), NULL, 3, NULL, &x), "null pointer");
  FAILS(dynetApplyInputSparse(g, DIM(4), IDS(2, 0), FLOATS(7), 0, NULL, &x), "do not match");
  FAILS(dynetApplyOneHot(g, 3, IDS(3), NULL, &x), "one_hot");
  FAILS(dynetApplyZeros(g, DIM(0), &x), "not 0");
  FAILS(dynetApplyOnes(NULL, DIM(1), &x), "ComputationGraph is null");
}

// The number of places where a value differs from the one `distance` before it, within runs of `run` values.
static size_t changes(Expr x, size_t distance, size_t run) {
  size_t count, found = 0;
  const float* values = read_tensor(VALUE(x), &count);
  for (size_t i = 0; i < count; i++) found += i % run >= distance && values[i] != values[i - distance];
  return found;
}

static void random_values(dynetComputationGraph_t* g) {
  const dynetDim_t* many = BATCHED(40, 10, 20);
  const double pi = acos(-1), euler = 0.5772157;
  CHECK(is_spread(VALUE(APPLY(RandomNormal, g, many, 3, 2)), 3, 2));
  CHECK(is_spread(VALUE(APPLY(RandomUniform, g, many, 1, 7)), 4, sqrt(3)));
  CHECK(is_spread(VALUE(APPLY(RandomBernoulli, g, many, 0.2, 5)), 1, 2));
  CHECK(is_spread(VALUE(APPLY(RandomGumbel, g, many, 0, 1)), euler, pi / sqrt(6)));
  Expr ones = APPLY(Ones, g, many);
  CHECK(is_spread(VALUE(APPLY(Noise, ones, 3)), 1, 3));
  CHECK(is_spread(VALUE(APPLY(Dropout, ones, 0.2)), 1, 0.5));
  Expr lines = APPLY(DropoutDim, ones, 1, 0.5), elements = APPLY(DropoutBatch, ones, 0.5);
  CHECK(changes(lines, 10, 200) == 0 && changes(lines, 1, 10) > 0);
  CHECK(changes(elements, 1, 200) == 0 && changes(elements, 200, 8000) > 0);
  Expr whole = APPLY(BlockDropout, ones, 0.5);
  CHECK(changes(whole, 1, 8000) == 0);
  HOLDS(VALUE(APPLY(Abs, APPLY(SubtractConst, APPLY(MeanBatches, APPLY(MeanElems, whole)), 1))), "{1}", 1);
}

static float draw(dynetComputationGraph_t* g, uint32_t seed) {
  float value;
  OK(dynetResetRng(seed));
  OK(dynetClearComputationGraph(g));
  OK(dynetEvaluateTensorAsScalar(VALUE(APPLY(RandomNormal, g, DIM(1), 0, 1)), &value));
  return value;
}

#define EVALUATED(function, x) MAKE(const dynetTensor_t, function, g, x)

static void evaluation(dynetComputationGraph_t* g) {
  dynetParameter_t* w = PARAMETER(new_model(), DIM(2), STARTING(Const, 3));
  Expr x = APPLY(Parameter, g, w), loss = APPLY(SquaredNorm, x);
  FAILS(dynetGetExpressionGradient(x, &(const dynetTensor_t*){NULL}), "backward");
  HOLDS(EVALUATED(dynetForwardExprOnComputationGraph, loss), "{1}", 18);
  OK(dynetBackwardExprOnComputationGraph(g, loss));
  HOLDS(EVALUATED(dynetGetExprGradientFromComputationGraph, x), "{2}", 6, 6);
  FAILS(dynetBackwardExprOnComputationGraph(g, x), "backward");

  OK(dynetFillParameterWithZeros(w));
  HOLDS(EVALUATED(dynetForwardExprIncrementallyOnComputationGraph, loss), "{1}", 18);
  OK(dynetInvalidateComputationGraph(g));
  HOLDS(EVALUATED(dynetGetExprValueFromComputationGraph, loss), "{1}", 0);
}

static void lifetimes(dynetComputationGraph_t* g) {
  dynetExpression_t *x = VECTOR(g, 1, 2), *copy = MAKE(dynetExpression_t, dynetCloneExpression, x);
  const dynetTensor_t* kept = VALUE(x);
  const dynetDim_t* dim = MAKE(const dynetDim_t, dynetGetExpressionDim, x);
  OK(dynetDeleteExpression(x));
  check_shape(dim, "{2}", __LINE__);
  OK(dynetSetComputationGraphCheckpoint(g));
  Expr later = APPLY(Square, copy);
  const dynetTensor_t* dropped = VALUE(later);
  OK(dynetRevertComputationGraph(g));
  HOLDS(VALUE(APPLY(Negative, copy)), "{2}", -1, -2);
  HOLDS(kept, "{2}", 1, 2);
  FAILS(dynetGetExpressionValue(later, &dropped), "reverted");
  FAILS(dynetEvaluateTensorAsArray(dropped, NULL, &(size_t){0}), "was deleted");
  FAILS(dynetRevertComputationGraph(g), "checkpoint");

  FAILS(dynetEvaluateTensorAsScalar(kept, &(float){0}), "no scalar");
  FAILS(dynetEvaluateTensorAsArray(kept, &(float){0}, &(size_t){1}), "room for 2");
  FAILS(dynetDeleteTensor((dynetTensor_t*)kept), "not the caller's");
  OK(dynetDeleteComputationGraph(g));
  FAILS(dynetGetDimRows(dim, &(uint32_t){0}), "was deleted");
  FAILS(dynetGetExpressionValue(copy, &kept), "was deleted");
  OK(dynetDeleteExpression(copy));
}

static void printing(dynetComputationGraph_t* g) {
  OK(dynetClearComputationGraph(g));
  Expr x = APPLY(Input, g, DIM(2, 2), FLOATS(1.5, -20, 1e-7, 1234567), NULL);
  char text[64];
  OK(dynetRepresentTensorAsString(VALUE(x), text, &(size_t){sizeof text}));
  CHECK(strcmp(text, "        1.5       1e-07\n        -20 1.23457e+06") == 0);
  VALUE(APPLY(Log, x));
  PRINTS(dynetPrintComputationGraphViz(g), "N0 -> N1;\n}\n");
  OK(dynetDumpComputationGraph(g, scratch_path(), true, false, false));
  CHECK(strstr(scratch_text(), text));
  OK(dynetDumpComputationGraph(g, scratch_path(), true, true, true));
  CHECK(strstr(scratch_text(), "Node 1\nValue: invalid\nGradient: (not computed)\n"));
  FAILS(dynetDumpComputationGraph(g, "/", true, false, false), "cannot write");
}

// Counts its failures, since the macros' slots are not for threads.
static void* count_up(void* failures) {
  dynetComputationGraph_t* g = new_graph();
  dynetExpression_t *x, *next;
  const dynetTensor_t* tensor;
  float total = 0;
  int failed = !is_message("OK") || dynetApplyInputScalar(g, 0, NULL, &x);
  for (int i = 0; i < 2000 && !failed; i++, x = next)
    failed = dynetApplyAddConst(x, 1, &next) || dynetDeleteExpression(x);
  *(int*)failures =
      failed || dynetGetExpressionValue(x, &tensor) || dynetEvaluateTensorAsScalar(tensor, &total) || total != 2000;
  return NULL;
}

static void threads(void) {
  pthread_t threads[4];
  int failures[4];
  CHECK(dynetDeleteDim(NULL) != DYNET_C_OK);
  for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, count_up, &failures[i]) == 0);
  for (int i = 0; i < 4; i++) CHECK(pthread_join(threads[i], NULL) == 0 && !failures[i]);
}

int main(void) {
  start_up();
  messages();
  shapes();
  dynetComputationGraph_t* g = new_graph();
  inputs(g);
  random_values(g);
  CHECK(draw(g, 1) == draw(g, 1) && draw(g, 1) != draw(g, 2));
  evaluation(g);
  printing(g);
  lifetimes(g);
  threads();
  return 0;
}
