//! Model files: DyNet's text format and safetensors. docs/model-files.md describes both.

mod binary;
mod layout;
mod loader;
mod matching;
mod saver;
mod text;

use std::path::Path;

pub use loader::Loader;
pub use saver::Saver;

use super::Model;
use crate::error::Result;
use crate::graph::Shape;
use crate::weights::{Parameter, Snapshot};

/// How a model is saved. Loading tells the formats apart by their contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// DyNet's own, which it can load.
    Text,
    /// A quarter of the size, and read by other tools.
    Safetensors,
}

/// A parameter or lookup table in a model file.
#[derive(Clone)]
pub struct Entry {
    name: String,
    /// Absent for a tensor from another tool, which can be loaded as either.
    is_table: Option<bool>,
    shape: Shape,
    place: Place,
}

#[derive(Clone)]
enum Place {
    Text(text::Place),
    Binary(binary::Place),
}

impl Entry {
    /// The key that loads it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it was saved as a lookup table.
    pub fn is_table(&self) -> bool {
        self.is_table == Some(true)
    }

    /// The shape of all its values. A table's last axis counts its rows.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Its shape when loaded as a table or not, if it can be.
    fn shape_as(&self, is_table: bool) -> Option<Shape> {
        match self.is_table {
            Some(saved_as_table) => (saved_as_table == is_table).then_some(self.shape),
            None => layout::shape_of(&self.shape.dims().collect::<Vec<_>>(), is_table),
        }
    }

    /// Its name and line, for a message.
    fn label(&self) -> String {
        match &self.place {
            Place::Text(place) => format!("{} on line {}", self.name, place.line),
            Place::Binary(_) => self.name.clone(),
        }
    }
}

/// A parameter on its way into a file.
struct Record {
    name: String,
    is_table: bool,
    shape: Shape,
    snapshot: Snapshot,
}

fn kind_name(is_table: bool) -> &'static str {
    if is_table { "lookup table" } else { "parameter" }
}

fn is_table(parameter: &Parameter) -> bool {
    parameter.rows().is_some()
}

/// What the names under a key begin with.
fn prefix_of(key: &str) -> String {
    if key.is_empty() || key.ends_with('/') { key.to_owned() } else { format!("{key}/") }
}

impl Model {
    /// Saves all its parameters. The old file is replaced atomically, and stays if anything fails.
    ///
    /// ```
    /// use dynet_rs::{Format, Init, Model, Shape};
    ///
    /// # fn main() -> dynet_rs::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("model.safetensors");
    /// let (trained, fresh) = (Model::new()?, Model::new()?);
    /// trained.add_parameter("w", Shape::new(&[2])?, Init::Values(&[1.0, 2.0]))?;
    /// trained.save(&path, Format::Safetensors)?;
    ///
    /// let weight = fresh.add_parameter("w", Shape::new(&[2])?, Init::default())?;
    /// fresh.populate(&path)?;
    /// assert_eq!(weight.values()?, [1.0, 2.0]);
    /// # Ok(())
    /// # }
    /// ```
    pub fn save(&self, path: impl AsRef<Path>, format: Format) -> Result<()> {
        let mut saver = Saver::create(path, format)?;
        saver.save_model(self, "")?;
        saver.close()
    }

    /// The bytes that `save` would write.
    pub fn to_bytes(&self, format: Format) -> Result<Vec<u8>> {
        let mut saver = Saver::in_memory(format);
        saver.save_model(self, "")?;
        saver.into_bytes()
    }

    /// Replaces the values and gradients of all its parameters by those in a file of either format.
    /// A failure changes nothing.
    pub fn populate(&self, path: impl AsRef<Path>) -> Result<()> {
        Loader::open(path)?.populate_model(self, "")
    }

    /// The same from a file's bytes.
    pub fn populate_from_bytes(&self, bytes: &[u8]) -> Result<()> {
        Loader::from_bytes(bytes)?.populate_model(self, "")
    }
}
