//! Filling, copying and adding blocks of values.

use super::intrinsics::transpose;
use super::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::{Addr, Block};

pub unsafe fn fill<S: Simd>(simd: S, at: Addr, len: usize, value: f32) {
    vectorized!(simd, { for_chunks!(chunk in Run::new(simd, len) => { chunk.store(at.ptr(), simd.splat(value)) }) });
}

pub unsafe fn blocks<S: Simd>(simd: S, from: &[Addr], to: &[Addr], accumulate: bool, block: &Block) {
    let Block { extents: [len, count], from_steps, to_steps } = *block;
    let contiguous = from_steps[0] == 1 && to_steps[0] == 1;
    match len {
        1 => return short_runs::<S, 1>(simd, from, to, accumulate, block),
        2 if contiguous => return short_runs::<S, 2>(simd, from, to, accumulate, block),
        3 if contiguous => return short_runs::<S, 3>(simd, from, to, accumulate, block),
        4 if contiguous => return short_runs::<S, 4>(simd, from, to, accumulate, block),
        5 if contiguous => return short_runs::<S, 5>(simd, from, to, accumulate, block),
        8.. if !accumulate && count >= 8 && from_steps[1] == 1 && to_steps[0] == 1 => {
            return transposes(simd, from, to, [len, count], [from_steps[0], to_steps[1]]);
        }
        8.. if !accumulate && count >= 8 && from_steps[0] == 1 && to_steps[1] == 1 => {
            return transposes(simd, from, to, [count, len], [from_steps[1], to_steps[0]]);
        }
        _ => {}
    }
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

/// Runs as short as the side of a filter, for which a masked vector costs several times as much.
unsafe fn short_runs<S: Simd, const N: usize>(simd: S, from: &[Addr], to: &[Addr], accumulate: bool, block: &Block) {
    let (count, from_step, to_step) = (block.extents[1], block.from_steps[1], block.to_steps[1]);
    let copy = move |from: Addr, to: Addr| {
        let (values, to) = (*from.ptr().cast::<[f32; N]>(), to.ptr().cast::<[f32; N]>());
        *to = if accumulate { std::array::from_fn(|i| (*to)[i] + values[i]) } else { values };
    };
    if count == 1 {
        return from.iter().zip(to).for_each(|(&from, &to)| copy(from, to));
    }
    vectorized!(simd, {
        for (from, to) in from.iter().zip(to) {
            (0..count).for_each(|outer| copy(from.plus(outer * from_step), to.plus(outer * to_step)));
        }
    });
}

/// Turns `count` runs of `len` values into `len` runs of `count`.
unsafe fn transposes<S: Simd>(simd: S, from: &[Addr], to: &[Addr], [count, len]: [usize; 2], steps: [usize; 2]) {
    vectorized!(simd, {
        for (from, to) in from.iter().zip(to) {
            transpose::<S>(from.ptr(), steps[0], to.ptr(), steps[1], count, len);
        }
    });
}
