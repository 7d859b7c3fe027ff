//! The fewest slots, and then the fewest nodes.

use super::energy::Energy;
use super::{Crossing, Figures, Objective, PathRule, Pricing, Variation};
use crate::draft::Draft;
use crate::graph::{Cost, Network};

/// A new operator costs as much as this many new nodes.
const NODES_PER_SLOT: f64 = 4.0;

pub(crate) const RULE: PathRule = PathRule {
    name: "common-path",
    description: "Routes merge onto as few nodes as they can. With non-blocking-near-source, they merge onto the routes that take the least energy.",
    objective: &Resources,
};

#[derive(Debug)]
pub(crate) struct Resources;

impl Objective for Resources {
    fn measure(&self) -> &'static str {
        "the slots and nodes used"
    }

    fn hop(&self, pricing: &Pricing, crossing: &Crossing) -> Cost {
        let sources =
            pricing.popularity.get(pricing.network.core_of[crossing.hop.to as usize] as usize);
        let new_node = 1.0 + sources.map_or(0.0, |&sources| 0.5 / f64::from(1.0 + sources));
        Cost { main: if crossing.opens_node() { new_node } else { 0.0 }, tie: crossing.latency_ms }
    }

    fn operator(&self, _: &Network, _: u32, _: f64, is_new: bool) -> f64 {
        if is_new { NODES_PER_SLOT } else { 0.0 }
    }

    fn score(&self, draft: &Draft, _: bool) -> Cost {
        let mut own: foldhash::HashMap<u32, u32> = Default::default();
        draft.open().for_each(|instance| *own.entry(instance.node).or_default() += 1);
        let new = own.iter().filter(|&(&node, &own)| draft.usage.tenants[node as usize] == own);
        Cost { main: draft.operators().count() as f64, tie: new.count() as f64 }
    }

    fn of_plan(&self, Figures { metrics, .. }: &Figures) -> Cost {
        Cost { main: metrics.slots_used as f64, tie: metrics.nodes_used as f64 }
    }

    fn variation(&self) -> Variation {
        Variation::WithUsage
    }

    fn counts_nodes(&self) -> bool {
        true
    }

    /// Reducing data at its source spends slots to save transmission, so the routes do the same.
    fn with_early_filters(&self) -> Option<&'static dyn Objective> {
        Some(&Energy)
    }
}
