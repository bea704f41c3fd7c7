//! Parameters, lookup tables and their collections.

use std::ffi::c_char;
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use crate::arguments::{TryPush, array, put, put_objects, truth};
use crate::define::{DYNET_C_BOOL, DYNET_C_STATUS};
use crate::devices::{check_device, dynetDevice_t};
use crate::dim::{dynetDim, dynetDim_t};
use crate::engine::{Owned, check, fetch};
use crate::handles::{Lent, Object, create, delete, get, get_optional, lock, object};
use crate::init::default_weight_decay;
use crate::param_init::{dynetParameterInit_t, zeros};
use crate::status::{Result, ensure, status};
use crate::sys::*;
use crate::tensor::{Source, dynetTensor, dynetTensor_t};

/// A handle to a parameter, which lives as long as its collection or any handle.
#[derive(Clone)]
pub struct dynetParameter(pub(crate) Option<Arc<Weights>>);
pub type dynetParameter_t = dynetParameter;
object!(dynetParameter, Parameter);

/// The same for a lookup table.
#[derive(Clone)]
pub struct dynetLookupParameter(pub(crate) Option<Arc<Weights>>);
pub type dynetLookupParameter_t = dynetLookupParameter;
object!(dynetLookupParameter, LookupParameter);

/// A collection of parameters and tables, or a sub-collection of one.
#[derive(Clone)]
pub struct dynetParameterCollection(Arc<Collection>);
pub type dynetParameterCollection_t = dynetParameterCollection;
object!(dynetParameterCollection, ParameterCollection);

struct Collection {
    engine: Owned<dy_model>,
    /// The whole model, unless this is it.
    root: Option<Arc<Collection>>,
    /// The root keeps the parameters, because their tensors may be read after their handles are deleted.
    members: Mutex<Vec<Arc<Weights>>>,
}

/// A parameter or a table.
pub(crate) struct Weights {
    engine: Owned<dy_param>,
    /// A table's last axis counts its rows.
    dim: dynetDim,
    root: Weak<Collection>,
    values: Mutex<Option<Lent<dynetTensor>>>,
    gradient: Mutex<Option<Lent<dynetTensor>>>,
}

impl From<dynetParameter> for Option<Arc<Weights>> {
    fn from(param: dynetParameter) -> Self {
        param.0
    }
}

impl From<dynetLookupParameter> for Option<Arc<Weights>> {
    fn from(table: dynetLookupParameter) -> Self {
        table.0
    }
}

pub(crate) fn weights<T: Object + Into<Option<Arc<Weights>>>>(handle: *const T) -> Result<Arc<Weights>> {
    get(handle)?.into().ok_or_else(|| format!("the {:?} is empty: it belongs to no collection", T::KIND).into())
}

impl Weights {
    pub(crate) fn raw(&self) -> *mut dy_param {
        self.engine.raw()
    }

    pub(crate) fn root(&self) -> Option<dynetParameterCollection> {
        self.root.upgrade().map(dynetParameterCollection)
    }

    fn lend_values(self: &Arc<Self>) -> Result<*mut dynetTensor> {
        let source = Source::Weights(Arc::downgrade(self), 0);
        Lent::once(&mut lock(&self.values), || dynetTensor { dim: self.dim, source })
    }

    fn lend_gradient(self: &Arc<Self>) -> Result<*mut dynetTensor> {
        let source = Source::WeightsGradient(Arc::downgrade(self));
        Lent::once(&mut lock(&self.gradient), || dynetTensor { dim: self.dim, source })
    }

    fn row_dim(&self) -> Result<dynetDim> {
        self.dim.resized(self.dim.sizes().len() - 1)
    }

    unsafe fn put_rows(self: &Arc<Self>, to: *mut *mut dynetTensor, size: *mut usize) -> Result<()> {
        let dim = self.row_dim()?;
        let row = |row| dynetTensor { dim, source: Source::Weights(Arc::downgrade(self), row * dim.count()) };
        put_objects((0..dy_param_rows(self.raw())).map(row), to, size)
    }

    unsafe fn set_row(&self, row: usize, values: *const f32, count: usize) -> Result<()> {
        let (rows, dim) = (dy_param_rows(self.raw()), self.row_dim()?);
        ensure!(row < rows, "there is no row {row} in a table of {rows}");
        ensure!(count == dim.count(), "a row of shape {dim} takes {} values, not {count}", dim.count());
        check(dy_param_set_values(self.raw(), row * count, array(values, count)?, count))
    }
}

impl dynetParameterCollection {
    unsafe fn new() -> Result<Self> {
        let engine = Owned::fetch(|model| dy_model_new(model))?;
        check(dy_model_set_weight_decay(engine.raw(), default_weight_decay()))?;
        Ok(Self(Arc::new(Collection { engine, root: None, members: Mutex::default() })))
    }

    pub(crate) fn raw(&self) -> *mut dy_model {
        self.0.engine.raw()
    }

