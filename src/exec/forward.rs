//! The forward pass.

use std::mem;

use super::Graph;
use super::engine::{Engine, State};
use crate::backend::Addr;
use crate::error::{Error, Result};
use crate::fallible::TryGrow;
use crate::graph::{Expr, NodeId, Role};
use crate::ops::Builder;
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
        self.values.try_resize(graph.nodes.len(), Addr::NULL)?;
        self.states.try_resize(graph.nodes.len(), State::Missing)?;
        self.pending.clear();
        self.pending.try_reserve((target as usize + 1).saturating_sub(first))?;
        for id in first as NodeId..=target {
            match graph.nodes[id].role {
                Role::View => {}
                Role::Alias => self.lease(graph, id)?,
                _ => self.pending.push(id),
            }
        }
        if first > 0 {
            self.add_missing(graph, [base])?;
        }
        let failures = self.drop_failing(graph)?;

        let effort = if self.settings.is_planning { Effort::Fuse { keep: base } } else { Effort::Literal };
        let mut plan = mem::take(&mut self.plan);
        let outcome = self.compute(graph, effort, &mut plan);
        (self.plan, self.plan_is_whole) = (plan, outcome.is_ok() && first == 0 && !self.settings.is_inference_only);
        // After a failure the nodes stay missing, so they run again only for an expression that needs them.
        self.reached = first.max(target as usize + 1);
        outcome?;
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
        if (base as usize) < self.reached && self.states[base as usize] == State::Missing {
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
        let outcome = self.emit_forward(graph, effort, plan).and_then(|()| self.execute_pass(graph, &graph.host));
        if outcome.is_ok() {
            plan.tasks.iter().for_each(|task| self.states[task.node as usize] = State::Ready);
            self.work.nodes += plan.tasks.len();
            self.work.batches += plan.steps.len();
        }
        for node in self.reuse.dropped.drain(..) {
            (self.values[node as usize], self.states[node as usize]) = (Addr::NULL, State::Missing);
        }
        outcome
    }

    fn emit_forward(&mut self, graph: &Builder, effort: Effort, plan: &Plan) -> Result<()> {
        // A revert takes memory back by age, which reuse would mix up.
        let reuses = match effort {
            Effort::Fuse { keep } if self.settings.is_inference_only && self.checkpoints.is_empty() => {
                self.reuse.begin(graph, plan, &self.values, keep)?
            }
            _ => false,
        };
        self.list.clear();
        for step in &plan.steps {
            let (tasks, len) = (&plan.tasks[step.tasks.range()], graph.memory_for(step.key));
            for task in tasks {
                if self.values[task.node as usize].is_null() {
                    let reused = if reuses { self.reuse.take(len) } else { None };
                    self.values[task.node as usize] = reused.map_or_else(|| self.arena.allocate(len), Ok)?;
                    self.protect_memory_of(task.node);
                }
            }
            graph.keys[step.key].op.get().forward(&mut self.batch(graph, step.key, tasks, &plan.operands))?;
            if reuses {
                self.reuse.after(graph, plan, step, &self.values)?;
            }
        }
        Ok(())
    }
}
