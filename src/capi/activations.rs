//! Activation functions.

use super::graph::{add_node, dy_graph};
use crate::graph::Expr;

/// The hyperbolic tangent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_tanh(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.tanh(x))
}

/// `1 / (1 + exp(-x))`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_logistic(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.logistic(x))
}

/// `max(x, 0)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rectify(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.rectify(x))
}

/// `x` where it is positive, otherwise `alpha * (exp(x) - 1)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_elu(graph: *mut dy_graph, x: Expr, alpha: f32) -> Expr {
    add_node(graph, |g| g.elu(x, alpha))
}

/// The scaled ELU of self-normalising networks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_selu(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.selu(x))
}

/// `x * logistic(beta * x)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_silu(graph: *mut dy_graph, x: Expr, beta: f32) -> Expr {
    add_node(graph, |g| g.silu(x, beta))
}

/// `x / (1 + |x|)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softsign(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.softsign(x))
}

/// `log(logistic(x))`, also where the logistic function itself is too small for a float.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_log_sigmoid(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.log_sigmoid(x))
}
