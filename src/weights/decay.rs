//! Weight decay. An update decays the values that it changes anyway, and leaves a table's other rows owing theirs.
//!
//! Whoever is about to read or write values settles them first. That needs only the read lock: it writes just the
//! rows that owe, which no one is reading, and only an update, under the write lock, makes a row owe again.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

use super::{Parameter, Touched};
use crate::backend::Scaling;
use crate::error::{Result, ensure};
use crate::fallible::TryGrow;
use crate::locks::lock;

/// The share of each weight that an update takes away, for the parameters of one collection.
pub(crate) struct DecayRate {
    /// The bits of a float, which is NaN while the parent's rate holds.
    own: AtomicU32,
    parent: Option<Arc<DecayRate>>,
}

impl DecayRate {
    pub fn new(parent: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { own: AtomicU32::new(f32::NAN.to_bits()), parent })
    }

    pub fn get(&self) -> f32 {
        let lineage = std::iter::successors(Some(self), |rate| rate.parent.as_deref());
        lineage.map(|rate| f32::from_bits(rate.own.load(Relaxed))).find(|rate| !rate.is_nan()).unwrap_or(0.0)
    }

    pub fn set(&self, rate: Option<f32>) -> Result<()> {
        if let Some(rate) = rate {
            ensure!((0.0..1.0).contains(&rate), "weight decay must be at least 0 and below 1, not {rate}");
        }
        self.own.store(rate.unwrap_or(f32::NAN).to_bits(), Relaxed);
        Ok(())
    }
}

/// The decay that the rows of a table owe.
#[derive(Default)]
pub(crate) struct Arrears {
    any: AtomicBool,
    /// Whether a raw pointer to the values is out. Its holder looks without notice, so no row may be left owing.
    is_exposed: AtomicBool,
    ledger: Mutex<Ledger>,
}

/// A row's true values are its stored ones times `exp(now - stamp)`.
#[derive(Default)]
struct Ledger {
    now: f64,
    /// One for each row, or none before the first decay.
    stamps: Vec<f64>,
    /// Room for a run for each row, so that settling never allocates.
    runs: Vec<Scaling>,
    /// The rows that have paid since the last update, which the other ranks of a group must know.
    paid: Option<Touched>,
}

impl Parameter {
    /// The share of each value that an update takes away: its collection's weight decay.
    pub fn weight_decay(&self) -> f32 {
        self.0.decay_rate.get()
    }

    /// Makes all the stored values the true ones. Needs either lock.
    pub(crate) fn settle(&self) -> Result<()> {
        let Arrears { any, ledger, .. } = &self.0.arrears;
        if any.load(Acquire) {
            let ledger = &mut *lock(ledger);
            self.pay(ledger, 0..ledger.stamps.len())?;
            // From here on the table rounds as one loaded with these values would.
            ledger.now = 0.0;
            ledger.stamps.fill(0.0);
            ledger.paid.iter_mut().for_each(|paid| paid.is_whole = true);
            any.store(false, Release);
        }
        Ok(())
    }

    /// The same for the values at some positions.
    pub(super) fn settle_range(&self, range: Range<usize>) -> Result<()> {
        match self.row_shape() {
            Some(row) if range.len() < self.shape().size() => {
                self.settle_rows(range.start / row.size()..range.end.div_ceil(row.size()))
            }
            _ => self.settle(),
        }
    }

    /// The same for some rows, which may repeat.
    #[inline]
    pub(crate) fn settle_rows(&self, rows: impl Iterator<Item = usize>) -> Result<()> {
        let Arrears { any, ledger, .. } = &self.0.arrears;
        if any.load(Acquire) { self.pay(&mut lock(ledger), rows) } else { Ok(()) }
    }

    /// Settles now, and at the end of every update from now on. Needs either lock.
    pub(super) fn expose(&self) -> Result<()> {
        self.0.arrears.is_exposed.store(true, Relaxed);
        self.settle()
    }

    /// Makes the allocations that `owe_decay` needs.
    pub(crate) fn open_ledger(&self) -> Result<()> {
        let (ledger, rows) = (&mut *lock(&self.0.arrears.ledger), self.rows().unwrap_or(0));
        if ledger.stamps.is_empty() {
            ledger.runs.try_reserve_exact(rows)?;
            ledger.paid = Some(Touched::new(rows, false)?);
            ledger.stamps.try_resize(rows, 0.0)?;
        }
        Ok(())
    }

    /// Multiplies every row by `exp(log_factor)`, except the settled rows in `paid`, which the caller has multiplied.
    /// Needs the write lock, an open ledger, and no graph holding a lease.
    pub(crate) fn owe_decay(&self, log_factor: f64, paid: impl Iterator<Item = usize>) -> Result<()> {
        let Arrears { any, is_exposed, ledger } = &self.0.arrears;
        {
            let Ledger { now, stamps, paid: paid_earlier, .. } = &mut *lock(ledger);
            paid_earlier.iter_mut().for_each(Touched::clear);
            *now += log_factor;
            paid.for_each(|row| stamps[row] = *now);
        }
        any.store(true, Release);
        // Other processes cannot see the ledger.
        if is_exposed.load(Relaxed) || self.0.store.is_shared { self.settle() } else { Ok(()) }
    }

    /// Lends the set of rows that have paid, if there is a ledger.
    pub(super) fn with_paid_rows<R>(&self, visit: impl FnOnce(Option<&mut Touched>) -> R) -> R {
        visit(lock(&self.0.arrears.ledger).paid.as_mut())
    }

    fn pay(&self, Ledger { now, stamps, runs, paid }: &mut Ledger, rows: impl Iterator<Item = usize>) -> Result<()> {
        let (len, mut last_stamp) = (self.row_shape().map_or(0, |row| row.size()), f64::NAN);
        runs.clear();
        for row in rows {
            let (at, stamp) = (self.0.values().plus(row * len), std::mem::replace(&mut stamps[row], *now));
            match runs.last_mut() {
                _ if stamp == *now => continue,
                Some(run) if stamp == last_stamp && run.at.plus(run.len) == at => run.len += len,
                _ => runs.push(Scaling { at, len, factor: (*now - stamp).exp() as f32 }),
            }
            last_stamp = stamp;
            paid.iter_mut().for_each(|paid| paid.mark(row));
        }
        // SAFETY: the rows lie in the table, and no one else touches rows that owe.
        unsafe { self.0.store.device.0.scale(runs) }
    }
}
