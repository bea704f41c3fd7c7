//! Picking, joining and rearranging values.

use super::*;
use crate::devices::dynetDevice_t;
use crate::engine::fetch;

/// Signed numbers as the unsigned ones that the engine takes. A null list is empty.
unsafe fn positions<'a>(numbers: *const i32, count: usize) -> Result<&'a [u32]> {
    if numbers.is_null() {
        return Ok(&[]);
    }
    for number in list(numbers, count)? {
        ensure!(*number >= 0, "strided_select: {number} is negative");
    }
    list(numbers.cast(), count)
}

unsafe fn strided_select(graph: *mut dy_graph, x: dy_expr, [strides, from, to]: [&[u32]; 3]) -> dy_expr {
    dy_strided_select(graph, x, strides.as_ptr(), strides.len(), from.as_ptr(), from.len(), to.as_ptr(), to.len())
}

unsafe fn transpose(graph: *mut dy_graph, x: dy_expr, axes: *const u32, count: usize) -> dy_expr {
    if axes.is_null() { dy_transpose(graph, x, [1, 0].as_ptr(), 2) } else { dy_transpose(graph, x, axes, count) }
}

/// There is one device, so the result is a view of the whole.
unsafe fn to_device(graph: *mut dy_graph, x: dy_expr, device: *const dynetDevice_t) -> Result<dy_expr> {
    get(device)?;
    Ok(dy_reshape(graph, x, &fetch(|shape| dy_expr_shape(graph, x, shape))?))
}

/// A tensor like `x`, with 1 at the first largest value along axis 0 and 0 elsewhere. No gradient flows back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyArgmaxWithZeroGradientMode(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_argmax(g, x, 0, false)))
}

/// The same, but the gradient passes unchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyArgmaxWithStraightThroughGradientMode(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_argmax(g, x, 0, true)))
}

/// The same values in another shape. An unbatched `d` with the size of one batch element keeps the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyReshape(
    x: *const dynetExpression_t,
    d: *const dynetDim_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_reshape(g, x, &get(d)?.0)))
}

/// Axis `i` of the result is axis `dims[i]` of `x`. Null `dims` exchange rows and columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyTranspose(
    x: *const dynetExpression_t,
    dims: *const u32,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(transpose(g, x, dims, n)))
}

/// The slices along axis 0 that `rows` name, in that order. An index may repeat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySelectRows(
    x: *const dynetExpression_t,
    rows: *const u32,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    indexed(dy_select_rows, x, rows, n, newobj)
}

/// The same along axis 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySelectCols(
    x: *const dynetExpression_t,
    cols: *const u32,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    indexed(dy_select_cols, x, cols, n, newobj)
}

/// The slice at `v` along axis `d`, which the result loses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyPickOne(
    x: *const dynetExpression_t,
    v: u32,
    d: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_pick(g, x, v, d as usize)))
}

/// The same, with one index for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyPick(
    x: *const dynetExpression_t,
    v: *const u32,
    n: usize,
    d: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_pick_batch(g, x, array(v, n)?, n, d as usize)))
}

/// Positions `s` to `e - 1` along axis `d`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyPickRange(
    x: *const dynetExpression_t,
    s: u32,
    e: u32,
    d: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_pick_range(g, x, s as usize, e as usize, d as usize)))
}

/// One batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyPickBatchElem(
    x: *const dynetExpression_t,
    v: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    indexed(dy_pick_batch_elems, x, &v, 1, newobj)
}

/// The batch elements that `v` name, in that order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyPickBatchElems(
    x: *const dynetExpression_t,
    v: *const u32,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    indexed(dy_pick_batch_elems, x, v, n, newobj)
}

/// Along each axis, every `strides[axis]`-th position from `from[axis]` up to but not including `to[axis]`.
/// The entry after the last axis is for the batch. A list may be short, and `from` and `to` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyStridedSelect(
    x: *const dynetExpression_t,
    strides: *const i32,
    n_strides: usize,
    from: *const i32,
    n_from: usize,
    to: *const i32,
    n_to: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| {
        Ok(strided_select(
            g,
            x,
            [positions(array(strides, n_strides)?, n_strides)?, positions(from, n_from)?, positions(to, n_to)?],
        ))
    })
}

/// Joins the batch elements of tensors of one shape into one batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyConcatenateToBatch(
    xs: *const *const dynetExpression_t,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_to_list(xs, n, newobj, |g, xs| dy_concatenate_to_batch(g, xs, n))
}

/// Joins tensors along axis 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyConcatenateCols(
    xs: *const *const dynetExpression_t,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_to_list(xs, n, newobj, |g, xs| dy_concatenate(g, xs, n, 1))
}

/// Joins tensors along axis `d`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyConcatenate(
    xs: *const *const dynetExpression_t,
    n: usize,
    d: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_to_list(xs, n, newobj, |g, xs| dy_concatenate(g, xs, n, d as usize))
}

/// The largest value along axis `d`, which the result loses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMaxDim(
    x: *const dynetExpression_t,
    d: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_max_dim, x, d as usize, newobj)
}

/// The smallest value along axis `d`, which the result loses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMinDim(
    x: *const dynetExpression_t,
    d: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_min_dim, x, d as usize, newobj)
}

/// `x` on a device, which may not be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyToDevice(
    x: *const dynetExpression_t,
    device: *mut dynetDevice_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| to_device(g, x, device))
}
