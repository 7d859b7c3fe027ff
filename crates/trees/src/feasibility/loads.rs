//! A request's loads in the topology's own numbers, without rounding.

use tributary_model::{Columns, Limits, Request};

use crate::problem::SLACK;

#[derive(Clone, Copy)]
pub(super) struct Loads<'a> {
    pub(super) nodes: &'a Columns,
    pub(super) sink: u32,
    pub(super) limits: Limits,
}

impl<'a> Loads<'a> {
    pub(super) fn of(request: &Request<'a>) -> Self {
        let Request { topology, sink, limits, .. } = *request;
        Self { nodes: Columns::of(topology), sink: sink.index() as u32, limits }
    }

    pub(super) fn id(&self, node: u32) -> &str {
        self.nodes.ids.get(node as usize)
    }

    pub(super) fn send(&self, node: u32) -> f64 {
        self.nodes.sends(node as usize)
    }

    /// The least room that a node's stream fits into.
    pub(super) fn need(&self, node: u32) -> f64 {
        self.send(node) * (1.0 - SLACK)
    }

    /// What a node may receive.
    pub(super) fn room(&self, node: u32) -> f64 {
        let may_receive = node == self.sink || self.nodes.has_slot(node as usize);
        let usable = 1.0 - self.limits.headroom;
        if may_receive { self.nodes.capacity[node as usize] * usable } else { 0.0 }
    }

    pub(super) fn is_source(&self, node: u32) -> bool {
        node != self.sink && self.nodes.weight[node as usize] > 0.0
    }

    /// Whether a node brings more room into the tree than it takes.
    pub(super) fn gains(&self, node: u32) -> bool {
        self.room(node) > self.send(node)
    }

    /// The sources, and the other nodes that are worth having as relays.
    pub(super) fn useful(&self) -> impl Iterator<Item = u32> + Clone {
        let others = (0..self.nodes.ids.len() as u32).filter(|&node| node != self.sink);
        others.filter(|&node| self.is_source(node) || self.gains(node))
    }

    /// The summed weight of the sources among `nodes`.
    pub(super) fn demand(&self, nodes: impl Iterator<Item = u32>) -> f64 {
        nodes.filter(|&node| self.is_source(node)).fold(0.0, |sum, node| sum + self.send(node))
    }

    /// The order of joining that leaves the most room at every step: nodes that gain, lightest
    /// first, and then the others, roomiest first. An exchange argument shows that if split streams
    /// fit in any order, they fit in this one.
    pub(super) fn safest_order(&self) -> Vec<u32> {
        let mut order: Vec<u32> = self.useful().collect();
        order.sort_by_cached_key(|&node| {
            // Floats of one sign order as their bits do.
            let (send, room) = (self.send(node).to_bits(), self.room(node).abs().to_bits());
            if self.gains(node) { (false, send, !room) } else { (true, !room, !send) }
        });
        order
    }
}
