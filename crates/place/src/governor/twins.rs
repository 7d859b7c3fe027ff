//! Redundancy leg by leg: each branch has a twin on an independent route, and its site drops duplicates.

use foldhash::HashMap;

use super::NONE;
use super::cost::Tolls;
use super::disjoint::Pairs;
use super::draft::Start;
use super::network::Hop;
use super::prior::Replay;
use super::routing::Router;

/// The two routes of every branch.
struct Routes<'a> {
    pairs: Vec<Option<Pairs<'a>>>,
    /// By branch: whether the first copy takes the slower route.
    is_swapped: Vec<bool>,
    /// For each node, how many routes of each copy cross it.
    crossings: Vec<[u32; 2]>,
    selected: [Vec<Hop>; 2],
}

impl<'a: 'b, 'b> Router<'a, 'b> {
    /// Books every branch, and then as many twins as fit.
    pub(super) fn place_with_twins(
        &mut self,
        order: &[usize],
        replay: Option<&Replay>,
    ) -> Result<(), (usize, usize)> {
        let mut routes = self.colour();
        for twin in 0..2 {
            for (placed, &branch) in order.iter().enumerate() {
                let is_booked = self.draft.branches[branch].taps[twin] != NONE;
                if !is_booked && !self.place_one(&mut routes, (branch, twin), replay) && twin == 0 {
                    return Err((branch, placed));
                }
            }
        }
        Ok(())
    }

    /// Gives each branch's routes to the copies so that a node mostly serves one copy.
    fn colour(&mut self) -> Routes<'b> {
        let mut routes = Routes {
            pairs: self.spans.iter().map(|_| None).collect(),
            is_swapped: vec![false; self.draft.branches.len()],
            crossings: vec![[0; 2]; self.cx.network.graph.node_count()],
            selected: Default::default(),
        };
        for branch in 0..self.draft.branches.len() {
            if !self.select(&mut routes, branch) {
                continue;
            }
            let Routes { crossings, selected, is_swapped, .. } = &mut routes;
            let lean = |hop: &Hop| {
                let [first, second] = crossings[hop.to as usize].map(f64::from);
                (first - second) / (1.0 + first + second)
            };
            if selected[1].iter().map(lean).sum::<f64>()
                > selected[0].iter().map(lean).sum::<f64>() + 1e-9
            {
                is_swapped[branch] = true;
                selected.swap(0, 1);
            }
            for (copy, route) in selected.iter().enumerate() {
                route.iter().for_each(|hop| crossings[hop.to as usize][copy] += 1);
            }
        }
        routes
    }

    fn select(&self, routes: &mut Routes<'b>, branch: usize) -> bool {
        let site = self.draft.station(self.draft.target(branch)).node;
        let pairs =
            routes.pairs[self.site_of(branch)].get_or_insert_with(|| Pairs::new(self.cx, site));
        let exists = pairs.select(self.draft.branches[branch].node, &mut routes.selected);
        if routes.is_swapped[branch] {
            routes.selected.swap(0, 1);
        }
        exists
    }

    fn place_one(
        &mut self,
        routes: &mut Routes<'b>,
        (branch, twin): (usize, usize),
        replay: Option<&Replay>,
    ) -> bool {
        if !self.select(routes, branch) {
            return false;
        }
        let (own, other) = (&routes.selected[twin], &routes.selected[1 - twin]);
        if twin == 1 && own == other {
            return true;
        }
        let start = Start {
            branch,
            twin,
            stage: if twin == 1 { self.draft.fork(branch, usize::MAX) } else { 0 },
        };
        let other_tap = self.draft.branches[branch].taps[1 - twin];
        let is_as_selected =
            other_tap == NONE || self.draft.hops(other_tap).eq(other.iter().copied());
        let old = replay.and_then(|replay| replay.broken(start));
        let crossings = |node: u32| routes.crossings[node as usize][twin];
        if old.is_none() && is_as_selected && self.assign(start, own, false, crossings) {
            return true;
        }
        let taken =
            if other_tap == NONE { other.clone() } else { self.draft.hops(other_tap).collect() };
        let tolls = Tolls::on_avoidable(&taken, &routes.selected);
        self.troubled.push(branch);
        let is_booked = old.is_some_and(|old| self.mend(start, old, Some(&tolls)))
            || self.back_up(start, Some(&tolls), NONE);
        let tap = self.draft.branches[branch].taps[1];
        if twin == 1 && taken.iter().all(|&hop| self.draft.hops(tap).any(|own| own == hop)) {
            self.draft.unbook(branch, 1);
        }
        is_booked
    }
}

impl Tolls {
    /// Tolls on a route, but not on what both of the best two routes cross.
    fn on_avoidable(route: &[Hop], best: &[Vec<Hop>; 2]) -> Self {
        let avoidable = |element: fn(&Hop) -> u32| -> HashMap<u32, f64> {
            let is_in = |route: &Vec<Hop>, it: u32| route.iter().any(|hop| element(hop) == it);
            let is_avoidable = |&it: &u32| it != NONE && !best.iter().all(|route| is_in(route, it));
            route.iter().map(element).filter(is_avoidable).map(|it| (it, 1.0)).collect()
        };
        Self { nodes: avoidable(|hop| hop.to), links: avoidable(|hop| hop.link) }
    }
}
