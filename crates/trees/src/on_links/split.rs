//! The last resort: streams that go over several links, each in part.

use tributary_model::{NodeId, Placed, Tree, TreeLink, check};

use super::flow::Flow;
use super::forest::Forest;
use super::net::{Net, rounded};
use crate::feasibility::warn_of_splits;

/// A valid tree of split streams near to this one, which does not fit, if it finds any.
pub(super) fn split(forest: &Forest) -> Option<Placed> {
    let net = forest.net;
    let links: Vec<u32> = net.all().map(|node| forest.slot(node).link).collect();
    // The sort is stable, so a node stays behind its parent across a link of no latency.
    let by_latency = |sign: f64, by_depth: bool| {
        let mut order = net.top_down(net.shortest.link.iter().copied());
        let depth = |node: u32| if by_depth { net.shortest.depth[node as usize] } else { 0 };
        let ms = |node: u32| sign * net.shortest.latency_ms[node as usize];
        order.sort_by(|&a, &b| depth(a).cmp(&depth(b)).then(ms(a).total_cmp(&ms(b))));
        order
    };
    let mut orders = [None, Some((1.0, false)), Some((-1.0, true))].into_iter();
    let tree = orders.find_map(|how| {
        let order =
            how.map_or_else(|| forest.top_down(), |(sign, by_depth)| by_latency(sign, by_depth));
        let is_valid =
            |tree: &Tree| check(net.request.topology, tree, &net.request.limits).is_valid();
        in_order(net, &order, &links).filter(is_valid)
    })?;
    Some(warn_of_splits(Placed { tree, warnings: Vec::new() }))
}

/// Lets each node send only to those before it, which rules out cycles.
fn in_order(net: &Net, order: &[u32], first: &[u32]) -> Option<Tree> {
    let mut rank = vec![u32::MAX; first.len()];
    [net.sink].iter().chain(order).zip(0..).for_each(|(&node, at)| rank[node as usize] = at);
    let leads_up = |link| rank[net.edge(link).to as usize] < rank[net.edge(link).from as usize];
    let mut flow = Flow::new(net, first, leads_up);
    let (mut waiting, mut relays): (Vec<u32>, Vec<u32>) =
        order.iter().rev().partition(|&&node| net.is_source(node));
    relays.retain(|&node| net.may_merge(node));
    // A relay has something to send only once it receives, which sending may bring about for others.
    while !waiting.is_empty() {
        waiting.iter().try_for_each(|&node| flow.send(node, net.merged(node))).ok()?;
        (waiting, relays) = relays.iter().partition(|&&node| flow.received[node as usize] > 0);
    }
    let (mut carried, mut links) = (net.nodes.weight.clone(), Vec::new());
    for &node in order.iter().rev() {
        let (at, load) = (node as usize, |link: u32| flow.load[link as usize] as f64);
        let due =
            if net.may_merge(node) { carried[at].min(net.nodes.sends(at)) } else { carried[at] };
        let all: f64 = net.graph.leaving(node).map(load).sum();
        // Eight digits drop the slack, and stay well within the judge's tolerance.
        // What the slack on a capacity lets through is no part.
        let parts = net.graph.leaving(node).filter(|&link| due > 0.0 && load(link) > 1e-7 * all);
        for link in parts {
            let (parent, part) = (net.parent(link), rounded(due * load(link) / all, 8));
            carried[parent as usize] += part;
            links.push(TreeLink::new(NodeId::new(node), NodeId::new(parent), part));
        }
    }
    Some(Tree::new(net.request.sink, links))
}
