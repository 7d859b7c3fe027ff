//! What the judge reports about a plan.

use serde::Serialize;

use crate::{Footprint, Latencies};

/// What a plan is worth, recomputed from the scenario, the queries and the plan alone.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PlanMetrics {
    /// Nodes in the topology.
    pub nodes: usize,
    /// Sources, counted once for each time that a query reads them.
    pub sources: usize,
    /// Operator instances, forwarders included.
    pub operators: usize,
    /// From each source to its sink. Of two copies the faster counts.
    pub latency_ms: Latencies,
    /// The same along the shortest routes; on coordinates and matrices, straight to the sink.
    pub direct_ms: Latencies,
    /// Each figure of `latency_ms` minus the same figure of `direct_ms`.
    pub delta_ms: Latencies,
    /// The most links between a source and its sink.
    pub depth: u32,
    /// Nodes that merge or partly aggregate what other nodes send them.
    pub aggregators: usize,
    /// Slots taken, over all nodes.
    pub slots_used: usize,
    /// Nodes with an operator of any kind.
    pub nodes_used: usize,
    /// Links whose latency is only an estimate, for lack of a trusted measurement.
    pub estimated_links: usize,
    /// The factor by which the traffic on every link can grow before one is full. Infinite if no
    /// link with a bandwidth carries anything.
    pub throughput_headroom: f64,
    /// The highest share of a node's capacity that arrives at it.
    pub peak_utilisation: f64,
    /// Rows per second that arrive at the sinks' nodes.
    pub sink_load: f64,
    /// Rows per second, summed over all links.
    pub traffic: f64,
    /// Bytes per second, summed over all links.
    pub traffic_bytes_per_s: f64,
    /// The power that sending bytes and processing rows takes, at the tiers' prices, in milliwatts.
    pub energy_mw: f64,
    /// What the plan survives.
    pub failures: Failures,
    /// Network use, raw traffic, the worst failure and the cost.
    #[serde(flatten)]
    pub footprint: Footprint,
}

/// The single failures of an inner node or a link, and which of them would lose a result.
///
/// A node is inner to a query if it has neither one of its sources nor its sink. The links of a
/// network of coordinates or measurements do not fail.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Failures {
    /// How many there can be, whether the plan uses the node or link or not.
    pub possible: usize,
    /// The share of those after which every query still gets its whole result; 1 if there is none.
    pub survived_share: f64,
    /// How many nodes some query cannot do without.
    pub fatal_node_count: usize,
    /// How many links some query cannot do without.
    pub fatal_link_count: usize,
    /// The ids of the first hundred such nodes.
    pub fatal_nodes: Vec<String>,
    /// The ends of the first hundred such links.
    pub fatal_links: Vec<[String; 2]>,
}

/// What flows where, for writers and pictures.
#[derive(Clone, Debug, Default)]
pub struct Flows {
    /// The rows per second that each operator emits; 0 for a sink.
    pub rate: Vec<f64>,
    /// The bytes of the rows that each operator emits.
    pub row_bytes: Vec<f32>,
    /// The rows per second that arrive at each node.
    pub received: Vec<f64>,
    /// The slots taken on each node.
    pub slots: Vec<u32>,
    /// Every link that the plan uses, ordered by sender and then receiver.
    pub links: Vec<LinkFlow>,
    /// Each job's latency over its sources.
    pub job_latency_ms: Vec<Latencies>,
}

/// What crosses one link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinkFlow {
    /// The sender.
    pub from: u32,
    /// The receiver.
    pub to: u32,
    /// Rows per second.
    pub rate: f64,
    /// Bytes per second.
    pub bytes_per_s: f64,
}
