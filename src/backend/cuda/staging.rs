//! Pinned memory that copies pass through, so that an upload waits for nothing.

use std::{ptr, slice};

use cudarc::driver::{result, sys};

use super::driver::{Current, Driver};
use crate::backend::Addr;
use crate::error::Result;

/// While the host fills one part, the device reads the others.
const PARTS: usize = 16;
const PART_BYTES: usize = 512 << 10;
const ALIGNMENT: usize = 256;

/// A ring of parts, each with an event that marks its last use. It is never freed.
pub struct Staging {
    memory: *mut u8,
    events: [sys::CUevent; PARTS],
    part: usize,
    /// The bytes taken in that part.
    taken: usize,
}

// SAFETY: it owns the memory, and events work from any thread.
unsafe impl Send for Staging {}

impl Staging {
    pub fn new(_: &Current) -> Result<Self> {
        let mut events = [ptr::null_mut(); PARTS];
        for event in &mut events {
            *event = result::event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        }
        // SAFETY: nothing is read before it is written.
        let memory = unsafe { result::malloc_host(PARTS * PART_BYTES, 0) }?.cast();
        Ok(Self { memory, events, part: 0, taken: 0 })
    }

    /// Room for at most a part, which no copy under way uses.
    unsafe fn take(&mut self, driver: &Driver, bytes: usize) -> Result<&mut [u8]> {
        if self.taken + bytes > PART_BYTES {
            result::event::record(self.events[self.part], driver.stream)?;
            (self.part, self.taken) = ((self.part + 1) % PARTS, 0);
            result::event::synchronize(self.events[self.part])?;
        }
        let start = self.memory.add(self.part * PART_BYTES + self.taken);
        self.taken += bytes.next_multiple_of(ALIGNMENT);
        Ok(slice::from_raw_parts_mut(start, bytes))
    }

    /// `T` has no padding.
    pub unsafe fn upload<T: Copy>(&mut self, driver: &Driver, _: &Current, from: &[T], to: Addr) -> Result<()> {
        let from = slice::from_raw_parts(from.as_ptr().cast::<u8>(), size_of_val(from));
        for (piece, to) in from.chunks(PART_BYTES).zip((to.0..).step_by(PART_BYTES)) {
            let pinned = self.take(driver, piece.len())?;
            pinned.copy_from_slice(piece);
            result::memcpy_htod_async(to, pinned, driver.stream)?;
        }
        Ok(())
    }

    /// Waits for earlier work, then copies to the host. Any bits make a `T`.
    pub unsafe fn download<T: Copy>(
        &mut self,
        driver: &Driver,
        current: &Current,
        from: Addr,
        to: &mut [T],
    ) -> Result<()> {
        if size_of_val(to) > PART_BYTES {
            result::memcpy_dtoh_async(to, from.0, driver.stream)?;
            return driver.wait(current);
        }
        let pinned = self.take(driver, size_of_val(to))?;
        result::memcpy_dtoh_async(pinned, from.0, driver.stream)?;
        driver.wait(current)?;
        ptr::copy_nonoverlapping(pinned.as_ptr(), to.as_mut_ptr().cast(), pinned.len());
        Ok(())
    }
}
