//! Spends the allowed latency on another objective, or on breaking ties.

use tributary_model::{Objective, Request, Required, check};

use super::forest::{Forest, Wiring};
use super::search::{Search, Weights};
use super::{Fastest, MOST_ANNEALED, moves};
use crate::Effort;

/// Mean latencies that differ by this share of the latency within a site count as equal.
const TIE_SHARE: f64 = 0.1;
/// An objective makes a tree at most so deep, or two links deeper than the fastest.
const PREFERRED_DEPTH: u32 = 12;
/// The share of the allowed latency that a large tree's leaves may spend before any other node.
const BUNDLED_SHARE: f64 = 0.6;
/// The few hosts of a large tree could carry so many times the load. The first that will do is taken.
const COVERS: [f64; 3] = [4.0, 8.0, 24.0];

pub(super) fn limit_depth(search: &mut Search) {
    let forest = &mut search.forest;
    forest.max_depth = forest.max_depth.min(PREFERRED_DEPTH.max(forest.depth() + 2));
}

/// Lowers an objective, within a budget for the summed latency.
fn lower(search: &mut Search, objective: Objective, budget_ms: f64, moves: u64) {
    search.weights.objective = objective;
    let (totals, count) = (search.forest.totals, search.order.len());
    let slack_ms = (budget_ms - totals.latency_ms).max(1e-9 * budget_ms).max(1e-12);
    search.weights.per_ms = (search.value(&totals) / slack_ms / 4.0).clamp(1e-30, 1e30);
    let start = search.weights;
    limit_depth(search);
    let terrain = search.forest.terrain;
    if objective == Objective::Network && terrain.count() > MOST_ANNEALED && terrain.graph.is_none()
    {
        let (bundled, max_depth) =
            (search.bundled(BUNDLED_SHARE * slack_ms), search.forest.max_depth);
        consider(search, &bundled, budget_ms);
        search.forest.max_depth = max_depth.max(search.forest.depth());
    }
    if moves > 0 {
        search.anneal(moves, budget_ms);
    }
    search.weights = start;
    for _ in 0..(1_000_000 / count).clamp(1, 6) {
        if search.descend(budget_ms, 0.0) == 0 && moves == 0 {
            break;
        }
    }
}

/// Spends the allowed latency on the objective.
pub(super) fn pursue(search: &mut Search, plain: &Request, effort: Effort, fastest: Fastest) {
    let terrain = search.forest.terrain;
    let requirements = &terrain.limits.requirements;
    let (start, start_ms) = (search.forest.wiring(), search.forest.totals.latency_ms);
    let judged = |search: &Search| {
        check(plain.topology, &search.forest.tree(), &plain.limits).metrics().cloned()
    };
    let is_estimated = terrain.nodes.space.measured.is_some();
    let means_ms = match terrain.graph.is_some() || is_estimated {
        true => judged(search).map(|it| [it.latency_ms.mean, it.direct_ms.mean]),
        false => {
            Some([start_ms, terrain.straight_ms()].map(|it| it / terrain.sources.max(1) as f64))
        }
    };
    let Some([mean_ms, direct_ms]) = means_ms else { return };
    let mut allowance_ms = requirements.allowance_ms(direct_ms);
    let most_ms = (mean_ms + allowance_ms) * (1.0 + 1e-12);
    // Planning doubts an estimated link and the judge does not, so the judge has the last word.
    for _ in 0..3 {
        let budget_ms = (start_ms + allowance_ms * terrain.sources as f64) * (1.0 + 1e-13);
        search.weights.objective = requirements.aim();
        if requirements.aim() != Objective::Network {
            thin_out(search, plain, (budget_ms, effort), fastest);
        }
        (plain.progress)(&format_args!("lowering the {}", requirements.aim()));
        lower(search, requirements.aim(), budget_ms, moves(terrain, effort));
        if !is_estimated || judged(search).is_some_and(|it| it.latency_ms.mean <= most_ms) {
            return;
        }
        search.restart(&start);
        allowance_ms /= 2.0;
    }
}

/// Starts from a tree with fewer aggregators, if one within the budget is better.
fn thin_out(
    search: &mut Search,
    plain: &Request,
    (budget_ms, effort): (f64, Effort),
    fastest: Fastest,
) {
    let terrain = search.forest.terrain;
    let (tries, effort) = match terrain.count() {
        ..=64 => return,
        65..=MOST_ANNEALED => (7, Effort::Low),
        _ if terrain.graph.is_some() => (2, Effort::None),
        _ => {
            let mut starts = Wiring::on_few_hosts(plain, terrain, &COVERS, budget_ms);
            starts.any(|start| consider(search, &start, budget_ms));
            (if effort > Effort::Medium { 3 } else { 0 }, Effort::None)
        }
    };
    let roomiest = (0..terrain.count() as u32)
        .filter(|&it| it != terrain.sink)
        .map(|it| terrain.room(it))
        .max()
        .unwrap_or(1);
    let fewest =
        (terrain.sources as f64 * terrain.usual_units as f64 / roomiest.max(1) as f64).max(1.0);
    let mut range = [fewest, search.forest.totals.aggregators as f64];
    for _ in 0..tries {
        let most = (range[0] * range[1]).sqrt();
        let request = Request {
            limits: plain.limits.no_split(true).max_aggregators(most as u32),
            progress: &|_| {},
            ..*plain
        };
        let fits = range[1] - range[0] >= 1.0
            && fastest(&request, effort)
                .is_ok_and(|it| consider(search, &Wiring::of(terrain, &it.tree), budget_ms));
        range[usize::from(fits)] = most;
    }
}

/// Whether a tree can be mended within the budget. The search goes on from it if it is then the better one.
fn consider(search: &mut Search, start: &Wiring, budget_ms: f64) -> bool {
    let other = Forest::new(search.forest.terrain, start);
    let former = std::mem::replace(&mut search.forest, other);
    let weights = std::mem::replace(&mut search.weights, Weights::LATENCY);
    let fits = search.mend() && search.forest.totals.latency_ms <= budget_ms;
    search.weights = weights;
    if !fits || search.value(&search.forest.totals) >= search.value(&former.totals) {
        search.forest = former;
    }
    fits
}

/// Of equally fast trees takes one that uses less network, and spreads work over equal nodes.
pub(super) fn break_ties(search: &mut Search, effort: Effort) {
    let terrain = search.forest.terrain;
    if terrain.count() > MOST_ANNEALED || effort == Effort::None {
        return;
    }
    let sites =
        terrain.nodes.space.measured.as_ref().filter(|it| it.island.len() < terrain.count());
    let tie_ms = sites.map_or(0.0, |it| TIE_SHARE * it.site_latency_ms * terrain.sources as f64);
    let budget_ms = search.forest.totals.latency_ms * (1.0 + 1e-13) + tie_ms;
    // A link more is worth it only to keep a stream within its site.
    search.forest.max_depth =
        search.forest.max_depth.min(search.forest.depth() + u32::from(sites.is_some()));
    lower(
        search,
        Objective::Network,
        budget_ms,
        if sites.is_some() { moves(terrain, effort) / 2 } else { 0 },
    );
    search.spread();
}
