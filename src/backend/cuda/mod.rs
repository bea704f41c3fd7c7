//! The CUDA backend. A list of commands becomes one upload and, but for its large products, one launch.
//!
//! Every unsafe function below this module has the contract of `Backend`: the addresses that it is given are valid
//! for the lengths that its command implies. Each is unsafe for that one reason, from its first line to its last.

#![allow(unsafe_op_in_unsafe_fn)]

mod blas;
mod compile;
mod driver;
mod encode;
mod map;
mod phases;
mod product;
mod script;
mod source;
mod staging;
mod structured;
mod update;

use std::fmt;
use std::sync::Mutex;

use blas::Blas;
pub use blas::set_tf32;
use driver::{Current, Driver};
use encode::Encoder;
use once_cell::sync::OnceCell;
use script::{Call, Script};
use staging::Staging;

use super::{Addr, Arena, Backend, Command, Device, Operands, Scaling, Update, UpdateSpan};
use crate::error::{Error, ErrorKind, Result};
use crate::fallible::TryGrow;
use crate::locks::lock;

/// The most shared memory that a block asks for: enough to keep its weights for an LSTM of 1024 units.
const MAX_SHARED_BYTES: usize = 165 << 10;
/// A script that had room for more words than this gives it back.
const MAX_KEPT_WORDS: usize = 1 << 23;

pub(crate) struct Gpu {
    number: usize,
    driver: Driver,
    queue: Mutex<Queue>,
    /// For the calls that bring no scratch memory. Lock it before the queue.
    scratch: Mutex<Option<Arena>>,
}

/// What one thread at a time uses to put work on the stream.
struct Queue {
    script: Script,
    staging: Staging,
    /// Set by the first large product.
    blas: Option<Option<Blas>>,
    /// Where blocks count the jobs that they finish, and what that will show once the stream is done.
    counter: Addr,
    finished: u32,
    /// Whether the script reads the clock, so that the host must wait for it before it reads its own.
    is_timed: bool,
    /// Where `Encoder::passing` last found room for this script, and how many floats.
    passing: (Addr, usize),
}

fn slots() -> Result<&'static [OnceCell<Gpu>]> {
    static GPUS: OnceCell<Vec<OnceCell<Gpu>>> = OnceCell::new();
    Ok(GPUS.get_or_try_init(|| driver::count().map(|count| (0..count).map(|_| OnceCell::new()).collect()))?)
}

/// How many GPUs there are: none without a driver.
pub(super) fn count() -> usize {
    slots().map_or(0, <[_]>::len)
}

/// Starts a GPU at its first use.
pub(super) fn open(number: usize) -> Result<&'static Gpu> {
    let slots = slots()?;
    let missing = || {
        Error::new(ErrorKind::Device, format_args!("there is no such device: the number of GPUs is {}", slots.len()))
    };
    slots.get(number).ok_or_else(missing)?.get_or_try_init(|| {
        let driver = Driver::open(number)?;
        let (staging, counter) = (Staging::new(&driver.enter()?)?, driver.allocate(size_of::<u32>())?);
        let queue = Queue {
            script: Script::default(),
            staging,
            blas: None,
            counter,
            finished: 0,
            is_timed: false,
            passing: (Addr::NULL, 0),
        };
        Ok(Gpu { number, driver, queue: Mutex::new(queue), scratch: Mutex::new(None) })
    })
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GPU:{}, {}, sm_{}", self.number, self.driver.name, self.driver.chip.capability)
    }
}

