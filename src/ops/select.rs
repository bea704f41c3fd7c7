//! Selecting by index: rows, columns, slices along any axis, and batch elements.

use super::indices::check_index;
use super::{Batch, Builder, Cover, Indices, Of, Operation};
use crate::backend::{Block, Command, Table, Target};
use crate::error::{Result, ensure};
use crate::fallible::TryGrow;
use crate::graph::{Expr, Shape};

/// Copies the slices that its numbers name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Gather {
    /// The same `count` slices along `axis` from every batch element.
    Shared {
        axis: u8,
        count: u32,
    },
    /// One slice along `axis` for each batch element.
    Each {
        axis: u8,
    },
    BatchElements,
}

/// The reverse of selecting rows: it puts its argument's rows where its numbers say, and a filler in the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SpreadRows {
    filler_bits: u32,
}

impl Builder {
    /// The slices along axis 0 that `rows` name, in that order. An index may repeat.
    pub fn select_rows(&mut self, x: Expr, rows: Indices<'_>) -> Result<Expr> {
        self.build("select_rows", &[x], |b| b.select(x, 0, rows))
    }

    /// The slices along axis 1 that `cols` name, in that order. An index may repeat.
    pub fn select_cols(&mut self, x: Expr, cols: Indices<'_>) -> Result<Expr> {
        self.build("select_cols", &[x], |b| b.select(x, 1, cols))
    }

    /// The slice at an index along `axis`, which the result loses. With several indices there is one for each batch
    /// element, and an unbatched `x` serves them all.
    pub fn pick(&mut self, x: Expr, indices: Indices<'_>, axis: usize) -> Result<Expr> {
        self.build("pick", &[x], |b| {
            let (shape, count) = (b.shape(x)?, indices.count());
            shape.check_axis(axis)?;
            let slice = shape.without_axes(1 << axis)?;
            if let (Indices::Fixed(&[index]), 1) = (indices, shape.repeats_after(axis)) {
                check_index(index as usize, shape.dim(axis))?;
                return b.view_within_elements(x, &slice, index as usize * shape.stride(axis));
            }
            let fits = count == 1 || shape.batch() == 1 || shape.batch() == count;
            ensure!(fits, "{count} indices do not match a batch of {}", shape.batch());
            let numbers = b.keep_indices(indices, shape.dim(axis))?;
            match (axis as u8, count) {
                (axis, 1) => b.node_of_shape(Gather::Shared { axis, count: 1 }, &[x], numbers, &slice),
                (axis, _) => b.node_of_shape(Gather::Each { axis }, &[x], numbers, &slice.with_batch(count)?),
            }
        })
    }

    /// The batch elements that `indices` name, in that order. An index may repeat.
    pub fn pick_batch_elems(&mut self, x: Expr, indices: Indices<'_>) -> Result<Expr> {
        self.build("pick_batch_elems", &[x], |b| {
            let (parent, shape) = (b.nodes.resolve(x)?, b.shape(x)?);
            let result = shape.with_batch(indices.count())?;
            if let Indices::Fixed(&[index]) = indices {
                check_index(index as usize, shape.batch())?;
                return b.view(parent, &result, index as usize * b.nodes[parent].stride, 0);
            }
            let numbers = b.keep_indices(indices, shape.batch())?;
            b.node_of_shape(Gather::BatchElements, &[x], numbers, &result)
        })
    }

    /// A tensor of `rows` rows that holds those of `x` at `indices`, one for each, and `filler` elsewhere.
    pub(super) fn spread_rows(&mut self, x: Expr, indices: Indices<'_>, rows: usize, filler: f32) -> Result<Expr> {
        let (result, numbers) = (self.shape_ref(x)?.with_dim(0, rows)?, self.keep_indices(indices, rows)?);
        self.node_of_shape(SpreadRows { filler_bits: filler.to_bits() }, &[x], numbers, &result)
    }

    fn select(&mut self, x: Expr, axis: usize, indices: Indices<'_>) -> Result<Expr> {
        let shape = self.shape(x)?;
        shape.check_axis(axis)?;
        let result = shape.with_dim(axis, indices.count())?;
        let numbers = self.keep_indices(indices, shape.dim(axis))?;
        self.node_of_shape(Gather::Shared { axis: axis as u8, count: indices.count() as u32 }, &[x], numbers, &result)
    }
}

impl Gather {
    /// The slices in a source of `shape` and in the result, and the block that copies one from the first to the second.
    fn slices(self, batch: &mut Batch<'_>, shape: &Shape, source: Of, result: Of) -> Result<(Table, Table, Block)> {
        let (numbers, elements) = (&batch.graph.numbers, batch.elements);
        let (axis, count, advance) = match self {
            Self::Shared { axis, count } => (usize::from(axis), count as usize, 0),
            Self::Each { axis } => (usize::from(axis), 1, 1),
            Self::BatchElements => {
                let slices = batch.table_by(source, |list, node, place| {
                    list.tables.try_extend(numbers[node.data..][..elements].iter().map(|&index| place.element(index)))
                })?;
                return Ok((slices, batch.table(result)?, Block::contiguous(shape.element_size())));
            }
        };
        let len = shape.stride(axis);
        let slices = batch.table_by(source, |list, node, place| {
            (0..elements).try_for_each(|element| {
                let indices = numbers[node.data + element * advance..][..count].iter();
                list.tables.try_extend(indices.map(|&index| place.element(element).plus(index * len)))
            })
        })?;
        let block = Block::runs(len, shape.repeats_after(axis), len * shape.dim(axis), len * count);
        Ok((slices, batch.grid(result, &[(count, len)])?, block))
    }
}

impl Operation for Gather {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (from, to, block) = self.slices(batch, batch.arg_shape(0), Of::Arg(0), Of::Output)?;
        batch.emit(Command::Copy { from, to: Target::replace(to), block })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        batch.open_gradient(0, Cover::Part)?;
        let (to, from, block) = self.slices(batch, batch.arg_shape(0), Of::ArgGradient(0), Of::Gradient)?;
        batch.emit(Command::Copy { from, to: Target::add_to(to), block: block.reversed() })
    }
}

fn spread_slices(batch: &mut Batch<'_>, whole: Of, rows: Of) -> Result<(Table, Table, Block)> {
    Gather::Shared { axis: 0, count: batch.arg_shape(0).rows() as u32 }.slices(batch, batch.shape(), whole, rows)
}

impl Operation for SpreadRows {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        batch.fill_outputs(f32::from_bits(self.filler_bits))?;
        let (to, from, block) = spread_slices(batch, Of::Output, Of::Arg(0))?;
        batch.emit(Command::Copy { from, to: Target::replace(to), block: block.reversed() })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let accumulate = batch.open_gradient(0, Cover::Whole)?;
        let (from, table, block) = spread_slices(batch, Of::Gradient, Of::ArgGradient(0))?;
        batch.emit(Command::Copy { from, to: Target { table, accumulate }, block })
    }
}
