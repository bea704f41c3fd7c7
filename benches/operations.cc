// Times each operation, builder and trainer, and saving and loading. This file compiles unchanged against either
// library. It prints a row's name, a tab and its best time in microseconds. An argument picks the rows that hold it.
#include <dynet/cfsm-builder.h>
#include <dynet/fast-lstm.h>
#include <dynet/gru.h>
#include <dynet/hsm-builder.h>
#include <dynet/io.h>
#include <dynet/lstm.h>
#include <dynet/param-init.h>
#include <dynet/treelstm.h>
#include <unistd.h>

#include "harness.h"

namespace {

std::string wanted, scratch_file;

bool is_wanted(const std::string& row) { return row.find(wanted) != std::string::npos; }

// The first run warms up. A row that the library refuses has no time.
void time_row(const std::string& row, const std::function<void()>& run) {
  if (!is_wanted(row)) return;
  using Clock = std::chrono::steady_clock;
  try {
    run();
    double best = INFINITY, total = 0;
    for (int runs = 0; runs < 2 || total < 1500; ++runs) {
      const auto start = Clock::now();
      run();
      const double taken = std::chrono::duration<double, std::micro>(Clock::now() - start).count();
      best = std::min(best, taken), total += taken;
    }
    std::printf("%s\t%.3f\n", row.c_str(), best);
  } catch (const std::exception&) {
    std::printf("%s\trefused\n", row.c_str());
  }
}

// Times building and evaluating some expressions, and then that with the backward pass from their sum.
void time_graph(const std::string& row, const std::function<Exprs(ComputationGraph&)>& build) {
  time_row(row + " forward", [&] {
    ComputationGraph cg;
    cg.incremental_forward(build(cg).back());
  });
  time_row(row + " backward", [&] {
    ComputationGraph cg;
    const Expression loss = sum_batches(sum_elems(sum(build(cg))));
    cg.incremental_forward(loss);
    cg.backward(loss);
  });
}

struct Size {
  const char* name;
  unsigned length, side, batch;  // of a vector, of a square matrix, and of the minibatch
};

const Size SIZES[] = {
    {"small", 32, 8, 1}, {"small batched", 32, 8, 16}, {"large", 4096, 128, 1}, {"large batched", 1024, 64, 16}};

Ids spread_ids(unsigned count, unsigned limit) {
  Ids ids(count);
  for (unsigned i = 0; i < count; ++i) ids[i] = (i * 7919 + 3) % limit;
  return ids;
}

// What an operation is applied to.
struct Arguments {
  ComputationGraph& cg;
  Size size;
  Dim vector;
  Exprs xs;
  LookupParameter table;
  Ids answers, rows;  // one below `side` for each batch element, and half as many as `side`
  const Expression& operator[](size_t i) const { return xs[i]; }
};

// A letter for each argument. Capitals are weights, which are never batched.
Dim shape_of(char letter, const Size& size) {
  const unsigned n = size.length, s = size.side, few = s / 8 + 1, batch = std::isupper(letter) ? 1 : size.batch;
  // clang-format off
  const std::map<int, std::vector<long>> shapes = {
      {'1', {1}}, {'v', {n}}, {'a', {n}}, {'h', {1, n}}, {'s', {s}}, {'g', {4 * s}}, {'c', {few}},
      {'m', {s, s}}, {'r', {s, s}}, {'w', {4 * s, s}}, {'t', {2 * few, few, s}}, {'n', {s, 3, few}},
      {'i', {few + 6, few + 6, few}}, {'f', {3, 3, few, few}}};
  // clang-format on
  return Dim(shapes.at(std::tolower(letter)), batch);
}

// Values are from 0.1 to 0.9, where most functions are defined. `a` is above 1, and `r` is far from singular.
std::vector<float> values_of(char letter, const Dim& dim, uint32_t stream) {
  std::vector<float> values = fixed_noise(dim.size(), stream, 0.4f);
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_diagonal = i % dim.batch_size() % (dim.rows() + 1) == 0;
    values[i] = letter == 'r' ? values[i] / dim.rows() + is_diagonal : values[i] + (letter == 'a' ? 1.5f : 0.5f);
  }
  return values;
}

struct Operation {
  const char *name, *arguments;
  Expression (*apply)(const Arguments&);
};

