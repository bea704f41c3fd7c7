//! Trainers.

use std::ffi::{c_char, c_void};
use std::io;
use std::sync::Mutex;

use super::arguments::{choice, free_handle, into_handle, put, put_handle, required};
use super::bytes::{dy_bytes, to_bytes, to_path};
use super::error::{dy_error, status};
use super::model::dy_model;
use super::turns::{call_back, take_turn};
use super::{done, or_default};
use crate::error::{Error, Result};
use crate::model::{Average, Averaging, Method, Progress, Trainer, TrainerOptions, TrainerState};

/// Changes a model's parameters by their gradients. Calls from several threads take turns.
pub struct dy_trainer(Mutex<Trainer>);

/// The rules by which a trainer can change the weights.
#[repr(C)]
#[expect(dead_code, reason = "it names numbers for C")]
pub enum dy_methods {
    /// Plain stochastic gradient descent.
    DY_SGD = 0,
    /// Adam.
    DY_ADAM = 1,
    /// Plain descent with `cyclical` on.
    DY_CYCLICAL_SGD = 2,
    /// Descent with a velocity, which keeps `beta1` of itself.
    DY_MOMENTUM = 3,
    /// Adagrad.
    DY_ADAGRAD = 4,
    /// Adadelta, with `beta2` as rho. It ignores the learning rate.
    DY_ADADELTA = 5,
    /// RMSProp, with `beta2` as rho.
    DY_RMSPROP = 6,
    /// AMSGrad.
    DY_AMSGRAD = 7,
    /// Exponentiated gradient with the momentum `beta1`. The magnitudes of each parameter, or row of a table, sum to 1.
    DY_EXPONENTIATED_GRADIENT = 8,
    /// Adam, with the weights first losing `learning_rate * weight_decay` of themselves.
    DY_ADAMW = 9,
}

fn to_method(method: i32) -> Result<Method> {
    choice("training method", method, &Method::ALL)
}

unsafe fn with_trainer<R>(trainer: *const dy_trainer, body: impl FnOnce(&mut Trainer) -> Result<R>) -> Result<R> {
    body(&mut *take_turn("trainer", &required(trainer)?.0)?)
}

/// Makes a trainer with DyNet's settings for `method`, one of `dy_methods`. It also trains parameters added later.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_new(
    model: *mut dy_model,
    method: i32,
    trainer: *mut *mut dy_trainer,
) -> *mut dy_error {
    status(|| {
        put_handle(trainer, || {
            Ok(into_handle(dy_trainer(Trainer::new(&required(model)?.model, to_method(method)?).into())))
        })
    })
}

/// Frees a trainer. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_free(trainer: *mut dy_trainer) {
    or_default(|| free_handle(trainer));
}

/// Gives the current settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_get_options(
    trainer: *const dy_trainer,
    options: *mut TrainerOptions,
) -> *mut dy_error {
    status(|| put(options, || with_trainer(trainer, |t| Ok(t.options()))))
}

/// Replaces the settings, unless one is out of range.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_set_options(
    trainer: *mut dy_trainer,
    options: *const TrainerOptions,
) -> *mut dy_error {
    status(|| with_trainer(trainer, |t| t.set_options(*required(options)?)))
}

/// Takes one step and clears the gradients. `norm`, unless null, gets their norm before any clipping.
/// A gradient that is not finite is an error: it is cleared, the weights stay as they were, and training can go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_update(trainer: *mut dy_trainer, norm: *mut f64) -> *mut dy_error {
    status(|| {
        with_trainer(trainer, Trainer::update).map(|found| norm.as_mut().into_iter().for_each(|norm| *norm = found))
    })
}

/// Forgets the moments, and starts Adam's bias correction again. The cycle and the moving average go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_restart(trainer: *mut dy_trainer) -> *mut dy_error {
    status(|| with_trainer(trainer, Trainer::restart))
}

/// Makes a trainer for the same model, with a copy of all the state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_clone(trainer: *const dy_trainer, copy: *mut *mut dy_trainer) -> *mut dy_error {
    status(|| put_handle(copy, || with_trainer(trainer, |t| Ok(into_handle(dy_trainer(t.try_clone()?.into()))))))
}

