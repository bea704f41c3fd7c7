//! The kinds of cell, and the parameters of each.

use crate::error::Result;
use crate::graph::Shape;
use crate::model::{Init, Model};
use crate::weights::Parameter;

/// The kind of cell in each layer. `docs/builders.md` gives their equations and parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    /// DyNet's `VanillaLSTMBuilder`. A layer's parameters are its input weights, hidden weights and bias.
    VanillaLstm,
    /// DyNet's `CompactVanillaLSTMBuilder`: the same, under another name in the model.
    CompactLstm,
    /// `VanillaLSTMBuilder` with layer norm.
    LayerNormLstm,
    /// `SparseLSTMBuilder`: a vanilla LSTM whose matrices can be pruned.
    SparseLstm,
    /// `SparseLSTMBuilder` with layer norm.
    SparseLayerNormLstm,
    /// `CoupledLSTMBuilder`: its forget gate is 1 minus its input gate, and it has peepholes.
    CoupledLstm,
    /// `FastLSTMBuilder`: the same without peepholes or dropout.
    FastLstm,
    /// `GRUBuilder`.
    Gru,
    /// `SimpleRNNBuilder`.
    Simple,
    /// `SimpleRNNBuilder` with lags, which can take an auxiliary input.
    SimpleWithLags,
}

/// One parameter of a layer. The numbers of rows are in hidden sizes.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Input(usize),
    Hidden(usize),
    Bias(usize),
    Gain(usize),
    InputMask,
    HiddenMask,
    /// Never used, but DyNet's files hold it.
    Peephole,
    /// A lookup table of this many square matrices.
    Table(usize),
}

use Part::*;

/// The gains and biases of layer norm. DyNet puts them outside the layers' own collection.
pub(super) const NORMS: [Part; 6] = [Gain(4), Bias(4), Gain(4), Bias(4), Gain(1), Bias(1)];

impl Cell {
    pub(super) fn collection_name(self) -> &'static str {
        match self {
            Self::CompactLstm => "compact-vanilla-lstm-builder",
            Self::CoupledLstm => "lstm-builder",
            Self::FastLstm => "fast-lstm-builder",
            Self::Gru => "gru-builder",
            Self::Simple | Self::SimpleWithLags => "simple-rnn-builder",
            _ => "vanilla-lstm-builder",
        }
    }

    /// A layer's parameters in order of creation, those of layer norm aside.
    #[inline]
    pub(super) fn parts(self) -> &'static [Part] {
        const X: Part = Input(1);
        const H: Part = Hidden(1);
        const B: Part = Bias(1);
        match self {
            Self::VanillaLstm | Self::CompactLstm | Self::LayerNormLstm => &[Input(4), Hidden(4), Bias(4)],
            Self::SparseLstm | Self::SparseLayerNormLstm => &[Input(4), Hidden(4), InputMask, HiddenMask, Bias(4)],
            Self::CoupledLstm => &[X, H, H, B, X, H, H, B, X, H, B],
            Self::FastLstm => &[X, H, Peephole, B, X, H, Peephole, B, X, H, B],
            Self::Gru => &[X, H, B, X, H, B, X, H, B],
            Self::Simple => &[X, H, B],
            Self::SimpleWithLags => &[X, H, B, H],
        }
    }

    #[inline]
    pub(super) fn norms(self) -> &'static [Part] {
        if matches!(self, Self::LayerNormLstm | Self::SparseLayerNormLstm) { &NORMS } else { &[] }
    }

    #[inline]
    pub(super) fn is_sparse(self) -> bool {
        matches!(self, Self::SparseLstm | Self::SparseLayerNormLstm)
    }

    #[inline]
    pub(super) fn has_cell(self) -> bool {
        !matches!(self, Self::Gru | Self::Simple | Self::SimpleWithLags)
    }

    #[inline]
    pub(super) fn parameters_per_layer(self) -> usize {
        self.parts().len() + self.norms().len()
    }

    #[inline]
    pub(super) fn weights_per_layer(self) -> usize {
        self.parameters_per_layer() - if self.is_sparse() { 2 } else { 0 }
    }

    #[inline]
    pub(super) fn masks_per_layer(self) -> usize {
        match self {
            Self::Gru | Self::FastLstm => 0,
            Self::CoupledLstm => 3,
            _ => 2,
        }
    }
}

impl Part {
    pub fn shape(self, input: usize, hidden: usize) -> Result<Shape> {
        match self {
            Input(gates) => Shape::new(&[hidden.saturating_mul(gates), input]),
            Hidden(gates) => Shape::new(&[hidden.saturating_mul(gates), hidden]),
            Bias(gates) | Gain(gates) => Shape::new(&[hidden.saturating_mul(gates)]),
            InputMask => Input(4).shape(input, hidden),
            HiddenMask => Hidden(4).shape(input, hidden),
            Peephole => Shape::new(&[hidden, 1]),
            Table(rows) => Shape::new(&[hidden, hidden, rows]),
        }
    }

    pub fn add_to(self, model: &Model, input: usize, hidden: usize) -> Result<Parameter> {
        let init = match self {
            Table(rows) => return model.add_lookup_table("", rows, Hidden(1).shape(input, hidden)?, Init::default()),
            Input(_) | Hidden(_) | Peephole => Init::default(),
            Bias(_) => Init::Constant(0.0),
            Gain(_) | InputMask | HiddenMask => Init::Constant(1.0),
        };
        let parameter = model.add_parameter("", self.shape(input, hidden)?, init)?;
        // Weight decay would otherwise wear a mask down.
        parameter.set_trainable(!matches!(self, InputMask | HiddenMask));
        Ok(parameter)
    }
}