#define ROW(name, arguments, result)                                         \
  {                                                                          \
    name, arguments, [](const Arguments& x) -> Expression { return result; } \
  }
#define CALL(function, arguments, ...) ROW(#function, arguments, function(__VA_ARGS__))
#define UNARY(function) CALL(function, "v", x[0])
#define BINARY(function) CALL(function, "vv", x[0], x[1])
#define LIST(function) CALL(function, "vvvv", x.xs)

// clang-format off
const Operation OPERATIONS[] = {
    ROW("input", "", input(x.cg, x.vector, std::vector<float>(x.vector.size()))),
    ROW("sparse input", "", input(x.cg, x.vector, x.rows, std::vector<float>(x.rows.size(), 1))),
    CALL(one_hot, "", x.cg, x.size.length, x.answers), CALL(lookup, "", x.cg, x.table, x.answers),
    CALL(constant, "", x.cg, x.vector, 2), CALL(random_normal, "", x.cg, x.vector),
    CALL(random_uniform, "", x.cg, x.vector, 0, 1), CALL(random_gumbel, "", x.cg, x.vector),
    CALL(random_bernoulli, "", x.cg, x.vector, 0.5f),

    ROW("negate", "v", -x[0]), ROW("add", "vv", x[0] + x[1]), ROW("add a weight", "vV", x[0] + x[1]),
    ROW("subtract", "vv", x[0] - x[1]), ROW("add a number", "v", x[0] + 2), ROW("scale", "v", x[0] * 2),
    ROW("subtract from a number", "v", 2 - x[0]), ROW("cmult by a scalar", "v1", cmult(x[0], x[1])),
    ROW("cmult by a column", "ms", cmult(x[0], x[1])), ROW("cdiv by a scalar", "v1", cdiv(x[0], x[1])),
    BINARY(cmult), BINARY(cdiv), BINARY(min), BINARY(max), ROW("pow", "v", pow(x[0], input(x.cg, 1.5f))),
    CALL(colwise_add, "mS", x[0], x[1]), LIST(sum), LIST(average), LIST(logsumexp),

    UNARY(sqrt), UNARY(abs), UNARY(erf), UNARY(exp), UNARY(log), UNARY(square), UNARY(cube), UNARY(lgamma),
    UNARY(sin), UNARY(cos), UNARY(tan), UNARY(asin), UNARY(acos), UNARY(atan), UNARY(sinh), UNARY(cosh), UNARY(tanh),
    UNARY(asinh), CALL(acosh, "a", x[0]), UNARY(atanh), UNARY(logistic), UNARY(log_sigmoid), UNARY(rectify),
    UNARY(elu), UNARY(selu), UNARY(silu), UNARY(softsign), CALL(round, "v", x[0], zero_gradient),
    CALL(ceil, "v", x[0], zero_gradient), CALL(floor, "v", x[0], zero_gradient),
    UNARY(nobackprop), UNARY(flip_gradient), CALL(scale_gradient, "v", x[0], 2),

    ROW("matrix times vector", "Ws", x[0] * x[1]), ROW("weight times matrix", "Mm", x[0] * x[1]),
    ROW("matrix times matrix", "mm", x[0] * x[1]), ROW("batched matrix times vector", "ms", x[0] * x[1]),
    CALL(affine_transform, "GWsWs", x.xs), BINARY(dot_product), CALL(trace_of_product, "mm", x[0], x[1]),
    CALL(contract3d_1d, "Ts", x[0], x[1]), CALL(contract3d_1d_1d, "Tsc", x[0], x[1], x[2]),
    CALL(inverse, "r", x[0]), CALL(logdet, "r", x[0]), BINARY(circ_conv), BINARY(circ_corr),

    UNARY(sum_elems), UNARY(mean_elems), UNARY(std_elems), CALL(moment_elems, "v", x[0], 3),
    UNARY(sum_batches), UNARY(mean_batches), UNARY(std_batches), CALL(moment_batches, "v", x[0], 3),
    CALL(sum_rows, "m", x[0]), CALL(sum_cols, "m", x[0]), CALL(average_cols, "m", x[0]),
    CALL(sum_dim, "m", x[0], {1}, true), CALL(mean_dim, "m", x[0], {0}), CALL(std_dim, "m", x[0], {1}),
    CALL(moment_dim, "m", x[0], {0}, 2), ROW("cumsum 0", "m", cumsum(x[0], 0)), ROW("cumsum 1", "m", cumsum(x[0], 1)),
    UNARY(squared_norm), UNARY(l2_norm), CALL(layer_norm, "vVV", x[0], x[1], x[2]),
    CALL(weight_norm, "m1", x[0], x[1]),

    UNARY(softmax), ROW("softmax 0", "m", softmax(x[0], 0)), ROW("softmax 1", "m", softmax(x[0], 1)),
    UNARY(log_softmax), ROW("restricted log_softmax", "v", pick(log_softmax(x[0], x.rows), x.rows[0])),
    ROW("logsumexp_dim 0", "m", logsumexp_dim(x[0], 0)), ROW("logsumexp_dim 1", "m", logsumexp_dim(x[0], 1)),
    CALL(pickneglogsoftmax, "v", x[0], x.answers), UNARY(sparsemax), CALL(sparsemax_loss, "v", x[0], x.rows),
    BINARY(constrained_softmax), CALL(hinge, "v", x[0], x.answers),
    CALL(hinge_dim, "m", x[0], std::vector<Ids>(x.size.batch, spread_ids(x.size.side, x.size.side))),
    BINARY(squared_distance), BINARY(l1_distance), BINARY(huber_distance), BINARY(binary_log_loss),
    CALL(pairwise_rank_loss, "hh", x[0], x[1]), CALL(poisson_loss, "1", x[0], 3),

    CALL(reshape, "v", x[0], Dim({2, x.size.length / 2}, x.size.batch)), CALL(transpose, "m", x[0]),
    ROW("transpose of 3 axes", "t", transpose(x[0], {2, 0, 1})), CALL(select_rows, "m", x[0], x.rows),
    CALL(select_cols, "m", x[0], x.rows), CALL(pick, "v", x[0], x.answers), ROW("pick a row", "m", pick(x[0], 3, 0)),
    ROW("pick a column", "m", pick(x[0], 3, 1)), CALL(pick_range, "v", x[0], 1, x.size.length / 2),
    ROW("pick_range of rows", "m", pick_range(x[0], 1, x.size.side / 2)), CALL(pick_batch_elem, "v", x[0], 0u),
    CALL(pick_batch_elems, "v", x[0], spread_ids(4, x.size.batch)), CALL(strided_select, "m", x[0], {2, 2}),
    LIST(concatenate), LIST(concatenate_cols), LIST(concatenate_to_batch),
    ROW("concatenate matrices", "mm", concatenate(x.xs)), CALL(argmax, "v", x[0], straight_through_gradient),
    ROW("max_dim 0", "m", max_dim(x[0], 0)), ROW("max_dim 1", "m", max_dim(x[0], 1)), CALL(min_dim, "m", x[0], 1),

    CALL(noise, "v", x[0], 0.1f), CALL(dropout, "v", x[0], 0.5f), CALL(dropout_dim, "m", x[0], 1, 0.5f),
    CALL(dropout_batch, "v", x[0], 0.5f), CALL(block_dropout, "v", x[0], 0.5f),

    CALL(conv2d, "iFC", x[0], x[1], x[2], {1, 1}), ROW("conv2d padded", "iF", conv2d(x[0], x[1], {2, 2}, false)),
    CALL(maxpooling2d, "i", x[0], {2, 2}, {2, 2}), CALL(filter1d_narrow, "mN", x[0], x[1]),
    CALL(kmax_pooling, "m", x[0], 3), CALL(fold_rows, "m", x[0]), CALL(kmh_ngram, "m", x[0], 3),

    CALL(vanilla_lstm_gates, "ssWWG", x[0], x[1], x[2], x[3], x[4]), CALL(vanilla_lstm_c, "sg", x[0], x[1]),
    CALL(vanilla_lstm_gates_dropout, "ssWWGss", x[0], x[1], x[2], x[3], x[4], x[5], x[6]),
    CALL(vanilla_lstm_h, "sg", x[0], x[1]),
};
// clang-format on

