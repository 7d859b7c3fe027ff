//! Simulated annealing on one piece, budgeted in moves and never by the clock.

use rayon::prelude::*;

use super::forest::Forest;
use super::latency::{Latency, Packed, Table};
use super::moves::Mover;
use super::piece::Piece;
use super::proposer::Proposer;
use super::shortlists::Shortlists;

/// The most members that are annealed together.
pub(crate) const MAX_MEMBERS: usize = 4096;
/// The steps in which the temperature falls.
const STAGES: u32 = 48;

/// One cooling. Temperatures are multiples of the best tree's excess latency per member.
struct Cooling {
    share_of_moves: f32,
    hot: f32,
    cold: f32,
}

/// The pilot finds out how much excess is inevitable, which sets the scale of the main cooling.
const PILOT: Cooling = Cooling { share_of_moves: 0.05, hot: 2.0, cold: 0.02 };
const MAIN: Cooling = Cooling { share_of_moves: 0.95, hot: 30.0, cold: 0.03 };
const MOST_COOLINGS: u64 = 4;

/// How much to anneal.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    /// The moves of each chain.
    pub(crate) moves: u64,
    /// How many chains run side by side.
    pub(crate) chains: u64,
    pub(crate) seed: u64,
}

#[derive(Clone)]
struct Solution {
    excess_ms: f64,
    parents: Vec<u32>,
}

/// Returns parents that are no worse than these, and keep the piece's limits if these do.
pub(crate) fn anneal(piece: &Piece, parents: Vec<u32>, run: Run) -> Vec<u32> {
    let size = piece.members.len();
    if size == piece.anchors() || size > MAX_MEMBERS || run.moves == 0 {
        return parents;
    }
    match Packed::of(&piece.points) {
        Some(packed) => Annealer::new(piece, &packed).run(parents, run),
        None => Annealer::new(piece, &Table::of(&piece.points)).run(parents, run),
    }
}

struct Annealer<'a, L> {
    piece: &'a Piece,
    latency: &'a L,
    shortlists: Shortlists,
    /// Quantiles of the exponential distribution.
    luck: [f32; 256],
}

impl<'a, L: Latency> Annealer<'a, L> {
    fn new(piece: &'a Piece, latency: &'a L) -> Self {
        let luck = std::array::from_fn(|rank| -((rank as f32 + 0.5) / 256.0).ln());
        Self { piece, latency, shortlists: Shortlists::of(piece, latency), luck }
    }

    fn run(&self, parents: Vec<u32>, run: Run) -> Vec<u32> {
        let excess_ms = Forest::new(self.piece, self.latency, &parents).excess_ms();
        let mut best = Solution { excess_ms, parents };
        for number in 0..MOST_COOLINGS {
            let (cooling, before_ms) = (if number == 0 { &PILOT } else { &MAIN }, best.excess_ms);
            let chain = |chain: u64| {
                let seed = run.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ (chain << 8 | number);
                self.cool(&best, cooling, run.moves, seed)
            };
            let found: Vec<Solution> = (0..run.chains).into_par_iter().map(chain).collect();
            let least = found.into_iter().min_by(|a, b| a.excess_ms.total_cmp(&b.excess_ms));
            best = least.unwrap_or(best);
            // A fall this steep, as when the last unusable link goes, means that it ran too hot.
            if number > 0 && !(0.0..before_ms / 20.0).contains(&best.excess_ms) {
                break;
            }
        }
        best.parents
    }

    fn cool(&self, start: &Solution, cooling: &Cooling, moves: u64, seed: u64) -> Solution {
        let members = &self.piece.members;
        let forest = Forest::new(self.piece, self.latency, &start.parents);
        let mut mover = Mover::new(forest, Proposer::new(&self.shortlists, seed));
        let mut best = start.clone();
        let sources: f32 = members.iter().map(|member| member.mass as f32).sum();
        let deviation_ms = mover.forest.deviation_ms() as f32;
        if deviation_ms <= 1.01 * sources * self.piece.link_charge_ms {
            return best;
        }
        let hot_ms = cooling.hot * deviation_ms / members.len() as f32;
        let per_stage = moves as f32 * cooling.share_of_moves / (STAGES + 1) as f32;
        for stage in 0..=STAGES {
            tributary_model::interrupt::point();
            let fall = (cooling.cold / cooling.hot).powf(stage as f32 / STAGES as f32);
            let temperature_ms = if stage == STAGES { 0.0 } else { hot_ms * fall };
            // A move walks up to the sink, so in a very deep tree it counts as several.
            let mut left = (per_stage / (mover.forest.mean_depth() / 8.0).max(1.0)) as i64;
            let per_source = members.len() as f32 / sources;
            while left > 0 {
                let member = mover.proposer.member(&mover.forest);
                let [kind, luck, ..] = mover.proposer.bytes();
                // Large subtrees move in large steps, and would otherwise freeze first.
                let warmth = (mover.forest.node(member).mass as f32 * per_source).max(1.0).sqrt();
                let allowance_ms = warmth * temperature_ms * self.luck[usize::from(luck)];
                left -= mover.step(member, kind, allowance_ms);
            }
            let excess_ms = mover.forest.excess_ms();
            if excess_ms < best.excess_ms {
                best = Solution { excess_ms, parents: mover.forest.parents() };
            }
        }
        best
    }
}
