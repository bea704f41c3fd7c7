//! Shapes.

use std::ffi::c_char;
use std::fmt;

use crate::arguments::{list, put, put_text, truth};
use crate::define::{DYNET_C_BOOL, DYNET_C_STATUS};
use crate::handles::{change, create, delete, get, object};
use crate::status::{Result, ensure, status};
use crate::sys::{DY_MAX_RANK, dy_shape};

/// A shape: up to 7 axes, and a number of batch elements.
#[derive(Clone, Copy)]
pub struct dynetDim(pub(crate) dy_shape);
pub type dynetDim_t = dynetDim;
object!(dynetDim, Dim);

impl dynetDim {
    pub(crate) fn new(sizes: &[u32], batch: u32) -> Result<Self> {
        let mut dim = Self(dy_shape { dims: [1; DY_MAX_RANK], rank: 0, batch }).resized(sizes.len())?;
        dim.0.dims[..sizes.len()].copy_from_slice(sizes);
        Ok(dim)
    }

    pub(crate) fn sizes(&self) -> &[u32] {
        &self.0.dims[..self.0.rank as usize]
    }

    pub(crate) fn axis(&self, axis: u32) -> u32 {
        self.sizes().get(axis as usize).copied().unwrap_or(1)
    }

    /// The number of values in all batch elements. It saturates.
    pub(crate) fn count(&self) -> usize {
        self.element_count().saturating_mul(self.0.batch as usize)
    }

    fn element_count(&self) -> usize {
        self.sizes().iter().fold(1, |count, &size| count.saturating_mul(size as usize))
    }

    pub(crate) fn resized(mut self, rank: usize) -> Result<Self> {
        ensure!(rank <= DY_MAX_RANK, "a Dim has at most {DY_MAX_RANK} axes, not {rank}");
        self.0.dims[self.0.rank as usize..].fill(1);
        self.0.rank = rank as u32;
        Ok(self)
    }

    fn truncated(self) -> Result<Self> {
        let ones = self.sizes().iter().skip(1).rev().take_while(|&&size| size == 1).count();
        self.resized(self.sizes().len() - ones)
    }

    fn transposed(self) -> Result<Self> {
        ensure!(matches!(self.0.rank, 1 | 2), "only a Dim with one or two axes can be transposed, unlike {self}");
        Self::new(&[self.axis(1), self.axis(0)], self.0.batch)
    }

    fn set_axis(&mut self, axis: u32, size: u32) -> Result<()> {
        ensure!(size != 0 && (axis < self.0.rank || size == 1), "axis {axis} of {self} cannot have size {size}");
        if axis < self.0.rank {
            self.0.dims[axis as usize] = size;
        }
        Ok(())
    }
}

impl PartialEq for dynetDim {
    fn eq(&self, other: &Self) -> bool {
        (self.sizes(), self.0.batch) == (other.sizes(), other.0.batch)
    }
}

impl fmt::Display for dynetDim {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sizes = self.sizes().iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        if self.0.batch == 1 { write!(f, "{{{sizes}}}") } else { write!(f, "{{{sizes}X{}}}", self.0.batch) }
    }
}

unsafe fn measure<N: TryInto<u32>>(dim: *const dynetDim, to: *mut u32, of: impl Fn(dynetDim) -> N) -> DYNET_C_STATUS {
    status(|| put(to, || of(get(dim)?).try_into().map_err(|_| "the size does not fit in 32 bits".into())))
}

/// Makes a shape with no axes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateDim(newobj: *mut *mut dynetDim_t) -> DYNET_C_STATUS {
    create(newobj, || dynetDim::new(&[], 1))
}

/// Makes an unbatched shape from `n` sizes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateDimWithDimensions(
    dims: *const u32,
    n: usize,
    newobj: *mut *mut dynetDim_t,
) -> DYNET_C_STATUS {
    create(newobj, || dynetDim::new(list(dims, n)?, 1))
}

/// Makes a shape from `n` sizes and a number of batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateDimWithDimensionsAndBatch(
    dims: *const u32,
    n: usize,
    batch: u32,
    newobj: *mut *mut dynetDim_t,
) -> DYNET_C_STATUS {
    create(newobj, || dynetDim::new(list(dims, n)?, batch))
}

