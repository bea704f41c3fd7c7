// The kinds of device and of memory.
#ifndef DYNET_DEVICE_STRUCTS_H
#define DYNET_DEVICE_STRUCTS_H

namespace dynet {

enum class DeviceType { CPU, GPU };

// What a tensor holds: a node's value, a node's gradient, a parameter, scratch work, or something else.
enum class DeviceMempool { FXS = 0, DEDFS = 1, PS = 2, SCS = 3, NONE = 4 };

class Device;
struct ComputationGraph;
struct Tensor;

}  // namespace dynet

#endif
