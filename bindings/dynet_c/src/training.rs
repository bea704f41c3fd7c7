//! Trainers.

use std::mem;
use std::ptr;
use std::sync::{Arc, Mutex};

use crate::arguments::put;
use crate::define::DYNET_C_STATUS;
use crate::engine::{Owned, check, fetch};
use crate::handles::{create, delete, get, lock, object};
use crate::model::dynetParameterCollection_t;
use crate::printing::{Number, print_error};
use crate::status::{Result, status};
use crate::sys::*;

/// Changes a collection's parameters by their gradients. At first it clips a gradient's norm to 5.
#[derive(Clone)]
pub struct dynetTrainer(Arc<Mutex<Trainer>>);
pub type dynetTrainer_t = dynetTrainer;
object!(dynetTrainer, Trainer);

struct Trainer {
    engine: Owned<dy_trainer>,
    /// The counts when the status was last printed.
    reported: dy_trainer_progress,
}

impl Trainer {
    unsafe fn options(&self) -> Result<dy_trainer_options> {
        fetch(|options| dy_trainer_get_options(self.engine.raw(), options))
    }

    unsafe fn set(&self, edit: impl FnOnce(dy_trainer_options) -> dy_trainer_options) -> Result<()> {
        check(dy_trainer_set_options(self.engine.raw(), &edit(self.options()?)))
    }

    unsafe fn restart(&self) -> Result<()> {
        check(dy_trainer_restart(self.engine.raw()))
    }

    unsafe fn clip_at(&self, threshold: f32) -> Result<()> {
        let (clipping, clip_threshold) = if threshold <= 0.0 { (false, 0.0) } else { (true, threshold) };
        self.set(|old| dy_trainer_options { clipping, clip_threshold, ..old })
    }

    unsafe fn print_status(&mut self) -> Result<()> {
        let (rate, now) = (Number(self.options()?.learning_rate), progress(&self.engine)?);
        let before = mem::replace(&mut self.reported, now);
        let (clips, updates) = (now.clips - before.clips, now.updates - before.updates);
        Ok(print_error(&format!("[lr={rate} clips={clips} updates={updates}] ")))
    }
}

unsafe fn progress(trainer: &Owned<dy_trainer>) -> Result<dy_trainer_progress> {
    fetch(|progress| dy_trainer_get_progress(trainer.raw(), progress))
}

fn on_trainer(trainer: *const dynetTrainer, body: impl FnOnce(&mut Trainer) -> Result<()>) -> DYNET_C_STATUS {
    status(|| body(&mut lock(&get(trainer)?.0)))
}

unsafe fn new_trainer(
    model: *const dynetParameterCollection_t,
    method: i32,
    to: *mut *mut dynetTrainer,
    edit: impl FnOnce(dy_trainer_options) -> dy_trainer_options,
) -> DYNET_C_STATUS {
    create(to, || {
        let model = get(model)?;
        let engine = Owned::fetch(|to| dy_trainer_new(model.raw(), method, to))?;
        let trainer = Trainer { reported: progress(&engine)?, engine };
        trainer.set(edit).map(|()| dynetTrainer(Arc::new(trainer.into())))
    })
}

/// Deletes a trainer.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteTrainer(trainer: *mut dynetTrainer_t) -> DYNET_C_STATUS {
    delete(trainer)
}

/// Takes one step and clears the gradients. One that is not finite is an error, and leaves the weights as they were.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetUpdateTrainer(trainer: *mut dynetTrainer_t) -> DYNET_C_STATUS {
    on_trainer(trainer, |trainer| check(dy_trainer_update(trainer.engine.raw(), ptr::null_mut())))
}

/// Forgets the moments, and starts Adam's bias correction again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetRestartTrainer(trainer: *mut dynetTrainer_t) -> DYNET_C_STATUS {
    on_trainer(trainer, |trainer| trainer.restart())
}

/// The same, and sets the learning rate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetRestartTrainerWithLearningRate(trainer: *mut dynetTrainer_t, lr: f32) -> DYNET_C_STATUS {
    on_trainer(trainer, |trainer| {
        trainer.set(|old| dy_trainer_options { learning_rate: lr, ..old }).and_then(|()| trainer.restart())
    })
}

/// Prints to standard error the learning rate, and the clips and updates since the last such call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetPrintTrainerStatus(trainer: *mut dynetTrainer_t) -> DYNET_C_STATUS {
    on_trainer(trainer, |trainer| trainer.print_status())
}

