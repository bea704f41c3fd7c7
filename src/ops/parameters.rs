//! Parameters and rows of lookup tables as nodes.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::{Batch, Builder, Indices, Lineage, Of, Operation};
use crate::backend::{Addr, Block, Command, Device, Table, Target};
use crate::error::{Error, Result};
use crate::fallible::TryGrow;
use crate::graph::Expr;
use crate::weights::Parameter;

/// Copies a row for each batch element. Its numbers are their indices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Lookup {
    slot: u32,
    learns: bool,
}

impl Builder {
    /// A parameter, or a whole lookup table. The graph reads it in place, and `backward` adds to its gradient.
    pub fn parameter(&mut self, parameter: &Parameter) -> Result<Expr> {
        self.build("parameter", &[], |b| b.load(parameter, true))
    }

    /// The same, but it gets no gradient.
    pub fn const_parameter(&mut self, parameter: &Parameter) -> Result<Expr> {
        self.build("const_parameter", &[], |b| b.load(parameter, false))
    }

    /// `parameter` or `const_parameter`.
    pub(crate) fn weight(&mut self, parameter: &Parameter, learns: bool) -> Result<Expr> {
        if learns { self.parameter(parameter) } else { self.const_parameter(parameter) }
    }

    /// Rows of a lookup table, one batch element for each index.
    pub fn lookup(&mut self, table: &Parameter, indices: Indices<'_>) -> Result<Expr> {
        self.build("lookup", &[], |b| b.load_rows(table, indices, true))
    }

    /// The same, but the rows get no gradient.
    pub fn const_lookup(&mut self, table: &Parameter, indices: Indices<'_>) -> Result<Expr> {
        self.build("const_lookup", &[], |b| b.load_rows(table, indices, false))
    }

    fn load(&mut self, parameter: &Parameter, learns: bool) -> Result<Expr> {
        let slot = self.slot(parameter)?;
        let lineage = Lineage { colour: slot + 1, needs_gradient: learns, is_weight: true };
        self.alias(slot as usize, lineage, &parameter.shape())
    }

    fn load_rows(&mut self, table: &Parameter, indices: Indices<'_>, learns: bool) -> Result<Expr> {
        let about = |cause: &dyn std::fmt::Display| {
            Error::invalid(format_args!("{cause}: {} has shape {}", table.name(), table.shape()))
        };
        let (row, rows) = table.row_shape().zip(table.rows()).ok_or_else(|| about(&"it is not a lookup table"))?;
        let (shape, slot) = (row.with_batch(indices.count())?, self.slot(table)?);
        let numbers = self.keep_indices(indices, rows);
        let numbers = numbers.map_err(|error| if error.is_invalid_argument() { about(&error) } else { error })?;
        self.node_of_shape(Lookup { slot, learns }, &[], numbers, &shape)
    }

    #[inline]
    pub(crate) fn check_device(&self, parameter: &Parameter) -> Result<()> {
        let theirs = parameter.0.store.device;
        let Some(ours) = self.device.filter(|ours| ours.position() != theirs.position()) else { return Ok(()) };
        Err(misplaced(parameter, ours))
    }

    #[inline]
    fn slot(&mut self, parameter: &Parameter) -> Result<u32> {
        let hash = |parameter: &Parameter| FxBuildHasher.hash_one(Arc::as_ptr(&parameter.0));
        let slots = &mut self.slots;
        if let Some(&slot) = self.slot_ids.find(hash(parameter), |&slot| slots[slot as usize] == *parameter) {
            return Ok(slot);
        }
        self.check_device(parameter)?;
        let slots = &mut self.slots;
        self.slot_ids.try_reserve(1, |&slot| hash(&slots[slot as usize])).map_err(|_| Error::OUT_OF_MEMORY)?;
        slots.try_push(parameter.clone())?;
        let slot = slots.len() as u32 - 1;
        self.slot_ids.insert_unique(hash(parameter), slot, |&slot| hash(&slots[slot as usize]));
        Ok(slot)
    }
}

#[cold]
fn misplaced(parameter: &Parameter, graphs: Device) -> Error {
    let (name, theirs, ours) = (parameter.name(), parameter.0.store.device.name(), graphs.name());
    Error::invalid(format_args!("{name} is on {theirs} but the graph is on {ours}: see to_device"))
}

impl Lookup {
    /// The rows that the batch reads, in a tensor that starts at `at`.
    fn rows(batch: &mut Batch<'_>, at: Addr) -> Result<Table> {
        let (numbers, count, len) = (&batch.graph.numbers, batch.elements, batch.shape().element_size());
        batch.table_by(Of::Output, |list, node, _| {
            list.tables.try_extend(numbers[node.data..][..count].iter().map(|&row| at.plus(row * len)))
        })
    }
}

impl Operation for Lookup {
    fn origin(&self) -> Lineage {
        Lineage { colour: self.slot + 1, needs_gradient: self.learns, is_weight: false }
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (graph, count) = (batch.graph, batch.elements);
        let table = &graph.slots[self.slot as usize];
        table.settle_rows(
            batch.tasks.iter().flat_map(|task| &graph.numbers[graph.nodes[task.node].data..][..count]).copied(),
        )?;
        let from = Self::rows(batch, table.0.values())?;
        let to = Target::replace(batch.table(Of::Output)?);
        batch.emit(Command::Copy { from, to, block: Block::contiguous(batch.shape().element_size()) })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        if !self.learns {
            return Ok(());
        }
        let graph = batch.graph;
        for task in batch.tasks {
            let rows = &graph.numbers[graph.nodes[task.node].data..][..batch.elements];
            batch.gradients.touched_rows.try_extend(rows.iter().map(|&row| (self.slot, row as u32)))?;
        }
        let to = Target::add_to(Self::rows(batch, graph.slots[self.slot as usize].0.gradients())?);
        let (from, block) = (batch.table(Of::Gradient)?, Block::contiguous(batch.shape().element_size()));
        batch.list.to_model.try_push(Command::Copy { from, to, block })
    }
}
