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
        self.elementwise("rectify", &[x], |x| x[0].rectify())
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
        self.with_scalar("silu", x, beta, |x| {
            let scaled = x[0] * x[1];
            let gate = scaled.logistic();
            fading(x[0], gate).with_slopes(&[(x[0], gate + fading(scaled, scaled.logistic_slope()))])
        })
    }

    /// `x / (1 + |x|)`.
    pub fn softsign(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("softsign", &[x], |x| {
            let divisor = 1.0 + x[0].abs();
            let value = divisor.equals(divisor.constant(f32::INFINITY)).select(x[0].sign(), x[0] / divisor);
            value.with_slopes(&[(x[0], 1.0 / (divisor * divisor))])
        })
    }

    /// `log(logistic(x))`, also where the logistic function itself is too small for a float.
    pub fn log_sigmoid(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("log_sigmoid", &[x], |x| {
            let value = -((-x[0]).rectify() + (-x[0].abs()).exp().ln_1p());
            value.with_slopes(&[(x[0], (-x[0]).logistic())])
        })
    }
}

fn elu<'a>(x: Term<'a>, alpha: Term<'a>) -> Term<'a> {
    let (is_high, tanh) = (1.0 - x.at_most(x.constant(0.0)), (0.5 * x).tanh());
    // `exp(x) - 1`, without the cancellation near 0.
    let low = (tanh + tanh) / (1.0 - tanh);
    is_high.select(x, alpha * low).with_slopes(&[(x, is_high.select(is_high, alpha * x.exp()))])
}

/// `x * factor`, for a factor that vanishes faster than `x` grows.
fn fading<'a>(x: Term<'a>, factor: Term<'a>) -> Term<'a> {
    factor.select(x * factor, factor)
}
