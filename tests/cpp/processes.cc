// mp.h: forked workers that share the parameters.
#include <dynet/mp.h>

#include <csignal>

#include "check.h"

using namespace dynet;
using namespace dynet::mp;

namespace {

const unsigned kRows = 24;

// The loss of example i is w + (i + 1) * row i, so its gradient does not depend on the weights.
struct Learner : ILearner<unsigned, double> {
  ParameterCollection model;
  Parameter w = model.add_parameters({1}, ParameterInitConst(0));
  LookupParameter table = model.add_lookup_parameters(kRows, {1}, ParameterInitConst(0));
  SimpleSGDTrainer trainer{model, 0.25f};
  std::vector<unsigned> data;
  std::vector<float> saved;
  std::function<void(unsigned)> on_datum = [](unsigned) {};

  Learner() : data(kRows) {
    std::iota(data.begin(), data.end(), 0);
    trainer.clipping_enabled = false;
  }

  double LearnFromDatum(const unsigned& row, bool learn) override {
    on_datum(row);
    ComputationGraph cg;
    const Expression loss = parameter(cg, w) + lookup(cg, table, row) * (row + 1.f);
    const float value = as_scalar(cg.forward(loss));
    if (learn) cg.backward(loss);
    return learn ? row : value;
  }
  void SaveModel() override { saved.push_back(as_scalar(*w.values())); }

