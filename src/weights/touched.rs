//! Which parts of a gradient may be non-zero, so that updates of a table stay sparse.

use std::ops::{Deref, DerefMut};

use crate::backend::SharedMemory;
use crate::error::Result;
use crate::fallible::TryGrow;

/// A set of rows, in one block of words that forked processes may share: a `Summary`, the members in order, and for
/// each row its place in that order. Only the count makes a row a member, so a killed process leaves the set whole.
pub(crate) struct Touched {
    block: Block,
    /// It has room for every row, so marking never allocates.
    capacity: usize,
}

enum Block {
    Own(Vec<u32>),
    Shared(SharedMemory),
}

/// Zeros make a valid one.
#[repr(C)]
pub(crate) struct Summary {
    pub is_whole: bool,
    count: u32,
}

const SUMMARY_WORDS: usize = size_of::<Summary>() / size_of::<u32>();

impl Touched {
    pub fn new(rows: usize, is_shared: bool) -> Result<Self> {
        let (len, mut words) = (SUMMARY_WORDS + 2 * rows, Vec::new());
        let block = match is_shared {
            true => Block::Shared(SharedMemory::new(len * size_of::<u32>())?),
            false => words.try_resize(len, 0).map(|()| Block::Own(words))?,
        };
        Ok(Self { block, capacity: rows })
    }

    #[inline]
    pub fn mark(&mut self, row: usize) {
        if !self.contains(row) {
            let (count, capacity) = (self.count, self.capacity);
            let (members, places) = self.words_mut()[SUMMARY_WORDS..].split_at_mut(capacity);
            (members[count as usize], places[row]) = (row as u32, count);
            self.count += 1;
        }
    }

    /// Whether the row was marked by itself.
    #[inline]
    pub fn contains(&self, row: usize) -> bool {
        let place = self.words()[SUMMARY_WORDS + self.capacity + row];
        self.members().get(place as usize) == Some(&(row as u32))
    }

    pub fn any(&self) -> bool {
        self.is_whole || self.count > 0
    }

    /// The rows marked one by one, in the order of their first use.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.members().iter().map(|&row| row as usize)
    }

    pub fn clear(&mut self) {
        (self.is_whole, self.count) = (false, 0);
    }

    #[inline]
    fn members(&self) -> &[u32] {
        &self.words()[SUMMARY_WORDS..][..self.count as usize]
    }

    #[inline]
    fn words(&self) -> &[u32] {
        match &self.block {
            Block::Own(words) => words,
            // SAFETY: any bytes make a word. Other processes write them only under the store's lock for gradients.
            Block::Shared(memory) => unsafe { &*memory.as_slice() },
        }
    }

    #[inline]
    fn words_mut(&mut self) -> &mut [u32] {
        match &mut self.block {
            Block::Own(words) => words,
            // SAFETY: as above, and whoever changes the set holds that lock.
            Block::Shared(memory) => unsafe { &mut *memory.as_slice() },
        }
    }
}

impl Deref for Touched {
    type Target = Summary;

    #[inline]
    fn deref(&self) -> &Summary {
        // SAFETY: the first words are aligned for a summary, started as zeros, and are only ever written as one.
        unsafe { &*self.words().as_ptr().cast() }
    }
}

impl DerefMut for Touched {
    #[inline]
    fn deref_mut(&mut self) -> &mut Summary {
        // SAFETY: as above.
        unsafe { &mut *self.words_mut().as_mut_ptr().cast() }
    }
}
