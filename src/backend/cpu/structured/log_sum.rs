//! The logarithm of a sum of exponentials. A lane that is one run is vectorised along it, and others side by side.

use crate::backend::cpu::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::cpu::softmax::{largest, sum_of_exps};
use crate::backend::{Addr, Lanes};

pub unsafe fn forward<S: Simd>(simd: S, Lanes { inner, len, outer }: Lanes, [inputs, outputs, shares]: [&[Addr]; 3]) {
    vectorized!(simd, {
        let (run, zero, one) = (Run::new(simd, if inner == 1 { len } else { inner }), simd.splat(0.0), simd.splat(1.0));
        for column in 0..inputs.len() {
            for layer in 0..outer {
                let (input, shares) =
                    (inputs[column].ptr().add(layer * len * inner), shares[column].ptr().add(layer * len * inner));
                let output = outputs[column].ptr().add(layer * inner);
                // An infinite shift would make NaNs. A finite one makes the sum 0 or infinite, and leaves a true NaN.
                if inner == 1 {
                    let shift = largest(simd, run, input).clamp(f32::MIN, f32::MAX);
                    let sum = sum_of_exps(simd, run, input, shift, Some(shares));
                    *output = sum.ln() + shift;
                    let (scale, is_infinite) = (simd.splat(sum.recip()), sum == 0.0 || sum.is_infinite());
                    for_chunks!(chunk in run => { chunk.store(shares, if is_infinite { zero } else { chunk.load(shares) * scale }) });
                    continue;
                }
                for_chunks!(chunk in run => {
                    let (mut shift, mut sum) = (simd.splat(f32::MIN), zero);
                    for i in 0..len {
                        shift = shift.max(chunk.load(input.add(i * inner)));
                    }
                    shift = -(-shift).max(simd.splat(f32::MIN));
                    for i in 0..len {
                        let term = (chunk.load(input.add(i * inner)) - shift).exp();
                        chunk.store(shares.add(i * inner), term);
                        sum = sum + term;
                    }
                    let (result, scale) = (sum.ln() + shift, one / sum);
                    chunk.store(output, result);
                    let is_infinite = result.abs().equals(simd.splat(f32::INFINITY));
                    for i in 0..len {
                        let shares = shares.add(i * inner);
                        chunk.store(shares, zero.or_else(is_infinite, chunk.load(shares) * scale));
                    }
                });
            }
        }
    });
}

pub unsafe fn backward<S: Simd>(simd: S, lanes: Lanes, [shares, gradients, to]: [&[Addr]; 3], accumulate: bool) {
    let Lanes { inner, len, outer } = lanes;
    let (width, runs) = if inner == 1 { (len, 1) } else { (inner, len) };
    vectorized!(simd, {
        let run = Run::new(simd, width);
        for column in 0..shares.len() {
            for layer in 0..outer {
                let gradient = gradients[column].ptr().add(layer * inner);
                for_chunks!(chunk in run => {
                    let gradient = if inner == 1 { simd.splat(*gradient) } else { chunk.load(gradient) };
                    for offset in (layer * runs..(layer + 1) * runs).map(|i| i * width) {
                        let part = chunk.load(shares[column].ptr().add(offset)) * gradient;
                        chunk.write(to[column].ptr().add(offset), accumulate, part);
                    }
                });
            }
        }
    });
}
