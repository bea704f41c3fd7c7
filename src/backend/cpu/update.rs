//! The two passes of a trainer: the gradient's norm, and the fused update.

use super::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::rule::{MAX_MOMENTS, Real};
use crate::backend::{Rule, Update, UpdateSpan};

/// Vectors summed side by side, to hide the latency of the additions.
const CHAINS: usize = 4;
/// Squares are summed in single precision over this many values, and those sums in double precision.
const BLOCK: usize = 4096;

pub unsafe fn squared_gradient_norm<S: Simd>(simd: S, spans: &[UpdateSpan]) -> f64 {
    vectorized!(simd, {
        let mut total = 0.0;
        for span in spans {
            for start in (0..span.len).step_by(BLOCK) {
                let (block, len) = (span.gradients.ptr().add(start), BLOCK.min(span.len - start));
                total += match sum_of_squares(simd, block, len) {
                    sum if sum.is_finite() => f64::from(sum),
                    _ => (0..len).map(|i| f64::from(*block.add(i)).powi(2)).sum(),
                };
            }
        }
        total
    })
}

#[inline(always)]
unsafe fn sum_of_squares<S: Simd>(simd: S, values: *const f32, len: usize) -> f32 {
    let mut sums = [simd.splat(0.0); CHAINS];
    let bulk = len - len % (CHAINS * S::LANES);
    for start in (0..bulk).step_by(CHAINS * S::LANES) {
        for (chain, sum) in sums.iter_mut().enumerate() {
            let x = simd.load(values.add(start + chain * S::LANES));
            *sum = x.mul_add(x, *sum);
        }
    }
    for_chunks!(chunk in Run::new(simd, len - bulk) => {
        let x = chunk.load(values.add(bulk));
        sums[0] = x.mul_add(x, sums[0]);
    });
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum()
}

pub unsafe fn apply<S: Simd>(simd: S, update: &Update, spans: &[UpdateSpan]) {
    let Update { rule, gradient_scale } = *update;
    // One arm for each rule, so that each gets a loop without the others' code.
    vectorized!(simd, {
        match rule {
            Rule::Sgd { .. } => apply_rule(simd, rule, gradient_scale, spans),
            Rule::Adam { .. } => apply_rule(simd, rule, gradient_scale, spans),
        }
    });
}

#[inline(always)]
unsafe fn apply_rule<S: Simd>(simd: S, rule: Rule, gradient_scale: f32, spans: &[UpdateSpan]) {
    let zero = simd.splat(0.0);
    for &UpdateSpan { weights, gradients, moments, previous, len } in spans {
        for_chunks!(chunk in Run::new(simd, len) => {
            let mut state = [zero; MAX_MOMENTS];
            for moment in 0..rule.moments() {
                state[moment] = chunk.load(moments[moment].ptr());
            }
            let weight = chunk.load(weights.ptr());
            let gradient = chunk.load(gradients.ptr()) * simd.splat(gradient_scale);
            chunk.store(weights.ptr(), rule.apply(weight, gradient, &mut state));
            chunk.store(gradients.ptr(), zero);
            for moment in 0..rule.moments() {
                chunk.store(moments[moment].ptr(), state[moment]);
            }
            if !previous.is_null() {
                chunk.store(previous.ptr(), weight);
            }
        });
    }
}
