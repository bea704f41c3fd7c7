//! Parameters and lookup tables.

use std::ffi::{CString, c_char};

use super::arguments::{dy_shape, free_handle, into_handle, list, list_mut, put, required};
use super::error::{c_string, dy_error, status};
use super::model::{dy_init, to_init};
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
/// So that it always shows the true values, weight decay visits every row of a table at each update from then on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_values_pointer(param: *mut dy_param, values: *mut *mut f32) -> *mut dy_error {
    status(|| put(values, || to_parameter(param)?.exposed_values()))
}

/// Gives the same pointer, to keep for later: call `dy_param_values_pointer` before any access through it.
/// On a GPU, where that call fails, this gives the address in the GPU's memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_values_address(param: *mut dy_param, values: *mut *mut f32) -> *mut dy_error {
    status(|| put(values, || Ok(to_parameter(param)?.0.values().0 as *mut f32)))
}

/// Gives a pointer to the gradient, which never moves. Writing through it does not mark a table's rows as looked up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_gradient_pointer(param: *mut dy_param, gradient: *mut *mut f32) -> *mut dy_error {
    status(|| put(gradient, || Ok(to_parameter(param)?.host_pointers()?[1])))
}

/// Gives the same pointer, or on a GPU, where that call fails, the address in the GPU's memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_gradient_address(param: *mut dy_param, gradient: *mut *mut f32) -> *mut dy_error {
    status(|| put(gradient, || Ok(to_parameter(param)?.0.gradients().0 as *mut f32)))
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

/// Starts the values again. A null `init` means Glorot's with a gain of 1. A failure changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_initialize(param: *mut dy_param, init: *const dy_init) -> *mut dy_error {
    status(|| to_parameter(param)?.initialize(to_init(init)?))
}

/// Multiplies the values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_scale(param: *mut dy_param, factor: f32) -> *mut dy_error {
    status(|| to_parameter(param)?.scale(factor))
}

/// Multiplies the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_scale_gradient(param: *mut dy_param, factor: f32) -> *mut dy_error {
    status(|| to_parameter(param)?.scale_gradient(factor))
}

/// Brings the values into the range from `low` to `high`. A NaN stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_clip(param: *mut dy_param, low: f32, high: f32) -> *mut dy_error {
    status(|| to_parameter(param)?.clip(low, high))
}

/// Takes the values of a parameter of the same shape, from any model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_copy(param: *mut dy_param, from: *const dy_param) -> *mut dy_error {
    status(|| to_parameter(param)?.copy_from(to_parameter(from)?))
}

/// Adds to the gradient from position `start` on. The rows of a table that it covers count as looked up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_add_to_gradient(
    param: *mut dy_param,
    start: usize,
    values: *const f32,
    count: usize,
) -> *mut dy_error {
    status(|| to_parameter(param)?.add_to_gradient(start, list(values, count)?))
}

/// Gives the sum of the squares of the values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_squared_norm(param: *const dy_param, sum: *mut f64) -> *mut dy_error {
    status(|| put(sum, || to_parameter(param)?.squared_norm()))
}

/// Gives the sum of the squares of the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_squared_gradient_norm(param: *const dy_param, sum: *mut f64) -> *mut dy_error {
    status(|| put(sum, || to_parameter(param)?.squared_gradient_norm()))
}

/// Whether anything was added or written to the gradient since it was last cleared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_has_gradient(param: *const dy_param) -> bool {
    or_default(|| Ok(to_parameter(param)?.has_gradient()))
}

/// Whether it got a gradient as a whole, as a table does when a graph uses it as a matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_has_dense_gradient(param: *const dy_param) -> bool {
    or_default(|| Ok(to_parameter(param)?.has_dense_gradient()))
}

/// Gives the `count` of a table's rows that got a gradient one by one, and the first `capacity` of them in `rows`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_touched_rows(
    param: *const dy_param,
    rows: *mut u32,
    capacity: usize,
    count: *mut usize,
) -> *mut dy_error {
    status(|| put(count, || Ok(copy_start(&to_parameter(param)?.touched_rows()?, list_mut(rows, capacity)?))))
}

/// Copies as much as fits, and returns the whole length.
fn copy_start(from: &[u32], to: &mut [u32]) -> usize {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = from);
    from.len()
}

/// The weight decay of its collection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_weight_decay(param: *const dy_param) -> f32 {
    or_default(|| Ok(to_parameter(param)?.weight_decay()))
}
