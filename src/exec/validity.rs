//! Finds where infinities and NaNs arise.

use super::Graph;
use super::engine::{Engine, State};
use crate::error::{Error, ErrorKind, Result};
use crate::fallible::TryGrow;
use crate::graph::{Expr, NodeId};
use crate::host;
use crate::ops::Builder;

/// The operations that give minus infinity by design.
const MASKING: [&str; 1] = ["restricted_log_softmax"];
/// The most arguments or users that an error lists.
const MAX_NEIGHBOURS: usize = 4;

impl Graph {
    /// In checking mode each evaluation applies `check_value` to its new nodes in order, and each backward pass applies
    /// `check_gradients` before it adds anything to the model. Values and gradients can be read after such an error.
    pub fn set_checking(&mut self, is_checking: bool) {
        self.engine.settings.is_checking = is_checking;
    }

    /// Fails if a value, evaluated if need be, holds a NaN or an infinity. Minus infinity passes where it stands for
    /// the logarithm of an impossible event: it comes from an input, a parameter or a restricted log-softmax.
    pub fn check_value(&mut self, expr: Expr) -> Result<()> {
        self.run("check_value", expr, |engine, graph, node, _| {
            engine.evaluate(graph, node)?;
            engine.check_value(graph, node, false)
        })
    }

    /// Fails if the last backward pass gave a parameter a NaN or an infinity. The error names the last node that has
    /// one in its gradient.
    pub fn check_gradients(&mut self) -> Result<()> {
        let Some(last) = self.expr_at(self.node_count().wrapping_sub(1)) else { return Ok(()) };
        self.run("check_gradients", last, |engine, graph, _, _| engine.check_gradients(graph))
    }
}

impl Engine {
    /// Checks what an evaluation has just given values to: `pending`, and the views and parameters from `first` on.
    /// The inner steps of an operation may hold infinities by design.
    #[cold]
    pub(super) fn check_new_values(&mut self, graph: &mut Builder, first: usize) -> Result<()> {
        let mut new = Vec::new();
        let again = self.pending.iter().copied().take_while(|&node| (node as usize) < first);
        again
            .chain(first as NodeId..self.reached as NodeId)
            .filter(|&node| self.states[graph.nodes[node].base as usize] == State::Ready && !graph.info(node).is_inner)
            .try_for_each(|node| new.try_push(node))?;
        new.into_iter().try_for_each(|node| self.check_value(graph, node, true))
    }

    fn check_value(&mut self, graph: &mut Builder, node: NodeId, are_earlier_checked: bool) -> Result<()> {
        let values = self.on_host(graph, node, self.value_place(graph, node))?;
        if host::are_finite(&values) {
            return Ok(());
        }
        if values.iter().all(|&value| value < f32::INFINITY)
            && self.is_masked_by_design(graph, node, are_earlier_checked)?
        {
            self.is_masked.try_grow_to(node as usize + 1, false)?;
            self.is_masked[node as usize] = true;
            return Ok(());
        }
        Err(self.not_finite(graph, node, "value", "which reads", graph.nodes.args_of(node).iter().copied()))
    }

    /// Follows a minus infinity back to the node that it starts at.
    fn is_masked_by_design(
        &mut self,
        graph: &mut Builder,
        mut node: NodeId,
        are_earlier_checked: bool,
    ) -> Result<bool> {
        'upstream: while !MASKING.contains(&graph.call_of(node).0) {
            let args = graph.nodes[node].args;
            for position in args.range() {
                let arg = graph.nodes.args[position];
                self.restore(graph, [arg])?;
                if self.on_host(graph, arg, self.value_place(graph, arg))?.contains(&f32::NEG_INFINITY) {
                    if self.is_masked.get(arg as usize) == Some(&true)
                        || are_earlier_checked && !graph.info(arg).is_inner
                    {
                        return Ok(true);
                    }
                    node = arg;
                    continue 'upstream;
                }
            }
            return Ok(args.len == 0);
        }
        Ok(true)
    }

    #[cold]
    pub(super) fn check_gradients(&mut self, graph: &mut Builder) -> Result<()> {
        let (mut first_seen, count) = (None, graph.nodes.len() as NodeId);
        for node in (0..count).rev() {
            if !graph.nodes[node].needs_gradient {
                continue;
            }
            self.keep_gradient(graph, node)?;
            if self.has_gradient(node)
                && !host::are_finite(&self.on_host(graph, node, self.gradients.place(graph, node))?)
            {
                let origin = *first_seen.get_or_insert(node);
                if graph.info(node).feeds_model {
                    let users = (origin..count).filter(|&user| graph.nodes.args_of(user).contains(&origin));
                    let users = users.filter(|&user| self.has_gradient(user));
                    return Err(self.not_finite(graph, origin, "gradient", "which is read by", users));
                }
            }
        }
        Ok(())
    }

    fn not_finite(
        &self,
        graph: &Builder,
        node: NodeId,
        what: &str,
        relation: &str,
        neighbours: impl Iterator<Item = NodeId>,
    ) -> Error {
        let show = |node| {
            let label = self.labels.name_of(graph, node).map_or_else(String::new, |label| format!(" {label:?}"));
            format!("node {node} {}{label}", graph.shape_of(node))
        };
        let mut cause = format!("NaN or Inf detected in the {what} of {}", show(node));
        for (position, other) in neighbours.take(MAX_NEIGHBOURS).enumerate() {
            let link = if position == 0 { relation } else { "and" };
            cause += &format!(", {link} {} {}", graph.call_of(other).0, show(other));
        }
        Error::new(ErrorKind::NotFinite, cause).during(graph.call_of(node).0).settle()
    }
}