    fn root(&self) -> &Arc<Collection> {
        self.0.root.as_ref().unwrap_or(&self.0)
    }

    /// Wraps a sub-collection that the engine has added to this one.
    pub(crate) fn adopt(&self, engine: Owned<dy_model>) -> Self {
        Self(Arc::new(Collection { engine, root: Some(self.root().clone()), members: Mutex::default() }))
    }

    pub(crate) unsafe fn add_subcollection(&self, name: *const c_char) -> Result<Self> {
        Ok(self.adopt(Owned::fetch(|to| dy_model_add_subcollection(self.raw(), name, to))?))
    }

    /// Wraps the parameter or table that `add` adds to this collection.
    pub(crate) unsafe fn add_with(
        &self,
        add: impl FnOnce(*mut dy_model, *mut *mut dy_param) -> *mut dy_error,
    ) -> Result<Option<Arc<Weights>>> {
        let engine = Owned::fetch(|to| add(self.raw(), to))?;
        let (dim, root) = (dynetDim(fetch(|to| dy_param_shape(engine.raw(), to))?), Arc::downgrade(self.root()));
        let weights = Arc::new(Weights { engine, dim, root, values: Mutex::default(), gradient: Mutex::default() });
        lock(&self.root().members).try_push(weights.clone())?;
        Ok(Some(weights))
    }

    /// With `rows`, it adds a table.
    unsafe fn add(
        &self,
        rows: Option<u32>,
        dim: dynetDim,
        init: *const dynetParameterInit_t,
        name: *const c_char,
        device: *const dynetDevice_t,
    ) -> Result<Option<Arc<Weights>>> {
        check_device(device)?;
        let add = |init| {
            self.add_with(|model, to| match rows {
                Some(rows) => dy_model_add_lookup_table(model, name, rows as usize, &dim.0, init, to),
                None => dy_model_add_parameter(model, name, &dim.0, init, to),
            })
        };
        let Some(init) = get_optional(init)? else { return add(ptr::null()) };
        init.apply(dynetDim::new(&[dim.sizes(), rows.as_slice()].concat(), dim.0.batch)?, rows.is_some(), add)
    }

    unsafe fn value_count(&self) -> Result<usize> {
        (0..dy_model_param_count(self.raw())).try_fold(0, |count, position| {
            let param = Owned::fetch(|to| dy_model_param_at(self.raw(), position, to))?;
            Ok(count + dynetDim(fetch(|to| dy_param_shape(param.raw(), to))?).count())
        })
    }

    unsafe fn gradient_norm(&self) -> Result<f32> {
        Ok(fetch(|norm| dy_model_gradient_norm(self.raw(), norm))? as f32)
    }
}

/// Makes an empty handle, which can only be deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateParameter(newobj: *mut *mut dynetParameter_t) -> DYNET_C_STATUS {
    create(newobj, || Ok(dynetParameter(None)))
}

/// Deletes the handle. The collection keeps the parameter.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteParameter(param: *mut dynetParameter_t) -> DYNET_C_STATUS {
    delete(param)
}

/// Sets the values to zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetFillParameterWithZeros(param: *mut dynetParameter_t) -> DYNET_C_STATUS {
    status(|| check(dy_param_initialize(weights(param)?.raw(), &zeros())))
}

/// Makes a copy of the shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetParameterDim(
    param: *const dynetParameter_t,
    newobj: *mut *mut dynetDim_t,
) -> DYNET_C_STATUS {
    create(newobj, || Ok(weights(param)?.dim))
}

/// Lends a view of the values for as long as the parameter lives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetParameterValues(
    param: *mut dynetParameter_t,
    tensor: *mut *mut dynetTensor_t,
) -> DYNET_C_STATUS {
    status(|| put(tensor, || weights(param)?.lend_values()))
}

/// Lends a view of the gradient gathered since the last update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetParameterGradients(
    param: *mut dynetParameter_t,
    tensor: *mut *mut dynetTensor_t,
) -> DYNET_C_STATUS {
    status(|| put(tensor, || weights(param)?.lend_gradient()))
}

/// Sets whether trainers change the parameter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetParameterUpdated(param: *mut dynetParameter_t, b: DYNET_C_BOOL) -> DYNET_C_STATUS {
    status(|| check(dy_param_set_trainable(weights(param)?.raw(), b != 0)))
}

/// Gives whether trainers change the parameter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetIsParameterUpdated(
    param: *const dynetParameter_t,
    retval: *mut DYNET_C_BOOL,
) -> DYNET_C_STATUS {
    status(|| put(retval, || Ok(truth(dy_param_is_trainable(weights(param)?.raw())))))
}

/// Makes an empty handle, which can only be deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateLookupParameter(newobj: *mut *mut dynetLookupParameter_t) -> DYNET_C_STATUS {
    create(newobj, || Ok(dynetLookupParameter(None)))
}

