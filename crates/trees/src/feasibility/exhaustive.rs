//! An exact search for any tree of whole streams, on small topologies.
//!
//! It fills one receiver after the other, level by level. It only tries fillings to which no
//! further stream could be added: moving a stream up into spare room never breaks a tree.

use super::loads::Loads;
use crate::NO_PARENT;

/// The search recurses twice per node, and is hopeless far above this size.
const MAX_NODES: usize = 256;
/// Nodes looked at before the search gives up: a few tenths of a second.
const STEPS: usize = 50_000_000;

pub(super) enum Verdict {
    Found(Vec<u32>),
    Impossible,
    GaveUp,
}

struct Search<'a> {
    loads: &'a Loads<'a>,
    /// The nodes to place; equal ones are neighbours.
    items: Vec<u32>,
    parents: Vec<u32>,
    /// The nodes in the tree and their depths, in the order in which they get filled.
    receivers: Vec<(u32, u32)>,
    steps: usize,
}

pub(super) fn search(loads: &Loads) -> Verdict {
    let mut items: Vec<u32> = loads.useful().take(MAX_NODES + 1).collect();
    if items.len() > MAX_NODES {
        return Verdict::GaveUp;
    }
    items.sort_by_key(|&node| {
        let (send, room) = (loads.send(node).to_bits(), loads.room(node).abs().to_bits());
        (!loads.gains(node), !send, !room, loads.is_source(node))
    });
    let parents = vec![NO_PARENT; loads.nodes.ids.len()];
    let mut search = Search { loads, items, parents, receivers: vec![(loads.sink, 0)], steps: 0 };
    let spare = loads.limits.max_aggregators.map_or(usize::MAX, |most| most as usize + 1);
    match search.open(0, spare) {
        true => Verdict::Found(search.parents),
        false if search.steps > STEPS => Verdict::GaveUp,
        false => Verdict::Impossible,
    }
}

impl Search<'_> {
    fn waits(&self, node: u32) -> bool {
        self.parents[node as usize] == NO_PARENT
    }

    /// Starts on receiver number `at`, while `spare` more nodes may receive.
    fn open(&mut self, at: usize, spare: usize) -> bool {
        self.steps += self.items.len();
        let loads = self.loads;
        let waiting = self.items.iter().copied().filter(|&node| self.waits(node));
        let sources = waiting.clone().filter(|&node| loads.is_source(node));
        let demand: f64 = sources.map(|node| loads.need(node)).sum();
        if demand == 0.0 {
            return true;
        }
        let Some(&(receiver, depth)) = self.receivers.get(at) else { return false };
        let unfilled = self.receivers[at..].iter().map(|&(node, _)| node);
        let room: f64 = unfilled.chain(waiting).map(|node| loads.room(node)).sum();
        if room < demand || spare == 0 || loads.limits.max_depth.is_some_and(|most| depth >= most) {
            return false;
        }
        // Leaving a receiver unused can only pay when their number is limited.
        let may_skip = at > 0 && loads.limits.max_aggregators.is_some();
        self.fill(at, 0, loads.room(receiver), spare - 1)
            || (may_skip && self.steps <= STEPS && self.open(at + 1, spare))
    }

    /// Adds items from number `first` on to receiver number `at`, which has `room` left.
    fn fill(&mut self, at: usize, first: usize, room: f64, spare: usize) -> bool {
        self.steps += self.items.len();
        let (loads, (receiver, depth)) = (self.loads, self.receivers[at]);
        let fits = |search: &Self, node: u32| search.waits(node) && loads.need(node) <= room;
        if !self.items.iter().any(|&node| fits(self, node)) {
            return self.open(at + 1, spare);
        }
        let mut tried = None;
        for index in first..self.items.len() {
            let node = self.items[index];
            let kind = Some((loads.send(node), loads.room(node), loads.is_source(node)));
            let is_new = fits(self, node) && std::mem::replace(&mut tried, kind) != kind;
            if !is_new || self.steps > STEPS {
                continue;
            }
            self.parents[node as usize] = receiver;
            self.receivers.push((node, depth + 1));
            if self.fill(at, index + 1, room - loads.send(node), spare) {
                return true;
            }
            self.receivers.pop();
            self.parents[node as usize] = NO_PARENT;
        }
        false
    }
}
