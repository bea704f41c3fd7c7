//! Element-wise arithmetic. Along each axis and the batch, the arguments' sizes must be equal or 1.

use super::Builder;
use super::map::Formula;
use crate::backend::Term;
use crate::error::{Result, ensure};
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

    /// `x` plus a vector with as many rows, which is added to every column.
    pub fn colwise_add(&mut self, x: Expr, column: Expr) -> Result<Expr> {
        self.build("colwise_add", &[x, column], |b| {
            let (rows, shape) = (b.shape_ref(x)?.rows(), b.shape_ref(column)?);
            ensure!(shape.is_vector() && shape.rows() == rows, "it takes a vector of {rows} rows");
            b.add(x, column)
        })
    }

    /// The smaller of each pair of values, or NaN if either is. In a tie, `y` gets the gradient.
    pub fn min(&mut self, x: Expr, y: Expr) -> Result<Expr> {
        self.elementwise("min", &[x, y], |x| choose(x[0], x[1], x[1].at_most(x[0])))
    }

    /// The larger of each pair of values, or NaN if either is. In a tie, `y` gets the gradient.
    pub fn max(&mut self, x: Expr, y: Expr) -> Result<Expr> {
        self.elementwise("max", &[x, y], |x| choose(x[0], x[1], x[0].at_most(x[1])))
    }

    /// The smallest of several tensors, element by element. In a tie, the last gets the gradient.
    pub fn min_of(&mut self, xs: &[Expr]) -> Result<Expr> {
        self.extreme("min_of", xs, Self::min)
    }

    /// The largest of several tensors, element by element. In a tie, the last gets the gradient.
    pub fn max_of(&mut self, xs: &[Expr]) -> Result<Expr> {
        self.extreme("max_of", xs, Self::max)
    }

    fn extreme(
        &mut self,
        name: &'static str,
        xs: &[Expr],
        of_two: fn(&mut Self, Expr, Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        self.build(name, xs, |b| {
            ensure!(!xs.is_empty(), "there is nothing to compare");
            b.shape_ref(xs[0])?;
            xs[1..].iter().try_fold(xs[0], |best, &x| of_two(b, best, x))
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

    /// `x * x * x`.
    pub fn cube(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("cube", &[x], |x| x[0] * x[0] * x[0])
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

    /// The error function.
    pub fn erf(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("erf", &[x], |x| x[0].erf())
    }

    /// The logarithm of the absolute value of the gamma function.
    pub fn lgamma(&mut self, x: Expr) -> Result<Expr> {
        self.elementwise("lgamma", &[x], |x| x[0].ln_gamma())
    }

    /// A formula of `x` and a number. The number is an operand, so nodes that differ only in it share a batch.
    pub(super) fn with_scalar(&mut self, name: &'static str, x: Expr, scalar: f32, formula: Formula) -> Result<Expr> {
        self.build(name, &[x], |b| {
            let scalar = b.number(scalar)?;
            b.map(&[x, scalar], formula)
        })
    }
}

/// `y` where it wins or is NaN, otherwise `x`.
fn choose<'a>(x: Term<'a>, y: Term<'a>, y_wins: Term<'a>) -> Term<'a> {
    (y.equals(y) - y_wins).select(x, y)
}
