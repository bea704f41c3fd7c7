//! Graphs, and the evaluation of expressions.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::ptr;
use std::sync::{Arc, Mutex};

use crate::arguments::{put, text};
use crate::define::{DYNET_C_BOOL, DYNET_C_STATUS};
use crate::dim::dynetDim;
use crate::engine::{Owned, accepted, check, fetch};
use crate::handles::{Lent, change, create, delete, get, lock, object};
use crate::printing::{Dump, print_text};
use crate::profile;
use crate::status::{Result, ensure, status};
use crate::sys::*;
use crate::tensor::{Source, dynetTensor, dynetTensor_t};

/// A computation graph. Any number may be alive. Any thread may use one, but one thread at a time.
#[derive(Clone)]
pub struct dynetComputationGraph(Arc<Graph>);
pub type dynetComputationGraph_t = dynetComputationGraph;
object!(dynetComputationGraph, ComputationGraph);

/// A node of a graph. It is stale once it is reverted, or its graph is cleared or deleted.
#[derive(Clone, Copy)]
pub struct dynetExpression {
    pub(crate) graph: GraphLink,
    pub(crate) expr: dy_expr,
}
pub type dynetExpression_t = dynetExpression;
object!(dynetExpression, Expression);

struct Graph {
    engine: Owned<dy_graph>,
    /// By the position of their node.
    loans: Mutex<BTreeMap<u32, Loans>>,
}

/// The handles that end with a node.
#[derive(Default)]
struct Loans {
    dim: Option<Lent<dynetDim>>,
    value: Option<Lent<dynetTensor>>,
    gradient: Option<Lent<dynetTensor>>,
}

/// Names a graph that may be gone.
#[derive(Clone, Copy)]
pub(crate) struct GraphLink {
    handle: *const dynetComputationGraph,
    /// The engine recycles its graphs and never frees them, so this is safe to pass along with an expression,
    /// which it checks. Any other use needs `live`.
    pub raw: *mut dy_graph,
}

// SAFETY: `handle` is never followed, and the engine's graphs may be used from any thread.
unsafe impl Send for GraphLink {}

impl GraphLink {
    pub(crate) const NONE: Self = Self { handle: ptr::null(), raw: ptr::null_mut() };

    pub(crate) fn to(handle: *const dynetComputationGraph) -> Result<Self> {
        change(handle, |graph| Ok(Self { handle, raw: graph.raw() }))
    }

    pub(crate) fn live(self) -> Result<Self> {
        Self::to(self.handle)
    }

    /// The result of a call that adds a node.
    pub(crate) unsafe fn node(self, expr: dy_expr) -> Result<dynetExpression> {
        Ok(dynetExpression { graph: self, expr: accepted(self.raw, expr)? })
    }
}

/// An expression as an argument. The engine would take an empty one to mean that an optional argument is absent.
pub(crate) fn operand(x: *const dynetExpression) -> Result<dynetExpression> {
    let x = get(x)?;
    ensure!(x.expr != 0, "the Expression is empty: it belongs to no graph");
    Ok(x)
}

impl dynetComputationGraph {
    unsafe fn new() -> Result<Self> {
        let engine = Owned::new(dy_graph_new());
        if engine.raw().is_null() {
            return fetch(|info| dy_build_info(info)).and(Err("out of memory".into()));
        }
        profile::attach(engine.raw())?;
        Ok(Self(Arc::new(Graph { engine, loans: Mutex::default() })))
    }

    pub(crate) fn of(x: *const dynetExpression) -> Result<Self> {
        get(operand(x)?.graph.handle)
    }

    fn raw(&self) -> *mut dy_graph {
        self.0.engine.raw()
    }

    unsafe fn drop_nodes(&self, by: unsafe extern "C" fn(*mut dy_graph) -> *mut dy_error) -> Result<()> {
        check(by(self.raw()))?;
        lock(&self.0.loans).split_off(&(dy_graph_node_count(self.raw()) as u32));
        Ok(())
    }

    unsafe fn dim(&self, x: dynetExpression) -> Result<dynetDim> {
        fetch(|shape| dy_expr_shape(self.raw(), x.expr, shape)).map(dynetDim)
    }

    fn with_loans<R>(&self, x: dynetExpression, lend: impl FnOnce(&mut Loans) -> R) -> R {
        lend(lock(&self.0.loans).entry(x.expr as u32).or_default())
    }

    pub(crate) unsafe fn lend_dim(&self, x: dynetExpression) -> Result<*const dynetDim> {
        let dim = self.dim(x)?;
        Ok(self.with_loans(x, |loans| Lent::once(&mut loans.dim, || dim))?)
    }

    pub(crate) unsafe fn lend_value(&self, x: dynetExpression) -> Result<*const dynetTensor> {
        self.evaluate(dy_incremental_forward, x)
    }

