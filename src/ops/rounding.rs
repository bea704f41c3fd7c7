//! Rounding to whole numbers.

use super::Builder;
use super::map::Formula;
use crate::error::Result;
use crate::graph::Expr;

impl Builder {
    /// The nearest whole number, with halves going away from zero. If `straight_through`, the gradient passes
    /// unchanged; otherwise none does.
    pub fn round(&mut self, x: Expr, straight_through: bool) -> Result<Expr> {
        self.rounded("round", x, straight_through, |x| {
            let (size, below) = (x[0].abs(), x[0].abs().floor());
            let nearest = below + size.constant(0.5).at_most(size - below);
            nearest.negated_as(x[0]).with_gradient_of(x[0])
        })
    }

    /// The nearest whole number that is not smaller, with the same choice of gradient.
    pub fn ceil(&mut self, x: Expr, straight_through: bool) -> Result<Expr> {
        self.rounded("ceil", x, straight_through, |x| (-(-x[0]).floor()).with_gradient_of(x[0]))
    }

    /// The nearest whole number that is not larger, with the same choice of gradient.
    pub fn floor(&mut self, x: Expr, straight_through: bool) -> Result<Expr> {
        self.rounded("floor", x, straight_through, |x| x[0].floor().with_gradient_of(x[0]))
    }

    fn rounded(&mut self, name: &'static str, x: Expr, straight_through: bool, formula: Formula) -> Result<Expr> {
        self.build(name, &[x], |b| {
            let x = if straight_through { x } else { b.nobackprop(x)? };
            b.map(&[x], formula)
        })
    }
}
