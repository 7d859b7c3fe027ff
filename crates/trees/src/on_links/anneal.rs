//! Simulated annealing on a small or middling tree, in rounds of two kinds.
//!
//! A loose round passes through trees that do not fit, at a price that rises for as long as they do
//! not, so it also finds room where chains find none. A strict round makes room for each move by an
//! ejection chain, which spares the top of a larger tree, where any price is too low.

use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use super::forest::{Forest, Mark};
use super::net::NO_LINK;
use super::relief::Relief;
use crate::Effort;

/// The work of a whole search at the default effort, and the most for each possible move.
const BUDGET: u64 = 24_000_000;
const MOST_WORK_PER_MOVE: u64 = 20_000;
/// With less than this for each possible move, a round would not get back to where it began.
const LEAST_WORK_PER_MOVE: u64 = 400;
/// The first temperature of each round, in mean latencies of a link, and whether it may be strict.
const ROUNDS: [(f64, bool); 4] = [(3.0, false), (1.0, false), (2.0, true), (0.5, true)];
/// The longest ejection chain of a strict round.
const CHAIN: u32 = 3;
/// A round cools to this share of its first temperature, in so many stages.
const COOLING: (f64, u64) = (0.01, 300);

#[derive(Clone, Copy)]
enum Move {
    Take(u32),
    SwitchRole(u32),
}

/// Leaves the best tree that it meets: the nearest to fitting, and of those the fastest.
pub(super) fn anneal(forest: &mut Forest, effort: Effort) {
    let net = forest.net;
    let is_free =
        |&node: &u32| forest.slot(node).link != NO_LINK && net.exits(node).nth(1).is_some();
    let has_roles = |&node: &u32| net.merging_costs() && net.may_merge(node) && !net.is_leaf(node);
    let links = net.all().filter(is_free).flat_map(|node| net.exits(node)).map(Move::Take);
    let most = (effort.scale(BUDGET) / LEAST_WORK_PER_MOVE) as usize;
    let moves: Vec<Move> =
        links.chain(net.all().filter(has_roles).map(Move::SwitchRole)).take(most + 1).collect();
    if moves.is_empty() || moves.len() > most {
        return;
    }
    let budget = effort.scale(BUDGET.min(MOST_WORK_PER_MOVE * moves.len() as u64));
    let edges = net.graph.edges();
    let link_ms = edges.iter().map(|edge| edge.latency_ms).sum::<f64>() / edges.len() as f64;
    let unit_ms = Some(link_ms + net.hop_cost_ms).filter(|&ms| ms > 0.0).unwrap_or(1.0);
    let sources = net.sources().count().max(1) as f64;
    forest.commit();
    let mut search = Search {
        stream: net.own.iter().sum::<i64>().max(1) as f64 / sources,
        random: Random::seed_from_u64(net.request.seed),
        best: forest.mark(),
        relief: Relief::new(forest, &[]),
        moves,
    };
    search.relief.most_aggregators = net.max_aggregators.into();
    for (heat, may_be_strict) in ROUNDS {
        let is_strict = may_be_strict && search.relief.forest.fits();
        search.round(heat * unit_ms, budget / ROUNDS.len() as u64, is_strict);
    }
}

struct Search<'f, 'a> {
    relief: Relief<'f, 'a>,
    moves: Vec<Move>,
    /// The mean weight of a source, in which overloads are counted.
    stream: f64,
    random: Random,
    best: Mark,
}

impl Search<'_, '_> {
    fn round(&mut self, heat_ms: f64, budget: u64, is_strict: bool) {
        let (mut price_ms, (coldest, stages)) = (4.0 * heat_ms, COOLING);
        for stage in 0..stages {
            tributary_model::interrupt::point();
            let is_lossless = self.best.totals.cost_ms <= self.relief.forest.noise_ms();
            if self.fault(self.best) == 0.0 && is_lossless {
                break;
            }
            let temperature_ms = heat_ms * coldest.powf(stage as f64 / stages as f64);
            let (end, mut has_fitted) = (self.relief.forest.work + budget / stages, false);
            if is_strict {
                self.relief.deadline = end + budget / stages;
                self.relief.survey();
            }
            while self.relief.forest.work <= end {
                self.step(temperature_ms, (!is_strict).then_some(price_ms));
                has_fitted |= self.relief.forest.fits();
            }
            price_ms *= if has_fitted { 0.9 } else { 1.2 };
            price_ms = price_ms.clamp(temperature_ms, 1e9 * heat_ms);
        }
        self.relief.forest.roll_back(self.best);
    }

    /// Tries one move. Without a price for faults, there may be none.
    fn step(&mut self, temperature_ms: f64, price_ms: Option<f64>) {
        let forest = &mut *self.relief.forest;
        let before = forest.mark();
        forest.work += 1;
        match self.moves[self.random.random_range(0..self.moves.len())] {
            Move::Take(link) if !forest.take(link) => return,
            Move::Take(_) => {}
            Move::SwitchRole(node) => forest.switch_role(node),
        }
        let most_ms = before.totals.cost_ms + temperature_ms * self.random.sample::<f64, _>(Exp1);
        if price_ms.is_none() && forest.totals.cost_ms < most_ms {
            self.relief.most_cost_ms = most_ms;
            self.relief.settle(before, CHAIN);
        }
        self.relief.forest.strained.clear();
        let (now, noise_ms) = (self.relief.forest.mark(), self.relief.forest.noise_ms());
        let rank = |mark: Mark, handicap_ms| (self.fault(mark), mark.totals.cost_ms + handicap_ms);
        let fine_ms = price_ms.unwrap_or(f64::MAX) * (self.fault(now) - self.fault(before));
        if rank(now, noise_ms) < rank(self.best, 0.0) {
            self.relief.forest.commit();
            self.best = self.relief.forest.mark();
        } else if now.totals.cost_ms + fine_ms > most_ms {
            self.relief.forest.roll_back(before);
        }
    }

    /// How far a tree is from fitting, in streams and aggregators.
    fn fault(&self, mark: Mark) -> f64 {
        let extra = mark.totals.aggregators - i64::from(self.relief.forest.net.max_aggregators);
        mark.totals.excess as f64 / self.stream + extra.max(0) as f64
    }
}
