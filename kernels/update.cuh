// The parts of a trainer's step that are not element-wise.
#pragma once

#include "common.cuh"

// Each block leaves its own sum, so that the total does not depend on which of them finishes first.
struct SquaredNorm {
  u64 columns, len;
  Table values;
  double* sums;

  __device__ void run(const Share& share) const {
    const u64 size = len, count = columns * size;
    double sum = 0;
    for (u64 first = share.thread(); first < count; first += TOGETHER * share.threads()) {
      float terms[TOGETHER];
#pragma unroll
      for (u32 i = 0; i < TOGETHER; ++i) {
        const u64 item = lesser(first + i * share.threads(), count - 1);
        terms[i] = values[item / size][item % size];
      }
#pragma unroll
      for (u32 i = 0; i < TOGETHER; ++i) sum += first + i * share.threads() < count ? double(terms[i]) * terms[i] : 0;
    }
    sum = Team(share, THREADS).sum(sum);
    if (threadIdx.x == 0) sums[share.block] = sum;
  }
};

// Multiplies each weight by the exponential of its step, and scales a column's magnitudes to sum to `total`.
struct Exponentiate {
  u64 width, columns, len;
  Table weights, steps;
  Real total;

  __device__ void run(const Share& share) const {
    in_teams(share, width, columns, [&](const Team& team, u64 column) {
      float *const w = weights[column], *const step = steps[column];
      // Taking the largest step from all keeps the sum from overflowing or vanishing.
      const float largest = team.largest_of(len, [=](u64 i) { return w[i] == 0 ? -largest_finite() : step[i]; });
      const float sum =
          team.sum_of(len, [=](u64 i) { return fabsf(w[i] = w[i] == 0 ? 0 : w[i] * expf(step[i] - largest)); });
      if (sum == 0) return;
      const float smallest_normal = __uint_as_float(0x00800000);
      team.for_each(len, [&](u64 i) {
        const float weight = w[i] / sum * total;
        w[i] = fabsf(weight) < smallest_normal ? 0 : weight;
      });
    });
  }
};
