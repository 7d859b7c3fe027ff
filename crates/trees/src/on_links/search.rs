//! `wedge` on links: the shortest-path tree, rerouted where a limit binds.

use tributary_model::{Placed, Refusal};

use super::anneal::anneal;
use super::descent::descend;
use super::forest::Forest;
use super::growth::Growth;
use super::net::Net;
use super::relief::Relief;
use super::split::split;
use super::{exact, refusals};
use crate::Effort;

/// The work that the exact search gets to find a tree, and at the default effort to improve one.
const EXACT_BUDGET: (u64, u64) = (60_000_000, 500_000);

/// Why the search has no tree of whole streams.
pub(super) enum Miss<'a> {
    /// There is no tree of any kind.
    Proof(Refusal),
    /// This one is the nearest to fitting. `is_exhaustive` if none fits.
    Nearest { forest: Box<Forest<'a>>, is_exhaustive: bool },
}

/// A tree of whole streams, or else of split ones.
pub(super) fn place(net: &Net, effort: Effort) -> Result<Placed, Refusal> {
    match whole(net, effort) {
        Ok(forest) => Ok(Placed { tree: forest.tree(), warnings: Vec::new() }),
        Err(Miss::Proof(refusal)) => Err(refusal),
        Err(Miss::Nearest { forest, is_exhaustive }) => {
            let placed = (!net.request.limits.no_split).then(|| split(&forest)).flatten();
            placed.ok_or_else(|| refusals::misfit(&forest, is_exhaustive))
        }
    }
}

/// The fastest tree of whole streams that it finds. Every source must have a route.
pub(super) fn whole<'a>(net: &'a Net<'a>, effort: Effort) -> Result<Forest<'a>, Miss<'a>> {
    if let Some(forest) = shortest(net) {
        return Ok(forest);
    }
    (net.request.progress)(&"bending the shortest routes to fit");
    let start = |minds_room| {
        let links = Growth { minds_room, minds_depth: true, ..Growth::default() }.grow(net);
        let mut forest = Forest::new(net, &links, |_| true);
        Relief::new(&mut forest, &[]).mend();
        if forest.fits() {
            descend(&mut forest);
        }
        forest
    };
    let rank = |it: &Forest| (it.totals.excess, it.extra_aggregators(), it.totals.cost_ms);
    let (grown, bent) = rayon::join(|| start(true), || start(false));
    let mut forest = if rank(&bent) < rank(&grown) { bent } else { grown };
    if !forest.fits() {
        refusals::capacity(net).map_err(Miss::Proof)?;
        anneal(&mut forest, effort.max(Effort::Medium));
        Relief::new(&mut forest, &[]).mend();
    }
    if !forest.fits() {
        (net.request.progress)(&"searching all trees");
        let is_small = net.graph.node_count() <= exact::MAX_NODES;
        match is_small.then(|| exact::search(net, f64::INFINITY, &|work| work > EXACT_BUDGET.0)) {
            Some(exact::Verdict { best: Some(found), .. }) => forest = found,
            verdict => {
                let is_exhaustive = verdict.is_some_and(|it| it.is_complete);
                return Err(Miss::Nearest { forest: Box::new(forest), is_exhaustive });
            }
        }
        return Ok(forest);
    }
    Ok(improved(forest, effort))
}

/// The shortest-route tree if it fits and loses nothing, for then no tree is faster.
pub(super) fn shortest<'a>(net: &'a Net<'a>) -> Option<Forest<'a>> {
    let forest = Forest::new(net, &net.shortest.link, |_| net.hop_cost_ms == 0.0);
    (forest.fits() && !forest.is_too_deep()).then_some(forest)
}

/// Lowers the mean latency of a tree that fits.
pub(super) fn improved(mut forest: Forest<'_>, effort: Effort) -> Forest<'_> {
    let net = forest.net;
    if net.graph.node_count() <= exact::MAX_NODES {
        let is_spent = |work| work > effort.scale(EXACT_BUDGET.1);
        let verdict = exact::search(net, forest.totals.cost_ms, &is_spent);
        if verdict.is_complete {
            return verdict.best.unwrap_or(forest);
        }
    }
    (net.request.progress)(&"annealing");
    let before_ms = forest.totals.cost_ms;
    anneal(&mut forest, effort);
    if forest.totals.cost_ms < before_ms {
        descend(&mut forest);
    }
    forest
}
