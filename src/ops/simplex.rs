//! Probabilities that are sparse or bounded: the sparsemax, its loss, and the constrained softmax.

use super::softmax::columns;
use super::sums::check_same_element;
use super::{Batch, Builder, Cover, Indices, Of, Operation};
use crate::backend::{Command, Structured, Target};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Shape, common_batch};

/// Along axis 0: the sparsemax of one argument, or the softmax of the first under the bounds in the second.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Simplex;

impl Builder {
    /// The probabilities along axis 0 that lie nearest to the scores. Many may be exactly 0.
    pub fn sparsemax(&mut self, x: Expr) -> Result<Expr> {
        self.build("sparsemax", &[x], |b| b.node(Simplex, &[x], 0, |_, x| Ok(x[0])))
    }

    /// The softmax along axis 0, with no probability above its bound. Bounds that sum to less than 1 are the result.
    pub fn constrained_softmax(&mut self, x: Expr, bounds: Expr) -> Result<Expr> {
        self.build("constrained_softmax", &[x, bounds], |b| {
            b.node(Simplex, &[x, bounds], 0, |_, args| {
                check_same_element(&args[0], &args[1])?;
                args[0].with_batch(common_batch(args)?)
            })
        })
    }

    /// The sparsemax loss along axis 0, which the result loses, against equal probabilities on the set `support`.
    /// An index that repeats counts once. A deferred support may be given fewer indices than its count.
    pub fn sparsemax_loss(&mut self, x: Expr, support: Indices<'_>) -> Result<Expr> {
        self.build("sparsemax_loss", &[x], |b| {
            ensure!(support.count() > 0, "the support is empty");
            let (rows, ones) = (b.shape_ref(x)?.rows(), b.constant(Shape::new(&[support.count()])?, 1.0)?);
            let is_target = b.spread_rows(ones, support, rows, 0.0)?;
            if let (Indices::Deferred(_), Some(deferred)) = (support, b.deferred.last_mut()) {
                deferred.is_set = true;
            }
            let targets = b.sum_elems(is_target)?;
            // The probabilities minimise a distance, so the loss's gradient through them is zero.
            let fixed = b.nobackprop(x)?;
            let (probabilities, shift) = (b.sparsemax(fixed)?, b.kmax_pooling(fixed, 1, 0)?);
            b.map_and_sum(&[x, shift, probabilities, is_target, targets], 1, |x| {
                let (p, q) = (x[2], x[3] / x[4]);
                // A score of minus infinity outside the support costs nothing.
                (p - q) * (p.equals(q).select(p, x[0] - x[1]) - 0.5 * (p + q))
            })
        })
    }
}

impl Operation for Simplex {
    fn saved(&self, result: &Shape) -> usize {
        result.element_size()
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let command = Structured::Simplex {
            scores: columns(batch, Of::Arg(0))?,
            bounds: (batch.arg_count() > 1).then(|| columns(batch, Of::Arg(1))).transpose()?,
            outputs: columns(batch, Of::Output)?,
            weights: columns(batch, Of::Saved(batch.shape().element_size()))?,
            len: batch.shape().rows(),
        };
        batch.emit(Command::Structured(command))
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (shape, gradients) = (batch.shape(), columns(batch, Of::Gradient)?);
        let (weights, len) = (columns(batch, Of::Saved(shape.element_size()))?, shape.rows());
        for arg in 0..batch.arg_count() {
            if batch.wants(arg) {
                let accumulate = batch.open_gradient(arg, Cover::Whole)?;
                let to = Target { table: columns(batch, Of::ArgGradient(arg))?, accumulate };
                let command = Structured::SimplexBackward { weights, gradients, to, is_for_bounds: arg == 1, len };
                batch.emit(Command::Structured(command))?;
            }
        }
        Ok(())
    }
}
