//! A network and its tree, with what follows from them kept current, and a way back.
//!
//! A subtree that is cut off has an infinite latency. That keeps it from being chosen as its own
//! parent, so no other test for cycles is needed.

use std::collections::BTreeMap;

use tributary_model::{Correction, Limits, Link};

use super::index::Index;
use crate::NO_PARENT;
use crate::changed::{Ledger, Links, Network, Record};
use crate::priced::charge_ms;

/// A stream fits into room that is smaller by this share, so that 3 × 0.1 fits into 0.3.
pub(super) const SLACK: f64 = 1e-9;

/// A node's parents, and the load that goes to each. There are several for a split stream.
pub(super) type Wiring = Vec<(u32, f64)>;

/// A node's place in the tree.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    /// Its first parent, and the load to that.
    pub(super) parent: u32,
    load: f64,
    /// Its place among that parent's children.
    rank: u32,
    is_split: bool,
    pub(super) latency_ms: f64,
    pub(super) depth: u32,
    /// The sources at and below it, by first parents.
    pub(super) mass: u32,
    pub(super) received: f64,
    pub(super) children: Vec<u32>,
}

impl Default for Slot {
    fn default() -> Self {
        let (parent, latency_ms, children) = (NO_PARENT, f64::INFINITY, Vec::new());
        Self {
            parent,
            latency_ms,
            children,
            load: 0.0,
            rank: 0,
            is_split: false,
            depth: 0,
            mass: 0,
            received: 0.0,
        }
    }
}

#[derive(Clone, Debug)]
enum Undo {
    Wiring(u32, Wiring),
    Record(u32, Record),
    Correction((u32, u32), Option<Correction>),
    Sink(u32),
}

/// Sums over the whole tree.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    pub(super) sources: usize,
    /// Over the sources that reach the sink.
    pub(super) latency_ms: f64,
    /// From every source straight to the sink. It is stale once the sink or a measurement changes.
    pub(super) direct_ms: f64,
    /// Nodes with children, the sink included.
    receivers: usize,
    /// Nodes that had other parents when the batch began.
    pub(super) moves: usize,
}

#[derive(Clone, Debug)]
pub(super) struct State {
    pub(super) network: Network,
    pub(super) sink: u32,
    pub(super) limits: Limits,
    pub(super) index: Index,
    pub(super) totals: Totals,
    /// How each node that this batch has touched was wired before.
    pub(super) origins: BTreeMap<u32, Wiring>,
    /// How many latencies were ever recomputed.
    pub(super) work: u64,
    slots: Vec<Slot>,
    /// The parts of split streams, the first apart.
    more_parts: BTreeMap<u32, Wiring>,
    log: Vec<Undo>,
}

impl State {
    /// `links` are by sender, and free of cycles.
    pub(super) fn new(
        network: Network,
        sink: u32,
        limits: Limits,
        links: &[(u32, u32, f64)],
    ) -> Self {
        let mut state = Self {
            slots: vec![Slot::default(); network.len()],
            index: Index::new(&[], &mut []),
            network,
            sink,
            limits,
            totals: Totals::default(),
            origins: BTreeMap::new(),
            more_parts: BTreeMap::new(),
            log: Vec::new(),
            work: 0,
        };
        links.iter().for_each(|&(node, parent, load)| state.link(node, parent, load));
        state.count_mass();
        state.refresh(sink);
        let mut entries: Vec<_> =
            state.network.all().map(|node| (node, state.spare(node))).collect();
        state.index = Index::new(&state.network.nodes.space.axes, &mut entries);
        state
    }

    pub(super) fn slot(&self, node: u32) -> &Slot {
        &self.slots[node as usize]
    }

    pub(super) fn is_source(&self, node: u32) -> bool {
        node != self.sink
            && self.network.is_present(node)
            && self.network.nodes.weight[node as usize] > 0.0
    }

    pub(super) fn reaches_sink(&self, node: u32) -> bool {
        self.slot(node).latency_ms.is_finite()
    }

    /// Whether it has something to send.
    pub(super) fn carries(&self, node: u32) -> bool {
        node != self.sink && (self.is_source(node) || !self.slot(node).children.is_empty())
    }

    pub(super) fn send(&self, node: u32) -> f64 {
        self.network.nodes.sends(node as usize)
    }

