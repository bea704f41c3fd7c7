//! Inverses and determinants by Gauss-Jordan elimination with partial pivoting, in place and without allocating.
//!
//! Eliminating a column replaces it by the column of the row operation that did so. A panel of such columns is then
//! applied to each other column in one pass.

use std::ops::Range;
use std::ptr;

use crate::backend::Addr;
use crate::backend::cpu::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::rule::Real;

const PANEL: usize = 8;

#[derive(Clone, Copy)]
struct Square {
    at: *mut f32,
    size: usize,
    /// For each column, the row that held its pivot.
    swaps: *mut u32,
}

/// `swaps` has room for `size` numbers.
pub unsafe fn invert<S: Simd>(simd: S, matrices: &[Addr], size: usize, swaps: *mut u32) {
    for matrix in matrices {
        let square = Square { at: matrix.ptr(), size, swaps };
        square.eliminate(simd, true, |_| {});
        for (col, other) in (0..size).rev().map(|col| (col, *swaps.add(col) as usize)).filter(|(a, b)| a != b) {
            ptr::swap_nonoverlapping(square.column(col), square.column(other), size);
        }
    }
}

pub unsafe fn log_determinants<S: Simd>(simd: S, [matrices, outputs]: [&[Addr]; 2], size: usize, swaps: *mut u32) {
    for (matrix, output) in matrices.iter().zip(outputs) {
        let (mut log, mut is_negative, mut is_singular) = (0.0, false, false);
        Square { at: matrix.ptr(), size, swaps }.eliminate(simd, false, |factor| {
            // What follows a pivot of zero is not a number.
            if !is_singular {
                (log, is_singular) = (log + f64::from(factor.abs().ln()), factor == 0.0);
                is_negative ^= factor < 0.0;
            }
        });
        *output.ptr() = if is_negative && !is_singular { f32::NAN } else { log as f32 };
    }
}

impl Square {
    #[inline(always)]
    unsafe fn column(self, col: usize) -> *mut f32 {
        self.at.add(col * self.size)
    }

    /// Gives `visit` each factor of the determinant. Unless `is_whole`, it works only on what later pivots depend on.
    unsafe fn eliminate<S: Simd>(self, simd: S, is_whole: bool, mut visit: impl FnMut(f32)) {
        vectorized!(simd, {
            for first in (0..self.size).step_by(PANEL) {
                let (panel, top) = (first..self.size.min(first + PANEL), if is_whole { 0 } else { first });
                for col in panel.clone() {
                    visit(self.pivot(simd, col, top));
                    for other in panel.clone().filter(|&other| other != col) {
                        self.apply::<S, 1>(simd, col..col + 1, other, top);
                    }
                }
                for other in (top..first).chain(panel.end..self.size) {
                    self.apply::<S, PANEL>(simd, panel.clone(), other, top);
                }
            }
        });
    }

    /// Chooses a column's pivot, and turns the column into its row operation.
    #[inline(always)]
    unsafe fn pivot<S: Simd>(self, simd: S, col: usize, top: usize) -> f32 {
        let (column, mut row, mut largest) = (self.column(col), col, 0);
        for candidate in col..self.size {
            // As bits, a NaN is the largest, and so reaches the result.
            let magnitude = (*column.add(candidate)).abs().to_bits();
            if magnitude > largest {
                (row, largest) = (candidate, magnitude);
            }
        }
        *self.swaps.add(col) = row as u32;
        ptr::swap(column.add(col), column.add(row));
        let (pivot, rows) = (column.add(col).replace(-1.0), column.add(top));
        for_chunks!(chunk in Run::new(simd, self.size - top) => { chunk.store(rows, chunk.load(rows) / simd.splat(-pivot)) });
        if row == col { pivot } else { -pivot }
    }

    /// Applies the swaps and row operations of up to `N` columns to another one.
    #[inline(always)]
    unsafe fn apply<S: Simd, const N: usize>(self, simd: S, cols: Range<usize>, other: usize, top: usize) {
        let target = self.column(other);
        for col in cols.clone() {
            ptr::swap(target.add(col), target.add(*self.swaps.add(col) as usize));
        }
        let mut terms = [(self.column(cols.start).add(top), simd.splat(0.0)); N];
        for (term, col) in terms.iter_mut().zip(cols) {
            *term = (self.column(col).add(top), simd.splat(target.add(col).replace(0.0)));
        }
        for_chunks!(chunk in Run::new(simd, self.size - top) => {
            let mut sum = chunk.load(target.add(top));
            for (column, factor) in terms {
                sum = chunk.load(column).mul_add(factor, sum);
            }
            chunk.store(target.add(top), sum);
        });
    }
}
