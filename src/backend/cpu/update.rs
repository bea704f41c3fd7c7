//! The two passes of a trainer: the gradient's norm, and the fused update.

use super::intrinsics::{end_streaming, stream};
use super::simd::{Chunk, Run, Simd, Vector, for_chunks, vectorized};
use crate::backend::rule::{Real, Sweep, velocity};
use crate::backend::{Rule, Scaling, Update, UpdateSpan};

/// Vectors summed side by side, to hide the latency of the additions.
const CHAINS: usize = 4;
/// Squares are summed in single precision over this many values, and those sums in double precision.
const BLOCK: usize = 4096;
/// The old weights of a span this long go past the caches, since they are seldom read.
const MIN_STREAMED: usize = 2048;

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
    match rule {
        Rule::Exponentiated { rate, momentum } => vectorized!(simd, {
            for &span in spans {
                exponentiate(simd, [rate, momentum], gradient_scale, span);
            }
        }),
        _ => rule.run(Spans { simd, gradient_scale, spans }),
    }
    if spans.iter().any(is_streamed) {
        end_streaming();
    }
}

#[inline(always)]
fn is_streamed(span: &UpdateSpan) -> bool {
    !span.previous.is_null() && span.len >= MIN_STREAMED
}

/// Made only by `apply`, whose caller vouches for the spans.
struct Spans<'a, S> {
    simd: S,
    gradient_scale: f32,
    spans: &'a [UpdateSpan],
}

impl<S: Simd> Sweep<Vector<S>> for Spans<'_, S> {
    #[inline(always)]
    fn run<const MOMENTS: usize>(self, step: impl Copy + Fn(Vector<S>, &mut [Vector<S>; MOMENTS]) -> (Vector<S>, f32)) {
        let Self { simd, gradient_scale, spans } = self;
        vectorized!(simd, {
            for &span in spans {
                let decays = !span.decay.is_none();
                // SAFETY: as `Spans` says.
                unsafe {
                    for_chunks!(chunk in Run::new(simd, span.len) => {
                        let (weight, step) = advance(simd, chunk, step, gradient_scale, span);
                        let changed = if decays { span.decay.apply(weight, step) } else { step.0.mul_add(simd.splat(step.1), weight) };
                        chunk.store(span.weights.ptr(), changed);
                    });
                }
            }
        });
    }
}

/// Does all of an update but the change to the weights. Returns them, and the factors of their step.
#[inline(always)]
unsafe fn advance<S: Simd, const MOMENTS: usize>(
    simd: S,
    chunk: Chunk<S>,
    step: impl Fn(Vector<S>, &mut [Vector<S>; MOMENTS]) -> (Vector<S>, f32),
    gradient_scale: f32,
    span @ UpdateSpan { weights, gradients, moments, previous, .. }: UpdateSpan,
) -> (Vector<S>, (Vector<S>, f32)) {
    let zero = simd.splat(0.0);
    let mut state = [zero; MOMENTS];
    for moment in 0..MOMENTS {
        state[moment] = chunk.load(moments[moment].ptr());
    }
    let weight = chunk.load(weights.ptr());
    let step = step(chunk.load(gradients.ptr()) * simd.splat(gradient_scale), &mut state);
    chunk.store(gradients.ptr(), zero);
    for moment in 0..MOMENTS {
        chunk.store(moments[moment].ptr(), state[moment]);
    }
    if is_streamed(&span) && chunk.is_whole() {
        stream(weight, previous.plus(chunk.offset).ptr());
    } else if !previous.is_null() {
        chunk.store(previous.ptr(), weight);
    }
    (weight, step)
}

/// The largest step among the weights that are not 0 is taken from all, so that the sum neither overflows nor vanishes.
#[inline(always)]
unsafe fn exponentiate<S: Simd>(simd: S, [rate, momentum]: [f32; 2], gradient_scale: f32, span: UpdateSpan) {
    let (run, weights, zero) = (Run::new(simd, span.len), span.weights.ptr(), simd.splat(0.0));
    let mut largest = simd.splat(f32::MIN);
    for_chunks!(chunk in run => {
        let (weight, (step, _)) = advance(simd, chunk, #[inline(always)] |gradient, [last]: &mut [_; 1]| {
            *last = velocity(*last, gradient, rate, momentum);
            (*last, 1.0)
        }, gradient_scale, span);
        largest = largest.or_else(weight.equals(zero), largest.max(step));
    });
    let (largest, mut sum) = (simd.splat(largest.largest()), zero);
    for_chunks!(chunk in run => {
        let weight = chunk.load(weights);
        let grown = zero.or_else(weight.equals(zero), weight * (chunk.load(span.moments[0].ptr()) - largest).exp());
        chunk.store(weights, grown);
        sum = sum + grown.abs();
    });
    let (sum, kept) = (sum.sum(), simd.splat(1.0 - span.decay.of_weight));
    if sum != 0.0 {
        for_chunks!(chunk in run => { chunk.store(weights, (chunk.load(weights) / simd.splat(sum) * kept).flushed()) });
    }
}

pub unsafe fn scale<S: Simd>(simd: S, runs: &[Scaling]) {
    vectorized!(simd, {
        for &Scaling { at, len, factor } in runs {
            for_chunks!(chunk in Run::new(simd, len) => {
                chunk.store(at.ptr(), (chunk.load(at.ptr()) * simd.splat(factor)).flushed());
            });
        }
    });
}
