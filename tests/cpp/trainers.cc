// What the C++ trainers and initialisers add to the library: fields, copies, streams, views and subclasses.
#include "check.h"
#include "dynet/expr.h"
#include "dynet/training.h"

using namespace dynet;
using Values = std::vector<float>;

namespace {

struct Problem {
  ParameterCollection model;
  LookupParameter table = model.add_lookup_parameters(3, {2}, ParameterInitConst(0.5f));
  Parameter weight = model.add_parameters({2}, ParameterInitFromVector({0.25f, 0.75f}));

  // Gives the weight, and row 1 of the table, the gradient `size * {3, 4}`.
  void backward(float size = 0.1f) {
    ComputationGraph graph;
    const Expression sum = parameter(graph, weight) + lookup(graph, table, 1u);
    graph.backward(input(graph, {1, 2}, Values{3 * size, 4 * size}) * sum);
  }
  void step(Trainer& trainer, float size = 0.1f) {
    backward(size);
    trainer.update();
  }
  Values values() { return as_vector(*weight.values()); }
};

std::string state_of(Trainer& trainer) {
  std::ostringstream text;
  trainer.save(text);
  return text.str();
}

void fields_go_both_ways() {
  Problem problem;
  SimpleSGDTrainer trainer(problem.model);
  trainer.learning_rate = 1;
  trainer.clip_threshold = std::sqrt(2.f);
  problem.backward(1);
  CHECK_NEAR(trainer.clip_gradients(), 0.2);
  trainer.update();
  CHECK_NEAR(problem.values(), {-0.35f, -0.05f});
  trainer.clipping_enabled = false;
  problem.step(trainer, 1);
  CHECK_NEAR(problem.values(), {-3.35f, -4.05f});
  CHECK(trainer.updates == 2 && trainer.clips == 2 && trainer.aux_allocated == 1 && trainer.aux_allocated_lookup == 1);
  trainer.updates = 40;
  CHECK_THROWS(std::runtime_error, "discarded", problem.step(trainer, INFINITY));
  problem.step(trainer);
  CHECK(trainer.updates == 41 && trainer.updates_since_status == 3);

  Problem other;
  trainer.model = &other.model;
  other.step(trainer);
  CHECK_NEAR(other.values(), {-0.05f, 0.35f});

  CyclicalSGDTrainer cyclical(problem.model, 1, 3, 2);
  for (const float rate : {1.f, 1.f, 2.f, 3.f, 2.f, 1.f}) {
    CHECK_EQUAL(cyclical.learning_rate, rate);
    cyclical.update();
  }
}

void copies_have_state_of_their_own() {
  Problem problem;
  std::unique_ptr<MomentumSGDTrainer> first(new MomentumSGDTrainer(problem.model, 1, 0.5f));
  problem.step(*first);
  MomentumSGDTrainer second(problem.model);
  second = *first;
  problem.step(*first);
  CHECK_NEAR(as_vector(first->vp[0].h), {-0.45f, -0.6f});
  CHECK_NEAR(as_vector(first->vlp[0].h[1]), {-0.45f, -0.6f});
  first.reset();
  CHECK_NEAR(as_vector(second.vp[0].h), {-0.3f, -0.4f});
  problem.model.add_parameters({5});
  second.restart(0.5f);
  problem.step(second);
  CHECK_NEAR(as_vector(second.vlp[0].all_h), {0, 0, -0.15f, -0.2f, 0, 0});
  CHECK_EQUAL(second.vp.at(1).h.d, Dim({5}));
}

// `trained` has unusual settings, and the trainer that resumes from it has the default ones.
template <class Kind>
void resumes(Problem& problem, Kind trained) {
  trained.exponential_moving_average(0.5f);
  problem.step(trained);
  trained.restart();
  problem.step(trained);
  std::stringstream stream(state_of(trained) + "what follows");
  Problem other;
  Kind resumed(other.model);
  resumed.populate(stream);
  other.weight.set_value(problem.values());
  problem.step(trained, 0.3f);
  other.step(resumed, 0.3f);
  CHECK(other.values() == problem.values() && resumed.updates == 3);
  trained.swap_params_to_moving_average();
  resumed.swap_params_to_moving_average();
  CHECK(other.values() == problem.values() && resumed.moving_average() == MovingAverage::Exponential);
  std::string rest;
  std::getline(stream, rest);
  CHECK_EQUAL(rest, "what follows");
}

void every_trainer_resumes_from_a_stream() {
  Problem p;
  EGTrainer exponentiated(p.model, 0.2f, 0.5f);
  exponentiated.enableCyclicalLR(0.1f, 0.3f, 2, 0.9f);
  resumes(p, exponentiated);
  resumes(p, SimpleSGDTrainer(p.model, 0.2f));
  resumes(p, CyclicalSGDTrainer(p.model));
  resumes(p, MomentumSGDTrainer(p.model, 0.2f, 0.5f));
  resumes(p, AdagradTrainer(p.model, 0.2f, 0.5f));
  resumes(p, AdadeltaTrainer(p.model, 0.2f, 0.5f));
  resumes(p, RMSPropTrainer(p.model, 0.2f, 0.3f, 0.5f));
  resumes(p, AdamTrainer(p.model, 0.2f, 0.3f, 0.4f, 0.5f));
  resumes(p, AmsgradTrainer(p.model, 0.2f, 0.3f, 0.4f, 0.5f));
  resumes(p, dynet_rs::AdamWTrainer(p.model, 0.2f, 0.3f, 0.4f, 0.5f, 0.6f));

  AdamTrainer adam(p.model);
  std::ifstream unopened("");
  std::ofstream unwritable;
  CHECK_THROWS(std::runtime_error, "the stream failed", adam.populate(unopened));
  CHECK_THROWS(std::runtime_error, "could not be written", adam.save(unwritable));
}

struct OpenAmsgrad : AmsgradTrainer {
  explicit OpenAmsgrad(ParameterCollection& collection) : AmsgradTrainer(collection) { beta_1 = beta_2 = 0.5f; }
  using AmsgradTrainer::lvhat;
  using AmsgradTrainer::m;
  using AmsgradTrainer::ma_p;
  using AmsgradTrainer::v;
};

void subclasses_see_the_state() {
  Problem problem;
  OpenAmsgrad trainer(problem.model);
  trainer.cumulative_moving_average(2);
  problem.step(trainer);
  const Values sampled = problem.values();
  trainer.update();
  CHECK_NEAR(as_vector(trainer.m[0].h), {0.075f, 0.1f});
  CHECK_NEAR(as_vector(trainer.v[0].h), {0.0225f, 0.04f});
  CHECK_NEAR(as_vector(trainer.lvhat[0].h[1]), {0.045f, 0.08f});
  CHECK(as_vector(trainer.ma_p[0].h) == sampled);

  std::vector<ShadowLookupParameters> shadows;
  allocate_shadow_lookup_parameters(problem.model, 0, shadows);
  shadows.at(0).h[2].v[1] = 7;
  CHECK_NEAR(as_vector(shadows[0].all_h), {0, 0, 0, 0, 0, 7});
}

void a_raw_pointer_sees_weight_decay() {
  Problem problem;
  SimpleSGDTrainer trainer(problem.model);
  problem.model.get_weight_decay().set_lambda(0.5f);
  trainer.update();
  float* const row = (*problem.table.values())[2].v;
  CHECK_EQUAL(row[0], 0.25f);
  trainer.update();
  CHECK_EQUAL(row[0], 0.125f);
  row[0] = 8;
  trainer.update();
  CHECK_NEAR(as_vector((*problem.table.values())[2]), {4, 0.0625f});
}

struct ShiftedIdentity : ParameterInitIdentity {
  void initialize_params(Tensor& values) const override {
    ParameterInitIdentity::initialize_params(values);
    values.v[1] = 5;
  }
};

float largest(const Tensor& tensor) {
  const Values values = as_vector(tensor);
  return *std::max_element(values.begin(), values.end());
}

void initialisers() {
  ParameterCollection model;
  Parameter square = model.add_parameters({2, 2}, ShiftedIdentity());
  CHECK_NEAR(as_vector(*square.values()), {1, 5, 0, 1});
  ParameterInitSaxe(2).initialize_params(*square.values());
  const Values turned = as_vector(*square.values());
  CHECK_NEAR(std::abs(turned[0] * turned[3] - turned[1] * turned[2]), 4);
  // The flag, not the kind of parameter, says whether the last axis counts.
  for (const bool is_lookup : {false, true}) {
    const ParameterInitGlorot glorot(is_lookup);
    const double bound = is_lookup ? 1 : std::sqrt(6.0 / 5003);
    CHECK_NEAR(largest(model.add_lookup_parameters(5000, {3}, glorot).get_storage().all_values) / bound, 1, 0.01);
    CHECK_NEAR(largest(*model.add_parameters({3, 5000}, glorot).values()) / bound, 1, 0.01);
  }
  CHECK_THROWS(std::runtime_error, "cannot read", model.add_parameters({2}, ParameterInitFromFile("")));
  CHECK_THROWS(std::domain_error, "empty", ParameterInitUniform(0));
  CHECK_EQUAL(model.parameters_list().size(), 3u);
}

}  // namespace

int main() {
  reset_rng(1);
  fields_go_both_ways();
  copies_have_state_of_their_own();
  every_trainer_resumes_from_a_stream();
  subclasses_see_the_state();
  a_raw_pointer_sees_weight_decay();
  initialisers();
  return check::status();
}