/// Gives the counts so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_get_progress(trainer: *const dy_trainer, progress: *mut Progress) -> *mut dy_error {
    status(|| put(progress, || with_trainer(trainer, |t| Ok(t.progress()))))
}

/// Replaces the counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_set_progress(trainer: *mut dy_trainer, progress: *const Progress) -> *mut dy_error {
    status(|| with_trainer(trainer, |t| done(t.set_progress(*required(progress)?))))
}

/// Gives what clipping would multiply the present gradients by. It is an error if they are not finite.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_clip_factor(trainer: *const dy_trainer, factor: *mut f32) -> *mut dy_error {
    status(|| put(factor, || with_trainer(trainer, |t| t.clip_factor())))
}

/// The ways in which a trainer can average the weights.
#[repr(C)]
pub enum dy_average_kinds {
    /// It keeps no average.
    DY_NO_AVERAGE = 0,
    /// The mean of all the samples.
    DY_CUMULATIVE_AVERAGE = 1,
    /// It starts at 0 and keeps `beta` of itself at each sample.
    DY_EXPONENTIAL_AVERAGE = 2,
}

/// Where a trainer's moving average stands.
#[repr(C)]
pub struct dy_averaging {
    /// One of `dy_average_kinds`.
    pub kind: i32,
    /// The decay of an exponential average.
    pub beta: f32,
    /// The samples taken.
    pub samples: u64,
    /// The weights are sampled after the first update, and then after every so many.
    pub period: u32,
    /// Whether the parameters hold the averages now.
    pub is_swapped: bool,
    /// Whether the last swap kept the weights.
    pub has_weights: bool,
}

impl From<Option<Averaging>> for dy_averaging {
    fn from(averaging: Option<Averaging>) -> Self {
        let Some(Averaging { average, period, samples, is_swapped, has_weights }) = averaging else {
            let kind = dy_average_kinds::DY_NO_AVERAGE as i32;
            return Self { kind, beta: 0.0, samples: 0, period: 1, is_swapped: false, has_weights: false };
        };
        let (kind, beta) = match average {
            Average::Cumulative => (dy_average_kinds::DY_CUMULATIVE_AVERAGE, 0.0),
            Average::Exponential(beta) => (dy_average_kinds::DY_EXPONENTIAL_AVERAGE, beta),
        };
        Self { kind: kind as i32, beta, samples, period: period.get(), is_swapped, has_weights }
    }
}

/// Keeps the mean of the weights, sampled every `period` updates. It must come before the first update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_start_cumulative_average(trainer: *mut dy_trainer, period: u32) -> *mut dy_error {
    status(|| with_trainer(trainer, |t| t.start_average(Average::Cumulative, period)))
}

/// The same for an average that starts at 0 and keeps `beta` of itself at each sample.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_start_exponential_average(
    trainer: *mut dy_trainer,
    beta: f32,
    period: u32,
) -> *mut dy_error {
    status(|| with_trainer(trainer, |t| t.start_average(Average::Exponential(beta), period)))
}

/// Gives the settings and counts of the moving average.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_get_averaging(
    trainer: *const dy_trainer,
    averaging: *mut dy_averaging,
) -> *mut dy_error {
    status(|| put(averaging, || with_trainer(trainer, |t| Ok(t.averaging().into()))))
}

/// Puts the averages in the parameters, unless they are there already. Without `keep_weights`, there is no way back
/// and no more training. `correct_bias` undoes an exponential average's start at 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_swap_to_average(
    trainer: *mut dy_trainer,
    keep_weights: bool,
    correct_bias: bool,
) -> *mut dy_error {
    status(|| with_trainer(trainer, |t| t.swap_to_average(keep_weights, correct_bias)))
}

/// Puts the weights back, if the averages are in their place. An update does this first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_swap_to_weights(trainer: *mut dy_trainer) -> *mut dy_error {
    status(|| with_trainer(trainer, Trainer::swap_to_weights))
}

