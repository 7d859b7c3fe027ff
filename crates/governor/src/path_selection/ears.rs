//! Two independent routes from every node at once, as two trees (Médard, Finn, Barry and Gallager 1999).
//!
//! The nodes below one dominator are put in an order, ear by ear: an ear is a path of new nodes between
//! two that have their place. One tree leads down that order and the other up, so a node's two routes
//! meet only in the dominator. Unlike Suurballe's pairs they need not be the fastest, but all routes of a
//! copy that meet stay together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use foldhash::HashMap;

use super::disjoint::Pairs;
use crate::NONE;
use crate::graph::{Hop, Network, ShortestPaths};

/// Where a dominator stands in the order of the nodes below it: at both ends.
const ENDS: [u64; 2] = [0, u64::MAX];

/// An ear would rather be so many milliseconds longer than lose one, since later ears inherit a loss. It
/// looks at so many nodes for a better end.
const LOSS_WEIGHT: f64 = 8.0;
const PATIENCE: usize = 64;

/// A node's part in both trees. The first tree leads down the order.
#[derive(Clone, Copy)]
struct Member {
    place: u64,
    next: [Hop; 2],
    latency_ms: [f64; 2],
    /// Whether its two routes differ anywhere.
    has_two: bool,
}

pub(crate) struct RedundantTrees<'a> {
    network: &'a Network<'a>,
    shortest: Rc<ShortestPaths>,
    /// By rank, as in [`Pairs`].
    dominator: Vec<u32>,
    members: Vec<Option<Member>>,
}

impl<'a> RedundantTrees<'a> {
    /// Nothing if some redundancy depends on one-way links, which an ear cannot use in both trees.
    pub(crate) fn of(network: &'a Network<'a>, pairs: Pairs) -> Option<Self> {
        let Pairs { shortest, dominator, .. } = pairs;
        let members = vec![None; dominator.len()];
        let mut trees = Self { network, shortest, dominator, members };
        let next = [Hop { to: NONE, link: NONE }; 2];
        trees.members[0] = Some(Member { place: 0, next, latency_ms: [0.0; 2], has_two: false });
        for rank in 1..trees.members.len() {
            if trees.members[rank].is_none() {
                trees.add_ear(trees.shortest.settled[rank])?;
            }
        }
        trees.shorten();
        Some(trees)
    }

    /// Lets each node take its fastest way down the order, and its fastest way up.
    fn shorten(&mut self) {
        let (network, mut order) = (self.network, Vec::from_iter(1..self.members.len()));
        order.sort_by_key(|&rank| self.members[rank].map(|it| it.place));
        let key = |trees: &Self, rank: usize| (trees.members[rank].map(|it| it.place), rank);
        for copy in 0..2 {
            // To the dominator. A node's turn comes after those of all that it may send to.
            let mut within_ms = vec![0.0; self.members.len()];
            for &rank in &order {
                let (Some(mut member), top) = (self.members[rank], self.dominator[rank]) else {
                    continue;
                };
                let ms = |hop: &Hop| {
                    let next = self.rank(hop.to) as usize;
                    network.edge(hop.link).latency_ms
                        + if next == top as usize { 0.0 } else { within_ms[next] }
                };
                let is_allowed = |hop: &Hop| match self.rank(hop.to) {
                    next if next == top => *hop != member.next[1 - copy],
                    next => {
                        self.dominator.get(next as usize) == Some(&top)
                            && (key(self, next as usize) < key(self, rank)) == (copy == 0)
                    }
                };
                let hops = network.hops_from(self.shortest.settled[rank]).filter(is_allowed);
                let best =
                    [member.next[copy]].into_iter().chain(hops).min_by_key(|hop| ms(hop).to_bits());
                member.next[copy] = best.unwrap_or(member.next[copy]);
                (within_ms[rank], self.members[rank]) = (ms(&member.next[copy]), Some(member));
            }
            order.reverse();
        }
    }

    fn rank(&self, node: u32) -> u32 {
        self.shortest.rank(self.network, node)
    }

    fn member(&self, node: u32) -> Option<Member> {
        *self.members.get(Some(node).filter(|&it| it != NONE).map(|it| self.rank(it))? as usize)?
    }

