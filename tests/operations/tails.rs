//! Functions and their derivatives over the whole range of floats, to a relative error, on every instruction set.

use std::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_2};

use dynet_rs::{Expr, Graph, Result, Shape};

use crate::common::{Random, gradient, values};
use crate::reference::logistic;

const TOLERANCE: f64 = 1.5e-6;
/// Results smaller than this are compared as if they were this large.
const FLOOR: f64 = 1e-30;

type Function = fn(f64) -> f64;
type Case = (&'static str, fn(&mut Graph, Expr) -> Result<Expr>, Function, Function);

/// Every magnitude, the edges of domains, the zeros of the waves and the special values, with both signs.
fn arguments() -> Vec<f32> {
    let mut random = Random(7);
    let mut list = vec![0.0, 0.5, 1.0, 2.0, 2.5, 89.0, 8_388_609.0, 1e10, f32::MAX, f32::INFINITY, f32::NAN];
    list.extend([0.5f32, 1.0, 2.0].into_iter().flat_map(|edge| [edge.next_down(), edge.next_up()]));
    list.extend([1.0, 2.0, 3.0, 161.0, 20_001.0, 600_000.0].map(|quarters| (quarters * FRAC_PI_2) as f32));
    list.extend((-120..128).map(|power| 2f32.powi(power) * random.between(1.0, 2.0)));
    list.extend((0..600).map(|_| random.between(-5.0, 7.0).exp2()));
    list.iter().flat_map(|&x| [x, -x]).collect()
}

fn agrees(found: f32, expected: f64, tolerance: f64) -> bool {
    let is_close = expected.is_finite() && (f64::from(found) - expected).abs() <= tolerance * expected.abs().max(FLOOR);
    is_close || found == expected as f32 || (found.is_nan() && expected.is_nan())
}

fn bell(x: f64) -> f64 {
    logistic(x) * logistic(-x)
}

/// `x * factor`, where the factor vanishes faster than `x` grows.
fn fading(x: f64, factor: f64) -> f64 {
    if factor == 0.0 { 0.0 } else { x * factor }
}

fn digamma(x: f64) -> f64 {
    let to_pole = if x > 0.0 { x } else { (x - x.round()).abs() };
    let step = (to_pole.log2().floor() - 11.0).exp2();
    let difference = |step: f64| (libm::lgamma(x + step) - libm::lgamma(x - step)) / (2.0 * step);
    if (-100.0..f64::INFINITY).contains(&x) {
        (4.0 * difference(step) - difference(2.0 * step)) / 3.0
    } else {
        f64::NAN
    }
}

#[rustfmt::skip]
const CASES: [Case; 28] = [
    ("sqrt", |g, x| g.sqrt(x), f64::sqrt, |x| 0.5 / x.sqrt()),
    ("exp", |g, x| g.exp(x), f64::exp, f64::exp),
    ("log", |g, x| g.log(x), f64::ln, f64::recip),
    ("abs", |g, x| g.abs(x), f64::abs, |x| x / x.abs()),
    ("cube", |g, x| g.cube(x), |x| x * x * x, |x| 3.0 * x * x),
    ("erf", |g, x| g.erf(x), libm::erf, |x| FRAC_2_SQRT_PI * (-f64::from((x * x) as f32)).exp()),
    ("lgamma", |g, x| g.lgamma(x), libm::lgamma, digamma),
    ("sin", |g, x| g.sin(x), f64::sin, f64::cos),
    ("cos", |g, x| g.cos(x), f64::cos, |x| -x.sin()),
    ("tan", |g, x| g.tan(x), f64::tan, |x| x.cos().powi(-2)),
    ("asin", |g, x| g.asin(x), f64::asin, |x| (1.0 - x * x).sqrt().recip()),
    ("acos", |g, x| g.acos(x), f64::acos, |x| -(1.0 - x * x).sqrt().recip()),
    ("atan", |g, x| g.atan(x), f64::atan, |x| (1.0 + x * x).recip()),
    ("sinh", |g, x| g.sinh(x), f64::sinh, f64::cosh),
    ("cosh", |g, x| g.cosh(x), f64::cosh, f64::sinh),
    ("tanh", |g, x| g.tanh(x), f64::tanh, |x| x.cosh().powi(-2)),
    ("asinh", |g, x| g.asinh(x), libm::asinh, |x| x.hypot(1.0).recip()),
    ("acosh", |g, x| g.acosh(x), f64::acosh, |x| ((x - 1.0).sqrt() * (x + 1.0).sqrt()).recip()),
    ("atanh", |g, x| g.atanh(x), libm::atanh, |x| (1.0 - x * x).recip()),
    ("logistic", |g, x| g.logistic(x), logistic, bell),
    ("log_sigmoid", |g, x| g.log_sigmoid(x), |x| x.min(0.0) - (-x.abs()).exp().ln_1p(), |x| logistic(-x)),
    ("rectify", |g, x| g.rectify(x), |x| if x < 0.0 { 0.0 } else { x }, |x| f64::from(x > 0.0)),
    ("elu", |g, x| g.elu(x, 2.0), |x| if x > 0.0 { x } else { 2.0 * x.exp_m1() }, |x| if x > 0.0 { 1.0 } else { 2.0 * x.exp() }),
    ("silu", |g, x| g.silu(x, 1.0), |x| fading(x, logistic(x)), |x| logistic(x) + fading(x, bell(x))),
    ("softsign", |g, x| g.softsign(x), |x| x.signum() / (1.0 + x.abs().recip()), |x| (1.0 + x.abs()).powi(-2)),
    ("round", |g, x| g.round(x, true), f64::round, |_| 1.0),
    ("ceil", |g, x| g.ceil(x, true), f64::ceil, |_| 1.0),
    ("floor", |g, x| g.floor(x, true), f64::floor, |_| 1.0),
];

#[test]
fn functions_of_one_argument() -> Result<()> {
    let (arguments, mut faults) = (arguments(), Vec::new());
    for device in crate::common::devices() {
        for (name, build, function, derivative) in CASES {
            let g = &mut Graph::on(device);
            let x = g.input(Shape::new(&[arguments.len()])?, &arguments)?;
            let y = build(g, x)?;
            g.backward_from(y, &vec![1.0; arguments.len()])?;
            for ((&x, y), slope) in arguments.iter().zip(values(g, y)).zip(gradient(g, x)) {
                let [right_y, right_slope] = [function, derivative].map(|function| function(x.into()));
                // The slope of SiLU crosses zero, as a sum of two terms that do not.
                let tolerance =
                    if name == "silu" && (-2.0..-1.0).contains(&x) { 1e-7 / right_slope.abs() } else { 0.0 };
                let has_slope = !right_y.is_nan() && !right_slope.is_nan();
                if !agrees(y, right_y, TOLERANCE) || (has_slope && !agrees(slope, right_slope, TOLERANCE + tolerance)) {
                    faults
                        .push(format!("{name}({x:e}) on {device}: {y:e}, {slope:e}, not {right_y:e}, {right_slope:e}"));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

#[test]
fn functions_of_two_arguments() -> Result<()> {
    type Case = (&'static str, fn(&mut Graph, Expr, Expr) -> Result<Expr>, fn(f64, f64) -> f64);
    let cases: [Case; 3] = [
        ("pow", |g, x, y| g.pow(x, y), f64::powf),
        ("min", |g, x, y| g.min(x, y), |x, y| if x.is_nan() || y.is_nan() { f64::NAN } else { x.min(y) }),
        ("max", |g, x, y| g.max(x, y), |x, y| if x.is_nan() || y.is_nan() { f64::NAN } else { x.max(y) }),
    ];
    let (xs, sizes) = (arguments(), [0.0, 0.5, 1.0, 2.0, 3.0, 17.3, 8_388_609.0, 1e20, f32::INFINITY, f32::NAN]);
    let ys: Vec<_> = sizes.into_iter().flat_map(|y| [y, -y]).collect();
    for device in crate::common::devices() {
        for (name, build, function) in cases {
            let g = &mut Graph::on(device);
            let (x, y) = (g.input(Shape::new(&[xs.len()])?, &xs)?, g.input(Shape::new(&[1, ys.len()])?, &ys)?);
            let result = build(g, x, y)?;
            for (at, found) in values(g, result).into_iter().enumerate() {
                let (x, y) = (xs[at % xs.len()], ys[at / xs.len()]);
                assert!(
                    agrees(found, function(x.into(), y.into()), 1e-7),
                    "{name}({x:e}, {y:e}) on {device} is {found:e}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn norms_of_huge_and_tiny_values() -> Result<()> {
    for power in (-120..=124).step_by(4) {
        let (g, unit) = (&mut Graph::new()?, 2f32.powi(power));
        let x = g.input(Shape::new(&[2])?, &[3.0 * unit, -4.0 * unit])?;
        let cases = [(g.l2_norm(x)?, 5.0, [0.6, -0.8]), (g.std_elems(x)?, 3.5, [0.5, -0.5])];
        for (result, value, slopes) in cases {
            g.backward(result)?;
            assert_eq!(values(g, result), [value * unit]);
            let found = gradient(g, x);
            assert!((0..2).all(|at| agrees(found[at], slopes[at], TOLERANCE)), "{found:?} at 2^{power}");
        }
    }
    Ok(())
}

#[test]
fn a_long_sum_keeps_its_digits() -> Result<()> {
    let g = &mut Graph::new()?;
    let tenths = g.constant(Shape::new(&[1 << 22])?, 0.1)?;
    let mean = g.mean_elems(tenths)?;
    assert!(agrees(values(g, mean)[0], 0.1, TOLERANCE));
    Ok(())
}
