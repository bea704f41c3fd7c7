//! Errors, and the guard that turns them into a status and a message for the calling thread.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::TryReserveError;
use std::ffi::c_char;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::arguments::put_text;
use crate::define::{DYNET_C_ERROR, DYNET_C_OK, DYNET_C_STATUS};

/// This API has no kinds of error, only messages.
#[derive(Clone)]
pub(crate) struct Error(pub Cow<'static, str>);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl From<&'static str> for Error {
    fn from(message: &'static str) -> Self {
        Self(message.into())
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self(message.into())
    }
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        "out of memory".into()
    }
}

macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($message)+).into());
        }
    };
}
pub(crate) use ensure;

const NO_ERROR: Error = Error(Cow::Borrowed("OK"));

thread_local! {
    static LAST_ERROR: RefCell<Error> = const { RefCell::new(NO_ERROR) };
}

/// The body of every export runs inside it.
pub(crate) fn status(body: impl FnOnce() -> Result<()>) -> DYNET_C_STATUS {
    let mut body = Some(body);
    guard(&mut || body.take().map_or(Ok(()), |body| body()))
}

/// It is not generic, so that it is compiled once and not for each export.
#[inline(never)]
fn guard(body: &mut dyn FnMut() -> Result<()>) -> DYNET_C_STATUS {
    // Panics come back as errors, so they need not print. The shared library has a hook of its own.
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| panic::set_hook(Box::new(|_| {})));
    match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return DYNET_C_OK,
        Ok(Err(error)) => remember(error),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            remember(format!("a fault in libdynet_c: {}", cause.unwrap_or_default()).into());
        }
    }
    DYNET_C_ERROR.cast_unsigned()
}

#[cold]
fn remember(error: Error) {
    // A thread that is ending has no message any more.
    _ = LAST_ERROR.try_with(|last| last.replace(error));
}

fn last_error() -> Error {
    LAST_ERROR.try_with(|last| last.borrow().clone()).unwrap_or(NO_ERROR)
}

/// Sets this thread's message back to `OK`.
#[unsafe(no_mangle)]
pub extern "C" fn dynetResetStatus() -> DYNET_C_STATUS {
    status(|| Ok(remember(NO_ERROR)))
}

/// Gives the message of this thread's last failure, or `OK`. A call that succeeds leaves it as it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetMessage(retval: *mut c_char, size: *mut usize) -> DYNET_C_STATUS {
    status(|| put_text(&last_error().0, retval, size))
}
