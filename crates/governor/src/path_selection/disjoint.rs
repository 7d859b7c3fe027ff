//! Two routes from a node to a singleton step that share only what every route must.
//!
//! The nodes that every route crosses are the *dominators*. Between one and the next, Suurballe's
//! algorithm finds the two independent routes of least summed latency; or there is just one link.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use foldhash::HashMap;

use crate::NONE;
use crate::context::Context;
use crate::graph::{Hop, ShortestPaths};
use crate::objectives::{Latency, Pricing};

/// Origins with up to this many links reuse the routes of an earlier one with the same neighbours.
const MOST_LINKS_REUSED: usize = 4;

/// Finds the two most independent routes from any node to one singleton step.
pub(crate) struct Pairs<'a> {
    cx: &'a Context<'a>,
    pub(super) shortest: Rc<ShortestPaths>,
    /// By rank, the rank of each node's nearest dominator.
    pub(super) dominator: Vec<u32>,
    /// The routes to the next dominator: of a node of the core, or of the first with some neighbours.
    known: HashMap<[u32; MOST_LINKS_REUSED + 1], [(u32, u32); 2]>,
    hops: Vec<Hop>,
}

impl<'a> Pairs<'a> {
    pub(crate) fn new(cx: &'a Context<'a>, singleton: u32) -> Self {
        let (network, shortest) = (cx.network, cx.fastest_to(singleton));
        let parent = |&node: &u32| {
            shortest.next(network, node).map_or(0, |hop| shortest.rank(network, hop.to))
        };
        let dominator = shortest.settled.iter().map(parent).collect();
        let mut pairs =
            Self { cx, shortest, dominator, known: HashMap::default(), hops: Vec::new() };
        // Starting from the tree of fastest routes, lift each node until its neighbours agree.
        // The passes change direction, since a lift may travel either way, as round a ring.
        let (count, mut is_inward) = (pairs.dominator.len(), false);
        loop {
            cx.budget.spend(network.pass_steps() / 4);
            let mut has_changed = false;
            for rank in (1..count).map(|at| if is_inward { count - at } else { at }) {
                let lifted = pairs.meeting(pairs.shortest.settled[rank], pairs.dominator[rank]);
                has_changed |= std::mem::replace(&mut pairs.dominator[rank], lifted) != lifted;
            }
            if !has_changed {
                return pairs;
            }
            is_inward = !is_inward;
        }
    }

    /// The nearest common dominator of a node's neighbours and of `rank`.
    fn meeting(&self, node: u32, rank: u32) -> u32 {
        let network = self.cx.network;
        let ranks = network.hops_from(node).map(|hop| self.shortest.rank(network, hop.to));
        ranks.filter(|&rank| rank != NONE).fold(rank, |mut a, mut b| {
            while a != b && a.min(b) > 0 {
                let higher = if a > b { &mut a } else { &mut b };
                *higher = self.dominator[*higher as usize];
            }
            a.min(b)
        })
    }

    /// Fills in both routes, the faster first. Returns false if there is none.
    pub(crate) fn select(&mut self, mut node: u32, routes: &mut [Vec<Hop>; 2]) -> bool {
        let network = self.cx.network;
        routes.iter_mut().for_each(Vec::clear);
        while node != self.shortest.root {
            let Some(first) = self.first_hop(node) else { return false };
            let mut key = [NONE; MOST_LINKS_REUSED + 1];
            let is_reusable = network.core_of[node as usize] == NONE
                && network.hops_from(node).len() <= MOST_LINKS_REUSED;
            key[0] = if is_reusable { first.to } else { node };
            if is_reusable {
                key[1..].iter_mut().zip(network.hops_from(node)).for_each(|(to, hop)| *to = hop.to);
            }
            let spans = match self.known.get(&key) {
                Some(&spans) => spans,
                None => {
                    let spans = self.stretch(node, first).map(|hops| {
                        self.hops.extend_from_slice(&hops);
                        ((self.hops.len() - hops.len()) as u32, self.hops.len() as u32)
                    });
                    *self.known.entry(key).or_insert(spans)
                }
            };
            for (route, (start, end)) in routes.iter_mut().zip(spans) {
                let hops = &self.hops[start as usize..end as usize];
                route.extend(network.hop(node, hops[0].to));
                route.extend_from_slice(&hops[1..]);
            }
            node = self.hops[spans[0].1 as usize - 1].to;
        }
        true
    }

