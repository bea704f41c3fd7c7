//! Recurrent and tree builders. The engine has their step functions, and the states are kept here.

mod cells;
mod sequence;
mod tree;

use std::sync::{Arc, Mutex};

use self::sequence::Sequence;
use self::tree::Tree;
use crate::arguments::{list, put, put_objects};
use crate::define::{DYNET_C_BOOL, DYNET_C_STATUS};
use crate::engine::{Owned, check};
use crate::expr::with_list;
use crate::graph::{GraphLink, dynetComputationGraph_t, dynetExpression_t, operand};
use crate::handles::{Lent, create, delete, get, give, lock, object};
use crate::model::{dynetParameterCollection, dynetParameterCollection_t};
use crate::status::{Result, ensure, status};
use crate::sys::*;

/// A stack of recurrent layers, or a Tree-LSTM. The states of a sequence are numbered from 0 in order of creation,
/// and -1 is its start. A new state can follow any earlier one.
#[derive(Clone)]
pub struct dynetRNNBuilder(Arc<Mutex<Builder>>);
pub type dynetRNNBuilder_t = dynetRNNBuilder;
object!(dynetRNNBuilder, RNNBuilder);

enum Builder {
    Sequence(Sequence),
    Tree(Tree),
}

/// What every builder has.
struct Layers {
    collection: Lent<dynetParameterCollection>,
    params: Arc<Vec<Owned<dy_param>>>,
    graph: Option<GraphLink>,
    /// The parameters in that graph.
    weights: Vec<dy_expr>,
    /// The state at the start of a sequence. It is empty for zeros.
    start: Vec<dy_expr>,
}

impl Layers {
    /// `add` makes a sub-collection of `model` and `count` parameters.
    unsafe fn new(
        model: &dynetParameterCollection,
        layers: u32,
        count: usize,
        add: impl FnOnce(*mut dy_model, *mut *mut dy_model, *mut *mut dy_param) -> *mut dy_error,
    ) -> Result<Self> {
        ensure!(layers <= DY_MAX_LAYERS, "there must be 1 to {DY_MAX_LAYERS} layers, not {layers}");
        let mut own = Owned::NULL;
        let params = Owned::fetch_list(count, |params| check(add(model.raw(), own.place(), params)))?.into();
        Ok(Self { collection: Lent::new(model.adopt(own))?, params, graph: None, weights: vec![], start: vec![] })
    }

    fn raw_params(&self) -> *const *mut dy_param {
        self.params.as_ptr().cast()
    }

    fn graph(&self) -> Result<GraphLink> {
        self.graph.ok_or_else(|| "call dynetResetRNNBuilderGraph first".into())
    }

    fn set_start(&mut self, start: &[dy_expr], count: usize) -> Result<()> {
        self.graph()?;
        ensure!([0, count].contains(&start.len()), "a start state has {count} parts, not {}", start.len());
        Ok(start.clone_into(&mut self.start))
    }
}

impl Builder {
    fn layers(&mut self) -> &mut Layers {
        match self {
            Self::Sequence(sequence) => &mut sequence.layers,
            Self::Tree(tree) => &mut tree.layers,
        }
    }

    fn sequence(&mut self) -> Result<&mut Sequence> {
        if let Self::Sequence(sequence) = self { Ok(sequence) } else { Err("a Tree-LSTM has no sequence".into()) }
    }

    fn tree(&mut self) -> Result<&mut Tree> {
        if let Self::Tree(tree) = self { Ok(tree) } else { Err("the RNNBuilder is no Tree-LSTM".into()) }
    }

    unsafe fn load(&mut self, graph: GraphLink, learns: bool) -> Result<()> {
        match self {
            Self::Sequence(sequence) => sequence.load(graph, learns),
            Self::Tree(tree) => tree.load(graph, learns),
        }
    }

    unsafe fn restart(&mut self, start: &[dy_expr]) -> Result<()> {
        match self {
            Self::Sequence(sequence) => sequence.restart(start),
            Self::Tree(tree) => tree.restart(start),
        }
    }

    fn current(&self) -> i32 {
        if let Self::Sequence(sequence) = self { sequence.current } else { -1 }
    }

