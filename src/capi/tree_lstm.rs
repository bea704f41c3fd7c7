//! Tree-LSTMs.

use super::arguments::{choice, list, list_mut, required};
use super::error::{dy_error, status};
use super::graph::{add_node, dy_graph, on_graph};
use super::model::dy_model;
use super::or_default;
use super::parameter::dy_param;
use super::rnn::{put_parameters, put_state, to_parameters};
use crate::error::Result;
use crate::graph::Expr;
use crate::model::{Tree, TreeLstm};

/// The ways in which a node of a Tree-LSTM combines its children.
#[repr(C)]
#[expect(dead_code, reason = "it names numbers for C")]
pub enum dy_trees {
    /// DyNet's `NaryTreeLSTMBuilder`. A state is each layer's cell, then each layer's output.
    DY_NARY_TREE = 0,
    /// `UnidirectionalTreeLSTMBuilder`: an LSTM reads the input and then the children. A state is its last output.
    DY_UNIDIRECTIONAL_TREE = 1,
    /// `BidirectionalTreeLSTMBuilder`: two such LSTMs of half the size, of which the second takes the children in
    /// reverse. A state is their last outputs, joined.
    DY_BIDIRECTIONAL_TREE = 2,
}

/// Describes a stack of Tree-LSTM layers. The caller keeps the state of each node.
#[repr(C)]
pub struct dy_tree_lstm {
    /// One of `dy_trees`.
    pub tree: i32,
    /// The number of layers, from 1 to 65,536.
    pub layers: u32,
    /// The length of an input.
    pub input_size: u32,
    /// The length of a node's output.
    pub hidden_size: u32,
    /// How many children of an N-ary tree have weights of their own, from 1 to 1,024. Later ones share the last's.
    pub arity: u32,
}

unsafe fn to_tree_lstm(lstm: *const dy_tree_lstm) -> Result<TreeLstm> {
    let &dy_tree_lstm { tree, layers, input_size, hidden_size, arity } = required(lstm)?;
    let tree = choice("kind of tree", tree, &[Tree::Nary(arity as usize), Tree::Unidirectional, Tree::Bidirectional])?;
    Ok(TreeLstm { tree, layers: layers as usize, input_size: input_size as usize, hidden_size: hidden_size as usize })
}

/// The number of parameters and tables in all layers, or 0 if `lstm` is not valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_tree_lstm_param_count(lstm: *const dy_tree_lstm) -> usize {
    or_default(|| Ok(to_tree_lstm(lstm)?.parameter_count()))
}

/// The number of weights that a step takes, or 0 if `lstm` is not valid: one for each parameter and row of a table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_tree_lstm_weight_count(lstm: *const dy_tree_lstm) -> usize {
    or_default(|| Ok(to_tree_lstm(lstm)?.weight_count()))
}

/// The number of expressions in a node's state, or 0 if `lstm` is not valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_tree_lstm_state_count(lstm: *const dy_tree_lstm) -> usize {
    or_default(|| Ok(to_tree_lstm(lstm)?.state_count()))
}

/// Adds to `model` a sub-collection that holds the parameters, and gives a handle to each, for `dy_tree_lstm_load`.
/// `count` must be their number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_tree_lstm_add_parameters(
    lstm: *const dy_tree_lstm,
    model: *mut dy_model,
    subcollection: *mut *mut dy_model,
    params: *mut *mut dy_param,
    count: usize,
) -> *mut dy_error {
    status(|| {
        put_parameters(subcollection, list_mut(params, count)?, to_tree_lstm(lstm)?.parameter_count(), || {
            to_tree_lstm(lstm)?.add_parameters(&required(model)?.model)
        })
    })
}

/// Adds to the graph the weights that a node with this many children needs, unless `weights` already has them there.
/// Start each graph with zeros. Without `learns`, they get no gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_tree_lstm_load(
    graph: *mut dy_graph,
    lstm: *const dy_tree_lstm,
    params: *const *mut dy_param,
    param_count: usize,
    learns: bool,
    children: usize,
    weights: *mut Expr,
    weight_count: usize,
) -> *mut dy_error {
    on_graph(graph, |g| {
        to_tree_lstm(lstm)?.load(
            g,
            &to_parameters(params, param_count)?,
            learns,
            children,
            list_mut(weights, weight_count)?,
        )
    })
}

/// Writes to `next` the state of a node with input `x`, and returns its output. `children` holds their states, one
/// after another, and `children_count` counts those expressions.
/// `first` is empty, or an LSTM's state. The LSTMs that read children start from it. In an N-ary tree it stands for a
/// leaf's one child.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_tree_lstm_step(
    graph: *mut dy_graph,
    lstm: *const dy_tree_lstm,
    weights: *const Expr,
    weight_count: usize,
    first: *const Expr,
    first_count: usize,
    children: *const Expr,
    children_count: usize,
    x: Expr,
    next: *mut Expr,
    next_count: usize,
) -> Expr {
    add_node(graph, |g| {
        put_state(next, next_count, |next| {
            to_tree_lstm(lstm)?.step(
                g,
                list(weights, weight_count)?,
                list(first, first_count)?,
                list(children, children_count)?,
                x,
                next,
            )
        })
    })
}
