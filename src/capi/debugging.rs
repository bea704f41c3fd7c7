//! Limits, labels, the checking mode, pictures and profiles.

use std::ffi::c_char;

use super::arguments::{free_handle, into_handle, put, put_handle, required, text};
use super::bytes::dy_bytes;
use super::error::{dy_error, status};
use super::graph::{dy_graph, on_graph};
use super::{done, or_default};
use crate::error::Result;
use crate::exec::Profile;
use crate::graph::Expr;

/// Collects the times of any number of graphs, on any threads.
pub struct dy_profile(Profile);

unsafe fn put_text(out: *mut *mut dy_bytes, make: impl FnOnce() -> Result<String>) -> Result<()> {
    put_handle(out, || make().map(|text| dy_bytes::export(text.into_bytes())))
}

/// Refuses a node or a pass that would take `dy_graph_memory_used` past `size` bytes, before the memory is touched.
/// With 0 there is no limit. It outlasts `dy_graph_clear`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_set_memory_limit(graph: *mut dy_graph, size: usize) -> *mut dy_error {
    on_graph(graph, |g| done(g.set_memory_limit(size)))
}

/// Gives the bytes that the nodes, inputs, values, gradients and plans take now. Parameters are the model's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_memory_used(graph: *const dy_graph, size: *mut usize) -> *mut dy_error {
    on_graph(graph.cast_mut(), |g| put(size, || Ok(g.memory_used())))
}

/// Names a node in checks, pictures and traces, with up to 1024 bytes of UTF-8. Empty text takes the label away.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_set_label(graph: *mut dy_graph, expr: Expr, label: *const c_char) -> *mut dy_error {
    on_graph(graph, |g| g.set_label(expr, text(label)?))
}

/// In checking mode each evaluation applies `dy_check_value` to its new nodes in order, and each backward pass applies
/// `dy_check_gradients` before it adds anything to the model. Values and gradients can be read after such an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_set_checking(graph: *mut dy_graph, is_checking: bool) -> *mut dy_error {
    on_graph(graph, |g| done(g.set_checking(is_checking)))
}

/// Gives the graph in Graphviz's language. Nodes that would run together, if the last node were evaluated from
/// scratch, share a box. Nothing is evaluated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_to_graphviz(graph: *mut dy_graph, text: *mut *mut dy_bytes) -> *mut dy_error {
    on_graph(graph, |g| put_text(text, || g.to_graphviz()))
}

/// Makes an empty profile. Its trace keeps the first `max_events` batches, and its report counts all of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_profile_new(max_events: usize, profile: *mut *mut dy_profile) -> *mut dy_error {
    status(|| put_handle(profile, || Ok(into_handle(dy_profile(Profile::new(max_events))))))
}

/// Frees a profile. Null is harmless.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_profile_free(profile: *mut dy_profile) {
    or_default(|| free_handle(profile));
}

/// Times the graph's passes from now on, or with null stops.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_graph_set_profile(graph: *mut dy_graph, profile: *const dy_profile) -> *mut dy_error {
    on_graph(graph, |g| done(g.set_profile(profile.as_ref().map(|profile| &profile.0))))
}

/// Gives a table of each operation's nodes, batches and time so far, the slowest first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_profile_report(profile: *const dy_profile, text: *mut *mut dy_bytes) -> *mut dy_error {
    status(|| put_text(text, || required(profile)?.0.report()))
}

/// Gives the batches so far in the JSON trace format, which Perfetto opens.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dy_profile_trace(profile: *const dy_profile, text: *mut *mut dy_bytes) -> *mut dy_error {
    status(|| put_text(text, || required(profile)?.0.trace()))
}
