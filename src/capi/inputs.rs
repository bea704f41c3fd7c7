//! Inputs, parameters and lookups.

use super::arguments::{dy_shape, list, to_indices, to_shape};
use super::error::dy_error;
use super::graph::{add_node, dy_graph, on_graph};
use super::parameter::{dy_param, to_parameter};
use crate::graph::Expr;
use crate::ops::Indices;

/// A tensor that holds a copy of `values`: column-major, the batch last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_input(
    graph: *mut dy_graph,
    shape: *const dy_shape,
    values: *const f32,
    count: usize,
) -> Expr {
    add_node(graph, |g| g.input(to_shape(shape)?, list(values, count)?))
}

/// An input of shape `{1}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_scalar_input(graph: *mut dy_graph, value: f32) -> Expr {
    add_node(graph, |g| g.scalar_input(value))
}

/// A tensor that holds `value` everywhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_constant(graph: *mut dy_graph, shape: *const dy_shape, value: f32) -> Expr {
    add_node(graph, |g| g.constant(to_shape(shape)?, value))
}

/// Replaces the values of an input. They count from its next evaluation: the first, or a `dy_forward`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_set_input(
    graph: *mut dy_graph,
    input: Expr,
    values: *const f32,
    count: usize,
) -> *mut dy_error {
    on_graph(graph, |g| g.set_input(input, list(values, count)?))
}

/// Gives an expression its deferred indices. They count, and are checked, from its next evaluation.
/// A bad one fails only the expressions that depend on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_set_indices(
    graph: *mut dy_graph,
    expr: Expr,
    indices: *const u32,
    count: usize,
) -> *mut dy_error {
    on_graph(graph, |g| g.set_indices(expr, list(indices, count)?))
}

/// A parameter, or a whole lookup table. The graph reads it in place, and `dy_backward` adds to its gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_parameter(graph: *mut dy_graph, param: *const dy_param) -> Expr {
    add_node(graph, |g| g.parameter(to_parameter(param)?))
}

/// The same, but it gets no gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_const_parameter(graph: *mut dy_graph, param: *const dy_param) -> Expr {
    add_node(graph, |g| g.const_parameter(to_parameter(param)?))
}

/// A row of a lookup table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_lookup(graph: *mut dy_graph, table: *const dy_param, index: u32) -> Expr {
    add_node(graph, |g| g.lookup(to_parameter(table)?, Indices::Fixed(&[index])))
}

/// Rows of a lookup table, one batch element for each index. Null `indices` are deferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_lookup_batch(
    graph: *mut dy_graph,
    table: *const dy_param,
    indices: *const u32,
    count: usize,
) -> Expr {
    add_node(graph, |g| g.lookup(to_parameter(table)?, to_indices(indices, count)?))
}

/// The same, but the rows get no gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_const_lookup(
    graph: *mut dy_graph,
    table: *const dy_param,
    indices: *const u32,
    count: usize,
) -> Expr {
    add_node(graph, |g| g.const_lookup(to_parameter(table)?, to_indices(indices, count)?))
}

/// A tensor of zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_zeros(graph: *mut dy_graph, shape: *const dy_shape) -> Expr {
    add_node(graph, |g| g.zeros(to_shape(shape)?))
}

/// A tensor of ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_ones(graph: *mut dy_graph, shape: *const dy_shape) -> Expr {
    add_node(graph, |g| g.ones(to_shape(shape)?))
}

/// A tensor that holds `values` at `positions` and `filler` elsewhere. Positions count in storage order through
/// the whole batch. Where one repeats, its last value counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sparse_input(
    graph: *mut dy_graph,
    shape: *const dy_shape,
    positions: *const u32,
    values: *const f32,
    count: usize,
    filler: f32,
) -> Expr {
    add_node(graph, |g| g.sparse_input(to_shape(shape)?, list(positions, count)?, list(values, count)?, filler))
}

/// A vector of `size` zeros with a 1 at an index, and one batch element for each index.
/// Null `indices` are deferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_one_hot(graph: *mut dy_graph, size: usize, indices: *const u32, count: usize) -> Expr {
    add_node(graph, |g| g.one_hot(size, to_indices(indices, count)?))
}
