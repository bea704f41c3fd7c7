//! How the broadcast tensors of an element-wise function are cut into columns.

use smallvec::SmallVec;

use super::{Batch, Of};
use crate::backend::Port;
use crate::error::Result;
use crate::graph::{BATCH_AXIS, MAX_RANK};

type Extents = [usize; MAX_RANK + 1];

/// Splits the axes in two. Along the inner ones, which make a column, every tensor is either dense or one value.
/// Tensors are numbered: the arguments, and then the result.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// The values in a column.
    pub len: usize,
    /// The batch elements, which a sum over the batch would hide.
    elements: usize,
    summed: u8,
    inner_axes: u8,
    /// A bit for each tensor that has one value in a column, and for each whose columns repeat in a batch element.
    singles: u32,
    repeated: u32,
}

impl Layout {
    /// Also sets the batch's number of elements.
    #[inline(always)]
    pub fn of(batch: &mut Batch<'_>, summed: u8) -> Result<Self> {
        let layout = match batch.programs.of(batch.key)?.layout {
            Some(layout) => layout,
            None => {
                let layout = Self::new(batch, summed);
                *batch.programs.of(batch.key)?.layout.insert(layout)
            }
        };
        batch.elements = layout.elements;
        Ok(layout)
    }

    #[cold]
    fn new(batch: &Batch<'_>, summed: u8) -> Self {
        let full = full_extents(batch);
        let tensors = || (0..=batch.arg_count()).map(|tensor| extents_of(batch, tensor, &full, summed));
        let set_of = |has: &dyn Fn(Extents) -> bool| tensors().rev().fold(0, |set, own| set << 1 | u32::from(has(own)));
        let dense_along = |axis: usize| set_of(&|own| own[axis] > 1);
        let mut long_axes = (0..MAX_RANK).filter(|&axis| full[axis] > 1);
        let first = long_axes.next().map(dense_along);
        let inner = long_axes.find(|&axis| Some(dense_along(axis)) != first).unwrap_or(MAX_RANK);
        Self {
            len: full[..inner].iter().product(),
            elements: full[BATCH_AXIS],
            summed,
            inner_axes: inner as u8,
            singles: set_of(&|own| own[..inner] != full[..inner]),
            repeated: set_of(&|own| own[inner..MAX_RANK] != full[inner..MAX_RANK]),
        }
    }

    /// Whether several columns of a batch element share values of a tensor.
    #[inline(always)]
    pub fn repeats(&self, tensor: usize) -> bool {
        self.repeated >> tensor & 1 == 1
    }

    /// The port for the value or gradient `of` a tensor.
    #[inline(always)]
    pub fn port(&self, batch: &mut Batch<'_>, of: Of, tensor: usize, accumulate: bool) -> Result<Port> {
        let table = match usize::from(self.inner_axes) {
            MAX_RANK => batch.table(of)?,
            _ => batch.grid(of, &self.outer_axes(batch, tensor))?,
        };
        Ok(Port { table, single: self.singles >> tensor & 1 == 1, accumulate })
    }

    /// The size of each outer axis, and a tensor's step along it.
    fn outer_axes(&self, batch: &Batch<'_>, tensor: usize) -> SmallVec<(usize, usize), MAX_RANK> {
        let (full, inner) = (full_extents(batch), usize::from(self.inner_axes));
        let own = extents_of(batch, tensor, &full, self.summed);
        let step = |axis: usize| if own[axis] == 1 { 0 } else { own[..axis].iter().product() };
        (inner..MAX_RANK).filter(|&axis| full[axis] > 1).map(|axis| (full[axis], step(axis))).collect()
    }
}

/// What the arguments broadcast to.
fn full_extents(batch: &Batch<'_>) -> Extents {
    let all = (0..batch.arg_count()).map(|arg| batch.arg_shape(arg).extents());
    all.fold([1; _], |full, own| std::array::from_fn(|axis| full[axis].max(own[axis])))
}

/// The result has its summed axes still in place.
fn extents_of(batch: &Batch<'_>, tensor: usize, full: &Extents, summed: u8) -> Extents {
    if tensor < batch.arg_count() {
        return batch.arg_shape(tensor).extents();
    }
    std::array::from_fn(|axis| if summed >> axis & 1 == 1 { 1 } else { full[axis] })
}
