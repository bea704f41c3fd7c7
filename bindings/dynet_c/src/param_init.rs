//! The initial values of parameters.

use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::Arc;

use crate::arguments::{TryPush, filled, list, text};
use crate::define::{DYNET_C_BOOL, DYNET_C_STATUS};
use crate::dim::dynetDim;
use crate::engine::check;
use crate::handles::{create, delete, object};
use crate::status::{Result, ensure};
use crate::sys::*;

/// How a parameter starts.
#[derive(Clone)]
pub struct dynetParameterInit(Start);
pub type dynetParameterInit_t = dynetParameterInit;
object!(dynetParameterInit, ParameterInit);

#[derive(Clone)]
enum Start {
    /// One of the engine's kinds, with its two settings.
    Plain(i32, f32, f32),
    Glorot {
        gain: f32,
        skips_last_axis: bool,
    },
    Values(Arc<Vec<f32>>),
    File(CString),
}

fn settings(kind: i32, a: f32, b: f32) -> dy_init {
    dy_init { kind, a, b, values: ptr::null(), count: 0 }
}

fn values(values: &[f32]) -> dy_init {
    dy_init { values: values.as_ptr(), count: values.len(), ..settings(DY_INIT_VALUES, 0.0, 0.0) }
}

pub(crate) fn zeros() -> dy_init {
    settings(DY_INIT_CONSTANT, 0.0, 0.0)
}

impl dynetParameterInit {
    /// Passes `add` the engine's form of this, for a parameter or a whole table of shape `dim`.
    pub(crate) unsafe fn apply<R>(
        &self,
        dim: dynetDim,
        is_table: bool,
        add: impl FnOnce(*const dy_init) -> Result<R>,
    ) -> Result<R> {
        let mut made;
        add(&match self.0 {
            Start::Plain(kind, a, b) => settings(kind, a, b),
            Start::Values(ref given) => values(given),
            Start::Glorot { gain, skips_last_axis } if skips_last_axis == is_table => {
                settings(DY_INIT_GLOROT, gain, 0.0)
            }
            Start::Glorot { gain, skips_last_axis } => {
                made = filled(0.0, dim.count())?;
                let glorot = settings(DY_INIT_GLOROT, gain, 0.0);
                check(dy_init_fill(&glorot, &dim.0, skips_last_axis, made.as_mut_ptr(), made.len()))?;
                values(&made)
            }
            Start::File(ref path) => {
                made = filled(0.0, dim.count())?;
                check(dy_init_fill_from_file(path.as_ptr(), &dim.0, made.as_mut_ptr(), made.len()))?;
                values(&made)
            }
        })
    }
}

fn normal(mean: f32, variance: f32) -> Result<Start> {
    ensure!(variance >= 0.0, "a variance must be at least 0, not {variance}");
    Ok(Start::Plain(DY_INIT_NORMAL, mean, variance.sqrt()))
}

fn uniform(left: f32, right: f32) -> Result<Start> {
    ensure!(left != right, "the range of a uniform initialiser is empty");
    let (low, high) = if right < left { (right, left) } else { (left, right) };
    Ok(Start::Plain(DY_INIT_UNIFORM, low, high))
}

fn copy_of(given: &[f32]) -> Result<Start> {
    let mut copy = Vec::new();
    copy.try_extend(given).map(|()| Start::Values(copy.into()))
}

unsafe fn start(to: *mut *mut dynetParameterInit, make: impl FnOnce() -> Result<Start>) -> DYNET_C_STATUS {
    create(to, || make().map(dynetParameterInit))
}

/// Deletes an initialiser.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteParameterInit(init: *mut dynetParameterInit_t) -> DYNET_C_STATUS {
    delete(init)
}

/// Normal, with mean `m` and variance `v`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateParameterInitNormal(
    m: f32,
    v: f32,
    newobj: *mut *mut dynetParameterInit_t,
) -> DYNET_C_STATUS {
    start(newobj, || normal(m, v))
}

/// Spread evenly between `l` and `r`, which must differ.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateParameterInitUniform(
    l: f32,
    r: f32,
    newobj: *mut *mut dynetParameterInit_t,
) -> DYNET_C_STATUS {
    start(newobj, || uniform(l, r))
}

/// `c` everywhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateParameterInitConst(
    c: f32,
    newobj: *mut *mut dynetParameterInit_t,
) -> DYNET_C_STATUS {
    start(newobj, || Ok(Start::Plain(DY_INIT_CONSTANT, c, 0.0)))
}

/// The identity matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateParameterInitIdentity(newobj: *mut *mut dynetParameterInit_t) -> DYNET_C_STATUS {
    start(newobj, || Ok(Start::Plain(DY_INIT_IDENTITY, 0.0, 0.0)))
}

/// Glorot's uniform range times `gain`. With `is_lookup`, the last axis does not count toward the range.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateParameterInitGlorot(
    is_lookup: DYNET_C_BOOL,
    gain: f32,
    newobj: *mut *mut dynetParameterInit_t,
) -> DYNET_C_STATUS {
    start(newobj, || Ok(Start::Glorot { gain, skips_last_axis: is_lookup != 0 }))
}

/// A random orthonormal matrix times `gain`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateParameterInitSaxe(
    gain: f32,
    newobj: *mut *mut dynetParameterInit_t,
) -> DYNET_C_STATUS {
    start(newobj, || Ok(Start::Plain(DY_INIT_ORTHOGONAL, gain, 0.0)))
}

/// The numbers in the text file `f`, which holds exactly as many as the parameter, column-major.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateParameterInitFromFile(
    f: *const c_char,
    newobj: *mut *mut dynetParameterInit_t,
) -> DYNET_C_STATUS {
    start(newobj, || Ok(Start::File(text(f)?.into())))
}

/// A copy of `n` values, column-major.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateParameterInitFromVector(
    v: *const f32,
    n: usize,
    newobj: *mut *mut dynetParameterInit_t,
) -> DYNET_C_STATUS {
    start(newobj, || copy_of(list(v, n)?))
}
