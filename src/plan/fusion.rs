//! Turns nodes into units of work, folding each element-wise node that has one user into that user.

use super::Effort;
use crate::error::Result;
use crate::fallible::{Span, TryGrow};
use crate::graph::{KeyId, Node, NodeId, Role};
use crate::ops::{Builder, Task};

/// Limits on a chain. They bound a program's ports and registers.
const MAX_OPERANDS: usize = 12;
const MAX_NODES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub task: Task,
    pub key: KeyId,
    pub is_heavy: bool,
    pub is_fused: bool,
}

/// The units of a plan, in order of creation, so that each comes after those it depends on.
#[derive(Clone, Copy)]
pub(super) struct Units<'a> {
    pub list: &'a [Unit],
    serials: &'a [u32],
    first_serial: u32,
}

impl Units<'_> {
    /// The position of the unit that computes a node. It is past the end of the list if there is none.
    #[inline(always)]
    pub fn position_of(&self, node: NodeId) -> usize {
        self.serials[node as usize].wrapping_sub(self.first_serial) as usize
    }
}

#[derive(Default)]
pub(super) struct Fusion {
    units: Vec<Unit>,
    /// By node, the number of its unit. Numbers rise from plan to plan, so old entries need no clearing.
    serials: Vec<u32>,
    last_serial: u32,
    words: Vec<u32>,
}

impl Fusion {
    /// The operands of fused units go to `operands`.
    pub fn run(
        &mut self,
        graph: &mut Builder,
        pending: &[NodeId],
        effort: Effort,
        operands: &mut Vec<NodeId>,
    ) -> Result<Units<'_>> {
        let span = pending.len() as u32 + 2;
        if self.last_serial > u32::MAX - span {
            (self.serials, self.last_serial) = (Vec::new(), 0);
        }
        let blank = Unit { task: Task::default(), key: KeyId::NONE, is_heavy: false, is_fused: false };
        self.units.try_grow_to(pending.len(), blank)?;
        self.serials.try_grow_to(graph.nodes.len(), 0)?;
        self.last_serial += span;
        let (units, serials) = (&mut self.units[..pending.len()], &mut self.serials[..]);
        let (folded, waiting) = (self.last_serial - 1, self.last_serial);
        pending.iter().for_each(|&node| serials[node as usize] = waiting);

        // Users come first, and take the nodes that they fold out of the rest.
        let (mut position, mut first_serial) = (units.len(), folded);
        operands.clear();
        for &id in pending.iter().rev() {
            if serials[id as usize] == folded {
                continue;
            }
            let Node { key, args, role, .. } = graph.nodes[id];
            let mut unit =
                Unit { task: Task { node: id, operands: args }, key, is_heavy: role == Role::Heavy, ..blank };
            if let (Effort::Fuse { keep }, Role::Elementwise | Role::Reduction) = (effort, role)
                && graph.nodes.args_of(id).iter().any(|&arg| is_private(&graph.nodes[arg]))
            {
                let (start, words, leaves) = (operands.len(), &mut self.words, args.len());
                words.clear();
                words.try_reserve(MAX_NODES + MAX_OPERANDS + leaves)?;
                operands.try_reserve(MAX_OPERANDS + leaves)?;
                let mut chain = Chain { graph, serials, keep, folded, waiting, words, operands, nodes: 1, leaves };
                chain.add(id);
                if chain.nodes > 1 {
                    (unit.task.operands, unit.is_fused) = (Span::tail_of(operands, start)?, true);
                    unit.key = graph.fused_key(&self.words)?;
                }
            }
            (position, first_serial) = (position - 1, first_serial - 1);
            (units[position], serials[id as usize]) = (unit, first_serial);
        }
        Ok(Units { list: &units[position..], serials, first_serial })
    }
}

#[inline(always)]
fn is_private(node: &Node) -> bool {
    node.role == Role::Elementwise && node.uses == 1
}

/// A unit that is being fused. Its lists have room for all that it can take.
struct Chain<'a> {
    graph: &'a Builder,
    serials: &'a mut [u32],
    keep: NodeId,
    /// The serials of nodes in this plan that have been folded, and that have not been reached.
    folded: u32,
    waiting: u32,
    /// Those of its key.
    words: &'a mut Vec<u32>,
    operands: &'a mut Vec<NodeId>,
    nodes: usize,
    /// How many operands it will have if it folds no more.
    leaves: usize,
}

impl Chain<'_> {
    /// Adds a node, and folds in those of its arguments that can be. It goes at most `MAX_NODES` deep.
    fn add(&mut self, id: NodeId) {
        let nodes = &self.graph.nodes;
        self.words.push(nodes[id].key.0);
        for &arg in nodes.args_of(id) {
            let leaves = self.leaves + nodes[arg].args.len() - 1;
            if is_private(&nodes[arg])
                && self.serials[arg as usize] == self.waiting
                && arg != self.keep
                && self.nodes < MAX_NODES
                && leaves <= MAX_OPERANDS
                && self.is_full_size(id, arg)
            {
                (self.serials[arg as usize], self.nodes, self.leaves) = (self.folded, self.nodes + 1, leaves);
                self.add(arg);
            } else {
                self.words.push(KeyId::NONE.0);
                self.operands.push(arg);
            }
        }
    }

    /// An argument that is broadcast would be computed many times over.
    #[inline(always)]
    fn is_full_size(&self, user: NodeId, arg: NodeId) -> bool {
        let (graph, shape) = (self.graph, self.graph.nodes[arg].shape);
        if graph.nodes[user].role == Role::Elementwise {
            return graph.nodes[user].shape == shape || graph.shape_of(user).size() == graph.shapes[shape].size();
        }
        graph
            .nodes
            .args_of(user)
            .iter()
            .all(|&other| graph.nodes[other].shape == shape || graph.shape_of(other).size() == 1)
    }
}
