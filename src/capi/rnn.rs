//! Recurrent layers.

use smallvec::SmallVec;

use super::arguments::{choice, list, list_mut, put, required};
use super::error::{dy_error, status};
use super::graph::{add_node, dy_graph, on_graph};
use super::model::dy_model;
use super::or_default;
use crate::error::Result;
use crate::graph::Expr;
use crate::model::{Cell, Rnn};

/// The kinds of recurrent cell.
#[repr(C)]
#[expect(dead_code, reason = "it names numbers for C")]
pub enum dy_cells {
    /// DyNet's `VanillaLSTMBuilder`. A layer's parameters are its input weights, hidden weights and bias.
    DY_VANILLA_LSTM = 0,
    /// DyNet's `CompactVanillaLSTMBuilder`: the same, under another name in the model.
    DY_COMPACT_LSTM = 1,
}

/// Describes a stack of recurrent layers. The caller keeps its states, and so can branch from any of them.
/// A state is a list of expressions: each layer's cell, then each layer's output.
#[repr(C)]
pub struct dy_rnn {
    /// One of `dy_cells`.
    pub cell: i32,
    /// The number of layers, from 1 to 65,536.
    pub layers: u32,
    /// The length of an input.
    pub input_size: u32,
    /// The length of each layer's output.
    pub hidden_size: u32,
    /// Added to an LSTM's forget gate. DyNet's is 1.
    pub forget_bias: f32,
    /// The deviation of normal noise on an LSTM's weights, drawn anew for each step.
    pub weight_noise: f32,
}

unsafe fn to_rnn(rnn: *const dy_rnn) -> Result<Rnn> {
    let &dy_rnn { cell, layers, input_size, hidden_size, forget_bias, weight_noise } = required(rnn)?;
    let cell = choice("kind of cell", cell, &[Cell::VanillaLstm, Cell::CompactLstm])?;
    Ok(Rnn { forget_bias, weight_noise, ..Rnn::new(cell, layers as usize, input_size as usize, hidden_size as usize) })
}

/// The number of parameters in all layers, or 0 if `rnn` is not valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_param_count(rnn: *const dy_rnn) -> usize {
    or_default(|| Ok(to_rnn(rnn)?.parameter_count()))
}

/// The number of expressions in a state, or 0 if `rnn` is not valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_state_count(rnn: *const dy_rnn) -> usize {
    or_default(|| Ok(to_rnn(rnn)?.state_count()))
}

/// The number of dropout masks, or 0 if `rnn` is not valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_mask_count(rnn: *const dy_rnn) -> usize {
    or_default(|| Ok(to_rnn(rnn)?.mask_count()))
}

/// Adds to `model` a sub-collection that holds the layers' parameters, in the order that `dy_rnn_step` takes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_add_parameters(
    rnn: *const dy_rnn,
    model: *mut dy_model,
    subcollection: *mut *mut dy_model,
) -> *mut dy_error {
    status(|| put(subcollection, || to_rnn(rnn)?.add_parameters(&required(model)?.model).map(dy_model::export)))
}

/// Adds every parameter of a collection to the graph, in order of creation. `count` must be their number.
/// Without `learns`, they get no gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_load(
    graph: *mut dy_graph,
    model: *const dy_model,
    learns: bool,
    weights: *mut Expr,
    count: usize,
) -> *mut dy_error {
    on_graph(graph, |g| required(model)?.model.load(g, learns, list_mut(weights, count)?))
}

/// Draws the dropout masks for one sequence: for each layer, its input's and then its last output's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_masks(
    graph: *mut dy_graph,
    rnn: *const dy_rnn,
    input_rate: f32,
    hidden_rate: f32,
    batch: usize,
    masks: *mut Expr,
    count: usize,
) -> *mut dy_error {
    on_graph(graph, |g| to_rnn(rnn)?.draw_masks(g, [input_rate, hidden_rate], batch, list_mut(masks, count)?))
}

/// Feeds `x` to the layers in state `last`, writes the new state to `next`, and returns the top layer's output.
/// With no masks there is no dropout, and with no `last` the state is zero. `next` may be the same array as `last`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_step(
    graph: *mut dy_graph,
    rnn: *const dy_rnn,
    weights: *const Expr,
    weight_count: usize,
    masks: *const Expr,
    mask_count: usize,
    last: *const Expr,
    last_count: usize,
    x: Expr,
    next: *mut Expr,
    next_count: usize,
) -> Expr {
    add_node(graph, |g| {
        let last = SmallVec::<[Expr; 16]>::from_slice(list(last, last_count)?);
        to_rnn(rnn)?.step(
            g,
            list(weights, weight_count)?,
            list(masks, mask_count)?,
            &last,
            x,
            list_mut(next, next_count)?,
        )
    })
}
