//! Random choices that favour the members with which a move is likely to pay.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::forest::Forest;
use super::latency::Latency;
use super::shortlists::{LISTED, Shortlists};
use crate::NO_PARENT;

pub(super) struct Proposer<'a> {
    shortlists: &'a Shortlists,
    random: Xoshiro256PlusPlus,
}

impl<'a> Proposer<'a> {
    pub(super) fn new(shortlists: &'a Shortlists, seed: u64) -> Self {
        Self { shortlists, random: Xoshiro256PlusPlus::seed_from_u64(seed) }
    }

    /// Eight random bytes.
    #[inline(always)]
    pub(super) fn bytes(&mut self) -> [u8; 8] {
        self.random.next_u64().to_le_bytes()
    }

    #[inline(always)]
    pub(super) fn below(&mut self, end: usize) -> usize {
        (((self.random.next_u64() >> 32) * end as u64) >> 32) as usize
    }

    /// Any member but an anchor. Those with much below them come up more often.
    #[inline(always)]
    pub(super) fn member<L: Latency>(&mut self, forest: &Forest<L>) -> u32 {
        let anchors = forest.piece.anchors();
        let mut member = (anchors + self.below(self.shortlists.0.len() - anchors)) as u32;
        for byte in self.bytes() {
            let parent = forest.node(member).parent;
            if byte >= 110 || parent == NO_PARENT || forest.is_anchor(parent) {
                break;
            }
            member = parent;
        }
        member
    }

    /// A likely parent for `member`.
    #[inline(always)]
    pub(super) fn parent_for<L: Latency>(&mut self, forest: &Forest<L>, member: u32) -> u32 {
        let [list, a, b, climbs @ ..] = self.bytes();
        let lists = &self.shortlists.0[member as usize];
        let rank = usize::from(a.min(b)) * LISTED / 256;
        // Where to start, and how many links to climb for certain.
        let (mut found, sure) = match list {
            0..24 => (lists.nearby[rank].into(), 1),
            24..120 => (lists.on_the_way[rank].into(), 1),
            120..130 => (self.below(self.shortlists.0.len()) as u32, 1),
            130..160 => (member, 2),
            _ => (lists.on_the_way[rank].into(), 0),
        };
        for (step, byte) in climbs.into_iter().enumerate() {
            let parent = forest.node(found).parent;
            if (step >= sure && byte >= 40) || parent == NO_PARENT {
                break;
            }
            found = parent;
        }
        found
    }

    /// A member that could stand in for `member`.
    #[inline(always)]
    pub(super) fn stand_in(&mut self, member: u32) -> u32 {
        let [list, a, b, ..] = self.bytes();
        let lists = &self.shortlists.0[member as usize];
        let rank = usize::from(a.min(b)) * LISTED / 256;
        match list {
            0..16 => self.below(self.shortlists.0.len()) as u32,
            16..136 => lists.on_the_way[rank].into(),
            _ => lists.nearby[rank].into(),
        }
    }

    /// One of the children of `member`, if it has any.
    #[inline(always)]
    pub(super) fn child_of<L: Latency>(&mut self, forest: &Forest<L>, member: u32) -> Option<u32> {
        let children = forest.children(member);
        children.get(self.below(children.len())).copied()
    }
}
