//! The links worth considering in a network of coordinates or measurements, where all pairs have one.

use rayon::prelude::*;
use tributary_model::query::Operation;
use tributary_model::{Columns, Edge, Graph, Job, Limits, Pin, Scenario};
use tributary_network::kd_tree::KdTree;
use tributary_network::points::Points;

use super::planned_ms;

/// Up to here all pairs are considered. Measurements have shortcuts, so more are worth it there.
pub(crate) const ALL_PAIRS: usize = 64;
const ALL_MEASURED_PAIRS: usize = 500;
/// The hosts near a source that lacks slots, near a sink that lacks room, or of a pinned tier.
const HOSTS: usize = 4;

/// Sources reach their job's *hubs*, straight or through a host nearby. The hubs are the sink, the
/// nodes that the job is pinned to, and where the sink has limits, roomy hosts near it.
pub(crate) fn of(scenario: &Scenario, jobs: &[Job], limits: &Limits) -> Graph {
    let nodes = Columns::of(&scenario.topology);
    let count = nodes.ids.len() as u32;
    let all_pairs = if nodes.space.measured.is_some() { ALL_MEASURED_PAIRS } else { ALL_PAIRS };
    let mut pairs: Vec<(u32, u32)> = match count as usize <= all_pairs {
        true => (0..count).flat_map(|from| (0..count).map(move |to| (from, to))).collect(),
        false => promising(scenario, nodes, jobs, limits),
    };
    pairs.par_sort_unstable();
    pairs.dedup();
    let edge = |(from, to): (u32, u32)| {
        let latency_ms = if from == to { f64::INFINITY } else { planned_ms(nodes, from, to) };
        Edge { from, to, latency_ms, bandwidth_mbps: f64::INFINITY }
    };
    let edges = pairs.into_par_iter().map(edge).filter(|edge| edge.latency_ms.is_finite());
    Graph::new(count as usize, edges.collect())
}

fn promising(
    scenario: &Scenario,
    nodes: &Columns,
    jobs: &[Job],
    limits: &Limits,
) -> Vec<(u32, u32)> {
    let slots = |node: u32| nodes.slots.get(node as usize).copied().unwrap_or(u32::MAX);
    let is_host = |&node: &u32| slots(node) > 0 && nodes.capacity[node as usize] > 0.0;
    let hosts: Vec<u32> = (0..nodes.ids.len() as u32).filter(is_host).collect();
    let points = Points::centred(&nodes.space, 0);
    let index = std::cell::LazyCell::new(|| {
        let mut index = KdTree::new(&points, hosts.iter().copied());
        hosts.iter().for_each(|&host| index.set_room(host, nodes.capacity[host as usize]));
        index
    });
    let all_steps: usize = jobs.iter().map(|job| job.query.steps.len() - 2).sum();
    let mut pairs = Vec::new();
    for job in jobs {
        let (sink, steps) = (job.sink.index() as u32, &job.query.steps);
        let mut hubs = vec![sink];
        let mut add_near_sink = |allows: &dyn Fn(u32) -> bool| {
            let ms = |&host: &u32| (planned_ms(nodes, host, sink).to_bits(), host);
            let mut near: Vec<_> = hosts.iter().filter(|&&host| allows(host)).map(ms).collect();
            near.sort_unstable();
            hubs.extend(near.iter().take(HOSTS).map(|it| it.1));
        };
        let most_rate = steps.iter().map(|step| step.rate).fold(0.0, f64::max);
        let is_roomy = |node: u32| nodes.capacity[node as usize] >= most_rate;
        if (slots(sink) as usize) < all_steps || !is_roomy(sink) {
            add_near_sink(&is_roomy);
            add_near_sink(&|_| true);
        }
        let column = job.required(limits).ok().and_then(|it| it.keep_raw_within);
        if let Some(domains) = column.and_then(|it| nodes.labels.named(it.as_str()).ok()) {
            let streams = job
                .query
                .sources()
                .filter_map(|(_, stream)| scenario.streams[stream].sources.first());
            for first in streams {
                add_near_sink(&|host| {
                    is_roomy(host) && !domains.differ(host as usize, first.node.index())
                });
            }
        }
        for pin in job.pins.iter().flatten() {
            add_near_sink(&|host| pin.allows(&scenario.tiers, host as usize));
        }
        hubs.extend(job.pins.iter().filter_map(|pin| match pin {
            Some(Pin::Node(node)) => Some(node.index() as u32),
            _ => None,
        }));
        hubs.sort_unstable();
        hubs.dedup();
        let mut senders = hubs.clone();
        for step in steps {
            let Operation::Source(stream) = step.operation else { continue };
            for source in &scenario.streams[stream].sources {
                let node = source.node.index() as u32;
                senders.push(node);
                if (slots(node) as usize) < steps.len() - 2 || nodes.space.measured.is_some() {
                    for host in index.nearest(node, source.rate.max(f64::MIN_POSITIVE), HOSTS) {
                        pairs.push((node, host));
                        senders.push(host);
                    }
                }
            }
        }
        senders.sort_unstable();
        senders.dedup();
        pairs.extend(senders.iter().flat_map(|&from| hubs.iter().map(move |&hub| (from, hub))));
    }
    pairs
}
