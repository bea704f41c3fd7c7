// Recurrent, tree and softmax builders.
#define _POSIX_C_SOURCE 200809L
#include "scratch.h"

static dynetComputationGraph_t* g;
static dynetParameterCollection_t* model;

#define BUILDER(name, ...) MAKE(dynetRNNBuilder_t, dynetCreate##name##Builder, __VA_ARGS__)
#define SCALAR(x) APPLY(InputScalar, g, x, NULL)
#define FEED(rnn, x) MAKE(dynetExpression_t, dynetAddRNNBuilderInput, rnn, x)
#define NODE(rnn, id, ...) MAKE(dynetExpression_t, dynetAddTreeLSTMBuilderInput, rnn, id, __VA_ARGS__)

// Every weight of the builders below, which lets one unit be worked out by hand.
static const double W = 0.5;

static dynetParameterCollection_t* fresh(void) { return model = new_model(); }

static void restart(dynetRNNBuilder_t* rnn) {
  OK(dynetResetRNNBuilderGraph(rnn, g, true));
  OK(dynetStartRNNBuilderNewSequence(rnn, (Expr[]){NULL}, 0));
}

// Sets every weight of the model to W, by way of a model file, and starts a sequence.
static dynetRNNBuilder_t* levelled(dynetRNNBuilder_t* rnn) {
  dynetTextFileSaver_t* saver = MAKE(dynetTextFileSaver_t, dynetCreateTextFileSaver, scratch_path(), false);
  OK(dynetSaveParameterCollection(saver, model, NULL));
  OK(dynetDeleteTextFileSaver(saver));
  char text[4096];
  strcpy(text, scratch_text());
  for (char* number = text; (number = strstr(number, "e+")) || (number = strstr(text, "e-0")); *number = 'E')
    memcpy(number - 11, "+5.00000000e-01", 15);
  write_scratch(text);
  OK(dynetPopulateParameterCollection(MAKE(dynetTextFileLoader_t, dynetCreateTextFileLoader, scratch_path()), model,
                                      NULL));
  restart(rnn);
  return rnn;
}

typedef struct {
  double c, h;
} State;

static double affine(double x, double h) { return W * x + W * h + W; }

static State simple(State s, double x) { return (State){0, tanh(affine(x, s.h))}; }

static State gru(State s, double x) {
  double gate = sigmoid(affine(x, s.h));
  return (State){0, gate * tanh(affine(x, gate * s.h)) + (1 - gate) * s.h};
}

static State lstm(State s, double x, double forget_bias) {
  double a = affine(x, s.h), c = sigmoid(a) * tanh(a) + sigmoid(a + forget_bias) * s.c;
  return (State){c, sigmoid(a) * tanh(c)};
}

static State peeping(State s, double x, double peephole) {
  double a = affine(x, s.h), i = sigmoid(a + peephole * s.c), c = i * tanh(a) + (1 - i) * s.c;
  return (State){c, sigmoid(a + peephole * c) * tanh(c)};
}

static State vanilla(State s, double x) { return lstm(s, x, 1); }
static State biased(State s, double x) { return lstm(s, x, -2); }
static State coupled(State s, double x) { return peeping(s, x, W); }
static State fast(State s, double x) { return peeping(s, x, 0); }

#define FOLLOWS(rnn, cell)                                                           \
  {                                                                                  \
    dynetRNNBuilder_t* used = levelled(rnn);                                         \
    HOLDS(VALUE(FEED(used, SCALAR(1))), "{1}", cell((State){0, 0}, 1).h);            \
    HOLDS(VALUE(FEED(used, SCALAR(-3))), "{1}", cell(cell((State){0, 0}, 1), -3).h); \
    OK(dynetDeleteRNNBuilder(used));                                                 \
  }

