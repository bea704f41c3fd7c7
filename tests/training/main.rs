//! Trainers, weight decay, initialisers and the arithmetic of parameters.

#[path = "../common/mod.rs"]
mod common;

mod averages;
mod decay;
mod parameters;
mod rules;
mod saving;
