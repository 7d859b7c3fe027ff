//! Follows every stream to the sink.

use rayon::prelude::*;

use super::{Findings, ViolationKind};
use crate::{Columns, Tree, TreeLink};

/// Each node's place in a tree.
#[derive(Clone, Debug)]
pub struct Routes {
    /// Latency to the sink along the slowest route; 0 for the sink and for idle nodes.
    pub latency_ms: Vec<f64>,
    /// Links to the sink along the longest route; 0 for the sink and for idle nodes.
    pub depth: Vec<u32>,
    /// The load that each node receives.
    pub received: Vec<f64>,
    /// On links: whether each node forwards. Empty on other networks.
    forwards: Vec<bool>,
    /// The positions of the links that leave receivers, each after those above it.
    pub(super) order: Vec<u32>,
    pub(super) network_use: f64,
}

impl Routes {
    /// Whether a node passes on what it receives without merging it.
    #[inline]
    pub fn forwards(&self, node: usize) -> bool {
        self.forwards.get(node) == Some(&true)
    }
}

/// On links, whether each node forwards, told by its loads. Empty on other networks.
pub(super) fn forwarders(nodes: &Columns, tree: &Tree) -> Vec<bool> {
    if nodes.space.graph.is_none() {
        return Vec::new();
    }
    let mut loads = vec![[0.0; 2]; nodes.ids.len()];
    for link in tree.links() {
        loads[link.parent.index()][0] += link.load;
        loads[link.node.index()][1] += link.load;
    }
    let forwards = |(node, [received, sent]): (usize, [f64; 2])| {
        node != tree.sink().index() && nodes.forwards(node, received, sent)
    };
    loads.into_iter().enumerate().map(forwards).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    Done,
}

/// Fills in latencies and depths, but no loads, and reports cycles. Every link must be between known nodes.
pub(super) fn follow(
    nodes: &Columns,
    tree: &Tree,
    forwards: &[bool],
    hop_cost_ms: f64,
    findings: &mut Findings,
) -> Routes {
    let (count, links) = (nodes.ids.len(), tree.links());
    // Apart from the walk, the look-ups do not wait for each other.
    let length = |link: &TreeLink| nodes.space.latency_ms(link.node.index(), link.parent.index());
    let lengths_ms: Vec<f64> = links.par_iter().with_min_len(4096).map(length).collect();
    let mut routes = Routes {
        latency_ms: vec![0.0; count],
        depth: vec![0; count],
        received: Vec::new(),
        forwards: forwards.to_vec(),
        order: Vec::new(),
        network_use: links
            .iter()
            .zip(&lengths_ms)
            .fold(0.0, |sum, (link, ms)| sum + link.load * ms),
    };
    let mut order = Vec::new();
    let mut extend = |link: &TreeLink, length_ms: f64| {
        let (node, parent) = (link.node.index(), link.parent.index());
        let is_free = link.parent == tree.sink() || routes.forwards(parent);
        let latency =
            routes.latency_ms[parent] + if is_free { 0.0 } else { hop_cost_ms } + length_ms;
        routes.latency_ms[node] = routes.latency_ms[node].max(latency);
        routes.depth[node] = routes.depth[node].max(routes.depth[parent].saturating_add(1));
    };
    walk_receivers(nodes, tree, findings, |at| {
        order.push(at as u32);
        extend(&links[at], lengths_ms[at]);
    });
    // Most nodes are leaves, and need no order. For the others this changes nothing.
    links.iter().zip(&lengths_ms).for_each(|(link, &length_ms)| extend(link, length_ms));
    Routes { order, ..routes }
}

/// Passes the position of each link that leaves a receiver, after all those above it.
///
/// The walk keeps its own stack, because a chain is as deep as the topology is large.
fn walk_receivers(
    nodes: &Columns,
    tree: &Tree,
    findings: &mut Findings,
    mut pass: impl FnMut(usize),
) {
    let (count, links) = (nodes.ids.len(), tree.links());
    let (mut first_link, mut visit) = (vec![u32::MAX; count], vec![Visit::Done; count]);
    for (position, link) in links.iter().enumerate().rev() {
        first_link[link.node.index()] = position as u32;
        visit[link.parent.index()] = Visit::New;
    }
    visit[tree.sink().index()] = Visit::Done;
    let mut stack = Vec::new();
    for start in 0..count {
        if visit[start] == Visit::New {
            stack.push((start, first_link[start] as usize));
        }
        while let Some((node, position)) = stack.pop() {
            visit[node] = Visit::Open;
            let Some(link) = links.get(position).filter(|link| link.node.index() == node) else {
                visit[node] = Visit::Done;
                continue;
            };
            let parent = link.parent.index();
            match visit[parent] {
                Visit::New => {
                    stack.extend([(node, position), (parent, first_link[parent] as usize)]);
                    continue;
                }
                Visit::Open => findings.add(ViolationKind::Cycle, || {
                    let (node, parent) = (nodes.ids.get(node), nodes.ids.get(parent));
                    format!("the link from {node:?} to {parent:?} closes a cycle")
                }),
                Visit::Done => pass(position),
            }
            stack.push((node, position + 1));
        }
    }
}