    /// All that a node may receive.
    pub(super) fn limit(&self, node: u32) -> f64 {
        let nodes = &self.network.nodes;
        match self.network.is_present(node) && (node == self.sink || nodes.has_slot(node as usize))
        {
            true => nodes.capacity[node as usize] * (1.0 - self.limits.headroom),
            false => 0.0,
        }
    }

    pub(super) fn room(&self, node: u32) -> f64 {
        self.limit(node) * (1.0 + SLACK)
    }

    pub(super) fn spare(&self, node: u32) -> f64 {
        (self.room(node) - self.slot(node).received).max(0.0)
    }

    pub(super) fn aggregators(&self) -> usize {
        self.totals.receivers - usize::from(!self.slot(self.sink).children.is_empty())
    }

    pub(super) fn is_usable(&self, child: u32, parent: u32) -> bool {
        self.network.nodes.space.link(child as usize, parent as usize) != Link::Unusable
    }

    /// What planning charges for a link, hop cost included. It is finite even if the link is unusable.
    pub(super) fn link_ms(&self, child: u32, parent: u32) -> f64 {
        let link = self.network.nodes.space.link(child as usize, parent as usize);
        charge_ms(link, self.network.measured(), 0.0)
            + if parent == self.sink { 0.0 } else { self.limits.hop_cost_ms }
    }

    pub(super) fn direct_ms(&self, node: u32) -> f64 {
        let space = &self.network.nodes.space;
        if node == self.sink { 0.0 } else { space.latency_ms(node as usize, self.sink as usize) }
    }

    /// The tree's mean latency over that of direct transmission.
    pub(super) fn stretch(&self) -> f64 {
        (self.totals.latency_ms + 1e-9) / (self.totals.direct_ms + 1e-9)
    }

    /// Takes time in proportion to the tree.
    pub(super) fn depth(&self) -> u32 {
        self.slots.iter().map(|slot| slot.depth).max().unwrap_or(0)
    }

    pub(super) fn split_streams(&self) -> usize {
        self.more_parts.len()
    }

    /// Sums the latencies anew, which also ends what rounding has piled up.
    pub(super) fn recount(&mut self) {
        let sources = self.network.all().filter(|&node| self.is_source(node));
        let latency_ms =
            sources.clone().map(|node| finite_or_zero(self.slot(node).latency_ms)).sum();
        (self.totals.direct_ms, self.totals.latency_ms) =
            (sources.map(|node| self.direct_ms(node)).sum(), latency_ms);
    }

    pub(super) fn parts(&self, node: u32) -> impl Iterator<Item = (u32, f64)> + Clone {
        let slot = self.slot(node);
        let more = slot.is_split.then(|| self.more_parts[&node].iter().copied());
        (slot.parent != NO_PARENT)
            .then_some((slot.parent, slot.load))
            .into_iter()
            .chain(more.into_iter().flatten())
    }

    pub(super) fn load_on(&self, child: u32, parent: u32) -> f64 {
        self.parts(child).find(|part| part.0 == parent).map_or(0.0, |part| part.1)
    }

    /// Whether a node had other parents when the batch began, and has some now.
    pub(super) fn has_moved(&self, node: u32) -> bool {
        let differs = |origin: &Wiring| {
            let was_parent = |(parent, _): (u32, f64)| origin.iter().any(|part| part.0 == parent);
            !origin.is_empty()
                && (origin.len() != self.parts(node).count() || !self.parts(node).all(was_parent))
        };
        self.slot(node).parent != NO_PARENT && self.origins.get(&node).is_some_and(differs)
    }

    /// Gives a node these parents, none of which may be below it.
    pub(super) fn rewire(&mut self, node: u32, wiring: &[(u32, f64)]) {
        let before: Wiring = self.parts(node).collect();
        if before != wiring {
            self.origins.entry(node).or_insert_with(|| before.clone());
            self.log.push(Undo::Wiring(node, before));
            self.set_wiring(node, wiring);
        }
    }

    /// The new sink must have no parent.
    pub(super) fn move_sink(&mut self, node: u32) {
        self.log.push(Undo::Sink(self.sink));
        self.set_sink(node);
    }

    /// A point to [return to](Self::roll_back).
    pub(super) fn mark(&self) -> usize {
        self.log.len()
    }

