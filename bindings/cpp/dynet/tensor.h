// Views of values, and tools that read and write them.
#ifndef DYNET_TENSOR_H
#define DYNET_TENSOR_H

#include "dynet/devices.h"
#include "dynet/dim.h"

namespace dynet_rs {

// A parameter's values or gradient. Going through the library, rather than a pointer, takes its locks,
// lets graphs keep the values that they have read, and marks the rows of a table that have a gradient.
struct Backing {
  dy_param* param;
  float* start;
  size_t size;
  bool is_gradient;

  bool holds(const float* at) const {
    return !std::less<const float*>()(at, start) && std::less<const float*>()(at, start + size);
  }
};

}  // namespace dynet_rs

namespace dynet {

typedef float real;

// Column-major values with the batch last. It does not own them.
struct Tensor {
  Tensor() : Tensor(Dim(), nullptr, nullptr, DeviceMempool::NONE) {}
  Tensor(const Dim& dim, float* values, Device* place, DeviceMempool pool)
      : d(dim), v(values), device(place), mem_pool(pool), backing(nullptr) {}

  // An unbatched tensor serves for every batch element.
  float* batch_ptr(unsigned element) { return v + size_t{element % d.bd} * d.batch_size(); }
  const float* batch_ptr(unsigned element) const { return v + size_t{element % d.bd} * d.batch_size(); }

  Tensor batch_elem(unsigned element) const {
    if (d.bd != 1 && element >= d.bd) DYNET_RUNTIME_ERR("batch_elem: " << d << " has no element " << element)
    Tensor part = *this;
    part.v = part.batch_ptr(element);
    part.d.bd = 1;
    return part;
  }

  std::vector<Tensor> batch_elems() const {
    std::vector<Tensor> parts;
    for (unsigned element = 0; element < d.bd; ++element) parts.push_back(batch_elem(element));
    return parts;
  }

  Dim d;
  float* v;
  Device* device;
  DeviceMempool mem_pool;
  // Set if the values are a parameter's.
  const dynet_rs::Backing* backing;
};

}  // namespace dynet

namespace dynet_rs {

// Checks a range of a tensor, and gives the parameter that holds it, if one does.
inline const Backing* locate(const dynet::Tensor& tensor, size_t start, size_t count) {
  DYNET_ARG_CHECK(tensor.v, "the tensor has no values")
  const size_t size = tensor.d.size();
  DYNET_ARG_CHECK(start <= size && count <= size - start,
                  count << " values from position " << start << " do not fit in a tensor of shape " << tensor.d)
  return tensor.backing && tensor.backing->holds(tensor.v) ? tensor.backing : nullptr;
}

inline void read(const dynet::Tensor& tensor, size_t start, float* to, size_t count) {
  if (const Backing* const backing = locate(tensor, start, count)) {
    const auto get = backing->is_gradient ? dy_param_get_gradient : dy_param_get_values;
    check(get(backing->param, static_cast<size_t>(tensor.v - backing->start) + start, to, count));
  } else {
    std::copy_n(tensor.v + start, count, to);
  }
}

inline void write(const dynet::Tensor& tensor, size_t start, const float* from, size_t count) {
  if (const Backing* const backing = locate(tensor, start, count)) {
    const auto set = backing->is_gradient ? dy_param_set_gradient : dy_param_set_values;
    check(set(backing->param, static_cast<size_t>(tensor.v - backing->start) + start, from, count));
  } else {
    std::copy_n(from, count, tensor.v + start);
  }
}

}  // namespace dynet_rs

namespace dynet {

inline std::vector<real> as_vector(const Tensor& tensor) {
  std::vector<real> values(tensor.d.size());
  dynet_rs::read(tensor, 0, values.data(), values.size());
  return values;
}

inline real as_scalar(const Tensor& tensor) {
  if (tensor.d.size() != 1) DYNET_RUNTIME_ERR("as_scalar: a tensor of shape " << tensor.d << " is not one value")
  real value = 0;
  dynet_rs::read(tensor, 0, &value, 1);
  return value;
}

struct TensorTools {
  static void set_elements(const Tensor& tensor, const std::vector<float>& values) {
    dynet_rs::write(tensor, 0, values.data(), values.size());
  }
};

// From 0 up to but not including 1, or `n`.
inline real rand01() { return std::uniform_real_distribution<real>()(dynet_rs::random_engine()); }
inline int rand0n(int n) {
  if (n <= 0) DYNET_RUNTIME_ERR("rand0n: there is no number from 0 to below " << n)
  return std::uniform_int_distribution<int>(0, n - 1)(dynet_rs::random_engine());
}

inline real rand_normal() { return std::normal_distribution<real>()(dynet_rs::random_engine()); }

}  // namespace dynet

#endif