impl Gpu {
    /// Puts on the stream the jobs that `encode` adds. Everything is allocated before any of them runs.
    unsafe fn submit<R>(
        &self,
        operands: Operands<'_>,
        scratch: &mut Arena,
        encode: impl FnOnce(&mut Encoder<'_>) -> Result<R>,
    ) -> Result<R> {
        let (driver, current, queue) = (&self.driver, &self.driver.enter()?, &mut *lock(&self.queue));
        queue.script.clear();
        (queue.is_timed, queue.passing) = (false, (Addr::NULL, 0));
        let result = encode(&mut Encoder { driver, current, queue, scratch, operands })?;
        queue.run(driver, current, scratch).map(|()| result)
    }

    fn with_scratch<R>(&self, work: impl FnOnce(&mut Arena) -> Result<R>) -> Result<R> {
        let (device, mut scratch) = (Device::gpu(self.number)?, lock(&self.scratch));
        let scratch = scratch.get_or_insert_with(|| Arena::new(device));
        scratch.reset();
        work(scratch)
    }

    unsafe fn read<T: Copy>(&self, from: Addr, to: &mut [T]) -> Result<()> {
        lock(&self.queue).staging.download(&self.driver, &self.driver.enter()?, from, to)
    }
}

impl Queue {
    unsafe fn run(&mut self, driver: &Driver, current: &Current, scratch: &mut Arena) -> Result<()> {
        const FLOATS_IN_A_WORD: usize = size_of::<u64>() / size_of::<f32>();
        let base = scratch.allocate((self.script.len() * FLOATS_IN_A_WORD).max(Arena::LINE))?;
        self.script.finish(base, driver.blocks, self.finished)?;
        self.staging.upload(driver, current, &self.script.words, base)?;
        for call in &self.script.calls {
            match (call, &mut self.blas) {
                (&Call::Launch { first, count, blocks, finished }, _) => {
                    driver.launch(current, blocks, base.plus(first * FLOATS_IN_A_WORD), count, self.counter)?;
                    self.finished = finished;
                }
                (Call::Gemm(gemm), Some(Some(blas))) => blas.run(current, gemm)?,
                (Call::Gemm(_), _) => unreachable!("it is chosen only once cuBLAS is open"),
            }
        }
        if self.script.words.capacity() > MAX_KEPT_WORDS {
            self.script = Script::default();
        }
        if self.is_timed { driver.wait(current) } else { Ok(()) }
    }
}

impl Backend for Gpu {
    fn allocate(&self, len: usize) -> Result<Addr> {
        self.driver.allocate(len.max(1).checked_mul(size_of::<f32>()).ok_or(Error::OUT_OF_MEMORY)?)
    }

    unsafe fn release(&self, at: Addr, _len: usize) {
        self.driver.release(at);
    }

    fn host_pointer(&self, _at: Addr) -> Option<*mut f32> {
        None
    }

    unsafe fn upload(&self, from: &[f32], to: Addr) -> Result<()> {
        lock(&self.queue).staging.upload(&self.driver, &self.driver.enter()?, from, to)
    }

    unsafe fn download(&self, from: Addr, to: &mut [f32]) -> Result<()> {
        self.read(from, to)
    }

    unsafe fn run(&self, commands: &[Command], operands: Operands<'_>, scratch: &mut Arena) -> Result<()> {
        if commands.is_empty() { Ok(()) } else { self.submit(operands, scratch, |encoder| encoder.commands(commands)) }
    }

    unsafe fn squared_gradient_norm(&self, spans: &[UpdateSpan]) -> Result<f64> {
        self.with_scratch(|scratch| {
            let (at, count) = self.submit(Operands::default(), scratch, |encoder| encoder.squared_norm(spans))?;
            let mut sums = Vec::new();
            sums.try_resize(count, 0f64)?;
            self.read(at, &mut sums).map(|()| sums.iter().fold(0.0, |total, sum| total + sum))
        })
    }

    unsafe fn update(&self, update: &Update, spans: &[UpdateSpan]) -> Result<()> {
        self.with_scratch(|scratch| self.submit(Operands::default(), scratch, |encoder| encoder.update(*update, spans)))
    }

    unsafe fn scale(&self, runs: &[Scaling]) -> Result<()> {
        if runs.is_empty() {
            return Ok(());
        }
        self.with_scratch(|scratch| self.submit(Operands::default(), scratch, |encoder| encoder.scale(runs)))
    }
}
