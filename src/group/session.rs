//! Keeps the ranks in step during one call.
//!
//! A rank that returned early would leave the others waiting. So it passes a failure of its own to `attempt` and goes
//! on, and the next `meet` fails on every rank. Each call starts with a `meet`, whose messages all have one size, so
//! ranks that make different calls find that out too.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::MutexGuard;
use std::{fmt, mem};

use super::{Collectives, Traffic};
use crate::error::{Error, ErrorKind, Result};
use crate::fallible::TryGrow;

/// The most bytes in one broadcast, well within the 32-bit counts of MPI.
const MAX_BROADCAST: usize = 1 << 24;
/// Room for a failed rank's message.
const MESSAGE: usize = 1024;

/// The calls that communicate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Call {
    Join,
    Update,
    Sum,
    Broadcast,
    Close,
}

const CALL_NAMES: [&str; 5] = ["join", "update", "sum", "broadcast", "close"];

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(CALL_NAMES[*self as usize])
    }
}

/// What a rank brings to a meeting: its call, the kind of its failure or 0, and three numbers.
type Note = [[u8; 8]; 5];

/// What the ranks said for one of the numbers of a meeting.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    /// Rank 0's.
    pub first: u64,
    pub least: u64,
    pub most: u64,
}

impl Spread {
    pub fn is_same(self) -> bool {
        self.least == self.most
    }
}

pub(super) struct Link {
    rank: usize,
    collectives: Box<dyn Collectives>,
    /// One for each rank.
    notes: Vec<Note>,
    gathered: Vec<u8>,
    /// Why the group has ended.
    ending: Option<String>,
    joins: u64,
    pub traffic: Traffic,
}

impl Link {
    pub fn new(rank: usize, size: usize, collectives: Box<dyn Collectives>) -> Result<Self> {
        let mut notes = Vec::new();
        notes.try_resize(size, Note::default())?;
        Ok(Self { rank, collectives, notes, gathered: Vec::new(), ending: None, joins: 0, traffic: Traffic::default() })
    }
}

/// An error from one of its methods is the same on every rank, or else has ended the group.
pub(crate) struct Session<'a> {
    link: MutexGuard<'a, Link>,
    call: Call,
    /// This rank's first failure since the last meeting.
    failure: Option<Error>,
}

impl<'a> Session<'a> {
    pub(super) fn begin(link: MutexGuard<'a, Link>, call: Call) -> Result<Self> {
        match &link.ending {
            Some(why) => Err(Error::new(ErrorKind::InvalidState, format_args!("the group has ended, because {why}"))),
            None => Ok(Self { link, call, failure: None }),
        }
    }

    pub(super) fn end(&mut self, why: impl fmt::Display) {
        self.link.ending.get_or_insert_with(|| why.to_string());
    }

    pub fn is_first(&self) -> bool {
        self.link.rank == 0
    }

    /// A number for a model that joins, which is the same on all ranks.
    pub fn count_join(&mut self) -> u64 {
        self.link.joins += 1;
        self.link.joins
    }

    /// Does some work of this rank's own, unless earlier work has failed. A failure waits for the next meeting.
    pub fn try_to<T>(&mut self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        if self.failure.is_some() { None } else { work().map_err(|error| self.failure = Some(error)).ok() }
    }

    /// The same for work that is done.
    pub fn attempt<T>(&mut self, outcome: Result<T>) -> Option<T> {
        self.try_to(|| outcome)
    }

    /// Waits for all the ranks and shares three numbers. It fails if any of them has failed or is in another call.
    pub fn meet(&mut self, [a, b, c]: [u64; 3]) -> Result<[Spread; 3]> {
        let failure = self.failure.take();
        let kind = failure.as_ref().map_or(0, |error| error.kind() as u64);
        let Link { rank, notes, collectives, traffic, .. } = &mut *self.link;
        notes[*rank] = [self.call as u64, kind, a, b, c].map(u64::to_le_bytes);
        traffic.gathered += size_of::<Note>() as u64;
        let outcome = collectives.gather(notes.as_flattened_mut().as_flattened_mut());
        self.finish(outcome)?;

        let stray = self.column(0).enumerate().find(|&(_, call)| call != self.call as u64);
        if let Some((other, call)) = stray {
            let (name, rank) = (CALL_NAMES.get(call as usize).unwrap_or(&"something else"), self.link.rank);
            let why = format!("the ranks are out of step: rank {rank} called {}, and rank {other} {name}", self.call);
            self.end(&why);
            return Err(Error::new(ErrorKind::InvalidState, why));
        }
        let failed = self.column(1).enumerate().find(|&(_, kind)| kind != 0);
        if let Some((rank, kind)) = failed {
            return Err(self.failure_of(rank, kind, failure)?);
        }
        Ok([2, 3, 4].map(|column| {
            let [first, least, most] =
                [self.column(column).next(), self.column(column).min(), self.column(column).max()]
                    .map(Option::unwrap_or_default);
            Spread { first, least, most }
        }))
    }

