//! A file that is written in several steps, while other parts of the process may open the same path.
//!
//! DyNet programs keep a saver alive and then load from its path, or open a second saver there. So a reader sees the
//! steps finished so far, and a second writer first puts those of the first in place.

use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::{Arc, Mutex, Weak};

use super::{Output, Sink, cannot};
use crate::error::{Error, Result};
use crate::locks::lock;

/// The drafts of regular files, with their targets. No draft is locked while this is.
static DRAFTS: Mutex<Vec<(PathBuf, Weak<Mutex<State>>)>> = Mutex::new(Vec::new());

/// Its steps replace the file at `close`, and vanish if it is dropped.
pub(crate) struct Draft {
    state: Arc<Mutex<State>>,
    /// Absent for a device or a pipe.
    target: Option<PathBuf>,
}

struct State {
    /// Absent once it has given way to another draft.
    output: Option<Output>,
    /// Whether a new output starts with what the file holds.
    appends: bool,
    /// The process that wrote the steps in `output`, if there are any. A forked child must leave them alone.
    writer: Option<u32>,
    failure: Option<Error>,
}

impl Draft {
    pub fn open(path: &Path, appends: bool) -> Result<Self> {
        let output = Output::create(path)?;
        let target = output.target().map(Path::to_owned);
        let state = State { output: None, appends, writer: None, failure: None };
        let draft = Self { state: Arc::new(Mutex::new(state)), target };
        lock(&draft.state).output = Some(draft.take_turn(output, appends)?);
        if let Some(target) = &draft.target {
            let mut drafts = lock(&DRAFTS);
            drafts.retain(|(_, state)| state.strong_count() > 0);
            drafts.push((target.clone(), Arc::downgrade(&draft.state)));
        }
        Ok(draft)
    }

    /// Writes one step. After a failure, every later call fails and the file is not replaced.
    pub fn write(&mut self, step: impl FnOnce(&mut dyn Sink) -> Result<()>) -> Result<()> {
        let mut state = lock(&self.state);
        state.failure.clone().map_or(Ok(()), Err)?;
        let output = match (state.output.take(), &self.target) {
            (Some(output), _) => Ok(output),
            (None, target) => {
                let appends = state.appends;
                // Holding this lock while taking those of other drafts could deadlock.
                drop(state);
                let target = target.as_deref().expect("only the drafts of regular files give way");
                let output = Output::create(target).and_then(|output| self.take_turn(output, appends));
                state = lock(&self.state);
                output
            }
        };
        let written = output.and_then(|mut output| {
            step(&mut output)?;
            output.flush()?;
            Ok(output)
        });
        state.output = Some(written.inspect_err(|error| state.failure = Some(error.clone()))?);
        (state.appends, state.writer) = (true, Some(process::id()));
        Ok(())
    }

    /// Whether there is an old file.
    pub fn replaces(&self) -> bool {
        self.target.as_ref().is_some_and(|target| target.exists())
    }

    /// Puts the steps so far in the file's place. Later steps are added to a copy of it.
    pub fn commit(&mut self) -> Result<()> {
        let mut state = lock(&self.state);
        if self.target.is_some() {
            state.give_way();
        }
        state.failure.clone().map_or(Ok(()), Err)
    }

    /// Replaces the file. With no steps, a file that exists stays as it is.
    pub fn close(self) -> Result<()> {
        let mut state = lock(&self.state);
        if state.writer.is_none() && !self.replaces() {
            state.writer = Some(process::id());
        }
        state.give_way();
        state.failure.take().map_or(Ok(()), Err)
    }

    /// The file that holds the steps of a draft for `path`, and their length.
    pub fn unfinished(path: &Path) -> io::Result<Option<(File, u64)>> {
        let is_possible = lock(&DRAFTS).iter().any(|(_, state)| state.strong_count() > 0);
        let Some(target) = is_possible.then(|| Output::target_of(path).ok().flatten()).flatten() else {
            return Ok(None);
        };
        for state in drafts_of(&target) {
            if let State { output: Some(output), writer: Some(_), .. } = &mut *lock(&state) {
                let mut file = output.flush().map_err(io::Error::other)?;
                return Ok(Some((file.try_clone()?, file.stream_position()?)));
            }
        }
        Ok(None)
    }

    /// Makes the other drafts of the target give way, and copies what is to be kept into an empty output.
    fn take_turn(&self, mut output: Output, appends: bool) -> Result<Output> {
        let Some(target) = &self.target else { return Ok(output) };
        let others = drafts_of(target).into_iter().filter(|state| !Arc::ptr_eq(state, &self.state));
        others.for_each(|state| lock(&state).give_way());
        if appends && target.exists() {
            let ends_in_mid_line = copy(target, output.flush()?).map_err(cannot("append to", target))?;
            if ends_in_mid_line {
                output.put(b"\n")?;
            }
        }
        Ok(output)
    }
}

impl State {
    /// Puts this process's steps in the file's place, and lets go of the output.
    fn give_way(&mut self) {
        if let (Some(output), true) = (self.output.take(), self.writer.take() == Some(process::id())) {
            self.failure = output.commit().err();
        }
    }
}

fn drafts_of(target: &Path) -> Vec<Arc<Mutex<State>>> {
    lock(&DRAFTS).iter().filter(|(path, _)| path == target).filter_map(|(_, state)| state.upgrade()).collect()
}

/// Tells whether the last line lacks its end.
fn copy(from: &Path, mut to: &File) -> io::Result<bool> {
    let (mut from, mut last) = (File::open(from)?, *b"\n");
    if let Some(position) = io::copy(&mut from, &mut to)?.checked_sub(1) {
        from.read_exact_at(&mut last, position)?;
    }
    Ok(last != *b"\n")
}
