//! Saving collections and single parameters to a model file.

use std::collections::HashSet;
use std::path::Path;
use std::{iter, slice};

use super::{Format, Record, binary, is_table, prefix_of, text};
use crate::error::{Error, Result, ensure};
use crate::fallible::TryGrow;
use crate::files::{Draft, Output, Sink, Source};
use crate::model::Model;
use crate::weights::{Parameter, Snapshot};

/// Saves any number of collections and parameters into one file.
///
/// `close` replaces the old file atomically. Dropping the saver instead leaves the old file, unless a second saver
/// was opened on the same path meanwhile: that puts what the first has saved in place.
pub struct Saver {
    format: Format,
    destination: Destination,
    /// Safetensors puts all names before any values, so its records wait here until the end.
    waiting: Vec<Record>,
    tensor_names: HashSet<String>,
    has_saved: bool,
    is_eager: bool,
    /// Why the last save failed, if it did.
    failure: Option<Error>,
}

enum Destination {
    File(Draft),
    Memory(Vec<u8>),
}

impl Saver {
    /// Starts a file that will replace the one at `path`. A device or a pipe is written directly.
    pub fn create(path: impl AsRef<Path>, format: Format) -> Result<Self> {
        let draft = Draft::open(path.as_ref(), false).map_err(|error| error.during("save"))?;
        Ok(Self::new(format, Destination::File(draft)))
    }

    /// Starts a text file that begins with what the one at `path` holds, if there is one.
    pub fn append(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let draft = check_appendable(path).and_then(|()| Draft::open(path, true));
        Ok(Self::new(Format::Text, Destination::File(draft.map_err(|error| error.during("save"))?)))
    }

    /// Saves to memory, for `into_bytes`.
    pub fn in_memory(format: Format) -> Self {
        Self::new(format, Destination::Memory(Vec::new()))
    }

    fn new(format: Format, destination: Destination) -> Self {
        let (waiting, tensor_names) = Default::default();
        Self { format, destination, waiting, tensor_names, has_saved: false, is_eager: false, failure: None }
    }

    /// An eager saver puts a text file in place as soon as it has saved a whole model with no key, and stays open.
    /// That suits a program that keeps its saver until it is killed.
    pub fn set_eager(&mut self, is_eager: bool) -> Result<()> {
        let is_text_file = self.format == Format::Text && matches!(self.destination, Destination::File(_));
        ensure!(is_text_file || !is_eager, "only the saver of a text file can be eager");
        self.is_eager = is_eager;
        Ok(())
    }

    /// Saves a collection's parameters and then its tables, as they are at one moment. A `key` such as `/encoder`
    /// takes the place of the collection's name in theirs; an empty one keeps it.
    pub fn save_model(&mut self, model: &Model, key: &str) -> Result<()> {
        self.save(|| {
            check_key(key)?;
            ensure!(key.is_empty() || key.starts_with('/'), "the key {key:?} of a collection does not begin with '/'");
            let (prefix, mut parameters) = (prefix_of(key), model.parameters()?);
            parameters.sort_by_key(is_table);
            records(&parameters, |name| match name.strip_prefix(model.name()) {
                _ if key.is_empty() => name.to_owned(),
                Some(rest) => format!("{prefix}{rest}"),
                // It was loaded by key, and kept that name.
                None => format!("{prefix}{}", name.trim_start_matches('/')),
            })
        })?;
        // A key or a sub-collection marks one part of several, and the file is not whole without the rest.
        let is_whole = key.is_empty() && model.name() == "/";
        match &mut self.destination {
            Destination::File(draft) if self.is_eager && is_whole => {
                draft.commit().map_err(|error| error.during("save"))
            }
            _ => Ok(()),
        }
    }

    /// Saves a parameter or table under `key`, or under its own name if that is empty.
    pub fn save_parameter(&mut self, parameter: &Parameter, key: &str) -> Result<()> {
        self.save(|| {
            check_key(key)?;
            records(slice::from_ref(parameter), |name| if key.is_empty() { name } else { key }.to_owned())
        })
    }

