//! The largest and smallest values, and running sums.

use super::convolution::padding;
use super::graph::{add_node, dy_graph};
use crate::graph::Expr;

/// The largest value along `axis`, which the result loses. A NaN wins. Of equal values the first gets the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_max_dim(graph: *mut dy_graph, x: Expr, axis: usize) -> Expr {
    add_node(graph, |g| g.max_dim(x, axis))
}

/// The smallest value along `axis`, which the result loses. A NaN wins. Of equal values the first gets the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_min_dim(graph: *mut dy_graph, x: Expr, axis: usize) -> Expr {
    add_node(graph, |g| g.min_dim(x, axis))
}

/// A tensor like `x`, with 1 at the first largest value along `axis` and 0 elsewhere. If `straight_through`, the
/// gradient passes unchanged; otherwise none does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_argmax(graph: *mut dy_graph, x: Expr, axis: usize, straight_through: bool) -> Expr {
    add_node(graph, |g| g.argmax(x, axis, straight_through))
}

/// The `k` largest values along `axis`, which shrinks to size `k`, in the order in which they stand.
/// Of equal values the first are kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_kmax_pooling(graph: *mut dy_graph, x: Expr, k: usize, axis: usize) -> Expr {
    add_node(graph, |g| g.kmax_pooling(x, k, axis))
}

/// The largest value in each window of `rows` by `cols`: `{H,W,...}` gives `{H',W',...}`, with the sizes of
/// `dy_conv2d`. Padding never wins.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_maxpooling2d(
    graph: *mut dy_graph,
    x: Expr,
    rows: usize,
    cols: usize,
    row_stride: usize,
    col_stride: usize,
    is_valid: bool,
) -> Expr {
    add_node(graph, |g| g.maxpooling2d(x, [rows, cols], [row_stride, col_stride], padding(is_valid)))
}

/// The running sum along `axis`, in the shape of `x`. An axis past the rank has size 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_cumsum(graph: *mut dy_graph, x: Expr, axis: usize) -> Expr {
    add_node(graph, |g| g.cumsum(x, axis))
}

/// The sum of each `n` neighbouring columns: `{R,L,...}` gives `{R,L-n+1,...}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_kmh_ngram(graph: *mut dy_graph, x: Expr, n: usize) -> Expr {
    add_node(graph, |g| g.kmh_ngram(x, n))
}
