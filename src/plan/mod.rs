//! The planner: nodes to evaluate in, steps of nodes that run together out. It touches no memory of any device.

mod components;
mod fusion;
mod schedule;

use std::iter;

use fusion::{Fusion, Unit};
use schedule::Scheduler;

use crate::error::Result;
use crate::fallible::{Span, TryGrow};
use crate::graph::{KeyId, NodeId};
use crate::ops::{Builder, Task};

/// Up to this many tasks run in order of creation, unless that would split a heavy batch.
const MAX_UNSCHEDULED: usize = 48;
const NONE: u32 = u32::MAX;

/// Tasks of one key, none of which depends on another.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub key: KeyId,
    pub tasks: Span,
    is_fused: bool,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub steps: Vec<Step>,
    pub tasks: Vec<Task>,
    /// Those of fused tasks. The others have their nodes' arguments.
    operands: Vec<NodeId>,
}

impl Plan {
    /// The list that the operands of a step's tasks lie in.
    #[inline(always)]
    pub fn operands<'a>(&'a self, graph: &'a Builder, step: &Step) -> &'a [NodeId] {
        if step.is_fused { &self.operands } else { &graph.nodes.args }
    }
}

/// How much of the planner to use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// Each node is a step.
    Literal,
    /// Nodes are batched, and each keeps its value.
    Batch,
    /// Element-wise nodes with one user are also fused into it, except this one.
    Fuse { keep: NodeId },
}

/// Buffers that one plan leaves for the next.
#[derive(Default)]
pub(crate) struct Planner {
    fusion: Fusion,
    scheduler: Scheduler,
}

impl Planner {
    /// Plans `pending`: nodes that run, in rising order, whose other arguments have their values.
    pub fn plan(&mut self, graph: &mut Builder, pending: &[NodeId], effort: Effort, plan: &mut Plan) -> Result<()> {
        plan.steps.clear();
        plan.tasks.clear();
        let units = self.fusion.run(graph, pending, effort, &mut plan.operands)?;
        if effort != Effort::Literal && (units.list.len() > MAX_UNSCHEDULED || repeats_heavy_key(units.list)) {
            return self.scheduler.run(graph, units, plan);
        }
        plan.tasks.try_extend(units.list.iter().map(|unit| unit.task))?;
        let alone = |(start, &Unit { key, is_fused, .. })| Step { key, tasks: Span { start, len: 1 }, is_fused };
        plan.steps.try_extend(iter::zip(0..units.list.len() as u32, units.list).map(alone))
    }
}

/// Keys that are 128 apart count as one, which at worst schedules a plan that did not need it.
fn repeats_heavy_key(units: &[Unit]) -> bool {
    let mut seen = 0u128;
    units.iter().filter(|unit| unit.is_heavy).any(|unit| {
        let bit = 1 << (unit.key.0 % u128::BITS);
        seen ^= bit;
        seen & bit == 0
    })
}
