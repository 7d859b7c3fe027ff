//! Numbers names in the order of their first mention.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::Ids;

/// The names so far, and a table that finds their numbers.
#[derive(Debug, Clone, Default)]
pub struct Numbering {
    /// Each name once, at its number.
    pub names: Ids,
    hasher: RandomState,
    /// Each name's hash and number.
    table: HashTable<(u32, u32)>,
}

/// The table takes its tags from a hash's highest bits, and its positions from the lowest.
fn widened(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl Numbering {
    /// A name's number, which is the next one if the name is new.
    pub fn number(&mut self, name: &str) -> u32 {
        let Self { names, hasher, table } = self;
        let hash = hasher.hash_one(name) as u32;
        let is_same = |it: &(u32, u32)| it.0 == hash && names.get(it.1 as usize) == name;
        let entry = table.entry(widened(hash), is_same, |it| widened(it.0)).or_insert_with(|| {
            names.push(name);
            (hash, names.len() as u32 - 1)
        });
        entry.get().1
    }

    /// The numbers of most of these names that have one. It misses a name whose hash another has too.
    ///
    /// A look-up misses the cache four times in a row. In short loops, those of many names overlap.
    pub fn known(&self, mentions: &Ids) -> Vec<Option<u32>> {
        let hashes: Vec<_> =
            mentions.iter().map(|name| self.hasher.hash_one(name) as u32).collect();
        let find = |&hash: &u32| self.table.find(widened(hash), |it| it.0 == hash).map(|it| it.1);
        let mut numbers: Vec<_> = hashes.iter().map(find).collect();
        let name_of = |number: &Option<u32>| number.map(|it| self.names.get(it as usize));
        let names: Vec<_> = numbers.iter().map(name_of).collect();
        for ((number, name), mention) in numbers.iter_mut().zip(names).zip(mentions.iter()) {
            number.take_if(|_| name != Some(mention));
        }
        numbers
    }
}
