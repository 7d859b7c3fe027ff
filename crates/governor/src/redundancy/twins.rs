//! Gives each branch a *twin* on an independent route. The singleton step drops the duplicates.

use foldhash::HashMap;

use crate::NONE;
use crate::draft::{Draft, FailurePoints};
use crate::graph::{Hop, Load, Tolls, Usage};
use crate::path_selection::disjoint::Pairs;
use crate::policy::NEAR_SOURCE;
use crate::repair::Replay;
use crate::search::{Fit, Router, Stream};

/// Crossing the other copy's route costs this many tolls, which is more than any eviction.
const OVERLAP: f64 = 1000.0;

/// The two routes of every branch.
struct Routes {
    hops: Vec<Hop>,
    /// Where each route ends in `hops`, two to a branch.
    ends: Vec<usize>,
    /// For each node, how many routes of each copy cross it.
    crossings: Vec<[u32; 2]>,
    /// What the routes would carry if nothing were filtered before its singleton step.
    raw: Usage,
}

impl Routes {
    fn of(&self, branch: usize, twin: usize) -> &[Hop] {
        let at = 2 * branch + twin;
        &self.hops[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
    }

    /// Tolls on the route of a branch's other copy, but not on what both of the best routes cross.
    fn tolls(&self, draft: &Draft, branch: usize, twin: usize) -> Tolls {
        let other: Vec<Hop> = match draft.branches[branch].taps[1 - twin] {
            NONE => self.of(branch, 1 - twin).to_vec(),
            tap => draft.hops(tap).collect(),
        };
        let avoidable = |element: fn(&Hop) -> u32| -> HashMap<u32, f64> {
            let is_in = |twin, it: u32| self.of(branch, twin).iter().any(|hop| element(hop) == it);
            let is_avoidable = |&it: &u32| it != NONE && !(is_in(0, it) && is_in(1, it));
            other.iter().map(element).filter(is_avoidable).map(|it| (it, OVERLAP)).collect()
        };
        Tolls { nodes: avoidable(|hop| hop.to), links: avoidable(|hop| hop.link) }
    }
}

impl Router<'_, '_> {
    /// Reserves every branch, and then as many twins as fit.
    pub(crate) fn place_with_twins(&mut self, order: &[usize], replay: Option<&Replay>) -> Fit {
        let (routes, mut unplaced) = (self.select_pairs(), Vec::new());
        for (placed, &branch) in order.iter().enumerate() {
            let is_reserved = self.draft.branches[branch].taps[0] != NONE;
            if !is_reserved && !self.place_copy(&routes, (branch, 0), replay) {
                self.defer(&mut unplaced, branch, placed)?;
            }
        }
        self.fit_in(unplaced, order.len())?;
        let (mut crowded, troubled) = (Vec::new(), self.troubled.len());
        for &branch in order {
            let is_wanted = routes.of(branch, 0) != routes.of(branch, 1) && self.steps_left > 0;
            if is_wanted && self.draft.branches[branch].taps[1] == NONE {
                self.place_copy(&routes, (branch, 1), replay);
            }
        }
        for &branch in &self.troubled[troubled..] {
            let (tap, tolls) =
                (self.draft.branches[branch].taps[1], routes.tolls(&self.draft, branch, 1));
            if tap == NONE || self.draft.hops(tap).any(|hop| tolls.on(hop) > 0.0) {
                crowded.push(branch);
            }
        }
        if !self.are_many(&crowded) && replay.is_none() {
            self.fit_in_twins(&routes, &crowded);
        }
        // A twin that crosses all that the first copy does makes nothing safer.
        for &branch in &self.troubled[troubled..] {
            let [first, twin] = self.draft.branches[branch].taps;
            if self.draft.hops(first).all(|hop| self.draft.hops(twin).any(|own| own == hop)) {
                self.draft.release(branch, 1);
            }
        }
        self.exposed = self.count_exposed(&routes, replay.is_some());
        Ok(())
    }

    /// Places twins by eviction. A small job may evict first copies too, but only if all then fit.
    fn fit_in_twins(&mut self, routes: &Routes, crowded: &[usize]) {
        crowded.iter().for_each(|&branch| self.draft.release(branch, 1));
        let unplaced = || crowded.iter().map(|&branch| (branch, 1)).collect();
        let tolls = |draft: &Draft, (branch, twin)| routes.tolls(draft, branch, twin);
        if !crowded.is_empty() && self.cx.budget.affords(16 * self.draft.instances.len()) {
            let before = self.draft.clone();
            if self.make_room(unplaced(), &[0, 1], &tolls).is_empty() {
                return;
            }
            self.draft = before;
        }
        for stream in self.make_room(unplaced(), &[1], &tolls) {
            self.place_copy(routes, stream, None);
        }
    }

