//! The user's names for nodes, which errors, pictures and traces show.

use std::sync::Arc;

use hashbrown::HashMap;
use rustc_hash::FxBuildHasher;

use super::Graph;
use crate::error::{Error, Result, ensure};
use crate::fallible::check_headroom;
use crate::graph::{Expr, NodeId, Role};
use crate::ops::Builder;

/// The most bytes in a label.
pub const MAX_LABEL: usize = 1024;

/// An entry whose node was reverted stays until its place is labelled again, but its expression is stale.
#[derive(Default)]
pub(super) struct Labels(HashMap<NodeId, (Expr, Arc<str>), FxBuildHasher>);

impl Graph {
    /// Names a node in checks, pictures and traces. Empty text takes the label away.
    pub fn set_label(&mut self, expr: Expr, label: &str) -> Result<()> {
        self.adopt_builder();
        let outcome = self.nodes.resolve(expr).and_then(|node| self.engine.labels.set(node, expr, label));
        outcome.map_err(|error| error.during("set_label"))
    }
}

impl Labels {
    fn set(&mut self, node: NodeId, expr: Expr, label: &str) -> Result<()> {
        ensure!(label.len() <= MAX_LABEL, "a label has at most {MAX_LABEL} bytes, not {}", label.len());
        self.0.try_reserve(1).map_err(|_| Error::OUT_OF_MEMORY)?;
        check_headroom()?;
        self.0.insert(node, (expr, label.into()));
        Ok(())
    }

    #[inline]
    pub fn clear(&mut self) {
        if !self.0.is_empty() {
            *self = Self::default();
        }
    }

    /// The inner steps of an operation take the label of its result.
    pub fn given_to(&self, graph: &Builder, node: NodeId) -> Option<&Arc<str>> {
        let own = |node| self.0.get(&node).filter(|(expr, label)| graph.holds(*expr) && !label.is_empty());
        own(node).or_else(|| own(graph.call_of(node).1)).map(|(_, label)| label)
    }

    /// The same, but a parameter with no label has its name.
    pub fn name_of<'a>(&'a self, graph: &'a Builder, node: NodeId) -> Option<&'a str> {
        let parameter = || (graph.nodes[node].role == Role::Alias).then(|| graph.slots[graph.nodes[node].data].name());
        self.given_to(graph, node).map(|label| &**label).or_else(parameter)
    }
}
