//! What C sees as a pointer to an object is a number that names a slot in a table, and is never followed.
//! So a handle that is null, deleted or of another type is an error.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, ptr};

use crate::arguments::{TryPush, put};
use crate::define::DYNET_C_STATUS;
use crate::status::{Error, Result, ensure, status};

/// Each thread adds to a shard of its own, so that threads with a graph each do not wait for one another.
const SHARDS: usize = 16;

/// From the top, a handle has 4 bits for its type, 4 for its shard, 28 for its slot's generation and 28 for the slot.
const FIELD_BITS: u32 = 28;
const FIELD: usize = (1 << FIELD_BITS) - 1;
const SHARD_SHIFT: u32 = 2 * FIELD_BITS;
const KIND_SHIFT: u32 = SHARD_SHIFT + SHARDS.ilog2();
const _: () = assert!(usize::BITS == 64, "handles need 64-bit pointers");

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    ComputationGraph = 1,
    Device,
    Dim,
    DynetParams,
    Expression,
    LookupParameter,
    Parameter,
    ParameterCollection,
    ParameterInit,
    RNNBuilder,
    SoftmaxBuilder,
    Tensor,
    TextFileLoader,
    TextFileSaver,
    Trainer,
}

/// A call works on a clone, so a delete on another thread takes nothing from under it.
pub(crate) trait Object: Clone + Send + 'static {
    const KIND: Kind;
    fn shards() -> &'static [Shard<Self>; SHARDS];
}

macro_rules! object {
    ($type:ty, $kind:ident) => {
        impl $crate::handles::Object for $type {
            const KIND: $crate::handles::Kind = $crate::handles::Kind::$kind;

            fn shards() -> &'static $crate::handles::Shards<Self> {
                static SHARDS: $crate::handles::Shards<$type> = [const { $crate::handles::Shard::new() }; _];
                &SHARDS
            }
        }
    };
}
pub(crate) use object;

pub(crate) type Shards<T> = [Shard<T>; SHARDS];

#[repr(align(128))]
pub(crate) struct Shard<T>(Mutex<Slots<T>>);

impl<T> Shard<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Slots { list: Vec::new(), first_free: 0 }))
    }
}

struct Slots<T> {
    list: Vec<Slot<T>>,
    /// The length of the list, if none is free.
    first_free: usize,
}

struct Slot<T> {
    /// The handle that names it now or, if it is free, the one that will.
    handle: usize,
    content: Content<T>,
}

enum Content<T> {
    Free { next: usize },
    Held { object: T, is_lent: bool },
}

impl<T: Object> Slots<T> {
    fn find(&mut self, handle: usize) -> Result<(&mut T, bool)> {
        match self.list.get_mut(handle & FIELD).filter(|slot| slot.handle == handle).map(|slot| &mut slot.content) {
            Some(Content::Held { object, is_lent }) => Ok((object, *is_lent)),
            _ => Err(unknown(T::KIND, handle)),
        }
    }
}

#[cold]
fn unknown(kind: Kind, handle: usize) -> Error {
    match handle {
        0 => format!("the {kind:?} is null").into(),
        _ if handle >> KIND_SHIFT == kind as usize => format!("the {kind:?} was deleted, or its owner was").into(),
        _ => format!("the pointer is no {kind:?}").into(),
    }
}

/// Nothing under these locks is left half done by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn slots_of<T: Object>(handle: usize) -> MutexGuard<'static, Slots<T>> {
    lock(&T::shards()[(handle >> SHARD_SHIFT) % SHARDS].0)
}

fn own_shard() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static SHARD: usize = THREADS.fetch_add(1, Relaxed) % SHARDS);
    SHARD.with(|shard| *shard)
}

