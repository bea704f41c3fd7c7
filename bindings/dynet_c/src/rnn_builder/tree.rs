//! The Tree-LSTM builders.

use std::collections::HashMap;

use super::sequence::{add_layers, describe};
use super::*;
use crate::arguments::{TryPush, filled};

pub(super) struct Tree {
    pub lstm: dy_tree_lstm,
    pub layers: Layers,
    learns: bool,
    /// The state of each node, by its id.
    nodes: HashMap<i32, Vec<dy_expr>>,
}

impl Tree {
    unsafe fn new(lstm: dy_tree_lstm, model: &dynetParameterCollection) -> Result<Self> {
        let layers = if lstm.tree == DY_UNIDIRECTIONAL_TREE {
            // This builder's collection is that of its LSTM, which shows in the names of what is saved under a key.
            let own = model.add_subcollection(c"unidirectional-tree-lstm-builder".as_ptr())?;
            add_layers(&describe(DY_VANILLA_LSTM, lstm.layers, lstm.input_size, lstm.hidden_size), &own)?
        } else {
            let count = dy_tree_lstm_param_count(&lstm);
            Layers::new(model, lstm.layers, count, |model, own, params| {
                dy_tree_lstm_add_parameters(&lstm, model, own, params, count)
            })?
        };
        Ok(Self { lstm, layers, learns: true, nodes: HashMap::new() })
    }

    pub(super) unsafe fn load(&mut self, graph: GraphLink, learns: bool) -> Result<()> {
        self.layers.weights = filled(0, dy_tree_lstm_weight_count(&self.lstm))?;
        (self.layers.graph, self.learns) = (Some(graph), learns);
        self.load_weights(graph, 0)
    }

    /// Adds those that a node with this many children needs, unless the graph has them.
    unsafe fn load_weights(&mut self, graph: GraphLink, children: usize) -> Result<()> {
        let (params, param_count) = (self.layers.raw_params(), self.layers.params.len());
        let (weights, count) = (self.layers.weights.as_mut_ptr(), self.layers.weights.len());
        check(dy_tree_lstm_load(graph.raw, &self.lstm, params, param_count, self.learns, children, weights, count))
    }

    pub(super) fn restart(&mut self, start: &[dy_expr]) -> Result<()> {
        self.layers.set_start(start, 2 * self.lstm.layers as usize)?;
        Ok(self.nodes.clear())
    }

    fn keep_below(&mut self, count: i32) -> Result<()> {
        ensure!(count >= 0, "a tree cannot have {count} nodes");
        Ok(self.nodes.retain(|&id, _| id < count))
    }

    unsafe fn add_node(&mut self, id: i32, children: &[i32], x: dy_expr) -> Result<dynetExpression_t> {
        ensure!(id >= 0, "a tree has no node {id}");
        let (graph, mut states) = (self.layers.graph()?.live()?, Vec::new());
        for child in children {
            states.try_extend(self.nodes.get(child).ok_or_else(|| format!("the child {child} has not been added"))?)?;
        }
        self.load_weights(graph, children.len().max(usize::from(!self.layers.start.is_empty())))?;
        self.nodes.try_reserve(1)?;
        let (Layers { weights, start, .. }, mut next) =
            (&self.layers, filled(0, dy_tree_lstm_state_count(&self.lstm))?);
        let output = graph.node(dy_tree_lstm_step(
            graph.raw,
            &self.lstm,
            weights.as_ptr(),
            weights.len(),
            start.as_ptr(),
            start.len(),
            states.as_ptr(),
            states.len(),
            x,
            next.as_mut_ptr(),
            next.len(),
        ))?;
        self.nodes.insert(id, next);
        Ok(output)
    }
}

unsafe fn new_tree(
    tree: i32,
    [arity, layers, input_size, hidden_size]: [u32; 4],
    model: *const dynetParameterCollection,
    to: *mut *mut dynetRNNBuilder,
) -> DYNET_C_STATUS {
    let lstm = dy_tree_lstm { tree, layers, input_size, hidden_size, arity };
    new_builder(to, || Tree::new(lstm, &get(model)?).map(Builder::Tree))
}

/// Adds the node `id`, whose `n` children have been added, and gives its output. Ids may come in any order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetAddTreeLSTMBuilderInput(
    builder: *mut dynetRNNBuilder_t,
    id: i32,
    children: *mut i32,
    n: usize,
    x: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    on_builder(builder, |builder| {
        put(newobj, || give(builder.tree()?.add_node(id, list(children, n)?, operand(x)?.expr)?))
    })
}

/// Forgets the nodes with ids from `num` on. Room for nodes is made as they come.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetTreeLSTMBuilderNumElements(builder: *mut dynetRNNBuilder_t, num: i32) -> DYNET_C_STATUS {
    on_builder(builder, |builder| builder.tree()?.keep_below(num))
}

/// Makes a Tree-LSTM in which each of the first `N` children has weights of its own. Later ones share the last's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateNaryTreeLSTMBuilder(
    N: u32,
    layers: u32,
    input_dim: u32,
    hidden_dim: u32,
    model: *mut dynetParameterCollection_t,
    newobj: *mut *mut dynetRNNBuilder_t,
) -> DYNET_C_STATUS {
    new_tree(DY_NARY_TREE, [N, layers, input_dim, hidden_dim], model, newobj)
}

/// Makes a Tree-LSTM in which an LSTM reads a node's input and then its children's outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateUnidirectionalTreeLSTMBuilder(
    layers: u32,
    input_dim: u32,
    hidden_dim: u32,
    model: *mut dynetParameterCollection_t,
    newobj: *mut *mut dynetRNNBuilder_t,
) -> DYNET_C_STATUS {
    new_tree(DY_UNIDIRECTIONAL_TREE, [0, layers, input_dim, hidden_dim], model, newobj)
}

/// The same with two LSTMs of half the size, of which the second takes the children in reverse.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateBidirectionalTreeLSTMBuilder(
    layers: u32,
    input_dim: u32,
    hidden_dim: u32,
    model: *mut dynetParameterCollection_t,
    newobj: *mut *mut dynetRNNBuilder_t,
) -> DYNET_C_STATUS {
    new_tree(DY_BIDIRECTIONAL_TREE, [0, layers, input_dim, hidden_dim], model, newobj)
}
