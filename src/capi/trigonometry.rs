//! Trigonometric and hyperbolic functions, and their inverses.

use super::graph::{add_node, dy_graph};
use crate::graph::Expr;

/// The sine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sin(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.sin(x))
}

/// The cosine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_cos(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.cos(x))
}

/// The tangent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_tan(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.tan(x))
}

/// The inverse sine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_asin(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.asin(x))
}

/// The inverse cosine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_acos(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.acos(x))
}

/// The inverse tangent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_atan(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.atan(x))
}

/// The hyperbolic sine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sinh(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.sinh(x))
}

/// The hyperbolic cosine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_cosh(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.cosh(x))
}

/// The inverse hyperbolic sine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_asinh(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.asinh(x))
}

/// The inverse hyperbolic cosine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_acosh(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.acosh(x))
}

/// The inverse hyperbolic tangent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_atanh(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.atanh(x))
}