  // Every example has been learnt from exactly this many times, whichever process took it.
  void check_passes(float passes) {
    CHECK_EQUAL(as_scalar(*w.values()), -0.25f * passes * kRows);
    const std::vector<float> rows = as_vector(table.get_storage().all_values);
    for (unsigned row = 0; row < kRows; ++row) CHECK_EQUAL(rows[row], -0.25f * passes * (row + 1));
  }
};

// Holds each process at its first example until all have one, so that the parent cannot do all the work.
std::function<void(unsigned)> meeting_of(unsigned processes) {
  const auto arrived = dynet_rs::map_shared<std::atomic<unsigned>>(1);
  const auto has_come = std::make_shared<bool>(false);
  return [=](unsigned) {
    if (!*has_come) ++*arrived;
    *has_come = true;
    while (*arrived < processes) usleep(100);
  };
}

bool has_children() { return waitpid(-1, nullptr, WNOHANG) >= 0; }

void every_example_counts_once() {
  for (const unsigned processes : {1u, 2u, 5u}) {
    Learner learner;
    learner.on_datum = meeting_of(processes);
    const std::string log = check::printed(std::cerr, [&] {
      run_multi_process<unsigned>(processes, &learner, &learner.trainer, learner.data, learner.data, 2, 16, 0);
    });
    learner.check_passes(2);
    CHECK_NEAR(learner.saved, {-4, -6, -10, -12}, 0);
    // 24 * -12, and the sum of -(i + 1)^2 / 2.
    CHECK(log.find("\n2\tdev loss = -2738 (New best!)\n") != std::string::npos);
    CHECK(learner.trainer.updates >= 4 && !has_children());
  }
}

void only_the_best_model_is_saved() {
  Learner learner;
  const std::vector<unsigned> none;
  learner.trainer.learning_rate = -0.25f;
  check::printed(std::cerr, [&] {
    run_multi_process<unsigned>(2, &learner, &learner.trainer, learner.data, learner.data, 3, 0, 5);
    run_multi_process<unsigned>(2, &learner, &learner.trainer, learner.data, none, 2, 0, 5);
    run_multi_process<unsigned>(2, &learner, &learner.trainer, none, learner.data, 2, 0, 5);
  });
  CHECK_NEAR(learner.saved, {6, 24, 30}, 0);
}

void minibatches_add_up() {
  Learner learner;
  learner.on_datum = meeting_of(3);
  CHECK_EQUAL(run_mp_minibatch<unsigned>(3, &learner, learner.data), 276);
  CHECK_EQUAL(as_scalar(*learner.w.values()), 0);
  learner.trainer.update();
  learner.check_passes(1);
  learner.on_datum = meeting_of(4);
  CHECK_EQUAL(run_mp_minibatch_trainer<unsigned>(4, &learner, &learner.trainer, learner.data), 276);
  learner.check_passes(2);
  CHECK_EQUAL(run_sp_minibatch_trainer<unsigned>(&learner, nullptr, learner.data), -2738);
  CHECK_EQUAL(run_sp_minibatch_trainer<unsigned>(&learner, &learner.trainer, learner.data), 276);
  learner.check_passes(3);
}

void one_process_updates_in_batches() {
  Learner learner;
  const std::string log = check::printed(std::cerr, [&] {
    run_single_process<unsigned>(&learner, &learner.trainer, learner.data, learner.data, 2, 0, 24, 16);
  });
  learner.check_passes(2);
  CHECK_EQUAL(learner.trainer.updates, 3);
  CHECK_NEAR(learner.saved, {-4, -12}, 0);
  CHECK_EQUAL(log.substr(0, log.find('\n')), "1\tloss = 276");
}

// A child sees the parent's updates, and the decay of rows that they skipped.
void children_see_decayed_rows() {
  Learner learner;
  learner.table.initialize(5, {64});
  learner.model.set_weight_decay_lambda(0.5f);
  const auto meet = meeting_of(2);
  const auto seen = dynet_rs::map_shared<float>(1);
  const pid_t parent = getpid();
  size_t visits = 0;
  learner.on_datum = [&](unsigned) {
    if (getpid() == parent && ++visits <= 2) return;
    meet(0);
    if (getpid() == parent) return;
    ComputationGraph cg;
    *seen = std::max(*seen, as_scalar(lookup(cg, learner.table, 5u).value()));
  };
  run_mp_minibatch_trainer<unsigned>(2, &learner, &learner.trainer, std::vector<unsigned>(5, 0));
  CHECK(*seen > 0 && *seen <= 16);
}

void workers_draw_their_own_random_numbers() {
  Learner learner;
  const auto meet = meeting_of(3);
  const auto draws = dynet_rs::map_shared<float>(6);
  learner.on_datum = [&](unsigned row) {
    meet(row);
    ComputationGraph cg;
    draws.get()[row] = as_scalar(random_normal(cg, {1}).value());
    draws.get()[3 + row] = rand01();
  };
  run_mp_minibatch<unsigned>(3, &learner, {0, 1, 2});
  CHECK_EQUAL(std::set<float>(draws.get(), draws.get() + 6).size(), 6u);
}

void workers_divide_the_processors() {
  const auto threads = [] { return dynet_rs::get<size_t>(dy_get_threads); };
  unsetenv("DYNET_THREADS");
  for (const size_t chosen : {3, 0}) {
    dynet_rs::check(dy_set_threads(chosen));
    const size_t before = threads();
    Learner learner;
    const auto meet = meeting_of(4);
    learner.on_datum = [&](unsigned row) {
      meet(row);
      const bool is_right = chosen ? threads() == chosen : (threads() == 1) == (before < 8);
      DYNET_ARG_CHECK(is_right, "a worker has " << threads() << " threads of " << before)
    };
    run_mp_minibatch<unsigned>(4, &learner, learner.data);
    CHECK_EQUAL(threads(), before);
  }
}

void a_failed_worker_ends_the_run() {
  const pid_t parent = getpid();
  const auto run = [&](bool is_in_parent, std::function<void()> fail) {
    Learner learner;
    const auto meet = meeting_of(2);
    learner.on_datum = [&](unsigned row) {
      meet(row);
      if ((getpid() == parent) == is_in_parent) fail();
    };
    run_multi_process<unsigned>(2, &learner, &learner.trainer, learner.data, learner.data, UINT_MAX, 0, 0);
  };
  const auto refuse = [] { throw std::out_of_range("a bad example"); };
  CHECK_THROWS(std::runtime_error, "worker 1 was killed by signal 9", run(false, [] { raise(SIGKILL); }));
  CHECK_THROWS(std::runtime_error, "worker 1 exited with status 3", run(false, [] { _exit(3); }));
  CHECK_THROWS(std::runtime_error, "worker 1 failed: a bad example", run(false, refuse));
  CHECK_THROWS(std::out_of_range, "a bad example", run(true, refuse));
  CHECK(!has_children());
}

void workers_end_with_a_killed_parent() {
  int ends[2];
  CHECK(pipe(ends) == 0);
  const pid_t parent = fork();
  if (parent == 0) {
    Learner learner;
    const auto meet = meeting_of(3);
    const pid_t self = getpid();
    learner.on_datum = [&](unsigned row) {
      meet(row);
      if (getpid() == self) raise(SIGKILL);
    };
    run_mp_minibatch<unsigned>(3, &learner, learner.data);
    _exit(0);
  }
  close(ends[1]);
  // The pipe ends when the last process that inherited it has gone.
  char byte;
  int status;
  CHECK(read(ends[0], &byte, 1) == 0 && waitpid(parent, &status, 0) == parent && WIFSIGNALED(status));
  close(ends[0]);
}

void any_worker_can_stop_the_run() {
  const pid_t parent = getpid();
  for (const bool is_in_parent : {false, true}) {
    Learner learner;
    const auto meet = meeting_of(2);
    learner.on_datum = [&](unsigned row) {
      meet(row);
      if ((getpid() == parent) == is_in_parent) stop_requested = true;
    };
    check::printed(std::cerr, [&] {
      run_multi_process<unsigned>(2, &learner, &learner.trainer, learner.data, learner.data, UINT_MAX, 0, 0);
    });
    CHECK(stop_requested && learner.saved.empty() && !has_children());
    stop_requested = false;
  }
}

void bad_arguments_are_refused() {
  Learner shared;
  CHECK_THROWS(std::invalid_argument, "at least 1 process", run_mp_minibatch<unsigned>(0, &shared, shared.data));
  CHECK_THROWS(std::invalid_argument, "at least 1 example",
               run_single_process<unsigned>(&shared, &shared.trainer, shared.data, shared.data, 1, 0, 0, 0));
  dy_set_shared_parameters(false);
  Learner own;
  CHECK_THROWS(std::invalid_argument, "need shared parameters", run_mp_minibatch<unsigned>(2, &own, own.data));
  dy_set_shared_parameters(true);
  CHECK_THROWS(std::invalid_argument, "need shared parameters",
               run_mp_minibatch_trainer<unsigned>(2, &own, &own.trainer, own.data));
  run_mp_minibatch_trainer<unsigned>(1, &own, &own.trainer, own.data);
  own.check_passes(1);
}

}  // namespace

int main(int argc, char** argv) {
  initialize(argc, argv, true);
  every_example_counts_once();
  only_the_best_model_is_saved();
  minibatches_add_up();
  one_process_updates_in_batches();
  children_see_decayed_rows();
  workers_draw_their_own_random_numbers();
  workers_divide_the_processors();
  a_failed_worker_ends_the_run();
  workers_end_with_a_killed_parent();
  any_worker_can_stop_the_run();
  bad_arguments_are_refused();
  CHECK_EQUAL(mean({1, 2, 6}), 3);
  CHECK_EQUAL(elapsed_time_string({1, 999999999}, {4, 1}), "2 seconds and 2nseconds");
  return check::status();
}
