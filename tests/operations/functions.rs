//! Trigonometric and special functions, comparisons, rounding and the flow of gradients.

use crate::arithmetic::{binary, unary};
use crate::check::{Row, row};
use crate::common::shape;
use crate::reference::{Tensor, logistic, tensor, zip};

fn fold(xs: &[Tensor], function: fn(f64, f64) -> f64) -> Tensor {
    xs[1..].iter().fold(xs[0].clone(), |best, x| zip(&best, x, function))
}

pub fn rows() -> Vec<Row> {
    let inside = |row: Row| row.within(-0.9, 0.9);
    let times = |factor: f64| move |row: Row| row.with_gradient_of(move |x| &x[0] * factor);
    let mut rows = vec![
        row("zeros", "-> 3X2", |g, _| g.zeros(shape("3X2")), |_| tensor(shape("3X2"), vec![0.0; 6])),
        row("ones", "-> 2,2", |g, _| g.ones(shape("2,2")), |_| tensor(shape("2,2"), vec![1.0; 4])),
        row("pow", "20 -> 20", |g, x| g.scalar_input(3.0).and_then(|y| g.pow(x[0], y)), |x| x[0].powi(3)),
    ];
    for shapes in ["3,4 3 -> 3,4", "3,4X2 3,1 -> 3,4X2", "17,2,2 17X3 -> 17,2,2X3"] {
        rows.push(row("colwise_add", shapes, |g, x| g.colwise_add(x[0], x[1]), |x| &x[0] + &x[1]));
    }
    for shapes in ["3 -> 3", "2,9 2,9X3 1 2,9 -> 2,9X3", &format!("{} -> 2", "2 ".repeat(15))] {
        rows.push(row("min_of", shapes, |g, x| g.min_of(x), |x| fold(x, f64::min)));
        rows.push(row("max_of", shapes, |g, x| g.max_of(x), |x| fold(x, f64::max)));
    }
    rows.extend(binary("min", |g, x, y| g.min(x, y), f64::min));
    rows.extend(binary("max", |g, x, y| g.max(x, y), f64::max));
    rows.extend(unary("cube", |g, x| g.cube(x), |x| x.powi(3)));
    rows.extend(unary("erf", |g, x| g.erf(x), libm::erf));
    rows.extend(unary("lgamma", |g, x| g.lgamma(x), libm::lgamma).map(|row| row.within(0.1, 12.0)));
    rows.extend(unary("lgamma", |g, x| g.lgamma(x), libm::lgamma).map(|row| row.within(-3.9, -3.1)));
    rows.extend(unary("log_sigmoid", |g, x| g.log_sigmoid(x), |x| logistic(x).ln()));
    rows.extend(unary("sin", |g, x| g.sin(x), f64::sin));
    rows.extend(unary("cos", |g, x| g.cos(x), f64::cos));
    rows.extend(unary("tan", |g, x| g.tan(x), f64::tan));
    rows.extend(unary("asin", |g, x| g.asin(x), f64::asin).map(inside));
    rows.extend(unary("acos", |g, x| g.acos(x), f64::acos).map(inside));
    rows.extend(unary("atan", |g, x| g.atan(x), f64::atan));
    rows.extend(unary("sinh", |g, x| g.sinh(x), f64::sinh));
    rows.extend(unary("cosh", |g, x| g.cosh(x), f64::cosh));
    rows.extend(unary("asinh", |g, x| g.asinh(x), f64::asinh));
    rows.extend(unary("acosh", |g, x| g.acosh(x), f64::acosh).map(|row| row.within(1.1, 5.0)));
    rows.extend(unary("atanh", |g, x| g.atanh(x), f64::atanh).map(inside));
    rows.extend(unary("round", |g, x| g.round(x, true), f64::round).map(times(1.0)));
    rows.extend(unary("round", |g, x| g.round(x, false), f64::round).map(times(0.0)));
    rows.extend(unary("ceil", |g, x| g.ceil(x, true), f64::ceil).map(times(1.0)));
    rows.extend(unary("floor", |g, x| g.floor(x, true), f64::floor).map(times(1.0)));
    rows.extend(unary("flip_gradient", |g, x| g.flip_gradient(x), |x| x).map(times(-1.0)));
    rows.extend(unary("scale_gradient", |g, x| g.scale_gradient(x, 2.5), |x| x).map(times(2.5)));
    rows
}
