//! Element-wise arithmetic and matrix products.

use super::arguments::list;
use super::graph::{add_node, dy_graph};
use crate::graph::Expr;

/// `-x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_negate(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.negate(x))
}

/// `x + y`. Along each axis and the batch, the sizes must be equal or 1, as for every element-wise function of two.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_add(graph: *mut dy_graph, x: Expr, y: Expr) -> Expr {
    add_node(graph, |g| g.add(x, y))
}

/// `x - y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_subtract(graph: *mut dy_graph, x: Expr, y: Expr) -> Expr {
    add_node(graph, |g| g.subtract(x, y))
}

/// `x * y`, element by element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_cmult(graph: *mut dy_graph, x: Expr, y: Expr) -> Expr {
    add_node(graph, |g| g.cmult(x, y))
}

/// `x / y`, element by element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_cdiv(graph: *mut dy_graph, x: Expr, y: Expr) -> Expr {
    add_node(graph, |g| g.cdiv(x, y))
}

/// `x` to the power `y`, element by element. The result loses trailing axes of size 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_pow(graph: *mut dy_graph, x: Expr, y: Expr) -> Expr {
    add_node(graph, |g| g.pow(x, y))
}

/// `x + addend`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_add_scalar(graph: *mut dy_graph, x: Expr, addend: f32) -> Expr {
    add_node(graph, |g| g.add_scalar(x, addend))
}

/// `minuend - x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_subtract_from_scalar(graph: *mut dy_graph, minuend: f32, x: Expr) -> Expr {
    add_node(graph, |g| g.subtract_from_scalar(minuend, x))
}

/// `x * factor`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_scale(graph: *mut dy_graph, x: Expr, factor: f32) -> Expr {
    add_node(graph, |g| g.scale(x, factor))
}

/// `x / divisor`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_divide_by_scalar(graph: *mut dy_graph, x: Expr, divisor: f32) -> Expr {
    add_node(graph, |g| g.divide_by_scalar(x, divisor))
}

/// `x * x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_square(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.square(x))
}

/// The square root.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_sqrt(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.sqrt(x))
}

/// The absolute value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_abs(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.abs(x))
}

/// `e` to the power `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_exp(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.exp(x))
}

/// The natural logarithm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_log(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.log(x))
}

/// The matrix product. Either side may be batched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_matmul(graph: *mut dy_graph, left: Expr, right: Expr) -> Expr {
    add_node(graph, |g| g.matmul(left, right))
}

/// `b + W1 * x1 + W2 * x2 + ...`, from `{b, W1, x1, W2, x2, ...}`. A `b` of one column is added to every column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_affine_transform(graph: *mut dy_graph, xs: *const Expr, count: usize) -> Expr {
    add_node(graph, |g| g.affine_transform(list(xs, count)?))
}

/// `x`, with no gradient flowing back through it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_nobackprop(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.nobackprop(x))
}

/// `x` plus a vector with as many rows, which is added to every column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_colwise_add(graph: *mut dy_graph, x: Expr, column: Expr) -> Expr {
    add_node(graph, |g| g.colwise_add(x, column))
}

/// The smaller of each pair of values, or NaN if either is. In a tie, `y` gets the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_min(graph: *mut dy_graph, x: Expr, y: Expr) -> Expr {
    add_node(graph, |g| g.min(x, y))
}

/// The larger of each pair of values, or NaN if either is. In a tie, `y` gets the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_max(graph: *mut dy_graph, x: Expr, y: Expr) -> Expr {
    add_node(graph, |g| g.max(x, y))
}

/// The smallest of several tensors, element by element. In a tie, the last gets the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_min_of(graph: *mut dy_graph, xs: *const Expr, count: usize) -> Expr {
    add_node(graph, |g| g.min_of(list(xs, count)?))
}

/// The largest of several tensors, element by element. In a tie, the last gets the gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_max_of(graph: *mut dy_graph, xs: *const Expr, count: usize) -> Expr {
    add_node(graph, |g| g.max_of(list(xs, count)?))
}

/// `x * x * x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_cube(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.cube(x))
}

/// The error function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_erf(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.erf(x))
}

/// The logarithm of the absolute value of the gamma function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_lgamma(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.lgamma(x))
}

/// `x`, with the gradient that flows back through it multiplied by `factor`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_scale_gradient(graph: *mut dy_graph, x: Expr, factor: f32) -> Expr {
    add_node(graph, |g| g.scale_gradient(x, factor))
}

/// `x`, with the gradient that flows back through it negated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_flip_gradient(graph: *mut dy_graph, x: Expr) -> Expr {
    add_node(graph, |g| g.flip_gradient(x))
}
