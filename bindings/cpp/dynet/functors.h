// What a program's own element-wise functors are declared with.
#ifndef DYNET_GPU_FUNCTORS_H
#define DYNET_GPU_FUNCTORS_H

#include "dynet/detail/core.h"

// Users' nodes always run on the host.
#define DYNET_DEVICE_FUNC
#define DYNET_DEVICE_MIN FLT_MIN

#endif
