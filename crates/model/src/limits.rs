//! What a tree must respect beyond each node's own limits.

use serde::{Deserialize, Serialize};

use crate::{MAX_LATENCY_MS, Requirements};

/// Rules for a whole tree. Strategies keep them and the judge checks them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// Whether every stream must stay whole.
    pub no_split: bool,
    /// The most links between a source and the sink.
    pub max_depth: Option<u32>,
    /// The most nodes that aggregate, the sink apart.
    pub max_aggregators: Option<u32>,
    /// What each aggregator adds to the latency of a stream that it receives.
    pub hop_cost_ms: f64,
    /// The share of every capacity that must stay free.
    pub headroom: f64,
    /// The objective, and the rules about raw rows and failures.
    #[serde(flatten)]
    pub requirements: Requirements,
}

impl Limits {
    /// No rule beyond the nodes' own limits.
    pub fn new() -> Self {
        Self::default()
    }

    crate::setters! {
        /// Refuses a placement rather than split a stream over several parents, or a step into parts.
        no_split: bool,
        /// Allows at most this many links between a source and the sink; at least 1.
        max_depth: Some(u32),
        /// Allows at most this many aggregators.
        max_aggregators: Some(u32),
        /// Charges this much for each aggregator that a stream passes through.
        hop_cost_ms: f64,
        /// Keeps this share of every capacity free: at least 0 and below 1.
        headroom: f64,
        /// Sets the objective, and the rules about raw rows and failures.
        requirements: Requirements,
    }

    /// Says which value is out of range, if one is.
    pub fn problem(&self) -> Option<String> {
        if self.max_depth == Some(0) {
            Some("the depth limit must be at least 1".to_owned())
        } else if !(0.0..=MAX_LATENCY_MS).contains(&self.hop_cost_ms) {
            let cost = self.hop_cost_ms;
            Some(format!(
                "the hop cost must lie between 0 and {MAX_LATENCY_MS:e} ms, not at {cost}"
            ))
        } else if !(0.0..1.0).contains(&self.headroom) {
            let share = self.headroom;
            Some(format!("headroom is a share from 0 to below 1 (0.2 keeps 20% free), not {share}"))
        } else {
            self.requirements.problem()
        }
    }
}
