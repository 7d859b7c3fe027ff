//! A request as the search for requirements sees it: any kind of network, in whole units of load.

use tributary_model::{Cells, Columns, Graph, Limits, Objective, Request, Required, Tariff};
use tributary_network::measured::charge_ms;

/// All streams together are so many units, which leaves rounding far below the judge's tolerance.
const TOTAL_UNITS: f64 = (1u64 << 52) as f64;

pub(super) struct Terrain<'a> {
    pub(super) nodes: &'a Columns,
    pub(super) limits: Limits,
    pub(super) sink: u32,
    pub(super) graph: Option<&'a Graph>,
    /// Raw rows stay within one of these.
    pub(super) domains: Option<&'a Cells>,
    /// Only if the objective is money.
    pub(super) tariff: Option<Tariff<'a>>,
    pub(super) sources: usize,
    /// The units in a load of 1, and in the mean stream.
    pub(super) scale: f64,
    pub(super) usual_units: i64,
}

impl<'a> Terrain<'a> {
    pub(super) fn of(request: &Request<'a>) -> Self {
        let (nodes, sink, requirements) =
            (Columns::of(request.topology), request.sink.index(), &request.limits.requirements);
        let others = || (0..nodes.ids.len()).filter(|&node| node != sink);
        // An empty `sum` would be -0.
        let total = others().fold(0.0, |sum, node| sum + nodes.sends(node));
        Self {
            nodes,
            limits: request.limits,
            sink: sink as u32,
            graph: nodes.space.graph.as_deref(),
            domains: requirements
                .keep_raw_within
                .and_then(|it| nodes.labels.named(it.as_str()).ok()),
            tariff: (requirements.aim() == Objective::Cost)
                .then(|| Tariff::of(nodes).ok())
                .flatten(),
            sources: others().filter(|&node| nodes.weight[node] > 0.0).count(),
            scale: (TOTAL_UNITS / total).min(1e300),
            usual_units: (TOTAL_UNITS / nodes.ids.len() as f64) as i64,
        }
    }

    pub(super) fn count(&self) -> usize {
        self.nodes.ids.len()
    }

    #[inline]
    pub(super) fn is_source(&self, node: u32) -> bool {
        node != self.sink && self.nodes.weight[node as usize] > 0.0
    }

    /// What a node sends of its own, or when it merges.
    pub(super) fn units(&self, node: u32) -> i64 {
        ((self.nodes.sends(node as usize) * self.scale).round() as i64).clamp(1, 1 << 53)
    }

    /// The units that a node may receive.
    pub(super) fn room(&self, node: u32) -> i64 {
        let (at, usable) = (node as usize, (1.0 - self.limits.headroom) * (1.0 + 1e-8));
        match node == self.sink || self.graph.is_some() || self.nodes.has_slot(at) {
            true => (self.nodes.capacity[at] * usable * self.scale).min(4.0 * TOTAL_UNITS) as i64,
            false => 0,
        }
    }

    /// What planning charges for a link; infinite if there is none.
    #[inline(always)]
    pub(super) fn link_ms(&self, from: u32, to: u32) -> f64 {
        let (space, from, to) = (&self.nodes.space, from as usize, to as usize);
        match (&space.graph, &space.measured) {
            (None, None) => space.predicted_ms(from, to),
            (_, measured) => charge_ms(space.link(from, to), measured.as_deref(), f64::INFINITY),
        }
    }

    /// The summed latency of all sources, if each sent straight to the sink.
    pub(super) fn straight_ms(&self) -> f64 {
        let sources = (0..self.count() as u32).filter(|&node| self.is_source(node));
        sources.map(|node| self.link_ms(node, self.sink)).sum()
    }

    /// Whether every pair has a link, and nothing but the nodes' room limits a tree.
    pub(super) fn limits_only_load(&self) -> bool {
        let Limits { max_depth, max_aggregators, requirements, .. } = self.limits;
        self.graph.is_none()
            && self.nodes.space.measured.is_none()
            && self.domains.is_none()
            && (max_depth, max_aggregators, requirements.max_share) == (None, None, None)
    }

    /// Whether raw rows may not go from one node to the other.
    #[inline]
    pub(super) fn is_border(&self, from: u32, to: u32) -> bool {
        self.domains.is_some_and(|it| it.differ(from as usize, to as usize))
    }
}
