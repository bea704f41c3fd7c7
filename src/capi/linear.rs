//! Inverses, determinants and contractions.

use super::arguments::optional;
use super::graph::{add_node, dy_graph};
use crate::graph::Expr;

/// The inverse of each square matrix of `{N,N,...}`, in the same shape. A singular one gives values that are not finite.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_inverse(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.inverse(x))
}

/// The logarithm of the determinant of each square matrix: `{N,N}` gives `{1}`, and `{N,N,...}` gives `{...}`.
/// It is minus infinity where the determinant is 0, and NaN where that is negative.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_logdet(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.logdet(x))
}

/// From `x` `{I,J,K}` and `y` `{K}`, the sum over `k` of `x[i,j,k] * y[k]`, plus `bias` unless that is 0.
/// The bias and the result are `{I,J}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_contract3d_1d(graph: *mut dy_graph, x: Expr, y: Expr, bias: Expr) -> Expr {
    add_node(graph, |g| g.contract3d_1d(x, y, optional(bias)))
}

/// From `x` `{I,J,K}`, `y` `{K}` and `z` `{J}`, the sum over `j` and `k` of `x[i,j,k] * y[k] * z[j]`, plus `bias`
/// unless that is 0. The bias and the result are `{I}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_contract3d_1d_1d(graph: *mut dy_graph, x: Expr, y: Expr, z: Expr, bias: Expr) -> Expr {
    add_node(graph, |g| g.contract3d_1d_1d(x, y, z, optional(bias)))
}
