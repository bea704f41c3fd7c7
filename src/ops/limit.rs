//! What nodes count towards the limit on a graph's memory.

use super::Builder;
use crate::error::{Error, ErrorKind, Result};
use crate::graph::Expr;

/// About what a node takes in the lists of the builder, the planner and the engine together.
const NODE_BYTES: usize = 200;
/// The same for the error of a refused call.
const REFUSAL_BYTES: usize = 256;

impl Builder {
    pub(crate) fn bytes(&self) -> usize {
        let lists = size_of_val(&*self.nodes.args) + size_of_val(&*self.host) + size_of_val(&*self.numbers);
        self.nodes.len() * NODE_BYTES + lists + self.sent.bytes() + self.copied_bytes
    }

    /// Fails if the nodes and this many other bytes are over the limit.
    #[inline(always)]
    pub(crate) fn check_limit(&self, others: usize) -> Result<()> {
        if self.memory_limit == 0 { Ok(()) } else { self.compare_with_limit(others) }
    }

    /// Keeps the error of a refused call. A loop that ignores its errors may fill the limit once more with them.
    #[cold]
    pub(crate) fn refuse(&mut self, error: Error) -> Expr {
        let is_full = self.memory_limit != 0 && self.nodes.refusal_count() * REFUSAL_BYTES > self.memory_limit;
        if is_full { Expr::OUT_OF_MEMORY } else { self.nodes.refuse(error) }
    }

    #[cold]
    fn compare_with_limit(&self, others: usize) -> Result<()> {
        let (need, limit) = (self.bytes().saturating_add(others), self.memory_limit);
        let cause = format_args!("the graph would take {need} bytes, over its limit of {limit}");
        if need <= limit { Ok(()) } else { Err(Error::new(ErrorKind::OutOfMemory, cause)) }
    }
}
