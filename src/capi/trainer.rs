//! Trainers.

use std::sync::Mutex;

use super::arguments::{choice, free_handle, into_handle, put, required};
use super::error::{dy_error, status};
use super::model::dy_model;
use super::{done, or_default};
use crate::error::Result;
use crate::model::{Method, Trainer, TrainerOptions};
use crate::weights::lock;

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
}

fn to_method(method: i32) -> Result<Method> {
    choice("training method", method, &[Method::Sgd, Method::Adam])
}

unsafe fn with_trainer<R>(trainer: *const dy_trainer, body: impl FnOnce(&mut Trainer) -> Result<R>) -> Result<R> {
    body(&mut lock(&required(trainer)?.0))
}

/// Makes a trainer with DyNet's settings for `method`, one of `dy_methods`. It also trains parameters added later.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_new(
    model: *mut dy_model,
    method: i32,
    trainer: *mut *mut dy_trainer,
) -> *mut dy_error {
    status(|| {
        put(trainer, || Ok(into_handle(dy_trainer(Trainer::new(&required(model)?.model, to_method(method)?).into()))))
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

/// Forgets the moments and the number of steps taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trainer_restart(trainer: *mut dy_trainer) -> *mut dy_error {
    status(|| with_trainer(trainer, |t| done(t.restart())))
}
