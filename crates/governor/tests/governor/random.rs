//! Seeded random queries and networks, small and mean.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tributary_model::*;

use super::case::{Case, FILTER, UNLIMITED, WINDOW, streams, topology};

pub(crate) const QUERIES: [&str; 10] = [
    "SELECT * FROM s",
    FILTER,
    "SELECT k, v * 2 AS w FROM s WHERE v > 0",
    WINDOW,
    "SELECT MEDIAN(v) AS m FROM s WINDOW TUMBLING(ts, SIZE 1 SEC)",
    "SELECT * FROM s WHERE v > 0 UNION SELECT * FROM t",
    "SELECT MAX(v) AS m FROM (SELECT * FROM s WHERE v > 0 UNION SELECT * FROM s) WINDOW SLIDING(ts, SIZE 2 SEC, ADVANCE BY 1 SEC)",
    "SELECT * FROM (SELECT * FROM s WHERE v > 0) JOIN t ON v = v2 WINDOW TUMBLING(ts, ts2, SIZE 100 MS)",
    "SELECT k, COUNT(*) AS n FROM s GROUP BY k WINDOW TUMBLING(ts, SIZE 1 SEC) HAVING n > 3",
    "SELECT * FROM (SELECT start AS at, k, MIN(v) AS low FROM s GROUP BY k WINDOW TUMBLING(ts, SIZE 1 SEC)) JOIN t ON low = v2 WINDOW TUMBLING(at, ts2, SIZE 1 SEC)",
];

pub(crate) struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub(crate) fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    pub(crate) fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        *values.choose(&mut self.0).unwrap()
    }

    /// Most links lead toward the last node. One network in six has coordinates instead.
    pub(crate) fn scenario(&mut self, most_nodes: usize) -> Scenario {
        let count = 2 + self.below(most_nodes - 1);
        let is_tight = self.below(3) > 0;
        let mut node = |id: usize| {
            let capacity =
                self.pick(&[0.0, 30.0, 60.0, 120.0, 250.0, UNLIMITED, UNLIMITED, UNLIMITED]);
            let capacity = if !is_tight {
                UNLIMITED
            } else if id + 1 == count {
                capacity + 60.0
            } else {
                capacity
            };
            let position = [self.below(20) as f64, self.below(20) as f64];
            Node::new(id.to_string())
                .at(position)
                .slots(self.pick(&[0, 0, 1, 1, 2, 3, 6]))
                .capacity(capacity)
        };
        let nodes = (0..count).map(&mut node).collect();
        let mut edges = Vec::new();
        for from in 0..count {
            for _ in 0..1 + self.below(3) {
                let is_onward = from + 1 < count && self.below(6) > 0;
                let to = if is_onward {
                    from + 1 + self.below((count - from - 1).min(4))
                } else {
                    self.below(count)
                };
                let bandwidth_mbps =
                    if is_tight { self.pick(&[0.01, 0.02, 0.05, 1.0, UNLIMITED]) } else { 1.0 };
                edges.push(Edge {
                    from: from as u32,
                    to: to as u32,
                    latency_ms: self.below(10) as f64,
                    bandwidth_mbps,
                });
            }
        }
        let topology = topology(nodes, (self.below(6) > 0).then_some(edges));
        let sources = [1 + self.below(2 + most_nodes / 4), 1 + self.below(2)].map(|sources| {
            let mut source = |_| {
                let node = NodeId::new(self.below(count.div_ceil(2)) as u32);
                Source { node, rate: self.pick(&[0.0, 2.0, 10.0, 30.0, 50.0, 50.0, 100.0]) }
            };
            (0..sources).map(&mut source).collect()
        });
        let tier = |name: &str| Tier { name: name.to_owned(), prices: Prices::usual(name) };
        let of_node = (0..count).map(|node| (3 * node / count) as u16).collect();
        let tiers = Tiers { kinds: ["sensor", "fog", "cloud"].map(tier).to_vec(), of_node };
        let sinks = vec![Sink { name: "out".to_owned(), node: NodeId::new(count as u32 - 1) }];
        Scenario { topology, tiers, streams: streams(sources), sinks, tables: Vec::new() }
    }

    /// With up to `most_jobs` queries, and now and then a pin, a second sink or a limit.
    pub(crate) fn case(&mut self, most_nodes: usize, most_jobs: usize) -> Case {
        let mut case = Case::of(self.scenario(most_nodes));
        let count = case.scenario.topology.node_count();
        for job in 0..1 + self.below(most_jobs) {
            case = case.with(self.pick(&QUERIES));
            let steps = &case.jobs[job].query.steps;
            let step = self.below(steps.len());
            if steps[step].operation.kind().takes_slot() && self.below(6) == 0 {
                let node = NodeId::new(self.below(count) as u32);
                case.jobs[job].pins[step] =
                    Some(self.pick(&[Pin::Node(node), Pin::Tier(1), Pin::Tier(2)]));
            }
            if job > 0 && self.below(4) == 0 {
                case.jobs[job].sink = NodeId::new(count as u32 - 2);
            }
        }
        case.limits = match self.below(20) {
            0 => case.limits.headroom(0.2),
            1 => case.limits.max_depth(2),
            2 => case.limits.max_aggregators(1).hop_cost_ms(1.0),
            _ => case.limits,
        };
        case
    }
}
