//! Checks what C passes, and writes results by DyNet's conventions.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use crate::define::{DYNET_C_BOOL, DYNET_C_FALSE, DYNET_C_TRUE};
use crate::handles::{Object, give, remove};
use crate::status::{Result, ensure};

pub(crate) fn truth(holds: bool) -> DYNET_C_BOOL {
    if holds { DYNET_C_TRUE } else { DYNET_C_FALSE }
}

/// An array on its way to the engine, which would take null to mean that its items come later.
pub(crate) unsafe fn array<T>(items: *const T, count: usize) -> Result<*const T> {
    list(items, count).map(<[T]>::as_ptr)
}

/// An empty list may be null, as the data of an empty C++ vector is.
pub(crate) unsafe fn list<'a, T>(items: *const T, count: usize) -> Result<&'a [T]> {
    ensure!(count <= isize::MAX as usize / size_of::<T>(), "no array has {count} items");
    ensure!(count == 0 || !items.is_null(), "an array is a null pointer");
    Ok(if count == 0 { &[] } else { slice::from_raw_parts(items, count) })
}

pub(crate) unsafe fn text<'a>(text: *const c_char) -> Result<&'a CStr> {
    ensure!(!text.is_null(), "a string is a null pointer");
    Ok(CStr::from_ptr(text))
}

/// Checks the pointer first, so that a call with nowhere to put its result has no effect.
pub(crate) unsafe fn put<T>(to: *mut T, make: impl FnOnce() -> Result<T>) -> Result<()> {
    ensure!(!to.is_null(), "the pointer for the result is null");
    Ok(to.write(make()?))
}

/// With a null `to`, sets `*size` to `count`. Otherwise `*size` is the room in `to`, and stays as it is.
pub(crate) unsafe fn put_array<T>(
    count: usize,
    to: *mut T,
    size: *mut usize,
    fill: impl FnOnce(*mut T) -> Result<()>,
) -> Result<()> {
    ensure!(!size.is_null(), "the pointer to the size is null");
    if to.is_null() {
        return Ok(size.write(count));
    }
    ensure!(*size >= count, "the result needs room for {count} items, not {}", *size);
    fill(to)
}

pub(crate) unsafe fn put_text(text: &str, to: *mut c_char, size: *mut usize) -> Result<()> {
    put_array(text.len() + 1, to, size, |to| {
        ptr::copy_nonoverlapping(text.as_ptr().cast(), to, text.len());
        Ok(to.add(text.len()).write(0))
    })
}

/// Gives a new handle for each object, or none at all.
pub(crate) unsafe fn put_objects<T: Object>(
    objects: impl ExactSizeIterator<Item = T>,
    to: *mut *mut T,
    size: *mut usize,
) -> Result<()> {
    put_array(objects.len(), to, size, |to| {
        objects.enumerate().try_for_each(|(position, object)| {
            let take_back = |_: &_| (0..position).for_each(|earlier| _ = remove(*to.add(earlier)));
            Ok(to.add(position).write(give(object).inspect_err(take_back)?))
        })
    })
}

/// `vec![item; count]`, without its abort when memory runs out.
pub(crate) fn filled<T: Clone>(item: T, count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(count)?;
    items.resize(count, item);
    Ok(items)
}

/// Growth without an abort when memory runs out.
pub(crate) trait TryPush<T> {
    fn try_push(&mut self, item: T) -> Result<()>;

    fn try_extend(&mut self, items: &[T]) -> Result<()>
    where
        T: Clone;
}

impl<T> TryPush<T> for Vec<T> {
    fn try_push(&mut self, item: T) -> Result<()> {
        self.try_reserve(1)?;
        Ok(self.push(item))
    }

    fn try_extend(&mut self, items: &[T]) -> Result<()>
    where
        T: Clone,
    {
        self.try_reserve(items.len())?;
        Ok(self.extend_from_slice(items))
    }
}
