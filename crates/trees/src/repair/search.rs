//! Finds a place in the tree for one node and all that is below it.

use tributary_network::kd_tree::NearestQuery;

use super::state::State;
use crate::NO_PARENT;

/// Up to this many nodes, all are candidates. Measurements have shortcuts that no index knows of.
const SCANNED: usize = 512;
const SCANNED_IF_MEASURED: usize = 8192;
/// How many of the nearest nodes a look-up returns.
const NEAREST: usize = 8;
/// Where else to look, as shares of the way to the sink, if the neighbourhood means a detour.
const WAYPOINTS: [f64; 5] = [0.1, 0.4, 0.8, 0.95, 1.0];
/// How many plans that involve a second node are tried.
const TRIALS: usize = 6;

/// The thresholds that choose between trees that keep all limits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Preferences {
    /// The latency that a move must save.
    pub(super) min_gain_ms: f64,
    /// What displacing a second node must save, summed over all sources.
    pub(super) displacement_ms: f64,
    /// So little latency that it only breaks near-ties.
    pub(super) tie_ms: f64,
    /// Each link beyond this depth must save `min_gain_ms`.
    pub(super) depth: u32,
}

/// A node that lacks a parent.
#[derive(Clone, Copy)]
pub(super) struct Seeker {
    pub(super) node: u32,
    need: f64,
    height: u32,
    /// For a relay: the sources that are about to send through it.
    awaited: u32,
}

/// A way to give a node a parent.
#[derive(Clone, Copy)]
enum Plan {
    Join(u32),
    /// An idle relay joins the tree first.
    Through(u32),
    /// This parent's child makes way, and looks for another.
    Displace(u32, u32),
}

/// Moves the nodes of a live tree to other parents.
pub(super) struct Search<'a> {
    pub(super) state: &'a mut State,
    pub(super) preferences: Preferences,
    /// Nodes near which room was freed, or is likely.
    pub(super) hints: Vec<u32>,
}

