//! Shortest paths through the empty network, computed once for all jobs.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::{Objective, Pricing};
use crate::graph::{Budget, Load, Network, ShortestPaths, Usage};

/// The root, the objective's name, and whether the paths lead toward the root.
type Key = (u32, &'static str, bool);

/// The nodes that the cached shortest paths may cover together.
const REMEMBERED_NODES: usize = 4_000_000;

/// The shortest paths through the empty network, which all jobs share.
pub(crate) struct PathCache<'a> {
    network: &'a Network<'a>,
    pub(crate) empty: Usage,
    remembered: RefCell<HashMap<Key, Rc<ShortestPaths>>>,
}

impl<'a> PathCache<'a> {
    /// The load that cached paths are priced for. Only energy grows with it, and in proportion.
    pub(crate) const UNIT: Load = Load { rows: 1.0, bytes: 1.0 };

    pub(crate) fn new(network: &'a Network<'a>) -> Self {
        Self { network, empty: Usage::empty(network), remembered: RefCell::default() }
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
        let shortest =
            remembered.entry((root, objective.measure(), is_toward)).or_insert_with(|| {
                let pricing = Pricing::new(self.network, objective);
                Rc::new(self.priced(root, &pricing, is_toward, budget))
            });
        Rc::clone(shortest)
    }

    /// As [`Self::shortest`], at any prices.
    pub(crate) fn priced(
        &self,
        root: u32,
        pricing: &Pricing,
        is_toward: bool,
        budget: &Budget,
    ) -> ShortestPaths {
        let price = |from, hop| pricing.hop(&self.empty, from, hop, Self::UNIT);
        let shortest = match is_toward {
            true => ShortestPaths::toward(self.network, root, |from, hop| Some(price(from, hop))),
            false => ShortestPaths::from(self.network, root, price),
        };
        budget.spend(self.network.core.len() / 16 + 8 * shortest.settled.len());
        shortest
    }
}