    /// Lengthens a list that is as long on every rank, on all of them or on none.
    pub fn grow<T: Clone + Default>(&mut self, list: &mut Vec<T>, len: usize) -> Result<()> {
        if len > list.len() {
            self.try_to(|| Ok(list.try_reserve_exact(len - list.len())?));
            self.meet([0; 3])?;
            list.resize(len, T::default());
        }
        Ok(())
    }

    /// Each rank's bytes, padded with zeros to the longest of them.
    pub fn gather(&mut self, mine: &[u8], longest: usize) -> Result<impl Iterator<Item = &[u8]> + use<'_, 'a>> {
        let total = longest.saturating_mul(self.link.notes.len());
        if total > 0 {
            let mut gathered = mem::take(&mut self.link.gathered);
            self.grow(&mut gathered, total.checked_next_power_of_two().unwrap_or(total))?;
            let (own, padding) = gathered[self.link.rank * longest..][..longest].split_at_mut(mine.len());
            own.copy_from_slice(mine);
            padding.fill(0);
            let outcome = self.link.collectives.gather(&mut gathered[..total]);
            self.link.traffic.gathered += longest as u64;
            self.link.gathered = gathered;
            self.finish(outcome)?;
        }
        Ok(self.link.gathered[..total].chunks(longest.max(1)))
    }

    pub fn sum(&mut self, values: &mut [f32]) -> Result<()> {
        self.link.traffic.summed += size_of_val(values) as u64;
        let outcome = self.link.collectives.sum(values);
        self.finish(outcome)
    }

    pub fn broadcast(&mut self, root: usize, bytes: &mut [u8]) -> Result<()> {
        bytes.chunks_mut(MAX_BROADCAST).try_for_each(|piece| {
            self.link.traffic.broadcast += piece.len() as u64;
            let outcome = self.link.collectives.broadcast(root, piece);
            self.finish(outcome)
        })
    }

    /// Fails with the first line in which the ranks' texts differ, if there is one.
    pub fn compare(&mut self, text: &str) -> Result<()> {
        let [len, ..] = self.meet([text.len() as u64, 0, 0])?;
        let mut texts = self.gather(text.as_bytes(), len.most as usize)?.enumerate();
        let Some((_, first)) = texts.next() else { return Ok(()) };
        let differences = texts.filter(|&(_, text)| text != first).filter_map(|(rank, text)| {
            let (position, lines) = lines(first).zip(lines(text)).enumerate().find(|(_, (a, b))| a != b)?;
            Some((position, rank, lines))
        });
        let Some((_, rank, (first, other))) = differences.min() else { return Ok(()) };
        let [first, other] = [first, other].map(|line| match line {
            [] => "nothing more".to_owned(),
            line => format!("\"{}\"", String::from_utf8_lossy(line)),
        });
        Err(Error::invalid(format_args!("the ranks differ: rank 0 has {first}, and rank {rank} has {other}")))
    }

    fn column(&self, column: usize) -> impl Iterator<Item = u64> {
        self.link.notes.iter().map(move |note| u64::from_le_bytes(note[column]))
    }

    /// The error that `rank` had, which it sends to the others.
    fn failure_of(&mut self, rank: usize, kind: u64, own: Option<Error>) -> Result<Error> {
        let mut message = [0; MESSAGE];
        message
            .iter_mut()
            .zip(own.map(|error| error.to_string()).unwrap_or_default().bytes())
            .for_each(|(to, b)| *to = b);
        self.broadcast(rank, &mut message)?;
        let kinds = [ErrorKind::InvalidArgument, ErrorKind::InvalidState, ErrorKind::NotFinite, ErrorKind::OutOfMemory];
        let kind = kinds.into_iter().find(|&known| known as u64 == kind).unwrap_or(ErrorKind::Internal);
        Ok(Error::new(kind, format_args!("on rank {rank}, {}", String::from_utf8_lossy(unpadded(&message)))))
    }

    /// After a failed collective, nothing says where the other ranks stand.
    fn finish(&mut self, outcome: Result<(), String>) -> Result<()> {
        self.link.traffic.calls += 1;
        outcome.map_err(|message| {
            let why = format!("communication failed: {message}");
            self.end(&why);
            Error::new(ErrorKind::Callback, why)
        })
    }
}

/// Stands for a text in a meeting.
pub(crate) fn digest(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

fn unpadded(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}

/// Of a text whose every line ends with a newline. An empty one follows the last.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    unpadded(text).split(|&byte| byte == b'\n')
}
