// For declaring a user's node.
#ifndef DYNET_NODE_DEF_MACROS_H_
#define DYNET_NODE_DEF_MACROS_H_

#include "dynet/detail/node.h"

namespace dynet {

inline bool LooksLikeVector(const Dim& dim) { return dim.truncate().nd <= 1; }

// As [1,2,3].
template <class Item>
std::string print_vec(const std::vector<Item>& items) {
  std::ostringstream text;
  for (size_t i = 0; i < items.size(); ++i) text << (i ? "," : "") << items[i];
  return '[' + text.str() + ']';
}

template <class Item>
std::string print_vecs(const std::vector<std::vector<Item>>& lists) {
  std::vector<std::string> texts;
  for (const auto& items : lists) texts.push_back(print_vec(items));
  return print_vec(texts);
}

}  // namespace dynet

#define DYNET_RS_FORWARD_PARAMETERS const std::vector<const ::dynet::Tensor*>&xs, ::dynet::Tensor &fx
#define DYNET_RS_BACKWARD_PARAMETERS                                                                                \
  const std::vector<const ::dynet::Tensor*>&xs, const ::dynet::Tensor &fx, const ::dynet::Tensor &dEdf, unsigned i, \
      ::dynet::Tensor &dEdxi

// Declares the members of a node whose passes are templates over the type of device.
#define DYNET_NODE_DEFINE_DEV_IMPL()                                               \
  ::dynet::Dim dim_forward(const std::vector<::dynet::Dim>& xs) const override;    \
  std::string as_string(const std::vector<std::string>& arg_names) const override; \
  void forward_impl(DYNET_RS_FORWARD_PARAMETERS) const override;                   \
  void backward_impl(DYNET_RS_BACKWARD_PARAMETERS) const override;                 \
  template <class MyDevice>                                                        \
  void forward_dev_impl(const MyDevice& dev, DYNET_RS_FORWARD_PARAMETERS) const;   \
  template <class MyDevice>                                                        \
  void backward_dev_impl(const MyDevice& dev, DYNET_RS_BACKWARD_PARAMETERS) const;

#endif
