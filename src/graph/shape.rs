//! Tensor shapes: column-major axes, then the batch.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::error::{Result, ensure};

/// The most axes a tensor can have, not counting the batch.
pub const MAX_RANK: usize = 7;

/// The most values a tensor can hold, batch included.
pub const MAX_SIZE: u64 = 1 << 40;

/// The position at which `Shape::extents` and sets of axes hold the batch.
pub(crate) const BATCH_AXIS: usize = MAX_RANK;

/// The size of each axis, and the number of batch elements. Axes past the rank count as size 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    extents: [u32; MAX_RANK + 1],
    rank: u32,
    element_size: usize,
}

impl Shape {
    /// One value, with no axes.
    pub const SCALAR: Self = Self { extents: [1; MAX_RANK + 1], rank: 0, element_size: 1 };

    /// An unbatched shape.
    pub fn new(dims: &[usize]) -> Result<Self> {
        Self::batched(dims, 1)
    }

    /// A shape with `batch` elements. Every size must be from 1 to 2^32 - 1.
    #[inline]
    pub fn batched(dims: &[usize], batch: usize) -> Result<Self> {
        ensure!(dims.len() <= MAX_RANK, "a tensor has at most {MAX_RANK} axes, not {}", dims.len());
        let mut extents = std::array::from_fn(|axis| dims.get(axis).copied().unwrap_or(1));
        extents[BATCH_AXIS] = batch;
        Self::from_extents(extents, dims.len())
    }

    #[inline]
    pub(crate) fn from_extents(extents: [usize; MAX_RANK + 1], rank: usize) -> Result<Self> {
        let mut element_size = 1usize;
        for &extent in &extents[..MAX_RANK] {
            element_size = element_size.saturating_mul(check_extent(extent)? as usize);
        }
        Self { extents: extents.map(|extent| extent as u32), rank: rank as u32, element_size }
            .with_batch(extents[BATCH_AXIS])
    }

    /// The number of axes, not counting the batch.
    #[inline]
    pub fn rank(&self) -> usize {
        self.rank as usize
    }

    /// The size of an axis: 1 past the rank.
    #[inline]
    pub fn dim(&self, axis: usize) -> usize {
        if axis < MAX_RANK { self.extents[axis] as usize } else { 1 }
    }

    /// The size of each axis up to the rank.
    pub fn dims(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.extents[..self.rank()].iter().map(|&extent| extent as usize)
    }

    /// The size of axis 0.
    #[inline]
    pub fn rows(&self) -> usize {
        self.dim(0)
    }

    /// The size of axis 1.
    #[inline]
    pub fn cols(&self) -> usize {
        self.dim(1)
    }

    /// The number of batch elements.
    #[inline]
    pub fn batch(&self) -> usize {
        self.extents[BATCH_AXIS] as usize
    }

    /// The number of values in one batch element.
    #[inline]
    pub fn element_size(&self) -> usize {
        self.element_size
    }

    /// The number of values in all.
    #[inline]
    pub fn size(&self) -> usize {
        self.element_size * self.batch()
    }

    /// The sizes of all seven axes, then of the batch.
    #[inline]
    pub(crate) fn extents(&self) -> [usize; MAX_RANK + 1] {
        self.extents.map(|extent| extent as usize)
    }

    /// The distance in memory between neighbours along an axis.
    #[inline]
    pub(crate) fn stride(&self, axis: usize) -> usize {
        self.extents[..axis].iter().map(|&extent| extent as usize).product()
    }

    /// How many times everything up to and including `axis` repeats within a batch element.
    #[inline]
    pub(crate) fn repeats_after(&self, axis: usize) -> usize {
        self.extents[axis + 1..MAX_RANK].iter().map(|&extent| extent as usize).product()
    }

