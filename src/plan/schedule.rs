//! Orders units of work so that those of one key run together.
//!
//! Keys form a graph of their own, whose strongly connected components run one after another. A key outside any
//! cycle therefore runs as one batch: input projections are hoisted before a recurrence, and output layers delayed
//! past it. Inside a cycle, light work runs as soon as it can, which lets heavy batches grow; then the heavy key
//! whose ready unit has the longest path ahead of it.

use std::collections::BinaryHeap;

use super::components::Components;
use super::fusion::Units;
use super::{NONE, Plan, Step};
use crate::error::Result;
use crate::fallible::{Span, TryGrow};
use crate::graph::KeyId;
use crate::ops::{Builder, Task};

const LIGHT_FIRST: u32 = 1 << 31;

/// The units of one key.
struct Group {
    key: KeyId,
    component: u32,
    /// What its units add to their heights to make their priorities.
    bonus: u32,
    /// The ends of the list of units that are ready, and the best priority among them: 0 for none.
    first: u32,
    last: u32,
    priority: u32,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    group: u32,
    /// How many operands are still to come from its own component.
    waiting: u32,
    /// The length of the longest path from here within the component.
    height: u32,
    /// The first of a list in `dependencies`.
    users: u32,
    next_ready: u32,
}

#[derive(Clone, Copy)]
struct Dependency {
    user: u32,
    /// At first the unit that it depends on. Then the next entry in that unit's list of users.
    link: u32,
}

#[derive(Default)]
pub(super) struct Scheduler {
    groups: Vec<Group>,
    /// By key. Entries left by earlier plans are told apart by checking the group, so it is never cleared.
    group_of: Vec<u32>,
    progress: Vec<Progress>,
    /// In rising order of user.
    dependencies: Vec<Dependency>,
    components: Components,
    /// Priorities and groups. An entry whose priority is no longer its group's is stale.
    agenda: BinaryHeap<(u32, u32)>,
}

impl Scheduler {
    pub fn run(&mut self, graph: &Builder, units: Units<'_>, plan: &mut Plan) -> Result<()> {
        self.find_groups(graph, units, plan)?;
        let Self { groups, progress, dependencies, components, agenda, .. } = self;
        components.find()?;
        (0..).zip(groups.iter_mut()).for_each(|(id, group)| group.component = components.of(id));
        let mut state = State { groups, progress: &mut progress[..units.list.len()], dependencies };
        state.link_within_components();

        plan.tasks.try_reserve(units.list.len())?;
        agenda.clear();
        agenda.try_reserve(units.list.len() + state.groups.len())?;
        for component in components.order.chunk_by(|&a, &b| components.of(a) == components.of(b)) {
            component.iter().for_each(|&group| agenda.push((state.groups[group as usize].priority, group)));
            while let Some((priority, group)) = agenda.pop() {
                if priority != 0 && priority == state.groups[group as usize].priority {
                    state.take_step(group, graph, units, agenda, plan)?;
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn find_groups(&mut self, graph: &Builder, units: Units<'_>, plan: &Plan) -> Result<()> {
        let Self { groups, group_of, progress, dependencies, components, .. } = self;
        groups.clear();
        dependencies.clear();
        components.clear();
        group_of.try_grow_to(graph.keys.len(), NONE)?;
        progress.try_grow_to(units.list.len(), Progress::default())?;
        let (group_of, progress, nodes) = (&mut group_of[..], &mut progress[..units.list.len()], graph.nodes.all());
        for (user, unit) in units.list.iter().enumerate() {
            let mut group = group_of[unit.key.index()];
            if groups.get(group as usize).is_none_or(|group| group.key != unit.key) {
                group = groups.len() as u32;
                group_of[unit.key.index()] = group;
                let bonus = if unit.is_heavy { 0 } else { LIGHT_FIRST };
                groups.try_push(Group { key: unit.key, component: 0, bonus, first: NONE, last: NONE, priority: 0 })?;
                components.add_vertex()?;
            }
            progress[user] = Progress { group, waiting: 0, height: 1, users: NONE, next_ready: NONE };
            let operands = if unit.is_fused { &plan.operands } else { &graph.nodes.args };
            for &operand in &operands[unit.task.operands.range()] {
                let position = units.position_of(nodes[operand as usize].base);
                if let Some(source) = progress.get(position) {
                    dependencies.try_push(Dependency { user: user as u32, link: position as u32 })?;
                    components.add_edge(group, source.group)?;
                }
            }
        }
        Ok(())
    }
}

struct State<'a> {
    groups: &'a mut [Group],
    progress: &'a mut [Progress],
    dependencies: &'a mut [Dependency],
}

impl State<'_> {
    /// Goes backward, so that heights are final when read and lists of users come out in rising order.
    #[inline(always)]
    fn link_within_components(&mut self) {
        for (position, dependency) in self.dependencies.iter_mut().enumerate().rev() {
            let Progress { group, height, .. } = self.progress[dependency.user as usize];
            let source = &mut self.progress[dependency.link as usize];
            if self.groups[group as usize].component == self.groups[source.group as usize].component {
                source.height = source.height.max(height + 1);
                (dependency.link, source.users) = (source.users, position as u32);
                self.progress[dependency.user as usize].waiting += 1;
            }
        }
        for unit in 0..self.progress.len() {
            if self.progress[unit].waiting == 0 {
                self.make_ready(unit as u32);
            }
        }
    }

    /// Returns the group's entry for the agenda if its priority rose.
    #[inline(always)]
    fn make_ready(&mut self, unit: u32) -> Option<(u32, u32)> {
        let Progress { group: id, height, .. } = self.progress[unit as usize];
        let group = &mut self.groups[id as usize];
        match self.progress.get_mut(std::mem::replace(&mut group.last, unit) as usize) {
            Some(last) => last.next_ready = unit,
            None => group.first = unit,
        }
        (height + group.bonus > group.priority).then(|| {
            group.priority = height + group.bonus;
            (group.priority, id)
        })
    }

    /// Makes a step of a group's ready units.
    #[inline(always)]
    fn take_step(
        &mut self,
        group: u32,
        graph: &Builder,
        units: Units<'_>,
        agenda: &mut BinaryHeap<(u32, u32)>,
        plan: &mut Plan,
    ) -> Result<()> {
        let (group, start) = (&mut self.groups[group as usize], plan.tasks.len());
        let (first, mut unit) = (units.list[group.first as usize], group.first);
        (group.first, group.last, group.priority) = (NONE, NONE, 0);
        while let Some(&Progress { mut users, next_ready, .. }) = self.progress.get(unit as usize) {
            plan.tasks.push(units.list[unit as usize].task);
            while let Some(&Dependency { user, link }) = self.dependencies.get(users as usize) {
                self.progress[user as usize].waiting -= 1;
                if self.progress[user as usize].waiting == 0
                    && let Some(entry) = self.make_ready(user)
                {
                    agenda.push(entry);
                }
                users = link;
            }
            unit = next_ready;
        }
        // Products that share their matrix run as one when they are neighbours.
        let matrix = |task: &Task| graph.nodes.args[task.operands.start as usize];
        if first.is_heavy && !plan.tasks[start..].is_sorted_by_key(matrix) {
            plan.tasks[start..].sort_unstable_by_key(|task| (matrix(task), task.node));
        }
        plan.steps.try_push(Step {
            key: first.key,
            tasks: Span::tail_of(&plan.tasks, start)?,
            is_fused: first.is_fused,
        })
    }
}
