//! Tree-LSTMs, as a step from the states of a node's children to its own.

use std::borrow::Borrow;
use std::iter;

use smallvec::SmallVec;

use super::cell::Part::{self, Bias, Input, Table};
use super::{Cell, Exprs, Feed, Rnn, check_count};
use crate::error::{Result, ensure};
use crate::graph::Expr;
use crate::model::Model;
use crate::ops::{Builder, ChildWeights, Indices};
use crate::weights::Parameter;

/// The largest arity. A layer has `2 * arity^2` matrices in its forget gates.
const MAX_ARITY: usize = 1024;

/// An N-ary layer lists the input weights and bias of each gate, and then its tables.
const DENSE: usize = 8;
const TABLES: usize = 7;
/// For each parameter in that list, its position in order of creation.
const LISTED: [usize; DENSE + TABLES] = [0, 3, 4, 7, 8, 11, 12, 14, 1, 5, 9, 13, 2, 6, 10];
const FORGET: usize = 1;

/// How a node combines its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tree {
    /// DyNet's `NaryTreeLSTMBuilder`, with weights for this many children, from 1 to 1,024. Later children share
    /// the last one's. A state is each layer's cell, then each layer's output.
    Nary(usize),
    /// `UnidirectionalTreeLSTMBuilder`: an LSTM reads the input and then the children. A state is its last output.
    Unidirectional,
    /// `BidirectionalTreeLSTMBuilder`: two such LSTMs of half the size, of which the second takes the children in
    /// reverse. A state is their last outputs, joined.
    Bidirectional,
}

/// A stack of Tree-LSTM layers. The caller keeps the state of each node.
#[derive(Clone, Copy, Debug)]
pub struct TreeLstm {
    /// How a node combines its children.
    pub tree: Tree,
    /// The number of layers, from 1 to 65,536.
    pub layers: usize,
    /// The length of an input.
    pub input_size: usize,
    /// The length of a node's output.
    pub hidden_size: usize,
}

impl TreeLstm {
    /// The number of parameters and tables in all layers.
    pub fn parameter_count(&self) -> usize {
        match self.tree {
            Tree::Nary(_) => self.layers.saturating_mul(DENSE + TABLES),
            _ => self.lstm().parameter_count().saturating_mul(self.directions()),
        }
    }

    /// The number of weights that a step takes: one for each parameter, and for each row of a table.
    pub fn weight_count(&self) -> usize {
        match self.tree {
            Tree::Nary(arity) => self.layers.saturating_mul(table_start(arity.min(MAX_ARITY), TABLES)),
            _ => self.parameter_count(),
        }
    }

    /// The number of expressions in a node's state.
    pub fn state_count(&self) -> usize {
        if matches!(self.tree, Tree::Nary(_)) { self.lstm().state_count() } else { 1 }
    }

    /// Adds a sub-collection that holds the parameters, and lists them for `load`.
    pub fn add_parameters(&self, model: &Model) -> Result<(Model, Vec<Parameter>)> {
        let (lstm, mut parameters) = (self.lstm(), Vec::new());
        let (name, parts) = match self.tree {
            Tree::Nary(arity) => ("nary-tree-lstm-builder", &nary_parts(arity)[..]),
            Tree::Unidirectional => ("unidirectional-tree-lstm-builder", lstm.cell.parts()),
            Tree::Bidirectional => ("bidirectional-tree-lstm-builder", lstm.cell.parts()),
        };
        self.check()
            .and_then(|()| lstm.check_parts(parts))
            .map_err(|error| error.during("tree_lstm_add_parameters"))?;
        parameters.try_reserve(self.parameter_count())?;
        let own = model.add_subcollection(name)?;
        if matches!(self.tree, Tree::Nary(_)) {
            for layer in 0..self.layers {
                let mut made = Vec::new();
                lstm.add_parts(layer, parts, &own, &mut made)?;
                parameters.extend(LISTED.map(|position| made[position].clone()));
            }
        } else {
            for _ in 0..self.directions() {
                parameters.extend(lstm.add_parameter_list(&own)?.1);
            }
        }
        Ok((own, parameters))
    }

    /// Adds to a graph the weights that a node with this many children needs, unless `weights` already has them
    /// there. Start each graph with null expressions. Without `learns`, they get no gradient.
    pub fn load(
        &self,
        graph: &mut Builder,
        parameters: &[impl Borrow<Parameter>],
        learns: bool,
        children: usize,
        weights: &mut [Expr],
    ) -> Result<()> {
        let load = |graph: &mut Builder| {
            self.check()?;
            check_count("parameters", parameters.len(), self.parameter_count(), false)?;
            check_count("weights", weights.len(), self.weight_count(), false)?;
            let mut load = |weight: &mut Expr, parameter: &Parameter, row: Option<usize>| {
                if !graph.holds(*weight) {
                    *weight = match row {
                        None => graph.weight(parameter, learns)?,
                        Some(row) if learns => graph.lookup(parameter, Indices::Fixed(&[row as u32]))?,
                        Some(row) => graph.const_lookup(parameter, Indices::Fixed(&[row as u32]))?,
                    };
                }
                Result::<()>::Ok(())
            };
            let Tree::Nary(arity) = self.tree else {
                iter::zip(weights, parameters).try_for_each(|(weight, from)| load(weight, from.borrow(), None))?;
                return Ok(Expr::default());
            };
            let (used, layers) = (children.min(arity), weights.chunks_exact_mut(table_start(arity, TABLES)));
            for (weights, parameters) in iter::zip(layers, parameters.as_chunks::<{ DENSE + TABLES }>().0) {
                (0..DENSE).try_for_each(|dense| load(&mut weights[dense], parameters[dense].borrow(), None))?;
                for (table, parameter) in parameters[DENSE..].iter().enumerate() {
                    let (start, forgets) = (table_start(arity, table), if table % 4 == FORGET { used } else { 1 });
                    for row in (0..used).flat_map(|j| (0..forgets).map(move |k| row_of(arity, table % 4, j, k))) {
                        load(&mut weights[start + row], parameter.borrow(), Some(row))?;
                    }
                }
            }
            Ok(Expr::default())
        };
        graph.build("tree_lstm_load", &[], load).map(drop)
    }

