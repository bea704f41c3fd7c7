//! Softmaxes and losses.

use super::*;

/// The softmax along axis `d`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySoftmax(
    x: *const dynetExpression_t,
    d: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_softmax, x, d as usize, newobj)
}

/// The logarithm of the softmax along axis 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLogSoftmax(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_log_softmax, x, newobj)
}

/// The same among a set of rows. The others hold minus infinity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyRestrictedLogSoftmax(
    x: *const dynetExpression_t,
    restriction: *const u32,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    indexed(dy_restricted_log_softmax, x, restriction, n, newobj)
}

/// The logarithm of the sum of the exponentials along axis `d`, which the result loses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLogsumexpDim(
    x: *const dynetExpression_t,
    d: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_logsumexp_dim, x, d as usize, newobj)
}

/// The same over tensors of one shape, element by element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLogsumexp(
    xs: *const *const dynetExpression_t,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_to_list(xs, n, newobj, |g, xs| dy_logsumexp(g, xs, n))
}

/// Minus the log-softmax of an unbatched vector at an index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyPickneglogsoftmaxOne(
    x: *const dynetExpression_t,
    v: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_pickneglogsoftmax, x, v, newobj)
}

/// The same, with one index for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyPickneglogsoftmax(
    x: *const dynetExpression_t,
    v: *const u32,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    indexed(dy_pickneglogsoftmax_batch, x, v, n, newobj)
}

/// For a vector, the sum of `max(0, m + x[i] - x[index])` over every other `i`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyHingeOne(
    x: *const dynetExpression_t,
    index: u32,
    m: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_hinge(g, x, &index, 1, m)))
}

/// The same, with one index for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyHinge(
    x: *const dynetExpression_t,
    indices: *const u32,
    n: usize,
    m: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_hinge(g, x, array(indices, n)?, n, m)))
}

/// The hinge loss of each line of values along axis `d`, with an index for each line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyHingeDimOne(
    x: *const dynetExpression_t,
    indices: *const u32,
    n: usize,
    d: u32,
    m: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_hinge_dim(g, x, array(indices, n)?, n, d as usize, m)))
}

/// The same, with the indices of one batch element after another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyHingeDim(
    x: *const dynetExpression_t,
    indices: *const u32,
    n: usize,
    d: u32,
    m: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    dynetApplyHingeDimOne(x, indices, n, d, m, newobj)
}

/// The probabilities along axis 0 that lie nearest to the scores, in the shape of `x`. Many may be exactly 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySparsemax(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_sparsemax, x, newobj)
}

/// The sparsemax loss against equal probabilities on a set of rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySparsemaxLoss(
    x: *const dynetExpression_t,
    target_support: *const u32,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    indexed(dy_sparsemax_loss, x, target_support, n, newobj)
}

/// The softmax along axis 0, with no probability above its bound in `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyConstrainedSoftmax(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_constrained_softmax, x, y, newobj)
}

/// The sum of the squared differences of two tensors of one shape, for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySquaredDistance(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_squared_distance, x, y, newobj)
}

/// The sum of the absolute differences of two tensors of one shape, for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyL1Distance(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_l1_distance, x, y, newobj)
}

/// The sum over the differences `d` of `d * d / 2` up to `c`, and of `c * (abs(d) - c / 2)` beyond it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyHuberDistance(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    c: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x, y], newobj, |g, [x, y]| Ok(dy_huber_distance(g, x, y, c)))
}

/// The sum of `-y * log(x) - (1 - y) * log(1 - x)` for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyBinaryLogLoss(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_binary_log_loss, x, y, newobj)
}

/// `max(0, m - x + y)`, element by element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyPairwiseRankLoss(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    m: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x, y], newobj, |g, [x, y]| Ok(dy_pairwise_rank_loss(g, x, y, m)))
}

/// Minus the log-probability of the count `y` under the Poisson distribution with mean `exp(x)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyPoissonLoss(
    x: *const dynetExpression_t,
    y: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    indexed(dy_poisson_loss, x, &y, 1, newobj)
}
