//! Finds a node that too many separate parts of the network hang from.
//!
//! However a part merges its streams, at least one must arrive there. A flow cannot see that, since
//! it may go round in circles within the part.

use tributary_network::disjoint_sets::Groups;

use super::dominators::Dominators;
use super::net::Net;

/// The steps after which the search stops, for each link of the network and beyond that.
const BUDGET: (usize, usize) = (10_000_000, 10);

/// A node with too little room.
pub(super) struct Gate {
    pub(super) node: u32,
    /// For each part that has no other way, the lightest of its nodes with a link to here.
    pub(super) senders: Vec<u32>,
    /// The least that they send together.
    pub(super) load: i64,
}

/// The first gate whose parts send more than it may receive.
pub(super) fn overloaded(net: &Net, dominators: &Dominators) -> Option<Gate> {
    let gate_of = |node: u32| dominators.nearest[node as usize];
    let nodes = net.top_down(net.shortest.link.iter().copied());
    let (mut parts, mut left) =
        (Groups::new(net.graph.node_count()), BUDGET.0 + BUDGET.1 * net.graph.edges().len());
    for &node in &nodes {
        for mut other in net.exits(node).map(|link| net.parent(link)) {
            if other == gate_of(node) || dominators.must_pass(other, node) {
                continue;
            }
            // The receiver lies behind the same gate, or the link would lead around that.
            while gate_of(other) != gate_of(node) {
                (other, left) = (gate_of(other), left.checked_sub(1)?);
            }
            parts.join([node, other]);
        }
    }
    let mut carries: Vec<bool> = net.all().map(|node| net.is_source(node)).collect();
    let mut part_carries = vec![false; carries.len()];
    for &node in nodes.iter().rev() {
        carries[gate_of(node) as usize] |= carries[node as usize];
        part_carries[parts.first(node) as usize] |= carries[node as usize];
    }
    let lightest = net.sources().map(|node| net.own[node as usize]).min()?;
    let least = |node: u32| {
        if net.is_source(node) { net.merged(node) } else { net.merged(node).min(lightest) }
    };
    let linked = nodes.into_iter().filter(|&node| net.graph.find(node, gate_of(node)).is_some());
    let mut senders: Vec<_> =
        linked.map(|node| (gate_of(node), parts.first(node), least(node), node)).collect();
    senders.retain(|sender| part_carries[sender.1 as usize]);
    senders.sort_unstable();
    senders.dedup_by_key(|sender| sender.1);
    senders.chunk_by(|a, b| a.0 == b.0).find_map(|senders| {
        let (node, load) = (senders[0].0, senders.iter().map(|sender| sender.2).sum());
        let senders = senders.iter().map(|sender| sender.3);
        (load > net.room[node as usize]).then(|| Gate { node, senders: senders.collect(), load })
    })
}
