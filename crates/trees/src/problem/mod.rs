//! A topology as strategies see it: flat columns, single precision, whole units of load.

mod measured;

use rayon::prelude::*;
use tributary_model::{
    Columns, Limits, Message, NodeId, Placed, Setting, Topology, Tree, TreeLink, message,
};
use tributary_network::points::{Points, gather};

/// In a list of parents: this node sends to nobody.
pub const NO_PARENT: u32 = u32::MAX;

/// A stream fits into room that is smaller by this share, so that 3 × 0.1 fits into 0.3.
pub(crate) const SLACK: f64 = 1e-9;
/// The warning of a repair that had to start over.
pub(crate) const PLACED_AFRESH: &str =
    "local moves found no room, so the tree was placed afresh, keeping the old links that fit";
/// No sum of streams exceeds this many units, so loads add up in 32 bits on any device.
const MAX_TOTAL_UNITS: f64 = (1u32 << 30) as f64;

/// The nodes, loads and limits for which a strategy builds one tree.
#[derive(Clone, Debug)]
pub struct TreeProblem {
    /// The root.
    pub sink: u32,
    /// Positions, with the sink at the origin.
    pub points: Points,
    /// Each node's latency straight to the sink; or its shortest path, when priced by measurements.
    pub to_sink: Vec<f32>,
    /// The units that a node sends when it is part of the tree; at least 1.
    pub send: Vec<u32>,
    /// The units that a node may receive; 0 if it may not aggregate. Below 2³¹.
    pub capacity: Vec<u32>,
    /// Whether a node has a stream of its own to deliver.
    pub is_source: Vec<bool>,
    /// The most links between a source and the sink.
    pub max_depth: u32,
    /// The most nodes that receive, the sink apart.
    pub max_aggregators: u32,
}

impl TreeProblem {
    /// A problem without limits beyond the nodes' own.
    pub fn new(topology: &Topology, sink: NodeId) -> Self {
        Self::within(topology, sink, &Limits::new())
    }

    /// Loads are exact when a power of ten makes all weights whole. Otherwise weights round up and
    /// capacities down, so that what fits here also fits the topology.
    pub(crate) fn within(topology: &Topology, sink: NodeId, limits: &Limits) -> Self {
        let (nodes, sink) = (Columns::of(topology), sink.index());
        let count = topology.node_count();
        let mut points = Points::centred(&nodes.space, sink);
        if limits.hop_cost_ms > 0.0 {
            // Half on the way in and half on the way out. Each source then pays half a hop too
            // many, which changes no comparison.
            points.height.resize(topology.node_count(), 0.0);
            points.height.iter_mut().for_each(|height| *height += 0.5 * limits.hop_cost_ms as f32);
            points.height[sink] = 0.0;
        }
        let scale = units_per_load(nodes, sink);
        let sends =
            |node| if node == sink { 1 } else { at_least(whole(nodes.sends(node) * scale)) };
        let send = column(count, sends);
        let total = send.iter().map(|&units| u64::from(units)).sum::<u64>() as f64;
        let capacity = |node| match node == sink || nodes.has_slot(node) {
            true => whole(nodes.capacity[node] * (1.0 - limits.headroom) * scale).min(total) as u32,
            false => 0,
        };
        let direct = |node| if node == sink { 0.0 } else { points.latency(node, sink) };
        Self {
            sink: sink as u32,
            to_sink: column(count, direct),
            points,
            send,
            capacity: column(count, capacity),
            is_source: column(count, |node| node != sink && nodes.weight[node] > 0.0),
            max_depth: limits.max_depth.unwrap_or(u32::MAX),
            max_aggregators: limits.max_aggregators.unwrap_or(u32::MAX),
        }
    }

    /// How many nodes there are.
    pub fn node_count(&self) -> usize {
        self.send.len()
    }

    /// How many coordinates a node has.
    pub fn dimensions(&self) -> usize {
        self.points.axes.len()
    }

