//! Any kind of network as the planner sees it: a graph.

pub(crate) mod aggregation_tree;
pub(crate) mod budget;
pub(crate) mod cost;
pub(crate) mod overlay;
pub(crate) mod shortest_paths;
pub(crate) mod usage;

use std::sync::Arc;

use tributary_model::{Columns, Edge, Graph, Job, Limits, Link, Scenario, Tariff};
use tributary_network::measured::charge_ms;

pub(crate) use self::aggregation_tree::{AggregationTree, AggregationTrees};
pub(crate) use self::budget::Budget;
pub(crate) use self::cost::{Cost, TOLL_MS, Tolls};
pub(crate) use self::overlay::ALL_PAIRS;
pub(crate) use self::shortest_paths::ShortestPaths;
pub(crate) use self::usage::{Excess, Load, Usage};
use crate::NONE;

/// One step of a route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Hop {
    pub(crate) to: u32,
    /// `NONE` between two nodes of a complete network whose graph lacks the link.
    pub(crate) link: u32,
}

/// A scenario's network as a directed graph, with the limits of its nodes and links.
pub(crate) struct Network<'a> {
    pub(crate) scenario: &'a Scenario,
    pub(crate) nodes: &'a Columns,
    pub(crate) graph: Arc<Graph>,
    /// Whether every node can send to every other, so that the graph has only the promising links.
    pub(crate) is_complete: bool,
    /// The share of each capacity and bandwidth that may be used, with room for rounding.
    pub(crate) usable: f64,
    /// The nodes that a link arrives at. No route crosses the others, which are most of a fog network.
    pub(crate) core: Vec<u32>,
    /// Each node's position in `core`, or `NONE`.
    pub(crate) core_of: Vec<u32>,
    /// If the nodes have prices.
    pub(crate) tariff: Option<Tariff<'a>>,
    inner_links: Vec<u32>,
    first_inner_link: Vec<u32>,
}

impl<'a> Network<'a> {
    pub(crate) fn new(scenario: &'a Scenario, jobs: &[Job], limits: &Limits) -> Self {
        let nodes = Columns::of(&scenario.topology);
        let graph = nodes.space.graph.clone();
        let is_complete = graph.is_none();
        let graph = graph.unwrap_or_else(|| Arc::new(overlay::of(scenario, jobs, limits)));
        let all = 0..graph.node_count() as u32;
        let core: Vec<u32> = all.filter(|&node| !graph.arriving(node).is_empty()).collect();
        let mut core_of = vec![NONE; graph.node_count()];
        core.iter().enumerate().for_each(|(at, &node)| core_of[node as usize] = at as u32);
        let mut inner_links: Vec<u32> = core.iter().flat_map(|&node| graph.leaving(node)).collect();
        let receiver = |&link: &u32| core_of[graph.edges()[link as usize].to as usize];
        inner_links.sort_by_key(receiver);
        let first = |at| inner_links.partition_point(|link| receiver(link) < at) as u32;
        let first_inner_link = (0..=core.len() as u32).map(first).collect();
        let usable = (1.0 - limits.headroom) * (1.0 + 1e-9);
        Self {
            scenario,
            nodes,
            graph,
            is_complete,
            usable,
            core,
            core_of,
            tariff: Tariff::of(nodes).ok(),
            inner_links,
            first_inner_link,
        }
    }

    pub(crate) fn id(&self, node: u32) -> &'a str {
        self.nodes.ids.get(node as usize)
    }

    #[inline]
    pub(crate) fn edge(&self, link: u32) -> &Edge {
        &self.graph.edges()[link as usize]
    }

    #[inline]
    pub(crate) fn hops_from(&self, node: u32) -> impl ExactSizeIterator<Item = Hop> + '_ {
        self.graph.leaving(node).map(|link| Hop { to: self.edge(link).to, link })
    }

    /// The links that arrive at a node from the core.
    #[inline]
    pub(crate) fn inner_links_to(&self, node: u32) -> &[u32] {
        match self.core_of[node as usize] as usize {
            at if at == NONE as usize => &[],
            at => {
                let [first, end] = [at, at + 1].map(|at| self.first_inner_link[at] as usize);
                &self.inner_links[first..end]
            }
        }
    }

    /// What one pass over the core costs, in the planner's steps.
    pub(crate) fn pass_steps(&self) -> usize {
        4 * self.core.len() + self.inner_links.len()
    }

    /// The route straight from one node to another, if there is one.
    pub(crate) fn hop(&self, from: u32, to: u32) -> Option<Hop> {
        let is_usable = || self.nodes.space.link(from as usize, to as usize) != Link::Unusable;
        let link = self.graph.find(from, to).or((self.is_complete && is_usable()).then_some(NONE));
        link.map(|link| Hop { to, link })
    }

    #[inline]
    pub(crate) fn latency_ms(&self, from: u32, hop: Hop) -> f64 {
        match hop.link {
            NONE => planned_ms(self.nodes, from, hop.to),
            link => self.edge(link).latency_ms,
        }
    }

    #[inline]
    pub(crate) fn capacity(&self, node: u32) -> f64 {
        self.nodes.capacity[node as usize] * self.usable
    }

    /// In bytes per second.
    #[inline]
    pub(crate) fn bandwidth(&self, link: u32) -> f64 {
        if link == NONE { f64::INFINITY } else { self.edge(link).bytes_per_s() * self.usable }
    }
}

/// What planning charges between two nodes of a complete network; infinite if it is unusable.
pub(crate) fn planned_ms(nodes: &Columns, from: u32, to: u32) -> f64 {
    let link = nodes.space.link(from as usize, to as usize);
    charge_ms(link, nodes.space.measured.as_deref(), f64::INFINITY)
}
