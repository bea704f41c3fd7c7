//! Inverses, determinants and contractions.

use super::sums::check_same_element;
use super::{Batch, Builder, Cover, Of, Operation};
use crate::backend::{Block, Command, Matrix, OuterSum, Port, Product, Recorder, Structured, Table, Target};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Shape};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Inverse;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct LogDeterminant;

impl Builder {
    /// The inverse of each square matrix over axes 0 and 1. A singular one gives values that are not finite.
    pub fn inverse(&mut self, x: Expr) -> Result<Expr> {
        self.build("inverse", &[x], |b| b.node(Inverse, &[x], 0, |_, x| square(x[0])))
    }

    /// The logarithm of the determinant of each square matrix over axes 0 and 1, which the result loses.
    /// It is minus infinity where the determinant is 0, and NaN where that is negative.
    pub fn logdet(&mut self, x: Expr) -> Result<Expr> {
        self.build("logdet", &[x], |b| b.node(LogDeterminant, &[x], 0, |_, x| square(x[0])?.without_axes(0b11)))
    }

    /// From `x` `{I,J,K}`, `y` `{K}` and perhaps a bias `{I,J}`: the sum over `k` of `x[i,j,k] * y[k]`, plus the bias.
    pub fn contract3d_1d(&mut self, x: Expr, y: Expr, bias: Option<Expr>) -> Result<Expr> {
        let args = [x, y, bias.unwrap_or_default()];
        self.build("contract3d_1d", &args[..2 + usize::from(bias.is_some())], |b| {
            let matrix = b.shape(x)?.with_dim(2, 1)?.without_axes(1 << 2)?.with_batch(1)?;
            let column = b.contract_last(x, y, 2, bias)?;
            b.reshape(column, matrix)
        })
    }

    /// From `x` `{I,J,K}`, `y` `{K}`, `z` `{J}` and perhaps a bias `{I}`: the sum over `j` and `k` of
    /// `x[i,j,k] * y[k] * z[j]`, plus the bias.
    pub fn contract3d_1d_1d(&mut self, x: Expr, y: Expr, z: Expr, bias: Option<Expr>) -> Result<Expr> {
        let args = [x, y, z, bias.unwrap_or_default()];
        self.build("contract3d_1d_1d", &args[..3 + usize::from(bias.is_some())], |b| {
            let matrix = b.contract3d_1d(x, y, None)?;
            b.contract_last(matrix, z, 1, bias)
        })
    }

    /// Contracts `axis`, the last of `x`, with a vector. The result is one column.
    fn contract_last(&mut self, x: Expr, vector: Expr, axis: usize, bias: Option<Expr>) -> Result<Expr> {
        let (shape, other) = (self.shape(x)?, self.shape(vector)?);
        let (rows, cols) = (shape.stride(axis), shape.dim(axis));
        ensure!(shape.repeats_after(axis) == 1, "the tensor has more than {} axes", axis + 1);
        ensure!(other.is_vector() && other.rows() == cols, "axis {axis} takes a vector of {cols} values, not {other}");
        let matrix = self.reshape(x, Shape::new(&[rows, cols])?)?;
        let Some(bias) = bias else { return self.product(true, &[matrix, vector]) };
        check_same_element(&shape.with_dim(axis, 1)?.trimmed(), self.shape_ref(bias)?)?;
        let bias = self.reshape(bias, Shape::new(&[rows])?)?;
        self.add_product(bias, matrix, vector)
    }
}

fn square(shape: Shape) -> Result<Shape> {
    ensure!(shape.rows() == shape.cols(), "the matrix must be square");
    Ok(shape)
}

/// The size of the argument's matrices, and how many the whole batch has.
fn measure(batch: &Batch<'_>) -> (usize, usize) {
    let shape = batch.arg_shape(0);
    (shape.rows(), batch.tasks.len() * batch.elements * shape.repeats_after(1))
}

