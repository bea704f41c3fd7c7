//! Errors as C sees them.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::ptr;

use super::arguments::{free_handle, into_handle};
use super::{guard, or_default};
use crate::error::{Error, ErrorKind, Result};
use crate::fallible::check_headroom;

/// What kind of thing went wrong.
#[repr(C)]
#[expect(dead_code, reason = "it names for C the numbers of `ErrorKind`")]
pub enum dy_error_kinds {
    /// Nothing: the error is null.
    DY_OK = 0,
    /// A wrong shape, index, axis, batch size or setting, or a null pointer.
    DY_INVALID_ARGUMENT = 1,
    /// An expression that is null, was reverted, or belongs to a cleared, freed or different graph.
    DY_STALE_EXPRESSION = 2,
    /// A call that the object cannot take now, such as reading a gradient before any backward pass.
    DY_INVALID_STATE = 3,
    /// A gradient that holds an infinity or a NaN.
    DY_NOT_FINITE = 4,
    /// An allocation failed. The objects involved stay usable.
    DY_OUT_OF_MEMORY = 5,
    /// A fault in this library.
    DY_INTERNAL = 6,
    /// The forward or backward pass of a custom node failed.
    DY_CALLBACK = 7,
    /// A file, or its bytes in memory, that cannot be read or written, is malformed, or does not fit the model.
    DY_FILE = 8,
    /// A device that is missing, cannot be started, or has failed.
    DY_DEVICE = 9,
}

/// A failure. The caller frees it with `dy_error_free`.
pub struct dy_error {
    kind: i32,
    message: Cow<'static, CStr>,
}

/// Stands for any error that there is no memory to describe.
static NO_MEMORY: dy_error = dy_error { kind: ErrorKind::OutOfMemory as i32, message: Cow::Borrowed(c"out of memory") };

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

#[cold]
fn export(error: &Error) -> *mut dy_error {
    if check_headroom().is_err() {
        return ptr::from_ref(&NO_MEMORY).cast_mut();
    }
    into_handle(dy_error { kind: error.kind() as i32, message: c_string(&error.to_string()).into() })
}

/// For an export that returns null on success.
#[inline(always)]
pub(super) fn status(body: impl FnOnce() -> Result<()>) -> *mut dy_error {
    guard(body).map_or_else(|error| export(&error), |()| ptr::null_mut())
}

/// One of `dy_error_kinds`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_error_kind(error: *const dy_error) -> i32 {
    or_default(|| Ok(error.as_ref().map_or(0, |error| error.kind)))
}

/// The operation that failed, its arguments' shapes, and the cause. It lives as long as the error, and is empty for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_error_message(error: *const dy_error) -> *const c_char {
    or_default(|| Ok(error.as_ref().map_or(c"", |error| &error.message).as_ptr()))
}

/// Frees an error. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_error_free(error: *mut dy_error) {
    or_default(|| if ptr::eq(error, &NO_MEMORY) { Ok(()) } else { free_handle(error) });
}
