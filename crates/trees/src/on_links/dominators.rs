//! Which nodes lie on every route from another to the sink (Cooper, Harvey and Kennedy, 2001).

use super::net::Net;
use crate::NO_PARENT;
use crate::problem::top_down;

/// The work after which the search stops: a fixed amount, and more for each link.
const BUDGET: (usize, usize) = (10_000_000, 50);

/// The dominator tree of the routes to the sink.
pub(super) struct Dominators {
    /// For each node, the first that all its routes pass.
    pub(super) nearest: Vec<u32>,
    /// Each node's interval in a walk of that tree.
    spans: Vec<(u32, u32)>,
}

impl Dominators {
    /// None if the network is too tangled to find them quickly.
    pub(super) fn of(net: &Net) -> Option<Self> {
        let order = net.top_down(net.shortest.link.iter().copied());
        let mut rank = vec![0; net.graph.node_count()];
        order.iter().zip(1..).for_each(|(&node, at)| rank[node as usize] = at);
        // A node's dominators are among its ancestors in any tree, so each only ever moves up.
        let mut above: Vec<u32> = net.shortest.link.iter().map(|&link| net.parent(link)).collect();
        let (mut left, mut has_changed) = (BUDGET.0 + BUDGET.1 * net.graph.edges().len(), true);
        while std::mem::take(&mut has_changed) {
            for &node in &order {
                let mut shared = above[node as usize];
                for mut other in net.exits(node).map(|link| net.parent(link)) {
                    left = left.checked_sub(1)?;
                    while other != shared && shared != net.sink {
                        let is_lower = rank[other as usize] > rank[shared as usize];
                        let lower = if is_lower { &mut other } else { &mut shared };
                        (*lower, left) = (above[*lower as usize], left.checked_sub(1)?);
                    }
                }
                has_changed |= std::mem::replace(&mut above[node as usize], shared) != shared;
            }
        }
        Some(Self::numbered(net.sink, above))
    }

    fn numbered(sink: u32, above: Vec<u32>) -> Self {
        let (order, mut size) = (top_down(sink, &above), vec![1; above.len()]);
        for &node in order.iter().rev() {
            size[above[node as usize] as usize] += size[node as usize];
        }
        let mut spans = vec![(NO_PARENT, 0); above.len()];
        spans[sink as usize] = (0, 1);
        // A span's end grows as the node's children take their places in it.
        for node in order.into_iter().map(|node| node as usize) {
            let start = spans[above[node] as usize].1;
            spans[above[node] as usize].1 += size[node];
            spans[node] = (start, start + 1);
        }
        Self { nearest: above, spans }
    }

    /// Whether every route from `node` passes through `gate`.
    pub(super) fn must_pass(&self, node: u32, gate: u32) -> bool {
        let (start, end) = self.spans[gate as usize];
        (start..end).contains(&self.spans[node as usize].0)
    }
}
