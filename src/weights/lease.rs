//! Lets a graph read a parameter in place, yet keep seeing the same values after they change.
//!
//! A graph holds a lease on the current values. Whoever changes leased values first saves them for the lease.

use std::sync::{Arc, Mutex, OnceLock};

use super::Parameter;
use crate::backend::{Addr, Buffer};
use crate::error::Result;
use crate::locks::lock;

/// The buffer of the last lease that ended, kept because training needs one at every update.
type Spare = Arc<Mutex<Option<Buffer>>>;

pub(crate) struct Lease {
    saved: OnceLock<Buffer>,
    spare: Spare,
}

impl Lease {
    /// Where the leased values are now, if they have been replaced.
    pub fn moved_to(&self) -> Option<Addr> {
        self.saved.get().map(Buffer::addr)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(saved) = self.saved.take() {
            *lock(&self.spare) = Some(saved);
        }
    }
}

#[derive(Default)]
pub(crate) struct Leases {
    current: Mutex<Option<Arc<Lease>>>,
    spare: Spare,
}

impl Parameter {
    /// Needs the read lock.
    pub(crate) fn lease(&self) -> Result<Arc<Lease>> {
        self.settle()?;
        let Leases { current, spare } = &self.0.leases;
        Ok(lock(current)
            .get_or_insert_with(|| Arc::new(Lease { saved: OnceLock::new(), spare: spare.clone() }))
            .clone())
    }

    /// Room for the old values, if a graph holds a lease on them. Needs the write lock. Fill it, and pass it
    /// to `end_lease` before the lock is released, or drop it if the values were not changed after all.
    pub(crate) fn room_for_lease(&self) -> Result<Option<Buffer>> {
        let Leases { current, spare } = &self.0.leases;
        if lock(current).as_ref().is_none_or(|lease| Arc::strong_count(lease) == 1) {
            return Ok(None);
        }
        lock(spare).take().map_or_else(|| Buffer::new(self.0.store.device, self.shape().size()), Ok).map(Some)
    }

    pub(crate) fn end_lease(&self, saved: Buffer) {
        if let Some(lease) = lock(&self.0.leases.current).take() {
            lease.saved.get_or_init(|| saved);
        }
    }
}
