//! Makes a tree meet requirements: rules about raw rows and failures, and objectives other than latency.
//!
//! It starts from a strategy's fastest tree, on any kind of network. `mending` and `annealing` make that
//! keep the rules. Then `annealing` or `descent` spend the allowed latency on the objective, and last
//! come the `backups`.

mod annealing;
mod backups;
mod descent;
mod forest;
mod mending;
mod moves;
mod neighbours;
mod refusals;
mod repair;
mod search;
mod starts;
mod terrain;

use tributary_model::{
    Columns, Failure, Limits, Objective, Placed, Refusal, Request, Required, Requirements, Setting,
    Tree, check, message,
};

use self::forest::Wiring;
pub(crate) use self::repair::carry_over;
use self::search::{Search, Weights};
use self::terrain::Terrain;
use crate::Effort;
use crate::problem::split_streams;

/// The moves of one annealing at the default effort, and the most for each node.
const MOVES: u64 = 4_000_000;
const MOVES_PER_NODE: u64 = 20_000;
/// A larger tree gets passes in place of annealing, unless the effort is raised. It also breaks no ties.
const MOST_ANNEALED: usize = 50_000;
/// Mean latencies that differ by this share of the latency within a site count as equal.
const TIE_SHARE: f64 = 0.1;
/// An objective makes a tree at most so deep, or two links deeper than the fastest.
const PREFERRED_DEPTH: u32 = 12;
/// If a tree has no room for backups, these shares of every capacity are kept free for them in turn.
const SPARE_SHARES: [f64; 3] = [0.1, 0.25, 0.5];

/// A strategy that knows only limits.
pub(crate) type Fastest<'a> = &'a dyn Fn(&Request, Effort) -> Result<Placed, Failure>;

/// A tree that meets the request's requirements, made from those of a strategy.
pub fn meet(request: &Request, effort: Effort, fastest: Fastest) -> Result<Placed, Failure> {
    let (terrain, limits) = (Terrain::of(request), request.limits);
    refusals::proof(&terrain).map_or(Ok(()), Err)?;
    let mut outcome = attempt(request, &terrain, effort, fastest);
    for share in SPARE_SHARES {
        if matches!(outcome, Err(Miss::Unprotected(_))) {
            let limits = limits.headroom(1.0 - (1.0 - limits.headroom) * (1.0 - share));
            outcome =
                attempt(&Request { limits, ..*request }, &terrain, effort, fastest).or(outcome);
        }
    }
    outcome.map_err(|miss| match miss {
        Miss::Failed(failure) => failure,
        Miss::Unprotected(refusal) => refusal.into(),
    })
}

enum Miss {
    Failed(Failure),
    /// There is a tree, but no room for its backups.
    Unprotected(Refusal),
}

/// Places the tree within the request's limits, and its backups within those of `whole`.
fn attempt(
    request: &Request,
    whole: &Terrain,
    effort: Effort,
    fastest: Fastest,
) -> Result<Placed, Miss> {
    let (terrain, requirements) = (Terrain::of(request), request.limits.requirements);
    let limits = request
        .limits
        .requirements(Requirements::new())
        .no_split(request.limits.no_split || requirements.has_rules());
    let plain = Request { limits, ..*request };
    let is_large = terrain.count() > MOST_ANNEALED;
    let domains = terrain.domains.filter(|_| terrain.graph.is_none());
    let by_domain = domains.and_then(|it| {
        Wiring::by_domain(&plain, it, if is_large { effort } else { effort.min(Effort::Low) })
    });
    let mut placed = match &by_domain {
        Some(_) if is_large => {
            Placed { tree: Tree::new(request.sink, Vec::new()), warnings: Vec::new() }
        }
        _ => fastest(&plain, effort)
            .map_err(|it| Miss::Failed(with_whole_streams(it, &request.limits)))?,
    };
    if split_streams(&placed.tree) > 0 {
        placed
            .warnings
            .push(message!("a tree that splits streams is not changed for {}", Setting::Objective));
        return Ok(placed);
    }
    (request.progress)(&"meeting the requirements");
    let own = (!placed.tree.links().is_empty() || by_domain.is_none())
        .then(|| Wiring::of(&terrain, &placed.tree));
    let starts: Vec<Wiring> = own.into_iter().chain(by_domain).collect();
    let mut search = keeping_rules(&terrain, &starts, effort, request.seed)
        .map_err(|it| Miss::Failed(it.into()))?;
    match requirements.aim() {
        Objective::Latency => break_ties(&mut search, effort),
        _ => pursue(&mut search, &plain, effort, fastest),
    }
    placed.tree = search.forest.tree();
    if requirements.backup {
        (request.progress)(&"finding backups");
        let backups = match whole.limits == terrain.limits {
            true => search.backups(&[]),
            false => Search::new(whole, &search.forest.wiring(), request.seed).backups(&[]),
        };
        placed.tree = placed.tree.with_backups(
            backups.map_err(|it| Miss::Unprotected(refusals::unprotected(whole, it)))?,
        );
    }
    Ok(placed)
}

/// The user has not asked for whole streams, so the advice must name the rules.
fn with_whole_streams(failure: Failure, limits: &Limits) -> Failure {
    match failure {
        Failure::Refused(it)
            if !limits.no_split && tributary_model::advice_of(&it).names(Setting::NoSplit) =>
        {
            let rules = message!(
                "{}, {} and {}",
                Setting::KeepRawWithin,
                Setting::MaxShare,
                Setting::Backup
            );
            let remedy = message!("Raise capacities: under {}, every stream stays whole.", rules);
            tributary_model::refusal(false, it.reason, it.short_by, remedy).into()
        }
        other => other,
    }
}

