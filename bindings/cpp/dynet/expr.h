// The operations. Each adds a node to a graph, and throws std::invalid_argument at once if its shapes do not fit.
#ifndef DYNET_EXPR_H
#define DYNET_EXPR_H

#include "dynet/detail/expr-math.h"
#include "dynet/detail/expr-structure.h"
#include "dynet/dynet.h"

#endif
