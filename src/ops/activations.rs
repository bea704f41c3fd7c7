//! Activation functions.

use super::Builder;
use crate::backend::Term;
use crate::error::Result;
use crate::graph::Expr;

impl Builder {
    /// The hyperbolic tangent.
    pub fn tanh(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("tanh", &[x], |x| x[0].tanh())
    }

    /// `1 / (1 + exp(-x))`.
    pub fn logistic(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("logistic", &[x], |x| x[0].logistic())
    }

    /// `max(x, 0)`.
    pub fn rectify(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("rectify", &[x], |x| {
            let zero = x[0].constant(0.0);
            x[0].at_most(zero).select(zero, x[0])
        })
    }

    /// `x` where it is positive, otherwise `alpha * (exp(x) - 1)`.
    pub fn elu(&mut self, x: Expr, alpha: f32) -> Result<Expr> {
        self.with_scalar("elu", x, alpha, |x| elu(x[0], x[1]))
    }

    /// The scaled ELU of self-normalising networks.
    pub fn selu(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("selu", &[x], |x| 1.050_701 * elu(x[0], x[0].constant(1.673_263_2)))
    }

    /// `x * logistic(beta * x)`.
    pub fn silu(&mut self, x: Expr, beta: f32) -> Result<Expr> {
        self.with_scalar("silu", x, beta, |x| x[0] * (x[0] * x[1]).logistic())
    }

    /// `x / (1 + |x|)`.
    pub fn softsign(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("softsign", &[x], |x| x[0] / (1.0 + x[0].abs()))
    }
}

fn elu<'a>(x: Term<'a>, alpha: Term<'a>) -> Term<'a> {
    let zero = x.constant(0.0);
    let is_low = x.at_most(zero);
    // The branch not taken must stay finite, or its zero gradient becomes a NaN.
    is_low.select(alpha * (is_low.select(x, zero).exp() - 1.0), x)
}
