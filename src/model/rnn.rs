//! Recurrent layers, as a step from state to state. The caller keeps the states, so it can branch from any of them.

mod cell;
mod dropout;
mod sparsity;
mod tree;

use std::borrow::Borrow;
use std::iter;

pub use cell::Cell;
use cell::Part;
pub use dropout::Dropout;
use smallvec::SmallVec;
pub use tree::{Tree, TreeLstm};

use super::Model;
use crate::error::{Result, ensure};
use crate::graph::{Expr, Shape};
use crate::ops::{Builder, CellInputs};
use crate::weights::Parameter;

/// The most layers of an `Rnn` or a `TreeLstm`.
pub(crate) const MAX_LAYERS: usize = 1 << 16;

/// A short list of expressions, kept off the heap.
pub(crate) type Exprs = SmallVec<Expr, 24>;

/// A stack of recurrent layers.
///
/// A state is a list of expressions: each layer's cell if it has one, then each layer's output. An empty list is the
/// zero state.
///
/// ```
/// use dynet_rs::{Cell, Expr, Graph, Model, Rnn, Shape};
///
/// # fn main() -> dynet_rs::Result<()> {
/// let (rnn, mut graph) = (Rnn::new(Cell::Gru, 2, 3, 8), Graph::new()?);
/// let (_, parameters) = rnn.add_parameter_list(&Model::new()?)?;
/// let mut weights = vec![Expr::default(); rnn.weight_count()];
/// rnn.load(&mut graph, &parameters, true, &mut weights)?;
/// let (mut state, mut next) = (Vec::new(), vec![Expr::default(); rnn.state_count()]);
/// for values in [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]] {
///     let x = graph.input(Shape::new(&[3])?, &values)?;
///     rnn.step(&mut graph, &weights, &[], &state, x, &mut next)?;
///     state.clone_from(&next);
/// }
/// assert_eq!(graph.value(state[1])?.len(), 8);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Rnn {
    /// The kind of cell.
    pub cell: Cell,
    /// The number of layers, from 1 to 65,536.
    pub layers: usize,
    /// The length of an input.
    pub input_size: usize,
    /// The length of each layer's output.
    pub hidden_size: usize,
    /// Added to the forget gate, in the LSTMs that have one of its own.
    pub forget_bias: f32,
    /// The deviation of normal noise on the weights, drawn anew for each step.
    pub weight_noise: f32,
}

/// What a step takes beside the weights and the last state.
#[derive(Clone, Copy)]
struct Feed<'a> {
    x: Expr,
    aux: Option<Expr>,
    masks: &'a [Expr],
    /// The rate of dropout on each layer's input, with a new mask at each step.
    fresh_rate: f32,
}

impl Feed<'_> {
    fn of(x: Expr) -> Self {
        Self { x, aux: None, masks: &[], fresh_rate: 0.0 }
    }
}

impl Rnn {
    /// Layers with DyNet's defaults: a forget bias of 1, and no noise.
    pub fn new(cell: Cell, layers: usize, input_size: usize, hidden_size: usize) -> Self {
        Self { cell, layers, input_size, hidden_size, forget_bias: 1.0, weight_noise: 0.0 }
    }

    /// The number of parameters in all layers.
    pub fn parameter_count(&self) -> usize {
        self.layers.saturating_mul(self.cell.parameters_per_layer())
    }

    /// The number of weights that a step takes: one for each parameter, but for a sparse LSTM's masks.
    pub fn weight_count(&self) -> usize {
        self.layers.saturating_mul(self.cell.weights_per_layer())
    }

    /// The number of expressions in a state.
    pub fn state_count(&self) -> usize {
        self.layers.saturating_mul(1 + usize::from(self.cell.has_cell()))
    }

    /// Adds a sub-collection that holds the parameters, layer by layer. `Model::load` makes them weights, unless the
    /// cell is sparse or has layer norm: those need `add_parameter_list` and `load`.
    pub fn add_parameters(&self, model: &Model) -> Result<Model> {
        self.add_parameter_list(model).map(|(own, _)| own)
    }

