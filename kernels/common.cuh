// What every primitive uses: tables of addresses, a block's share of the work, and teams of threads.
//
// A primitive is a struct whose fields, eight bytes each, are what `src/backend/cuda` lists for it, in that order.
#pragma once

#include "definitions.h"
#include "machine.cuh"

// One address for each column, or null for an operand that is absent.
typedef float* const* Table;

struct Real {
  float value;
  u32 padding;
  __device__ operator float() const { return value; }
};

__device__ inline float infinity() { return __uint_as_float(0x7f800000); }
__device__ inline float largest_finite() { return __uint_as_float(0x7f7fffff); }
__device__ inline float logistic(float x) { return 1 / (1 + expf(-x)); }

template <class T>
__device__ inline T lesser(T a, T b) {
  return a < b ? a : b;
}

// Additions are atomic, since an address may repeat and independent primitives run at the same time.
__device__ inline void write(float* to, bool accumulate, float value) {
  if (accumulate) {
    atomicAdd(to, value);
  } else {
    *to = value;
  }
}

// The rows of a matrix that a block has in its shared memory.
struct Resident {
  const float* first;
  u64 rows, depth, form;
};

// A block's part in one primitive.
struct Share {
  u32 block, blocks;
  // SHARED_FLOATS of them.
  float* shared;
  Resident* resident;

  // Warps are dealt to the blocks in turn, so that a little work is spread over many.
  __device__ u64 thread() const { return (u64(threadIdx.x / WARP) * blocks + block) * WARP + threadIdx.x % WARP; }
  __device__ u64 threads() const { return u64(blocks) * THREADS; }

  template <class Body>
  __device__ void for_each(u64 count, Body body) const {
    for (u64 item = thread(); item < count; item += threads()) body(item);
  }
};

// Threads that work on one column together: a power of two up to a warp, or a whole block.
struct Team {
  u32 width, member, mask;
  float* shared;

  __device__ Team(const Share& share, u32 size) : width(size), member(threadIdx.x & (size - 1)), shared(share.shared) {
    mask = width >= WARP ? ~0u : ((1u << width) - 1) << (threadIdx.x % WARP - member);
  }

  template <class Body>
  __device__ void for_each(u64 count, Body body) const {
#pragma unroll 4
    for (u64 item = member; item < count; item += width) body(item);
  }

  // Every member gets the same result.
  template <class T, class Join>
  __device__ T reduce(T value, Join join) const {
    for (u32 distance = lesser(width, WARP) / 2; distance; distance /= 2)
      value = join(value, __shfl_xor_sync(mask, value, distance));
    if (width <= WARP) return value;
    T* const by_warp = reinterpret_cast<T*>(shared);
    __syncthreads();
    if (member % WARP == 0) by_warp[member / WARP] = value;
    __syncthreads();
    value = by_warp[0];
    for (u32 warp = 1; warp < THREADS / WARP; ++warp) value = join(value, by_warp[warp]);
    return value;
  }

  template <class T>
  __device__ T sum(T value) const {
    return reduce(value, [](T a, T b) { return a + b; });
  }

  __device__ u64 largest(u64 value) const {
    return reduce(value, [](u64 a, u64 b) { return a > b ? a : b; });
  }

  // The sum of the values of this member and those before it. The team is at most a warp.
  template <class T>
  __device__ T running_sum(T value) const {
    for (u32 distance = 1; distance < width; distance *= 2) {
      const T earlier = __shfl_up_sync(mask, value, distance, width);
      if (member >= distance) value += earlier;
    }
    return value;
  }

  template <class T>
  __device__ T of_last(T value) const {
    return __shfl_sync(mask, value, width - 1, width);
  }

  template <class Term>
  __device__ float sum_of(u64 count, Term term) const {
    float total = 0;
    for_each(count, [&](u64 item) { total += term(item); });
    return sum(total);
  }

  // NaNs are passed over.
  template <class Term>
  __device__ float largest_of(u64 count, Term term) const {
    float best = -infinity();
    for_each(count, [&](u64 item) { best = fmaxf(best, term(item)); });
    return reduce(best, [](float a, float b) { return fmaxf(a, b); });
  }
};

// Gives each of `count` jobs to a team.
template <class Body>
__device__ void in_teams(const Share& share, u64 width, u64 count, Body body) {
  const Team team(share, u32(width));
  const u32 shift = __ffs(team.width) - 1;
  const u64 first = width > WARP ? share.block : share.thread() >> shift;
  for (u64 job = first; job < count; job += share.threads() >> shift) body(team, job);
}

// A column seen as three axes, of which the middle one is worked along.
struct Lanes {
  u64 inner, len, outer;

  __device__ u64 count() const { return inner * outer; }
  // Where a lane starts in a column whose middle axis has `size` values.
  __device__ u64 start(u64 lane, u64 size) const { return lane / inner * size * inner + lane % inner; }
};
