// Parameters, initialisers, model files and trainers.
#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>

#include "scratch.h"

static dynetComputationGraph_t* g;

#define TRAINER(name, ...) MAKE(dynetTrainer_t, dynetCreate##name##Trainer, __VA_ARGS__)
#define SAVER(appends) MAKE(dynetTextFileSaver_t, dynetCreateTextFileSaver, scratch_path(), appends)
#define WHOLE(table) VALUE(APPLY(ConstLookupParameter, g, table))

static void parameters(void) {
  dynetParameterCollection_t* model = new_model();
  dynetParameterCollection_t* part =
      MAKE(dynetParameterCollection_t, dynetAddSubcollectionToParameterCollection, model, "part");
  dynetParameter_t* w = PARAMETER(part, DIM(2), STARTING(FromVector, FLOATS(1.5, 2)));
  PARAMETER(model, DIM(3, 4), NULL);
  RETURNS(size_t, 2, dynetGetParameterCollectionParameterCount, part);
  RETURNS(size_t, 14, dynetGetParameterCollectionParameterCount, model);
  check_shape(MAKE(dynetDim_t, dynetGetParameterDim, w), "{2}", __LINE__);

  Expr loss = APPLY(Add, APPLY(SquaredNorm, APPLY(Parameter, g, w)), APPLY(SumElems, APPLY(ConstParameter, g, w)));
  HOLDS(VALUE(loss), "{1}", 9.75);
  OK(dynetBackwardExprOnComputationGraph(g, loss));
  HOLDS(MAKE(dynetTensor_t, dynetGetParameterGradients, w), "{2}", 3, 4);
  RETURNS(float, 5, dynetGetParameterCollectionGradientL2Norm, model);

  RETURNS(DYNET_C_BOOL, DYNET_C_TRUE, dynetIsParameterUpdated, w);
  OK(dynetSetParameterUpdated(w, false));
  RETURNS(DYNET_C_BOOL, DYNET_C_FALSE, dynetIsParameterUpdated, w);
  OK(dynetUpdateTrainer(TRAINER(SimpleSGD, model, 1)));
  const dynetTensor_t* values = WEIGHTS(w);
  OK(dynetDeleteParameter(w));
  OK(dynetDeleteParameterCollection(part));
  HOLDS(values, "{2}", 1.5, 2);

  FAILS(dynetAddParametersToParameterCollection(model, DIM(2), NULL, "a/b", NULL, &w), "name");
  FAILS(dynetAddParametersToParameterCollection(model, DIM(2), STARTING(FromVector, FLOATS(1)), NULL, NULL, &w),
        "values");
  FAILS(dynetAddParametersToParameterCollection(model, DIM(2), NULL, NULL, NULL, NULL), "result is null");
  FAILS(dynetSetParameterCollectionWeightDecayLambda(model, -1), "decay");
  RETURNS(size_t, 14, dynetGetParameterCollectionParameterCount, model);
  OK(dynetCreateParameter(&w));
  FAILS(dynetFillParameterWithZeros(w), "empty");
  OK(dynetDeleteParameterCollection(model));
  FAILS(dynetEvaluateTensorAsArray(values, NULL, &(size_t){0}), "deleted");
}

