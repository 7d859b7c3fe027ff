//! Passes over all nodes that give each its best parent. They take time in proportion to the tree.

use tributary_model::Objective;

use super::MOST_ANNEALED;
use super::search::Search;
use crate::NO_PARENT;

/// How often a pass compares what it has spent of the budget with how far it has come.
const REVIEWS: usize = 512;
/// In a large tree, only an aggregator with at most so many children is worth emptying.
const FEW_CHILDREN: i64 = 2;
/// There, a link is worth replacing if it uses so many times as much network as the mean one.
const LONG_LINK: f64 = 4.0;

/// The way from a node's input to the sink.
#[derive(Clone, Copy)]
pub(super) struct Onward {
    pub(super) ms: f64,
    pub(super) links: u32,
}

impl Search<'_> {
    /// One pass that lowers the energy of a valid tree, and keeps its summed latency within `budget_ms`.
    /// Each move must save `least_gain`. Returns how many were made.
    pub(super) fn descend(&mut self, budget_ms: f64, least_gain: f64) -> usize {
        let (order, mut onward) = (std::mem::take(&mut self.order), self.onward_of_all());
        let (start_ms, mut candidates, mut moves) = (self.forest.totals.latency_ms, Vec::new(), 0);
        let part = order.len().div_ceil(REVIEWS);
        // Parts are taken from all over, so that each tells of the whole.
        let parts: Vec<&[u32]> = order.chunks(part).collect();
        let stride = (parts.len() * 5 / 8..).find(|&it| gcd(it, parts.len()) == 1).unwrap_or(1);
        for done in 0..parts.len() {
            for &node in parts[done * stride % parts.len()] {
                if self.may_gain(node) {
                    self.candidates(node, &mut candidates);
                    moves += usize::from(self.improve(
                        node,
                        &candidates,
                        &mut onward,
                        [budget_ms, least_gain],
                    ));
                }
            }
            if budget_ms.is_finite() && budget_ms > start_ms {
                let due_ms = (budget_ms - start_ms) * (done + 1) as f64 / parts.len() as f64;
                self.weights.per_ms *=
                    if self.forest.totals.latency_ms - start_ms > due_ms { 1.08 } else { 0.96 };
            }
        }
        self.order = order;
        moves
    }

    /// For each node, what a stream still takes from its arrival there.
    pub(super) fn onward_of_all(&self) -> Vec<Onward> {
        let (forest, sink) = (&self.forest, self.forest.terrain.sink as usize);
        let mut onward = vec![Onward { ms: f64::NAN, links: 0 }; forest.terrain.count()];
        onward[sink].ms = 0.0;
        let mut path = Vec::new();
        for mut node in 0..onward.len() as u32 {
            while onward.get(node as usize).is_some_and(|it| it.ms.is_nan()) {
                path.push(node);
                node = forest.slot(node).parent;
            }
            path.drain(..).rev().for_each(|it| onward[it as usize] = self.onward_from(it, &onward));
        }
        onward
    }

    fn onward_from(&self, node: u32, onward: &[Onward]) -> Onward {
        let slot = self.forest.slot(node);
        let hop_ms = if slot.forwards { 0.0 } else { self.forest.terrain.limits.hop_cost_ms };
        onward.get(slot.parent as usize).map_or(Onward { ms: f64::INFINITY, links: 0 }, |it| {
            Onward { ms: it.ms + slot.link_ms + hop_ms, links: it.links + 1 }
        })
    }

    /// Whether a node is worth a look. In a large tree, only those are that stand to gain much.
    fn may_gain(&self, node: u32) -> bool {
        let (forest, terrain, slot) = (&self.forest, self.forest.terrain, self.forest.slot(node));
        if node == terrain.sink || slot.mass == 0 {
            return false;
        }
        let units = forest.stream(node).units;
        let is_long = || {
            units as f64 * slot.link_ms * terrain.count() as f64 > LONG_LINK * forest.totals.network
        };
        let has_few_siblings = || forest.slot(slot.parent).received <= FEW_CHILDREN * units;
        match self.weights.objective {
            _ if terrain.count() <= MOST_ANNEALED || terrain.graph.is_some() => true,
            Objective::Network => is_long(),
            Objective::Cost if terrain.tariff.as_ref().is_some_and(|it| it.prices_traffic()) => {
                true
            }
            Objective::Aggregators | Objective::Cost => has_few_siblings(),
            _ => true,
        }
    }

    /// `onward` may be out of date, which costs at most a move that is not made.
    fn improve(
        &mut self,
        node: u32,
        candidates: &[u32],
        onward: &mut [Onward],
        [budget_ms, least_gain]: [f64; 2],
    ) -> bool {
        let estimate =
            |parent: u32| (self.estimate(node, parent, onward[parent as usize].ms), parent);
        let (standing, former) = estimate(self.forest.slot(node).parent);
        let deepest = self.forest.max_depth.saturating_sub(self.forest.slot(node).height + 1);
        let is_open =
            |&it: &u32| it != former && onward[it as usize].links <= deepest && self.fits(node, it);
        let mut best = [(f64::INFINITY, NO_PARENT); 2];
        for other in candidates.iter().copied().filter(is_open).map(estimate) {
            if other.0 < best[1].0 && other.0 <= standing - least_gain && other.1 != best[0].1 {
                best = if other.0 < best[0].0 { [other, best[0]] } else { [best[0], other] };
            }
        }
        for (_, parent) in best.into_iter().filter(|it| it.1 != NO_PARENT) {
            let (mark, energy) = (self.forest.mark(), self.energy());
            if self.forest.relink(node, parent)
                && self.forest.faults() == 0
                && self.forest.totals.latency_ms <= budget_ms
                && self.energy() < energy * (1.0 - 1e-14) - least_gain
            {
                self.forest.commit();
                onward[node as usize] = self.onward_from(node, onward);
                return true;
            }
            self.forest.roll_back(mark);
        }
        false
    }

    /// Shares children evenly among parents that serve them equally well. No source's latency changes.
    pub(super) fn spread(&mut self) {
        let (mut candidates, hop_ms) = (Vec::new(), self.forest.terrain.limits.hop_cost_ms);
        for node in 0..self.order.len() as u32 {
            let own = *self.forest.slot(node);
            if own.mass == 0 || own.parent == NO_PARENT || own.parent == self.forest.terrain.sink {
                continue;
            }
            let (former, units) = (*self.forest.slot(own.parent), self.forest.stream(node).units);
            let is_twin = |&other: &u32| {
                let (slot, terrain) = (self.forest.slot(other), self.forest.terrain);
                // A further aggregator or stream is worth it only if each then merges two.
                let least = if slot.received == 0 { 4 * units } else { slot.received + 2 * units };
                former.received >= least
                    && other != terrain.sink
                    && slot.room == former.room
                    && (slot.parent == former.parent || slot.mass == 0)
                    && (slot.forwards == former.forwards || hop_ms == 0.0)
                    && terrain.link_ms(node, other) == own.link_ms
                    && terrain.link_ms(other, former.parent) == former.link_ms
            };
            candidates.clear();
            candidates.extend(
                self.neighbours
                    .all(node)
                    .chain(self.neighbours.slice(own.parent, 8).iter().copied()),
            );
            let Some(twin) = candidates
                .iter()
                .copied()
                .filter(is_twin)
                .min_by_key(|&it| self.forest.slot(it).received)
            else {
                continue;
            };
            let (mark, switches) = (
                self.forest.mark(),
                self.forest.slot(twin).forwards != former.forwards && self.is_idle(twin),
            );
            let is_moved = self.forest.relink(twin, former.parent)
                && (!switches || self.forest.switch_role(twin))
                && self.forest.relink(node, twin);
            match is_moved
                && self.forest.faults() == 0
                && self.forest.totals.latency_ms <= mark.1.latency_ms * (1.0 + 1e-12)
            {
                true => self.forest.commit(),
                false => self.forest.roll_back(mark),
            }
        }
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
