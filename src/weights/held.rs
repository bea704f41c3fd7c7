//! The stores that a thread has locked for reading while it runs the user's code.
//!
//! That code may call the library. Taking a read lock again would deadlock behind a waiting writer, and taking the
//! write lock would always deadlock.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ptr;

use super::Store;
use crate::error::Result;
use crate::fallible::TryGrow;

thread_local! {
    static HELD: RefCell<Vec<*const Store>> = const { RefCell::new(Vec::new()) };
}

/// Keeps stores on the thread's list until it is dropped.
pub(crate) struct HeldStores {
    held_before: usize,
    on_one_thread: PhantomData<*const Store>,
}

impl HeldStores {
    /// The caller holds the read lock of each store for as long as the result lives.
    pub fn declare<'a>(mut stores: impl Iterator<Item = &'a Store>) -> Result<Self> {
        let declared = Self { held_before: HELD.with_borrow(Vec::len), on_one_thread: PhantomData };
        stores.try_for_each(|store| match Self::include(store) {
            true => Ok(()),
            false => HELD.with_borrow_mut(|held| held.try_push(store)),
        })?;
        Ok(declared)
    }

    /// A thread that is ending has lost its list, and holds nothing.
    #[inline]
    pub(super) fn include(store: &Store) -> bool {
        HELD.try_with(|held| held.borrow().contains(&ptr::from_ref(store))).unwrap_or(false)
    }
}

impl Drop for HeldStores {
    fn drop(&mut self) {
        HELD.with_borrow_mut(|held| held.truncate(self.held_before));
    }
}
