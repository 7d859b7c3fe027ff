//! The state that all searches share, and what they lower.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tributary_model::Objective;

use super::MOST_ANNEALED;
use super::forest::{Forest, Totals, Wiring};
use super::neighbours::Neighbours;
use super::terrain::Terrain;
use crate::NO_PARENT;

/// Of two trees that are equal by the objective, the one with less network use wins.
const TIE: f64 = 1e-7;

/// The objective, with a price on latency.
#[derive(Clone, Copy)]
pub(super) struct Weights {
    pub(super) objective: Objective,
    /// What one ms of one source is worth, in the objective's unit.
    pub(super) per_ms: f64,
}

impl Weights {
    pub(super) const LATENCY: Self = Self { objective: Objective::Latency, per_ms: 1.0 };
}

#[derive(Clone)]
pub(super) struct Search<'a> {
    pub(super) forest: Forest<'a>,
    pub(super) neighbours: Neighbours<'a>,
    /// All nodes, with those that are near each other together.
    pub(super) order: Vec<u32>,
    pub(super) weights: Weights,
    random: Xoshiro256PlusPlus,
}

impl<'a> Search<'a> {
    pub(super) fn new(terrain: &'a Terrain<'a>, wiring: &Wiring, seed: u64) -> Self {
        let (forest, (neighbours, order)) =
            rayon::join(|| Forest::new(terrain, wiring), || Neighbours::of(terrain));
        Self {
            forest,
            neighbours,
            order,
            weights: Weights::LATENCY,
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
        }
    }

    pub(super) fn restart(&mut self, wiring: &Wiring) {
        self.forest = Forest::new(self.forest.terrain, wiring);
    }

    /// The objective alone. Under latency there is nothing beside latency.
    #[inline]
    pub(super) fn value(&self, totals: &Totals) -> f64 {
        match self.weights.objective {
            Objective::Network => totals.network / self.forest.terrain.usual_units as f64,
            Objective::Aggregators => totals.aggregators as f64,
            Objective::Cost => totals.money,
            _ => 0.0,
        }
    }

    /// What the search lowers.
    #[inline]
    pub(super) fn energy(&self) -> f64 {
        let totals = &self.forest.totals;
        let network = totals.network / self.forest.terrain.usual_units as f64;
        self.value(totals) + self.weights.per_ms * (totals.latency_ms + TIE * network)
    }

    /// About what it adds to the energy that a node sends to a parent, from which it is `onward_ms` to the
    /// sink. It leaves out the rules, and what changes further up.
    #[inline]
    pub(super) fn estimate(&self, node: u32, parent: u32, onward_ms: f64) -> f64 {
        let (forest, terrain) = (&self.forest, self.forest.terrain);
        let (sent, link_ms) = (forest.stream(node), terrain.link_ms(node, parent));
        let is_own_parent = forest.slot(node).parent == parent;
        let others = forest.slot(parent).received - if is_own_parent { sent.units } else { 0 };
        let opens = others == 0 && parent != terrain.sink && !forest.slot(parent).forwards;
        let value = match (self.weights.objective, &terrain.tariff) {
            (Objective::Network, _) => sent.units as f64 / terrain.usual_units as f64 * link_ms,
            (Objective::Aggregators, _) => opens.into(),
            (Objective::Cost, Some(tariff)) => {
                let bytes_per_s = sent.units as f64 / terrain.scale
                    * tributary_model::Required::unit_bytes(&terrain.limits.requirements);
                tariff.link(node as usize, parent as usize, bytes_per_s)
                    + if opens { tariff.node(parent as usize) } else { 0.0 }
            }
            _ => 0.0,
        };
        value + self.weights.per_ms * f64::from(sent.mass) * (link_ms + onward_ms)
    }

    /// Whether a node's stream could go to another as far as those two are concerned.
    #[inline]
    pub(super) fn fits(&self, node: u32, parent: u32) -> bool {
        let sent = self.forest.stream(node);
        parent != node
            && self.forest.slot(parent).spare() >= sent.units
            && !(sent.is_raw && self.forest.terrain.is_border(node, parent))
    }

    /// Whether this is a relay that carries nothing.
    #[inline]
    pub(super) fn is_idle(&self, node: u32) -> bool {
        self.forest.slot(node).mass == 0 && node != self.forest.terrain.sink
    }

    /// A node's neighbours with their parents, and its own ancestors.
    pub(super) fn candidates(&self, node: u32, into: &mut Vec<u32>) {
        let forest = &self.forest;
        into.clear();
        self.neighbours.list(node, into);
        if forest.terrain.graph.is_none() {
            (0..into.len()).for_each(|at| into.push(forest.slot(into[at]).parent));
            let above = |&it: &u32| Some(forest.slot(it).parent).filter(|&it| it != NO_PARENT);
            into.extend(
                std::iter::successors(above(&node), above).take(3).chain([forest.terrain.sink]),
            );
            // Along the curve, those that repeat mostly follow each other, and sorting would cost more than the rest.
            if forest.terrain.count() <= MOST_ANNEALED {
                into.sort_unstable();
            }
            into.dedup();
        }
        into.retain(|&it| it != NO_PARENT && it != node);
    }

    #[inline]
    pub(super) fn bytes(&mut self) -> [u8; 8] {
        self.random.next_u64().to_le_bytes()
    }

    #[inline]
    pub(super) fn below(&mut self, end: usize) -> usize {
        (((self.random.next_u64() >> 32) * end as u64) >> 32) as usize
    }

    pub(super) fn any_node(&mut self) -> u32 {
        self.below(self.order.len()) as u32
    }
}
