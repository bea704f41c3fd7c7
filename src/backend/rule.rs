//! The arithmetic of the trainers, written once over whatever a backend computes with.

use std::ops::{Add, Div, Mul, Sub};

use super::Addr;

/// The most values of state that a rule keeps for each weight.
pub(crate) const MAX_MOMENTS: usize = 2;

/// A number, or a vector of them.
pub(crate) trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn constant(self, value: f32) -> Self;
    fn sqrt(self) -> Self;
    /// `self * factor + addend`.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// Zero in place of a denormal, on which many processors are slow.
    fn flushed(self) -> Self;
}

/// One step of a trainer. `rate` already includes any correction that depends on the step's number.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    Sgd { rate: f32 },
    Adam { rate: f32, beta1: f32, beta2: f32, epsilon: f32 },
}

impl Rule {
    /// How many values of state the rule keeps for each weight.
    #[inline(always)]
    pub fn moments(self) -> usize {
        match self {
            Self::Sgd { .. } => 0,
            Self::Adam { .. } => 2,
        }
    }

    /// Returns the new weight, and advances the moments.
    #[inline(always)]
    pub fn apply<R: Real>(self, weight: R, gradient: R, moments: &mut [R; MAX_MOMENTS]) -> R {
        match self {
            Self::Sgd { rate } => gradient.mul_add(weight.constant(-rate), weight),
            Self::Adam { rate, beta1, beta2, epsilon } => {
                let mean = running_mean(moments[0], gradient, beta1);
                let square = running_mean(moments[1], gradient * gradient, beta2);
                *moments = [mean, square];
                (mean / (square.sqrt() + weight.constant(epsilon))).mul_add(weight.constant(-rate), weight)
            }
        }
    }
}

#[inline(always)]
fn running_mean<R: Real>(mean: R, sample: R, decay: f32) -> R {
    mean.mul_add(mean.constant(decay), sample * mean.constant(1.0 - decay)).flushed()
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub rule: Rule,
    /// Multiplies the gradients first, for clipping.
    pub gradient_scale: f32,
}

/// A run of weights with what belongs to them: a whole parameter, or a row of a table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct UpdateSpan {
    pub weights: Addr,
    pub gradients: Addr,
    pub moments: [Addr; MAX_MOMENTS],
    /// Receives the weights as they were, unless it is null.
    pub previous: Addr,
    pub len: usize,
}
