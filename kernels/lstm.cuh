// The LSTM cell. It saves the gates i, f, o, g after their activations, then tanh c.
#pragma once

#include "product.cuh"

struct Cells {
  Table last, states, saved;
  u64 hidden;
  Real forget_bias;

  // One unit of one column.
  struct Unit {
    const float* last;
    float *state, *saved;
  };

  __device__ Unit unit(u64 column, u64 at) const {
    return {last ? last[column] + at : nullptr, states[column] + at, saved[column] + at};
  }

  __device__ void advance(const Unit& unit, float last_cell, const float* gates, u64 pitch) const {
    const float i = logistic(gates[0]), f = logistic(gates[pitch] + forget_bias);
    const float o = logistic(gates[2 * pitch]), g = tanhf(gates[3 * pitch]);
    const float c = unit.last ? i * g + f * last_cell : i * g, tanh_c = tanhf(c);
    const u64 size = hidden;
    unit.state[0] = o * tanh_c, unit.state[size] = c;
    unit.saved[0] = i, unit.saved[size] = f, unit.saved[2 * size] = o, unit.saved[3 * size] = g;
    unit.saved[4 * size] = tanh_c;
  }
};

struct LstmCell {
  Cells cells;
  Table gates;
  u64 columns;

  __device__ void run(const Share& share) const {
    share.for_each(columns * cells.hidden, [&](u64 item) {
      const u64 column = item / cells.hidden, at = item % cells.hidden;
      const Cells::Unit unit = cells.unit(column, at);
      const float* const raw = gates[column] + at;
      cells.advance(unit, unit.last ? *unit.last : 0, raw, cells.hidden);
    });
  }
};

// A product and the cell that it feeds. A tile's rows are the four gates of a few units.
struct LstmStep {
  Cells cells;
  u64 columns, depth;
  const float* matrix;
  Table inputs, addends, gates;

  __device__ void run(const Share& share) const {
    constexpr u32 UNITS = TILE / 4;
    const u64 hidden = cells.hidden, rows = 4 * hidden;
    Tiling{rows, columns, depth, depth}.for_each_tile(share, [&](u64 top, u64 left, u64 begin, u64 end) {
      const u64 at = top / 4 + threadIdx.x % UNITS, row = result_row() / UNITS * hidden + at;
      const u32 own_column = threadIdx.x / UNITS;
      const bool has_unit = at < hidden && own_column < TILE && left + own_column < columns;
      const Along right = columns_of(inputs, left, columns);
      Destination destination(gates, addends, at < hidden, row, left, columns);
      const Cells::Unit unit = has_unit ? cells.unit(left + own_column, at) : Cells::Unit{};
      const float* const start = matrix + row;
      const auto weights = across(at < hidden, [=](u64 term) { return start + term * rows; });
      float results[RESULTS], last_cell = 0;
      const auto fetch = [&] {
        destination.fetch();
        if (unit.last) last_cell = *unit.last;
      };
      multiply_tile(share, Resident{matrix + top / 4, rows, depth, 2}, weights, right, begin, end, fetch, results);
      destination.finish(results, false);
      // A thread writes only where it has just read.
#pragma unroll
      for (u32 i = 0; i < RESULTS; ++i) share.shared[result_column(i) * TILE + result_row()] = results[i];
      __syncthreads();
      if (has_unit) cells.advance(unit, last_cell, share.shared + own_column * TILE + threadIdx.x % UNITS, UNITS);
    });
  }
};

struct LstmCellBackward {
  Table saved, gradients, to_gates, last_cells, to_cells;
  u64 columns, hidden, accumulate;

  __device__ void run(const Share& share) const {
    const u64 size = hidden;
    share.for_each(columns * size, [&](u64 item) {
      const u64 column = item / size, at = item % size;
      const float *const kept = saved[column] + at, *const from = gradients[column] + at;
      const float* const last = last_cells ? last_cells[column] + at : nullptr;
      float *const to = to_gates[column] + at, *const to_cell = last_cells ? to_cells[column] + at : nullptr;
      const float i = kept[0], f = kept[size], o = kept[2 * size], g = kept[3 * size], tanh_c = kept[4 * size];
      const float last_cell = last ? *last : 0, dh = from[0], dc = dh * o * (1 - tanh_c * tanh_c) + from[size];
      if (last) atomicAdd(to_cell, dc * f);
      write(to, accumulate, dc * g * (i - i * i));
      write(to + size, accumulate, last ? dc * last_cell * (f - f * f) : 0);
      write(to + 2 * size, accumulate, dh * tanh_c * (o - o * o));
      write(to + 3 * size, accumulate, dc * i * (1 - g * g));
    });
  }
};
