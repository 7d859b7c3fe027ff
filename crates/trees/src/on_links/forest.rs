//! A tree of real links that may be overloaded or unfinished. Its loads and costs are kept
//! current, and every move can be undone.
//!
//! An idle node may have a link too, which carries nothing until somebody sends to it.

use tributary_model::{NodeId, Tree, TreeLink};

use super::net::{NO_LINK, Net};
use crate::NO_PARENT;

/// A node's place in the tree.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    pub(super) link: u32,
    pub(super) parent: u32,
    /// Whether it merges where that lessens its load.
    pub(super) merges: bool,
    /// The sources at and below it.
    pub(super) mass: u32,
    pub(super) received: i64,
    /// The most links from a source up to it. It is kept only if the depth is limited.
    height: u32,
    detour_ms: f64,
    climbed_in: u64,
}

/// Sums over the whole tree.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    /// What all sources lose against their shortest routes, hop costs included.
    pub(super) cost_ms: f64,
    /// The load beyond all capacities.
    pub(super) excess: i128,
    pub(super) aggregators: i64,
}

/// A point to [return to](Forest::roll_back).
#[derive(Clone, Copy)]
pub(super) struct Mark {
    log: usize,
    pub(super) strained: usize,
    pub(super) totals: Totals,
}

enum Undo {
    Link(u32, u32),
    Role(u32),
}

/// A link and a role for each node, with the resulting loads and costs, and a log to undo moves.
pub(super) struct Forest<'a> {
    pub(super) net: &'a Net<'a>,
    pub(super) totals: Totals,
    /// Each node that a move has loaded beyond its room, and the load at which it is no worse off.
    pub(super) strained: Vec<(u32, i64)>,
    /// Counts the nodes and links that were looked at, for budgets that need no clock.
    pub(super) work: u64,
    slots: Vec<Slot>,
    log: Vec<Undo>,
}

impl<'a> Forest<'a> {
    /// Each of `links` is [`NO_LINK`], or usable and on a way to the sink.
    pub(super) fn new(net: &'a Net<'a>, links: &[u32], merges: impl Fn(u32) -> bool) -> Self {
        let slot = |(node, &link): (u32, &u32)| Slot {
            link,
            parent: net.parent(link),
            merges: net.may_merge(node) && merges(node),
            mass: net.is_source(node).into(),
            detour_ms: if link == NO_LINK { 0.0 } else { net.detour_ms(link) },
            ..Slot::default()
        };
        let (slots, totals) = (net.all().zip(links).map(slot).collect(), Totals::default());
        let mut forest =
            Self { net, totals, strained: Vec::new(), work: 0, slots, log: Vec::new() };
        for node in forest.top_down().into_iter().rev() {
            let (Slot { parent, mass, height, .. }, sends) =
                (*forest.slot(node), forest.sends(node));
            let above = &mut forest.slots[parent as usize];
            (above.mass, above.received) = (above.mass + mass, above.received + sends);
            above.height = above.height.max(if mass > 0 { height + 1 } else { 0 });
        }
        net.all().for_each(|node| forest.account(Totals::default(), node));
        forest
    }

    #[inline]
    pub(super) fn slot(&self, node: u32) -> &Slot {
        &self.slots[node as usize]
    }

    #[inline]
    pub(super) fn is_aggregator(&self, node: u32) -> bool {
        self.slot(node).merges && self.saving(node) > 0
    }

    /// How much less a node sends if it merges.
    #[inline]
    pub(super) fn saving(&self, node: u32) -> i64 {
        self.net.own[node as usize] + self.slot(node).received - self.net.merged(node)
    }

    #[inline]
    pub(super) fn sends(&self, node: u32) -> i64 {
        match self.is_aggregator(node) {
            true => self.net.merged(node),
            false => self.net.own[node as usize] + self.slot(node).received,
        }
    }

    #[inline]
    pub(super) fn excess(&self, node: u32) -> i64 {
        (self.slot(node).received - self.net.room[node as usize]).max(0)
    }

    pub(super) fn extra_aggregators(&self) -> i64 {
        (self.totals.aggregators - i64::from(self.net.max_aggregators)).max(0)
    }

