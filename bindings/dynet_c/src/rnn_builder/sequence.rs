//! The builders that read sequences.

use std::ptr;

use super::*;
use crate::arguments::filled;

pub(super) struct Sequence {
    pub rnn: dy_rnn,
    pub layers: Layers,
    pub current: i32,
    is_started: bool,
    /// The number of parts in a state.
    width: usize,
    /// The parts of each state, one state after another.
    states: Vec<dy_expr>,
    /// The state that each one follows.
    parents: Vec<i32>,
    rates: [f32; 3],
    masks: Vec<dy_expr>,
    /// The batch size for which the masks were drawn, or 0 if they follow the inputs.
    mask_batch: usize,
}

/// Some expressions as a pointer and a count.
type Parts = (*const dy_expr, usize);

pub(super) fn describe(cell: i32, layers: u32, input_size: u32, hidden_size: u32) -> dy_rnn {
    dy_rnn { cell, layers, input_size, hidden_size, forget_bias: 1.0, weight_noise: 0.0 }
}

pub(super) unsafe fn add_layers(rnn: &dy_rnn, model: &dynetParameterCollection) -> Result<Layers> {
    let count = dy_rnn_param_count(rnn);
    Layers::new(model, rnn.layers, count, |model, own, params| {
        dy_rnn_add_parameter_list(rnn, model, own, params, count)
    })
}

impl Sequence {
    pub(super) unsafe fn new(rnn: dy_rnn, model: &dynetParameterCollection) -> Result<Self> {
        Ok(Self {
            rnn,
            layers: add_layers(&rnn, model)?,
            current: -1,
            is_started: false,
            width: dy_rnn_state_count(&rnn),
            states: Vec::new(),
            parents: Vec::new(),
            rates: [0.0; 3],
            masks: filled(0, dy_rnn_mask_count(&rnn))?,
            mask_batch: 0,
        })
    }

    pub(super) unsafe fn load(&mut self, graph: GraphLink, learns: bool) -> Result<()> {
        let (mut weights, layers) = (filled(0, dy_rnn_weight_count(&self.rnn))?, &mut self.layers);
        let (params, count) = (layers.raw_params(), layers.params.len());
        check(dy_rnn_load(graph.raw, &self.rnn, params, count, learns, weights.as_mut_ptr(), weights.len()))?;
        (layers.graph, layers.weights, self.is_started) = (Some(graph), weights, false);
        Ok(())
    }

    pub(super) fn restart(&mut self, start: &[dy_expr]) -> Result<()> {
        self.layers.set_start(start, self.width)?;
        self.states.clear();
        self.parents.clear();
        self.masks.fill(0);
        (self.current, self.is_started, self.mask_batch) = (-1, true, 0);
        Ok(())
    }

    pub(super) fn set_dropout(&mut self, rates: [f32; 3]) -> Result<()> {
        for rate in rates {
            ensure!((0.0..=1.0).contains(&rate), "a dropout rate must be from 0 to 1, not {rate}");
        }
        self.rates = [rates[0], rates[1], if self.rnn.cell == DY_COUPLED_LSTM { rates[2] } else { 0.0 }];
        Ok(())
    }

    pub(super) fn set_weight_noise(&mut self, deviation: f32) -> Result<()> {
        ensure!(deviation >= 0.0, "the deviation of weight noise must be at least 0, not {deviation}");
        self.rnn.weight_noise = deviation;
        Ok(())
    }

    fn dropout(&mut self, batch: usize) -> dy_rnn_dropout {
        dy_rnn_dropout { rates: self.rates, masks: self.masks.as_mut_ptr(), mask_count: self.masks.len(), batch }
    }

    pub(super) unsafe fn draw_masks(&mut self, batch: u32) -> Result<()> {
        let dropout = self.dropout(batch as usize);
        check(dy_rnn_draw_masks(self.layers.graph()?.live()?.raw, &self.rnn, &dropout))?;
        self.mask_batch = dropout.batch;
        Ok(())
    }

