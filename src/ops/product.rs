//! Matrix products and affine transforms.

use std::ops::Range;

use super::{Batch, Builder, Cover, Of, Operation, Place, Task};
use crate::backend::{Command, Matrix, Product, Table};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Role, Shape, common_batch};

/// `left * right`, plus a third argument if there is one: a matrix like the result, or a column for every column.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct MatrixProduct {
    /// Whether a result of one column has rank 1, whatever the rank of `right`.
    trims: bool,
}

impl Builder {
    /// The matrix product. Either side may be batched.
    pub fn matmul(&mut self, left: Expr, right: Expr) -> Result<Expr> {
        self.build("matmul", &[left, right], |b| b.product(false, &[left, right]))
    }

    /// `b + W1 * x1 + W2 * x2 + ...`, from `[b, W1, x1, W2, x2, ...]`. A `b` of one column is added to every column.
    pub fn affine_transform(&mut self, xs: &[Expr]) -> Result<Expr> {
        self.build("affine_transform", xs, |b| {
            ensure!(xs.len() % 2 == 1, "it takes a bias and then pairs of a matrix and an input");
            let [bias, w, x, ref rest @ ..] = *xs else { return b.shape_ref(xs[0]).map(|_| xs[0]) };
            if b.shape_ref(bias)?.cols() > 1 && b.shape_ref(x)?.cols() == 1 {
                // Products of one column are added to every column of a wider bias.
                return xs[1..].as_chunks::<2>().0.iter().try_fold(bias, |sum, term| {
                    let term = b.product(true, term)?;
                    b.colwise_add(sum, term)
                });
            }
            // Each term is a node of its own, so that one whose input is known early need not wait for the others.
            let first = b.product(true, &[w, x, bias])?;
            rest.as_chunks::<2>().0.iter().try_fold(first, |sum, term| {
                let term = b.product(true, term)?;
                b.sum(&[sum, term])
            })
        })
    }

    /// `addend + left * right`, for a term that must wait for its addend anyway.
    pub(crate) fn add_product(&mut self, addend: Expr, left: Expr, right: Expr) -> Result<Expr> {
        self.product(true, &[left, right, addend])
    }

    pub(super) fn product(&mut self, trims: bool, args: &[Expr]) -> Result<Expr> {
        self.node(MatrixProduct { trims }, args, 0, |op, args| {
            let (left, right) = (&args[0], &args[1]);
            ensure!(args.iter().all(|arg| arg.trimmed().rank() <= 2), "only vectors and matrices can be multiplied");
            ensure!(
                left.cols() == right.rows(),
                "{} columns cannot be multiplied by {} rows",
                left.cols(),
                right.rows()
            );
            let shape = Shape::batched(&[left.rows(), right.cols()], common_batch(args)?)?;
            if let Some(bias) = args.get(2) {
                let fits = bias.rows() == shape.rows() && (bias.cols() == 1 || bias.cols() == shape.cols());
                ensure!(fits, "a bias of shape {bias} does not fit a product of shape {shape}");
            }
            Ok(if op.trims || right.rank() < 2 { shape.trimmed() } else { shape })
        })
    }
}

/// Columns that share a left matrix, which is batch element `element` of `task`'s.
struct Run {
    task: Task,
    element: usize,
    matrix: Matrix,
    columns: Range<usize>,
}

#[inline(always)]
fn for_each_run(batch: &mut Batch<'_>, mut visit: impl FnMut(&mut Batch<'_>, Run) -> Result<()>) -> Result<()> {
    let (left, tasks, nodes) = (batch.arg_shape(0), batch.tasks, batch.graph.nodes.all());
    let (operands, values) = (batch.operands, batch.values);
    let place = |task: &Task| Place::of_value(&nodes[operands[task.operands.start as usize] as usize], values);
    let (each, mut start) = (batch.shape().cols() * if left.batch() == 1 { batch.elements } else { 1 }, 0);
    for tasks in tasks.chunk_by(|a, b| left.batch() == 1 && place(a).at == place(b).at) {
        for element in 0..left.batch() {
            let matrix = Matrix { at: place(&tasks[0]).element(element), rows: left.rows(), cols: left.cols() };
            visit(batch, Run { task: tasks[0], element, matrix, columns: start..start + tasks.len() * each })?;
            start += tasks.len() * each;
        }
    }
    Ok(())
}

fn emit_products(
    batch: &mut Batch<'_>,
    transposed: bool,
    [inputs, outputs]: [Table; 2],
    addends: Option<Table>,
) -> Result<()> {
    for_each_run(batch, |batch, Run { matrix, columns, .. }| {
        let part = |table: Table| table.part(columns.clone());
        let (inputs, addends, outputs) = (part(inputs), addends.map(part), part(outputs));
        batch.emit(Command::Product(Product { matrix, transposed, inputs, addends, outputs }))
    })
}

/// An entry for each column of the result. A tensor with only one column gives it for all.
#[inline(always)]
fn columns(batch: &mut Batch<'_>, of: Of, shape: &Shape) -> Result<Table> {
    batch.grid(of, &[(batch.shape().cols(), if shape.cols() == 1 { 0 } else { shape.rows() })])
}

impl Operation for MatrixProduct {
    fn role(&self) -> Role {
        Role::Heavy
    }

    fn may_overwrite(&self) -> Option<usize> {
        Some(2)
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let tables = [columns(batch, Of::Arg(1), batch.arg_shape(1))?, columns(batch, Of::Output, batch.shape())?];
        let addends = (batch.arg_count() > 2).then(|| columns(batch, Of::Arg(2), batch.arg_shape(2))).transpose()?;
        emit_products(batch, false, tables, addends)
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (gradients, right) = (columns(batch, Of::Gradient, batch.shape())?, batch.arg_shape(1));
        if batch.wants(0) {
            let inputs = columns(batch, Of::Arg(1), right)?;
            for_each_run(batch, |batch, Run { task, element, matrix, columns }| {
                let (node, columns) =
                    (batch.arg(task, 0), [gradients, inputs].map(|table| table.part(columns.clone())));
                batch.add_outer_sum(node, element * batch.graph.nodes[node].stride, [matrix.rows, matrix.cols], columns)
            })?;
        }
        if batch.wants(1) {
            let accumulate = batch.open_gradient(1, Cover::Whole)?;
            let outputs = columns(batch, Of::ArgGradient(1), right)?;
            emit_products(batch, true, [gradients, outputs], accumulate.then_some(outputs))?;
        }
        if batch.arg_count() > 2 { batch.pass_gradient(2..3) } else { Ok(()) }
    }
}