static void tables(void) {
  dynetParameterCollection_t* model = new_model();
  dynetLookupParameter_t* table = TABLE(model, 3, DIM(2), STARTING(FromVector, FLOATS(1, 2, 3, 4, 5, 6)));
  check_shape(MAKE(dynetDim_t, dynetGetLookupParameterDim, table), "{2}", __LINE__);
  Expr terms[] = {APPLY(LookupOne, g, table, 2), APPLY(Lookup, g, table, IDS(2, 0)), APPLY(ConstLookupOne, g, table, 1),
                  APPLY(ConstLookup, g, table, IDS(0, 1))};
  Expr total = APPLY(Sum, terms, 4);
  HOLDS(VALUE(total), "{2X2}", 14, 18, 12, 16);
  OK(dynetBackwardExprOnComputationGraph(g, APPLY(SumBatches, APPLY(SumElems, total))));
  OK(dynetUpdateTrainer(TRAINER(SimpleSGD, model, 1)));
  HOLDS(VALUE(APPLY(LookupParameter, g, table)), "{2,3}", 0, 1, 3, 4, 2, 3);

  dynetTensor_t* rows[3];
  size_t count;
  OK(dynetGetLookupParameterValues(table, NULL, &count));
  CHECK(count == 3);
  OK(dynetGetLookupParameterValues(table, rows, &count));
  OK(dynetInitializeLookupParameter(table, 1, FLOATS(8, 9)));
  HOLDS(rows[1], "{2}", 8, 9);
  OK(dynetFillLookupParameterWithZeros(table));
  HOLDS(rows[2], "{2}", 0, 0);
  for (int i = 0; i < 3; i++) OK(dynetDeleteTensor(rows[i]));
  RETURNS(DYNET_C_BOOL, DYNET_C_TRUE, dynetIsLookupParameterUpdated, table);
  OK(dynetSetLookupParameterUpdated(table, false));
  RETURNS(DYNET_C_BOOL, DYNET_C_FALSE, dynetIsLookupParameterUpdated, table);

  FAILS(dynetGetLookupParameterValues(table, rows, &(size_t){2}), "room for 3");
  FAILS(dynetInitializeLookupParameter(table, 3, FLOATS(8, 9)), "no row 3");
  FAILS(dynetInitializeLookupParameter(table, 0, FLOATS(8)), "takes 2 values");
  FAILS(dynetApplyLookupOne(g, table, 3, &(dynetExpression_t*){NULL}), "lookup");
  FAILS(dynetDeleteParameter((dynetParameter_t*)table), "no Parameter");
  OK(dynetDeleteLookupParameter(table));
  OK(dynetCreateLookupParameter(&table));
  FAILS(dynetFillLookupParameterWithZeros(table), "empty");
}

static void initialisers(void) {
  dynetParameterCollection_t* model = new_model();
  const dynetDim_t* large = DIM(40, 160);
  CHECK(is_spread(WEIGHTS(PARAMETER(model, large, STARTING(Normal, 1, 4))), 1, 2));
  CHECK(is_spread(WEIGHTS(PARAMETER(model, large, STARTING(Uniform, 1, 7))), 4, sqrt(3)));
  CHECK(is_spread(WEIGHTS(PARAMETER(model, large, NULL)), 0, 0.1));
  CHECK(is_spread(WEIGHTS(PARAMETER(model, large, STARTING(Glorot, false, 3))), 0, 0.3));
  CHECK(is_spread(WEIGHTS(PARAMETER(model, large, STARTING(Glorot, true, 1))), 0, sqrt(1. / 40)));
  CHECK(is_spread(WHOLE(TABLE(model, 160, DIM(40), NULL)), 0, sqrt(1. / 40)));
  CHECK(is_spread(WHOLE(TABLE(model, 160, DIM(40), STARTING(Glorot, false, 1))), 0, 0.1));
  Expr turn = APPLY(Parameter, g, PARAMETER(model, DIM(2, 2), STARTING(Saxe, 3)));
  HOLDS(VALUE(APPLY(Multiply, turn, APPLY(Transpose, turn, NULL, 0))), "{2,2}", 9, 0, 0, 9);
  write_scratch("1 2\n3\n");
  HOLDS(WEIGHTS(PARAMETER(model, DIM(3), STARTING(FromFile, scratch_path()))), "{3}", 1, 2, 3);
  dynetParameterInit_t* init;
  OK(dynetCreateParameterInitIdentity(&init));
  HOLDS(WEIGHTS(PARAMETER(model, DIM(2, 2), init)), "{2,2}", 1, 0, 0, 1);
  OK(dynetDeleteParameterInit(init));

  dynetParameter_t* w;
  FAILS(dynetAddParametersToParameterCollection(model, DIM(2, 2), init, NULL, NULL, &w), "was deleted");
  FAILS(dynetAddParametersToParameterCollection(model, DIM(4), STARTING(FromFile, scratch_path()), NULL, NULL, &w),
        "3");
  FAILS(dynetCreateParameterInitUniform(1, 1, &init), "empty");
  FAILS(dynetCreateParameterInitNormal(0, -1, &init), "variance");
  FAILS(dynetCreateParameterInitFromFile(NULL, &init), "null pointer");
}