    /// Adds the ear that runs from a node's parent through the node.
    fn add_ear(&mut self, start: u32) -> Option<()> {
        let (network, first) = (self.network, self.shortest.next(self.network, start)?);
        let top = self.dominator[self.rank(start) as usize];
        let Some(way) = self.way_out(start, first, top) else {
            let is_behind = |hop: Hop| {
                self.dominator
                    .get(self.rank(hop.to) as usize)
                    .is_none_or(|&it| it == self.rank(start))
            };
            let is_bridge = network.hops_from(start).all(|hop| hop == first || is_behind(hop));
            let rank = self.rank(start) as usize;
            self.members[rank] = Some(self.through(start, [first; 2], u64::MAX / 2)?);
            return is_bridge.then_some(());
        };
        let ends = [first.to, way.last()?.to];
        if ends
            .iter()
            .any(|&end| self.rank(end) != top && self.dominator[self.rank(end) as usize] != top)
        {
            return None;
        }
        let down = self.lower_end(ends, top)?;
        let span = |trees: &Self| {
            let place = |end: usize| match trees.rank(ends[end]) == top {
                true => Some(ENDS[end ^ down]),
                false => trees.member(ends[end]).map(|it| it.place),
            };
            Some((place(down)?, place(1 - down)?))
        };
        if span(self).is_some_and(|(low, high)| high - low <= way.len() as u64) {
            self.spread_out();
        }
        let (low, high) = span(self)?;
        let nodes: Vec<u32> = [start].into_iter().chain(way.iter().map(|hop| hop.to)).collect();
        let back =
            |at: usize| if at == 0 { Some(first) } else { network.hop(nodes[at], nodes[at - 1]) };
        let back: Vec<Hop> = (0..way.len()).map(back).collect::<Option<_>>()?;
        // Each tree's latencies build up from its own end of the ear.
        let (mut back_ms, mut on_ms) =
            (self.member(ends[0])?.latency_ms[down], self.member(ends[1])?.latency_ms[1 - down]);
        on_ms += way.iter().map(|hop| network.edge(hop.link).latency_ms).sum::<f64>();
        for (at, (back, on)) in back.into_iter().zip(way.iter().copied()).enumerate() {
            back_ms += network.edge(back.link).latency_ms;
            let steps = if down == 0 { at + 1 } else { way.len() - at } as u64;
            let place = low + (high - low) / (way.len() as u64 + 1) * steps;
            let mut member =
                Member { place, next: [back, on], latency_ms: [back_ms, on_ms], has_two: true };
            member.next.rotate_left(down);
            member.latency_ms.rotate_left(down);
            let rank = self.rank(nodes[at]) as usize;
            self.members[rank] = Some(member);
            on_ms -= network.edge(on.link).latency_ms;
        }
        Some(())
    }

    /// Which of two nodes below a dominator is lower. The dominator itself takes the end that leaves the
    /// other its faster route.
    fn lower_end(&self, ends: [u32; 2], top: u32) -> Option<usize> {
        let [a, b] = [self.member(ends[0])?, self.member(ends[1])?];
        let is_second = match ends.map(|end| self.rank(end) == top) {
            [true, _] => b.latency_ms[0] < b.latency_ms[1],
            [_, true] => a.latency_ms[0] > a.latency_ms[1],
            _ => (b.place, self.rank(ends[1])) < (a.place, self.rank(ends[0])),
        };
        Some(usize::from(is_second))
    }

