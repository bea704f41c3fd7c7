// Shapes, tensors, the memory of parameters, and start-up.
#include <dynet/expr.h>
#include <dynet/index-tensor.h>
#include <dynet/training.h>

#include "check.h"

using namespace dynet;
using Floats = std::vector<float>;
using Positions = std::vector<Eigen::DenseIndex>;

template <class Printable>
static std::string text_of(const Printable& printable) {
  return check::printed(std::cout, [&] { std::cout << printable; });
}

static Tensor view(const Dim& dim, Floats& values) { return {dim, values.data(), default_device, DeviceMempool::NONE}; }

static void shapes() {
  Dim dim({2, 3}, 4), read;
  dim.insert_dim(1, 5);
  CHECK_EQUAL(text_of(dim), "{2,5,3X4}");
  CHECK(std::istringstream("{2,5,3X4}") >> read && read == dim);
  for (const char* bad : {"", "2,3}", "{2,3", "{2,}", "{1,1,1,1,1,1,1,1}"})
    CHECK(!(std::istringstream(bad) >> read) && read == dim);
  dim.delete_dims({0, 2}, true);
  CHECK_EQUAL(dim, Dim({5}));
  CHECK_THROWS(std::invalid_argument, "most axes", Dim({1, 1, 1, 1, 1, 1, 1, 1}));
  CHECK_THROWS(std::invalid_argument, "most values", Dim({65536, 65536}).size());
}

static void tools() {
  Floats values{1, -20, 3, 4.5, 3, 0};
  Tensor matrix = view({3, 2}, values);
  CHECK_EQUAL(text_of(matrix), "  1 4.5\n-20   3\n  3   0");
  CHECK_EQUAL(text_of(view(Dim({1, 3}, 2), values)), "  1 -20   3\n\n4.5   3   0");
  CHECK_NEAR(TensorTools::access_element(matrix, Dim({0, 1})), 4.5);
  CHECK_THROWS(std::invalid_argument, "do not fit", TensorTools::set_element(matrix, 6, 0));
  CHECK_THROWS(std::invalid_argument, "do not fit", TensorTools::set_element(matrix, 6, 0));
  CHECK_THROWS(std::invalid_argument, "no values", as_vector(Tensor()));

  CHECK(as_vector(TensorTools::argmax(matrix, 1)) == Positions{1, 1, 0});
  const Tensor top = TensorTools::topk(matrix, 0, 2).first;
  CHECK_NEAR(as_vector(top), {3, 1, 4.5, 3});
  CHECK_THROWS(std::invalid_argument, "4 largest", TensorTools::topk(matrix, 0, 4));

  Floats maxima(2), totals(2);
  Tensor maxima_view = view({2}, maxima), totals_view = view({2}, totals);
  TensorTools::logsumexp(matrix, maxima_view, totals_view);
  CHECK_NEAR(maxima, {3, 4.5});
  CHECK_NEAR(totals[1], std::log(std::exp(4.5) + std::exp(3.0) + 1));

  TensorTools::clip(matrix, -1, 4);
  TensorTools::accumulate(matrix, matrix);
  TensorTools::scale(matrix, 0.5, 1);
  CHECK_NEAR(values, {2, 0, 4, 5, 4, 1});
  CHECK(matrix.is_valid());
  values[5] = NAN;
  CHECK(!matrix.is_valid());
}

static void random_tools() {
  const unsigned draws = 4000;
  const auto mean = [](const Floats& values) { return std::accumulate(values.begin(), values.end(), 0.0) / draws; };
  Floats values(draws), scores;
  Tensor tensor = view({draws}, values);
  TensorTools::randomize_normal(tensor, 3, 0.5);
  CHECK_NEAR(mean(values), 3, 0.02);
  TensorTools::randomize_bernoulli(tensor, 0.25, 2);
  CHECK_NEAR(mean(values), 0.5, 0.06);
  TensorTools::randomize_uniform(tensor);
  TensorTools::uniform_to_bernoulli(tensor, 0.8f);
  CHECK_NEAR(mean(values), 0.8, 0.03);
  for (unsigned i = 0; i < draws; ++i) scores.insert(scores.end(), {std::log(0.1f), std::log(0.9f), -INFINITY});
  const Positions samples = as_vector(TensorTools::categorical_sample_log_prob(view(Dim({3}, draws), scores)));
  CHECK_NEAR(mean(Floats(samples.begin(), samples.end())), 0.9, 0.02);
}

