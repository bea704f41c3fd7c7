//! Bytes that can be read at any position: a file, or memory.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use super::{Draft, Lines, cannot, file_error};
use crate::error::{Error, Result};

/// How much of a pipe or device is read before deciding whether to read it all.
const HEAD: u64 = 1 << 12;

pub(crate) struct Source<'a> {
    data: Data<'a>,
    len: u64,
    name: String,
}

enum Data<'a> {
    /// It stays the same file when the path is replaced. The numbers change with its contents.
    File(File, [i128; 4]),
    Memory(Cow<'a, [u8]>),
}

impl<'a> Source<'a> {
    pub fn in_memory(bytes: Cow<'a, [u8]>) -> Self {
        Self { len: bytes.len() as u64, data: Data::Memory(bytes), name: "the data".to_owned() }
    }

    /// A pipe or device may never end, so past its beginning it is read only if `is_promising` accepts that.
    pub fn open(path: &Path, is_promising: fn(&[u8]) -> bool) -> Result<Self> {
        let open = || {
            let (mut file, len) = match Draft::unfinished(path)? {
                Some((file, len)) => (file, Some(len)),
                None => (File::open(path)?, None),
            };
            let about = file.metadata()?;
            if about.is_file() {
                let identity =
                    [about.dev().into(), about.ino().into(), about.ctime().into(), about.ctime_nsec().into()];
                return Ok((len.unwrap_or(about.len()), Data::File(file, identity)));
            }
            let mut bytes = Vec::new();
            file.by_ref().take(HEAD).read_to_end(&mut bytes)?;
            if is_promising(&bytes) {
                file.read_to_end(&mut bytes)?;
            }
            io::Result::Ok((bytes.len() as u64, Data::Memory(bytes.into())))
        };
        let (len, data) = open().map_err(cannot("read", path))?;
        Ok(Self { data, len, name: path.display().to_string() })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_file(&self) -> bool {
        matches!(self.data, Data::File(..))
    }

    /// Whether both were opened on one file, which did not change in between.
    pub fn is_same_file(&self, other: &Self) -> bool {
        matches!((&self.data, &other.data), (Data::File(_, a), Data::File(_, b)) if a == b) && self.len == other.len
    }

    /// Fills `to` from `offset` on, as far as there are bytes, and gives that part.
    pub fn read_at<'b>(&self, offset: u64, to: &'b mut [u8]) -> Result<&'b [u8]> {
        self.fill(offset..self.len, to).map_err(cannot("read", Path::new(&self.name)))
    }

    /// The lines in a range of bytes, of which the first has this number.
    pub fn lines(&self, range: Range<u64>, line: usize) -> Lines<'_> {
        Lines::new(Part { source: self, range: range.clone() }, &self.name).starting_at(range.start, line)
    }

    #[cold]
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        file_error(format_args!("{}: {cause}", self.name))
    }

    fn fill<'b>(&self, range: Range<u64>, to: &'b mut [u8]) -> io::Result<&'b [u8]> {
        let len = range.end.min(self.len).saturating_sub(range.start).min(to.len() as u64) as usize;
        let (start, to) = (range.start.min(self.len), &mut to[..len]);
        match &self.data {
            Data::File(file, _) => file.read_exact_at(to, start)?,
            Data::Memory(bytes) => to.copy_from_slice(&bytes[start as usize..][..len]),
        }
        Ok(to)
    }
}

struct Part<'a> {
    source: &'a Source<'a>,
    range: Range<u64>,
}

impl Read for Part<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        let len = self.source.fill(self.range.clone(), to)?.len();
        self.range.start += len as u64;
        Ok(len)
    }
}
