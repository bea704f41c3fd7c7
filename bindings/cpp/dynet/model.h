// Collections of parameters.
#ifndef DYNET_PARAMS_H_
#define DYNET_PARAMS_H_

#include <mutex>

#include "dynet/detail/parameters.h"
#include "dynet/param-init.h"
#include "dynet/weight-decay.h"

namespace dynet {

// A collection's parameters and those of its sub-collections, in order of creation.
struct ParameterCollectionStorage {
  explicit ParameterCollectionStorage(dynet_rs::Owned<dy_model> model)
      : weight_decay(L2WeightDecay::of(model.get())), handle_(std::move(model)) {}

  float gradient_l2_norm() const { return static_cast<float>(dynet_rs::get<double>(dy_model_gradient_norm, handle())); }
  // DyNet only prints the norm, and programs that call this would stop learning if it did more.
  // dy_model_project_weights does scale the weights.
  void project_weights(float /*radius*/ = 1) {
    double squares = 0;
    for (const auto& param : all_params) squares += dynet_rs::get<double>(dy_param_squared_norm, param->handle());
    std::cerr << "NORM: " << std::sqrt(squares) << std::endl;
  }
  dy_model* handle() const { return handle_.get(); }

  std::vector<std::shared_ptr<ParameterStorageBase>> all_params;
  std::vector<std::shared_ptr<ParameterStorage>> params;
  std::vector<std::shared_ptr<LookupParameterStorage>> lookup_params;
  L2WeightDecay weight_decay;

 private:
  dynet_rs::Owned<dy_model> handle_;
};

// Copies refer to the same collection. Collections and parameters may be destroyed in any order.
class ParameterCollection {
 public:
  ParameterCollection() : ParameterCollection(default_weight_decay_lambda) {}
  ParameterCollection(float weight_decay) : ParameterCollection(dynet_rs::get<dy_model*>(dy_model_new), nullptr) {
    set_weight_decay_lambda(weight_decay);
  }
  // With no move, a collection is never left empty.
  ParameterCollection(const ParameterCollection&) = default;
  ParameterCollection& operator=(const ParameterCollection&) = default;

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

  // With a negative `weight_decay` it follows this collection's.
  ParameterCollection add_subcollection(const std::string& name = "", float weight_decay = -1) {
    const bool has_own = !(weight_decay < 0);
    const L2WeightDecay checked(has_own ? weight_decay : 0);
    ParameterCollection added =
        adopt_subcollection(dynet_rs::get<dy_model*>(dy_model_add_subcollection, handle(), name.c_str()));
    if (has_own) added.get_weight_decay() = checked;
    return added;
  }

  std::string get_fullname() const { return dy_model_name(handle()); }

  // The number of parameters, leaving out tables.
  size_t size() const { return catch_up().params.size(); }
  // The number of weights.
  size_t parameter_count() const { return count_weights(false); }
  size_t updated_parameter_count() const { return count_weights(true); }

  float gradient_l2_norm() const { return state_->lists.gradient_l2_norm(); }
  void reset_gradient() { dynet_rs::check(dy_model_clear_gradients(handle())); }
  void project_weights(float radius = 1) { state_->lists.project_weights(radius); }

  L2WeightDecay& get_weight_decay() { return state_->lists.weight_decay; }
  float get_weight_decay_lambda() const { return state_->lists.weight_decay.get_lambda(); }
  void set_weight_decay_lambda(float weight_decay) { get_weight_decay().set_lambda(weight_decay); }

  void set_updated_param(const Parameter* p, bool is_trainable) { Parameter(*p).set_updated(is_trainable); }
  void set_updated_lookup_param(const LookupParameter* p, bool is_trainable) {
    LookupParameter(*p).set_updated(is_trainable);
  }
  bool is_updated_param(const Parameter* p) const { return p->is_updated(); }
  bool is_updated_lookup_param(const LookupParameter* p) const { return p->is_updated(); }

  const std::vector<std::shared_ptr<ParameterStorage>>& parameters_list() const {
    return exposed(catch_up().params, state_->params_exposed);
  }
  const std::vector<std::shared_ptr<LookupParameterStorage>>& lookup_parameters_list() const {
    return exposed(catch_up().lookup_params, state_->tables_exposed);
  }
  std::vector<std::shared_ptr<ParameterStorage>> get_parameter_storages() const { return parameters_list(); }
  std::vector<std::shared_ptr<LookupParameterStorage>> get_lookup_parameter_storages() const {
    return lookup_parameters_list();
  }
  std::vector<std::shared_ptr<ParameterStorageBase>> get_parameter_storages_base() const {
    return get_storage().all_params;
  }

  // By full name.
  std::shared_ptr<ParameterStorage> get_parameter_storage(const std::string& name) const {
    return named(name, catch_up().params);
  }
  std::shared_ptr<LookupParameterStorage> get_lookup_parameter_storage(const std::string& name) const {
    return named(name, catch_up().lookup_params);
  }

  ParameterCollectionStorage& get_storage() const {
    parameters_list();
    lookup_parameters_list();
    return state_->lists;
  }

