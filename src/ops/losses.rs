//! Distances and losses, other than those of the softmax.

use std::iter;

use super::map::ALL_AXES;
use super::sums::check_same_element;
use super::{Batch, Builder, Indices, Lineage, Of, Operation};
use crate::backend::Term;
use crate::error::{Result, ensure};
use crate::graph::Expr;

/// Its numbers, as floats.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Counts;

impl Builder {
    /// The sum of the absolute differences of two tensors of one shape, for each batch element.
    pub fn l1_distance(&mut self, x: Expr, y: Expr) -> Result<Expr> {
        self.build("l1_distance", &[x, y], |b| {
            check_same_element(b.shape_ref(x)?, b.shape_ref(y)?)?;
            b.map_and_sum(&[x, y], ALL_AXES, |x| (x[0] - x[1]).abs())
        })
    }

    /// The sum over the differences `d` of two tensors of one shape of `d * d / 2` up to `threshold`, and of
    /// `threshold * (|d| - threshold / 2)` beyond it, for each batch element.
    pub fn huber_distance(&mut self, x: Expr, y: Expr, threshold: f32) -> Result<Expr> {
        self.build("huber_distance", &[x, y], |b| {
            check_same_element(b.shape_ref(x)?, b.shape_ref(y)?)?;
            ensure!(threshold >= 0.0, "the threshold must be at least 0, not {threshold}");
            let threshold = b.number(threshold)?;
            b.map_and_sum(&[x, y, threshold], ALL_AXES, |x| {
                let difference = x[0] - x[1];
                let size = difference.abs();
                let capped = x[2].at_most(size).select(x[2], size);
                (capped * (size - 0.5 * capped)).with_slopes(&[(difference, capped.negated_as(difference))])
            })
        })
    }

    /// The sum of `-target * log(x) - (1 - target) * log(1 - x)` for each batch element. The logarithm of 0 counts as
    /// that of the smallest normal float, so that the loss and its gradient stay finite.
    pub fn binary_log_loss(&mut self, x: Expr, target: Expr) -> Result<Expr> {
        self.build("binary_log_loss", &[x, target], |b| {
            check_same_element(b.shape_ref(x)?, b.shape_ref(target)?)?;
            b.map_and_sum(&[x, target], ALL_AXES, |x| binary_log_loss(x[0], x[1]))
        })
    }

    /// `max(0, margin - x + y)`, element by element.
    pub fn pairwise_rank_loss(&mut self, x: Expr, y: Expr, margin: f32) -> Result<Expr> {
        self.build("pairwise_rank_loss", &[x, y], |b| {
            let margin = b.number(margin)?;
            b.map(&[x, y, margin], |x| (x[1] - x[0] + x[2]).rectify())
        })
    }

    /// Minus the log-probability of a count under the Poisson distribution with mean `exp(x)`.
    /// There is one count for each value of `x`.
    pub fn poisson_loss(&mut self, x: Expr, counts: Indices<'_>) -> Result<Expr> {
        self.build("poisson_loss", &[x], |b| {
            let shape = b.shape(x)?;
            ensure!(counts.count() == shape.size(), "it takes {} counts, not {}", shape.size(), counts.count());
            let numbers = b.keep_indices(counts, usize::MAX)?;
            let counts = b.node_of_shape(Counts, &[], numbers, &shape)?;
            b.map(&[x, counts], |x| {
                let zero = x[0].constant(0.0);
                x[0].exp() - x[1].equals(zero).select(zero, x[0] * x[1]) + (x[1] + 1.0).ln_gamma()
            })
        })
    }

    /// For a vector, the sum of `max(0, margin + x[i] - x[answer])` over every `i` but the answer.
    /// There is one answer for each batch element.
    pub fn hinge(&mut self, x: Expr, answers: Indices<'_>, margin: f32) -> Result<Expr> {
        self.build("hinge", &[x], |b| {
            let (shape, count) = (b.shape(x)?, answers.count());
            ensure!(shape.is_vector(), "the scores must be a vector");
            ensure!(count == shape.batch(), "{count} indices do not match a batch of {}", shape.batch());
            let is_answer = b.one_hot_along(&shape, 0, answers)?;
            b.hinge_over(x, is_answer, ALL_AXES, margin)
        })
    }

    /// The hinge loss of each line of values along `axis`, which the result loses. There is one answer for each value
    /// of the result, in storage order; or those of one batch element serve them all.
    pub fn hinge_dim(&mut self, x: Expr, answers: Indices<'_>, axis: usize, margin: f32) -> Result<Expr> {
        self.build("hinge_dim", &[x], |b| {
            let (shape, count) = (b.shape(x)?, answers.count());
            shape.check_axis(axis)?;
            let lines = shape.element_size() / shape.dim(axis);
            let fits = count == lines || count == lines * shape.batch();
            ensure!(fits, "{count} indices do not match {lines} lines in a batch of {}", shape.batch());
            let is_answer = b.one_hot_along(&shape.with_batch(count / lines)?, axis, answers)?;
            b.hinge_over(x, is_answer, 1 << axis, margin)
        })
    }

    fn hinge_over(&mut self, x: Expr, is_answer: Expr, axes: u8, margin: f32) -> Result<Expr> {
        ensure!(margin >= 0.0, "the margin must be at least 0, not {margin}");
        let right = self.map_and_sum(&[x, is_answer], axes, |x| x[1].select(x[0], x[0].constant(0.0)))?;
        let (right, margin) = (self.with_axes_of(right, x, axes)?, self.number(margin)?);
        self.map_and_sum(&[x, is_answer, right, margin], axes, |x| {
            x[1].select(x[0].constant(0.0), (x[0] - x[2] + x[3]).rectify())
        })
    }
}

fn binary_log_loss<'a>(x: Term<'a>, target: Term<'a>) -> Term<'a> {
    let [is_zero, is_one] = [0.0, 1.0].map(|end| x.equals(x.constant(end)));
    let yes = is_zero.select(x.constant(f32::MIN_POSITIVE), x);
    let no = is_one.select(x.constant(f32::EPSILON), 1.0 - x);
    let (ln_yes, ln_no) = (yes.ln(), is_one.select(x.constant(f32::MIN_POSITIVE.ln()), (-x).ln_1p()));
    // As in DyNet, one number stands for every infinite loss, however little of the target `x` rules out.
    let [zero, infinite] = [0.0, -f32::MIN_POSITIVE.ln()].map(|value| x.constant(value));
    let ruled_out = is_zero.select(target, is_one.select(1.0 - target, zero));
    let loss = ruled_out.equals(zero).select((target - 1.0) * ln_no - target * ln_yes, infinite);
    loss.with_slopes(&[(x, (1.0 - target) / no - target / yes), (target, ln_no - ln_yes)])
}

impl Operation for Counts {
    fn origin(&self) -> Lineage {
        Lineage::DATA
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        for &task in batch.tasks {
            let (at, counts) =
                (batch.place(Of::Output, task).at, &batch.graph.numbers[batch.graph.nodes[task.node].data..]);
            for (position, &count) in iter::zip(0..batch.shape().size(), counts) {
                batch.list.fill(at.plus(position), 1, count as f32)?;
            }
        }
        Ok(())
    }
}
