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

    /// Makes room for so many more names, each up to twice as long as those so far.
    pub fn reserve(&mut self, more: usize) {
        // Room that is never written to takes no memory, so failing to get it does no harm.
        let _ = self.text.try_reserve(2 * more * self.text.len().div_ceil(self.len().max(1)));
        let _ = self.ends.try_reserve(more);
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
    #[inline(always)]
    pub fn get(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[index]]
    }

    /// All names in order, with nothing between them.
    pub fn joined(&self) -> &str {
        &self.text
    }

    /// All names in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The bytes of each name.
    pub(crate) fn lengths(&self) -> impl Iterator<Item = usize> {
        self.ends.iter().scan(0, |start, &end| Some(end - std::mem::replace(start, end)))
    }

    /// A table for many look-ups by name.
    pub fn lookup(&self) -> IdLookup<'_> {
        IdLookup { ids: self, index: IdIndex::of(self) }
    }

    /// The earliest name that repeats, as the positions of its first and second use.
    ///
    /// A hash table of all names would miss the cache once per name. A bit per hash fits into it,
    /// and leaves only one name in ten to compare.
    pub(crate) fn first_duplicate(&self) -> Option<(usize, usize)> {
        let hasher = RandomState::default();
        let bits = (8 * self.len()).next_power_of_two().max(64);
        let hash = |index: usize| (hasher.hash_one(self.get(index)) as usize & (bits - 1)) as u32;
        let hashes: Vec<u32> =
            (0..self.len()).into_par_iter().with_min_len(4096).map(hash).collect();
        // For each 64 hashes, those seen once and those seen again.
        let mut sightings = vec![[0u64; 2]; bits / 64];
        for &hash in &hashes {
            let ([once, again], bit) = (&mut sightings[hash as usize / 64], 1 << (hash % 64));
            *again |= *once & bit;
            *once |= bit;
        }
        let is_suspect = |hash: u32| sightings[hash as usize / 64][1] >> (hash % 64) & 1 == 1;
        let suspects = hashes.par_iter().with_min_len(4096).positions(|&hash| is_suspect(hash));
        let suspects: Vec<usize> = suspects.collect();
        let mut seen = foldhash::HashMap::with_capacity_and_hasher(suspects.len(), hasher);
        suspects
            .into_iter()
            .find_map(|second| Some((seen.insert(self.get(second), second)?, second)))
    }
}

/// Finds nodes by name in constant time.
#[derive(Debug)]
pub struct IdLookup<'a> {
    ids: &'a Ids,
    index: IdIndex,
}

impl IdLookup<'_> {
    /// The node with exactly this name.
    pub fn find(&self, id: &str) -> Option<NodeId> {
        self.index.find(self.ids, id)
    }
}

/// The table of an [`IdLookup`], for whoever keeps it beside the names.
#[derive(Debug)]
pub struct IdIndex {
    hasher: RandomState,
    table: HashTable<u32>,
}

impl IdIndex {
    /// That of these names.
    pub fn of(ids: &Ids) -> Self {
        let (hasher, mut table) = (RandomState::default(), HashTable::with_capacity(ids.len()));
        for (index, id) in ids.iter().enumerate() {
            let rehash = |&other: &u32| hasher.hash_one(ids.get(other as usize));
            table.insert_unique(hasher.hash_one(id), index as u32, rehash);
        }
        Self { hasher, table }
    }

    /// The node with exactly this name, among the names that it was made of.
    pub fn find(&self, ids: &Ids, id: &str) -> Option<NodeId> {
        let same = |&index: &u32| ids.get(index as usize) == id;
        self.table.find(self.hasher.hash_one(id), same).copied().map(NodeId)
    }
}
