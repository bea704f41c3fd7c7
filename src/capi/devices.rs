//! Devices. They go by name: `CPU`, `GPU:0` and so on.

use std::ffi::{CString, c_char};
use std::ptr;

use once_cell::sync::Lazy;

use super::arguments::{put, put_handle, required, text};
use super::error::{c_string, dy_error, status};
use super::graph::{add_node, dy_graph, open, with_graph};
use super::model::dy_model;
use super::parameter::{dy_param, to_parameter};
use super::{done, or_default};
use crate::backend::Device;
use crate::error::Result;
use crate::exec::Graph;
use crate::fallible::TryGrow;
use crate::graph::Expr;
use crate::model::Model;

static NAMES: Lazy<Vec<CString>> = Lazy::new(|| Device::names().iter().map(|name| c_string(name)).collect());

/// The CPU's name is known without starting the driver.
fn name_at(position: usize) -> *const c_char {
    if position == 0 { c"CPU".as_ptr() } else { NAMES.get(position).map_or(ptr::null(), |name| name.as_ptr()) }
}

unsafe fn to_device(name: *const c_char) -> Result<Device> {
    if name.is_null() { Device::by_default() } else { Device::named(text(name)?) }
}

/// How many devices there are: the CPU, and each GPU that NVIDIA's driver shows.
#[unsafe(no_mangle)]
pub extern "C" fn dy_device_count() -> usize {
    or_default(|| Ok(NAMES.len()))
}

/// The name of the device at a position, or null past the last. The CPU comes first. Names are never freed.
#[unsafe(no_mangle)]
pub extern "C" fn dy_device_name(position: usize) -> *const c_char {
    or_default(|| Ok(name_at(position)))
}

/// Chooses the device of the models and graphs made from now on, and starts it. Of a list such as `CPU,GPU:1` it takes
/// the first GPU. Without this call it is what the environment variable `DYNET_DEVICES` names, or else the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_set_default_device(name: *const c_char) -> *mut dy_error {
    status(|| to_device(name).map(Device::make_default))
}

/// Gives the name of the default device, and starts it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_default_device(name: *mut *const c_char) -> *mut dy_error {
    status(|| put(name, || Ok(name_at(Device::by_default()?.position()))))
}

/// Makes an empty model on a device. Null names the default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_new_on(device: *const c_char, model: *mut *mut dy_model) -> *mut dy_error {
    status(|| put_handle(model, || Ok(dy_model::export(Model::on(to_device(device)?)))))
}

/// Makes an empty graph on a device. Null names the default. It takes only parameters that are on that device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_new_on(device: *const c_char, graph: *mut *mut dy_graph) -> *mut dy_error {
    status(|| put(graph, || open(to_device(device)?)))
}

/// The name of a model's device, or null for no model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_device(model: *const dy_model) -> *const c_char {
    or_default(|| Ok(name_at(required(model)?.model.device().position())))
}

/// The name of a parameter's device, or null for no parameter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_param_device(param: *const dy_param) -> *const c_char {
    or_default(|| Ok(name_at(to_parameter(param)?.0.store.device.position())))
}

/// The name of a graph's device, or null if the graph cannot be used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_device(graph: *mut dy_graph) -> *const c_char {
    or_default(|| with_graph(graph, |g| Ok(name_at(g.device().position()))))
}

/// Copies the value of `x`, evaluated if need be, from another graph, on any device. Like an input, the copy does not
/// follow later changes. A backward pass that reaches it goes on through `from`, which must still hold `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_to_device(graph: *mut dy_graph, from: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| if from == graph { g.shape(x).map(|_| x) } else { copy_from(g, from, x) })
}

unsafe fn copy_from(graph: &mut Graph, from: *mut dy_graph, x: Expr) -> Result<Expr> {
    let transfer = with_graph(from, |from| graph.to_device(from, x))?;
    graph.transfers.try_push((from.expose_provenance(), transfer.clone())).map(|()| transfer.expr)
}

/// Runs a backward pass, and then those that it calls for in the graphs that values were copied from.
pub(super) unsafe fn backward_through_devices(
    graph: *mut dy_graph,
    backward: impl FnOnce(&mut Graph) -> Result<()>,
) -> *mut dy_error {
    let mut waiting = Vec::new();
    let reached = |g: &Graph, waiting: &mut Vec<_>| {
        g.transfers
            .iter()
            .filter(|(_, transfer)| transfer.has_gradient())
            .try_for_each(|next| waiting.try_push(next.clone()))
    };
    status(|| {
        with_graph(graph, |g| backward(g).and_then(|()| reached(g, &mut waiting)))?;
        // Handles are never freed, and one that has been reused finds the expression stale.
        while let Some((from, transfer)) = waiting.pop() {
            if transfer.has_gradient() {
                with_graph(ptr::with_exposed_provenance_mut(from), |g| {
                    transfer.backward(g).and_then(|()| reached(g, &mut waiting))
                })?;
            }
        }
        Ok(())
    })
}

/// Lets large products on a GPU round their factors to TF32, which has 10 bits of mantissa. It is off unless the
/// environment variable `DYNET_TF32` is 1.
#[unsafe(no_mangle)]
pub extern "C" fn dy_set_tf32(is_allowed: bool) {
    or_default(|| done(crate::set_tf32(is_allowed)));
}
