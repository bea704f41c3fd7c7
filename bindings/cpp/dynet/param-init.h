// The initial values of parameters.
#ifndef DYNET_PARAM_INIT_H_
#define DYNET_PARAM_INIT_H_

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

class BuiltInInit : public dynet::ParameterInit {
 public:
  void initialize_params(dynet::Tensor& values) const override {
    dy_init init;
    describe(false, init);
    const Owned<dy_model> model(get<dy_model*>(dy_model_new));
    const Owned<dy_param> param(get<dy_param*>(dy_model_add_parameter, model.get(), "", to_c(values.d), &init));
    write(values, 0, get<float*>(dy_param_values_pointer, param.get()), values.d.size());
  }

  bool describe(bool, dy_init& init) const override {
    init = {kind_, a_, b_, values_.data(), values_.size()};
    return true;
  }

 protected:
  BuiltInInit(int32_t kind, float a, float b, std::vector<float> values = {})
      : kind_(kind), a_(a), b_(b), values_(std::move(values)) {}

 private:
  int32_t kind_;
  float a_, b_;
  std::vector<float> values_;
};

}  // namespace dynet_rs

namespace dynet {

struct ParameterInitNormal : dynet_rs::BuiltInInit {
  ParameterInitNormal(float mean = 0, float variance = 1) : BuiltInInit(DY_INIT_NORMAL, mean, std::sqrt(variance)) {}
};

struct ParameterInitUniform : dynet_rs::BuiltInInit {
  ParameterInitUniform(float scale) : ParameterInitUniform(-scale, scale) {}
  ParameterInitUniform(float low, float high) : BuiltInInit(DY_INIT_UNIFORM, low, high) {
    if (low == high) throw std::domain_error("ParameterInitUniform: the range is empty");
  }
};

struct ParameterInitConst : dynet_rs::BuiltInInit {
  ParameterInitConst(float value) : BuiltInInit(DY_INIT_CONSTANT, value, 0) {}
};

struct ParameterInitGlorot : dynet_rs::BuiltInInit {
  ParameterInitGlorot(bool /*is_lookup*/ = false, float gain = 1) : BuiltInInit(DY_INIT_GLOROT, gain, 0) {}
};

struct ParameterInitFromVector : dynet_rs::BuiltInInit {
  ParameterInitFromVector(std::vector<float> values) : BuiltInInit(DY_INIT_VALUES, 0, 0, std::move(values)) {}
};

}  // namespace dynet

#endif
