// Tensors, the tools for them, and single random numbers.
#ifndef DYNET_TENSOR_H
#define DYNET_TENSOR_H

#include "dynet/detail/tensor-tools.h"
#include "dynet/detail/tensor-view.h"

#define EIGEN_BACKEND 1

namespace dynet {

// From 0 up to but not including 1, or `n`.
inline real rand01() { return dynet_rs::Seeds::draw(std::uniform_real_distribution<real>()); }
inline int rand0n(int n) {
  if (n <= 0) DYNET_RUNTIME_ERR("rand0n: there is no number from 0 to below " << n)
  return dynet_rs::Seeds::draw(std::uniform_int_distribution<int>(0, n - 1));
}

inline real rand_normal() { return dynet_rs::Seeds::draw(std::normal_distribution<real>()); }

}  // namespace dynet

#endif
