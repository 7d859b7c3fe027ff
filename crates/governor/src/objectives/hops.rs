//! The fewest hops from the sources to the sink, and then the least latency.

use super::{Crossing, Figures, Objective, PathRule, Pricing};
use crate::draft::{Branch, Draft, latency};
use crate::graph::Cost;

pub(crate) const RULE: PathRule = PathRule {
    name: "fewest-hops",
    description: "Each source takes the route with the fewest links, and of those the fastest.",
    objective: &Hops,
};

#[derive(Debug)]
struct Hops;

impl Objective for Hops {
    fn measure(&self) -> &'static str {
        "the number of hops"
    }

    fn hop(&self, _: &Pricing, crossing: &Crossing) -> Cost {
        Cost { main: 1.0, tie: crossing.latency_ms }
    }

    fn score(&self, draft: &Draft, _: bool) -> Cost {
        let hops = |branch: &Branch| {
            let fewest = branch.reserved().map(|&tap| draft.hops(tap).count()).min();
            f64::from(branch.sources) * fewest.unwrap_or(0) as f64
        };
        Cost { main: draft.branches.iter().map(hops).sum(), tie: latency(draft) }
    }

    /// The judge has no sum of hops, so orders of queries are compared by their longest route.
    fn of_plan(&self, figures: &Figures) -> Cost {
        Cost { main: f64::from(figures.metrics.depth), tie: figures.lost_ms }
    }
}
