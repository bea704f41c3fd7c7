//! Sums, moments and norms.

use super::*;

/// The sum of tensors of one shape. Their batch sizes must be equal or 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySum(
    xs: *const *const dynetExpression_t,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_to_list(xs, n, newobj, |g, xs| dy_sum(g, xs, n))
}

/// The mean of tensors of one shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAverage(
    xs: *const *const dynetExpression_t,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_to_list(xs, n, newobj, |g, xs| dy_average(g, xs, n))
}

/// The sum of the values of each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySumElems(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_sum_elems, x, newobj)
}

/// The mean of the values of each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMeanElems(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_mean_elems, x, newobj)
}

/// The same mean of `x` to the power `r`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMomentElems(
    x: *const dynetExpression_t,
    r: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_moment_elems, x, r, newobj)
}

/// The standard deviation of the values of each batch element. Where it is 0, so is its gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyStdElems(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_std_elems, x, newobj)
}

/// The sum of the batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySumBatches(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_sum_batches, x, newobj)
}

/// The mean of the batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMeanBatches(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_mean_batches, x, newobj)
}

/// The same mean of `x` to the power `r`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMomentBatches(
    x: *const dynetExpression_t,
    r: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_moment_batches, x, r, newobj)
}

/// The standard deviation of the batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyStdBatches(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_std_batches, x, newobj)
}

/// The sum over the axes `dims`, which the result loses, and over the batch if `b`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySumDim(
    x: *const dynetExpression_t,
    dims: *const u32,
    n_dims: usize,
    b: DYNET_C_BOOL,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_sum_dim(g, x, array(dims, n_dims)?, n_dims, b != 0)))
}

/// That sum divided by `n`, or by the number of its terms if that is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMeanDim(
    x: *const dynetExpression_t,
    dims: *const u32,
    n_dims: usize,
    b: DYNET_C_BOOL,
    n: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_mean_dim(g, x, array(dims, n_dims)?, n_dims, b != 0, n)))
}

/// The same mean of `x` to the power `r`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMomentDim(
    x: *const dynetExpression_t,
    dims: *const u32,
    n_dims: usize,
    r: u32,
    b: DYNET_C_BOOL,
    n: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_moment_dim(g, x, array(dims, n_dims)?, n_dims, r, b != 0, n)))
}

/// The standard deviation, with both of its means taken in that way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyStdDim(
    x: *const dynetExpression_t,
    dims: *const u32,
    n_dims: usize,
    b: DYNET_C_BOOL,
    n: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_std_dim(g, x, array(dims, n_dims)?, n_dims, b != 0, n)))
}

/// The running sum along axis `d`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyCumsum(
    x: *const dynetExpression_t,
    d: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_cumsum, x, d as usize, newobj)
}

/// The mean of the columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAverageCols(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_average_cols, x, newobj)
}

/// The sum of each run of `nrows` rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyFoldRows(
    x: *const dynetExpression_t,
    nrows: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_fold_rows, x, nrows as usize, newobj)
}

/// The sum of each `n` neighbouring columns: `{R,L,...}` gives `{R,L-n+1,...}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyKmhNgram(
    x: *const dynetExpression_t,
    n: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_kmh_ngram, x, n as usize, newobj)
}

/// The sum of the squares of each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySquaredNorm(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_squared_norm, x, newobj)
}

/// The Euclidean norm of each batch element. Where it is 0, so is its gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyL2Norm(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_l2_norm, x, newobj)
}

/// `g * (x - mean) / (deviation + 1e-8) + b`, with the mean and the standard deviation of each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLayerNorm(
    x: *const dynetExpression_t,
    g: *const dynetExpression_t,
    b: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x, g, b], newobj, |graph, [x, g, b]| Ok(dy_layer_norm(graph, x, g, b)))
}

/// Each batch element of `w`, scaled to have the Euclidean norm `g`, which is one value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyWeightNorm(
    w: *const dynetExpression_t,
    g: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_weight_norm, w, g, newobj)
}
