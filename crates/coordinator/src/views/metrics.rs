//! The judge's figures, under the keys that the command line gives them.

use serde::Serialize;
use tributary_model::{
    self as model, Failures, Figures, Footprint, Latencies, PlanMetrics, WorstFailure,
};
use utoipa::ToSchema;

use crate::state::{Placed, Size, finite};

/// What a placement is worth on the whole topology. A figure that does not apply is null.
#[derive(Default, Serialize, ToSchema)]
pub(crate) struct Metrics {
    nodes: usize,
    sources: usize,
    latency_ms: Latencies,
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
    /// Load times latency, summed over the links.
    network_use: f64,
    /// The load that goes between sites without having been merged from two sources.
    raw_between_sites: f64,
    links_between_sites: Option<usize>,
    worst_failure: Option<WorstFailure>,
    /// For a month, if the nodes have prices.
    cost: Option<f64>,
}

impl Metrics {
    pub(crate) fn of(placed: &Placed) -> Self {
        match &placed.solution.figures() {
            Figures::Plan(metrics) => Self::of_plan(metrics),
            Figures::Tree(metrics) => Self::of_tree(metrics),
        }
    }

    /// Those of a plan that was judged on a part of a network of this size.
    pub(crate) fn within(placed: &Placed, whole: Size) -> Self {
        let (mut metrics, part) = (Self::of(placed), placed.network.size());
        metrics.nodes = whole.live_nodes;
        if let Some(it) = &mut metrics.failures {
            // Each node and link outside that part is one more failure which the plan survives.
            it.possible = (it.possible + whole.live_nodes + whole.live_links)
                .saturating_sub(part.live_nodes + part.live_links);
            let fatal = (it.fatal_node_count + it.fatal_link_count).min(it.possible);
            it.survived_share = 1.0 - fatal as f64 / it.possible.max(1) as f64;
        }
        metrics
    }

    fn of_footprint(footprint: &Footprint) -> Self {
        let Footprint {
            network_use,
            raw_between_sites,
            links_between_sites,
            worst_failure,
            cost,
            ..
        } = footprint.clone();
        Self {
            network_use,
            raw_between_sites,
            links_between_sites,
            worst_failure,
            cost,
            ..Self::default()
        }
    }

    fn of_plan(plan: &PlanMetrics) -> Self {
        Self {
            nodes: plan.nodes,
            sources: plan.sources,
            latency_ms: plan.latency_ms,
            direct_ms: plan.direct_ms,
            delta_ms: plan.delta_ms,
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
            failures: Some(plan.failures.clone()),
            ..Self::of_footprint(&plan.footprint)
        }
    }

    fn of_tree(tree: &model::Metrics) -> Self {
        Self {
            latency_ms: tree.latency_ms,
            direct_ms: tree.direct_ms,
            delta_ms: tree.delta_ms,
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
            ..Self::of_footprint(&tree.footprint)
        }
    }
}
