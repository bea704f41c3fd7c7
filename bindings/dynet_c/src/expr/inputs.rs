//! Inputs, parameters, random values and dropout.

use super::*;
use crate::devices::{check_device, dynetDevice_t};
use crate::model::{dynetLookupParameter_t, dynetParameter_t, weights};

unsafe fn leaf(
    graph: *const dynetComputationGraph_t,
    to: *mut *mut dynetExpression_t,
    add: impl FnOnce(*mut dy_graph) -> Result<dy_expr>,
) -> DYNET_C_STATUS {
    create(to, || {
        let graph = GraphLink::to(graph)?;
        graph.node(add(graph.raw)?)
    })
}

unsafe fn leaf_on(
    device: *const dynetDevice_t,
    graph: *const dynetComputationGraph_t,
    to: *mut *mut dynetExpression_t,
    add: impl FnOnce(*mut dy_graph) -> Result<dy_expr>,
) -> DYNET_C_STATUS {
    leaf(graph, to, |g| check_device(device).and_then(|()| add(g)))
}

fn common_count(positions: usize, values: usize) -> Result<usize> {
    ensure!(positions == values, "sparse_input: {positions} positions do not match {values} values");
    Ok(values)
}

/// An input of shape `{1}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyInputScalar(
    g: *mut dynetComputationGraph_t,
    s: f32,
    device: *mut dynetDevice_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf_on(device, g, newobj, |g| Ok(dy_scalar_input(g, s)))
}

/// A tensor that holds a copy of `n` values: column-major, the batch last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyInput(
    g: *mut dynetComputationGraph_t,
    d: *const dynetDim_t,
    data: *const f32,
    n: usize,
    device: *mut dynetDevice_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf_on(device, g, newobj, |g| Ok(dy_input(g, &get(d)?.0, array(data, n)?, n)))
}

/// A tensor that holds `data` at the positions `ids`, which count in storage order, and `defdata` elsewhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyInputSparse(
    g: *mut dynetComputationGraph_t,
    d: *const dynetDim_t,
    ids: *const u32,
    n_ids: usize,
    data: *const f32,
    n_data: usize,
    defdata: f32,
    device: *mut dynetDevice_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf_on(device, g, newobj, |g| {
        Ok(dy_sparse_input(
            g,
            &get(d)?.0,
            array(ids, n_ids)?,
            array(data, n_data)?,
            common_count(n_ids, n_data)?,
            defdata,
        ))
    })
}

/// A vector of `d` zeros with a 1 at an index, and one batch element for each index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyOneHot(
    g: *mut dynetComputationGraph_t,
    d: u32,
    ids: *const u32,
    n: usize,
    device: *mut dynetDevice_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf_on(device, g, newobj, |g| Ok(dy_one_hot(g, d as usize, array(ids, n)?, n)))
}

/// A parameter. A backward pass adds to its gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyParameter(
    g: *mut dynetComputationGraph_t,
    p: *mut dynetParameter_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_parameter(g, weights(p)?.raw())))
}

/// A whole table, whose last axis counts its rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLookupParameter(
    g: *mut dynetComputationGraph_t,
    lp: *mut dynetLookupParameter_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_parameter(g, weights(lp)?.raw())))
}

/// A parameter that gets no gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyConstParameter(
    g: *mut dynetComputationGraph_t,
    p: *const dynetParameter_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_const_parameter(g, weights(p)?.raw())))
}

/// A whole table that gets no gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyConstLookupParameter(
    g: *mut dynetComputationGraph_t,
    p: *const dynetLookupParameter_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_const_parameter(g, weights(p)?.raw())))
}

/// A row of a table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLookupOne(
    g: *mut dynetComputationGraph_t,
    p: *mut dynetLookupParameter_t,
    index: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_lookup(g, weights(p)?.raw(), index)))
}

/// Rows of a table, one batch element for each index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyLookup(
    g: *mut dynetComputationGraph_t,
    p: *mut dynetLookupParameter_t,
    indices: *const u32,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_lookup_batch(g, weights(p)?.raw(), array(indices, n)?, n)))
}

/// A row that gets no gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyConstLookupOne(
    g: *mut dynetComputationGraph_t,
    p: *const dynetLookupParameter_t,
    index: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_const_lookup(g, weights(p)?.raw(), &index, 1)))
}

/// A batch of rows that get no gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyConstLookup(
    g: *mut dynetComputationGraph_t,
    p: *const dynetLookupParameter_t,
    indices: *const u32,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_const_lookup(g, weights(p)?.raw(), array(indices, n)?, n)))
}

/// A tensor of zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyZeros(
    g: *mut dynetComputationGraph_t,
    d: *const dynetDim_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_zeros(g, &get(d)?.0)))
}

/// A tensor of ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyOnes(
    g: *mut dynetComputationGraph_t,
    d: *const dynetDim_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_ones(g, &get(d)?.0)))
}

/// A tensor that holds `val` everywhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyConstant(
    g: *mut dynetComputationGraph_t,
    d: *const dynetDim_t,
    val: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_constant(g, &get(d)?.0, val)))
}

/// Samples of a normal distribution. Like every random node, it is drawn anew by each full forward pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyRandomNormal(
    g: *mut dynetComputationGraph_t,
    d: *const dynetDim_t,
    mean: f32,
    stddev: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_random_normal(g, &get(d)?.0, mean, stddev)))
}

/// Samples that are `scale` with probability `p`, and otherwise 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyRandomBernoulli(
    g: *mut dynetComputationGraph_t,
    d: *const dynetDim_t,
    p: f32,
    scale: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_random_bernoulli(g, &get(d)?.0, p, scale)))
}

/// Samples spread evenly from `left` to `right`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyRandomUniform(
    g: *mut dynetComputationGraph_t,
    d: *const dynetDim_t,
    left: f32,
    right: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_random_uniform(g, &get(d)?.0, left, right)))
}

/// Samples of a Gumbel distribution with location `mu` and scale `beta`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyRandomGumbel(
    g: *mut dynetComputationGraph_t,
    d: *const dynetDim_t,
    mu: f32,
    beta: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    leaf(g, newobj, |g| Ok(dy_random_gumbel(g, &get(d)?.0, mu, beta)))
}

/// `x` plus normal noise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyNoise(
    x: *const dynetExpression_t,
    stddev: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_noise, x, stddev, newobj)
}

/// Zeroes each value with probability `p`, and divides the rest by `1 - p`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyDropout(
    x: *const dynetExpression_t,
    p: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_dropout, x, p, newobj)
}

/// Dropout of whole lines of values: one draw serves every position along axis `d`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyDropoutDim(
    x: *const dynetExpression_t,
    d: u32,
    p: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply([x], newobj, |g, [x]| Ok(dy_dropout_dim(g, x, d as usize, p)))
}

/// Dropout of whole batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyDropoutBatch(
    x: *const dynetExpression_t,
    p: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_dropout_batch, x, p, newobj)
}

/// Dropout of the whole tensor, with one draw for all its batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplyBlockDropout(
    x: *const dynetExpression_t,
    p: f32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    unary_with(dy_block_dropout, x, p, newobj)
}