    /// The same, and also lists the parameters for `load`. Those of layer norm go in `model` itself, as in DyNet.
    pub fn add_parameter_list(&self, model: &Model) -> Result<(Model, Vec<Parameter>)> {
        let (parts, norms) = (self.cell.parts(), self.cell.norms());
        self.check_parts(parts).map_err(|error| error.during("rnn_add_parameters"))?;
        let (own, mut parameters) = (model.add_subcollection(self.cell.collection_name())?, Vec::new());
        parameters.try_reserve(self.parameter_count())?;
        for layer in 0..self.layers {
            let start = parameters.len();
            self.add_parts(layer, parts, &own, &mut parameters)?;
            if self.cell.is_sparse() {
                // The bias is made after the masks, but listed before them.
                parameters[start + 2..].rotate_right(1);
            }
            self.add_parts(layer, norms, model, &mut parameters)?;
        }
        Ok((own, parameters))
    }

    /// Adds the parameters to a graph as the weights that a step takes. Without `learns`, they get no gradient.
    pub fn load(
        &self,
        graph: &mut Builder,
        parameters: &[impl Borrow<Parameter>],
        learns: bool,
        weights: &mut [Expr],
    ) -> Result<()> {
        let load = |graph: &mut Builder| {
            self.check()?;
            check_count("parameters", parameters.len(), self.parameter_count(), false)?;
            check_count("weights", weights.len(), self.weight_count(), false)?;
            let layers = parameters.chunks_exact(self.cell.parameters_per_layer());
            for (parameters, weights) in iter::zip(layers, weights.chunks_exact_mut(self.cell.weights_per_layer())) {
                let masks = if self.cell.is_sparse() { &parameters[3..5] } else { &[] };
                let learned = parameters[..3].iter().chain(&parameters[3 + masks.len()..]);
                for (weight, parameter) in iter::zip(&mut *weights, learned) {
                    *weight = graph.weight(parameter.borrow(), learns)?;
                }
                for (weight, mask) in iter::zip(weights, masks) {
                    let mask = graph.const_parameter(mask.borrow())?;
                    *weight = graph.masked(*weight, mask)?;
                }
            }
            Ok(weights[0])
        };
        graph.build("rnn_load", &[], load).map(drop)
    }

    /// Feeds `x` to the layers in state `last`, writes the new state to `next`, and returns the top layer's output.
    /// `masks` is empty for no dropout, and otherwise as `draw_masks` writes it.
    pub fn step(
        &self,
        graph: &mut Builder,
        weights: &[Expr],
        masks: &[Expr],
        last: &[Expr],
        x: Expr,
        next: &mut [Expr],
    ) -> Result<Expr> {
        graph.build("rnn_step", &[x], |graph| self.feed(graph, weights, last, Feed { masks, ..Feed::of(x) }, next))
    }

    /// A step of `Cell::SimpleWithLags` in which every layer also takes `aux`, which has the hidden size.
    pub fn step_with_auxiliary(
        &self,
        graph: &mut Builder,
        weights: &[Expr],
        last: &[Expr],
        x: Expr,
        aux: Expr,
        next: &mut [Expr],
    ) -> Result<Expr> {
        graph.build("rnn_step_with_auxiliary", &[x, aux], |graph| {
            ensure!(self.cell == Cell::SimpleWithLags, "only a simple RNN with lags takes an auxiliary input");
            self.feed(graph, weights, last, Feed { aux: Some(aux), ..Feed::of(x) }, next)
        })
    }

    /// Writes to `next` the state `last` with `outputs` in place of its own, and returns the top one.
    pub fn set_outputs(&self, graph: &mut Builder, last: &[Expr], outputs: &[Expr], next: &mut [Expr]) -> Result<Expr> {
        graph.build("rnn_set_outputs", outputs, |graph| {
            check_count("outputs", outputs.len(), self.layers, false)?;
            self.replace(graph, last, self.state_count() - self.layers, outputs, next)
        })
    }

    /// Writes to `next` the state `parts`, and returns its top output. Given only cells, it keeps `last`'s outputs.
    pub fn set_state(&self, graph: &mut Builder, last: &[Expr], parts: &[Expr], next: &mut [Expr]) -> Result<Expr> {
        graph.build("rnn_set_state", parts, |graph| {
            if parts.len() != self.layers {
                check_count("parts of a state", parts.len(), self.state_count(), false)?;
            }
            self.replace(graph, last, 0, parts, next)
        })
    }

