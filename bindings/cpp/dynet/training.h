// Trainers.
#ifndef DYNET_TRAINING_H_
#define DYNET_TRAINING_H_

#include "dynet/model.h"

namespace dynet {

// The public fields may change between updates.
struct Trainer {
  virtual ~Trainer() = default;

  virtual void update() {
    options_.learning_rate = learning_rate;
    options_.clipping = clipping_enabled;
    options_.clip_threshold = clip_threshold;
    options_.sparse_updates = sparse_updates_enabled;
    dynet_rs::check(dy_trainer_set_options(handle_.get(), &options_));
    dynet_rs::get<double>(dy_trainer_update, handle_.get());
  }

  virtual void restart() { dynet_rs::check(dy_trainer_restart(handle_.get())); }

  real learning_rate;
  bool clipping_enabled = true;
  real clip_threshold = 5;
  bool sparse_updates_enabled = true;

 protected:
  Trainer(ParameterCollection& model, int32_t method, real rate)
      : learning_rate(rate),
        handle_(dynet_rs::get<dy_trainer*>(dy_trainer_new, model.handle(), method), dy_trainer_free),
        options_(dynet_rs::get<dy_trainer_options>(dy_trainer_get_options, handle_.get())) {}

  std::shared_ptr<dy_trainer> handle_;
  dy_trainer_options options_;
};

struct SimpleSGDTrainer : Trainer {
  explicit SimpleSGDTrainer(ParameterCollection& model, real rate = 0.1f) : Trainer(model, DY_SGD, rate) {}
};

struct AdamTrainer : Trainer {
  explicit AdamTrainer(ParameterCollection& model, float rate = 0.001f, float beta1 = 0.9f, float beta2 = 0.999f,
                       float epsilon = 1e-8f)
      : Trainer(model, DY_ADAM, rate) {
    options_.beta1 = beta1;
    options_.beta2 = beta2;
    options_.epsilon = epsilon;
  }
};

}  // namespace dynet

#endif
