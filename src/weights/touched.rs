//! Which parts of a gradient may be non-zero, so that updates of a table stay sparse.

use crate::error::Result;
use crate::fallible::TryGrow;

pub(crate) struct Touched {
    pub is_whole: bool,
    /// It has room for every row, so marking never allocates.
    rows: Vec<u32>,
    flags: Vec<bool>,
}

impl Touched {
    pub fn new(rows: usize) -> Result<Self> {
        let mut touched = Self { is_whole: false, rows: Vec::new(), flags: Vec::new() };
        touched.rows.try_reserve_exact(rows)?;
        touched.flags.try_resize(rows, false)?;
        Ok(touched)
    }

    pub fn mark(&mut self, row: usize) {
        if !std::mem::replace(&mut self.flags[row], true) {
            self.rows.push(row as u32);
        }
    }

    pub fn any(&self) -> bool {
        self.is_whole || !self.rows.is_empty()
    }

    /// The rows marked one by one, in the order of their first use.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.rows.iter().map(|&row| row as usize)
    }

    pub fn clear(&mut self) {
        self.is_whole = false;
        self.rows.drain(..).for_each(|row| self.flags[row as usize] = false);
    }
}
