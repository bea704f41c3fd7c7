//! Trainers: one pass for the gradient's norm, and one that clips, updates and clears.

#![allow(unsafe_code)]

use super::Model;
use crate::backend::{Addr, Buffer, MAX_MOMENTS, Rule, Update, UpdateSpan};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::fallible::TryGrow;
use crate::weights::{Parameter, lock};

/// The rule by which a trainer changes the weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Plain stochastic gradient descent.
    Sgd,
    /// Adam, with its bias correction in the step size.
    Adam,
}

/// A trainer's settings, which may change between updates. A method ignores those that it has no use for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct TrainerOptions {
    /// The step size.
    pub learning_rate: f32,
    /// With `clipping`, a gradient whose norm is larger is scaled down to this.
    pub clip_threshold: f32,
    /// The decay of the mean gradient.
    pub beta1: f32,
    /// The decay of the mean squared gradient.
    pub beta2: f32,
    /// Keeps a division away from zero.
    pub epsilon: f32,
    /// Whether to clip.
    pub clipping: bool,
    /// Whether an update of a lookup table skips the rows that were not looked up.
    pub sparse_updates: bool,
}

impl Method {
    /// DyNet's settings for the method.
    pub fn defaults(self) -> TrainerOptions {
        let learning_rate = match self {
            Self::Sgd => 0.1,
            Self::Adam => 0.001,
        };
        TrainerOptions {
            learning_rate,
            clip_threshold: 5.0,
            beta1: 0.9,
            beta2: 0.999,
            epsilon: 1e-8,
            clipping: true,
            sparse_updates: true,
        }
    }

    /// The rule for the step that follows `steps` earlier ones.
    fn rule(self, options: &TrainerOptions, steps: u64) -> Rule {
        let TrainerOptions { learning_rate: rate, beta1, beta2, epsilon, .. } = *options;
        let unbiased = |beta: f32| 1.0 - f64::from(beta).powf(steps as f64 + 1.0);
        match self {
            Self::Sgd => Rule::Sgd { rate },
            Self::Adam => {
                Rule::Adam { rate: rate * (unbiased(beta2).sqrt() / unbiased(beta1)) as f32, beta1, beta2, epsilon }
            }
        }
    }
}

impl TrainerOptions {
    fn check(&self) -> Result<()> {
        ensure!(self.learning_rate.is_finite(), "the learning rate must be finite, not {}", self.learning_rate);
        ensure!(
            !self.clipping || self.clip_threshold >= 0.0,
            "the clipping threshold must be at least 0, not {}",
            self.clip_threshold
        );
        for beta in [self.beta1, self.beta2] {
            ensure!((0.0..1.0).contains(&beta), "a decay must be at least 0 and below 1, not {beta}");
        }
        ensure!(self.epsilon > 0.0, "epsilon must be above 0, not {}", self.epsilon);
        Ok(())
    }
}

/// A parameter with the state that the method keeps for it.
struct Trained {
    parameter: Parameter,
    moments: Vec<Buffer>,
    /// Room for the old values during an update, while a graph still reads them.
    leased: Option<Buffer>,
}

/// Changes a model's parameters by their gradients, those added after the trainer was made included.
pub struct Trainer {
    options: TrainerOptions,
    model: Model,
    method: Method,
    steps: u64,
    trained: Vec<Trained>,
    spans: Vec<UpdateSpan>,
}

impl Trainer {
    /// A trainer with the method's default settings.
    pub fn new(model: &Model, method: Method) -> Self {
        Self {
            options: method.defaults(),
            model: model.clone(),
            method,
            steps: 0,
            trained: Vec::new(),
            spans: Vec::new(),
        }
    }

    /// The settings of the next update.
    pub fn options(&self) -> TrainerOptions {
        self.options
    }

    /// Replaces the settings, unless one is out of range.
    pub fn set_options(&mut self, options: TrainerOptions) -> Result<()> {
        options.check().map(|()| self.options = options).map_err(|error| error.during("set_options"))
    }