static void cells(void) {
  FOLLOWS(BUILDER(SimpleRNN, 1, 1, 1, fresh(), false), simple);
  FOLLOWS(BUILDER(GRU, 1, 1, 1, fresh()), gru);
  FOLLOWS(BUILDER(VanillaLSTM, 1, 1, 1, fresh(), false, -2), biased);
  FOLLOWS(BUILDER(CompactVanillaLSTM, 1, 1, 1, fresh()), vanilla);
  FOLLOWS(BUILDER(CoupledLSTM, 1, 1, 1, fresh()), coupled);
  FOLLOWS(BUILDER(FastLSTM, 1, 1, 1, fresh()), fast);

  // Layer norm turns each set of equal values into its bias.
  dynetRNNBuilder_t* rnn = levelled(BUILDER(VanillaLSTM, 1, 1, 1, fresh(), true, 1));
  HOLDS(VALUE(FEED(rnn, SCALAR(3))), "{1}", sigmoid(2 * W) * tanh(W));
  rnn = levelled(BUILDER(SimpleRNN, 1, 1, 1, fresh(), true));
  HOLDS(VALUE(MAKE(dynetExpression_t, dynetAddSimpleRNNBuilderAuxiliaryInput, rnn, SCALAR(1), SCALAR(-3))), "{1}",
        tanh(-W));
}

static void history(void) {
  dynetRNNBuilder_t* rnn = levelled(BUILDER(VanillaLSTM, 1, 1, 1, fresh(), false, 1));
  const State start = {2, -1}, first = vanilla(start, 1), second = vanilla(first, 2), branch = vanilla(first, 3);
  RETURNS(int32_t, 2, dynetGetRNNBuilderNumH0Components, rnn);
  OK(dynetStartRNNBuilderNewSequence(rnn, EXPRS(SCALAR(start.c), SCALAR(start.h))));
  RETURNS(int32_t, -1, dynetGetRNNBuilderStatePointer, rnn);
  FEED(rnn, SCALAR(1));
  FEED(rnn, SCALAR(2));
  HOLDS(VALUE(MAKE(dynetExpression_t, dynetAddRNNBuilderInputToState, rnn, 0, SCALAR(3))), "{1}", branch.h);
  RETURNS(int32_t, 2, dynetGetRNNBuilderStatePointer, rnn);
  RETURNS(int32_t, 0, dynetGetRNNBuilderParentStatePointer, rnn, 2);

  dynetExpression_t* parts[2];
  size_t count;
  OK(dynetGetRNNBuilderFinalCellState(rnn, NULL, &count));
  CHECK(count == 2);
  OK(dynetGetRNNBuilderFinalCellState(rnn, parts, &count));
  HOLDS(VALUE(APPLY(Concatenate, EXPRS(parts[0], parts[1]), 0)), "{2}", branch.c, branch.h);
  OK(dynetGetRNNBuilderCellState(rnn, 1, parts, &count));
  HOLDS(VALUE(parts[0]), "{1}", second.c);
  OK(dynetGetRNNBuilderFinalHiddenState(rnn, parts, &count));
  HOLDS(VALUE(parts[0]), "{1}", branch.h);
  OK(dynetGetRNNBuilderHiddenState(rnn, 1, parts, &count));
  HOLDS(VALUE(parts[0]), "{1}", second.h);
  OK(dynetRewindRNNBuilderOneStep(rnn));
  HOLDS(VALUE(MAKE(dynetExpression_t, dynetGetRNNBuilderLastOutput, rnn)), "{1}", first.h);
  OK(dynetSetRNNBuilderHiddenState(rnn, 1, EXPRS(SCALAR(4))));
  HOLDS(VALUE(FEED(rnn, SCALAR(-3))), "{1}", vanilla((State){second.c, 4}, -3).h);
  OK(dynetSetRNNBuilderCellState(rnn, 1, EXPRS(SCALAR(-1), SCALAR(2))));
  HOLDS(VALUE(FEED(rnn, SCALAR(1))), "{1}", vanilla((State){-1, 2}, 1).h);

  FAILS(dynetAddRNNBuilderInput(rnn, VECTOR(g, 1, 2), parts), "{2}");
  FAILS(dynetAddRNNBuilderInputToState(rnn, 7, SCALAR(1), parts), "no state 7");
  FAILS(dynetGetRNNBuilderHiddenState(rnn, -2, parts, &count), "no state -2");
  FAILS(dynetGetRNNBuilderFinalCellState(rnn, parts, &(size_t){1}), "room for 2");
  FAILS(dynetStartRNNBuilderNewSequence(rnn, EXPRS(SCALAR(1))), "2 parts, not 1");
  FAILS(dynetSetCoupledLSTMBuilderDropout(rnn, 0, 0, 0), "not of the kind");
  FAILS(dynetSetTreeLSTMBuilderNumElements(rnn, 1), "no Tree-LSTM");
  RETURNS(int32_t, 6, dynetGetRNNBuilderStatePointer, rnn);
  OK(dynetStartRNNBuilderNewSequence(rnn, NULL, 0));
  FAILS(dynetRewindRNNBuilderOneStep(rnn), "no state");
  FAILS(dynetGetRNNBuilderLastOutput(rnn, parts), "no input");
  OK(dynetClearComputationGraph(g));
  FAILS(dynetAddRNNBuilderInput(rnn, SCALAR(1), parts), "cleared");
  OK(dynetResetRNNBuilderGraph(rnn, g, true));
  FAILS(dynetAddRNNBuilderInput(rnn, SCALAR(1), parts), "dynetStartRNNBuilderNewSequence");
  FAILS(dynetAddRNNBuilderInput(BUILDER(GRU, 1, 1, 1, model), SCALAR(1), parts), "dynetResetRNNBuilderGraph");
  FAILS(dynetCreateGRUBuilder(0, 1, 1, model, &rnn), "layers");
  FAILS(dynetCreateGRUBuilder(UINT32_MAX, 1, 1, model, &rnn), "layers");
}

