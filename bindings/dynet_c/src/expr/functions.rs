//! Element-wise functions of one argument.

use super::*;

/// The square root.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySqrt(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_sqrt, x, newobj)
}

/// The absolute value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAbs(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_abs, x, newobj)
}

/// The error function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyErf(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_erf, x, newobj)
}

/// The inverse sine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAsin(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_asin, x, newobj)
}

/// The inverse cosine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAcos(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_acos, x, newobj)
}

/// The inverse tangent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAtan(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_atan, x, newobj)
}

/// The sine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySin(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_sin, x, newobj)
}

/// The cosine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyCos(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_cos, x, newobj)
}

/// The tangent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyTan(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_tan, x, newobj)
}

/// The hyperbolic sine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySinh(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_sinh, x, newobj)
}

/// The hyperbolic cosine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyCosh(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_cosh, x, newobj)
}

/// The hyperbolic tangent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyTanh(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_tanh, x, newobj)
}

/// The inverse hyperbolic sine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAsinh(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_asinh, x, newobj)
}

/// The inverse hyperbolic cosine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAcosh(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_acosh, x, newobj)
}

/// The inverse hyperbolic tangent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyAtanh(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_atanh, x, newobj)
}

/// `e` to the power `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyExp(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_exp, x, newobj)
}

/// `x * x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySquare(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_square, x, newobj)
}

/// `x * x * x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyCube(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_cube, x, newobj)
}

/// The logarithm of the absolute value of the gamma function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLgamma(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_lgamma, x, newobj)
}

/// The natural logarithm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLog(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_log, x, newobj)
}

/// `1 / (1 + exp(-x))`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLogistic(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_logistic, x, newobj)
}

/// `max(x, 0)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyRectify(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_rectify, x, newobj)
}

/// The scaled ELU of self-normalising networks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySelu(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_selu, x, newobj)
}

/// `x / (1 + |x|)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySoftsign(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_softsign, x, newobj)
}

/// `log(logistic(x))`, also where the logistic function itself is too small for a float.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLogSigmoid(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary(dy_log_sigmoid, x, newobj)
}

/// `x` where it is positive, otherwise `alpha * (exp(x) - 1)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyElu(
    x: *const dynetExpression_t,
    alpha: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_elu, x, alpha, newobj)
}

/// `x * logistic(beta * x)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySilu(
    x: *const dynetExpression_t,
    beta: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_silu, x, beta, newobj)
}

/// The nearest whole number, with halves going away from zero. No gradient flows back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyRoundWithZeroGradientMode(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_round, x, false, newobj)
}

/// The same, but the gradient passes unchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyRoundWithStraightThroughGradientMode(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_round, x, true, newobj)
}

/// The nearest whole number that is not smaller. No gradient flows back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyCeilWithZeroGradientMode(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_ceil, x, false, newobj)
}

/// The same, but the gradient passes unchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyCeilWithStraightThroughGradientMode(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_ceil, x, true, newobj)
}

/// The nearest whole number that is not larger. No gradient flows back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyFloorWithZeroGradientMode(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_floor, x, false, newobj)
}

/// The same, but the gradient passes unchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyFloorWithStraightThroughGradientMode(
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_floor, x, true, newobj)
}
