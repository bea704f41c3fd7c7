//! Cuts a product into blocks that suit the caches, and those into register tiles.

use std::ops::Range;

use super::tile::{self, Inputs, MAX_COLUMNS, Outputs, Stretch, Strips, Tiles};
use super::{nanos, pack};
use crate::backend::Addr;
use crate::backend::cpu::simd::Simd;
use crate::backend::cpu::threads::{Part, Team, net_of_moving};

/// The most terms of the sum in one pass over the result.
const MAX_DEPTH: usize = 384;
/// Floats in a packed block of the left matrix, which should stay in the second-level cache.
const LEFT_BLOCK: usize = 64 << 10;
/// The most tiles' worth of a `Right::Rows` that is packed at once.
const RIGHT_TILES: usize = 128;
pub const WORKSPACE: usize = LEFT_BLOCK + MAX_DEPTH * RIGHT_TILES * MAX_COLUMNS;

/// Up to this many columns, a dense matrix is read where it lies.
pub const MAX_COLUMNS_IN_PLACE: usize = 24;
/// So is one of up to this many floats, which fits the first-level cache.
const SMALL_MATRIX: usize = 8 << 10;

#[derive(Clone, Copy)]
pub enum Left<'a> {
    /// Column-major.
    Dense(Addr),
    /// Row-major.
    Transposed(Addr),
    /// The address of each column.
    Gathered(&'a [Addr]),
    /// As `pack_whole` left it.
    Packed(Addr),
}

#[derive(Clone, Copy)]
pub enum Right<'a> {
    Columns(&'a [Addr]),
    Rows(&'a [Addr]),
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
    fn start(self, part: usize) -> usize {
        part * self.short + part.saturating_sub(self.short_parts)
    }

    #[inline(always)]
    fn part(self, part: usize) -> Range<usize> {
        self.start(part)..self.start(part + 1)
    }

    /// Some parts, as the short ones and the long ones, each with the number of its first part.
    #[inline(always)]
    fn stretches(self, parts: &Range<usize>) -> impl Iterator<Item = (usize, Stretch)> {
        let middle = self.short_parts.clamp(parts.start, parts.end);
        let stretch =
            move |first, end: usize, size| (first, Stretch { start: self.start(first), size, count: end - first });
        let both = [stretch(parts.start, middle, self.short), stretch(middle, parts.end, self.short + 1)];
        both.into_iter().filter(|(_, stretch)| stretch.count > 0)
    }
}

#[inline(always)]
fn blocks(all: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let block = move |start: usize| (start < all.end).then(|| start..all.end.min(start + size));
    std::iter::successors(block(all.start), move |last| block(last.end))
}

/// The tallest panel whose widest tile fits in the registers.
const fn max_vectors<S: Simd>() -> usize {
    S::REGISTERS / 8
}

/// Packs a matrix for `Left::Packed`: panel after panel, each at its full depth.
pub unsafe fn pack_whole<S: Simd>(simd: S, left: Left<'_>, [rows, depth]: [usize; 2], to: Addr, team: &Team) {
    let panels = Split::new(rows.div_ceil(S::LANES), max_vectors::<S>());
    team.split(net_of_moving(nanos(rows, depth, 8), rows * depth), panels.parts, |part| {
        for vectors in part.of(panels.parts).map(|panel| panels.part(panel)) {
            pack::panel(
                simd,
                left,
                [rows, depth],
                vectors.clone(),
                0..depth,
                to.plus(vectors.start * S::LANES * depth).ptr(),
            );
        }
    });
}

/// Computes a part's share of the rows. The job may be some of `all_cols` columns, which then decide the order of the
/// sum, so that sharing changes no bits.
pub unsafe fn run<S: Simd>(simd: S, job: &Job<'_>, all_cols: usize, part: Part) {
    let is_small = job.rows * job.depth <= SMALL_MATRIX;
    let in_place = matches!(job.left, Left::Dense(_)) && (is_small || all_cols <= MAX_COLUMNS_IN_PLACE);
    // Read in place, a matrix is as many streams as the pass is deep, and the prefetchers follow only so many.
    let depths = match job.left {
        Left::Dense(_) if in_place && !is_small => Split::new(job.depth, 96),
        Left::Packed(_) if all_cols <= MAX_COLUMNS => Split::new(job.depth, job.depth),
        _ => Split::new(job.depth, MAX_DEPTH),
    };
    let panels = Split::new(job.rows.div_ceil(S::LANES), max_vectors::<S>());
    let is_ready = in_place || matches!(job.left, Left::Packed(_));
    let panels_together = match job.cols {
        ..=MAX_COLUMNS if is_ready => panels.parts,
        cols if is_ready && cols <= 2 * MAX_COLUMNS_IN_PLACE => 1,
        _ => LEFT_BLOCK / (max_vectors::<S>() * S::LANES * MAX_DEPTH.min(depths.short + 1)),
    };
    let tiles = Split::new(job.cols, MAX_COLUMNS);
    let tiles_together = if matches!(job.right, Right::Rows(_)) { RIGHT_TILES } else { tiles.parts };
    let pass =
        Pass { job, panels, tiles, is_ready, left: part.scratch.ptr(), right: part.scratch.plus(LEFT_BLOCK).ptr() };

    for tile_block in blocks(0..tiles.parts, tiles_together) {
        for terms in (0..depths.parts).map(|part| depths.part(part)) {
            if let Right::Rows(rows) = job.right {
                pack::rows(
                    &rows[terms.clone()],
                    job.cols,
                    tile_block.clone().map(|tile| tiles.start(tile)),
                    pass.right,
                );
            }
            for panel_block in blocks(part.of(panels.parts), panels_together) {
                pass.block(simd, &panel_block, &terms, &tile_block);
            }
        }
    }
}

struct Pass<'a> {
    job: &'a Job<'a>,
    /// Of vectors.
    panels: Split,
    /// Of columns.
    tiles: Split,
    /// Whether the left matrix is read as it is.
    is_ready: bool,
    left: *mut f32,
    right: *mut f32,
}

