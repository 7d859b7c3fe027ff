//! Grows a first tree from the sink outward. It reaches every source, but may overload nodes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::net::{NO_LINK, Net};

/// What to mind beside latency.
#[derive(Clone, Copy, Default)]
pub(super) struct Growth<'a> {
    /// By node: a usable link to keep if it leads to the sink, or [`NO_LINK`]. May be empty.
    pub(super) wanted: &'a [u32],
    /// Whether a full node is passed by. Leaves go to the best parent all the same, because which
    /// of them should give way is better decided once all are there.
    pub(super) minds_room: bool,
    /// Whether the limit on depth is kept.
    pub(super) minds_depth: bool,
}

/// How welcome a link is. One is taken only when none of an earlier kind is left.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Wanted,
    Free,
    Overloading,
    Unwanted,
    TooDeep,
}

/// Kind, the bits of the latency, depth and link.
type Offer = (Kind, u64, u32, u32);

impl Growth<'_> {
    /// Each node's link. Every source must have a route within the limit on depth.
    pub(super) fn grow(self, net: &Net) -> Vec<u32> {
        let count = net.graph.node_count();
        let (mut links, mut taken) = (vec![NO_LINK; count], vec![0i64; count]);
        let mut reached = vec![(0.0, 0); count];
        let tails = if self.minds_depth { tails(net) } else { Vec::new() };
        let offer = |link: u32, reached: &[(f64, u32)]| -> Offer {
            let edge = net.edge(link);
            let (from, (ms, depth)) = (edge.from as usize, reached[edge.to as usize]);
            let kind = match self.wanted.get(from).copied().unwrap_or(NO_LINK) {
                _ if tails.get(from).is_some_and(|tail| depth + tail >= net.max_depth) => {
                    Kind::TooDeep
                }
                NO_LINK => Kind::Free,
                wanted if wanted == link => Kind::Wanted,
                _ => Kind::Unwanted,
            };
            (kind, (ms + edge.latency_ms).to_bits(), depth + 1, link)
        };
        let (mut open, mut newest) = (BinaryHeap::new(), Some(net.sink));
        let is_open =
            |links: &[u32], node: u32| node != net.sink && links[node as usize] == NO_LINK;
        loop {
            for &link in newest.take().map_or(&[][..], |node| net.graph.arriving(node)) {
                let from = net.edge(link).from;
                if is_open(&links, from) && !net.is_leaf(from) && net.is_usable(link) {
                    open.push(Reverse(offer(link, &reached)));
                }
            }
            let Some(Reverse((kind, bits, depth, link))) = open.pop() else { break };
            let (node, parent) = (net.edge(link).from, net.edge(link).to as usize);
            if !is_open(&links, node) {
                continue;
            }
            let load = taken[parent].saturating_add(net.merged(node));
            if self.minds_room && kind == Kind::Free && load > net.room[parent] {
                open.push(Reverse((Kind::Overloading, bits, depth, link)));
                continue;
            }
            (links[node as usize], reached[node as usize]) = (link, (f64::from_bits(bits), depth));
            (taken[parent], newest) = (load, Some(node));
        }
        for leaf in net.sources().filter(|&node| net.is_leaf(node)) {
            let best = net.exits(leaf).map(|link| offer(link, &reached)).min();
            links[leaf as usize] = best.map_or(NO_LINK, |offer| offer.3);
        }
        links
    }
}

/// The links that each node leaves room for below itself: as many as the shallowest tree has there.
/// Its parent in that tree then always qualifies, so no source is left without one.
fn tails(net: &Net) -> Vec<u32> {
    let Some(shallowest) = &net.shallowest else { return Vec::new() };
    let mut tails = vec![0; shallowest.link.len()];
    for node in net.top_down(shallowest.link.iter().copied()).into_iter().rev() {
        let (at, parent) = (node as usize, net.parent(shallowest.link[node as usize]) as usize);
        if net.is_source(node) || tails[at] > 0 {
            tails[parent] = tails[parent].max(tails[at] + 1);
        }
    }
    tails
}
