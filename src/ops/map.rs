//! Element-wise functions with broadcasting and an optional sum, and fused chains of them.

use std::hash::{Hash, Hasher};
use std::slice::Iter;

use super::layout::Layout;
use super::{Batch, Builder, Cover, Of, Op, Operation};
use crate::backend::{Recorder, Term};
use crate::error::Result;
use crate::graph::{Expr, KeyId, MAX_RANK, Role, Shape};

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
/// `KeyId::NONE` or the same for what was folded in there.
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

    /// Records the function of a key on its operands.
    fn record<'a>(&self, key: KeyId, leaves: &[Term<'a>]) -> Term<'a> {
        let words = if let Op::Fused(_) = self.keys[key].op { self.keys.words(key) } else { &[key.0] };
        self.record_next(&mut words.iter(), &mut leaves.iter())
    }

    fn record_next<'a>(&self, words: &mut Iter<'_, u32>, leaves: &mut Iter<'_, Term<'a>>) -> Term<'a> {
        let Some(key) = words.next().map(|&word| KeyId(word)).filter(|&key| key != KeyId::NONE) else {
            return *leaves.next().expect("a task has an operand for each leaf");
        };
        let Op::Map(map) = self.keys[key].op else { unreachable!("only maps are fused") };
        (map.formula)(&self.keys.words(key).iter().map(|_| self.record_next(words, leaves)).collect::<Vec<_>>())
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
        let (count, graph, key) = (batch.arg_count(), batch.graph, batch.key);
        let layout = Layout::of(batch, self.summed)?;
        let accumulate = layout.repeats(count) || batch.shape().batch() != batch.elements;
        if accumulate {
            batch.fill_outputs(0.0)?;
        }
        let record = |recorder: &Recorder| {
            let leaves: Vec<_> = (0..count).map(|port| recorder.load(port)).collect();
            recorder.store(count, graph.record(key, &leaves));
        };
        batch.emit_program(0, layout.len, record, |batch, port| match port < count {
            true => layout.port(batch, Of::Arg(port), port, false),
            false => layout.port(batch, Of::Output, count, accumulate),
        })
    }

    fn backward(&self, batch: &mut Batch<'_>) -> Result<()> {
        let (count, graph, key) = (batch.arg_count(), batch.graph, batch.key);
        let wanted = (0..count).fold(0u32, |wanted, arg| wanted | u32::from(batch.wants(arg)) << arg);
        if wanted == 0 {
            return Ok(());
        }
        let record = |recorder: &Recorder| {
            let leaves: Vec<_> = (0..count).map(|port| recorder.load(port)).collect();
            let result = graph.record(key, &leaves);
            let gradients = recorder.gradients(&[(result, recorder.load(count + 1))], &leaves);
            for (arg, gradient) in gradients.into_iter().enumerate().filter(|(arg, _)| wanted >> arg & 1 == 1) {
                recorder.store(count + 2 + arg, gradient);
            }
            if self.summed == 0 {
                recorder.load_instead(result, count);
            }
        };
        let layout = Layout::of(batch, self.summed)?;
        let whole = if wanted.is_power_of_two() { Cover::Whole } else { Cover::WholeAmongOthers };
        batch.emit_program(wanted, layout.len, record, |batch, port| match port.checked_sub(count) {
            None => layout.port(batch, Of::Arg(port), port, false),
            Some(0) => layout.port(batch, Of::Output, count, false),
            Some(1) => layout.port(batch, Of::Gradient, count, false),
            Some(later) => {
                let arg = later - 2;
                let accumulate = batch.open_gradient(arg, if layout.repeats(arg) { Cover::Part } else { whole })?;
                layout.port(batch, Of::ArgGradient(arg), arg, accumulate)
            }
        })
    }
}
