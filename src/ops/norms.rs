//! The Euclidean norm, and normalisation.

use super::Builder;
use super::map::ALL_AXES;
use crate::error::{Result, ensure};
use crate::graph::Expr;

/// Sums of squares between these are far from both ends of the range of floats.
const SAFE_SQUARES: [f32; 2] = [1e-30, 1e36];
/// Brings the values behind any other sum into that range. A power of two changes none of their digits.
const RESCALING: f32 = (1u128 << 75) as f32;
const LAYER_NORM_EPSILON: f32 = 1e-8;

impl Builder {
    /// The Euclidean norm of each batch element. Where it is 0, so is its gradient.
    pub fn l2_norm(&mut self, x: Expr) -> Result<Expr> {
        self.build("l2_norm", &[x], |b| {
            let one = b.number(1.0)?;
            b.root_mean_square(x, ALL_AXES, one)
        })
    }

    /// `gain * (x - mean) / (deviation + 1e-8) + bias`, with the mean and the standard deviation of all the values of
    /// each batch element. The three arguments broadcast.
    pub fn layer_norm(&mut self, x: Expr, gain: Expr, bias: Expr) -> Result<Expr> {
        self.build("layer_norm", &[x, gain, bias], |b| {
            let count = b.number(b.shape_ref(x)?.element_size() as f32)?;
            let centred = b.centred(x, ALL_AXES, count)?;
            let deviation = b.root_mean_square(centred, ALL_AXES, count)?;
            b.map(&[centred, deviation, gain, bias], |x| x[2] * (x[0] / (x[1] + LAYER_NORM_EPSILON)) + x[3])
        })
    }

    /// Each batch element of `weights`, scaled to have the Euclidean norm `gain`, which is one value.
    pub fn weight_norm(&mut self, weights: Expr, gain: Expr) -> Result<Expr> {
        self.build("weight_norm", &[weights, gain], |b| {
            ensure!(b.shape_ref(gain)?.element_size() == 1, "the gain must be a scalar");
            let norm = b.l2_norm(weights)?;
            let scaled = b.map(&[weights, norm, gain], |x| x[0] / x[1] * x[2])?;
            b.reshape_if_needed(scaled, b.shape(weights)?.with_batch(b.shape(scaled)?.batch())?)
        })
    }

    /// `sqrt(sum(x * x) / count)` over `axes`, also where the squares are too large or too small for a float.
    pub(super) fn root_mean_square(&mut self, x: Expr, axes: u8, count: Expr) -> Result<Expr> {
        let fixed = self.nobackprop(x)?;
        let trial = self.map_and_sum(&[fixed], axes, |x| x[0] * x[0])?;
        let factor = self.map(&[trial], |x| {
            let [is_small, is_not_large] = SAFE_SQUARES.map(|limit| x[0].at_most(x[0].constant(limit)));
            let [up, same, down] = [RESCALING, 1.0, 1.0 / RESCALING].map(|factor| x[0].constant(factor));
            is_small.select(up, is_not_large.select(same, down))
        })?;
        let spread = self.with_axes_of(factor, x, axes)?;
        let squares = self.map_and_sum(&[x, spread], axes, |x| (x[0] * x[1]) * (x[0] * x[1]))?;
        self.map(&[squares, count, factor], |x| {
            let (mean, zero) = (x[0] / x[1], x[0].constant(0.0));
            let root = mean.sqrt();
            root.with_slopes(&[(mean, root.equals(zero).select(zero, 0.5 / root))]) / x[2]
        })
    }
}
