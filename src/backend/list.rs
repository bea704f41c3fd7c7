//! A list of commands while it is being written.

use super::{Addr, Block, Command, Port, Table, Target};
use crate::error::Result;
use crate::fallible::{Span, TryGrow};

/// A place between commands where the host runs a pass of a custom node.
#[derive(Clone, Copy)]
pub(crate) struct Pause {
    /// How many commands come before it.
    pub position: usize,
    pub node: u32,
    /// The argument whose gradient is wanted, or none for the forward pass.
    pub arg: Option<usize>,
}

#[derive(Default)]
pub(crate) struct CommandList {
    pub commands: Vec<Command>,
    pub pauses: Vec<Pause>,
    /// Commands that add to a model's gradients. They run last, under its gradient lock.
    pub to_model: Vec<Command>,
    pub tables: Vec<Addr>,
    pub ports: Vec<Port>,
}

impl CommandList {
    pub fn clear(&mut self) {
        self.commands.clear();
        self.pauses.clear();
        self.to_model.clear();
        self.tables.clear();
        self.ports.clear();
    }

    #[inline]
    pub fn push(&mut self, command: Command) -> Result<()> {
        self.commands.try_push(command)
    }

    #[inline]
    pub fn fill(&mut self, at: Addr, len: usize, value: f32) -> Result<()> {
        if let Some(Command::Fill { at: last, len: last_len, value: last_value }) = self.commands.last_mut()
            && last.plus(*last_len) == at
            && last_value.to_bits() == value.to_bits()
        {
            *last_len += len;
            return Ok(());
        }
        self.push(Command::Fill { at, len, value })
    }

    #[inline]
    pub fn table(&mut self, addresses: impl ExactSizeIterator<Item = Addr>) -> Result<Table> {
        let start = self.tables.len();
        self.tables.try_extend(addresses)?;
        Span::tail_of(&self.tables, start)
    }

    /// `count` entries, `step` apart.
    pub fn run_of(&mut self, first: Addr, count: usize, step: usize) -> Result<Table> {
        self.table((0..count).map(|position| first.plus(position * step)))
    }

    /// Appends the points of a grid to the tables, the first axis fastest. Each axis is a size and a step.
    #[inline(always)]
    pub fn push_grid(&mut self, origin: Addr, axes: &[(usize, usize)]) -> Result<()> {
        let start = self.tables.len();
        self.tables.try_push(origin)?;
        for &(size, step) in axes.iter().filter(|&&(size, _)| size > 1) {
            let layer = self.tables.len() - start;
            if layer == 1 {
                self.tables.try_extend((1..size).map(|position| origin.plus(position * step)))?;
                continue;
            }
            self.tables.try_resize(start + layer * size, origin)?;
            let grid = &mut self.tables[start..];
            (layer..grid.len()).for_each(|entry| grid[entry] = grid[entry - layer].plus(step));
        }
        Ok(())
    }

    /// A command that copies or adds one block.
    pub fn copy_one(&mut self, from: Addr, to: Addr, accumulate: bool, block: Block) -> Result<Command> {
        let (from, table) = (self.table([from].into_iter())?, self.table([to].into_iter())?);
        Ok(Command::Copy { from, to: Target { table, accumulate }, block })
    }
}
