// The rate of weight decay.
#ifndef DYNET_WEIGHT_DECAY_H
#define DYNET_WEIGHT_DECAY_H

#include "dynet/detail/core.h"

namespace dynet {

// One that belongs to a collection stands for that collection's rate. Its scale is always 1, because decay changes the
// stored values. One that a program makes keeps a scale of its own, and affects no parameter.
struct L2WeightDecay {
  explicit L2WeightDecay(float lambda = 1e-6f) { set_lambda(lambda); }

  // It must not outlive the handle.
  static L2WeightDecay of(dy_model* collection) {
    L2WeightDecay decay;
    decay.collection_ = collection;
    return decay;
  }

  L2WeightDecay(const L2WeightDecay&) = default;
  // Assigning to a collection's sets the collection's rate.
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): that changes nothing.
  L2WeightDecay& operator=(const L2WeightDecay& other) {
    if (!collection_) {
      collection_ = other.collection_;
      scale_ = other.scale_;
      lambda_ = other.lambda_;
    } else if (collection_ != other.collection_) {
      set_lambda(other.get_lambda());
    }
    return *this;
  }

  void set_lambda(float lambda) {
    DYNET_RS_THROW_IF(!(lambda >= 0 && lambda < 1), std::domain_error,
                      "set_lambda: weight decay must be at least 0 and below 1, not " << lambda)
    if (collection_) dynet_rs::check(dy_model_set_weight_decay(collection_, lambda));
    lambda_ = lambda;
  }
  float get_lambda() const { return collection_ ? dy_model_weight_decay(collection_) : lambda_; }

  // Decays as that many updates would.
  void update_weight_decay(unsigned updates = 1) {
    if (!collection_) scale_ *= kept(lambda_, updates);
    for (size_t next = 0, end = dy_model_param_count(collection_); next < end; ++next) {
      const dynet_rs::Owned<dy_param> param(dynet_rs::get<dy_param*>(dy_model_param_at, collection_, next));
      if (!dy_param_is_trainable(param.get())) continue;
      dynet_rs::check(dy_param_scale(param.get(), kept(dy_param_weight_decay(param.get()), updates)));
    }
  }

  float current_weight_decay() const { return scale_; }
  bool parameters_need_rescaled() const { return scale_ < 0.25f; }
  void reset_weight_decay() { scale_ = 1; }

 private:
  static float kept(float lambda, unsigned updates) { return static_cast<float>(std::pow(1.0 - lambda, updates)); }

  dy_model* collection_ = nullptr;
  float scale_ = 1;
  float lambda_ = 0;
};

}  // namespace dynet

#endif
