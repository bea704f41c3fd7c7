//! The gradients of one backward pass: where each lies, who may overwrite it, and what is put off until later.

use std::iter;
use std::ops::Range;

use super::batch::Place;
use super::{Batch, Builder, Of};
use crate::backend::{Addr, Arena, Block, Command, CommandList, Device, Matrix, OuterSum, Table, Target};
use crate::error::Result;
use crate::fallible::{Span, TryGrow};
use crate::graph::{Node, NodeId, Role};

const NONE: u32 = u32::MAX;

/// How a backward pass keeps its gradients.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pass {
    /// Only what the parameters need. Views share their base's gradient, and some nodes share their user's.
    Planned,
    /// Every node that depends on a parameter has a gradient of its own, views too.
    Literal,
    /// So does every other node.
    Full,
}

/// How much of an argument's gradient a command writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cover {
    /// Each value once for each batch element, and nothing else.
    Whole,
    /// The same, while it also writes the gradients of other arguments, which may be the same nodes.
    WholeAmongOthers,
    /// Some values, perhaps more than once.
    Part,
}

/// Columns whose outer products belong to the gradient of a matrix.
#[derive(Clone, Copy)]
struct Postponed {
    /// Where the matrix starts in its node.
    offset: usize,
    size: [usize; 2],
    columns: [Table; 2],
    next: u32,
}

pub(crate) struct Gradients {
    pub pass: Pass,
    pub arena: Arena,
    /// By node. It is null until something flows there.
    addresses: Vec<Addr>,
    /// The first of a list in `postponed`: by node, and then by parameter slot.
    heads: Vec<u32>,
    postponed: Vec<Postponed>,
    /// The slot and row of each table row that gets a gradient.
    pub touched_rows: Vec<(u32, u32)>,
    fresh: Vec<(Addr, usize)>,
    pairs: Vec<[Addr; 2]>,
    entries: Vec<Postponed>,
}

/// Where the gradients lie, in a form that a loop can keep in registers.
#[derive(Clone, Copy)]
pub(super) struct GradientView<'a> {
    pub addresses: &'a [Addr],
    is_planned: bool,
}

impl GradientView<'_> {
    /// A gradient is laid out as its value is, gaps and all.
    #[inline(always)]
    pub fn place(self, nodes: &[Node], id: NodeId) -> Place {
        let node = &nodes[id as usize];
        let (owner, offset) = if self.is_planned { (node.base, node.offset) } else { (id, 0) };
        Place { at: self.addresses[owner as usize].plus(offset), stride: node.stride }
    }
}

impl Gradients {
    pub fn new(device: Device) -> Self {
        let (addresses, heads, postponed, touched_rows, fresh, pairs, entries) = Default::default();
        let (pass, arena) = (Pass::Planned, Arena::new(device));
        Self { pass, arena, addresses, heads, postponed, touched_rows, fresh, pairs, entries }
    }

    pub fn begin(&mut self, graph: &Builder, pass: Pass) -> Result<()> {
        self.pass = pass;
        self.postponed.clear();
        self.touched_rows.clear();
        self.addresses.try_refill(graph.nodes.len(), Addr::NULL)?;
        self.heads.try_refill(graph.nodes.len() + graph.slots.len(), NONE)
    }

    /// Whether anything has flowed to a node that keeps a gradient of its own.
    #[inline(always)]
    pub fn reaches(&self, node: NodeId) -> bool {
        self.addresses.get(node as usize).is_some_and(|address| !address.is_null())
    }

    #[inline(always)]
    pub fn wanted(&self, graph: &Builder, node: NodeId) -> bool {
        graph.nodes[node].needs_gradient || self.pass == Pass::Full
    }

    #[inline(always)]
    fn owner(&self, graph: &Builder, node: NodeId) -> NodeId {
        if self.pass == Pass::Planned { graph.nodes[node].base } else { node }
    }

