//! The trees below a piece's anchors, while they change.
//!
//! Moves only propose. [`Forest::attempt`] prices a proposal exactly, and keeps every limit.

use super::latency::Latency;
use super::piece::{Member, Piece};
use crate::NO_PARENT;

/// A member, and its new parent.
pub(super) type Relink = (u32, u32);

/// What a move reads of a member.
#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    /// None for an anchor, and for a relay that carries nothing.
    pub(super) parent: u32,
    /// The sources in its subtree.
    pub(super) mass: u32,
    pub(super) send: u32,
    /// The units that it can still receive.
    pub(super) spare: i32,
    pub(super) link_ms: f32,
    pub(super) latency_ms: f32,
    pub(super) depth: u32,
    /// Its place among its parent's children.
    place: u32,
}

/// The trees below a piece's anchors, with the load and latency of each member kept current.
#[derive(Clone)]
pub(super) struct Forest<'a, L> {
    pub(super) piece: &'a Piece,
    latency: &'a L,
    nodes: Vec<Node>,
    children: Vec<Vec<u32>>,
    anchors: u32,
    aggregators: u32,
    undo: Vec<Relink>,
    stack: Vec<u32>,
    stale: Vec<bool>,
}

impl<'a, L: Latency> Forest<'a, L> {
    pub(super) fn new(piece: &'a Piece, latency: &'a L, parents: &[u32]) -> Self {
        let node = |member: &Member| Node {
            parent: NO_PARENT,
            mass: member.mass,
            send: member.send,
            spare: member.room as i32,
            latency_ms: member.floor_ms,
            ..Node::default()
        };
        let mut forest = Self {
            piece,
            latency,
            nodes: piece.members.iter().map(node).collect(),
            children: vec![Vec::new(); parents.len()],
            anchors: piece.anchors() as u32,
            aggregators: 0,
            undo: Vec::new(),
            stack: Vec::new(),
            stale: vec![false; parents.len()],
        };
        for (member, &parent) in parents.iter().enumerate().skip(piece.anchors()) {
            forest.link(member as u32, parent);
        }
        for member in forest.anchors..parents.len() as u32 {
            forest.rest_if_idle(member);
        }
        for (anchor, &depth) in piece.anchor_depths.iter().enumerate() {
            forest.nodes[anchor].depth = depth;
            forest.refresh(anchor as u32);
        }
        forest
    }

    #[inline(always)]
    pub(super) fn node(&self, member: u32) -> &Node {
        &self.nodes[member as usize]
    }

    #[inline(always)]
    pub(super) fn member(&self, member: u32) -> &Member {
        &self.piece.members[member as usize]
    }

    #[inline(always)]
    pub(super) fn children(&self, member: u32) -> &[u32] {
        &self.children[member as usize]
    }

    #[inline(always)]
    pub(super) fn is_anchor(&self, member: u32) -> bool {
        member < self.anchors
    }

    /// Whether this is a relay outside the tree.
    #[inline(always)]
    pub(super) fn is_idle(&self, member: u32) -> bool {
        self.node(member).parent == NO_PARENT && !self.is_anchor(member)
    }

    /// Whether a first child of this member would exceed the limit on aggregators.
    #[inline(always)]
    pub(super) fn is_barred(&self, member: u32) -> bool {
        self.aggregators >= self.piece.max_aggregators
            && self.children(member).is_empty()
            && self.piece.would_count(member as usize)
    }

    #[inline(always)]
    pub(super) fn link_ms(&self, child: u32, parent: u32) -> f32 {
        self.latency.between(child, parent) + self.piece.link_charge_ms
    }

    /// How much later `member` would be as a child of `parent`.
    #[inline(always)]
    pub(super) fn delay_ms(&self, member: u32, parent: u32) -> f32 {
        self.node(parent).latency_ms + self.link_ms(member, parent) - self.node(member).latency_ms
    }

    /// Whether `member` is in the subtree of `root`.
    #[inline(always)]
    pub(super) fn is_below(&self, mut member: u32, root: u32) -> bool {
        let mass = self.node(root).mass;
        while member != root && member != NO_PARENT && self.node(member).mass <= mass {
            member = self.node(member).parent;
        }
        member == root
    }

    pub(super) fn parents(&self) -> Vec<u32> {
        self.nodes.iter().map(|node| node.parent).collect()
    }

