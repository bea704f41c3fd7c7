//! Circular convolution and correlation: plain sums for short columns, and Fourier transforms for long ones.

use std::{ptr, slice};

use rustfft::algorithm::Radix4;
use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftDirection};

use crate::backend::Addr;
use crate::backend::cpu::simd::{MAX_LANES, Run, Simd, for_chunks, vectorized};
use crate::backend::rule::Real;

/// The longest column that is summed directly, in vectors.
const MAX_DIRECT_VECTORS: usize = 256;
/// Vectors of the result that are summed side by side.
const TOGETHER: usize = 8;
/// Factors that are a vector apart read the same vectors of the other column, so this many are taken together.
const FACTORS: usize = 4;

/// The transform takes only powers of two. Any other length is padded until no sum wraps around.
fn transform_len(len: usize) -> usize {
    if len.is_power_of_two() { len } else { (2 * len).next_power_of_two() }
}

/// Room for three complex columns, or for four real ones and the overrun of the direct sums.
pub fn workspace(len: usize) -> usize {
    6 * transform_len(len) + 2 * (TOGETHER + FACTORS) * MAX_LANES
}

pub unsafe fn run<S: Simd>(
    simd: S,
    correlates: bool,
    [left, right, to]: [&[Addr]; 3],
    accumulate: bool,
    len: usize,
    workspace: *mut f32,
) {
    let transform =
        (len > MAX_DIRECT_VECTORS * S::LANES).then(|| Radix4::new(transform_len(len), FftDirection::Forward));
    for column in 0..left.len() {
        let operands = [left, right].map(|table| slice::from_raw_parts(table[column].ptr(), len));
        let result = match &transform {
            None => direct(simd, correlates, operands, workspace),
            Some(transform) => transformed(transform, correlates, operands, workspace),
        };
        let to = to[column].ptr();
        vectorized!(simd, {
            for_chunks!(chunk in Run::new(simd, len) => { chunk.write(to, accumulate, chunk.load(result)) })
        });
    }
}

/// Returns where in the workspace the result lies.
unsafe fn direct<S: Simd>(simd: S, correlates: bool, [left, right]: [&[f32]; 2], workspace: *mut f32) -> *const f32 {
    let (len, width, block) = (left.len(), TOGETHER * S::LANES, FACTORS * S::LANES);
    // With `right` laid out twice, each of its rotations is one run. A convolution is a correlation with `left` reversed.
    let (result, factors, twice) = (workspace, workspace.add(len + width), workspace.add(2 * len + width + block));
    *factors = left[0];
    (1..len).for_each(|i| *factors.add(i) = left[if correlates { i } else { len - i }]);
    factors.add(len).write_bytes(0, block);
    [twice, twice.add(len)].into_iter().for_each(|to| ptr::copy_nonoverlapping(right.as_ptr(), to, len));
    twice.add(2 * len).write_bytes(0, width + block);
    vectorized!(simd, {
        for start in (0..len).step_by(width) {
            let mut sums = [simd.splat(0.0); TOGETHER];
            for first in (0..len).step_by(block) {
                for i in first..len.min(first + S::LANES) {
                    let mut rotation = [simd.splat(0.0); TOGETHER + FACTORS - 1];
                    for (vector, values) in rotation.iter_mut().enumerate() {
                        *values = simd.load(twice.add(start + i + vector * S::LANES));
                    }
                    for step in 0..FACTORS {
                        let factor = simd.splat(*factors.add(i + step * S::LANES));
                        for (vector, sum) in sums.iter_mut().enumerate() {
                            *sum = rotation[step + vector].mul_add(factor, *sum);
                        }
                    }
                }
            }
            for (vector, sum) in sums.into_iter().enumerate() {
                sum.store(result.add(start + vector * S::LANES));
            }
        }
    });
    result
}

unsafe fn transformed(fft: &Radix4<f32>, correlates: bool, operands: [&[f32]; 2], workspace: *mut f32) -> *const f32 {
    let (len, padded) = (operands[0].len(), transform_len(operands[0].len()));
    let [a, b, spare] =
        [0, 1, 2].map(|i| slice::from_raw_parts_mut(workspace.cast::<Complex32>().add(i * padded), padded));
    for (spectrum, values) in [&mut *a, &mut *b].into_iter().zip(operands) {
        spectrum.fill(Complex32::ZERO);
        spectrum.iter_mut().zip(values).for_each(|(to, &value)| to.re = value);
        fft.process_with_scratch(spectrum, spare);
    }
    // The inverse transform of a real result is the forward transform of the conjugate.
    let scale = (padded as f32).recip();
    a.iter_mut().zip(&*b).for_each(|(a, b)| *a = if correlates { *a } else { a.conj() } * scale * b.conj());
    fft.process_with_scratch(a, spare);
    let (result, wrapped) = (b.as_mut_ptr().cast::<f32>(), if correlates { padded - len } else { len });
    (0..len).for_each(|k| *result.add(k) = a[k].re + if padded == len { 0.0 } else { a[wrapped + k].re });
    result
}