    pub(super) fn roll_back(&mut self, mark: usize) {
        for undo in self.log.split_off(mark).into_iter().rev() {
            match undo {
                Undo::Wiring(node, wiring) => self.set_wiring(node, &wiring),
                Undo::Record(node, record) => self.set_record(node, &record),
                Undo::Correction(places, before) => _ = self.set_correction(places, before),
                Undo::Sink(node) => self.set_sink(node),
            }
        }
    }

    /// Ends the batch.
    pub(super) fn commit(&mut self) {
        self.log = Vec::new();
        self.origins.clear();
        self.totals.moves = 0;
    }

    fn set_wiring(&mut self, node: u32, wiring: &[(u32, f64)]) {
        let (mass, before) = (self.slot(node).mass, self.parts(node).collect::<Wiring>());
        self.totals.moves -= usize::from(self.has_moved(node));
        self.add_mass(self.slot(node).parent, mass.wrapping_neg());
        before.iter().for_each(|&(parent, load)| self.unlink(node, parent, load));
        self.more_parts.remove(&node);
        (self.slots[node as usize].parent, self.slots[node as usize].is_split) = (NO_PARENT, false);
        wiring.iter().for_each(|&(parent, load)| self.link(node, parent, load));
        self.add_mass(self.slot(node).parent, mass);
        self.totals.moves += usize::from(self.has_moved(node));
        before.iter().chain(wiring).for_each(|&(parent, _)| self.reindex(parent));
        self.refresh(node);
    }

    fn link(&mut self, node: u32, parent: u32, load: f64) {
        let above = &mut self.slots[parent as usize];
        let rank = above.children.len() as u32;
        self.totals.receivers += usize::from(rank == 0);
        above.children.push(node);
        above.received += load;
        let slot = &mut self.slots[node as usize];
        if slot.parent == NO_PARENT {
            (slot.parent, slot.load, slot.rank) = (parent, load, rank);
        } else {
            slot.is_split = true;
            self.more_parts.entry(node).or_default().push((parent, load));
        }
    }

    fn unlink(&mut self, node: u32, parent: u32, load: f64) {
        let rank = match self.slot(node).parent == parent {
            true => self.slot(node).rank as usize,
            false => self.slot(parent).children.iter().position(|&it| it == node).unwrap_or(0),
        };
        let above = &mut self.slots[parent as usize];
        above.children.swap_remove(rank);
        above.received -= load;
        self.totals.receivers -= usize::from(above.children.is_empty());
        let (filler, is_imprecise) =
            (above.children.get(rank).copied(), above.received < load / 16.0);
        if let Some(filler) = filler.filter(|&filler| self.slot(filler).parent == parent) {
            self.slots[filler as usize].rank = rank as u32;
        }
        if is_imprecise {
            let loads = self.slot(parent).children.iter().map(|&child| self.load_on(child, parent));
            self.slots[parent as usize].received = loads.sum();
        }
    }

    fn set_record(&mut self, node: u32, record: &Record) {
        self.index.set(&self.network.nodes.space.axes, node, None);
        self.count_source(node, -1);
        self.network.write(node, record);
        self.count_source(node, 1);
        self.reindex(node);
        self.refresh(node);
    }

    fn set_correction(&mut self, places: (u32, u32), to: Option<Correction>) -> Option<Correction> {
        let before = self.network.correct(places, to);
        self.senders_between(places).into_iter().for_each(|node| self.refresh(node));
        before
    }

    /// The nodes that send from one of two places to the other.
    pub(super) fn senders_between(&self, (a, b): (u32, u32)) -> Vec<u32> {
        let Some(measured) = self.network.measured() else { return Vec::new() };
        let at =
            |place: u32| self.network.at_place.get(place as usize).into_iter().flatten().copied();
        let sends_to = |node, place| {
            self.parts(node).any(|(parent, _)| measured.place[parent as usize] == place)
        };
        at(a)
            .filter(|&node| sends_to(node, b))
            .chain(at(b).filter(|&node| sends_to(node, a)))
            .collect()
    }

    fn set_sink(&mut self, node: u32) {
        let both = [self.sink, node];
        both.iter().for_each(|&node| self.count_source(node, -1));
        self.sink = node;
        both.iter().for_each(|&node| self.count_source(node, 1));
        for node in both {
            self.reindex(node);
            self.refresh(node);
        }
    }

