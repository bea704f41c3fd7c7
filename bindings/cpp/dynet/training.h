// Trainers. A subclass may change a method's settings between updates. The vectors of shadows are views of the
// library's state, one for each parameter and table.
#ifndef DYNET_TRAINING_H_
#define DYNET_TRAINING_H_

#include "dynet/detail/trainer.h"
#include "dynet/model.h"
#include "dynet/weight-decay.h"

namespace dynet_rs {

// A trainer whose learning rate can follow a triangular cycle.
class CyclingTrainer : public dynet::Trainer {
 protected:
  CyclingTrainer(dynet::ParameterCollection& collection, dy_methods method, float rate)
      : Trainer(collection, method, rate) {}

  void start_cycle(float lowest_rate, float highest_rate, float steps, float decay) {
    e_min = lowest_rate;
    e_max = highest_rate;
    step_size = steps;
    gamma = decay;
    it = 0;
    isCyclical = true;
  }

  void exchange_settings(const Exchange& link) override {
    link(e_min, link.options.cycle_min);
    link(e_max, link.options.cycle_max);
    link(step_size, link.options.cycle_steps);
    link(gamma, link.options.cycle_gamma);
    link(isCyclical, link.options.cyclical);
    link.count(it, link.progress.cycle_position);
  }

  float e_min = 0, e_max = 0, step_size = 0, gamma = 0;
  unsigned it = 0;
  bool isCyclical = false;
};

// Adam and its variants.
class AdamFamily : public dynet::Trainer {
 protected:
  AdamFamily(dynet::ParameterCollection& collection, dy_methods method, float rate, float beta1, float beta2, float eps)
      : Trainer(collection, method, rate), beta_1(beta1), beta_2(beta2), epsilon(eps) {}

  void exchange_settings(const Exchange& link) override {
    link(beta_1, link.options.beta1);
    link(beta_2, link.options.beta2);
    link(epsilon, link.options.epsilon);
  }
  std::vector<Views> moment_views() override { return {{DY_FIRST_MOMENT, &m, &lm}, {DY_SECOND_MOMENT, &v, &lv}}; }

  float beta_1, beta_2, epsilon;
  std::vector<dynet::ShadowParameters> m, v;
  std::vector<dynet::ShadowLookupParameters> lm, lv;
};

// Adam, with the weights first losing `learning_rate * weight_decay` of themselves. DyNet has no such trainer.
struct AdamWTrainer : AdamFamily {
  explicit AdamWTrainer(dynet::ParameterCollection& collection, float rate = 0.001f, float beta1 = 0.9f,
                        float beta2 = 0.999f, float eps = 1e-8f, float decay = 0.01f)
      : AdamFamily(collection, DY_ADAMW, rate, beta1, beta2, eps), weight_decay(decay) {}

  float weight_decay;

 protected:
  void exchange_settings(const Exchange& link) override {
    AdamFamily::exchange_settings(link);
    link(weight_decay, link.options.weight_decay);
  }
};

}  // namespace dynet_rs

namespace dynet {

struct SimpleSGDTrainer : Trainer {
  explicit SimpleSGDTrainer(ParameterCollection& collection, real rate = 0.1f) : Trainer(collection, DY_SGD, rate) {}
};

struct CyclicalSGDTrainer : dynet_rs::CyclingTrainer {
  // DyNet ignores the last argument too.
  explicit CyclicalSGDTrainer(ParameterCollection& collection, float lowest_rate = 0.01f, float highest_rate = 0.1f,
                              float steps = 2000, float decay = 1, float = 0)
      : CyclingTrainer(collection, DY_CYCLICAL_SGD, lowest_rate) {
    start_cycle(lowest_rate, highest_rate, steps, decay);
  }
};

struct MomentumSGDTrainer : Trainer {
  explicit MomentumSGDTrainer(ParameterCollection& collection, real rate = 0.01f, real kept = 0.9f)
      : Trainer(collection, DY_MOMENTUM, rate), momentum(kept) {}

  std::vector<ShadowParameters> vp;
  std::vector<ShadowLookupParameters> vlp;

 protected:
  void exchange_settings(const dynet_rs::Exchange& link) override { link(momentum, link.options.beta1); }
  std::vector<Views> moment_views() override { return {{DY_FIRST_MOMENT, &vp, &vlp}}; }

