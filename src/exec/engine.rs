//! The state of a graph's evaluation.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use rustc_hash::FxBuildHasher;

use super::backward::LastBackward;
use super::labels::Labels;
use super::reuse::Reuse;
use super::watch::Stopwatch;
use super::{Profile, Work};
use crate::backend::{Addr, Arena, ArenaMark, Command, CommandList, Device, Operands};
use crate::error::Result;
use crate::graph::{KeyId, NodeId};
use crate::ops::{Batch, Builder, Gradients, Mark, Programs, Task};
use crate::plan::{Effort, Plan, Planner};
use crate::weights::Lease;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// Not reached yet, fused away, or held up by a bad index.
    Missing,
    /// Written over by its one user. A backward pass does without it.
    Overwritten,
    Queued,
    Ready,
}

/// What the user has chosen for a graph. It outlasts `clear`.
#[derive(Clone)]
pub(super) struct Settings {
    pub is_planning: bool,
    pub is_inference_only: bool,
    pub is_checking: bool,
    /// In bytes, or 0 for none.
    pub memory_limit: usize,
    pub profile: Option<Profile>,
}

impl Settings {
    pub const DEFAULT: Self =
        Self { is_planning: true, is_inference_only: false, is_checking: false, memory_limit: 0, profile: None };

    /// How to plan a forward pass that ends with the value of `keep`.
    #[inline(always)]
    pub fn effort(&self, keep: NodeId) -> Effort {
        match (self.is_planning, self.is_checking) {
            (true, false) => Effort::Fuse { keep },
            (true, true) => Effort::Batch,
            (false, _) => Effort::Literal,
        }
    }
}

pub(super) struct Engine {
    pub device: Device,
    pub settings: Settings,
    pub work: Work,
    /// The nodes before this one have had their turn in this pass.
    pub reached: usize,
    /// The same in any pass. A caller may hold the address of such a node's value.
    pub ever_reached: usize,
    /// By node. An address, once given, stays until the node is dropped.
    pub values: Vec<Addr>,
    pub states: Vec<State>,
    pub arena: Arena,
    pub checkpoints: Vec<(Mark, ArenaMark)>,
    /// Each parameter node that has been reached, in order.
    pub leases: Vec<(NodeId, Arc<Lease>)>,
    versions_seen: u64,
    /// Dense copies of values that a caller asked a pointer to, and the random stream of the pass they are from.
    pub copies: HashMap<NodeId, (Addr, Option<u64>), FxBuildHasher>,
    /// The same on the host, for a GPU.
    pub mirrors: HashMap<NodeId, (Vec<f32>, Option<u64>), FxBuildHasher>,
    /// By node, as far as it goes: whether a check has found that its minus infinity is by design.
    pub is_masked: Vec<bool>,
    pub reuse: Reuse,
    pub pending: Vec<NodeId>,
    pub planner: Planner,
    pub plan: Plan,
    /// Whether `plan` covers every node reached, so that it serves for the backward pass too.
    pub plan_is_whole: bool,
    pub last_backward: Option<LastBackward>,
    pub gradients: Gradients,
    pub list: CommandList,
    pub labels: Labels,
    pub stopwatch: Stopwatch,
    programs: Programs,
    scratch: Arena,
    pub temporaries: Arena,
}

impl Engine {
    pub fn new(device: Device) -> Self {
        Self {
            device,
            settings: Settings::DEFAULT,
            work: Work::default(),
            reached: 0,
            ever_reached: 0,
            values: Vec::new(),
            states: Vec::new(),
            arena: Arena::new(device),
            checkpoints: Vec::new(),
            leases: Vec::new(),
            versions_seen: 0,
            copies: HashMap::default(),
            mirrors: HashMap::default(),
            is_masked: Vec::new(),
            reuse: Reuse::default(),
            pending: Vec::new(),
            planner: Planner::default(),
            plan: Plan::default(),
            plan_is_whole: false,
            last_backward: None,
            gradients: Gradients::new(device),
            list: CommandList::default(),
            labels: Labels::default(),
            stopwatch: Stopwatch::new(device),
            programs: Programs::default(),
            scratch: Arena::new(device),
            temporaries: Arena::new(device),
        }
    }

