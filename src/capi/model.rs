//! Models: collections of parameters.

use std::ffi::{CString, c_char};

use super::arguments::{
    choice, dy_shape, free_handle, into_handle, list, list_mut, put, put_handle, required, text, to_shape,
};
use super::bytes::to_path;
use super::error::{c_string, dy_error, status};
use super::parameter::dy_param;
use super::{or_default, silence_panics};
use crate::error::{Error, Result};
use crate::model::{Init, Model};

/// A collection of parameters, or a sub-collection of one. Any number of threads may use it at once.
pub struct dy_model {
    pub(super) model: Model,
    name: CString,
}

impl dy_model {
    pub(super) fn export(model: Model) -> *mut Self {
        silence_panics();
        into_handle(Self { name: c_string(model.name()), model })
    }
}

/// The ways in which a parameter can start.
#[repr(C)]
#[expect(dead_code, reason = "it names numbers for C")]
pub enum dy_init_kinds {
    /// Glorot's uniform range times the gain `a`. A table's number of rows does not count.
    DY_INIT_GLOROT = 0,
    /// Spread evenly from `a` to `b`.
    DY_INIT_UNIFORM = 1,
    /// Normal, with mean `a` and standard deviation `b`.
    DY_INIT_NORMAL = 2,
    /// `a` everywhere.
    DY_INIT_CONSTANT = 3,
    /// `values`, column-major.
    DY_INIT_VALUES = 4,
    /// The identity matrix.
    DY_INIT_IDENTITY = 5,
    /// Saxe's: a random matrix with orthonormal columns, or rows if it is wide, times the gain `a`.
    DY_INIT_ORTHOGONAL = 6,
}

/// How a parameter starts.
#[repr(C)]
pub struct dy_init {
    /// One of `dy_init_kinds`.
    pub kind: i32,
    /// The first setting, where the kind has one.
    pub a: f32,
    /// The second.
    pub b: f32,
    /// The values for `DY_INIT_VALUES`.
    pub values: *const f32,
    /// How many there are.
    pub count: usize,
}

pub(super) unsafe fn to_init<'a>(init: *const dy_init) -> Result<Init<'a>> {
    let Some(&dy_init { kind, a, b, values, count }) = init.as_ref() else { return Ok(Init::default()) };
    let kinds = [
        Init::Glorot(a),
        Init::Uniform(a, b),
        Init::Normal(a, b),
        Init::Constant(a),
        Init::Values(&[]),
        Init::Identity,
        Init::Orthogonal(a),
    ];
    match choice("kind of initialiser", kind, &kinds)? {
        Init::Values(_) => list(values, count).map(Init::Values),
        init => Ok(init),
    }
}

/// Fills `count` values as a parameter of `shape` would start. With `is_table`, the last axis counts a table's rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_init_fill(
    init: *const dy_init,
    shape: *const dy_shape,
    is_table: bool,
    values: *mut f32,
    count: usize,
) -> *mut dy_error {
    status(|| to_init(init)?.fill(to_shape(shape)?, is_table, list_mut(values, count)?))
}

/// Fills them from a text file that holds exactly that many numbers, with any spaces and line breaks between them.
/// `DY_INIT_VALUES` then starts a parameter with them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_init_fill_from_file(
    path: *const c_char,
    shape: *const dy_shape,
    values: *mut f32,
    count: usize,
) -> *mut dy_error {
    status(|| Init::File(to_path(path)?).fill(to_shape(shape)?, false, list_mut(values, count)?))
}

/// Makes an empty model on the default device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_new(model: *mut *mut dy_model) -> *mut dy_error {
    status(|| put_handle(model, || Model::new().map(dy_model::export)))
}

/// Frees the handle. Graphs, trainers, sub-collections and parameters keep what they need. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_free(model: *mut dy_model) {
    or_default(|| free_handle(model));
}

/// The full name: `/` for a whole model, and such as `/encoder/` for a sub-collection. It lives as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_name(model: *const dy_model) -> *const c_char {
    or_default(|| Ok(required(model)?.name.as_ptr()))
}

/// Adds a sub-collection, whose parameters belong to `model` too. Free it with `dy_model_free`.
/// A name may be null, and may not hold `/` or `_`. One that is empty or repeated gets a number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_add_subcollection(
    model: *mut dy_model,
    name: *const c_char,
    subcollection: *mut *mut dy_model,
) -> *mut dy_error {
    status(|| put_handle(subcollection, || required(model)?.model.add_subcollection(text(name)?).map(dy_model::export)))
}

/// Adds a parameter, named as a sub-collection is. A null `init` means Glorot's with a gain of 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_add_parameter(
    model: *mut dy_model,
    name: *const c_char,
    shape: *const dy_shape,
    init: *const dy_init,
    param: *mut *mut dy_param,
) -> *mut dy_error {
    status(|| {
        put_handle(param, || {
            required(model)?.model.add_parameter(text(name)?, to_shape(shape)?, to_init(init)?).map(dy_param::export)
        })
    })
}

/// Adds a lookup table of `rows` tensors of `shape`, otherwise as `dy_model_add_parameter` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_add_lookup_table(
    model: *mut dy_model,
    name: *const c_char,
    rows: usize,
    shape: *const dy_shape,
    init: *const dy_init,
    table: *mut *mut dy_param,
) -> *mut dy_error {
    status(|| {
        put_handle(table, || {
            required(model)?
                .model
                .add_lookup_table(text(name)?, rows, to_shape(shape)?, to_init(init)?)
                .map(dy_param::export)
        })
    })
}

/// The number of parameters and tables, those of sub-collections included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_param_count(model: *const dy_model) -> usize {
    or_default(|| Ok(required(model)?.model.parameter_count()))
}

/// Gives a new handle to one of them, by order of creation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_param_at(
    model: *const dy_model,
    position: usize,
    param: *mut *mut dy_param,
) -> *mut dy_error {
    status(|| {
        put_handle(param, || {
            required(model)?
                .model
                .parameter_at(position)
                .map(dy_param::export)
                .ok_or_else(|| Error::invalid(format_args!("the model has no parameter {position}")))
        })
    })
}

/// The share of each trainable value that an update takes away.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_weight_decay(model: *const dy_model) -> f32 {
    or_default(|| Ok(required(model)?.model.weight_decay()))
}

/// Sets the weight decay, at least 0 and below 1, here and in the sub-collections that have none of their own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_set_weight_decay(model: *mut dy_model, rate: f32) -> *mut dy_error {
    status(|| required(model)?.model.set_weight_decay(Some(rate)))
}

/// Makes a sub-collection follow its parent's weight decay, as it does at first. A whole model then has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_inherit_weight_decay(model: *mut dy_model) -> *mut dy_error {
    status(|| required(model)?.model.set_weight_decay(None))
}

/// Gives the norm of all the gradients together, those of frozen parameters included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_gradient_norm(model: *const dy_model, norm: *mut f64) -> *mut dy_error {
    status(|| put(norm, || required(model)?.model.gradient_norm()))
}

/// Sets all the gradients to zero. Of a table, only the rows that were looked up are visited.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_clear_gradients(model: *mut dy_model) -> *mut dy_error {
    status(|| required(model)?.model.clear_gradients())
}

/// Scales the trainable values so that their norm, all together, is `radius`. If all are 0 they stay so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_project_weights(model: *mut dy_model, radius: f32) -> *mut dy_error {
    status(|| required(model)?.model.project_weights(radius))
}
