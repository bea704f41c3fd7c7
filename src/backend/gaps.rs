//! Under AddressSanitizer, an arena leaves a gap after each buffer, and touching a gap or memory that was taken back is
//! reported. In any other build these functions do nothing.

use std::ops::Range;

use super::Addr;

#[cfg(asan)]
unsafe extern "C" {
    fn __asan_poison_memory_region(start: usize, bytes: usize);
    fn __asan_unpoison_memory_region(start: usize, bytes: usize);
}

/// Where a buffer may start if the last one ends at `end`. The sanitizer keeps track of aligned groups of 8 bytes.
#[inline(always)]
pub fn skip(end: Addr) -> Addr {
    if cfg!(asan) { Addr(end.0.next_multiple_of(8) + 64) } else { end }
}

#[inline(always)]
pub fn allow(_range: Range<Addr>) {
    #[cfg(asan)]
    // SAFETY: it changes only the sanitizer's records, for memory that the arena owns.
    unsafe {
        __asan_unpoison_memory_region(_range.start.0 as usize, (_range.end.0 - _range.start.0) as usize);
    }
}

#[inline(always)]
pub fn forbid(_range: Range<Addr>) {
    #[cfg(asan)]
    // SAFETY: as in `allow`.
    unsafe {
        __asan_poison_memory_region(_range.start.0 as usize, (_range.end.0 - _range.start.0) as usize);
    }
}
