//! The engine's errors and handles, as Rust values.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ptr;

use crate::arguments::filled;
use crate::status::{Error, Result};
use crate::sys::*;

pub(crate) unsafe fn check(error: *mut dy_error) -> Result<()> {
    if error.is_null() { Ok(()) } else { Err(take_error(error)) }
}

#[cold]
unsafe fn take_error(error: *mut dy_error) -> Error {
    let message = CStr::from_ptr(dy_error_message(error)).to_string_lossy().into_owned();
    dy_error_free(error);
    message.into()
}

/// The result that `call` writes through a pointer when it succeeds.
pub(crate) unsafe fn fetch<T>(call: impl FnOnce(*mut T) -> *mut dy_error) -> Result<T> {
    let mut result = MaybeUninit::uninit();
    check(call(result.as_mut_ptr())).map(|()| result.assume_init())
}

/// An expression, or the reason why its node was refused.
pub(crate) unsafe fn accepted(graph: *mut dy_graph, expr: dy_expr) -> Result<dy_expr> {
    if expr & DY_EXPR_REFUSED == 0 {
        return Ok(expr);
    }
    check(dy_expr_error(graph, expr)).and(Err("the node was refused".into()))
}

/// A type of the engine's, with the function that frees one.
pub(crate) trait Freed {
    const FREE: unsafe extern "C" fn(*mut Self);
}

macro_rules! freed_by {
    ($($type:ty: $free:ident),*) => {
        $(impl Freed for $type {
            const FREE: unsafe extern "C" fn(*mut Self) = $free;
        })*
    };
}

freed_by!(
    dy_bytes: dy_bytes_free,
    dy_graph: dy_graph_free,
    dy_loader: dy_loader_free,
    dy_model: dy_model_free,
    dy_param: dy_param_free,
    dy_profile: dy_profile_free,
    dy_saver: dy_saver_free,
    dy_softmax_layer: dy_softmax_layer_free,
    dy_trainer: dy_trainer_free
);

/// A handle of the engine's, or null. A list of them can be passed as a list of pointers.
#[repr(transparent)]
pub(crate) struct Owned<T: Freed>(*mut T);

// SAFETY: the engine's handles may be used and freed from any thread.
unsafe impl<T: Freed> Send for Owned<T> {}
// SAFETY: calls from several threads at once take turns, or are refused.
unsafe impl<T: Freed> Sync for Owned<T> {}

impl<T: Freed> Owned<T> {
    pub(crate) const NULL: Self = Self(ptr::null_mut());

    pub(crate) unsafe fn new(handle: *mut T) -> Self {
        Self(handle)
    }

    pub(crate) unsafe fn fetch(call: impl FnOnce(*mut *mut T) -> *mut dy_error) -> Result<Self> {
        fetch(call).map(Self)
    }

    /// The `count` handles that `call` writes to an array.
    pub(crate) unsafe fn fetch_list(count: usize, call: impl FnOnce(*mut *mut T) -> Result<()>) -> Result<Vec<Self>> {
        let mut handles = filled(ptr::null_mut(), count)?;
        call(handles.as_mut_ptr())?;
        Ok(handles.into_iter().map(Self).collect())
    }

    pub(crate) fn raw(&self) -> *mut T {
        self.0
    }

    /// Where the engine can write a handle, in place of null.
    pub(crate) fn place(&mut self) -> *mut *mut T {
        &raw mut self.0
    }
}

impl<T: Freed> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the handle is this value's alone, and freeing null is harmless.
        unsafe { T::FREE(self.0) }
    }
}
