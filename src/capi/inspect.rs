//! Looking into a graph, and checking its values and gradients.

use std::ffi::c_char;

use super::arguments::{list_mut, put, required};
use super::error::dy_error;
use super::graph::{dy_graph, on_graph};
use super::model::dy_model;
use crate::error::Result;
use crate::exec::Graph;
use crate::graph::Expr;
use crate::model::GradientReport;
use crate::ops::NodeInfo;

/// Where a node comes from.
#[repr(C)]
pub struct dy_node_info {
    /// The name of the operation that added it, such as `tanh`. It is never freed, and no NUL follows it.
    pub operation: *const c_char,
    /// The length of that name.
    pub operation_size: usize,
    /// The number of nodes that it reads.
    pub arg_count: usize,
    /// Whether it is one of the steps that the operation takes before its last.
    pub is_inner: bool,
    /// Whether it is a parameter or a lookup that passes its gradient on to a model.
    pub feeds_model: bool,
}

/// The outcome of `dy_model_check_gradient`.
#[repr(C)]
pub struct dy_gradient_report {
    /// The number of weights compared.
    pub checked: usize,
    /// The number that differ by more than 0.01 and by more than 1%.
    pub wrong: usize,
    /// The position in the model of the parameter with the largest error.
    pub worst_param: usize,
    /// The position in that parameter of the weight with the largest error.
    pub worst_index: usize,
    /// That weight's gradient from the backward pass.
    pub computed: f32,
    /// Its gradient from finite differences.
    pub estimated: f32,
}

impl From<GradientReport> for dy_gradient_report {
    fn from(
        GradientReport { checked, wrong, worst_parameter, worst_index, computed, estimated }: GradientReport,
    ) -> Self {
        Self { checked, wrong, worst_param: worst_parameter, worst_index, computed, estimated }
    }
}

fn describe(graph: &Graph, expr: Expr, args: &mut [Expr]) -> Result<dy_node_info> {
    let NodeInfo { operation, is_inner, feeds_model } = graph.describe(expr)?;
    args.iter_mut().zip(graph.arguments(expr)?).for_each(|(to, arg)| *to = arg);
    let arg_count = graph.arguments(expr)?.count();
    Ok(dy_node_info {
        operation: operation.as_ptr().cast(),
        operation_size: operation.len(),
        arg_count,
        is_inner,
        feeds_model,
    })
}

/// Describes a node, and gives in `args` the first `capacity` of the nodes that it reads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_expr_info(
    graph: *mut dy_graph,
    expr: Expr,
    args: *mut Expr,
    capacity: usize,
    info: *mut dy_node_info,
) -> *mut dy_error {
    on_graph(graph, |g| put(info, || describe(g, expr, list_mut(args, capacity)?)))
}

/// Gives the high half of the expressions for new nodes. It changes with each clear, and whenever nodes are taken back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_stamp(graph: *mut dy_graph, stamp: *mut u32) -> *mut dy_error {
    on_graph(graph, |g| put(stamp, || Ok(g.stamp())))
}

/// Fails if a value, evaluated if need be, holds a NaN or an infinity. Minus infinity passes where it stands for
/// the logarithm of an impossible event: it comes from an input, a parameter or a restricted log-softmax.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_check_value(graph: *mut dy_graph, expr: Expr) -> *mut dy_error {
    on_graph(graph, |g| g.check_value(expr))
}

/// Fails if the last backward pass gave a parameter a NaN or an infinity. The error names the last node that has
/// one in its gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_check_gradients(graph: *mut dy_graph) -> *mut dy_error {
    on_graph(graph, Graph::check_gradients)
}

/// Compares the gradient of `loss` with central differences, for every parameter and each table row in use.
/// Random nodes keep one draw throughout. The weights end as they were, and the gradients hold that of `loss`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_model_check_gradient(
    model: *mut dy_model,
    graph: *mut dy_graph,
    loss: Expr,
    report: *mut dy_gradient_report,
) -> *mut dy_error {
    on_graph(graph, |g| put(report, || required(model)?.model.check_gradient(g, loss).map(Into::into)))
}