// A graph applies the operation several times, so that it costs more than its arguments do.
void time_operation(const Operation& operation, const Size& size) {
  const std::string letters = operation.arguments;
  ParameterCollection model;
  std::vector<Parameter> parameters;
  std::vector<Dim> dims;
  for (const char letter : letters) {
    dims.push_back(shape_of(letter, size));
    const ParameterInitFromVector values(values_of(letter, dims.back(), dims.size()));
    parameters.push_back(model.add_parameters(dims.back().bd == 1 ? dims.back() : Dim({dims.back().size()}), values));
  }
  const LookupParameter table = model.add_lookup_parameters(size.side, {size.side});
  const Dim vector = shape_of('v', size);
  const Ids answers = spread_ids(size.batch, size.side), rows = spread_ids(size.side / 2, size.side);
  time_graph(std::string(operation.name) + ", " + size.name, [&](ComputationGraph& cg) {
    Arguments arguments{cg, size, vector, {}, table, answers, rows};
    for (size_t i = 0; i < dims.size(); ++i) {
      const Expression x = parameter(cg, parameters[i]);
      arguments.xs.push_back(dims[i].bd == 1 ? x : reshape(x, dims[i]));
    }
    Exprs results;
    for (int i = 0; i < 8; ++i) results.push_back(operation.apply(arguments));
    return results;
  });
}