fn insert<T: Object>(object: T, is_lent: bool) -> Result<*mut T> {
    let first_handle = (T::KIND as usize) << KIND_SHIFT | own_shard() << SHARD_SHIFT;
    let slots = &mut *slots_of::<T>(first_handle);
    let position = slots.first_free;
    if position == slots.list.len() {
        ensure!(position <= FIELD, "there are too many {:?} handles: delete some", T::KIND);
        slots.list.try_push(Slot { handle: first_handle | position, content: Content::Free { next: position + 1 } })?;
    }
    let slot = &mut slots.list[position];
    if let Content::Free { next } = mem::replace(&mut slot.content, Content::Held { object, is_lent }) {
        slots.first_free = next;
    }
    Ok(ptr::without_provenance_mut(slot.handle))
}

fn take<T: Object>(handle: usize, by_lender: bool) -> Result<T> {
    let slots = &mut *slots_of::<T>(handle);
    ensure!(slots.find(handle)?.1 == by_lender, "this {:?} is not the caller's to delete", T::KIND);
    let (slot, generations) = (&mut slots.list[handle & FIELD], FIELD << FIELD_BITS);
    slot.handle = handle & !generations | handle.wrapping_add(1 << FIELD_BITS) & generations;
    let next = mem::replace(&mut slots.first_free, handle & FIELD);
    match mem::replace(&mut slot.content, Content::Free { next }) {
        Content::Held { object, .. } => Ok(object),
        Content::Free { .. } => Err(unknown(T::KIND, handle)),
    }
}

/// A new handle, which the caller deletes.
pub(crate) fn give<T: Object>(object: T) -> Result<*mut T> {
    insert(object, false)
}

pub(crate) fn get<T: Object>(handle: *const T) -> Result<T> {
    change(handle, |object| Ok(object.clone()))
}

/// For an argument that may be null.
pub(crate) fn get_optional<T: Object>(handle: *const T) -> Result<Option<T>> {
    (!handle.is_null()).then(|| get(handle)).transpose()
}

/// `edit` runs under the table's lock, and so must use no other handle.
pub(crate) fn change<T: Object, R>(handle: *const T, edit: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
    edit(slots_of::<T>(handle.addr()).find(handle.addr())?.0)
}

pub(crate) fn remove<T: Object>(handle: *const T) -> Result<T> {
    take(handle.addr(), false)
}

/// Every object of a type that has a handle.
pub(crate) fn all<T: Object>() -> Vec<T> {
    let held =
        |slot: &Slot<T>| if let Content::Held { object, .. } = &slot.content { Some(object.clone()) } else { None };
    T::shards().iter().flat_map(|shard| lock(&shard.0).list.iter().filter_map(held).collect::<Vec<_>>()).collect()
}

/// The body of an export that makes an object.
pub(crate) unsafe fn create<T: Object>(to: *mut *mut T, make: impl FnOnce() -> Result<T>) -> DYNET_C_STATUS {
    status(|| put(to, || give(make()?)))
}

/// The body of an export that deletes one.
pub(crate) fn delete<T: Object>(handle: *const T) -> DYNET_C_STATUS {
    status(|| remove(handle).map(drop))
}

/// A handle that the caller may use but not delete. It ends with this value.
pub(crate) struct Lent<T: Object>(usize, PhantomData<fn() -> T>);

impl<T: Object> Lent<T> {
    pub(crate) fn new(object: T) -> Result<Self> {
        Ok(Self(insert(object, true)?.addr(), PhantomData))
    }

    pub(crate) fn handle(&self) -> *mut T {
        ptr::without_provenance_mut(self.0)
    }

    /// The handle in `place`, which is filled at the first call.
    pub(crate) fn once(place: &mut Option<Self>, make: impl FnOnce() -> T) -> Result<*mut T> {
        Ok(match place {
            Some(lent) => lent.handle(),
            None => place.insert(Self::new(make())?).handle(),
        })
    }
}

impl<T: Object> Drop for Lent<T> {
    fn drop(&mut self) {
        _ = take::<T>(self.0, true);
    }
}
