//! Running sums.

use crate::backend::cpu::simd::{Run, Simd, for_chunks, vectorized};
use crate::backend::{Addr, Lanes};

pub unsafe fn sums<S: Simd>(simd: S, lanes: Lanes, from_end: bool, [from, to]: [&[Addr]; 2], accumulate: bool) {
    let Lanes { inner, len, outer } = lanes;
    let offsets = move || (0..len).map(move |i| if from_end { len - 1 - i } else { i } * inner);
    vectorized!(simd, {
        for (from, to) in from.iter().zip(to) {
            for layer in 0..outer {
                let (from, to) = (from.ptr().add(layer * len * inner), to.ptr().add(layer * len * inner));
                if inner == 1 {
                    let mut sum = 0.0;
                    for offset in offsets() {
                        sum += *from.add(offset);
                        *to.add(offset) = if accumulate { *to.add(offset) + sum } else { sum };
                    }
                    continue;
                }
                for_chunks!(chunk in Run::new(simd, inner) => {
                    let mut sum = simd.splat(0.0);
                    for offset in offsets() {
                        sum = sum + chunk.load(from.add(offset));
                        chunk.write(to.add(offset), accumulate, sum);
                    }
                });
            }
        }
    });
}
