//! Simulated annealing on a small or middling tree. It may pass through trees that do not fit, at a
//! price that rises for as long as they do not, so it also finds room where chains find none.

use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use super::forest::{Forest, Mark};
use super::net::NO_LINK;
use crate::Effort;

/// The work of a whole search at the default effort, and the most for each possible move.
const BUDGET: u64 = 24_000_000;
const MOST_WORK_PER_MOVE: u64 = 20_000;
/// With less than this for each possible move, a round would not get back to where it began.
const LEAST_WORK_PER_MOVE: u64 = 400;
/// The first temperature of each round, in mean latencies of a link.
const HEATS: [f64; 4] = [3.0, 1.0, 0.3, 0.1];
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
        forest,
        moves,
    };
    for heat in HEATS {
        search.round(heat * unit_ms, budget / HEATS.len() as u64);
    }
}

struct Search<'f, 'a> {
    forest: &'f mut Forest<'a>,
    moves: Vec<Move>,
    /// The mean weight of a source, in which overloads are counted.
    stream: f64,
    random: Random,
    best: Mark,
}

impl Search<'_, '_> {
    fn round(&mut self, heat_ms: f64, budget: u64) {
        let (mut price_ms, (coldest, stages)) = (4.0 * heat_ms, COOLING);
        for stage in 0..stages {
            if self.fault(self.best) == 0.0 && self.best.totals.cost_ms <= self.forest.noise_ms() {
                break;
            }
            let temperature_ms = heat_ms * coldest.powf(stage as f64 / stages as f64);
            let (end, mut has_fitted) = (self.forest.work + budget / stages, false);
            while self.forest.work <= end {
                self.step(temperature_ms, price_ms);
                has_fitted |= self.forest.fits();
            }
            price_ms *= if has_fitted { 0.9 } else { 1.2 };
            price_ms = price_ms.clamp(temperature_ms, 1e9 * heat_ms);
        }
        self.forest.roll_back(self.best);
    }

    fn step(&mut self, temperature_ms: f64, price_ms: f64) {
        let before = self.forest.mark();
        self.forest.work += 1;
        match self.moves[self.random.random_range(0..self.moves.len())] {
            Move::Take(link) if !self.forest.take(link) => return,
            Move::Take(_) => {}
            Move::SwitchRole(node) => self.forest.switch_role(node),
        }
        self.forest.strained.clear();
        let now = self.forest.mark();
        let loss_ms = now.totals.cost_ms - before.totals.cost_ms
            + price_ms * (self.fault(now) - self.fault(before));
        let rank = |mark: Mark, handicap_ms| (self.fault(mark), mark.totals.cost_ms + handicap_ms);
        if rank(now, self.forest.noise_ms()) < rank(self.best, 0.0) {
            self.forest.commit();
            self.best = self.forest.mark();
        } else if loss_ms > temperature_ms * self.random.sample::<f64, _>(Exp1) {
            self.forest.roll_back(before);
        }
    }

    /// How far a tree is from fitting, in streams and aggregators.
    fn fault(&self, mark: Mark) -> f64 {
        let extra = mark.totals.aggregators - i64::from(self.forest.net.max_aggregators);
        mark.totals.excess as f64 / self.stream + extra.max(0) as f64
    }
}
