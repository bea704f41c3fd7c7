//! Values that come from the caller.

use super::{Batch, Builder, Lineage, Of, Op, Operation};
use crate::backend::{Addr, Block, Command, Target};
use crate::error::{Result, ensure};
use crate::fallible::TryGrow;
use crate::graph::{Expr, Shape};

/// Its values start at `Node::data` in `Builder::host`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Input {
    /// Whether it is a number that an operation was given, which the user cannot set again.
    is_attribute: bool,
}

/// `Node::data` is its number in `Builder::sent`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SentInput;

/// `Node::data` holds the bits of its value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Constant;

impl Builder {
    /// A tensor that holds a copy of `values`: column-major, the batch last.
    pub fn input(&mut self, shape: Shape, values: &[f32]) -> Result<Expr> {
        self.build("input", &[], |b| {
            check_count(&shape, values)?;
            let Some(device) = b.device.filter(|&device| b.sent.takes(device, values.len())) else {
                return b.upload(Input { is_attribute: false }, &shape, values);
            };
            b.check_limit(size_of_val(values))?;
            let number = b.sent.add(device, b.nodes.len(), values)?;
            b.node_of_shape(SentInput, &[], number, &shape)
        })
    }

    /// An input of shape `{1}`.
    pub fn scalar_input(&mut self, value: f32) -> Result<Expr> {
        self.input(Shape::new(&[1])?, &[value])
    }

    /// Replaces the values of an input. They count from its next evaluation: the first, or a full `forward`.
    pub fn set_input(&mut self, input: Expr, values: &[f32]) -> Result<()> {
        self.try_set_input(input, values).map_err(|error| self.blame("set_input", &[input], error))
    }

    fn try_set_input(&mut self, input: Expr, values: &[f32]) -> Result<()> {
        let node = self.nodes[self.nodes.resolve(input)?];
        let is = |op: Op| node.runs() && self.keys[node.key].op == op;
        let is_sent = is(SentInput.into());
        ensure!(is_sent || is(Input { is_attribute: false }.into()), "the expression is not an input");
        check_count(&self.shapes[node.shape], values)?;
        if is_sent {
            return self.sent.replace(node.data, values);
        }
        self.host[node.data..][..values.len()].copy_from_slice(values);
        Ok(())
    }

    /// A tensor that holds `value` everywhere.
    pub fn constant(&mut self, shape: Shape, value: f32) -> Result<Expr> {
        self.build("constant", &[], |b| b.node_of_shape(Constant, &[], value.to_bits() as usize, &shape))
    }

    /// A tensor of zeros.
    pub fn zeros(&mut self, shape: Shape) -> Result<Expr> {
        self.build("zeros", &[], |b| b.constant(shape, 0.0))
    }

    /// A tensor of ones.
    pub fn ones(&mut self, shape: Shape) -> Result<Expr> {
        self.build("ones", &[], |b| b.constant(shape, 1.0))
    }

    /// One value with no axes, which broadcasts to any shape and leaves its rank alone.
    pub(super) fn number(&mut self, value: f32) -> Result<Expr> {
        self.upload(Input { is_attribute: true }, &Shape::SCALAR, &[value])
    }

    #[inline]
    fn upload(&mut self, op: Input, shape: &Shape, values: &[f32]) -> Result<Expr> {
        let start = self.host.len();
        self.host.try_extend(values.iter().copied())?;
        self.node_of_shape(op, &[], start, shape)
    }
}

fn check_count(shape: &Shape, values: &[f32]) -> Result<()> {
    ensure!(values.len() == shape.size(), "shape {shape} takes {} values, not {}", shape.size(), values.len());
    Ok(())
}

impl Operation for Input {
    fn origin(&self) -> Lineage {
        if self.is_attribute { Lineage::CONSTANT } else { Lineage::DATA }
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        batch.elements = 1;
        let offsets = batch.table_by(Of::Output, |list, node, _| list.tables.try_push(Addr(node.data as u64)))?;
        let (to, len) = (batch.table(Of::Output)?, batch.shape().size());
        batch.emit(Command::Upload { offsets, to, len })
    }
}

impl Operation for SentInput {
    fn origin(&self) -> Lineage {
        Lineage::DATA
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let sent = &batch.graph.sent;
        ensure!(batch.graph.device.is_some_and(|device| sent.are_on(device)), "the input is on another device");
        batch.elements = 1;
        let from = batch.table_by(Of::Output, |list, node, _| list.tables.try_push(sent.address(node.data)))?;
        let to = Target::replace(batch.table(Of::Output)?);
        batch.emit(Command::Copy { from, to, block: Block::contiguous(batch.shape().size()) })
    }
}

impl Operation for Constant {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let len = batch.shape().size();
        for &task in batch.tasks {
            let (at, bits) = (batch.place(Of::Output, task).at, batch.graph.nodes[task.node].data);
            batch.list.fill(at, len, f32::from_bits(bits as u32))?;
        }
        Ok(())
    }
}
