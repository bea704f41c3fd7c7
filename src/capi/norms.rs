//! The Euclidean norm, and normalisation.

use super::graph::{add_node, dy_graph};
use crate::graph::Expr;

/// The Euclidean norm of each batch element. Where it is 0, so is its gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_l2_norm(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.l2_norm(x))
}

/// `gain * (x - mean) / (deviation + 1e-8) + bias`, with the mean and the standard deviation of all the values of
/// each batch element. The three arguments broadcast.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_layer_norm(graph: *mut dy_graph, x: Expr, gain: Expr, bias: Expr) -> Expr {
    add_node(graph, |g| g.layer_norm(x, gain, bias))
}

/// Each batch element of `weights`, scaled to have the Euclidean norm `gain`, which is one value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_weight_norm(graph: *mut dy_graph, weights: Expr, gain: Expr) -> Expr {
    add_node(graph, |g| g.weight_norm(weights, gain))
}
