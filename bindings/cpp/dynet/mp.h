// Asynchronous training on forked processes that share the parameters. Start with `initialize(argc, argv, true)`.
#ifndef DYNET_MP_H_
#define DYNET_MP_H_

#include <ctime>

#include "dynet/detail/workers.h"
#include "dynet/dict.h"
#include "dynet/dynet.h"
#include "dynet/expr.h"
#include "dynet/lstm.h"
#include "dynet/training.h"

// DyNet's header brings this namespace, and programs name it in a `using` without needing anything from it.
namespace boost {
namespace interprocess {}
}  // namespace boost

namespace dynet {
namespace mp {

// Set it in a signal handler or a learner, and training stops after the examples under way.
DYNET_RS_GLOBAL bool stop_requested = false;

// D is an example, and S is what is summed over them, such as a loss. S needs `+=`, `<` and `<<`. It crosses between
// processes as bytes, so it must own no memory.
template <class D, class S>
class ILearner {
 public:
  virtual ~ILearner() {}
  // With `learn`, it also runs the backward pass.
  virtual S LearnFromDatum(const D& datum, bool learn) = 0;
  virtual void SaveModel() = 0;
};

inline real sum_values(const std::vector<real>& values) {
  return static_cast<real>(std::accumulate(values.begin(), values.end(), 0.0));
}

inline real mean(const std::vector<real>& values) { return sum_values(values) / static_cast<real>(values.size()); }

inline std::string elapsed_time_string(const timespec& start, const timespec& end) {
  const long long second = 1000000000, nanos = (end.tv_sec - start.tv_sec) * second + end.tv_nsec - start.tv_nsec;
  return std::to_string(nanos / second) + " seconds and " + std::to_string(nanos % second) + "nseconds";
}

}  // namespace mp
}  // namespace dynet

