//! Zeroed, aligned host memory. Large blocks come straight from the system, on huge pages where it has them.
//! AddressSanitizer watches only the heap, so under it all come from there.

use std::alloc::{self, Layout};

use crate::error::{Error, Result};

const CACHE_LINE: usize = 64;

/// A block has a line to spare and is aligned here, because glibc is slow to reuse the blocks that it aligns itself.
fn layout(len: usize) -> Result<Layout> {
    Layout::array::<f32>(len.saturating_add(CACHE_LINE / size_of::<f32>())).map_err(|_| Error::OUT_OF_MEMORY)
}

pub fn allocate(len: usize) -> Result<*mut f32> {
    let layout = layout(len)?;
    #[cfg(all(target_os = "linux", not(asan)))]
    if layout.size() - CACHE_LINE >= huge::PAGE {
        return huge::map(layout.size() - CACHE_LINE);
    }
    // SAFETY: the layout's size is not zero.
    let block = unsafe { alloc::alloc_zeroed(layout) };
    if block.is_null() {
        return Err(Error::OUT_OF_MEMORY);
    }
    let lead = CACHE_LINE - block.addr() % CACHE_LINE;
    // SAFETY: the lead is from 1 byte to the spare line. Its last byte keeps its length for `release`.
    unsafe {
        block.add(lead - 1).write(lead as u8);
        Ok(block.add(lead).cast())
    }
}

/// # Safety
/// `pointer` came from `allocate(len)` and is not used again.
pub unsafe fn release(pointer: *mut f32, len: usize) {
    let Ok(layout) = layout(len) else { return };
    #[cfg(all(target_os = "linux", not(asan)))]
    if layout.size() - CACHE_LINE >= huge::PAGE {
        libc::munmap(pointer.cast(), (layout.size() - CACHE_LINE).next_multiple_of(huge::PAGE));
        return;
    }
    let start = pointer.cast::<u8>();
    alloc::dealloc(start.sub(start.sub(1).read().into()), layout);
}

#[cfg(all(target_os = "linux", not(asan)))]
mod huge {
    use crate::error::{Error, Result};

    pub const PAGE: usize = 2 << 20;

    /// Maps one page too many and trims both ends, since `mmap` does not align to huge pages.
    pub fn map(bytes: usize) -> Result<*mut f32> {
        let bytes = bytes.next_multiple_of(PAGE);
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping overlaps nothing, and only parts of it are unmapped.
        unsafe {
            let mapped = libc::mmap(std::ptr::null_mut(), bytes + PAGE, access, flags, -1, 0);
            if mapped == libc::MAP_FAILED {
                return Err(Error::OUT_OF_MEMORY);
            }
            let lead = mapped.addr().next_multiple_of(PAGE) - mapped.addr();
            let start = mapped.byte_add(lead);
            if lead > 0 {
                libc::munmap(mapped, lead);
            }
            libc::munmap(start.byte_add(bytes), PAGE - lead);
            libc::madvise(start, bytes, libc::MADV_HUGEPAGE);
            Ok(start.cast())
        }
    }
}
