// Softmaxes, the softmax loss, and the logarithm of a sum of exponentials.
//
// The largest score and the log of the shifted sum are kept apart: added together, large scores swallow the log.
#pragma once

#include "common.cuh"

struct Normaliser {
  float shift, sum;

  __device__ Normaliser(const Team& team, const float* scores, u64 len) {
    shift = team.largest_of(len, [=](u64 i) { return scores[i]; });
    sum = team.sum_of(len, [&](u64 i) { return expf(scores[i] - shift); });
  }
};

// Stores `result(i)` for each item. It computes a few before it stores any, since a store holds up the loads after it.
template <class Result>
__device__ void write_each(const Team& team, float* to, u64 len, bool accumulate, Result result) {
  for (u64 first = team.member; first < len; first += TOGETHER * team.width) {
    float values[TOGETHER];
#pragma unroll
    for (u32 i = 0; i < TOGETHER; ++i) values[i] = result(lesser(first + i * team.width, len - 1));
#pragma unroll
    for (u32 i = 0; i < TOGETHER; ++i)
      if (first + i * team.width < len) write(to + first + i * team.width, accumulate, values[i]);
  }
}

struct Softmax {
  u64 width, columns, len;
  Table scores, outputs;
  u64 is_log;

  __device__ void run(const Share& share) const {
    in_teams(share, width, columns, [&](const Team& team, u64 column) {
      float *const x = scores[column], *const y = outputs[column];
      const Normaliser normaliser(team, x, len);
      const float shift = normaliser.shift, log_sum = logf(normaliser.sum), scale = 1 / normaliser.sum;
      write_each(team, y, len, false,
                 [&](u64 i) { return is_log ? x[i] - shift - log_sum : expf(x[i] - shift) * scale; });
    });
  }
};

struct SoftmaxBackward {
  u64 width, columns, len;
  Table outputs, gradients, to;
  u64 accumulate, is_log;

  __device__ void run(const Share& share) const {
    in_teams(share, width, columns, [&](const Team& team, u64 column) {
      const float *const y = outputs[column], *const g = gradients[column];
      const float sum = team.sum_of(len, [&](u64 i) { return is_log ? g[i] : g[i] * y[i]; });
      write_each(team, to[column], len, accumulate,
                 [&](u64 i) { return is_log ? g[i] - expf(y[i]) * sum : y[i] * (g[i] - sum); });
    });
  }
};

struct SoftmaxLoss {
  u64 width, columns, len;
  Table scores, picked, losses, saved;

  __device__ void run(const Share& share) const {
    in_teams(share, width, columns, [&](const Team& team, u64 column) {
      float *const x = scores[column], *const pick = picked[column], *const loss = losses[column];
      float* const kept = saved[column];
      const Normaliser normaliser(team, x, len);
      if (team.member != 0) return;
      const float log_sum = logf(normaliser.sum);
      *loss = (normaliser.shift - *pick) + log_sum;
      kept[0] = normaliser.shift, kept[1] = log_sum;
    });
  }
};

struct SoftmaxLossBackward {
  u64 width, columns, len;
  Table scores, saved, gradients, to;
  u64 accumulate;
  Table picked;

  __device__ void run(const Share& share) const {
    in_teams(share, width, columns, [&](const Team& team, u64 column) {
      float *const x = scores[column], *const target = to[column];
      const u64 pick = u64(picked[column] - target);
      const float shift = saved[column][0], log_sum = saved[column][1], g = *gradients[column];
      write_each(team, target, len, accumulate,
                 [=](u64 i) { return expf(x[i] - shift - log_sum) * g - (i == pick ? g : 0); });
    });
  }
};

struct LogSumExp {
  u64 width, columns;
  Lanes lanes;
  Table inputs, outputs, shares;

  __device__ void run(const Share& share) const {
    in_teams(share, width, columns * lanes.count(), [&](const Team& team, u64 job) {
      const u64 column = job / lanes.count(), lane = job % lanes.count(), step = lanes.inner;
      const float* const x = inputs[column] + lanes.start(lane, lanes.len);
      float* const parts = shares[column] + lanes.start(lane, lanes.len);
      // An infinite shift would make NaNs. A finite one makes the sum 0 or infinite, and leaves a true NaN.
      const float largest = team.largest_of(lanes.len, [=](u64 i) { return x[i * step]; });
      const float shift = fminf(fmaxf(largest, -largest_finite()), largest_finite());
      const float sum = team.sum_of(lanes.len, [=](u64 i) { return expf(x[i * step] - shift); });
      if (team.member == 0) outputs[column][lane] = logf(sum) + shift;
      const bool is_infinite = sum == 0 || sum == infinity();
      team.for_each(lanes.len, [=](u64 i) { parts[i * step] = is_infinite ? 0 : expf(x[i * step] - shift) / sum; });
    });
  }
};

struct LogSumExpBackward {
  u64 columns;
  Lanes lanes;
  Table shares, gradients, to;
  u64 accumulate;

  __device__ void run(const Share& share) const {
    const u64 size = lanes.count() * lanes.len;
    share.for_each(columns * size, [&](u64 item) {
      const u64 column = item / size, at = item % size;
      const u64 lane = at / (lanes.len * lanes.inner) * lanes.inner + at % lanes.inner;
      write(to[column] + at, accumulate, shares[column][at] * gradients[column][lane]);
    });
  }
};
