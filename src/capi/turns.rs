//! Calls on one handle take turns. A callback never waits for its turn: the call ahead of it may be the one that it
//! was called from, or an update that is waiting for the callback's graph.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, TryLockError};

use crate::error::{Error, ErrorKind, Result};
use crate::locks::lock;

thread_local! {
    static CALLBACKS_RUNNING: Cell<usize> = const { Cell::new(0) };
}

/// Runs the caller's function, which cannot unwind.
pub(super) fn call_back<R>(callback: impl FnOnce() -> R) -> R {
    CALLBACKS_RUNNING.set(CALLBACKS_RUNNING.get() + 1);
    let result = callback();
    CALLBACKS_RUNNING.set(CALLBACKS_RUNNING.get().saturating_sub(1));
    result
}

pub(super) fn take_turn<'a, T>(what: &str, handle: &'a Mutex<T>) -> Result<MutexGuard<'a, T>> {
    match handle.try_lock() {
        Ok(turn) => Ok(turn),
        Err(TryLockError::WouldBlock) if CALLBACKS_RUNNING.get() > 0 => {
            let cause = format_args!("the {what} is in use by another call, which a callback cannot wait for");
            Err(Error::new(ErrorKind::InvalidState, cause))
        }
        Err(_) => Ok(lock(handle)),
    }
}
