//! The training methods and their settings.

use crate::backend::Rule;
use crate::error::{Result, ensure};

/// The rule by which a trainer changes the weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Plain stochastic gradient descent.
    Sgd,
    /// Adam, with its bias correction in the step size.
    Adam,
    /// Plain descent with `cyclical` on.
    CyclicalSgd,
    /// Descent with a velocity, which keeps `beta1` of itself.
    Momentum,
    /// Divides by the root of the sum of the squared gradients.
    Adagrad,
    /// Sets its own step size, from means that keep `beta2` of themselves. It ignores the learning rate.
    Adadelta,
    /// Divides by the root of a mean squared gradient, which keeps `beta2` of itself.
    RmsProp,
    /// Adam, dividing by the largest mean squared gradient so far.
    Amsgrad,
    /// Multiplies each weight by the exponential of its velocity, then scales the magnitudes of each parameter, or
    /// row of a table, to sum to 1.
    ExponentiatedGradient,
    /// Adam, with the weights first losing `learning_rate * weight_decay` of themselves.
    AdamW,
}

/// A trainer's settings, which may change between updates. A method ignores those that it has no use for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct TrainerOptions {
    /// The step size.
    pub learning_rate: f32,
    /// With `clipping`, a gradient whose norm is larger is scaled down to this.
    pub clip_threshold: f32,
    /// The decay of the mean gradient, or the momentum.
    pub beta1: f32,
    /// The decay of the mean squared gradient, which Adadelta and RMSProp call rho.
    pub beta2: f32,
    /// Keeps a division away from zero.
    pub epsilon: f32,
    /// AdamW's decay, which comes on top of a collection's.
    pub weight_decay: f32,
    /// With `cyclical`, the lowest learning rate.
    pub cycle_min: f32,
    /// The highest.
    pub cycle_max: f32,
    /// The updates from the lowest rate to the highest.
    pub cycle_steps: f32,
    /// Each update multiplies the height of the cycle by this.
    pub cycle_gamma: f32,
    /// Whether to clip.
    pub clipping: bool,
    /// Whether an update of a lookup table skips the rows that were not looked up. Weight decay reaches them either way.
    pub sparse_updates: bool,
    /// Whether each update ends by setting `learning_rate` from a triangular cycle.
    pub cyclical: bool,
}

impl Method {
    /// Every method, in the order of their numbers in C.
    pub const ALL: [Self; 10] = [
        Self::Sgd,
        Self::Adam,
        Self::CyclicalSgd,
        Self::Momentum,
        Self::Adagrad,
        Self::Adadelta,
        Self::RmsProp,
        Self::Amsgrad,
        Self::ExponentiatedGradient,
        Self::AdamW,
    ];

    /// DyNet's settings for the method.
    pub fn defaults(self) -> TrainerOptions {
        let (learning_rate, beta2, epsilon) = match self {
            Self::Sgd | Self::ExponentiatedGradient => (0.1, 0.999, 1e-8),
            Self::CyclicalSgd | Self::Momentum => (0.01, 0.999, 1e-8),
            Self::Adagrad | Self::RmsProp => (0.1, 0.95, 1e-20),
            Self::Adadelta => (1.0, 0.95, 1e-6),
            Self::Adam | Self::Amsgrad | Self::AdamW => (0.001, 0.999, 1e-8),
        };
        TrainerOptions {
            learning_rate,
            clip_threshold: 5.0,
            beta1: 0.9,
            beta2,
            epsilon,
            weight_decay: if self == Self::AdamW { 0.01 } else { 0.0 },
            cycle_min: 0.01,
            cycle_max: 0.1,
            cycle_steps: 2000.0,
            cycle_gamma: 1.0,
            clipping: true,
            sparse_updates: true,
            cyclical: self == Self::CyclicalSgd,
        }
    }

    /// How many values of state the method keeps for each weight.
    pub fn moments(self) -> usize {
        self.rule(&self.defaults(), 0).moments()
    }

    fn corrects_bias(self) -> bool {
        matches!(self, Self::Adam | Self::Amsgrad | Self::AdamW)
    }

    /// The rule for the step that follows `steps` earlier ones.
    pub(super) fn rule(self, options: &TrainerOptions, steps: u64) -> Rule {
        let TrainerOptions { learning_rate: mut rate, beta1, beta2, epsilon, .. } = *options;
        if self.corrects_bias() {
            let unbiased = |beta: f32| 1.0 - f64::from(beta).powf(steps as f64 + 1.0);
            rate *= (unbiased(beta2).sqrt() / unbiased(beta1)) as f32;
        }
        match self {
            Self::Sgd | Self::CyclicalSgd => Rule::Sgd { rate },
            Self::Momentum => Rule::Momentum { rate, momentum: beta1 },
            Self::Adagrad => Rule::Adagrad { rate, epsilon },
            Self::Adadelta => Rule::Adadelta { rho: beta2, epsilon },
            Self::RmsProp => Rule::RmsProp { rate, rho: beta2, epsilon },
            Self::Adam | Self::AdamW => Rule::Adam { rate, beta1, beta2, epsilon },
            Self::Amsgrad => Rule::Amsgrad { rate, beta1, beta2, epsilon },
            Self::ExponentiatedGradient => Rule::Exponentiated { rate, momentum: beta1 },
        }
    }

    /// The share of each weight that the method itself takes away at a learning rate.
    pub(super) fn decay(self, options: &TrainerOptions, rate: f32) -> f64 {
        if self == Self::AdamW { f64::from(rate) * f64::from(options.weight_decay) } else { 0.0 }
    }

    pub(super) fn check(self, options: &TrainerOptions) -> Result<()> {
        let TrainerOptions { learning_rate, clip_threshold, epsilon, weight_decay, .. } = *options;
        ensure!(
            !options.clipping || clip_threshold >= 0.0,
            "the clipping threshold must be at least 0, not {clip_threshold}"
        );
        for beta in [options.beta1, options.beta2] {
            ensure!((0.0..=1.0).contains(&beta), "a decay or momentum must be from 0 to 1, not {beta}");
            ensure!(beta < 1.0 || !self.corrects_bias(), "Adam's decays must be below 1");
        }
        ensure!(epsilon > 0.0, "epsilon must be above 0, not {epsilon}");
        ensure!(weight_decay >= 0.0, "the weight decay must be at least 0, not {weight_decay}");
        let rates = [learning_rate, options.cycle_min, options.cycle_max];
        for &rate in &rates[..if options.cyclical { rates.len() } else { 1 }] {
            ensure!(rate.is_finite(), "a learning rate must be finite, not {rate}");
            ensure!(
                self.decay(options, rate) < 1.0,
                "the learning rate {rate} times the weight decay {weight_decay} must be below 1"
            );
        }
        if options.cyclical {
            let TrainerOptions { cycle_steps: steps, cycle_gamma: gamma, .. } = *options;
            ensure!(steps > 0.0, "a cycle's number of steps must be above 0, not {steps}");
            ensure!((0.0..=1.0).contains(&gamma), "a cycle's gamma must be from 0 to 1, not {gamma}");
        }
        Ok(())
    }
}

impl TrainerOptions {
    /// The learning rate at a position in the cycle.
    pub(super) fn cycle_rate(&self, position: u64) -> f32 {
        let [low, high, steps, gamma] =
            [self.cycle_min, self.cycle_max, self.cycle_steps, self.cycle_gamma].map(f64::from);
        let height = 1.0 - (position as f64 / steps % 2.0 - 1.0).abs();
        (low + (high - low) * height * gamma.powf(position as f64)) as f32
    }
}
