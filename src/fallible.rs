//! Growing a `Vec` without aborting when memory runs out.

use std::ops::Range;
use std::{fmt, hint};

use crate::error::{Error, Result, ensure};

pub(crate) trait TryGrow<T> {
    fn try_push(&mut self, item: T) -> Result<()>;
    fn try_extend(&mut self, items: impl ExactSizeIterator<Item = T>) -> Result<()>;
    fn try_resize(&mut self, len: usize, filler: T) -> Result<()>
    where
        T: Clone;

    /// Lengthens it to `len` if it is shorter.
    fn try_grow_to(&mut self, len: usize, filler: T) -> Result<()>
    where
        T: Clone;

    /// Replaces the contents by `len` copies of `filler`.
    fn try_refill(&mut self, len: usize, filler: T) -> Result<()>
    where
        T: Clone;
}

impl<T> TryGrow<T> for Vec<T> {
    #[inline(always)]
    fn try_push(&mut self, item: T) -> Result<()> {
        if self.len() == self.capacity() {
            self.try_reserve(1)?;
        }
        self.push(item);
        Ok(())
    }

    #[inline(always)]
    fn try_extend(&mut self, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
        if self.capacity() - self.len() < items.len() {
            self.try_reserve(items.len())?;
        }
        self.extend(items);
        Ok(())
    }

    fn try_resize(&mut self, len: usize, filler: T) -> Result<()>
    where
        T: Clone,
    {
        self.try_reserve(len.saturating_sub(self.len()))?;
        self.resize(len, filler);
        Ok(())
    }

    #[inline(always)]
    fn try_grow_to(&mut self, len: usize, filler: T) -> Result<()>
    where
        T: Clone,
    {
        if self.len() < len { self.try_resize(len, filler) } else { Ok(()) }
    }

    fn try_refill(&mut self, len: usize, filler: T) -> Result<()>
    where
        T: Clone,
    {
        self.clear();
        self.try_resize(len, filler)
    }
}

/// Fails unless the heap has room to spare. A `Box`, an `Arc` or a message aborts if it gets no memory, so call this
/// before making one that stays: a program that piles them up then meets an error first.
pub(crate) fn check_headroom() -> Result<()> {
    const HEADROOM: usize = 16 << 10;
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(HEADROOM)?;
    hint::black_box(probe);
    Ok(())
}

/// Text that fails to grow when memory runs out.
pub(crate) struct Text(String);

impl fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.try_reserve(text.len()).map(|()| self.0.push_str(text)).map_err(|_| fmt::Error)
    }
}

pub(crate) fn try_format(write: impl FnOnce(&mut Text) -> fmt::Result) -> Result<String> {
    let mut text = Text(String::new());
    write(&mut text).map(|()| text.0).map_err(|_| Error::OUT_OF_MEMORY)
}

/// A run of entries in a pool, at half the size of a `Range<usize>`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    /// The entries of `pool` from `start` to its end.
    #[inline(always)]
    pub fn tail_of<T>(pool: &[T], start: usize) -> Result<Self> {
        ensure!(pool.len() < u32::MAX as usize, "the graph has more than {} operands", u32::MAX - 1);
        Ok(Self { start: start as u32, len: (pool.len() - start) as u32 })
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len()
    }

    #[inline(always)]
    pub fn part(self, within: Range<usize>) -> Self {
        debug_assert!(within.end <= self.len());
        Self { start: self.start + within.start as u32, len: within.len() as u32 }
    }
}
