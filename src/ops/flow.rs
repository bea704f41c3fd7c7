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

    /// `x`, with the gradient that flows back through it multiplied by `factor`.
    pub fn scale_gradient(&mut self, x: Expr, factor: f32) -> Result<Expr> {
        self.with_scalar("scale_gradient", x, factor, |x| x[0].with_slopes(&[(x[0], x[1])]))
    }

    /// `x`, with the gradient that flows back through it negated.
    pub fn flip_gradient(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("flip_gradient", &[x], |x| x[0].with_gradient_of(-x[0]))
    }
}
