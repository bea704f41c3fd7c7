//! Recurrent layers, as a step from state to state. The caller keeps the states, so it can branch from any of them.

use super::{Init, Model};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Shape};
use crate::ops::{Builder, LstmWeights};

/// The most layers of an `Rnn`.
const MAX_LAYERS: usize = 1 << 16;

/// The kind of cell in each layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    /// DyNet's `VanillaLSTMBuilder`. A layer's parameters are its input weights, hidden weights and bias.
    VanillaLstm,
    /// DyNet's `CompactVanillaLSTMBuilder`: the same, under another name in the model.
    CompactLstm,
}

/// A stack of recurrent layers.
///
/// A state is a list of expressions: each layer's cell, then each layer's output. An empty list is the zero state.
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
    /// Added to an LSTM's forget gate.
    pub forget_bias: f32,
    /// The deviation of normal noise on an LSTM's weights, drawn anew for each step.
    pub weight_noise: f32,
}

impl Rnn {
    /// Layers with DyNet's defaults: a forget bias of 1, and no noise.
    pub fn new(cell: Cell, layers: usize, input_size: usize, hidden_size: usize) -> Self {
        Self { cell, layers, input_size, hidden_size, forget_bias: 1.0, weight_noise: 0.0 }
    }

    /// The number of parameters in all layers.
    pub fn parameter_count(&self) -> usize {
        self.layers.saturating_mul(3)
    }

    /// The number of expressions in a state.
    pub fn state_count(&self) -> usize {
        self.layers.saturating_mul(2)
    }

    /// The number of dropout masks.
    pub fn mask_count(&self) -> usize {
        self.layers.saturating_mul(2)
    }

    /// Adds a sub-collection that holds the parameters, layer by layer.
    pub fn add_parameters(&self, model: &Model) -> Result<Model> {
        let shapes = self.parameter_shapes().map_err(|error| error.during("rnn_add_parameters"))?;
        let own = model.add_subcollection(match self.cell {
            Cell::VanillaLstm => "vanilla-lstm-builder",
            Cell::CompactLstm => "compact-vanilla-lstm-builder",
        })?;
        let init = |shape: &Shape| if shape.rank() == 1 { Init::Constant(0.0) } else { Init::default() };
        shapes.iter().try_for_each(|shape| own.add_parameter("", *shape, init(shape)).map(drop))?;
        Ok(own)
    }

    /// Draws the dropout masks for one sequence: for each layer, its input's and then its last output's.
    pub fn draw_masks(&self, graph: &mut Builder, rates: [f32; 2], batch: usize, masks: &mut [Expr]) -> Result<()> {
        let draw = |graph: &mut Builder| {
            self.check()?;
            check_count("masks", masks.len(), self.mask_count(), false)?;
            for (position, mask) in masks.iter_mut().enumerate() {
                let size = if position == 0 { self.input_size } else { self.hidden_size };
                *mask = graph.dropout_mask(Shape::batched(&[size], batch)?, rates[position % 2])?;
            }
            Ok(masks[0])
        };
        graph.build("rnn_masks", &[], draw).map(drop)
    }

    /// Feeds `x` to the layers in state `last`, writes the new state to `next`, and returns the top layer's output.
    /// `weights` are the parameters as expressions, and `masks` is empty for no dropout.
    pub fn step(
        &self,
        graph: &mut Builder,
        weights: &[Expr],
        masks: &[Expr],
        last: &[Expr],
        x: Expr,
        next: &mut [Expr],
    ) -> Result<Expr> {
        graph.build("rnn_step", &[x], |graph| {
            self.check()?;
            check_count("weights", weights.len(), self.parameter_count(), false)?;
            check_count("masks", masks.len(), self.mask_count(), true)?;
            check_count("parts of the last state", last.len(), self.state_count(), true)?;
            check_count("parts of the next state", next.len(), self.state_count(), false)?;
            weights.chunks_exact(3).enumerate().try_fold(x, |x, (layer, weights)| {
                let (c, h) = (last.get(layer).copied(), last.get(self.layers + layer).copied());
                let weights =
                    LstmWeights { input: weights[0], hidden: weights[1], bias: weights[2], noise: self.weight_noise };
                let gates = graph.raw_gates(x, h, weights, masks.as_chunks().0.get(layer).copied())?;
                [next[layer], next[self.layers + layer]] = graph.lstm_cell(gates, c, self.forget_bias)?;
                Ok(next[self.layers + layer])
            })
        })
    }

    fn check(&self) -> Result<()> {
        ensure!((1..=MAX_LAYERS).contains(&self.layers), "there must be 1 to {MAX_LAYERS} layers, not {}", self.layers);
        Ok(())
    }

    fn parameter_shapes(&self) -> Result<Vec<Shape>> {
        self.check()?;
        let gates = self.hidden_size.saturating_mul(4);
        let layer = |layer| {
            let input_size = if layer == 0 { self.input_size } else { self.hidden_size };
            [Shape::new(&[gates, input_size]), Shape::new(&[gates, self.hidden_size]), Shape::new(&[gates])]
        };
        (0..self.layers).flat_map(layer).collect()
    }
}

fn check_count(what: &str, count: usize, expected: usize, may_be_empty: bool) -> Result<()> {
    ensure!(count == expected || may_be_empty && count == 0, "it takes {expected} {what}, not {count}");
    Ok(())
}