    /// The same shape with one axis resized. The rank grows to include that axis.
    #[inline]
    pub(crate) fn with_dim(&self, axis: usize, size: usize) -> Result<Self> {
        ensure!(axis < MAX_RANK, "axis {axis} is past the limit of {MAX_RANK} axes");
        let mut shape = Self { rank: self.rank.max(axis as u32 + 1), ..*self };
        shape.extents[axis] = check_extent(size)?;
        shape.element_size = (self.element_size / self.dim(axis)).saturating_mul(size);
        shape.with_batch(self.batch())
    }

    /// The same axes with another number of batch elements.
    #[inline]
    pub fn with_batch(&self, batch: usize) -> Result<Self> {
        let mut shape = *self;
        shape.extents[BATCH_AXIS] = check_extent(batch)?;
        ensure!(self.element_size.saturating_mul(batch) as u64 <= MAX_SIZE, "a tensor holds at most 2^40 values");
        Ok(shape)
    }

    /// Drops the axes whose bits are set; `BATCH_AXIS` leaves a batch of one. No axis left gives `{1}`.
    pub(crate) fn without_axes(&self, axes: u8) -> Result<Self> {
        let mut extents = [1; MAX_RANK + 1];
        let mut rank = 0;
        for (_, size) in self.dims().enumerate().filter(|(axis, _)| axes >> axis & 1 == 0) {
            extents[rank] = size;
            rank += 1;
        }
        extents[BATCH_AXIS] = if axes >> BATCH_AXIS == 0 { self.batch() } else { 1 };
        Self::from_extents(extents, rank.max(1))
    }

    /// Drops trailing axes of size 1, but not the first.
    pub(crate) fn trimmed(mut self) -> Self {
        while self.rank > 1 && self.dim(self.rank() - 1) == 1 {
            self.rank -= 1;
        }
        self
    }

    /// Whether batch elements of the two shapes have the same sizes, trailing ones aside.
    #[inline]
    pub(crate) fn same_element(&self, other: &Self) -> bool {
        self.extents[..MAX_RANK] == other.extents[..MAX_RANK]
    }

    #[inline]
    pub(crate) fn is_vector(&self) -> bool {
        self.element_size == self.rows()
    }

    /// The shape that both stretch to: along each axis and the batch, sizes must be equal or 1.
    pub(crate) fn broadcast(&self, other: &Self) -> Result<Self> {
        let mut extents = self.extents();
        for (axis, (size, other)) in extents.iter_mut().zip(other.extents()).enumerate().take(MAX_RANK) {
            ensure!(
                *size == other || other.min(*size) == 1,
                "sizes {size} and {other} of axis {axis} do not broadcast"
            );
            *size = other.max(*size);
        }
        extents[BATCH_AXIS] = common_batch([self, other])?;
        Self::from_extents(extents, self.rank().max(other.rank()))
    }

    pub(crate) fn check_axis(&self, axis: usize) -> Result<()> {
        ensure!(axis < self.rank(), "axis {axis} is out of range for rank {}", self.rank);
        Ok(())
    }
}

#[inline(always)]
fn check_extent(extent: usize) -> Result<u32> {
    ensure!((1..=u32::MAX as usize).contains(&extent), "a size must be from 1 to {}, not {extent}", u32::MAX);
    Ok(extent as u32)
}

/// The batch size of a result: the arguments' batch sizes must be equal or 1.
pub(crate) fn common_batch<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> Result<usize> {
    shapes.into_iter().map(Shape::batch).try_fold(1, |common, batch| {
        ensure!(common == batch || common.min(batch) == 1, "batch sizes {common} and {batch} differ");
        Ok(common.max(batch))
    })
}

impl Hash for Shape {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        for pair in self.extents.as_chunks::<2>().0 {
            state.write_u64(u64::from(pair[0]) << 32 | u64::from(pair[1]));
        }
    }
}

/// DyNet's notation: `{3,4}`, or `{3,4X2}` for a batch of two.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (axis, size) in self.dims().enumerate() {
            write!(f, "{}{size}", if axis == 0 { "" } else { "," })?;
        }
        if self.batch() != 1 {
            write!(f, "X{}", self.batch())?;
        }
        f.write_str("}")
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
