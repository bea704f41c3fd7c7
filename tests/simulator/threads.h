// CUDA C++ on the CPU: what the kernels need in order to compile with the host's compiler.
//
// Each thread is a fibre. A block runs until it must wait for another, and the last block starts first, so that a job
// which should have waited runs too early.
#pragma once

#include <math.h>
#include <setjmp.h>
#include <ucontext.h>

#include <bit>
#include <chrono>
#include <cstring>
#include <deque>
#include <vector>

#include "definitions.h"

#define __device__
#define __global__
#define __noinline__
#define __launch_bounds__(...)

struct alignas(16) float4 {
  float x, y, z, w;
};

struct Index {
  unsigned x;
};

inline Index threadIdx, blockIdx, gridDim;
inline float4* shared_memory;

extern "C" void interpret(const unsigned long long* words, unsigned count, unsigned* counter);

namespace simulator {

struct Fibre {
  jmp_buf place;
  // What it offers to a shuffle, from which lane it takes, and what it gets.
  unsigned long long offered, taken;
  unsigned source;
};

struct Block {
  Fibre fibres[THREADS];
  std::deque<unsigned> ready;
  std::vector<unsigned> at_barrier;
  // By the first thread of a team, how many of it have come to a shuffle.
  unsigned at_shuffle[THREADS] = {};
  unsigned running = 0;
  float4 shared[(RESERVED_BYTES + SHARED_FLOATS * sizeof(float)) / sizeof(float4)];
};

inline std::deque<Block> blocks;
inline jmp_buf scheduler;
inline bool wants_another_block;
inline const unsigned long long* words;
inline unsigned count, *counter;

inline Block& block() { return blocks[blockIdx.x]; }

__attribute__((noinline)) inline void pause() {
  if (!_setjmp(block().fibres[threadIdx.x].place)) _longjmp(scheduler, 1);
}

inline void live() {
  for (;; --block().running) pause(), interpret(words, count, counter);
}

__attribute__((noinline)) inline void start_fibre() {
  const size_t stack_bytes = 32 << 10;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {malloc(stack_bytes), 0, stack_bytes};
  makecontext(&context, live, 0);
  if (!_setjmp(scheduler)) setcontext(&context);
}

__attribute__((noinline)) inline void resume() {
  if (!_setjmp(scheduler)) _longjmp(block().fibres[threadIdx.x].place, 1);
}

template <class T>
T shuffle(unsigned mask, T value, unsigned source_lane) {
  Block& own = block();
  const unsigned self = threadIdx.x, warp = self / WARP * WARP;
  const unsigned first = warp + std::countr_zero(mask), size = std::popcount(mask);
  std::memcpy(&own.fibres[self].offered, &value, sizeof value);
  own.fibres[self].source = warp + source_lane;
  if (++own.at_shuffle[first] == size) {
    own.at_shuffle[first] = 0;
    for (unsigned member = first; member < first + size; ++member) {
      own.fibres[member].taken = own.fibres[own.fibres[member].source].offered;
      own.ready.push_back(member);
    }
  }
  pause();
  std::memcpy(&value, &own.fibres[self].taken, sizeof value);
  return value;
}

// Returns false if threads wait for each other for ever.
extern "C" bool simulate(unsigned grid, void** arguments) {
  words = *static_cast<const unsigned long long**>(arguments[0]);
  count = *static_cast<unsigned*>(arguments[1]);
  counter = *static_cast<unsigned**>(arguments[2]);
  gridDim.x = grid;
  for (blockIdx.x = 0; blockIdx.x < grid; ++blockIdx.x) {
    if (blockIdx.x == blocks.size()) {
      blocks.emplace_back();
      for (threadIdx.x = 0; threadIdx.x < THREADS; ++threadIdx.x) start_fibre();
    }
    // These bits are NaNs.
    std::memset(block().shared, 0xff, sizeof block().shared);
    for (block().running = 0; block().running < THREADS;) block().ready.push_back(block().running++);
  }
  for (bool is_running = true; is_running;) {
    is_running = false;
    for (blockIdx.x = grid; blockIdx.x-- > 0;) {
      Block& own = block();
      shared_memory = own.shared;
      for (wants_another_block = false; !own.ready.empty() && !wants_another_block; resume()) {
        threadIdx.x = own.ready.front();
        own.ready.pop_front();
      }
      if (own.running && own.ready.empty()) return false;
      is_running |= own.running != 0;
    }
  }
  return true;
}

}  // namespace simulator

inline void __syncthreads() {
  simulator::Block& own = simulator::block();
  own.at_barrier.push_back(threadIdx.x);
  if (own.at_barrier.size() == THREADS) {
    // The order turns round at each barrier, so that no thread can count on coming first.
    own.ready.assign(own.at_barrier.rbegin(), own.at_barrier.rend());
    own.at_barrier.clear();
  }
  simulator::pause();
}

inline unsigned acquire(const unsigned* counter) {
  const unsigned count = *counter;
  simulator::block().ready.push_back(threadIdx.x);
  simulator::wants_another_block = true;
  simulator::pause();
  return count;
}

inline void release(unsigned* counter) { ++*counter; }

inline unsigned long long device_nanos() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned distance) {
  return simulator::shuffle(mask, value, threadIdx.x % WARP ^ distance);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, unsigned width) {
  return simulator::shuffle(mask, value, threadIdx.x % WARP - (threadIdx.x % width >= distance ? distance : 0));
}

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned member, unsigned width) {
  return simulator::shuffle(mask, value, threadIdx.x % WARP / width * width + member);
}

// On a GPU too it flushes denormals.
inline void atomicAdd(float* to, float value) {
  const auto flushed = [](float x) { return fpclassify(x) == FP_SUBNORMAL ? 0 : x; };
  *to = flushed(flushed(*to) + flushed(value));
}

inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline int __ffs(unsigned bits) { return std::countr_zero(bits) + 1; }

#define sinpi(x) sin(M_PI*(x))
#define cospi(x) cos(M_PI*(x))
#define cospif(x) float(cospi(x))
