//! Softmaxes and their losses.

use super::arguments::{list, to_indices};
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

/// The log-softmax along axis 0 among the set of `rows`, in the shape of `x`. The other rows hold minus infinity.
/// An index that repeats counts once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_restricted_log_softmax(
    graph: *mut dy_graph,
    x: Expr,
    rows: *const u32,
    count: usize,
) -> Expr {
    add_node(graph, |g| g.restricted_log_softmax(x, list(rows, count)?))
}

/// The logarithm of the sum of the exponentials of tensors of one shape, element by element. It does not overflow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_logsumexp(graph: *mut dy_graph, xs: *const Expr, count: usize) -> Expr {
    add_node(graph, |g| g.logsumexp(list(xs, count)?))
}

/// The logarithm of the sum of the exponentials along `axis`, which the result loses. It does not overflow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_logsumexp_dim(graph: *mut dy_graph, x: Expr, axis: usize) -> Expr {
    add_node(graph, |g| g.logsumexp_dim(x, axis))
}

/// The probabilities along axis 0 that lie nearest to the scores, in the shape of `x`. Many may be exactly 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sparsemax(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.sparsemax(x))
}

/// The sparsemax loss along axis 0, which the result loses, against equal probabilities on the set `support`.
/// One set serves every batch element, and an index that repeats counts once. A null `support` is deferred,
/// and may then be given from 1 to `count` indices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sparsemax_loss(graph: *mut dy_graph, x: Expr, support: *const u32, count: usize) -> Expr {
    add_node(graph, |g| g.sparsemax_loss(x, to_indices(support, count)?))
}

/// The softmax along axis 0, with no probability above its bound. `bounds` and the result have the shape of `x`.
/// Bounds that sum to less than 1 are the result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_constrained_softmax(graph: *mut dy_graph, x: Expr, bounds: Expr) -> Expr {
    add_node(graph, |g| g.constrained_softmax(x, bounds))
}
