//! Turns nodes into units of work, folding each element-wise node that has one user into that user.

use smallvec::SmallVec;

use super::{Effort, NONE};
use crate::error::Result;
use crate::fallible::{Span, TryGrow};
use crate::graph::{KeyId, NodeId, Role};
use crate::ops::{Builder, Task};

/// Limits on a chain. They bound a program's ports and registers, and the depth of its key.
const MAX_OPERANDS: usize = 12;
const MAX_NODES: u8 = 16;

#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub task: Task,
    pub key: KeyId,
    pub role: Role,
    /// How many nodes it stands for: 0 once it has been folded into another.
    nodes: u8,
}

#[derive(Default)]
pub(super) struct Fusion {
    /// In order of creation, so each comes after those it depends on.
    pub units: Vec<Unit>,
    /// By node. Entries left by earlier plans are told apart by checking the unit, so it is never cleared.
    positions: Vec<u32>,
}

impl Fusion {
    /// The position of the unit that computes a node, if this plan has one.
    #[inline(always)]
    pub fn unit_of(&self, node: NodeId) -> Option<usize> {
        let position = self.positions[node as usize] as usize;
        self.units.get(position).is_some_and(|unit| unit.task.node == node).then_some(position)
    }

    pub fn run(
        &mut self,
        graph: &mut Builder,
        pending: &[NodeId],
        effort: Effort,
        operands: &mut Vec<NodeId>,
    ) -> Result<()> {
        self.units.clear();
        operands.clear();
        self.positions.try_resize(graph.nodes.len(), NONE)?;
        self.units.try_reserve(pending.len())?;
        let mut has_folded = false;
        for &node in pending {
            let (start, role) = (operands.len(), graph.nodes[node].role);
            let (key, nodes) = match (effort, role) {
                (Effort::Fuse { keep }, Role::Elementwise | Role::Reduction) => {
                    self.fold(graph, node, keep, operands)?
                }
                _ => {
                    operands.try_extend(graph.nodes.args_of(node).iter().copied())?;
                    (graph.nodes[node].key, 1)
                }
            };
            has_folded |= nodes > 1;
            self.positions[node as usize] = self.units.len() as u32;
            self.units.push(Unit { task: Task { node, operands: Span::tail_of(operands, start)? }, key, role, nodes });
        }
        if has_folded {
            self.units.retain(|unit| unit.nodes > 0);
            (0..).zip(&self.units).for_each(|(position, unit)| self.positions[unit.task.node as usize] = position);
        }
        Ok(())
    }

    /// Lists a node's operands, folding in the arguments that can be. Returns its key and number of nodes.
    #[inline]
    fn fold(
        &mut self,
        graph: &mut Builder,
        id: NodeId,
        keep: NodeId,
        operands: &mut Vec<NodeId>,
    ) -> Result<(KeyId, u8)> {
        let (node, args) = (&graph.nodes[id], graph.nodes.args_of(id));
        let (mut words, mut nodes, mut count) = (SmallVec::<[u32; 8]>::new(), 1, args.len());
        words.push(node.key.0);
        operands.try_reserve(MAX_OPERANDS.max(count))?;
        // An argument that is broadcast would be computed many times over.
        let is_full_size = |arg: NodeId| match node.role {
            Role::Elementwise if graph.nodes[arg].shape == node.shape => true,
            Role::Elementwise => graph.shape_of(arg).size() == graph.shapes[node.shape].size(),
            _ => args
                .iter()
                .all(|&other| graph.shape_of(other).size() == 1 || graph.nodes[other].shape == graph.nodes[arg].shape),
        };
        for &arg in args {
            let is_private = graph.nodes[arg].role == Role::Elementwise && graph.nodes[arg].uses == 1 && arg != keep;
            if is_private
                && is_full_size(arg)
                && let Some(unit) = self.unit_of(arg).map(|position| &mut self.units[position])
                && nodes + unit.nodes <= MAX_NODES
                && count - 1 + unit.task.operands.len() <= MAX_OPERANDS
            {
                nodes += std::mem::take(&mut unit.nodes);
                count += unit.task.operands.len() - 1;
                unit.task.operands.range().for_each(|position| operands.push(operands[position]));
                words.push(unit.key.0);
            } else {
                operands.push(arg);
                words.push(KeyId::NONE.0);
            }
        }
        Ok((if nodes > 1 { graph.fused_key(&words)? } else { node.key }, nodes))
    }
}
