//! Element-wise functions with broadcasting and an optional sum, and fused chains of them.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::{Batch, Builder, Cover, Of, Op, Operation};
use crate::backend::{Port, Recorder, Term};
use crate::error::Result;
use crate::graph::{BATCH_AXIS, Expr, KeyId, MAX_RANK, Role, Shape};

/// A function of one value from each argument. Its derivative is worked out from its arithmetic.
pub(super) type Formula = for<'a> fn(&[Term<'a>]) -> Term<'a>;

/// The set of every axis but the batch.
pub(super) const ALL_AXES: u8 = (1 << MAX_RANK) - 1;

#[derive(Clone, Copy)]
pub(crate) struct Map {
    formula: Formula,
    /// A bit for each axis that is summed over.
    summed: u8,
}

impl Map {
    /// Formulas at one address are the same code. The same code at two addresses would only batch less.
    #[inline(always)]
    fn identity(&self) -> (usize, u8) {
        (self.formula as usize, self.summed)
    }
}

impl PartialEq for Map {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Map {}

impl Hash for Map {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// A `Map` with others folded into it. The words of its key are the `Map`'s key and then, for each argument,
/// the key of what was folded in there, or `KeyId::NONE`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Fused {
    summed: u8,
}

impl Builder {
    /// The user's call `name`, which is `formula` on broadcast arguments.
    #[inline]
    pub(super) fn elementwise(&mut self, name: &'static str, args: &[Expr], formula: Formula) -> Result<Expr> {
        self.build(name, args, |b| b.map(args, formula))
    }

    /// `formula` on broadcast arguments.
    #[inline]
    pub(super) fn map(&mut self, args: &[Expr], formula: Formula) -> Result<Expr> {
        self.map_and_sum(args, 0, formula)
    }

    /// The same, summed over the axes whose bits are set, which the result loses.
    pub(super) fn map_and_sum(&mut self, args: &[Expr], summed: u8, formula: Formula) -> Result<Expr> {
        self.node(Map { formula, summed }, args, 0, |op, args| {
            let shape = args.iter().try_fold(Shape::SCALAR, |shape, arg| shape.broadcast(arg))?;
            if op.summed == 0 { Ok(shape) } else { shape.without_axes(op.summed) }
        })
    }

    /// The key of a fused chain, from the words that `Fused` describes.
    #[inline]
    pub(crate) fn fused_key(&mut self, words: &[u32]) -> Result<KeyId> {
        let root = &self.keys[KeyId(words[0])];
        let summed = if let Op::Map(map) = root.op { map.summed } else { 0 };
        let shape = root.shape;
        self.keys.intern(Fused { summed }.into(), 0, words, || Ok(shape))
    }

    /// Records the function of a key, which takes its operands from `leaves` in order.
    fn record<'a>(&self, key: KeyId, leaves: &mut std::slice::Iter<'_, Term<'a>>) -> Term<'a> {
        let words = self.keys.words(key);
        let (root, folded) = match self.keys[key].op {
            Op::Fused(_) => (KeyId(words[0]), Some(&words[1..])),
            _ => (key, None),
        };
        let Op::Map(map) = self.keys[root].op else { unreachable!("only maps are fused") };
        let arg = |position: usize| match folded.map_or(KeyId::NONE, |folded| KeyId(folded[position])) {
            KeyId::NONE => *leaves.next().expect("a task has an operand for each leaf"),
            key => self.record(key, leaves),
        };
        (map.formula)(&(0..self.keys.words(root).len()).map(arg).collect::<Vec<_>>())
    }
}

impl Operation for Map {
    fn role(&self) -> Role {
        if self.summed == 0 { Role::Elementwise } else { Role::Reduction }
    }

    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        Fused { summed: self.summed }.forward(batch)
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        Fused { summed: self.summed }.backward(batch)
    }
}

