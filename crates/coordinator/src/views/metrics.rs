//! The judge's figures and violations, under the keys that the command line gives them.

use serde::Serialize;
use tributary_model::{self as model, PlanMetrics, ViolationKind};
use utoipa::ToSchema;

use super::finite;
use crate::placed::{Outcome, Placed};

/// What a placement is worth on the whole topology. A figure that does not apply is null.
#[derive(Default, Serialize, ToSchema)]
pub(crate) struct Metrics {
    nodes: usize,
    sources: usize,
    pub(crate) latency_ms: Latencies,
    direct_ms: Latencies,
    delta_ms: Latencies,
    depth: u32,
    aggregators: usize,
    estimated_links: usize,
    /// Null if a node of capacity 0 receives anything.
    peak_utilisation: Option<f64>,
    sink_load: f64,
    traffic: f64,
    operators: Option<usize>,
    slots_used: Option<usize>,
    nodes_used: Option<usize>,
    /// Also null if no used link has a bandwidth.
    throughput_headroom: Option<f64>,
    traffic_bytes_per_s: Option<f64>,
    energy_mw: Option<f64>,
    failures: Option<Failures>,
    forwarders: Option<usize>,
    split_streams: Option<usize>,
    overloaded: Option<usize>,
}

/// A distribution over the sources, in milliseconds.
#[derive(Default, Serialize, ToSchema)]
pub(crate) struct Latencies {
    pub(crate) mean: f64,
    p50: f64,
    pub(crate) p90: f64,
    p99: f64,
    pub(crate) max: f64,
}

/// The single failures of an inner node or a link, and the first hundred that lose a result.
#[derive(Serialize, ToSchema)]
struct Failures {
    possible: usize,
    survived_share: f64,
    fatal_node_count: usize,
    fatal_link_count: usize,
    fatal_nodes: Vec<String>,
    fatal_links: Vec<[String; 2]>,
}

/// All the places where one rule is broken.
#[derive(Serialize, ToSchema)]
pub(crate) struct Violation {
    /// As `tributary check` names it, such as `overload`.
    #[schema(value_type = String)]
    kind: ViolationKind,
    count: usize,
    /// The first few places, in words.
    examples: Vec<String>,
}

impl Violation {
    pub(crate) fn all(placed: &Placed) -> Vec<Self> {
        let violations = match &placed.outcome {
            Outcome::Query(plan) => plan.report().violations(),
            Outcome::Tree(judged) => judged.report.violations(),
        };
        let view = |model::Violation { kind, count, examples, .. }| Self { kind, count, examples };
        violations.iter().cloned().map(view).collect()
    }
}

impl From<model::Latencies> for Latencies {
    fn from(model::Latencies { mean, p50, p90, p99, max, .. }: model::Latencies) -> Self {
        Self { mean, p50, p90, p99, max }
    }
}

impl Metrics {
    pub(crate) fn of(placed: &Placed) -> Self {
        match &placed.outcome {
            Outcome::Query(plan) => Self::of_plan(plan.metrics()),
            Outcome::Tree(judged) => judged.report.metrics().map(Self::of_tree).unwrap_or_default(),
        }
    }

    fn of_plan(plan: &PlanMetrics) -> Self {
        let failures = &plan.failures;
        Self {
            nodes: plan.nodes,
            sources: plan.sources,
            latency_ms: plan.latency_ms.into(),
            direct_ms: plan.direct_ms.into(),
            delta_ms: plan.delta_ms.into(),
            depth: plan.depth,
            aggregators: plan.aggregators,
            estimated_links: plan.estimated_links,
            peak_utilisation: finite(plan.peak_utilisation),
            sink_load: plan.sink_load,
            traffic: plan.traffic,
            operators: Some(plan.operators),
            slots_used: Some(plan.slots_used),
            nodes_used: Some(plan.nodes_used),
            throughput_headroom: finite(plan.throughput_headroom),
            traffic_bytes_per_s: Some(plan.traffic_bytes_per_s),
            energy_mw: Some(plan.energy_mw),
            failures: Some(Failures {
                possible: failures.possible,
                survived_share: failures.survived_share,
                fatal_node_count: failures.fatal_node_count,
                fatal_link_count: failures.fatal_link_count,
                fatal_nodes: failures.fatal_nodes.clone(),
                fatal_links: failures.fatal_links.clone(),
            }),
            ..Self::default()
        }
    }

    fn of_tree(tree: &model::Metrics) -> Self {
        Self {
            latency_ms: tree.latency_ms.into(),
            direct_ms: tree.direct_ms.into(),
            delta_ms: tree.delta_ms.into(),
            nodes: tree.nodes,
            sources: tree.sources,
            depth: tree.depth,
            aggregators: tree.aggregators,
            estimated_links: tree.estimated_links,
            peak_utilisation: finite(tree.peak_utilisation),
            sink_load: tree.sink_load,
            traffic: tree.traffic,
            forwarders: tree.forwarders,
            split_streams: Some(tree.split_streams),
            overloaded: Some(tree.overloaded),
            ..Self::default()
        }
    }
}
