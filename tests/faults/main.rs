//! DyNet's known faults, each with its right result. Expected values come from float64 or exact arithmetic.

#[path = "../common/mod.rs"]
mod common;

mod builders;
mod core;
mod elementwise;
mod files;
mod graph;
mod structured;
mod training;
