//! Hand an aggregator's place and children to a successor.
//!
//! The successor's own children either go to the old aggregator, which exchanges the two roles,
//! or stay with it, which saves an aggregator.

use super::Mover;
use crate::NO_PARENT;
use crate::anneal::latency::Latency;

impl<L: Latency> Mover<'_, L> {
    pub(super) fn hand_over(&mut self, old: u32, allowance_ms: f32) -> bool {
        let forest = &self.forest;
        let [whom, how, ..] = self.proposer.bytes();
        let new = match whom {
            0..48 => self.proposer.child_of(forest, old).unwrap_or(old),
            _ => self.proposer.stand_in(old),
        };
        let (leaving, coming) = (*forest.node(old), *forest.node(new));
        let handed = self.load(old) - if coming.parent == old { coming.send as i32 } else { 0 };
        let can_merge = coming.spare >= handed;
        let can_exchange = forest.member(new).room as i32 >= handed
            && forest.member(old).room as i32 >= self.load(new);
        if new == old || forest.is_anchor(new) || !(can_merge || can_exchange) {
            return false;
        }
        let exchange = can_exchange && !(can_merge && how < 90);
        let place = if leaving.parent == new { coming.parent } else { leaving.parent };
        let new_ms = forest.node(place).latency_ms + forest.link_ms(new, place);
        let moving = if exchange { forest.member(new).mass } else { coming.mass };
        let mut cost_ms = moving as f32 * (new_ms - coming.latency_ms);
        self.changes.push((new, place));
        for &child in forest.children(old).iter().filter(|&&child| child != new) {
            let below = forest.node(child);
            cost_ms += below.mass as f32 * (new_ms + forest.link_ms(child, new) - below.latency_ms);
            self.changes.push((child, new));
        }
        // At best, those whose new place is not priced yet lose all their excess.
        let excess_ms = |member| forest.node(member).latency_ms - forest.member(member).floor_ms;
        let hope_ms = forest.member(old).mass as f32 * excess_ms(old)
            + if exchange { coming.mass as f32 * excess_ms(new) } else { 0.0 };
        if cost_ms - hope_ms > allowance_ms {
            return false;
        }
        let before = self.changes.len();
        if exchange {
            let children = forest.children(new).iter().filter(|&&child| child != old);
            self.changes.extend(children.map(|&child| (child, old)));
        }
        let retreat = self.retreat(old, new, self.changes.len() > before);
        self.changes.push((old, retreat));
        self.forest.attempt(&self.changes, allowance_ms)
    }

    /// Where the old aggregator goes.
    fn retreat(&mut self, old: u32, new: u32, has_children: bool) -> u32 {
        let forest = &self.forest;
        let (leaving, coming, [choice, ..]) =
            (forest.node(old), forest.node(new), self.proposer.bytes());
        let fits_below = forest.member(new).room as i32 >= self.load(old) + leaving.send as i32;
        let parent = if forest.member(old).mass == 0 && !has_children {
            NO_PARENT
        } else if leaving.parent == new {
            new
        } else if has_children || (coming.parent != NO_PARENT && choice >= 180) {
            coming.parent
        } else if fits_below && choice % 2 == 0 {
            new
        } else {
            self.proposer.parent_for(forest, old)
        };
        if parent == old { new } else { parent }
    }

    fn load(&self, member: u32) -> i32 {
        self.forest.member(member).room as i32 - self.forest.node(member).spare
    }
}
