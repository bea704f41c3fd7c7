//! Convolutions.

use super::arguments::optional;
use super::graph::{add_node, dy_graph};
use crate::graph::Expr;
use crate::ops::Padding;

pub(super) fn padding(is_valid: bool) -> Padding {
    if is_valid { Padding::Valid } else { Padding::Same }
}

/// Slides `F` filters `{h,w,C,F}` over an image `{H,W,C}`, without flipping them, and adds `bias` `{F}` unless that
/// is 0. The result is `{H',W',F}`. If `is_valid`, filters stay inside the image and `H'` is
/// `ceil((H - h + 1) / row_stride)`. Otherwise `H'` is `ceil(H / row_stride)`, and the image is padded with zeros,
/// the odd one at the end. Likewise for `W'`. Any argument may be batched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_conv2d(
    graph: *mut dy_graph,
    x: Expr,
    filter: Expr,
    bias: Expr,
    row_stride: usize,
    col_stride: usize,
    is_valid: bool,
) -> Expr {
    add_node(graph, |g| g.conv2d(x, filter, optional(bias), [row_stride, col_stride], padding(is_valid)))
}

/// Slides `F` filters `{R,w,F}` along the columns of `x` `{R,L}`. The result is `{F,L-w+1}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_filter1d_narrow(graph: *mut dy_graph, x: Expr, filter: Expr) -> Expr {
    add_node(graph, |g| g.filter1d_narrow(x, filter))
}

/// Circular convolution along axis 0 of two tensors of one shape, which the result has too: value `k` is the sum of
/// `u[i] * v[(k - i) mod n]`. `n` is at most 2^20.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_circ_conv(graph: *mut dy_graph, u: Expr, v: Expr) -> Expr {
    add_node(graph, |g| g.circ_conv(u, v))
}

/// Circular correlation: as `dy_circ_conv`, with `v[(k + i) mod n]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_circ_corr(graph: *mut dy_graph, u: Expr, v: Expr) -> Expr {
    add_node(graph, |g| g.circ_corr(u, v))
}
