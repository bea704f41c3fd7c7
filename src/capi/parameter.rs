//! Parameters and lookup tables.

use std::ffi::{CString, c_char};

use super::arguments::{dy_shape, free_handle, into_handle, list, list_mut, put, required};
use super::error::{c_string, dy_error, status};
use super::or_default;
use crate::error::Result;
use crate::weights::Parameter;

/// A parameter or lookup table. Any number of threads may use it at once.
pub struct dy_param {
    parameter: Parameter,
    name: CString,
}

impl dy_param {
    pub(super) fn export(parameter: Parameter) -> *mut Self {
        into_handle(Self { name: c_string(parameter.name()), parameter })
    }
}

#[inline(always)]
pub(super) unsafe fn to_parameter<'a>(param: *const dy_param) -> Result<&'a Parameter> {
    required(param).map(|param| &param.parameter)
}

/// Frees the handle. The model and graphs keep the parameter itself. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_free(param: *mut dy_param) {
    or_default(|| free_handle(param));
}

/// The full name, such as `/vanilla-lstm-builder/_0`. It lives as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_name(param: *const dy_param) -> *const c_char {
    or_default(|| Ok(required(param)?.name.as_ptr()))
}

/// Gives the shape of all the values. A table's last axis counts its rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_shape(param: *const dy_param, shape: *mut dy_shape) -> *mut dy_error {
    status(|| put(shape, || Ok(to_parameter(param)?.shape().into())))
}

/// The number of rows of a lookup table, or 0 for any other parameter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_rows(param: *const dy_param) -> usize {
    or_default(|| Ok(to_parameter(param)?.rows().unwrap_or(0)))
}

/// Copies `count` values out, from position `start` on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_get_values(
    param: *const dy_param,
    start: usize,
    values: *mut f32,
    count: usize,
) -> *mut dy_error {
    status(|| to_parameter(param)?.read_values(start, list_mut(values, count)?))
}

/// Replaces `count` values, from position `start` on. A graph that has read the old ones keeps seeing them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_set_values(
    param: *mut dy_param,
    start: usize,
    values: *const f32,
    count: usize,
) -> *mut dy_error {
    status(|| to_parameter(param)?.write_values(start, list(values, count)?))
}

/// Copies out part of the gradient gathered since the last update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_get_gradient(
    param: *const dy_param,
    start: usize,
    values: *mut f32,
    count: usize,
) -> *mut dy_error {
    status(|| to_parameter(param)?.read_gradient(start, list_mut(values, count)?))
}

/// Replaces part of the gradient. The rows of a table that it covers count as looked up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_set_gradient(
    param: *mut dy_param,
    start: usize,
    values: *const f32,
    count: usize,
) -> *mut dy_error {
    status(|| to_parameter(param)?.write_gradient(start, list(values, count)?))
}

/// Sets the gradient to zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_clear_gradient(param: *mut dy_param) -> *mut dy_error {
    status(|| to_parameter(param)?.clear_gradient())
}

/// Gives a pointer to the values, which never move. Accesses through it take no lock: ordering them is up to the caller.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_values_pointer(param: *mut dy_param, values: *mut *mut f32) -> *mut dy_error {
    status(|| put(values, || Ok(to_parameter(param)?.host_pointers()?[0])))
}

/// The same for the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_gradient_pointer(param: *mut dy_param, gradient: *mut *mut f32) -> *mut dy_error {
    status(|| put(gradient, || Ok(to_parameter(param)?.host_pointers()?[1])))
}

/// Whether trainers change the parameter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_is_trainable(param: *const dy_param) -> bool {
    or_default(|| Ok(to_parameter(param)?.is_trainable()))
}

/// Freezes or thaws the parameter. A frozen one still gets a gradient, which trainers discard.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_set_trainable(param: *mut dy_param, is_trainable: bool) -> *mut dy_error {
    status(|| to_parameter(param).map(|parameter| parameter.set_trainable(is_trainable)))
}
