//! Host memory and a lock that stay shared across a `fork`.

use std::mem::MaybeUninit;
use std::ptr;

use crate::error::{Error, Result};

/// Zeroed pages, which a forked child shares rather than copies. Each process unmaps its own view of them.
pub(crate) struct SharedMemory {
    start: *mut libc::c_void,
    bytes: usize,
}

// SAFETY: it only hands out a raw pointer, and its owner's locks order the accesses through that.
unsafe impl Send for SharedMemory {}
// SAFETY: as above.
unsafe impl Sync for SharedMemory {}

impl SharedMemory {
    pub fn new(bytes: usize) -> Result<Self> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping overlaps nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0) };
        if start == libc::MAP_FAILED { Err(Error::OUT_OF_MEMORY) } else { Ok(Self { start, bytes }) }
    }

    #[inline]
    pub fn as_slice<T>(&self) -> *mut [T] {
        ptr::slice_from_raw_parts_mut(self.start.cast(), self.bytes / size_of::<T>())
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: this owns the mapping.
        unsafe { libc::munmap(self.start, self.bytes) };
    }
}

/// A mutex for a process and those forked from it. On Linux, a process that dies while holding it lets go.
pub(crate) struct ProcessLock(SharedMemory);

/// Stays on the thread that locked, since it holds a raw pointer.
pub(crate) struct ProcessGuard<'a>(*mut libc::pthread_mutex_t, std::marker::PhantomData<&'a ProcessLock>);

impl ProcessLock {
    pub fn new() -> Result<Self> {
        let (lock, mut settings) =
            (Self(SharedMemory::new(size_of::<libc::pthread_mutex_t>())?), MaybeUninit::uninit());
        // SAFETY: the settings are initialised first, and the mutex has memory of its own that no one else has yet.
        let status = unsafe {
            libc::pthread_mutexattr_init(settings.as_mut_ptr());
            libc::pthread_mutexattr_setpshared(settings.as_mut_ptr(), libc::PTHREAD_PROCESS_SHARED);
            #[cfg(target_os = "linux")]
            libc::pthread_mutexattr_setrobust(settings.as_mut_ptr(), libc::PTHREAD_MUTEX_ROBUST);
            let status = libc::pthread_mutex_init(lock.0.start.cast(), settings.as_ptr());
            libc::pthread_mutexattr_destroy(settings.as_mut_ptr());
            status
        };
        if status == 0 { Ok(lock) } else { Err(Error::invalid("this system has no mutex that processes can share")) }
    }

    pub fn lock(&self) -> ProcessGuard<'_> {
        let mutex = self.0.start.cast();
        // SAFETY: the mutex was initialised, and lives as long as the guard.
        unsafe {
            if libc::pthread_mutex_lock(mutex) == libc::EOWNERDEAD {
                #[cfg(target_os = "linux")]
                libc::pthread_mutex_consistent(mutex);
            }
        }
        ProcessGuard(mutex, std::marker::PhantomData)
    }
}

impl Drop for ProcessGuard<'_> {
    fn drop(&mut self) {
        // SAFETY: this thread holds the mutex.
        unsafe { libc::pthread_mutex_unlock(self.0) };
    }
}
