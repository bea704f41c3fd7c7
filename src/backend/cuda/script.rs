//! A list of commands as the device gets it: tables and jobs in one block of words, and the calls that run them.

use std::mem;

use super::blas::Gemm;
use super::phases::{Access, Phases, Touch};
use super::source::{JOB_WORDS, Primitive};
use crate::backend::Addr;
use crate::error::Result;
use crate::fallible::TryGrow;

const MAX_ARGUMENTS: usize = JOB_WORDS - 2;
/// A display's driver ends a kernel that runs for seconds, so a launch ends at the first phase past this many jobs.
const JOBS_PER_LAUNCH: usize = 4096;

/// A field of a primitive's struct.
#[derive(Clone, Copy)]
pub enum Argument {
    Value(u64),
    /// The address that a word of the script will have on the device.
    Word(usize),
}

impl Argument {
    pub const ABSENT: Self = Self::Value(0);
}

macro_rules! values {
    ($($type:ty: |$value:ident| $bits:expr;)*) => {$(
        impl From<$type> for Argument {
            fn from($value: $type) -> Self {
                Self::Value($bits)
            }
        }
    )*};
}

values! {
    u64: |value| value;
    usize: |value| value as u64;
    bool: |value| value.into();
    f32: |value| value.to_bits().into();
    Addr: |value| value.0;
    [u32; 2]: |value| u64::from(value[1]) << 32 | u64::from(value[0]);
}

/// Adds a job to a script: the primitive, its number of blocks, and the fields of its struct in order.
macro_rules! job {
    ($script:expr, $primitive:ident, $blocks:expr, [$($argument:expr),* $(,)?]) => {{
        let (blocks, arguments) = ($blocks, [$($crate::backend::cuda::script::Argument::from($argument)),*]);
        $script.push($crate::backend::cuda::source::Primitive::$primitive, blocks, &arguments)
    }};
}
pub(super) use job;

struct Job {
    primitive: Primitive,
    blocks: u32,
    arguments: [u64; MAX_ARGUMENTS],
    /// A bit for each argument that is a `Word`.
    words: u16,
}

pub enum Call {
    /// Runs `count` jobs from the word `first` on, after which the device's counter shows `finished`.
    Launch {
        first: usize,
        count: usize,
        blocks: usize,
        finished: u32,
    },
    Gemm(Gemm),
}

#[derive(Default)]
pub struct Script {
    pub words: Vec<u64>,
    pub calls: Vec<Call>,
    phases: Phases,
    jobs: Vec<Job>,
    gemms: Vec<Gemm>,
    /// The phase, whether it is one of `gemms` or else of `jobs`, and the position there.
    order: Vec<(u32, bool, u32)>,
}

/// What a table's columns touch, each `len` floats long.
#[inline]
pub fn hull(columns: &[Addr], len: usize, access: Access) -> Touch {
    let (start, last) = columns.iter().fold((u64::MAX, 0), |(start, last), at| (start.min(at.0), last.max(at.0)));
    Touch { start, end: Addr(last).plus(len).0, access }
}

impl Script {
    pub fn clear(&mut self) {
        self.words.clear();
        self.calls.clear();
        self.phases.clear();
        self.jobs.clear();
        self.gemms.clear();
        self.order.clear();
    }

    /// Declares something that the next job touches.
    #[inline]
    pub fn touch(&mut self, touch: Touch) -> Result<()> {
        self.phases.touch(touch)
    }

    /// Declares that the next job touches `len` floats at `at`.
    #[inline]
    pub fn span(&mut self, at: Addr, len: usize, access: Access) -> Result<Addr> {
        self.touch(hull(&[at], len, access)).map(|()| at)
    }

    /// Copies a table of the next job, which touches `len` floats of each column, and returns its first word.
    #[inline]
    pub fn add_table(&mut self, columns: &[Addr], len: usize, access: Access) -> Result<usize> {
        self.touch(hull(columns, len, access))?;
        self.words.try_extend(columns.iter().map(|column| column.0))?;
        Ok(self.words.len() - columns.len())
    }

