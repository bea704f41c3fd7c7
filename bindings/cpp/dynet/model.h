// Collections of parameters.
#ifndef DYNET_PARAMS_H_
#define DYNET_PARAMS_H_

#include <mutex>

#include "dynet/detail/parameters.h"
#include "dynet/param-init.h"

namespace dynet_rs {

// The C++ objects for the parameters of one model, so that all its collections list the same ones.
struct Storages {
  std::mutex mutex;
  std::unordered_map<const float*, std::shared_ptr<dynet::ParameterStorageBase>> by_address;

  // The caller holds `mutex`.
  template <class Storage>
  std::shared_ptr<Storage> find(Owned<dy_param> param) {
    auto& known = by_address[get<float*>(dy_param_values_pointer, param.get())];
    if (!known) known = std::make_shared<Storage>(std::move(param));
    return std::static_pointer_cast<Storage>(known);
  }
};

}  // namespace dynet_rs

namespace dynet {

// A collection's parameters and those of its sub-collections, in order of creation.
struct ParameterCollectionStorage {
  std::vector<std::shared_ptr<ParameterStorageBase>> all_params;
  std::vector<std::shared_ptr<ParameterStorage>> params;
  std::vector<std::shared_ptr<LookupParameterStorage>> lookup_params;
};

// Copies refer to the same collection.
class ParameterCollection {
 public:
  ParameterCollection() : ParameterCollection(dynet_rs::get<dy_model*>(dy_model_new), nullptr) {}

  // A scale of 0 means Glorot's range.
  Parameter add_parameters(const Dim& dim, float scale = 0, const std::string& name = "", Device* = default_device) {
    if (scale == 0) return add_parameters(dim, ParameterInitGlorot(), name);
    return add_parameters(dim, ParameterInitUniform(scale), name);
  }
  Parameter add_parameters(const Dim& dim, Device* device) { return add_parameters(dim, "", device); }
  Parameter add_parameters(const Dim& dim, const std::string& name, Device* device = default_device) {
    return add_parameters(dim, ParameterInitGlorot(), name, device);
  }
  Parameter add_parameters(const Dim& dim, const ParameterInit& init, const std::string& name = "",
                           Device* = default_device) {
    std::vector<float> values;
    const dy_init start = describe(init, dim, false, values);
    return adopt<ParameterStorage>(
        dynet_rs::get<dy_param*>(dy_model_add_parameter, handle(), name.c_str(), dynet_rs::to_c(dim), &start));
  }

  LookupParameter add_lookup_parameters(unsigned rows, const Dim& dim, const std::string& name = "",
                                        Device* device = default_device) {
    return add_lookup_parameters(rows, dim, ParameterInitGlorot(true), name, device);
  }
  LookupParameter add_lookup_parameters(unsigned rows, const Dim& dim, const ParameterInit& init,
                                        const std::string& name = "", Device* = default_device) {
    Dim all = dim;
    all.add_dim(rows);
    std::vector<float> values;
    const dy_init start = describe(init, all, true, values);
    return adopt<LookupParameterStorage>(
        dynet_rs::get<dy_param*>(dy_model_add_lookup_table, handle(), name.c_str(), rows, dynet_rs::to_c(dim), &start));
  }

  ParameterCollection add_subcollection(const std::string& name = "") {
    return adopt_subcollection(dynet_rs::get<dy_model*>(dy_model_add_subcollection, handle(), name.c_str()));
  }

  std::string get_fullname() const { return dy_model_name(handle()); }

  const std::vector<std::shared_ptr<ParameterStorage>>& parameters_list() const { return get_storage().params; }
  const std::vector<std::shared_ptr<LookupParameterStorage>>& lookup_parameters_list() const {
    return get_storage().lookup_params;
  }

  ParameterCollectionStorage& get_storage() { return catch_up(); }
  const ParameterCollectionStorage& get_storage() const { return catch_up(); }

  dy_model* handle() const { return state_->handle.get(); }

  // Takes over the handle of a sub-collection that the C API added to this collection.
  ParameterCollection adopt_subcollection(dy_model* subcollection) const { return {subcollection, state_->storages}; }

 private:
  struct State {
    dynet_rs::Owned<dy_model> handle;
    std::shared_ptr<dynet_rs::Storages> storages;
    ParameterCollectionStorage lists;
  };

  ParameterCollection(dy_model* model, std::shared_ptr<dynet_rs::Storages> storages) {
    dynet_rs::Owned<dy_model> owned(model);
    state_ = std::make_shared<State>();
    state_->handle = std::move(owned);
    state_->storages = storages ? std::move(storages) : std::make_shared<dynet_rs::Storages>();
  }

  // A user's initialiser runs before the parameter is added, so that its failure adds nothing.
  static dy_init describe(const ParameterInit& init, const Dim& dim, bool is_table, std::vector<float>& values) {
    dy_init start{};
    if (init.describe(is_table, start)) return start;
    values.resize(dim.size());
    Tensor tensor(dim, values.data(), dynet_rs::cpu(), DeviceMempool::PS);
    init.initialize_params(tensor);
    start.kind = DY_INIT_VALUES;
    start.values = values.data();
    start.count = values.size();
    return start;
  }

  template <class Storage>
  std::shared_ptr<Storage> adopt(dy_param* param) {
    dynet_rs::Owned<dy_param> owned(param);
    catch_up();
    const std::lock_guard<std::mutex> lock(state_->storages->mutex);
    return state_->storages->find<Storage>(std::move(owned));
  }

  // Lists the parameters that sub-collections and the library have added meanwhile.
  ParameterCollectionStorage& catch_up() const {
    dynet_rs::Storages& storages = *state_->storages;
    ParameterCollectionStorage& lists = state_->lists;
    const std::lock_guard<std::mutex> lock(storages.mutex);
    for (size_t next = lists.all_params.size(), end = dy_model_param_count(handle()); next < end; ++next) {
      dynet_rs::Owned<dy_param> param(dynet_rs::get<dy_param*>(dy_model_param_at, handle(), next));
      if (dy_param_rows(param.get())) {
        lists.lookup_params.push_back(storages.find<LookupParameterStorage>(std::move(param)));
        lists.all_params.push_back(lists.lookup_params.back());
      } else {
        lists.params.push_back(storages.find<ParameterStorage>(std::move(param)));
        lists.all_params.push_back(lists.params.back());
      }
    }
    return lists;
  }

  std::shared_ptr<State> state_;
};

class Model : public ParameterCollection {};

}  // namespace dynet

#endif
