//! What running queries have reserved, in whole numbers, so that freeing it all leaves exactly zero.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use tributary_model::{BYTES_PER_MEGABIT, Columns, Flows, Graph, Limits, Scenario, TOLERANCE};

use crate::error::{Result, internal};

const UNITS_PER_ONE: f64 = 1e9;
/// Far above any rate, and low enough that no sum overflows.
const MAX_AMOUNT: f64 = 1e24;

/// Amounts by node or link. No entry is zero.
#[derive(Clone, Default)]
pub(crate) struct Account<K>(HashMap<K, u128>);

/// The reservations of one query or of many, by the numbers of the live nodes.
#[derive(Clone, Default)]
pub(crate) struct Reservations {
    pub(crate) slots: Account<u32>,
    /// Rows per second that arrive.
    pub(crate) load: Account<u32>,
    pub(crate) bytes_per_s: Account<(u32, u32)>,
}

impl<K: Copy + Eq + Hash> Account<K> {
    fn of(amounts: impl Iterator<Item = (K, f64)>) -> Self {
        // Rounding down keeps a plan that fills a limit exactly within it.
        let units = amounts.map(|(key, it)| (key, (it.min(MAX_AMOUNT) * UNITS_PER_ONE) as u128));
        Self(units.filter(|&(_, units)| units > 0).collect())
    }

    pub(crate) fn get(&self, key: K) -> f64 {
        self.0.get(&key).map_or(0.0, |&units| units as f64 / UNITS_PER_ONE)
    }

    pub(crate) fn total(&self) -> f64 {
        self.0.values().sum::<u128>() as f64 / UNITS_PER_ONE
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (K, f64)> {
        self.0.iter().map(|(&key, &units)| (key, units as f64 / UNITS_PER_ONE))
    }

    fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(&key, units)| *self.0.entry(key).or_default() += units);
    }

    fn subtract(&mut self, other: &Self) {
        for (key, units) in &other.0 {
            if let Some(rest @ 1..) = self.0.remove(key).map(|held| held - units) {
                self.0.insert(*key, rest);
            }
        }
    }

    fn admits(&self, other: &Self, most: impl Fn(K) -> f64) -> bool {
        other.iter().all(|(key, amount)| self.get(key) + amount <= most(key))
    }
}

impl Reservations {
    /// What the judge found that a plan takes.
    pub(crate) fn of(flows: &Flows) -> Self {
        let links = flows.links.iter().map(|link| ((link.from, link.to), link.bytes_per_s));
        Self {
            slots: Account::of((0..).zip(flows.slots.iter().map(|&slots| f64::from(slots)))),
            load: Account::of((0..).zip(flows.received.iter().copied())),
            bytes_per_s: Account::of(links),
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

    /// Whether another reservation fits beside these.
    pub(crate) fn admit(&self, other: &Self, scenario: &Scenario, limits: &Limits) -> bool {
        let nodes = Columns::of(&scenario.topology);
        let usable = (1.0 - limits.headroom) * (1.0 + TOLERANCE);
        let slots = |node: u32| nodes.slots.get(node as usize).copied().unwrap_or(u32::MAX).into();
        let bandwidth = |(from, to)| {
            let graph = nodes.space.graph.as_ref();
            let edge = graph.and_then(|it| Some(it.edges()[it.find(from, to)? as usize]));
            edge.map_or(f64::INFINITY, |edge| edge.bytes_per_s() * usable)
        };
        self.slots.admits(&other.slots, slots)
            && self.load.admits(&other.load, |node| nodes.capacity[node as usize] * usable)
            && self.bytes_per_s.admits(&other.bytes_per_s, bandwidth)
    }

    /// The scenario with only the slots, capacities and bandwidths that are still free.
    pub(crate) fn rest_of(&self, whole: &Arc<Scenario>, limits: &Limits) -> Result<Arc<Scenario>> {
        if self.is_empty() {
            return Ok(whole.clone());
        }
        // The planner applies its headroom to what is left, so a reservation includes its own headroom.
        let less = |limit: f64, taken: f64| (limit - taken / (1.0 - limits.headroom)).max(0.0);
        let mut scenario = Scenario::clone(whole);
        let mut nodes = Columns::from_topology(scenario.topology);
        for (node, taken) in self.slots.iter() {
            if let Some(slots) = nodes.slots.get_mut(node as usize).filter(|it| **it != u32::MAX) {
                *slots = slots.saturating_sub(taken as u32);
            }
        }
        for (node, taken) in self.load.iter() {
            nodes.capacity[node as usize] = less(nodes.capacity[node as usize], taken);
        }
        if let Some(graph) = &mut nodes.space.graph {
            let mut edges = graph.edges().to_vec();
            for ((from, to), taken) in self.bytes_per_s.iter() {
                if let Some(edge) = graph.find(from, to).map(|at| &mut edges[at as usize]) {
                    edge.bandwidth_mbps = less(edge.bandwidth_mbps, taken / BYTES_PER_MEGABIT);
                }
            }
            *graph = Arc::new(Graph::new(graph.node_count(), edges));
        }
        scenario.topology = nodes.into_topology().map_err(internal)?;
        Ok(Arc::new(scenario))
    }
}