    fn newest(&self) -> i32 {
        self.parents.len() as i32 - 1
    }

    fn parent(&self, state: i32) -> Result<i32> {
        self.parents.get(state as usize).copied().ok_or_else(|| format!("no state comes before state {state}").into())
    }

    fn parts(&self, state: i32) -> Result<&[dy_expr]> {
        if state == -1 {
            return Ok(&self.layers.start);
        }
        self.states
            .chunks_exact(self.width)
            .nth(state as usize)
            .ok_or_else(|| format!("there is no state {state}").into())
    }

    fn outputs(&self, state: i32) -> Result<&[dy_expr]> {
        let parts = self.parts(state)?;
        Ok(&parts[parts.len().saturating_sub(self.rnn.layers as usize)..])
    }

    fn expression(&self, expr: dy_expr) -> dynetExpression_t {
        dynetExpression_t { graph: self.layers.graph.unwrap_or(GraphLink::NONE), expr }
    }

    fn last_output(&self) -> Result<dynetExpression_t> {
        Ok(self.expression(*self.outputs(self.current)?.last().ok_or("the sequence has no input and no start state")?))
    }

    unsafe fn put_all(&self, exprs: &[dy_expr], to: *mut *mut dynetExpression_t, size: *mut usize) -> Result<()> {
        put_objects(exprs.iter().map(|&expr| self.expression(expr)), to, size)
    }

    /// Stores the state that `step(graph, weights, last, next)` makes after `prev`. A failure changes nothing.
    unsafe fn add_state(
        &mut self,
        prev: i32,
        step: impl FnOnce(*mut dy_graph, Parts, Parts, *mut dy_expr) -> dy_expr,
    ) -> Result<dynetExpression_t> {
        let (graph, stored) = (self.layers.graph()?.live()?, self.states.len());
        ensure!(self.is_started, "call dynetStartRNNBuilderNewSequence first");
        ensure!(self.newest() < i32::MAX - 1, "the sequence has too many states");
        self.parts(prev)?;
        self.parents.try_reserve(1)?;
        self.states.try_reserve(self.width)?;
        self.states.resize(stored + self.width, 0);
        let (earlier, next) = self.states.split_at_mut(stored);
        let last = earlier.chunks_exact(self.width).nth(prev as usize).unwrap_or(&self.layers.start);
        let weights = (self.layers.weights.as_ptr(), self.layers.weights.len());
        let output = graph.node(step(graph.raw, weights, (last.as_ptr(), last.len()), next.as_mut_ptr()));
        if output.is_ok() {
            self.parents.push(prev);
            self.current = self.newest();
        } else {
            self.states.truncate(stored);
        }
        output
    }

    unsafe fn add_input(&mut self, prev: i32, x: dy_expr) -> Result<dynetExpression_t> {
        let (rnn, width, dropout) = (self.rnn, self.width, self.dropout(self.mask_batch));
        self.add_state(prev, |g, (weights, weight_count), (last, last_count), next| {
            if dropout.rates == [0.0; 3] {
                dy_rnn_step(g, &rnn, weights, weight_count, ptr::null(), 0, last, last_count, x, next, width)
            } else {
                dy_rnn_step_with_dropout(g, &rnn, weights, weight_count, &dropout, last, last_count, x, next, width)
            }
        })
    }

    pub(super) unsafe fn add_auxiliary_input(&mut self, x: dy_expr, aux: dy_expr) -> Result<dynetExpression_t> {
        let (rnn, width) = (self.rnn, self.width);
        self.add_state(self.newest(), |g, (weights, weight_count), (last, last_count), next| {
            dy_rnn_step_with_auxiliary(g, &rnn, weights, weight_count, last, last_count, x, aux, next, width)
        })
    }

    unsafe fn replace_parts(&mut self, by: Replace, prev: i32, parts: &[dy_expr]) -> Result<()> {
        let (rnn, width) = (self.rnn, self.width);
        self.add_state(prev, |g, _, (last, count), next| {
            by(g, &rnn, last, count, parts.as_ptr(), parts.len(), next, width)
        })
        .map(drop)
    }
}

