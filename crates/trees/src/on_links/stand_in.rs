//! Coordinates for a network of links, for the strategies that know nothing else.

use tributary_model::{Columns, Edge, Graph, MAX_LATENCY_MS, Space, Topology};

use super::net::Net;

/// As in the papers. Each takes two searches of the whole network.
const DIMENSIONS: usize = 2;

/// The same nodes, at coordinates whose distances follow the shortest routes in either direction.
/// A node that nothing can reach, or that has no route, has no slot there.
pub(super) fn stand_in(net: &Net) -> Topology {
    let can_host =
        |node| !net.is_leaf(node) && net.has_route(node) && net.nodes.has_slot(node as usize);
    let columns = Columns {
        ids: net.nodes.ids.clone(),
        space: Space { axes: fast_map(net), ..Space::default() },
        capacity: net.nodes.capacity.clone(),
        weight: net.nodes.weight.clone(),
        slots: net.all().map(|node| if can_host(node) { u32::MAX } else { 0 }).collect(),
        labels: net.nodes.labels.clone(),
    };
    columns.into_topology().expect("the nodes are a topology's, and the coordinates are in range")
}

/// FastMap (Faloutsos and Lin, 1995): an axis is the line between two landmarks that lie far
/// apart, by the distances that the earlier axes leave unexplained.
fn fast_map(net: &Net) -> Vec<Vec<f64>> {
    let both_ways = |edge: &Edge| [*edge, Edge { from: edge.to, to: edge.from, ..*edge }];
    let graph =
        Graph::new(net.graph.node_count(), net.graph.edges().iter().flat_map(both_ways).collect());
    let mut axes: Vec<Vec<f64>> = Vec::new();
    let mut reach = graph.latencies_to(net.sink);
    reach.iter_mut().for_each(|ms| *ms = if ms.is_finite() { ms.powi(2) } else { -1.0 });
    let is_joined: Vec<bool> = reach.iter().map(|&square| square >= 0.0).collect();
    for _ in 0..DIMENSIONS {
        let farthest = |squares: &[f64]| {
            let joined = net.all().filter(|&node| is_joined[node as usize]);
            let farthest =
                joined.max_by(|&a, &b| squares[a as usize].total_cmp(&squares[b as usize]));
            farthest.unwrap_or(net.sink)
        };
        let squares_from = |landmark: u32| -> Vec<f64> {
            let explained = |node: usize| {
                axes.iter().map(|axis| (axis[node] - axis[landmark as usize]).powi(2)).sum::<f64>()
            };
            let rest = |(node, ms): (usize, f64)| {
                if ms.is_finite() { (ms * ms - explained(node)).max(0.0) } else { 0.0 }
            };
            graph.latencies_to(landmark).into_iter().enumerate().map(rest).collect()
        };
        let from_a = squares_from(farthest(&reach));
        let b = farthest(&from_a);
        let (from_b, span) = (squares_from(b), from_a[b as usize]);
        // The law of cosines.
        let along = |(a, b): (&f64, &f64)| {
            if span > 0.0 { (a + span - b) / (2.0 * span.sqrt()) } else { 0.0 }
        };
        let axis = from_a.iter().zip(&from_b).map(along);
        let axis: Vec<f64> = axis.map(|x| x.clamp(-MAX_LATENCY_MS, MAX_LATENCY_MS)).collect();
        for (square, x) in reach.iter_mut().zip(&axis) {
            *square -= (x - axis[net.sink as usize]).powi(2);
        }
        axes.push(axis);
    }
    axes
}
