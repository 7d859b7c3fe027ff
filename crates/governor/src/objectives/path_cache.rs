//! Shortest paths through the empty network, computed once for all jobs.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::{Latency, Objective, Pricing};
use crate::graph::{Budget, Load, Network, ShortestPaths, Usage};

/// The root, the objective's name, and whether the paths lead toward the root.
type Key = (u32, &'static str, bool);

/// The nodes that the cached shortest paths may cover together.
const REMEMBERED_NODES: usize = 4_000_000;
/// The most jobs whose paths are computed ahead.
const MOST_AHEAD: usize = 64;

/// The shortest paths through the empty network, which all jobs share.
pub(crate) struct PathCache<'a> {
    network: &'a Network<'a>,
    pub(crate) empty: Usage,
    remembered: RefCell<HashMap<Key, Rc<ShortestPaths>>>,
    /// Computed ahead. The first job that asks for one pays for it.
    prepared: RefCell<HashMap<Key, ShortestPaths>>,
}

impl<'a> PathCache<'a> {
    /// The load that cached paths are priced for. Only energy grows with it, and in proportion.
    pub(crate) const UNIT: Load = Load { rows: 1.0, bytes: 1.0 };

    pub(crate) fn new(network: &'a Network<'a>) -> Self {
        Self {
            network,
            empty: Usage::empty(network),
            remembered: RefCell::default(),
            prepared: RefCell::default(),
        }
    }

    /// The routes to a node, or from it. Under a dynamic objective they are the fastest.
    pub(crate) fn shortest(
        &self,
        root: u32,
        objective: &'static dyn Objective,
        is_toward: bool,
        budget: &Budget,
    ) -> Rc<ShortestPaths> {
        let objective = objective.on_empty_network();
        let mut remembered = self.remembered.borrow_mut();
        if remembered.len() * self.network.core.len() > REMEMBERED_NODES {
            remembered.clear();
        }
        let key = (root, objective.measure(), is_toward);
        let shortest = remembered.entry(key).or_insert_with(|| {
            let pricing = Pricing::new(self.network, objective);
            let prepared = self.prepared.borrow_mut().remove(&key);
            let shortest =
                prepared.unwrap_or_else(|| compute(&self.empty, root, &pricing, is_toward));
            Rc::new(self.charged(shortest, budget))
        });
        Rc::clone(shortest)
    }

    /// If the routes to the first sink are not known, computes those to the next few at once.
    pub(crate) fn prepare(
        &self,
        objective: &'static dyn Objective,
        sinks: impl Iterator<Item = u32>,
    ) {
        let (remembered, mut prepared) = (self.remembered.borrow(), self.prepared.borrow_mut());
        let pricing = Pricing::new(self.network, objective.on_empty_network());
        let key = |sink: u32| (sink, pricing.objective.measure(), true);
        let is_new = |&sink: &u32| {
            !remembered.contains_key(&key(sink)) && !prepared.contains_key(&key(sink))
        };
        let mut sinks = sinks
            .take((REMEMBERED_NODES / 8 / self.network.core.len().max(1)).min(MOST_AHEAD))
            .peekable();
        if !sinks.peek().is_some_and(is_new) {
            return;
        }
        let mut roots: Vec<u32> = sinks.filter(is_new).collect();
        roots.sort_unstable();
        roots.dedup();
        if roots.len() > 1 {
            let price = |from, hop| pricing.hop(&self.empty, from, hop, Self::UNIT);
            let found = ShortestPaths::toward_each(self.network, &roots, price);
            prepared.retain(|known, _| known.1 != pricing.objective.measure());
            prepared.extend(found.into_iter().map(|it| (key(it.root), it)));
        }
    }

    /// Whether it can remember the paths to so many roots.
    pub(crate) fn has_room_for(&self, roots: usize) -> bool {
        roots * self.network.core.len() <= REMEMBERED_NODES
    }

    /// The fastest routes to a node, at no job's cost.
    pub(crate) fn fastest_for_free(&self, root: u32) -> Rc<ShortestPaths> {
        let known = self.remembered.borrow().get(&(root, Latency.measure(), true)).cloned();
        known.unwrap_or_else(|| {
            Rc::new(compute(&self.empty, root, &Pricing::new(self.network, &Latency), true))
        })
    }

    /// As [`Self::shortest`], at any prices.
    pub(crate) fn priced(
        &self,
        root: u32,
        pricing: &Pricing,
        is_toward: bool,
        budget: &Budget,
    ) -> ShortestPaths {
        self.charged(compute(&self.empty, root, pricing, is_toward), budget)
    }

    fn charged(&self, shortest: ShortestPaths, budget: &Budget) -> ShortestPaths {
        budget.spend(self.network.core.len() / 16 + 8 * shortest.settled.len());
        shortest
    }
}

fn compute(empty: &Usage, root: u32, pricing: &Pricing, is_toward: bool) -> ShortestPaths {
    let price = |from, hop| pricing.hop(empty, from, hop, PathCache::UNIT);
    match is_toward {
        true => ShortestPaths::toward(pricing.network, root, |from, hop| Some(price(from, hop))),
        false => ShortestPaths::from(pricing.network, root, price),
    }
}
