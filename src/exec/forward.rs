//! The forward pass.

use std::mem;

use super::engine::{Engine, State};
use super::{Direction, Graph};
use crate::backend::Addr;
use crate::error::{Error, Result};
use crate::fallible::TryGrow;
use crate::graph::{Expr, NodeId, Role};
use crate::ops::{Builder, Task};
use crate::plan::{Effort, Plan};
use crate::random;

impl Graph {
    /// Evaluates every node up to `expr` anew: with the current parameters, inputs and indices, and new random numbers.
    pub fn forward(&mut self, expr: Expr) -> Result<()> {
        self.run("forward", expr, |engine, graph, node, _| {
            engine.forget_values(graph);
            engine.evaluate(graph, node)
        })
    }

    /// Evaluates the nodes up to `expr` that have not been evaluated yet.
    pub fn incremental_forward(&mut self, expr: Expr) -> Result<()> {
        self.run("forward", expr, |engine, graph, node, _| engine.evaluate(graph, node))
    }

    /// Makes the next evaluation start from the first node, as `forward` does.
    pub fn invalidate(&mut self) {
        self.engine.forget_values(&mut self.builder);
    }
}

impl Engine {
    fn forget_values(&mut self, graph: &mut Builder) {
        self.reached = 0;
        self.states.fill(State::Missing);
        self.is_masked.clear();
        self.leases.clear();
        self.last_backward = None;
        graph.stream = random::bits(graph.stream, 0);
    }

