// Where tensors live.
#ifndef DYNET_RS_DEVICE_H_
#define DYNET_RS_DEVICE_H_

#include "dynet/aligned-mem-pool.h"
#include "dynet/globals.h"

namespace Eigen {
struct DefaultDevice;
}

namespace dynet_rs {

// Acts as a pointer to Eigen's default device, and needs Eigen only where it is used.
struct EigenDevicePointer {
  template <class EigenDevice = Eigen::DefaultDevice>
  EigenDevice& operator*() const {
    static EigenDevice device;
    return device;
  }

  template <class EigenDevice = Eigen::DefaultDevice>
  EigenDevice* operator->() const {
    return &operator*<EigenDevice>();
  }

  template <class EigenDevice>
  operator EigenDevice*() const {
    return &operator*<EigenDevice>();
  }
};

}  // namespace dynet_rs

namespace dynet {

class Device {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  // The memory lasts until the pool is freed. Every pool but that for parameters is freed with the last live graph.
  void allocate_tensor(DeviceMempool pool, Tensor& tensor);

  // The CPU has no generator of its own to seed.
  void reset_rng(unsigned) {}

  int device_id;
  DeviceType type;
  MemAllocator* mem;
  std::string name;
  // One for each DeviceMempool.
  std::vector<AlignedMemoryPool*> pools;
  float* kSCALAR_MINUSONE = &scalars_[0];
  float* kSCALAR_ZERO = &scalars_[1];
  float* kSCALAR_ONE = &scalars_[2];

 protected:
  Device(int id, DeviceType kind, MemAllocator* allocator) : device_id(id), type(kind), mem(allocator) {}
  virtual ~Device() {
    for (AlignedMemoryPool* pool : pools) delete pool;
  }

 private:
  float scalars_[3] = {-1, 0, 1};
};

class Device_CPU : public Device {
 public:
  typedef Eigen::DefaultDevice EigenDevice;

  Device_CPU() : Device(0, DeviceType::CPU, nullptr) {
    name = "CPU";
    mem = &cpu_mem;
    pools.resize(static_cast<size_t>(DeviceMempool::NONE));
    for (AlignedMemoryPool*& pool : pools) pool = new AlignedMemoryPool(name, 0, mem);
  }

  CPUAllocator cpu_mem;
  dynet_rs::EigenDevicePointer edevice;

 protected:
  // There is one, and it is never destroyed, so that static objects may use it to the end.
  ~Device_CPU() override = default;
};

// Users' nodes run on the host, so its pools are the CPU's.
class Device_GPU : public Device {
 public:
  Device_GPU(int number, const Device& host) : Device(number, DeviceType::GPU, host.mem), cuda_device_id(number) {
    name = "GPU:" + std::to_string(number);
    pools = host.pools;
  }

  int cuda_device_id;

 protected:
  ~Device_GPU() override { pools.clear(); }
};

}  // namespace dynet

namespace dynet_rs {

inline dynet::Device_CPU* cpu() {
  static dynet::Device_CPU* const device = new dynet::Device_CPU;
  return device;
}

// The one object for a device, given the library's name for it.
inline dynet::Device* device_named(const char* name) {
  if (std::strcmp(name, "CPU") == 0) return cpu();
  static const std::vector<dynet::Device*>* const gpus = [] {
    auto* const all = new std::vector<dynet::Device*>;
    while (dy_device_name(all->size() + 1))
      all->push_back(new dynet::Device_GPU(static_cast<int>(all->size()), *cpu()));
    return all;
  }();
  for (dynet::Device* gpu : *gpus)
    if (gpu->name == name) return gpu;
  throw std::runtime_error(std::string("there is no device ") + name);
}

// The devices that `initialize` was asked for, the default first.
inline std::vector<dynet::Device*>& devices_in_use() {
  static auto* const devices = new std::vector<dynet::Device*>{cpu()};
  return *devices;
}

}  // namespace dynet_rs

#endif
