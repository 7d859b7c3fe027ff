//! The state of a live tree: its network, links, loads and latencies, and an undo log.
//!
//! A subtree that is cut off has an infinite latency. That keeps it from being chosen as its own
//! parent, so no other test for cycles is needed.

mod journal;
mod upkeep;

use std::collections::BTreeMap;

use tributary_model::{Limits, Link};
use tributary_network::changes::Network;
use tributary_network::kd_tree::LiveKdTree;
use tributary_network::measured::charge_ms;

use self::journal::Undo;
use crate::NO_PARENT;
use crate::problem::SLACK;

/// A node's parents, and the load that goes to each. There are several for a split stream.
pub(super) type Wiring = Vec<(u32, f64)>;

/// A node, its parent, and the load that it sends there.
pub(super) type LoadedLink = (u32, u32, f64);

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
        Self {
            parent: NO_PARENT,
            load: 0.0,
            rank: 0,
            is_split: false,
            latency_ms: f64::INFINITY,
            depth: 0,
            mass: 0,
            received: 0.0,
            children: Vec::new(),
        }
    }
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

/// A network and its tree, with each node's load and latency kept current, and a log to undo changes.
#[derive(Clone, Debug)]
pub(super) struct State {
    pub(super) network: Network,
    pub(super) sink: u32,
    pub(super) limits: Limits,
    pub(super) index: LiveKdTree,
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
    pub(super) fn new(network: Network, sink: u32, limits: Limits, links: &[LoadedLink]) -> Self {
        let mut state = Self {
            slots: vec![Slot::default(); network.len()],
            index: LiveKdTree::new(&[], &mut []),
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
        state.index = LiveKdTree::new(&state.network.nodes.space.axes, &mut entries);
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

    pub(super) fn parts(&self, node: u32) -> impl Iterator<Item = (u32, f64)> + Clone {
        let slot = self.slot(node);
        let more = slot.is_split.then(|| self.more_parts[&node].iter().copied());
        let first = (slot.parent != NO_PARENT).then_some((slot.parent, slot.load));
        first.into_iter().chain(more.into_iter().flatten())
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

    /// The nodes that send from one of two places to the other.
    pub(super) fn senders_between(&self, (a, b): (u32, u32)) -> Vec<u32> {
        let Some(measured) = self.network.measured() else { return Vec::new() };
        let at =
            |place: u32| self.network.at_place.get(place as usize).into_iter().flatten().copied();
        let sends_to = |node, place| {
            self.parts(node).any(|(parent, _)| measured.place[parent as usize] == place)
        };
        let senders = |from, to| at(from).filter(move |&node| sends_to(node, to));
        senders(a, b).chain(senders(b, a)).collect()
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