  real momentum;
};

struct AdagradTrainer : Trainer {
  explicit AdagradTrainer(ParameterCollection& collection, real rate = 0.1f, real eps = 1e-20f)
      : Trainer(collection, DY_ADAGRAD, rate), epsilon(eps) {}

 protected:
  void exchange_settings(const dynet_rs::Exchange& link) override { link(epsilon, link.options.epsilon); }
  std::vector<Views> moment_views() override { return {{DY_FIRST_MOMENT, &vp, &vlp}}; }

  real epsilon;
  std::vector<ShadowParameters> vp;
  std::vector<ShadowLookupParameters> vlp;
};

struct AdadeltaTrainer : Trainer {
  explicit AdadeltaTrainer(ParameterCollection& collection, real eps = 1e-6f, real kept = 0.95f)
      : Trainer(collection, DY_ADADELTA, 1), epsilon(eps), rho(kept) {}

 protected:
  void exchange_settings(const dynet_rs::Exchange& link) override {
    link(epsilon, link.options.epsilon);
    link(rho, link.options.beta2);
  }
  std::vector<Views> moment_views() override { return {{DY_FIRST_MOMENT, &hg, &hlg}, {DY_SECOND_MOMENT, &hd, &hld}}; }

  real epsilon, rho;
  std::vector<ShadowParameters> hg, hd;
  std::vector<ShadowLookupParameters> hlg, hld;
};

struct RMSPropTrainer : Trainer {
  explicit RMSPropTrainer(ParameterCollection& collection, real rate = 0.1f, real eps = 1e-20f, real kept = 0.95f)
      : Trainer(collection, DY_RMSPROP, rate), epsilon(eps), rho(kept) {}

 protected:
  void exchange_settings(const dynet_rs::Exchange& link) override {
    link(epsilon, link.options.epsilon);
    link(rho, link.options.beta2);
  }
  std::vector<Views> moment_views() override { return {{DY_FIRST_MOMENT, &hmsg, &hlmsg}}; }

  real epsilon, rho;
  std::vector<ShadowParameters> hmsg;
  std::vector<ShadowLookupParameters> hlmsg;
};

struct AdamTrainer : dynet_rs::AdamFamily {
  explicit AdamTrainer(ParameterCollection& collection, float rate = 0.001f, float beta1 = 0.9f, float beta2 = 0.999f,
                       float eps = 1e-8f)
      : AdamFamily(collection, DY_ADAM, rate, beta1, beta2, eps) {}
};

struct AmsgradTrainer : dynet_rs::AdamFamily {
  explicit AmsgradTrainer(ParameterCollection& collection, float rate = 0.001f, float beta1 = 0.9f,
                          float beta2 = 0.999f, float eps = 1e-8f)
      : AdamFamily(collection, DY_AMSGRAD, rate, beta1, beta2, eps) {}

 protected:
  std::vector<Views> moment_views() override {
    std::vector<Views> views = AdamFamily::moment_views();
    views.push_back({DY_THIRD_MOMENT, &vhat, &lvhat});
    return views;
  }

  std::vector<ShadowParameters> vhat;
  std::vector<ShadowLookupParameters> lvhat;
};

// Exponentiated gradient: the magnitudes of each parameter, and of each row of a table, sum to 1.
struct EGTrainer : dynet_rs::CyclingTrainer {
  // DyNet ignores the last argument too.
  explicit EGTrainer(ParameterCollection& collection, real rate = 0.1f, real kept = 0.9f, real = 0)
      : CyclingTrainer(collection, DY_EXPONENTIATED_GRADIENT, rate), momentum(kept) {}

  void enableCyclicalLR(float lowest_rate = 0.01f, float highest_rate = 0.1f, float steps = 2000, float decay = 0) {
    start_cycle(lowest_rate, highest_rate, steps, decay);
  }

 private:
  ShadowParameters scratch_{Dim({1}), dynet_rs::cpu(), nullptr};

 protected:
  void exchange_settings(const dynet_rs::Exchange& link) override {
    CyclingTrainer::exchange_settings(link);
    link(momentum, link.options.beta1);
  }
  std::vector<Views> moment_views() override { return {{DY_FIRST_MOMENT, &hp, &hlp}}; }

  real momentum;
  std::vector<ShadowParameters> hp;
  std::vector<ShadowLookupParameters> hlp;
  // DyNet's scratch values, which stay 0 here.
  Tensor zeg = scratch_.h, meg = scratch_.h;
};

}  // namespace dynet

#endif
