//! The moves. Each picks its other members and estimates the cost, which rejects most moves cheaply.

mod displace;
mod hand_over;
mod reattach;

use super::forest::{Forest, Relink};
use super::latency::Latency;
use super::proposer::Proposer;

/// A forest, and what the moves need to change it.
pub(super) struct Mover<'a, L> {
    pub(super) forest: Forest<'a, L>,
    pub(super) proposer: Proposer<'a>,
    changes: Vec<Relink>,
}

impl<'a, L: Latency> Mover<'a, L> {
    pub(super) fn new(forest: Forest<'a, L>, proposer: Proposer<'a>) -> Self {
        Self { forest, proposer, changes: Vec::new() }
    }

    /// Tries one move on `member`, which may add up to `allowance_ms` to the summed latency.
    /// `kind` is a random byte. Returns how many plain moves' worth of work that was.
    #[inline(always)]
    pub(super) fn step(&mut self, member: u32, kind: u8, allowance_ms: f32) -> i64 {
        if self.forest.is_idle(member) {
            return 1;
        }
        if kind < 64 && !self.forest.children(member).is_empty() {
            self.changes.clear();
            self.hand_over(member, allowance_ms);
            return 1 + self.changes.len() as i64 / 16;
        }
        let parent = self.proposer.parent_for(&self.forest, member);
        let (node, above) = (self.forest.node(member), self.forest.node(parent));
        if parent == member || parent == node.parent {
            return 1;
        }
        if above.spare < node.send as i32 {
            self.displace(member, parent, allowance_ms);
        } else if self.forest.is_idle(parent) || kind >= 252 {
            self.reattach_both(member, parent, allowance_ms);
        } else {
            self.reattach(member, parent, allowance_ms);
        }
        1
    }
}
