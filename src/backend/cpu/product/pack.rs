//! Rearranges the operands of a product into the order in which its tiles read them.

use std::ops::Range;
use std::ptr;

use super::blocked::Left;
use super::tile::MAX_COLUMNS;
use crate::backend::Addr;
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

/// Turns `count` runs of `len` values into `len` runs of `count`.
#[inline(always)]
pub unsafe fn transpose<S: Simd>(
    from: *const f32,
    from_step: usize,
    to: *mut f32,
    to_step: usize,
    count: usize,
    len: usize,
) {
    #[cfg(target_arch = "x86_64")]
    if S::LANES >= 8 && count >= 8 && len >= 8 {
        // The last square of either side overlaps the one before.
        for run in (0..count).step_by(8).map(|run| run.min(count - 8)) {
            for i in (0..len).step_by(8).map(|i| i.min(len - 8)) {
                transpose_8x8(from.add(run * from_step + i), from_step, to.add(i * to_step + run), to_step);
            }
        }
        return;
    }
    for i in 0..len {
        for run in 0..count {
            *to.add(i * to_step + run) = *from.add(run * from_step + i);
        }
    }
}

/// Needs AVX, which every x86 instruction set of eight lanes or more includes. `rten_simd` has no shuffles.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn transpose_8x8(from: *const f32, from_step: usize, to: *mut f32, to_step: usize) {
    use std::arch::x86_64::*;
    for half in [0, 4] {
        let mut rows = [_mm256_setzero_ps(); 4];
        for (i, row) in rows.iter_mut().enumerate() {
            *row = _mm256_loadu2_m128(from.add((i + 4) * from_step + half), from.add(i * from_step + half));
        }
        let (low01, high01) = (_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[0], rows[1]));
        let (low23, high23) = (_mm256_unpacklo_ps(rows[2], rows[3]), _mm256_unpackhi_ps(rows[2], rows[3]));
        _mm256_storeu_ps(to.add(half * to_step), _mm256_shuffle_ps::<0x44>(low01, low23));
        _mm256_storeu_ps(to.add((half + 1) * to_step), _mm256_shuffle_ps::<0xee>(low01, low23));
        _mm256_storeu_ps(to.add((half + 2) * to_step), _mm256_shuffle_ps::<0x44>(high01, high23));
        _mm256_storeu_ps(to.add((half + 3) * to_step), _mm256_shuffle_ps::<0xee>(high01, high23));
    }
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
