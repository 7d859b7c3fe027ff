//! What running queries have reserved, in whole numbers, so that freeing it all leaves exactly zero.

use std::sync::Arc;

use imbl::OrdMap;
use tributary_model::{BYTES_PER_MEGABIT, Columns, Flows, Graph, Limits, Scenario, TOLERANCE};

use super::Network;
use crate::error::{Result, internal};

const UNITS_PER_ONE: f64 = 1e9;
/// Far above any rate, and low enough that no sum overflows.
const MAX_AMOUNT: f64 = 1e24;

/// Amounts by node or link. No entry is zero, and a copy shares what it does not change.
#[derive(Clone, Default)]
pub(crate) struct Account<K: Ord + Clone>(OrdMap<K, u128>);

/// The reservations of one query or of many, by the nodes' [keys](super::NetworkLog).
#[derive(Clone, Default)]
pub(crate) struct Reservations {
    pub(crate) slots: Account<u32>,
    /// Rows per second that arrive.
    pub(crate) load: Account<u32>,
    pub(crate) bytes_per_s: Account<(u32, u32)>,
}

impl<K: Copy + Ord> Account<K> {
    fn of<N>(amounts: impl Iterator<Item = (N, f64)>, key: impl Fn(N) -> K) -> Self {
        // Rounding down keeps a plan that fills a limit exactly within it.
        let units = amounts.map(|(at, it)| (at, (it.min(MAX_AMOUNT) * UNITS_PER_ONE) as u128));
        Self(units.filter(|&(_, units)| units > 0).map(|(at, units)| (key(at), units)).collect())
    }

    pub(crate) fn get(&self, key: K) -> f64 {
        self.0.get(&key).map_or(0.0, |&units| units as f64 / UNITS_PER_ONE)
    }

    pub(crate) fn total(&self) -> f64 {
        self.0.values().sum::<u128>() as f64 / UNITS_PER_ONE
    }

    fn iter(&self) -> impl Iterator<Item = (K, f64)> {
        self.0.iter().map(|(&key, &units)| (key, units as f64 / UNITS_PER_ONE))
    }

    fn add(&mut self, other: &Self) {
        match self.0.is_empty() {
            true => self.0.clone_from(&other.0),
            false => {
                other.0.iter().for_each(|(&key, units)| *self.0.entry(key).or_default() += units)
            }
        }
    }

    fn subtract(&mut self, other: &Self) {
        for (key, units) in &other.0 {
            if let Some(rest @ 1..) = self.0.remove(key).map(|held| held - units) {
                self.0.insert(*key, rest);
            }
        }
    }

    /// `most` gives nothing for what does not exist.
    fn admits(&self, other: &Self, most: impl Fn(K) -> Option<f64>) -> bool {
        other
            .iter()
            .all(|(key, amount)| most(key).is_some_and(|most| self.get(key) + amount <= most))
    }
}

impl Account<u32> {
    /// The amounts on a network's live nodes, by their numbers there.
    pub(crate) fn on(&self, network: &Network) -> Vec<(usize, f64)> {
        let numbers = 0..network.live.topology.node_count();
        match network.is_extract {
            true => numbers
                .map(|it| (it, self.get(network.key(it as u32))))
                .filter(|it| it.1 > 0.0)
                .collect(),
            false => self
                .iter()
                .filter_map(|(key, it)| Some((network.number_of(key)? as usize, it)))
                .collect(),
        }
    }
}

impl Reservations {
    /// What the judge found that a plan takes of a network.
    pub(crate) fn of(flows: &Flows, network: &Network) -> Self {
        let links = flows.links.iter().map(|link| ((link.from, link.to), link.bytes_per_s));
        let key = |node| network.key(node);
        Self {
            slots: Account::of((0..).zip(flows.slots.iter().map(|&slots| f64::from(slots))), key),
            load: Account::of((0..).zip(flows.received.iter().copied()), key),
            bytes_per_s: Account::of(links, |(from, to)| (key(from), key(to))),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.slots.0.is_empty() && self.load.0.is_empty() && self.bytes_per_s.0.is_empty()
    }

    pub(crate) fn reserve(&mut self, other: &Self) {
        self.slots.add(&other.slots);
        self.load.add(&other.load);
        self.bytes_per_s.add(&other.bytes_per_s);
    }

    /// `other` must have been reserved.
    pub(crate) fn free(&mut self, other: &Self) {
        self.slots.subtract(&other.slots);
        self.load.subtract(&other.load);
        self.bytes_per_s.subtract(&other.bytes_per_s);
    }

    /// Whether another reservation fits beside these, on a network that has its nodes.
    pub(crate) fn admit(&self, other: &Self, network: &Network, limits: &Limits) -> bool {
        let nodes = Columns::of(&network.live.topology);
        let usable = (1.0 - limits.headroom) * (1.0 + TOLERANCE);
        let at = |key| network.number_of(key).map(|it| it as usize);
        let slots = |key| Some(nodes.slots.get(at(key)?).copied().unwrap_or(u32::MAX).into());
        let bandwidth = |(from, to)| {
            let Some(graph) = &nodes.space.graph else { return Some(f64::INFINITY) };
            let link = graph.find(network.number_of(from)?, network.number_of(to)?)?;
            Some(graph.edges()[link as usize].bytes_per_s() * usable)
        };
        self.slots.admits(&other.slots, slots)
            && self.load.admits(&other.load, |key| Some(nodes.capacity[at(key)?] * usable))
            && self.bytes_per_s.admits(&other.bytes_per_s, bandwidth)
    }

    /// The live scenario with only the slots, capacities and bandwidths that are still free.
    pub(crate) fn rest_of(&self, network: &Network, limits: &Limits) -> Result<Arc<Scenario>> {
        if self.is_empty() {
            return Ok(network.live.clone());
        }
        // The planner applies its headroom to what is left, so a reservation includes its own headroom.
        let less = |limit: f64, taken: f64| (limit - taken / (1.0 - limits.headroom)).max(0.0);
        let mut scenario = Scenario::clone(&network.live);
        let mut nodes = Columns::from_topology(scenario.topology);
        for (node, taken) in self.slots.on(network) {
            if let Some(slots) = nodes.slots.get_mut(node).filter(|it| **it != u32::MAX) {
                *slots = slots.saturating_sub(taken as u32);
            }
        }
        for (node, taken) in self.load.on(network) {
            nodes.capacity[node] = less(nodes.capacity[node], taken);
        }
        if let Some(graph) = &mut nodes.space.graph {
            let mut edges = graph.edges().to_vec();
            for edge in edges.iter_mut().filter(|it| it.bandwidth_mbps.is_finite()) {
                let taken = self.bytes_per_s.get((network.key(edge.from), network.key(edge.to)));
                edge.bandwidth_mbps = less(edge.bandwidth_mbps, taken / BYTES_PER_MEGABIT);
            }
            *graph = Arc::new(Graph::new(graph.node_count(), edges));
        }
        scenario.topology = nodes.into_topology().map_err(internal)?;
        Ok(Arc::new(scenario))
    }
}
