//! Adds checked nodes to a graph.

use hashbrown::HashTable;
use smallvec::SmallVec;

use super::custom::Owned;
use super::describe::Call;
use super::indices::Deferred;
use super::{Lineage, Op, Operation};
use crate::backend::{Device, SentInputs};
use crate::error::{Error, Result};
use crate::fallible::{Span, TryGrow, check_headroom};
use crate::graph::{Expr, KeyId, Keys, Node, NodeId, Nodes, Role, Shape, ShapeId, Shapes};
use crate::random;
use crate::weights::Parameter;

/// Shapes and keys are kept from one graph to the next until there are this many.
const MAX_KEPT_KEYS: usize = 8192;
/// The most arguments whose shapes an error lists.
const MAX_SHAPES_SHOWN: usize = 8;

/// The nodes of a graph, and a method for each operation. A `Graph` dereferences to its builder.
///
/// Shapes and indices are checked at once. A refused call leaves the graph as it was.
#[derive(Default)]
pub struct Builder {
    pub(crate) nodes: Nodes,
    pub(crate) shapes: Shapes,
    pub(crate) keys: Keys<Op>,
    /// The values of inputs.
    pub(crate) host: Vec<f32>,
    pub(crate) sent: SentInputs,
    /// Indices and other whole numbers that belong to single nodes.
    pub(crate) numbers: Vec<usize>,
    pub(crate) deferred: Vec<Deferred>,
    /// The user's values for custom nodes, in order.
    pub(crate) customs: Vec<Owned>,
    /// The calls that added nodes, in the order in which they ended.
    pub(super) calls: Vec<Call>,
    /// The parameters in use. A node refers to one by its position here, its slot.
    pub(crate) slots: Vec<Parameter>,
    pub(super) slot_ids: HashTable<u32>,
    /// The key of this graph's random numbers, which changes with each full forward pass.
    pub(crate) stream: u64,
    pub(super) draws: usize,
    /// Names the graph whose values belong to these nodes.
    pub(crate) owner: u64,
    /// In bytes, or 0 for none.
    pub(crate) memory_limit: usize,
    /// What the copies from other graphs take. Their slots outlast a revert.
    pub(crate) copied_bytes: usize,
    /// That of the graph which it belongs to.
    pub(crate) device: Option<Device>,
    words: Vec<u32>,
}

/// How far a builder is filled.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub nodes: usize,
    host: usize,
    numbers: usize,
    deferred: usize,
}

/// The arguments of a node being added, and what it inherits from them.
struct Inherited {
    args: Span,
    lineage: Lineage,
}

impl Builder {
    /// The shape of an expression.
    #[inline]
    pub fn shape(&self, expr: Expr) -> Result<Shape> {
        self.shape_ref(expr).copied()
    }

    #[inline(always)]
    pub(crate) fn shape_ref(&self, expr: Expr) -> Result<&Shape> {
        Ok(self.shape_of(self.nodes.resolve(expr)?))
    }

    #[inline(always)]
    pub(crate) fn shape_of(&self, node: NodeId) -> &Shape {
        &self.shapes[self.nodes[node].shape]
    }

    /// How many floats a node of a key takes: its value, and what it saves for the backward pass.
    #[inline]
    pub(crate) fn memory_for(&self, key: KeyId) -> usize {
        let (op, shape) = (self.keys[key].op.get(), &self.shapes[self.keys[key].shape]);
        shape.size() + shape.batch() * op.saved(shape)
    }

    /// Whether an expression is one of this graph's nodes.
    #[inline]
    pub(crate) fn holds(&self, expr: Expr) -> bool {
        self.expr_at(expr.position()) == Some(expr)
    }

    /// The number of nodes. An operation may take several.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The expression for the node at a position, if there is one.
    pub fn expr_at(&self, position: usize) -> Option<Expr> {
        self.nodes.expr_at(position)
    }

