//! Files that sort words into classes, or into a tree of clusters.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Dict;
use crate::error::{Error, ErrorKind, Result};
use crate::fallible::TryGrow;
use crate::files::{Lines, file_error, parse_number, quoted, words};

/// The two kinds of cluster file. Each line names one word, and may go on with its count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factoring {
    /// A class and then the word, for DyNet's `ClassFactoredSoftmaxBuilder`.
    Classes,
    /// A path of symbols with spaces between them, a tab, and the word, for `HierarchicalSoftmaxBuilder`.
    Hierarchy,
}

/// The position of a word or a cluster among the members of a cluster.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub cluster: u32,
    pub index: u32,
}

#[derive(Debug, Default)]
pub(super) struct Cluster {
    pub parent: Option<Place>,
    /// Other clusters, or words by their order in the file.
    pub members: Vec<u32>,
    pub holds_words: bool,
}

/// A cluster file, read and checked. Cluster 0 is the root, and the others follow in order of first mention.
#[derive(Debug)]
pub struct Clusters {
    pub(super) factoring: Factoring,
    pub(super) clusters: Arc<Vec<Cluster>>,
    words: Dict,
}

#[derive(Default)]
struct Reader {
    clusters: Vec<Cluster>,
    words: Dict,
    /// The line of each word.
    lines: Vec<usize>,
    symbols: Dict,
    /// By parent and symbol.
    children: FxHashMap<(u32, u32), u32>,
}

impl Clusters {
    /// Reads a file.
    pub fn read(path: impl AsRef<Path>, factoring: Factoring) -> Result<Self> {
        Lines::open(path.as_ref()).and_then(|lines| Self::from_lines(lines, factoring))
    }

    /// Reads the same from memory.
    pub fn parse(text: &[u8], factoring: Factoring) -> Result<Self> {
        Self::from_lines(Lines::new(text, "the clusters"), factoring)
    }

    /// The words, numbered in the order of their lines.
    pub fn words(&self) -> &Dict {
        &self.words
    }

    /// Converts each of `words` with the program's dictionary. A failure leaves that as it was.
    pub fn ids(&self, dict: &mut Dict) -> Result<Vec<u32>> {
        dict.all_or_nothing(|dict| {
            let mut ids = Vec::new();
            self.words.words().try_for_each(|word| ids.try_push(dict.convert(word)?))?;
            Ok(ids)
        })
    }

    fn from_lines(mut lines: Lines<'_>, factoring: Factoring) -> Result<Self> {
        let (mut reader, mut line) = (Reader { clusters: vec![Cluster::default()], ..Reader::default() }, Vec::new());
        while lines.read_line(&mut line)? {
            let added = split(&line, factoring).and_then(|(path, word)| reader.add(path, word, lines.line_number()));
            added.map_err(|error| if error.kind() == ErrorKind::File { lines.error(error) } else { error })?;
        }
        if reader.words.is_empty() {
            return Err(lines.error("there are no words"));
        }
        Ok(Self { factoring, clusters: reader.clusters.into(), words: reader.words })
    }
}

/// A line's path and word.
fn split(line: &[u8], factoring: Factoring) -> Result<(&[u8], &[u8])> {
    let (end, form) = match factoring {
        Factoring::Classes => (line.iter().position(u8::is_ascii_whitespace), "a class and a word"),
        Factoring::Hierarchy => (line.iter().position(|&byte| byte == b'\t'), "a path, a tab and a word"),
    };
    let (path, rest) = line.split_at(end.unwrap_or(line.len()));
    let mut fields = words(rest);
    let word = fields.next().ok_or_else(|| file_error(format_args!("expected {form}, found {}", quoted(line))))?;
    // Otherwise a heading, or the first half of a word with a space in it, would pass for a word.
    match fields.next().filter(|count| parse_number(count).is_err()) {
        Some(count) => Err(file_error(format_args!("only a count may follow {form}, not {}", quoted(count)))),
        None => Ok((path, word)),
    }
}

impl Reader {
    fn add(&mut self, path: &[u8], word: &[u8], line: usize) -> Result<()> {
        if let Some(earlier) = self.words.find(word) {
            return Err(file_error(format_args!("{} is also on line {}", quoted(word), self.lines[earlier as usize])));
        }
        let cluster = words(path).try_fold(0, |parent, symbol| self.child(parent, symbol))?;
        let word = self.words.convert(word)?;
        self.join(cluster, word, true)?;
        self.lines.try_push(line)
    }

    fn child(&mut self, parent: u32, symbol: &[u8]) -> Result<u32> {
        let key = (parent, self.symbols.convert(symbol)?);
        if let Some(&child) = self.children.get(&key) {
            return Ok(child);
        }
        let child = u32::try_from(self.clusters.len()).map_err(|_| Error::OUT_OF_MEMORY)?;
        let parent = Some(self.join(parent, child, false)?);
        self.clusters.try_push(Cluster { parent, ..Cluster::default() })?;
        self.children.try_reserve(1)?;
        self.children.insert(key, child);
        Ok(child)
    }

    fn join(&mut self, cluster: u32, member: u32, is_word: bool) -> Result<Place> {
        let Cluster { members, holds_words, .. } = &mut self.clusters[cluster as usize];
        if !members.is_empty() && *holds_words != is_word {
            return Err(file_error(
                "this path begins another, or another begins it: a cluster holds words or clusters",
            ));
        }
        *holds_words = is_word;
        members.try_push(member).map(|()| Place { cluster, index: members.len() as u32 - 1 })
    }
}
