//! Distances and losses, other than those of the softmax.

use super::arguments::to_indices;
use super::graph::{add_node, dy_graph};
use crate::graph::Expr;

/// The sum of the absolute differences of two tensors of one shape, for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_l1_distance(graph: *mut dy_graph, x: Expr, y: Expr) -> Expr {
    add_node(graph, |g| g.l1_distance(x, y))
}

/// The sum over the differences `d` of two tensors of one shape of `d * d / 2` up to `threshold`, and of
/// `threshold * (|d| - threshold / 2)` beyond it, for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_huber_distance(graph: *mut dy_graph, x: Expr, y: Expr, threshold: f32) -> Expr {
    add_node(graph, |g| g.huber_distance(x, y, threshold))
}

/// The sum of `-target * log(x) - (1 - target) * log(1 - x)` for each batch element. The logarithm of 0 counts as
/// that of the smallest normal float, so that the loss and its gradient stay finite.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_binary_log_loss(graph: *mut dy_graph, x: Expr, target: Expr) -> Expr {
    add_node(graph, |g| g.binary_log_loss(x, target))
}

/// `max(0, margin - x + y)`, element by element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_pairwise_rank_loss(graph: *mut dy_graph, x: Expr, y: Expr, margin: f32) -> Expr {
    add_node(graph, |g| g.pairwise_rank_loss(x, y, margin))
}

/// Minus the log-probability of a count under the Poisson distribution with mean `exp(x)`.
/// There is one count for each value of `x`.
/// Null `counts` are deferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_poisson_loss(graph: *mut dy_graph, x: Expr, counts: *const u32, count: usize) -> Expr {
    add_node(graph, |g| g.poisson_loss(x, to_indices(counts, count)?))
}

/// For a vector, the sum of `max(0, margin + x[i] - x[answer])` over every `i` but the answer.
/// There is one answer for each batch element.
/// Null `answers` are deferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_hinge(
    graph: *mut dy_graph,
    x: Expr,
    answers: *const u32,
    count: usize,
    margin: f32,
) -> Expr {
    add_node(graph, |g| g.hinge(x, to_indices(answers, count)?, margin))
}

/// The hinge loss of each line of values along `axis`, which the result loses. There is one answer for each value
/// of the result, in storage order; or those of one batch element serve them all.
/// Null `answers` are deferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_hinge_dim(
    graph: *mut dy_graph,
    x: Expr,
    answers: *const u32,
    count: usize,
    axis: usize,
    margin: f32,
) -> Expr {
    add_node(graph, |g| g.hinge_dim(x, to_indices(answers, count)?, axis, margin))
}
