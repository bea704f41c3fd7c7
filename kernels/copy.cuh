// Filling, copying and random numbers.
#pragma once

#include "common.cuh"

struct Fill {
  Table to;
  u64 columns, len;
  Real value;

  __device__ void run(const Share& share) const {
    const float filler = value;
    if (columns > 1) return share.for_each(columns * len, [&](u64 item) { to[item / len][item % len] = filler; });
    float* const only = to[0];
    share.for_each(len, [=](u64 item) { only[item] = filler; });
  }
};

// With `is_wide`, every address, length and step counts in units of four floats.
struct Copy {
  Table from, to;
  u64 columns, accumulate, is_wide;
  u64 extents[2], from_steps[2], to_steps[2];

  __device__ void run(const Share& share) const {
    if (is_wide) {
      move<float4>(share, [](float4* target, float4 value) { *target = value; });
    } else {
      move<float>(share, [this](float* target, float value) { write(target, accumulate, value); });
    }
  }

  // A thread loads several values before it stores any, to hide the wait for each.
  template <class Value, class Store>
  __device__ void move(const Share& share, Store store) const {
    const u64 size = extents[0] * extents[1], count = columns * size;
    for (u64 first = share.thread(); first < count; first += TOGETHER * share.threads()) {
      const Value* sources[TOGETHER];
      Value *targets[TOGETHER], values[TOGETHER];
#pragma unroll
      for (u32 i = 0; i < TOGETHER; ++i) {
        const u64 item = lesser(first + i * share.threads(), count - 1), column = item / size, at = item % size;
        const u64 outer = extents[1] > 1 ? at / extents[0] : 0, inner = at - outer * extents[0];
        sources[i] = reinterpret_cast<const Value*>(from[column]) + inner * from_steps[0] + outer * from_steps[1];
        targets[i] = reinterpret_cast<Value*>(to[column]) + inner * to_steps[0] + outer * to_steps[1];
      }
#pragma unroll
      for (u32 i = 0; i < TOGETHER; ++i)
        if (first + i * share.threads() < count) values[i] = *sources[i];
#pragma unroll
      for (u32 i = 0; i < TOGETHER; ++i)
        if (first + i * share.threads() < count) store(targets[i], values[i]);
    }
  }
};

// It draws the same numbers as the CPU.
struct Random {
  float* to;
  u64 len, key, distribution;
  Real a, b;

  __device__ void run(const Share& share) const {
    share.for_each(len, [&](u64 item) {
      u64 bits = key + (item + 1) * 0x9e3779b97f4a7c15;
      bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
      bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
      bits ^= bits >> 31;
      to[item] = sample(unit(u32(bits >> 32)), unit(u32(bits)));
    });
  }

  __device__ static float unit(u32 bits) { return float(bits >> 8) / float(1 << 24); }

  __device__ float sample(float u, float v) const {
    switch (Distribution(distribution)) {
      case Distribution::Uniform:
        return fminf(fmaxf(u * b + (1 - u) * a, a), b);
      case Distribution::Bernoulli:
        return u < a ? b.value : 0;
      case Distribution::Normal:
        return sqrtf(-2 * logf(1 - u)) * cospif(2 * v) * b + a;
      default:
        // Half a step in place of 0, whose sample would be infinite.
        return a - b * logf(-logf(fmaxf(u, 0.5f / float(1 << 24))));
    }
  }
};

// Tells the time on the host's clock. The first of a list has no target, and sets `offset` from the host's time.
struct Clock {
  float* to;
  u64 *offset, host_nanos;

  __device__ void run(const Share& share) const {
    if (share.thread() != 0) return;
    if (!to) {
      *offset = host_nanos - device_nanos();
      return;
    }
    const u64 nanos = device_nanos() + *offset;
    to[0] = __uint_as_float(u32(nanos)), to[1] = __uint_as_float(u32(nanos >> 32));
  }
};
