//! Passes over all nodes that give each its best parent. They take time in proportion to the tree.

use super::search::Search;
use crate::NO_PARENT;
use crate::problem::top_down;

/// How often a pass compares what it has spent of the budget with how far it has come.
const REVIEWS: usize = 512;

impl Search<'_> {
    /// One pass that lowers the energy of a valid tree, and keeps its summed latency within `budget_ms`.
    /// Each move must save `least_gain`, and at most `most_moves` are made. Returns how many were.
    pub(super) fn descend(&mut self, budget_ms: f64, least_gain: f64, most_moves: usize) -> usize {
        let (order, mut onward_ms) = (std::mem::take(&mut self.order), self.onward_of_all());
        let (start_ms, mut candidates, mut moves) = (self.forest.totals.latency_ms, Vec::new(), 0);
        let part = order.len().div_ceil(REVIEWS);
        // Parts are taken from all over, so that each tells of the whole.
        let parts: Vec<&[u32]> = order.chunks(part).collect();
        let stride = (parts.len() * 5 / 8..).find(|&it| gcd(it, parts.len()) == 1).unwrap_or(1);
        for done in 0..parts.len() {
            for &node in parts[done * stride % parts.len()] {
                if moves < most_moves && node != self.forest.terrain.sink && !self.is_idle(node) {
                    self.candidates(node, &mut candidates);
                    moves += usize::from(self.improve(
                        node,
                        &candidates,
                        &mut onward_ms,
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
    pub(super) fn onward_of_all(&self) -> Vec<f64> {
        let (forest, terrain) = (&self.forest, self.forest.terrain);
        let mut onward_ms = vec![f64::INFINITY; terrain.count()];
        onward_ms[terrain.sink as usize] = 0.0;
        for node in top_down(terrain.sink, &forest.wiring().parents) {
            onward_ms[node as usize] = self.onward_from(node, &onward_ms);
        }
        onward_ms
    }

    fn onward_from(&self, node: u32, onward_ms: &[f64]) -> f64 {
        let slot = self.forest.slot(node);
        let hop_ms = if slot.forwards { 0.0 } else { self.forest.terrain.limits.hop_cost_ms };
        onward_ms[slot.parent as usize] + slot.link_ms + hop_ms
    }

    /// `onward_ms` may be out of date, which costs at most a move that is not made.
    fn improve(
        &mut self,
        node: u32,
        candidates: &[u32],
        onward_ms: &mut [f64],
        [budget_ms, least_gain]: [f64; 2],
    ) -> bool {
        let estimate =
            |parent: u32| (self.estimate(node, parent, onward_ms[parent as usize]), parent);
        let (standing, former) = estimate(self.forest.slot(node).parent);
        let mut best = [(f64::INFINITY, NO_PARENT); 2];
        for other in candidates
            .iter()
            .copied()
            .filter(|&it| it != former && self.fits(node, it))
            .map(estimate)
        {
            if other.0 < best[1].0 && other.0 <= standing - least_gain {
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
                onward_ms[node as usize] = self.onward_from(node, onward_ms);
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
