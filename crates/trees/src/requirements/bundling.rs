//! Shortens a large tree's links in one parallel pass: each leaf may send to a node beside it.
//!
//! The nodes are in the order of the curve. Within a stretch of it, leaves choose from the sink outward, and
//! only among those that have chosen. So no choice changes another's latency, and nothing is walked up to the sink.

use rayon::prelude::*;

use super::descent::Onward;
use super::forest::Wiring;
use super::search::Search;

/// The nodes of a stretch, and how many stretches share one price of latency.
const STRETCH: usize = 256;
const STRETCHES: usize = 64;
/// A leaf looks at so many nodes on each side of it.
const REACH: usize = 8;

impl Search<'_> {
    /// The wiring of a tree that uses less network, and whose summed latency is about so much higher.
    pub(super) fn bundled(&self, extra_ms: f64) -> Wiring {
        let (mut wiring, onward) = (self.forest.wiring(), self.onward_of_all());
        let extra_ms = extra_ms * STRETCH as f64 / onward.len() as f64;
        let parts = wiring.parents.par_chunks_mut(STRETCH * STRETCHES).enumerate();
        parts.for_each(|(number, parents)| {
            let (mut per_ms, mut overspent_ms) = (self.weights.per_ms, 0.0);
            for (at, parents) in parents.chunks_mut(STRETCH).enumerate() {
                let first = (number * STRETCHES + at) * STRETCH;
                overspent_ms += self.bundle(first, parents, &onward, per_ms) - extra_ms;
                per_ms *= if overspent_ms > 0.0 { 1.5 } else { 0.8 };
            }
        });
        wiring
    }

    /// Rewires one stretch, and returns the latency that this adds.
    fn bundle(&self, first: usize, parents: &mut [u32], onward: &[Onward], per_ms: f64) -> f64 {
        let (forest, terrain, count) = (&self.forest, self.forest.terrain, parents.len());
        let (node, hop_ms) = (|at: usize| (first + at) as u32, terrain.limits.hop_cost_ms);
        let mut ways = onward[first..first + count].to_vec();
        let is_leaf = |at: usize| forest.slot(node(at)).received == 0;
        // A leaf has no room to offer until it has chosen.
        let spare = |at| if is_leaf(at) { 0 } else { forest.slot(node(at)).spare() };
        let mut spare: Vec<i64> = (0..count).map(spare).collect();
        let mut leaves: Vec<usize> =
            (0..count).filter(|&at| is_leaf(at) && terrain.is_source(node(at))).collect();
        leaves.sort_unstable_by_key(|&at| ways[at].ms.to_bits());
        let mut added_ms = 0.0;
        for leaf in leaves {
            let (slot, units) = (forest.slot(node(leaf)), forest.stream(node(leaf)).units);
            let (load, before_ms) = (units as f64 / terrain.usual_units as f64, ways[leaf].ms);
            let mut best = (load * slot.link_ms + per_ms * before_ms, None);
            for other in leaf.saturating_sub(REACH)..count.min(leaf + REACH + 1) {
                let is_open = spare[other] >= units
                    && ways[other].links < forest.max_depth
                    && !terrain.is_border(node(leaf), node(other));
                if is_open {
                    let link_ms = terrain.link_ms(node(leaf), node(other));
                    let ms = link_ms + ways[other].ms + hop_ms;
                    let energy = load * link_ms + per_ms * ms;
                    best = if energy < best.0 { (energy, Some((other, ms))) } else { best };
                }
            }
            if let Some((other, ms)) = best.1 {
                (parents[leaf], ways[leaf]) =
                    (node(other), Onward { ms, links: ways[other].links + 1 });
                (spare[other], added_ms) = (spare[other] - units, added_ms + ms - before_ms);
            }
            spare[leaf] = slot.spare();
        }
        added_ms
    }
}
