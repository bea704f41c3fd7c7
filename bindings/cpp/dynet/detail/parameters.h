// Parameters and lookup tables, and the views of their memory.
#ifndef DYNET_RS_PARAMETERS_H_
#define DYNET_RS_PARAMETERS_H_

#include "dynet/tensor.h"

namespace dynet_rs {

// Stands for a public `bool` whose value the library keeps.
class Trainable {
 public:
  explicit Trainable(dy_param* param) : param_(param) {}
  Trainable(const Trainable&) = default;
  operator bool() const { return dy_param_is_trainable(param_); }
  Trainable& operator=(const Trainable& other) { return *this = static_cast<bool>(other); }
  Trainable& operator=(bool is_trainable) {
    check(dy_param_set_trainable(param_, is_trainable));
    return *this;
  }

 private:
  dy_param* param_;
};

}  // namespace dynet_rs

namespace dynet {

class ParameterCollection;

struct ParameterStorageBase {
  virtual ~ParameterStorageBase() = default;

  bool is_updated() const { return updated; }
  size_t size() const { return values_.size; }
  // Sets the gradient to zero.
  void clear() { dynet_rs::check(dy_param_clear_gradient(handle())); }

  dy_param* handle() const { return handle_.get(); }

  std::string name;
  // Of a parameter, or of one row of a table.
  Dim dim;
  dynet_rs::Trainable updated;
  Device* device;

 protected:
  explicit ParameterStorageBase(dynet_rs::Owned<dy_param> param)
      : name(dy_param_name(param.get())), updated(param.get()), device(dynet_rs::cpu()), handle_(std::move(param)) {
    dynet_rs::check(dy_param_shape(handle(), dynet_rs::to_c(&dim)));
    values_ = {handle(), dynet_rs::get<float*>(dy_param_values_pointer, handle()), dim.size(), false};
    gradient_ = {handle(), dynet_rs::get<float*>(dy_param_gradient_pointer, handle()), dim.size(), true};
  }

  Tensor view(const dynet_rs::Backing& backing, size_t row = 0) const {
    Tensor tensor(dim, backing.start + row * dim.size(), device, DeviceMempool::PS);
    tensor.backing = &backing;
    return tensor;
  }

  dynet_rs::Backing values_, gradient_;

 private:
  dynet_rs::Owned<dy_param> handle_;
};

struct ParameterStorage : ParameterStorageBase {
  explicit ParameterStorage(dynet_rs::Owned<dy_param> param)
      : ParameterStorageBase(std::move(param)), values(view(values_)), g(view(gradient_)) {}

  void set_value(const std::vector<float>& from) { TensorTools::set_elements(values, from); }

  Tensor values, g;
};

struct LookupParameterStorage : ParameterStorageBase {
  explicit LookupParameterStorage(dynet_rs::Owned<dy_param> table)
      : ParameterStorageBase(std::move(table)), all_dim(dim), all_values(view(values_)), all_grads(view(gradient_)) {
    // The number of rows stays in the slot past the last axis, where programs read it.
    const unsigned rows = dim.d[--dim.nd];
    values.reserve(rows);
    grads.reserve(rows);
    for (unsigned row = 0; row < rows; ++row) {
      values.push_back(view(values_, row));
      grads.push_back(view(gradient_, row));
    }
  }

  void initialize(unsigned row, const std::vector<float>& from) {
    DYNET_ARG_CHECK(row < values.size() && from.size() == dim.size(),
                    "initialize: " << from.size() << " values do not make row " << row << " of " << name << all_dim)
    TensorTools::set_elements(values[row], from);
  }

  Dim all_dim;
  Tensor all_values, all_grads;
  std::vector<Tensor> values, grads;
};

}  // namespace dynet

namespace dynet_rs {

// What Parameter and LookupParameter share. Copies refer to the same values.
template <class Storage>
struct ParameterHandle {
  Storage& get_storage() const {
    if (!p) throw std::runtime_error("the parameter is null: it was never added to a collection");
    return *p;
  }

  dy_param* handle() const { return get_storage().handle(); }
  std::string get_fullname() const { return get_storage().name; }
  dynet::Dim dim() const { return get_storage().dim; }
  bool is_updated() const { return get_storage().updated; }
  void set_updated(bool is_trainable) { get_storage().updated = is_trainable; }
  // Stored values are the real ones: decay has no hidden scale.
  float current_weight_decay() const { return 1; }

  std::shared_ptr<Storage> p;
};

}  // namespace dynet_rs

namespace dynet {

struct Parameter : dynet_rs::ParameterHandle<ParameterStorage> {
  Parameter() {}
  Parameter(std::shared_ptr<ParameterStorage> storage) { p = std::move(storage); }

  Tensor* values() { return &get_storage().values; }
  Tensor* gradients() { return &get_storage().g; }
  void set_value(const std::vector<float>& from) { get_storage().set_value(from); }
};

struct LookupParameter : dynet_rs::ParameterHandle<LookupParameterStorage> {
  LookupParameter() {}
  LookupParameter(std::shared_ptr<LookupParameterStorage> storage) { p = std::move(storage); }

  std::vector<Tensor>* values() { return &get_storage().values; }
  void initialize(unsigned row, const std::vector<float>& from) const { get_storage().initialize(row, from); }
};

}  // namespace dynet

#endif
