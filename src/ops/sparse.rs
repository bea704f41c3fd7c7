//! Inputs that are given by a few of their positions.

use super::indices::check_index;
use super::{Batch, Builder, Indices, Lineage, Of, Operation};
use crate::backend::{Addr, Command, Port, Recorder};
use crate::error::{Result, ensure};
use crate::fallible::TryGrow;
use crate::graph::{Expr, Shape};

/// Its numbers are the bits of the filler, where its values start in `Builder::host`, their count and their positions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SparseInput;

/// Its numbers are the position of the 1 in each line of values along `axis`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct OneHot {
    axis: u8,
}

impl Builder {
    /// A tensor that holds `values` at `positions` and `filler` elsewhere. Positions count in storage order through
    /// the whole batch. Where one repeats, its last value counts.
    pub fn sparse_input(&mut self, shape: Shape, positions: &[u32], values: &[f32], filler: f32) -> Result<Expr> {
        self.build("sparse_input", &[], |b| {
            ensure!(
                positions.len() == values.len(),
                "{} positions do not match {} values",
                positions.len(),
                values.len()
            );
            positions.iter().try_for_each(|&position| check_index(position as usize, shape.size()))?;
            // A device may write the values in any order, so each position is kept once.
            let mut entries = Vec::new();
            entries.try_extend(0..positions.len())?;
            entries.sort_unstable_by_key(|&entry| (positions[entry], !entry));
            entries.dedup_by_key(|entry| positions[*entry]);
            let numbers = b.keep_numbers([filler.to_bits() as usize, b.host.len(), entries.len()].into_iter())?;
            b.keep_numbers(entries.iter().map(|&entry| positions[entry] as usize))?;
            b.host.try_extend(entries.iter().map(|&entry| values[entry]))?;
            b.node_of_shape(SparseInput, &[], numbers, &shape)
        })
    }

    /// A vector of `size` zeros with a 1 at an index, and one batch element for each index.
    pub fn one_hot(&mut self, size: usize, indices: Indices<'_>) -> Result<Expr> {
        self.build("one_hot", &[], |b| b.one_hot_along(&Shape::batched(&[size], indices.count())?, 0, indices))
    }

    /// Zeros with a 1 in each line along `axis`. The caller has checked that there is an index for each line.
    pub(super) fn one_hot_along(&mut self, shape: &Shape, axis: usize, indices: Indices<'_>) -> Result<Expr> {
        let numbers = self.keep_indices(indices, shape.dim(axis))?;
        self.node_of_shape(OneHot { axis: axis as u8 }, &[], numbers, shape)
    }
}

impl Operation for SparseInput {
    fn origin(&self) -> Lineage {
        Lineage::DATA
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        for &task in batch.tasks {
            let (at, numbers) =
                (batch.place(Of::Output, task).at, &batch.graph.numbers[batch.graph.nodes[task.node].data..]);
            let (filler, start, positions) =
                (f32::from_bits(numbers[0] as u32), numbers[1], &numbers[3..][..numbers[2]]);
            batch.list.fill(at, batch.shape().size(), filler)?;
            let offsets = batch.list.table((0..positions.len()).map(|entry| Addr((start + entry) as u64)))?;
            let to = batch.list.table(positions.iter().map(|&position| at.plus(position)))?;
            batch.emit(Command::Upload { offsets, to, len: 1 })?;
        }
        Ok(())
    }
}

impl Operation for OneHot {
    fn origin(&self) -> Lineage {
        Lineage::DATA
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (shape, numbers) = (batch.shape(), &batch.graph.numbers);
        let (size, step) = (shape.dim(self.axis.into()), shape.stride(self.axis.into()));
        batch.fill_outputs(0.0)?;
        let table = batch.table_by(Of::Output, |list, node, place| {
            let lines = numbers[node.data..][..shape.size() / size].iter().enumerate();
            list.tables
                .try_extend(lines.map(|(line, index)| place.at.plus(line % step + (line / step * size + index) * step)))
        })?;
        let record = |recorder: &Recorder| recorder.store(0, recorder.constant(1.0));
        batch.emit_program(0, 1, record, |_, _| Ok(Port { table, ..Port::default() }))
    }
}
