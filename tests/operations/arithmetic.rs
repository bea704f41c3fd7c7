//! Element-wise arithmetic and activations.

use dynet_rs::{Expr, Graph, Result};

use crate::check::{Row, row};
use crate::common::shape;
use crate::reference::{logistic, tensor, zip};

pub fn unary(name: &'static str, build: fn(&mut Graph, Expr) -> Result<Expr>, function: fn(f64) -> f64) -> [Row; 3] {
    ["1", "3,7X2", "300"]
        .map(|dims| row(name, &format!("{dims} -> {dims}"), move |g, x| build(g, x[0]), move |x| x[0].mapv(function)))
}

pub fn binary(
    name: &'static str,
    build: fn(&mut Graph, Expr, Expr) -> Result<Expr>,
    function: fn(f64, f64) -> f64,
) -> [Row; 11] {
    let shapes = [
        "1X5 1X5 -> 1X5",
        "19 19 -> 19",
        "300X2 1 -> 300X2",
        "3,4X2 3,4 -> 3,4X2",
        "2,1 1,2 -> 2,2",
        "1X2 1,2 -> 1,2X2",
        "17 17,3X2 -> 17,3X2",
        "1,5X3 20,5 -> 20,5X3",
        "2,1,3,1,2 1,2,3,2X2 -> 2,2,3,2,2X2",
        "1 2,2,2,2X2 -> 2,2,2,2X2",
        "2,1,2,1,2,1,2 2,2,1,2,1,2,2 -> 2,2,2,2,2,2,2",
    ];
    shapes.map(|shapes| row(name, shapes, move |g, x| build(g, x[0], x[1]), move |x| zip(&x[0], &x[1], function)))
}

fn elu(x: f64, alpha: f64) -> f64 {
    if x > 0.0 { x } else { alpha * x.exp_m1() }
}

pub fn rows() -> Vec<Row> {
    let positive = |row: Row| row.within(0.3, 2.0);
    let mut rows = vec![
        row("pow", "3,1 1 -> 3", |g, x| g.pow(x[0], x[1]), |x| zip(&x[0], &x[1], f64::powf)).within(0.3, 2.0),
        row("constant", "-> 2,3X2", |g, _| g.constant(shape("2,3X2"), 2.5), |_| tensor(shape("2,3X2"), vec![2.5; 12])),
        row("cmult", "5X2 -> 5X2", |g, x| g.cmult(x[0], x[0]), |x| &x[0] * &x[0]),
        row("nobackprop", "3X2 -> 3X2", |g, x| g.nobackprop(x[0]), |x| x[0].clone()).with_gradient_of(|x| &x[0] * 0.0),
    ];
    rows.extend(binary("add", |g, x, y| g.add(x, y), |x, y| x + y));
    rows.extend(binary("subtract", |g, x, y| g.subtract(x, y), |x, y| x - y));
    rows.extend(binary("cmult", |g, x, y| g.cmult(x, y), |x, y| x * y));
    rows.extend(binary("cdiv", |g, x, y| g.cdiv(x, y), |x, y| x / y).map(positive));
    rows.extend(binary("pow", |g, x, y| g.pow(x, y), f64::powf).map(positive));
    rows.extend(unary("negate", |g, x| g.negate(x), |x| -x));
    rows.extend(unary("add_scalar", |g, x| g.add_scalar(x, 1.5), |x| x + 1.5));
    rows.extend(unary("subtract_from_scalar", |g, x| g.subtract_from_scalar(1.5, x), |x| 1.5 - x));
    rows.extend(unary("scale", |g, x| g.scale(x, -2.5), |x| x * -2.5));
    rows.extend(unary("divide_by_scalar", |g, x| g.divide_by_scalar(x, 3.0), |x| x / 3.0));
    rows.extend(unary("square", |g, x| g.square(x), |x| x * x));
    rows.extend(unary("sqrt", |g, x| g.sqrt(x), f64::sqrt).map(positive));
    rows.extend(unary("abs", |g, x| g.abs(x), f64::abs));
    rows.extend(unary("exp", |g, x| g.exp(x), f64::exp));
    rows.extend(unary("log", |g, x| g.log(x), f64::ln).map(positive));
    rows.extend(unary("tanh", |g, x| g.tanh(x), f64::tanh));
    rows.extend(unary("logistic", |g, x| g.logistic(x), logistic));
    rows.extend(unary("rectify", |g, x| g.rectify(x), |x| x.max(0.0)));
    rows.extend(unary("elu", |g, x| g.elu(x, 2.0), |x| elu(x, 2.0)));
    rows.extend(unary("elu", |g, x| g.elu(x, 2.0), |x| x).map(|row| row.within(100.0, 200.0)));
    rows.extend(unary("selu", |g, x| g.selu(x), |x| 1.050_700_987_355_480_5 * elu(x, 1.673_263_242_354_377_2)));
    rows.extend(unary("silu", |g, x| g.silu(x, 2.0), |x| x * logistic(2.0 * x)));
    rows.extend(unary("softsign", |g, x| g.softsign(x), |x| x / (1.0 + x.abs())));
    rows
}
