// The sparsemax, and the softmax under upper bounds. A thread reads back only what it has written itself.
#pragma once

#include "common.cuh"

struct Simplex {
  u64 width, columns, len;
  Table scores, bounds, outputs, weights;

  __device__ void run(const Share& share) const {
    in_teams(share, width, columns, [&](const Team& team, u64 column) {
      if (bounds) return bounded_softmax(team, scores[column], bounds[column], outputs[column], weights[column]);
      sparsemax(team, scores[column], outputs[column], weights[column]);
    });
  }

  // Michelot's method: each round drops the scores under the threshold that the rest imply.
  __device__ void sparsemax(const Team& team, const float* x, float* y, float* weight) const {
    const float shift = team.largest_of(len, [=](u64 i) { return x[i]; });
    float threshold = -1;
    for (float kept = infinity();;) {
      const float count = team.sum_of(len, [=](u64 i) { return x[i] - shift <= threshold ? 0.f : 1.f; });
      if (count >= kept) break;
      kept = count;
      threshold = (team.sum_of(len, [=](u64 i) { return x[i] - shift <= threshold ? 0 : x[i] - shift; }) - 1) / kept;
    }
    team.for_each(len, [=](u64 i) {
      const float excess = x[i] - shift - threshold;
      y[i] = excess <= 0 ? 0 : excess, weight[i] = excess <= 0 ? 0 : 1;
    });
  }

  // Each round shares what is left among the free scores, and pins those that pass their bounds.
  __device__ void bounded_softmax(const Team& team, const float* x, const float* bound, float* y, float* weight) const {
    team.for_each(len, [=](u64 i) { weight[i] = 0; });
    const auto free_score = [=](u64 i) { return weight[i] == AT_BOUND ? -infinity() : x[i]; };
    for (float pinned = 0, left = 1;;) {
      const float shift = fmaxf(team.largest_of(len, free_score), -largest_finite());
      const float sum = team.sum_of(len, [=](u64 i) { return expf(free_score(i) - shift); });
      const float scale = sum == 0 ? 0 : left / sum;
      const float count = team.sum_of(len, [=](u64 i) {
        // A share that is a NaN stays free, and a bound that is one is reached.
        const float part = expf(free_score(i) - shift) * scale;
        const bool is_pinned = weight[i] == AT_BOUND || (part == part && !(part <= bound[i]));
        weight[i] = is_pinned ? AT_BOUND : part, y[i] = is_pinned ? bound[i] : part;
        return float(is_pinned);
      });
      if (count == pinned) break;
      pinned = count;
      left = fmaxf(1 - team.sum_of(len, [=](u64 i) { return weight[i] == AT_BOUND ? bound[i] : 0; }), 0);
    }
  }
};

struct SimplexBackward {
  u64 width, columns, len;
  Table weights, gradients, to;
  u64 accumulate, is_for_bounds;

  __device__ void run(const Share& share) const {
    in_teams(share, width, columns, [&](const Team& team, u64 column) {
      const float *const w = weights[column], *const g = gradients[column];
      const float sum = team.sum_of(len, [=](u64 i) { return w[i] <= 0 ? 0 : w[i] * g[i]; });
      const float total = team.sum_of(len, [=](u64 i) { return w[i] <= 0 ? 0 : w[i]; });
      const float mean = total == 0 ? 0 : sum / total;
      team.for_each(len, [&](u64 i) {
        const float centred = g[i] - mean;
        const float part = is_for_bounds ? (w[i] == AT_BOUND ? centred : 0) : (w[i] <= 0 ? 0 : w[i] * centred);
        write(to[column] + i, accumulate, part);
      });
    });
  }
};
