// Aligned memory on the host.
#ifndef DYNET_MEM_H
#define DYNET_MEM_H

#include "dynet/detail/core.h"

namespace dynet {

struct MemAllocator {
  explicit MemAllocator(int alignment) : align(alignment) {}
  MemAllocator(const MemAllocator&) = delete;
  MemAllocator& operator=(const MemAllocator&) = delete;
  virtual ~MemAllocator() = default;

  virtual void* malloc(std::size_t bytes) = 0;
  virtual void free(void* memory) = 0;
  virtual void zero(void* memory, std::size_t bytes) = 0;

  std::size_t round_up_align(std::size_t bytes) const {
    const std::size_t unit = static_cast<std::size_t>(std::max(align, 1));
    return bytes + (unit - bytes % unit) % unit;
  }

  const int align;
};

struct CPUAllocator : MemAllocator {
  CPUAllocator() : MemAllocator(32) {}

  void* malloc(std::size_t bytes) override {
    void* memory = nullptr;
    if (posix_memalign(&memory, static_cast<std::size_t>(align), bytes) == 0) return memory;
    throw out_of_memory("there is no memory for " + std::to_string(bytes) + " bytes");
  }

  void free(void* memory) override { std::free(memory); }
  void zero(void* memory, std::size_t bytes) override { std::memset(memory, 0, bytes); }
};

}  // namespace dynet

#endif
