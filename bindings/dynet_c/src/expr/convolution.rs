//! Convolution and pooling.

use super::*;

/// The size of a window or a stride, for the rows and for the columns.
unsafe fn pair(sizes: *const u32, count: usize) -> Result<[usize; 2]> {
    let pair =
        list(sizes, count)?.first_chunk().ok_or_else(|| format!("a window or stride has 2 sizes, not {count}"))?;
    Ok(pair.map(|size| size as usize))
}

unsafe fn conv2d(graph: *mut dy_graph, [x, filter, bias]: [dy_expr; 3], stride: [usize; 2], is_valid: bool) -> dy_expr {
    dy_conv2d(graph, x, filter, bias, stride[0], stride[1], is_valid)
}

unsafe fn maxpooling2d(
    graph: *mut dy_graph,
    x: dy_expr,
    window: [usize; 2],
    stride: [usize; 2],
    is_valid: bool,
) -> dy_expr {
    dy_maxpooling2d(graph, x, window[0], window[1], stride[0], stride[1], is_valid)
}

/// Circular convolution along axis 0 of two tensors of one shape, which the result has too: value `k` is the sum of
/// `u[i] * v[(k - i) mod n]`. `n` is at most 2^20.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyCircConv(
    u: *const dynetExpression_t,
    v: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_circ_conv, u, v, newobj)
}

/// Circular correlation: the same with `v[(k + i) mod n]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyCircCorr(
    u: *const dynetExpression_t,
    v: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_circ_corr, u, v, newobj)
}

/// Slides `F` filters `{R,w,F}` along the columns of `x` `{R,L}`. The result is `{F,L-w+1}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyFilter1dNarrow(
    x: *const dynetExpression_t,
    f: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_filter1d_narrow, x, f, newobj)
}

/// The `k` largest values along axis `d`, in the order in which they stand.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyKmaxPooling(
    x: *const dynetExpression_t,
    k: u32,
    d: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_kmax_pooling(g, x, k as usize, d as usize)))
}

/// Slides `F` filters `{h,w,C,F}` over an image `{H,W,C}`, with a stride for the rows and one for the columns.
/// If `is_valid`, filters stay inside the image. Otherwise it is padded with zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyConv2d(
    x: *const dynetExpression_t,
    f: *const dynetExpression_t,
    stride: *const u32,
    n: usize,
    is_valid: DYNET_C_BOOL,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x, f], newobj, |g, [x, f]| Ok(conv2d(g, [x, f, 0], pair(stride, n)?, is_valid != 0)))
}

/// The same plus `b` `{F}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyConv2dWithBias(
    x: *const dynetExpression_t,
    f: *const dynetExpression_t,
    b: *const dynetExpression_t,
    stride: *const u32,
    n: usize,
    is_valid: DYNET_C_BOOL,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x, f, b], newobj, |g, args| Ok(conv2d(g, args, pair(stride, n)?, is_valid != 0)))
}

/// The largest value in each window of `ksize[0]` rows by `ksize[1]` columns, placed as a filter is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMaxpooling2d(
    x: *const dynetExpression_t,
    ksize: *const u32,
    n_ksize: usize,
    stride: *const u32,
    n_stride: usize,
    is_valid: DYNET_C_BOOL,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(maxpooling2d(g, x, pair(ksize, n_ksize)?, pair(stride, n_stride)?, is_valid != 0)))
}
