//! Joining, selecting and rearranging.

use super::arguments::{dy_shape, list, to_indices, to_shape};
use super::graph::{add_node, dy_graph};
use crate::graph::Expr;
use crate::ops::Indices;

/// Joins tensors along `axis`, which may be past their rank. Their other sizes must be equal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_concatenate(graph: *mut dy_graph, xs: *const Expr, count: usize, axis: usize) -> Expr {
    add_node(graph, |g| g.concatenate(list(xs, count)?, axis))
}

/// Joins the batch elements of tensors of one shape into one batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_concatenate_to_batch(graph: *mut dy_graph, xs: *const Expr, count: usize) -> Expr {
    add_node(graph, |g| g.concatenate_to_batch(list(xs, count)?))
}

/// The slices along axis 0 that `rows` name, in that order. An index may repeat. Null `rows` are deferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_select_rows(graph: *mut dy_graph, x: Expr, rows: *const u32, count: usize) -> Expr {
    add_node(graph, |g| g.select_rows(x, to_indices(rows, count)?))
}

/// The same along axis 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_select_cols(graph: *mut dy_graph, x: Expr, cols: *const u32, count: usize) -> Expr {
    add_node(graph, |g| g.select_cols(x, to_indices(cols, count)?))
}

/// The slice at `index` along `axis`, which the result loses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_pick(graph: *mut dy_graph, x: Expr, index: u32, axis: usize) -> Expr {
    add_node(graph, |g| g.pick(x, Indices::Fixed(&[index]), axis))
}

/// The same, with one index for all batch elements or one for each; an unbatched `x` serves them all.
/// Null `indices` are deferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_pick_batch(
    graph: *mut dy_graph,
    x: Expr,
    indices: *const u32,
    count: usize,
    axis: usize,
) -> Expr {
    add_node(graph, |g| g.pick(x, to_indices(indices, count)?, axis))
}

/// Positions `start` to `end - 1` along `axis`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_pick_range(graph: *mut dy_graph, x: Expr, start: usize, end: usize, axis: usize) -> Expr {
    add_node(graph, |g| g.pick_range(x, start, end, axis))
}

/// The batch elements that `indices` name, in that order. An index may repeat. Null `indices` are deferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_pick_batch_elems(graph: *mut dy_graph, x: Expr, indices: *const u32, count: usize) -> Expr {
    add_node(graph, |g| g.pick_batch_elems(x, to_indices(indices, count)?))
}

/// Along each axis, every `strides[axis]`-th position from `from[axis]` up to but not including `to[axis]`.
/// The entry after the last axis is for the batch. A list may be short: the rest is taken whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_strided_select(
    graph: *mut dy_graph,
    x: Expr,
    strides: *const u32,
    stride_count: usize,
    from: *const u32,
    from_count: usize,
    to: *const u32,
    to_count: usize,
) -> Expr {
    add_node(graph, |g| g.strided_select(x, list(strides, stride_count)?, list(from, from_count)?, list(to, to_count)?))
}

/// The same values in another shape. An unbatched `shape` with the size of one batch element keeps the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_reshape(graph: *mut dy_graph, x: Expr, shape: *const dy_shape) -> Expr {
    add_node(graph, |g| g.reshape(x, to_shape(shape)?))
}

/// Reorders the axes: axis `i` of the result is axis `axes[i]` of `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_transpose(graph: *mut dy_graph, x: Expr, axes: *const u32, count: usize) -> Expr {
    add_node(graph, |g| g.transpose(x, list(axes, count)?))
}