    /// The nodes and links that some branch cannot do without, though the best routes of all could.
    fn count_exposed(&self, routes: &Routes, is_repair: bool) -> usize {
        let (draft, mut exposed) = (&self.draft, FailurePoints::default());
        // A repair keeps old routes whatever they cross, and does not list them in `troubled`.
        let is_short = |&branch: &usize| {
            let has_two_routes = routes.of(branch, 0) != routes.of(branch, 1);
            is_repair || (draft.branches[branch].taps[1] == NONE && has_two_routes)
        };
        let all = 0..draft.branches.len();
        for branch in self.troubled.iter().copied().chain(all.clone().filter(is_short)) {
            exposed.add_branch(draft, &draft.branches[branch]);
        }
        for branch in all.take(if exposed.count() > 0 { usize::MAX } else { 0 }) {
            for hop in routes.of(branch, 0) {
                for other in routes.of(branch, 1).iter().filter(|other| other.to == hop.to) {
                    exposed.nodes.remove(&hop.to);
                    exposed.links.remove(&if other == hop { hop.link } else { NONE });
                }
            }
        }
        exposed.without_ends(draft).count()
    }

    /// Gives each branch's routes to the copies so that a node mostly serves one copy.
    fn select_pairs(&self) -> Routes {
        let (cx, draft) = (self.cx, &self.draft);
        let mut pairs: Vec<Option<Pairs>> = self.spans.iter().map(|_| None).collect();
        let (crossings, raw) = (vec![[0; 2]; cx.network.graph.node_count()], draft.usage.clone());
        let mut routes = Routes { hops: Vec::new(), ends: Vec::new(), crossings, raw };
        let mut selected: [Vec<Hop>; 2] = Default::default();
        for (number, branch) in draft.branches.iter().enumerate() {
            let singleton = || Pairs::new(cx, draft.target_node(number));
            pairs[self.singleton_of(number)]
                .get_or_insert_with(singleton)
                .select(branch.node, &mut selected);
            let lean = |route: &[Hop]| -> f64 {
                let crossings =
                    route.iter().map(|hop| routes.crossings[hop.to as usize].map(f64::from));
                crossings.map(|[first, second]| (first - second) / (1.0 + first + second)).sum()
            };
            if lean(&selected[1]) > lean(&selected[0]) + 1e-9 {
                selected.swap(0, 1);
            }
            let load = cx.layout.load_at(cx.layout.pipeline(branch), branch.rate, 0);
            for (copy, route) in selected.iter().enumerate() {
                let is_placed = branch.taps[copy] == NONE && (copy == 0 || selected[0] != *route);
                for &hop in route {
                    routes.crossings[hop.to as usize][copy] += 1;
                    routes.raw.carry(hop, if is_placed { load } else { Load::default() });
                }
                routes.hops.extend_from_slice(route);
                routes.ends.push(routes.hops.len());
            }
        }
        routes
    }

    fn place_copy(&mut self, routes: &Routes, stream: Stream, replay: Option<&Replay>) -> bool {
        let (branch, twin) = stream;
        let (own, other) = (routes.of(branch, twin), routes.of(branch, 1 - twin));
        let start = self.draft.start(branch, twin);
        let other_tap = self.draft.branches[branch].taps[1 - twin];
        let is_as_selected =
            other_tap == NONE || self.draft.hops(other_tap).eq(other.iter().copied());
        let old = replay.and_then(|replay| replay.broken(start));
        // Where the raw streams cannot all reach the shared nodes, filtering comes first.
        let is_full = |&hop: &Hop| routes.raw.is_over(self.cx.network, hop);
        let is_crowded = own.iter().chain(other).any(is_full);
        let position = if is_crowded { NEAR_SOURCE } else { self.cx.tactics.non_blocking };
        let crossings = |node: u32| routes.crossings[node as usize][twin];
        let leads_there = own.last().map_or(self.draft.branches[branch].node, |hop| hop.to)
            == self.draft.target_node(branch);
        let may_follow = leads_there && old.is_none() && is_as_selected;
        if may_follow && self.assign(start, own, (position, false), crossings) {
            return true;
        }
        let tolls = routes.tolls(&self.draft, branch, twin);
        self.troubled.push(branch);
        old.is_some_and(|old| self.mend(start, old, Some(&tolls)))
            || self.search_route(start, Some(&tolls), NONE)
    }
}
