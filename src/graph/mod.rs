//! Nodes, shapes and expression handles. Nothing here knows an operation or a device.

mod intern;
mod nodes;
mod shape;

pub(crate) use intern::{KeyId, Keys, ShapeId, Shapes};
pub use nodes::{Expr, MAX_NODES};
pub(crate) use nodes::{Node, NodeId, Nodes, REFUSED, Role};
pub(crate) use shape::{BATCH_AXIS, common_batch};
pub use shape::{MAX_RANK, MAX_SIZE, Shape};