    pub(super) fn mean_depth(&self) -> f32 {
        self.nodes.iter().map(|node| node.depth as f32).sum::<f32>() / self.nodes.len() as f32
    }

    /// The latency above the floor, summed over all sources.
    pub(super) fn excess_ms(&self) -> f64 {
        self.excesses_ms().sum()
    }

    /// The same, but a source that beats its floor adds too. On many measured places, the floor is
    /// only the direct link.
    pub(super) fn deviation_ms(&self) -> f64 {
        self.excesses_ms().map(f64::abs).sum()
    }

    fn excesses_ms(&self) -> impl Iterator<Item = f64> {
        let excess = |(node, member): (&Node, &Member)| {
            f64::from(member.mass) * f64::from(node.latency_ms - member.floor_ms)
        };
        self.nodes.iter().zip(&self.piece.members).map(excess)
    }

    /// Makes these changes, each to another member, if they keep every limit and add no more than
    /// `allowance_ms` to the summed latency.
    pub(super) fn attempt(&mut self, changes: &[Relink], allowance_ms: f32) -> bool {
        let mut undo = std::mem::take(&mut self.undo);
        undo.clear();
        undo.extend(changes.iter().map(|&(member, _)| (member, self.node(member).parent)));
        let fits = self.relink(changes) <= f64::from(allowance_ms)
            && self.aggregators <= self.piece.max_aggregators
            && changes.iter().all(|&(member, parent)| match parent {
                NO_PARENT => self.node(member).mass == 0,
                _ => self.node(parent).spare >= 0 && !self.is_idle(parent),
            });
        let done = fits && self.refresh_below(changes);
        if done {
            undo.iter().chain(changes).for_each(|&(_, parent)| self.rest_if_idle(parent));
            changes.iter().for_each(|&(member, _)| self.rest_if_idle(member));
        } else {
            self.relink(&undo);
            if fits {
                self.refresh_below(&undo);
            }
        }
        self.undo = undo;
        done
    }

    /// Returns what the changes add to the summed latency, which is infinite for a cycle.
    fn relink(&mut self, changes: &[Relink]) -> f64 {
        let saved: f64 = changes.iter().map(|&(member, _)| self.cut(member)).sum();
        changes.iter().map(|&(member, parent)| self.link(member, parent)).sum::<f64>() - saved
    }

    /// Returns the summed latency that the subtree no longer has.
    fn cut(&mut self, member: u32) -> f64 {
        let Node { parent, mass, send, place, .. } = *self.node(member);
        if parent == NO_PARENT {
            return 0.0;
        }
        let siblings = &mut self.children[parent as usize];
        siblings.swap_remove(place as usize);
        if let Some(&moved) = siblings.get(place as usize) {
            self.nodes[moved as usize].place = place;
        }
        self.aggregators -=
            u32::from(siblings.is_empty() && self.piece.would_count(parent as usize));
        self.nodes[parent as usize].spare += send as i32;
        let path_ms = self.carry(member, mass.wrapping_neg());
        self.nodes[member as usize].parent = NO_PARENT;
        f64::from(mass) * path_ms
    }

    /// Returns the summed latency that the subtree gains. A link that closes a cycle is not made.
    fn link(&mut self, member: u32, parent: u32) -> f64 {
        if parent == NO_PARENT {
            return 0.0;
        }
        if self.is_below(parent, member) {
            return f64::INFINITY;
        }
        let link_ms = self.link_ms(member, parent);
        let siblings = &mut self.children[parent as usize];
        self.aggregators +=
            u32::from(siblings.is_empty() && self.piece.would_count(parent as usize));
        let node = &mut self.nodes[member as usize];
        (node.parent, node.link_ms, node.place) = (parent, link_ms, siblings.len() as u32);
        siblings.push(member);
        let Node { mass, send, .. } = *node;
        self.nodes[parent as usize].spare -= send as i32;
        f64::from(mass) * self.carry(member, mass)
    }

    /// Adds to the mass of every ancestor, and returns the latency of the way up.
    #[inline(always)]
    fn carry(&mut self, mut member: u32, mass: u32) -> f64 {
        let mut path_ms = 0.0;
        while self.node(member).parent != NO_PARENT {
            path_ms += f64::from(self.node(member).link_ms);
            member = self.node(member).parent;
            let above = &mut self.nodes[member as usize];
            above.mass = above.mass.wrapping_add(mass);
        }
        path_ms + if self.is_anchor(member) { f64::from(self.node(member).latency_ms) } else { 0.0 }
    }

