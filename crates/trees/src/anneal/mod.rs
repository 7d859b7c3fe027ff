//! Improves a tree by annealing: a small one whole, a large one band by band.

mod adopt;
mod bands;
mod chains;
pub(crate) mod directions;
mod forest;
mod latency;
mod moves;
pub(crate) mod piece;
mod proposer;
mod shortlists;

use rayon::prelude::*;
use tributary_model::{Progress, Request};

pub use self::adopt::refine;
use self::bands::{Cut, Survey};
pub(crate) use self::chains::MAX_MEMBERS;
use self::chains::{Run, anneal};
pub(crate) use self::directions::bearing;
pub(crate) use self::piece::{Member, Piece, link_charge_ms};
use crate::TreeProblem;
use crate::effort::Effort;

/// Without a limit from the user, annealing makes a tree no deeper than this. Deeper ones gain
/// next to nothing, and every level is one more node whose failure a stream depends on.
pub(crate) const PREFERRED_DEPTH: u32 = 8;
/// The moves of one chain on a whole tree or on its top, at the default effort.
const CHAIN_MOVES: u64 = 3_500_000;
/// A small piece converges long before that.
const MOST_MOVES_PER_MEMBER: u64 = 10_000;
/// Fewer moves than this would not repay cutting a band.
const LEAST_MOVES_PER_MEMBER: u64 = 150;
/// The nodes of one piece of a band.
const PIECE_NODES: usize = 512;

/// Anneals trees and pieces, with one budget and seed.
#[derive(Clone, Copy)]
pub(crate) struct Refiner<'a> {
    pub(crate) effort: Effort,
    pub(crate) seed: u64,
    pub(crate) progress: Progress<'a>,
}

impl<'a> Refiner<'a> {
    pub(crate) fn new(request: &Request<'a>, effort: Effort) -> Self {
        Self { effort, seed: request.seed, progress: request.progress }
    }

    /// Whether every node of so large a tree gets enough moves out of the default budget.
    pub(crate) fn affords(&self, nodes: usize) -> bool {
        self.effort > Effort::Medium || nodes as u64 * LEAST_MOVES_PER_MEMBER <= 2 * CHAIN_MOVES
    }

    /// Anneals a whole tree or its top, in several chains side by side, for one `share`th of the budget.
    pub(crate) fn piece(&self, piece: &Piece, parents: Vec<u32>, share: u64) -> Vec<u32> {
        let members = piece.members.len() as u64;
        let moves = self.effort.scale(CHAIN_MOVES.min(MOST_MOVES_PER_MEMBER * members)) / share;
        // A small piece gains more from new starts than from slower cooling.
        let chains = if members <= 64 { 8 } else { 2 };
        anneal(piece, parents, Run { moves: 2 * moves / chains, chains, seed: self.seed })
    }

    /// Lowers a valid tree's mean latency, within the problem's limits.
    pub(crate) fn tree(&self, problem: &TreeProblem, parents: &mut [u32]) {
        if self.effort == Effort::None {
            return;
        }
        let (nodes, charge_ms) = (problem.node_count(), link_charge_ms(problem));
        let is_whole = nodes < MAX_MEMBERS;
        let rounds = match self.effort {
            _ if is_whole => 1,
            Effort::High => 2,
            Effort::Max => 6,
            _ => 1,
        };
        let per_member = (2 * CHAIN_MOVES / nodes as u64).max(LEAST_MOVES_PER_MEMBER);
        for round in 0..rounds {
            (self.progress)(&format_args!("refining, round {} of {rounds}", round + 1));
            let refiner = Self { seed: self.seed.wrapping_add(round << 32), ..*self };
            // The bounds differ from round to round, so that none stays an obstacle.
            let (mut masses, moves) =
                (0..64 << (round % 3), self.effort.scale(per_member) / rounds);
            while !is_whole && (masses.start as usize) < nodes / PIECE_NODES {
                let cuts = |survey: &Survey| survey.band(masses.clone(), PIECE_NODES, charge_ms);
                pass(problem, parents, cuts, |piece, start| {
                    let size = piece.members.len();
                    let seed = refiner.seed ^ u64::from(piece.members[size - 1].node);
                    anneal(piece, start, Run { moves: moves * size as u64, chains: 1, seed })
                });
                masses = masses.end / 8..masses.end.saturating_mul(16);
            }
            let (count, share) = if is_whole { (nodes, 1) } else { (2 * PIECE_NODES, 2 * rounds) };
            let top = |survey: &Survey| survey.top(count, charge_ms);
            pass(problem, parents, top, |piece, start| refiner.piece(piece, start, share));
        }
    }
}

/// Cuts pieces out of the tree, improves them side by side, and puts them back.
fn pass(
    problem: &TreeProblem,
    parents: &mut [u32],
    cut: impl Fn(&Survey) -> Vec<Cut>,
    improve: impl Fn(&Piece, Vec<u32>) -> Vec<u32> + Sync,
) {
    let survey = Survey::of(problem, parents);
    let (mut cuts, depth) = (cut(&survey), survey.depth());
    drop(survey);
    cuts.par_iter_mut().for_each(|(piece, within)| {
        if problem.max_depth == u32::MAX {
            piece.max_depth = depth.max(PREFERRED_DEPTH);
        }
        *within = improve(piece, std::mem::take(within));
    });
    cuts.iter().for_each(|(piece, within)| piece.export(within, parents));
}
