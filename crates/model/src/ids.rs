//! Node names. Everything inside works on [`NodeId`]; names appear only at the edge.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

/// A node, by its position in its topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    /// The node at this position, counted from 0.
    #[inline]
    pub const fn new(index: u32) -> Self {
        Self(index)
    }

    /// The node's position, counted from 0.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Every node's name in one allocation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ids {
    text: String,
    ends: Vec<usize>,
}

impl Ids {
    /// Adds the next node's name.
    #[inline]
    pub fn push(&mut self, id: &str) {
        self.text.push_str(id);
        self.ends.push(self.text.len());
    }

    /// Adds all of `other`'s names after these.
    pub fn append(&mut self, other: &Self) {
        let shift = self.text.len();
        self.text.push_str(&other.text);
        self.ends.extend(other.ends.iter().map(|end| end + shift));
    }

    /// How many names there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there is no name.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The name at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[index]]
    }

    /// All names in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// A table for many look-ups by name.
    pub fn lookup(&self) -> IdLookup<'_> {
        let hasher = RandomState::default();
        let mut table = HashTable::with_capacity(self.len());
        for (index, id) in self.iter().enumerate() {
            let rehash = |&other: &u32| hasher.hash_one(self.get(other as usize));
            table.insert_unique(hasher.hash_one(id), index as u32, rehash);
        }
        IdLookup { ids: self, hasher, table }
    }

    /// The earliest name that repeats, as the positions of its first and second use.
    ///
    /// Sorting hashes streams through memory on all cores, where a hash table would miss the cache
    /// once per name on one.
    pub(crate) fn first_duplicate(&self) -> Option<(usize, usize)> {
        let hasher = RandomState::default();
        let hash = |index: usize| hasher.hash_one(self.get(index));
        let mut hashes: Vec<u64> = (0..self.len()).into_par_iter().map(hash).collect();
        hashes.par_sort_unstable();
        if hashes.windows(2).all(|pair| pair[0] != pair[1]) {
            return None;
        }
        let mut seen = foldhash::HashMap::default();
        self.iter().enumerate().find_map(|(second, id)| Some((seen.insert(id, second)?, second)))
    }
}

/// Finds nodes by name in constant time.
#[derive(Debug)]
pub struct IdLookup<'a> {
    ids: &'a Ids,
    hasher: RandomState,
    table: HashTable<u32>,
}

impl IdLookup<'_> {
    /// The node with exactly this name.
    pub fn find(&self, id: &str) -> Option<NodeId> {
        let same = |&index: &u32| self.ids.get(index as usize) == id;
        self.table.find(self.hasher.hash_one(id), same).copied().map(NodeId)
    }
}
