//! Functions that `rten_vecmath` lacks, or gives only to an absolute error.
//!
//! Those on one value work in double precision and never branch, so that the compiler vectorises a loop over lanes.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LOG2_E, PI};

use super::group::Group;
use super::simd::{Simd, Vector};
use crate::backend::rule::Real;

/// Adding this rounds a double to a whole number, which is left in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// Beyond this angle, two doubles hold too few digits of pi.
const LARGEST_REDUCIBLE: f32 = 1e6;
/// How far the gamma function's recurrence moves an argument, so that Stirling's series is exact enough.
const GAMMA_SHIFT: u8 = 8;

/// A power series with the given coefficients, lowest first.
#[inline(always)]
fn series<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    // The even and the odd powers are summed apart, which halves the chain of dependent steps.
    let (square, mut sums) = (x * x, [0.0; 2]);
    for power in (0..N).rev() {
        sums[power % 2] =
            if power + 2 < N { sums[power % 2] * square + coefficients[power] } else { coefficients[power] };
    }
    sums[0] + x * sums[1]
}

#[inline(always)]
fn vector_series<S: Simd, const N: usize>(x: Vector<S>, coefficients: [f32; N]) -> Vector<S> {
    Group([x]).polynomial(coefficients).0[0]
}

/// The logarithm of an `x` that is neither negative nor denormal.
#[inline(always)]
fn ln(x: f64) -> f64 {
    // x = mantissa * 2^exponent, with the mantissa from sqrt(1/2) to sqrt(2).
    let (lowest, one) = (FRAC_1_SQRT_2.to_bits(), 1f64.to_bits());
    let bits = x.to_bits().wrapping_add(one - lowest);
    let exponent = f64::from_bits(ROUNDER.to_bits() | bits >> FRACTION_BITS) - (ROUNDER + 1023.0);
    let mantissa = f64::from_bits((bits & ((1 << FRACTION_BITS) - 1)) + lowest);
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let atanh = s * series(s * s, [1., 1. / 3., 1. / 5., 1. / 7., 1. / 9., 1. / 11., 1. / 13., 1. / 15., 1. / 17.]);
    let regular = if x == 0.0 { f64::NEG_INFINITY } else { exponent * LN_2 + 2.0 * atanh };
    if x < f64::INFINITY { regular } else { x }
}

#[inline(always)]
fn exp(x: f64) -> f32 {
    let x = x.clamp(-110.0, 110.0);
    let rounded = x * LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * LN_2;
    let power_of_two = f64::from_bits((rounded.to_bits() << FRACTION_BITS).wrapping_add(1f64.to_bits()));
    let terms = [1., 1., 1. / 2., 1. / 6., 1. / 24., 1. / 120., 1. / 720., 1. / 5040., 1. / 40320.];
    (series(rest, terms) * power_of_two) as f32
}

/// With the special cases of C's `powf`.
#[inline(always)]
fn pow_of_one(x: f32, y: f32) -> f32 {
    let exponent = f64::from(y) * ln(f64::from(x.abs()));
    let size = exp(if (y == 0.0) | (x.abs() == 1.0) { 0.0 } else { exponent });
    let (is_whole, is_even) = (y.floor() == y, (0.5 * y).floor() == 0.5 * y);
    let signed = if is_whole & !is_even { size.copysign(x) } else { size };
    if !is_whole & (x < 0.0) & (x > f32::NEG_INFINITY) { f32::NAN } else { signed }
}

/// The sine from -pi/2 to pi/2.
#[inline(always)]
fn small_sin(x: f64) -> f64 {
    x * series(x * x, [1., -1. / 6., 1. / 120., -1. / 5040., 1. / 362_880., -1. / 39_916_800., 1. / 6_227_020_800.])
}

/// The sine of `x + phase * pi`.
#[inline(always)]
fn shifted_sin(x: f32, phase: f64) -> f32 {
    // The first has few enough digits to be multiplied exactly, and the second holds what it lacks of pi.
    const PI_PARTS: [f64; 2] = [6_746_518_852.0 / 2_147_483_648.0, 1.215_420_101_301_238_4e-10];
    let rounded = f64::from(x) * FRAC_1_PI + phase + ROUNDER;
    let half_turns = rounded - ROUNDER - phase;
    let sine = small_sin(f64::from(x) - half_turns * PI_PARTS[0] - half_turns * PI_PARTS[1]);
    f64::from_bits(sine.to_bits() ^ rounded.to_bits() << 63) as f32
}

#[inline(always)]
fn wave<S: Simd>(x: Vector<S>, phase: f64, of_any_angle: fn(f32) -> f32) -> Vector<S> {
    let usual = x.map_lanes(
        #[inline(always)]
        |x| shifted_sin(x, phase),
    );
    if !x.abs().any_above(LARGEST_REDUCIBLE) {
        return usual;
    }
    usual.zip_lanes(x, |usual, x| if x.abs() > LARGEST_REDUCIBLE { of_any_angle(x) } else { usual })
}