    pub fn reset(&mut self, has_new_keys: bool) {
        self.truncate(0, ArenaMark::default());
        self.checkpoints.clear();
        self.reuse.forget();
        self.labels.clear();
        self.list.clear();
        self.work = Work::default();
        [&mut self.arena, &mut self.gradients.arena, &mut self.scratch, &mut self.temporaries]
            .into_iter()
            .for_each(Arena::reset);
        if has_new_keys {
            self.programs = Programs::default();
        }
    }

    /// Forgets the nodes from `len` on.
    pub fn truncate(&mut self, len: usize, memory: ArenaMark) {
        (self.reached, self.ever_reached) = (self.reached.min(len), self.ever_reached.min(len));
        let dropped = len..self.values.len();
        self.values.truncate(len);
        self.states.truncate(len);
        self.is_masked.truncate(len);
        self.arena.rewind(memory);
        self.leases.truncate(self.leases.partition_point(|&(node, _)| (node as usize) < len));
        if !self.copies.is_empty() {
            remove_nodes(&mut self.copies, dropped.clone());
        }
        if !self.mirrors.is_empty() {
            remove_nodes(&mut self.mirrors, dropped);
        }
        self.plan_is_whole = false;
        self.last_backward.take_if(|last| last.root as usize >= len);
    }

    /// Stops a revert from taking back memory that was just given to `node`, unless it drops that node too.
    pub fn protect_memory_of(&mut self, node: NodeId) {
        let later = self.checkpoints.iter_mut().rev().take_while(|(mark, _)| mark.nodes > node as usize);
        later.for_each(|(_, memory)| *memory = self.arena.mark());
    }

    /// Points parameter nodes at the saved values of any parameters that have changed since they were reached.
    pub fn follow_leases(&mut self, versions: u64) {
        if std::mem::replace(&mut self.versions_seen, versions) != versions {
            for (node, lease) in &self.leases {
                lease.moved_to().into_iter().for_each(|saved| self.values[*node as usize] = saved);
            }
        }
    }

    #[inline]
    pub fn batch<'a>(
        &'a mut self,
        graph: &'a Builder,
        key: KeyId,
        tasks: &'a [Task],
        operands: &'a [NodeId],
    ) -> Batch<'a> {
        let Self { values, gradients, programs, list, temporaries, .. } = self;
        let elements = graph.shapes[graph.keys[key].shape].batch();
        Batch { graph, key, tasks, operands, values, gradients, programs, list, temporaries, elements }
    }

    /// Runs one of the lists of commands. The caller holds the locks for the parameters that it touches.
    pub fn execute(&mut self, choose: impl FnOnce(&CommandList) -> &[Command], host: &[f32]) -> Result<()> {
        let CommandList { tables, ports, .. } = &self.list;
        let operands = Operands { tables, ports, programs: &self.programs.list, host };
        self.scratch.rewind(ArenaMark::default());
        // SAFETY: operations derive addresses from checked shapes and indices, within this graph's arenas and
        // parameters that it keeps alive.
        unsafe { self.device.0.run(choose(&self.list), operands, &mut self.scratch) }
    }
}

/// Takes time in proportion to `nodes` at most, so that a revert costs nothing for the nodes that stay.
fn remove_nodes<T>(map: &mut HashMap<NodeId, T, FxBuildHasher>, nodes: Range<usize>) {
    if nodes.len() < map.capacity() {
        nodes.for_each(|node| _ = map.remove(&(node as NodeId)));
    } else {
        map.retain(|&node, _| (node as usize) < nodes.start);
    }
}
