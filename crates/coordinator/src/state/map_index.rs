//! A placement prepared for maps: each node's part in it, and what matters most first.

use std::cmp::Reverse;

use serde::Serialize;
use tributary_engine::{ExecutionPlan, Solution};
use tributary_formats::{PlanOutput, TreeOutput};
use tributary_model::{Columns, OperatorKind, Routes};
use utoipa::ToSchema;

use super::Placed;

const BINS: usize = 40;

/// A node's part in a placement. In a query's, an aggregator is any node that works on what it receives.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    Idle,
    Source,
    Forwarder,
    Aggregator,
    Sink,
}

/// Sources by their latency. Bin i holds those from i to i + 1 times `bin_ms`.
#[derive(Clone, Serialize, ToSchema)]
pub(crate) struct Histogram {
    bin_ms: f64,
    counts: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct MapPoint {
    pub(crate) at: [f64; 2],
    pub(crate) role: Role,
    pub(crate) load: f64,
    pub(crate) latency_ms: f64,
    /// How many sources send through it.
    carries: u32,
}

pub(crate) struct MapIndex {
    /// By node.
    pub(crate) spots: Vec<MapPoint>,
    /// The sink, and then the nodes that carry the most sources.
    pub(crate) order: Vec<u32>,
    /// Sender, receiver and load, in the order of the senders.
    pub(crate) links: Vec<(u32, u32, f64)>,
    pub(crate) bounds: [f64; 4],
    pub(crate) histogram: Histogram,
}

/// The used links, and each source's latency.
type Survey = (Vec<(u32, u32, f64)>, Vec<f64>);

impl MapIndex {
    pub(crate) fn of(placed: &Placed) -> Self {
        let nodes = Columns::of(&placed.network.live.topology);
        let idle =
            MapPoint { at: [0.0; 2], role: Role::Idle, load: 0.0, latency_ms: 0.0, carries: 0 };
        let spot = |node| MapPoint { at: nodes.space.on_map(node), ..idle };
        let mut spots: Vec<MapPoint> = (0..nodes.ids.len()).map(spot).collect();
        let (mut links, latencies_ms) = match &placed.solution {
            Solution::Plan(plan) => survey_plan(plan, nodes, &mut spots),
            Solution::Tree(tree) => survey_tree(&tree.output(), nodes, &mut spots),
        };
        let rank = |spot: &MapPoint| Reverse((spot.role == Role::Sink, spot.carries));
        let ranks: Vec<_> = spots.iter().map(rank).collect();
        let mut order: Vec<u32> = (0..spots.len() as u32).collect();
        order.sort_by_key(|&node| ranks[node as usize]);
        links.sort_by_key(|link| ranks[link.0 as usize]);
        if !nodes.space.has_positions() {
            super::layout::in_rings(&mut spots, &links);
        }
        let nothing = [f64::MAX, f64::MAX, f64::MIN, f64::MIN];
        let bounds = spots.iter().fold(nothing, |[x0, y0, x1, y1], MapPoint { at: [x, y], .. }| {
            [x0.min(*x), y0.min(*y), x1.max(*x), y1.max(*y)]
        });
        Self { spots, order, links, bounds, histogram: Histogram::of(&latencies_ms) }
    }
}

fn survey_tree(judged: &TreeOutput, nodes: &Columns, spots: &mut [MapPoint]) -> Survey {
    let Some(routes) = Routes::of(judged.report) else { return Survey::default() };
    let (sink, mut latencies_ms) = (judged.tree.sink().index(), Vec::new());
    for (node, spot) in spots.iter_mut().enumerate() {
        let is_source = nodes.weight[node] > 0.0 && node != sink;
        (spot.load, spot.latency_ms) = (routes.received[node], routes.latency_ms[node]);
        spot.carries = is_source.into();
        spot.role = match (spot.load > 0.0, is_source) {
            _ if node == sink => Role::Sink,
            (true, _) if routes.forwards(node) => Role::Forwarder,
            (true, _) => Role::Aggregator,
            (false, true) => Role::Source,
            (false, false) => Role::Idle,
        };
        latencies_ms.extend(is_source.then_some(spot.latency_ms));
    }
    let links = judged.tree.links().iter();
    let mut links: Vec<_> =
        links.map(|it| (it.node.index() as u32, it.parent.index() as u32, it.load)).collect();
    links.sort_by_key(|link| Reverse(routes.depth[link.0 as usize]));
    for &(node, parent, _) in &links {
        let below = spots[node as usize].carries;
        spots[parent as usize].carries = spots[parent as usize].carries.saturating_add(below);
    }
    (links, latencies_ms)
}

fn survey_plan(plan: &ExecutionPlan, nodes: &Columns, spots: &mut [MapPoint]) -> Survey {
    let operators: Vec<_> = plan.operators().collect();
    let mut to_sink_ms = vec![f64::INFINITY; operators.len()];
    for (id, operator) in operators.iter().enumerate().rev() {
        if operator.kind == OperatorKind::Sink {
            to_sink_ms[id] = 0.0;
        }
        for input in operator.inputs.iter().map(|&input| input as usize) {
            let [from, to] = [operators[input].node.index(), operator.node.index()];
            let link_ms = if from == to { 0.0 } else { nodes.space.latency_ms(from, to) };
            to_sink_ms[input] = to_sink_ms[input].min(to_sink_ms[id] + link_ms);
        }
    }
    let (flows, mut carried, mut latencies_ms) =
        (PlanOutput::from(plan).flows, Vec::new(), Vec::new());
    for (operator, latency_ms) in operators.iter().zip(to_sink_ms) {
        let is_source = operator.kind == OperatorKind::Source;
        let below = operator.inputs.iter().map(|&input| carried[input as usize]);
        let carries = below.fold(u32::from(is_source), u32::saturating_add);
        carried.push(carries);
        latencies_ms.extend(is_source.then_some(latency_ms));
        let role = match operator.kind {
            OperatorKind::Sink => Role::Sink,
            OperatorKind::Forward => Role::Forwarder,
            _ if flows.received[operator.node.index()] > 0.0 => Role::Aggregator,
            _ => Role::Source,
        };
        let spot = &mut spots[operator.node.index()];
        (spot.role, spot.carries) = (spot.role.max(role), spot.carries.max(carries));
        spot.load = flows.received[operator.node.index()];
        spot.latency_ms = spot.latency_ms.max(latency_ms);
    }
    (flows.links.iter().map(|link| (link.from, link.to, link.rate)).collect(), latencies_ms)
}

impl Histogram {
    fn of(latencies_ms: &[f64]) -> Self {
        let slowest = latencies_ms.iter().copied().fold(0.0, f64::max);
        let bin_ms = if slowest > 0.0 { slowest / BINS as f64 } else { 1.0 };
        let mut counts = vec![0; BINS];
        latencies_ms.iter().for_each(|ms| counts[((ms / bin_ms) as usize).min(BINS - 1)] += 1);
        Self { bin_ms, counts }
    }
}