// A decoder evaluates after every step, so the fixed cost of an evaluation counts.
void time_evaluations() {
  time_row("100 evaluations of one node each", [] {
    ComputationGraph cg;
    Expression x = ones(cg, {32});
    for (int i = 0; i < 100; ++i) cg.incremental_forward(x = tanh(x));
  });
  for (const bool is_run : {false, true})
    time_row(std::string("1000 tiny nodes in 10 chains, added") + (is_run ? ", planned and run" : ""), [=] {
      ComputationGraph cg;
      const Expression w = zeros(cg, {4, 4});
      Expression x;
      for (int i = 0; i < 500; ++i) x = tanh(w * (i % 50 ? x : ones(cg, {4})));
      if (is_run) cg.incremental_forward(x);
    });
  time_row("an empty graph", [] { ComputationGraph cg; });
}

// Makes builders of one width, and feeds them rows of a table.
struct Builders {
  enum : unsigned { STEPS = 15, WORDS = 1024 };
  const Size size;
  const unsigned width = 2 * size.side;
  ParameterCollection model;
  LookupParameter table = model.add_lookup_parameters(STEPS, {width});

  explicit Builders(const Size& size) : size(size) {}

  // `step` gives the output for each input in turn.
  template <class Builder, class Step>
  void time(const std::string& name, Builder& builder, Step step) {
    time_graph(name + ", " + size.name, [&](ComputationGraph& cg) {
      builder.new_graph(cg);
      Exprs outputs;
      for (unsigned t = 0; t < STEPS; ++t) outputs.push_back(step(t, lookup(cg, table, Ids(size.batch, t))));
      return Exprs{sum(outputs)};
    });
  }

  void recurrent(const std::string& name, RNNBuilder&& rnn, float dropout = 0) {
    if (dropout > 0) rnn.set_dropout(dropout);
    time(name, rnn, [&](unsigned t, const Expression& x) {
      if (t == 0) rnn.start_new_sequence();
      return rnn.add_input(x);
    });
  }

  // A full binary tree, with its leaves first.
  void tree(const std::string& name, TreeLSTMBuilder&& lstm) {
    time(name, lstm, [&](int t, const Expression& x) {
      if (t == 0) lstm.start_new_sequence();
      const int left = 2 * t - int{STEPS} - 1;
      return lstm.add_input(t, left < 0 ? std::vector<int>{} : std::vector<int>{left, left + 1}, x);
    });
  }

  void output_layer(const std::string& name, SoftmaxBuilder&& layer) {
    time(name, layer, [&](unsigned t, const Expression& x) {
      return size.batch == 1 ? layer.neg_log_softmax(x, t * 61)
                             : layer.neg_log_softmax(x, spread_ids(size.batch, WORDS - t));
    });
  }

