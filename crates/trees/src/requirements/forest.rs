//! A tree while it changes, with all that an objective or a rule asks about kept current.
//!
//! Every figure is a sum of one term for each node, so a new link costs a walk up to the sink. A relay that
//! carries nothing sends nothing, but keeps its parent for when it gets a child.

use rayon::prelude::*;
use tributary_model::{NodeId, Required, Tree, TreeLink};

use super::terrain::Terrain;
use crate::NO_PARENT;
use crate::problem::top_down;

/// The size of one fault. Excess load and excess sources count in fractions of it.
pub(super) const FAULT: i64 = 1 << 10;

/// One node's place in the tree.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    pub(super) parent: u32,
    /// The sources at and below it.
    pub(super) mass: u32,
    /// The most links below it.
    pub(super) height: u32,
    /// How many of the streams that it receives are raw.
    raw_streams: u32,
    pub(super) received: i64,
    pub(super) room: i64,
    /// What it sends of its own, or when it merges.
    units: i64,
    pub(super) link_ms: f64,
    is_source: bool,
    /// On links: whether it passes on what it receives.
    pub(super) forwards: bool,
    crosses_border: bool,
    /// Its children form a ring.
    child: u32,
    siblings: [u32; 2],
}

/// What a node sends to its parent.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Stream {
    pub(super) units: i64,
    pub(super) mass: u32,
    pub(super) is_raw: bool,
    /// The most links that any of it has behind it on arrival.
    links: u32,
}

/// A stream as it was, and as it is.
type Change = [Stream; 2];

/// Sums over the whole tree.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    /// Over all sources.
    pub(super) latency_ms: f64,
    /// In units of load times ms.
    pub(super) network: f64,
    pub(super) money: f64,
    pub(super) aggregators: i64,
    /// By how much limits and rules are broken, that on aggregators apart.
    faults: i64,
    /// The sources that do not reach the sink.
    pub(super) lost: i64,
}

impl Totals {
    #[inline(always)]
    fn add(&mut self, term: &Self, sign: i64) {
        self.latency_ms += sign as f64 * term.latency_ms;
        self.network += sign as f64 * term.network;
        self.money += sign as f64 * term.money;
        self.aggregators += sign * term.aggregators;
        self.faults += sign * term.faults;
        self.lost += sign * term.lost;
    }
}

/// A node's parent, and whether it forwards.
#[derive(Clone, Copy)]
struct Undo(u32, u32, bool);

#[derive(Clone)]
pub(super) struct Forest<'a> {
    pub(super) terrain: &'a Terrain<'a>,
    slots: Vec<Slot>,
    pub(super) totals: Totals,
    /// The most links from a source to the sink. It may be set to any value that the tree keeps.
    pub(super) max_depth: u32,
    most_behind: u32,
    log: Vec<Undo>,
}

/// Each node's parent, and whether it forwards.
#[derive(Clone)]
pub(super) struct Wiring {
    pub(super) parents: Vec<u32>,
    pub(super) forwards: Vec<bool>,
}

impl<'a> Forest<'a> {
    /// The parents must form no cycle. A link that does not exist is left out.
    pub(super) fn new(terrain: &'a Terrain<'a>, wiring: &Wiring) -> Self {
        let slot = |node: u32| {
            let (parent, at) = (wiring.parents[node as usize], node as usize);
            let link_ms =
                if parent == NO_PARENT { f64::INFINITY } else { terrain.link_ms(node, parent) };
            let is_linked = link_ms.is_finite() && node != terrain.sink;
            Slot {
                parent: if is_linked { parent } else { NO_PARENT },
                link_ms: if is_linked { link_ms } else { 0.0 },
                crosses_border: is_linked && terrain.is_border(node, parent),
                mass: terrain.is_source(node).into(),
                is_source: terrain.is_source(node),
                room: terrain.room(node),
                units: terrain.units(node),
                forwards: terrain.graph.is_some()
                    && (wiring.forwards[at] || !terrain.nodes.has_slot(at)),
                child: NO_PARENT,
                ..Slot::default()
            }
        };
        // The largest share must still hold when a source has failed.
        let requirements = &terrain.limits.requirements;
        let may_lose_one = requirements.backup
            && requirements.max_share.is_some()
            && (0..terrain.count() as u32).any(|it| terrain.is_source(it) && terrain.room(it) > 0);
        let mut forest = Self {
            terrain,
            slots: (0..terrain.count() as u32).into_par_iter().map(slot).collect(),
            totals: Totals::default(),
            max_depth: terrain.limits.max_depth.unwrap_or(u32::MAX),
            most_behind: requirements.most_behind(terrain.sources - usize::from(may_lose_one))
                as u32,
            log: Vec::new(),
        };
        let mut awaited = vec![0u32; terrain.count()];
        forest
            .slots
            .iter()
            .filter(|it| it.parent != NO_PARENT)
            .for_each(|it| awaited[it.parent as usize] += 1);
        for mut node in 0..terrain.count() as u32 {
            while awaited[node as usize] == 0 {
                awaited[node as usize] = u32::MAX;
                forest.totals.add(&forest.term(node), 1);
                let (parent, sent) = (forest.slot(node).parent, forest.stream(node));
                let Some(above) = forest.slots.get_mut(parent as usize) else { break };
                above.take(Stream::default(), sent);
                above.height = above.height.max(sent.links);
                forest.enlist(node, parent);
                awaited[parent as usize] -= 1;
                node = parent;
            }
        }
        forest
    }

