//! Trigonometric and hyperbolic functions, and their inverses.

use std::f32::consts::LN_2;

use super::Builder;
use crate::backend::Term;
use crate::error::Result;
use crate::graph::Expr;

/// From here on, `sqrt(x * x + 1)` and `sqrt(x * x - 1)` are both `x`.
const LARGE: f32 = 1e9;

impl Builder {
    /// The sine.
    pub fn sin(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("sin", &[x], |x| x[0].sin())
    }

    /// The cosine.
    pub fn cos(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("cos", &[x], |x| x[0].cos())
    }

    /// The tangent.
    pub fn tan(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("tan", &[x], |x| {
            let tan = x[0].sin() / x[0].cos();
            tan.with_slopes(&[(x[0], 1.0 + tan * tan)])
        })
    }

    /// The inverse sine.
    pub fn asin(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("asin", &[x], |x| {
            let cos = one_less_square(x[0]).sqrt();
            (x[0] / cos).atan().with_slopes(&[(x[0], 1.0 / cos)])
        })
    }

    /// The inverse cosine.
    pub fn acos(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("acos", &[x], |x| {
            let half = ((1.0 - x[0]) / (1.0 + x[0])).sqrt().atan();
            (half + half).with_slopes(&[(x[0], -1.0 / one_less_square(x[0]).sqrt())])
        })
    }

    /// The inverse tangent.
    pub fn atan(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("atan", &[x], |x| x[0].atan())
    }

    /// The hyperbolic sine.
    pub fn sinh(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("sinh", &[x], |x| sinh(x[0]).with_slopes(&[(x[0], cosh(x[0]))]))
    }

    /// The hyperbolic cosine.
    pub fn cosh(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("cosh", &[x], |x| cosh(x[0]).with_slopes(&[(x[0], sinh(x[0]))]))
    }

    /// The inverse hyperbolic sine.
    pub fn asinh(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("asinh", &[x], |x| {
            let (size, square) = (x[0].abs(), x[0] * x[0]);
            let root = size.at_most(size.constant(LARGE)).select((1.0 + square).sqrt(), size);
            ln_1p_of_sum(size, square / (1.0 + root)).negated_as(x[0]).with_slopes(&[(x[0], 1.0 / root)])
        })
    }

    /// The inverse hyperbolic cosine.
    pub fn acosh(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("acosh", &[x], |x| {
            let root = (x[0] - 1.0).sqrt() * (x[0] + 1.0).sqrt();
            ln_1p_of_sum(x[0] - 1.0, root).with_slopes(&[(x[0], 1.0 / root)])
        })
    }

    /// The inverse hyperbolic tangent.
    pub fn atanh(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("atanh", &[x], |x| {
            let size = x[0].abs();
            let value = 0.5 * ((size + size) / (1.0 - size)).ln_1p();
            value.negated_as(x[0]).with_slopes(&[(x[0], 1.0 / one_less_square(x[0]))])
        })
    }
}

/// `1 - x * x`, without the cancellation near 1.
fn one_less_square(x: Term<'_>) -> Term<'_> {
    (1.0 - x) * (1.0 + x)
}

/// It goes through `exp(|x| / 2)`, since `exp(|x|)` overflows before the result does.
fn cosh(x: Term<'_>) -> Term<'_> {
    let root = (0.5 * x.abs()).exp();
    let half = 0.5 * root * root;
    half + 0.25 / half
}

fn sinh(x: Term<'_>) -> Term<'_> {
    x.tanh() * cosh(x)
}

/// `ln(1 + x + twin)`, for a `twin` that approaches `x` as that grows, and may overflow on the way.
fn ln_1p_of_sum<'a>(x: Term<'a>, twin: Term<'a>) -> Term<'a> {
    let is_large = x.constant(LARGE).at_most(x);
    is_large.select(x, x + twin).ln_1p() + is_large * LN_2
}