    /// Writes to `next` the state of a node with input `x`, and returns its output. `children` are their states, one
    /// after another.
    ///
    /// `first` is empty, or an LSTM's state. The LSTMs that read children start from it. In an N-ary tree it stands
    /// for a leaf's one child.
    pub fn step(
        &self,
        graph: &mut Builder,
        weights: &[Expr],
        first: &[Expr],
        children: &[Expr],
        x: Expr,
        next: &mut [Expr],
    ) -> Result<Expr> {
        graph.build("tree_lstm_step", &[x], |graph| {
            self.check()?;
            let (size, count) = (self.state_count(), children.len());
            check_count("weights", weights.len(), self.weight_count(), false)?;
            check_count("parts of the first state", first.len(), self.lstm().state_count(), true)?;
            check_count("parts of the next state", next.len(), size, false)?;
            ensure!(count.is_multiple_of(size), "{count} expressions are not states of {size} each");
            let inputs = children.iter().copied();
            next[0] = match self.tree {
                Tree::Nary(arity) => {
                    return self.nary_step(graph, arity, weights, if count == 0 { first } else { children }, x, next);
                }
                Tree::Unidirectional => self.read(graph, weights, first, x, inputs)?,
                Tree::Bidirectional => {
                    let (forward, reverse) = weights.split_at(weights.len() / 2);
                    let forward = self.read(graph, forward, first, x, inputs.clone())?;
                    let reverse = self.read(graph, reverse, first, x, inputs.rev())?;
                    graph.concatenate(&[forward, reverse], 0)?
                }
            };
            Ok(next[0])
        })
    }

    fn nary_step(
        &self,
        graph: &mut Builder,
        arity: usize,
        weights: &[Expr],
        children: &[Expr],
        x: Expr,
        next: &mut [Expr],
    ) -> Result<Expr> {
        let (states, mut children) = (children.chunks_exact(next.len()), SmallVec::<_, 4>::new());
        children.try_reserve(states.len())?;
        weights.chunks_exact(table_start(arity, TABLES)).enumerate().try_fold(x, |x, (layer, weights)| {
            let between = |gate: usize, j: usize, k: usize| -> ChildWeights {
                let row = row_of(arity, gate, j.min(arity - 1), k.min(arity - 1));
                let of_table = |table| weights[table_start(arity, table) + row];
                (of_table(gate), (4 + gate < TABLES).then(|| of_table(4 + gate)))
            };
            children.clear();
            children.extend(states.clone().map(|state| [state[layer], state[self.layers + layer]]));
            [next[layer], next[self.layers + layer]] = graph.tree_cell(weights, x, &children, between)?;
            Ok(next[self.layers + layer])
        })
    }

    /// The last output of an LSTM that reads `x` and then `children`.
    fn read(
        &self,
        graph: &mut Builder,
        weights: &[Expr],
        first: &[Expr],
        x: Expr,
        children: impl Iterator<Item = Expr>,
    ) -> Result<Expr> {
        let (lstm, mut last) = (self.lstm(), Exprs::from(first));
        iter::once(x).chain(children).try_fold(x, |_, x| {
            let mut next = Exprs::from_iter(std::iter::repeat_n(Expr::default(), lstm.state_count()));
            let output = lstm.feed(graph, weights, &last, Feed::of(x), &mut next);
            last = next;
            output
        })
    }

    fn directions(&self) -> usize {
        1 + usize::from(self.tree == Tree::Bidirectional)
    }

    fn lstm(&self) -> Rnn {
        Rnn::new(Cell::VanillaLstm, self.layers, self.input_size, self.hidden_size / self.directions())
    }

    fn check(&self) -> Result<()> {
        if let Tree::Nary(arity) = self.tree {
            ensure!((1..=MAX_ARITY).contains(&arity), "the arity must be from 1 to {MAX_ARITY}, not {arity}");
        }
        self.lstm().check()
    }
}

/// An N-ary layer's parameters in order of creation.
fn nary_parts(arity: usize) -> [Part; DENSE + TABLES] {
    let (x, b, each, pairs) = (Input(1), Bias(1), Table(arity), Table(arity.saturating_mul(arity)));
    [x, each, each, b, x, pairs, pairs, b, x, each, each, b, x, each, b]
}

/// Where a table's rows start among a layer's weights. Tables 0 to 3 take the children's outputs to the gates
/// i, f, o and g, and tables 4 to 6 their cells to the first three.
fn table_start(arity: usize, table: usize) -> usize {
    let forget_tables = usize::from(table > FORGET) + usize::from(table > 4 + FORGET);
    DENSE + (table - forget_tables) * arity + forget_tables * arity * arity
}

/// The row that takes child `j` to a gate; to the forget gate of child `k`, if it is that gate.
fn row_of(arity: usize, gate: usize, j: usize, k: usize) -> usize {
    if gate == FORGET { j * arity + k } else { j }
}
