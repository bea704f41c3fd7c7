//! A matrix times one or two columns, as a sum of the matrix's columns. It reads the matrix once, in order.

use std::ops::Range;

use super::Columns;
use crate::backend::cpu::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::rule::Real;
use crate::backend::{Addr, Matrix};

pub const MAX_COLUMNS: usize = 2;
/// The most rows whose sums are kept at once, in the first-level cache.
const BLOCK: usize = 2048;
/// A larger outer product may be worth sharing between threads.
pub const MAX_OUTER_PRODUCT: usize = 32 << 10;

/// One column times one row, for which packing would cost more than the arithmetic.
pub unsafe fn outer_product<S: Simd>(simd: S, target: Matrix, accumulate: bool, left: Addr, right: Addr) {
    vectorized!(simd, {
        let run = Run::new(simd, target.rows);
        for column in 0..target.cols {
            let (to, factor) = (target.at.plus(column * target.rows).ptr(), simd.splat(*right.plus(column).ptr()));
            for_chunks!(chunk in run => { chunk.write(to, accumulate, chunk.load(left.ptr()) * factor) });
        }
    });
}

/// Computes some rows of the product. `sums` has room for `BLOCK` values a column.
#[inline(always)]
pub unsafe fn multiply<S: Simd>(simd: S, matrix: Matrix, rows: Range<usize>, columns: &Columns<'_>, sums: *mut f32) {
    let mut start = rows.start;
    while start < rows.end {
        let rows = start..rows.end.min(start + BLOCK);
        match columns.inputs.len() {
            1 => block::<S, 1, 8>(simd, matrix, rows, columns, sums),
            _ => block::<S, MAX_COLUMNS, 4>(simd, matrix, rows, columns, sums),
        }
        start += BLOCK;
    }
}

/// Takes `TERMS` columns of the matrix at a time.
#[inline(always)]
unsafe fn block<S: Simd, const N: usize, const TERMS: usize>(
    simd: S,
    matrix: Matrix,
    rows: Range<usize>,
    columns: &Columns<'_>,
    sums: *mut f32,
) {
    vectorized!(simd, {
        let (run, top) = (Run::new(simd, rows.len()), matrix.at.plus(rows.start).ptr());
        let inputs: [_; N] = std::array::from_fn(|column| columns.inputs[column].ptr());
        let pass = Pass { simd, run, top, step: matrix.rows, inputs, sums };
        let mut term = 0;
        while term + TERMS <= matrix.cols {
            pass.add::<TERMS>(term);
            term += TERMS;
        }
        while term + 2 <= matrix.cols {
            pass.add::<2>(term);
            term += 2;
        }
        if term < matrix.cols {
            pass.add::<1>(term);
        }
        for column in 0..N {
            let (sums, output) = (sums.add(column * BLOCK), columns.outputs[column].plus(rows.start).ptr());
            let addend = columns.addends.map(|addends| addends[column].plus(rows.start).ptr());
            for_chunks!(chunk in run => {
                let sum = simd.load(sums.add(chunk.offset));
                chunk.store(output, if let Some(addend) = addend { sum + chunk.load(addend) } else { sum });
            });
        }
    });
}

struct Pass<S: Simd, const N: usize> {
    simd: S,
    run: Run<S>,
    /// The block's first value in the matrix, and the distance between its columns.
    top: *const f32,
    step: usize,
    inputs: [*mut f32; N],
    sums: *mut f32,
}

impl<S: Simd, const N: usize> Pass<S, N> {
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain indices keep the factors in registers")]
    unsafe fn add<const TERMS: usize>(&self, first: usize) {
        let (simd, top) = (self.simd, self.top.add(first * self.step));
        let mut factors = [[simd.splat(0.0); N]; TERMS];
        for term in 0..TERMS {
            for column in 0..N {
                factors[term][column] = simd.splat(*self.inputs[column].add(first + term));
            }
        }
        for_chunks!(chunk in self.run => {
            // The earlier terms come in last, so that one pass need not wait for the one before.
            let mut parts = [simd.splat(0.0); N];
            for term in 0..TERMS {
                let left = chunk.load(top.add(term * self.step));
                for column in 0..N {
                    parts[column] = left.mul_add(factors[term][column], parts[column]);
                }
            }
            for column in 0..N {
                let sum = self.sums.add(column * BLOCK + chunk.offset);
                (if first == 0 { parts[column] } else { parts[column] + simd.load(sum) }).store(sum);
            }
        });
    }
}
