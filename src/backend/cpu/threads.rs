//! A pool of threads that share the work of one command.
//!
//! Commands last microseconds, less than it takes to wake a thread. Workers therefore spin for a moment after each
//! job, and the caller never waits for one to arrive: it takes whatever parts are left.

use std::cell::Cell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Mutex, Once};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{env, hint, ptr};

use super::pages;
use crate::backend::Addr;
use crate::error::{Error, Result, ensure};

/// The most threads that the library will use.
pub const MAX_THREADS: usize = 64;
/// The most that it uses unasked. Past this, the products of these networks are too small to gain.
const MAX_DEFAULT_THREADS: usize = 8;
/// Floats of memory that each thread has for itself.
pub const SCRATCH: usize = 1 << 19;
/// A part should take at least this many nanoseconds, or handing it over costs more than it gains.
const MIN_PART: usize = 4000;
/// More floats than this do not fit one core's own cache, so moving them to another core costs nothing extra.
const OWN_CACHE: usize = 256 << 10;
/// Sleeping workers are woken once they have missed this many nanoseconds of work.
const WORTH_WAKING: usize = 100_000;
const PATIENCE: Duration = Duration::from_micros(400);
/// After callers overlap, this many lists run on one thread: the cores are better used by the callers.
const CALM: usize = 64;

/// 0 until it is set or first needed.
static THREADS: AtomicUsize = AtomicUsize::new(0);
static IS_CHOSEN: AtomicBool = AtomicBool::new(false);
/// The processes that run on this one's processors, itself included.
static SHARERS: AtomicUsize = AtomicUsize::new(1);
static CALLERS: AtomicUsize = AtomicUsize::new(0);
static LISTS_UNTIL_CALM: AtomicUsize = AtomicUsize::new(0);
static POOL: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());

/// Sets how many threads share one evaluation or update, the caller's included. Results do not depend on it.
///
/// 0 restores the default: the environment variable `DYNET_THREADS`, or else the processors that the process may
/// use, up to 8.
pub fn set_threads(count: usize) -> Result<()> {
    ensure!(count <= MAX_THREADS, "the library uses at most {MAX_THREADS} threads, not {count}");
    THREADS.store(if count == 0 { default_count()? } else { count }, Relaxed);
    IS_CHOSEN.store(count != 0, Relaxed);
    Ok(())
}

/// Divides the processors among this many processes when the number of threads is the default.
/// A number from `set_threads` or `DYNET_THREADS` stays.
pub fn share_processors(processes: usize) -> Result<()> {
    ensure!(processes > 0, "the processors are shared by at least 1 process, not 0");
    SHARERS.store(processes, Relaxed);
    if IS_CHOSEN.load(Relaxed) { Ok(()) } else { set_threads(0) }
}

fn default_count() -> Result<usize> {
    let Some(wanted) = env::var_os("DYNET_THREADS").filter(|value| !value.is_empty()) else {
        let processors = thread::available_parallelism().map_or(1, |count| count.get());
        return Ok((processors / SHARERS.load(Relaxed)).clamp(1, MAX_DEFAULT_THREADS));
    };
    let count = wanted.to_str().and_then(|text| text.parse().ok()).filter(|count| (1..=MAX_THREADS).contains(count));
    count.ok_or_else(|| Error::invalid(format_args!("DYNET_THREADS is {wanted:?}, not 1 to {MAX_THREADS}")).settle())
}

/// How many threads share one evaluation or update.
pub fn threads() -> Result<usize> {
    if THREADS.load(Relaxed) == 0 {
        set_threads(0)?;
    }
    Ok(THREADS.load(Relaxed))
}

/// One thread's share of a job.
#[derive(Clone, Copy)]
pub struct Part {
    pub index: usize,
    pub count: usize,
    /// `SCRATCH` floats for the thread to use.
    pub scratch: Addr,
}

impl Part {
    /// This part's share of `len` things.
    #[inline(always)]
    pub fn of(self, len: usize) -> Range<usize> {
        if self.count == 1 { 0..len } else { len * self.index / self.count..len * (self.index + 1) / self.count }
    }
}

/// The threads that one call into the backend may use.
pub struct Team {
    threads: usize,
    scratch: Addr,
    is_counted: bool,
    /// Whether the last product left each thread its own columns, so that work shared likewise moves no data.
    pub has_spread_columns: Cell<bool>,
}

/// What is left of a job's nanoseconds after paying to move some floats between cores, at about one each.
#[inline(always)]
pub fn net_of_moving(nanos: usize, floats: usize) -> usize {
    nanos.saturating_sub(floats.min(OWN_CACHE))
}

impl Team {
    /// `scratch` is the caller's own.
    pub fn new(scratch: Addr) -> Self {
        let threads = THREADS.load(Relaxed);
        if threads <= 1 {
            return Self { threads: 1, scratch, is_counted: false, has_spread_columns: false.into() };
        }
        let until_calm = if CALLERS.fetch_add(1, Relaxed) > 0 { CALM } else { LISTS_UNTIL_CALM.load(Relaxed) };
        if until_calm > 0 {
            LISTS_UNTIL_CALM.store(until_calm - 1, Relaxed);
        }
        Self {
            threads: if until_calm > 0 { 1 } else { threads },
            scratch,
            is_counted: true,
            has_spread_columns: false.into(),
        }
    }

    pub fn is_alone(&self) -> bool {
        self.threads == 1
    }

    /// How many threads a job of `nanos` is worth.
    #[inline(always)]
    pub fn parts_for(&self, nanos: usize) -> usize {
        self.threads.min(nanos / MIN_PART)
    }

