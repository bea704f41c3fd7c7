// Finding a device by its name or number.
#ifndef DYNET_DEVICES_H
#define DYNET_DEVICES_H

#include "dynet/tensor.h"

// Programs reach Eigen through this header, but need it only if they use it.
#if __has_include(<unsupported/Eigen/CXX11/Tensor>)
#include <unsupported/Eigen/CXX11/Tensor>
#endif

namespace dynet {

class DeviceManager final {
 public:
  DeviceManager() = default;
  DeviceManager(const DeviceManager&) = delete;
  DeviceManager& operator=(const DeviceManager&) = delete;

  size_t num_devices() const { return devices_.size(); }
  const std::vector<Device*>& get_devices() const { return devices_; }
  Device* get(size_t position) { return devices_.at(position); }

  // An empty name means the default device.
  Device* get_global_device(const std::string& name) {
    for (Device* device : devices_)
      if (name.empty() || device->name == name) return device;
    throw std::runtime_error("there is no device " + name + " among those that --dynet-devices lists");
  }

 private:
  const std::vector<Device*>& devices_ = dynet_rs::devices_in_use();
};

inline DeviceManager* get_device_manager() {
  static DeviceManager* const manager = new DeviceManager;
  return manager;
}

inline void show_pool_mem_info() { std::cerr << "[dynet] there are no fixed pools: memory grows on demand\n"; }

}  // namespace dynet

#endif
