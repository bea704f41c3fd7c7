//! The backward pass.

use std::mem;
use std::sync::Arc;

use smallvec::SmallVec;

use super::engine::{Engine, State};
use super::{Direction, Graph};
use crate::backend::{Addr, ArenaMark, Block, Command};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::fallible::TryGrow;
use crate::graph::{Expr, NodeId, Role};
use crate::locks::lock;
use crate::ops::{BLOCKS_GRADIENT, Builder, Pass, Task};
use crate::plan::{Effort, Plan};
use crate::weights::Store;

/// What it takes to repeat a backward pass for gradients that it did not keep.
pub(super) struct LastBackward {
    pub root: NodeId,
    seed: Vec<f32>,
}

impl Graph {
    /// Adds the gradient of `loss` to the parameters' gradients, evaluating it first if need be.
    /// It must hold one value, or one for each batch element, which are summed.
    pub fn backward(&mut self, loss: Expr) -> Result<()> {
        self.run("backward", loss, |engine, graph, root, stores| {
            let (shape, mut seed) = (graph.shape_of(root), Vec::new());
            ensure!(shape.element_size() == 1, "the loss must be a scalar");
            graph.check_limit(shape.size() * size_of::<f32>())?;
            seed.try_resize(shape.size(), 1.0)?;
            engine.backward(graph, LastBackward { root, seed }, stores)
        })
    }

    /// The same from any expression, given the gradient of a loss with respect to it.
    pub fn backward_from(&mut self, expr: Expr, gradient: &[f32]) -> Result<()> {
        self.run("backward_from", expr, |engine, graph, root, stores| {
            let (size, mut seed) = (graph.shape_of(root).size(), Vec::new());
            ensure!(gradient.len() == size, "its gradient takes {size} values, not {}", gradient.len());
            seed.try_extend(gradient.iter().copied())?;
            engine.backward(graph, LastBackward { root, seed }, stores)
        })
    }
}

impl Engine {
    fn backward(&mut self, graph: &mut Builder, start: LastBackward, stores: &[Arc<Store>]) -> Result<()> {
        if self.settings.is_inference_only {
            return Err(Error::new(ErrorKind::InvalidState, "the graph is marked as inference-only"));
        }
        self.last_backward = None;
        self.evaluate(graph, start.root)?;
        let is_planned = self.settings.is_planning && !self.settings.is_checking;
        self.propagate(graph, &start, if is_planned { Pass::Planned } else { Pass::Literal })?;
        self.last_backward = Some(start);
        if self.settings.is_checking {
            self.check_gradients(graph)?;
        }
        self.add_to_model(graph, stores).map(|()| self.after_adding_to_model())
    }

    /// Whether anything flowed to a node whose gradient has been kept.
    pub(super) fn has_gradient(&self, node: NodeId) -> bool {
        self.last_backward.as_ref().is_some_and(|last| node <= last.root) && self.gradients.reaches(node)
    }

    /// Makes sure that `node` has a gradient of its own, or would if any flowed there, repeating the last pass if not.
    pub(super) fn keep_gradient(&mut self, graph: &mut Builder, node: NodeId) -> Result<()> {
        let no_pass =
            || Error::new(ErrorKind::InvalidState, "there has been no backward pass since the last full forward");
        let start = self.last_backward.take().ok_or_else(no_pass)?;
        let pass = if graph.nodes[node].needs_gradient { Pass::Literal } else { Pass::Full };
        let outcome = if self.gradients.pass < pass { self.propagate(graph, &start, pass) } else { Ok(()) };
        self.last_backward = Some(start);
        // Half a pass has kept no gradient, so the next call starts again.
        outcome.inspect_err(|_| self.gradients.pass = Pass::Planned)
    }

    /// Computes the nodes' gradients. What the parameters get is left in `list.to_model`.
    fn propagate(&mut self, graph: &mut Builder, start: &LastBackward, pass: Pass) -> Result<()> {
        let mut plan = mem::take(&mut self.plan);
        let outcome = self.plan_backward(graph, start.root, pass, &mut plan).and_then(|()| {
            self.list.clear();
            self.gradients.arena.rewind(ArenaMark::default());
            self.gradients.begin(graph, pass)?;
            self.seed(graph, start.root)?;
            if pass == Pass::Planned { self.emit_planned(graph, &plan) } else { self.emit_literal(graph, start.root) }
        });
        self.plan = plan;
        outcome?;
        self.finish_pass(graph, Direction::Backward, &start.seed)
    }

