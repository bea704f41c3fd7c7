//! Recurrent layers.

use smallvec::SmallVec;

use super::arguments::{choice, list, list_mut, put_handle, required};
use super::error::{dy_error, status};
use super::graph::{add_node, dy_graph, on_graph};
use super::model::dy_model;
use super::or_default;
use super::parameter::{dy_param, to_parameter};
use crate::error::{Result, ensure};
use crate::graph::Expr;
use crate::model::{Cell, Dropout, Exprs, MAX_LAYERS, Model, Rnn};
use crate::weights::Parameter;

/// The most layers of a `dy_rnn` or a `dy_tree_lstm`.
pub const DY_MAX_LAYERS: u32 = 65536;
const _: () = assert!(DY_MAX_LAYERS as usize == MAX_LAYERS);

/// The kinds of recurrent cell.
#[repr(C)]
#[expect(dead_code, reason = "it names numbers for C")]
pub enum dy_cells {
    /// DyNet's `VanillaLSTMBuilder`. A layer's parameters are its input weights, hidden weights and bias.
    DY_VANILLA_LSTM = 0,
    /// DyNet's `CompactVanillaLSTMBuilder`: the same, under another name in the model.
    DY_COMPACT_LSTM = 1,
    /// `VanillaLSTMBuilder` with layer norm.
    DY_LAYER_NORM_LSTM = 2,
    /// `SparseLSTMBuilder`: a vanilla LSTM whose matrices can be pruned.
    DY_SPARSE_LSTM = 3,
    /// `SparseLSTMBuilder` with layer norm.
    DY_SPARSE_LAYER_NORM_LSTM = 4,
    /// `CoupledLSTMBuilder`: its forget gate is 1 minus its input gate, and it has peepholes.
    DY_COUPLED_LSTM = 5,
    /// `FastLSTMBuilder`: the same without peepholes or dropout.
    DY_FAST_LSTM = 6,
    /// `GRUBuilder`.
    DY_GRU = 7,
    /// `SimpleRNNBuilder`.
    DY_SIMPLE_RNN = 8,
    /// `SimpleRNNBuilder` with lags, which can take an auxiliary input.
    DY_SIMPLE_RNN_WITH_LAGS = 9,
}

const CELLS: [Cell; 10] = [
    Cell::VanillaLstm,
    Cell::CompactLstm,
    Cell::LayerNormLstm,
    Cell::SparseLstm,
    Cell::SparseLayerNormLstm,
    Cell::CoupledLstm,
    Cell::FastLstm,
    Cell::Gru,
    Cell::Simple,
    Cell::SimpleWithLags,
];

/// Describes a stack of recurrent layers. The caller keeps its states, and so can branch from any of them.
/// A state is a list of expressions: each layer's cell if it has one, then each layer's output.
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
    /// Added to the forget gate, in the LSTMs that have one of its own. DyNet's is 1.
    pub forget_bias: f32,
    /// The deviation of normal noise on the weights, drawn anew for each step.
    pub weight_noise: f32,
}

/// The dropout of one sequence.
#[repr(C)]
pub struct dy_rnn_dropout {
    /// The rates for each layer's input, its last output, and the cell as a coupled LSTM's peepholes see it.
    pub rates: [f32; 3],
    /// The masks, which start each sequence as 0. A step draws those that it lacks, and writes them here.
    pub masks: *mut Expr,
    /// What `dy_rnn_mask_count` gives.
    pub mask_count: usize,
    /// The batch size of the masks. With 0 they follow the steps, of which each uses as many elements as it has.
    pub batch: usize,
}

unsafe fn to_dropout<'a>(dropout: *const dy_rnn_dropout) -> Result<Dropout<'a>> {
    let &dy_rnn_dropout { rates, masks, mask_count, batch } = required(dropout)?;
    Ok(Dropout { rates, masks: list_mut(masks, mask_count)?, batch: (batch > 0).then_some(batch) })
}

