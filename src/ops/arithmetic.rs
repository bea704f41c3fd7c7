//! Element-wise arithmetic. Along each axis and the batch, the arguments' sizes must be equal or 1.

use super::Builder;
use super::map::Formula;
use crate::error::Result;
use crate::graph::Expr;

impl Builder {
    /// `-x`.
    pub fn negate(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("negate", &[x], |x| -x[0])
    }

    /// `x + y`.
    pub fn add(&mut self, x: Expr, y: Expr) -> Result<Expr> {
        self.elementwise("add", &[x, y], |x| x[0] + x[1])
    }

    /// `x - y`.
    pub fn subtract(&mut self, x: Expr, y: Expr) -> Result<Expr> {
        self.elementwise("subtract", &[x, y], |x| x[0] - x[1])
    }

    /// `x * y`, element by element.
    pub fn cmult(&mut self, x: Expr, y: Expr) -> Result<Expr> {
        self.elementwise("cmult", &[x, y], |x| x[0] * x[1])
    }

    /// `x / y`, element by element.
    pub fn cdiv(&mut self, x: Expr, y: Expr) -> Result<Expr> {
        self.elementwise("cdiv", &[x, y], |x| x[0] / x[1])
    }

    /// `x` to the power `y`, element by element. The result loses trailing axes of size 1.
    pub fn pow(&mut self, x: Expr, y: Expr) -> Result<Expr> {
        self.build("pow", &[x, y], |b| {
            let power = b.map(&[x, y], |x| x[0].pow(x[1]))?;
            b.reshape_if_needed(power, b.shape(power)?.trimmed())
        })
    }

    /// `x + addend`.
    pub fn add_scalar(&mut self, x: Expr, addend: f32) -> Result<Expr> {
        self.with_scalar("add_scalar", x, addend, |x| x[0] + x[1])
    }

    /// `minuend - x`.
    pub fn subtract_from_scalar(&mut self, minuend: f32, x: Expr) -> Result<Expr> {
        self.with_scalar("subtract_from_scalar", x, minuend, |x| x[1] - x[0])
    }

    /// `x * factor`.
    pub fn scale(&mut self, x: Expr, factor: f32) -> Result<Expr> {
        self.with_scalar("scale", x, factor, |x| x[0] * x[1])
    }

    /// `x / divisor`.
    pub fn divide_by_scalar(&mut self, x: Expr, divisor: f32) -> Result<Expr> {
        self.with_scalar("divide_by_scalar", x, divisor, |x| x[0] / x[1])
    }

    /// `x * x`.
    pub fn square(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("square", &[x], |x| x[0] * x[0])
    }

    /// The square root.
    pub fn sqrt(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("sqrt", &[x], |x| x[0].sqrt())
    }

    /// The absolute value.
    pub fn abs(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("abs", &[x], |x| x[0].abs())
    }

    /// `e` to the power `x`.
    pub fn exp(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("exp", &[x], |x| x[0].exp())
    }

    /// The natural logarithm.
    pub fn log(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("log", &[x], |x| x[0].ln())
    }

    /// A formula of `x` and a number. The number is an operand, so nodes that differ only in it share a batch.
    pub(super) fn with_scalar(&mut self, name: &'static str, x: Expr, scalar: f32, formula: Formula) -> Result<Expr> {
        self.build(name, &[x], |b| {
            let scalar = b.number(scalar)?;
            b.map(&[x, scalar], formula)
        })
    }
}
