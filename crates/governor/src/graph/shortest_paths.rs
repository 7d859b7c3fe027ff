//! The shortest paths between one node and all others, by one pass of Dijkstra's algorithm.
//!
//! One pass from where streams must go serves all their sources, and no path is ever listed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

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
        Self::grow(network, root, |node, reach| {
            for &link in network.inner_links_to(node) {
                let from = network.edge(link).from;
                let Some(cost) = price(from, Hop { to: node, link }) else { continue };
                reach(from, link, cost);
            }
        })
    }

    /// The routes from `root`.
    pub(crate) fn from(network: &Network, root: u32, price: impl Fn(u32, Hop) -> Cost) -> Self {
        Self::grow(network, root, |node, reach| {
            network.hops_from(node).for_each(|hop| reach(hop.to, hop.link, price(node, hop)));
        })
    }

    fn grow(
        network: &Network,
        root: u32,
        neighbours: impl Fn(u32, &mut dyn FnMut(u32, u32, Cost)),
    ) -> Self {
        let size = network.core.len();
        let (mut cost, mut rank) = (vec![Cost::INFINITE; size], vec![NONE; size]);
        let (mut link, mut settled) = (vec![NONE; size], Vec::new());
        let mut open = BinaryHeap::from([Reverse(((0, 0), root))]);
        while let Some(Reverse(((main, tie), node))) = open.pop() {
            let so_far = Cost { main: f64::from_bits(main), tie: f64::from_bits(tie) };
            let at = network.core_of[node as usize] as usize;
            match rank.get_mut(at) {
                Some(rank) if *rank != NONE => continue,
                Some(rank) => (*rank, cost[at]) = (settled.len() as u32, so_far),
                None => {}
            }
            settled.push(node);
            neighbours(node, &mut |other, over, price| {
                let (at, through) = (network.core_of[other as usize] as usize, so_far + price);
                if rank[at] == NONE && through < cost[at] {
                    (cost[at], link[at]) = (through, over);
                    open.push(Reverse((through.key(), other)));
                }
            });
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
