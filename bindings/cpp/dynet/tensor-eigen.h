// Eigen's views of a tensor's memory. This is the one header that needs Eigen.
#ifndef DYNET_TENSOR_EIGEN_H
#define DYNET_TENSOR_EIGEN_H

#include <Eigen/Eigen>
#include <unsupported/Eigen/CXX11/Tensor>

#include "dynet/tensor.h"

namespace dynet_rs {

using MatrixMap = Eigen::Map<Eigen::MatrixXf>;

template <class View>
using ValueOf = typename std::remove_pointer<decltype(View::v)>::type;

template <class View, int Rank>
using TensorMap = Eigen::TensorMap<Eigen::Tensor<ValueOf<View>, Rank>>;

// The first `Axes` axes of a Tensor or IndexTensor, and then its batch if `Rank` has room for that.
template <int Axes, int Rank, class View>
TensorMap<View, Rank> map(const View& view) {
  Eigen::array<Eigen::DenseIndex, Rank> sizes;
  for (int axis = 0; axis < Rank; ++axis) sizes[axis] = axis < Axes ? view.d[axis] : view.d.bd;
  return TensorMap<View, Rank>(view.v, sizes);
}

}  // namespace dynet_rs

namespace dynet {

inline dynet_rs::MatrixMap mat(const Tensor& x) {
  DYNET_ARG_CHECK(x.d.bd == 1 && x.d.truncate().nd <= 2, "mat: a tensor of shape " << x.d << " is not one matrix")
  return dynet_rs::MatrixMap(x.v, x.d.rows(), x.d.cols());
}

// The matrix of one batch element.
inline dynet_rs::MatrixMap batch_matrix(const Tensor& x, unsigned element) {
  return dynet_rs::MatrixMap(const_cast<float*>(x.batch_ptr(element)), x.d.rows(), x.d.cols());
}

// A column for each batch element.
inline dynet_rs::MatrixMap rowcol_matrix(const Tensor& x) {
  return dynet_rs::MatrixMap(x.v, Eigen::DenseIndex{x.d.rows()} * x.d.cols(), x.d.bd);
}

// The batch elements side by side.
inline dynet_rs::MatrixMap colbatch_matrix(const Tensor& x) {
  return dynet_rs::MatrixMap(x.v, x.d.rows(), Eigen::DenseIndex{x.d.cols()} * x.d.bd);
}

// All the values, in a row.
inline Eigen::Map<Eigen::VectorXf> vec(const Tensor& x) { return Eigen::Map<Eigen::VectorXf>(x.v, x.d.size()); }
inline dynet_rs::TensorMap<Tensor, 1> tvec(const Tensor& x) { return dynet_rs::TensorMap<Tensor, 1>(x.v, x.d.size()); }

inline dynet_rs::TensorMap<Tensor, 2> tbvec(const Tensor& x) {
  return dynet_rs::TensorMap<Tensor, 2>(x.v, x.d.batch_size(), x.d.bd);
}

// With `Axes` axes.
template <int Axes, class View>
dynet_rs::TensorMap<View, Axes> t(const View& x) {
  return dynet_rs::map<Axes, Axes>(x);
}

// With `Axes` axes and then the batch.
template <int Axes, class View>
dynet_rs::TensorMap<View, Axes + 1> tb(const View& x) {
  return dynet_rs::map<Axes, Axes + 1>(x);
}

}  // namespace dynet

#endif