impl Search<'_> {
    pub(super) fn seeker(&self, node: u32) -> Seeker {
        Seeker { node, need: self.state.send(node), height: self.state.height(node), awaited: 0 }
    }

    /// Gives a node without a parent one, if it finds any. With a `reach` above 0, another
    /// node may make way, and that many idle relays in a row may join.
    pub(super) fn attach(&mut self, node: u32, reach: u32) -> bool {
        self.seek(self.seeker(node), reach)
    }

    fn seek(&mut self, seeker: Seeker, reach: u32) -> bool {
        let mut candidates = self.nearby(seeker);
        let mut best = self.best_parent(seeker, &candidates);
        if !self.scans_all() && !self.is_near_ideal(seeker, best, 100.0 * self.preferences.tie_ms) {
            self.add_waypoints(seeker, &mut candidates);
            best = self.best_parent(seeker, &candidates);
        }
        let mut plans: Vec<Plan> = best.map(|(_, parent)| Plan::Join(parent)).into_iter().collect();
        let sources = f64::from((self.state.slot(seeker.node).mass + seeker.awaited).max(1));
        let Preferences { min_gain_ms, displacement_ms, .. } = self.preferences;
        // A relay that joins is no move, so it has less to save than a displacement.
        let worth_ms = [min_gain_ms.min(displacement_ms), displacement_ms].map(|ms| ms / sources);
        if reach > 0 && !self.is_near_ideal(seeker, best, worth_ms[0]) {
            let bounds_ms =
                worth_ms.map(|ms| best.map_or(f64::INFINITY, |(score_ms, _)| score_ms - ms));
            plans.extend(self.bolder_plans(seeker, &candidates, bounds_ms, reach));
        }
        let chosen = match plans[..] {
            [] => None,
            [plan] => Some(plan),
            _ => self.cheapest(seeker, &plans, reach),
        };
        let mark = self.state.mark();
        let done = chosen.is_some_and(|plan| self.carry_out(seeker, plan, reach));
        if !done {
            self.state.roll_back(mark);
        }
        done
    }

    /// Whether `parent` is in the tree, and taking the seeker would break no limit but its capacity.
    pub(super) fn admits(&self, parent: u32, seeker: Seeker) -> bool {
        let (state, above) = (&*self.state, self.state.slot(parent));
        let is_new = above.children.is_empty() && parent != state.sink;
        let limits = &state.limits;
        state.reaches_sink(parent)
            && limits.max_depth.is_none_or(|most| above.depth + seeker.height < most)
            && limits.max_aggregators.is_none_or(|it| !is_new || state.aggregators() < it as usize)
            && state.is_usable(seeker.node, parent)
    }

    pub(super) fn fits(&self, parent: u32, seeker: Seeker) -> bool {
        self.state.spare(parent) >= seeker.need && self.admits(parent, seeker)
    }

    /// A node's neighbours, and all on their way to the sink.
    pub(super) fn surroundings(&self, node: u32) -> Vec<u32> {
        if self.scans_all() {
            return self.state.network.all().collect();
        }
        let mut found = self.hints.clone();
        found.extend(self.nearest(&self.state.network.position(node), 0.0, &|other| other != node));
        self.add_ancestors(&mut found, 0);
        found
    }

    pub(super) fn scans_all(&self) -> bool {
        let network = &self.state.network;
        network.len() <= if network.measured().is_some() { SCANNED_IF_MEASURED } else { SCANNED }
    }

    /// The nearest nodes that have this much room.
    pub(super) fn nearest(
        &self,
        point: &[f64],
        least_room: f64,
        accepts: &dyn Fn(u32) -> bool,
    ) -> impl Iterator<Item = u32> + use<> {
        let query = NearestQuery { point, least_room, count: NEAREST, accepts };
        self.state.index.nearest(&self.state.network.nodes.space.axes, &query)
    }

    fn nearby(&self, seeker: Seeker) -> Vec<u32> {
        let mut found = self.surroundings(seeker.node);
        found.push(self.state.sink);
        found.extend(self.origin(seeker.node));
        found
    }

    fn add_waypoints(&self, seeker: Seeker, found: &mut Vec<u32>) {
        let (network, before) = (&self.state.network, found.len());
        let (from, to) = (network.position(seeker.node), network.position(self.state.sink));
        for share in [0.0].into_iter().chain(WAYPOINTS) {
            let point: Vec<f64> = from.iter().zip(&to).map(|(a, b)| a + share * (b - a)).collect();
            let accepts = |node| self.is_idle(node) || self.admits(node, seeker);
            found.extend(self.nearest(&point, seeker.need, &accepts));
        }
        // The nearest may all have been idle.
        found.extend(self.nearest(&from, seeker.need, &|node| self.admits(node, seeker)));
        self.add_ancestors(found, before);
    }

    /// Adds what lies above the nodes from `start` on, as far as a sensible tree is deep.
    fn add_ancestors(&self, found: &mut Vec<u32>, start: usize) {
        for at in start..found.len() {
            let mut node = found[at];
            for _ in 0..24 {
                node = self.state.slot(node).parent;
                if node == NO_PARENT || found.contains(&node) {
                    break;
                }
                found.push(node);
            }
        }
    }

    pub(super) fn is_idle(&self, node: u32) -> bool {
        !self.state.reaches_sink(node)
            && !self.state.carries(node)
            && self.state.slot(node).parent == NO_PARENT
    }

    /// The parent that a node had when the batch began, if it had just one.
    fn origin(&self, node: u32) -> Option<u32> {
        self.state.origins.get(&node).filter(|origin| origin.len() == 1).map(|origin| origin[0].0)
    }

    /// The seeker's latency through a parent, with a little added for a deep or a busy one.
    fn score_ms(&self, seeker: Seeker, parent: u32) -> f64 {
        let (state, above) = (&*self.state, self.state.slot(parent));
        let Preferences { min_gain_ms, tie_ms, depth, .. } = self.preferences;
        let children = above.children.len() as f64;
        let busy = (above.received / state.room(parent)).max(children / (children + 64.0));
        let spends = above.children.is_empty() && state.limits.max_aggregators.is_some();
        let too_deep = (above.depth + seeker.height + 1).saturating_sub(depth);
        let stays = self.origin(seeker.node) == Some(parent);
        above.latency_ms
            + state.link_ms(seeker.node, parent)
            + tie_ms * (8.0 * f64::from(above.depth) + 4.0 * busy + 8.0 * f64::from(spends))
            + min_gain_ms * (f64::from(too_deep) - f64::from(stays))
    }

    fn best_parent(&self, seeker: Seeker, candidates: &[u32]) -> Option<(f64, u32)> {
        let fitting = candidates.iter().copied().filter(|&parent| self.fits(parent, seeker));
        let scored = fitting.map(|parent| (self.score_ms(seeker, parent), parent));
        scored.min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Whether this parent leaves no more than `margin_ms` to gain, as far as one can tell.
    fn is_near_ideal(&self, seeker: Seeker, best: Option<(f64, u32)>, margin_ms: f64) -> bool {
        let state = &*self.state;
        let via_ms = |parent| state.slot(parent).latency_ms + state.link_ms(seeker.node, parent);
        state.network.measured().is_none()
            && best.is_some_and(|(_, parent)| {
                via_ms(parent) - state.link_ms(seeker.node, state.sink) <= margin_ms
                    && state.slot(parent).depth + seeker.height < self.preferences.depth
            })
    }

    /// The most promising plans that involve a second node, and could beat their kind's bound.
    fn bolder_plans(
        &self,
        seeker: Seeker,
        candidates: &[u32],
        [relay_bound_ms, bound_ms]: [f64; 2],
        reach: u32,
    ) -> Vec<Plan> {
        let (state, node) = (&*self.state, seeker.node);
        let (mut relays, mut full) = (Vec::new(), Vec::new());
        let may_relay = reach > 1 || state.carries(node);
        for &other in candidates.iter().filter(|&&it| it != node && state.room(it) >= seeker.need) {
            if self.is_idle(other) && may_relay && state.is_usable(node, other) {
                relays.push((state.link_ms(node, other) + state.link_ms(other, state.sink), other));
            } else if state.spare(other) < seeker.need && self.admits(other, seeker) {
                full.push((self.score_ms(seeker, other), other));
            }
        }
        let best = |mut found: Vec<(f64, u32)>, bound_ms: f64| {
            found.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            found.dedup();
            found.into_iter().take_while(move |&(ms, _)| ms < bound_ms).map(|(_, other)| other)
        };
        let displacements = best(full, bound_ms).filter_map(|parent| {
            // Unless there is no other way, a large subtree does not make way for a small one.
            let most_mass = 16 * u64::from(state.slot(node).mass + seeker.awaited + 1);
            let frees_enough = |&child: &u32| {
                state.spare(parent) + state.load_on(child, parent) >= seeker.need
                    && (bound_ms.is_infinite()
                        || seeker.awaited > 0
                        || u64::from(state.slot(child).mass) <= most_mass)
            };
            // The one that loses least by going below the newcomer, or has least to lose.
            let loss = |&child: &u32| {
                let detour_ms = state.link_ms(child, node) + state.link_ms(node, parent)
                    - state.link_ms(child, parent);
                let each_ms = detour_ms.max(0.0) + self.preferences.min_gain_ms;
                (f64::from(state.slot(child).mass) * each_ms).to_bits()
            };
            let children = state.slot(parent).children.iter().copied().take(256);
            Some(Plan::Displace(parent, children.filter(frees_enough).min_by_key(loss)?))
        });
        let through = best(relays, relay_bound_ms).take(TRIALS / 2).map(Plan::Through);
        through.chain(displacements.take(TRIALS)).collect()
    }

    fn cheapest(&mut self, seeker: Seeker, plans: &[Plan], reach: u32) -> Option<Plan> {
        let mut least = (f64::INFINITY, None);
        for &plan in plans {
            let mark = self.state.mark();
            if self.carry_out(seeker, plan, reach) {
                let totals = self.state.totals;
                let awaited_ms =
                    f64::from(seeker.awaited) * self.state.slot(seeker.node).latency_ms;
                let moves_ms = self.preferences.displacement_ms * totals.moves as f64;
                let cost_ms = totals.latency_ms + awaited_ms + moves_ms;
                if cost_ms < least.0 {
                    least = (cost_ms, Some(plan));
                }
            }
            self.state.roll_back(mark);
        }
        least.1
    }

    /// If it fails, the caller rolls back.
    fn carry_out(&mut self, seeker: Seeker, plan: Plan, reach: u32) -> bool {
        match plan {
            Plan::Join(parent) => self.join(seeker, parent),
            Plan::Through(relay) => {
                let reach = reach - u32::from(!self.state.carries(seeker.node));
                let awaited = seeker.awaited + self.state.slot(seeker.node).mass;
                let above = Seeker { height: seeker.height + 1, awaited, ..self.seeker(relay) };
                self.seek(above, reach) && self.join(seeker, relay)
            }
            Plan::Displace(parent, child) => {
                self.state.rewire(child, &[]);
                self.hints.push(seeker.node);
                let done = self.join(seeker, parent) && self.attach(child, 0);
                self.hints.pop();
                done
            }
        }
    }

    pub(super) fn join(&mut self, seeker: Seeker, parent: u32) -> bool {
        let fits = self.fits(parent, seeker);
        if fits {
            self.state.rewire(seeker.node, &[(parent, seeker.need)]);
        }
        fits
    }
}