pub(super) unsafe fn to_parameters<'a>(
    params: *const *mut dy_param,
    count: usize,
) -> Result<SmallVec<&'a Parameter, 32>> {
    let (params, mut parameters) = (list(params, count)?, SmallVec::new());
    parameters.try_reserve(count)?;
    params.iter().try_for_each(|&param| to_parameter(param).map(|parameter| parameters.push(parameter)))?;
    Ok(parameters)
}

/// Hands out a new sub-collection and its parameters. `make` runs only if there is room for `expected` of them.
pub(super) unsafe fn put_parameters(
    subcollection: *mut *mut dy_model,
    params: &mut [*mut dy_param],
    expected: usize,
    make: impl FnOnce() -> Result<(Model, Vec<Parameter>)>,
) -> Result<()> {
    ensure!(params.len() == expected, "there are {expected} parameters, not {}", params.len());
    put_handle(subcollection, || {
        let (own, parameters) = make()?;
        params.iter_mut().zip(parameters).for_each(|(param, parameter)| *param = dy_param::export(parameter));
        Ok(dy_model::export(own))
    })
}

/// Stores a state once `make` has succeeded, so the caller's array may also be an argument.
#[inline(always)]
pub(super) unsafe fn put_state(
    next: *mut Expr,
    count: usize,
    make: impl FnOnce(&mut [Expr]) -> Result<Expr>,
) -> Result<Expr> {
    ensure!(!next.is_null(), "the pointer for the next state is null");
    ensure!(count <= 2 * MAX_LAYERS, "no state has {count} parts");
    let mut state = Exprs::from_iter(std::iter::repeat_n(Expr::default(), count));
    let output = make(&mut state)?;
    list_mut(next, count)?.copy_from_slice(&state);
    Ok(output)
}

#[inline(always)]
unsafe fn to_rnn(rnn: *const dy_rnn) -> Result<Rnn> {
    let &dy_rnn { cell, layers, input_size, hidden_size, forget_bias, weight_noise } = required(rnn)?;
    let cell = choice("kind of cell", cell, &CELLS)?;
    Ok(Rnn { forget_bias, weight_noise, ..Rnn::new(cell, layers as usize, input_size as usize, hidden_size as usize) })
}

/// The number of parameters in all layers, or 0 if `rnn` is not valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_param_count(rnn: *const dy_rnn) -> usize {
    or_default(|| Ok(to_rnn(rnn)?.parameter_count()))
}

/// The number of weights that a step takes, or 0 if `rnn` is not valid: one for each parameter, but for a sparse
/// LSTM's masks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_weight_count(rnn: *const dy_rnn) -> usize {
    or_default(|| Ok(to_rnn(rnn)?.weight_count()))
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

/// Adds to `model` a sub-collection that holds the layers' parameters, for `dy_model_load`.
/// A cell that is sparse or has layer norm needs `dy_rnn_add_parameter_list` and `dy_rnn_load` instead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_add_parameters(
    rnn: *const dy_rnn,
    model: *mut dy_model,
    subcollection: *mut *mut dy_model,
) -> *mut dy_error {
    status(|| put_handle(subcollection, || to_rnn(rnn)?.add_parameters(&required(model)?.model).map(dy_model::export)))
}

/// The same, and also gives a handle to each parameter, for `dy_rnn_load`. `count` must be their number.
/// Those of layer norm go in `model` itself, as in DyNet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_add_parameter_list(
    rnn: *const dy_rnn,
    model: *mut dy_model,
    subcollection: *mut *mut dy_model,
    params: *mut *mut dy_param,
    count: usize,
) -> *mut dy_error {
    status(|| {
        put_parameters(subcollection, list_mut(params, count)?, to_rnn(rnn)?.parameter_count(), || {
            to_rnn(rnn)?.add_parameter_list(&required(model)?.model)
        })
    })
}

/// Adds the parameters to the graph as the weights that a step takes. Without `learns`, they get no gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_load(
    graph: *mut dy_graph,
    rnn: *const dy_rnn,
    params: *const *mut dy_param,
    param_count: usize,
    learns: bool,
    weights: *mut Expr,
    weight_count: usize,
) -> *mut dy_error {
    on_graph(graph, |g| {
        to_rnn(rnn)?.load(g, &to_parameters(params, param_count)?, learns, list_mut(weights, weight_count)?)
    })
}

