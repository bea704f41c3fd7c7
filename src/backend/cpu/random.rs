//! Turns counter-based random bits into samples.

use std::f32::consts::TAU;

use super::simd::{MAX_LANES, Run, Simd, Vector, for_chunks, vectorized};
use crate::backend::rule::Real;
use crate::backend::{Addr, Distribution};
use crate::random::bits;

pub unsafe fn fill<S: Simd>(simd: S, at: Addr, len: usize, key: u64, distribution: Distribution) {
    vectorized!(simd, {
        for_chunks!(chunk in Run::new(simd, len) => {
            let [u, v] = uniform_pair(simd, key, chunk.offset);
            let sample = match distribution {
                Distribution::Uniform { low, high } => {
                    let (low, high) = (simd.splat(low), simd.splat(high));
                    // Rounding could take a sample out of a narrow range.
                    let sample = (u * high + (simd.splat(1.0) - u) * low).max(low);
                    sample.or_else(sample.at_most(high), high)
                }
                Distribution::Bernoulli { p, scale } => simd.splat(0.0).or_else(simd.splat(p).at_most(u), simd.splat(scale)),
                Distribution::Normal { mean, deviation } => {
                    // Box and Muller's transform.
                    let radius = (simd.splat(-2.0) * (simd.splat(1.0) - u).ln()).sqrt();
                    (radius * (v * simd.splat(TAU)).rough_cos()).mul_add(simd.splat(deviation), simd.splat(mean))
                }
                Distribution::Gumbel { location, scale } => {
                    // Half a step in place of 0, whose sample would be infinite.
                    let u = u.max(simd.splat(f32::EPSILON / 4.0));
                    (-u.ln()).ln().mul_add(simd.splat(-scale), simd.splat(location))
                }
            };
            chunk.store(at.ptr(), sample);
        });
    });
}

/// Two independent values in [0, 1) for each position from `first` on.
#[inline(always)]
unsafe fn uniform_pair<S: Simd>(simd: S, key: u64, first: usize) -> [Vector<S>; 2] {
    const PRECISION: u32 = f32::MANTISSA_DIGITS;
    let unit = |bits: u32| (bits >> (32 - PRECISION)) as i32 as f32 / (1 << PRECISION) as f32;
    let (mut u, mut v) = ([0.0; MAX_LANES], [0.0; MAX_LANES]);
    for lane in 0..S::LANES {
        let bits = bits(key, (first + lane) as u64);
        (u[lane], v[lane]) = (unit((bits >> 32) as u32), unit(bits as u32));
    }
    [simd.load(u.as_ptr()), simd.load(v.as_ptr())]
}
