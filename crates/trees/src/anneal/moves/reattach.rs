//! Give a subtree another parent, which has room for it.

use super::Mover;
use crate::anneal::latency::Latency;

impl<L: Latency> Mover<'_, L> {
    #[inline(always)]
    pub(super) fn reattach(&mut self, member: u32, parent: u32, allowance_ms: f32) -> bool {
        let forest = &mut self.forest;
        forest.node(member).mass as f32 * forest.delay_ms(member, parent) <= allowance_ms
            && !forest.is_barred(parent)
            && forest.attempt(&[(member, parent)], allowance_ms)
    }

    /// The parent moves too. That is how an idle relay joins the tree.
    pub(super) fn reattach_both(&mut self, member: u32, parent: u32, allowance_ms: f32) -> bool {
        let forest = &mut self.forest;
        let (node, above) = (forest.node(member), forest.node(parent));
        let [choice, ..] = self.proposer.bytes();
        let grandparent =
            if choice < 128 { node.parent } else { self.proposer.parent_for(forest, parent) };
        let freed = if grandparent == node.parent { node.send } else { 0 };
        let shift_ms = forest.delay_ms(parent, grandparent);
        let staying = above.mass - if forest.is_below(member, parent) { node.mass } else { 0 };
        let cost_ms = staying as f32 * shift_ms
            + node.mass as f32 * (shift_ms + forest.delay_ms(member, parent));
        cost_ms <= allowance_ms
            && !forest.is_anchor(parent)
            && !forest.is_barred(parent)
            && forest.node(grandparent).spare + freed as i32 >= above.send as i32
            && forest.attempt(&[(parent, grandparent), (member, parent)], allowance_ms)
    }
}