static void sharing(void) {
  dynetRNNBuilder_t *source = levelled(BUILDER(GRU, 1, 1, 1, fresh())), *rnn = BUILDER(GRU, 1, 1, 1, model);
  dynetParameterCollection_t* own = MAKE(dynetParameterCollection_t, dynetGetRNNBuilderParameterCollection, source);
  RETURNS(size_t, 9, dynetGetParameterCollectionParameterCount, own);
  OK(dynetCopyRNNBuilderParameters(rnn, source));
  for (int learns = 0; learns < 2; learns++) {
    OK(dynetResetRNNBuilderGraph(rnn, g, learns));
    OK(dynetStartRNNBuilderNewSequence(rnn, (Expr[]){NULL}, 0));
    Expr output = FEED(rnn, SCALAR(1));
    HOLDS(VALUE(output), "{1}", gru((State){0, 0}, 1).h);
    OK(dynetBackwardExprOnComputationGraph(g, output));
    float norm;
    OK(dynetGetParameterCollectionGradientL2Norm(own, &norm));
    CHECK((norm > 0) == learns);
  }
  FAILS(dynetCopyRNNBuilderParameters(rnn, BUILDER(GRU, 2, 1, 1, model)), "differ");
  FAILS(dynetDeleteParameterCollection(own), "not the caller's");
}

