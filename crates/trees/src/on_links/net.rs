//! A request on links as the searches see it: whole units of load, and each link's detour.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tributary_model::{Columns, Edge, Graph, Request};

use crate::NO_PARENT;
use crate::problem::{SLACK, top_down};

/// In a list of links by their senders: this node sends to nobody.
pub(super) const NO_LINK: u32 = u32::MAX;

/// A network of links, with one request's loads, limits and shortest routes.
pub(super) struct Net<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) nodes: &'a Columns,
    pub(super) graph: &'a Graph,
    pub(super) sink: u32,
    /// The units in a load of 1. All weights together have at most 2⁶¹.
    pub(super) scale: f64,
    /// Each node's own stream, rounded up; none for the sink.
    pub(super) own: Vec<i64>,
    /// What each node may receive, rounded down.
    pub(super) room: Vec<i64>,
    /// The routes of least latency through nodes that have room.
    pub(super) shortest: Routes,
    /// The same for the fewest links, if the depth is limited.
    pub(super) shallowest: Option<Routes>,
    pub(super) max_depth: u32,
    pub(super) max_aggregators: u32,
    pub(super) hop_cost_ms: f64,
}

/// Each node's route to the sink.
#[derive(Default)]
pub(super) struct Routes {
    /// The first link.
    pub(super) link: Vec<u32>,
    /// Infinite if there is none.
    pub(super) latency_ms: Vec<f64>,
    pub(super) depth: Vec<u32>,
}

impl<'a> Net<'a> {
    /// The request with all its limits.
    pub(super) fn within(request: &'a Request<'a>, graph: &'a Graph) -> Self {
        let (mut net, limits) = (Self::without_routes(request, graph), request.limits);
        let units = (1.0 - limits.headroom) * (1.0 + SLACK) * net.scale;
        net.room = net.nodes.capacity.iter().map(|capacity| (capacity * units) as i64).collect();
        net.max_depth = limits.max_depth.unwrap_or(u32::MAX);
        net.max_aggregators = limits.max_aggregators.unwrap_or(u32::MAX);
        net.shortest = net.ways(false);
        net.shallowest = limits.max_depth.map(|_| net.ways(true));
        net
    }

    /// The request as the strategies that ignore limits see it. Merging still takes a slot.
    pub(super) fn unlimited(request: &'a Request<'a>, graph: &'a Graph) -> Self {
        let mut net = Self::without_routes(request, graph);
        net.room = vec![i64::MAX; graph.node_count()];
        net.shortest = net.ways(false);
        net
    }

    fn without_routes(request: &'a Request<'a>, graph: &'a Graph) -> Self {
        let (nodes, sink) = (Columns::of(request.topology), request.sink.index());
        let weight = |node| if node == sink { 0.0 } else { nodes.weight[node] };
        let total: f64 = (0..graph.node_count()).map(weight).sum();
        // A power of two keeps whole weights exact.
        let scale = (61.0 - total.log2()).floor().min(1000.0).exp2();
        Self {
            request,
            nodes,
            graph,
            sink: sink as u32,
            scale,
            own: (0..graph.node_count()).map(|node| (weight(node) * scale).ceil() as i64).collect(),
            room: Vec::new(),
            shortest: Routes::default(),
            shallowest: None,
            max_depth: u32::MAX,
            max_aggregators: u32::MAX,
            hop_cost_ms: request.limits.hop_cost_ms,
        }
    }

    pub(super) fn all(&self) -> std::ops::Range<u32> {
        0..self.own.len() as u32
    }

    pub(super) fn sources(&self) -> impl Iterator<Item = u32> + Clone {
        self.all().filter(|&node| self.is_source(node))
    }

