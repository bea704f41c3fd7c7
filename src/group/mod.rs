//! The processes that train one model together, and the three collective operations that they need.

mod processors;
mod session;

use std::sync::{Arc, Mutex};

use session::Link;
pub(crate) use session::{Call, Session, digest};

use crate::error::{Result, ensure};
use crate::fallible::TryGrow;
use crate::locks::lock;

/// What connects the ranks of a group. Every rank makes the same calls, in the same order and with the same lengths.
///
/// An error is a message for the user, and ends the group. No method may call this library.
pub trait Collectives: Send {
    /// `parts` has an equal part for each rank, in order, and this rank's is filled. Fills the others.
    fn gather(&mut self, parts: &mut [u8]) -> Result<(), String>;

    /// Replaces each value by its sum over the ranks, which must have the same bits on all of them.
    fn sum(&mut self, values: &mut [f32]) -> Result<(), String>;

    /// Replaces the bytes by those of the rank `root`.
    fn broadcast(&mut self, root: usize, bytes: &mut [u8]) -> Result<(), String>;
}

/// What one rank has passed to its `Collectives`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// The calls.
    pub calls: u64,
    /// The bytes of its own parts in `gather`.
    pub gathered: u64,
    /// The bytes in `sum`.
    pub summed: u64,
    /// The bytes in `broadcast`.
    pub broadcast: u64,
}

/// One rank's end of a group. Clones share it.
///
/// All the ranks must make the calls that communicate in the same order. Such a call fails on all of them or on none.
#[derive(Clone)]
pub struct Group {
    rank: usize,
    size: usize,
    link: Arc<Mutex<Link>>,
}

impl PartialEq for Group {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.link, &other.link)
    }
}

impl Group {
    /// The end for `rank`, which counts from 0, among `size` ranks. It does not communicate.
    pub fn new(rank: usize, size: usize, collectives: impl Collectives + 'static) -> Result<Self> {
        ensure!(rank < size, "a group of {size} ranks has no rank {rank}");
        Ok(Self { rank, size, link: Arc::new(Mutex::new(Link::new(rank, size, Box::new(collectives))?)) })
    }

    /// This rank's number.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many ranks there are.
    pub fn size(&self) -> usize {
        self.size
    }

    /// What this rank has passed to its collectives so far.
    pub fn traffic(&self) -> Traffic {
        lock(&self.link).traffic
    }

    /// Replaces each of a few numbers, such as losses and counts, by its sum over the ranks.
    pub fn sum(&self, values: &mut [f64]) -> Result<()> {
        self.during(Call::Sum, |session| {
            let mut mine = Vec::new();
            session.attempt(mine.try_resize(values.len(), [0; size_of::<f64>()]));
            let [counts, ..] = session.meet([values.len() as u64, 0, 0])?;
            ensure!(counts.is_same(), "the ranks have from {} to {} values", counts.least, counts.most);
            mine.iter_mut().zip(&*values).for_each(|(bytes, value)| *bytes = value.to_le_bytes());
            let parts = session.gather(mine.as_flattened(), size_of_val(values))?;
            values.fill(0.0);
            for part in parts {
                values.iter_mut().zip(part.as_chunks().0).for_each(|(sum, &bytes)| *sum += f64::from_le_bytes(bytes));
            }
            Ok(())
        })
    }

    /// Gives every rank a copy of rank 0's bytes. Those of the others are ignored.
    pub fn broadcast(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        self.during(Call::Broadcast, |session| {
            let ([len, ..], mut copy) = (session.meet([bytes.len() as u64, 0, 0])?, Vec::new());
            session.grow(&mut copy, len.first as usize)?;
            if self.rank == 0 {
                copy.copy_from_slice(bytes);
            }
            session.broadcast(0, &mut copy).map(|()| copy)
        })
    }

    /// Ends the group, whose collectives are then never called again. It does nothing if the group has ended.
    ///
    /// Ranks that are still waiting in another call get an error, rather than wait for ever.
    pub fn close(&self) -> Result<()> {
        let Ok(mut session) = self.begin(Call::Close) else { return Ok(()) };
        let met = session.meet([0; 3]).map(drop);
        session.end("it was closed");
        met.map_err(|error| error.during(Call::Close))
    }

    /// Takes the group for one call, unless it has ended.
    pub(crate) fn begin(&self, call: Call) -> Result<Session<'_>> {
        Session::begin(lock(&self.link), call)
    }

    fn during<T>(&self, call: Call, work: impl FnOnce(&mut Session<'_>) -> Result<T>) -> Result<T> {
        self.begin(call).and_then(|mut session| work(&mut session)).map_err(|error| error.during(call))
    }
}