    /// Puts the new file in the old one's place. It fails, and leaves the old file, if any write or the last save failed.
    pub fn close(self) -> Result<()> {
        ensure!(matches!(self.destination, Destination::File(_)), "a saver in memory has no file to close");
        self.finish().map(drop)
    }

    /// Ends a saver in memory, and gives its bytes.
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        ensure!(matches!(self.destination, Destination::Memory(_)), "a saver for a file has no bytes to give");
        self.finish()
    }

    /// Ends either kind of saver. That for a file gives no bytes.
    fn finish(self) -> Result<Vec<u8>> {
        let Self { format, mut destination, waiting, has_saved, failure, .. } = self;
        let finish = || {
            failure.map_or(Ok(()), Err)?;
            // With nothing to write, a file that exists is kept, as it is for text.
            let keeps_old = !has_saved && matches!(&destination, Destination::File(draft) if draft.replaces());
            if format == Format::Safetensors && !keeps_old {
                destination.write(|sink| binary::write(sink, waiting))?;
            }
            match destination {
                Destination::File(draft) => draft.close().map(|()| Vec::new()),
                Destination::Memory(bytes) => Ok(bytes),
            }
        };
        finish().map_err(|error| error.during("save"))
    }

    fn save(&mut self, records: impl FnOnce() -> Result<Vec<Record>>) -> Result<()> {
        let saved = records().and_then(|records| match self.format {
            Format::Text => self.write_text(&records),
            Format::Safetensors => self.keep(records),
        });
        self.has_saved = true;
        self.failure = saved.err().map(|error| error.during("save"));
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn write_text(&mut self, records: &[Record]) -> Result<()> {
        for Record { name, .. } in records {
            ensure!(!name.contains(['\n', '\r']), "the text format cannot hold the line break in the name {name:?}");
        }
        self.destination.write(|sink| records.iter().try_for_each(|record| text::write(sink, record)))
    }

    fn keep(&mut self, records: Vec<Record>) -> Result<()> {
        let mut names = HashSet::new();
        for name in records.iter().flat_map(binary::tensor_names) {
            let is_free = name != "__metadata__" && !self.tensor_names.contains(&name) && !names.contains(&name);
            ensure!(is_free, "the name {name} is taken, and safetensors holds each only once: give another key");
            names.try_reserve(1)?;
            names.insert(name);
        }
        self.tensor_names.try_reserve(names.len())?;
        self.waiting.try_extend(records.into_iter())?;
        self.tensor_names.extend(names);
        Ok(())
    }
}

impl Destination {
    /// No part of a step that fails reaches the result.
    fn write(&mut self, step: impl FnOnce(&mut dyn Sink) -> Result<()>) -> Result<()> {
        match self {
            Self::File(draft) => draft.write(step),
            Self::Memory(bytes) => {
                let len = bytes.len();
                step(bytes).inspect_err(|_| bytes.truncate(len))
            }
        }
    }
}

fn records(parameters: &[Parameter], rename: impl Fn(&str) -> String) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    records.try_extend(iter::zip(parameters, Snapshot::take(parameters)?).map(|(parameter, snapshot)| Record {
        name: rename(parameter.name()),
        is_table: is_table(parameter),
        shape: parameter.shape(),
        snapshot,
    }))?;
    Ok(records)
}

/// DyNet's rule, which keeps the file loadable there.
fn check_key(key: &str) -> Result<()> {
    let is_valid = key != "/" && !key.contains(|letter: char| letter == '#' || letter.is_ascii_whitespace());
    ensure!(is_valid, "a key cannot be \"/\" or hold '#' or white space, as {key:?} does");
    Ok(())
}

fn check_appendable(path: &Path) -> Result<()> {
    if path.is_file() && Output::target_of(path).is_ok_and(|target| target.is_some()) {
        let source = Source::open(path, |_| false)?;
        if binary::is_safetensors(source.read_at(0, &mut [0; 16])?) {
            return Err(source.error("text cannot be appended to a safetensors file"));
        }
    }
    Ok(())
}
