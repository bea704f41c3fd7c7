// Memory for a program's own nodes to work in. The library takes none of its own from here.
#ifndef DYNET_ALIGNED_MEM_POOL_H
#define DYNET_ALIGNED_MEM_POOL_H

#include <atomic>
#include <mutex>
#include <thread>

#include "dynet/globals.h"
#include "dynet/mem.h"

namespace dynet {

// Each thread sees only the blocks that it allocated, so one node's `free` cannot take another's memory.
class AlignedMemoryPool {
 public:
  explicit AlignedMemoryPool(const std::string& /*name*/, size_t /*capacity*/, MemAllocator* allocator, size_t = 0)
      : allocator_(allocator) {}
  ~AlignedMemoryPool() {
    free_for_all_threads([] { return true; });
  }

  void* allocate(size_t bytes) {
    const Lock lock(mutex_);
    Blocks& blocks = blocks_[std::this_thread::get_id()];
    is_in_use_ = true;
    blocks.push_back({nullptr, 0});
    blocks.back() = {allocator_->malloc(bytes), bytes};
    return blocks.back().memory;
  }

  void free() {
    if (!is_in_use_) return;
    const Lock lock(mutex_);
    release(blocks_[std::this_thread::get_id()]);
    blocks_.erase(std::this_thread::get_id());
    is_in_use_ = !blocks_.empty();
  }

  void zero_allocated_memory() {
    const Lock lock(mutex_);
    for (const Block& block : blocks_[std::this_thread::get_id()])
      if (block.bytes) allocator_->zero(block.memory, block.bytes);
  }

  size_t used() {
    const Lock lock(mutex_);
    size_t bytes = 0;
    for (const Block& block : blocks_[std::this_thread::get_id()]) bytes += block.bytes;
    return bytes;
  }

  size_t get_cap() { return used(); }

  // Does nothing unless `is_safe()`, which is asked while no thread can allocate.
  template <class Condition>
  void free_for_all_threads(Condition is_safe) {
    if (!is_in_use_) return;
    const Lock lock(mutex_);
    if (!is_safe()) return;
    for (const auto& thread : blocks_) release(thread.second);
    blocks_.clear();
    is_in_use_ = false;
  }

 private:
  struct Block {
    void* memory;
    size_t bytes;
  };
  using Blocks = std::vector<Block>;
  using Lock = std::lock_guard<std::mutex>;

  void release(const Blocks& blocks) {
    for (const Block& block : blocks)
      if (block.memory) allocator_->free(block.memory);
  }

  MemAllocator* allocator_;
  std::mutex mutex_;
  std::atomic<bool> is_in_use_{false};
  std::map<std::thread::id, Blocks> blocks_;
};

}  // namespace dynet

#endif
