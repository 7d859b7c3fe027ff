//! What is free of the network while jobs are packed, and the ways through it.

use tributary_network::kd_tree::KdTree;

use crate::graph::{Budget, Cost, Hop, Load, Network, ShortestPaths, Usage, planned_ms};
use crate::objectives::latency::Latency;
use crate::objectives::path_cache::PathCache;

/// So many of the nodes nearest to each anchor are considered.
const NEAREST: usize = 6;

/// One thing that a job has reserved.
#[derive(Clone, Copy)]
pub(super) enum Take {
    Slot(u32),
    Hop(Hop, Load),
}

pub(super) struct Room<'a> {
    pub(super) network: &'a Network<'a>,
    path_cache: &'a PathCache<'a>,
    pub(super) usage: Usage,
    /// Of a large network of coordinates: the nodes that have a slot, with their room.
    index: Option<KdTree<'a>>,
    pub(super) budget: &'a Budget,
}

impl<'a> Room<'a> {
    pub(super) fn new(
        (network, path_cache): (&'a Network<'a>, &'a PathCache<'a>),
        usage: Usage,
        index: Option<KdTree<'a>>,
        budget: &'a Budget,
    ) -> Self {
        let mut room = Self { network, path_cache, usage, index, budget };
        (0..network.graph.node_count() as u32).for_each(|node| room.note(node));
        room
    }

    /// The rows per second that a node can still take.
    pub(super) fn at(&self, node: u32) -> f64 {
        self.usage.room(self.network, node)
    }

    pub(super) fn has_slot(&self, node: u32) -> bool {
        self.usage.free_slots[node as usize] > 0
    }

    fn note(&mut self, node: u32) {
        let room = if self.has_slot(node) { self.at(node) } else { 0.0 };
        self.index.iter_mut().for_each(|index| index.set_room(node, room));
    }

    /// Reserves something, or with a `sign` of -1 frees it.
    pub(super) fn book(&mut self, take: Take, sign: i32) {
        match take {
            Take::Slot(node) => {
                self.usage.free_slots[node as usize] -= sign;
                self.note(node);
            }
            Take::Hop(hop, Load { rows, bytes }) => {
                let [rows, bytes] = [rows, bytes].map(|it| it * f64::from(sign));
                self.usage.carry(hop, Load { rows, bytes });
                self.note(hop.to);
            }
        }
    }

    /// Nodes that may have a slot and `need` room: all, or with an index those near some anchors.
    pub(super) fn hosts(&self, anchors: &[u32], need: f64) -> Vec<u32> {
        let Some(index) = &self.index else {
            self.budget.spend(self.network.graph.node_count() / 4);
            let suits = |&node: &u32| self.has_slot(node) && self.at(node) >= need;
            return (0..self.network.graph.node_count() as u32).filter(suits).collect();
        };
        self.budget.spend(64 * anchors.len());
        let need = need.max(f64::MIN_POSITIVE);
        anchors.iter().flat_map(|&anchor| index.nearest(anchor, need, NEAREST)).collect()
    }

    /// Nodes that may have enough room for `total` together. With an index, the roomy ones near some anchors.
    pub(super) fn hosts_together(&self, anchors: &[u32], total: f64) -> Vec<u32> {
        let Some(index) = &self.index else { return self.hosts(anchors, f64::MIN_POSITIVE) };
        let mut hosts = Vec::new();
        for halvings in 1..=12 {
            let (need, count) = (total / f64::from(1 << halvings), 2 << halvings);
            self.budget.spend(64 * count);
            let known = hosts.len();
            hosts.extend(index.nearest(anchors[0], need.max(f64::MIN_POSITIVE), count));
            if hosts.len() - known == count {
                break;
            }
        }
        hosts
    }

    /// The latency from one node to each other one, on an empty network. It is infinite without a route.
    pub(super) fn ms_from(&self, from: u32) -> impl Fn(u32) -> f64 + use<'a> {
        let network = self.network;
        let paths = (!network.is_complete)
            .then(|| self.path_cache.shortest(from, &Latency, false, self.budget));
        move |to| match &paths {
            _ if from == to => 0.0,
            Some(paths) => paths.cost(network, to).main,
            None => planned_ms(network.nodes, from, to),
        }
    }

    /// As [`Self::ms_from`], toward one node.
    pub(super) fn ms_to(&self, to: u32) -> impl Fn(u32) -> f64 + use<'a> {
        let network = self.network;
        let paths = (!network.is_complete)
            .then(|| self.path_cache.shortest(to, &Latency, true, self.budget));
        move |from| match &paths {
            _ if from == to => 0.0,
            Some(paths) => {
                let first = paths.best_hop(network, from, |hop| Some(cost(network, from, hop)));
                first.map_or(f64::INFINITY, |it| it.1.main)
            }
            None => planned_ms(network.nodes, from, to),
        }
    }

    /// The fastest route that has room for a load. Without links, only the direct one is considered.
    pub(super) fn route(&self, from: u32, to: u32, load: Load) -> Option<Vec<Hop>> {
        let network = self.network;
        let fits = |hop: Hop| self.usage.excess(network, hop, load).is_none();
        if from == to {
            return Some(Vec::new());
        } else if network.is_complete {
            return network.hop(from, to).filter(|&hop| fits(hop)).map(|hop| vec![hop]);
        } else if load.rows > self.at(to) {
            return None;
        }
        let price = |from: u32, hop: Hop| fits(hop).then(|| cost(network, from, hop));
        let follow = |paths: &ShortestPaths| {
            let (first, _) = paths.best_hop(network, from, |hop| price(from, hop))?;
            let hops: Vec<_> =
                std::iter::successors(Some(first), |hop| paths.next(network, hop.to)).collect();
            self.budget.spend(hops.len());
            hops.iter().all(|&hop| fits(hop)).then_some(hops)
        };
        follow(&self.path_cache.shortest(to, &Latency, true, self.budget)).or_else(|| {
            self.budget.spend(network.pass_steps());
            follow(&ShortestPaths::toward(network, to, price))
        })
    }
}

fn cost(network: &Network, from: u32, hop: Hop) -> Cost {
    Cost { main: network.latency_ms(from, hop), tie: 0.0 }
}