/// The ports are the arguments and the result; then, backward, the result's gradient and those of the arguments.
impl Operation for Fused {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (layout, count, graph, key) = (Layout::new(batch, self.summed), batch.arg_count(), batch.graph, batch.key);
        let accumulate = layout.repeats(&layout.result) || batch.shape().batch() != batch.elements;
        if accumulate {
            batch.fill_outputs(0.0)?;
        }
        let record = |recorder: &Recorder| {
            let leaves: Vec<_> = (0..count).map(|port| recorder.load(port)).collect();
            recorder.store(count, graph.record(key, &mut leaves.iter()));
        };
        batch.emit_program(0, layout.len, record, |batch, port| match port < count {
            true => layout.port(batch, Of::Arg(port), &batch.arg_shape(port).extents(), false),
            false => layout.port(batch, Of::Output, &layout.result, accumulate),
        })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (layout, count, graph, key) = (Layout::new(batch, self.summed), batch.arg_count(), batch.graph, batch.key);
        let wanted = (0..count).fold(0u32, |wanted, arg| wanted | u32::from(batch.wants(arg)) << arg);
        if wanted == 0 {
            return Ok(());
        }
        let record = |recorder: &Recorder| {
            let leaves: Vec<_> = (0..count).map(|port| recorder.load(port)).collect();
            let result = graph.record(key, &mut leaves.iter());
            let gradients = recorder.gradients(&[(result, recorder.load(count + 1))], &leaves);
            for (arg, gradient) in gradients.into_iter().enumerate().filter(|(arg, _)| wanted >> arg & 1 == 1) {
                recorder.store(count + 2 + arg, gradient);
            }
            if self.summed == 0 {
                recorder.load_instead(result, count);
            }
        };
        let whole = if wanted.is_power_of_two() { Cover::Whole } else { Cover::WholeAmongOthers };
        batch.emit_program(wanted, layout.len, record, |batch, port| match port.checked_sub(count) {
            None => layout.port(batch, Of::Arg(port), &batch.arg_shape(port).extents(), false),
            Some(0) => layout.port(batch, Of::Output, &layout.result, false),
            Some(1) => layout.port(batch, Of::Gradient, &layout.result, false),
            Some(later) => {
                let (arg, extents) = (later - 2, batch.arg_shape(later - 2).extents());
                let accumulate =
                    batch.open_gradient(arg, if layout.repeats(&extents) { Cover::Part } else { whole })?;
                layout.port(batch, Of::ArgGradient(arg), &extents, accumulate)
            }
        })
    }
}

type Extents = [usize; MAX_RANK + 1];

/// Splits the axes in two. Along the inner ones, which make a column, every tensor is either dense or one value.
struct Layout {
    full: Extents,
    /// The result's extents, with the summed axes still in place.
    result: Extents,
    inner_axes: usize,
    len: usize,
}

impl Layout {
    /// Also sets the batch's number of elements, which a sum over the batch would hide.
    fn new(batch: &mut Batch<'_>, summed: u8) -> Self {
        let shapes = || (0..batch.arg_count()).map(|arg| batch.arg_shape(arg));
        let (shape, size) = (batch.shape(), batch.shape().element_size());
        if summed == 0 && shapes().all(|arg| arg.element_size() == size || arg.element_size() == 1) {
            return Self { full: shape.extents(), result: shape.extents(), inner_axes: MAX_RANK, len: size };
        }
        let full: Extents =
            shapes().fold([1; _], |full, arg| std::array::from_fn(|axis| full[axis].max(arg.extents()[axis])));
        let result: Extents = std::array::from_fn(|axis| if summed >> axis & 1 == 1 { 1 } else { full[axis] });
        let dense_along = |axis: usize| {
            shapes().fold(u64::from(result[axis] > 1), |set, arg| set << 1 | u64::from(arg.dim(axis) > 1))
        };
        let mut long_axes = (0..MAX_RANK).filter(|&axis| full[axis] > 1);
        let first = long_axes.next().map(dense_along);
        let inner_axes = long_axes.find(|&axis| Some(dense_along(axis)) != first).unwrap_or(MAX_RANK);
        batch.elements = full[BATCH_AXIS];
        Self { full, result, inner_axes, len: full[..inner_axes].iter().product() }
    }

    /// Whether several columns of a batch element share values of a tensor.
    #[inline]
    fn repeats(&self, extents: &Extents) -> bool {
        (self.inner_axes..MAX_RANK).any(|axis| extents[axis] != self.full[axis])
    }

    #[inline(always)]
    fn port(&self, batch: &mut Batch<'_>, of: Of, extents: &Extents, accumulate: bool) -> Result<Port> {
        let mut step: usize = extents[..self.inner_axes].iter().product();
        let single = step < self.len;
        let mut axes = SmallVec::<[_; MAX_RANK]>::new();
        for (&size, &own) in self.full[..MAX_RANK].iter().zip(extents).skip(self.inner_axes) {
            axes.push((size, if own == 1 { 0 } else { step }));
            step *= own;
        }
        Ok(Port { table: batch.grid(of, &axes)?, single, accumulate })
    }
}
