//! Filling, copying and adding blocks of values.

use super::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::{Addr, Block};

pub unsafe fn fill<S: Simd>(simd: S, at: Addr, len: usize, value: f32) {
    vectorized!(simd, { for_chunks!(chunk in Run::new(simd, len) => { chunk.store(at.ptr(), simd.splat(value)) }) });
}

pub unsafe fn blocks<S: Simd>(simd: S, from: &[Addr], to: &[Addr], accumulate: bool, block: &Block) {
    let Block { extents: [len, count], from_steps, to_steps } = *block;
    let contiguous = from_steps[0] == 1 && to_steps[0] == 1 && len > 2;
    vectorized!(simd, {
        let run = Run::new(simd, len);
        for (from, to) in from.iter().zip(to) {
            for outer in 0..count {
                let (from, to) = (from.ptr().add(outer * from_steps[1]), to.ptr().add(outer * to_steps[1]));
                if contiguous {
                    for_chunks!(chunk in run => { chunk.write(to, accumulate, chunk.load(from)) });
                    continue;
                }
                for inner in 0..len {
                    let (value, to) = (*from.add(inner * from_steps[0]), to.add(inner * to_steps[0]));
                    *to = if accumulate { *to + value } else { value };
                }
            }
        }
    });
}
