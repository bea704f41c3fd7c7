// Graphs, models and start-up.
#ifndef DYNET_DYNET_H_
#define DYNET_DYNET_H_

#include "dynet/detail/expression.h"
#include "dynet/detail/graph-nodes.h"
#include "dynet/detail/graph-output.h"
#include "dynet/detail/graph.h"
#include "dynet/init.h"
#include "dynet/model.h"
#include "dynet/tensor.h"

#endif
