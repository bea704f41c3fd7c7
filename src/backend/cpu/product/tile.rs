//! The register tile that every wide product is made of.

use crate::backend::cpu::simd::{Run, Simd, vectorized};
use crate::backend::rule::Real;

/// The most columns in a tile.
pub const MAX_COLUMNS: usize = 6;

/// A strip of the left matrix's rows, as whole vectors. Where the rows do not fill the last vector, it overlaps
/// the one before; where there is none before, it is masked.
#[derive(Clone, Copy)]
pub struct Panel {
    pub first_row: usize,
    pub rows: usize,
    pub vectors: usize,
}

impl Panel {
    /// The row, within the panel, at which its last vector starts.
    #[inline(always)]
    pub fn last_start<S: Simd>(self) -> usize {
        self.rows.saturating_sub(S::LANES)
    }
}

/// Where a panel's values lie.
#[derive(Clone, Copy)]
pub struct Strip {
    pub at: *const f32,
    /// The distance between its columns.
    pub step: usize,
    /// The distance from the first vector of a column to the last.
    pub last: usize,
}

/// A few columns of the right matrix and of the result.
pub struct Columns {
    pub count: usize,
    pub inputs: [*const f32; MAX_COLUMNS],
    /// The distance between the values of an input.
    pub step: usize,
    pub depth: usize,
    pub outputs: [*mut f32; MAX_COLUMNS],
    pub addends: Option<[*mut f32; MAX_COLUMNS]>,
}

#[inline(always)]
pub unsafe fn multiply<S: Simd>(simd: S, panel: Panel, strip: Strip, columns: &Columns) {
    macro_rules! by_count {
        ($vectors:literal, $masked:literal) => {
            match columns.count {
                1 => tile::<S, $vectors, 1, $masked>(simd, panel, strip, columns),
                2 => tile::<S, $vectors, 2, $masked>(simd, panel, strip, columns),
                3 => tile::<S, $vectors, 3, $masked>(simd, panel, strip, columns),
                4 => tile::<S, $vectors, 4, $masked>(simd, panel, strip, columns),
                5 => tile::<S, $vectors, 5, $masked>(simd, panel, strip, columns),
                _ => tile::<S, $vectors, 6, $masked>(simd, panel, strip, columns),
            }
        };
    }
    match panel.vectors {
        1 if panel.rows < S::LANES => by_count!(1, true),
        1 => by_count!(1, false),
        2 => by_count!(2, false),
        3 => by_count!(3, false),
        _ => by_count!(4, false),
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "plain indices keep the sums in registers")]
unsafe fn tile<S: Simd, const V: usize, const N: usize, const MASKED: bool>(
    simd: S,
    panel: Panel,
    strip: Strip,
    columns: &Columns,
) {
    /// Shallower tiles end before a prefetch would arrive.
    const MIN_DEPTH_TO_PREFETCH: usize = 48;
    vectorized!(simd, {
        let run = Run::new(simd, panel.rows);
        let chunk = if MASKED { run.partial() } else { run.whole(0) };
        let start = |vector: usize, last: usize| if vector + 1 == V { last } else { vector * S::LANES };
        let row = |vector| panel.first_row + start(vector, panel.last_start::<S>());
        if columns.depth >= MIN_DEPTH_TO_PREFETCH {
            for column in 0..N {
                for vector in 0..V {
                    simd.prefetch(columns.outputs[column].add(row(vector)));
                }
            }
        }

        let mut sums = [[simd.splat(0.0); V]; N];
        let (mut at, mut position) = (strip.at, 0);
        for _ in 0..columns.depth {
            let mut left = [simd.splat(0.0); V];
            for vector in 0..V {
                left[vector] = chunk.load(at.add(start(vector, strip.last)));
            }
            for column in 0..N {
                let right = simd.splat(*columns.inputs[column].add(position));
                for vector in 0..V {
                    sums[column][vector] = left[vector].mul_add(right, sums[column][vector]);
                }
            }
            (at, position) = (at.wrapping_add(strip.step), position + columns.step);
        }

        // A column is read whole and then written, since vectors may overlap and columns repeat.
        for column in 0..N {
            if let Some(addends) = &columns.addends {
                for vector in 0..V {
                    sums[column][vector] = sums[column][vector] + chunk.load(addends[column].add(row(vector)));
                }
            }
            for vector in 0..V {
                chunk.store(columns.outputs[column].add(row(vector)), sums[column][vector]);
            }
        }
    });
}
