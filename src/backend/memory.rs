//! Device memory: addresses, owned buffers, and the arena that graphs draw from.

use std::sync::Arc;

use super::{Device, SharedMemory, gaps};
use crate::error::{Result, ensure};
use crate::fallible::TryGrow;

/// Floats in a cache line.
const LINE: usize = 16;
/// The smallest chunk of an arena, in floats: one huge page, or so few that a sanitizer's tests need many chunks.
const MIN_CHUNK: usize = if cfg!(asan) { 1 << 12 } else { 1 << 19 };
/// Past this many floats, chunks stop doubling.
const MAX_CHUNK: usize = 1 << 24;
/// The most floats that an arena keeps for the next graph.
const MAX_KEPT: usize = 1 << 26;
/// A larger graph on a GPU goes on in many chunks, since room to spare might be what another arena lacks.
const MAX_JOINED: usize = 1 << 28;
/// An arena gives back a chunk that this many resets in a row found unused.
const MAX_IDLE_RESETS: u32 = 64;

/// The address of a float on a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Addr(pub u64);

impl Addr {
    pub const NULL: Self = Self(0);

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    #[inline(always)]
    pub fn plus(self, floats: usize) -> Self {
        Self(self.0 + (floats * size_of::<f32>()) as u64)
    }
}

/// An allocation on a device, holding zeros at first. Its owner's locks order the accesses to it.
pub(crate) struct Buffer {
    device: Device,
    at: Addr,
    len: usize,
    /// The allocation that this is a part of, if it is not one itself.
    whole: Option<Arc<dyn Send + Sync>>,
}

impl Buffer {
    pub fn new(device: Device, len: usize) -> Result<Self> {
        Ok(Self { device, at: device.0.allocate(len)?, len, whole: None })
    }

    /// Two buffers that a forked process shares.
    pub fn shared_pair(device: Device, len: usize) -> Result<[Self; 2]> {
        ensure!(
            !device.is_gpu(),
            "forked processes can share parameters on the CPU only, not on {device}: turn shared parameters off"
        );
        let step = len.next_multiple_of(LINE);
        let memory = Arc::new(SharedMemory::new(2 * step * size_of::<f32>())?);
        let start = Addr(memory.as_slice::<f32>().expose_provenance() as u64);
        Ok([start, start.plus(step)].map(|at| Self { device, at, len, whole: Some(memory.clone()) }))
    }

    #[inline(always)]
    pub fn addr(&self) -> Addr {
        self.at
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.whole.is_none() {
            // SAFETY: this buffer owns the allocation.
            unsafe { self.device.0.release(self.at, self.len) }
        }
    }
}

/// Packs buffers that live about as long as each other into huge pages. Weights that nearly fill the second-level
/// cache then spread evenly over it, and are read half as fast again as from scattered small pages.
#[derive(Default)]
pub(crate) struct Slab {
    /// The page being filled, and how many floats of it are taken.
    open: Option<(Arc<Buffer>, usize)>,
}

impl Slab {
    /// Smaller buffers come from the heap, so that a tiny model takes no huge page.
    const MIN_LEN: usize = 4 << 10;

    pub fn allocate(&mut self, device: Device, len: usize) -> Result<Buffer> {
        if cfg!(asan) || !(Self::MIN_LEN..MIN_CHUNK).contains(&len) {
            return Buffer::new(device, len);
        }
        let (page, taken) = match self.open.take() {
            Some((page, taken)) if taken + len <= MIN_CHUNK => (page, taken),
            _ => (Arc::new(Buffer::new(device, MIN_CHUNK)?), 0),
        };
        self.open = Some((page.clone(), taken + Arena::padded(len)));
        Ok(Buffer { device, at: page.at.plus(taken), len, whole: Some(page) })
    }
}

struct Chunk {
    buffer: Buffer,
    idle_resets: u32,
}

fn forbid(chunks: &[Chunk]) {
    chunks.iter().for_each(|Chunk { buffer, .. }| gaps::forbid(buffer.at..buffer.at.plus(buffer.len)));
}

/// A bump allocator whose addresses never move. Its memory holds whatever was last written there.
pub(crate) struct Arena {
    device: Device,
    /// The first `mark.chunks` are in use; the rest wait to be used again.
    chunks: Vec<Chunk>,
    mark: ArenaMark,
    /// How many floats the next new chunk should hold, if the device has them.
    expected: usize,
}

/// How far an arena is filled.
#[derive(Clone, Copy, Default)]
pub(crate) struct ArenaMark {
    chunks: usize,
    next: Addr,
    end: Addr,
    /// Where the open chunk would start if it also held what was taken from the earlier ones.
    origin: u64,
}

