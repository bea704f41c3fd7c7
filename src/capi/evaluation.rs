//! Values and gradients.

use super::arguments::{list, list_mut, put};
use super::devices::backward_through_devices;
use super::done;
use super::error::dy_error;
use super::graph::{dy_graph, on_graph};
use crate::graph::Expr;

/// Evaluates every node up to `expr` anew: with the current parameters, inputs and indices, and new random numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_forward(graph: *mut dy_graph, expr: Expr) -> *mut dy_error {
    on_graph(graph, |g| g.forward(expr))
}

/// Evaluates the nodes up to `expr` that have not been evaluated yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_incremental_forward(graph: *mut dy_graph, expr: Expr) -> *mut dy_error {
    on_graph(graph, |g| g.incremental_forward(expr))
}

/// Makes the next evaluation start from the first node, as `dy_forward` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_invalidate(graph: *mut dy_graph) -> *mut dy_error {
    on_graph(graph, |g| done(g.invalidate()))
}

/// Copies out the value of an expression, evaluated if need be. `count` must be its size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_value(graph: *mut dy_graph, expr: Expr, values: *mut f32, count: usize) -> *mut dy_error {
    on_graph(graph, |g| g.read_value(expr, list_mut(values, count)?))
}

/// Gives a pointer to the value of an expression, evaluated if need be. It is valid until the node is dropped.
/// On a GPU it leads to a copy in the host's memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_value_pointer(graph: *mut dy_graph, expr: Expr, values: *mut *const f32) -> *mut dy_error {
    on_graph(graph, |g| put(values, || g.value_pointer(expr).map(<*mut f32>::cast_const)))
}

/// Adds the gradient of `loss` to the parameters' gradients, evaluating it first if need be.
/// It must hold one value, or one for each batch element, which are summed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_backward(graph: *mut dy_graph, loss: Expr) -> *mut dy_error {
    backward_through_devices(graph, |g| g.backward(loss))
}

/// The same from any expression, given the gradient of a loss with respect to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_backward_from(
    graph: *mut dy_graph,
    expr: Expr,
    gradient: *const f32,
    count: usize,
) -> *mut dy_error {
    backward_through_devices(graph, |g| g.backward_from(expr, list(gradient, count)?))
}

/// Copies out the gradient of the last backward pass's loss with respect to any expression. `count` must be its size.
/// The first call after a backward pass repeats that pass node by node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_gradient(
    graph: *mut dy_graph,
    expr: Expr,
    values: *mut f32,
    count: usize,
) -> *mut dy_error {
    on_graph(graph, |g| g.read_gradient(expr, list_mut(values, count)?))
}
