//! Rearranges the operands of a product into the order in which its tiles read them.

use std::ops::Range;
use std::ptr;

use super::blocked::Left;
use super::tile::MAX_COLUMNS;
use crate::backend::Addr;
use crate::backend::cpu::intrinsics::transpose;
use crate::backend::cpu::simd::{Run, Simd, vectorized};

/// Copies columns `terms` of a panel of `left`, which is `rows` by `depth`, to consecutive vectors.
pub unsafe fn panel<S: Simd>(
    simd: S,
    left: Left<'_>,
    [rows, depth]: [usize; 2],
    vectors: Range<usize>,
    terms: Range<usize>,
    to: *mut f32,
) {
    let (first, count, step) = (vectors.start, vectors.len(), vectors.len() * S::LANES);
    let row = move |vector: usize| ((first + vector) * S::LANES).min(rows.saturating_sub(S::LANES));
    vectorized!(simd, {
        if let Left::Transposed(at) = left {
            for vector in 0..count {
                let (from, to) = (at.plus(row(vector) * depth + terms.start).ptr(), to.add(vector * S::LANES));
                transpose::<S>(from, depth, to, step, S::LANES.min(rows), terms.len());
            }
            return;
        }
        let run = Run::new(simd, rows);
        for (position, term) in terms.enumerate() {
            let from = match left {
                Left::Gathered(columns) => columns[term].ptr(),
                Left::Dense(at) | Left::Transposed(at) | Left::Packed(at) => at.plus(term * rows).ptr(),
            };
            let to = to.add(position * step);
            if rows < S::LANES {
                run.partial().load(from).store(to);
                continue;
            }
            for vector in 0..count {
                simd.load(from.add(row(vector))).store(to.add(vector * S::LANES));
            }
        }
    });
}

/// For each of `starts`, copies a tile's width of every row, which is `len` long, to consecutive places.
pub unsafe fn rows(rows: &[Addr], len: usize, starts: impl Iterator<Item = usize>, mut to: *mut f32) {
    for start in starts {
        for row in rows {
            let from = row.plus(start).ptr();
            if start + MAX_COLUMNS <= len {
                ptr::copy_nonoverlapping(from, to, MAX_COLUMNS);
            } else {
                ptr::copy_nonoverlapping(from, to, len - start);
            }
            to = to.add(MAX_COLUMNS);
        }
    }
}