    /// Leaves a plan that covers the root's ancestors, with every value that the pass will read in place.
    fn plan_backward(&mut self, graph: &mut Builder, root: NodeId, pass: Pass, plan: &mut Plan) -> Result<()> {
        if pass == Pass::Planned && self.plan_is_whole {
            return Ok(());
        }
        let (keep, mut is_ancestor) = (graph.nodes[root].base, Vec::new());
        is_ancestor.try_resize(keep as usize + 1, false)?;
        is_ancestor[keep as usize] = true;
        self.pending.clear();
        for id in (0..=keep).rev() {
            if is_ancestor[id as usize] && graph.nodes[id].runs() {
                self.pending.try_push(id)?;
                graph.nodes.args_of(id).iter().for_each(|&arg| is_ancestor[graph.nodes[arg].base as usize] = true);
            }
        }
        self.pending.reverse();
        self.plan_is_whole = false;
        let effort = if pass == Pass::Planned { Effort::Fuse { keep } } else { Effort::Literal };
        self.planner.plan(graph, &self.pending, effort, plan)?;
        let mut missing = Vec::new();
        let mut nodes =
            plan.tasks.iter().map(|task| task.node).filter(|&id| self.states[id as usize] == State::Missing);
        nodes.try_for_each(|id| missing.try_push(id))?;
        self.restore(graph, missing)
    }

    fn seed(&mut self, graph: &Builder, root: NodeId) -> Result<()> {
        if !self.gradients.wanted(graph, root) {
            return Ok(());
        }
        let (place, shape) = (self.gradients.open(graph, &mut self.list, root)?, graph.shape_of(root));
        let (elements, len) = (0..shape.batch(), shape.element_size());
        let offsets = self.list.table(elements.clone().map(|element| Addr((element * len) as u64)))?;
        let to = self.list.table(elements.map(|element| place.element(element)))?;
        self.list.push(Command::Upload { offsets, to, len })
    }

    fn emit_planned(&mut self, graph: &Builder, plan: &Plan) -> Result<()> {
        let mut live = Vec::new();
        for step in plan.steps.iter().rev() {
            let (mut tasks, mut are_all_live) = (&plan.tasks[step.tasks.range()], true);
            for task in tasks {
                self.gradients.complete(graph, &mut self.list, task.node)?;
                are_all_live &= self.gradients.reaches(task.node);
            }
            // A node outside the loss is left out, since its zero gradient times an infinity would be a NaN.
            if !are_all_live {
                live.clear();
                tasks
                    .iter()
                    .filter(|task| self.gradients.reaches(task.node))
                    .try_for_each(|&task| live.try_push(task))?;
                tasks = &live;
            }
            if !tasks.is_empty() {
                let operands = plan.operands(graph, step);
                self.before_step(graph, Direction::Backward, tasks, operands)?;
                graph.keys[step.key].op.get().backward(&mut self.batch(graph, step.key, tasks, operands))?;
            }
        }
        Ok(())
    }

    fn emit_literal(&mut self, graph: &Builder, root: NodeId) -> Result<()> {
        for id in (0..=root).rev() {
            self.gradients.complete(graph, &mut self.list, id)?;
            let node = &graph.nodes[id];
            match node.role {
                _ if !self.gradients.reaches(id) => {}
                Role::Alias => {}
                Role::View if node.data == BLOCKS_GRADIENT => {}
                Role::View => {
                    let (parent, shape) = (graph.nodes.args_of(id)[0], graph.shape_of(id));
                    let whole = self.gradients.open(graph, &mut self.list, parent)?.at;
                    let (from, to) =
                        (self.gradients.place(graph, id).at, whole.plus(node.offset - graph.nodes[parent].offset));
                    let block = Block::runs(shape.element_size(), shape.batch(), node.stride, node.stride);
                    let add = self.list.copy_one(from, to, true, block)?;
                    self.list.push(add)?;
                }
                _ => {
                    let task = [Task { node: id, operands: node.args }];
                    self.before_step(graph, Direction::Backward, &task, &graph.nodes.args)?;
                    graph.keys[node.key].op.get().backward(&mut self.batch(
                        graph,
                        node.key,
                        &task,
                        &graph.nodes.args,
                    ))?;
                }
            }
        }
        Ok(())
    }

    fn add_to_model(&mut self, graph: &Builder, stores: &[Arc<Store>]) -> Result<()> {
        let mut touched_slots = SmallVec::<usize, 16>::new();
        touched_slots.try_reserve(self.leases.len() + graph.slots.len())?;
        for &(id, _) in self.leases.iter().filter(|&&(id, _)| graph.nodes[id].needs_gradient) {
            if self.gradients.reaches(id) {
                let (slot, from) = (graph.nodes[id].data, self.gradients.place(graph, id).at);
                let (to, block) = (graph.slots[slot].0.gradients(), Block::contiguous(graph.shape_of(id).size()));
                let add = self.list.copy_one(from, to, true, block)?;
                self.list.to_model.try_push(add)?;
                touched_slots.push(slot);
            }
        }
        for slot in 0..graph.slots.len() {
            if self.gradients.complete_slot(graph, &mut self.list, slot)? {
                touched_slots.push(slot);
            }
        }

        let _guards: SmallVec<_, 2> = stores.iter().map(|store| store.lock_gradients()).collect();
        self.execute(|list| &list.to_model, &[])?;
        touched_slots.into_iter().for_each(|slot| lock(&graph.slots[slot].0.touched).is_whole = true);
        for run in self.gradients.touched_rows.chunk_by(|a, b| a.0 == b.0) {
            let mut touched = lock(&graph.slots[run[0].0 as usize].0.touched);
            run.iter().for_each(|&(_, row)| touched.mark(row as usize));
        }
        Ok(())
    }
}