  void time_all() {
    recurrent("simple RNN", SimpleRNNBuilder(2, width, width, model));
    recurrent("GRU", GRUBuilder(2, width, width, model));
    recurrent("vanilla LSTM", VanillaLSTMBuilder(2, width, width, model));
    recurrent("vanilla LSTM with dropout", VanillaLSTMBuilder(2, width, width, model), 0.3f);
    recurrent("layer-norm LSTM", VanillaLSTMBuilder(2, width, width, model, true));
    recurrent("compact LSTM", CompactVanillaLSTMBuilder(2, width, width, model));
    recurrent("sparse LSTM", SparseLSTMBuilder(2, width, width, model));
    recurrent("coupled LSTM", CoupledLSTMBuilder(2, width, width, model));
    recurrent("fast LSTM", FastLSTMBuilder(2, width, width, model));
    tree("N-ary Tree-LSTM", NaryTreeLSTMBuilder(2, 1, width, width, model));
    tree("unidirectional Tree-LSTM", UnidirectionalTreeLSTMBuilder(1, width, width, model));
    tree("bidirectional Tree-LSTM", BidirectionalTreeLSTMBuilder(1, width, width, model));

    // Both kinds of cluster file read this as 32 clusters of words.
    std::ofstream clusters(scratch_file);
    for (unsigned word = 0; word < WORDS; ++word) clusters << word % 32 << "\tword" << word << std::endl;
    Dict words;
    output_layer("standard softmax", StandardSoftmaxBuilder(width, WORDS, model));
    output_layer("class-factored softmax", ClassFactoredSoftmaxBuilder(width, scratch_file, words, model));
    if (size.batch > 1) return;  // DyNet's hierarchical softmax crashes on a batch.
    output_layer("hierarchical softmax", HierarchicalSoftmaxBuilder(width, scratch_file, words, model));
  }
};

// A step takes a cheap gradient for a matrix and for 32 rows of a table, and updates them.
template <class Method>
void time_trainer(const std::string& name) {
  const struct {
    const char* name;
    unsigned side, rows;
    float decay;
  } cases[] = {{"small", 16, 100, 0},
               {"large", 512, 100, 0},
               {"long table", 32, 100000, 0},
               {"long table with decay", 32, 100000, 1e-4f}};
  for (const auto& size : cases) {
    const std::string row = name + " trainer, " + size.name;
    if (!is_wanted(row)) continue;
    ParameterCollection model;
    model.set_weight_decay_lambda(size.decay);
    const Parameter matrix = model.add_parameters({size.side, size.side}, ParameterInitConst(0.1f));
    const LookupParameter table = model.add_lookup_parameters(size.rows, {size.side}, ParameterInitConst(0.1f));
    Method trainer(model);
    const Ids rows = spread_ids(32, size.rows);
    time_row(row, [&] {
      ComputationGraph cg;
      const Expression loss = sum_elems(parameter(cg, matrix)) + sum_batches(sum_elems(lookup(cg, table, rows)));
      cg.incremental_forward(loss);
      cg.backward(loss);
      trainer.update();
    });
  }
}

void time_files(const std::string& size, unsigned side) {
  ParameterCollection model;
  for (int i = 0; i < 4; ++i) model.add_parameters({side, side});
  model.add_lookup_parameters(4 * side, {side});
  const auto save = [&] { TextFileSaver(scratch_file).save(model); };
  save();
  time_row("save a model, " + size, save);
  time_row("load a model, " + size, [&] { TextFileLoader(scratch_file).populate(model); });

  AdamTrainer trainer(model);
  trainer.update();
  std::stringstream state;
  trainer.save(state);
  time_row("save a trainer, " + size, [&] { trainer.save(state.seekp(0)); });
  time_row("load a trainer, " + size, [&] { trainer.populate(state.seekg(0)); });
}

}  // namespace

int main(int argc, char** argv) {
  initialize(argc, argv);
  wanted = argc > 1 ? argv[1] : "";
  char path[] = "/tmp/dynet-operations-XXXXXX";
  if (close(mkstemp(path)) != 0) return std::perror(path), 1;
  scratch_file = path;

  for (const Operation& operation : OPERATIONS)
    for (const Size& size : SIZES) time_operation(operation, size);
  time_evaluations();
  for (const Size& size : SIZES) Builders(size).time_all();
  time_trainer<SimpleSGDTrainer>("SGD");
  time_trainer<CyclicalSGDTrainer>("cyclical SGD");
  time_trainer<MomentumSGDTrainer>("momentum");
  time_trainer<AdagradTrainer>("Adagrad");
  time_trainer<AdadeltaTrainer>("Adadelta");
  time_trainer<RMSPropTrainer>("RMSProp");
  time_trainer<AdamTrainer>("Adam");
  time_trainer<AmsgradTrainer>("AMSGrad");
  time_trainer<EGTrainer>("exponentiated gradient");
  time_files("small", 8);
  time_files("large", 128);
  return std::remove(path);
}
