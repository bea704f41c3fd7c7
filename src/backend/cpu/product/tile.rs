//! The register tile that every wide product is made of.

use std::array;
use std::ops::Range;

use crate::backend::Addr;
use crate::backend::cpu::simd::{Run, Simd, vectorized};
use crate::backend::rule::Real;

/// The most columns in a tile.
pub const MAX_COLUMNS: usize = 6;

/// `count` parts of one `size` that follow each other from `start` on.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub start: usize,
    pub size: usize,
    pub count: usize,
}

/// Where the panels of the left matrix lie. A panel is a strip of its rows, as whole vectors. Where the rows do not
/// fill the last vector, it overlaps the one before; where there is none before, it is masked.
#[derive(Clone, Copy)]
pub struct Strips {
    pub at: *const f32,
    /// The distance between a panel's columns.
    pub step: usize,
    /// The distance between panels.
    pub pitch: usize,
    /// Whether an overlapping vector has a place of its own.
    pub is_packed: bool,
    /// Whether the panels of the next block follow these, so that they are worth fetching.
    pub continues: bool,
}

#[derive(Clone, Copy)]
pub enum Inputs<'a> {
    Columns(&'a [Addr]),
    /// For each tile in turn, `MAX_COLUMNS` places for each term.
    Packed(*const f32),
}

#[derive(Clone, Copy)]
pub enum Outputs<'a> {
    Columns { outputs: &'a [Addr], addends: Option<&'a [Addr]> },
    Dense { at: Addr, accumulate: bool },
}

/// Some terms of the sum, for a grid of tiles of one size.
pub struct Tiles<'a> {
    /// In vectors.
    pub panels: Stretch,
    pub columns: Stretch,
    /// How many tiles come before these in a row of the whole result.
    pub first: usize,
    pub terms: Range<usize>,
    /// Of the whole result.
    pub rows: usize,
    pub left: Strips,
    pub inputs: Inputs<'a>,
    pub outputs: &'a Outputs<'a>,
}

#[inline(always)]
pub unsafe fn multiply<S: Simd>(simd: S, tiles: &Tiles<'_>) {
    macro_rules! by_width {
        ($vectors:literal, $masked:literal) => {
            match tiles.columns.size {
                1 => run::<S, $vectors, 1, $masked>(simd, tiles),
                2 => run::<S, $vectors, 2, $masked>(simd, tiles),
                3 => run::<S, $vectors, 3, $masked>(simd, tiles),
                4 => run::<S, $vectors, 4, $masked>(simd, tiles),
                5 => run::<S, $vectors, 5, $masked>(simd, tiles),
                _ => run::<S, $vectors, 6, $masked>(simd, tiles),
            }
        };
    }
    match tiles.panels.size {
        1 if tiles.rows < S::LANES => by_width!(1, true),
        1 => by_width!(1, false),
        2 => by_width!(2, false),
        3 => by_width!(3, false),
        _ => by_width!(4, false),
    }
}

/// The columns of one tile.
struct Columns<const N: usize> {
    inputs: [*const f32; N],
    /// The distance between the values of an input.
    step: usize,
    outputs: [*mut f32; N],
    addends: Option<[*mut f32; N]>,
}

impl Tiles<'_> {
    /// Many columns do not stay in the caches from one block of the left matrix to the next.
    #[inline(always)]
    fn prefetch_input<S: Simd>(&self, simd: S, column: usize) {
        if let Inputs::Columns(inputs) = self.inputs
            && let Some(input) = inputs.get(self.columns.start + column)
        {
            simd.prefetch_run(input.plus(self.terms.start).ptr(), self.terms.len());
        }
    }

    #[inline(always)]
    unsafe fn columns<const N: usize>(&self, tile: usize) -> Columns<N> {
        let first = self.columns.start + tile * N;
        let pointers = |table: &[Addr]| {
            let table = &table[first..first + N];
            array::from_fn(|i| table[i].ptr())
        };
        let (inputs, step) = match self.inputs {
            Inputs::Columns(inputs) => (pointers(inputs).map(|input| input.add(self.terms.start).cast_const()), 1),
            Inputs::Packed(at) => (array::from_fn(|i| at.add(tile * self.terms.len() * MAX_COLUMNS + i)), MAX_COLUMNS),
        };
        let (outputs, addends) = match *self.outputs {
            Outputs::Columns { outputs, addends } => (pointers(outputs), addends.map(pointers)),
            Outputs::Dense { at, accumulate } => {
                let outputs = array::from_fn(|i| at.plus((first + i) * self.rows).ptr());
                (outputs, accumulate.then_some(outputs))
            }
        };
        Columns { inputs, step, outputs, addends: if self.terms.start == 0 { addends } else { Some(outputs) } }
    }
}

#[inline(always)]
unsafe fn run<S: Simd, const V: usize, const N: usize, const MASKED: bool>(simd: S, tiles: &Tiles<'_>) {
    // Tiles that no plan asks for are not compiled.
    if const { V > S::REGISTERS / 8 } {
        unreachable!("the tile does not fit in the registers");
    }
    vectorized!(simd, {
        for tile in 0..tiles.columns.count {
            let columns = tiles.columns::<N>(tile);
            for panel in 0..tiles.panels.count {
                if !tiles.left.continues && panel < N {
                    tiles.prefetch_input(simd, (tile + 1) * N + panel);
                }
                one::<S, V, N, MASKED>(simd, tiles, [panel, tile], &columns);
            }
        }
    });
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "plain indices keep the sums in registers")]
unsafe fn one<S: Simd, const V: usize, const N: usize, const MASKED: bool>(
    simd: S,
    tiles: &Tiles<'_>,
    [panel, tile]: [usize; 2],
    columns: &Columns<N>,
) {
    /// Shallower tiles end before a prefetch would arrive.
    const MIN_DEPTH_TO_PREFETCH: usize = 96;
    let (run, depth) = (Run::new(simd, tiles.rows), tiles.terms.len());
    let chunk = if MASKED { run.partial() } else { run.whole(0) };
    let first_row = (tiles.panels.start + panel * V) * S::LANES;
    let last = (tiles.rows - first_row).saturating_sub(S::LANES).min((V - 1) * S::LANES);
    let start = |vector: usize, last: usize| if vector + 1 == V { last } else { vector * S::LANES };
    let row = |vector| first_row + start(vector, last);
    if N > 2 && depth >= MIN_DEPTH_TO_PREFETCH {
        for column in 0..N {
            for vector in 0..V {
                simd.prefetch(columns.outputs[column].add(row(vector)));
            }
        }
    }

    let mut sums = [[simd.splat(0.0); V]; N];
    let left_last = if tiles.left.is_packed { (V - 1) * S::LANES } else { last };
    let (mut at, mut position, step) = (tiles.left.at.add(panel * tiles.left.pitch), 0, tiles.left.step);
    // Between them, the tiles of a row fetch the panel that comes after these.
    let ahead =
        usize::from(tiles.left.continues) * tiles.panels.count * tiles.left.pitch + (tiles.first + tile) % V * S::LANES;
    for _ in 0..depth {
        if N > 3 {
            simd.prefetch_later(at.wrapping_add(ahead));
        }
        let mut left = [simd.splat(0.0); V];
        for vector in 0..V {
            left[vector] = chunk.load(at.add(start(vector, left_last)));
        }
        for column in 0..N {
            let right = simd.splat(*columns.inputs[column].add(position));
            for vector in 0..V {
                sums[column][vector] = left[vector].mul_add(right, sums[column][vector]);
            }
        }
        (at, position) = (at.wrapping_add(step), position + columns.step);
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
}
