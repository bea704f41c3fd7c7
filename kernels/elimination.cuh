// Inverses and determinants by Gauss-Jordan elimination with partial pivoting. A block takes a matrix, in place.
#pragma once

#include "common.cuh"

// With `log_determinants` it gives those, and otherwise leaves the inverses.
struct Eliminate {
  u64 count, size;
  Table matrices, log_determinants;
  // Room for `size` numbers for each block.
  u32* workspace;

  __device__ void run(const Share& share) const {
    in_teams(share, THREADS, count, [&](const Team& team, u64 job) {
      float* const a = matrices[job];
      u32* const swaps = workspace + share.block * size;
      double log = 0;
      bool is_negative = false, is_singular = false;
      for (u64 col = 0; col < size; ++col) {
        const float factor = eliminate(team, a, col, swaps);
        // What follows a pivot of zero is not a number.
        if (!is_singular) log += logf(fabsf(factor)), is_singular = factor == 0, is_negative ^= factor < 0;
      }
      if (log_determinants) {
        const float not_a_number = __uint_as_float(0x7fc00000);
        if (team.member == 0) *log_determinants[job] = is_negative && !is_singular ? not_a_number : float(log);
        return;
      }
      team.for_each(size, [&](u64 row) {
        for (u64 col = size; col-- > 0;) swap(a[col * size + row], a[swaps[col] * size + row]);
      });
    });
  }

  __device__ static void swap(float& a, float& b) {
    const float first = a;
    a = b, b = first;
  }

  // Replaces a column by that of the row operation which clears it, and returns a factor of the determinant.
  __device__ float eliminate(const Team& team, float* a, u64 col, u32* swaps) const {
    const u64 n = size;
    float* const column = a + col * n;
    u64 best = 0;
    team.for_each(n - col, [&](u64 i) {
      // As bits, a NaN is the largest, and so reaches the result.
      const u64 key = u64(__float_as_uint(column[col + i]) & 0x7fffffff) << 32 | ~u32(col + i);
      best = key > best ? key : best;
    });
    const u32 row = ~u32(team.largest(best));
    const float pivot = column[row];
    __syncthreads();
    if (team.member == 0) swaps[col] = row;
    team.for_each(n, [&](u64 other) {
      swap(a[other * n + col], a[other * n + row]);
      a[other * n + col] = (other == col ? 1 : a[other * n + col]) / pivot;
    });
    __syncthreads();
    team.for_each(n * n, [&](u64 at) {
      if (at % n != col && at / n != col) a[at] -= column[at % n] * a[at / n * n + col];
    });
    __syncthreads();
    team.for_each(n, [&](u64 other) {
      if (other != col) column[other] /= -pivot;
    });
    __syncthreads();
    return row == col ? pivot : -pivot;
  }
};
