// The initial values of parameters.
#ifndef DYNET_PARAM_INIT_H_
#define DYNET_PARAM_INIT_H_

#include <typeinfo>

#include "dynet/tensor.h"

namespace dynet {

struct ParameterInit {
  virtual ~ParameterInit() = default;
  virtual void initialize_params(Tensor& values) const = 0;

  // Returns whether the library can fill a new parameter or table by itself, and if so, sets the `dy_init` to say how.
  // Otherwise `initialize_params` fills a copy, before the parameter is added.
  virtual bool describe(bool /*is_table*/, dy_init&) const { return false; }
};

}  // namespace dynet

namespace dynet_rs {

// Replaces all of a tensor by what `fill` makes from its shape, a pointer and a count. A failure changes nothing.
template <class Fill>
void refill(const dynet::Tensor& tensor, Fill fill) {
  std::vector<float> values(tensor.d.size());
  check(fill(to_c(tensor.d), values.data(), values.size()));
  write(tensor, 0, values.data(), values.size());
}

// `Self` is the class that derives from this directly.
template <class Self>
class BuiltInInit : public dynet::ParameterInit {
 public:
  void initialize_params(dynet::Tensor& values) const override {
    const dy_init init = settings();
    refill(values, [&](const dy_shape* shape, float* to, size_t count) {
      return dy_init_fill(&init, shape, skips_last_axis_, to, count);
    });
  }

  bool describe(bool is_table, dy_init& init) const override {
    init = settings();
    return is_built_in() && (kind_ != DY_INIT_GLOROT || is_table == skips_last_axis_);
  }

 protected:
  explicit BuiltInInit(int32_t kind, float a = 0, float b = 0, bool skips_last_axis = false)
      : kind_(kind), a_(a), b_(b), skips_last_axis_(skips_last_axis) {}
  explicit BuiltInInit(std::vector<float> values) : BuiltInInit(DY_INIT_VALUES) { values_ = std::move(values); }

 private:
  dy_init settings() const { return {kind_, a_, b_, values_.data(), values_.size()}; }

  // A user's subclass may have overridden `initialize_params`.
  bool is_built_in() const {
#ifdef __GXX_RTTI
    return typeid(*this) == typeid(Self);
#else
    return false;
#endif
  }

  int32_t kind_;
  float a_, b_;
  bool skips_last_axis_;
  std::vector<float> values_;
};

}  // namespace dynet_rs

namespace dynet {

struct ParameterInitNormal : dynet_rs::BuiltInInit<ParameterInitNormal> {
  ParameterInitNormal(float mean = 0, float variance = 1) : BuiltInInit(DY_INIT_NORMAL, mean, std::sqrt(variance)) {}
};

struct ParameterInitUniform : dynet_rs::BuiltInInit<ParameterInitUniform> {
  ParameterInitUniform(float scale) : ParameterInitUniform(-scale, scale) {}
  // The ends may come in either order.
  ParameterInitUniform(float left, float right)
      : BuiltInInit(DY_INIT_UNIFORM, right < left ? right : left, right < left ? left : right) {
    if (left == right) throw std::domain_error("ParameterInitUniform: the range is empty");
  }
};

struct ParameterInitConst : dynet_rs::BuiltInInit<ParameterInitConst> {
  ParameterInitConst(float value) : BuiltInInit(DY_INIT_CONSTANT, value) {}
};

struct ParameterInitIdentity : dynet_rs::BuiltInInit<ParameterInitIdentity> {
  ParameterInitIdentity() : BuiltInInit(DY_INIT_IDENTITY) {}
};

// With `is_lookup`, the last axis does not count toward the range.
struct ParameterInitGlorot : dynet_rs::BuiltInInit<ParameterInitGlorot> {
  ParameterInitGlorot(bool is_lookup = false, float gain = 1) : BuiltInInit(DY_INIT_GLOROT, gain, 0, is_lookup) {}
};

struct ParameterInitSaxe : dynet_rs::BuiltInInit<ParameterInitSaxe> {
  ParameterInitSaxe(float gain = 1) : BuiltInInit(DY_INIT_ORTHOGONAL, gain) {}
};

struct ParameterInitFromVector : dynet_rs::BuiltInInit<ParameterInitFromVector> {
  ParameterInitFromVector(std::vector<float> values) : BuiltInInit(std::move(values)) {}
};

// The file holds exactly as many numbers as the parameter, column-major.
struct ParameterInitFromFile : ParameterInit {
  ParameterInitFromFile(std::string path) : path_(std::move(path)) {}

  void initialize_params(Tensor& values) const override {
    dynet_rs::refill(values, [&](const dy_shape* shape, float* to, size_t count) {
      return dy_init_fill_from_file(path_.c_str(), shape, to, count);
    });
  }

 private:
  std::string path_;
};

}  // namespace dynet

#endif