    /// Whether it keeps the capacities and the limit on aggregators. No move breaks that on depth.
    pub(super) fn fits(&self) -> bool {
        self.totals.excess == 0 && self.extra_aggregators() == 0
    }

    pub(super) fn is_too_deep(&self) -> bool {
        self.slot(self.net.sink).height > self.net.max_depth
    }

    /// Differences of cost below this are rounding.
    pub(super) fn noise_ms(&self) -> f64 {
        1e-9 * self.totals.cost_ms.abs() + 1e-12
    }

    /// The children through which a source's stream passes.
    pub(super) fn children(&self, node: u32) -> impl Iterator<Item = u32> {
        let senders = self.net.graph.arriving(node).iter().map(|&link| self.net.edge(link).from);
        senders.filter(move |&child| self.slot(child).parent == node && self.slot(child).mass > 0)
    }

    pub(super) fn top_down(&self) -> Vec<u32> {
        self.net.top_down(self.slots.iter().map(|slot| slot.link))
    }

    /// What a stream that arrives at each node loses from there on. `order` is [`top_down`](Self::top_down).
    pub(super) fn onward_ms(&self, order: &[u32]) -> Vec<f64> {
        let mut onward_ms = vec![0.0; self.slots.len()];
        for &node in order {
            let Slot { parent, detour_ms, .. } = *self.slot(node);
            let hop_ms = if self.is_aggregator(node) { self.net.hop_cost_ms } else { 0.0 };
            onward_ms[node as usize] = onward_ms[parent as usize] + detour_ms + hop_ms;
        }
        onward_ms
    }

    /// Switches a usable link's sender to it, unless that closes a cycle or makes the tree too deep.
    pub(super) fn take(&mut self, link: u32) -> bool {
        let (node, parent) = (self.net.edge(link).from, self.net.edge(link).to);
        let before = self.slot(node).link;
        let is_done =
            before != link && !self.would_be_too_deep(node, parent) && self.relink(node, link);
        self.log.extend(is_done.then_some(Undo::Link(node, before)));
        is_done
    }

    /// Switches a node that may merge between merging and forwarding.
    pub(super) fn switch_role(&mut self, node: u32) {
        self.log.push(Undo::Role(node));
        self.flip(node);
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { log: self.log.len(), strained: self.strained.len(), totals: self.totals }
    }

    pub(super) fn roll_back(&mut self, mark: Mark) {
        while self.log.len() > mark.log {
            match self.log.pop() {
                Some(Undo::Link(node, link)) => _ = self.relink(node, link),
                Some(Undo::Role(node)) => self.flip(node),
                None => {}
            }
        }
        self.strained.truncate(mark.strained);
        self.totals = mark.totals;
    }

    /// Clears the undo log, which invalidates every mark.
    pub(super) fn commit(&mut self) {
        self.log.clear();
        self.strained.clear();
    }

    /// The links that carry something, with loads in the topology's own numbers.
    pub(super) fn tree(&self) -> Tree {
        let (nodes, mut links) = (self.net.nodes, Vec::new());
        let mut carried = nodes.weight.clone();
        for node in self.top_down().into_iter().rev().filter(|&node| self.slot(node).mass > 0) {
            let (at, parent) = (node as usize, self.slot(node).parent);
            let load = if self.is_aggregator(node) { nodes.sends(at) } else { carried[at] };
            carried[parent as usize] += load;
            links.push(TreeLink::new(NodeId::new(node), NodeId::new(parent), load));
        }
        Tree::new(self.net.request.sink, links)
    }

    fn would_be_too_deep(&mut self, node: u32, mut above: u32) -> bool {
        let Some(shallowest) = &self.net.shallowest else { return false };
        let mut depth = self.slot(node).height + 1;
        while self.slot(above).parent != NO_PARENT {
            (above, depth) = (self.slot(above).parent, depth + 1);
            self.work += 1;
        }
        self.slot(node).mass > 0 && depth + shallowest.depth[above as usize] > self.net.max_depth
    }

