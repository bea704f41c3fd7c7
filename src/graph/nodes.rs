//! The flat list of nodes, and the checked handles that point into it.

use std::ops::{Index, IndexMut};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{KeyId, ShapeId};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::fallible::{Span, TryGrow};

/// The most nodes a graph can hold.
pub const MAX_NODES: usize = 1 << 30;

/// Marks the position in an expression as that of an error, not of a node.
pub(crate) const REFUSED: u32 = 1 << 31;

pub(crate) type NodeId = u32;

/// A node of a graph: a plain value that is never freed. The graph checks it on every use.
///
/// The low 32 bits are the node's position and the high 32 a stamp that changes with each graph, clear and revert.
/// Zero is the null expression.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Expr(u64);

impl Expr {
    /// Stands for a call on a null or freed graph.
    pub(crate) const NO_GRAPH: Self = Self::new(0, REFUSED);
    /// Stands for a call on a graph that another call was using.
    pub(crate) const GRAPH_BUSY: Self = Self::new(0, REFUSED | 1);
    pub(crate) const OUT_OF_MEMORY: Self = Self::new(0, REFUSED | 2);

    const fn new(stamp: u32, position: u32) -> Self {
        Self((stamp as u64) << 32 | position as u64)
    }

    /// The node's position in its graph. Positions rise in order of creation; an operation may take several.
    pub fn position(self) -> usize {
        self.0 as u32 as usize
    }

    /// Whether the call that gave this expression was refused.
    pub fn is_refused(self) -> bool {
        self.0 as u32 & REFUSED != 0
    }

    fn stamp(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// The error behind an expression that no graph has a record of.
    #[cold]
    pub(crate) fn unknown(self) -> Error {
        let stale = |cause| Error::new(ErrorKind::StaleExpression, cause);
        match self {
            Self(0) => stale("the expression is null"),
            Self::NO_GRAPH => stale("the graph is null or was freed"),
            Self::GRAPH_BUSY => Error::new(ErrorKind::InvalidState, "the graph is in use by another call"),
            Self::OUT_OF_MEMORY => Error::OUT_OF_MEMORY,
            _ => stale("the expression is stale: it was reverted, or is from a cleared, freed or different graph"),
        }
    }
}

/// What the planner needs to know of a node's operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Part or all of its argument's memory. It never runs.
    View,
    /// A parameter's own memory. It never runs.
    Alias,
    /// An element-wise function, which may be fused into its only user.
    Elementwise,
    /// An element-wise function and a sum, into which its arguments may be fused.
    Reduction,
    /// Work that gains much from a larger batch, and is worth delaying for one.
    Heavy,
    Light,
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub stamp: u32,
    pub key: KeyId,
    pub shape: ShapeId,
    pub args: Span,
    /// The node whose memory holds this one's values: itself, unless it is a view.
    pub base: NodeId,
    /// Where the values start within `base`.
    pub offset: usize,
    /// The distance between batch elements. It is 0 for a batch of one, which therefore broadcasts.
    pub stride: usize,
    /// What differs between nodes of one key, such as the place of their indices. Its meaning is the operation's.
    pub data: usize,
    /// The nearest parameter upstream, or 0. It is part of the key, so that layers of equal shape stay apart
    /// and do not look like one recurrence.
    pub colour: u32,
    /// How often the node or a view of it is an argument, up to 255. Never too low.
    pub uses: u8,
    pub role: Role,
    pub needs_gradient: bool,
    /// Whether the value depends on parameters and constants alone.
    pub is_weight: bool,
}

impl Node {
    #[inline(always)]
    pub fn runs(&self) -> bool {
        !matches!(self.role, Role::View | Role::Alias)
    }
}

pub(crate) struct Nodes {
    list: Vec<Node>,
    pub args: Vec<NodeId>,
    refusals: Vec<(u32, Error)>,
    stamp: u32,
}

impl Default for Nodes {
    fn default() -> Self {
        Self { list: Vec::new(), args: Vec::new(), refusals: Vec::new(), stamp: new_stamp() }
    }
}

fn new_stamp() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    loop {
        match NEXT.fetch_add(1, Relaxed) {
            0 => continue,
            stamp => return stamp,
        }
    }
}

impl Nodes {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.list.len()
    }

    #[inline(always)]
    pub fn all(&self) -> &[Node] {
        &self.list
    }

    pub fn refusal_count(&self) -> usize {
        self.refusals.len()
    }

    pub fn stamp(&self) -> u32 {
        self.stamp
    }

    pub fn capacity(&self) -> usize {
        self.list.capacity()
    }

    #[inline(always)]
    pub fn push(&mut self, node: Node) -> Result<Expr> {
        ensure!(self.len() < MAX_NODES, "a graph holds at most 2^30 nodes");
        self.list.try_push(Node { stamp: self.stamp, ..node })?;
        Ok(Expr::new(self.stamp, self.len() as u32 - 1))
    }

    #[inline(always)]
    pub fn args_of(&self, id: NodeId) -> &[NodeId] {
        &self.args[self[id].args.range()]
    }

    pub fn expr_at(&self, position: usize) -> Option<Expr> {
        self.list.get(position).map(|node| Expr::new(node.stamp, position as u32))
    }

    #[inline(always)]
    pub fn resolve(&self, expr: Expr) -> Result<NodeId> {
        match self.list.get(expr.position()) {
            Some(node) if node.stamp == expr.stamp() => Ok(expr.position() as NodeId),
            _ => Err(self.explain(expr)),
        }
    }

    #[cold]
    fn explain(&self, expr: Expr) -> Error {
        match self.refusals.get(expr.position() ^ REFUSED as usize) {
            Some((stamp, error)) if *stamp == expr.stamp() => error.clone(),
            _ => expr.unknown(),
        }
    }

    /// Keeps an error, and returns an expression that yields it wherever it is used.
    #[cold]
    pub fn refuse(&mut self, error: Error) -> Expr {
        let position = self.refusals.len();
        if position >= MAX_NODES || self.refusals.try_push((self.stamp, error.settle())).is_err() {
            return Expr::OUT_OF_MEMORY;
        }
        Expr::new(self.stamp, REFUSED | position as u32)
    }

    /// Drops the nodes from `len` on. Expressions for them become stale, even when their places are used again.
    pub fn truncate(&mut self, len: usize) {
        if len < self.len() {
            self.list.truncate(len);
            self.stamp = new_stamp();
        }
        self.args.truncate(self.list.last().map_or(0, |node| node.args.range().end));
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.args.clear();
        self.refusals.clear();
        self.stamp = new_stamp();
    }
}

impl Index<NodeId> for Nodes {
    type Output = Node;

    #[inline(always)]
    fn index(&self, id: NodeId) -> &Node {
        &self.list[id as usize]
    }
}

impl IndexMut<NodeId> for Nodes {
    #[inline(always)]
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.list[id as usize]
    }
}