    #[inline(always)]
    pub(super) fn view(&self) -> GradientView<'_> {
        GradientView { addresses: &self.addresses, is_planned: self.pass == Pass::Planned }
    }

    #[inline(always)]
    pub fn place(&self, graph: &Builder, id: NodeId) -> Place {
        self.view().place(graph.nodes.all(), id)
    }

    /// Makes a gradient ready to be added to.
    #[inline]
    pub fn open(&mut self, graph: &Builder, list: &mut CommandList, node: NodeId) -> Result<Place> {
        let owner = self.owner(graph, node);
        if !self.reaches(owner) {
            let len = Arena::padded(extent_of(graph, owner));
            self.addresses[owner as usize] = self.arena.allocate(len)?;
            list.fill(self.addresses[owner as usize], len, 0.0)?;
        }
        Ok(self.place(graph, node))
    }

    /// Emits what was put off for a node. Call it once all the node's users have run.
    #[inline(always)]
    pub fn complete(&mut self, graph: &Builder, list: &mut CommandList, node: NodeId) -> Result<()> {
        if self.heads[node as usize] == NONE {
            return Ok(());
        }
        let at = self.open(graph, list, node)?.at;
        self.outer_sums(node as usize, at, &mut list.tables, &mut list.commands)
    }

    /// Emits what was put off for the parameter in `slot`, and returns whether there was anything.
    pub fn complete_slot(&mut self, graph: &Builder, list: &mut CommandList, slot: usize) -> Result<bool> {
        let head = graph.nodes.len() + slot;
        if self.heads[head] == NONE {
            return Ok(false);
        }
        self.outer_sums(head, graph.slots[slot].0.gradients(), &mut list.tables, &mut list.to_model).map(|()| true)
    }

    /// Empties a list, with one product for each matrix in it.
    fn outer_sums(&mut self, head: usize, at: Addr, tables: &mut Vec<Addr>, commands: &mut Vec<Command>) -> Result<()> {
        let first = std::mem::replace(&mut self.heads[head], NONE);
        let follow = |position: u32| self.postponed.get(position as usize).copied();
        let entries = &mut self.entries;
        entries.clear();
        iter::successors(follow(first), |entry| follow(entry.next)).try_for_each(|entry| entries.try_push(entry))?;
        if entries.iter().any(|entry| (entry.offset, entry.size) != (entries[0].offset, entries[0].size)) {
            entries.sort_unstable_by_key(|entry| (entry.offset, entry.size, !entry.columns[0].start));
        }
        for run in entries.chunk_by(|a, b| (a.offset, a.size) == (b.offset, b.size)) {
            let mut join = |side: usize| {
                let start = tables.len();
                tables.try_reserve(run.iter().map(|entry| entry.columns[side].len()).sum())?;
                run.iter().for_each(|entry| match entry.columns[side] {
                    Span { start, len: 1 } => tables.push(tables[start as usize]),
                    columns => tables.extend_from_within(columns.range()),
                });
                Span::tail_of(tables, start)
            };
            let Postponed { offset, size: [rows, cols], .. } = run[0];
            let target = Matrix { at: at.plus(offset), rows, cols };
            commands.try_push(Command::OuterSum(OuterSum {
                target,
                accumulate: true,
                left: join(0)?,
                right: join(1)?,
            }))?;
        }
        Ok(())
    }
}

/// The distance from a node's first value to the end of its last.
#[inline(always)]
fn extent_of(graph: &Builder, node: NodeId) -> usize {
    let shape = graph.shape_of(node);
    (shape.batch() - 1) * graph.nodes[node].stride + shape.element_size()
}

