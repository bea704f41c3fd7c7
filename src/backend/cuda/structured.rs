//! The jobs of the structured primitives.

use super::encode::{Encoder, Teams};
use super::phases::Access::{Add, Read, Write};
use super::phases::Touch;
use super::script::job;
use super::source::WARP;
use crate::backend::{Lanes, Pool, Structured, Table};
use crate::error::Result;

impl Encoder<'_> {
    pub fn structured(&mut self, command: &Structured) -> Result<()> {
        match *command {
            Structured::Pool(ref pool) => self.pool(pool),
            Structured::Largest { lanes: lanes @ Lanes { inner, len, outer }, count, inputs, outputs, positions } => {
                let (Teams { width, blocks }, columns) =
                    (self.lane_teams(inputs, lanes, Self::warp_teams), inputs.len());
                let (x, kept) = (self.table(inputs, inner * len * outer, Read)?, inner * count * outer);
                let [y, positions] = [self.table(outputs, kept, Write)?, self.table(positions, kept, Write)?];
                job!(self, Largest, blocks, [width, columns, inner, len, outer, count, x, y, positions])
            }
            Structured::Scatter { from, positions, to, len } => {
                // Only the device knows how far the positions reach.
                self.queue.script.touch(Touch { access: Add, ..Touch::EVERYTHING })?;
                let [x, positions, y] =
                    [self.table(from, len, Read)?, self.table(positions, len, Read)?, self.table(to, 1, Add)?];
                job!(self, Scatter, self.blocks_for(from.len() * len), [from.len(), len, x, positions, y])
            }
            Structured::Scan { lanes: lanes @ Lanes { inner, len, outer }, from_end, from, to } => {
                let (Teams { width, blocks }, size) =
                    (self.lane_teams(from, lanes, Self::warp_teams), inner * len * outer);
                let [x, y] = [self.table(from, size, Read)?, self.target(to, size)?];
                job!(self, Scan, blocks, [width, from.len(), inner, len, outer, x, y, to.accumulate, from_end])
            }
            Structured::LogSumExp { lanes: lanes @ Lanes { inner, len, outer }, inputs, outputs, shares } => {
                let (Teams { width, blocks }, size) =
                    (self.lane_teams(inputs, lanes, Self::teams), inner * len * outer);
                let [x, y] = [self.table(inputs, size, Read)?, self.table(outputs, inner * outer, Write)?];
                job!(
                    self,
                    LogSumExp,
                    blocks,
                    [width, inputs.len(), inner, len, outer, x, y, self.table(shares, size, Write)?]
                )
            }
            Structured::LogSumExpBackward { lanes: Lanes { inner, len, outer }, shares, gradients, to } => {
                let (columns, size) = (shares.len(), inner * len * outer);
                let [shares, dy] = [self.table(shares, size, Read)?, self.table(gradients, inner * outer, Read)?];
                let (dx, blocks) = (self.target(to, size)?, self.blocks_for(columns * size));
                job!(self, LogSumExpBackward, blocks, [columns, inner, len, outer, shares, dy, dx, to.accumulate])
            }
            Structured::Simplex { scores, bounds, outputs, weights, len } => {
                let Teams { width, blocks } = self.teams(scores.len(), len);
                let [x, bounds] = [self.table(scores, len, Read)?, self.optional(bounds, len, Read)?];
                let [y, weights] = [self.table(outputs, len, Write)?, self.table(weights, len, Write)?];
                job!(self, Simplex, blocks, [width, scores.len(), len, x, bounds, y, weights])
            }
            Structured::SimplexBackward { weights, gradients, to, is_for_bounds, len } => {
                let (Teams { width, blocks }, columns) = (self.teams(weights.len(), len), weights.len());
                let [weights, dy, dx] =
                    [self.table(weights, len, Read)?, self.table(gradients, len, Read)?, self.target(to, len)?];
                job!(
                    self,
                    SimplexBackward,
                    blocks,
                    [width, columns, len, weights, dy, dx, to.accumulate, is_for_bounds]
                )
            }
            Structured::Circular { correlates, left, right, to, len } => {
                let Teams { width, blocks } = self.warp_teams(left.len() * len, len.div_ceil(WARP));
                let [a, b, y] = [self.table(left, len, Read)?, self.table(right, len, Read)?, self.target(to, len)?];
                job!(self, Circular, blocks, [width, left.len(), len, a, b, y, to.accumulate, correlates])
            }
            Structured::Invert { matrices, size } => self.eliminate(matrices, None, size),
            Structured::LogDeterminant { matrices, outputs, size } => self.eliminate(matrices, Some(outputs), size),
        }
    }

    /// Where many lanes lie side by side, a thread takes each, so that neighbours read neighbours.
    fn lane_teams(&self, table: Table, lanes: Lanes, teams: fn(&Self, usize, usize) -> Teams) -> Teams {
        let count = table.len() * lanes.inner * lanes.outer;
        teams(self, count, if lanes.inner > 1 && count >= WARP * self.driver.blocks { 1 } else { lanes.len })
    }

    fn pool(
        &mut self,
        &Pool { sweeps: [down, across], matrices, smallest, inputs, outputs, positions }: &Pool,
    ) -> Result<()> {
        let volume = |rows: u32, columns: u32| rows as usize * columns as usize * matrices as usize;
        let (size, window) = (volume(down.count, across.count), down.window as usize * across.window as usize);
        let lanes = Lanes {
            inner: if down.window == 1 { size } else { 1 },
            len: window,
            outer: if down.window == 1 { 1 } else { size },
        };
        let Teams { width, blocks } = self.lane_teams(inputs, lanes, Self::teams);
        job!(
            self,
            Pool,
            blocks,
            [
                width,
                inputs.len(),
                [down.size, down.window],
                [down.stride, down.padding],
                down.count as usize,
                [across.size, across.window],
                [across.stride, across.padding],
                across.count as usize,
                matrices as usize,
                if smallest { -1f32 } else { 1f32 },
                self.table(inputs, volume(down.size, across.size), Read)?,
                self.table(outputs, size, Write)?,
                self.table(positions, size, Write)?,
            ]
        )
    }

    fn eliminate(&mut self, matrices: Table, outputs: Option<Table>, size: usize) -> Result<()> {
        let blocks = matrices.len().clamp(1, self.driver.blocks);
        let workspace = self.passing(blocks * size)?;
        job!(
            self,
            Eliminate,
            blocks,
            [
                matrices.len(),
                size,
                self.table(matrices, size * size, Write)?,
                self.optional(outputs, 1, Write)?,
                self.queue.script.span(workspace, blocks * size, Write)?,
            ]
        )
    }
}
