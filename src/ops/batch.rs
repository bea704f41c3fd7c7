//! What an operation sees when it runs: nodes of one key, and the means to address them all in one command.

use std::iter;

use smallvec::SmallVec;

use super::layout::Layout;
use super::{Builder, Gradients};
use crate::backend::{Addr, Arena, Command, CommandList, Port, Program, Recorder, Table};
use crate::error::Result;
use crate::fallible::{Span, TryGrow};
use crate::graph::{KeyId, Node, NodeId, Shape};

/// A node to run. After fusion its operands are not its own arguments, but those of the whole chain.
#[derive(Clone, Copy, Default)]
pub(crate) struct Task {
    pub node: NodeId,
    pub operands: Span,
}

/// A tensor that each task has.
#[derive(Clone, Copy)]
pub(crate) enum Of {
    Output,
    /// What `Operation::saved` asked for, which is this many floats for each batch element.
    Saved(usize),
    Arg(usize),
    Gradient,
    /// Valid once the gradient has been opened.
    ArgGradient(usize),
}

/// Where a tensor lies.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub at: Addr,
    pub stride: usize,
}

impl Place {
    /// A node's value, given the address of each node that is not a view.
    #[inline(always)]
    pub fn of_value(node: &Node, values: &[Addr]) -> Self {
        Self { at: values[node.base as usize].plus(node.offset), stride: node.stride }
    }

    /// A batch element. A tensor with only one gives it for any.
    #[inline(always)]
    pub fn element(self, element: usize) -> Addr {
        self.at.plus(element * self.stride)
    }
}

/// A node's own address, which a view lacks. In a large graph, not reading the node saves a miss in the cache.
#[inline(always)]
fn own_or(addresses: &[Addr], node: NodeId, of_view: impl FnOnce() -> Place) -> Addr {
    let own = addresses[node as usize];
    if own.is_null() { of_view().at } else { own }
}

/// The element-wise programs of a graph's keys, each recorded once.
#[derive(Default)]
pub(crate) struct Programs {
    pub list: Vec<Program>,
    by_key: Vec<KeyPrograms>,
}

#[derive(Clone, Default)]
pub(super) struct KeyPrograms {
    pub layout: Option<Layout>,
    /// Each variant, and its position in the list.
    variants: SmallVec<(u32, u32), 3>,
}

pub(crate) struct Batch<'a> {
    pub graph: &'a Builder,
    pub key: KeyId,
    pub tasks: &'a [Task],
    pub operands: &'a [NodeId],
    /// The address of each node that is not a view.
    pub values: &'a [Addr],
    pub gradients: &'a mut Gradients,
    pub programs: &'a mut Programs,
    pub list: &'a mut CommandList,
    pub temporaries: &'a mut Arena,
    /// How many batch elements a table covers for each task. It starts as the result's batch size.
    pub elements: usize,
}