/// Masks this fraction of a sparse LSTM's matrix entries: the smallest in magnitude over all layers, with those
/// already masked counting as 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_set_sparsity(
    rnn: *const dy_rnn,
    params: *const *mut dy_param,
    count: usize,
    fraction: f32,
) -> *mut dy_error {
    status(|| to_rnn(rnn)?.set_sparsity(&to_parameters(params, count)?, fraction))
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
/// A rate of 0 gives the null expression, which drops nothing, and so does a coupled LSTM's third mask.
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
    on_graph(graph, |g| to_rnn(rnn)?.draw_masks(g, [input_rate, hidden_rate, 0.0], batch, list_mut(masks, count)?))
}

/// Draws all the masks of `dropout` anew. Its batch size must not be 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_draw_masks(
    graph: *mut dy_graph,
    rnn: *const dy_rnn,
    dropout: *const dy_rnn_dropout,
) -> *mut dy_error {
    on_graph(graph, |g| {
        to_dropout(dropout).and_then(|to| to_rnn(rnn)?.draw_masks(g, to.rates, to.batch.unwrap_or(0), to.masks))
    })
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
        put_state(next, next_count, |next| {
            to_rnn(rnn)?.step(
                g,
                list(weights, weight_count)?,
                list(masks, mask_count)?,
                list(last, last_count)?,
                x,
                next,
            )
        })
    })
}

/// The same with the dropout of DyNet's builder for this cell. A GRU has no masks to keep: it drops from each layer's
/// input, and from the output that it returns, anew at each step. A fast LSTM drops nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_step_with_dropout(
    graph: *mut dy_graph,
    rnn: *const dy_rnn,
    weights: *const Expr,
    weight_count: usize,
    dropout: *const dy_rnn_dropout,
    last: *const Expr,
    last_count: usize,
    x: Expr,
    next: *mut Expr,
    next_count: usize,
) -> Expr {
    add_node(graph, |g| {
        put_state(next, next_count, |next| {
            to_rnn(rnn)?.step_with_dropout(
                g,
                list(weights, weight_count)?,
                &mut to_dropout(dropout)?,
                list(last, last_count)?,
                x,
                next,
            )
        })
    })
}

/// A step of `DY_SIMPLE_RNN_WITH_LAGS` in which every layer also takes `aux`, which has the hidden size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_step_with_auxiliary(
    graph: *mut dy_graph,
    rnn: *const dy_rnn,
    weights: *const Expr,
    weight_count: usize,
    last: *const Expr,
    last_count: usize,
    x: Expr,
    aux: Expr,
    next: *mut Expr,
    next_count: usize,
) -> Expr {
    add_node(graph, |g| {
        put_state(next, next_count, |next| {
            to_rnn(rnn)?.step_with_auxiliary(g, list(weights, weight_count)?, list(last, last_count)?, x, aux, next)
        })
    })
}

/// Writes to `next` the state `last` with `outputs` in place of its own, and returns the top one: DyNet's `set_h`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_set_outputs(
    graph: *mut dy_graph,
    rnn: *const dy_rnn,
    last: *const Expr,
    last_count: usize,
    outputs: *const Expr,
    output_count: usize,
    next: *mut Expr,
    next_count: usize,
) -> Expr {
    add_node(graph, |g| {
        put_state(next, next_count, |next| {
            to_rnn(rnn)?.set_outputs(g, list(last, last_count)?, list(outputs, output_count)?, next)
        })
    })
}

/// Writes to `next` the state `parts`, and returns its top output: DyNet's `set_s`. Given only cells, it keeps the
/// outputs of `last`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_rnn_set_state(
    graph: *mut dy_graph,
    rnn: *const dy_rnn,
    last: *const Expr,
    last_count: usize,
    parts: *const Expr,
    part_count: usize,
    next: *mut Expr,
    next_count: usize,
) -> Expr {
    add_node(graph, |g| {
        put_state(next, next_count, |next| {
            to_rnn(rnn)?.set_state(g, list(last, last_count)?, list(parts, part_count)?, next)
        })
    })
}
