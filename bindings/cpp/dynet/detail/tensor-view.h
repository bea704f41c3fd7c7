// Views of values.
#ifndef DYNET_RS_TENSOR_VIEW_H_
#define DYNET_RS_TENSOR_VIEW_H_

#include "dynet/detail/device.h"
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

// Column-major values with the batch last.
struct Tensor {
  Tensor() : Tensor(Dim(), nullptr, nullptr, DeviceMempool::NONE) {}
  Tensor(const Dim& dim, float* values, Device* place, DeviceMempool pool)
      : d(dim), v(values), device(place), mem_pool(pool), backing(nullptr) {}

  // An unbatched tensor serves for every batch element.
  float* batch_ptr(unsigned element) { return v + size_t{element % d.bd} * d.batch_size(); }
  const float* batch_ptr(unsigned element) const { return v + size_t{element % d.bd} * d.batch_size(); }

  // Whether there is no NaN and no infinity.
  bool is_valid() const;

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
  // Keeps alive the result of a tool. Other tensors own nothing.
  std::shared_ptr<void> owner;
};

inline void Device::allocate_tensor(DeviceMempool pool, Tensor& tensor) {
  tensor.v = static_cast<float*>(pools.at(static_cast<size_t>(pool))->allocate(tensor.d.size() * sizeof(float)));
  tensor.mem_pool = pool;
}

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
    if (count) std::memmove(tensor.v + start, from, count * sizeof(float));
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

inline bool Tensor::is_valid() const {
  const std::vector<real> values = as_vector(*this);
  return dynet_rs::get<bool>(dy_host_are_finite, values.data(), values.size());
}

// A line for each row, with every number padded to one width. Further matrices and batch elements follow blank lines.
inline std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  std::ostringstream format;
  format.copyfmt(out);
  std::vector<std::string> numbers;
  size_t width = 0;
  for (real value : as_vector(tensor)) {
    format.str("");
    format << value;
    numbers.push_back(format.str());
    width = std::max(width, numbers.back().size());
  }
  const size_t rows = tensor.d.rows(), cols = tensor.d.cols();
  out.width(0);
  for (size_t start = 0; start < numbers.size(); start += rows * cols)
    for (size_t row = 0; row < rows; ++row) {
      out << (row ? "\n" : start ? "\n\n" : "");
      for (size_t col = 0; col < cols; ++col)
        out << (col ? " " : "") << std::setw(static_cast<int>(width)) << numbers[start + col * rows + row];
    }
  return out;
}

}  // namespace dynet

#endif
