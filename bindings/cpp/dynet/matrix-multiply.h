// Matrix products for users' nodes. An unbatched factor serves for every batch element, and an unbatched `y` gets the
// sum over the batch.
#ifndef DYNET_CUDA_MATRIX_MULTIPLY_H__
#define DYNET_CUDA_MATRIX_MULTIPLY_H__

#include "dynet/devices.h"
#include "dynet/dynet.h"
#include "dynet/index-tensor.h"
#include "dynet/nodes-def-macros.h"

namespace dynet_rs {

enum class Transposed { kNeither, kLeft, kRight };

// `y = kept * y + left * right`. If `kept` is 0, `y` need not be initialised.
inline void multiply_into(const dynet::Tensor& y, float kept, const dynet::Tensor& left, const dynet::Tensor& right,
                          Transposed which) {
  const Calculation run;
  const auto factor = [&](const dynet::Tensor& tensor, Transposed side) {
    const uint32_t swapped[] = {1, 0};
    return which == side ? run(dy_transpose, run.input(tensor), &swapped[0], 2u) : run.input(tensor);
  };
  dy_expr product = run(dy_matmul, factor(left, Transposed::kLeft), factor(right, Transposed::kRight));
  if (y.d.bd == 1) product = run(dy_sum_batches, product);
  const dy_expr terms[] = {kept == 0 ? run(dy_zeros, to_c(y.d)) : run(dy_scale, run.input(y), kept), product};
  run.store(run(dy_sum, &terms[0], 2u), y);
}

}  // namespace dynet_rs

namespace dynet {

// `y = *kept * y + left * right`.
inline void MatrixMultiply(const Device_CPU&, const Tensor& left, const Tensor& right, Tensor& y, const float* kept) {
  DYNET_ARG_CHECK(kept, "MatrixMultiply: the pointer to the scale is null")
  dynet_rs::multiply_into(y, *kept, left, right, dynet_rs::Transposed::kNeither);
}

}  // namespace dynet

// DyNet has these two outside its namespace. They add to `y` a product with one factor transposed.

inline void MatrixTranspMultiplyAcc(const dynet::Device_CPU&, const dynet::Tensor& left, const dynet::Tensor& right,
                                    dynet::Tensor& y) {
  dynet_rs::multiply_into(y, 1, left, right, dynet_rs::Transposed::kLeft);
}

inline void MatrixMultiplyTranspAcc(const dynet::Device_CPU&, const dynet::Tensor& left, const dynet::Tensor& right,
                                    dynet::Tensor& y) {
  dynet_rs::multiply_into(y, 1, left, right, dynet_rs::Transposed::kRight);
}

#endif