    /// Runs each part of a job, which takes about `nanos` in all and can be cut into at most `max_parts`.
    #[inline(always)]
    pub fn split(&self, nanos: usize, max_parts: usize, job: impl Fn(Part) + Sync) {
        let count = self.parts_for(nanos).min(max_parts);
        if count < 2 || !Pool::get().run(self, nanos, count, &job) {
            job(self.whole());
        }
    }

    /// All of a job, for the caller's thread.
    #[inline(always)]
    pub fn whole(&self) -> Part {
        Part { index: 0, count: 1, scratch: self.scratch }
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        if self.is_counted {
            CALLERS.fetch_sub(1, Relaxed);
        }
    }
}

struct Job<'a> {
    work: &'a (dyn Fn(Part) + Sync),
    count: usize,
    /// A bit for each part that a thread has taken.
    taken: AtomicU64,
    has_panicked: AtomicBool,
}

impl Job<'_> {
    /// Each thread starts with the part of its own number, so that it finds last time's data in its cache.
    fn help(&self, thread: usize, scratch: Addr) {
        for index in (thread..self.count).chain(0..thread.min(self.count)) {
            if self.taken.fetch_or(1 << index, Relaxed) >> index & 1 == 0 {
                let part = Part { index, count: self.count, scratch };
                if panic::catch_unwind(AssertUnwindSafe(|| (self.work)(part))).is_err() {
                    self.has_panicked.store(true, Relaxed);
                }
            }
        }
    }
}

#[derive(Default)]
struct Pool {
    /// Held by the one caller whose job is running.
    crew: Mutex<Crew>,
    job: AtomicPtr<Job<'static>>,
    jobs_posted: AtomicUsize,
    /// Workers that may be looking at `job`.
    visitors: AtomicUsize,
    awake: AtomicUsize,
}

#[derive(Default)]
struct Crew {
    workers: Vec<Thread>,
    missed_nanos: usize,
}

impl Pool {
    fn get() -> &'static Self {
        static FORK_HANDLER: Once = Once::new();
        if POOL.load(Acquire).is_null() {
            FORK_HANDLER.call_once(forget_pool_on_fork);
            // The loser of a race leaks an empty pool.
            _ = POOL.compare_exchange(ptr::null_mut(), Box::into_raw(Box::default()), AcqRel, Relaxed);
        }
        // SAFETY: pools are never freed.
        unsafe { &*POOL.load(Acquire) }
    }

    /// Returns false, having done nothing, if no worker is at hand.
    fn run(&'static self, team: &Team, nanos: usize, count: usize, work: &(dyn Fn(Part) + Sync)) -> bool {
        let Ok(mut crew) = self.crew.try_lock() else { return false };
        let awake = self.awake.load(Relaxed);
        if awake + 1 < count {
            crew.missed_nanos += nanos;
            if crew.missed_nanos >= WORTH_WAKING {
                self.wake(&mut crew, count - 1);
            } else if awake == 0 {
                return false;
            }
        }
        let job = Job { work, count, taken: AtomicU64::new(0), has_panicked: AtomicBool::new(false) };
        self.job.store(ptr::from_ref(&job).cast_mut().cast(), SeqCst);
        self.jobs_posted.fetch_add(1, Release);
        job.help(0, team.scratch);
        self.job.store(ptr::null_mut(), SeqCst);
        spin_until(|| self.visitors.load(SeqCst) == 0, || false);
        drop(crew);
        assert!(!job.has_panicked.into_inner(), "a kernel panicked");
        true
    }

    /// With no room for another thread, the job runs on those there are.
    #[cold]
    fn wake(&'static self, crew: &mut Crew, workers: usize) {
        crew.missed_nanos = 0;
        crew.workers.iter().take(workers).for_each(Thread::unpark);
        for number in crew.workers.len() + 1..=workers {
            let Ok(scratch) = pages::allocate(SCRATCH).map(Addr::of) else { return };
            match thread::Builder::new().name(format!("dynet-rs-{number}")).spawn(move || self.serve(number, scratch)) {
                Ok(worker) => crew.workers.push(worker.thread().clone()),
                // SAFETY: no thread has the memory.
                Err(_) => return unsafe { pages::release(scratch.ptr(), SCRATCH) },
            }
        }
    }

    fn serve(&self, number: usize, scratch: Addr) {
        loop {
            self.awake.fetch_add(1, Relaxed);
            let mut last_needed = Instant::now();
            loop {
                let seen = self.jobs_posted.load(Acquire);
                self.visitors.fetch_add(1, SeqCst);
                // SAFETY: the caller takes its job down, then waits for the visitors to leave before it drops it.
                let job = unsafe { self.job.load(SeqCst).as_ref() }.filter(|job| number < job.count);
                let is_needed = job.map(|job| job.help(number, scratch)).is_some();
                self.visitors.fetch_sub(1, SeqCst);
                last_needed = if is_needed { Instant::now() } else { last_needed };
                let is_tired = || last_needed.elapsed() > PATIENCE;
                if is_tired() || !spin_until(|| self.jobs_posted.load(Relaxed) != seen, is_tired) {
                    break;
                }
            }
            self.awake.fetch_sub(1, Relaxed);
            thread::park();
        }
    }
}

/// Returns false if it gave up. Now and then it lets any other thread have the core.
fn spin_until(is_done: impl Fn() -> bool, gives_up: impl Fn() -> bool) -> bool {
    loop {
        for _ in 0..256 {
            if is_done() {
                return true;
            }
            hint::spin_loop();
        }
        if gives_up() {
            return false;
        }
        thread::yield_now();
    }
}

/// A forked child has none of its parent's threads, so it starts a pool of its own.
fn forget_pool_on_fork() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            POOL.store(ptr::null_mut(), Release);
            CALLERS.store(0, Relaxed);
        }
        // SAFETY: the handler only stores to atomics.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}
