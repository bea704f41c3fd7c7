//! Turns commands into jobs.

use std::ops::Range;

use super::Queue;
use super::driver::{Current, Driver};
use super::phases::Access::{self, Read, Write};
use super::phases::Touch;
use super::script::{Argument, job};
use super::source::{self, THREADS, WARP};
use crate::backend::{
    Addr, Arena, Block, Command, Distribution, LSTM_SAVED, Operands, SOFTMAX_LOSS_SAVED, Table, Target, clock,
};
use crate::error::Result;
use crate::fallible::TryGrow;

/// A block takes this many threads' work before another one joins: one warp for each of its schedulers.
const THREADS_TO_SPREAD: usize = 4 * WARP;

pub struct Encoder<'a> {
    pub driver: &'a Driver,
    pub current: &'a Current,
    pub queue: &'a mut Queue,
    pub scratch: &'a mut Arena,
    pub operands: Operands<'a>,
}

/// Threads that work on a column together.
#[derive(Clone, Copy)]
pub struct Teams {
    pub width: usize,
    pub blocks: usize,
}

impl Encoder<'_> {
    pub fn blocks_for(&self, threads: usize) -> usize {
        threads.div_ceil(THREADS_TO_SPREAD).clamp(1, self.driver.blocks)
    }

    /// For `count` columns of `len` values.
    pub fn teams(&self, count: usize, len: usize) -> Teams {
        if len > 4 * THREADS || len > THREADS / 2 && count <= self.driver.blocks {
            return Teams { width: THREADS, blocks: count.clamp(1, self.driver.blocks) };
        }
        self.warp_teams(count, len)
    }

    /// The same, of at most a warp.
    pub fn warp_teams(&self, count: usize, len: usize) -> Teams {
        let width = len.next_power_of_two().min(WARP);
        Teams { width, blocks: self.blocks_for(count * width) }
    }

    pub fn table(&mut self, table: Table, len: usize, access: Access) -> Result<Argument> {
        self.queue.script.table(self.operands.table(table), len, access)
    }

    pub fn optional(&mut self, table: Option<Table>, len: usize, access: Access) -> Result<Argument> {
        table.map_or(Ok(Argument::ABSENT), |table| self.table(table, len, access))
    }

    pub fn target(&mut self, to: Target, len: usize) -> Result<Argument> {
        self.table(to.table, len, Access::to(to.accumulate))
    }

    pub fn push<const N: usize>(
        &mut self,
        primitive: source::Primitive,
        blocks: usize,
        arguments: &[Argument; N],
    ) -> Result<()> {
        self.queue.script.push(primitive, blocks, arguments)
    }

    /// Scratch memory for one command. The next call gives out the same again, if that is long enough.
    pub fn passing(&mut self, len: usize) -> Result<Addr> {
        let (_, held) = self.queue.passing;
        if len > held {
            let len = len.max(held + held / 2).max(Arena::LINE);
            self.queue.passing = (self.scratch.allocate(len)?, len);
        }
        Ok(self.queue.passing.0)
    }

    /// Sends values to scratch memory at once.
    pub fn stage(&mut self, values: &[f32]) -> Result<Addr> {
        let at = self.scratch.allocate(values.len())?;
        // SAFETY: the memory is as long as the values, and no job has been given it.
        unsafe { self.queue.staging.upload(self.driver, self.current, values, at) }.map(|()| at)
    }

    /// Gives `work` a table that is not one of the operands'.
    pub fn with_table<R>(
        &mut self,
        columns: impl ExactSizeIterator<Item = Addr>,
        work: impl FnOnce(&mut Self, &[Addr]) -> Result<R>,
    ) -> Result<R> {
        let mut table = Vec::new();
        table.try_extend(columns)?;
        work(self, &table)
    }

    pub fn commands(&mut self, commands: &[Command]) -> Result<()> {
        let inputs = self.uploaded_range(commands);
        let staged = if inputs.is_empty() { Addr::NULL } else { self.stage(&self.operands.host[inputs.clone()])? };
        let is_timed = commands.iter().any(|command| matches!(command, Command::Clock { .. }));
        let clock_offset = if is_timed { self.start_clock()? } else { Addr::NULL };
        let mut rest = commands;
        while let [command, later @ ..] = rest {
            rest = later;
            match *command {
                Command::Clock { to } => {
                    self.queue.script.touch(Touch::EVERYTHING)?;
                    job!(self, Clock, 1, [to, clock_offset, 0u64])?;
                }
                Command::Upload { offsets, to, len } => {
                    let from = self.operands.table(offsets).iter().map(|at| staged.plus(at.0 as usize - inputs.start));
                    let to = self.operands.table(to);
                    self.with_table(from, |this, from| this.copy(from, to, false, Block::contiguous(len)))?;
                }
                Command::Product(product) if self.lstm_step(&product, later.first())? => rest = &later[1..],
                _ => self.command(command)?,
            }
        }
        Ok(())
    }

    /// The part of `Operands::host` that the commands read.
    fn uploaded_range(&self, commands: &[Command]) -> Range<usize> {
        let (mut start, mut end) = (usize::MAX, 0);
        for command in commands {
            if let Command::Upload { offsets, len, .. } = *command {
                for offset in self.operands.table(offsets) {
                    (start, end) = (start.min(offset.0 as usize), end.max(offset.0 as usize + len));
                }
            }
        }
        start..end
    }

    /// Returns where the difference between the clocks is kept.
    fn start_clock(&mut self) -> Result<Addr> {
        let offset = self.scratch.allocate(Arena::LINE)?;
        self.driver.wait(self.current)?;
        self.queue.is_timed = true;
        self.queue.script.touch(Touch::EVERYTHING)?;
        job!(self, Clock, 1, [Argument::ABSENT, offset, clock()]).map(|()| offset)
    }

    pub fn command(&mut self, command: &Command) -> Result<()> {
        match *command {
            Command::Clock { .. } | Command::Upload { .. } => unreachable!("it depends on the whole list"),
            Command::Fill { at, len, value } => self.fill(&[at], len, value),
            Command::Random { at, len, key, distribution } => {
                let (kind, a, b) = match distribution {
                    Distribution::Uniform { low, high } => (source::Distribution::Uniform, low, high),
                    Distribution::Normal { mean, deviation } => (source::Distribution::Normal, mean, deviation),
                    Distribution::Bernoulli { p, scale } => (source::Distribution::Bernoulli, p, scale),
                    Distribution::Gumbel { location, scale } => (source::Distribution::Gumbel, location, scale),
                };
                job!(
                    self,
                    Random,
                    self.blocks_for(len),
                    [self.queue.script.span(at, len, Write)?, len, key, kind as u64, a, b]
                )
            }
            Command::Copy { from, to, block } => {
                self.copy(self.operands.table(from), self.operands.table(to.table), to.accumulate, block)
            }
            Command::Map { program, ports, columns, len } => {
                self.map(&self.operands.programs[program as usize], &self.operands.ports[ports.range()], columns, len)
            }
            Command::Product(ref product) => self.product(product),
            Command::OuterSum(ref sum) => self.outer_sum(sum),
            Command::Structured(ref command) => self.structured(command),
            Command::Softmax { log, scores, outputs, len } => {
                let Teams { width, blocks } = self.teams(scores.len(), len);
                let [x, y] = [self.table(scores, len, Read)?, self.table(outputs, len, Write)?];
                job!(self, Softmax, blocks, [width, scores.len(), len, x, y, log])
            }
            Command::SoftmaxBackward { log, outputs, gradients, to, len } => {
                let Teams { width, blocks } = self.teams(outputs.len(), len);
                let [y, dy, dx] =
                    [self.table(outputs, len, Read)?, self.table(gradients, len, Read)?, self.target(to, len)?];
                job!(self, SoftmaxBackward, blocks, [width, outputs.len(), len, y, dy, dx, to.accumulate, log])
            }
            Command::SoftmaxLoss { scores, picked, losses, saved, len } => {
                let (Teams { width, blocks }, count) = (self.teams(scores.len(), len), scores.len());
                let [scores, picked] = [self.table(scores, len, Read)?, self.table(picked, 1, Read)?];
                let [losses, saved] = [self.table(losses, 1, Write)?, self.table(saved, SOFTMAX_LOSS_SAVED, Write)?];
                job!(self, SoftmaxLoss, blocks, [width, count, len, scores, picked, losses, saved])
            }
            Command::SoftmaxLossBackward { scores, saved, gradients, to, picked, len } => {
                let (Teams { width, blocks }, count) = (self.teams(scores.len(), len), scores.len());
                let [x, saved] = [self.table(scores, len, Read)?, self.table(saved, SOFTMAX_LOSS_SAVED, Read)?];
                let [dy, dx] = [self.table(gradients, 1, Read)?, self.target(to, len)?];
                let picked = self.target(Target { table: picked, ..to }, 1)?;
                job!(self, SoftmaxLossBackward, blocks, [width, count, len, x, saved, dy, dx, to.accumulate, picked])
            }
            Command::LstmCell { gates, cells, states, saved, hidden, forget_bias } => {
                let ([last, states, saved], count) = (self.cells(cells, states, saved, hidden)?, gates.len());
                let (gates, blocks) = (self.table(gates, 4 * hidden, Read)?, self.blocks_for(count * hidden));
                job!(self, LstmCell, blocks, [last, states, saved, hidden, forget_bias, gates, count])
            }
            Command::LstmCellBackward { saved, gradients, to_gates, cells, hidden } => {
                let (count, blocks) = (saved.len(), self.blocks_for(saved.len() * hidden));
                let [saved, dy] =
                    [self.table(saved, LSTM_SAVED * hidden, Read)?, self.table(gradients, 2 * hidden, Read)?];
                let gates = self.target(to_gates, 4 * hidden)?;
                let last = self.optional(cells.map(|cells| cells[0]), hidden, Read)?;
                let to_last = self.optional(cells.map(|cells| cells[1]), hidden, Access::Add)?;
                job!(
                    self,
                    LstmCellBackward,
                    blocks,
                    [saved, dy, gates, last, to_last, count, hidden, to_gates.accumulate]
                )
            }
        }
    }

    /// The tables of the kernels' `Cells`.
    pub fn cells(&mut self, last: Option<Table>, states: Table, saved: Table, hidden: usize) -> Result<[Argument; 3]> {
        let last = self.optional(last, hidden, Read)?;
        Ok([last, self.table(states, 2 * hidden, Write)?, self.table(saved, LSTM_SAVED * hidden, Write)?])
    }

    pub fn fill(&mut self, columns: &[Addr], len: usize, value: f32) -> Result<()> {
        let blocks = self.blocks_for((columns.len() * len).div_ceil(source::TOGETHER));
        job!(self, Fill, blocks, [self.queue.script.table(columns, len, Write)?, columns.len(), len, value])
    }

    pub fn copy(&mut self, from: &[Addr], to: &[Addr], accumulate: bool, block: Block) -> Result<()> {
        const WIDE: usize = 4;
        let Block { extents: [len, count], from_steps, to_steps } = block;
        if from.is_empty() || len * count == 0 {
            return Ok(());
        }
        let reach = |steps: [usize; 2]| (len - 1) * steps[0] + (count - 1) * steps[1] + 1;
        let is_wide = !accumulate
            && [from_steps[0], to_steps[0]] == [1, 1]
            && (len | from_steps[1] | to_steps[1]).is_multiple_of(WIDE)
            && from.iter().chain(to).fold(0, |bits, at| bits | at.0).is_multiple_of(size_of::<[f32; WIDE]>() as u64);
        let unit = if is_wide { WIDE } else { 1 };
        job!(
            self,
            Copy,
            self.blocks_for((from.len() * len / unit * count).div_ceil(source::TOGETHER)),
            [
                self.queue.script.table(from, reach(from_steps), Read)?,
                self.queue.script.table(to, reach(to_steps), Access::to(accumulate))?,
                from.len(),
                accumulate,
                is_wide,
                len / unit,
                count,
                from_steps[0],
                from_steps[1] / unit,
                to_steps[0],
                to_steps[1] / unit,
            ]
        )
    }
}
