//! Random networks, with cycles, ties, relays, and nodes without room or slot.

use tributary::{Limits, Node, Topology};
use tributary_network::random::draw;

use super::linked;

pub(crate) struct Dice {
    seed: u32,
    thrown: u32,
}

impl Dice {
    pub(crate) fn new(seed: u32) -> Self {
        Self { seed, thrown: 0 }
    }

    pub(crate) fn below(&mut self, end: u32) -> u32 {
        self.thrown += 1;
        draw(self.seed, self.thrown) % end
    }

    /// Nodes are named by their numbers. Most have a link toward the sink, and all some more.
    pub(crate) fn network(&mut self, count: u32) -> (Topology, Limits) {
        let (heaviest, unit) = (1 + self.below(3), [1.0, 1.0, 0.3, 1e3][self.below(4) as usize]);
        let least = self.below(2 * heaviest + 1);
        let mut node = |id: u32| {
            let weight = if self.below(4) == 0 { 0 } else { 1 + self.below(heaviest) };
            let capacity = match self.below(5 * count) {
                0 => 0.0,
                1..6 => f64::INFINITY,
                _ => f64::from(least + self.below(3 * heaviest + 1)) * unit,
            };
            let node = Node::new(id.to_string()).weight(f64::from(weight) * unit);
            node.capacity(capacity).slots(self.below(4))
        };
        let nodes: Vec<Node> = (0..count).map(&mut node).collect();
        let (mut links, slowest, both_ways) =
            (Vec::new(), [1, 3, 50][self.below(3) as usize], self.below(3) == 0);
        for from in 1..count {
            for nth in 0..1 + self.below(3) {
                let end = if nth == 0 && self.below(10 * count) > 0 { from } else { count };
                let (to, ms) = (self.below(end), f64::from(self.below(slowest)));
                links.extend(
                    [(from, to, ms), (to, from, ms)].into_iter().take(1 + usize::from(both_ways)),
                );
            }
        }
        let mut limits = Limits::new().no_split(self.below(2) == 0);
        limits.max_depth = (self.below(4) == 0).then(|| count.ilog2() + 1 + self.below(2));
        limits.max_aggregators = (self.below(4) == 0).then(|| self.below(count / 2 + 1));
        limits.hop_cost_ms = if self.below(4) == 0 { 2.5 } else { 0.0 };
        limits.headroom = if self.below(6) == 0 { 0.2 } else { 0.0 };
        (linked(nodes, &links), limits)
    }
}
