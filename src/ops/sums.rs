//! Sums of several tensors, and over the axes of one.

use super::map::ALL_AXES;
use super::{Batch, Builder, Of, Operation};
use crate::backend::{Block, Command, Target};
use crate::error::{Result, ensure};
use crate::fallible::{Span, TryGrow};
use crate::graph::{BATCH_AXIS, Expr, Shape, common_batch};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Sum;

impl Builder {
    /// The sum of tensors of one shape. Their batch sizes must be equal or 1.
    pub fn sum(&mut self, xs: &[Expr]) -> Result<Expr> {
        self.build("sum", xs, |b| {
            if let [x] = *xs {
                return b.view_within_elements(x, &b.shape(x)?, 0);
            }
            if let [x, y] = *xs
                && b.shape_ref(x)? == b.shape_ref(y)?
            {
                return b.add(x, y);
            }
            b.node(Sum, xs, 0, |_, xs| {
                ensure!(!xs.is_empty(), "there is nothing to sum");
                xs.iter().try_for_each(|x| check_same_element(&xs[0], x))?;
                xs[0].with_batch(common_batch(xs)?)
            })
        })
    }

    /// The mean of tensors of one shape.
    pub fn average(&mut self, xs: &[Expr]) -> Result<Expr> {
        self.build("average", xs, |b| {
            let sum = b.sum(xs)?;
            b.divide_by_scalar(sum, xs.len() as f32)
        })
    }

    /// The sum of the values of each batch element.
    pub fn sum_elems(&mut self, x: Expr) -> Result<Expr> {
        self.build("sum_elems", &[x], |b| b.sum_over(x, ALL_AXES))
    }

    /// The sum of the batch elements.
    pub fn sum_batches(&mut self, x: Expr) -> Result<Expr> {
        self.build("sum_batches", &[x], |b| b.sum_over(x, 1 << BATCH_AXIS))
    }

    /// The sum over some axes, which the result loses, and over the batch if asked.
    pub fn sum_dim(&mut self, x: Expr, axes: &[u32], over_batch: bool) -> Result<Expr> {
        self.build("sum_dim", &[x], |b| b.sum_over(x, axis_set(b.shape_ref(x)?, axes, over_batch)?))
    }

    /// The sum of the rows: over axis 0, which the result loses.
    pub fn sum_rows(&mut self, x: Expr) -> Result<Expr> {
        self.build("sum_rows", &[x], |b| b.sum_over(x, 1))
    }

    /// The sum of the columns: over axis 1, which the result loses.
    pub fn sum_cols(&mut self, x: Expr) -> Result<Expr> {
        self.build("sum_cols", &[x], |b| b.sum_over(x, 1 << 1))
    }

    /// The sum of each run of `group` rows, which must divide the number of rows. The result has at least two axes.
    pub fn fold_rows(&mut self, x: Expr, group: usize) -> Result<Expr> {
        self.build("fold_rows", &[x], |b| {
            let shape = b.shape(x)?;
            ensure!(shape.rows().is_multiple_of(group), "{} rows do not make groups of {group}", shape.rows());
            let groups = b.reshape(x, Shape::new(&[group, shape.element_size() / group])?)?;
            // Adding long columns is faster than summing short ones.
            let columns = b.transpose(groups, &[1, 0])?;
            let sums = b.sum_cols(columns)?;
            b.reshape(sums, shape.with_dim(0, shape.rows() / group)?.with_dim(1, shape.cols())?)
        })
    }

    /// The sum of the squares of each batch element.
    pub fn squared_norm(&mut self, x: Expr) -> Result<Expr> {
        self.build("squared_norm", &[x], |b| b.map_and_sum(&[x], ALL_AXES, |x| x[0] * x[0]))
    }

    /// The sum of the squared differences of two tensors of one shape, for each batch element.
    pub fn squared_distance(&mut self, x: Expr, y: Expr) -> Result<Expr> {
        self.build("squared_distance", &[x, y], |b| {
            check_same_element(b.shape_ref(x)?, b.shape_ref(y)?)?;
            b.map_and_sum(&[x, y], ALL_AXES, |x| (x[0] - x[1]) * (x[0] - x[1]))
        })
    }

    /// The sum of the products of two tensors of one shape, for each batch element.
    pub fn dot_product(&mut self, x: Expr, y: Expr) -> Result<Expr> {
        self.build("dot_product", &[x, y], |b| {
            check_same_element(b.shape_ref(x)?, b.shape_ref(y)?)?;
            b.map_and_sum(&[x, y], ALL_AXES, |x| x[0] * x[1])
        })
    }

    /// The trace of `x * transpose(y)`, which is their dot product.
    pub fn trace_of_product(&mut self, x: Expr, y: Expr) -> Result<Expr> {
        self.build("trace_of_product", &[x, y], |b| b.dot_product(x, y))
    }

    pub(super) fn sum_over(&mut self, x: Expr, axes: u8) -> Result<Expr> {
        self.map_and_sum(&[x], axes, |x| x[0])
    }
}

pub(super) fn check_same_element(x: &Shape, y: &Shape) -> Result<()> {
    ensure!(x.same_element(y), "shapes {x} and {y} differ");
    Ok(())
}

/// A bit for each of `axes`, and for the batch if asked.
pub(super) fn axis_set(shape: &Shape, axes: &[u32], with_batch: bool) -> Result<u8> {
    axes.iter().try_fold(u8::from(with_batch) << BATCH_AXIS, |set, &axis| {
        shape.check_axis(axis as usize)?;
        ensure!(set >> axis & 1 == 0, "axis {axis} is named twice");
        Ok(set | 1 << axis)
    })
}

impl Operation for Sum {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let block = Block::contiguous(batch.shape().element_size());
        let (first, outputs) = (batch.table(Of::Arg(0))?, batch.table(Of::Output)?);
        batch.emit(Command::Copy { from: first, to: Target::replace(outputs), block })?;
        let start = batch.list.tables.len();
        (1..batch.arg_count()).try_for_each(|arg| batch.table(Of::Arg(arg)).map(drop))?;
        let (from, start) = (Span::tail_of(&batch.list.tables, start)?, batch.list.tables.len());
        for entry in outputs.range().cycle().take(from.len()) {
            let output = batch.list.tables[entry];
            batch.list.tables.try_push(output)?;
        }
        batch.emit(Command::Copy { from, to: Target::add_to(Span::tail_of(&batch.list.tables, start)?), block })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        batch.pass_gradient(0..batch.arg_count())
    }
}
