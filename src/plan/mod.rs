//! The planner: nodes to evaluate in, steps of nodes that run together out. It touches no memory of any device.

mod components;
mod fusion;
mod schedule;

use std::iter;

use fusion::Fusion;
use schedule::Scheduler;

use crate::error::Result;
use crate::fallible::{Span, TryGrow};
use crate::graph::{KeyId, NodeId, Role};
use crate::ops::{Builder, Task};

/// Up to this many tasks run in order of creation, unless that would split a heavy batch.
const MAX_UNSCHEDULED: usize = 48;
const NONE: u32 = u32::MAX;

/// Tasks of one key, none of which depends on another.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub key: KeyId,
    pub tasks: Span,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub steps: Vec<Step>,
    pub tasks: Vec<Task>,
    pub operands: Vec<NodeId>,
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
        self.fusion.run(graph, pending, effort, &mut plan.operands)?;
        let units = &self.fusion.units;
        let heavy = units.iter().filter(|unit| unit.role == Role::Heavy).map(|unit| unit.key);
        let repeats =
            || heavy.clone().enumerate().any(|(seen, key)| heavy.clone().take(seen).any(|other| other == key));
        if effort != Effort::Literal && (units.len() > MAX_UNSCHEDULED || repeats()) {
            return self.scheduler.run(graph, &self.fusion, plan);
        }
        plan.tasks.try_extend(units.iter().map(|unit| unit.task))?;
        let alone = |(start, unit): (u32, &fusion::Unit)| Step { key: unit.key, tasks: Span { start, len: 1 } };
        plan.steps.try_extend(iter::zip(0..units.len() as u32, units).map(alone))
    }
}