    fn first_hop(&self, node: u32) -> Option<Hop> {
        let (network, pricing) = (self.cx.network, Pricing::new(self.cx.network, &Latency));
        let price =
            |hop| Some(pricing.hop(&self.cx.path_cache.empty, node, hop, Default::default()));
        let best = || self.shortest.best_hop(network, node, price).map(|(hop, _)| hop);
        self.shortest.next(network, node).or_else(best)
    }

    /// Both routes from a node to its nearest dominator.
    fn stretch(&self, start: u32, first: Hop) -> [Vec<Hop>; 2] {
        let (network, shortest) = (self.cx.network, &self.shortest);
        let end = shortest.settled[self.meeting(start, shortest.rank(network, first.to)) as usize];
        let follow = |first: Hop, next: &dyn Fn(u32) -> Option<Hop>| -> Vec<Hop> {
            std::iter::successors(Some(first), |hop| next(hop.to).filter(|_| hop.to != end))
                .collect()
        };
        let fastest = follow(first, &|node| shortest.next(network, node));
        let Some(added) = self.augment(start, end, &fastest) else {
            return [fastest.clone(), fastest];
        };
        // Where the second route ran back along the first, the two swap their tails.
        let mut next: HashMap<u32, Hop> =
            fastest.windows(2).map(|two| (two[0].to, two[1])).collect();
        next.extend(added.iter().copied());
        let mut routes =
            [first, next[&start]].map(|hop| follow(hop, &|node| next.get(&node).copied()));
        let latency = |route: &Vec<Hop>| {
            route.iter().map(|hop| network.edge(hop.link).latency_ms).sum::<f64>()
        };
        if latency(&routes[1]) < latency(&routes[0]) {
            routes.swap(0, 1);
        }
        routes
    }

    /// The links of the fastest second route, which may run back along the first but not cross it.
    fn augment(&self, start: u32, end: u32, first: &[Hop]) -> Option<Vec<(u32, Hop)>> {
        let network = self.cx.network;
        let senders = std::iter::once(start).chain(first.iter().map(|hop| hop.to));
        let before: HashMap<u32, (u32, u32)> =
            senders.zip(first).map(|(from, hop)| (hop.to, (from, hop.link))).collect();
        let rest_ms = |node| self.shortest.cost(network, node).main;
        let start_ms = network.edge(first[0].link).latency_ms + rest_ms(first[0].to);
        // For each node that the route can leave from: where it came from, and over which link.
        let mut came: HashMap<u32, (u32, u32)> = HashMap::default();
        let mut open = BinaryHeap::from([Reverse((0, rest_ms(end).to_bits(), start, NONE, NONE))]);
        while let Some(Reverse((bits, _, node, from, link))) = open.pop() {
            if *came.entry(node).or_insert((from, link)) != (from, link) {
                continue;
            }
            if node == end {
                let steps =
                    std::iter::successors(Some(came[&end]), |(from, _)| came.get(from).copied());
                let links = steps.filter(|step| step.1 != NONE);
                let hop = |(from, link)| (from, Hop { to: network.edge(link).to, link });
                return Some(links.map(hop).collect());
            }
            let mut reach = |to: u32, link: u32, detour_ms: f64| {
                if !came.contains_key(&to) {
                    let bits = (f64::from_bits(bits) + detour_ms.max(0.0)).to_bits();
                    open.push(Reverse((bits, rest_ms(to).to_bits(), to, node, link)));
                }
            };
            before.get(&node).into_iter().for_each(|&(back, _)| reach(back, NONE, 0.0));
            self.cx.budget.spend(2 * network.hops_from(node).len());
            let here_ms = if node == start { start_ms } else { rest_ms(node) };
            for hop in network.hops_from(node).filter(|hop| rest_ms(hop.to).is_finite()) {
                let detour_ms = network.edge(hop.link).latency_ms + rest_ms(hop.to) - here_ms;
                match before.get(&hop.to) {
                    Some(&(_, link)) if link == hop.link => {}
                    Some(&(back, _)) if hop.to != end => reach(back, hop.link, detour_ms),
                    _ => reach(hop.to, hop.link, detour_ms),
                }
            }
        }
        None
    }
}