    /// The same, as an argument.
    #[inline]
    pub fn table(&mut self, columns: &[Addr], len: usize, access: Access) -> Result<Argument> {
        self.add_table(columns, len, access).map(Argument::Word)
    }

    pub fn push<const N: usize>(
        &mut self,
        primitive: Primitive,
        blocks: usize,
        arguments: &[Argument; N],
    ) -> Result<()> {
        const { assert!(N <= MAX_ARGUMENTS) };
        let mut job = Job { primitive, blocks: blocks as u32, arguments: [0; _], words: 0 };
        for (position, &argument) in arguments.iter().enumerate() {
            job.words |= u16::from(matches!(argument, Argument::Word(_))) << position;
            job.arguments[position] = match argument {
                Argument::Value(value) => value,
                Argument::Word(word) => (word * size_of::<u64>()) as u64,
            };
        }
        self.order.try_push((self.phases.place()?, false, self.jobs.len() as u32))?;
        self.jobs.try_push(job)
    }

    pub fn push_gemm(&mut self, gemm: Gemm) -> Result<()> {
        self.order.try_push((self.phases.place()?, true, self.gemms.len() as u32))?;
        self.gemms.try_push(gemm)
    }

    /// How many words there will be once it is finished.
    pub fn len(&self) -> usize {
        self.words.len() + self.jobs.len() * JOB_WORDS
    }

    /// Appends the jobs to `words`, which will lie at `base`, and lists the calls. `finished` is what the device's
    /// counter shows before the first.
    pub fn finish(&mut self, base: Addr, resident_blocks: usize, mut finished: u32) -> Result<()> {
        self.words.try_reserve(self.jobs.len() * JOB_WORDS)?;
        self.calls.try_reserve(self.order.len())?;
        self.order.sort_unstable();
        let order = mem::take(&mut self.order);
        let mut rest = &order[..];
        while let Some(&(_, is_gemm, position)) = rest.first() {
            if is_gemm {
                self.calls.push(Call::Gemm(self.gemms[position as usize]));
                rest = &rest[1..];
                continue;
            }
            let ends = |next: usize| rest[next].1 || next >= JOBS_PER_LAUNCH && rest[next].0 != rest[next - 1].0;
            let (jobs, later) = rest.split_at((1..rest.len()).find(|&next| ends(next)).unwrap_or(rest.len()));
            finished = self.add_launch(jobs, base, resident_blocks, finished);
            rest = later;
        }
        self.order = order;
        Ok(())
    }

    /// Deals the jobs of each phase to the blocks in turn.
    fn add_launch(&mut self, order: &[(u32, bool, u32)], base: Addr, resident_blocks: usize, mut finished: u32) -> u32 {
        let phases =
            || order.chunk_by(|a, b| a.0 == b.0).map(|phase| phase.iter().map(|job| &self.jobs[job.2 as usize]));
        let widest = phases().map(|jobs| jobs.map(|job| job.blocks as usize).sum()).max().unwrap_or(1);
        let (blocks, first) = (resident_blocks.min(widest), self.words.len());
        for jobs in phases() {
            let (wait_for, mut next_block) = (finished, 0);
            for job in jobs {
                self.words.extend([
                    job.primitive as u64 | next_block << 32,
                    u64::from(job.blocks) | u64::from(wait_for) << 32,
                ]);
                let placed = |(position, value)| value + if job.words >> position & 1 == 1 { base.0 } else { 0 };
                self.words.extend(job.arguments.iter().enumerate().map(placed));
                next_block = (next_block + u64::from(job.blocks)) % blocks as u64;
                finished = finished.wrapping_add(job.blocks);
            }
        }
        self.calls.push(Call::Launch { first, count: order.len(), blocks, finished });
        finished
    }
}