    /// The fastest way from `start` over new nodes to a member, independent of the hop `first`.
    fn way_out(&self, start: u32, first: Hop, top: u32) -> Option<Vec<Hop>> {
        let network = self.network;
        let mut came: HashMap<u32, (u32, u32)> = HashMap::default();
        let mut open = BinaryHeap::from([Reverse((0, 0, start, NONE, NONE))]);
        while let Some(Reverse((_, bits, node, from, link))) = open.pop() {
            if *came.entry(node).or_insert((from, link)) != (from, link) {
                continue;
            } else if self.member(node).is_some() {
                let before = |hop: &(Hop, u32)| {
                    came.get(&hop.1)
                        .filter(|it| it.0 != NONE)
                        .map(|it| (Hop { to: hop.1, link: it.1 }, it.0))
                };
                let mut way: Vec<_> =
                    std::iter::successors(Some((Hop { to: node, link }, from)), before)
                        .map(|it| it.0)
                        .collect();
                way.reverse();
                return Some(way);
            }
            for hop in
                network.hops_from(node).filter(|hop| *hop != first && !came.contains_key(&hop.to))
            {
                let rank = self.rank(hop.to);
                let is_peer = hop.to != first.to && self.dominator.get(rank as usize) == Some(&top);
                let is_usable =
                    self.member(hop.to).is_some() || network.hop(hop.to, node).is_some();
                if rank == top || (is_peer && is_usable) {
                    let ms = f64::from_bits(bits) + network.edge(hop.link).latency_ms;
                    let lost_ms = if came.len() < PATIENCE {
                        self.lost_ms([first.to, hop.to], top)
                    } else {
                        0.0
                    };
                    let estimate =
                        ms + self.shortest.cost(network, hop.to).main + LOSS_WEIGHT * lost_ms;
                    open.push(Reverse((estimate.to_bits(), ms.to_bits(), hop.to, node, hop.link)));
                }
            }
        }
        None
    }

    /// What an ear between two members would lose by leaving through the first on its slower route.
    fn lost_ms(&self, ends: [u32; 2], top: u32) -> f64 {
        let (Some(parent), Some(down)) = (self.member(ends[0]), self.lower_end(ends, top)) else {
            return 0.0;
        };
        (parent.latency_ms[down] - parent.latency_ms[1 - down]).max(0.0)
    }

    /// Gives the members even gaps, in the same order.
    fn spread_out(&mut self) {
        let gap = u64::MAX / (self.members.len() as u64 + 1);
        let mut members: Vec<_> = self.members.iter_mut().flatten().collect();
        members.sort_by_key(|member| member.place);
        members.into_iter().zip(1..).for_each(|(member, at)| member.place = gap * at);
    }

    /// A node whose two routes start with these hops, which lead to members.
    fn through(&self, from: u32, next: [Hop; 2], place: u64) -> Option<Member> {
        let onward = [self.member(next[0].to)?, self.member(next[1].to)?];
        let latency_ms = [0, 1]
            .map(|copy| self.network.latency_ms(from, next[copy]) + onward[copy].latency_ms[copy]);
        Some(Member { place, next, latency_ms, has_two: next[0] != next[1] || onward[0].has_two })
    }

    /// A node that no link arrives at takes its fastest hop, and the one that parts from it for longest.
    fn outsider(&self, node: u32) -> Option<Member> {
        let network = self.network;
        let ms = |hop: &Hop| {
            (network.latency_ms(node, *hop) + self.shortest.cost(network, hop.to).main).to_bits()
        };
        let hops = || network.hops_from(node).filter(|hop| self.rank(hop.to) != NONE);
        let first = hops().min_by_key(ms)?;
        // Their common dominator, and the last node before it on either side.
        let parting = |other: &Hop| {
            let mut ranks = [first, *other].map(|hop| self.rank(hop.to));
            let mut last = ranks;
            while ranks[0] != ranks[1] {
                let side = usize::from(ranks[1] > ranks[0]);
                (last[side], ranks[side]) = (ranks[side], self.dominator[ranks[side] as usize]);
            }
            (ranks[0], last.map(|rank| self.shortest.settled[rank as usize]))
        };
        let second = hops()
            .filter(|&hop| hop != first)
            .min_by_key(|hop| (parting(hop).0, ms(hop)))
            .unwrap_or(first);
        let (top, ends) = parting(&second);
        let mut next = [first, second];
        next.rotate_left(self.lower_end(ends, top)?);
        self.through(node, next, 0)
    }

    /// Whether a node's two routes differ. Nothing if it has none.
    pub(crate) fn has_two_routes(&self, node: u32) -> Option<bool> {
        self.member(node).or_else(|| self.outsider(node)).map(|member| member.has_two)
    }

    /// A node's route in one of the trees.
    pub(crate) fn route(&self, node: u32, copy: usize) -> impl Iterator<Item = Hop> {
        let first = self.member(node).or_else(|| self.outsider(node));
        let members = std::iter::successors(first, move |it| self.member(it.next[copy].to));
        members.map(move |member| member.next[copy]).take_while(|hop| hop.to != NONE)
    }
}
