// IndexTensor, and Eigen's name for the type of its values.
#ifndef DYNET_INDEX_TENSOR_H
#define DYNET_INDEX_TENSOR_H

#include "dynet/tensor.h"

#if __has_include(<unsupported/Eigen/CXX11/Tensor>)
#include "dynet/tensor-eigen.h"
#else
namespace Eigen {
typedef std::ptrdiff_t DenseIndex;
}
#endif

#endif