    fn replace(
        &self,
        graph: &mut Builder,
        last: &[Expr],
        at: usize,
        parts: &[Expr],
        next: &mut [Expr],
    ) -> Result<Expr> {
        self.check_states(last, next)?;
        parts.iter().try_for_each(|&part| graph.shape_ref(part).map(drop))?;
        if !last.is_empty() {
            next.copy_from_slice(last);
        } else if parts.len() < next.len() {
            next.fill(graph.constant(Shape::new(&[self.hidden_size])?, 0.0)?);
        }
        next[at..][..parts.len()].copy_from_slice(parts);
        Ok(next[next.len() - 1])
    }

    #[inline]
    fn feed(
        &self,
        graph: &mut Builder,
        weights: &[Expr],
        last: &[Expr],
        feed: Feed,
        next: &mut [Expr],
    ) -> Result<Expr> {
        self.check_states(last, next)?;
        check_count("weights", weights.len(), self.weight_count(), false)?;
        check_count("masks", feed.masks.len(), self.mask_count(), true)?;
        let noisy;
        let weights = if self.weight_noise == 0.0 {
            weights
        } else {
            noisy = weights.iter().map(|&weight| graph.noise(weight, self.weight_noise)).collect::<Result<Exprs>>()?;
            &noisy
        };
        let (outputs, per_layer) = (next.len() - self.layers, self.cell.weights_per_layer());
        (0..self.layers).try_fold(feed.x, |x, layer| {
            let mask = |role: usize| {
                let position = (role < self.cell.masks_per_layer()).then(|| layer * self.cell.masks_per_layer() + role);
                feed.masks.get(position?).copied().filter(|&mask| mask != Expr::default())
            };
            let x = if feed.fresh_rate == 0.0 { x } else { graph.dropout(x, feed.fresh_rate)? };
            let mut masked = |value, role| mask(role).map_or(Ok(value), |mask| graph.masked(value, mask));
            let (x, h) = (masked(x, 0)?, last.get(outputs + layer).map(|&h| masked(h, 1)).transpose()?);
            let (w, from) = (&weights[layer * per_layer..], CellInputs { x, h, c: last.get(layer).copied() });
            // Where there is no cell, both are the same entry.
            [next[layer], next[outputs + layer]] = match self.cell {
                Cell::VanillaLstm | Cell::CompactLstm | Cell::SparseLstm => {
                    graph.vanilla_cell(w, from, self.forget_bias)?
                }
                Cell::LayerNormLstm | Cell::SparseLayerNormLstm => graph.layer_norm_cell(w, from, self.forget_bias)?,
                Cell::CoupledLstm => graph.coupled_cell(w, from, Some(mask(2)))?,
                Cell::FastLstm => graph.coupled_cell(w, from, None)?,
                Cell::Gru => [graph.gru_cell(w, from)?; 2],
                Cell::Simple | Cell::SimpleWithLags => [graph.simple_cell(w, from, feed.aux)?; 2],
            };
            Ok(next[outputs + layer])
        })
    }

    fn input_size_of(&self, layer: usize) -> usize {
        if layer == 0 { self.input_size } else { self.hidden_size }
    }

    fn add_parts(&self, layer: usize, parts: &[Part], model: &Model, parameters: &mut Vec<Parameter>) -> Result<()> {
        for part in parts {
            parameters.push(part.add_to(model, self.input_size_of(layer), self.hidden_size)?);
        }
        Ok(())
    }

    #[inline]
    fn check(&self) -> Result<()> {
        ensure!((1..=MAX_LAYERS).contains(&self.layers), "there must be 1 to {MAX_LAYERS} layers, not {}", self.layers);
        Ok(())
    }

    /// Refuses impossible sizes before anything is added to a model.
    fn check_parts(&self, parts: &[Part]) -> Result<()> {
        self.check()?;
        parts.iter().try_for_each(|part| part.shape(self.input_size, self.hidden_size).map(drop))
    }

    #[inline]
    fn check_states(&self, last: &[Expr], next: &[Expr]) -> Result<()> {
        self.check()?;
        check_count("parts of the last state", last.len(), self.state_count(), true)?;
        check_count("parts of the next state", next.len(), self.state_count(), false)
    }
}

#[inline]
fn check_count(what: &str, count: usize, expected: usize, may_be_empty: bool) -> Result<()> {
    ensure!(count == expected || may_be_empty && count == 0, "it takes {expected} {what}, not {count}");
    Ok(())
}
