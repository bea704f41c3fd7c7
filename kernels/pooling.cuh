// Finding the largest values, and sending gradients back to where they were found.
#pragma once

#include "common.cuh"

// An integer that rises with the value. The two zeros are equal, and so are all NaNs, which come highest.
__device__ inline u32 rank(float value) {
  const u32 zero = 1u << 31, magnitude = __float_as_uint(fabsf(value));
  return value != value ? ~0u : value < 0 ? zero - magnitude : zero + magnitude;
}

struct Sweep {
  u32 size, window, stride, padding;
  u64 count;

  __device__ u64 begin(u64 index) const { return index * stride > padding ? index * stride - padding : 0; }
  __device__ u64 end(u64 index) const { return lesser(index * stride + window - padding, u64(size)); }
};

struct Pool {
  u64 width, columns;
  Sweep down, across;
  u64 matrices;
  Real sign;
  Table inputs, outputs, positions;

  __device__ void run(const Share& share) const {
    const u64 windows = down.count * across.count, size = windows * matrices;
    in_teams(share, width, columns * size, [&](const Team& team, u64 job) {
      const u64 column = job / size, at = job % size, i = at % down.count, j = at % windows / down.count;
      const u64 breadth = across.end(j) - across.begin(j);
      const u64 corner = (at / windows * across.size + across.begin(j)) * down.size + down.begin(i);
      const float* const x = inputs[column];
      // The window is counted row by row, so that of equal values the lowest count wins.
      const auto position = [&](u64 item) { return corner + item % breadth * down.size + item / breadth; };
      u64 best = 0;
      team.for_each((down.end(i) - down.begin(i)) * breadth, [&](u64 item) {
        const u64 key = u64(rank(x[position(item)] * sign)) << 32 | ~u32(item);
        best = key > best ? key : best;
      });
      const u64 found = position(~u32(team.largest(best)));
      if (team.member == 0) outputs[column][at] = x[found], positions[column][at] = __uint_as_float(u32(found));
    });
  }
};

// The team is at most a warp.
struct Largest {
  u64 width, columns;
  Lanes lanes;
  u64 count;
  Table inputs, outputs, positions;

  __device__ void run(const Share& share) const {
    in_teams(share, width, columns * lanes.count(), [&](const Team& team, u64 job) {
      const u64 column = job / lanes.count(), lane = job % lanes.count(), step = lanes.inner;
      const u64 start = lanes.start(lane, lanes.len), to = lanes.start(lane, count);
      const float* const x = inputs[column] + start;
      const auto count_above = [&](u32 bar) {
        u32 found = 0;
        team.for_each(lanes.len, [&](u64 i) { found += rank(x[i * step]) > bar; });
        return team.sum(found);
      };
      // The lowest rank that is kept, bit by bit.
      u32 bar = 0;
      for (u32 bit = 1u << 31; bit; bit /= 2) bar |= count_above((bar | bit) - 1) >= count ? bit : 0;
      const u32 ties_wanted = u32(count) - count_above(bar);
      u32 ties = 0, taken = 0;
      for (u64 first = 0; first < lanes.len; first += team.width) {
        const u64 i = first + team.member;
        const u32 own = i < lanes.len ? rank(x[i * step]) : 0;
        ties += team.running_sum(u32(own == bar));
        const bool is_kept = own > bar || (own == bar && ties <= ties_wanted);
        taken += team.running_sum(u32(is_kept));
        if (is_kept) {
          outputs[column][to + (taken - 1) * step] = x[i * step];
          positions[column][to + (taken - 1) * step] = __uint_as_float(u32(start + i * step));
        }
        ties = team.of_last(ties), taken = team.of_last(taken);
      }
    });
  }
};

struct Scatter {
  u64 columns, len;
  Table from, positions, to;

  __device__ void run(const Share& share) const {
    share.for_each(columns * len, [&](u64 item) {
      const u64 column = item / len, at = item % len;
      atomicAdd(to[column] + __float_as_uint(positions[column][at]), from[column][at]);
    });
  }
};
