//! Dictionaries, which number words.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::error::{Error, ErrorKind, Result, ensure};
use crate::fallible::TryGrow;
use crate::files::{quoted, words};

/// Ids fit the `int` that DyNet gives them as.
const MAX_WORDS: usize = i32::MAX as usize;

/// Numbers words from 0 in the order in which they are first seen. A word is any bytes.
///
/// ```
/// # fn main() -> dynet_rs::Result<()> {
/// let mut dict = dynet_rs::Dict::new();
/// assert_eq!(dict.convert_sentence("to be or not to be")?, [0, 1, 2, 3, 0, 1]);
/// dict.freeze();
/// let unknown = dict.set_unknown("<unk>")?;
/// assert_eq!(dict.convert("question")?, unknown);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Dict {
    /// Each has an allocation of its own, so that C's pointers to it outlive the adding of others.
    words: Vec<Vec<u8>>,
    ids: HashTable<u32>,
    is_frozen: bool,
    unknown: Option<u32>,
}

impl Dict {
    /// An empty dictionary that accepts new words.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of words.
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Whether it has no words.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The id of a word that it holds.
    pub fn find(&self, word: impl AsRef<[u8]>) -> Option<u32> {
        let word = word.as_ref();
        self.ids.find(hash(word), |&id| self.words[id as usize] == word).copied()
    }

    /// The id of a word. A new word is added; once frozen, it gets the unknown word's id, or is an error without one.
    pub fn convert(&mut self, word: impl AsRef<[u8]>) -> Result<u32> {
        let word = word.as_ref();
        match self.find(word).or(self.unknown) {
            Some(id) => Ok(id),
            None if self.is_frozen => Err(wrong_state(&format!("{} is not in the frozen dictionary", quoted(word)))),
            None => self.add(word),
        }
    }

    /// Converts each word of a text, in which ASCII white space parts them.
    pub fn convert_sentence(&mut self, text: impl AsRef<[u8]>) -> Result<Vec<u32>> {
        self.all_or_nothing(|dict| {
            let mut ids = Vec::new();
            words(text.as_ref()).try_for_each(|word| ids.try_push(dict.convert(word)?))?;
            Ok(ids)
        })
    }

    /// The word with this id.
    pub fn word(&self, id: u32) -> Result<&[u8]> {
        ensure!((id as usize) < self.len(), "a dictionary of {} words has no id {id}", self.len());
        Ok(&self.words[id as usize])
    }

    /// The words, by id.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.words.iter().map(Vec::as_slice)
    }

    /// Stops `convert` from adding words.
    pub fn freeze(&mut self) {
        self.is_frozen = true;
    }

    /// Whether `freeze` was called.
    pub fn is_frozen(&self) -> bool {
        self.is_frozen
    }

    /// Makes this word, which is added if it is new, stand for all that a frozen dictionary lacks. It can be set once.
    pub fn set_unknown(&mut self, word: impl AsRef<[u8]>) -> Result<u32> {
        if !self.is_frozen || self.unknown.is_some() {
            return Err(wrong_state("the unknown word is set once, after the dictionary is frozen"));
        }
        let id = self.find(&word).map_or_else(|| self.add(word.as_ref()), Ok)?;
        Ok(*self.unknown.insert(id))
    }

    /// The id of the unknown word, if it is set.
    pub fn unknown(&self) -> Option<u32> {
        self.unknown
    }

    /// If `change` fails, takes back the words that it added.
    pub(crate) fn all_or_nothing<T>(&mut self, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let len = self.len();
        change(self).inspect_err(|_| {
            if self.len() > len {
                self.ids.retain(|id| (*id as usize) < len);
                self.words.truncate(len);
            }
        })
    }

    fn add(&mut self, word: &[u8]) -> Result<u32> {
        ensure!(self.len() < MAX_WORDS, "a dictionary holds at most {MAX_WORDS} words");
        let (id, mut copy) = (self.len() as u32, Vec::new());
        copy.try_extend(word.iter().copied())?;
        self.ids.try_reserve(1, |&id| hash(&self.words[id as usize])).map_err(|_| Error::OUT_OF_MEMORY)?;
        self.words.try_push(copy)?;
        self.ids.insert_unique(hash(word), id, |&id| hash(&self.words[id as usize]));
        Ok(id)
    }
}

fn hash(word: &[u8]) -> u64 {
    FxBuildHasher.hash_one(word)
}

fn wrong_state(cause: &str) -> Error {
    Error::new(ErrorKind::InvalidState, cause)
}
