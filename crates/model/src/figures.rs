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
    /// From the sources to their sinks.
    pub fn latency_ms(&self) -> Latencies {
        match self {
            Self::Tree(metrics) => metrics.latency_ms,
            Self::Plan(metrics) => metrics.latency_ms,
        }
    }
}