    pub(super) fn wiring(&self) -> Wiring {
        let (parents, forwards) = self.slots.iter().map(|it| (it.parent, it.forwards)).unzip();
        Wiring { parents, forwards }
    }

    /// Every source must reach the sink.
    pub(super) fn tree(&self) -> Tree {
        let (nodes, sink) = (self.terrain.nodes, self.terrain.sink);
        let mut loads: Vec<f64> = (0..self.slots.len()).map(|node| nodes.sends(node)).collect();
        if self.terrain.graph.is_some() {
            let mut carried = nodes.weight.clone();
            let order = top_down(sink, &self.wiring().parents).into_iter().rev();
            for node in order.filter(|&node| self.slot(node).mass > 0) {
                let at = node as usize;
                loads[at] = if self.merges(node) { loads[at] } else { carried[at] };
                carried[self.slots[at].parent as usize] += loads[at];
            }
        }
        let senders =
            self.slots.iter().zip(0..).filter(|&(slot, node)| slot.mass > 0 && node != sink);
        let link = |(slot, node): (&Slot, u32)| {
            TreeLink::new(NodeId::new(node), NodeId::new(slot.parent), loads[node as usize])
        };
        Tree::new(NodeId::new(sink), senders.map(link).collect())
    }

    #[inline(always)]
    pub(super) fn slot(&self, node: u32) -> &Slot {
        &self.slots[node as usize]
    }

    /// Where merging and forwarding would send the same, the judge takes a node to forward.
    #[inline(always)]
    pub(super) fn merges(&self, node: u32) -> bool {
        let slot = self.slot(node);
        let saves_nothing = || {
            self.terrain.graph.is_some()
                && !slot.is_source
                && (slot.received - slot.units).abs() <= slot.units >> 30
        };
        slot.received > 0 && !slot.forwards && node != self.terrain.sink && !saves_nothing()
    }

    #[inline(always)]
    pub(super) fn stream(&self, node: u32) -> Stream {
        let slot = self.slot(node);
        let (units, is_raw) = match self.merges(node) {
            true => (slot.units, slot.mass < 2),
            false => (
                slot.received + slot.units * i64::from(slot.is_source),
                slot.is_source || slot.raw_streams > 0,
            ),
        };
        Stream {
            units,
            mass: slot.mass,
            is_raw,
            links: if slot.mass > 0 { slot.height + 1 } else { 0 },
        }
    }

    #[inline(always)]
    fn term(&self, node: u32) -> Totals {
        let (slot, terrain) = (self.slot(node), self.terrain);
        let overload = slot.received - slot.room;
        let faults =
            if overload > 0 { FAULT + overload / (terrain.usual_units / FAULT + 1) } else { 0 };
        if slot.mass == 0 || node == terrain.sink {
            return Totals { faults, ..Totals::default() };
        }
        let (sent, merges) = (self.stream(node), self.merges(node));
        let passing = if merges { slot.mass - u32::from(slot.is_source) } else { 0 };
        let excess = if merges { slot.mass.saturating_sub(self.most_behind) } else { 0 };
        let broken = u32::from(sent.is_raw && slot.crosses_border)
            + u32::from(sent.links > self.max_depth)
            + excess;
        let money =
            terrain.tariff.as_ref().filter(|_| slot.parent != NO_PARENT).map_or(0.0, |tariff| {
                let bytes_per_s =
                    sent.units as f64 / terrain.scale * terrain.limits.requirements.unit_bytes();
                tariff.link(node as usize, slot.parent as usize, bytes_per_s)
                    + if merges { tariff.node(node as usize) } else { 0.0 }
            });
        Totals {
            latency_ms: f64::from(slot.mass) * slot.link_ms
                + f64::from(passing) * terrain.limits.hop_cost_ms,
            network: sent.units as f64 * slot.link_ms,
            money,
            aggregators: merges.into(),
            faults: faults + FAULT * i64::from(broken),
            lost: if slot.parent == NO_PARENT { slot.mass.into() } else { 0 },
        }
    }

