// Runs on 2 ranks, in a program that starts MPI itself.
#include <dynet/mpi-group.h>

#include "../cpp/check.h"
#include "dynet/expr.h"

using namespace dynet;

namespace {

template <class Method>
struct Network {
  ParameterCollection model;
  Parameter w;
  Method trainer{model};

  explicit Network(float start) : w(model.add_parameters({3}, ParameterInitConst(start))) {}

  void learn(float target) {
    ComputationGraph cg;
    cg.backward(squared_distance(parameter(cg, w), input(cg, {3}, {target, 1.f, -2 * target})));
  }
  std::vector<float> weights() {
    ComputationGraph cg;
    return as_vector(parameter(cg, w).value());
  }
};

// Rank 0 trains alone, then both go on from its weights, moments and settings, and then each goes on alone.
template <class Method>
void ranks_take_over_a_trainer(dynet_rs::Group& group) {
  Network<Method> alone(0.5f), joined(0.5f + group.rank());
  for (int step = 0; step < 6; ++step) {
    const bool has_joined = step >= 2 && step < 5;
    if (step == 2) group.join(joined.model, joined.trainer);
    if (step == 5) group.leave(joined.model);
    alone.trainer.learning_rate *= 0.9f;
    joined.trainer.learning_rate *= 0.9f;
    alone.learn(step);
    if (has_joined) alone.learn(step + 1);
    alone.trainer.update();
    if (step < 2 && group.rank() > 0) continue;
    joined.learn(step + (has_joined ? group.rank() : 0));
    joined.trainer.update();
  }
  CHECK_NEAR(joined.weights(), alone.weights());
  CHECK_EQUAL(joined.trainer.updates, 6);
}

void different_trainers_throw_on_both(dynet_rs::Group& group) {
  Network<AdamTrainer> network(1);
  MomentumSGDTrainer other(network.model);
  Trainer& own = group.rank() == 0 ? static_cast<Trainer&>(network.trainer) : other;
  CHECK_THROWS(std::runtime_error, group.rank() == 0 ? "another rank" : "Trainer", group.join(network.model, own));
  CHECK_THROWS(std::invalid_argument, "rank 0 has \"the method Adam\"", own.update());
}

void a_write_through_a_pointer_is_found(dynet_rs::Group& group) {
  Network<SimpleSGDTrainer> network(1);
  float* const values = network.w.values()->v;
  group.join(network.model);
  for (int step = 0; step < 3; ++step) network.trainer.update();
  values[1] += group.rank();
  network.trainer.update();
  CHECK_THROWS(std::invalid_argument, "ranks must change their weights alike", network.trainer.update());
  group.join(network.model);
  network.trainer.update();
  CHECK_NEAR(network.weights(), {1, 1, 1}, 0);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  initialize(argc, argv);
  {
    dynet_rs::MpiGroup group;
    CHECK_EQUAL(group.size(), 2u);
    ranks_take_over_a_trainer<SimpleSGDTrainer>(group);
    ranks_take_over_a_trainer<CyclicalSGDTrainer>(group);
    ranks_take_over_a_trainer<MomentumSGDTrainer>(group);
    ranks_take_over_a_trainer<AdagradTrainer>(group);
    ranks_take_over_a_trainer<AdadeltaTrainer>(group);
    ranks_take_over_a_trainer<RMSPropTrainer>(group);
    ranks_take_over_a_trainer<AdamTrainer>(group);
    ranks_take_over_a_trainer<AmsgradTrainer>(group);
    ranks_take_over_a_trainer<EGTrainer>(group);
    ranks_take_over_a_trainer<dynet_rs::AdamWTrainer>(group);
    different_trainers_throw_on_both(group);
    if (default_device->type == DeviceType::CPU) a_write_through_a_pointer_is_found(group);
    CHECK(group.sum({1, 0.5 * group.rank()}) == std::vector<double>{2, 0.5});
    CHECK(group.broadcast(std::string(3 + group.rank(), '\0')) == std::string(3, '\0'));
  }
  // The group has left MPI running.
  CHECK_THROWS(std::runtime_error, "MPI_COMM_NULL", dynet_rs::MpiGroup group(MPI_COMM_NULL));
  MPI_Finalize();
  return check::status();
}
