//! Lets the nodes of an inference-only graph take over the memory of values that are no longer needed.
//!
//! A dropped value is like one that was fused away: it is computed again if it is asked for. It then stays, or reading
//! a chain's values from last to first would compute the chain once for each.

use hashbrown::HashMap;
use rustc_hash::FxBuildHasher;

use super::engine::State;
use crate::backend::Addr;
use crate::error::{Error, Result};
use crate::fallible::TryGrow;
use crate::graph::{NodeId, Role};
use crate::ops::{Builder, Op};
use crate::plan::{Plan, Step};

/// Smaller plans keep their values. They are the steps of a decoder, whose next step needs its state again.
const MIN_TASKS: usize = 64;

#[derive(Default)]
pub(super) struct Reuse {
    /// By node, from `first` on: how many uses are still to come, or 0 for a value that stays.
    uses_left: Vec<u8>,
    first: NodeId,
    /// By length. It outlives a plan, so that a graph which runs again needs no more memory.
    free: HashMap<usize, Vec<Addr>, FxBuildHasher>,
    /// The nodes whose memory the plan passes on, and their states once it has run.
    pub dropped: Vec<(NodeId, State)>,
}

impl Reuse {
    /// Finds the values of a plan that may be dropped, and returns whether to try. Nodes before `new` run again.
    pub fn begin(&mut self, graph: &Builder, plan: &Plan, values: &[Addr], keep: NodeId, new: usize) -> Result<bool> {
        let ids = plan.tasks.iter().map(|task| task.node).filter(|&id| id as usize >= new);
        let Some(first) = ids.clone().min().filter(|_| plan.tasks.len() >= MIN_TASKS) else {
            return Ok(false);
        };
        self.first = first;
        self.uses_left.try_refill(graph.nodes.len() - first as usize, 0)?;
        self.dropped.try_reserve(plan.tasks.len())?;
        for id in ids {
            let node = &graph.nodes[id];
            // Inputs, lookups, deferred indices and the user's own nodes might not give the same value again.
            let is_repeatable = node.args.len > 0
                && !matches!(graph.keys[node.key].op, Op::Custom(_))
                && graph.deferred.binary_search_by_key(&id, |deferred| deferred.node).is_err();
            if is_repeatable && id != keep && node.uses < u8::MAX && values[id as usize].is_null() {
                self.uses_left[(id - first) as usize] = node.uses;
            }
        }
        Ok(true)
    }

    pub fn take(&mut self, len: usize) -> Option<Addr> {
        self.free.get_mut(&len)?.pop()
    }

    /// Frees the values whose last use was in `step`.
    pub fn after(&mut self, graph: &Builder, plan: &Plan, step: &Step, values: &[Addr]) -> Result<()> {
        for task in &plan.tasks[step.tasks.range()] {
            for (position, &operand) in plan.operands(graph, step)[task.operands.range()].iter().enumerate() {
                let base = graph.nodes[operand].base;
                let Some(left) = self.uses_left.get_mut(base.wrapping_sub(self.first) as usize) else { continue };
                // A backend may keep a packed copy of a matrix under its address.
                let is_matrix = position == 0 && graph.nodes[task.node].role == Role::Heavy;
                let was_last = *left == 1 && !is_matrix;
                *left = if is_matrix { 0 } else { left.saturating_sub(1) };
                if was_last {
                    self.free.try_reserve(1).map_err(|_| Error::OUT_OF_MEMORY)?;
                    self.free
                        .entry(graph.memory_for(graph.nodes[base].key))
                        .or_default()
                        .try_push(values[base as usize])?;
                    self.dropped.push((base, State::Missing));
                }
            }
        }
        Ok(())
    }

    pub fn forget(&mut self) {
        self.free.clear();
    }
}
