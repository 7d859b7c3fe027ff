//! The figures of either judge.

use crate::metrics::{Latencies, Metrics};
use crate::plan_judge::PlanMetrics;

/// What a tree or a plan is worth.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(untagged)]
pub enum Figures {
    /// Those of an aggregation tree.
    Tree(Metrics),
    /// Those of placed queries.
    Plan(PlanMetrics),
}

impl Figures {
    /// Network use, raw traffic, the worst failure and the cost.
    pub fn footprint(&self) -> &crate::Footprint {
        match self {
            Self::Tree(metrics) => &metrics.footprint,
            Self::Plan(metrics) => &metrics.footprint,
        }
    }

    /// The nodes that merge what others send them.
    pub fn aggregators(&self) -> usize {
        match self {
            Self::Tree(metrics) => metrics.aggregators,
            Self::Plan(metrics) => metrics.aggregators,
        }
    }

    /// From the sources to their sinks.
    pub fn latency_ms(&self) -> Latencies {
        match self {
            Self::Tree(metrics) => metrics.latency_ms,
            Self::Plan(metrics) => metrics.latency_ms,
        }
    }
}
