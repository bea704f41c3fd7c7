//! Operations that change how gradients flow.

use super::Builder;
use crate::error::Result;
use crate::graph::Expr;

/// The `Node::data` of a view that passes no gradient to its parent.
pub(crate) const BLOCKS_GRADIENT: usize = 1;

impl Builder {
    /// `x`, with no gradient flowing back through it.
    pub fn nobackprop(&mut self, x: Expr) -> Result<Expr> {
        self.build("nobackprop", &[x], |b| {
            let view = b.view_within_elements(x, &b.shape(x)?, 0)?;
            let id = b.nodes.resolve(view)?;
            (b.nodes[id].needs_gradient, b.nodes[id].data) = (false, BLOCKS_GRADIENT);
            Ok(view)
        })
    }
}
