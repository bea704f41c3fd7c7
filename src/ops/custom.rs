//! Nodes whose forward and backward passes are the user's code.

use std::sync::Mutex;

use super::{Batch, Builder, Cover, Lineage, Operation};
use crate::backend::Pause;
use crate::error::Result;
use crate::fallible::{TryGrow, check_headroom};
use crate::graph::{Expr, NodeId, Shape};

/// What a pass of a `CustomNode` returns. An error, or a panic, reaches the caller as `ErrorKind::Callback`.
pub type CustomResult = std::result::Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// A dense tensor in the host's memory.
#[derive(Clone, Copy, Debug)]
pub struct Tensor<'a> {
    /// Its shape, batch included.
    pub shape: Shape,
    /// Its values: column-major, the batch last.
    pub values: &'a [f32],
}

/// An operation written by the user. The graph owns one value for each node, so `self` is the place for whatever
/// `forward` leaves for `backward`.
///
/// Both passes run on the thread that evaluates the graph. They may read parameters and run other graphs. A call that
/// would change the values of a model that the graph uses is refused.
pub trait CustomNode: Send {
    /// What errors call the node.
    fn name(&self) -> &str {
        "custom"
    }

    /// Writes the result, which holds zeros at first.
    fn forward(&mut self, args: &[Tensor<'_>], result: &mut [f32]) -> CustomResult;

    /// Adds to `to` the gradient of `args[arg]`, given the result's `gradient`. It runs for each argument that needs
    /// a gradient, and may run again after the same `forward`.
    fn backward(
        &mut self,
        args: &[Tensor<'_>],
        result: Tensor<'_>,
        gradient: &[f32],
        arg: usize,
        to: &mut [f32],
    ) -> CustomResult;
}

/// The user's value for a node. The mutex is never contended: it lets a shared builder run it.
pub(crate) type Owned = (NodeId, Mutex<Box<dyn CustomNode>>);

/// `Node::data` is its position in `Builder::customs`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Custom;

impl Builder {
    /// A node of `shape` that `node` computes from `args`. `node` is dropped with it, or at once if it is refused.
    pub fn custom(&mut self, node: impl CustomNode + 'static, args: &[Expr], shape: Shape) -> Result<Expr> {
        self.build("custom", args, |b| {
            let expr = b.node_of_shape(Custom, args, b.customs.len(), &shape)?;
            check_headroom()?;
            b.customs.try_push((expr.position() as NodeId, Mutex::new(Box::new(node))))?;
            Ok(expr)
        })
    }

    /// Drops the user's values for the nodes from `len` on, the newest first.
    #[inline]
    pub(super) fn drop_customs(&mut self, len: usize) {
        while self.customs.pop_if(|(node, _)| *node as usize >= len).is_some() {}
    }
}

fn pause_for_each(batch: &mut Batch<'_>, arg: Option<usize>) -> Result<()> {
    let position = batch.list.commands.len();
    batch.list.pauses.try_extend(batch.tasks.iter().map(|task| Pause { position, node: task.node, arg }))
}

impl Operation for Custom {
    fn origin(&self) -> Lineage {
        Lineage::DATA
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        pause_for_each(batch, None)
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        for arg in 0..batch.arg_count() {
            if batch.wants(arg) {
                batch.open_gradient(arg, Cover::Part)?;
                pause_for_each(batch, Some(arg))?;
            }
        }
        Ok(())
    }
}
