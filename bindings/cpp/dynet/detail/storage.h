// The memory of parameters and lookup tables.
#ifndef DYNET_RS_STORAGE_H_
#define DYNET_RS_STORAGE_H_

#include "dynet/tensor.h"

namespace dynet_rs {

// Stands for a public `bool` whose value the library keeps.
template <bool (*Get)(const dy_param*), dy_error* (*Set)(dy_param*, bool)>
class Flag {
 public:
  explicit Flag(dy_param* param) : param_(param) {}
  Flag(const Flag&) = default;
  operator bool() const { return Get(param_); }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): that changes nothing.
  Flag& operator=(const Flag& other) { return *this = static_cast<bool>(other); }
  Flag& operator=(bool value) {
    check(Set(param_, value));
    return *this;
  }

 private:
  dy_param* param_;
};

// Tells trainers that part of a gradient was written through a pointer.
inline dy_error* mark_gradient(dy_param* param, size_t start, size_t count) {
  const std::vector<float> zeros(count);
  return dy_param_add_to_gradient(param, start, zeros.data(), count);
}

// Trainers skip a gradient that is not marked. Only clearing it takes the mark away.
inline dy_error* mark_whole_gradient(dy_param* param, bool is_marked) {
  return is_marked ? mark_gradient(param, 0, to_dim(get<dy_shape>(dy_param_shape, param)).size()) : nullptr;
}

// Programs set `nonzero_grad` for a table after they have listed its rows one by one.
inline dy_error* mark_unless_table(dy_param* param, bool is_marked) {
  return mark_whole_gradient(param, is_marked && dy_param_rows(param) == 0);
}

// Reads like the std::unordered_set of the rows of a table that have a gradient.
class TouchedRows {
 public:
  using const_iterator = std::unordered_set<unsigned>::const_iterator;

  TouchedRows(dy_param* table, size_t row_size) : table_(table), row_size_(row_size) {}

  operator const std::unordered_set<unsigned>&() const { return rows(); }
  size_t size() const { return get<size_t>(dy_param_touched_rows, table_, nullptr, 0u); }
  bool empty() const { return size() == 0; }
  size_t count(unsigned row) const { return rows().count(row); }
  const_iterator find(unsigned row) const { return rows().find(row); }
  const_iterator begin() const { return rows().begin(); }
  const_iterator end() const { return rows_.end(); }
  void insert(unsigned row) { check(mark_gradient(table_, row * row_size_, row_size_)); }
  // The rows lose their gradients too. A gradient that the table got as a whole stays.
  void clear() {
    if (!dy_param_has_dense_gradient(table_)) check(dy_param_clear_gradient(table_));
  }

 private:
  // The set is rebuilt only if it has changed, so that iterators stay valid.
  const std::unordered_set<unsigned>& rows() const {
    std::vector<uint32_t> latest(size());
    latest.resize(std::min(latest.size(), get<size_t>(dy_param_touched_rows, table_, latest.data(), latest.size())));
    if (latest != listed_) rows_ = {latest.begin(), latest.end()};
    listed_.swap(latest);
    return rows_;
  }

  dy_param* table_;
  size_t row_size_;
  mutable std::vector<uint32_t> listed_;
  mutable std::unordered_set<unsigned> rows_;
};

}  // namespace dynet_rs

namespace dynet {

class ParameterCollection;

struct ParameterStorageBase {
  virtual ~ParameterStorageBase() = default;

  size_t size() const { return values_.size; }
  bool is_updated() const { return updated; }
  bool has_grad() const { return nonzero_grad; }

  void scale_parameters(float factor) { dynet_rs::check(dy_param_scale(handle(), factor)); }
  void scale_gradient(float factor) { dynet_rs::check(dy_param_scale_gradient(handle(), factor)); }
  void clip(float low, float high) { dynet_rs::check(dy_param_clip(handle(), low, high)); }
  void copy(const ParameterStorageBase& from) { dynet_rs::check(dy_param_copy(handle(), from.handle())); }
  void accumulate_grad(const Tensor& gradient) { add_to_gradient(0, size(), gradient); }

  void squared_l2norm(float* sum) const {
    *sum = static_cast<float>(dynet_rs::get<double>(dy_param_squared_norm, handle()));
  }
  void g_squared_l2norm(float* sum) const {
    *sum = static_cast<float>(dynet_rs::get<double>(dy_param_squared_gradient_norm, handle()));
  }

