//! Dynamic computation graphs with automatic batching: DyNet's programming model on a new engine.
//!
//! Write the model for one example and build a new graph each time. The engine batches, fuses and runs it.
//!
//! ```
//! use dynet_rs::{Graph, Init, Method, Model, Shape, Trainer};
//!
//! # fn main() -> dynet_rs::Result<()> {
//! let model = Model::new()?;
//! let weight = model.add_parameter("w", Shape::new(&[1, 2])?, Init::Constant(0.0))?;
//! let mut trainer = Trainer::new(&model, Method::Sgd);
//! let mut graph = Graph::new()?;
//! for _ in 0..50 {
//!     graph.clear();
//!     let (w, x) = (graph.parameter(&weight)?, graph.input(Shape::new(&[2])?, &[1.0, 1.0])?);
//!     let (guess, answer) = (graph.matmul(w, x)?, graph.scalar_input(4.0)?);
//!     let loss = graph.squared_distance(guess, answer)?;
//!     graph.backward(loss)?;
//!     trainer.update()?;
//! }
//! assert!((weight.values()?[0] - 2.0).abs() < 1e-4);
//! # Ok(())
//! # }
//! ```

// Exports are always compiled, and bring every kernel with them. The unit tests need none, and build far faster without.
#![cfg_attr(test, allow(dead_code, unused_imports))]

mod backend;
#[cfg(not(test))]
mod capi;
mod error;
mod exec;
mod fallible;
mod files;
mod graph;
mod group;
pub mod host;
mod locks;
mod model;
mod ops;
mod plan;
mod random;
mod weights;

pub use backend::{Device, set_tf32, set_threads, share_processors, threads};
pub use error::{Error, ErrorKind, Result};
pub use exec::{Activity, Direction, Graph, MAX_LABEL, Profile, Total, Transfer, Work};
pub use graph::{Expr, MAX_NODES, MAX_RANK, MAX_SIZE, Shape};
pub use group::{Collectives, Group, Traffic};
pub use model::*;
pub use ops::NodeInfo;
pub use ops::{Builder, Indices, LstmWeights};
pub use ops::{CustomNode, CustomResult, Padding, Tensor};
pub use random::set_seed;
pub use weights::{Parameter, set_shared_parameters};
