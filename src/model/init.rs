//! The initial values of parameters.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use ndarray::{aview_mut1, aview1};

use crate::backend::{Command, Device, Distribution};
use crate::error::{Result, ensure};
use crate::fallible::TryGrow;
use crate::files::{Lines, parse_number};
use crate::graph::Shape;
use crate::random;
use crate::weights::{DecayRate, Parameter, Store};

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
    /// The identity matrix.
    Identity,
    /// Saxe's: a random matrix with orthonormal columns, or rows if it is wide, times this gain.
    Orthogonal(f32),
    /// The numbers in a text file, column-major, with any spaces and line breaks between them.
    File(&'a Path),
}

impl Default for Init<'_> {
    fn default() -> Self {
        Self::Glorot(1.0)
    }
}

impl Parameter {
    /// Starts the values again. A graph that has read the old ones keeps seeing them, and a failure changes nothing.
    pub fn initialize(&self, init: Init<'_>) -> Result<()> {
        let start =
            init.prepare_for(self).map_err(|error| error.during(format_args!("initialize({})", self.shape())))?;
        let _values = self.0.store.write()?;
        self.begin_change()?;
        start.write(self)
    }
}

/// Initial values that have been checked against a shape.
pub(super) enum Prepared<'a> {
    Constant(f32),
    Random(Distribution),
    Values(Cow<'a, [f32]>),
}

impl<'a> Init<'a> {
    /// Fills the host's memory as a parameter of `shape` would start. With `is_table`, the last axis counts rows.
    pub fn fill(self, shape: Shape, is_table: bool, values: &mut [f32]) -> Result<()> {
        self.try_fill(shape, is_table, values).map_err(|error| error.during(format_args!("initialize({shape})")))
    }

    fn try_fill(self, shape: Shape, is_table: bool, values: &mut [f32]) -> Result<()> {
        ensure!(values.len() == shape.size(), "it takes {} values, not {}", shape.size(), values.len());
        match self.prepare(shape, is_table)? {
            Prepared::Constant(value) => values.fill(value),
            Prepared::Values(known) => values.copy_from_slice(&known),
            random @ Prepared::Random(_) => {
                let (store, flat) =
                    (Arc::new(Store::new(Device::cpu()?)), Shape::new(&[shape.element_size(), shape.batch()])?);
                let drawn = Parameter::new(&store, &DecayRate::new(None), String::new(), flat, None)?;
                random.write(&drawn)?;
                drawn.download(0, values)?;
            }
        }
        Ok(())
    }

    pub(super) fn prepare_for(self, parameter: &Parameter) -> Result<Prepared<'a>> {
        self.prepare(parameter.shape(), parameter.rows().is_some())
    }

    fn prepare(self, shape: Shape, is_table: bool) -> Result<Prepared<'a>> {
        let values = match self {
            Self::Constant(value) => return Ok(Prepared::Constant(value)),
            Self::Glorot(gain) => {
                let bound = gain.abs() * glorot_bound(&shape, shape.rank().saturating_sub(is_table.into()));
                return Self::Uniform(-bound, bound).prepare(shape, is_table);
            }
            Self::Uniform(low, high) => return Distribution::Uniform { low, high }.check().map(Prepared::Random),
            Self::Normal(mean, deviation) => {
                return Distribution::Normal { mean, deviation }.check().map(Prepared::Random);
            }
            Self::Values(values) => Cow::Borrowed(values),
            Self::Identity => identity(shape)?.into(),
            Self::Orthogonal(gain) => orthogonal(shape, gain)?.into(),
            Self::File(path) => read_numbers(path, shape.size())?.into(),
        };
        ensure!(values.len() == shape.size(), "it takes {} values, not {}", shape.size(), values.len());
        Ok(Prepared::Values(values))
    }
}

impl Prepared<'_> {
    /// Needs `begin_change`, unless no one else can reach the parameter yet.
    pub(super) fn write(self, parameter: &Parameter) -> Result<()> {
        let (at, len) = (parameter.0.values(), parameter.shape().size());
        match self {
            Self::Constant(value) => parameter.run(&[Command::Fill { at, len, value }], &[]),
            Self::Random(distribution) => {
                parameter.run(&[Command::Random { at, len, key: random::new_stream(), distribution }], &[])
            }
            Self::Values(values) => parameter.upload(0, &values),
        }
    }
}

/// For the first `rank` axes of a shape.
fn glorot_bound(shape: &Shape, rank: usize) -> f32 {
    let variance = match rank {
        0 => 1.0,
        // A convolution's filter: a window, then the channels in and out.
        4 => 2.0 / (shape.dim(0) * shape.dim(1) * (shape.dim(2) + shape.dim(3))) as f32,
        _ => rank as f32 / shape.dims().take(rank).sum::<usize>() as f32,
    };
    (3.0 * variance).sqrt()
}

fn read_numbers(path: &Path, count: usize) -> Result<Vec<f32>> {
    let (mut lines, mut word, mut values) = (Lines::open(path)?, Vec::new(), Vec::new());
    while lines.read_word(&mut word)? {
        values.try_push(parse_number(&word).map_err(|cause| lines.error(cause))?)?;
        if values.len() > count {
            return Err(lines.error(format_args!("expected {count} numbers, found more")));
        }
    }
    if values.len() < count {
        return Err(lines.error(format_args!("expected {count} numbers, found {}", values.len())));
    }
    Ok(values)
}

fn identity(shape: Shape) -> Result<Vec<f32>> {
    let (side, mut values) = (shape.rows(), Vec::new());
    ensure!(shape.cols() == side && shape.size() == side * side, "only a square matrix can be the identity");
    values.try_resize(shape.size(), 0.0)?;
    values.iter_mut().step_by(side + 1).for_each(|value| *value = 1.0);
    Ok(values)
}

/// Gram and Schmidt's process on normal vectors, which makes every orthogonal matrix equally likely.
fn orthogonal(shape: Shape, gain: f32) -> Result<Vec<f32>> {
    let (rows, cols) = (shape.rows(), shape.cols());
    ensure!(shape.size() == rows * cols, "only a matrix can be orthogonal");
    ensure!(gain.is_finite(), "the gain must be finite, not {gain}");
    let (len, mut values, mut basis) = (rows.max(cols), Vec::new(), Vec::<f64>::new());
    values.try_resize(shape.size(), 0.0)?;
    basis.try_reserve_exact(shape.size())?;
    while basis.len() < shape.size() {
        Init::Normal(0.0, 1.0).try_fill(Shape::new(&[len])?, false, &mut values[..len])?;
        let known = basis.len();
        basis.extend(values[..len].iter().copied().map(f64::from));
        let (earlier, next) = basis.split_at_mut(known);
        let mut next = aview_mut1(next);
        for unit in earlier.chunks_exact(len).map(aview1) {
            let along = next.dot(&unit);
            next.scaled_add(-along, &unit);
        }
        match next.dot(&next).sqrt() {
            // Too little of it is new to give a direction.
            ..1e-6 => basis.truncate(known),
            norm => next /= norm,
        }
    }
    for (position, value) in values.iter_mut().enumerate() {
        let source = if rows >= cols { position } else { position % rows * len + position / rows };
        *value = gain * basis[source] as f32;
    }
    Ok(values)
}
