//! Expressions, and the bodies that the operations share.

mod arithmetic;
mod convolution;
mod functions;
mod inputs;
mod losses;
mod selection;
mod sums;

use crate::arguments::{array, filled, list, put};
use crate::define::{DYNET_C_BOOL, DYNET_C_STATUS};
use crate::dim::dynetDim_t;
use crate::graph::{GraphLink, dynetComputationGraph_t, dynetExpression_t, operand};
use crate::handles::{create, delete, get};
use crate::status::{Result, ensure, status};
use crate::sys::*;
use crate::tensor::dynetTensor_t;

/// Lists up to this length need no allocation.
const SHORT_LIST: usize = 16;

/// Adds a node to the graph of the first argument. The engine refuses the others if they are from another.
pub(crate) unsafe fn apply<const N: usize>(
    args: [*const dynetExpression_t; N],
    to: *mut *mut dynetExpression_t,
    add: impl FnOnce(*mut dy_graph, [dy_expr; N]) -> Result<dy_expr>,
) -> DYNET_C_STATUS {
    create(to, || {
        let mut exprs = [0; N];
        let graph = gather(&args, &mut exprs)?;
        graph.node(add(graph.raw, exprs)?)
    })
}

/// Writes the engine's form of each expression, and returns the graph of the first.
unsafe fn gather(xs: &[*const dynetExpression_t], exprs: &mut [dy_expr]) -> Result<GraphLink> {
    xs.iter().zip(exprs).rev().try_fold(GraphLink::NONE, |_, (&x, expr)| {
        let x = operand(x)?;
        *expr = x.expr;
        Ok(x.graph)
    })
}

pub(crate) unsafe fn with_list<R>(
    xs: *const *const dynetExpression_t,
    count: usize,
    body: impl FnOnce(GraphLink, &[dy_expr]) -> Result<R>,
) -> Result<R> {
    let (xs, mut short) = (list(xs, count)?, [0; SHORT_LIST]);
    let exprs = if count <= SHORT_LIST { &mut short[..count] } else { &mut filled(0, count)?[..] };
    body(gather(xs, exprs)?, exprs)
}

unsafe fn apply_to_list(
    xs: *const *const dynetExpression_t,
    count: usize,
    to: *mut *mut dynetExpression_t,
    add: impl FnOnce(*mut dy_graph, *const dy_expr) -> dy_expr,
) -> DYNET_C_STATUS {
    create(to, || {
        ensure!(count > 0, "the list of expressions is empty");
        with_list(xs, count, |graph, exprs| graph.node(add(graph.raw, exprs.as_ptr())))
    })
}

unsafe fn unary(
    add: unsafe extern "C" fn(*mut dy_graph, dy_expr) -> dy_expr,
    x: *const dynetExpression_t,
    to: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], to, |g, [x]| Ok(add(g, x)))
}

/// For an operation with one argument and one setting.
unsafe fn unary_with<T>(
    add: unsafe extern "C" fn(*mut dy_graph, dy_expr, T) -> dy_expr,
    x: *const dynetExpression_t,
    setting: T,
    to: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], to, |g, [x]| Ok(add(g, x, setting)))
}

/// For an operation with one argument and a list of indices.
unsafe fn indexed(
    add: unsafe extern "C" fn(*mut dy_graph, dy_expr, *const u32, usize) -> dy_expr,
    x: *const dynetExpression_t,
    indices: *const u32,
    count: usize,
    to: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], to, |g, [x]| Ok(add(g, x, array(indices, count)?, count)))
}

unsafe fn binary(
    add: unsafe extern "C" fn(*mut dy_graph, dy_expr, dy_expr) -> dy_expr,
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    to: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x, y], to, |g, [x, y]| Ok(add(g, x, y)))
}

/// Makes an empty expression, which can only be cloned and deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateExpression(newobj: *mut *mut dynetExpression_t) -> DYNET_C_STATUS {
    create(newobj, || Ok(dynetExpression_t { graph: GraphLink::NONE, expr: 0 }))
}

/// Makes another handle to the same node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCloneExpression(
    src: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    create(newobj, || get(src))
}

/// Deletes the handle, stale or not. The graph keeps the node.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteExpression(expr: *mut dynetExpression_t) -> DYNET_C_STATUS {
    delete(expr)
}

/// Lends the shape for as long as the node lives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetExpressionDim(
    expr: *const dynetExpression_t,
    newobj: *mut *const dynetDim_t,
) -> DYNET_C_STATUS {
    status(|| put(newobj, || dynetComputationGraph_t::of(expr)?.lend_dim(operand(expr)?)))
}

/// Lends the value, evaluated if need be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetExpressionValue(
    expr: *const dynetExpression_t,
    tensor: *mut *const dynetTensor_t,
) -> DYNET_C_STATUS {
    status(|| put(tensor, || dynetComputationGraph_t::of(expr)?.lend_value(operand(expr)?)))
}

/// Lends the gradient of the last backward pass's loss with respect to the expression.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetExpressionGradient(
    expr: *const dynetExpression_t,
    tensor: *mut *const dynetTensor_t,
) -> DYNET_C_STATUS {
    status(|| put(tensor, || dynetComputationGraph_t::of(expr)?.lend_gradient(operand(expr)?)))
}
