//! Pretrained word vectors, in the text forms of word2vec and GloVe: a word and its numbers on each line.

use std::path::Path;

use super::Dict;
use crate::error::{Error, Result, ensure};
use crate::fallible::TryGrow;
use crate::files::{Lines, Sink, parse_count, parse_number, quoted, replace_file, words, write_numbers};
use crate::weights::Parameter;

/// Vectors for some of a dictionary's words.
#[derive(Clone, Debug, Default)]
pub struct Embeddings {
    width: usize,
    ids: Vec<u32>,
    values: Vec<f32>,
}

impl Embeddings {
    /// Reads a file. Its words are added to `dict`; if that is frozen, those it lacks are passed over.
    /// Of two vectors for one word, the later counts. A failure leaves `dict` as it was.
    pub fn read(path: impl AsRef<Path>, dict: &mut Dict) -> Result<Self> {
        Lines::open(path.as_ref()).and_then(|lines| read(lines, dict)).map_err(|error| error.during("read_embeddings"))
    }

    /// The same from a file's bytes.
    pub fn from_bytes(bytes: &[u8], dict: &mut Dict) -> Result<Self> {
        read(Lines::new(bytes, "the data"), dict).map_err(|error| error.during("read_embeddings"))
    }

    /// Writes each word of `dict` with its row of `table`, in GloVe's form. The old file is replaced atomically.
    pub fn save(path: impl AsRef<Path>, dict: &Dict, table: &Parameter) -> Result<()> {
        save(path.as_ref(), dict, table).map_err(|error| error.during("save_embeddings"))
    }

    /// How many numbers a vector has.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The ids of the words that have a vector, in the file's order.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// The vectors of `ids`, one after another.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Puts each vector in the row of its word. The other rows stay as they are.
    pub fn copy_to(&self, table: &Parameter) -> Result<()> {
        let rows = self.ids.iter().max().map_or(0, |&id| id as usize + 1);
        let width = row_size(table, rows).map_err(|error| error.during("copy_embeddings"))?;
        let (name, shape) = (table.name(), table.shape());
        ensure!(width == self.width, "copy_embeddings: vectors of {} are not rows of {name}{shape}", self.width);
        let mut vectors = self.ids.iter().zip(self.values.chunks_exact(width));
        vectors.try_for_each(|(&id, vector)| table.write_values(id as usize * width, vector))
    }
}

/// The size of a row, in a table that must have at least so many.
fn row_size(table: &Parameter, rows: usize) -> Result<usize> {
    let (name, shape) = (table.name(), table.shape());
    let found = table.rows().ok_or_else(|| Error::invalid(format_args!("{name} is not a lookup table")))?;
    ensure!(found >= rows, "the words take {rows} rows, but {name}{shape} has {found}");
    Ok(shape.size() / found)
}

fn save(path: &Path, dict: &Dict, table: &Parameter) -> Result<()> {
    let width = row_size(table, dict.len())?;
    for (id, word) in dict.words().enumerate() {
        // The first line sets the width, so its word cannot have several parts.
        let reads_back = !word.is_empty()
            && word.trim_ascii() == word
            && !word.iter().any(|byte| matches!(byte, b'\n' | b'\r'))
            && words(word).skip(1).all(|part| id > 0 && parse_number(part).is_err());
        ensure!(reads_back, "the word {} could not be told from the spaces and numbers around it", quoted(word));
    }
    let values = table.values()?;
    replace_file(path, |output| {
        dict.words().zip(values.chunks_exact(width)).try_for_each(|(word, vector)| {
            output.put(word)?;
            output.put(b" ")?;
            write_numbers(output, vector)?;
            output.put(b"\n")
        })
    })
}

fn read(mut lines: Lines, dict: &mut Dict) -> Result<Embeddings> {
    let (mut first, mut line) = (Vec::new(), Vec::new());
    if !lines.read_line(&mut first)? {
        return Err(lines.error("there are no vectors"));
    }
    let width = words(&first).count() - 1;
    if width == 0 {
        return Err(lines.error(format_args!("expected a word and its numbers, found {}", quoted(&first))));
    }
    dict.all_or_nothing(|dict| {
        let mut reader = Reader { dict, found: Embeddings { width, ..Embeddings::default() }, positions: Vec::new() };
        let mut header = parse_header(&first);
        if header.is_none() {
            reader.add(&first, &lines)?;
        }
        let mut count = 0;
        while lines.read_line(&mut line)? {
            // Two whole numbers may also be a word and a vector of one.
            if count == 0 && words(&line).count() == 2 && header.take_if(|&mut (_, width)| width != 1).is_some() {
                reader.add(&first, &lines)?;
            }
            reader.found.width = header.map_or(width, |(_, width)| width);
            reader.add(&line, &lines)?;
            count += 1;
        }
        match header {
            Some((claimed, _)) if claimed != count => Err(lines.error(format_args!(
                "the first line promises {claimed} vectors, but {count} follow; if none is lost, correct or remove it"
            ))),
            Some((_, width)) => Ok(Embeddings { width, ..reader.found }),
            None => Ok(reader.found),
        }
    })
}

/// The first line of word2vec's form: the number of vectors, and their width.
fn parse_header(line: &[u8]) -> Option<(usize, usize)> {
    let mut fields = words(line);
    let header = (parse_count(fields.next()?)?, parse_count(fields.next()?)?);
    (fields.next().is_none() && header.1 > 0).then_some(header)
}

struct Reader<'a> {
    dict: &'a mut Dict,
    found: Embeddings,
    /// For each id, where it is in `found`.
    positions: Vec<Option<u32>>,
}

impl Reader<'_> {
    fn add(&mut self, line: &[u8], lines: &Lines) -> Result<()> {
        let Embeddings { width, ids, values } = &mut self.found;
        let (word, numbers) = split_word(line);
        let is_wanted = !self.dict.is_frozen() || self.dict.find(word).is_some();
        // A word in several parts is checked even so: it may be a wanted one with a malformed first number.
        if !is_wanted && !numbers.is_empty() && words(word).nth(1).is_none() {
            return Ok(());
        }
        let start = values.len();
        for number in words(numbers) {
            let number =
                parse_number(number).map_err(|cause| lines.error(format_args!("{}: {cause}", quoted(word))))?;
            values.try_push(number)?;
        }
        let count = values.len() - start;
        if count != *width {
            // Where the numbers are malformed, they have been taken for parts of the word.
            let cause = words(word).skip(1).find_map(|part| parse_number(part).err());
            let cause = cause.map(|cause| format!("; {cause}")).unwrap_or_default();
            let word = quoted(words(word).next().unwrap_or(word));
            return Err(lines.error(format_args!("{word}: expected {width} numbers, found {count}{cause}")));
        }
        if !is_wanted {
            values.truncate(start);
            return Ok(());
        }
        let id = self.dict.convert(word)?;
        self.positions.try_resize(self.dict.len(), None)?;
        if let Some(position) = self.positions[id as usize] {
            values.copy_within(start.., position as usize * count);
            values.truncate(start);
            return Ok(());
        }
        self.positions[id as usize] = Some(ids.len() as u32);
        ids.try_push(id)
    }
}

/// The word runs up to the first number after its first part, since some files have spaces in words.
fn split_word(line: &[u8]) -> (&[u8], &[u8]) {
    let first_number = words(line).skip(1).find(|part| parse_number(part).is_ok());
    let (word, numbers) =
        line.split_at(first_number.map_or(line.len(), |part| part.as_ptr().addr() - line.as_ptr().addr()));
    (word.trim_ascii_end(), numbers)
}
