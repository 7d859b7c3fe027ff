//! Random choices that favour the members with which a move is likely to pay.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::forest::Forest;
use super::latency::Latency;
use crate::NO_PARENT;
use crate::piece::Piece;

/// The length of each list.
const LISTED: usize = 32;

/// For each member, the others that matter most to it, best first.
pub(super) struct Shortlists(Vec<Lists>);

struct Lists {
    /// Those with room for it that lie most nearly on its way to the sink.
    on_the_way: [u16; LISTED],
    /// The nearest that have any room.
    nearby: [u16; LISTED],
}

impl Shortlists {
    pub(super) fn of(piece: &Piece, latency: &impl Latency) -> Self {
        let members = &piece.members;
        let lists = |keys: &mut Vec<u64>, member: usize| {
            let mut best = |need: u32, onward: f32| {
                keys.clear();
                let mut worst = u64::MAX;
                for (other, candidate) in members.iter().enumerate() {
                    let cost =
                        latency.between(member as u32, other as u32) + onward * candidate.floor_ms;
                    // Among equals, each member starts at another, so that not all list the same.
                    let turn = (other as u16).wrapping_sub(member as u16);
                    let key = u64::from(cost.to_bits()) << 16 | u64::from(turn);
                    if key < worst && candidate.room >= need && other != member {
                        keys.push(key);
                        if keys.len() == 3 * LISTED {
                            worst = *keys.select_nth_unstable(LISTED).1;
                            keys.truncate(LISTED);
                        }
                    }
                }
                keys.sort_unstable();
                let listed = |rank: usize| keys.get(rank % keys.len().max(1));
                std::array::from_fn(|rank| {
                    listed(rank).map_or(0, |&key| (key as u16).wrapping_add(member as u16))
                })
            };
            Lists { on_the_way: best(members[member].send, 1.0), nearby: best(1, 0.0) }
        };
        Self((0..members.len()).into_par_iter().map_init(Vec::new, lists).collect())
    }
}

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
