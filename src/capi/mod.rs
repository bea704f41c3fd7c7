//! The `dy_*` exports, a file per family. They convert arguments and hold no logic.
//!
//! Every unsafe function below this module is unsafe for one reason, from its first line to its last: it trusts the
//! caller's pointers to be null or to be what the header says.

#![allow(unsafe_code, unsafe_op_in_unsafe_fn, non_camel_case_types, clippy::unit_arg)]

mod activations;
mod arguments;
mod arithmetic;
mod bytes;
mod clusters;
mod convolution;
mod custom;
mod debugging;
mod devices;
mod dict;
mod embeddings;
mod error;
mod evaluation;
mod graph;
mod group;
mod host;
mod inputs;
mod inspect;
mod library;
mod linear;
mod losses;
mod lstm;
mod model;
mod model_file;
mod moments;
mod noise;
mod norms;
mod parameter;
mod pooling;
mod rnn;
mod rounding;
mod selection;
mod softmax;
mod softmax_layer;
mod sums;
mod trainer;
mod tree_lstm;
mod trigonometry;
mod turns;

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use crate::error::{Error, ErrorKind, Result, panic_message};

/// Turns a panic into an error. The body of every export runs inside it.
#[inline(always)]
fn guard<R>(body: impl FnOnce() -> Result<R>) -> Result<R> {
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| Err(internal_error(&*payload)))
}

#[cold]
fn internal_error(payload: &dyn Any) -> Error {
    Error::new(ErrorKind::Internal, format_args!("a fault in dynet-rs: {}", panic_message(payload))).settle()
}

/// For an export that cannot report an error: a failure gives zero, false or null.
#[inline(always)]
fn or_default<R: Default>(body: impl FnOnce() -> Result<R>) -> R {
    guard(body).unwrap_or_default()
}

/// Ends the body of an export whose call cannot fail.
fn done((): ()) -> Result<()> {
    Ok(())
}

/// Stops panics from printing, since they come back as errors. The shared library has a hook of its own.
fn silence_panics() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| panic::set_hook(Box::new(|_| {})));
}
