//! What every reader and writer of files shares: lines, numbers, and replacing a file atomically.

mod draft;
mod lines;
mod numbers;
mod output;
mod source;

use std::fmt;
use std::path::Path;

pub(crate) use draft::Draft;
pub(crate) use lines::{Lines, quoted, words};
pub(crate) use numbers::{NUMBER_WIDTH, parse_count, parse_number, write_numbers};
pub(crate) use output::{Output, Sink, replace_file};
pub(crate) use source::Source;

use crate::error::{Error, ErrorKind};

/// An error of the kind `File`.
#[cold]
pub(crate) fn file_error(cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::File, cause)
}

/// For `map_err`: the system refused to `verb` the file.
pub(crate) fn cannot<E: fmt::Display>(verb: &str, path: &Path) -> impl Fn(E) -> Error {
    move |cause| file_error(format_args!("cannot {verb} {}: {cause}", path.display()))
}