/// Makes a copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCloneDim(src: *const dynetDim_t, newobj: *mut *mut dynetDim_t) -> DYNET_C_STATUS {
    create(newobj, || get(src))
}

/// Deletes a shape.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteDim(dim: *mut dynetDim_t) -> DYNET_C_STATUS {
    delete(dim)
}

/// Gives the number of values in all batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetDimTotalSize(dim: *const dynetDim_t, retval: *mut u32) -> DYNET_C_STATUS {
    measure(dim, retval, |dim| dim.count())
}

/// Gives the number of values in one batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetDimBatchSize(dim: *const dynetDim_t, retval: *mut u32) -> DYNET_C_STATUS {
    measure(dim, retval, |dim| dim.element_count())
}

/// Gives the sum of the axes' sizes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSumDimDimensions(dim: *const dynetDim_t, retval: *mut u32) -> DYNET_C_STATUS {
    measure(dim, retval, |dim| dim.sizes().iter().copied().map(u64::from).sum::<u64>())
}

/// Makes a copy without trailing axes of size 1, though never without the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetTruncateDim(dim: *const dynetDim_t, new_dim: *mut *mut dynetDim_t) -> DYNET_C_STATUS {
    create(new_dim, || get(dim)?.truncated())
}

/// Sets the number of axes. New ones have size 1.
#[unsafe(no_mangle)]
pub extern "C" fn dynetResizeDim(dim: *mut dynetDim_t, i: u32) -> DYNET_C_STATUS {
    status(|| change(dim, |dim| dim.resized(i as usize).map(|resized| *dim = resized)))
}

/// Gives the number of axes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetDimNDimensions(dim: *const dynetDim_t, retval: *mut u32) -> DYNET_C_STATUS {
    measure(dim, retval, |dim| dim.0.rank)
}

/// Gives the size of axis 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetDimRows(dim: *const dynetDim_t, retval: *mut u32) -> DYNET_C_STATUS {
    measure(dim, retval, |dim| dim.axis(0))
}

/// Gives the size of axis 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetDimCols(dim: *const dynetDim_t, retval: *mut u32) -> DYNET_C_STATUS {
    measure(dim, retval, |dim| dim.axis(1))
}

/// Gives the number of batch elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetDimBatchElems(dim: *const dynetDim_t, retval: *mut u32) -> DYNET_C_STATUS {
    measure(dim, retval, |dim| dim.0.batch)
}

/// Gives the size of axis `i`, which is 1 past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetDimDimensionSize(dim: *const dynetDim_t, i: u32, retval: *mut u32) -> DYNET_C_STATUS {
    measure(dim, retval, |dim| dim.axis(i))
}

/// Sets the size of axis `i` to `s`.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetDimDimensionSize(dim: *mut dynetDim_t, i: u32, s: u32) -> DYNET_C_STATUS {
    status(|| change(dim, |dim| dim.set_axis(i, s)))
}

/// Makes a copy of a vector's or a matrix's shape with rows and columns exchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetTransposeDim(dim: *const dynetDim_t, new_dim: *mut *mut dynetDim_t) -> DYNET_C_STATUS {
    create(new_dim, || get(dim)?.transposed())
}

/// Gives whether the axes and the batch are the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetIsDimEqualTo(
    dim: *const dynetDim_t,
    other: *const dynetDim_t,
    retval: *mut DYNET_C_BOOL,
) -> DYNET_C_STATUS {
    status(|| put(retval, || Ok(truth(get(dim)? == get(other)?))))
}

/// Gives whether they differ.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetIsNotDimEqualTo(
    dim: *const dynetDim_t,
    other: *const dynetDim_t,
    retval: *mut DYNET_C_BOOL,
) -> DYNET_C_STATUS {
    status(|| put(retval, || Ok(truth(get(dim)? != get(other)?))))
}

/// Gives text such as `{3,4}`, or `{3,4X8}` for a batch of 8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetRepresentDimAsString(
    dim: *const dynetDim_t,
    retval: *mut c_char,
    size: *mut usize,
) -> DYNET_C_STATUS {
    status(|| put_text(&get(dim)?.to_string(), retval, size))
}
