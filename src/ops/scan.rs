//! Running sums and sliding sums.

use super::pooling::lanes;
use super::{Batch, Builder, Cover, Of, Operation};
use crate::backend::{Command, Structured, Target};
use crate::error::{Result, ensure};
use crate::fallible::TryGrow;
use crate::graph::{Expr, MAX_RANK};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CumulativeSum {
    axis: u8,
}

impl Builder {
    /// The running sum along `axis`. An axis past the rank has size 1.
    pub fn cumsum(&mut self, x: Expr, axis: usize) -> Result<Expr> {
        self.build("cumsum", &[x], |b| {
            ensure!(axis < MAX_RANK, "axis {axis} is past the limit of {MAX_RANK} axes");
            b.node(CumulativeSum { axis: axis as u8 }, &[x], 0, |_, x| Ok(x[0]))
        })
    }

    /// The sum of each `n` neighbouring columns: `{R,L}` gives `{R,L-n+1}`.
    pub fn kmh_ngram(&mut self, x: Expr, n: usize) -> Result<Expr> {
        self.build("kmh_ngram", &[x], |b| {
            let (cols, mut shifted) = (b.shape_ref(x)?.cols(), Vec::new());
            ensure!((1..=cols).contains(&n), "n must be from 1 to {cols}, not {n}");
            (0..n).try_for_each(|start| shifted.try_push(b.pick_range(x, start, start + cols - n + 1, 1)?))?;
            b.sum(&shifted)
        })
    }
}

impl CumulativeSum {
    fn emit(self, batch: &mut Batch<'_>, from: Of, to: Target, from_end: bool) -> Result<()> {
        let (lanes, from) = (lanes(batch.shape(), self.axis.into()), batch.table(from)?);
        batch.emit(Command::Structured(Structured::Scan { lanes, from_end, from, to }))
    }
}

impl Operation for CumulativeSum {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let to = Target::replace(batch.table(Of::Output)?);
        self.emit(batch, Of::Arg(0), to, false)
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let to = batch.target(0, Cover::Whole)?;
        self.emit(batch, Of::Gradient, to, true)
    }
}
