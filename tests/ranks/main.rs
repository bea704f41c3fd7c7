//! Data-parallel training, with threads for ranks.

#[path = "../common/mod.rs"]
mod common;

mod refusals;
mod threads;
mod training;
