//! Softmax, log-softmax and the softmax loss.
//!
//! The largest score and the log of the shifted sum are kept apart: added together, large scores swallow the log.

use super::group::for_groups;
use super::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::Addr;
use crate::backend::rule::Real;

#[inline(always)]
pub unsafe fn largest<S: Simd>(simd: S, run: Run<S>, scores: *const f32) -> f32 {
    let mut largest = simd.splat(f32::NEG_INFINITY);
    for_chunks!(chunk in run => { largest = largest.max(chunk.pad(chunk.load(scores), f32::NEG_INFINITY)) });
    largest.largest()
}

/// The sum of `exp(score - shift)`. The terms go to `terms`, if given.
#[inline(always)]
pub unsafe fn sum_of_exps<S: Simd>(
    simd: S,
    run: Run<S>,
    scores: *const f32,
    shift: f32,
    terms: Option<*mut f32>,
) -> f32 {
    let mut sum = simd.splat(0.0);
    for_groups!(chunk in run => {
        let term = chunk.pad(chunk.load(scores) - simd.splat(shift), 0.0).exp();
        sum = sum + chunk.pad(term, 0.0).total();
        if let Some(terms) = terms {
            chunk.store(terms, term);
        }
    });
    sum.sum()
}

pub unsafe fn forward<S: Simd>(simd: S, log: bool, scores: &[Addr], outputs: &[Addr], len: usize) {
    vectorized!(simd, {
        let run = Run::new(simd, len);
        for (scores, output) in scores.iter().zip(outputs) {
            let (scores, output) = (scores.ptr(), output.ptr());
            let shift = largest(simd, run, scores);
            if log {
                let log_sum = simd.splat(sum_of_exps(simd, run, scores, shift, None).ln());
                for_chunks!(chunk in run => { chunk.store(output, chunk.load(scores) - simd.splat(shift) - log_sum) });
            } else {
                let scale = simd.splat(sum_of_exps(simd, run, scores, shift, Some(output)).recip());
                for_chunks!(chunk in run => { chunk.store(output, chunk.load(output) * scale) });
            }
        }
    });
}

pub unsafe fn backward<S: Simd>(
    simd: S,
    log: bool,
    [outputs, gradients, to]: [&[Addr]; 3],
    accumulate: bool,
    len: usize,
) {
    vectorized!(simd, {
        let run = Run::new(simd, len);
        for column in 0..outputs.len() {
            let (output, gradient) = (outputs[column].ptr(), gradients[column].ptr());
            let mut sum = simd.splat(0.0);
            for_chunks!(chunk in run => {
                sum = if log { sum + chunk.load(gradient) } else { chunk.load(gradient).mul_add(chunk.load(output), sum) };
            });
            let sum = simd.splat(sum.sum());
            for_groups!(chunk in run => {
                let (y, g) = (chunk.load(output), chunk.load(gradient));
                chunk.write(to[column].ptr(), accumulate, if log { g - y.exp() * sum } else { y * (g - sum) });
            });
        }
    });
}

pub unsafe fn loss<S: Simd>(simd: S, [scores, picked, losses, saved]: [&[Addr]; 4], len: usize) {
    vectorized!(simd, {
        let run = Run::new(simd, len);
        for column in 0..scores.len() {
            let shift = largest(simd, run, scores[column].ptr());
            let log_sum = sum_of_exps(simd, run, scores[column].ptr(), shift, None).ln();
            *losses[column].ptr() = (shift - *picked[column].ptr()) + log_sum;
            *saved[column].ptr().cast() = [shift, log_sum];
        }
    });
}

pub unsafe fn loss_backward<S: Simd>(
    simd: S,
    [scores, saved, gradients, to, picked]: [&[Addr]; 5],
    accumulate: bool,
    len: usize,
) {
    vectorized!(simd, {
        let run = Run::new(simd, len);
        for column in 0..scores.len() {
            let [shift, log_sum]: [f32; 2] = *saved[column].ptr().cast();
            let (scores, to, gradient) = (scores[column].ptr(), to[column].ptr(), *gradients[column].ptr());
            for_groups!(chunk in run => {
                let log_probability = chunk.pad(chunk.load(scores) - simd.splat(shift) - simd.splat(log_sum), 0.0);
                chunk.write(to, accumulate, log_probability.exp() * simd.splat(gradient));
            });
            *picked[column].ptr() -= gradient;
        }
    });
}