    fn reindex(&mut self, node: u32) {
        let room = self.network.is_present(node).then(|| self.spare(node));
        self.index.set(&self.network.nodes.space.axes, node, room);
    }

    /// Adds a node to the sums over sources, or takes it out.
    fn count_source(&mut self, node: u32, sign: i32) {
        if self.is_source(node) {
            self.add_mass(node, sign as u32);
            self.totals.sources = self.totals.sources.wrapping_add_signed(sign as isize);
            self.totals.direct_ms += f64::from(sign) * self.direct_ms(node);
            self.totals.latency_ms += f64::from(sign) * finite_or_zero(self.slot(node).latency_ms);
        }
    }

    fn add_mass(&mut self, mut node: u32, mass: u32) {
        while let Some(slot) = self.slots.get_mut(node as usize) {
            slot.mass = slot.mass.wrapping_add(mass);
            node = slot.parent;
        }
    }

    /// Sets every mass, leaves first.
    fn count_mass(&mut self) {
        let mut order: Vec<u32> = (0..self.slots.len() as u32)
            .filter(|&node| self.slot(node).parent == NO_PARENT)
            .collect();
        let mut next = 0;
        while let Some(&node) = order.get(next) {
            order.extend(
                self.slot(node).children.iter().filter(|&&child| self.slot(child).parent == node),
            );
            next += 1;
        }
        for node in order.into_iter().rev() {
            let is_source = self.is_source(node);
            self.totals.sources += usize::from(is_source);
            self.slots[node as usize].mass += u32::from(is_source);
            let Slot { parent, mass, .. } = *self.slot(node);
            self.slots.get_mut(parent as usize).into_iter().for_each(|above| above.mass += mass);
        }
    }

    /// Recomputes latency and depth of a node, of its children, and of all that this changes.
    fn refresh(&mut self, root: u32) {
        let mut waiting = std::collections::VecDeque::from([root]);
        while let Some(node) = waiting.pop_front() {
            self.work += 1;
            // A window waits for every part of a split stream, so the slowest counts.
            let via = |(parent, _)| {
                (
                    self.slot(parent).latency_ms + self.link_ms(node, parent),
                    self.slot(parent).depth + 1,
                )
            };
            let slowest = self.parts(node).map(via).reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)));
            let unattached = (if node == self.sink { 0.0 } else { f64::INFINITY }, 0);
            let (latency_ms, depth) = slowest.unwrap_or(unattached);
            let is_source = self.is_source(node);
            let slot = &mut self.slots[node as usize];
            if node == root || (latency_ms, depth) != (slot.latency_ms, slot.depth) {
                if is_source {
                    self.totals.latency_ms +=
                        finite_or_zero(latency_ms) - finite_or_zero(slot.latency_ms);
                }
                (slot.latency_ms, slot.depth) = (latency_ms, depth);
                waiting.extend(&slot.children);
            }
        }
    }

    /// The most links from any node below this one up to it.
    pub(super) fn height(&self, root: u32) -> u32 {
        let mut level = self.slot(root).children.clone();
        let mut height = 0;
        while !level.is_empty() {
            height += 1;
            level = level.iter().flat_map(|&node| &self.slot(node).children).copied().collect();
            if !self.more_parts.is_empty() {
                level.sort_unstable();
                level.dedup();
            }
        }
        height
    }
}

impl Ledger for State {
    fn network(&self) -> &Network {
        &self.network
    }

    fn reserve(&mut self, id: &str) -> u32 {
        self.slots.push(Slot::default());
        self.network.reserve(id)
    }

    fn write(&mut self, node: u32, record: &Record) {
        self.log.push(Undo::Record(node, self.network.read(node)));
        self.set_record(node, record);
    }

    fn correct(&mut self, places: (u32, u32), latency_ms: f64) {
        let before = self.set_correction(places, Some(Correction::Remeasured(latency_ms)));
        self.log.push(Undo::Correction(places, before));
    }

    fn islands(&mut self) -> Option<&mut Vec<u32>> {
        self.network.islands()
    }

    fn links(&mut self) -> Option<&mut Links> {
        None
    }
}

fn finite_or_zero(latency_ms: f64) -> f64 {
    if latency_ms.is_finite() { latency_ms } else { 0.0 }
}
