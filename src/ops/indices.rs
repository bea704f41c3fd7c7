//! Indices that an operation takes, given at once or later.

use std::iter;

use super::Builder;
use crate::error::{Error, Result, ensure};
use crate::fallible::TryGrow;
use crate::graph::{Expr, NodeId};

/// The indices of an operation.
#[derive(Clone, Copy, Debug)]
pub enum Indices<'a> {
    /// These, checked at once.
    Fixed(&'a [u32]),
    /// This many, to be given to `Builder::set_indices` and checked when the node is evaluated.
    Deferred(usize),
}

impl Indices<'_> {
    pub(super) fn count(self) -> usize {
        match self {
            Self::Fixed(indices) => indices.len(),
            Self::Deferred(count) => count,
        }
    }
}

const UNSET: usize = usize::MAX;

/// Deferred indices. The ones that the node last ran with are followed, in `Builder::numbers`, by the ones last set,
/// so that a backward pass always matches its forward pass.
pub(crate) struct Deferred {
    /// The node that reads them.
    pub node: NodeId,
    /// The result of the user's call, and that call's name.
    result: Expr,
    name: &'static str,
    start: usize,
    count: usize,
    limit: usize,
    /// Whether repeats make no difference, so that a shorter list can be repeated to fill the count.
    pub(super) is_set: bool,
}

impl Deferred {
    pub(super) fn belongs_to(&mut self, name: &'static str, result: Expr) {
        (self.name, self.result) = (name, result);
    }
}

#[inline]
pub(super) fn check_index(index: usize, limit: usize) -> Result<()> {
    ensure!(index != UNSET, "the indices were never set");
    ensure!(index < limit, "index {index} is out of range for size {limit}");
    Ok(())
}

impl Builder {
    /// Keeps indices below `limit` for the next node, and returns where they start in `numbers`.
    #[inline]
    pub(super) fn keep_indices(&mut self, indices: Indices<'_>, limit: usize) -> Result<usize> {
        match indices {
            Indices::Fixed(indices) => {
                indices.iter().try_for_each(|&index| check_index(index as usize, limit))?;
                self.keep_numbers(indices.iter().map(|&index| index as usize))
            }
            Indices::Deferred(count) => {
                self.check_limit(count.saturating_mul(2 * size_of::<usize>()))?;
                let start = self.keep_numbers(iter::repeat_n(UNSET, count.saturating_mul(2)))?;
                let node = self.nodes.len() as NodeId;
                self.deferred.try_push(Deferred {
                    node,
                    result: Expr::default(),
                    name: "",
                    start,
                    count,
                    limit,
                    is_set: false,
                })?;
                Ok(start)
            }
        }
    }

    /// Gives an expression its deferred indices. They count from its next evaluation: the first, or a full `forward`.
    pub fn set_indices(&mut self, expr: Expr, indices: &[u32]) -> Result<()> {
        self.try_set_indices(expr, indices).map_err(|error| self.blame("set_indices", &[expr], error))
    }

    fn try_set_indices(&mut self, expr: Expr, indices: &[u32]) -> Result<()> {
        let node = self.nodes.resolve(expr)?;
        let earlier = &self.deferred[..self.deferred.partition_point(|deferred| deferred.node <= node)];
        let lists = earlier.iter().rev().take_while(|deferred| deferred.result == expr);
        ensure!(lists.clone().next().is_some(), "the expression has no deferred indices");
        for &Deferred { start, count, is_set, .. } in lists {
            let fits = indices.len() == count || is_set && (1..count).contains(&indices.len());
            ensure!(fits, "the expression takes {count} indices, not {}", indices.len());
            iter::zip(&mut self.numbers[start + count..][..count], indices.iter().cycle())
                .for_each(|(to, &index)| *to = index as usize);
        }
        Ok(())
    }

    /// Checks the indices last set for `self.deferred[position]`, and makes them the ones that its node runs with.
    pub(crate) fn adopt_indices(&mut self, position: usize) -> Result<()> {
        let Deferred { node, name, start, count, limit, .. } = self.deferred[position];
        let latest = start + count..start + 2 * count;
        let blame = |error: Error| {
            let args = self.nodes.args_of(node).iter().filter_map(|&arg| self.expr_at(arg as usize));
            self.blame(name, &args.collect::<Vec<_>>(), error).settle()
        };
        self.numbers[latest.clone()].iter().try_for_each(|&index| check_index(index, limit)).map_err(blame)?;
        self.numbers.copy_within(latest, start);
        Ok(())
    }
}