    /// Returns false, and changes nothing, if the link leads below its sender.
    fn relink(&mut self, node: u32, link: u32) -> bool {
        let (old, new) = (self.slot(node).parent, self.net.parent(link));
        let meeting = self.meeting(node, new);
        if meeting == node {
            return false;
        }
        let (mass, sends, before) = (self.slot(node).mass, self.sends(node), self.share(node));
        let slot = &mut self.slots[node as usize];
        (slot.link, slot.parent) = (link, new);
        slot.detour_ms = if link == NO_LINK { 0.0 } else { self.net.detour_ms(link) };
        self.account(before, node);
        let less = self.spread(old, meeting, mass.wrapping_neg(), -sends);
        let more = self.spread(new, meeting, mass, sends);
        self.spread(meeting, NO_PARENT, 0, less + more);
        if self.net.shallowest.is_some() && mass > 0 {
            self.lower(old);
            self.raise(node);
        }
        true
    }

    fn flip(&mut self, node: u32) {
        let (sends, before) = (self.sends(node), self.share(node));
        self.slots[node as usize].merges ^= true;
        self.account(before, node);
        self.spread(self.slot(node).parent, NO_PARENT, 0, self.sends(node) - sends);
    }

    /// The first node that the ways up from two share. Climbing in turns makes that as cheap as
    /// they are near, however deep the tree is.
    fn meeting(&mut self, a: u32, b: u32) -> u32 {
        self.work += 1;
        let (climb, mut climbers) = (self.work, [a, b]);
        while climbers != [NO_PARENT; 2] {
            for node in climbers.iter_mut().filter(|node| **node != NO_PARENT) {
                let slot = &mut self.slots[*node as usize];
                if std::mem::replace(&mut slot.climbed_in, climb) == climb {
                    return *node;
                }
                *node = slot.parent;
                self.work += 1;
            }
        }
        NO_PARENT
    }

    /// Adds sources and load from a node up to `end`, and returns the load that gets there.
    fn spread(&mut self, mut node: u32, end: u32, mass: u32, mut load: i64) -> i64 {
        while node != end && (mass, load) != (0, 0) {
            let (sends, before) = (self.sends(node), self.share(node));
            let (slot, room) = (&mut self.slots[node as usize], self.net.room[node as usize]);
            if load > 0 && slot.received + load > room {
                self.strained.push((node, room.max(slot.received)));
            }
            (slot.mass, slot.received) = (slot.mass.wrapping_add(mass), slot.received + load);
            self.account(before, node);
            (load, node) = (self.sends(node) - sends, self.slot(node).parent);
        }
        load
    }

    /// A node's part of the totals.
    #[inline]
    fn share(&self, node: u32) -> Totals {
        let (slot, is_aggregator) = (self.slot(node), self.is_aggregator(node));
        let delayed =
            if is_aggregator { slot.mass - u32::from(self.net.is_source(node)) } else { 0 };
        Totals {
            cost_ms: f64::from(slot.mass) * slot.detour_ms
                + f64::from(delayed) * self.net.hop_cost_ms,
            excess: self.excess(node).into(),
            aggregators: is_aggregator.into(),
        }
    }

    #[inline]
    fn account(&mut self, before: Totals, node: u32) {
        let now = self.share(node);
        self.totals.cost_ms += now.cost_ms - before.cost_ms;
        self.totals.excess += now.excess - before.excess;
        self.totals.aggregators += now.aggregators - before.aggregators;
        self.work += 1;
    }

    /// Mends the heights above a node that has lost a child.
    fn lower(&mut self, mut node: u32) {
        while node != NO_PARENT {
            let (was, mut height, mut looked_at) = (self.slot(node).height, 0, 0);
            for child in self.children(node) {
                (height, looked_at) = (height.max(self.slot(child).height + 1), looked_at + 1);
                if height >= was {
                    break;
                }
            }
            self.work += looked_at;
            if height >= was {
                return;
            }
            self.slots[node as usize].height = height;
            node = self.slot(node).parent;
        }
    }

    /// Mends the heights above a node that has a new parent.
    fn raise(&mut self, node: u32) {
        let Slot { mut parent, mut height, .. } = *self.slot(node);
        while let Some(above) = self.slots.get_mut(parent as usize).filter(|it| it.height <= height)
        {
            above.height = height + 1;
            (parent, height) = (above.parent, above.height);
        }
    }
}
