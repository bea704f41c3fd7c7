//! Means, higher moments and standard deviations.

use super::arguments::list;
use super::graph::{add_node, dy_graph};
use crate::graph::Expr;

/// The mean of the values of each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_mean_elems(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.mean_elems(x))
}

/// The mean of the batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_mean_batches(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.mean_batches(x))
}

/// The mean over some axes, which the result loses, and over the batch if asked.
/// The sum is divided by `divisor`, or by the number of its terms if that is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_mean_dim(
    graph: *mut dy_graph,
    x: Expr,
    axes: *const u32,
    count: usize,
    over_batch: bool,
    divisor: u32,
) -> Expr {
    add_node(graph, |g| g.mean_dim(x, list(axes, count)?, over_batch, divisor))
}

/// The mean of the columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_average_cols(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.average_cols(x))
}

/// `dy_mean_elems` of `x` to the power `order`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_moment_elems(graph: *mut dy_graph, x: Expr, order: u32) -> Expr {
    add_node(graph, |g| g.moment_elems(x, order))
}

/// `dy_mean_batches` of `x` to the power `order`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_moment_batches(graph: *mut dy_graph, x: Expr, order: u32) -> Expr {
    add_node(graph, |g| g.moment_batches(x, order))
}

/// `dy_mean_dim` of `x` to the power `order`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_moment_dim(
    graph: *mut dy_graph,
    x: Expr,
    axes: *const u32,
    count: usize,
    order: u32,
    over_batch: bool,
    divisor: u32,
) -> Expr {
    add_node(graph, |g| g.moment_dim(x, list(axes, count)?, order, over_batch, divisor))
}

/// The standard deviation of the values of each batch element. Where it is 0, so is its gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_std_elems(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.std_elems(x))
}

/// The standard deviation of the batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_std_batches(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.std_batches(x))
}

/// The standard deviation over some axes. Both of its means are taken as by `dy_mean_dim`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_std_dim(
    graph: *mut dy_graph,
    x: Expr,
    axes: *const u32,
    count: usize,
    over_batch: bool,
    divisor: u32,
) -> Expr {
    add_node(graph, |g| g.std_dim(x, list(axes, count)?, over_batch, divisor))
}