static void collections_outlive_each_other() {
  ParameterCollection part;
  Parameter p;
  {
    ParameterCollection model;
    part = model.add_subcollection("part");
    p = part.add_parameters({2, 2}, ParameterInitConst(2), "w");
    const LookupParameter table = model.add_lookup_parameters(7, {3});
    CHECK(model.parameters_list()[0] == p.p && model.get_parameter_storage("/part/w") == p.p);
    CHECK_EQUAL(table.dim().d[table.dim().nd], 7u);
    table.get_storage().updated = false;
    CHECK(model.parameter_count() == 25 && model.updated_parameter_count() == 4);
    CHECK_THROWS(std::runtime_error, "/w", model.get_parameter_storage("/w"));
  }
  CHECK_EQUAL(p.get_storage().owner->parameter_count(), 25u);
  part = ParameterCollection();
  CHECK(p.get_storage().owner == nullptr);
  p.scale(3);
  p.clip_inplace(0, 5);
  CHECK_NEAR(as_vector(*p.values()), Floats(4, 5));
  CHECK_THROWS(std::runtime_error, "null", Parameter().dim());
}

static void a_graph_keeps_the_values_that_it_read() {
  ParameterCollection model;
  Parameter p = model.add_parameters({1}, ParameterInitConst(1));
  ComputationGraph cg;
  const Expression x = parameter(cg, p);
  x.value();
  TensorTools::constant(*p.values(), 2);
  CHECK_NEAR(as_scalar((x * 10).value()), 10);
  p.values()->v[0] = 3;
  CHECK_NEAR(as_scalar(cg.forward(x * 10)), 30);
}

static void gradients_written_by_hand_are_applied() {
  ParameterCollection model;
  const LookupParameter table = model.add_lookup_parameters(4, {1}, ParameterInitConst(0));
  const Parameter p = model.add_parameters({1}, ParameterInitConst(0));
  LookupParameterStorage& rows = table.get_storage();
  TensorTools::constant(rows.grads[1], 1);
  rows.grads[3].v[0] = 2;
  rows.non_zero_grads.insert(3);
  p.get_storage().g.v[0] = 2;
  p.get_storage().nonzero_grad = true;
  CHECK(std::set<unsigned>(rows.non_zero_grads.begin(), rows.non_zero_grads.end()) == std::set<unsigned>{1, 3});
  CHECK_NEAR(model.gradient_l2_norm(), 3);
  SimpleSGDTrainer(model, 1).update();
  CHECK_NEAR(as_vector(rows.all_values), {0, -1, 0, -2});
  CHECK_NEAR(as_scalar(p.get_storage().values), -2);
  CHECK(rows.non_zero_grads.empty() && !rows.has_grad());
}

static void pointers_show_decayed_rows() {
  ParameterCollection model(0.5);
  const LookupParameter table = model.add_lookup_parameters(2, {1}, ParameterInitConst(8));
  SimpleSGDTrainer trainer(model);
  trainer.update();
  const float* const row = table.p->values[1].v;
  CHECK_NEAR(*row, 4);
  trainer.update();
  CHECK_NEAR(*row, 2);
}

// Returns the words that are left.
static std::string start(std::vector<std::string> words) {
  std::vector<char*> pointers{nullptr};
  for (std::string& word : words) pointers.push_back(&word[0]);
  int argc = static_cast<int>(pointers.size());
  char** argv = pointers.data();
  cleanup();
  check::printed(std::cerr, [&] { initialize(argc, argv); });
  return std::accumulate(argv + 1, argv + argc, std::string(),
                         [](std::string all, char* word) { return all + ' ' + word; });
}

