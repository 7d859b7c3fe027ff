//! Lays a tree that was planned on coordinates onto real links.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::net::{NO_LINK, Net};
use crate::problem::top_down;

/// The links that all searches for children may look at together, and the fewest for one child.
const BUDGET: (usize, usize) = (4_000_000, 16);

/// Each node's link, from the top down: a node follows its shortest route to its parent until that
/// meets the tree. One that has no such route nearby heads for the sink.
pub(super) fn lay(net: &Net, parents: &[u32]) -> Vec<u32> {
    let mut links = vec![NO_LINK; parents.len()];
    let per_child = (BUDGET.0 / parents.len()).max(BUDGET.1);
    let order = top_down(net.sink, parents);
    for children in order.chunk_by(|&a, &b| parents[a as usize] == parents[b as usize]) {
        let parent = parents[children[0] as usize];
        let is_searched = parent != net.sink && net.has_route(parent);
        let routes =
            is_searched.then(|| routes_to(net, parent, parents, children.len(), per_child));
        for &child in children.iter().filter(|&&child| net.has_route(child)) {
            let routes = routes.as_ref().filter(|routes| routes.contains_key(&child));
            let mut node = child;
            while node != net.sink && links[node as usize] == NO_LINK {
                links[node as usize] =
                    routes.map_or(net.shortest.link[node as usize], |it| it[&node]);
                node = net.parent(links[node as usize]);
            }
        }
    }
    links
}

/// The first link of the shortest route to `target`, for the nodes up to its farthest child.
fn routes_to(
    net: &Net,
    target: u32,
    parents: &[u32],
    mut children: usize,
    per_child: usize,
) -> HashMap<u32, u32> {
    let (mut routes, mut left) = (HashMap::default(), children * per_child);
    let mut open = BinaryHeap::from([Reverse((0, target, NO_LINK))]);
    while let Some(Reverse((bits, node, link))) = open.pop().filter(|_| children > 0) {
        if node == net.sink || routes.contains_key(&node) {
            continue;
        }
        routes.insert(node, link);
        children -= usize::from(parents[node as usize] == target);
        let arriving = net.graph.arriving(node);
        if !net.is_leaf(node) && (left > 0 || node == target) {
            left = left.saturating_sub(arriving.len());
            let through = |&link: &u32| {
                let edge = net.edge(link);
                Reverse(((f64::from_bits(bits) + edge.latency_ms).to_bits(), edge.from, link))
            };
            open.extend(arriving.iter().map(through));
        }
    }
    routes
}
