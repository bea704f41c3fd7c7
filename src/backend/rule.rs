//! The arithmetic of the trainers, written once over whatever a backend computes with.

use std::ops::{Add, Div, Mul, Sub};

use super::Addr;

/// The most values of state that a rule keeps for each weight.
pub(crate) const MAX_MOMENTS: usize = 3;

/// A number, or a vector of them.
pub(crate) trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn constant(self, value: f32) -> Self;
    fn sqrt(self) -> Self;
    /// `self * factor + addend`.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn larger(self, other: Self) -> Self;
    /// Zero in place of a denormal, on which many processors are slow.
    fn flushed(self) -> Self;
}

/// One step of a trainer. `rate` already includes any correction that depends on the step's number.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    Sgd {
        rate: f32,
    },
    Momentum {
        rate: f32,
        momentum: f32,
    },
    Adagrad {
        rate: f32,
        epsilon: f32,
    },
    Adadelta {
        rho: f32,
        epsilon: f32,
    },
    RmsProp {
        rate: f32,
        rho: f32,
        epsilon: f32,
    },
    Adam {
        rate: f32,
        beta1: f32,
        beta2: f32,
        epsilon: f32,
    },
    Amsgrad {
        rate: f32,
        beta1: f32,
        beta2: f32,
        epsilon: f32,
    },
    /// Each weight is multiplied by the exponential of its step, and then a span's magnitudes are scaled to sum to 1.
    Exponentiated {
        rate: f32,
        momentum: f32,
    },
}

impl Rule {
    /// How many values of state the rule keeps for each weight.
    #[inline(always)]
    pub fn moments(self) -> usize {
        match self {
            Self::Sgd { .. } => 0,
            Self::Momentum { .. } | Self::Adagrad { .. } | Self::RmsProp { .. } | Self::Exponentiated { .. } => 1,
            Self::Adadelta { .. } | Self::Adam { .. } => 2,
            Self::Amsgrad { .. } => 3,
        }
    }

    /// Gives the rule's arithmetic to `pass`, so that each rule gets a loop with none of the others' code.
    #[inline(always)]
    pub fn run<R: Real>(self, pass: impl Sweep<R>) {
        macro_rules! sweep {
            ($count:literal, $gradient:ident, $moments:ident => $step:expr) => {
                pass.run::<$count>(
                    #[inline(always)]
                    move |$gradient, $moments| $step,
                )
            };
        }
        match self {
            Self::Sgd { rate } => sweep!(0, gradient, _moments => (gradient, -rate)),
            Self::Momentum { rate, momentum } | Self::Exponentiated { rate, momentum } => {
                sweep!(1, gradient, moments => {
                    moments[0] = velocity(moments[0], gradient, rate, momentum);
                    (moments[0], 1.0)
                })
            }
            Self::Adagrad { rate, epsilon } => sweep!(1, gradient, moments => {
                moments[0] = (moments[0] + gradient * gradient).flushed();
                (gradient / (moments[0] + gradient.constant(epsilon)).sqrt(), -rate)
            }),
            Self::Adadelta { rho, epsilon } => sweep!(2, gradient, moments => {
                let epsilon = gradient.constant(epsilon);
                moments[0] = running_mean(moments[0], gradient * gradient, rho);
                let step = gradient * ((moments[1] + epsilon) / (moments[0] + epsilon)).sqrt();
                moments[1] = running_mean(moments[1], step * step, rho);
                (step, -1.0)
            }),
            Self::RmsProp { rate, rho, epsilon } => sweep!(1, gradient, moments => {
                moments[0] = running_mean(moments[0], gradient * gradient, rho);
                (gradient / (moments[0] + gradient.constant(epsilon)).sqrt(), -rate)
            }),
            Self::Adam { rate, beta1, beta2, epsilon } => sweep!(2, gradient, moments => {
                moments[0] = running_mean(moments[0], gradient, beta1);
                moments[1] = running_mean(moments[1], gradient * gradient, beta2);
                (moments[0] / (moments[1].sqrt() + gradient.constant(epsilon)), -rate)
            }),
            Self::Amsgrad { rate, beta1, beta2, epsilon } => sweep!(3, gradient, moments => {
                moments[0] = running_mean(moments[0], gradient, beta1);
                moments[1] = running_mean(moments[1], gradient * gradient, beta2);
                moments[2] = moments[2].larger(moments[1]);
                (moments[0] / (moments[2].sqrt() + gradient.constant(epsilon)), -rate)
            }),
        }
    }
}

/// A backend's loop over the weights.
pub(crate) trait Sweep<R> {
    /// `step` takes a gradient, advances the moments, and returns two factors whose product is the weight's step.
    fn run<const MOMENTS: usize>(self, step: impl Copy + Fn(R, &mut [R; MOMENTS]) -> (R, f32));
}

#[inline(always)]
pub(crate) fn velocity<R: Real>(last: R, gradient: R, rate: f32, momentum: f32) -> R {
    last.mul_add(gradient.constant(momentum), gradient * gradient.constant(-rate)).flushed()
}

#[inline(always)]
fn running_mean<R: Real>(mean: R, sample: R, decay: f32) -> R {
    mean.mul_add(mean.constant(decay), sample * mean.constant(1.0 - decay)).flushed()
}

/// Weight decay within an update.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Decay {
    /// The share of the old weight that is lost.
    pub of_weight: f32,
    /// The share of the step that is lost.
    pub of_step: f32,
}

impl Decay {
    #[inline(always)]
    pub fn is_none(self) -> bool {
        self.of_weight == 0.0 && self.of_step == 0.0
    }

    /// The new weight. The loss joins the step before the weight does, or a small one would be rounded away.
    #[inline(always)]
    pub fn apply<R: Real>(self, weight: R, (direction, size): (R, f32)) -> R {
        let step = direction * weight.constant(size * (1.0 - self.of_step));
        (weight + weight.mul_add(weight.constant(-self.of_weight), step)).flushed()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub rule: Rule,
    /// Multiplies the gradients first, for clipping.
    pub gradient_scale: f32,
}

/// A run of weights with what belongs to them: a whole parameter, or a row of a table.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct UpdateSpan {
    pub weights: Addr,
    pub gradients: Addr,
    pub moments: [Addr; MAX_MOMENTS],
    /// Receives the weights as they were, unless it is null. It starts a cache line.
    pub previous: Addr,
    pub len: usize,
    pub decay: Decay,
}

impl UpdateSpan {
    /// A span that serves only to take the norm of the values at `at`.
    pub fn for_norm(at: Addr, len: usize) -> Self {
        Self { gradients: at, len, ..Self::default() }
    }
}

/// A run of values to multiply.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scaling {
    pub at: Addr,
    pub len: usize,
    pub factor: f32,
}
