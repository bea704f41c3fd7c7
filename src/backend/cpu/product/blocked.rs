//! Cuts a product into blocks that suit the caches, and those into register tiles.

use std::ops::Range;
use std::ptr;

use super::pack;
use super::tile::{self, Columns, MAX_COLUMNS, Panel, Strip};
use crate::backend::Addr;
use crate::backend::cpu::simd::Simd;

/// The most terms of the sum in one pass over the result.
const MAX_DEPTH: usize = 384;
/// Floats in a packed block of the left matrix, which should stay in the second-level cache.
const LEFT_BLOCK: usize = 64 << 10;
/// The most tiles' worth of a `Right::Rows` that is packed at once.
const RIGHT_TILES: usize = 256;
pub const WORKSPACE: usize = LEFT_BLOCK + MAX_DEPTH * RIGHT_TILES * MAX_COLUMNS;

/// Up to this many columns, a dense matrix is read where it lies.
const MAX_COLUMNS_IN_PLACE: usize = 24;
/// So is one of up to this many floats, which fits the first-level cache.
const SMALL_MATRIX: usize = 8 << 10;

#[derive(Clone, Copy)]
pub enum Left<'a> {
    /// Column-major.
    Dense(*const f32),
    /// Row-major.
    Transposed(*const f32),
    /// The address of each column.
    Gathered(&'a [Addr]),
    /// As `pack_whole` left it.
    Packed(*const f32),
}

#[derive(Clone, Copy)]
pub enum Right<'a> {
    Columns(&'a [Addr]),
    Rows(&'a [Addr]),
}

#[derive(Clone, Copy)]
pub enum Outputs<'a> {
    Columns { outputs: &'a [Addr], addends: Option<&'a [Addr]> },
    Dense { at: Addr, accumulate: bool },
}

/// `outputs` (rows x cols) from `left` (rows x depth) and `right` (depth x cols).
pub struct Job<'a> {
    pub left: Left<'a>,
    pub right: Right<'a>,
    pub outputs: Outputs<'a>,
    pub rows: usize,
    pub depth: usize,
    pub cols: usize,
}

/// A length cut into the fewest parts of at most some size, as evenly as possible, the longer parts last.
#[derive(Clone, Copy)]
struct Split {
    parts: usize,
    short: usize,
    short_parts: usize,
}

impl Split {
    #[inline(always)]
    fn new(len: usize, max: usize) -> Self {
        if len <= max {
            return Self { parts: 1, short: len, short_parts: 1 };
        }
        let parts = len.div_ceil(max);
        Self { parts, short: len / parts, short_parts: parts - len % parts }
    }

    #[inline(always)]
    fn part(self, index: usize) -> Range<usize> {
        let start = |index: usize| index * self.short + index.saturating_sub(self.short_parts);
        start(index)..start(index + 1)
    }

    #[inline(always)]
    fn iter(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.parts).map(move |index| self.part(index))
    }
}

/// The rows of the left matrix, cut into panels.
#[derive(Clone, Copy)]
struct Panels {
    vectors: Split,
    rows: usize,
}

impl Panels {
    #[inline(always)]
    fn new<S: Simd>(rows: usize, max_vectors: usize) -> Self {
        Self { vectors: Split::new(rows.div_ceil(S::LANES), max_vectors), rows }
    }

    #[inline(always)]
    fn get<S: Simd>(self, index: usize) -> Panel {
        let vectors = self.vectors.part(index);
        let first_row = vectors.start * S::LANES;
        Panel { first_row, rows: self.rows.min(vectors.end * S::LANES) - first_row, vectors: vectors.len() }
    }
}

/// The tallest panel whose widest tile fits in the registers.
const fn max_vectors<S: Simd>() -> usize {
    S::REGISTERS / 8
}

/// Packs a matrix for `Left::Packed`: panel after panel, each at its full depth.
pub unsafe fn pack_whole<S: Simd>(simd: S, left: Left<'_>, rows: usize, depth: usize, to: *mut f32) {
    let panels = Panels::new::<S>(rows, max_vectors::<S>());
    for index in 0..panels.vectors.parts {
        let panel = panels.get::<S>(index);
        pack::panel(simd, left, [rows, depth], panel, 0..depth, to.add(panel.first_row * depth));
    }
}

