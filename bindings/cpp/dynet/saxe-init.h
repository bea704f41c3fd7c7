// Saxe's initialisation.
#ifndef DYNET_SAXE_INIT_H_
#define DYNET_SAXE_INIT_H_

#include "dynet/tensor.h"

namespace dynet {

inline void orthonormal_random(unsigned size, float gain, Tensor& matrix) {
  dynet_rs::fill(matrix, {size, size}, DY_INIT_ORTHOGONAL, gain, 0);
}

}  // namespace dynet

#endif