impl<'a> Batch<'a> {
    /// The shape of each result.
    #[inline]
    pub fn shape(&self) -> &'a Shape {
        &self.graph.shapes[self.graph.keys[self.key].shape]
    }

    #[inline]
    pub fn arg_count(&self) -> usize {
        self.tasks[0].operands.len()
    }

    #[inline]
    pub fn arg_shape(&self, arg: usize) -> &'a Shape {
        self.graph.shape_of(self.arg(self.tasks[0], arg))
    }

    #[inline(always)]
    pub fn arg(&self, task: Task, arg: usize) -> NodeId {
        self.operands[task.operands.start as usize + arg]
    }

    #[inline(always)]
    pub fn place(&self, of: Of, task: Task) -> Place {
        let value = |node| Place::of_value(node, self.values);
        match of {
            Of::Output => value(&self.graph.nodes[task.node]),
            Of::Saved(stride) => Place { at: self.values[task.node as usize].plus(self.shape().size()), stride },
            Of::Arg(arg) => value(&self.graph.nodes[self.arg(task, arg)]),
            Of::Gradient => self.gradients.place(self.graph, task.node),
            Of::ArgGradient(arg) => self.gradients.place(self.graph, self.arg(task, arg)),
        }
    }

    /// The table that `entries` writes, given each task's node and its place.
    #[inline(always)]
    pub fn table_by(
        &mut self,
        of: Of,
        mut entries: impl FnMut(&mut CommandList, &'a Node, Place) -> Result<()>,
    ) -> Result<Table> {
        let start = self.list.tables.len();
        for &task in self.tasks {
            let place = self.place(of, task);
            entries(self.list, &self.graph.nodes[task.node], place)?;
        }
        Span::tail_of(&self.list.tables, start)
    }

    /// An entry for each batch element of each task.
    #[inline(always)]
    pub fn table(&mut self, of: Of) -> Result<Table> {
        self.table_from(of, 0)
    }

    /// The same, `offset` values into each batch element.
    #[inline(always)]
    pub fn table_from(&mut self, of: Of, offset: usize) -> Result<Table> {
        if self.elements > 1 {
            return self.grid_from(of, offset, &[]);
        }
        let (nodes, values, operands) = (self.graph.nodes.all(), self.values, self.operands);
        let (tables, tasks, gradients) = (&mut self.list.tables, self.tasks.iter(), self.gradients.view());
        let (start, arg_of) = (tables.len(), |task: &Task, arg| operands[task.operands.start as usize + arg]);
        let mut own = |addresses: &[Addr], offset| {
            tables.try_extend(tasks.clone().map(|task| addresses[task.node as usize].plus(offset)))
        };
        match of {
            Of::Output => own(values, offset),
            Of::Saved(_) => own(values, offset + self.graph.shapes[self.graph.keys[self.key].shape].size()),
            Of::Gradient => own(gradients.addresses, offset),
            Of::Arg(arg) => tables.try_extend(tasks.map(|task| {
                let id = arg_of(task, arg);
                own_or(values, id, || Place::of_value(&nodes[id as usize], values)).plus(offset)
            })),
            Of::ArgGradient(arg) => tables.try_extend(tasks.map(|task| {
                let id = arg_of(task, arg);
                own_or(gradients.addresses, id, || gradients.place(nodes, id)).plus(offset)
            })),
        }?;
        Span::tail_of(tables, start)
    }

    /// An entry for each point of a grid within each batch element. Each axis is a size and a step.
    #[inline(always)]
    pub fn grid(&mut self, of: Of, axes: &[(usize, usize)]) -> Result<Table> {
        if axes.iter().all(|&(size, _)| size == 1) {
            return self.table(of);
        }
        self.grid_from(of, 0, axes)
    }

    #[inline(never)]
    fn grid_from(&mut self, of: Of, offset: usize, axes: &[(usize, usize)]) -> Result<Table> {
        let elements = self.elements;
        self.table_by(of, |list, _, place| match axes {
            [] => list.tables.try_extend((0..elements).map(|element| place.element(element).plus(offset))),
            _ => (0..elements).try_for_each(|element| list.push_grid(place.element(element).plus(offset), axes)),
        })
    }

    /// For each batch element, the place of the value that its index names along the first axis.
    pub fn picked(&mut self, of: Of) -> Result<Table> {
        let (numbers, elements) = (&self.graph.numbers, self.elements);
        self.table_by(of, |list, node, place| {
            let indices = iter::zip(0..elements, &numbers[node.data..]);
            list.tables.try_extend(indices.map(|(element, &index)| place.element(element).plus(index)))
        })
    }

    #[inline]
    pub fn emit(&mut self, command: Command) -> Result<()> {
        self.list.push(command)
    }

    /// Memory for the next few commands. The next call, by any operation, gives out the same memory again.
    pub fn temporary(&mut self, len: usize) -> Result<Addr> {
        self.temporaries.overlay(len)
    }

    /// Sets every result to `value`.
    pub fn fill_outputs(&mut self, value: f32) -> Result<()> {
        let len = self.shape().size();
        self.tasks.iter().try_for_each(|&task| self.list.fill(self.values[task.node as usize], len, value))
    }

    /// Emits the program that `record` writes, on `len` values of each column. The program is kept under this key and
    /// `variant`. `port` is asked, in order, for each port that the program uses.
    #[inline(always)]
    pub fn emit_program(
        &mut self,
        variant: u32,
        len: usize,
        record: impl FnOnce(&Recorder),
        mut port: impl FnMut(&mut Self, usize) -> Result<Port>,
    ) -> Result<()> {
        let program = match self.programs.of(self.key)?.variants.iter().find(|&&(known, _)| known == variant) {
            Some(&(_, program)) => program,
            None => self.programs.add(self.key, variant, record)?,
        };
        let (used, start) = (self.programs.list[program as usize].ports_used, self.list.ports.len());
        let mut columns = 0;
        for number in 0..(u64::BITS - used.leading_zeros()) as usize {
            let port = if used >> number & 1 == 1 { port(self, number)? } else { Port::default() };
            columns = columns.max(port.table.len());
            self.list.ports.try_push(port)?;
        }
        self.emit(Command::Map { program, ports: Span::tail_of(&self.list.ports, start)?, columns, len })
    }
}

impl Programs {
    #[inline(always)]
    pub(super) fn of(&mut self, key: KeyId) -> Result<&mut KeyPrograms> {
        if self.by_key.len() <= key.index() {
            self.by_key.try_resize(key.index() + 1, KeyPrograms::default())?;
        }
        Ok(&mut self.by_key[key.index()])
    }

    #[cold]
    fn add(&mut self, key: KeyId, variant: u32, record: impl FnOnce(&Recorder)) -> Result<u32> {
        let (recorder, id) = (Recorder::default(), self.list.len() as u32);
        record(&recorder);
        self.list.try_push(recorder.finish())?;
        self.of(key)?.variants.push((variant, id));
        Ok(id)
    }
}
