//! The least mean latency from the sources to the sink.

use super::{Crossing, Figures, Objective, PathRule, Pricing};
use crate::draft::{Draft, latency};
use crate::graph::Cost;

pub(crate) const RULE: PathRule = PathRule {
    name: "lowest-latency",
    description: "Each source takes its own fastest route.",
    objective: &Latency,
};

#[derive(Debug)]
pub(crate) struct Latency;

impl Objective for Latency {
    fn measure(&self) -> &'static str {
        "the latency"
    }

    fn hop(&self, pricing: &Pricing, crossing: &Crossing) -> Cost {
        let toll = pricing.tolls.map_or(0.0, |tolls| tolls.on(crossing.hop));
        Cost { main: exact(crossing.latency_ms) + toll, tie: 1.0 }
    }

    fn score(&self, draft: &Draft, _: bool) -> Cost {
        Cost { main: latency(draft), tie: 0.0 }
    }

    fn of_plan(&self, figures: &Figures) -> Cost {
        let tie = if figures.builds_trees { figures.metrics.sink_load } else { 0.0 };
        Cost { main: figures.lost_ms, tie }
    }
}

/// A latency in steps of 2⁻³⁰ ms. Sums of those are exact, so equal routes tie in any order.
#[inline]
fn exact(latency_ms: f64) -> f64 {
    const STEPS: f64 = (1u64 << 30) as f64;
    const ROUNDER: f64 = (1u64 << 52) as f64 / STEPS;
    (latency_ms + ROUNDER) - ROUNDER
}
