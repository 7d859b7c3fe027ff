//! The problem in double precision, and the hops that a better tree could use.

use tributary_model::{Columns, Link, Request};

use crate::TreeProblem;
use crate::problem::SLACK;

/// One source's data on the link from one node to another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Hop {
    pub(super) source: usize,
    pub(super) from: usize,
    pub(super) to: usize,
}

/// The loads, limits and link costs from which the integer program is built.
pub(super) struct Network {
    pub(super) sink: usize,
    pub(super) sources: Vec<usize>,
    /// What each node sends, and what it may receive, in the topology's own numbers.
    pub(super) send: Vec<f64>,
    pub(super) room: Vec<f64>,
    pub(super) max_depth: Option<u32>,
    pub(super) max_aggregators: Option<u32>,
    /// What each link adds to the shortest path to the sink; infinite if the link cannot be.
    detour_ms: Vec<Vec<f64>>,
    /// The sum of the sources' shortest paths, which no tree beats.
    pub(super) shortest_ms: f64,
}

impl Network {
    pub(super) fn of(request: &Request) -> Self {
        let (nodes, limits) = (Columns::of(request.topology), request.limits);
        let problem = TreeProblem::within(request.topology, request.sink, &limits);
        let (all, sink) = (0..problem.node_count(), request.sink.index());
        let room = |node| match node == sink || nodes.has_slot(node) {
            true => nodes.capacity[node] * (1.0 - limits.headroom) * (1.0 + SLACK),
            false => 0.0,
        };
        let fits = |from, to| from != sink && from != to && nodes.sends(from) <= room(to);
        let is_usable = |from, to| fits(from, to) && nodes.space.link(from, to) != Link::Unusable;
        let hop_ms = |to| if to == sink { 0.0 } else { limits.hop_cost_ms };
        let latency = |from, to| match is_usable(from, to) {
            true => nodes.space.latency_ms(from, to) + hop_ms(to),
            false => f64::INFINITY,
        };
        let pairs = all.clone().flat_map(|from| all.clone().map(move |to| (from, to)));
        let links: Vec<_> = pairs.map(|(from, to)| (to, from, latency(from, to))).collect();
        let onward = distances(all.len(), sink, &links);
        let detour = |from: usize, to: usize| match latency(from, to) + onward[to] {
            via if via.is_finite() => (via - onward[from]).max(0.0),
            _ => f64::INFINITY,
        };
        let detours = |from| all.clone().map(|to| detour(from, to)).collect();
        let sources: Vec<usize> = all.clone().filter(|&node| problem.is_source[node]).collect();
        Self {
            sink,
            shortest_ms: sources.iter().map(|&source| onward[source]).sum(),
            sources,
            send: all.clone().map(|node| nodes.sends(node)).collect(),
            room: all.clone().map(room).collect(),
            max_depth: limits.max_depth,
            max_aggregators: limits.max_aggregators,
            detour_ms: all.clone().map(detours).collect(),
        }
    }

    pub(super) fn detour_ms(&self, hop: Hop) -> f64 {
        self.detour_ms[hop.from][hop.to]
    }

    /// The hops of a valid tree.
    pub(super) fn hops_of<'a>(&'a self, parents: &'a [u32]) -> impl Iterator<Item = Hop> + 'a {
        self.sources.iter().flat_map(move |&source| {
            let hop = move |from| {
                (from != self.sink).then(|| Hop { source, from, to: parents[from] as usize })
            };
            std::iter::successors(hop(source), move |last| hop(last.to))
        })
    }

    /// By how much a valid tree's summed latency exceeds `shortest_ms`.
    pub(super) fn excess_ms(&self, parents: &[u32]) -> f64 {
        self.hops_of(parents).map(|hop| self.detour_ms(hop)).sum()
    }

    /// Every hop of every route within the depth limit, in order.
    pub(super) fn all_hops(&self) -> Vec<Hop> {
        let all = 0..self.send.len();
        let links = all.clone().flat_map(|from| all.clone().map(move |to| (from, to)));
        let of = |&source: &usize| links.clone().map(move |(from, to)| Hop { source, from, to });
        let hops = self.sources.iter().flat_map(of);
        let possible = |hop: &Hop| hop.to != hop.source && self.detour_ms(*hop).is_finite();
        let most = self.max_depth.map_or(f64::MAX, f64::from);
        self.on_routes_within(&hops.filter(possible).collect::<Vec<_>>(), |_| 1.0, most)
    }

    /// The hops on some route, from their source to the sink, whose prices sum to at most `budget`.
    pub(super) fn on_routes_within(
        &self,
        hops: &[Hop],
        price: impl Fn(Hop) -> f64,
        budget: f64,
    ) -> Vec<Hop> {
        let mut kept = Vec::new();
        for hops in hops.chunk_by(|a, b| a.source == b.source) {
            let forward: Vec<_> = hops.iter().map(|&hop| (hop.from, hop.to, price(hop))).collect();
            let backward: Vec<_> = forward.iter().map(|&(from, to, at)| (to, from, at)).collect();
            let before = distances(self.send.len(), hops[0].source, &forward);
            let after = distances(self.send.len(), self.sink, &backward);
            let total = |hop: Hop| before[hop.from] + price(hop) + after[hop.to];
            kept.extend(hops.iter().filter(|&&hop| total(hop) <= budget));
        }
        kept
    }
}

/// Bellman and Ford's shortest paths from `start`, over links whose lengths are not negative.
fn distances(count: usize, start: usize, links: &[(usize, usize, f64)]) -> Vec<f64> {
    let mut distance = vec![f64::INFINITY; count];
    distance[start] = 0.0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &(from, to, length) in links {
            if distance[from] + length < distance[to] {
                (distance[to], changed) = (distance[from] + length, true);
            }
        }
    }
    distance
}
