//! Output layers: the standard, class-factored and hierarchical softmax.

use super::arguments::{free_handle, into_handle, list, put, put_handle, required};
use super::clusters::dy_clusters;
use super::error::{dy_error, status};
use super::graph::{add_node, dy_graph, on_graph};
use super::model::dy_model;
use super::or_default;
use super::parameter::{dy_param, to_parameter};
use crate::error::Result;
use crate::graph::Expr;
use crate::model::{Model, SoftmaxLayer};

/// Gives each id a probability, by one softmax or by a tree of smaller ones. It keeps nothing of any graph, and any
/// number of threads may use it at once. Its calls take `learns`, without which the parameters get no gradient.
pub struct dy_softmax_layer(SoftmaxLayer);

unsafe fn put_layer(layer: *mut *mut dy_softmax_layer, make: impl FnOnce() -> Result<SoftmaxLayer>) -> Result<()> {
    put_handle(layer, || Ok(into_handle(dy_softmax_layer(make()?))))
}

/// The caller need not want the sub-collection.
unsafe fn offer(subcollection: *mut *mut dy_model, (own, layer): (Model, SoftmaxLayer)) -> SoftmaxLayer {
    if !subcollection.is_null() {
        subcollection.write(dy_model::export(own));
    }
    layer
}

/// Makes one softmax over `classes` ids. Its parameters go in a new sub-collection, which `subcollection` gets unless
/// it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax_layer_standard(
    model: *mut dy_model,
    input_size: usize,
    classes: usize,
    has_bias: bool,
    subcollection: *mut *mut dy_model,
    layer: *mut *mut dy_softmax_layer,
) -> *mut dy_error {
    status(|| {
        put_layer(layer, || {
            Ok(offer(subcollection, SoftmaxLayer::standard(&required(model)?.model, input_size, classes, has_bias)?))
        })
    })
}

/// Makes the same on parameters that exist: a matrix with a row for each id, and a bias or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax_layer_from_params(
    weights: *const dy_param,
    bias: *const dy_param,
    layer: *mut *mut dy_softmax_layer,
) -> *mut dy_error {
    status(|| {
        put_layer(layer, || {
            Ok(SoftmaxLayer::from_parameters(to_parameter(weights)?.clone(), to_parameter(bias).ok().cloned()))
        })
    })
}

/// Makes one cluster of a hierarchical softmax, for a tree that the caller keeps. Its parameters go in `model` itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax_layer_cluster(
    model: *mut dy_model,
    input_size: usize,
    members: usize,
    layer: *mut *mut dy_softmax_layer,
) -> *mut dy_error {
    status(|| put_layer(layer, || SoftmaxLayer::cluster(&required(model)?.model, input_size, members)))
}

/// Makes a softmax for each cluster, otherwise as `dy_softmax_layer_standard` does. `ids` number the clusters' words,
/// and must be distinct and below 2^27. DyNet's hierarchical softmax always has biases.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax_layer_factored(
    model: *mut dy_model,
    input_size: usize,
    clusters: *const dy_clusters,
    ids: *const u32,
    count: usize,
    has_bias: bool,
    subcollection: *mut *mut dy_model,
    layer: *mut *mut dy_softmax_layer,
) -> *mut dy_error {
    status(|| {
        put_layer(layer, || {
            SoftmaxLayer::factored(
                &required(model)?.model,
                input_size,
                &required(clusters)?.0,
                list(ids, count)?,
                has_bias,
            )
            .map(|made| offer(subcollection, made))
        })
    })
}

/// Makes a layer like `old` with new parameters, which go in `model` itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax_layer_renewed(
    old: *const dy_softmax_layer,
    model: *mut dy_model,
    layer: *mut *mut dy_softmax_layer,
) -> *mut dy_error {
    status(|| put_layer(layer, || required(old)?.0.renewed(&required(model)?.model)))
}

/// Frees a layer. The model keeps the parameters. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax_layer_free(layer: *mut dy_softmax_layer) {
    or_default(|| free_handle(layer));
}

/// Minus the log-probability of an id, with one id for each batch element of `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax_layer_loss(
    graph: *mut dy_graph,
    layer: *const dy_softmax_layer,
    learns: bool,
    x: Expr,
    ids: *const u32,
    count: usize,
) -> Expr {
    add_node(graph, |g| required(layer)?.0.loss(g, learns, x, list(ids, count)?))
}

/// The log-probability of every id up to the largest. One that no cluster holds gets -10,000.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax_layer_log_distribution(
    graph: *mut dy_graph,
    layer: *const dy_softmax_layer,
    learns: bool,
    x: Expr,
) -> Expr {
    add_node(graph, |g| required(layer)?.0.log_distribution(g, learns, x))
}

/// Scores whose softmax is that distribution.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax_layer_logits(
    graph: *mut dy_graph,
    layer: *const dy_softmax_layer,
    learns: bool,
    x: Expr,
) -> Expr {
    add_node(graph, |g| required(layer)?.0.logits(g, learns, x))
}

/// The scores of one cluster's members. Cluster 0 is the root, and class `k` of a file is cluster `k + 1`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax_layer_cluster_logits(
    graph: *mut dy_graph,
    layer: *const dy_softmax_layer,
    learns: bool,
    x: Expr,
    cluster: usize,
) -> Expr {
    add_node(graph, |g| required(layer)?.0.cluster_logits(g, learns, x, cluster))
}

/// Draws an id for the unbatched vector `x`, evaluating only the clusters on the way to it.
/// The draw follows from `*seed`, or from the library's generator if that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_softmax_layer_sample(
    graph: *mut dy_graph,
    layer: *const dy_softmax_layer,
    x: Expr,
    seed: *const u64,
    id: *mut u32,
) -> *mut dy_error {
    on_graph(graph, |g| put(id, || required(layer)?.0.sample(g, x, seed.as_ref().copied())))
}
