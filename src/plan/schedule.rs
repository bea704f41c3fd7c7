//! Orders units of work so that those of one key run together.
//!
//! Keys form a graph of their own, whose strongly connected components run one after another. A key outside any
//! cycle therefore runs as one batch: input projections are hoisted before a recurrence, and output layers delayed
//! past it. Inside a cycle, light work runs as soon as it can, which lets heavy batches grow; then the heavy key
//! whose ready unit has the longest path ahead of it.

use std::collections::BinaryHeap;

use super::components::Components;
use super::fusion::Fusion;
use super::{NONE, Plan, Step};
use crate::error::Result;
use crate::fallible::{Span, TryGrow};
use crate::graph::{KeyId, Role};
use crate::ops::{Builder, Task};

const LIGHT_FIRST: u32 = 1 << 31;

/// The units of one key.
struct Group {
    key: KeyId,
    is_heavy: bool,
    /// The ends of the list of units that are ready, and the best priority among them: 0 for none.
    first: u32,
    last: u32,
    priority: u32,
}

#[derive(Clone, Copy)]
struct Progress {
    group: u32,
    /// How many operands are still to come from its own component.
    waiting: u32,
    /// The length of the longest path from here within the component.
    height: u32,
    /// The first of a list in `users`.
    users: u32,
    next_ready: u32,
}

#[derive(Default)]
pub(super) struct Scheduler {
    groups: Vec<Group>,
    /// By key. Entries left by earlier plans are told apart by checking the group, so it is never cleared.
    group_of: Vec<u32>,
    units: Vec<Progress>,
    /// A unit and one that it depends on, in rising order of the first.
    dependencies: Vec<(u32, u32)>,
    /// A user, and the next entry for the same unit.
    users: Vec<(u32, u32)>,
    components: Components,
    /// Priorities and groups. An entry whose priority is no longer its group's is stale.
    agenda: BinaryHeap<(u32, u32)>,
}

impl Scheduler {
    pub fn run(&mut self, graph: &Builder, fusion: &Fusion, plan: &mut Plan) -> Result<()> {
        self.find_groups(graph, fusion, plan)?;
        self.components.find()?;
        self.link_within_components()?;
        for unit in 0..self.units.len() as u32 {
            if self.units[unit as usize].waiting == 0 {
                self.make_ready(unit);
            }
        }

        plan.tasks.try_reserve(self.units.len())?;
        self.agenda.clear();
        self.agenda.try_reserve(self.units.len() + self.groups.len())?;
        for position in 0..self.groups.len() {
            let group = self.components.order[position];
            self.agenda.push((self.groups[group as usize].priority, group));
            let next = self.components.order.get(position + 1);
            if next.is_some_and(|&next| self.components.of(next) == self.components.of(group)) {
                continue;
            }
            while let Some((priority, group)) = self.agenda.pop() {
                if priority != 0 && priority == self.groups[group as usize].priority {
                    self.take_step(group, fusion, plan)?;
                }
            }
        }
        Ok(())
    }

    fn find_groups(&mut self, graph: &Builder, fusion: &Fusion, plan: &Plan) -> Result<()> {
        self.groups.clear();
        self.units.clear();
        self.dependencies.clear();
        self.components.clear()?;
        self.group_of.try_resize(graph.keys.len(), NONE)?;
        self.units.try_reserve(fusion.units.len())?;
        self.dependencies.try_reserve(plan.operands.len())?;
        for (position, unit) in (0..).zip(&fusion.units) {
            let mut group = self.group_of[unit.key.index()];
            if self.groups.get(group as usize).is_none_or(|group| group.key != unit.key) {
                group = self.groups.len() as u32;
                self.group_of[unit.key.index()] = group;
                let is_heavy = unit.role == Role::Heavy;
                self.groups.try_push(Group { key: unit.key, is_heavy, first: NONE, last: NONE, priority: 0 })?;
                self.components.add_vertex()?;
            }
            self.units.push(Progress { group, waiting: 0, height: 1, users: NONE, next_ready: NONE });
            for &operand in &plan.operands[unit.task.operands.range()] {
                if let Some(source) = fusion.unit_of(graph.nodes[operand].base) {
                    self.dependencies.push((position, source as u32));
                    self.components.add_edge(group, self.units[source].group)?;
                }
            }
        }
        Ok(())
    }

    /// Goes backward, so that heights are final when read and lists of users come out in rising order.
    fn link_within_components(&mut self) -> Result<()> {
        self.users.clear();
        self.users.try_reserve(self.dependencies.len())?;
        for &(user, source) in self.dependencies.iter().rev() {
            let Progress { group, height, .. } = self.units[user as usize];
            let source = &mut self.units[source as usize];
            if self.components.of(group) == self.components.of(source.group) {
                source.height = source.height.max(height + 1);
                self.users.push((user, source.users));
                source.users = self.users.len() as u32 - 1;
                self.units[user as usize].waiting += 1;
            }
        }
        Ok(())
    }

    /// Returns the group's entry for the agenda if its priority rose.
    #[inline(always)]
    fn make_ready(&mut self, unit: u32) -> Option<(u32, u32)> {
        let Progress { group: id, height, .. } = self.units[unit as usize];
        let group = &mut self.groups[id as usize];
        match std::mem::replace(&mut group.last, unit) {
            NONE => group.first = unit,
            last => self.units[last as usize].next_ready = unit,
        }
        let priority = if group.is_heavy { height } else { height | LIGHT_FIRST };
        (priority > group.priority).then(|| {
            group.priority = priority;
            (priority, id)
        })
    }

    /// Makes a step of a group's ready units.
    fn take_step(&mut self, group: u32, fusion: &Fusion, plan: &mut Plan) -> Result<()> {
        let (group, start) = (&mut self.groups[group as usize], plan.tasks.len());
        let (key, is_heavy, mut unit) = (group.key, group.is_heavy, group.first);
        (group.first, group.last, group.priority) = (NONE, NONE, 0);
        while let Some(&Progress { mut users, next_ready, .. }) = self.units.get(unit as usize) {
            plan.tasks.push(fusion.units[unit as usize].task);
            while let Some(&(user, next)) = self.users.get(users as usize) {
                self.units[user as usize].waiting -= 1;
                if self.units[user as usize].waiting == 0
                    && let Some(entry) = self.make_ready(user)
                {
                    self.agenda.push(entry);
                }
                users = next;
            }
            unit = next_ready;
        }
        // Products that share their matrix run as one when they are neighbours.
        let matrix = |task: &Task| plan.operands[task.operands.start as usize];
        if is_heavy && !plan.tasks[start..].is_sorted_by_key(matrix) {
            plan.tasks[start..].sort_unstable_by_key(|task| (matrix(task), task.node));
        }
        plan.steps.try_push(Step { key, tasks: Span::tail_of(&plan.tasks, start)? })
    }
}