namespace dynet_rs {

inline bool is_stop_requested() { return *static_cast<volatile bool*>(&dynet::mp::stop_requested); }

inline std::vector<size_t> first_numbers(size_t count) {
  std::vector<size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Processes that take examples from one queue. The caller's is worker 0 and makes the updates, so the trainer's state
// is where `SaveModel` and the rest of the program can see it.
template <class D, class S>
class Workers {
 public:
  Workers(unsigned count, dynet::mp::ILearner<D, S>* learner, dynet::Trainer* trainer, const std::vector<D>& train,
          const std::vector<D>& dev)
      : learner_(learner), trainer_(trainer), train_(train), dev_(dev), order_(map_shared<size_t>(train.size())) {
    DYNET_ARG_CHECK(count > 0, "training needs at least 1 process")
    DYNET_ARG_CHECK(learner, "the learner is null")
    DYNET_ARG_CHECK(count == 1 || are_parameters_shared(),
                    "several processes need shared parameters: call initialize(argc, argv, true) before making the "
                    "model, which must be on the CPU")
    std::iota(order(), order() + train.size(), 0);
    children_.start(count - 1, [this](const Channel& parent) { serve(parent); });
  }

  // The order of the training examples. Change it only between runs.
  size_t* order() const { return order_.get(); }

  // The sum over some training examples, or over development examples. A `report_frequency` of 0 prints nothing.
  S run(bool is_training, size_t begin, size_t end, unsigned report_frequency) {
    const Job job{is_training, end};
    queue_->next = begin;
    for (size_t child = 0; child < children_.size(); ++child) children_.send(child, &job, sizeof job);
    S total = S(), recent = S();
    size_t done = 0, position;
    while (children_.check_on_all(), take(job, position)) {
      S loss = visit(job, position);
      total += loss;
      recent += loss;
      update();
      if (report_frequency == 0 || ++done % report_frequency != 0) continue;
      std::cerr << (is_training ? "train" : "dev") << " loss: " << recent << std::endl;
      recent = S();
    }
    for (size_t child = 0; child < children_.size(); ++child) {
      alignas(S) char bytes[sizeof(S)];
      children_.receive(child, bytes, sizeof bytes);
      total += *static_cast<S*>(static_cast<void*>(bytes));
    }
    update();
    if (queue_->is_stopping) dynet::mp::stop_requested = true;
    return total;
  }

 private:
  struct Job {
    size_t is_training, end;
  };
  struct Queue {
    std::atomic<size_t> next;
    std::atomic<bool> has_gradient, is_stopping;
  };

  bool are_parameters_shared() const {
    if (trainer_ && trainer_->model) return dy_model_is_shared(trainer_->model->handle());
    return dy_model_is_shared(Owned<dy_model>(get<dy_model*>(dy_model_new)).get());
  }

  void serve(const Channel& parent) {
    pollfd watched = parent.watch();
    for (Job job; parent.receive(&job, sizeof job);) {
      S total = S();
      for (size_t position; poll(&watched, 1, 0) <= 0 && take(job, position);) {
        S loss = visit(job, position);
        total += loss;
      }
      parent.send(&total, sizeof total);
    }
  }

  bool take(const Job& job, size_t& position) {
    if (is_stop_requested()) queue_->is_stopping = true;
    return !queue_->is_stopping && (position = queue_->next++) < job.end;
  }

  S visit(const Job& job, size_t position) {
    if (!job.is_training) return learner_->LearnFromDatum(dev_[position], false);
    S loss = learner_->LearnFromDatum(train_[order()[position]], true);
    queue_->has_gradient = true;
    return loss;
  }

  void update() {
    if (trainer_ && queue_->has_gradient.exchange(false)) trainer_->update();
  }

  dynet::mp::ILearner<D, S>* learner_;
  dynet::Trainer* trainer_;
  const std::vector<D>& train_;
  const std::vector<D>& dev_;
  std::shared_ptr<size_t> order_;
  std::shared_ptr<Queue> queue_ = map_shared<Queue>(1);
  Children children_;
};

// Shuffles `order` for each epoch, and passes stretches of it to `train`, with a function from a position to the epochs
// done there. After each, it saves the model if `evaluate` gives the best loss so far, or `has_dev` is off.
template <class D, class S, class Train, class Evaluate>
void run_epochs(dynet::mp::ILearner<D, S>* learner, size_t* order, size_t count, bool has_dev, unsigned epochs,
                unsigned dev_frequency, Train train, Evaluate evaluate) {
  S best = S();
  bool has_best = false;
  for (unsigned epoch = 0; epoch < epochs && count > 0 && !is_stop_requested(); ++epoch) {
    std::shuffle(order, order + count, random_engine());
    const auto progress = [=](size_t done) { return epoch + static_cast<double>(done) / static_cast<double>(count); };
    for (size_t begin = 0, end; begin < count && !is_stop_requested(); begin = end) {
      end = dev_frequency ? std::min(count, begin + dev_frequency) : count;
      train(begin, end, progress);
      if (has_dev && !is_stop_requested()) {
        S loss = evaluate();
        // The loss of a part of the data must not pass for the best.
        if (is_stop_requested()) return;
        const bool is_best = !has_best || loss < best;
        std::cerr << progress(end) << "\tdev loss = " << loss << (is_best ? " (New best!)" : "") << std::endl;
        if (!is_best) continue;
        best = loss;
        has_best = true;
      }
      if (!is_stop_requested()) learner->SaveModel();
    }
  }
}

using EpochProgress = std::function<double(size_t)>;

}  // namespace dynet_rs

namespace dynet {
namespace mp {

// Trains on `num_children` processes, this one included, and evaluates after every `dev_frequency` examples, or with 0
// after every epoch. It throws if a process fails or is killed.
template <class D, class S>
void run_multi_process(unsigned num_children, ILearner<D, S>* learner, Trainer* trainer,
                       const std::vector<D>& train_data, const std::vector<D>& dev_data, unsigned num_iterations,
                       unsigned dev_frequency, unsigned report_frequency) {
  dynet_rs::Workers<D, S> workers(num_children, learner, trainer, train_data, dev_data);
  const auto train = [&](size_t begin, size_t end, const dynet_rs::EpochProgress& progress) {
    const auto start = std::chrono::steady_clock::now();
    S loss = workers.run(true, begin, end, report_frequency);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    std::cerr << progress(end) << "\tloss = " << loss << " (" << seconds.count() << "s)" << std::endl;
  };
  dynet_rs::run_epochs(learner, workers.order(), train_data.size(), !dev_data.empty(), num_iterations, dev_frequency,
                       train, [&] { return workers.run(false, 0, dev_data.size(), report_frequency); });
}

// The same in this process alone, with an update after every `batch_size` examples.
template <class D, class S>
void run_single_process(ILearner<D, S>* learner, Trainer* trainer, const std::vector<D>& train_data,
                        const std::vector<D>& dev_data, unsigned num_iterations, unsigned dev_frequency,
                        unsigned report_frequency, unsigned batch_size) {
  DYNET_ARG_CHECK(batch_size > 0, "a batch needs at least 1 example")
  dynet_rs::Workers<D, S> alone(1, learner, nullptr, train_data, dev_data);
  size_t seen = 0;
  const auto train = [&](size_t begin, size_t end, const dynet_rs::EpochProgress& progress) {
    S recent = S();
    for (size_t next = begin; next < end && !dynet_rs::is_stop_requested(); ++next) {
      S loss = alone.run(true, next, next + 1, 0);
      recent += loss;
      if (++seen % batch_size == 0 && trainer) trainer->update();
      if (report_frequency == 0 || (next + 1) % report_frequency != 0) continue;
      std::cerr << progress(next + 1) << "\tloss = " << recent << std::endl;
      recent = S();
    }
  };
  dynet_rs::run_epochs(learner, alone.order(), train_data.size(), !dev_data.empty(), num_iterations, dev_frequency,
                       train, [&] { return alone.run(false, 0, dev_data.size(), 0); });
}

// One pass over `data` on `num_children` processes, with updates along the way unless `trainer` is null.
template <class D, class S>
S run_mp_minibatch_trainer(unsigned num_children, ILearner<D, S>* learner, Trainer* trainer,
                           const std::vector<D>& data) {
  return dynet_rs::Workers<D, S>(num_children, learner, trainer, data, data).run(true, 0, data.size(), 0);
}

// Adds the gradients of all of `data` to the model's. The caller makes the update.
template <class D, class S>
S run_mp_minibatch(unsigned num_children, ILearner<D, S>* learner, const std::vector<D>& data) {
  return run_mp_minibatch_trainer(num_children, learner, nullptr, data);
}

// One pass in this process, with an update after each example. If `trainer` is null, it only evaluates.
template <class D, class S>
S run_sp_minibatch_trainer(ILearner<D, S>* learner, Trainer* trainer, const std::vector<D>& data) {
  return dynet_rs::Workers<D, S>(1, learner, trainer, data, data).run(trainer != nullptr, 0, data.size(), 0);
}

}  // namespace mp
}  // namespace dynet

#endif