#[inline(always)]
pub fn sin<S: Simd>(x: Vector<S>) -> Vector<S> {
    wave(x, 0.0, f32::sin)
}

#[inline(always)]
pub fn cos<S: Simd>(x: Vector<S>) -> Vector<S> {
    wave(x, 0.5, f32::cos)
}

#[inline(always)]
pub fn atan<S: Simd>(x: Vector<S>) -> Vector<S> {
    // Abramowitz and Stegun, 4.4.49.
    const TERMS: [f32; 9] = [
        1.0,
        -0.333_331_47,
        0.199_935_51,
        -0.142_089,
        0.106_562_64,
        -0.075_289_64,
        0.042_909_615,
        -0.016_165_737,
        0.002_866_225_7,
    ];
    let (one, quarter_turn) = (x.constant(1.0), x.constant(std::f32::consts::FRAC_PI_2));
    let is_small = x.abs().at_most(one);
    let reduced = x.or_else(is_small, one / x);
    let angle = reduced * vector_series(reduced * reduced, TERMS);
    angle.or_else(is_small, quarter_turn.or_else(one.at_most(x), -quarter_turn) - angle)
}

#[inline(always)]
pub fn erf<S: Simd>(x: Vector<S>) -> Vector<S> {
    const TERMS: [f32; 8] = [1., -1. / 3., 1. / 10., -1. / 42., 1. / 216., -1. / 1320., 1. / 9360., -1. / 75600.];
    let near_zero = x * x.constant(FRAC_2_SQRT_PI as f32) * vector_series(x * x, TERMS);
    near_zero.or_else(x.abs().at_most(x.constant(0.75)), x.rough_erf())
}

/// An argument of the gamma function, reflected to `1 - x` if it is negative and then moved up.
struct Shifted {
    argument: f64,
    /// The product of the arguments passed on the way, and its derivative.
    product: f64,
    slope: f64,
    /// How far `x` is from the nearest whole number.
    fraction: f64,
}

impl Shifted {
    #[inline(always)]
    fn new(x: f32) -> Self {
        let mut argument = if x < 0.0 { 1.0 - f64::from(x) } else { f64::from(x.abs()) };
        let (mut product, mut slope) = (1.0, 0.0);
        for _ in 0..GAMMA_SHIFT {
            (product, slope, argument) = (product * argument, slope * argument + product, argument + 1.0);
        }
        Self { argument, product, slope, fraction: f64::from(x - x.round_ties_even()) }
    }
}

/// The logarithm of the absolute value of the gamma function.
#[inline(always)]
fn ln_gamma_of_one(x: f32) -> f32 {
    const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;
    let Shifted { argument, product, fraction, .. } = Shifted::new(x);
    let inverse = 1.0 / argument;
    let tail = inverse
        * series(inverse * inverse, [1. / 12., -1. / 360., 1. / 1260., -1. / 1680., 1. / 1188., -691. / 360_360.]);
    let stirling = (argument - 0.5) * ln(argument) - argument + HALF_LN_TAU + tail;
    let reflection = PI / small_sin(PI * fraction.abs());
    let value = (stirling - ln(if x < 0.0 { product * reflection } else { product })) as f32;
    let value = if x < 0.0 { -value } else { value };
    let value = if (x == 1.0) | (x == 2.0) { 0.0 } else { value };
    if x.is_infinite() { f32::INFINITY } else { value }
}

/// The derivative of `ln_gamma`.
#[inline(always)]
fn digamma_of_one(x: f32) -> f32 {
    let Shifted { argument, product, slope, fraction } = Shifted::new(x);
    let inverse = 1.0 / argument;
    let square = inverse * inverse;
    let tail = square * series(square, [1. / 12., -1. / 120., 1. / 252., -1. / 240., 1. / 132., -691. / 32760.]);
    let value = ln(argument) - 0.5 * inverse - tail - slope / product;
    let reflection = PI * small_sin(PI * (0.5 - fraction.abs())) / small_sin(PI * fraction);
    let value = if x < 0.0 { value - reflection } else { value } as f32;
    if x == f32::INFINITY { x } else { value }
}

/// A function passed by its name would be called through a wrapper that is neither inlined nor vectorised.
macro_rules! lane_by_lane {
    ($($name:ident($first:ident $(, $other:ident)?) = $lanes:ident($function:ident);)*) => {$(
        #[inline(always)]
        pub fn $name<S: Simd>($first: Vector<S> $(, $other: Vector<S>)?) -> Vector<S> {
            $first.$lanes($($other,)? #[inline(always)] |$first $(, $other)?| $function($first $(, $other)?))
        }
    )*};
}

lane_by_lane! {
    pow(x, y) = zip_lanes(pow_of_one);
    ln_gamma(x) = map_lanes(ln_gamma_of_one);
    digamma(x) = map_lanes(digamma_of_one);
}