static void files(void) {
  dynetParameterCollection_t *model = new_model(), *other = new_model();
  dynetParameter_t *w = PARAMETER(model, DIM(2), STARTING(Const, 1.5)), *w2 = PARAMETER(other, DIM(2), NULL);
  dynetLookupParameter_t *table = TABLE(model, 2, DIM(1), STARTING(Const, 4)), *table2 = TABLE(other, 2, DIM(1), NULL);
  dynetTextFileSaver_t* saver = SAVER(false);
  OK(dynetSaveParameterCollection(saver, model, "/model"));
  OK(dynetDeleteTextFileSaver(saver));
  saver = SAVER(true);
  OK(dynetSaveParameter(saver, w, "/w"));
  OK(dynetSaveLookupParameter(saver, table, "/table"));

  // The second saver is still open.
  dynetTextFileLoader_t* loader = MAKE(dynetTextFileLoader_t, dynetCreateTextFileLoader, scratch_path());
  OK(dynetPopulateParameterCollection(loader, other, "/model"));
  HOLDS(WEIGHTS(w2), "{2}", 1.5, 1.5);
  OK(dynetFillParameterWithZeros(w2));
  OK(dynetFillLookupParameterWithZeros(table2));
  OK(dynetPopulateParameter(loader, w2, "/w"));
  OK(dynetPopulateLookupParameter(loader, table2, "/table"));
  HOLDS(WHOLE(table2), "{1,2}", 4, 4);
  HOLDS(WEIGHTS(MAKE(dynetParameter_t, dynetLoadParameterFromParameterCollection, loader, other, "/w")), "{2}", 1.5,
        1.5);
  HOLDS(WHOLE(MAKE(dynetLookupParameter_t, dynetLoadLookupParameterFromParameterCollection, loader, other, "/table")),
        "{1,2}", 4, 4);
  OK(dynetDeleteTextFileSaver(saver));
  CHECK(strstr(scratch_text(), "#Parameter# /w {2} 33 ZERO_GRAD\n+1.50000000e+00 +1.50000000e+00 \n"));

  FAILS(dynetPopulateParameter(loader, w2, "/missing"), "/missing");
  FAILS(dynetLoadParameterFromParameterCollection(loader, other, NULL, &w), "null pointer");
  saver = SAVER(false);
  FAILS(dynetSaveParameter(saver, w, "no key"), "key");
  OK(dynetDeleteTextFileSaver(saver));
  CHECK(strstr(scratch_text(), "/table"));
  write_scratch("#Parameter# /w {2} 33 ZERO_GRAD\n7\n");
  FAILS(dynetPopulateParameter(loader, w2, "/w"), "/w");
  HOLDS(WEIGHTS(w2), "{2}", 1.5, 1.5);
  OK(dynetDeleteTextFileLoader(loader));
  FAILS(dynetCreateTextFileSaver("/dev/null/model", false, &saver), "/dev/null/model");
}