/// Gives the learning rate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetTrainerLearningRate(
    trainer: *const dynetTrainer_t,
    retval: *mut f32,
) -> DYNET_C_STATUS {
    on_trainer(trainer, |trainer| put(retval, || Ok(trainer.options()?.learning_rate)))
}

/// Gives the norm to which gradients are clipped, or 0 if they are not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetTrainerClipThreshold(
    trainer: *const dynetTrainer_t,
    retval: *mut f32,
) -> DYNET_C_STATUS {
    on_trainer(trainer, |trainer| put(retval, || Ok(trainer.options()?.clip_threshold)))
}

/// Sets that norm. 0 or less turns clipping off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetTrainerClipThreshold(trainer: *mut dynetTrainer_t, threshold: f32) -> DYNET_C_STATUS {
    on_trainer(trainer, |trainer| trainer.clip_at(threshold))
}

/// Plain stochastic gradient descent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateSimpleSGDTrainer(
    m: *mut dynetParameterCollection_t,
    learning_rate: f32,
    newobj: *mut *mut dynetTrainer_t,
) -> DYNET_C_STATUS {
    new_trainer(m, DY_SGD, newobj, |old| dy_trainer_options { learning_rate, ..old })
}

/// Descent whose rate rises for `step_size` updates and falls for as many.
/// Each update multiplies the height of that cycle by `gamma`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateCyclicalSGDTrainer(
    m: *mut dynetParameterCollection_t,
    learning_rate_min: f32,
    learning_rate_max: f32,
    step_size: f32,
    gamma: f32,
    newobj: *mut *mut dynetTrainer_t,
) -> DYNET_C_STATUS {
    new_trainer(m, DY_CYCLICAL_SGD, newobj, |old| dy_trainer_options {
        learning_rate: learning_rate_min,
        cycle_min: learning_rate_min,
        cycle_max: learning_rate_max,
        cycle_steps: step_size,
        cycle_gamma: gamma,
        ..old
    })
}

/// Descent with a velocity, which keeps `mom` of itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateMomentumSGDTrainer(
    m: *mut dynetParameterCollection_t,
    learning_rate: f32,
    mom: f32,
    newobj: *mut *mut dynetTrainer_t,
) -> DYNET_C_STATUS {
    new_trainer(m, DY_MOMENTUM, newobj, |old| dy_trainer_options { learning_rate, beta1: mom, ..old })
}

/// Adagrad.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateAdagradTrainer(
    m: *mut dynetParameterCollection_t,
    learning_rate: f32,
    eps: f32,
    newobj: *mut *mut dynetTrainer_t,
) -> DYNET_C_STATUS {
    new_trainer(m, DY_ADAGRAD, newobj, |old| dy_trainer_options { learning_rate, epsilon: eps, ..old })
}

/// Adadelta.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateAdadeltaTrainer(
    m: *mut dynetParameterCollection_t,
    eps: f32,
    rho: f32,
    newobj: *mut *mut dynetTrainer_t,
) -> DYNET_C_STATUS {
    new_trainer(m, DY_ADADELTA, newobj, |old| dy_trainer_options { epsilon: eps, beta2: rho, ..old })
}

/// RMSProp.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateRMSPropTrainer(
    m: *mut dynetParameterCollection_t,
    learning_rate: f32,
    eps: f32,
    rho: f32,
    newobj: *mut *mut dynetTrainer_t,
) -> DYNET_C_STATUS {
    new_trainer(m, DY_RMSPROP, newobj, |old| dy_trainer_options { learning_rate, epsilon: eps, beta2: rho, ..old })
}

/// Adam.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateAdamTrainer(
    m: *mut dynetParameterCollection_t,
    learning_rate: f32,
    beta_1: f32,
    beta_2: f32,
    eps: f32,
    newobj: *mut *mut dynetTrainer_t,
) -> DYNET_C_STATUS {
    new_trainer(m, DY_ADAM, newobj, |old| dy_trainer_options {
        learning_rate,
        beta1: beta_1,
        beta2: beta_2,
        epsilon: eps,
        ..old
    })
}

/// AMSGrad.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateAmsgradTrainer(
    m: *mut dynetParameterCollection_t,
    learning_rate: f32,
    beta_1: f32,
    beta_2: f32,
    eps: f32,
    newobj: *mut *mut dynetTrainer_t,
) -> DYNET_C_STATUS {
    new_trainer(m, DY_AMSGRAD, newobj, |old| dy_trainer_options {
        learning_rate,
        beta1: beta_1,
        beta2: beta_2,
        epsilon: eps,
        ..old
    })
}
