// Matrix products that read their columns through tables. Large ones go to cuBLAS instead.
#pragma once

#include "tile.cuh"

// The size of a result, and how many of each sum's `depth` terms one block takes. Parts of a sum are added atomically.
struct Tiling {
  u64 rows, columns, depth, part;

  template <class Body>
  __device__ void for_each_tile(const Share& share, Body body) const {
    const u64 down = (rows + TILE - 1) / TILE, tiles = down * ((columns + TILE - 1) / TILE);
    for (u64 job = share.block; job / tiles * part < depth; job += share.blocks) {
      const u64 tile = job % tiles, begin = job / tiles * part;
      body(tile % down * TILE, tile / down * TILE, begin, lesser(begin + part, depth));
    }
  }
};

// The columns that a thread's results go to, and what is added to them.
struct Destination {
  float *targets[RESULTS], addends[RESULTS];
  const float* sources[RESULTS];

  __device__ Destination(Table outputs, Table added, bool has_row, u64 row, u64 left, u64 columns) {
#pragma unroll
    for (u32 i = 0; i < RESULTS; ++i) {
      const u64 column = left + result_column(i);
      targets[i] = has_row && column < columns ? outputs[column] + row : nullptr;
      sources[i] = has_row && column < columns && added ? added[column] + row : nullptr;
    }
  }

  __device__ void fetch() {
#pragma unroll
    for (u32 i = 0; i < RESULTS; ++i) addends[i] = sources[i] ? *sources[i] : 0;
  }

  __device__ void finish(float (&results)[RESULTS], bool accumulate) const {
#pragma unroll
    for (u32 i = 0; i < RESULTS; ++i)
      if (targets[i]) write(targets[i], accumulate, results[i] += addends[i]);
  }
};

__device__ inline Along columns_of(Table table, u64 left, u64 columns) {
  return {left + Along::line() < columns ? table[left + Along::line()] : nullptr, {}};
}

struct Product {
  Tiling tiling;
  const float* matrix;
  u64 is_transposed;
  Table inputs, addends, outputs;
  u64 accumulate;

  __device__ void run(const Share& share) const {
    const u64 rows = tiling.rows, depth = tiling.depth;
    tiling.for_each_tile(share, [&](u64 top, u64 left, u64 begin, u64 end) {
      const u64 row = top + result_row();
      const Along right = columns_of(inputs, left, tiling.columns);
      Destination destination(outputs, addends, row < rows, row, left, tiling.columns);
      float results[RESULTS];
      const auto multiply = [&](auto weights, const float* first) {
        const Resident name{first, rows, depth, (end - begin) * 4 + is_transposed};
        multiply_tile(
            share, name, weights, right, begin, end, [&] { destination.fetch(); }, results);
      };
      if (is_transposed) {
        const u64 line = top + Along::line();
        multiply(Along{line < rows ? matrix + line * depth : nullptr, {}}, matrix + top * depth + begin);
      } else {
        const float* const start = matrix + row;
        multiply(across(row < rows, [=](u64 term) { return start + term * rows; }), matrix + begin * rows + top);
      }
      destination.finish(results, accumulate);
    });
  }
};

struct OuterSum {
  Tiling tiling;
  float* target;
  Table lefts, rights;
  u64 accumulate;

  __device__ void run(const Share& share) const {
    tiling.for_each_tile(share, [&](u64 top, u64 left, u64 begin, u64 end) {
      const auto lines = [](Table table, u64 line, u64 size) {
        return across(line < size, [=](u64 term) { return table[term] + line; });
      };
      const u64 row = top + result_row();
      float results[RESULTS];
      multiply_tile(
          share, Resident{}, lines(lefts, row, tiling.rows), lines(rights, left + result_row(), tiling.columns), begin,
          end, [] {}, results);
#pragma unroll
      for (u32 i = 0; i < RESULTS; ++i) {
        const u64 column = left + result_column(i);
        if (row < tiling.rows && column < tiling.columns)
          write(target + column * tiling.rows + row, accumulate, results[i]);
      }
    });
  }
};
