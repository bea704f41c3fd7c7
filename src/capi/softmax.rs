//! Softmaxes and their losses.

use super::arguments::to_indices;
use super::graph::{add_node, dy_graph};
use crate::graph::Expr;
use crate::ops::Indices;

/// The softmax along `axis`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax(graph: *mut dy_graph, x: Expr, axis: usize) -> Expr {
    add_node(graph, |g| g.softmax(x, axis))
}

/// The logarithm of the softmax along axis 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_log_softmax(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.log_softmax(x))
}

/// Minus the log-softmax of an unbatched vector at an index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_pickneglogsoftmax(graph: *mut dy_graph, x: Expr, index: u32) -> Expr {
    add_node(graph, |g| g.pickneglogsoftmax(x, Indices::Fixed(&[index])))
}

/// The same, with one index for each batch element. Null `indices` are deferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_pickneglogsoftmax_batch(
    graph: *mut dy_graph,
    x: Expr,
    indices: *const u32,
    count: usize,
) -> Expr {
    add_node(graph, |g| g.pickneglogsoftmax(x, to_indices(indices, count)?))
}