impl Pass<'_> {
    #[inline(always)]
    unsafe fn block<S: Simd>(&self, simd: S, panels: &Range<usize>, terms: &Range<usize>, tiles: &Range<usize>) {
        let (job, first_vector) = (self.job, self.panels.start(panels.start));
        let packed_at = |vector: usize| self.left.add((vector - first_vector) * S::LANES * terms.len());
        if !self.is_ready {
            for vectors in panels.clone().map(|panel| self.panels.part(panel)) {
                pack::panel(
                    simd,
                    job.left,
                    [job.rows, job.depth],
                    vectors.clone(),
                    terms.clone(),
                    packed_at(vectors.start),
                );
            }
        }
        for (_, panels) in self.panels.stretches(panels) {
            let (first_row, height) = (panels.start * S::LANES, panels.size * S::LANES);
            let packed = |at: *const f32, depth| Strips {
                at,
                step: height,
                pitch: height * depth,
                is_packed: true,
                continues: self.is_ready,
            };
            let left = match job.left {
                Left::Dense(at) if self.is_ready => Strips {
                    at: at.plus(terms.start * job.rows + first_row).ptr(),
                    step: job.rows,
                    pitch: height,
                    is_packed: false,
                    continues: true,
                },
                Left::Packed(at) => packed(at.plus(first_row * job.depth + terms.start * height).ptr(), job.depth),
                _ => packed(packed_at(panels.start).cast_const(), terms.len()),
            };
            for (first, columns) in self.tiles.stretches(tiles) {
                let inputs = match job.right {
                    Right::Columns(inputs) => Inputs::Columns(inputs),
                    Right::Rows(_) => Inputs::Packed(self.right.add((first - tiles.start) * terms.len() * MAX_COLUMNS)),
                };
                let (terms, outputs) = (terms.clone(), &job.outputs);
                tile::multiply(simd, &Tiles { panels, columns, first, terms, rows: job.rows, left, inputs, outputs });
            }
        }
    }
}
