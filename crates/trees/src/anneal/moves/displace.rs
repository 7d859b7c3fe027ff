//! Give a subtree a parent that is full, whose other children make way.
//!
//! One that makes way takes the place that was left, which exchanges two parents; or goes below
//! the newcomer; or looks elsewhere.

use super::Mover;
use crate::anneal::latency::Latency;

/// How many children may make way for one heavy stream.
const MOST_DISPLACED: usize = 4;

impl<L: Latency> Mover<'_, L> {
    #[inline(always)]
    pub(super) fn displace(&mut self, member: u32, parent: u32, allowance_ms: f32) -> bool {
        let (forest, node) = (&self.forest, *self.forest.node(member));
        let shift_ms = forest.delay_ms(member, parent);
        let mut cost_ms = node.mass as f32 * shift_ms;
        let mut lacking = node.send as i32 - forest.node(parent).spare;
        self.changes.clear();
        self.changes.push((member, parent));
        while lacking > 0 {
            let Some(other) = self.proposer.child_of(forest, parent) else { return false };
            let has_moved = || self.changes.iter().any(|&(moved, _)| moved == other);
            if self.changes.len() > MOST_DISPLACED || has_moved() {
                return false;
            }
            let displaced = forest.node(other);
            let holds_member = forest.is_below(member, other);
            let delay_via = |refuge: u32| {
                let freed = if refuge == node.parent { node.send } else { 0 };
                let fits = forest.node(refuge).spare + freed as i32 >= displaced.send as i32;
                match fits && refuge != other && refuge != parent && !forest.is_idle(refuge) {
                    true if refuge == member => forest.delay_ms(other, refuge) + shift_ms,
                    true if refuge == node.parent && holds_member => f32::INFINITY,
                    true => forest.delay_ms(other, refuge),
                    false => f32::INFINITY,
                }
            };
            let mut best = (delay_via(node.parent), node.parent);
            for refuge in [member, self.proposer.parent_for(forest, other)] {
                let delay_ms = delay_via(refuge);
                if delay_ms < best.0 && !forest.is_barred(refuge) {
                    best = (delay_ms, refuge);
                }
            }
            let staying = displaced.mass - if holds_member { node.mass } else { 0 };
            cost_ms += staying as f32 * best.0;
            if cost_ms > allowance_ms || best.0 == f32::INFINITY {
                return false;
            }
            lacking -= displaced.send as i32;
            self.changes.push((other, best.1));
        }
        self.forest.attempt(&self.changes, allowance_ms)
    }
}
