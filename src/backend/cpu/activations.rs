//! The functions that networks spend most time in. They are written for groups, which `rten_vecmath`'s are not.
//!
//! The coefficients are minimax fits of the relative error.

use std::f32::consts::LOG2_E;

use super::group::{Group, each};
use super::intrinsics::scale_at_once;
use super::simd::{Simd, Vector};
use crate::backend::rule::Real;

/// Up to `ln 2 / 2`, the error is 3e-9.
const EXP: [f32; 7] = [1.0, 1.0, 0.499_999_94, 0.166_665_2, 0.041_668_415, 0.008_368_888, 0.001_381_388_7];
/// `tanh(x) / x` as a ratio of polynomials in `x * x`. The error is 2e-8, and 3.3e-7 with rounding.
const TANH: [[f32; 5]; 2] = [
    [1.0, 0.133_839_8, 0.003_498_996_1, 2.066_126_6e-5, 1.341_982_6e-8],
    [1.0, 0.467_173, 0.025_890_207, 3.291_038_7e-4, 7.804_731e-7],
];
/// From here on the nearest float to `tanh` is 1.
const TANH_SATURATES: f32 = 9.0;

/// The first has few enough digits to be multiplied exactly, and the second holds what it lacks of `ln 2`.
const LN_2_PARTS: [f32; 2] = [0.693_145_75, 1.428_606_8e-6];
/// Past this on either side, `exp` is 0 or infinite.
const EXP_SATURATES: f32 = 128.0;
/// Adding this rounds a float to a whole number, and leaves the exponent of 2 to that power in the low bits.
const ROUNDER: f32 = ((3 << 22) + 127) as f32;

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub fn exp(self) -> Self {
        Group([self]).exp().0[0]
    }
}

impl<S: Simd, const N: usize> Group<S, N> {
    /// With `x` as `n * ln 2 + r`, and `r` as small as it can be, it is `exp(r) * 2^n`.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let [log2_e, rounder, half] = self.constants([LOG2_E, ROUNDER, 0.5]);
        let [high, low] = self.constants([-LN_2_PARTS[0], -LN_2_PARTS[1]]);
        let x = each!(self, i => self.0[i].clamped(EXP_SATURATES));
        let rounded = x.mul_add(log2_e, rounder);
        let n = rounded - rounder;
        let small = n.mul_add(low, n.mul_add(high, x)).polynomial(EXP);
        each!(self, i => match scale_at_once(small.0[i], n.0[i]) {
            Some(value) => value,
            // One factor could not reach the denormals, nor pass the largest float.
            None => {
                let first = n.0[i].mul_add(half.0[i], rounder.0[i]);
                small.0[i] * first.low_bits_as_exponent() * (rounded.0[i] - first + rounder.0[i]).low_bits_as_exponent()
            }
        })
    }

    #[inline(always)]
    pub fn logistic(self) -> Self {
        let [one] = self.constants([1.0]);
        one / (one + each!(self, i => -self.0[i]).exp())
    }

    #[inline(always)]
    pub fn tanh(self) -> Self {
        let x = each!(self, i => self.0[i].clamped(TANH_SATURATES));
        let square = x * x;
        let ratio = x * square.polynomial(TANH[0]) / square.polynomial(TANH[1]);
        let saturated = x.0[0].constant(TANH_SATURATES * TANH_SATURATES);
        each!(self, i => x.0[i].or_else(saturated.at_most(square.0[i]), ratio.0[i]).clamped(1.0))
    }

    /// `1 - tanh(x)^2`, without the cancellation.
    #[inline(always)]
    pub fn tanh_slope(self) -> Self {
        let [minus_two, half] = self.constants([-2.0, 0.5]);
        let decay = (each!(self, i => self.0[i].abs()) * minus_two).exp();
        let root = decay.mul_add(half, half);
        decay / (root * root)
    }

    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        each!(self, i => self.0[i].mul_add(factor.0[i], addend.0[i]))
    }

    #[inline(always)]
    fn constants<const COUNT: usize>(self, values: [f32; COUNT]) -> [Self; COUNT] {
        let mut groups = [self; COUNT];
        for (group, value) in groups.iter_mut().zip(values) {
            *group = Self([self.0[0].constant(value); N]);
        }
        groups
    }

    /// The coefficients are lowest first.
    #[inline(always)]
    pub fn polynomial<const COUNT: usize>(self, coefficients: [f32; COUNT]) -> Self {
        let coefficients = self.constants(coefficients);
        let mut sum = coefficients[COUNT - 1];
        for power in (0..COUNT - 1).rev() {
            sum = sum.mul_add(self, coefficients[power]);
        }
        sum
    }
}