static void flags() {
  const auto draws = [] { return Floats{rand01(), as_scalar(*ParameterCollection().add_parameters({1}).values())}; };
  CHECK_EQUAL(start({"a", "--dynet-seed", "7", "--dynet_weight_decay=0.25", "--b", "--dynet-mem", "1,1,1"}), " a --b");
  CHECK_NEAR(ParameterCollection().get_weight_decay_lambda(), 0.25);
  const Floats first = draws();
  start({"--dynet-seed=7", "--dynet-devices", "CPU"});
  CHECK(draws() == first && default_device->name == "CPU");
  CHECK_THROWS(std::invalid_argument, "needs a value", start({"--dynet-seed", "--dynet-mem", "1"}));
  CHECK_THROWS(std::invalid_argument, "takes a number", start({"--dynet-seed", "7x"}));
  CHECK_THROWS(std::invalid_argument, "below 1", start({"--dynet-weight-decay", "1"}));
  CHECK_THROWS(std::runtime_error, "GPU:", start({"--dynet-gpus", "200"}));
  CHECK(!dy_set_default_device("CPU"));
  CHECK_THROWS(std::runtime_error, "GPU:200", start({"--dynet-devices=CPU,GPU:200"}));
}

// Many programs take a seed of their own, and replace or seed `*rndeng` with it.
static void weights_follow_the_programs_generator() {
  const auto weights_after = [](unsigned seed, bool is_replaced) {
    if (is_replaced) {
      delete rndeng;
      rndeng = new std::mt19937(seed);
    } else {
      rndeng->seed(seed);
    }
    ParameterCollection model;
    const Floats first = as_vector(*model.add_parameters({4}).values());
    CHECK(first != as_vector(*model.add_parameters({4}).values()));
    return first;
  };
  const Floats first = weights_after(5, true);
  CHECK(weights_after(5, true) == first);
  CHECK(weights_after(6, false) != first);
  CHECK(weights_after(5, false) == first);

  // Left alone, it changes nothing: a seed gives the weights that it gives in C.
  reset_rng(7);
  const Floats in_cpp = as_vector(*ParameterCollection().add_parameters({4}).values());
  dy_set_seed(7);
  CHECK(as_vector(*ParameterCollection().add_parameters({4}).values()) == in_cpp);
}

static void surplus_values_are_never_written() {
  Floats memory(3);
  const auto overfill = [&] { TensorTools::set_elements(view({2}, memory), {1, 2, 3}); };
  CHECK_EQUAL(check::printed(std::cerr, overfill), "[dynet] set_elements: only 2 of 3 values fit {2}\n");
  CHECK_EQUAL(check::printed(std::cerr, overfill), "");
  CHECK_NEAR(memory, {1, 2, 0});
  CHECK_THROWS(std::invalid_argument, "do not fit", ParameterCollection().add_parameters({2}).set_value(memory));
}

static void touched_rows_can_be_cleared() {
  ParameterCollection model;
  const LookupParameter table = model.add_lookup_parameters(3, {1});
  ComputationGraph cg;
  cg.backward(lookup(cg, table, 2));
  CHECK_EQUAL(table.get_storage().non_zero_grads.size(), 1u);
  table.get_storage().non_zero_grads.clear();
  CHECK(table.get_storage().non_zero_grads.empty());
  CHECK_NEAR(model.gradient_l2_norm(), 0);
}

void project_weights_only_prints_the_norm() {
  ParameterCollection model;
  Parameter weight = model.add_parameters({1}, ParameterInitConst(3));
  model.add_lookup_parameters(4, {1}, ParameterInitConst(2));
  CHECK_EQUAL(check::printed(std::cerr, [&] { model.project_weights(); }), "NORM: 5\n");
  CHECK_EQUAL(as_scalar(*weight.values()), 3);
}

int main() {
  reset_rng(1);
  shapes();
  tools();
  random_tools();
  collections_outlive_each_other();
  a_graph_keeps_the_values_that_it_read();
  gradients_written_by_hand_are_applied();
  pointers_show_decayed_rows();
  surplus_values_are_never_written();
  touched_rows_can_be_cleared();
  weights_follow_the_programs_generator();
  flags();
  project_weights_only_prints_the_norm();
  return check::status();
}