    /// Takes one step, clears the gradients, and returns the norm that they had before any clipping.
    ///
    /// A gradient that is not finite is an error. It is cleared, the weights stay as they were, and training can go on.
    pub fn update(&mut self) -> Result<f64> {
        let outcome = self.try_update();
        self.trained.iter_mut().for_each(|trained| trained.leased = None);
        outcome.map_err(|error| error.during("update"))
    }

    /// Forgets the moments and the number of steps taken.
    pub fn restart(&mut self) {
        self.steps = 0;
        self.trained.clear();
    }

    fn try_update(&mut self) -> Result<f64> {
        let rule = self.method.rule(&self.options, self.steps);
        self.adopt_new_parameters(rule)?;
        let (_values, device) = (self.model.store().write()?, self.model.store().device);
        self.spans.clear();
        for trained in &mut self.trained {
            trained.prepare(self.options.sparse_updates, &mut self.spans)?;
        }

        // SAFETY: the spans lie in buffers that `trained` keeps alive, and the lock keeps everyone else out.
        let norm = unsafe { device.0.squared_gradient_norm(&self.spans)? }.sqrt();
        if !norm.is_finite() {
            self.trained.iter().try_for_each(|trained| trained.parameter.clear_locked_gradient())?;
            let cause =
                format_args!("the gradient's norm is {norm}, so it was discarded and the weights were left alone");
            return Err(Error::new(ErrorKind::NotFinite, cause));
        }
        let threshold = if self.options.clipping { f64::from(self.options.clip_threshold) } else { f64::INFINITY };
        let gradient_scale = if norm > threshold { (threshold / norm) as f32 } else { 1.0 };
        // SAFETY: as above.
        unsafe { device.0.update(&Update { rule, gradient_scale }, &self.spans)? };

        for Trained { parameter, leased, .. } in &mut self.trained {
            lock(&parameter.0.touched).clear();
            leased.take().into_iter().for_each(|saved| parameter.end_lease(saved));
        }
        self.steps += 1;
        Ok(norm)
    }

    fn adopt_new_parameters(&mut self, rule: Rule) -> Result<()> {
        for parameter in self.model.parameters_from(self.trained.len())? {
            let buffer = |_| Buffer::new(parameter.0.store.device, parameter.shape().size());
            let moments = (0..rule.moments()).map(buffer).collect::<Result<_>>()?;
            self.trained.try_push(Trained { parameter, moments, leased: None })?;
        }
        Ok(())
    }
}

impl Trained {
    /// Lists the weights to update. Needs the write lock.
    fn prepare(&mut self, is_sparse: bool, spans: &mut Vec<UpdateSpan>) -> Result<()> {
        let (parameter, weights) = (&self.parameter, &self.parameter.0);
        if !parameter.is_trainable() {
            let is_touched = lock(&weights.touched).any();
            return if is_touched { parameter.clear_locked_gradient() } else { Ok(()) };
        }
        let span = |start: usize, len, previous| UpdateSpan {
            weights: weights.values().plus(start),
            gradients: weights.gradients().plus(start),
            moments: std::array::from_fn::<_, MAX_MOMENTS, _>(|i| {
                self.moments.get(i).map_or(Addr::NULL, |moment| moment.addr().plus(start))
            }),
            previous,
            len,
        };
        let touched = lock(&weights.touched);
        match parameter.row_shape() {
            Some(row) if is_sparse && !touched.is_whole => {
                parameter.save_for_lease()?;
                spans.try_extend(touched.rows().map(|index| span(index * row.size(), row.size(), Addr::NULL)))
            }
            _ => {
                self.leased = parameter.room_for_lease()?;
                spans.try_push(span(0, parameter.shape().size(), self.leased.as_ref().map_or(Addr::NULL, Buffer::addr)))
            }
        }
    }
}
