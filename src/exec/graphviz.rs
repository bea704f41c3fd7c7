//! A picture of a graph and its batches, in Graphviz's language.

use std::fmt::{self, Write};

use super::Graph;
use super::labels::MAX_LABEL;
use crate::error::Result;
use crate::fallible::{TryGrow, try_format};
use crate::graph::{NodeId, Role};
use crate::locks::lock;
use crate::ops::Builder;
use crate::plan::{Plan, Planner};

/// Where a node runs.
#[derive(Clone, Copy)]
struct Seat {
    step: usize,
    is_fused_away: bool,
}

impl Graph {
    /// The graph in Graphviz's language. Nodes that would run together, if the last node were evaluated from scratch,
    /// share a box. Nothing is evaluated.
    pub fn to_graphviz(&mut self) -> Result<String> {
        self.adopt_builder();
        let plan = self.plan_from_scratch()?;
        let seats = seats(self, &plan)?;
        try_format(|text| {
            text.write_str("digraph G {\n  rankdir=LR;\n  node [shape=box, style=filled, fillcolor=white];\n")?;
            for (position, step) in plan.steps.iter().enumerate().filter(|(_, step)| step.tasks.len > 1) {
                let (count, name) = (step.tasks.len, self.call_of(plan.tasks[step.tasks.start as usize].node).0);
                let look = "style=filled; color=steelblue; fillcolor=aliceblue";
                writeln!(
                    text,
                    "  subgraph cluster_{position} {{ label=\"step {position}: {count} x {name}\"; {look}; }}"
                )?;
            }
            for (id, seat) in (0..).zip(&seats) {
                self.write_node(text, id, seat.is_some_and(|seat| seat.is_fused_away))?;
                if let Some(Seat { step, .. }) = seat.filter(|seat| plan.steps[seat.step].tasks.len > 1) {
                    writeln!(text, "  subgraph cluster_{step} {{ N{id}; }}")?;
                }
                self.nodes.args_of(id).iter().try_for_each(|arg| writeln!(text, "  N{arg} -> N{id};"))?;
            }
            text.write_str("}\n")
        })
    }

    fn plan_from_scratch(&mut self) -> Result<Plan> {
        let (mut pending, mut plan) = (Vec::new(), Plan::default());
        let Some(keep) = self.nodes.all().last().map(|node| node.base) else { return Ok(plan) };
        (0..self.nodes.len() as NodeId).filter(|&id| self.nodes[id].runs()).try_for_each(|id| pending.try_push(id))?;
        let effort = self.engine.settings.effort(keep);
        Planner::default().plan(&mut self.builder, &pending, effort, &mut plan).map(|()| plan)
    }

    fn write_node(&self, text: &mut dyn Write, id: NodeId, is_fused_away: bool) -> fmt::Result {
        let ((name, last), node) = (self.call_of(id), &self.nodes[id]);
        write!(text, "  N{id} [label=\"v{id} = {}", if last == id { "" } else { "part of " })?;
        match self.customs.binary_search_by_key(&id, |(node, _)| *node) {
            Ok(position) => write_escaped(text, lock(&self.customs[position].1).name())?,
            Err(_) => text.write_str(name)?,
        }
        write!(text, " {}", self.shape_of(id))?;
        if let Some(label) = self.engine.labels.name_of(self, id) {
            text.write_str("\\n")?;
            write_escaped(text, label)?;
        }
        let look = match node.role {
            Role::Alias => ", fillcolor=lightyellow",
            Role::View => ", style=\"filled,rounded\"",
            _ if is_fused_away => ", style=\"filled,dashed\"",
            _ => "",
        };
        writeln!(text, "\"{look}];")
    }
}

/// By node. One that runs but is no task was fused into its only user.
fn seats(graph: &Builder, plan: &Plan) -> Result<Vec<Option<Seat>>> {
    let mut seats = Vec::new();
    seats.try_resize(graph.nodes.len(), None)?;
    for (position, step) in plan.steps.iter().enumerate() {
        let seat = Some(Seat { step: position, is_fused_away: false });
        plan.tasks[step.tasks.range()].iter().for_each(|task| seats[task.node as usize] = seat);
    }
    for id in (0..seats.len()).rev() {
        let Some(Seat { step, .. }) = seats[id] else { continue };
        for &arg in graph.nodes.args_of(id as NodeId).iter().filter(|&&arg| graph.nodes[arg].runs()) {
            seats[arg as usize].get_or_insert(Seat { step, is_fused_away: true });
        }
    }
    Ok(seats)
}

/// Inside quotes, Graphviz reads escapes and HTML's entities, and refuses very long text.
fn write_escaped(text: &mut dyn Write, label: &str) -> fmt::Result {
    label.chars().take(MAX_LABEL).try_for_each(|letter| match letter {
        '"' | '\\' => write!(text, "\\{letter}"),
        '&' => text.write_str("&amp;"),
        '\n' => text.write_str("\\n"),
        _ => text.write_char(if letter.is_control() { ' ' } else { letter }),
    })
}
