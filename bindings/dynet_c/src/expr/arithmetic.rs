//! Arithmetic, products and the control of gradients.

use super::*;

/// `-x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyNegative(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_negate, x, newobj)
}

/// `x + y`. Along each axis and the batch, the sizes must be equal or 1, as for every element-wise function of two.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAdd(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_add, x, y, newobj)
}

/// `x + y`, for a number `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAddConst(
    x: *const dynetExpression_t,
    y: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_add_scalar, x, y, newobj)
}

/// `x + y`, for a number `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAddExpr(
    x: f32,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_add_scalar, y, x, newobj)
}

/// `x - y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySubtract(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_subtract, x, y, newobj)
}

/// `x - y`, for a number `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySubtractConst(
    x: *const dynetExpression_t,
    y: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_add_scalar, x, -y, newobj)
}

/// `x - y`, for a number `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySubtractExpr(
    x: f32,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([y], newobj, |g, [y]| Ok(dy_subtract_from_scalar(g, x, y)))
}

/// The matrix product. Either side may be batched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMultiply(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_matmul, x, y, newobj)
}

/// `x * y`, for a number `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMultiplyConst(
    x: *const dynetExpression_t,
    y: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_scale, x, y, newobj)
}

/// `x * y`, for a number `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMultiplyExpr(
    x: f32,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_scale, y, x, newobj)
}

/// `x / y`, element by element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyDivide(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_cdiv, x, y, newobj)
}

/// `x / y`, for a number `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyDivideConst(
    x: *const dynetExpression_t,
    y: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_divide_by_scalar, x, y, newobj)
}

/// `b + W1 * x1 + W2 * x2 + ...`, from `{b, W1, x1, W2, x2, ...}`. A `b` of one column is added to every column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAffineTransform(
    xs: *const *const dynetExpression_t,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_to_list(xs, n, newobj, |g, xs| dy_affine_transform(g, xs, n))
}

/// `x` to the power `y`, element by element. The result loses trailing axes of size 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyPow(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_pow, x, y, newobj)
}

/// The smaller of each pair of values, or NaN if either is. In a tie, `y` gets the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyBmin(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_min, x, y, newobj)
}

/// The larger of each pair of values, or NaN if either is. In a tie, `y` gets the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyBmax(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_max, x, y, newobj)
}

/// The largest of several tensors, element by element. In a tie, the last gets the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyMax(
    xs: *const *const dynetExpression_t,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_to_list(xs, n, newobj, |g, xs| dy_max_of(g, xs, n))
}

/// The sum of the products of two tensors of one shape, for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyDotProduct(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_dot_product, x, y, newobj)
}

/// `x * y`, element by element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyCmult(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_cmult, x, y, newobj)
}

/// `x / y`, element by element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyCdiv(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_cdiv, x, y, newobj)
}

/// `x` plus a vector with as many rows, which is added to every column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyColwiseAdd(
    x: *const dynetExpression_t,
    bias: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_colwise_add, x, bias, newobj)
}

/// From `x` `{I,J,K}` and `y` `{K}`, the sum over `k` of `x[i,j,k] * y[k]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyContract3d1d(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x, y], newobj, |g, [x, y]| Ok(dy_contract3d_1d(g, x, y, 0)))
}

/// The same plus `b` `{I,J}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyContract3d1dWithBias(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    b: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x, y, b], newobj, |g, [x, y, b]| Ok(dy_contract3d_1d(g, x, y, b)))
}

/// From `x` `{I,J,K}`, `y` `{K}` and `z` `{J}`, the sum over `j` and `k` of `x[i,j,k] * y[k] * z[j]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyContract3d1d1d(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    z: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x, y, z], newobj, |g, [x, y, z]| Ok(dy_contract3d_1d_1d(g, x, y, z, 0)))
}

/// The same plus `b` `{I}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyContract3d1d1dWithBias(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    z: *const dynetExpression_t,
    b: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x, y, z, b], newobj, |g, [x, y, z, b]| Ok(dy_contract3d_1d_1d(g, x, y, z, b)))
}

/// The inverse of each square matrix of `{N,N,...}`, in the same shape. A singular one gives values that are not
/// finite.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyInverse(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_inverse, x, newobj)
}

/// The logarithm of the determinant of each square matrix: `{N,N}` gives `{1}`, and `{N,N,...}` gives `{...}`.
/// It is minus infinity where the determinant is 0, and NaN where that is negative.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLogdet(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_logdet, x, newobj)
}

/// The trace of `x * transpose(y)`, which is their dot product.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyTraceOfProduct(
    x: *const dynetExpression_t,
    y: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    binary(dy_trace_of_product, x, y, newobj)
}

/// `x`, with no gradient flowing back through it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyNobackprop(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_nobackprop, x, newobj)
}

/// `x`, with the gradient that flows back through it negated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyFlipGradient(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_flip_gradient, x, newobj)
}

/// `x`, with the gradient that flows back through it multiplied by `lambd`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyScaleGradient(
    x: *const dynetExpression_t,
    lambd: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_scale_gradient, x, lambd, newobj)
}
