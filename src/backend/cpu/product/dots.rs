//! A transposed matrix times columns, as dot products that read the matrix where it lies.

use std::ops::Range;

use super::Columns;
use crate::backend::cpu::intrinsics::sums_of_four;
use crate::backend::cpu::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::rule::Real;
use crate::backend::{Addr, Matrix};

/// Columns of the matrix that are summed side by side.
const TOGETHER: usize = 4;
/// The most terms in one pass, which keeps those columns in the first-level cache.
const MAX_DEPTH: usize = 1024;

/// Whether adding up each dot product's lanes costs less than transposing the matrix would.
#[inline(always)]
pub fn suits(depth: usize, cols: usize) -> bool {
    cols <= (depth / 8).clamp(4, 64)
}

/// With this many columns' sums, the registers still have room for the operands.
const fn widest<S: Simd>() -> usize {
    S::REGISTERS * 3 / 16
}

/// Computes the rows `results` of the product.
pub unsafe fn multiply<S: Simd>(simd: S, matrix: Matrix, results: Range<usize>, columns: &Columns<'_>) {
    let count = columns.inputs.len();
    let tiles = count.div_ceil(widest::<S>());
    let rows_together = if tiles == 1 { results.len() } else { 2 * TOGETHER };
    let mut done = 0;
    while done < matrix.rows {
        let terms = done..matrix.rows.min(done + MAX_DEPTH);
        let addends = if done == 0 { columns.addends } else { Some(columns.outputs) };
        for first in results.clone().step_by(rows_together.max(1)) {
            let mut start = 0;
            for tile in 0..tiles {
                let width = if tile + 1 == tiles { count - start } else { (count - start) / (tiles - tile) };
                let tile = Tile {
                    matrix,
                    results: first..results.end.min(first + rows_together),
                    terms: terms.clone(),
                    columns: Columns {
                        inputs: &columns.inputs[start..],
                        addends: addends.map(|addends| &addends[start..]),
                        outputs: &columns.outputs[start..],
                    },
                    ahead: 2 * TOGETHER + tile % TOGETHER,
                };
                match width {
                    1 => tile.run::<S, 1>(simd),
                    2 => tile.run::<S, 2>(simd),
                    3 => tile.run::<S, 3>(simd),
                    _ if const { S::REGISTERS < 32 } => unreachable!("the tile does not fit in the registers"),
                    4 => tile.run::<S, 4>(simd),
                    5 => tile.run::<S, 5>(simd),
                    _ => tile.run::<S, 6>(simd),
                }
                start += width;
            }
        }
        done = terms.end;
    }
}

struct Tile<'a> {
    matrix: Matrix,
    results: Range<usize>,
    terms: Range<usize>,
    columns: Columns<'a>,
    /// How far on the column of the matrix is that this tile fetches for a later one.
    ahead: usize,
}

impl Tile<'_> {
    #[inline(always)]
    unsafe fn run<S: Simd, const N: usize>(&self, simd: S) {
        vectorized!(simd, {
            let (matrix, end, run) = (self.matrix, self.results.end, Run::new(simd, self.terms.len()));
            let first_of = |table: &[Addr]| -> [Addr; N] { std::array::from_fn(|column| table[column]) };
            let inputs = first_of(self.columns.inputs).map(|input| input.plus(self.terms.start).ptr());
            let (addends, outputs) = (self.columns.addends.map(first_of), first_of(self.columns.outputs));
            let column_at = |column: usize| matrix.at.plus(column * matrix.rows + self.terms.start).ptr();
            let mut first = self.results.start;
            while first < end {
                let lefts: [_; TOGETHER] = std::array::from_fn(|i| column_at((first + i).min(end - 1)));
                let (later, mut sums) = (column_at(first + self.ahead), [[simd.splat(0.0); TOGETHER]; N]);
                for_chunks!(chunk in run => {
                    if 2 * N > widest::<S>() {
                        simd.prefetch_later(later.wrapping_add(chunk.offset));
                    }
                    // With the inputs held, the widest tile just fits in 16 registers.
                    let mut right = [simd.splat(0.0); N];
                    for column in 0..N {
                        right[column] = chunk.load(inputs[column]);
                    }
                    for i in 0..TOGETHER {
                        let left = chunk.load(lefts[i]);
                        for column in 0..N {
                            sums[column][i] = left.mul_add(right[column], sums[column][i]);
                        }
                    }
                });
                let mut totals = [[0.0; TOGETHER]; N];
                for column in 0..N {
                    totals[column] = sums_of_four(sums[column]);
                }
                if first + TOGETHER <= end {
                    for column in 0..N {
                        store(totals[column], addends.as_ref().map(|all| all[column]), outputs[column], first);
                    }
                } else {
                    for (column, totals) in totals.into_iter().enumerate() {
                        for (row, total) in (first..end).zip(totals) {
                            store([total], addends.as_ref().map(|all| all[column]), outputs[column], row);
                        }
                    }
                }
                first += TOGETHER;
            }
        });
    }
}

#[inline(always)]
unsafe fn store<const LEN: usize>(mut totals: [f32; LEN], addend: Option<Addr>, output: Addr, row: usize) {
    if let Some(addend) = addend {
        let addends: [f32; LEN] = *addend.plus(row).ptr().cast();
        totals = std::array::from_fn(|i| totals[i] + addends[i]);
    }
    *output.plus(row).ptr().cast() = totals;
}
