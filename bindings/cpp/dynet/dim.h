// The shape of a tensor.
#ifndef DYNET_DIM_H
#define DYNET_DIM_H

#include "dynet/detail/core.h"

#define DYNET_MAX_TENSOR_DIM 7

namespace dynet {

// Up to 7 axes, and a number of batch elements.
struct Dim {
  Dim() : d(), nd(0), bd(1) {}
  Dim(std::initializer_list<unsigned> sizes) : Dim(sizes, 1) {}
  Dim(std::initializer_list<unsigned> sizes, unsigned batch) : d(), nd(0), bd(batch) {
    for (unsigned size : sizes) add_dim(size);
  }
  Dim(const std::vector<long>& sizes) : Dim(sizes, 1) {}
  Dim(const std::vector<long>& sizes, unsigned batch) : d(), nd(0), bd(batch) {
    for (long size : sizes) {
      DYNET_ARG_CHECK(size >= 0 && static_cast<unsigned long>(size) <= UINT_MAX,
                      "Dim: an axis cannot have size " << size)
      add_dim(static_cast<unsigned>(size));
    }
  }

  // The number of values in all batch elements, and in one.
  unsigned size() const { return times(batch_size(), bd); }
  unsigned batch_size() const { return std::accumulate(d, d + nd, 1u, times); }

  unsigned sum_dims() const { return std::accumulate(d, d + nd, 0u); }
  unsigned ndims() const { return nd; }
  unsigned num_nonone_dims() const { return nd - static_cast<unsigned>(std::count(d, d + nd, 1u)); }
  unsigned rows() const { return size(0); }
  unsigned cols() const { return size(1); }
  unsigned batch_elems() const { return bd; }

  // An axis past the last has size 1.
  unsigned size(unsigned axis) const { return axis < nd ? d[axis] : 1; }
  unsigned operator[](unsigned axis) const { return size(axis); }

  // Without trailing axes of size 1, though never without the first.
  Dim truncate() const {
    Dim result = *this;
    while (result.nd > 1 && d[result.nd - 1] == 1) --result.nd;
    return result;
  }

  Dim single_batch() const {
    Dim result = *this;
    result.bd = 1;
    return result;
  }

  Dim transpose() const {
    if (nd != 1 && nd != 2) refuse("transpose needs one or two axes, not", nd);
    return Dim({cols(), rows()}, bd);
  }

  void resize(unsigned rank) {
    while (nd < rank) add_dim(1);
    nd = rank;
  }

  void set(unsigned axis, unsigned size) {
    if (size == 0) refuse("size 0 is not allowed for axis", axis);
    if (axis >= nd && size != 1) refuse("there is no axis", axis);
    if (axis < DYNET_MAX_TENSOR_DIM) d[axis] = size;
  }

  void add_dim(unsigned size) {
    if (nd >= DYNET_MAX_TENSOR_DIM) refuse("the most axes that it can have is", DYNET_MAX_TENSOR_DIM);
    d[nd++] = size;
  }

  void insert_dim(unsigned axis, unsigned size) {
    if (axis > nd) refuse("there is no axis", axis);
    add_dim(size);
    for (unsigned last = nd - 1; last > axis; --last) std::swap(d[last], d[last - 1]);
  }

  // With no axis left, the shape is {1}.
  void delete_dim(unsigned axis) { delete_dims({axis}, false); }
  void delete_dims(std::vector<unsigned> axes, bool reduce_batch) {
    for (unsigned axis : axes)
      if (axis >= nd) refuse("there is no axis", axis);
    unsigned kept = 0;
    for (unsigned axis = 0; axis < nd; ++axis)
      if (std::find(axes.begin(), axes.end(), axis) == axes.end()) d[kept++] = d[axis];
    nd = kept;
    if (nd == 0) add_dim(1);
    if (reduce_batch) bd = 1;
  }

  void print_profile(std::ostream& out) const;

  unsigned d[DYNET_MAX_TENSOR_DIM];
  unsigned nd;
  unsigned bd;

 private:
  [[noreturn]] DYNET_RS_COLD static void refuse(const char* cause, unsigned number) {
    throw std::invalid_argument(std::string("Dim: ") + cause + ' ' + std::to_string(number));
  }

  static unsigned times(unsigned count, unsigned size) {
    if (uint64_t{count} * size > UINT_MAX) refuse("the most values that it can count is", UINT_MAX);
    return count * size;
  }
};

inline bool operator==(const Dim& a, const Dim& b) {
  return a.nd == b.nd && a.bd == b.bd && std::equal(a.d, a.d + a.nd, b.d);
}

inline bool operator!=(const Dim& a, const Dim& b) { return !(a == b); }

// As {3,4}, or {3,4X8} for a batch of 8.
inline std::ostream& operator<<(std::ostream& out, const Dim& dim) {
  out << '{';
  for (unsigned axis = 0; axis < dim.nd; ++axis) out << (axis ? "," : "") << dim.d[axis];
  if (dim.bd != 1) out << 'X' << dim.bd;
  return out << '}';
}

inline std::ostream& operator<<(std::ostream& out, const std::vector<Dim>& dims) {
  out << '[';
  for (const Dim& dim : dims) out << (&dim == dims.data() ? "" : " ") << dim;
  return out << ']';
}

// Other text fails the stream, and leaves `dim` as it was.
inline std::istream& operator>>(std::istream& in, Dim& dim) {
  const auto skip = [&in](char mark) { return (in >> std::ws).peek() == mark && in.ignore(); };
  Dim read;
  const bool is_open = skip('{');
  if (is_open && in.peek() != '}' && in.peek() != 'X') {
    do in >> read.d[read.nd++];
    while (read.nd < DYNET_MAX_TENSOR_DIM && skip(','));
  }
  if (is_open && skip('X')) in >> read.bd;
  if (is_open && skip('}')) {
    dim = read;
  } else {
    in.setstate(std::ios::failbit);
  }
  return in;
}

inline void Dim::print_profile(std::ostream& out) const { out << single_batch(); }

}  // namespace dynet

namespace dynet_rs {

static_assert(sizeof(dynet::Dim) == sizeof(dy_shape) && offsetof(dynet::Dim, nd) == offsetof(dy_shape, rank) &&
                  offsetof(dynet::Dim, bd) == offsetof(dy_shape, batch),
              "the library reads and writes a Dim as a dy_shape");

// Only the library may look through these pointers.
inline const dy_shape* to_c(const dynet::Dim& dim) { return reinterpret_cast<const dy_shape*>(&dim); }
inline dy_shape* to_c(dynet::Dim* dim) { return reinterpret_cast<dy_shape*>(dim); }

inline dynet::Dim to_dim(const dy_shape& shape) {
  dynet::Dim dim({}, shape.batch);
  for (uint32_t axis = 0; axis < shape.rank; ++axis) dim.add_dim(shape.dims[axis]);
  return dim;
}

}  // namespace dynet_rs

#endif
