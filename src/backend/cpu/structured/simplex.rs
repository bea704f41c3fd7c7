//! The sparsemax, and the softmax under upper bounds.

use crate::backend::cpu::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::cpu::softmax::{largest, sum_of_exps};
use crate::backend::{AT_BOUND, Addr};

/// Michelot's method, which needs no sort: each round drops the scores under the threshold that the rest imply.
pub unsafe fn sparsemax<S: Simd>(simd: S, [scores, outputs, weights]: [&[Addr]; 3], len: usize) {
    vectorized!(simd, {
        let (run, zero, one) = (Run::new(simd, len), simd.splat(0.0), simd.splat(1.0));
        for column in 0..scores.len() {
            let scores = scores[column].ptr();
            // The threshold is measured from the largest score, and lies within 1 of it.
            let (shift, mut threshold, mut kept) = (simd.splat(largest(simd, run, scores)), -one, f32::INFINITY);
            loop {
                let (mut sum, mut count) = (zero, zero);
                for_chunks!(chunk in run => {
                    let score = chunk.load(scores) - shift;
                    sum = sum + chunk.pad(zero.or_else(score.at_most(threshold), score), 0.0);
                    count = count + chunk.pad(zero.or_else(score.at_most(threshold), one), 0.0);
                });
                if count.sum() >= kept {
                    break;
                }
                kept = count.sum();
                threshold = simd.splat((sum.sum() - 1.0) / kept);
            }
            for_chunks!(chunk in run => {
                let excess = chunk.load(scores) - shift - threshold;
                chunk.store(outputs[column].ptr(), zero.or_else(excess.at_most(zero), excess));
                chunk.store(weights[column].ptr(), zero.or_else(excess.at_most(zero), one));
            });
        }
    });
}

/// Each round shares what is left among the free scores, and pins those that pass their bounds. It shifts by the
/// largest free score, since the others may vanish beside a pinned one.
pub unsafe fn bounded_softmax<S: Simd>(simd: S, [scores, bounds, outputs, weights]: [&[Addr]; 4], len: usize) {
    vectorized!(simd, {
        let (run, zero, pin) = (Run::new(simd, len), simd.splat(0.0), simd.splat(AT_BOUND));
        for column in 0..scores.len() {
            let [scores, bounds, output, weights] = [scores, bounds, outputs, weights].map(|table| table[column].ptr());
            for_chunks!(chunk in run => { chunk.store(weights, zero) });
            let (mut pinned_count, mut left) = (0.0, 1.0f32);
            loop {
                for_chunks!(chunk in run => {
                    let is_pinned = chunk.load(weights).equals(pin);
                    chunk.store(output, simd.splat(f32::NEG_INFINITY).or_else(is_pinned, chunk.load(scores)));
                });
                let sum = sum_of_exps(simd, run, output, largest(simd, run, output).max(f32::MIN), Some(output));
                let scale = simd.splat(if sum == 0.0 { 0.0 } else { left / sum });
                let (mut mass, mut count) = (zero, zero);
                for_chunks!(chunk in run => {
                    let (share, bound) = (chunk.load(output) * scale, chunk.load(bounds));
                    // A share that is a NaN stays free, and a bound that is one is reached.
                    let weight = share.or_else(share.at_most(bound), pin).or_else(share.equals(share), share);
                    let weight = chunk.pad(pin.or_else(chunk.load(weights).equals(pin), weight), 0.0);
                    chunk.store(weights, weight);
                    chunk.store(output, bound.or_else(weight.equals(pin), share));
                    mass = mass + bound.or_else(weight.equals(pin), zero);
                    count = count + simd.splat(1.0).or_else(weight.equals(pin), zero);
                });
                if count.sum() == pinned_count {
                    break;
                }
                (pinned_count, left) = (count.sum(), (1.0 - mass.sum()).max(0.0));
            }
        }
    });
}

pub unsafe fn backward<S: Simd>(
    simd: S,
    [weights, gradients, to]: [&[Addr]; 3],
    accumulate: bool,
    is_for_bounds: bool,
    len: usize,
) {
    vectorized!(simd, {
        let (run, zero) = (Run::new(simd, len), simd.splat(0.0));
        for column in 0..weights.len() {
            let (weights, gradient) = (weights[column].ptr(), gradients[column].ptr());
            let (mut sum, mut total) = (zero, zero);
            for_chunks!(chunk in run => {
                let weight = chunk.load(weights);
                sum = sum + zero.or_else(weight.at_most(zero), weight * chunk.load(gradient));
                total = total + zero.or_else(weight.at_most(zero), weight);
            });
            let mean = simd.splat(if total.sum() == 0.0 { 0.0 } else { sum.sum() / total.sum() });
            for_chunks!(chunk in run => {
                let (weight, centred) = (chunk.load(weights), chunk.load(gradient) - mean);
                let part = match is_for_bounds {
                    true => centred.or_else(weight.equals(simd.splat(AT_BOUND)), zero),
                    false => zero.or_else(weight.at_most(zero), weight * centred),
                };
                chunk.write(to[column].ptr(), accumulate, part);
            });
        }
    });
}