  // The rest is for the other headers, and for programs that mix in the C API.
  dy_model* handle() const { return state_->lists.handle(); }

  // Takes over the handle of a sub-collection that the C API added to this collection.
  ParameterCollection adopt_subcollection(dy_model* subcollection) const { return {subcollection, family_}; }

  // The same for a parameter.
  template <class Storage>
  std::shared_ptr<Storage> adopt(dy_param* param) {
    dynet_rs::Owned<dy_param> owned(param);
    // A reference to a list that the program already holds shows the new parameter too.
    catch_up();
    const std::lock_guard<std::mutex> lock(family_->mutex);
    return storage_for<Storage>(std::move(owned));
  }

  // The lists, up to date with the parameters that sub-collections and the library have added. It exposes nothing.
  ParameterCollectionStorage& catch_up() const {
    ParameterCollectionStorage& lists = state_->lists;
    const std::lock_guard<std::mutex> lock(family_->mutex);
    for (size_t next = lists.all_params.size(), end = dy_model_param_count(handle()); next < end; ++next) {
      dynet_rs::Owned<dy_param> param(dynet_rs::get<dy_param*>(dy_model_param_at, handle(), next));
      if (dy_param_rows(param.get())) {
        lists.lookup_params.push_back(storage_for<LookupParameterStorage>(std::move(param)));
        lists.all_params.push_back(lists.lookup_params.back());
      } else {
        lists.params.push_back(storage_for<ParameterStorage>(std::move(param)));
        lists.all_params.push_back(lists.params.back());
      }
    }
    return lists;
  }

 private:
  struct State {
    explicit State(dynet_rs::Owned<dy_model> model) : lists(std::move(model)) {}

    ParameterCollectionStorage lists;
    std::atomic<size_t> params_exposed{0}, tables_exposed{0};
  };

  // What the collections of one model share, so that they all list the same object for a parameter.
  struct Family {
    ~Family() {
      for (const auto& entry : by_address)
        if (entry.second) entry.second->owner = nullptr;
    }

    std::mutex mutex;
    std::unordered_map<const float*, std::shared_ptr<ParameterStorageBase>> by_address;
    std::unique_ptr<ParameterCollection> root;
  };

  ParameterCollection(dy_model* model, std::shared_ptr<Family> family) : family_(std::move(family)) {
    state_ = std::make_shared<State>(dynet_rs::Owned<dy_model>(model));
    if (family_) return;
    family_ = std::make_shared<Family>();
    family_->root.reset(new ParameterCollection(*this));
    // The family's own copy must not keep the family alive.
    family_->root->family_ = std::shared_ptr<Family>(std::shared_ptr<Family>(), family_.get());
  }

  // A user's initialiser runs before the parameter is added, so that its failure adds nothing.
  static dy_init describe(const ParameterInit& init, const Dim& dim, bool is_table, std::vector<float>& values) {
    dynet_rs::Seeds::follow();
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

  // The caller holds the family's mutex.
  template <class Storage>
  std::shared_ptr<Storage> storage_for(dynet_rs::Owned<dy_param> param) const {
    auto& known = family_->by_address[dynet_rs::get<float*>(dy_param_values_address, param.get())];
    if (!known) {
      known = std::make_shared<Storage>(std::move(param));
      known->owner = family_->root.get();
    }
    return std::static_pointer_cast<Storage>(known);
  }

  template <class List>
  static const List& exposed(const List& list, std::atomic<size_t>& done) {
    for (size_t next = done; next < list.size(); done = ++next) list[next]->expose();
    return list;
  }

  template <class List>
  typename List::value_type named(const std::string& name, const List& list) const {
    for (const auto& storage : list)
      if (storage->name == name) return storage->expose(), storage;
    throw std::runtime_error("there is no " + name + " of that kind in " + get_fullname());
  }

  size_t count_weights(bool only_trainable) const {
    size_t count = 0;
    for (const auto& storage : catch_up().all_params)
      if (!only_trainable || storage->is_updated()) count += storage->size();
    return count;
  }

  std::shared_ptr<State> state_;
  std::shared_ptr<Family> family_;
};

class Model : public ParameterCollection {};

inline void save_dynet_model(std::string filename, ParameterCollection* model) {
  DYNET_ARG_CHECK(model, "save_dynet_model: the model is null")
  const dynet_rs::Owned<dy_saver> saver(dynet_rs::get<dy_saver*>(dy_saver_create, filename.c_str(), DY_FORMAT_TEXT));
  dynet_rs::check(dy_saver_save_model(saver.get(), model->handle(), "/model"));
  dynet_rs::check(dy_saver_close(saver.get()));
}

inline void load_dynet_model(std::string filename, ParameterCollection* model) {
  DYNET_ARG_CHECK(model, "load_dynet_model: the model is null")
  const dynet_rs::Owned<dy_loader> loader(dynet_rs::get<dy_loader*>(dy_loader_open, filename.c_str()));
  dynet_rs::check(dy_loader_populate_model(loader.get(), model->handle(), "/model"));
}

}  // namespace dynet

#endif
