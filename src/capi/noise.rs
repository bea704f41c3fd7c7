//! Random tensors, noise and dropout.

use super::arguments::{dy_shape, to_shape};
use super::graph::{add_node, dy_graph};
use crate::graph::Expr;

/// Samples of a normal distribution. Like every random node, it is drawn anew by each `dy_forward`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_random_normal(
    graph: *mut dy_graph,
    shape: *const dy_shape,
    mean: f32,
    deviation: f32,
) -> Expr {
    add_node(graph, |g| g.random_normal(to_shape(shape)?, mean, deviation))
}

/// Samples spread evenly from `low` to `high`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_random_uniform(graph: *mut dy_graph, shape: *const dy_shape, low: f32, high: f32) -> Expr {
    add_node(graph, |g| g.random_uniform(to_shape(shape)?, low, high))
}

/// Samples that are `scale` with probability `p`, and otherwise 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_random_bernoulli(graph: *mut dy_graph, shape: *const dy_shape, p: f32, scale: f32) -> Expr {
    add_node(graph, |g| g.random_bernoulli(to_shape(shape)?, p, scale))
}

/// `x` plus normal noise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_noise(graph: *mut dy_graph, x: Expr, deviation: f32) -> Expr {
    add_node(graph, |g| g.noise(x, deviation))
}

/// Zeroes each value with probability `rate`, and divides the rest by `1 - rate`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dropout(graph: *mut dy_graph, x: Expr, rate: f32) -> Expr {
    add_node(graph, |g| g.dropout(x, rate))
}

/// Samples of a Gumbel distribution: `location - scale * log(-log(u))`, for `u` spread evenly from 0 to 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_random_gumbel(
    graph: *mut dy_graph,
    shape: *const dy_shape,
    location: f32,
    scale: f32,
) -> Expr {
    add_node(graph, |g| g.random_gumbel(to_shape(shape)?, location, scale))
}

/// `dy_dropout` of whole lines of values: one draw serves every position along `axis`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dropout_dim(graph: *mut dy_graph, x: Expr, axis: usize, rate: f32) -> Expr {
    add_node(graph, |g| g.dropout_dim(x, axis, rate))
}

/// `dy_dropout` of whole batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_dropout_batch(graph: *mut dy_graph, x: Expr, rate: f32) -> Expr {
    add_node(graph, |g| g.dropout_batch(x, rate))
}

/// `dy_dropout` of the whole tensor, with one draw for all its batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_block_dropout(graph: *mut dy_graph, x: Expr, rate: f32) -> Expr {
    add_node(graph, |g| g.block_dropout(x, rate))
}
