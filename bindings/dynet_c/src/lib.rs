//! `libdynet_c.so`: DyNet's own C API, as calls into `libdynet_rs.so`. Each header has a module of its name.
//!
//! An unsafe function here is unsafe from its first line to its last, for two reasons: it trusts the caller's arrays,
//! strings and result pointers to be null or to be what the header says, and it calls the engine through C.
//! Handles need no such trust: see `handles`.

#![allow(unsafe_op_in_unsafe_fn, non_camel_case_types, non_snake_case, clippy::unit_arg)]

mod arguments;
mod define;
mod devices;
mod dim;
mod engine;
mod expr;
mod flags;
mod graph;
mod handles;
mod init;
mod io;
mod model;
mod param_init;
mod printing;
mod profile;
mod rnn_builder;
mod softmax_builder;
mod status;
mod sys;
mod tensor;
mod training;