/// The moves that an annealing gets; none for a tree that is too large for the effort.
fn moves(terrain: &Terrain, effort: Effort) -> u64 {
    let count = terrain.count() as u64;
    match effort {
        _ if terrain.count() <= MOST_ANNEALED => effort.scale(MOVES.min(MOVES_PER_NODE * count)),
        Effort::High | Effort::Max => effort.scale(10 * count),
        _ => 0,
    }
}

/// The fastest valid tree that the search reaches from any of these.
fn keeping_rules<'a>(
    terrain: &'a Terrain<'a>,
    starts: &[Wiring],
    effort: Effort,
    seed: u64,
) -> Result<Search<'a>, Refusal> {
    let mut search = Search::new(terrain, &starts[0], seed);
    if starts.len() > 1 && search.forest.faults() == 0
        || search.forest.faults() == 0 && terrain.domains.is_none()
    {
        return Ok(search);
    }
    search.mend();
    for start in &starts[1..] {
        let first = search.forest.clone();
        search.restart(start);
        search.mend();
        let rank = |it: &forest::Forest| (it.faults(), it.totals.latency_ms);
        if rank(&first) <= rank(&search.forest) {
            search.forest = first;
        }
    }
    let least = if search.forest.faults() > 0 {
        MOVES.min(MOVES_PER_NODE * terrain.count() as u64)
    } else {
        0
    };
    if let moves @ 1.. = moves(terrain, effort).max(least) {
        limit_depth(&mut search);
        search.anneal(moves, f64::INFINITY);
        search.restart(&search.forest.wiring());
    }
    if search.mend() { Ok(search) } else { Err(refusals::unmet(&search.forest)) }
}

fn limit_depth(search: &mut Search) {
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
    if moves > 0 {
        search.anneal(moves, budget_ms);
    }
    search.weights = start;
    for _ in 0..(1_000_000 / count).clamp(1, 6) {
        if search.descend(budget_ms, 0.0, usize::MAX) == 0 && moves == 0 {
            break;
        }
    }
}

/// Spends the allowed latency on the objective.
fn pursue(search: &mut Search, plain: &Request, effort: Effort, fastest: Fastest) {
    let terrain = search.forest.terrain;
    let (requirements, start) = (&terrain.limits.requirements, search.forest.clone());
    let judged = |search: &Search| {
        check(plain.topology, &search.forest.tree(), &plain.limits).metrics().cloned()
    };
    let Some(before) = judged(search) else { return };
    let mut allowance_ms = requirements.allowance_ms(before.direct_ms.mean);
    let most_ms = (before.latency_ms.mean + allowance_ms) * (1.0 + 1e-12);
    // Planning doubts an estimated link and the judge does not, so the judge has the last word.
    for _ in 0..3 {
        let budget_ms =
            (start.totals.latency_ms + allowance_ms * terrain.sources as f64) * (1.0 + 1e-13);
        search.weights.objective = requirements.aim();
        if requirements.aim() != Objective::Network {
            thin_out(search, plain, budget_ms, fastest);
        }
        lower(search, requirements.aim(), budget_ms, moves(terrain, effort));
        if terrain.nodes.space.measured.is_none()
            || judged(search).is_some_and(|it| it.latency_ms.mean <= most_ms)
        {
            return;
        }
        (search.forest, allowance_ms) = (start.clone(), allowance_ms / 2.0);
    }
}

/// Asks the strategy for trees with fewer and fewer aggregators, and takes the best that is within the budget.
fn thin_out(search: &mut Search, plain: &Request, budget_ms: f64, fastest: Fastest) {
    let (terrain, weights) = (search.forest.terrain, search.weights);
    let (tries, effort) = match terrain.count() {
        ..=64 => return,
        65..=MOST_ANNEALED => (7, Effort::Low),
        _ => (2, Effort::None),
    };
    let roomiest = (0..terrain.count() as u32)
        .filter(|&it| it != terrain.sink)
        .map(|it| terrain.room(it))
        .max()
        .unwrap_or(1);
    let fewest =
        (terrain.sources as f64 * terrain.usual_units as f64 / roomiest.max(1) as f64).max(1.0);
    let (mut range, mut best) =
        ([fewest, search.forest.totals.aggregators as f64], search.forest.clone());
    for _ in 0..tries {
        let most = (range[0] * range[1]).sqrt();
        let request = Request {
            limits: plain.limits.no_split(true).max_aggregators(most as u32),
            progress: &|_| {},
            ..*plain
        };
        let fits = range[1] - range[0] >= 1.0
            && fastest(&request, effort).is_ok_and(|placed| {
                search.restart(&Wiring::of(terrain, &placed.tree));
                search.weights = Weights::LATENCY;
                search.mend() && search.forest.totals.latency_ms <= budget_ms
            });
        (range[usize::from(fits)], search.weights) = (most, weights);
        if fits && search.value(&search.forest.totals) < search.value(&best.totals) {
            best = search.forest.clone();
        }
    }
    search.forest = best;
}

/// Of equally fast trees takes one that uses less network, and spreads work over equal nodes.
fn break_ties(search: &mut Search, effort: Effort) {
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

/// The same for a strategy's valid tree, under no requirement.
pub(crate) fn with_ties_broken(request: &Request, effort: Effort, mut placed: Placed) -> Placed {
    if Columns::of(request.topology).ids.len() <= MOST_ANNEALED
        && effort > Effort::None
        && split_streams(&placed.tree) == 0
    {
        let terrain = Terrain::of(request);
        let mut search = Search::new(&terrain, &Wiring::of(&terrain, &placed.tree), request.seed);
        if search.forest.faults() == 0 {
            break_ties(&mut search, effort);
            placed.tree = search.forest.tree();
        }
    }
    placed
}
