//! Trainers: one pass for the gradient's norm, and one that clips, updates, decays and clears.

#![allow(unsafe_code)]

mod average;
mod file;
mod method;
mod ranks;
mod trained;

pub use average::{Average, Averaging};
pub use method::{Method, TrainerOptions};
use trained::Trained;

use super::Model;
use crate::backend::{Buffer, Update, UpdateSpan};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::fallible::TryGrow;
use crate::locks::lock;

/// What a trainer counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Progress {
    /// The updates made.
    pub updates: u64,
    /// What `updates` was at the last restart. Adam's bias correction counts from there.
    pub restarted_at: u64,
    /// The updates made with `cyclical` on.
    pub cycle_position: u64,
    /// The updates whose gradient was clipped.
    pub clips: u64,
}

/// Changes a model's parameters by their gradients, those added after the trainer was made included.
pub struct Trainer {
    options: TrainerOptions,
    model: Model,
    method: Method,
    progress: Progress,
    averaging: Option<Averaging>,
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
            progress: Progress::default(),
            averaging: None,
            trained: Vec::new(),
            spans: Vec::new(),
        }
    }

    /// A trainer for the same model, with a copy of all the state.
    pub fn try_clone(&self) -> Result<Self> {
        let mut trained = Vec::new();
        self.trained.iter().try_for_each(|next| trained.try_push(next.try_clone(self.method)?))?;
        Ok(Self { model: self.model.clone(), trained, spans: Vec::new(), ..*self })
    }

    /// The method that it was made with.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The settings of the next update.
    pub fn options(&self) -> TrainerOptions {
        self.options
    }

    /// Replaces the settings, unless one is out of range.
    pub fn set_options(&mut self, options: TrainerOptions) -> Result<()> {
        self.method.check(&options).map(|()| self.options = options).map_err(|error| error.during("set_options"))
    }

    /// The counts so far.
    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// Replaces the counts. A restart that would lie in the future is forgotten.
    pub fn set_progress(&mut self, progress: Progress) {
        let restarted_at = if progress.restarted_at <= progress.updates { progress.restarted_at } else { 0 };
        self.progress = Progress { restarted_at, ..progress };
    }

    /// Takes one step, clears the gradients, and returns the norm that they had before any clipping.
    ///
    /// A gradient that is not finite is an error. It is cleared, the weights stay as they were, and training can go on.
    /// If the model has joined a `Group`, all the ranks must call this, and it steps by the sum of their gradients.
    pub fn update(&mut self) -> Result<f64> {
        let outcome = self.try_update();
        self.trained.iter_mut().for_each(|trained| trained.leased = None);
        outcome.map_err(|error| error.during("update"))
    }

    /// What clipping would multiply the present gradients by. It is an error if they are not finite.
    pub fn clip_factor(&self) -> Result<f32> {
        let (parameters, store) = (self.model.parameters()?, self.model.store());
        let _locks = (store.read(), store.lock_gradients());
        let trainable = parameters.iter().filter(|parameter| parameter.is_trainable());
        let norm = trainable.map(|parameter| parameter.locked_squared_gradient_norm()).sum::<Result<f64>>()?.sqrt();
        if !norm.is_finite() {
            return Err(
                Error::new(ErrorKind::NotFinite, format_args!("the gradient's norm is {norm}")).during("clip_factor")
            );
        }
        Ok(self.clipped(norm).unwrap_or(1.0))
    }

    /// Forgets the moments, and starts Adam's bias correction again. The cycle and the moving average go on.
    pub fn restart(&mut self) -> Result<()> {
        for trained in &self.trained {
            trained.moments.iter().try_for_each(|moment| trained.zero(moment))?;
        }
        self.progress.restarted_at = self.progress.updates;
        Ok(())
    }

    /// How many of the model's `parameters` it has state for: those that there were at the last update or load.
    pub fn parameter_count(&self) -> usize {
        self.trained.len()
    }

    /// A copy of some state of the parameter at `position`, or nothing if the trainer has none yet.
    pub fn state(&self, position: usize, state: TrainerState) -> Result<Option<Vec<f32>>> {
        let Some((trained, buffer)) = self.find(position, state)? else { return Ok(None) };
        let mut values = Vec::new();
        values.try_resize(trained.len(), 0.0)?;
        // SAFETY: the buffer has the parameter's size, and only calls that borrow the trainer mutably write it.
        unsafe { self.model.store().device.0.download(buffer.addr(), &mut values)? };
        Ok(Some(values))
    }

    /// The host's pointer to the same, or null. It stays valid as long as the trainer.
    pub(crate) fn state_pointer(&self, position: usize, state: TrainerState) -> Result<*mut f32> {
        let Some((_, buffer)) = self.find(position, state)? else { return Ok(std::ptr::null_mut()) };
        let pointer = self.model.store().device.0.host_pointer(buffer.addr());
        pointer.ok_or_else(|| Error::invalid("the trainer's state is not in the host's memory"))
    }

    fn find(&self, position: usize, state: TrainerState) -> Result<Option<(&Trained, &Buffer)>> {
        if let TrainerState::Moment(moment) = state {
            ensure!(moment < self.method.moments(), "{:?} has no moment {moment}", self.method);
        }
        Ok(self.trained.get(position).and_then(|trained| Some((trained, trained.buffer(state)?))))
    }

    fn clipped(&self, norm: f64) -> Option<f32> {
        let threshold = f64::from(self.options.clip_threshold);
        (self.options.clipping && norm > threshold).then_some((threshold / norm) as f32)
    }

    fn try_update(&mut self) -> Result<f64> {
        let (model, is_sampled) =
            (self.model.clone(), self.adopt_new_parameters().and_then(|()| self.prepare_sample()));
        let (_values, device) = (model.store().write()?, model.store().device);
        let readiness = is_sampled.clone().and_then(|_| self.restore_weights());
        let norm = match &mut *lock(&model.store().replica) {
            Some(replica) => self.measure_sum(replica, readiness)?,
            None => readiness.and_then(|()| self.measure())?,
        };
        if !norm.is_finite() {
            self.discard_gradients()?;
            let cause =
                format_args!("the gradient's norm is {norm}, so it was discarded and the weights were left alone");
            return Err(Error::new(ErrorKind::NotFinite, cause));
        }
        let rule = self.method.rule(&self.options, self.progress.updates - self.progress.restarted_at);
        let clipped = self.clipped(norm);
        // SAFETY: the spans lie in buffers that `trained` keeps alive, and the lock keeps everyone else out.
        unsafe { device.0.update(&Update { rule, gradient_scale: clipped.unwrap_or(1.0) }, &self.spans)? };
        self.trained.iter_mut().try_for_each(Trained::finish)?;

        let Progress { updates, cycle_position, clips, .. } = &mut self.progress;
        (*updates, *clips) = (updates.saturating_add(1), clips.saturating_add(clipped.is_some().into()));
        if self.options.cyclical {
            self.options.learning_rate = self.options.cycle_rate(*cycle_position);
            *cycle_position = cycle_position.saturating_add(1);
        }
        if is_sampled? {
            self.take_sample()?;
        }
        Ok(norm)
    }

    /// Lists the spans of the update, and returns the norm of their gradient. Needs the write lock.
    fn measure(&mut self) -> Result<f64> {
        self.spans.clear();
        for trained in &mut self.trained {
            trained.prepare(self.method, &self.options, &mut self.spans)?;
        }
        // SAFETY: the spans lie in buffers that `trained` keeps alive, and the lock keeps everyone else out.
        unsafe { self.model.store().device.0.squared_gradient_norm(&self.spans).map(f64::sqrt) }
    }

    /// Needs the write lock.
    fn discard_gradients(&self) -> Result<()> {
        self.trained.iter().try_for_each(|trained| trained.parameter.clear_locked_gradient())
    }

    fn adopt_new_parameters(&mut self) -> Result<()> {
        let new = self.model.parameters_from(self.trained.len())?;
        new.into_iter().try_for_each(|parameter| self.trained.try_push(Trained::new(parameter, self.method)?))
    }
}

/// A tensor that a trainer keeps for each parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrainerState {
    /// One of the method's moments, in the order of DyNet's files.
    Moment(usize),
    /// The moving average.
    Average,
    /// The weights, while the average is in their place.
    KeptWeights,
}