static void exit_closes_savers(void) {
  char path[64];
  snprintf(path, sizeof path, "%s.child", scratch_path());
  pid_t child = fork();
  if (child == 0) {
    dynetTextFileSaver_t* saver = MAKE(dynetTextFileSaver_t, dynetCreateTextFileSaver, path, false);
    exit(dynetSaveParameter(saver, PARAMETER(new_model(), DIM(1), NULL), "/kept") != DYNET_C_OK);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  CHECK(rename(path, scratch_path()) == 0 && strstr(scratch_text(), "/kept"));
}

static void a_whole_model_is_in_place_at_once(void) {
  dynetParameterCollection_t* model = new_model();
  PARAMETER(model, DIM(7), NULL);
  dynetTextFileSaver_t* saver = SAVER(false);
  OK(dynetSaveParameterCollection(saver, model, NULL));
  CHECK(strstr(scratch_text(), "{7}"));
  OK(dynetDeleteTextFileSaver(saver));
}

static dynetParameter_t* weight;

// A model with one weight, which is 1.
static dynetParameterCollection_t* tiny(void) {
  dynetParameterCollection_t* model = new_model();
  weight = PARAMETER(model, DIM(1), STARTING(Const, 1));
  return model;
}

static DYNET_C_STATUS step(dynetTrainer_t* trainer, float gradient) {
  OK(dynetClearComputationGraph(g));
  Expr loss = APPLY(MultiplyConst, APPLY(Parameter, g, weight), gradient);
  VALUE(loss);
  OK(dynetBackwardExprOnComputationGraph(g, loss));
  return dynetUpdateTrainer(trainer);
}

// How far two updates, with the gradients 4 and 1, take the weight down.
#define DESCENDS(trainer, distance)                \
  {                                                \
    dynetTrainer_t* used = trainer;                \
    OK(step(used, 4));                             \
    OK(step(used, 1));                             \
    HOLDS(WEIGHTS(weight), "{1}", 1 - (distance)); \
    OK(dynetDeleteTrainer(used));                  \
  }

static void methods(void) {
  DESCENDS(TRAINER(SimpleSGD, tiny(), 0.1), 0.4 + 0.1);
  DESCENDS(TRAINER(MomentumSGD, tiny(), 0.1, 0.5), 0.4 + 0.3);
  DESCENDS(TRAINER(Adagrad, tiny(), 0.1, 2), 0.4 / sqrt(18) + 0.1 / sqrt(19));
  DESCENDS(TRAINER(RMSProp, tiny(), 0.1, 2, 0.75), 0.4 / sqrt(6) + 0.1 / sqrt(5.25));
  const double first = 4 * sqrt(2. / 6);
  DESCENDS(TRAINER(Adadelta, tiny(), 2, 0.75), first + sqrt((first * first / 4 + 2) / 5.25));
  // With these betas, the mean gradient is 2 and then 1.5, and the mean square 4 and then 3.25.
  const double early = 0.1 * 2 / (2 + 0.25), rate = 0.1 * sqrt(1 - 0.75 * 0.75) / 0.75;
  DESCENDS(TRAINER(Adam, tiny(), 0.1, 0.5, 0.75, 0.25), early + rate * 1.5 / (sqrt(3.25) + 0.25));
  DESCENDS(TRAINER(Amsgrad, tiny(), 0.1, 0.5, 0.75, 0.25), early + rate * 1.5 / (2 + 0.25));

  dynetTrainer_t* cyclical = TRAINER(CyclicalSGD, tiny(), 0.125, 1.125, 4, 0.5);
  for (int i = 0; i < 2; i++) OK(step(cyclical, 1));
  RETURNS(float, 0.125 + 0.5 / 4, dynetGetTrainerLearningRate, cyclical);
}

static void settings(void) {
  dynetParameterCollection_t* model = tiny();
  dynetTrainer_t* trainer = TRAINER(MomentumSGD, model, 1, 0.5);
  RETURNS(float, 5, dynetGetTrainerClipThreshold, trainer);
  OK(dynetSetTrainerClipThreshold(trainer, 2));
  OK(step(trainer, 8));
  HOLDS(WEIGHTS(weight), "{1}", -1);
  OK(dynetSetTrainerClipThreshold(trainer, -1));
  RETURNS(float, 0, dynetGetTrainerClipThreshold, trainer);
  OK(dynetRestartTrainer(trainer));
  OK(step(trainer, 8));
  HOLDS(WEIGHTS(weight), "{1}", -9);
  PRINTS(dynetPrintTrainerStatus(trainer), "[lr=1 clips=1 updates=2]");
  OK(dynetRestartTrainerWithLearningRate(trainer, 0.125));
  OK(dynetSetParameterCollectionWeightDecayLambda(model, 0.25));
  OK(step(trainer, 8));
  HOLDS(WEIGHTS(weight), "{1}", -7.5);
  PRINTS(dynetPrintTrainerStatus(trainer), "[lr=0.125 clips=0 updates=1]");

  FAILS(step(trainer, INFINITY), "discarded");
  HOLDS(WEIGHTS(weight), "{1}", -7.5);
  FAILS(dynetRestartTrainerWithLearningRate(trainer, NAN), "rate");
  FAILS(dynetCreateAdamTrainer(model, 0.1, 1.5, 0.9, 1e-8, &trainer), "not 1.5");
  FAILS(dynetCreateSimpleSGDTrainer(NULL, 0.1, &trainer), "is null");
}

int main(void) {
  start();
  g = new_graph();
  parameters();
  tables();
  initialisers();
  files();
  exit_closes_savers();
  a_whole_model_is_in_place_at_once();
  methods();
  settings();
  return 0;
}