pub unsafe fn run<S: Simd>(simd: S, job: &Job<'_>, workspace: *mut f32) {
    let is_small = job.rows * job.depth <= SMALL_MATRIX;
    let in_place = matches!(job.left, Left::Dense(_)) && (is_small || job.cols <= MAX_COLUMNS_IN_PLACE);
    // Read in place, a matrix is as many streams as the pass is deep, and the prefetchers follow only so many.
    let max_depth = match job.left {
        Left::Dense(_) if in_place && !is_small && job.cols <= 2 => 16,
        Left::Dense(_) if in_place && !is_small => 64,
        Left::Packed(_) if job.cols <= MAX_COLUMNS => job.depth,
        _ => MAX_DEPTH,
    };
    let tallest = if in_place && job.cols <= 2 { 4 } else { max_vectors::<S>() };
    let panels = Panels::new::<S>(job.rows, tallest);
    let depths = Split::new(job.depth, max_depth);
    let together = match job.left {
        _ if job.cols <= MAX_COLUMNS && (in_place || matches!(job.left, Left::Packed(_))) => panels.vectors.parts,
        Left::Dense(_) if in_place => 1,
        Left::Packed(_) if job.cols <= 8 * MAX_COLUMNS => 1,
        _ => LEFT_BLOCK / (tallest * S::LANES * MAX_DEPTH.min(depths.short + 1)),
    };
    let tiles = Split::new(job.cols, MAX_COLUMNS);
    let tiles_together = if matches!(job.right, Right::Rows(_)) { RIGHT_TILES } else { tiles.parts };
    let pass = Pass { job, panels, tiles, in_place, left: workspace, right: workspace.add(LEFT_BLOCK) };

    for tile_block in Split::new(tiles.parts, tiles_together).iter() {
        for terms in depths.iter() {
            if let Right::Rows(rows) = job.right {
                let starts = tile_block.clone().map(|tile| tiles.part(tile).start);
                pack::rows(&rows[terms.clone()], job.cols, starts, pass.right);
            }
            for panel_block in Split::new(panels.vectors.parts, together).iter() {
                pass.block(simd, panel_block, terms.clone(), tile_block.clone());
            }
        }
    }
}

struct Pass<'a> {
    job: &'a Job<'a>,
    panels: Panels,
    tiles: Split,
    in_place: bool,
    left: *mut f32,
    right: *mut f32,
}

impl Pass<'_> {
    #[inline(always)]
    unsafe fn block<S: Simd>(&self, simd: S, panels: Range<usize>, terms: Range<usize>, tiles: Range<usize>) {
        let job = self.job;
        let first_row = self.panels.get::<S>(panels.start).first_row;
        let packed_at = |panel: Panel| self.left.add((panel.first_row - first_row) * terms.len());
        if !self.in_place && !matches!(job.left, Left::Packed(_)) {
            for panel in panels.clone().map(|index| self.panels.get::<S>(index)) {
                pack::panel(simd, job.left, [job.rows, job.depth], panel, terms.clone(), packed_at(panel));
            }
        }
        for (position, tile) in tiles.enumerate() {
            let columns = self.columns(self.tiles.part(tile), position, terms.clone());
            for panel in panels.clone().map(|index| self.panels.get::<S>(index)) {
                let step = panel.vectors * S::LANES;
                let packed = |at| Strip { at, step, last: step - S::LANES };
                let strip = match job.left {
                    Left::Dense(at) if self.in_place => Strip {
                        at: at.add(terms.start * job.rows + panel.first_row),
                        step: job.rows,
                        last: panel.last_start::<S>(),
                    },
                    Left::Packed(at) => packed(at.add(panel.first_row * job.depth + terms.start * step)),
                    _ => packed(packed_at(panel)),
                };
                tile::multiply(simd, panel, strip, &columns);
            }
        }
    }

    /// The operands of the tile that is at `position` in its block.
    #[inline(always)]
    unsafe fn columns(&self, cols: Range<usize>, position: usize, terms: Range<usize>) -> Columns {
        let each = |address: &dyn Fn(usize) -> *mut f32| {
            std::array::from_fn(|i| if i < cols.len() { address(cols.start + i) } else { ptr::null_mut() })
        };
        let (inputs, step): ([_; MAX_COLUMNS], _) = match self.job.right {
            Right::Columns(inputs) => (each(&|col| inputs[col].plus(terms.start).ptr()), 1),
            Right::Rows(_) => {
                let packed = self.right.add(position * terms.len() * MAX_COLUMNS);
                (each(&|col| packed.add(col - cols.start)), MAX_COLUMNS)
            }
        };
        let (outputs, first_addends) = match self.job.outputs {
            Outputs::Columns { outputs, addends } => {
                (each(&|col| outputs[col].ptr()), addends.map(|addends| each(&|col| addends[col].ptr())))
            }
            Outputs::Dense { at, accumulate } => {
                let outputs = each(&|col| at.plus(col * self.job.rows).ptr());
                (outputs, accumulate.then_some(outputs))
            }
        };
        let addends = if terms.start == 0 { first_addends } else { Some(outputs) };
        let inputs = inputs.map(<*mut f32>::cast_const);
        Columns { count: cols.len(), inputs, step, depth: terms.len(), outputs, addends }
    }
}