impl Batch<'_> {
    /// Whether an argument needs its gradient. The answer is the same for every task.
    #[inline]
    pub fn wants(&self, arg: usize) -> bool {
        self.gradients.wanted(self.graph, self.arg(self.tasks[0], arg))
    }

    /// Makes an argument's gradients ready for the next command, and returns whether it must add to them.
    /// The first writer of a gradient overwrites it when it can, which saves zeroing it.
    pub fn open_gradient(&mut self, arg: usize, cover: Cover) -> Result<bool> {
        let (graph, shape) = (self.graph, self.arg_shape(arg));
        let mut may_overwrite = cover != Cover::Part && shape.batch() == self.elements;
        let Gradients { pass, arena, addresses, fresh, .. } = &mut *self.gradients;
        let (nodes, addresses, operands) = (graph.nodes.all(), &mut addresses[..], self.operands);
        fresh.clear();
        for task in self.tasks {
            let node = operands[task.operands.start as usize + arg];
            let (base, mut len) = (nodes[node as usize].base, shape.size());
            let address = &mut addresses[if *pass == Pass::Planned { base } else { node } as usize];
            if !address.is_null() {
                may_overwrite = false;
                continue;
            }
            if base != node {
                may_overwrite &= graph.shape_of(base).size() == len;
                len = extent_of(graph, if *pass == Pass::Planned { base } else { node });
            }
            may_overwrite &= cover == Cover::Whole || nodes[base as usize].uses == 1;
            *address = arena.allocate(Arena::padded(len))?;
            fresh.try_push((*address, Arena::padded(len)))?;
        }
        if !may_overwrite {
            self.gradients.fresh.iter().try_for_each(|&(at, len)| self.list.fill(at, len, 0.0))?;
        }
        Ok(!may_overwrite)
    }

    /// Opens an argument's gradients, and gives an entry for each batch element.
    #[inline]
    pub fn target(&mut self, arg: usize, cover: Cover) -> Result<Target> {
        let accumulate = self.open_gradient(arg, cover)?;
        Ok(Target { table: self.table(Of::ArgGradient(arg))?, accumulate })
    }

    /// The same, but where the gradient is not wanted the entries lead to a sink.
    pub fn target_or_sink(&mut self, arg: usize, cover: Cover) -> Result<Target> {
        if self.wants(arg) {
            return self.target(arg, cover);
        }
        let len = self.arg_shape(arg).element_size();
        let sink = self.gradients.arena.allocate(len)?;
        self.list.fill(sink, len, 0.0)?;
        self.list.table(iter::repeat_n(sink, self.tasks.len() * self.elements)).map(Target::add_to)
    }

    /// Passes the gradient on to arguments of one size that were added to the result, repeated if it is larger.
    pub fn pass_gradient(&mut self, args: Range<usize>) -> Result<()> {
        let (graph, shape, len) = (self.graph, self.shape(), self.arg_shape(args.start).element_size());
        self.gradients.pairs.clear();
        for &task in self.tasks {
            let from = self.place(Of::Gradient, task);
            for arg in args.clone() {
                let node = self.arg(task, arg);
                if !self.gradients.wanted(graph, node) {
                    continue;
                }
                let base = graph.nodes[node].base;
                let is_whole = || [node, base].iter().all(|&id| graph.shape_of(id).size() == shape.size());
                if graph.nodes[base].uses == 1 && self.gradients.pass == Pass::Planned && is_whole() {
                    self.gradients.addresses[base as usize] = from.at;
                    continue;
                }
                let to = self.gradients.open(graph, self.list, node)?;
                self.gradients.pairs.try_extend((0..self.elements).map(|b| [from.element(b), to.element(b)]))?;
            }
        }
        if self.gradients.pairs.is_empty() {
            return Ok(());
        }
        let [from, to] = [0, 1].map(|side| self.list.table(self.gradients.pairs.iter().map(|pair| pair[side])));
        let block = Block::runs(len, shape.element_size() / len, len, 0);
        self.emit(Command::Copy { from: from?, to: Target::add_to(to?), block })
    }

    /// Adds outer products of columns to the gradient of the matrix that starts `offset` values into `node`.
    /// The sum waits for all the matrix's other uses, so that one product serves them all.
    pub fn add_outer_sum(&mut self, node: NodeId, offset: usize, size: [usize; 2], columns: [Table; 2]) -> Result<()> {
        let (nodes, gradients) = (&self.graph.nodes, &mut *self.gradients);
        let base = &nodes[nodes[node].base];
        let (head, offset) = match (gradients.pass, base.role) {
            (Pass::Planned, Role::Alias) => (nodes.len() + base.data, nodes[node].offset + offset),
            (Pass::Planned, _) => (base.base as usize, nodes[node].offset + offset),
            _ => (node as usize, offset),
        };
        gradients.postponed.try_push(Postponed { offset, size, columns, next: gradients.heads[head] })?;
        gradients.heads[head] = Span::tail_of(&gradients.postponed, 0)?.len - 1;
        Ok(())
    }
}
