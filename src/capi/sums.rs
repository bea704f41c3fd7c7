//! Sums of several tensors, and over the axes of one.

use super::arguments::list;
use super::graph::{add_node, dy_graph};
use crate::graph::Expr;

/// The sum of tensors of one shape. Their batch sizes must be equal or 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sum(graph: *mut dy_graph, xs: *const Expr, count: usize) -> Expr {
    add_node(graph, |g| g.sum(list(xs, count)?))
}

/// The mean of tensors of one shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_average(graph: *mut dy_graph, xs: *const Expr, count: usize) -> Expr {
    add_node(graph, |g| g.average(list(xs, count)?))
}

/// The sum of the values of each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sum_elems(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.sum_elems(x))
}

/// The sum of the batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sum_batches(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.sum_batches(x))
}

/// The sum over some axes, which the result loses, and over the batch if asked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sum_dim(
    graph: *mut dy_graph,
    x: Expr,
    axes: *const u32,
    count: usize,
    over_batch: bool,
) -> Expr {
    add_node(graph, |g| g.sum_dim(x, list(axes, count)?, over_batch))
}

/// The sum of the squares of each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_squared_norm(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.squared_norm(x))
}

/// The sum of the squared differences of two tensors of one shape, for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_squared_distance(graph: *mut dy_graph, x: Expr, y: Expr) -> Expr {
    add_node(graph, |g| g.squared_distance(x, y))
}

/// The sum of the products of two tensors of one shape, for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dot_product(graph: *mut dy_graph, x: Expr, y: Expr) -> Expr {
    add_node(graph, |g| g.dot_product(x, y))
}

/// The sum of the rows: over axis 0, which the result loses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sum_rows(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.sum_rows(x))
}

/// The sum of the columns: over axis 1, which the result loses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sum_cols(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.sum_cols(x))
}

/// The sum of each run of `group` rows, which must divide the number of rows. The result has at least two axes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_fold_rows(graph: *mut dy_graph, x: Expr, group: usize) -> Expr {
    add_node(graph, |g| g.fold_rows(x, group))
}

/// The trace of `x * transpose(y)`, which is their dot product.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_trace_of_product(graph: *mut dy_graph, x: Expr, y: Expr) -> Expr {
    add_node(graph, |g| g.trace_of_product(x, y))
}