    /// Runs one of the user's calls. If it fails, its nodes are taken back and the error names it.
    #[inline(always)]
    pub(crate) fn build(
        &mut self,
        name: &'static str,
        args: &[Expr],
        add: impl FnOnce(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let mark = self.mark();
        match add(self).and_then(|expr| self.check_limit(0).map(|()| expr)) {
            Ok(expr) => {
                if self.nodes.len() > mark.nodes {
                    // With no room, the nodes lose only their name.
                    _ = self.calls.try_push(Call { end: self.nodes.len() as NodeId, name });
                }
                self.deferred[mark.deferred..].iter_mut().for_each(|deferred| deferred.belongs_to(name, expr));
                Ok(expr)
            }
            Err(error) => Err(self.take_back(mark, name, args, error)),
        }
    }

    #[cold]
    fn take_back(&mut self, mark: Mark, name: &str, args: &[Expr], error: Error) -> Error {
        self.truncate(mark);
        self.blame(name, args, error)
    }

    /// Puts an operation and its arguments' shapes in front of an error's cause.
    #[cold]
    pub(crate) fn blame(&self, name: &str, args: &[Expr], error: Error) -> Error {
        if check_headroom().is_err() {
            return error;
        }
        let show = |&arg| self.shape(arg).map_or_else(|_| "?".to_owned(), |shape| shape.to_string());
        let shapes = args.iter().take(MAX_SHAPES_SHOWN).map(show).collect::<Vec<_>>().join(", ");
        match args.len() {
            0 => error.during(name),
            1..=MAX_SHAPES_SHOWN => error.during(format_args!("{name}({shapes})")),
            count => error.during(format_args!("{name}({shapes} and {} more)", count - MAX_SHAPES_SHOWN)),
        }
    }

    /// Adds a node whose shape follows from its operation and its arguments' shapes.
    #[inline(always)]
    pub(super) fn node<O: Operation + Copy + Into<Op>>(
        &mut self,
        op: O,
        args: &[Expr],
        data: usize,
        rule: fn(&O, &[Shape]) -> Result<Shape>,
    ) -> Result<Expr> {
        // Loops of a known length unroll, and their words stay in registers.
        match *args {
            [a] => self.add_node(op, &[a], &mut [0], data, rule),
            [a, b] => self.add_node(op, &[a, b], &mut [0; 2], data, rule),
            [a, b, c] => self.add_node(op, &[a, b, c], &mut [0; 3], data, rule),
            _ => {
                let mut words = std::mem::take(&mut self.words);
                let room = words.try_grow_to(args.len(), 0);
                let outcome = room.and_then(|()| self.add_node(op, args, &mut words[..args.len()], data, rule));
                self.words = words;
                outcome
            }
        }
    }

    #[inline(always)]
    fn add_node<O: Operation + Copy + Into<Op>>(
        &mut self,
        op: O,
        args: &[Expr],
        words: &mut [u32],
        data: usize,
        rule: fn(&O, &[Shape]) -> Result<Shape>,
    ) -> Result<Expr> {
        let inherited = self.inherit(op.origin(), op.role(), args, words)?;
        let (nodes, shapes, args) = (&self.nodes, &mut self.shapes, inherited.args);
        let key = self.keys.intern(op.into(), inherited.lineage.colour, words, move || {
            let shape = rule(&op, &shapes_of(nodes, shapes, args)?)?;
            shapes.intern(&shape)
        })?;
        self.push(key, self.keys[key].shape, op.role(), inherited, data)
    }

    /// Adds a node whose shape the caller has worked out.
    #[inline(always)]
    pub(super) fn node_of_shape(
        &mut self,
        op: impl Operation + Copy + Into<Op>,
        args: &[Expr],
        data: usize,
        shape: &Shape,
    ) -> Result<Expr> {
        let shape = self.shapes.intern(shape)?;
        let mut words = SmallVec::<u32, 4>::new();
        words.try_reserve(args.len() + 1)?;
        (0..=args.len()).for_each(|_| words.push(shape.0));
        let inherited = self.inherit(op.origin(), op.role(), args, &mut words)?;
        let key = self.keys.intern(op.into(), inherited.lineage.colour, &words, || Ok(shape))?;
        self.push(key, shape, op.role(), inherited, data)
    }

    /// Adds a node that is the memory of the parameter in `slot`.
    pub(super) fn alias(&mut self, slot: usize, lineage: Lineage, shape: &Shape) -> Result<Expr> {
        let (shape, inherited) = (self.shapes.intern(shape)?, self.inherit(lineage, Role::Alias, &[], &mut [])?);
        self.push(KeyId::NONE, shape, Role::Alias, inherited, slot)
    }

    /// Adds a node that is part of `parent`'s memory, from `offset` on, with `stride` between its batch elements.
    #[inline]
    pub(super) fn view(&mut self, parent: NodeId, shape: &Shape, offset: usize, stride: usize) -> Result<Expr> {
        let (start, id) = (self.nodes.args.len(), self.shapes.intern(shape)?);
        self.nodes.args.try_push(parent)?;
        let args = Span::tail_of(&self.nodes.args, start)?;
        let (parent, stride) = (self.nodes[parent], if shape.batch() == 1 { 0 } else { stride });
        let (offset, role) = (parent.offset + offset, Role::View);
        self.nodes.push(Node { key: KeyId::NONE, shape: id, args, offset, stride, data: 0, uses: 0, role, ..parent })
    }

    /// Records the arguments, and describes each in one of `words`.
    #[inline(always)]
    fn inherit(&mut self, mut lineage: Lineage, role: Role, args: &[Expr], words: &mut [u32]) -> Result<Inherited> {
        let (start, mut matrix_colour) = (self.nodes.args.len(), None);
        for (position, (&arg, word)) in args.iter().zip(words).enumerate() {
            let id = self.nodes.resolve(arg)?;
            let Node { shape, base, colour, needs_gradient, is_weight, .. } = self.nodes[id];
            *word = shape.0 << 1 | u32::from(needs_gradient);
            lineage.colour = lineage.colour.max(colour);
            lineage.needs_gradient |= needs_gradient;
            lineage.is_weight &= is_weight;
            if position == 0 && role == Role::Heavy && is_weight {
                matrix_colour = Some(colour);
            }
            self.nodes[base].uses = self.nodes[base].uses.saturating_add(1);
        }
        lineage.colour = matrix_colour.unwrap_or(lineage.colour);
        self.nodes.args.try_extend(args.iter().map(|arg| arg.position() as NodeId))?;
        Ok(Inherited { args: Span::tail_of(&self.nodes.args, start)?, lineage })
    }

    #[inline(always)]
    fn push(&mut self, key: KeyId, shape: ShapeId, role: Role, inherited: Inherited, data: usize) -> Result<Expr> {
        let Inherited { args, lineage: Lineage { colour, needs_gradient, is_weight } } = inherited;
        let stride = if self.shapes[shape].batch() == 1 { 0 } else { self.shapes[shape].element_size() };
        let base = self.nodes.len() as NodeId;
        let (stamp, offset, uses) = (0, 0, 0);
        self.nodes.push(Node {
            stamp,
            key,
            shape,
            args,
            base,
            offset,
            stride,
            data,
            colour,
            uses,
            role,
            needs_gradient,
            is_weight,
        })
    }

    /// Keeps numbers for a node, and returns where they start.
    #[inline]
    pub(super) fn keep_numbers(&mut self, numbers: impl ExactSizeIterator<Item = usize>) -> Result<usize> {
        let start = self.numbers.len();
        self.numbers.try_extend(numbers).map(|()| start)
    }

    #[inline(always)]
    pub(crate) fn mark(&self) -> Mark {
        Mark {
            nodes: self.nodes.len(),
            host: self.host.len(),
            numbers: self.numbers.len(),
            deferred: self.deferred.len(),
        }
    }

    pub(crate) fn truncate(&mut self, mark: Mark) {
        self.nodes.truncate(mark.nodes);
        self.host.truncate(mark.host);
        self.numbers.truncate(mark.numbers);
        self.deferred.truncate(mark.deferred);
        self.drop_customs(mark.nodes);
        self.sent.truncate(mark.nodes);
        self.calls.truncate(self.calls.partition_point(|call| call.end as usize <= mark.nodes));
    }

    /// Takes random numbers from a new stream.
    pub(crate) fn reseed(&mut self) {
        (self.stream, self.draws) = (random::new_stream(), 0);
    }

    /// Drops every node. Returns whether the keys were dropped too.
    pub(crate) fn reset(&mut self) -> bool {
        self.nodes.clear();
        self.truncate(Mark { nodes: 0, host: 0, numbers: 0, deferred: 0 });
        self.slots.clear();
        self.slot_ids.clear();
        self.copied_bytes = 0;
        self.reseed();
        let is_crowded = self.keys.weight().max(self.shapes.len()) > MAX_KEPT_KEYS;
        if is_crowded {
            (self.keys, self.shapes) = Default::default();
        }
        is_crowded
    }
}

#[cold]
fn shapes_of(nodes: &Nodes, shapes: &Shapes, args: Span) -> Result<Vec<Shape>> {
    let mut list = Vec::new();
    list.try_extend(nodes.args[args.range()].iter().map(|&arg| shapes[nodes[arg].shape]))?;
    Ok(list)
}
