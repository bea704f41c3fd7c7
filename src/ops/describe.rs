//! What a node is, for printing and debugging.

use super::{Builder, Op};
use crate::error::Result;
use crate::graph::{Expr, NodeId, Role};

/// Where a node comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeInfo {
    /// The operation that added it, such as `tanh`.
    pub operation: &'static str,
    /// Whether it is one of the steps that the operation takes before its last.
    pub is_inner: bool,
    /// Whether it is a parameter or a lookup that passes its gradient on to a model.
    pub feeds_model: bool,
}

/// One of the user's calls.
pub(super) struct Call {
    /// The number of nodes after it.
    pub end: NodeId,
    pub name: &'static str,
}

impl Builder {
    /// Where a node comes from.
    pub fn describe(&self, expr: Expr) -> Result<NodeInfo> {
        self.nodes.resolve(expr).map(|id| self.info(id))
    }

    pub(crate) fn info(&self, id: NodeId) -> NodeInfo {
        let ((operation, last), node) = (self.call_of(id), &self.nodes[id]);
        let reads_model = node.role == Role::Alias || node.runs() && matches!(self.keys[node.key].op, Op::Lookup(_));
        NodeInfo { operation, is_inner: last != id, feeds_model: reads_model && node.needs_gradient }
    }

    /// The name and the last node of the call that added a node.
    pub(crate) fn call_of(&self, id: NodeId) -> (&'static str, NodeId) {
        let later = &self.calls[self.calls.partition_point(|call| call.end <= id)..];
        // Of nested calls that end together, the outermost is recorded last.
        let call = later.iter().take_while(|call| call.end == later[0].end).last();
        call.map_or(("", id), |call| (call.name, call.end - 1))
    }

    /// The nodes that a node reads, in order. They may be inner steps of its own operation.
    pub fn arguments(&self, expr: Expr) -> Result<impl Iterator<Item = Expr>> {
        Ok(self.nodes.args_of(self.nodes.resolve(expr)?).iter().filter_map(|&arg| self.expr_at(arg as usize)))
    }

    /// The high half of the expressions for new nodes. It changes with each clear, and whenever nodes are taken back.
    pub fn stamp(&self) -> u32 {
        self.nodes.stamp()
    }
}