/// The tensors that a trainer may keep for each parameter.
#[repr(C)]
#[expect(dead_code, reason = "it names numbers for C")]
pub enum dy_trainer_states {
    /// The velocity, Adam's mean gradient, or the squared gradients of Adagrad, Adadelta and RMSProp.
    DY_FIRST_MOMENT = 0,
    /// Adam's mean squared gradient, or Adadelta's mean squared step.
    DY_SECOND_MOMENT = 1,
    /// AMSGrad's largest mean squared gradient.
    DY_THIRD_MOMENT = 2,
    /// The moving average.
    DY_AVERAGE = 3,
    /// The weights, while the average is in their place.
    DY_KEPT_WEIGHTS = 4,
}

fn to_state(state: i32) -> Result<TrainerState> {
    let [first, second, third] = [0, 1, 2].map(TrainerState::Moment);
    choice("kind of trainer state", state, &[first, second, third, TrainerState::Average, TrainerState::KeptWeights])
}

/// How many of the model's parameters it has state for: those that there were at the last update or load.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_param_count(trainer: *const dy_trainer) -> usize {
    or_default(|| with_trainer(trainer, |t| Ok(t.parameter_count())))
}

/// Gives a pointer to one of `dy_trainer_states` for the model's parameter at `position`, or null if there is none yet.
/// It has the parameter's shape and lives as long as the trainer. Accesses through it take no lock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_state_pointer(
    trainer: *mut dy_trainer,
    position: usize,
    state: i32,
    values: *mut *mut f32,
) -> *mut dy_error {
    status(|| put(values, || with_trainer(trainer, |t| t.state_pointer(position, to_state(state)?))))
}

/// Saves the state in DyNet's text format, replacing the file atomically. With the model saved too, training resumes
/// exactly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_save(trainer: *const dy_trainer, path: *const c_char) -> *mut dy_error {
    status(|| with_trainer(trainer, |t| t.save(to_path(path)?)))
}

/// The same in memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_to_bytes(trainer: *const dy_trainer, bytes: *mut *mut dy_bytes) -> *mut dy_error {
    status(|| put_handle(bytes, || with_trainer(trainer, |t| t.to_bytes().map(dy_bytes::export))))
}

/// Loads the state of a trainer with the same method. A failure changes nothing.
/// Parameters are matched by order and size, and any that the file lacks start afresh.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_load(trainer: *mut dy_trainer, path: *const c_char) -> *mut dy_error {
    status(|| with_trainer(trainer, |t| t.load(to_path(path)?)))
}

/// The same from memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_load_bytes(
    trainer: *mut dy_trainer,
    data: *const c_void,
    size: usize,
) -> *mut dy_error {
    status(|| with_trainer(trainer, |t| t.load_bytes(to_bytes(data, size)?)))
}

/// Puts up to `capacity` bytes in `to` and returns their number: 0 at the end, and a negative one on a failure.
pub type dy_read = Option<unsafe extern "C" fn(context: *mut c_void, to: *mut c_char, capacity: usize) -> isize>;

struct Stream(unsafe extern "C" fn(*mut c_void, *mut c_char, usize) -> isize, *mut c_void);

impl io::Read for Stream {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the caller's function is what the header says.
        let len = call_back(|| unsafe { self.0(self.1, to.as_mut_ptr().cast(), to.len()) });
        usize::try_from(len).ok().filter(|&len| len <= to.len()).ok_or_else(|| io::Error::other("the stream failed"))
    }
}

fn to_stream(read: dy_read, context: *mut c_void) -> Result<Stream> {
    read.map(|read| Stream(read, context)).ok_or_else(|| Error::invalid("the function that reads is null"))
}

/// The same from a stream that may go on. If no call of `read` gives more than a line, nothing past the state is
/// taken. Calls on the trainer from `read` are refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_load_stream(
    trainer: *mut dy_trainer,
    read: dy_read,
    context: *mut c_void,
) -> *mut dy_error {
    status(|| with_trainer(trainer, |t| t.load_stream(to_stream(read, context)?)))
}
