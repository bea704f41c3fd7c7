//! Loading collections and single parameters from a model file.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::{Entry, Place, binary, is_table, kind_name, matching, prefix_of, text};
use crate::error::{ErrorKind, Result, ensure};
use crate::fallible::TryGrow;
use crate::files::Source;
use crate::graph::Shape;
use crate::model::Model;
use crate::weights::{Parameter, Snapshot};

/// An open model file of either format. A load that fails changes nothing.
///
/// It keeps reading the file that it opened, even if another takes its place.
pub struct Loader<'a> {
    source: Source<'a>,
    path: Option<PathBuf>,
    entries: Vec<Entry>,
    /// Positions in `entries`, sorted by name and then by position.
    by_name: Vec<usize>,
    /// False while `entries` rests on the byte counts in a text file's headers.
    is_exact: bool,
}

impl<'a> Loader<'a> {
    /// Opens a file. If a `Saver` in this process has saved text for that path and is still open, it reads that.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        open_source(path)
            .and_then(|source| Self::new(source, Some(path.to_owned())))
            .map_err(|error| error.during("load"))
    }

    /// Reads a file's bytes, borrowed or owned.
    pub fn from_bytes(bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        Self::new(Source::in_memory(bytes.into()), None).map_err(|error| error.during("load"))
    }

    fn new(source: Source<'a>, path: Option<PathBuf>) -> Result<Self> {
        let is_exact = binary::is_safetensors(source.read_at(0, &mut [0; 16])?);
        let mut loader = Self { source, path, entries: Vec::new(), by_name: Vec::new(), is_exact };
        if is_exact {
            loader.list(binary::index(&loader.source)?)?;
        } else {
            text::index(&loader.source, true)
                .and_then(|entries| loader.list(entries))
                .or_else(|_| loader.make_exact())?;
        }
        Ok(loader)
    }

    /// Turns to the file that is at its path now. This is quick if nothing has changed.
    pub fn refresh(&mut self) -> Result<()> {
        // A pipe can be read only once.
        let Some(path) = self.path.as_ref().filter(|_| self.source.is_file()) else { return Ok(()) };
        let source = open_source(path).map_err(|error| error.during("load"))?;
        if !source.is_same_file(&self.source) {
            *self = Self::new(source, self.path.clone()).map_err(|error| error.during("load"))?;
        }
        Ok(())
    }

    /// What the file holds, in order.
    pub fn entries(&mut self) -> Result<&[Entry]> {
        self.make_exact().map_err(|error| error.during("load"))?;
        Ok(&self.entries)
    }

    /// Replaces the values and gradients of all a collection's parameters by the entries under `key`, such as
    /// `/encoder`, or by all entries if it is empty. They are matched by name when both sides hold the same names,
    /// and otherwise by order.
    pub fn populate_model(&mut self, model: &Model, key: &str) -> Result<()> {
        let (parameters, prefix) = (model.parameters()?, prefix_of(key));
        self.attempt("populate", |loader| {
            let mut entries = Vec::new();
            let mut wanted = loader.entries.iter().filter(|entry| entry.name.starts_with(&prefix));
            wanted.try_for_each(|entry| entries.try_push(entry))?;
            if entries.is_empty() && !parameters.is_empty() && !key.is_empty() {
                return Err(loader.source.error(format_args!("no entry is under the key {key}")));
            }
            loader.populate(&matching::pair(&loader.source, &parameters, &entries)?)
        })
    }

    /// Replaces the values and gradient of a parameter or table by those of the first entry named `key`.
    pub fn populate_parameter(&mut self, parameter: &Parameter, key: &str) -> Result<()> {
        self.attempt("populate", |loader| loader.populate(&[(parameter, loader.find(key, is_table(parameter))?.0)]))
    }

    /// Adds the parameter named `key` to a model, under that name.
    pub fn load_parameter(&mut self, model: &Model, key: &str) -> Result<Parameter> {
        self.attempt("load_parameter", |loader| loader.add(model, key, false))
    }

    /// Adds the lookup table named `key` to a model, under that name.
    pub fn load_lookup_table(&mut self, model: &Model, key: &str) -> Result<Parameter> {
        self.attempt("load_lookup_table", |loader| loader.add(model, key, true))
    }

    /// Blames the file only after reading it line by line.
    fn attempt<T>(&mut self, operation: &str, load: impl Fn(&Self) -> Result<T>) -> Result<T> {
        match load(self) {
            Err(error) if error.kind() == ErrorKind::File && !self.is_exact => {
                self.make_exact().and_then(|()| load(self))
            }
            result => result,
        }
        .map_err(|error| error.during(operation))
    }

    fn make_exact(&mut self) -> Result<()> {
        if !self.is_exact {
            self.list(text::index(&self.source, false)?)?;
            self.is_exact = true;
        }
        Ok(())
    }

    fn list(&mut self, entries: Vec<Entry>) -> Result<()> {
        let mut by_name = Vec::new();
        by_name.try_extend(0..entries.len())?;
        by_name.sort_unstable_by_key(|&position| (&entries[position].name, position));
        (self.entries, self.by_name) = (entries, by_name);
        Ok(())
    }

    fn find(&self, key: &str, is_table: bool) -> Result<(&Entry, Shape)> {
        ensure!(!key.is_empty(), "a single {} needs a key", kind_name(is_table));
        let first = self.by_name.partition_point(|&position| *self.entries[position].name < *key);
        let named = self.by_name[first..].iter().map(|&position| &self.entries[position]);
        let mut named = named.take_while(|entry| entry.name == key);
        named.clone().find_map(|entry| Some((entry, entry.shape_as(is_table)?))).ok_or_else(|| match named.next() {
            Some(entry) => self.source.error(format_args!("{} is not a {}", entry.label(), kind_name(is_table))),
            None => self.source.error(format_args!("could not find the key {key}")),
        })
    }

    fn populate(&self, pairs: &[(&Parameter, &Entry)]) -> Result<()> {
        for (parameter, entry) in pairs {
            let found = entry.shape_as(is_table(parameter));
            if found != Some(parameter.shape()) {
                let (entry, found) = (entry.label(), found.unwrap_or(entry.shape));
                let (name, wanted) = (parameter.name(), parameter.shape());
                return Err(self
                    .source
                    .error(format_args!("{entry} has the shape {found}, but the model's {name} has {wanted}")));
            }
        }
        let mut changes = Vec::new();
        for &(parameter, entry) in pairs {
            changes.try_push((parameter, self.read(entry, parameter.shape(), is_table(parameter))?))?;
        }
        Snapshot::restore(&changes)
    }

    fn add(&self, model: &Model, key: &str, is_table: bool) -> Result<Parameter> {
        let (entry, shape) = self.find(key, is_table)?;
        let snapshot = self.read(entry, shape, is_table)?;
        let mut dims: Vec<_> = shape.dims().collect();
        let rows = if is_table { dims.pop() } else { None };
        model.add_filled("", Some(key), Shape::new(&dims)?, rows, |parameter| snapshot.fill(parameter))
    }

    fn read(&self, entry: &Entry, shape: Shape, is_table: bool) -> Result<Snapshot> {
        match &entry.place {
            Place::Text(place) => text::read(&self.source, entry, place),
            Place::Binary(place) => binary::read(&self.source, &entry.name, place, shape, is_table),
        }
    }
}

fn open_source(path: &Path) -> Result<Source<'static>> {
    Source::open(path, |head| binary::is_safetensors(head) || memchr::memmem::find(head, b"Parameter#").is_some())
}