    /// By how much limits and rules are broken among the streams that have a parent.
    #[inline]
    pub(super) fn breaches(&self) -> i64 {
        let most = self.terrain.limits.max_aggregators.map_or(i64::MAX, i64::from);
        self.totals.faults + FAULT * self.totals.aggregators.saturating_sub(most).max(0)
    }

    /// It is 0 for a valid tree.
    #[inline]
    pub(super) fn faults(&self) -> i64 {
        self.breaches() + 4 * FAULT * self.totals.lost
    }

    /// Whether something is wrong at a node. With too many aggregators, that holds for each of them.
    pub(super) fn is_faulty(&self, node: u32) -> bool {
        let term = self.term(node);
        term.faults > 0
            || term.lost > 0
            || term.aggregators > 0 && self.breaches() > self.totals.faults
    }

    pub(super) fn faulty(&self) -> Vec<u32> {
        let count = if self.faults() == 0 { 0 } else { self.slots.len() as u32 };
        (0..count).filter(|&node| self.is_faulty(node)).collect()
    }

    /// Whether so many more sources would leave a node, and each above it, within the largest share.
    pub(super) fn has_share_for(&self, mut node: u32, mass: u32) -> bool {
        while self.most_behind < u32::MAX && node != self.terrain.sink && node != NO_PARENT {
            let slot = self.slot(node);
            if !slot.forwards && slot.mass + mass > self.most_behind {
                return false;
            }
            node = slot.parent;
        }
        true
    }

    /// What a stream still takes from its arrival at a node. Nothing if that is cut off, or below `avoided`.
    #[inline]
    pub(super) fn onward_ms(&self, mut node: u32, avoided: u32) -> Option<f64> {
        let mut ms = 0.0;
        while node != self.terrain.sink {
            let slot = self.slots.get(node as usize).filter(|_| node != avoided)?;
            ms += slot.link_ms + if slot.forwards { 0.0 } else { self.terrain.limits.hop_cost_ms };
            node = slot.parent;
        }
        Some(ms)
    }

    pub(super) fn children(&self, node: u32) -> impl Iterator<Item = u32> {
        let first = Some(self.slot(node).child).filter(|&it| it != NO_PARENT);
        std::iter::successors(first, move |&it| {
            Some(self.slot(it).siblings[1]).filter(|&it| Some(it) != first)
        })
    }

    /// Each of a node's children in turn, from call to call.
    pub(super) fn next_child(&mut self, node: u32) -> Option<u32> {
        let child = self.slot(node).child;
        self.slots[node as usize].child = self.slots.get(child as usize)?.siblings[1];
        Some(child)
    }

    /// Gives a node another parent, or none. It refuses a link that does not exist or closes a cycle.
    pub(super) fn relink(&mut self, node: u32, parent: u32) -> bool {
        let link_ms = if parent == NO_PARENT { 0.0 } else { self.terrain.link_ms(node, parent) };
        let mut above = parent;
        while above != NO_PARENT && above != node {
            above = self.slot(above).parent;
        }
        let is_possible = above != node && link_ms.is_finite() && node != self.terrain.sink;
        if is_possible {
            self.rewire(node, parent, link_ms, self.slot(node).forwards);
        }
        is_possible
    }

    /// On links: lets a node forward in place of merging, or the other way round.
    pub(super) fn switch_role(&mut self, node: u32) -> bool {
        let Slot { parent, link_ms, forwards, .. } = *self.slot(node);
        let has_choice = self.terrain.graph.is_some()
            && self.terrain.nodes.has_slot(node as usize)
            && node != self.terrain.sink;
        if has_choice {
            self.rewire(node, parent, link_ms, !forwards);
        }
        has_choice
    }

    /// Makes the changes so far final.
    pub(super) fn commit(&mut self) {
        self.log.clear();
    }

    pub(super) fn mark(&self) -> (usize, Totals) {
        (self.log.len(), self.totals)
    }

    /// Undoes the changes since a mark.
    pub(super) fn roll_back(&mut self, (length, totals): (usize, Totals)) {
        for at in (length..self.log.len()).rev() {
            let Undo(node, parent, forwards) = self.log[at];
            let link_ms =
                if parent == NO_PARENT { 0.0 } else { self.terrain.link_ms(node, parent) };
            self.wire::<false>(node, parent, link_ms, forwards);
        }
        self.log.truncate(length);
        self.totals = totals;
    }

    fn rewire(&mut self, node: u32, parent: u32, link_ms: f64, forwards: bool) {
        self.log.push(Undo(node, self.slot(node).parent, self.slot(node).forwards));
        self.wire::<true>(node, parent, link_ms, forwards);
    }