    unsafe fn evaluate(
        &self,
        by: unsafe extern "C" fn(*mut dy_graph, dy_expr) -> *mut dy_error,
        x: dynetExpression,
    ) -> Result<*const dynetTensor> {
        let tensor = dynetTensor { dim: self.dim(x)?, source: Source::Value(x) };
        check(by(self.raw(), x.expr))?;
        Ok(self.with_loans(x, |loans| Lent::once(&mut loans.value, || tensor))?)
    }

    pub(crate) unsafe fn lend_gradient(&self, x: dynetExpression) -> Result<*const dynetTensor> {
        let tensor = dynetTensor { dim: self.dim(x)?, source: Source::Gradient(x) };
        // If there is no gradient, this call fails, and not the first read.
        tensor.values()?;
        Ok(self.with_loans(x, |loans| Lent::once(&mut loans.gradient, || tensor))?)
    }
}

/// Makes an empty graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateComputationGraph(newobj: *mut *mut dynetComputationGraph_t) -> DYNET_C_STATUS {
    create(newobj, || dynetComputationGraph::new())
}

/// Deletes a graph. The handles of its expressions remain to be deleted.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteComputationGraph(cg: *mut dynetComputationGraph_t) -> DYNET_C_STATUS {
    delete(cg)
}

/// Drops every node and checkpoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetClearComputationGraph(cg: *mut dynetComputationGraph_t) -> DYNET_C_STATUS {
    status(|| get(cg)?.drop_nodes(dy_graph_clear))
}

/// Remembers the graph as it is now. Checkpoints nest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetComputationGraphCheckpoint(cg: *mut dynetComputationGraph_t) -> DYNET_C_STATUS {
    status(|| check(dy_graph_checkpoint(get(cg)?.raw())))
}

/// Drops the last checkpoint and the nodes added since.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetRevertComputationGraph(cg: *mut dynetComputationGraph_t) -> DYNET_C_STATUS {
    status(|| get(cg)?.drop_nodes(dy_graph_revert))
}

/// Evaluates every node up to `last` anew, and lends its value for as long as the node lives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetForwardExprOnComputationGraph(
    cg: *mut dynetComputationGraph_t,
    last: *const dynetExpression_t,
    retval: *mut *const dynetTensor_t,
) -> DYNET_C_STATUS {
    status(|| put(retval, || get(cg)?.evaluate(dy_forward, operand(last)?)))
}

/// The same, but it evaluates only the nodes that have no value yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetForwardExprIncrementallyOnComputationGraph(
    cg: *mut dynetComputationGraph_t,
    last: *const dynetExpression_t,
    retval: *mut *const dynetTensor_t,
) -> DYNET_C_STATUS {
    status(|| put(retval, || get(cg)?.lend_value(operand(last)?)))
}

/// Lends the value of an expression, evaluated if need be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetExprValueFromComputationGraph(
    cg: *mut dynetComputationGraph_t,
    expr: *const dynetExpression_t,
    retval: *mut *const dynetTensor_t,
) -> DYNET_C_STATUS {
    status(|| put(retval, || get(cg)?.lend_value(operand(expr)?)))
}

/// Lends the gradient of the last backward pass's loss with respect to an expression.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetExprGradientFromComputationGraph(
    cg: *mut dynetComputationGraph_t,
    expr: *const dynetExpression_t,
    retval: *mut *const dynetTensor_t,
) -> DYNET_C_STATUS {
    status(|| put(retval, || get(cg)?.lend_gradient(operand(expr)?)))
}

/// Makes the next evaluation start from the first node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetInvalidateComputationGraph(cg: *mut dynetComputationGraph_t) -> DYNET_C_STATUS {
    status(|| check(dy_invalidate(get(cg)?.raw())))
}

/// Adds the gradient of the loss `last` to the parameters' gradients, evaluating it first if need be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetBackwardExprOnComputationGraph(
    cg: *mut dynetComputationGraph_t,
    last: *const dynetExpression_t,
) -> DYNET_C_STATUS {
    status(|| check(dy_backward(get(cg)?.raw(), operand(last)?.expr)))
}

/// Prints the graph to standard error in Graphviz's language. An operation may take several nodes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetPrintComputationGraphViz(cg: *const dynetComputationGraph_t) -> DYNET_C_STATUS {
    status(|| get(cg).and_then(|graph| print_text(|text| dy_graph_to_graphviz(graph.raw(), text))))
}

/// Writes each node to a file, or to standard output if the name is empty.
/// With `nan_check_only`, it shows only whether the numbers are finite.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetDumpComputationGraph(
    cg: *mut dynetComputationGraph_t,
    filename: *const c_char,
    show_values: DYNET_C_BOOL,
    show_gradients: DYNET_C_BOOL,
    nan_check_only: DYNET_C_BOOL,
) -> DYNET_C_STATUS {
    status(|| {
        Dump { values: show_values != 0, gradients: show_gradients != 0, only_validity: nan_check_only != 0 }
            .write(get(cg)?.raw(), text(filename)?)
    })
}
