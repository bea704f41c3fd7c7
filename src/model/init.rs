//! The initial values of parameters.

use crate::backend::{Command, Distribution};
use crate::error::{Result, ensure};
use crate::graph::Shape;
use crate::random;
use crate::weights::Parameter;

/// How a parameter starts.
#[derive(Clone, Copy, Debug)]
pub enum Init<'a> {
    /// Glorot's uniform range times this gain. A table's number of rows does not count.
    Glorot(f32),
    /// Spread evenly from the first value to the second.
    Uniform(f32, f32),
    /// Normal, with this mean and standard deviation.
    Normal(f32, f32),
    /// The same value everywhere.
    Constant(f32),
    /// These values, column-major.
    Values(&'a [f32]),
}

impl Default for Init<'_> {
    fn default() -> Self {
        Self::Glorot(1.0)
    }
}

impl Init<'_> {
    /// Fills a parameter that no one else can reach yet.
    pub(super) fn fill_unshared(self, parameter: &Parameter) -> Result<()> {
        let (at, len) = (parameter.0.values(), parameter.shape().size());
        let distribution = match self {
            Self::Constant(value) => return parameter.run(&[Command::Fill { at, len, value }], &[]),
            Self::Values(values) => {
                ensure!(values.len() == len, "it takes {len} values, not {}", values.len());
                return parameter.upload(0, values);
            }
            Self::Glorot(gain) => {
                let bound = gain.abs() * glorot_bound(&parameter.row_shape().unwrap_or(parameter.shape()));
                Distribution::Uniform { low: -bound, high: bound }
            }
            Self::Uniform(low, high) => Distribution::Uniform { low, high },
            Self::Normal(mean, deviation) => Distribution::Normal { mean, deviation },
        };
        parameter
            .run(&[Command::Random { at, len, key: random::new_stream(), distribution: distribution.check()? }], &[])
    }
}

fn glorot_bound(shape: &Shape) -> f32 {
    let variance = match shape.rank() {
        0 => 1.0,
        // A convolution's filter: a window, then the channels in and out.
        4 => 2.0 / (shape.dim(0) * shape.dim(1) * (shape.dim(2) + shape.dim(3))) as f32,
        rank => rank as f32 / shape.dims().sum::<usize>() as f32,
    };
    (3.0 * variance).sqrt()
}
