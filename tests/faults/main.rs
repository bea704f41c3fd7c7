//! DyNet's known faults, each with its right result. Expected values come from float64 or exact arithmetic.
//! `parameter-memory-leak` needs a process of its own, and is tests/c/parameter_memory.c.

#[path = "../common/mod.rs"]
mod common;

mod builders;
mod core;
mod elementwise;
mod files;
mod graph;
mod structured;
mod training;
