//! Rounding to whole numbers.

use super::graph::{add_node, dy_graph};
use crate::graph::Expr;

/// The nearest whole number, with halves going away from zero. If `straight_through`, the gradient passes
/// unchanged; otherwise none does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_round(graph: *mut dy_graph, x: Expr, straight_through: bool) -> Expr {
    add_node(graph, |g| g.round(x, straight_through))
}

/// The nearest whole number that is not smaller, with the same choice of gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_ceil(graph: *mut dy_graph, x: Expr, straight_through: bool) -> Expr {
    add_node(graph, |g| g.ceil(x, straight_through))
}

/// The nearest whole number that is not larger, with the same choice of gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_floor(graph: *mut dy_graph, x: Expr, straight_through: bool) -> Expr {
    add_node(graph, |g| g.floor(x, straight_through))
}