impl Arena {
    /// An allocation of this many floats is aligned for any type.
    pub const LINE: usize = LINE;

    pub fn new(device: Device) -> Self {
        Self { device, chunks: Vec::new(), mark: ArenaMark::default(), expected: 0 }
    }

    /// `len` and the gap that would follow it. Allocations of such lengths touch, so one fill covers many.
    #[inline(always)]
    pub fn padded(len: usize) -> usize {
        if len >= LINE { len.next_multiple_of(LINE) } else { len }
    }

    /// Room for `len` floats. Anything a cache line or longer starts on one; shorter things are packed.
    #[inline(always)]
    pub fn allocate(&mut self, len: usize) -> Result<Addr> {
        let slack = if len >= LINE { (LINE * size_of::<f32>() - 1) as u64 } else { 0 };
        let mut at = Addr((gaps::skip(self.mark.next).0 + slack) & !slack);
        if at.plus(len).0 > self.mark.end.0 {
            at = self.open_chunk(len)?;
        }
        self.mark.next = at.plus(len);
        gaps::allow(at..self.mark.next);
        Ok(at)
    }

    /// Room for `len` floats over all that was allocated before, which commands already written may still use.
    pub fn overlay(&mut self, len: usize) -> Result<Addr> {
        self.mark = ArenaMark::default();
        self.allocate(len)
    }

    /// How many bytes are taken.
    pub fn used(&self) -> usize {
        self.mark.next.0.wrapping_sub(self.mark.origin) as usize
    }

    #[cold]
    fn open_chunk(&mut self, len: usize) -> Result<Addr> {
        let position = self.mark.chunks;
        let spare = self.chunks[position..].iter().position(|chunk| chunk.buffer.len >= len);
        let found = match spare {
            Some(distance) => position + distance,
            None => {
                let held: usize = self.chunks.iter().map(|chunk| chunk.buffer.len).sum();
                let len = len.max(held.min(MAX_CHUNK)).max(1).next_multiple_of(MIN_CHUNK);
                let expected = std::mem::take(&mut self.expected).next_multiple_of(MIN_CHUNK);
                let roomy = (expected > len).then(|| Buffer::new(self.device, expected).ok()).flatten();
                let buffer = roomy.map_or_else(|| Buffer::new(self.device, len), Ok)?;
                self.chunks.try_push(Chunk { buffer, idle_resets: 0 })?;
                forbid(&self.chunks[self.chunks.len() - 1..]);
                self.chunks.len() - 1
            }
        };
        self.chunks[position..=found].rotate_right(1);
        let (used, chunk) = (self.used() as u64, &mut self.chunks[position]);
        chunk.idle_resets = 0;
        let at = chunk.buffer.at;
        let (end, origin) = (at.plus(chunk.buffer.len), at.0.wrapping_sub(used));
        self.mark = ArenaMark { chunks: position + 1, next: at, end, origin };
        Ok(at)
    }

    pub fn mark(&self) -> ArenaMark {
        self.mark
    }

    /// Takes back everything allocated since `mark`, which must be from after the last `reset`.
    pub fn rewind(&mut self, mark: ArenaMark) {
        if cfg!(asan) {
            gaps::forbid(mark.next..mark.end);
            forbid(&self.chunks[mark.chunks..]);
        }
        self.mark = mark;
    }

    /// Takes back everything, and returns to the system what the next graph is unlikely to need.
    #[inline]
    pub fn reset(&mut self) {
        let (used, is_scattered) = (self.used() / size_of::<f32>(), self.mark.chunks > 1);
        self.rewind(ArenaMark::default());
        if matches!(&self.chunks[..], [] | [Chunk { buffer: Buffer { len: MIN_CHUNK, .. }, .. }]) {
            return;
        }
        // In one chunk, a GPU finds batches where cuBLAS can read them, and can tell which work is independent.
        if self.device.is_gpu() && (is_scattered || self.chunks[0].buffer.len > MAX_KEPT) {
            self.expected = if used <= MAX_JOINED { used + (used / 2).min(MAX_CHUNK) } else { 0 };
            self.chunks.clear();
        }
        let mut kept = 0;
        self.chunks.retain_mut(|chunk| {
            chunk.idle_resets += 1;
            let keep = chunk.idle_resets <= MAX_IDLE_RESETS && kept + chunk.buffer.len <= MAX_KEPT;
            kept += if keep { chunk.buffer.len } else { 0 };
            keep
        });
    }
}
