//! Circular convolution and correlation.

use super::softmax::columns;
use super::sums::check_same_element;
use super::{Batch, Builder, Cover, Of, Operation};
use crate::backend::{Command, MAX_CIRCULAR_LEN, Structured, Target};
use crate::error::{Result, ensure};
use crate::graph::{Expr, common_batch};

/// Along axis 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Circular {
    correlates: bool,
}

impl Builder {
    /// Along axis 0 of two tensors of one shape, value `k` is the sum of `u[i] * v[(k - i) mod n]`. `n` is at most 2^20.
    pub fn circ_conv(&mut self, u: Expr, v: Expr) -> Result<Expr> {
        self.build("circ_conv", &[u, v], |b| b.circular(false, u, v))
    }

    /// The same with `v[(k + i) mod n]`.
    pub fn circ_corr(&mut self, u: Expr, v: Expr) -> Result<Expr> {
        self.build("circ_corr", &[u, v], |b| b.circular(true, u, v))
    }

    fn circular(&mut self, correlates: bool, u: Expr, v: Expr) -> Result<Expr> {
        self.node(Circular { correlates }, &[u, v], 0, |_, args| {
            check_same_element(&args[0], &args[1])?;
            ensure!(args[0].rows() <= MAX_CIRCULAR_LEN, "axis 0 may hold at most {MAX_CIRCULAR_LEN} values");
            args[0].with_batch(common_batch(args)?)
        })
    }
}

fn emit(batch: &mut Batch<'_>, correlates: bool, [left, right, to]: [Of; 3], accumulate: bool) -> Result<()> {
    let (left, right, len) = (columns(batch, left)?, columns(batch, right)?, batch.shape().rows());
    let to = Target { table: columns(batch, to)?, accumulate };
    batch.emit(Command::Structured(Structured::Circular { correlates, left, right, to, len }))
}

impl Operation for Circular {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        emit(batch, self.correlates, [Of::Arg(0), Of::Arg(1), Of::Output], false)
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (u, v, gradient) = (Of::Arg(0), Of::Arg(1), Of::Gradient);
        let rules = match self.correlates {
            true => [(true, gradient, v), (false, u, gradient)],
            false => [(true, v, gradient), (true, u, gradient)],
        };
        for (arg, (correlates, left, right)) in rules.into_iter().enumerate() {
            if batch.wants(arg) {
                let accumulate = batch.open_gradient(arg, Cover::Whole)?;
                emit(batch, correlates, [left, right, Of::ArgGradient(arg)], accumulate)?;
            }
        }
        Ok(())
    }
}