/// An entry for each of the argument's matrices, in a tensor that has `len` values for each.
fn each_matrix(batch: &mut Batch<'_>, of: Of, len: usize) -> Result<Table> {
    batch.grid(of, &[(batch.arg_shape(0).repeats_after(1), len)])
}

/// Copies the argument's matrices, or their transposes, to temporary memory.
fn copy_of_matrices(batch: &mut Batch<'_>, transposes: bool) -> Result<Table> {
    let (size, count) = measure(batch);
    let (from, at) = (each_matrix(batch, Of::Arg(0), size * size)?, batch.temporary(count * size * size)?);
    let (copies, turned) = (batch.list.run_of(at, count, size * size)?, Block::runs(size, size, size, size));
    let block = if transposes { Block { from_steps: [size, 1], ..turned } } else { Block::contiguous(size * size) };
    batch.emit(Command::Copy { from, to: Target::replace(copies), block }).map(|()| copies)
}

impl Operation for Inverse {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (size, _) = measure(batch);
        let (from, matrices) =
            (each_matrix(batch, Of::Arg(0), size * size)?, each_matrix(batch, Of::Output, size * size)?);
        batch.emit(Command::Copy { from, to: Target::replace(matrices), block: Block::contiguous(size * size) })?;
        batch.emit(Command::Structured(Structured::Invert { matrices, size }))
    }

    /// With `Y` the inverse and `G` its gradient, the argument's is `-transpose(Y) * G * transpose(Y)`.
    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (size, count) = measure(batch);
        let (accumulate, at) = (batch.open_gradient(0, Cover::Whole)?, batch.temporary(count * size * size)?);
        let mut columns = |of| batch.grid(of, &[(batch.shape().repeats_after(0), size)]);
        let (inverses, gradients) = (columns(Of::Output)?, columns(Of::Gradient)?);
        let (halves, targets) =
            (batch.list.run_of(at, count * size, size)?, each_matrix(batch, Of::ArgGradient(0), size * size)?);
        let part = |table: Table, index: usize| table.part(index * size..(index + 1) * size);
        let matrix = |at| Matrix { at, rows: size, cols: size };
        for index in 0..count {
            let matrix = matrix(batch.list.tables[part(inverses, index).start as usize]);
            let (inputs, outputs) = (part(gradients, index), part(halves, index));
            batch.emit(Command::Product(Product { matrix, transposed: true, inputs, addends: None, outputs }))?;
        }
        let negate = |recorder: &Recorder| recorder.store(1, -recorder.load(0));
        batch.emit_program(0, size, negate, |_, _| Ok(Port { table: halves, ..Port::default() }))?;
        (0..count).try_for_each(|index| {
            let target = matrix(batch.list.tables[targets.start as usize + index]);
            let (left, right) = (part(halves, index), part(inverses, index));
            batch.emit(Command::OuterSum(OuterSum { target, accumulate, left, right }))
        })
    }
}

impl Operation for LogDeterminant {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (matrices, outputs) = (copy_of_matrices(batch, false)?, each_matrix(batch, Of::Output, 1)?);
        batch.emit(Command::Structured(Structured::LogDeterminant { matrices, outputs, size: measure(batch).0 }))
    }

    /// The gradient is the inverse of the transpose.
    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let ((size, _), matrices) = (measure(batch), copy_of_matrices(batch, true)?);
        batch.emit(Command::Structured(Structured::Invert { matrices, size }))?;
        let accumulate = batch.open_gradient(0, Cover::Whole)?;
        let ports = [
            Port { table: matrices, ..Port::default() },
            Port { table: each_matrix(batch, Of::Gradient, 1)?, single: true, accumulate: false },
            Port { table: each_matrix(batch, Of::ArgGradient(0), size * size)?, single: false, accumulate },
        ];
        let scale = |recorder: &Recorder| recorder.store(2, recorder.load(0) * recorder.load(1));
        batch.emit_program(0, size * size, scale, |_, port| Ok(ports[port]))
    }
}