type Replace = unsafe extern "C" fn(
    *mut dy_graph,
    *const dy_rnn,
    *const dy_expr,
    usize,
    *const dy_expr,
    usize,
    *mut dy_expr,
    usize,
) -> dy_expr;

pub(super) fn on_sequence(
    builder: *const dynetRNNBuilder,
    body: impl FnOnce(&mut Sequence) -> Result<()>,
) -> DYNET_C_STATUS {
    on_builder(builder, |builder| body(builder.sequence()?))
}

/// Adds a state that is `prev` with other outputs, one for each layer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetRNNBuilderHiddenState(
    builder: *mut dynetRNNBuilder_t,
    prev: i32,
    h_new: *const *const dynetExpression_t,
    n: usize,
) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| with_list(h_new, n, |_, parts| rnn.replace_parts(dy_rnn_set_outputs, prev, parts)))
}

/// Adds a state after `prev` with these cells and outputs. Given only cells, it keeps the outputs of `prev`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetRNNBuilderCellState(
    builder: *mut dynetRNNBuilder_t,
    prev: i32,
    c_new: *const *const dynetExpression_t,
    n: usize,
) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| with_list(c_new, n, |_, parts| rnn.replace_parts(dy_rnn_set_state, prev, parts)))
}

/// Feeds `x` to the current state, makes the new state current, and gives its top output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetAddRNNBuilderInput(
    builder: *mut dynetRNNBuilder_t,
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| put(newobj, || give(rnn.add_input(rnn.current, operand(x)?.expr)?)))
}

/// The same from the state `prev`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetAddRNNBuilderInputToState(
    builder: *mut dynetRNNBuilder_t,
    prev: i32,
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| put(newobj, || give(rnn.add_input(prev, operand(x)?.expr)?)))
}

/// Goes back to the state that the current one follows.
#[unsafe(no_mangle)]
pub extern "C" fn dynetRewindRNNBuilderOneStep(builder: *mut dynetRNNBuilder_t) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| rnn.parent(rnn.current).map(|parent| rnn.current = parent))
}

/// Gives the state that `p` follows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetRNNBuilderParentStatePointer(
    builder: *const dynetRNNBuilder_t,
    p: i32,
    retval: *mut i32,
) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| put(retval, || rnn.parent(p)))
}

/// Gives the top output of the current state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetRNNBuilderLastOutput(
    builder: *const dynetRNNBuilder_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| put(newobj, || give(rnn.last_output()?)))
}

/// Gives each layer's output in the state added last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetRNNBuilderFinalHiddenState(
    builder: *const dynetRNNBuilder_t,
    newobj: *mut *mut dynetExpression_t,
    size: *mut usize,
) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| rnn.put_all(rnn.outputs(rnn.newest())?, newobj, size))
}

/// Gives each layer's output in state `i`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetRNNBuilderHiddenState(
    builder: *const dynetRNNBuilder_t,
    i: i32,
    newobj: *mut *mut dynetExpression_t,
    size: *mut usize,
) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| rnn.put_all(rnn.outputs(i)?, newobj, size))
}

/// Gives any cells, and then the outputs, of the state added last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetRNNBuilderFinalCellState(
    builder: *const dynetRNNBuilder_t,
    newobj: *mut *mut dynetExpression_t,
    size: *mut usize,
) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| rnn.put_all(rnn.parts(rnn.newest())?, newobj, size))
}

/// Gives any cells, and then the outputs, of state `i`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetRNNBuilderCellState(
    builder: *const dynetRNNBuilder_t,
    i: i32,
    newobj: *mut *mut dynetExpression_t,
    size: *mut usize,
) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| rnn.put_all(rnn.parts(i)?, newobj, size))
}

/// Gives the number of parts in a state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetRNNBuilderNumH0Components(
    builder: *const dynetRNNBuilder_t,
    retval: *mut i32,
) -> DYNET_C_STATUS {
    on_sequence(builder, |rnn| put(retval, || Ok(rnn.width as i32)))
}
