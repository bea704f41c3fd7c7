//! Checks and converts what C passes.

use std::ffi::{CStr, c_char};
use std::{any, slice};

use crate::error::{Error, Result, ensure};
use crate::fallible::check_headroom;
use crate::graph::{BATCH_AXIS, Expr, MAX_RANK, Shape};
use crate::ops::Indices;

/// The most axes that a tensor can have, not counting the batch.
pub const DY_MAX_RANK: usize = 7;
const _: () = assert!(DY_MAX_RANK == MAX_RANK);

/// The shape of a tensor. Values are column-major, with the batch last. Every size is at least 1, and a tensor holds
/// at most 2^40 values. In C, `dy_shape matrix = {{3, 4}, 2, 1};` is 3 rows by 4 columns, unbatched.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct dy_shape {
    /// The size of each axis. Only the first `rank` are read.
    pub dims: [u32; DY_MAX_RANK],
    /// The number of axes.
    pub rank: u32,
    /// The number of batch elements.
    pub batch: u32,
}

impl From<Shape> for dy_shape {
    fn from(shape: Shape) -> Self {
        let dims = std::array::from_fn(|axis| shape.dim(axis) as u32);
        Self { dims, rank: shape.rank() as u32, batch: shape.batch() as u32 }
    }
}

#[inline]
pub(super) unsafe fn to_shape(shape: *const dy_shape) -> Result<Shape> {
    ensure!(!shape.is_null(), "the shape is a null pointer");
    // Sizes past the rank may never have been written.
    let rank = (*shape).rank as usize;
    ensure!(rank <= MAX_RANK, "a tensor has at most {MAX_RANK} axes, not {rank}");
    let mut extents = std::array::from_fn(|axis| if axis < rank { (*shape).dims[axis] as usize } else { 1 });
    extents[BATCH_AXIS] = (*shape).batch as usize;
    Shape::from_extents(extents, rank)
}

#[cold]
fn null<T>() -> Error {
    let name = any::type_name::<T>();
    Error::invalid(format_args!("a pointer to {} is null", name.rsplit("::").next().unwrap_or(name)))
}

#[inline(always)]
pub(super) unsafe fn required<'a, T>(pointer: *const T) -> Result<&'a T> {
    pointer.as_ref().ok_or_else(null::<T>)
}

/// Stores a result through the caller's pointer. `make` runs only if that is not null.
#[inline(always)]
pub(super) unsafe fn put<T>(out: *mut T, make: impl FnOnce() -> Result<T>) -> Result<()> {
    ensure!(!out.is_null(), "the pointer for the result is null");
    make().map(|value| out.write(value))
}

/// The same for a new handle, which the caller may keep any number of.
pub(super) unsafe fn put_handle<T>(out: *mut *mut T, make: impl FnOnce() -> Result<*mut T>) -> Result<()> {
    put(out, || check_headroom().and_then(|()| make()))
}

#[inline(always)]
fn check_list<T>(pointer: *const T, count: usize) -> Result<()> {
    ensure!(!pointer.is_null(), "a list of {count} values is a null pointer");
    ensure!(count <= isize::MAX as usize / size_of::<T>(), "a list cannot hold {count} values");
    Ok(())
}

/// An empty list may be null.
#[inline(always)]
pub(super) unsafe fn list<'a, T>(pointer: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 { Ok(&[]) } else { check_list(pointer, count).map(|()| slice::from_raw_parts(pointer, count)) }
}

#[inline(always)]
pub(super) unsafe fn list_mut<'a, T>(pointer: *mut T, count: usize) -> Result<&'a mut [T]> {
    if count == 0 {
        Ok(&mut [])
    } else {
        check_list(pointer, count).map(|()| slice::from_raw_parts_mut(pointer, count))
    }
}

/// Null stands for indices that come later.
#[inline(always)]
pub(super) unsafe fn to_indices<'a>(pointer: *const u32, count: usize) -> Result<Indices<'a>> {
    if pointer.is_null() { Ok(Indices::Deferred(count)) } else { list(pointer, count).map(Indices::Fixed) }
}

/// The null expression stands for an argument that is left out.
pub(super) fn optional(expr: Expr) -> Option<Expr> {
    (expr != Expr::default()).then_some(expr)
}

/// Null stands for empty text.
pub(super) unsafe fn text<'a>(pointer: *const c_char) -> Result<&'a str> {
    if pointer.is_null() {
        Ok("")
    } else {
        CStr::from_ptr(pointer).to_str().map_err(|_| Error::invalid("the text is not UTF-8"))
    }
}

/// The option at a position that C passed as the value of an enum.
pub(super) fn choice<T: Copy>(what: &str, value: i32, options: &[T]) -> Result<T> {
    let option = usize::try_from(value).ok().and_then(|position| options.get(position));
    option.copied().ok_or_else(|| Error::invalid(format_args!("{value} is not a {what}")))
}

pub(super) fn into_handle<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

pub(super) unsafe fn free_handle<T>(handle: *mut T) -> Result<()> {
    if !handle.is_null() {
        drop(Box::from_raw(handle));
    }
    Ok(())
}
