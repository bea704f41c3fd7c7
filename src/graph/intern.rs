//! Tables that give each distinct shape and batch key a small number. Entries are compared whole, never by hash.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Index;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHasher};

use super::Shape;
use crate::error::{Error, Result};
use crate::fallible::{Span, TryGrow};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ShapeId(pub u32);

/// Finds ids by hash. The latest id for each of some hashes is kept in front of the table, where it costs one load.
struct Ids {
    recent: [u32; 512],
    all: HashTable<u32>,
}

impl Default for Ids {
    fn default() -> Self {
        Self { recent: [u32::MAX; _], all: HashTable::new() }
    }
}

impl Ids {
    /// A guess, which may be any number.
    #[inline(always)]
    fn recent(&mut self, hash: u64) -> &mut u32 {
        &mut self.recent[hash as usize % self.recent.len()]
    }

    fn insert(&mut self, hash: u64, id: u32, rehash: impl Fn(&u32) -> u64) -> Result<u32> {
        self.all.try_reserve(1, &rehash).map_err(|_| Error::OUT_OF_MEMORY)?;
        self.all.insert_unique(hash, id, rehash);
        Ok(id)
    }
}

#[derive(Default)]
pub(crate) struct Shapes {
    list: Vec<Shape>,
    ids: Ids,
}

impl Shapes {
    #[inline]
    pub fn intern(&mut self, shape: &Shape) -> Result<ShapeId> {
        let hash = FxBuildHasher.hash_one(shape);
        let id = *self.ids.recent(hash);
        if self.list.get(id as usize) == Some(shape) { Ok(ShapeId(id)) } else { self.find_or_add(hash, shape) }
    }

    #[cold]
    fn find_or_add(&mut self, hash: u64, shape: &Shape) -> Result<ShapeId> {
        let id = match self.ids.all.find(hash, |&id| self.list[id as usize] == *shape) {
            Some(&id) => id,
            None => {
                self.list.try_push(*shape)?;
                self.ids
                    .insert(hash, self.list.len() as u32 - 1, |&id| FxBuildHasher.hash_one(self.list[id as usize]))?
            }
        };
        *self.ids.recent(hash) = id;
        Ok(ShapeId(id))
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    #[inline(always)]
    fn index(&self, id: ShapeId) -> &Shape {
        &self.list[id.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KeyId(pub u32);

impl KeyId {
    /// The key of a node that never runs.
    pub const NONE: Self = Self(u32::MAX);

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What nodes must have in common to run as one batch.
pub(crate) struct Key<Op> {
    pub op: Op,
    /// See `Node::colour`.
    pub colour: u32,
    /// The shape of the result, which the rest of the key determines.
    pub shape: ShapeId,
    words: Span,
}

pub(crate) struct Keys<Op> {
    list: Vec<Key<Op>>,
    words: Vec<u32>,
    ids: Ids,
}

impl<Op> Default for Keys<Op> {
    fn default() -> Self {
        Self { list: Vec::new(), words: Vec::new(), ids: Ids::default() }
    }
}

impl<Op: Copy + Eq + Hash> Keys<Op> {
    /// Finds or adds a key. `words` describes the arguments. `shape` runs only for a new key, so a node that
    /// is like an earlier one skips its shape checks.
    #[inline(always)]
    pub fn intern(
        &mut self,
        op: Op,
        colour: u32,
        words: &[u32],
        mut shape: impl FnMut() -> Result<ShapeId>,
    ) -> Result<KeyId> {
        let hash = hash_key(&op, colour, words);
        let id = *self.ids.recent(hash);
        if self.matches(id, &op, colour, words) {
            Ok(KeyId(id))
        } else {
            self.find_or_add(hash, op, colour, words, &mut shape)
        }
    }

    #[inline(always)]
    fn matches(&self, id: u32, op: &Op, colour: u32, words: &[u32]) -> bool {
        self.list.get(id as usize).is_some_and(|key| {
            let is_alike = key.op == *op && key.colour == colour && key.words.len() == words.len();
            is_alike && self.words[key.words.start as usize..][..words.len()].iter().zip(words).all(|(a, b)| a == b)
        })
    }

    #[cold]
    fn find_or_add(
        &mut self,
        hash: u64,
        op: Op,
        colour: u32,
        words: &[u32],
        shape: &mut dyn FnMut() -> Result<ShapeId>,
    ) -> Result<KeyId> {
        let id = match self.ids.all.find(hash, |&id| self.matches(id, &op, colour, words)) {
            Some(&id) => id,
            None => {
                let (shape, start) = (shape()?, self.words.len());
                self.words.try_extend(words.iter().copied())?;
                self.list.try_push(Key { op, colour, shape, words: Span::tail_of(&self.words, start)? })?;
                self.ids.insert(hash, self.list.len() as u32 - 1, |&id| {
                    let key = &self.list[id as usize];
                    hash_key(&key.op, key.colour, &self.words[key.words.range()])
                })?
            }
        };
        *self.ids.recent(hash) = id;
        Ok(KeyId(id))
    }

    pub fn words(&self, id: KeyId) -> &[u32] {
        &self.words[self[id].words.range()]
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// The number of keys, or more where they have very many arguments.
    pub fn weight(&self) -> usize {
        self.len().max(self.words.len() / 64)
    }
}

impl<Op> Index<KeyId> for Keys<Op> {
    type Output = Key<Op>;

    #[inline(always)]
    fn index(&self, id: KeyId) -> &Key<Op> {
        &self.list[id.index()]
    }
}

#[inline(always)]
fn hash_key(op: &impl Hash, colour: u32, words: &[u32]) -> u64 {
    let mut hasher = FxHasher::default();
    op.hash(&mut hasher);
    hasher.write_u32(colour);
    words.iter().for_each(|&word| hasher.write_u32(word));
    hasher.finish()
}