    pub(super) fn id(&self, node: u32) -> &'a str {
        self.nodes.ids.get(node as usize)
    }

    #[inline]
    pub(super) fn edge(&self, link: u32) -> &'a Edge {
        &self.graph.edges()[link as usize]
    }

    /// The receiver of a link, which may be [`NO_LINK`].
    #[inline]
    pub(super) fn parent(&self, link: u32) -> u32 {
        self.graph.edges().get(link as usize).map_or(NO_PARENT, |edge| edge.to)
    }

    #[inline]
    pub(super) fn is_source(&self, node: u32) -> bool {
        self.own[node as usize] > 0
    }

    /// Whether nothing can arrive at a node.
    #[inline]
    pub(super) fn is_leaf(&self, node: u32) -> bool {
        self.room[node as usize] == 0 || self.graph.arriving(node).is_empty()
    }

    pub(super) fn has_route(&self, node: u32) -> bool {
        self.shortest.latency_ms[node as usize].is_finite()
    }

    /// Whether a node has a slot, and room for so much that merging would lessen its load.
    pub(super) fn may_merge(&self, node: u32) -> bool {
        let gains = self.room[node as usize] > self.merged(node) - self.own[node as usize];
        gains && node != self.sink && self.max_aggregators > 0 && self.nodes.has_slot(node as usize)
    }

    /// Whether merging has a price. If not, a node merges wherever that lessens its load.
    pub(super) fn merging_costs(&self) -> bool {
        self.hop_cost_ms > 0.0 || self.max_aggregators != u32::MAX
    }

    /// What a node sends if it merges.
    #[inline]
    pub(super) fn merged(&self, node: u32) -> i64 {
        if self.is_source(node) { self.own[node as usize] } else { self.scale.ceil() as i64 }
    }

    /// Whether a link can be part of a route to the sink.
    #[inline]
    pub(super) fn is_usable(&self, link: u32) -> bool {
        let Edge { from, to, .. } = *self.edge(link);
        from != self.sink && self.room[to as usize] > 0 && self.has_route(to)
    }

    /// The usable links that leave a node.
    pub(super) fn exits(&self, node: u32) -> impl Iterator<Item = u32> + Clone {
        self.graph.leaving(node).filter(|&link| self.is_usable(link))
    }

    /// What a stream loses against its shortest route by taking a usable link.
    #[inline]
    pub(super) fn detour_ms(&self, link: u32) -> f64 {
        let (edge, onward_ms) = (self.edge(link), &self.shortest.latency_ms);
        onward_ms[edge.to as usize] + edge.latency_ms - onward_ms[edge.from as usize]
    }

    /// The nodes that these links lead to the sink, each after its parent.
    pub(super) fn top_down(&self, links: impl Iterator<Item = u32>) -> Vec<u32> {
        top_down(self.sink, &links.map(|link| self.parent(link)).collect::<Vec<_>>())
    }

    /// Dijkstra's algorithm, by latency and then by links, or the other way round.
    fn ways(&self, fewest_links: bool) -> Routes {
        let count = self.graph.node_count();
        let (link, depth) = (vec![NO_LINK; count], vec![u32::MAX; count]);
        let mut ways = Routes { link, latency_ms: vec![f64::INFINITY; count], depth };
        (ways.latency_ms[self.sink as usize], ways.depth[self.sink as usize]) = (0.0, 0);
        // The bits of a float that is not negative sort as it does.
        let key = |ms: f64, depth: u32| (if fewest_links { depth } else { 0 }, ms.to_bits(), depth);
        let mut open = BinaryHeap::from([Reverse((key(0.0, 0), self.sink))]);
        while let Some(Reverse((found, node))) = open.pop() {
            let (ms, depth) = (ways.latency_ms[node as usize], ways.depth[node as usize]);
            if found != key(ms, depth) || self.is_leaf(node) {
                continue;
            }
            for &link in self.graph.arriving(node) {
                let (from, through_ms) = (self.edge(link).from, ms + self.edge(link).latency_ms);
                let (at, through) = (from as usize, key(through_ms, depth + 1));
                if through < key(ways.latency_ms[at], ways.depth[at]) {
                    (ways.link[at], ways.latency_ms[at], ways.depth[at]) =
                        (link, through_ms, depth + 1);
                    open.extend((!self.is_leaf(from)).then_some(Reverse((through, from))));
                }
            }
        }
        ways
    }
}

/// A load to so many digits, which hides the slack on the capacities that it was worked out from.
pub(super) fn rounded(load: f64, digits: usize) -> f64 {
    format!("{load:.*e}", digits - 1).parse().unwrap_or(load)
}
