// Tensors with the shapes of parameters.
#ifndef DYNET_SHADOW_PARAMS_H
#define DYNET_SHADOW_PARAMS_H

#include "dynet/model.h"

namespace dynet_rs {

// The memory of a shadow: its own zeros, which its copies share, or a view of a trainer's state.
class ShadowMemory {
 protected:
  dynet::Tensor view(const dynet::Dim& dim, dynet::Device* device, float* values) {
    if (!values) own_ = std::make_shared<std::vector<float>>(dim.size());
    return {dim, values ? values : own_->data(), device, dynet::DeviceMempool::PS};
  }

 private:
  std::shared_ptr<std::vector<float>> own_;
};

}  // namespace dynet_rs

namespace dynet {

struct ShadowParameters : private dynet_rs::ShadowMemory {
  ShadowParameters() {}
  explicit ShadowParameters(const ParameterStorage& of) : ShadowParameters(of.dim, of.device, nullptr) {}
  // Null values stand for zeros of its own.
  ShadowParameters(const Dim& dim, Device* device, float* values) : h(view(dim, device, values)) {}

  Tensor h;
};

struct ShadowLookupParameters : private dynet_rs::ShadowMemory {
  ShadowLookupParameters() {}
  explicit ShadowLookupParameters(const LookupParameterStorage& of)
      : ShadowLookupParameters(of.all_dim, of.device, nullptr) {}
  ShadowLookupParameters(const Dim& all_dim, Device* device, float* values) : all_h(view(all_dim, device, values)) {
    Tensor row = all_h;
    const unsigned rows = row.d.d[--row.d.nd];
    h.reserve(rows);
    for (const size_t size = row.d.size(); h.size() < rows; row.v += size) h.push_back(row);
  }

  Tensor all_h;
  // Its rows.
  std::vector<Tensor> h;
};

// Each of these appends a shadow for every parameter, or table, past the first `allocated`.

inline void allocate_shadow_parameters(const ParameterCollection& model, unsigned allocated,
                                       std::vector<ShadowParameters>& target) {
  const auto& all = model.parameters_list();
  for (size_t next = allocated; next < all.size(); ++next) target.emplace_back(*all[next]);
}

inline void allocate_shadow_lookup_parameters(const ParameterCollection& model, unsigned allocated,
                                              std::vector<ShadowLookupParameters>& target) {
  const auto& all = model.lookup_parameters_list();
  for (size_t next = allocated; next < all.size(); ++next) target.emplace_back(*all[next]);
}

}  // namespace dynet

#endif
