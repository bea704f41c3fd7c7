//! Tensors: views that read the engine's values when they are asked.

use std::ffi::c_char;
use std::sync::{Arc, Weak};

use crate::arguments::{filled, put, put_array, put_text};
use crate::define::DYNET_C_STATUS;
use crate::dim::{dynetDim, dynetDim_t};
use crate::engine::check;
use crate::graph::dynetExpression;
use crate::handles::{create, delete, get, object};
use crate::model::Weights;
use crate::printing::matrix_text;
use crate::status::{Result, ensure, status};
use crate::sys::*;

/// A view of the values or the gradient of an expression, a parameter or a table's row.
#[derive(Clone)]
pub struct dynetTensor {
    pub(crate) dim: dynetDim,
    pub(crate) source: Source,
}
pub type dynetTensor_t = dynetTensor;
object!(dynetTensor, Tensor);

#[derive(Clone)]
pub(crate) enum Source {
    Value(dynetExpression),
    Gradient(dynetExpression),
    /// From this position on.
    Weights(Weak<Weights>, usize),
    WeightsGradient(Weak<Weights>),
}

fn alive(weights: &Weak<Weights>) -> Result<Arc<Weights>> {
    weights.upgrade().ok_or_else(|| "the Tensor's parameter and its collection were deleted".into())
}

impl dynetTensor {
    unsafe fn read(&self, to: *mut f32) -> Result<()> {
        let count = self.dim.count();
        check(match &self.source {
            Source::Value(x) => dy_value(x.graph.raw, x.expr, to, count),
            Source::Gradient(x) => dy_gradient(x.graph.raw, x.expr, to, count),
            Source::Weights(weights, start) => dy_param_get_values(alive(weights)?.raw(), *start, to, count),
            Source::WeightsGradient(weights) => dy_param_get_gradient(alive(weights)?.raw(), 0, to, count),
        })
    }

    pub(crate) unsafe fn values(&self) -> Result<Vec<f32>> {
        let mut values = filled(0.0, self.dim.count())?;
        self.read(values.as_mut_ptr()).map(|()| values)
    }

    unsafe fn scalar(&self) -> Result<f32> {
        ensure!(self.dim.count() == 1, "a tensor of shape {} is no scalar", self.dim);
        let mut value = 0.0;
        self.read(&mut value).map(|()| value)
    }

    unsafe fn put_values(&self, to: *mut f32, size: *mut usize) -> Result<()> {
        put_array(self.dim.count(), to, size, |to| self.read(to))
    }

    unsafe fn text(&self) -> Result<String> {
        matrix_text(&self.values()?, &self.dim)
    }
}

/// Deletes a tensor from `dynetGetLookupParameterValues`. All others are lent.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteTensor(tensor: *mut dynetTensor_t) -> DYNET_C_STATUS {
    delete(tensor)
}

/// Makes a copy of the shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetTensorDim(
    tensor: *const dynetTensor_t,
    newobj: *mut *mut dynetDim_t,
) -> DYNET_C_STATUS {
    create(newobj, || Ok(get(tensor)?.dim))
}

/// Gives the value of a tensor that has just one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetEvaluateTensorAsScalar(tensor: *const dynetTensor_t, retval: *mut f32) -> DYNET_C_STATUS {
    status(|| put(retval, || get(tensor)?.scalar()))
}

/// Gives the values: column-major, the batch last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetEvaluateTensorAsArray(
    tensor: *const dynetTensor_t,
    retval: *mut f32,
    size: *mut usize,
) -> DYNET_C_STATUS {
    status(|| get(tensor)?.put_values(retval, size))
}

/// Gives text with a line for each row. Further axes and the batch follow as more columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetRepresentTensorAsString(
    tensor: *const dynetTensor_t,
    retval: *mut c_char,
    size: *mut usize,
) -> DYNET_C_STATUS {
    status(|| put_text(&get(tensor)?.text()?, retval, size))
}
