// A block's tile of a matrix product: TILE x TILE results, from chunks of CHUNK terms that pass through shared memory.
//
// The work is small and the waits are long, so a whole chunk is fetched at once and the warps split its terms.
#pragma once

#include "common.cuh"

constexpr u32 CHUNK_FLOATS = TILE * CHUNK, TILE_FLOATS = TILE * TILE;
// What each thread fetches of a chunk, and how many results it ends up with.
constexpr u32 FETCHED = CHUNK_FLOATS / THREADS, RESULTS = TILE_FLOATS / THREADS;
// A group of threads covers the tile with 4 x 4 results each, for its share of the terms.
constexpr u32 GROUP = TILE_FLOATS / 16, GROUPS = THREADS / GROUP;
// The right operand's chunk, and later the groups' sums, come first. The rest keeps chunks of the left operand.
constexpr u32 WORK_FLOATS = GROUPS * TILE_FLOATS, SLOTS = (SHARED_FLOATS - WORK_FLOATS) / CHUNK_FLOATS;
static_assert(TILE == WARP && FETCHED == 8 && GROUP == 2 * WARP && SLOTS > 0, "the indexing below assumes these");

// Each four terms are rotated by four more places, which keeps every access free of bank conflicts.
__device__ inline u32 place_in_chunk(u32 term, u32 line) { return term * TILE + (line + term / 4 * 4) % TILE; }

// An operand whose terms lie next to each other. `start` is that of line `line()`, or null if there is none.
struct Along {
  const float* start;
  float values[FETCHED];

  __device__ static u32 line() { return threadIdx.x / 8 % TILE; }
  __device__ static u32 term(u32 i) { return threadIdx.x / (8 * TILE) * 64 + i / 4 * 32 + threadIdx.x % 8 * 4 + i % 4; }

  __device__ void fetch(u64 first, u32 count) {
    const bool is_aligned = reinterpret_cast<u64>(start) % sizeof(float4) == 0;
#pragma unroll
    for (u32 i = 0; i < FETCHED; i += 4) {
      if (start && is_aligned && term(i + 3) < count) {
        const float4 four = *reinterpret_cast<const float4*>(start + first + term(i));
        values[i] = four.x, values[i + 1] = four.y, values[i + 2] = four.z, values[i + 3] = four.w;
        continue;
      }
#pragma unroll
      for (u32 j = i; j < i + 4; ++j) values[j] = start && term(j) < count ? start[first + term(j)] : 0;
    }
  }
};

// An operand whose lines lie next to each other. `locate` gives the address of a term of line `line()`.
template <class Locate>
struct Across {
  bool has_line;
  Locate locate;
  float values[FETCHED];

  __device__ static u32 line() { return threadIdx.x % TILE; }
  __device__ static u32 term(u32 i) { return threadIdx.x / TILE * FETCHED + i; }

  __device__ void fetch(u64 first, u32 count) {
    const float* addresses[FETCHED];
#pragma unroll
    for (u32 i = 0; i < FETCHED; ++i) addresses[i] = locate(first + lesser(term(i), count - 1));
#pragma unroll
    for (u32 i = 0; i < FETCHED; ++i) values[i] = has_line && term(i) < count ? *addresses[i] : 0;
  }
};

template <class Locate>
__device__ Across<Locate> across(bool has_line, Locate locate) {
  return {has_line, locate, {}};
}

template <class Operand>
__device__ void put(const Operand& operand, float* chunk) {
#pragma unroll
  for (u32 i = 0; i < FETCHED; ++i) chunk[place_in_chunk(Operand::term(i), Operand::line())] = operand.values[i];
}

// A thread's results are in row `result_row()` of columns `result_column(i)`.
__device__ inline u32 result_row() { return threadIdx.x % TILE; }
__device__ inline u32 result_column(u32 i) { return threadIdx.x / TILE + i * (THREADS / TILE); }

// Sums the terms from `begin` to `end`. The left operand is not fetched if `name` says that the block has it already,
// as it does at each step of a recurrence. `on_start` runs once the first fetches are under way.
template <class Left, class Right, class OnStart>
__device__ void multiply_tile(const Share& share, Resident name, Left left, Right right, u64 begin, u64 end,
                              OnStart on_start, float (&results)[RESULTS]) {
  const Resident held = *share.resident;
  if (end - begin > SLOTS * CHUNK) name.first = nullptr;
  const bool is_held = name.first && name.first == held.first && name.rows == held.rows && name.depth == held.depth &&
                       name.form == held.form;
  const auto fetch = [&](u64 first) {
    const u32 count = u32(lesser(end - first, u64(CHUNK)));
    if (!is_held) left.fetch(first, count);
    right.fetch(first, count);
  };
  // Neighbours share what they read in pairs, which halves the cost of a wide load.
  const u32 lane = threadIdx.x % GROUP, group = threadIdx.x / GROUP;
  const u32 row = 4 * ((lane & 1) | (lane >> 1 & 6)), column = 4 * ((lane >> 1 & 1) | (lane >> 3 & 6));
  float sums[4][4] = {};
  fetch(begin);
  on_start();
  u32 slot = 0;
  for (u64 first = begin; first < end; first += CHUNK, slot = (slot + 1) % SLOTS) {
    float *const rights = share.shared, *const lefts = share.shared + WORK_FLOATS + slot * CHUNK_FLOATS;
    __syncthreads();
    if (!is_held) put(left, lefts);
    put(right, rights);
    __syncthreads();
    if (first + CHUNK < end) fetch(first + CHUNK);
    const u32 count = u32(lesser(end - first, u64(CHUNK)));
#pragma unroll 2
    for (u32 four = 4 * group; four < count; four += 4 * GROUPS) {
      const float4* const as = reinterpret_cast<const float4*>(lefts + place_in_chunk(four, row));
      const float4* const bs = reinterpret_cast<const float4*>(rights + place_in_chunk(four, column));
#pragma unroll
      for (u32 term = 0; term < 4; ++term) {
        const float4 a = as[term * TILE / 4], b = bs[term * TILE / 4];
        const float factors[4] = {b.x, b.y, b.z, b.w};
#pragma unroll
        for (u32 j = 0; j < 4; ++j) {
          sums[j][0] += a.x * factors[j], sums[j][1] += a.y * factors[j];
          sums[j][2] += a.z * factors[j], sums[j][3] += a.w * factors[j];
        }
      }
    }
  }
  __syncthreads();
  if (threadIdx.x == 0) *share.resident = name;
#pragma unroll
  for (u32 j = 0; j < 4; ++j)
    *reinterpret_cast<float4*>(share.shared + group * TILE_FLOATS + (column + j) * TILE + row) =
        make_float4(sums[j][0], sums[j][1], sums[j][2], sums[j][3]);
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < RESULTS; ++i) {
    results[i] = 0;
#pragma unroll
    for (u32 part = 0; part < GROUPS; ++part)
      results[i] += share.shared[part * TILE_FLOATS + result_column(i) * TILE + result_row()];
  }
}
