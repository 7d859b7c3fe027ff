//! The shortest paths between one node and all others, by one pass of Dijkstra's algorithm.
//!
//! One pass from where streams must go serves all their sources, and no path is ever listed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::cost::Cost;
use super::{Hop, NONE, Network};

/// The tree of shortest paths between a root and the network's core. A node outside the core
/// looks at its few links when asked.
pub(crate) struct ShortestPaths {
    pub(crate) root: u32,
    cost: Vec<Cost>,
    /// The order in which nodes were settled. Ranks fall along a route, so it has no cycle.
    rank: Vec<u32>,
    link: Vec<u32>,
    /// The nodes that have a route, by rank.
    pub(crate) settled: Vec<u32>,
}

impl ShortestPaths {
    /// The routes to `root`. `price` is nothing for a hop that is closed.
    pub(crate) fn toward(
        network: &Network,
        root: u32,
        price: impl Fn(u32, Hop) -> Option<Cost>,
    ) -> Self {
        let price = &price;
        Self::grow(network, root, |node| {
            network.inner_links_to(node).iter().filter_map(move |&link| {
                let from = network.edge(link).from;
                Some((from, link, price(from, Hop { to: node, link })?))
            })
        })
    }

    /// The routes to each of many roots, on all cores. Each link is priced only once.
    pub(crate) fn toward_each(
        network: &Network,
        roots: &[u32],
        price: impl Fn(u32, Hop) -> Cost,
    ) -> Vec<Self> {
        let (mut arcs, mut ends) = (Vec::new(), vec![0]);
        for &to in &network.core {
            let links =
                network.inner_links_to(to).iter().map(|&link| (network.edge(link).from, link));
            arcs.extend(links.map(|(from, link)| (from, link, price(from, Hop { to, link }))));
            ends.push(arcs.len());
        }
        let arriving = |node: u32| match network.core_of[node as usize] {
            NONE => [].iter().copied(),
            at => arcs[ends[at as usize]..ends[at as usize + 1]].iter().copied(),
        };
        roots.par_iter().map(|&root| Self::grow(network, root, arriving)).collect()
    }

    /// The routes from `root`.
    pub(crate) fn from(network: &Network, root: u32, price: impl Fn(u32, Hop) -> Cost) -> Self {
        let price = &price;
        Self::grow(network, root, |node| {
            network.hops_from(node).map(move |hop| (hop.to, hop.link, price(node, hop)))
        })
    }

    /// `neighbours` gives each with the link to it, and that link's cost.
    fn grow<I: Iterator<Item = (u32, u32, Cost)>>(
        network: &Network,
        root: u32,
        neighbours: impl Fn(u32) -> I,
    ) -> Self {
        let size = network.core.len();
        let (mut cost, mut rank) = (vec![Cost::INFINITE; size], vec![NONE; size]);
        let (mut link, mut settled) = (vec![NONE; size], Vec::new());
        let mut open = BinaryHeap::from([Reverse(u128::from(root))]);
        while let Some(Reverse(key)) = open.pop() {
            let (node, mut so_far) = (key as u32, Cost::default());
            let at = network.core_of[node as usize] as usize;
            match rank.get_mut(at) {
                Some(rank) if *rank != NONE => continue,
                Some(rank) if node == root => (*rank, cost[at]) = (0, so_far),
                Some(rank) => (*rank, so_far) = (settled.len() as u32, cost[at]),
                None => {}
            }
            settled.push(node);
            for (other, over, price) in neighbours(node) {
                let (at, through) = (network.core_of[other as usize] as usize, so_far + price);
                if through.key() < cost[at].key() && rank[at] == NONE {
                    (cost[at], link[at]) = (through, over);
                    // One number compares fastest, and the upper half of a tie is precise enough.
                    open.push(Reverse(through.key() >> 32 << 32 | u128::from(other)));
                }
            }
        }
        Self { root, cost, rank, link, settled }
    }

    /// Infinite for a node without a route, and for one outside the core.
    #[inline]
    pub(crate) fn cost(&self, network: &Network, node: u32) -> Cost {
        let in_core = || self.cost.get(network.core_of[node as usize] as usize).copied();
        if node == self.root { Cost::default() } else { in_core().unwrap_or(Cost::INFINITE) }
    }

    /// `NONE`, the highest, for a node without a route, and for one outside the core.
    #[inline]
    pub(crate) fn rank(&self, network: &Network, node: u32) -> u32 {
        let in_core = || self.rank.get(network.core_of[node as usize] as usize).copied();
        if node == self.root { 0 } else { in_core().unwrap_or(NONE) }
    }

    /// For paths toward the root, the next hop of a node of the core.
    #[inline]
    pub(crate) fn next(&self, network: &Network, node: u32) -> Option<Hop> {
        let link = *self.link.get(network.core_of[node as usize] as usize)?;
        (link != NONE).then(|| Hop { to: network.edge(link).to, link })
    }

    /// For paths toward the root, the cheapest hop downhill and the cost of the whole route over it.
    #[inline]
    pub(crate) fn best_hop(
        &self,
        network: &Network,
        node: u32,
        price: impl Fn(Hop) -> Option<Cost>,
    ) -> Option<(Hop, Cost)> {
        let rank = self.rank(network, node);
        let downhill = network.hops_from(node).filter(|hop| self.rank(network, hop.to) < rank);
        let priced =
            downhill.filter_map(|hop| Some((hop, price(hop)? + self.cost(network, hop.to))));
        priced.min_by_key(|(_, cost)| cost.key())
    }

    /// For paths toward the root, whether a node has a route.
    pub(crate) fn is_reached_by(&self, network: &Network, node: u32) -> bool {
        node == self.root || network.hops_from(node).any(|hop| self.rank(network, hop.to) != NONE)
    }
}
