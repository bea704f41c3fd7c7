// Where tensors live.
#ifndef DYNET_DEVICES_H
#define DYNET_DEVICES_H

#include "dynet/globals.h"

namespace dynet {

class Device {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  int device_id;
  DeviceType type;
  std::string name;

 protected:
  Device(int id, DeviceType kind, std::string label) : device_id(id), type(kind), name(std::move(label)) {}
  virtual ~Device() = default;
};

class Device_CPU : public Device {
 public:
  Device_CPU() : Device(0, DeviceType::CPU, "CPU") {}
};

}  // namespace dynet

namespace dynet_rs {

// Never destroyed, so that static objects may use it to the end.
inline dynet::Device_CPU* cpu() {
  static dynet::Device_CPU* const device = new dynet::Device_CPU;
  return device;
}

}  // namespace dynet_rs

#endif
