//! Joining tensors along an axis or into a batch.

use super::sums::check_same_element;
use super::{Batch, Builder, Cover, Of, Operation};
use crate::backend::{Block, Command, Table, Target};
use crate::error::{Result, ensure};
use crate::fallible::TryGrow;
use crate::graph::{BATCH_AXIS, Expr, MAX_RANK, Shape, common_batch};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Concatenate {
    axis: u8,
}

impl Builder {
    /// Joins tensors along `axis`, which may be past their rank. Their other sizes must be equal.
    pub fn concatenate(&mut self, xs: &[Expr], axis: usize) -> Result<Expr> {
        self.build("concatenate", xs, |b| {
            ensure!(axis < MAX_RANK, "axis {axis} is past the limit of {MAX_RANK} axes");
            b.node(Concatenate { axis: axis as u8 }, xs, 0, |op, xs| {
                let (axis, first) = (usize::from(op.axis), first(xs)?);
                for x in xs {
                    let fits = x.with_dim(axis, 1)?.same_element(&first.with_dim(axis, 1)?);
                    ensure!(fits, "shapes {first} and {x} differ off axis {axis}");
                }
                first.with_dim(axis, xs.iter().map(|x| x.dim(axis)).sum())?.with_batch(common_batch(xs)?)
            })
        })
    }

    /// Joins the batch elements of tensors of one shape into one batch.
    pub fn concatenate_to_batch(&mut self, xs: &[Expr]) -> Result<Expr> {
        self.build("concatenate_to_batch", xs, |b| {
            b.node(Concatenate { axis: BATCH_AXIS as u8 }, xs, 0, |_, xs| {
                let first = first(xs)?;
                xs.iter().try_for_each(|x| check_same_element(first, x))?;
                first.with_batch(xs.iter().map(Shape::batch).sum())
            })
        })
    }
}

fn first(xs: &[Shape]) -> Result<&Shape> {
    ensure!(!xs.is_empty(), "there is nothing to join");
    Ok(&xs[0])
}

impl Concatenate {
    /// Visits each argument with its part of `whole`, and the block that copies from the argument to that part.
    fn for_each_part(
        self,
        batch: &mut Batch<'_>,
        whole: Of,
        mut visit: impl FnMut(&mut Batch<'_>, usize, Table, Block) -> Result<()>,
    ) -> Result<()> {
        let (axis, shape, mut offset) = (usize::from(self.axis), batch.shape(), 0);
        for arg in 0..batch.arg_count() {
            let part = batch.arg_shape(arg);
            let (table, block);
            if axis == BATCH_AXIS {
                let len = part.element_size();
                batch.elements = part.batch();
                let elements = (0..part.batch()).map(|element| offset + element * len);
                table = batch.table_by(whole, |list, _, place| {
                    list.tables.try_extend(elements.clone().map(|start| place.at.plus(start)))
                })?;
                (block, offset) = (Block::contiguous(len), offset + part.size());
            } else {
                let len = part.stride(axis + 1);
                table = batch.table_from(whole, offset)?;
                (block, offset) =
                    (Block::runs(len, shape.repeats_after(axis), len, shape.stride(axis + 1)), offset + len);
            }
            visit(batch, arg, table, block)?;
        }
        Ok(())
    }
}

impl Operation for Concatenate {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        self.for_each_part(batch, Of::Output, |batch, arg, to, block| {
            let from = batch.table(Of::Arg(arg))?;
            batch.emit(Command::Copy { from, to: Target::replace(to), block })
        })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        self.for_each_part(batch, Of::Gradient, |batch, arg, from, block| {
            if !batch.wants(arg) {
                return Ok(());
            }
            let to = batch.target(arg, Cover::Whole)?;
            batch.emit(Command::Copy { from, to, block: block.reversed() })
        })
    }
}
