//! Random tensors, noise and dropout. Each full forward pass draws them anew.

use super::{Batch, Builder, Of, Operation};
use crate::backend::{Command, Distribution, check_probability};
use crate::error::Result;
use crate::graph::{Expr, Shape};
use crate::random::bits;

/// Its numbers are its draw, and the bits of the distribution's two settings.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Random {
    Uniform,
    Normal,
    Bernoulli,
    Gumbel,
}

impl Random {
    fn distribution(self, [a, b]: [f32; 2]) -> Distribution {
        match self {
            Self::Uniform => Distribution::Uniform { low: a, high: b },
            Self::Normal => Distribution::Normal { mean: a, deviation: b },
            Self::Bernoulli => Distribution::Bernoulli { p: a, scale: b },
            Self::Gumbel => Distribution::Gumbel { location: a, scale: b },
        }
    }
}

impl Builder {
    /// Samples of a normal distribution.
    pub fn random_normal(&mut self, shape: Shape, mean: f32, deviation: f32) -> Result<Expr> {
        self.random("random_normal", Random::Normal, &shape, [mean, deviation])
    }

    /// Samples spread evenly from `low` to `high`.
    pub fn random_uniform(&mut self, shape: Shape, low: f32, high: f32) -> Result<Expr> {
        self.random("random_uniform", Random::Uniform, &shape, [low, high])
    }

    /// Samples that are `scale` with probability `p`, and otherwise 0.
    pub fn random_bernoulli(&mut self, shape: Shape, p: f32, scale: f32) -> Result<Expr> {
        self.random("random_bernoulli", Random::Bernoulli, &shape, [p, scale])
    }

    /// Samples of a Gumbel distribution: `location - scale * log(-log(u))`, for `u` spread evenly from 0 to 1.
    pub fn random_gumbel(&mut self, shape: Shape, location: f32, scale: f32) -> Result<Expr> {
        self.random("random_gumbel", Random::Gumbel, &shape, [location, scale])
    }

    /// `x` plus normal noise.
    pub fn noise(&mut self, x: Expr, deviation: f32) -> Result<Expr> {
        self.build("noise", &[x], |b| {
            let noise = b.random_normal(b.shape(x)?, 0.0, deviation)?;
            b.add(x, noise)
        })
    }

    /// Zeroes each value with probability `rate`, and divides the rest by `1 - rate`.
    pub fn dropout(&mut self, x: Expr, rate: f32) -> Result<Expr> {
        self.build("dropout", &[x], |b| b.drop_by_mask(x, b.shape(x)?, rate))
    }

    /// `dropout` of whole lines of values: one draw serves every position along `axis`.
    pub fn dropout_dim(&mut self, x: Expr, axis: usize, rate: f32) -> Result<Expr> {
        self.build("dropout_dim", &[x], |b| {
            let shape = b.shape(x)?;
            shape.check_axis(axis)?;
            b.drop_by_mask(x, shape.with_dim(axis, 1)?, rate)
        })
    }

    /// `dropout` of whole batch elements.
    pub fn dropout_batch(&mut self, x: Expr, rate: f32) -> Result<Expr> {
        self.build("dropout_batch", &[x], |b| b.drop_by_mask(x, Shape::SCALAR.with_batch(b.shape(x)?.batch())?, rate))
    }

    /// `dropout` of the whole tensor, with one draw for all its batch elements.
    pub fn block_dropout(&mut self, x: Expr, rate: f32) -> Result<Expr> {
        self.build("block_dropout", &[x], |b| b.drop_by_mask(x, Shape::SCALAR, rate))
    }

    fn drop_by_mask(&mut self, x: Expr, mask: Shape, rate: f32) -> Result<Expr> {
        if rate == 0.0 {
            return self.view_within_elements(x, &self.shape(x)?, 0);
        }
        let mask = self.dropout_mask(mask, rate)?;
        // A dropped infinity becomes 0, which a plain product would not give.
        self.map(&[x, mask], |x| x[1].select(x[0] * x[1], x[1]))
    }

    /// What `dropout` multiplies by.
    pub(crate) fn dropout_mask(&mut self, shape: Shape, rate: f32) -> Result<Expr> {
        check_probability(rate)?;
        self.random_bernoulli(shape, 1.0 - rate, if rate < 1.0 { 1.0 / (1.0 - rate) } else { 0.0 })
    }

    fn random(&mut self, name: &'static str, op: Random, shape: &Shape, settings: [f32; 2]) -> Result<Expr> {
        self.build(name, &[], |b| {
            op.distribution(settings).check()?;
            b.draws += 1;
            let [first, second] = settings.map(|setting| setting.to_bits() as usize);
            let numbers = b.keep_numbers([b.draws, first, second].into_iter())?;
            b.node_of_shape(op, &[], numbers, shape)
        })
    }
}

impl Operation for Random {
    fn forward(&self, batch: &mut Batch<'_>) -> Result<()> {
        for &task in batch.tasks {
            let numbers = &batch.graph.numbers[batch.graph.nodes[task.node].data..];
            batch.emit(Command::Random {
                at: batch.place(Of::Output, task).at,
                len: batch.shape().size(),
                key: bits(batch.graph.stream, numbers[0] as u64),
                distribution: self.distribution([1, 2].map(|setting| f32::from_bits(numbers[setting] as u32))),
            })?;
        }
        Ok(())
    }
}