  // Sets the gradient to zero.
  void clear() { dynet_rs::check(dy_param_clear_gradient(handle())); }

  // Sets the values to zero, and the gradient too unless this is a table.
  void zero() {
    const dy_init zeros{DY_INIT_CONSTANT, 0, 0, nullptr, 0};
    dynet_rs::check(dy_param_initialize(handle(), &zeros));
    if (dy_param_rows(handle()) == 0) clear();
  }

  dy_param* handle() const { return handle_.get(); }

  // Tells the library that the program can now reach the values through `Tensor::v`. Until then, weight decay may
  // leave the rows of a table for later.
  void expose() const {
    if (is_exposed_.load(std::memory_order_acquire) || device->type == DeviceType::GPU) return;
    dynet_rs::get<float*>(dy_param_values_pointer, handle());
    is_exposed_ = true;
  }

  std::string name;
  // Of a parameter, or of one row of a table.
  Dim dim;
  dynet_rs::Flag<dy_param_is_trainable, dy_param_set_trainable> updated;
  dynet_rs::Flag<dy_param_has_gradient, dynet_rs::mark_unless_table> nonzero_grad;
  // The whole model. It lives as long as any of its collections does.
  ParameterCollection* owner = nullptr;
  Device* device;

 protected:
  explicit ParameterStorageBase(dynet_rs::Owned<dy_param> param)
      : name(dy_param_name(param.get())),
        updated(param.get()),
        nonzero_grad(param.get()),
        device(dynet_rs::device_named(dy_param_device(param.get()))),
        handle_(std::move(param)) {
    dynet_rs::check(dy_param_shape(handle(), dynet_rs::to_c(&dim)));
    values_ = {handle(), dynet_rs::get<float*>(dy_param_values_address, handle()), dim.size(), false};
    gradient_ = {handle(), dynet_rs::get<float*>(dy_param_gradient_address, handle()), dim.size(), true};
  }

  Tensor view(const dynet_rs::Backing& backing, size_t row = 0) const {
    Tensor tensor(dim, backing.start + row * dim.size(), device, DeviceMempool::PS);
    tensor.backing = &backing;
    return tensor;
  }

  void add_to_gradient(size_t start, size_t count, const Tensor& gradient) {
    DYNET_ARG_CHECK(gradient.d.size() == count,
                    "accumulate_grad: " << name << " takes " << count << " values, not " << gradient.d)
    dynet_rs::check(dy_param_add_to_gradient(handle(), start, as_vector(gradient).data(), count));
  }

  dynet_rs::Backing values_, gradient_;

 private:
  dynet_rs::Owned<dy_param> handle_;
  mutable std::atomic<bool> is_exposed_{false};
};

struct ParameterStorage : ParameterStorageBase {
  explicit ParameterStorage(dynet_rs::Owned<dy_param> param)
      : ParameterStorageBase(std::move(param)), values(view(values_)), g(view(gradient_)) {}

  void set_value(const std::vector<float>& from) { dynet_rs::write(values, 0, from.data(), from.size()); }

  Tensor values, g;
};

struct LookupParameterStorage : ParameterStorageBase {
  explicit LookupParameterStorage(dynet_rs::Owned<dy_param> table)
      : ParameterStorageBase(std::move(table)),
        all_dim(dim),
        all_values(view(values_)),
        all_grads(view(gradient_)),
        non_zero_grads(handle(), size() / dy_param_rows(handle())),
        all_updated(handle()) {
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

  using ParameterStorageBase::accumulate_grad;
  void accumulate_grad(unsigned row, const Tensor& gradient) {
    add_to_gradient(size_t{row} * dim.size(), dim.size(), gradient);
  }

  void accumulate_grads(unsigned count, const unsigned* rows, const unsigned* /*rows_on_device*/, float* gradients) {
    const Tensor all(Dim({dim.size()}, count), gradients, device, DeviceMempool::NONE);
    for (unsigned i = 0; i < count; ++i) accumulate_grad(rows[i], all.batch_elem(i));
  }

  Dim all_dim;
  Tensor all_values, all_grads;
  std::vector<Tensor> values, grads;
  dynet_rs::TouchedRows non_zero_grads;
  // Whether the table got a gradient as a whole.
  dynet_rs::Flag<dy_param_has_dense_gradient, dynet_rs::mark_whole_gradient> all_updated;
};

}  // namespace dynet

#endif
