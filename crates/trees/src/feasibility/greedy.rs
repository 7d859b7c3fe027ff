//! Greedy packings, which care for fitting first and for latency second.

use std::collections::BTreeSet;

use tributary_model::{NodeId, Tree, TreeLink};
use tributary_network::kd_tree::KdTree;

use super::loads::Loads;
use crate::problem::{SLACK, top_down};
use crate::{NO_PARENT, TreeProblem};

/// How many of the nearest nodes with room a stream chooses from.
const CHOICES: usize = 8;
/// How often the streams that found no room try again, after others brought more.
const PASSES: usize = 32;

/// How a stream picks its parent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    /// The least latency among the nearest nodes with room.
    Near,
    /// The least room that suffices; under a depth limit, on the highest level that has some.
    Tight,
}

/// A tree that grows from the sink.
pub(super) struct Packer<'a> {
    loads: Loads<'a>,
    problem: &'a TreeProblem,
    fit: Fit,
    links: Vec<TreeLink>,
    room: Vec<f64>,
    latency: Vec<f32>,
    depth: Vec<u32>,
    aggregates: Vec<bool>,
    /// How many more nodes may be offered as parents.
    offers_left: usize,
    by_place: KdTree<'a>,
    /// Level, room as bits, and node. Only `Fit::Tight` keeps it.
    by_room: BTreeSet<(u32, u64, u32)>,
}

impl<'a> Packer<'a> {
    pub(super) fn new(loads: Loads<'a>, problem: &'a TreeProblem, fit: Fit) -> Self {
        let count = problem.node_count();
        let indexed = if fit == Fit::Near { count as u32 } else { 0 };
        let mut packer = Self {
            loads,
            problem,
            fit,
            links: Vec::new(),
            room: vec![0.0; count],
            latency: vec![0.0; count],
            depth: vec![0; count],
            aggregates: vec![false; count],
            offers_left: loads.limits.max_aggregators.map_or(usize::MAX, |most| most as usize),
            by_place: KdTree::new(&problem.points, 0..indexed),
            by_room: BTreeSet::new(),
        };
        packer.set_room(loads.sink, loads.room(loads.sink));
        packer
    }

    /// Starts from a valid tree of some of the nodes.
    pub(super) fn adopt(&mut self, parents: &[u32]) {
        let order = top_down(self.loads.sink, parents);
        for &node in &order {
            self.link(node, parents[node as usize], self.loads.send(node));
            self.room[node as usize] = self.loads.room(node);
        }
        let (aggregators, mut leaves): (Vec<u32>, Vec<u32>) =
            order.iter().partition(|&&node| self.aggregates[node as usize]);
        self.offers_left = self.offers_left.saturating_sub(aggregators.len());
        leaves.sort_by_key(|&node| !self.loads.room(node).abs().to_bits());
        for node in leaves {
            self.room[node as usize] = 0.0;
            self.offer(node);
        }
    }

    /// Adds nodes in this order, and returns the sources that found no room.
    pub(super) fn add_whole(&mut self, mut waiting: Vec<u32>) -> Vec<u32> {
        for _ in 0..PASSES {
            let before = waiting.len();
            waiting.retain(|&node| !self.try_whole(node));
            if waiting.len() == before {
                break;
            }
        }
        waiting.retain(|&node| self.loads.is_source(node));
        waiting
    }

    /// Like [`Self::add_whole`], but gives a node the parent that it wants if that has room.
    pub(super) fn add_preferring(&mut self, mut waiting: Vec<u32>, wanted: &[u32]) -> Vec<u32> {
        // The links that fit come first, so that no other stream takes their room.
        for may_stray in [false, true] {
            waiting.retain(|&node| {
                let parent = wanted[node as usize];
                let fits = self.room[parent as usize] >= self.loads.need(node);
                if fits {
                    self.link(node, parent, self.loads.send(node));
                    self.offer(node);
                }
                !(fits || (may_stray && self.try_whole(node)))
            });
        }
        self.add_whole(waiting)
    }