    /// The same problem with node `order[i]` as node `i`.
    pub(crate) fn renumbered(&self, order: &[u32]) -> Self {
        let columns = || {
            (gather(&self.to_sink, order), gather(&self.send, order), gather(&self.capacity, order))
        };
        let (points, (to_sink, send, capacity)) =
            rayon::join(|| self.points.gather(order), columns);
        let sink = order.iter().position(|&node| node == self.sink).unwrap_or(0) as u32;
        let is_source = gather(&self.is_source, order);
        Self { sink, points, to_sink, send, capacity, is_source, ..*self }
    }

    /// Whether a tree keeps the limits on depth and aggregators.
    pub(crate) fn allows(&self, parents: &[u32]) -> bool {
        if (self.max_depth, self.max_aggregators) == (u32::MAX, u32::MAX) {
            return true;
        }
        // The most links from a source up to each node.
        let mut height = vec![0; parents.len()];
        for node in top_down(self.sink, parents).into_iter().rev().map(|node| node as usize) {
            if self.is_source[node] || height[node] > 0 {
                height[parents[node] as usize] =
                    (height[node] + 1).max(height[parents[node] as usize]);
            }
        }
        let depth = std::mem::take(&mut height[self.sink as usize]);
        depth <= self.max_depth
            && height.iter().filter(|&&links| links > 0).count() <= self.max_aggregators as usize
    }

    /// Each node's latency to the sink along a tree, given in [`top_down`] order.
    pub(crate) fn latencies(&self, order: &[u32], parents: &[u32]) -> Vec<f32> {
        let mut latency = vec![0.0; parents.len()];
        for &node in order {
            let (node, parent) = (node as usize, parents[node as usize] as usize);
            latency[node] = latency[parent] + self.points.latency(node, parent);
        }
        latency
    }

    /// The latency from every source to the sink along a tree.
    pub(crate) fn source_latencies(&self, parents: &[u32]) -> Vec<f32> {
        let latency = self.latencies(&top_down(self.sink, parents), parents);
        let of_sources = latency.into_iter().zip(&self.is_source).filter(|(_, source)| **source);
        of_sources.map(|(latency, _)| latency).collect()
    }
}

/// The nodes below the sink, level by level.
pub(crate) fn top_down(sink: u32, parents: &[u32]) -> Vec<u32> {
    let nobody = parents.len() as u32;
    let keys: Vec<u32> = parents.iter().map(|&parent| parent.min(nobody)).collect();
    let (children, start) = tributary_network::buckets::sort(&keys, parents.len() + 1);
    let below =
        |node: u32| &children[start[node as usize] as usize..start[node as usize + 1] as usize];
    let mut order = Vec::with_capacity(parents.len());
    order.extend_from_slice(below(sink));
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        order.extend_from_slice(below(node));
        next += 1;
    }
    order
}

/// The tree of these parents, less any relay that no source's stream passes through.
pub fn tree_of(topology: &Topology, sink: NodeId, parents: &[u32]) -> Tree {
    let nodes = Columns::of(topology);
    let mut carries: Vec<bool> = nodes.weight.iter().map(|&weight| weight > 0.0).collect();
    carries[sink.index()] = true;
    if carries.contains(&false) {
        for source in (0..parents.len()).filter(|&node| nodes.weight[node] > 0.0) {
            let mut node = parents[source];
            while node != NO_PARENT && !std::mem::replace(&mut carries[node as usize], true) {
                node = parents[node as usize];
            }
        }
    }
    let mut links = Vec::with_capacity(parents.len());
    for (node, &parent) in parents.iter().enumerate() {
        if carries[node] && parent != NO_PARENT {
            let (from, to) = (NodeId::new(node as u32), NodeId::new(parent));
            links.push(TreeLink::new(from, to, nodes.sends(node)));
        }
    }
    Tree::new(sink, links)
}