    /// Keeps the totals current only if it `COUNTS`.
    fn wire<const COUNTS: bool>(&mut self, node: u32, parent: u32, link_ms: f64, forwards: bool) {
        let (former, none) = (self.slot(node).parent, Stream::default());
        // Above the node at which the old way and the new one meet, the two changes mostly cancel.
        let meeting = self.meeting(former, parent);
        let mut changes = [[self.stream(node), none], [none; 2]];
        if COUNTS {
            self.totals.add(&self.term(node), -1);
        }
        if former != NO_PARENT {
            self.delist(node, former);
            changes[0] = self.carry::<COUNTS>(former, meeting, changes[0]);
        }
        let crosses_border = parent != NO_PARENT && self.terrain.is_border(node, parent);
        let slot = &mut self.slots[node as usize];
        (slot.parent, slot.link_ms, slot.forwards, slot.crosses_border) =
            (parent, link_ms, forwards, crosses_border);
        if COUNTS {
            self.totals.add(&self.term(node), 1);
        }
        if parent != NO_PARENT {
            self.enlist(node, parent);
            changes[1] = self.carry::<COUNTS>(parent, meeting, [none, self.stream(node)]);
        }
        if meeting != NO_PARENT {
            let change = self.absorb::<COUNTS, 2>(meeting, changes);
            self.carry::<COUNTS>(self.slot(meeting).parent, NO_PARENT, change);
        }
    }

    /// The first node that is at or above both, if there is one. A node is higher than any below it that carries something.
    fn meeting(&self, mut one: u32, mut other: u32) -> u32 {
        while one != other && one != NO_PARENT && other != NO_PARENT {
            let (a, b) = (self.slot(one), self.slot(other));
            if one == self.terrain.sink
                || other != self.terrain.sink && (b.mass, b.height) < (a.mass, a.height)
            {
                other = b.parent;
            } else {
                one = a.parent;
            }
        }
        if one == other { one } else { NO_PARENT }
    }

    /// A node gets one stream in place of another, and so on upward. Returns the change that reaches `end`.
    fn carry<const COUNTS: bool>(&mut self, mut node: u32, end: u32, mut change: Change) -> Change {
        while node != end && node != NO_PARENT && change[0] != change[1] {
            (change, node) = (self.absorb::<COUNTS, 1>(node, [change]), self.slot(node).parent);
        }
        change
    }

    /// Changes what a node receives, and returns the change in what it sends.
    #[inline(always)]
    fn absorb<const COUNTS: bool, const N: usize>(
        &mut self,
        node: u32,
        changes: [Change; N],
    ) -> Change {
        let (sent, height) = (self.stream(node), self.slot(node).height);
        if COUNTS {
            self.totals.add(&self.term(node), -1);
        }
        let arriving = changes.iter().fold(0, |most, [_, new]| most.max(new.links));
        let mut highest = height.max(arriving);
        let may_sink = arriving < height && changes.iter().any(|[old, _]| old.links == height);
        if may_sink && node != self.terrain.sink {
            highest = 0;
            for child in self.children(node).map(|it| self.slot(it)).filter(|it| it.mass > 0) {
                highest = highest.max(child.height + 1);
                if highest == height {
                    break;
                }
            }
        }
        let slot = &mut self.slots[node as usize];
        changes.into_iter().rev().for_each(|[old, new]| slot.take(old, new));
        slot.height = highest;
        if COUNTS {
            self.totals.add(&self.term(node), 1);
        }
        [sent, self.stream(node)]
    }

    fn enlist(&mut self, node: u32, parent: u32) {
        let next = std::mem::replace(&mut self.slots[parent as usize].child, node);
        let [before, next] =
            self.slots.get(next as usize).map_or([node; 2], |it| [it.siblings[0], next]);
        self.slots[node as usize].siblings = [before, next];
        (self.slots[before as usize].siblings[1], self.slots[next as usize].siblings[0]) =
            (node, node);
    }

    fn delist(&mut self, node: u32, parent: u32) {
        let [before, next] = self.slot(node).siblings;
        (self.slots[before as usize].siblings[1], self.slots[next as usize].siblings[0]) =
            (next, before);
        let first = &mut self.slots[parent as usize].child;
        if *first == node {
            *first = if next == node { NO_PARENT } else { next };
        }
    }

    /// The most links from a source to the sink.
    pub(super) fn depth(&self) -> u32 {
        self.children(self.terrain.sink).map(|it| self.stream(it).links).max().unwrap_or(0)
    }
}

impl Slot {
    #[inline(always)]
    fn take(&mut self, old: Stream, new: Stream) {
        self.received += new.units - old.units;
        self.mass = self.mass + new.mass - old.mass;
        self.raw_streams = self.raw_streams + u32::from(new.is_raw) - u32::from(old.is_raw);
    }

    /// The units that it can still receive.
    #[inline(always)]
    pub(super) fn spare(&self) -> i64 {
        self.room - self.received
    }
}