/// Deletes the handle. The collection keeps the table.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteLookupParameter(param: *mut dynetLookupParameter_t) -> DYNET_C_STATUS {
    delete(param)
}

/// Replaces the `n` values of row `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetInitializeLookupParameter(
    param: *mut dynetLookupParameter_t,
    index: u32,
    value: *const f32,
    n: usize,
) -> DYNET_C_STATUS {
    status(|| weights(param)?.set_row(index as usize, value, n))
}

/// Sets every row to zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetFillLookupParameterWithZeros(param: *mut dynetLookupParameter_t) -> DYNET_C_STATUS {
    status(|| check(dy_param_initialize(weights(param)?.raw(), &zeros())))
}

/// Makes a copy of the shape of a row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetLookupParameterDim(
    param: *const dynetLookupParameter_t,
    newobj: *mut *mut dynetDim_t,
) -> DYNET_C_STATUS {
    create(newobj, || weights(param)?.row_dim())
}

/// Makes a view of each row. Delete them with `dynetDeleteTensor`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetLookupParameterValues(
    param: *mut dynetLookupParameter_t,
    tensors: *mut *mut dynetTensor_t,
    size: *mut usize,
) -> DYNET_C_STATUS {
    status(|| weights(param)?.put_rows(tensors, size))
}

/// Sets whether trainers change the table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetLookupParameterUpdated(
    param: *mut dynetLookupParameter_t,
    b: DYNET_C_BOOL,
) -> DYNET_C_STATUS {
    status(|| check(dy_param_set_trainable(weights(param)?.raw(), b != 0)))
}

/// Gives whether trainers change the table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetIsLookupParameterUpdated(
    param: *const dynetLookupParameter_t,
    retval: *mut DYNET_C_BOOL,
) -> DYNET_C_STATUS {
    status(|| put(retval, || Ok(truth(dy_param_is_trainable(weights(param)?.raw())))))
}

/// Makes an empty collection, with the weight decay that `dynetInitialize` was given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateParameterCollection(
    newobj: *mut *mut dynetParameterCollection_t,
) -> DYNET_C_STATUS {
    create(newobj, || dynetParameterCollection::new())
}

/// Deletes the handle. Trainers, builders, graphs and parameters keep what they need.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteParameterCollection(pc: *mut dynetParameterCollection_t) -> DYNET_C_STATUS {
    delete(pc)
}

/// Gives the norm of all the gradients together.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetParameterCollectionGradientL2Norm(
    pc: *const dynetParameterCollection_t,
    retval: *mut f32,
) -> DYNET_C_STATUS {
    status(|| put(retval, || get(pc)?.gradient_norm()))
}

/// Sets the share of each trainable value that an update takes away: at least 0, and below 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetParameterCollectionWeightDecayLambda(
    pc: *mut dynetParameterCollection_t,
    lambda: f32,
) -> DYNET_C_STATUS {
    status(|| check(dy_model_set_weight_decay(get(pc)?.raw(), lambda)))
}

/// Gives that share.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetParameterCollectionWeightDecayLambda(
    pc: *const dynetParameterCollection_t,
    retval: *mut f32,
) -> DYNET_C_STATUS {
    status(|| put(retval, || Ok(dy_model_weight_decay(get(pc)?.raw()))))
}

/// Adds a parameter of shape `d`. A null `init` means Glorot's. `name` may be null, and may not hold `/` or `_`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetAddParametersToParameterCollection(
    pc: *mut dynetParameterCollection_t,
    d: *const dynetDim_t,
    init: *const dynetParameterInit_t,
    name: *const c_char,
    device: *mut dynetDevice_t,
    newobj: *mut *mut dynetParameter_t,
) -> DYNET_C_STATUS {
    create(newobj, || get(pc)?.add(None, get(d)?, init, name, device).map(dynetParameter))
}

/// The same for a table of `n` rows of shape `d`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetAddLookupParametersToParameterCollection(
    pc: *mut dynetParameterCollection_t,
    n: u32,
    d: *const dynetDim_t,
    init: *const dynetParameterInit_t,
    name: *const c_char,
    device: *mut dynetDevice_t,
    newobj: *mut *mut dynetLookupParameter_t,
) -> DYNET_C_STATUS {
    create(newobj, || get(pc)?.add(Some(n), get(d)?, init, name, device).map(dynetLookupParameter))
}

/// Adds a sub-collection, whose parameters belong to `pc` too. `name` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetAddSubcollectionToParameterCollection(
    pc: *mut dynetParameterCollection_t,
    name: *const c_char,
    newobj: *mut *mut dynetParameterCollection_t,
) -> DYNET_C_STATUS {
    create(newobj, || get(pc)?.add_subcollection(name))
}

/// Gives the number of values in all the parameters and tables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetParameterCollectionParameterCount(
    pc: *const dynetParameterCollection_t,
    retval: *mut usize,
) -> DYNET_C_STATUS {
    status(|| put(retval, || get(pc)?.value_count()))
}
