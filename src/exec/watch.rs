//! Where a pass meets the graph's memory limit and profile. With neither, each hook costs a test.
//!
//! A profiled pass runs the same list as any other, with a command between its steps that notes the time.

use std::sync::Arc;

use super::engine::Engine;
use super::labels::Labels;
use super::profile::{Activity, Direction, Event};
use crate::backend::{Addr, Arena, ArenaMark, Command, Device, clock};
use crate::error::Result;
use crate::fallible::TryGrow;
use crate::graph::NodeId;
use crate::ops::{Builder, Task};

/// The most labels that a batch shows in a trace.
const MAX_LABELS: usize = 8;

/// The steps of the pass being written.
pub(super) struct Stopwatch {
    /// When the call began, or its last pass ended.
    since: u64,
    events: Vec<Event>,
    /// Where the device writes the start of each event.
    starts: Vec<Addr>,
    arena: Arena,
}

impl Stopwatch {
    pub fn new(device: Device) -> Self {
        Self { since: 0, events: Vec::new(), starts: Vec::new(), arena: Arena::new(device) }
    }

    #[cold]
    fn restart(&mut self) {
        self.events.clear();
        self.starts.clear();
        self.arena.rewind(ArenaMark::default());
        self.since = clock();
    }
}

impl Engine {
    #[inline(always)]
    fn is_watched(&self) -> bool {
        self.settings.memory_limit != 0 || self.settings.profile.is_some()
    }

    #[inline(always)]
    pub(super) fn before_call(&mut self) {
        if self.settings.profile.is_some() {
            self.stopwatch.restart();
        }
    }

    /// Call it before the tasks get their memory and write their commands.
    #[inline(always)]
    pub(super) fn before_step(
        &mut self,
        graph: &Builder,
        direction: Direction,
        tasks: &[Task],
        operands: &[NodeId],
    ) -> Result<()> {
        if self.is_watched() { self.watch_step(graph, direction, tasks, operands) } else { Ok(()) }
    }

    #[cold]
    fn watch_step(&mut self, graph: &Builder, direction: Direction, tasks: &[Task], operands: &[NodeId]) -> Result<()> {
        let first = tasks[0];
        let unplaced = tasks.iter().filter(|task| self.values[task.node as usize].is_null()).count();
        let new = if direction == Direction::Forward { unplaced } else { 0 };
        self.check_limit(graph, graph.memory_for(graph.nodes[first.node].key).saturating_mul(new))?;
        let Some(profile) = &self.settings.profile else { return Ok(()) };

        let is_fused = graph.nodes.args_of(first.node) != &operands[first.operands.range()];
        let activity = Activity { direction, name: graph.call_of(first.node).0, is_fused };
        let mut event = Event { nodes: tasks.len(), shape: Some(*graph.shape_of(first.node)), ..Event::new(activity) };
        if profile.is_tracing() {
            for task in tasks {
                gather(&self.labels, graph, task.node, &operands[task.operands.range()], &mut event.labels)?;
            }
        }
        let to = self.stopwatch.arena.allocate(2)?;
        self.stopwatch.events.try_push(event)?;
        self.stopwatch.starts.try_push(to)?;
        self.list.push(Command::Clock { to })
    }

    /// Runs the pass that has been written.
    #[inline(always)]
    pub(super) fn finish_pass(&mut self, graph: &Builder, direction: Direction, host: &[f32]) -> Result<()> {
        if self.is_watched() { self.watch_pass(graph, direction, host) } else { self.execute_pass(graph, host) }
    }

    #[cold]
    fn watch_pass(&mut self, graph: &Builder, direction: Direction, host: &[f32]) -> Result<()> {
        self.check_limit(graph, 0)?;
        self.execute_pass(graph, host)?;
        let mut end = clock();
        for (event, &at) in self.stopwatch.events.iter_mut().zip(&self.stopwatch.starts).rev() {
            let mut halves = [0.0; 2];
            // SAFETY: a `Clock` command has written there.
            unsafe { self.device.0.download(at, &mut halves)? };
            let start = u64::from(halves[1].to_bits()) << 32 | u64::from(halves[0].to_bits());
            (event.nanos, end) = (start..end, start);
        }
        self.record(direction, "(planning)", end);
        Ok(())
    }

    /// Call it once the backward pass has added to the model's gradients.
    #[inline(always)]
    pub(super) fn after_adding_to_model(&mut self) {
        if self.settings.profile.is_some() {
            self.record(Direction::Backward, "(parameters' gradients)", clock());
        }
    }

    /// Gives the profile the steps, and under `name` the time before them.
    #[cold]
    fn record(&mut self, direction: Direction, name: &'static str, end: u64) {
        let Some(profile) = &self.settings.profile else { return };
        let before = Event::new(Activity { direction, name, is_fused: false });
        let before = Event { nanos: self.stopwatch.since..end, ..before };
        profile.record([before].into_iter().chain(self.stopwatch.events.drain(..)));
        self.stopwatch.restart();
    }
}

/// Adds the labels of a node and of those fused into it, which are too few to make the recursion deep.
fn gather(labels: &Labels, graph: &Builder, node: NodeId, operands: &[NodeId], to: &mut Vec<Arc<str>>) -> Result<()> {
    if let Some(label) = labels.given_to(graph, node).filter(|label| to.len() < MAX_LABELS && !to.contains(label)) {
        to.try_push(label.clone())?;
    }
    let args = graph.nodes.args_of(node);
    if args == operands {
        return Ok(());
    }
    args.iter().filter(|arg| !operands.contains(arg)).try_for_each(|&arg| gather(labels, graph, arg, operands, to))
}
