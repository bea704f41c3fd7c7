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

#[derive(Default)]
pub(crate) struct Shapes {
    list: Vec<Shape>,
    ids: HashTable<u32>,
}

impl Shapes {
    #[inline]
    pub fn intern(&mut self, shape: &Shape) -> Result<ShapeId> {
        let hash = FxBuildHasher.hash_one(shape);
        if let Some(&id) = self.ids.find(hash, |&id| self.list[id as usize] == *shape) {
            return Ok(ShapeId(id));
        }
        self.list.try_push(*shape)?;
        let id = self.list.len() as u32 - 1;
        insert(&mut self.ids, hash, id, |&id| FxBuildHasher.hash_one(self.list[id as usize]))?;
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
    ids: HashTable<u32>,
}

impl<Op> Default for Keys<Op> {
    fn default() -> Self {
        Self { list: Vec::new(), words: Vec::new(), ids: HashTable::new() }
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
        shape: impl FnOnce() -> Result<ShapeId>,
    ) -> Result<KeyId> {
        let matches = |&id: &u32| {
            let key = &self.list[id as usize];
            key.op == op && key.colour == colour && self.words[key.words.range()].iter().eq(words)
        };
        match self.ids.find(hash_key(&op, colour, words), matches) {
            Some(&id) => Ok(KeyId(id)),
            None => self.add(op, colour, words, shape()?),
        }
    }

    #[cold]
    fn add(&mut self, op: Op, colour: u32, words: &[u32], shape: ShapeId) -> Result<KeyId> {
        let start = self.words.len();
        self.words.try_extend(words.iter().copied())?;
        self.list.try_push(Key { op, colour, shape, words: Span::tail_of(&self.words, start)? })?;
        let id = self.list.len() as u32 - 1;
        insert(&mut self.ids, hash_key(&op, colour, words), id, |&id| {
            let key = &self.list[id as usize];
            hash_key(&key.op, key.colour, &self.words[key.words.range()])
        })?;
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

#[cold]
fn insert(ids: &mut HashTable<u32>, hash: u64, id: u32, rehash: impl Fn(&u32) -> u64) -> Result<()> {
    ids.try_reserve(1, &rehash).map_err(|_| Error::OUT_OF_MEMORY)?;
    ids.insert_unique(hash, id, rehash);
    Ok(())
}
