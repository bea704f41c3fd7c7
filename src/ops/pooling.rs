//! The largest and smallest values: along an axis, or in the windows of an image.

use super::convolution::{Padding, sweeps};
use super::{Batch, Builder, Cover, Of, Operation};
use crate::backend::{self, Command, Lanes, Structured, Sweep, Table};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Shape};

/// Picks values from its argument, and saves where each was.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Pool {
    Windows { sweeps: [Sweep; 2], smallest: bool },
    Largest { axis: u8 },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Argmax {
    axis: u8,
}

impl Builder {
    /// The largest value along `axis`, which the result loses. A NaN wins. Of equal values the first gets the gradient.
    pub fn max_dim(&mut self, x: Expr, axis: usize) -> Result<Expr> {
        self.build("max_dim", &[x], |b| b.extreme_along(x, axis, false))
    }

    /// The smallest value along `axis`, in the same way.
    pub fn min_dim(&mut self, x: Expr, axis: usize) -> Result<Expr> {
        self.build("min_dim", &[x], |b| b.extreme_along(x, axis, true))
    }

    /// A tensor like `x`, with 1 at the first largest value along `axis` and 0 elsewhere. If `straight_through`, the
    /// gradient passes unchanged; otherwise none does.
    pub fn argmax(&mut self, x: Expr, axis: usize, straight_through: bool) -> Result<Expr> {
        self.build("argmax", &[x], |b| {
            let shape = searched(b.shape(x)?)?;
            shape.check_axis(axis)?;
            let x = if straight_through { x } else { b.nobackprop(x)? };
            b.node_of_shape(Argmax { axis: axis as u8 }, &[x], 0, &shape)
        })
    }

    /// The `k` largest values along `axis`, in the order in which they stand. Of equal values the first are kept.
    pub fn kmax_pooling(&mut self, x: Expr, k: usize, axis: usize) -> Result<Expr> {
        self.build("kmax_pooling", &[x], |b| {
            let shape = searched(b.shape(x)?)?;
            shape.check_axis(axis)?;
            ensure!((1..=shape.dim(axis)).contains(&k), "k must be from 1 to {}, not {k}", shape.dim(axis));
            let op = match k {
                1 => Pool::Windows { sweeps: along(&shape, axis), smallest: false },
                _ => Pool::Largest { axis: axis as u8 },
            };
            b.node_of_shape(op, &[x], 0, &shape.with_dim(axis, k)?)
        })
    }

    /// The largest value in each window over axes 0 and 1. Later axes are channels. Padding never wins.
    pub fn maxpooling2d(&mut self, x: Expr, window: [usize; 2], strides: [usize; 2], padding: Padding) -> Result<Expr> {
        self.build("maxpooling2d", &[x], |b| {
            let shape = searched(b.shape(x)?)?;
            let sweeps = sweeps(&shape, window, strides, padding)?;
            let result = shape.with_dim(0, sweeps[0].count as usize)?.with_dim(1, sweeps[1].count as usize)?;
            b.node_of_shape(Pool::Windows { sweeps, smallest: false }, &[x], 0, &result)
        })
    }

    fn extreme_along(&mut self, x: Expr, axis: usize, smallest: bool) -> Result<Expr> {
        let shape = searched(self.shape(x)?)?;
        shape.check_axis(axis)?;
        self.node_of_shape(
            Pool::Windows { sweeps: along(&shape, axis), smallest },
            &[x],
            0,
            &shape.without_axes(1 << axis)?,
        )
    }
}

/// Positions are 32 bits wide.
fn searched(shape: Shape) -> Result<Shape> {
    ensure!(shape.element_size() <= u32::MAX as usize, "a batch element may hold at most {} values", u32::MAX);
    Ok(shape)
}

pub(super) fn lanes(shape: &Shape, axis: usize) -> Lanes {
    Lanes { inner: shape.stride(axis), len: shape.dim(axis), outer: shape.repeats_after(axis) }
}

/// Windows that each cover one lane.
fn along(shape: &Shape, axis: usize) -> [Sweep; 2] {
    let each = |size: usize| Sweep { size: size as u32, window: 1, stride: 1, padding: 0, count: size as u32 };
    let Lanes { inner, len, outer } = lanes(shape, axis);
    let whole = Sweep { window: len as u32, count: 1, ..each(len) };
    if inner == 1 { [whole, each(outer)] } else { [each(inner), whole] }
}

fn emit_pool(
    batch: &mut Batch<'_>,
    sweeps: [Sweep; 2],
    smallest: bool,
    [outputs, positions]: [Table; 2],
) -> Result<()> {
    let matrices = batch.arg_shape(0).element_size() as u32 / (sweeps[0].size * sweeps[1].size);
    let pool = backend::Pool { sweeps, matrices, smallest, inputs: batch.table(Of::Arg(0))?, outputs, positions };
    batch.emit(Command::Structured(Structured::Pool(pool)))
}

impl Operation for Pool {
    fn saved(&self, result: &Shape) -> usize {
        result.element_size()
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (outputs, positions) = (batch.table(Of::Output)?, batch.table(Of::Saved(batch.shape().element_size()))?);
        match *self {
            Self::Windows { sweeps, smallest } => emit_pool(batch, sweeps, smallest, [outputs, positions]),
            Self::Largest { axis } => {
                let (lanes, count) = (lanes(batch.arg_shape(0), axis.into()), batch.shape().dim(axis.into()));
                let inputs = batch.table(Of::Arg(0))?;
                batch.emit(Command::Structured(Structured::Largest { lanes, count, inputs, outputs, positions }))
            }
        }
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (len, to) = (batch.shape().element_size(), batch.target(0, Cover::Part)?.table);
        let (from, positions) = (batch.table(Of::Gradient)?, batch.table(Of::Saved(len))?);
        batch.emit(Command::Structured(Structured::Scatter { from, positions, to, len }))
    }
}

impl Operation for Argmax {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (shape, axis) = (batch.shape(), usize::from(self.axis));
        let (len, columns) = (shape.element_size() / shape.dim(axis), batch.tasks.len() * batch.elements);
        let values = batch.temporary(2 * columns * len)?;
        let from = batch.list.run_of(values, columns, len)?;
        let positions = batch.list.run_of(values.plus(columns * len), columns, len)?;
        emit_pool(batch, along(shape, axis), false, [from, positions])?;
        batch.list.fill(values, columns * len, 1.0)?;
        batch.fill_outputs(0.0)?;
        let to = batch.table(Of::Output)?;
        batch.emit(Command::Structured(Structured::Scatter { from, positions, to, len }))
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        batch.pass_gradient(0..1)
    }
}