    /// As in DyNet, a Tree-LSTM ignores it.
    fn set_dropout(&mut self, rate: f32) -> Result<()> {
        self.sequence().map_or(Ok(()), |sequence| sequence.set_dropout([rate; 3]))
    }

    /// What two builders must have in common to share parameters.
    fn design(&self) -> [u32; 6] {
        match self {
            Self::Sequence(Sequence { rnn, .. }) => {
                [0, rnn.cell as u32, rnn.layers, rnn.input_size, rnn.hidden_size, 0]
            }
            Self::Tree(Tree { lstm, .. }) => {
                [1, lstm.tree as u32, lstm.layers, lstm.input_size, lstm.hidden_size, lstm.arity]
            }
        }
    }
}

fn share_params(builder: *const dynetRNNBuilder, source: *const dynetRNNBuilder) -> Result<()> {
    // One lock at a time, since the two may be one builder.
    let (design, params) = with_builder(source, |source| Ok((source.design(), source.layers().params.clone())))?;
    with_builder(builder, |builder| {
        ensure!(builder.design() == design, "the builders differ in kind, in size or in number of layers");
        builder.layers().params = params;
        Ok(())
    })
}

fn with_builder<R>(builder: *const dynetRNNBuilder, body: impl FnOnce(&mut Builder) -> Result<R>) -> Result<R> {
    body(&mut lock(&get(builder)?.0))
}

fn on_builder(builder: *const dynetRNNBuilder, body: impl FnOnce(&mut Builder) -> Result<()>) -> DYNET_C_STATUS {
    status(|| with_builder(builder, body))
}

unsafe fn new_builder(to: *mut *mut dynetRNNBuilder, make: impl FnOnce() -> Result<Builder>) -> DYNET_C_STATUS {
    create(to, || Ok(dynetRNNBuilder(Arc::new(make()?.into()))))
}

/// Deletes a builder. The collection keeps its parameters.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteRNNBuilder(builder: *mut dynetRNNBuilder_t) -> DYNET_C_STATUS {
    delete(builder)
}

/// Gives the number of the current state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetRNNBuilderStatePointer(
    builder: *const dynetRNNBuilder_t,
    retval: *mut i32,
) -> DYNET_C_STATUS {
    on_builder(builder, |builder| put(retval, || Ok(builder.current())))
}

/// Adds the parameters to a graph, as each new graph needs. Without `update`, they get no gradient in it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetResetRNNBuilderGraph(
    builder: *mut dynetRNNBuilder_t,
    cg: *mut dynetComputationGraph_t,
    update: DYNET_C_BOOL,
) -> DYNET_C_STATUS {
    on_builder(builder, |builder| builder.load(GraphLink::to(cg)?, update != 0))
}

/// Forgets all states, and starts from `h_0`: any cells and then the outputs, by layer. With `n` of 0, from zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetStartRNNBuilderNewSequence(
    builder: *mut dynetRNNBuilder_t,
    h_0: *const *const dynetExpression_t,
    n: usize,
) -> DYNET_C_STATUS {
    on_builder(builder, |builder| with_list(h_0, n, |_, start| builder.restart(start)))
}

/// Sets all the dropout rates.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetRNNBuilderDropout(builder: *mut dynetRNNBuilder_t, d: f32) -> DYNET_C_STATUS {
    on_builder(builder, |builder| builder.set_dropout(d))
}

/// Sets them to 0.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDisableRNNBuilderDropout(builder: *mut dynetRNNBuilder_t) -> DYNET_C_STATUS {
    on_builder(builder, |builder| builder.set_dropout(0.0))
}

/// Makes a builder share the parameters of another of its kind and sizes, from its next graph on.
#[unsafe(no_mangle)]
pub extern "C" fn dynetCopyRNNBuilderParameters(
    builder: *mut dynetRNNBuilder_t,
    params: *const dynetRNNBuilder_t,
) -> DYNET_C_STATUS {
    status(|| share_params(builder, params))
}

/// Lends the sub-collection that holds the parameters, for as long as the builder lives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetRNNBuilderParameterCollection(
    builder: *mut dynetRNNBuilder_t,
    newobj: *mut *mut dynetParameterCollection_t,
) -> DYNET_C_STATUS {
    on_builder(builder, |builder| put(newobj, || Ok(builder.layers().collection.handle())))
}