/// Each node's parent in a tree; for a split stream, that of its largest part.
pub(crate) fn largest_parents(tree: &Tree, nodes: usize) -> Vec<u32> {
    let mut parents = vec![NO_PARENT; nodes];
    for parts in tree.links().chunk_by(|a, b| a.node == b.node) {
        if let Some(largest) = parts.iter().max_by(|a, b| a.load.total_cmp(&b.load)) {
            parents[largest.node.index()] = largest.parent.index() as u32;
        }
    }
    parents
}

/// How many streams go to several parents.
pub(crate) fn split_streams(tree: &Tree) -> usize {
    tree.links().chunk_by(|a, b| a.node == b.node).filter(|parts| parts.len() > 1).count()
}

/// Each node's value, computed on all cores in loops that are plain enough to vectorise.
fn column<T: Clone + Default + Send>(nodes: usize, value: impl Fn(usize) -> T + Sync) -> Vec<T> {
    const CHUNK: usize = 1 << 14;
    let mut column = vec![T::default(); nodes];
    column.par_chunks_mut(CHUNK).enumerate().for_each(|(number, chunk)| {
        chunk.iter_mut().zip(number * CHUNK..).for_each(|(entry, node)| *entry = value(node));
    });
    column
}

/// Rounds up to one unit or more. `ceil` is a call on processors that the build must allow for.
#[inline]
fn at_least(units: f64) -> u32 {
    let down = units as u32;
    down.saturating_add((f64::from(down) < units).into()).max(1)
}

/// Removes the noise that scaling leaves on a whole number, as in 0.3 × 10.
#[inline]
fn whole(value: f64) -> f64 {
    let rounded = (value + 0.5) as i64 as f64;
    if (value - rounded).abs() <= 1e-12 * value { rounded } else { value }
}

fn units_per_load(nodes: &Columns, sink: usize) -> f64 {
    let sends =
        || (0..nodes.weight.len()).filter(|&node| node != sink).map(|node| nodes.sends(node));
    let fits = |scale: f64| {
        let is_whole = |value: f64| whole(value) == whole(value) as i64 as f64;
        // Most tables have one weight throughout, which then needs one test.
        let mut tested = f64::NAN;
        sends().all(|send| send == std::mem::replace(&mut tested, send) || is_whole(send * scale))
    };
    let finest = (MAX_TOTAL_UNITS / sends().sum::<f64>()).min(1e300);
    let mut decimal = (-15..=9).map(|power| 10f64.powi(power)).take_while(|&scale| scale <= finest);
    decimal.find(|&scale| fits(scale)).unwrap_or(finest)
}

/// The best tree that an exact search found.
#[derive(Clone, Debug)]
pub struct Solved {
    /// The tree.
    pub placed: Placed,
    /// Whether no tree of whole streams has a lower mean latency.
    pub proven: bool,
}

/// The warning of an exact search that has run out of time.
pub(crate) fn out_of_time() -> Message {
    message!(
        "the time limit is too short to prove the tree optimal ({} raises it)",
        Setting::TimeLimit
    )
}

#[cfg(test)]
mod tests {
    use tributary_model::Node;

    use super::*;

    fn units(weight: f64, capacity: f64) -> (u32, u32) {
        let node =
            |id: usize| Node::new(id.to_string()).at([0.0]).weight(weight).capacity(capacity);
        let problem = TreeProblem::new(&Topology::new((0..9).map(node)).unwrap(), NodeId::new(0));
        (problem.send[1], problem.capacity[1])
    }

    #[test]
    fn decimal_weights_stay_exact() {
        assert_eq!(units(0.1, 0.3), (1, 3));
        assert_eq!(units(5e9, 2.5e10), (5, 25));
    }

    #[test]
    fn other_weights_never_fit_more_than_they_should() {
        let (send, capacity) = units(std::f64::consts::PI, 3.0 * std::f64::consts::PI - 1e-5);
        assert_eq!(capacity / send, 2);
    }
}