    /// Adds nodes in this order, each in as many parts as it takes. Returns the load left over.
    pub(super) fn add_split(&mut self, order: &[u32]) -> f64 {
        let mut pool: f64 = self.room.iter().sum();
        let mut left_over = 0.0;
        for &node in order {
            let send = self.loads.send(node);
            if self.try_whole(node) || (pool >= self.loads.need(node) && self.try_split(node)) {
                pool += self.room[node as usize] - send;
            } else if self.loads.is_source(node) {
                left_over += send;
            }
        }
        left_over
    }

    /// The tree, less the relays that carry nothing.
    pub(super) fn into_tree(self) -> Tree {
        let mut carries = vec![false; self.room.len()];
        let mut links = self.links;
        // Children were linked after their parents.
        links.reverse();
        links.retain(|link| {
            let needed =
                self.loads.is_source(link.node.index() as u32) || carries[link.node.index()];
            carries[link.parent.index()] |= needed;
            needed
        });
        Tree::new(NodeId::new(self.loads.sink), links)
    }

    /// Each node's parent. No stream may have been split.
    pub(super) fn into_parents(self) -> Vec<u32> {
        let mut parents = vec![NO_PARENT; self.room.len()];
        self.links.iter().for_each(|link| parents[link.node.index()] = link.parent.index() as u32);
        parents
    }

    fn try_whole(&mut self, node: u32) -> bool {
        let Some(parent) = self.parent_for(node, self.loads.need(node)) else { return false };
        self.link(node, parent, self.loads.send(node));
        self.offer(node);
        true
    }

    /// Large parts come first, so that there are few.
    fn try_split(&mut self, node: u32) -> bool {
        let send = self.loads.send(node);
        let (mut left, mut part) = (send, send);
        while left > SLACK * send {
            match self.parent_for(node, part.min(left) * (1.0 - SLACK)) {
                Some(parent) => {
                    let load = self.room[parent as usize].min(left);
                    self.link(node, parent, load);
                    left -= load;
                }
                None if part > 1e-9 * SLACK * send && part > f64::MIN_POSITIVE => part /= 2.0,
                None => return false,
            }
        }
        self.offer(node);
        true
    }

    fn parent_for(&self, node: u32, need: f64) -> Option<u32> {
        if self.fit == Fit::Near {
            let via = |&parent: &u32| {
                let link_ms = self.problem.points.latency(node as usize, parent as usize);
                (self.latency[parent as usize] + link_ms).to_bits()
            };
            let sink = (self.room[self.loads.sink as usize] >= need).then_some(self.loads.sink);
            let nearest = self.by_place.nearest(node, need, CHOICES);
            return sink.into_iter().chain(nearest).min_by_key(via);
        }
        let mut level = 0;
        loop {
            let &(found, room, parent) = self.by_room.range((level, need.to_bits(), 0)..).next()?;
            if room >= need.to_bits() {
                return Some(parent);
            }
            level = found;
        }
    }

    fn link(&mut self, node: u32, parent: u32, load: f64) {
        self.links.push(TreeLink::new(NodeId::new(node), NodeId::new(parent), load));
        self.set_room(parent, self.room[parent as usize] - load);
        let (node, parent) = (node as usize, parent as usize);
        self.aggregates[parent] = true;
        self.depth[node] = self.depth[node].max(self.depth[parent] + 1);
        self.latency[node] = self.latency[node]
            .max(self.latency[parent] + self.problem.points.latency(node, parent));
    }

    /// Lets a node of the tree receive, if the limits allow one more aggregator there.
    fn offer(&mut self, node: u32) {
        let too_deep =
            self.loads.limits.max_depth.is_some_and(|most| self.depth[node as usize] >= most);
        if !too_deep && self.offers_left > 0 && self.loads.room(node) > 0.0 {
            self.offers_left -= 1;
            self.set_room(node, self.loads.room(node));
        }
    }

    fn set_room(&mut self, node: u32, room: f64) {
        let room = if room > 0.0 { room } else { 0.0 };
        let before = std::mem::replace(&mut self.room[node as usize], room);
        if self.fit == Fit::Near {
            return self.by_place.set_room(node, room);
        }
        let level = self.loads.limits.max_depth.map_or(0, |_| self.depth[node as usize].min(64));
        self.by_room.remove(&(level, before.to_bits(), node));
        if room > 0.0 {
            self.by_room.insert((level, room.to_bits(), node));
        }
    }
}
