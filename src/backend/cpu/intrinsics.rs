//! What `rten_simd` lacks: shuffles, scaling by powers of two, and streaming stores.

#[cfg(target_arch = "x86_64")]
use std::{arch::x86_64::*, mem::transmute_copy};

use super::simd::{Simd, Vector};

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

/// Needs AVX, which every x86 instruction set of eight lanes or more includes.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn transpose_8x8(from: *const f32, from_step: usize, to: *mut f32, to_step: usize) {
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

/// The sum of each vector.
#[inline(always)]
pub unsafe fn sums_of_four<S: Simd>(vectors: [Vector<S>; 4]) -> [f32; 4] {
    #[cfg(target_arch = "x86_64")]
    {
        // Leaves a part of each of the four sums in every 128-bit lane.
        macro_rules! interleave {
            ($add:ident, $low:ident, $high:ident, $shuffle:ident) => {{
                let [a, b, c, d] = &vectors;
                let (a, b, c, d) = (transmute_copy(a), transmute_copy(b), transmute_copy(c), transmute_copy(d));
                let (ab, cd) = ($add($low(a, b), $high(a, b)), $add($low(c, d), $high(c, d)));
                $add($shuffle::<0x44>(ab, cd), $shuffle::<0xee>(ab, cd))
            }};
        }
        if S::LANES >= 8 {
            let halves = if S::LANES == 16 {
                let quarters = interleave!(_mm512_add_ps, _mm512_unpacklo_ps, _mm512_unpackhi_ps, _mm512_shuffle_ps);
                _mm256_add_ps(_mm512_castps512_ps256(quarters), _mm512_extractf32x8_ps::<1>(quarters))
            } else {
                interleave!(_mm256_add_ps, _mm256_unpacklo_ps, _mm256_unpackhi_ps, _mm256_shuffle_ps)
            };
            return transmute_copy(&_mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps::<1>(halves)));
        }
    }
    [vectors[0].sum(), vectors[1].sum(), vectors[2].sum(), vectors[3].sum()]
}

/// `x * 2^n`, where one instruction gives it.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn scale_at_once<S: Simd>(x: Vector<S>, n: Vector<S>) -> Option<Vector<S>> {
    #[cfg(target_arch = "x86_64")]
    if S::LANES == 16 {
        // SAFETY: vectors of 16 lanes are AVX-512's, and the proof in a `Vector` takes no room.
        return Some(unsafe { transmute_copy(&_mm512_scalef_ps(transmute_copy(&x), transmute_copy(&n))) });
    }
    None
}

/// Stores fewer than all of a vector of 8 lanes.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub unsafe fn store_first<S: Simd>(value: Vector<S>, mut to: *mut f32, len: usize) {
    let value: __m256 = transmute_copy(&value);
    let mut rest = _mm256_castps256_ps128(value);
    if len & 4 != 0 {
        _mm_storeu_ps(to, rest);
        (rest, to) = (_mm256_extractf128_ps::<1>(value), to.add(4));
    }
    if len & 2 != 0 {
        _mm_storeu_si64(to.cast(), _mm_castps_si128(rest));
        (rest, to) = (_mm_movehl_ps(rest, rest), to.add(2));
    }
    if len & 1 != 0 {
        _mm_store_ss(to, rest);
    }
}

/// Stores a vector that is unlikely to be read, past the caches. `to` is aligned to it. Call `end_streaming` after.
#[inline(always)]
pub unsafe fn stream<S: Simd>(value: Vector<S>, to: *mut f32) {
    match S::LANES {
        #[cfg(target_arch = "x86_64")]
        16 => _mm512_stream_ps(to, transmute_copy(&value)),
        #[cfg(target_arch = "x86_64")]
        8 => _mm256_stream_ps(to, transmute_copy(&value)),
        _ => value.store(to),
    }
}

/// Orders streamed stores before whatever follows.
#[inline(always)]
pub unsafe fn end_streaming() {
    #[cfg(target_arch = "x86_64")]
    _mm_sfence();
}
