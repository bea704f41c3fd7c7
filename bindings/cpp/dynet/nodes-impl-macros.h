// For defining a user's node.
#ifndef DYNET_NODE_IMPL_MACROS_H_
#define DYNET_NODE_IMPL_MACROS_H_

#include "dynet/devices.h"
#include "dynet/nodes-def-macros.h"

// Defines the passes that DYNET_NODE_DEFINE_DEV_IMPL declared. Users' nodes always run on the host.
#define DYNET_NODE_INST_DEV_IMPL(UsersNode)                                                                         \
  void UsersNode::forward_impl(DYNET_RS_FORWARD_PARAMETERS) const { forward_dev_impl(*::dynet_rs::cpu(), xs, fx); } \
  void UsersNode::backward_impl(DYNET_RS_BACKWARD_PARAMETERS) const {                                               \
    backward_dev_impl(*::dynet_rs::cpu(), xs, fx, dEdf, i, dEdxi);                                                  \
  }

#endif
