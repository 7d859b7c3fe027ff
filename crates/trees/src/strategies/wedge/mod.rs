//! `wedge`: aggregators on the way to the sink, and then annealing.
//!
//! A detour costs nothing when the aggregator lies on the line from source to sink, so the nodes
//! to group are not those near each other, but those in one direction from the sink.

mod insertion;
mod level;
mod open_parents;
mod settle;

use tributary_model::{Failure, Placed, Request};

use self::insertion::{Recipe, insert};
use self::level::Level;
use self::settle::Style;
use crate::anneal::{MAX_MEMBERS, Member, PREFERRED_DEPTH, Piece, Refiner, link_charge_ms};
use crate::{Effort, TreeProblem, feasibility};

/// The links that the top of a large tree may add to those below it, unless it needs more.
const TOP_DEPTH: u32 = 5;

/// A large tree that is this close to direct transmission is not worth building another way.
const GOOD_STRETCH: f64 = 1.002;

/// From this size on, the default effort takes no longer than reading the table. Detours are tiny
/// by then, with so many nodes to choose from.
const HURRIED_NODES: usize = 400_000;

/// The largest top that a sketch tries to place.
const SKETCHED_TOP: usize = 4 * MAX_MEMBERS;

/// For the top, from the best latency to the best chance of fitting.
const RECIPES: [Recipe; 5] = [
    Recipe { cover: 3.0, fit_first: false },
    Recipe { cover: 1.5, fit_first: false },
    Recipe { cover: 1.1, fit_first: false },
    Recipe { cover: 1.5, fit_first: true },
    Recipe { cover: 1e9, fit_first: true },
];

/// Places a tree with `wedge`.
pub fn place(request: &Request, effort: Effort) -> Result<Placed, Failure> {
    feasibility::place(request, &Wedge(Refiner::new(request, effort)))
}

/// Each node's parent, if the search finds a tree of whole streams without packing.
pub(crate) fn build(request: &Request, effort: Effort, problem: &TreeProblem) -> Option<Vec<u32>> {
    feasibility::Search::build(&Wedge(Refiner::new(request, effort)), problem).ok().flatten()
}

/// The same by one construction alone, which gives up quickly where room is short.
pub(crate) fn sketch(request: &Request, problem: &TreeProblem) -> Option<Vec<u32>> {
    let (charge_ms, wedge) = (link_charge_ms(problem), Wedge(Refiner::new(request, Effort::None)));
    let level = level::climb(problem, Some(Style::Free), charge_ms, false);
    (level.members.len() <= SKETCHED_TOP).then(|| wedge.finish(problem, level, charge_ms, true))?
}

struct Wedge<'a>(Refiner<'a>);

impl feasibility::Search for Wedge<'_> {
    fn build(&self, problem: &TreeProblem) -> Result<Option<Vec<u32>>, Failure> {
        if problem.node_count() < MAX_MEMBERS {
            return Ok(self.construct(problem, None));
        }
        let is_limited = (problem.max_depth, problem.max_aggregators) != (u32::MAX, u32::MAX);
        let mut best = self.construct(problem, Some(Style::Free));
        let mut is_coarse = false;
        if is_limited || !problem.points.height.is_empty() || best.is_none() {
            let mut least = best.as_ref().map_or(f64::INFINITY, |tree| stretch(problem, tree));
            for style in [Style::Flat, Style::Frugal] {
                if least > GOOD_STRETCH
                    && let Some(tree) = self.construct(problem, Some(style))
                {
                    let stretch = stretch(problem, &tree);
                    if stretch < least {
                        (least, best) = (stretch, Some(tree));
                    }
                }
            }
            is_coarse = is_limited && least > GOOD_STRETCH;
        }
        best = best.or_else(|| self.construct(problem, None));
        if is_coarse || problem.points.priced.is_some() || self.0.affords(problem.node_count()) {
            best.iter_mut().for_each(|parents| self.improve(problem, parents));
        }
        Ok(best)
    }

    fn uses_measurements(&self) -> bool {
        true
    }

    fn improve(&self, problem: &TreeProblem, parents: &mut Vec<u32>) {
        self.0.tree(problem, parents);
    }
}

impl Wedge<'_> {
    /// Settles the wedges level by level, and then builds and anneals what is left: the top.
    fn construct(&self, problem: &TreeProblem, style: Option<Style>) -> Option<Vec<u32>> {
        (self.0.progress)(&"settling the wedges");
        let charge_ms = link_charge_ms(problem);
        let is_hurried = self.0.effort <= Effort::Medium && problem.node_count() >= HURRIED_NODES;
        let level = level::climb(problem, style, charge_ms, is_hurried);
        self.finish(problem, level, charge_ms, is_hurried)
    }

    fn finish(
        &self,
        problem: &TreeProblem,
        mut level: Level,
        charge_ms: f32,
        is_hurried: bool,
    ) -> Option<Vec<u32>> {
        let tail = level.members.iter().map(|member| member.tail).max().unwrap_or(0);
        level.members.insert(0, Member::of(problem, problem.sink));
        let mut top = Piece::new(problem, level.members, vec![0], charge_ms);
        top.max_aggregators = problem.max_aggregators.checked_sub(level.aggregators)?;
        let preferred = PREFERRED_DEPTH.max(tail + TOP_DEPTH);
        let depths = match problem.max_depth {
            u32::MAX => vec![preferred, 2 * preferred, u32::MAX],
            limit => vec![limit],
        };
        let start = depths.into_iter().find_map(|depth| {
            top.max_depth = depth;
            let attempts = RECIPES.into_iter().map(|recipe| insert(&top, recipe));
            attempts.into_iter().find(|inserted| inserted.is_complete(&top))
        })?;
        (self.0.progress)(&"annealing");
        let share = if is_hurried { 24 } else { 1 + u64::from(tail > 0) };
        top.export(&self.0.piece(&top, start.parents, share), &mut level.parents);
        Some(level.parents)
    }
}

/// The tree's mean latency over that of direct transmission.
fn stretch(problem: &TreeProblem, parents: &[u32]) -> f64 {
    let direct = problem.to_sink.iter().zip(&problem.is_source).filter(|(_, source)| **source);
    let direct: f64 = direct.map(|(&ms, _)| f64::from(ms)).sum();
    let tree: f64 = problem.source_latencies(parents).into_iter().map(f64::from).sum();
    tree / direct.max(1e-30)
}
