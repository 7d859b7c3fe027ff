//! Simulated annealing toward any objective, within a budget of latency.
//!
//! Latency and faults each have a price, which rises while there is too much of them. Only a valid tree
//! within the budget is ever kept.

use tributary_model::Objective;

use super::forest::{FAULT, Wiring};
use super::search::Search;

/// Up to so many nodes, the search may pass through trees that break rules, and looks at every tree that it meets.
const FEW_NODES: usize = 64;
const STAGES: usize = 160;
/// The first and the last temperature, as shares of what one source adds to the energy.
const HEAT: [f64; 2] = [0.5, 2e-4];

/// The best valid tree so far, by the objective and then by latency.
struct Best {
    figures: [f64; 2],
    wiring: Wiring,
}

impl Search<'_> {
    /// Leaves the best valid tree whose summed latency is at most `budget_ms`, or else the last one that it tried.
    pub(super) fn anneal(&mut self, moves: u64, budget_ms: f64) {
        let (mut best, count) = (None, self.order.len());
        self.note(&mut best, budget_ms);
        let (max_depth, rounds) = (self.forest.max_depth, if count <= FEW_NODES { 8 } else { 1 });
        let start = self.weights;
        for round in 0..rounds {
            self.weights = start;
            self.cool(moves / rounds, budget_ms, 1.0 + 3.0 * (round % 2) as f64, &mut best);
        }
        if let Some(best) = best {
            self.restart(&best.wiring);
            self.forest.max_depth = max_depth;
        }
    }

    fn note(&self, best: &mut Option<Best>, budget_ms: f64) {
        let totals = &self.forest.totals;
        let figures = [self.value(totals), totals.latency_ms];
        let beats = |best: &Best| {
            let tie = 1e-12 * best.figures[0];
            figures[0] < best.figures[0] - tie
                || figures[0] <= best.figures[0] + tie && figures[1] < best.figures[1]
        };
        if self.forest.faults() == 0
            && totals.latency_ms <= budget_ms
            && best.as_ref().is_none_or(beats)
        {
            *best = Some(Best { figures, wiring: self.forest.wiring() });
        }
    }

    /// What one source adds to the energy, beyond what it must. Temperatures are shares of it.
    fn heat(&self) -> f64 {
        let (forest, sources) = (&self.forest, self.forest.terrain.sources.max(1) as f64);
        let heat = match self.weights.objective {
            Objective::Latency if self.order.len() <= FEW_NODES => {
                forest.totals.latency_ms / sources
            }
            Objective::Latency => 0.05 * forest.totals.latency_ms / sources,
            Objective::Aggregators => 0.5,
            _ => self.value(&forest.totals) / sources,
        };
        heat.max(1e-12)
    }

    fn cool(&mut self, moves: u64, budget_ms: f64, warmth: f64, best: &mut Option<Best>) {
        let (heat, is_small) = (warmth * self.heat(), self.order.len() <= FEW_NODES);
        let luck: [f64; 256] = std::array::from_fn(|rank| -((rank as f64 + 0.5) / 256.0).ln());
        let (mut fine, first_price) = (heat, self.weights.per_ms);
        for stage in 0..STAGES {
            tributary_model::interrupt::point();
            let temperature =
                heat * HEAT[0] * (HEAT[1] / HEAT[0]).powf(stage as f64 / STAGES as f64);
            let (faulty, mut faulty_moves) = (self.forest.faulty(), 0);
            let may_break = is_small || !faulty.is_empty();
            for _ in 0..moves / STAGES as u64 {
                let [luck_rank, focus, ..] = self.bytes();
                let node = if focus < 128 && self.forest.faults() > 0 {
                    self.near_fault(&faulty)
                } else {
                    self.mover()
                };
                if node == self.forest.terrain.sink || self.is_idle(node) {
                    continue;
                }
                let (mark, energy, faults) =
                    (self.forest.mark(), self.energy(), self.forest.faults());
                let allowance = temperature * luck[usize::from(luck_rank)];
                let hope = fine * (faults / FAULT).min(self.forest.slot(node).mass.into()) as f64;
                let is_complete = self.propose(node, allowance + hope);
                let more_faults = (self.forest.faults() - faults) as f64 / FAULT as f64;
                if is_complete
                    && (may_break || more_faults <= 0.0)
                    && self.energy() - energy + fine * more_faults <= allowance
                {
                    self.forest.commit();
                    if is_small {
                        self.note(best, budget_ms);
                    }
                } else {
                    self.forest.roll_back(mark);
                }
                faulty_moves += u64::from(self.forest.faults() > 0);
            }
            self.note(best, budget_ms);
            let is_too_faulty = 2 * faulty_moves * STAGES as u64 > moves;
            fine = (fine * if is_too_faulty { 1.5 } else { 0.9 }).clamp(temperature, 1e6 * heat);
            if self.weights.objective != Objective::Latency {
                let step = if self.forest.totals.latency_ms > budget_ms { 1.25 } else { 0.85 };
                self.weights.per_ms =
                    (self.weights.per_ms * step).clamp(1e-6 * first_price, 1e6 * first_price);
            }
        }
    }

    /// Any node. Those with much below them come up more often.
    fn mover(&mut self) -> u32 {
        let mut node = self.any_node();
        for _ in self.bytes().into_iter().take_while(|&byte| byte < 80) {
            match self.forest.slot(node).parent {
                parent if parent == crate::NO_PARENT || parent == self.forest.terrain.sink => break,
                parent => node = parent,
            }
        }
        node
    }

    /// One of these nodes, or one a little below it.
    pub(super) fn near_fault(&mut self, faulty: &[u32]) -> u32 {
        let rank = self.below(faulty.len());
        let mut node = faulty.get(rank).copied().unwrap_or_else(|| self.any_node());
        for _ in self.bytes().into_iter().take_while(|&byte| byte < 150) {
            node = self.forest.next_child(node).unwrap_or(node);
        }
        node
    }
}
