// Assertions and shorthands for the tests of DyNet's own C API. They leave most handles to the end of the process.
#ifndef CHECK_H
#define CHECK_H

#include <dynet_c/api.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef const dynetExpression_t* Expr;

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) check_ok(call, __LINE__)
// The call fails with a message that holds `text`.
#define FAILS(call, text) check_fails(call, text, __LINE__)

// An array and its length, as two arguments.
#define LIST(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define IDS(...) LIST(uint32_t, __VA_ARGS__)
#define FLOATS(...) LIST(float, __VA_ARGS__)
#define EXPRS(...) LIST(Expr, __VA_ARGS__)

// The handle that a function writes through its last argument. Each use has a slot of its own, so that uses can nest.
#define MAKE(type, function, ...) MAKE_IN(__COUNTER__, type, function, __VA_ARGS__)
#define MAKE_IN(n, type, function, ...) ((type*)made(function(__VA_ARGS__, (type**)slot(n)), slot(n), __LINE__))
#define APPLY(name, ...) MAKE(dynetExpression_t, dynetApply##name, __VA_ARGS__)
#define BATCHED(batch, ...) MAKE(dynetDim_t, dynetCreateDimWithDimensionsAndBatch, IDS(__VA_ARGS__), batch)
#define DIM(...) BATCHED(1, __VA_ARGS__)
#define VECTOR(graph, ...) APPLY(Input, graph, DIM(LENGTH(__VA_ARGS__)), FLOATS(__VA_ARGS__), NULL)
#define LENGTH(...) (sizeof((float[]){__VA_ARGS__}) / sizeof(float))
#define VALUE(x) MAKE(const dynetTensor_t, dynetGetExpressionValue, x)
#define GRADIENT(x) MAKE(const dynetTensor_t, dynetGetExpressionGradient, x)
#define WEIGHTS(param) MAKE(dynetTensor_t, dynetGetParameterValues, param)
#define STARTING(name, ...) MAKE(dynetParameterInit_t, dynetCreateParameterInit##name, __VA_ARGS__)
#define PARAMETER(model, dim, init) \
  MAKE(dynetParameter_t, dynetAddParametersToParameterCollection, model, dim, init, NULL, NULL)
#define TABLE(model, rows, dim, init) \
  MAKE(dynetLookupParameter_t, dynetAddLookupParametersToParameterCollection, model, rows, dim, init, NULL, NULL)

// The tensor has a shape that prints as `shape`, and these values.
#define HOLDS(tensor, shape, ...) check_tensor(tensor, shape, LIST(double, __VA_ARGS__), __LINE__)
// The function writes this through its last argument.
#define RETURNS(type, expected, function, ...) \
  do {                                         \
    type result;                               \
    OK(function(__VA_ARGS__, &result));        \
    CHECK(result == (expected));               \
  } while (0)

static inline void check(bool holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, what);
  exit(1);
}

static inline void check_ok(DYNET_C_STATUS status, int line) {
  char message[512] = "";
  if (status != DYNET_C_OK) dynetGetMessage(message, &(size_t){sizeof message});
  check(status == DYNET_C_OK, message, line);
}

static inline void check_fails(DYNET_C_STATUS status, const char* text, int line) {
  char message[512] = "";
  check(status == (DYNET_C_STATUS)DYNET_C_ERROR, "there was no error", line);
  dynetGetMessage(message, &(size_t){sizeof message});
  check(strstr(message, text), message, line);
  dynetResetStatus();
}

static inline void** slot(int n) {
  static void* slots[4096];
  check(n < 4096, "there are too few slots", 0);
  return &slots[n];
}

static inline void* made(DYNET_C_STATUS status, void** handle, int line) {
  check_ok(status, line);
  return *handle;
}

static inline bool is_near(double actual, double expected) {
  return actual == expected || (isfinite(expected) && fabs(actual - expected) <= 1e-5 * (1 + fabs(expected)));
}

static inline void check_shape(const dynetDim_t* dim, const char* shape, int line) {
  char text[64];
  check_ok(dynetRepresentDimAsString(dim, text, &(size_t){sizeof text}), line);
  check(strcmp(text, shape) == 0, text, line);
}

// The values, which last until the next call, and their number.
static inline const float* read_tensor(const dynetTensor_t* tensor, size_t* count) {
  static float values[1 << 14];
  OK(dynetEvaluateTensorAsArray(tensor, NULL, count));
  OK(dynetEvaluateTensorAsArray(tensor, values, &(size_t){1 << 14}));
  return values;
}

static inline void check_tensor(const dynetTensor_t* tensor, const char* shape, const double* expected, size_t count,
                                int line) {
  check_shape(MAKE(dynetDim_t, dynetGetTensorDim, tensor), shape, line);
  size_t size;
  const float* values = read_tensor(tensor, &size);
  check(size == count, "the number of values is wrong", line);
  for (size_t i = 0; i < count; i++) {
    char text[96];
    snprintf(text, sizeof text, "value %zu is %.7g, not %.7g", i, values[i], expected[i]);
    check(is_near(values[i], expected[i]), text, line);
  }
}

// Whether thousands of samples have this mean and standard deviation, to within a twentieth of the latter.
static inline bool is_spread(const dynetTensor_t* tensor, double mean, double deviation) {
  size_t count;
  const float* values = read_tensor(tensor, &count);
  double sum = 0, squares = 0;
  for (size_t i = 0; i < count; i++) sum += values[i] - mean, squares += pow(values[i] - mean, 2);
  return fabs(sum / count) < deviation / 20 && fabs(sqrt(squares / count) - deviation) < deviation / 20;
}

static inline dynetComputationGraph_t* new_graph(void) {
  dynetComputationGraph_t* graph;
  OK(dynetCreateComputationGraph(&graph));
  return graph;
}

static inline dynetParameterCollection_t* new_model(void) {
  dynetParameterCollection_t* model;
  OK(dynetCreateParameterCollection(&model));
  return model;
}

static inline void start(void) {
  dynetDynetParams_t* params;
  OK(dynetCreateDynetParams(&params));
  OK(dynetSetDynetParamsRandomSeed(params, 7));
  OK(dynetInitialize(params));
}

static inline double sigmoid(double x) { return 1 / (1 + exp(-x)); }

#endif
