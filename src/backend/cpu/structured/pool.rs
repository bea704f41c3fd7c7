//! Finding the largest values, and sending gradients back to where they were found.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::slice;

use crate::backend::cpu::simd::{MAX_LANES, Run, Simd, for_chunks, vectorized};
use crate::backend::{Addr, Lanes, Pool};

/// An integer that rises with the value. The two zeros are equal, and so are all NaNs, which come highest.
#[inline(always)]
fn rank(value: f32) -> i32 {
    let magnitude = value.abs().to_bits() as i32;
    let signed = if value.is_sign_negative() { -magnitude } else { magnitude };
    if value.is_nan() { i32::MAX } else { signed }
}

/// One column of a `Pool`'s input, and the sign that makes the wanted values the largest.
#[derive(Clone, Copy)]
struct Search {
    input: *const f32,
    sign: f32,
    height: usize,
}

pub unsafe fn extremes<S: Simd>(simd: S, pool: &Pool, [inputs, outputs, positions]: [&[Addr]; 3]) {
    let [down, across] = pool.sweeps;
    let (height, count, sign) = (down.size as usize, down.count as usize, if pool.smallest { -1.0 } else { 1.0 });
    vectorized!(simd, {
        for column in 0..inputs.len() {
            let search = Search { input: inputs[column].ptr(), sign, height };
            let (mut output, mut found) = (outputs[column].ptr(), positions[column].ptr().cast::<u32>());
            for matrix in 0..pool.matrices as usize {
                for window in 0..across.count as usize {
                    let (first, span) = (matrix * across.size as usize, across.span(window));
                    let cols = first + span.start..first + span.end;
                    if down.window == 1 && down.stride == 1 {
                        search.each_row(simd, cols, output, found);
                    } else {
                        for i in 0..count {
                            let position = search.block(down.span(i), cols.clone());
                            (*output.add(i), *found.add(i)) = (*search.input.add(position), position as u32);
                        }
                    }
                    (output, found) = (output.add(count), found.add(count));
                }
            }
        }
    });
}

impl Search {
    /// Searches every row at once.
    #[inline(always)]
    unsafe fn each_row<S: Simd>(self, simd: S, cols: Range<usize>, output: *mut f32, found: *mut u32) {
        let (sign, start) = (simd.splat(self.sign), |col: usize| col * self.height);
        for_chunks!(chunk in Run::new(simd, self.height) => {
            let mut best = chunk.load(self.input.add(start(cols.start))) * sign;
            // The lanes of `place` hold integers, which are only moved.
            let mut place = simd.splat(f32::from_bits(start(cols.start) as u32));
            for col in cols.start + 1..cols.end {
                let value = chunk.load(self.input.add(start(col))) * sign;
                let (stays, is_number) = (value.at_most(best), best.equals(best));
                place = place.or_else(stays, simd.splat(f32::from_bits(start(col) as u32))).or_else(is_number, place);
                best = best.or_else(stays, value).or_else(is_number, best);
            }
            chunk.store(output, best * sign);
            chunk.store(found.cast(), place);
        });
        for row in 0..self.height {
            *found.add(row) += row as u32;
        }
    }

    #[inline(always)]
    unsafe fn block(self, rows: Range<usize>, cols: Range<usize>) -> usize {
        let first = cols.start * self.height + rows.start;
        if cols.len() == 1 && rows.len() >= MAX_LANES {
            // Two passes that vectorise beat one that does not.
            let values = slice::from_raw_parts(self.input.add(first), rows.len());
            let mut best = i32::MIN;
            for &value in values {
                best = best.max(rank(value * self.sign));
            }
            let mut place = u32::MAX;
            for (i, &value) in values.iter().enumerate() {
                place = place.min(if rank(value * self.sign) == best { i as u32 } else { u32::MAX });
            }
            return first + place as usize;
        }
        let (mut best, mut place) = (i32::MIN, first);
        for row in rows {
            for position in cols.clone().map(|col| col * self.height + row) {
                let rank = rank(*self.input.add(position) * self.sign);
                (place, best) = (select_unpredictable(rank > best, position, place), best.max(rank));
            }
        }
        place
    }
}

/// `keys` has room for a lane.
pub unsafe fn largest(lanes: Lanes, count: usize, [inputs, outputs, positions]: [&[Addr]; 3], keys: *mut i64) {
    let (Lanes { inner, len, outer }, keys) = (lanes, slice::from_raw_parts_mut(keys, lanes.len));
    for column in 0..inputs.len() {
        let (input, output, found) =
            (inputs[column].ptr(), outputs[column].ptr(), positions[column].ptr().cast::<u32>());
        for (layer, lane) in (0..outer).flat_map(|layer| (0..inner).map(move |lane| (layer, lane))) {
            // The best value has the lowest key, and the position breaks ties.
            for (i, key) in keys.iter_mut().enumerate() {
                let position = (layer * len + i) * inner + lane;
                *key = i64::from(!rank(*input.add(position))) << 32 | position as i64;
            }
            keys.select_nth_unstable(count - 1);
            keys[..count].sort_unstable_by_key(|&key| key as u32);
            for (i, &key) in keys[..count].iter().enumerate() {
                let to = (layer * count + i) * inner + lane;
                (*output.add(to), *found.add(to)) = (*input.add(key as u32 as usize), key as u32);
            }
        }
    }
}

pub unsafe fn scatter([from, positions, to]: [&[Addr]; 3], len: usize) {
    for column in 0..from.len() {
        let (from, positions, to) = (from[column].ptr(), positions[column].ptr().cast::<u32>(), to[column].ptr());
        for i in 0..len {
            *to.add(*positions.add(i) as usize) += *from.add(i);
        }
    }
}
