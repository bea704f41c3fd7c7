//! Softmax, log-softmax, the softmax loss and the logarithm of a sum of exponentials.

use super::pooling::lanes;
use super::sums::check_same_element;
use super::{Batch, Builder, Cover, Indices, Of, Operation};
use crate::backend::{Command, SOFTMAX_LOSS_SAVED, Structured, Table, Target};
use crate::error::{Result, ensure};
use crate::fallible::TryGrow;
use crate::graph::{Expr, Shape};

/// Along axis 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Softmax {
    log: bool,
}

/// Its numbers are the right answer for each batch element.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SoftmaxLoss;

/// It saves the softmax along `axis`, whose size is `len`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct LogSumExp {
    axis: u8,
    len: u32,
}

impl Builder {
    /// The softmax along `axis`.
    pub fn softmax(&mut self, x: Expr, axis: usize) -> Result<Expr> {
        self.build("softmax", &[x], |b| {
            if axis == 0 {
                return b.softmax_of_columns(x, false);
            }
            let shape = b.shape(x)?;
            shape.with_dim(1, shape.cols())?.check_axis(axis)?;
            let mut order: Vec<u32> = (0..shape.rank().max(2) as u32).collect();
            order.swap(0, axis);
            let turned = b.transpose(x, &order)?;
            let softmax = b.softmax_of_columns(turned, false)?;
            let result = b.transpose(softmax, &order)?;
            b.reshape_if_needed(result, shape)
        })
    }

    /// The logarithm of the softmax along axis 0.
    pub fn log_softmax(&mut self, x: Expr) -> Result<Expr> {
        self.build("log_softmax", &[x], |b| b.softmax_of_columns(x, true))
    }

    /// The log-softmax along axis 0 among the set of `rows`. The others hold minus infinity.
    /// An index that repeats counts once.
    pub fn restricted_log_softmax(&mut self, x: Expr, rows: &[u32]) -> Result<Expr> {
        self.build("restricted_log_softmax", &[x], |b| {
            ensure!(!rows.is_empty(), "there are no rows to choose among");
            let (size, mut set) = (b.shape_ref(x)?.rows(), Vec::new());
            set.try_extend(rows.iter().copied())?;
            set.sort_unstable();
            set.dedup();
            let scores = b.select_rows(x, Indices::Fixed(&set))?;
            let logs = b.softmax_of_columns(scores, true)?;
            b.spread_rows(logs, Indices::Fixed(&set), size, f32::NEG_INFINITY)
        })
    }

    /// The logarithm of the sum of the exponentials of tensors of one shape, element by element. It does not overflow.
    pub fn logsumexp(&mut self, xs: &[Expr]) -> Result<Expr> {
        self.build("logsumexp", xs, |b| {
            ensure!(!xs.is_empty(), "there is nothing to sum");
            let (first, mut vectors) = (b.shape(xs[0])?, Vec::new());
            for &x in xs {
                let shape = b.shape(x)?;
                check_same_element(&first, &shape)?;
                vectors.try_push(b.reshape_if_needed(x, Shape::batched(&[shape.element_size()], shape.batch())?)?)?;
            }
            let matrix = b.concatenate(&vectors, 1)?;
            let result = b.logsumexp_dim(matrix, 1)?;
            b.reshape_if_needed(result, first.trimmed().with_batch(b.shape_ref(result)?.batch())?)
        })
    }

    /// The logarithm of the sum of the exponentials along `axis`, which the result loses. It does not overflow.
    pub fn logsumexp_dim(&mut self, x: Expr, axis: usize) -> Result<Expr> {
        self.build("logsumexp_dim", &[x], |b| {
            let shape = b.shape_ref(x)?;
            shape.check_axis(axis)?;
            let op = LogSumExp { axis: axis as u8, len: shape.dim(axis) as u32 };
            b.node(op, &[x], 0, |op, x| x[0].without_axes(1 << op.axis))
        })
    }

    /// Minus the log-softmax of a vector at an index, with one index for each batch element.
    pub fn pickneglogsoftmax(&mut self, x: Expr, indices: Indices<'_>) -> Result<Expr> {
        self.build("pickneglogsoftmax", &[x], |b| {
            let (shape, count) = (b.shape_ref(x)?, indices.count());
            ensure!(shape.is_vector(), "the scores must be a vector");
            ensure!(count == shape.batch(), "{count} indices do not match a batch of {}", shape.batch());
            let numbers = b.keep_indices(indices, shape.rows())?;
            b.node(SoftmaxLoss, &[x], numbers, |_, x| Shape::batched(&[1], x[0].batch()))
        })
    }

    fn softmax_of_columns(&mut self, x: Expr, log: bool) -> Result<Expr> {
        self.node(Softmax { log }, &[x], 0, |_, x| Ok(x[0]))
    }
}

/// An entry for each column of the result.
pub(super) fn columns(batch: &mut Batch<'_>, of: Of) -> Result<Table> {
    batch.grid(of, &[(batch.shape().repeats_after(0), batch.shape().rows())])
}

impl Operation for Softmax {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (scores, outputs) = (columns(batch, Of::Arg(0))?, columns(batch, Of::Output)?);
        batch.emit(Command::Softmax { log: self.log, scores, outputs, len: batch.shape().rows() })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let accumulate = batch.open_gradient(0, Cover::Whole)?;
        let to = Target { table: columns(batch, Of::ArgGradient(0))?, accumulate };
        let (outputs, gradients) = (columns(batch, Of::Output)?, columns(batch, Of::Gradient)?);
        batch.emit(Command::SoftmaxBackward { log: self.log, outputs, gradients, to, len: batch.shape().rows() })
    }
}

impl Operation for SoftmaxLoss {
    fn saved(&self, _: &Shape) -> usize {
        SOFTMAX_LOSS_SAVED
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let command = Command::SoftmaxLoss {
            scores: batch.table(Of::Arg(0))?,
            picked: batch.picked(Of::Arg(0))?,
            losses: batch.table(Of::Output)?,
            saved: batch.table(Of::Saved(SOFTMAX_LOSS_SAVED))?,
            len: batch.arg_shape(0).rows(),
        };
        batch.emit(command)
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let command = Command::SoftmaxLossBackward {
            scores: batch.table(Of::Arg(0))?,
            saved: batch.table(Of::Saved(SOFTMAX_LOSS_SAVED))?,
            gradients: batch.table(Of::Gradient)?,
            to: batch.target(0, Cover::Whole)?,
            picked: batch.picked(Of::ArgGradient(0))?,
            len: batch.arg_shape(0).rows(),
        };
        batch.emit(command)
    }
}

impl Operation for LogSumExp {
    fn saved(&self, result: &Shape) -> usize {
        result.element_size() * self.len as usize
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (lanes, shares) =
            (lanes(batch.arg_shape(0), self.axis.into()), batch.table(Of::Saved(self.saved(batch.shape())))?);
        let (inputs, outputs) = (batch.table(Of::Arg(0))?, batch.table(Of::Output)?);
        batch.emit(Command::Structured(Structured::LogSumExp { lanes, inputs, outputs, shares }))
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (lanes, shares) =
            (lanes(batch.arg_shape(0), self.axis.into()), batch.table(Of::Saved(self.saved(batch.shape())))?);
        let (gradients, to) = (batch.table(Of::Gradient)?, batch.target(0, Cover::Whole)?);
        batch.emit(Command::Structured(Structured::LogSumExpBackward { lanes, shares, gradients, to }))
    }
}
