// Running sums and circular convolution.
#pragma once

#include "common.cuh"

// The team is at most a warp.
struct Scan {
  u64 width, columns;
  Lanes lanes;
  Table from, to;
  u64 accumulate, is_from_end;

  __device__ void run(const Share& share) const {
    in_teams(share, width, columns * lanes.count(), [&](const Team& team, u64 job) {
      const u64 column = job / lanes.count(), len = lanes.len, start = lanes.start(job % lanes.count(), len);
      float sum = 0;
      for (u64 first = 0; first < len; first += team.width) {
        const u64 i = first + team.member, at = start + (is_from_end ? len - 1 - i : i) * lanes.inner;
        sum += team.running_sum(i < len ? from[column][at] : 0);
        if (i < len) write(to[column] + at, accumulate, sum);
        sum = team.of_last(sum);
      }
    });
  }
};

struct Circular {
  u64 width, columns, len;
  Table lefts, rights, to;
  u64 accumulate, correlates;

  __device__ void run(const Share& share) const {
    in_teams(share, width, columns * len, [&](const Team& team, u64 job) {
      const u64 column = job / len, k = job % len, size = len;
      const float *const left = lefts[column], *const right = rights[column];
      const float sum = team.sum_of(size, [&](u64 i) {
        const u64 at = correlates ? k + i : k + size - i;
        return left[i] * right[at < size ? at : at - size];
      });
      if (team.member == 0) write(to[column] + k, accumulate, sum);
    });
  }
};
