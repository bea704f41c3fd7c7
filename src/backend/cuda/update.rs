//! A trainer's step. Its rule is recorded as an element-wise program, so the GPU has no copy of the arithmetic.

use super::encode::{Encoder, Teams};
use super::map::record;
use super::phases::Access::{Read, Write};
use super::script::job;
use super::source::TOGETHER;
use crate::backend::rule::{Real, Sweep};
use crate::backend::{
    Addr, Arena, CommandList, Decay, MAX_MOMENTS, Port, Program, Recorder, Rule, Scaling, Term, Update, UpdateSpan,
};
use crate::error::Result;
use crate::fallible::TryGrow;

/// The ports of a step. The moments follow.
const WEIGHTS: usize = 0;
const GRADIENTS: usize = 1;
const PREVIOUS: usize = 2;
const MOMENTS: usize = 3;

impl Real for Term<'_> {
    fn constant(self, value: f32) -> Self {
        Term::constant(self, value)
    }

    fn sqrt(self) -> Self {
        Term::sqrt(self)
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }

    fn larger(self, other: Self) -> Self {
        self.at_most(other).select(other, self)
    }

    fn flushed(self) -> Self {
        self * self.constant(f32::MIN_POSITIVE).at_most(self.abs())
    }
}

/// What the program for a span depends on.
#[derive(Clone, Copy, PartialEq)]
struct Variant {
    decay: Decay,
    keeps_previous: bool,
}

impl Variant {
    fn of(span: &UpdateSpan) -> Self {
        Self { decay: span.decay, keeps_previous: !span.previous.is_null() }
    }
}

struct Recording<'a> {
    recorder: &'a Recorder,
    update: Update,
    variant: Variant,
}

impl<'a> Sweep<Term<'a>> for Recording<'a> {
    fn run<const COUNT: usize>(self, step: impl Copy + Fn(Term<'a>, &mut [Term<'a>; COUNT]) -> (Term<'a>, f32)) {
        let Self { recorder, update, variant: Variant { decay, keeps_previous } } = self;
        let (weight, mut moments) = (recorder.load(WEIGHTS), std::array::from_fn(|i| recorder.load(MOMENTS + i)));
        let step = step(recorder.load(GRADIENTS) * update.gradient_scale, &mut moments);
        (0..COUNT).for_each(|i| recorder.store(MOMENTS + i, moments[i]));
        recorder.store(GRADIENTS, recorder.constant(0.0));
        if keeps_previous {
            recorder.store(PREVIOUS, weight);
        }
        if !matches!(update.rule, Rule::Exponentiated { .. }) {
            recorder.store(WEIGHTS, if decay.is_none() { weight + step.0 * step.1 } else { decay.apply(weight, step) });
        }
    }
}

impl Encoder<'_> {
    pub fn update(&mut self, update: Update, spans: &[UpdateSpan]) -> Result<()> {
        let (mut programs, mut list) = (Vec::<(Variant, Program)>::new(), CommandList::default());
        for spans in spans.chunk_by(|a, b| a.len == b.len && Variant::of(a) == Variant::of(b)) {
            let (variant, len) = (Variant::of(&spans[0]), spans[0].len);
            let known = programs.iter().position(|(known, _)| *known == variant).unwrap_or(programs.len());
            if known == programs.len() {
                let program = record(|recorder| update.rule.run(Recording { recorder, update, variant }));
                programs.try_push((variant, program))?;
            }
            list.clear();
            for port in 0..MOMENTS + MAX_MOMENTS {
                let table = list.table(spans.iter().map(|span| match port {
                    WEIGHTS => span.weights,
                    GRADIENTS => span.gradients,
                    PREVIOUS => span.previous,
                    _ => span.moments[port - MOMENTS],
                }))?;
                list.ports.try_push(Port { table, ..Port::default() })?;
            }
            self.map_over(&programs[known].1, &list, spans.len(), len)?;
            if let Rule::Exponentiated { .. } = update.rule {
                let Teams { width, blocks } = self.teams(spans.len(), len);
                let mut table = |port: usize, access| {
                    self.queue.script.table(&list.tables[list.ports[port].table.range()], len, access)
                };
                let [weights, steps] = [table(WEIGHTS, Write)?, table(MOMENTS, Read)?];
                job!(
                    self,
                    Exponentiate,
                    blocks,
                    [width, spans.len(), len, weights, steps, 1.0 - variant.decay.of_weight]
                )?;
            }
        }
        Ok(())
    }

    pub fn scale(&mut self, runs: &[Scaling]) -> Result<()> {
        let program = record(|recorder| recorder.store(0, (recorder.load(0) * recorder.load(1)).flushed()));
        let (mut factors, mut list) = (Vec::new(), CommandList::default());
        factors.try_extend(runs.iter().map(|run| run.factor))?;
        let mut factor = self.stage(&factors)?;
        for runs in runs.chunk_by(|a, b| a.len == b.len) {
            list.clear();
            let tables = [list.table(runs.iter().map(|run| run.at))?, list.run_of(factor, runs.len(), 1)?];
            list.ports.try_extend((0..2).map(|port| Port {
                table: tables[port],
                single: port == 1,
                accumulate: false,
            }))?;
            self.map_over(&program, &list, runs.len(), runs[0].len)?;
            factor = factor.plus(runs.len());
        }
        Ok(())
    }

    /// Returns where the parts of the sum will be, as doubles, and how many there are.
    pub fn squared_norm(&mut self, spans: &[UpdateSpan]) -> Result<(Addr, usize)> {
        const FLOATS: usize = size_of::<f64>() / size_of::<f32>();
        let groups = || spans.chunk_by(|a, b| a.len == b.len);
        let blocks =
            |this: &Self, spans: &[UpdateSpan]| this.blocks_for((spans.len() * spans[0].len).div_ceil(4 * TOGETHER));
        let count: usize = groups().map(|spans| blocks(self, spans)).sum();
        let sums = self.scratch.allocate((count * FLOATS).max(Arena::LINE))?;
        let mut next = sums;
        for spans in groups() {
            let (blocks, len) = (blocks(self, spans), spans[0].len);
            let values = self.with_table(spans.iter().map(|span| span.gradients), |this, table| {
                this.queue.script.table(table, len, Read)
            })?;
            job!(
                self,
                SquaredNorm,
                blocks,
                [spans.len(), len, values, self.queue.script.span(next, blocks * FLOATS, Write)?]
            )?;
            next = next.plus(blocks * FLOATS);
        }
        Ok((sums, count))
    }
}