    /// A relay that carries nothing leaves the tree, and frees its parent's room.
    fn rest_if_idle(&mut self, mut member: u32) {
        while member != NO_PARENT && self.node(member).mass == 0 && self.children(member).is_empty()
        {
            let parent = self.node(member).parent;
            self.cut(member);
            member = parent;
        }
    }

    /// Returns whether the changed subtrees keep the depth limit.
    fn refresh_below(&mut self, changes: &[Relink]) -> bool {
        if let [(member, _)] = *changes {
            return self.refresh(member);
        }
        changes.iter().for_each(|&(member, _)| self.stale[member as usize] = true);
        let mut within = true;
        for &(member, _) in changes {
            let (mut above, mut highest) = (member, member);
            while above != NO_PARENT && self.stale[member as usize] {
                highest = if self.stale[above as usize] { above } else { highest };
                above = self.node(above).parent;
            }
            within &= !self.stale[highest as usize] || self.refresh(highest);
        }
        within
    }

    /// Recomputes latency and depth in a subtree. Returns whether it keeps the depth limit.
    fn refresh(&mut self, root: u32) -> bool {
        let mut deepest = 0;
        self.stack.push(root);
        while let Some(member) = self.stack.pop() {
            let at = member as usize;
            if let Some(&above) = self.nodes.get(self.nodes[at].parent as usize) {
                let node = &mut self.nodes[at];
                (node.latency_ms, node.depth) = (above.latency_ms + node.link_ms, above.depth + 1);
                deepest = deepest.max(node.depth + self.piece.members[at].tail);
            }
            self.stale[at] = false;
            self.stack.extend(&self.children[at]);
        }
        deepest <= self.piece.max_depth
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::anneal::latency::Packed;
    use tributary_network::points::Points;
    use tributary_network::random::draw;

    /// Two anchors, and then sources and relays.
    fn piece() -> Piece {
        let axis = |salt| (0..12).map(|member| (draw(salt, member) % 100) as f32).collect();
        let member = |node: u32| Member {
            node,
            send: 1 + node % 2,
            room: if node < 2 { 12 } else { 4 },
            mass: node % 3,
            tail: u32::from(node == 5),
            floor_ms: 7.0 * node as f32,
        };
        Piece {
            members: (0..12).map(member).collect(),
            anchor_depths: vec![0, 1],
            points: Points { axes: vec![axis(1), axis(2)], ..Points::default() },
            max_depth: 4,
            max_aggregators: 3,
            link_charge_ms: 0.5,
        }
    }

    #[test]
    fn any_proposal_is_priced_exactly_or_leaves_no_trace() {
        let piece = piece();
        let latency = Packed::of(&piece.points).unwrap();
        let mut forest = Forest::new(&piece, &latency, &[0, 1].repeat(6));
        let mut made = 0;
        for round in 0..20_000 {
            let first = draw(round, 0);
            let parent = |at| Some(draw(round, at + 1) % 13).filter(|&parent| parent < 12);
            let change = |at| (2 + (first % 10 + at * 3) % 10, parent(at).unwrap_or(NO_PARENT));
            let changes: Vec<Relink> = (0..=round % 3).map(change).collect();
            let (parents, excess_ms) = (forest.parents(), forest.excess_ms());
            if forest.attempt(&changes, 60.0) {
                made += 1;
                assert!(forest.excess_ms() <= excess_ms + 60.01);
            } else {
                assert_eq!(forest.parents(), parents);
            }
            let fresh = Forest::new(&piece, &latency, &forest.parents());
            assert!((fresh.excess_ms() - forest.excess_ms()).abs() < 1e-3);
            assert!(fresh.aggregators == forest.aggregators && fresh.aggregators <= 3);
            for member in (0..12).filter(|&member| !fresh.is_idle(member)) {
                let node = fresh.node(member);
                assert!(node.spare >= 0 && node.depth + fresh.member(member).tail <= 4);
            }
            assert_eq!(fresh.node(0).mass + fresh.node(1).mass, 12, "every source arrives");
        }
        assert!(made > 1000, "{made}");
    }
}
