//! A network of one-way links, in which data crosses other nodes to get anywhere.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::NodeId;

/// The most one-way links in a topology.
pub const MAX_EDGES: usize = 200_000_000;

/// Turns a bandwidth into the unit of a plan's traffic.
pub const BYTES_PER_MEGABIT: f64 = 125_000.0;

/// A one-way link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// The sender.
    pub from: u32,
    /// The receiver.
    pub to: u32,
    /// Finite, and not negative.
    pub latency_ms: f64,
    /// Infinite when unlimited.
    pub bandwidth_mbps: f64,
}

/// A one-way link of a topology.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NetworkLink {
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// How long data takes.
    pub latency_ms: f64,
    /// Infinite when it has no limit.
    pub bandwidth_mbps: f64,
}

impl NetworkLink {
    pub(crate) fn of(&Edge { from, to, latency_ms, bandwidth_mbps }: &Edge) -> Self {
        Self { from: NodeId::new(from), to: NodeId::new(to), latency_ms, bandwidth_mbps }
    }
}

impl Edge {
    /// The bandwidth in the unit of a plan's traffic.
    #[inline]
    pub fn bytes_per_s(&self) -> f64 {
        self.bandwidth_mbps * BYTES_PER_MEGABIT
    }
}

/// Links, numbered in the order of their senders and then their receivers.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    edges: Vec<Edge>,
    first_leaving: Vec<u32>,
    arriving: Vec<u32>,
    first_arriving: Vec<u32>,
}

impl Graph {
    /// Every end must be below `nodes`, and there may be [`MAX_EDGES`]. A link from a node to itself
    /// is dropped. Parallel links become one, with their summed bandwidth and their highest latency.
    pub fn new(nodes: usize, mut edges: Vec<Edge>) -> Self {
        edges.retain(|edge| edge.from != edge.to);
        edges.sort_by_key(|edge| (edge.from, edge.to));
        edges.dedup_by(|next, kept| {
            let is_parallel = (next.from, next.to) == (kept.from, kept.to);
            if is_parallel {
                kept.latency_ms = kept.latency_ms.max(next.latency_ms);
                kept.bandwidth_mbps += next.bandwidth_mbps;
            }
            is_parallel
        });
        let starts = |end: fn(&Edge) -> u32| {
            let mut starts = vec![0; nodes + 1];
            edges.iter().for_each(|edge| starts[end(edge) as usize + 1] += 1);
            (0..nodes).for_each(|node| starts[node + 1] += starts[node]);
            starts
        };
        let (first_leaving, first_arriving) = (starts(|edge| edge.from), starts(|edge| edge.to));
        let (mut arriving, mut free) = (vec![0; edges.len()], first_arriving.clone());
        for (number, edge) in edges.iter().enumerate() {
            arriving[free[edge.to as usize] as usize] = number as u32;
            free[edge.to as usize] += 1;
        }
        Self { edges, first_leaving, arriving, first_arriving }
    }

    /// How many nodes there are, linked or not.
    pub fn node_count(&self) -> usize {
        self.first_leaving.len() - 1
    }

    /// Every link, by its number.
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// The numbers of the links that leave a node.
    #[inline]
    pub fn leaving(&self, node: u32) -> Range<u32> {
        self.first_leaving[node as usize]..self.first_leaving[node as usize + 1]
    }

    /// The numbers of the links that arrive at a node.
    #[inline]
    pub fn arriving(&self, node: u32) -> &[u32] {
        let [first, end] = [node, node + 1].map(|at| self.first_arriving[at as usize] as usize);
        &self.arriving[first..end]
    }

    /// The number of the link from one node to another.
    #[inline]
    pub fn find(&self, from: u32, to: u32) -> Option<u32> {
        let Range { start, end } = self.leaving(from);
        let leaving = &self.edges[start as usize..end as usize];
        leaving.binary_search_by_key(&to, |edge| edge.to).ok().map(|at| start + at as u32)
    }

    /// Each node's latency along its shortest route to `target`; infinite if it has none.
    pub fn latencies_to(&self, target: u32) -> Vec<f64> {
        self.search(target, |_| {})
    }

    /// The next node on each node's shortest route to `target`, if it has one.
    pub fn next_hops(&self, target: u32) -> Vec<Option<u32>> {
        let mut next = vec![None; self.node_count()];
        self.search(target, |edge| next[edge.from as usize] = Some(edge.to));
        next
    }

    /// Dijkstra's search, which tells of each link that makes a route shorter.
    fn search(&self, target: u32, mut on_shorter: impl FnMut(&Edge)) -> Vec<f64> {
        let mut latency_ms = vec![f64::INFINITY; self.node_count()];
        latency_ms[target as usize] = 0.0;
        // The bits of a float that is not negative sort as it does.
        let mut open = BinaryHeap::from([Reverse((0, target))]);
        while let Some(Reverse((bits, node))) = open.pop() {
            if f64::from_bits(bits) > latency_ms[node as usize] {
                continue;
            }
            for edge in self.arriving(node).iter().map(|&number| &self.edges[number as usize]) {
                let through = f64::from_bits(bits) + edge.latency_ms;
                if through < latency_ms[edge.from as usize] {
                    latency_ms[edge.from as usize] = through;
                    on_shorter(edge);
                    if !self.arriving(edge.from).is_empty() {
                        open.push(Reverse((through.to_bits(), edge.from)));
                    }
                }
            }
        }
        latency_ms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parallel_links_merge_and_routes_follow_the_arrows() {
        let edge = |from, to, latency_ms| Edge { from, to, latency_ms, bandwidth_mbps: 2.0 };
        let edges = [(2, 1, 1.0), (2, 0, 9.0), (1, 0, 2.0), (1, 0, 3.0), (1, 1, 0.0), (0, 3, 1.0)];
        let graph = Graph::new(4, edges.map(|(from, to, ms)| edge(from, to, ms)).to_vec());
        assert_eq!(graph.latencies_to(0), [0.0, 3.0, 4.0, f64::INFINITY]);
        assert_eq!(graph.edges()[graph.find(1, 0).unwrap() as usize].bandwidth_mbps, 4.0);
        assert_eq!((graph.find(0, 1), graph.find(1, 1)), (None, None));
    }
}
