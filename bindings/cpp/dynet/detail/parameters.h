// Handles to parameters and lookup tables.
#ifndef DYNET_RS_PARAMETERS_H_
#define DYNET_RS_PARAMETERS_H_

#include "dynet/detail/storage.h"

namespace dynet_rs {

// A std::shared_ptr that exposes the storage when it is followed.
template <class Storage>
struct StoragePointer : std::shared_ptr<Storage> {
  StoragePointer() {}
  StoragePointer(std::nullptr_t) {}
  StoragePointer(std::shared_ptr<Storage> storage) : std::shared_ptr<Storage>(std::move(storage)) {}

  Storage* get() const { return *this ? &**this : nullptr; }
  Storage* operator->() const { return &**this; }
  Storage& operator*() const {
    unexposed().expose();
    return unexposed();
  }

  Storage& unexposed() const {
    if (!*this) throw std::runtime_error("the parameter is null: it was never added to a collection");
    return *std::shared_ptr<Storage>::get();
  }
};

// What Parameter and LookupParameter share. Copies refer to the same values.
template <class Storage>
struct ParameterHandle {
  Storage& get_storage() const { return *p; }
  std::string get_fullname() const { return p.unexposed().name; }
  dynet::Dim dim() const { return p.unexposed().dim; }

  bool is_updated() const { return p.unexposed().updated; }
  void set_updated(bool is_trainable) { p.unexposed().updated = is_trainable; }

  void zero() { p.unexposed().zero(); }
  void scale(float factor) { p.unexposed().scale_parameters(factor); }
  void scale_gradient(float factor) { p.unexposed().scale_gradient(factor); }
  // Stored values are the real ones: decay has no hidden scale.
  float current_weight_decay() const { return 1; }

  dy_param* handle() const { return p.unexposed().handle(); }

  StoragePointer<Storage> p;
};

}  // namespace dynet_rs

namespace dynet {

struct Parameter : dynet_rs::ParameterHandle<ParameterStorage> {
  Parameter() {}
  Parameter(std::shared_ptr<ParameterStorage> storage) { p = std::move(storage); }

  Tensor* values() { return &p->values; }
  Tensor* gradients() { return &p.unexposed().g; }
  void set_value(const std::vector<float>& from) { p.unexposed().set_value(from); }
  void clip_inplace(float low, float high) { p.unexposed().clip(low, high); }
};

struct LookupParameter : dynet_rs::ParameterHandle<LookupParameterStorage> {
  LookupParameter() {}
  LookupParameter(std::shared_ptr<LookupParameterStorage> storage) { p = std::move(storage); }

  std::vector<Tensor>* values() { return &p->values; }
  void initialize(unsigned row, const std::vector<float>& from) const { p.unexposed().initialize(row, from); }
};

}  // namespace dynet

#endif