// At the rate 1 for its input and 0 for the rest, a cell sees only zeros until dropout is turned off.
#define DROPS_INPUT(name, rnn, cell, ...)                                         \
  {                                                                               \
    dynetRNNBuilder_t* used = levelled(rnn);                                      \
    const State dropped = cell(cell((State){0, 0}, 0), 0);                        \
    OK(dynetSet##name##BuilderDropout(used, 1, __VA_ARGS__));                     \
    FAILS(dynetSet##name##BuilderDropoutMasks(used, 0), "not 0");                 \
    OK(dynetSet##name##BuilderDropoutMasks(used, 2));                             \
    Expr x = APPLY(Input, g, BATCHED(2, 1), FLOATS(3, 4), NULL);                  \
    FEED(used, x);                                                                \
    HOLDS(VALUE(FEED(used, x)), "{1X2}", dropped.h, dropped.h);                   \
    OK(dynetDisableRNNBuilderDropout(used));                                      \
    HOLDS(VALUE(FEED(used, x)), "{1X2}", cell(dropped, 3).h, cell(dropped, 4).h); \
    FAILS(dynetSet##name##BuilderDropout(used, 2, __VA_ARGS__), "from 0 to 1");   \
  }

static void dropout(void) {
  DROPS_INPUT(SimpleRNN, BUILDER(SimpleRNN, 1, 1, 1, fresh(), false), simple, 0);
  DROPS_INPUT(VanillaLSTM, BUILDER(VanillaLSTM, 1, 1, 1, fresh(), false, 1), vanilla, 0);
  DROPS_INPUT(CompactVanillaLSTM, BUILDER(CompactVanillaLSTM, 1, 1, 1, fresh()), vanilla, 0);
  DROPS_INPUT(CoupledLSTM, BUILDER(CoupledLSTM, 1, 1, 1, fresh()), coupled, 0, 0);

  dynetRNNBuilder_t* rnn = levelled(BUILDER(SimpleRNN, 1, 1, 1, fresh(), false));
  OK(dynetSetRNNBuilderDropout(rnn, 1));
  FEED(rnn, SCALAR(3));
  HOLDS(VALUE(FEED(rnn, SCALAR(3))), "{1}", tanh(W));

  rnn = levelled(BUILDER(CompactVanillaLSTM, 1, 1, 1, fresh()));
  OK(dynetSetCompactVanillaLSTMBuilderWeightnoise(rnn, 0.01));
  float noisy;
  OK(dynetEvaluateTensorAsScalar(VALUE(FEED(rnn, SCALAR(1))), &noisy));
  const double exact = vanilla((State){0, 0}, 1).h;
  CHECK(!is_near(noisy, exact) && fabs(noisy - exact) < 0.05);
  FAILS(dynetSetCompactVanillaLSTMBuilderWeightnoise(rnn, -1), "at least 0");
}

// Adds leaves with the inputs 1 and -3, and then their parent with the input 2.
static const dynetTensor_t* grown(dynetRNNBuilder_t* tree) {
  OK(dynetSetTreeLSTMBuilderNumElements(levelled(tree), 3));
  NODE(tree, 0, (int32_t[]){0}, 0, SCALAR(1));
  NODE(tree, 1, (int32_t[]){0}, 0, SCALAR(-3));
  return VALUE(NODE(tree, 2, LIST(int32_t, 0, 1), SCALAR(2)));
}

static void trees(void) {
  const State zero = {0, 0}, left = vanilla(zero, 1), right = vanilla(zero, -3), parent = vanilla(zero, 2);
  HOLDS(grown(BUILDER(UnidirectionalTreeLSTM, 1, 1, 1, fresh())), "{1}", vanilla(vanilla(parent, left.h), right.h).h);
  dynetRNNBuilder_t* tree = levelled(BUILDER(BidirectionalTreeLSTM, 1, 2, 2, fresh()));
  HOLDS(VALUE(NODE(tree, 0, (int32_t[]){0}, 0, VECTOR(g, 3, -2))), "{2}", left.h, left.h);
  tree = BUILDER(NaryTreeLSTM, 2, 1, 1, 1, fresh());
  const double cells = left.c + right.c, a = affine(2, left.h + right.h), gate = a + W * cells;
  HOLDS(grown(tree), "{1}", sigmoid(gate) * tanh(sigmoid(gate) * tanh(a) + sigmoid(gate + 1) * cells));

  dynetExpression_t* output;
  OK(dynetSetTreeLSTMBuilderNumElements(tree, 1));
  FAILS(dynetAddTreeLSTMBuilderInput(tree, 2, LIST(int32_t, 1), SCALAR(1), &output), "has not been added");
  FAILS(dynetAddTreeLSTMBuilderInput(tree, -1, NULL, 0, SCALAR(1), &output), "no node -1");
  FAILS(dynetAddRNNBuilderInput(tree, SCALAR(1), &output), "no sequence");
  FAILS(dynetCreateNaryTreeLSTMBuilder(0, 1, 1, 1, model, &tree), "1 to");
}

static void softmax(void) {
  dynetParameter_t* w = PARAMETER(fresh(), DIM(2, 1), STARTING(FromVector, FLOATS(1, 3)));
  dynetParameter_t* b = PARAMETER(model, DIM(2), STARTING(FromVector, FLOATS(0, -1)));
  dynetSoftmaxBuilder_t* layer = MAKE(dynetSoftmaxBuilder_t, dynetCreateStandardSoftmaxBuilderFromParameters, w, b);
  OK(dynetResetSoftmaxBuilderGraph(layer, g, false));
  Expr x = SCALAR(2), xs = APPLY(Input, g, BATCHED(2, 1), FLOATS(2, 0), NULL);
  HOLDS(VALUE(MAKE(dynetExpression_t, dynetGetSoftmaxBuilderFullLogits, layer, x)), "{2}", 2, 5);
  HOLDS(VALUE(MAKE(dynetExpression_t, dynetGetSoftmaxBuilderFullLogDistribution, layer, x)), "{2}", log(sigmoid(-3)),
        log(sigmoid(3)));
  HOLDS(VALUE(MAKE(dynetExpression_t, dynetApplySoftmaxBuilderNegLogSoftmax, layer, xs, IDS(1, 0))), "{1X2}",
        -log(sigmoid(3)), -log(sigmoid(1)));
  for (int learns = 0; learns < 2; learns++) {
    OK(dynetResetSoftmaxBuilderGraph(layer, g, learns));
    Expr loss = MAKE(dynetExpression_t, dynetApplySoftmaxBuilderNegLogSoftmaxOne, layer, x, 0);
    HOLDS(VALUE(loss), "{1}", -log(sigmoid(-3)));
    OK(dynetBackwardExprOnComputationGraph(g, loss));
    HOLDS(MAKE(dynetTensor_t, dynetGetParameterGradients, b), "{2}", -learns * sigmoid(3), learns * sigmoid(3));
  }
  RETURNS(uint32_t, 1, dynetSampleFromSoftmaxBuilder, layer, SCALAR(30));
  RETURNS(uint32_t, 0, dynetSampleFromSoftmaxBuilder, layer, SCALAR(-30));
  FAILS(dynetApplySoftmaxBuilderNegLogSoftmaxOne(layer, x, 2, &(dynetExpression_t*){NULL}), "2");
  FAILS(dynetSampleFromSoftmaxBuilder(layer, xs, &(uint32_t){0}), "one vector");
  OK(dynetDeleteSoftmaxBuilder(layer));

  for (int has_bias = 0; has_bias < 2; has_bias++) {
    layer = MAKE(dynetSoftmaxBuilder_t, dynetCreateStandardSoftmaxBuilder, 3, 5, model, has_bias);
    RETURNS(size_t, has_bias ? 20 : 15, dynetGetParameterCollectionParameterCount,
            MAKE(dynetParameterCollection_t, dynetGetSoftmaxBuilderParameterCollection, layer));
  }
  FAILS(dynetCreateStandardSoftmaxBuilderFromParameters(NULL, b, &layer), "is null");
}

int main(void) {
  start();
  g = new_graph();
  cells();
  history();
  sharing();
  dropout();
  trees();
  softmax();
  return 0;
}
