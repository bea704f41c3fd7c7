//! A transposed matrix times a few columns, as dot products that read the matrix once, in order.

use std::ops::Range;

use crate::backend::cpu::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::rule::Real;
use crate::backend::{Addr, Matrix};

pub const MAX_COLUMNS: usize = 4;
/// Columns of the matrix that are summed side by side.
const TOGETHER: usize = 4;

/// Computes the rows `results` of the product.
pub unsafe fn multiply<S: Simd>(
    simd: S,
    matrix: Matrix,
    results: Range<usize>,
    inputs: &[Addr],
    addends: Option<&[Addr]>,
    outputs: &[Addr],
) {
    match inputs.len() {
        1 => dots::<S, 1>(simd, matrix, results, inputs, addends, outputs),
        2 => dots::<S, 2>(simd, matrix, results, inputs, addends, outputs),
        3 => dots::<S, 3>(simd, matrix, results, inputs, addends, outputs),
        _ => dots::<S, MAX_COLUMNS>(simd, matrix, results, inputs, addends, outputs),
    }
}

#[expect(clippy::needless_range_loop, reason = "plain indices keep the sums in registers")]
unsafe fn dots<S: Simd, const N: usize>(
    simd: S,
    matrix: Matrix,
    results: Range<usize>,
    inputs: &[Addr],
    addends: Option<&[Addr]>,
    outputs: &[Addr],
) {
    let inputs: [_; N] = std::array::from_fn(|column| inputs[column].ptr());
    vectorized!(simd, {
        let run = Run::new(simd, matrix.rows);
        for first in results.clone().step_by(TOGETHER) {
            let lefts: [_; TOGETHER] =
                std::array::from_fn(|i| matrix.at.plus((first + i).min(results.end - 1) * matrix.rows).ptr());
            let mut sums = [[simd.splat(0.0); TOGETHER]; N];
            for_chunks!(chunk in run => {
                for column in 0..N {
                    let right = chunk.load(inputs[column]);
                    for i in 0..TOGETHER {
                        sums[column][i] = chunk.load(lefts[i]).mul_add(right, sums[column][i]);
                    }
                }
            });
            for column in 0..N {
                for i in 0..TOGETHER {
                    if first + i < results.end {
                        let addend = addends.map_or(0.0, |addends| *addends[column].plus(first + i).ptr());
                        *outputs[column].plus(first + i).ptr() = addend + sums[column][i].sum();
                    }
                }
            }
        }
    });
}
