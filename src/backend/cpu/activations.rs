//! The functions that networks spend most time in, with half the instructions that `rten_vecmath` takes.
//!
//! The coefficients are minimax fits of the relative error.

use super::intrinsics::exp_by_scaling;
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

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub fn exp(self) -> Self {
        let small = exp_by_scaling(
            self,
            #[inline(always)]
            |x| x.polynomial(EXP),
        );
        if let Some(value) = small { value } else { self.general_exp() }
    }

    #[inline(always)]
    pub fn logistic(self) -> Self {
        let one = self.constant(1.0);
        one / (one + (-self).exp())
    }

    #[inline(always)]
    pub fn tanh(self) -> Self {
        let (square, one) = (self * self, self.constant(1.0));
        let ratio = self * square.polynomial(TANH[0]) / square.polynomial(TANH[1]);
        let value = self.or_else(self.constant(TANH_SATURATES * TANH_SATURATES).at_most(square), ratio);
        one.or_else(one.at_most(value), (-one).or_else(value.at_most(-one), value))
    }

    /// The coefficients are lowest first.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.constant(coefficients[N - 1]);
        for power in (0..N - 1).rev() {
            sum = sum.mul_add(self, self.constant(coefficients[power]));
        }
        sum
    }
}