    /// Gives `target` its value, and every node before it its turn.
    pub(super) fn evaluate(&mut self, graph: &mut Builder, target: NodeId) -> Result<()> {
        let (first, base) = (self.reached, graph.nodes[target].base);
        if (target as usize) < first && self.states[base as usize] == State::Ready {
            return Ok(());
        }
        self.values.try_grow_to(graph.nodes.len(), Addr::NULL)?;
        self.states.try_grow_to(graph.nodes.len(), State::Missing)?;
        self.pending.clear();
        self.pending.try_reserve((target as usize + 1).saturating_sub(first))?;
        let new = graph.nodes.all().get(first..=target as usize).unwrap_or_default();
        for (id, node) in (first as NodeId..).zip(new) {
            match node.role {
                Role::View => {}
                Role::Alias => self.lease(graph, id)?,
                _ => self.pending.push(id),
            }
        }
        if first > 0 {
            self.add_missing(graph, [base])?;
        }
        let failures = if graph.deferred.is_empty() { Vec::new() } else { self.drop_failing(graph)? };

        let effort = self.settings.effort(base);
        let mut plan = mem::take(&mut self.plan);
        let outcome = self.compute(graph, effort, &mut plan);
        (self.plan, self.plan_is_whole) = (plan, outcome.is_ok() && first == 0 && !self.settings.is_inference_only);
        // After a failure the nodes stay missing, so they run again only for an expression that needs them.
        self.reached = first.max(target as usize + 1);
        self.ever_reached = self.ever_reached.max(self.reached);
        outcome?;
        if self.settings.is_checking {
            self.check_new_values(graph, first)?;
        }
        failures.into_iter().find(|&(node, _)| node == base).map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Gives values to those of `nodes` that were fused away. All have had their turn, and none depends on a bad index.
    pub(super) fn restore(&mut self, graph: &mut Builder, nodes: impl IntoIterator<Item = NodeId>) -> Result<()> {
        self.pending.clear();
        self.add_missing(graph, nodes)?;
        if self.pending.is_empty() { Ok(()) } else { self.compute(graph, Effort::Batch, &mut Plan::default()) }
    }

    fn lease(&mut self, graph: &Builder, id: NodeId) -> Result<()> {
        // An evaluation that ran out of memory may have come this far already.
        if self.states[id as usize] != State::Ready {
            let parameter = &graph.slots[graph.nodes[id].data];
            self.leases.try_push((id, parameter.lease()?))?;
            (self.values[id as usize], self.states[id as usize]) = (parameter.0.values(), State::Ready);
        }
        Ok(())
    }

    /// Adds to `pending` the nodes that have had their turn but have no value, if it or `wanted` depends on them.
    fn add_missing(&mut self, graph: &Builder, wanted: impl IntoIterator<Item = NodeId>) -> Result<()> {
        let known = self.pending.len();
        let outcome = wanted.into_iter().try_for_each(|node| self.queue_if_missing(graph, node)).and_then(|()| {
            let mut position = 0;
            while let Some(&node) = self.pending.get(position) {
                graph.nodes.args_of(node).iter().try_for_each(|&arg| self.queue_if_missing(graph, arg))?;
                position += 1;
            }
            Ok(())
        });
        if self.pending.len() > known {
            self.pending[known..].iter().for_each(|&node| self.states[node as usize] = State::Missing);
            self.pending.sort_unstable();
        }
        outcome
    }

    #[inline(always)]
    fn queue_if_missing(&mut self, graph: &Builder, node: NodeId) -> Result<()> {
        let base = graph.nodes[node].base;
        if (base as usize) < self.reached && matches!(self.states[base as usize], State::Missing | State::Overwritten) {
            self.pending.try_push(base)?;
            self.states[base as usize] = State::Queued;
        }
        Ok(())
    }

    /// Takes from `pending` the nodes with bad deferred indices and those that depend on them, and returns their
    /// errors in order. The rest of the graph still runs.
    fn drop_failing(&mut self, graph: &mut Builder) -> Result<Vec<(NodeId, Error)>> {
        let (mut bad, mut failures) = (Vec::new(), Vec::new());
        let (Some(&first), Some(&last)) = (self.pending.first(), self.pending.last()) else { return Ok(failures) };
        let [start, end] =
            [first, last + 1].map(|node| graph.deferred.partition_point(|deferred| deferred.node < node));
        for position in start..end {
            let node = graph.deferred[position].node;
            if self.pending.binary_search(&node).is_ok()
                && let Err(error) = graph.adopt_indices(position)
            {
                bad.try_push((node, error))?;
            }
        }
        if !bad.is_empty() {
            failures.try_reserve(self.pending.len())?;
            let error_of = |errors: &[(NodeId, Error)], node| {
                errors.binary_search_by_key(&node, |&(node, _)| node).ok().map(|position| errors[position].1.clone())
            };
            self.pending.retain(|&node| {
                let mut args = graph.nodes.args_of(node).iter().map(|&arg| graph.nodes[arg].base);
                let error = error_of(&bad, node).or_else(|| args.find_map(|arg| error_of(&failures, arg)));
                error.map(|error| failures.push((node, error))).is_none()
            });
        }
        Ok(failures)
    }

    /// Plans and runs `pending`.
    fn compute(&mut self, graph: &mut Builder, effort: Effort, plan: &mut Plan) -> Result<()> {
        self.planner.plan(graph, &self.pending, effort, plan)?;
        let outcome = self
            .emit_forward(graph, effort, plan)
            .and_then(|()| self.finish_pass(graph, Direction::Forward, &graph.host));
        if outcome.is_ok() {
            plan.tasks.iter().for_each(|task| self.states[task.node as usize] = State::Ready);
            self.work.nodes += plan.tasks.len();
            self.work.batches += plan.steps.len();
        }
        for (node, state) in self.reuse.dropped.drain(..) {
            let state = if outcome.is_ok() { state } else { State::Missing };
            (self.values[node as usize], self.states[node as usize]) = (Addr::NULL, state);
        }
        outcome
    }

    fn emit_forward(&mut self, graph: &Builder, effort: Effort, plan: &Plan) -> Result<()> {
        // A revert takes memory back by age, which reuse would mix up.
        let (reuses, keep) = match effort {
            Effort::Fuse { keep } if self.checkpoints.is_empty() => {
                let reuses = self.settings.is_inference_only
                    && self.reuse.begin(graph, plan, &self.values, keep, self.reached)?;
                (reuses, Some(keep))
            }
            _ => (false, None),
        };
        self.list.clear();
        for step in &plan.steps {
            let (tasks, op) = (&plan.tasks[step.tasks.range()], graph.keys[step.key].op.get());
            if let (Some(keep), false, Some(arg)) = (keep, reuses, op.may_overwrite()) {
                self.overwrite_arguments(graph, tasks, arg, keep)?;
            }
            self.before_step(graph, Direction::Forward, tasks, plan.operands(graph, step))?;
            let len = graph.memory_for(step.key);
            for task in tasks {
                if self.values[task.node as usize].is_null() {
                    let reused = if reuses { self.reuse.take(len) } else { None };
                    self.values[task.node as usize] = reused.map_or_else(|| self.arena.allocate(len), Ok)?;
                    if keep.is_none() {
                        self.protect_memory_of(task.node);
                    }
                }
            }
            op.forward(&mut self.batch(graph, step.key, tasks, plan.operands(graph, step)))?;
            if reuses {
                self.reuse.after(graph, plan, step, &self.values)?;
            }
        }
        Ok(())
    }

    /// Gives tasks the memory of an argument that an operation like theirs has just computed for them alone.
    fn overwrite_arguments(&mut self, graph: &Builder, tasks: &[Task], arg: usize, keep: NodeId) -> Result<()> {
        for task in tasks {
            let Some(&id) = graph.nodes.args_of(task.node).get(arg) else { return Ok(()) };
            let (source, user) = (&graph.nodes[id], &graph.nodes[task.node]);
            if source.role == Role::Heavy
                && source.uses == 1
                && source.shape == user.shape
                && id != keep
                && id as usize >= self.ever_reached
                && self.values[task.node as usize].is_null()
                && graph.keys[source.key].op.get().may_overwrite().is_some()
            {
                self.reuse.dropped.try_push((id, State::Overwritten))?;
                self.values[task.node as usize] = self.values[id as usize];
            }
        }
        Ok(())
    }
}
