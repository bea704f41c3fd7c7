//! Means, higher moments and standard deviations.

use super::Builder;
use super::map::ALL_AXES;
use super::strided::dense_steps;
use super::sums::axis_set;
use crate::error::{Result, ensure};
use crate::graph::{BATCH_AXIS, Expr, MAX_RANK, Shape};

const THE_BATCH: u8 = 1 << BATCH_AXIS;

impl Builder {
    /// The mean of the values of each batch element.
    pub fn mean_elems(&mut self, x: Expr) -> Result<Expr> {
        self.build("mean_elems", &[x], |b| b.moment(x, ALL_AXES, 1, 0))
    }

    /// The mean of the batch elements.
    pub fn mean_batches(&mut self, x: Expr) -> Result<Expr> {
        self.build("mean_batches", &[x], |b| b.moment(x, THE_BATCH, 1, 0))
    }

    /// The mean over some axes, which the result loses, and over the batch if asked.
    /// The sum is divided by `divisor`, or by the number of its terms if that is 0.
    pub fn mean_dim(&mut self, x: Expr, axes: &[u32], over_batch: bool, divisor: u32) -> Result<Expr> {
        self.build("mean_dim", &[x], |b| b.moment(x, axis_set(b.shape_ref(x)?, axes, over_batch)?, 1, divisor))
    }

    /// The mean of the columns.
    pub fn average_cols(&mut self, x: Expr) -> Result<Expr> {
        self.build("average_cols", &[x], |b| b.moment(x, 1 << 1, 1, 0))
    }

    /// `mean_elems` of `x` to the power `order`.
    pub fn moment_elems(&mut self, x: Expr, order: u32) -> Result<Expr> {
        self.build("moment_elems", &[x], |b| b.moment(x, ALL_AXES, order, 0))
    }

    /// `mean_batches` of `x` to the power `order`.
    pub fn moment_batches(&mut self, x: Expr, order: u32) -> Result<Expr> {
        self.build("moment_batches", &[x], |b| b.moment(x, THE_BATCH, order, 0))
    }

    /// `mean_dim` of `x` to the power `order`.
    pub fn moment_dim(&mut self, x: Expr, axes: &[u32], order: u32, over_batch: bool, divisor: u32) -> Result<Expr> {
        self.build("moment_dim", &[x], |b| b.moment(x, axis_set(b.shape_ref(x)?, axes, over_batch)?, order, divisor))
    }

    /// The standard deviation of the values of each batch element. Where it is 0, so is its gradient.
    pub fn std_elems(&mut self, x: Expr) -> Result<Expr> {
        self.build("std_elems", &[x], |b| b.deviation(x, ALL_AXES, 0))
    }

    /// The standard deviation of the batch elements.
    pub fn std_batches(&mut self, x: Expr) -> Result<Expr> {
        self.build("std_batches", &[x], |b| b.deviation(x, THE_BATCH, 0))
    }

    /// The standard deviation over some axes. Both of its means are taken as by `mean_dim`.
    pub fn std_dim(&mut self, x: Expr, axes: &[u32], over_batch: bool, divisor: u32) -> Result<Expr> {
        self.build("std_dim", &[x], |b| b.deviation(x, axis_set(b.shape_ref(x)?, axes, over_batch)?, divisor))
    }

    fn moment(&mut self, x: Expr, axes: u8, order: u32, divisor: u32) -> Result<Expr> {
        // Larger orders would not all be exact as floats, and the sign of a power depends on the last bit.
        ensure!((1..=1 << 24).contains(&order), "the order must be from 1 to 2^24, not {order}");
        let sum = match order {
            1 => self.sum_over(x, axes)?,
            2 => self.map_and_sum(&[x], axes, |x| x[0] * x[0])?,
            3 => self.map_and_sum(&[x], axes, |x| x[0] * x[0] * x[0])?,
            _ => {
                let order = self.number(order as f32)?;
                self.map_and_sum(&[x, order], axes, |x| x[0].pow(x[1]))?
            }
        };
        let divisor = if divisor == 0 { term_count(self.shape_ref(x)?, axes) } else { divisor as usize };
        self.divide_by_scalar(sum, divisor as f32)
    }

    fn deviation(&mut self, x: Expr, axes: u8, divisor: u32) -> Result<Expr> {
        let terms = term_count(self.shape_ref(x)?, axes);
        let divisor = if divisor == 0 { terms } else { divisor as usize };
        let count = self.number(divisor as f32)?;
        let centred = if divisor == terms {
            self.centred(x, axes, count)?
        } else {
            let sum = self.sum_over(x, axes)?;
            let sum = self.with_axes_of(sum, x, axes)?;
            self.map(&[x, sum, count], |x| x[0] - x[1] / x[2])?
        };
        self.root_mean_square(centred, axes, count)
    }

    /// `x` less its mean over `axes`, which hold `count` values. Values are measured from the first of them, so that
    /// equal ones give exact zeros and a large offset costs no accuracy.
    pub(super) fn centred(&mut self, x: Expr, axes: u8, count: Expr) -> Result<Expr> {
        let (shape, fixed) = (self.shape(x)?, self.nobackprop(x)?);
        let collapsed = collapsed(&shape, axes)?;
        let is_prefix =
            (0..MAX_RANK).all(|axis| collapsed.dim(axis) == 1 || collapsed.stride(axis) == shape.stride(axis));
        let first = match is_prefix {
            true => self.view_within_elements(fixed, &collapsed, 0)?,
            false => self.strided(fixed, &collapsed, dense_steps(&shape), [0, 0])?,
        };
        let sum = self.map_and_sum(&[x, first], axes, |x| x[0] - x[1])?;
        let sum = self.with_axes_of(sum, x, axes)?;
        self.map(&[x, first, sum, count], |x| x[0] - x[1] - x[2] / x[3])
    }

    /// Gives a reduction of `x` back the axes that it lost, with size 1, so that it broadcasts against `x`.
    pub(super) fn with_axes_of(&mut self, reduced: Expr, x: Expr, axes: u8) -> Result<Expr> {
        if self.shape_ref(reduced)?.element_size() == 1 {
            return Ok(reduced);
        }
        self.reshape_if_needed(reduced, collapsed(self.shape_ref(x)?, axes)?)
    }
}

/// How many values a reduction over `axes` combines into one.
fn term_count(shape: &Shape, axes: u8) -> usize {
    shape.extents().iter().enumerate().filter(|(axis, _)| axes >> axis & 1 == 1).map(|(_, size)| size).product()
}

/// The same shape with size 1 along `axes`.
fn collapsed(shape: &Shape, axes: u8) -> Result<Shape> {
    let extents = shape.extents();
    Shape::from_extents(std::array::from_fn(|axis| if axes >> axis & 1 == 1 { 1 } else { extents[axis] }), shape.rank())
}
