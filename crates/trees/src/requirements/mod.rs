//! Makes a tree meet requirements: rules about raw rows and failures, and objectives other than latency.
//!
//! It starts from a strategy's fastest tree, on any kind of network. `mending` and `annealing` make that
//! keep the rules. Then the allowed latency is spent on the `objective`, by `annealing` or `descent`. Last
//! come the `backups`.

mod annealing;
mod backups;
mod bundling;
mod curve;
mod descent;
mod forest;
mod mending;
mod moves;
mod neighbours;
mod objective;
mod refusals;
mod repair;
mod search;
mod starts;
mod terrain;

use tributary_model::{
    Columns, Failure, Limits, Objective, Placed, Refusal, Request, Required, Requirements, Setting,
    Tree, message,
};

use self::curve::Renumbered;
use self::forest::Wiring;
use self::objective::{break_ties, limit_depth, pursue};
pub(crate) use self::repair::carry_over;
use self::search::Search;
use self::terrain::Terrain;
use crate::Effort;
use crate::problem::split_streams;

/// The moves of one annealing at the default effort, and the most for each node.
const MOVES: u64 = 4_000_000;
const MOVES_PER_NODE: u64 = 20_000;
/// A larger tree gets passes in place of annealing, unless the effort is raised. It also breaks no ties.
const MOST_ANNEALED: usize = 50_000;
/// If a tree has no room for backups, these shares of every capacity are kept free for them in turn.
const SPARE_SHARES: [f64; 3] = [0.1, 0.25, 0.5];

/// A strategy that knows only limits.
pub(crate) type Fastest<'a> = &'a dyn Fn(&Request, Effort) -> Result<Placed, Failure>;

/// A tree that meets the request's requirements, made from those of a strategy.
pub fn meet(request: &Request, effort: Effort, fastest: Fastest) -> Result<Placed, Failure> {
    let (nodes, requirements) = (Columns::of(request.topology), &request.limits.requirements);
    let visits_all = requirements.backup || requirements.aim() != Objective::Latency;
    if nodes.ids.len() <= MOST_ANNEALED || nodes.space.graph.is_some() || !visits_all {
        return meet_as_numbered(request, effort, fastest);
    }
    let renumbered = Renumbered::of(request);
    let fastest = |inner: &Request, effort| {
        let outer = Request { limits: inner.limits, progress: inner.progress, ..*request };
        fastest(&outer, effort).map(|it| renumbered.inward(it))
    };
    meet_as_numbered(&renumbered.request(request), effort, &fastest)
        .map(|it| renumbered.outward(it))
}

fn meet_as_numbered(
    request: &Request,
    effort: Effort,
    fastest: Fastest,
) -> Result<Placed, Failure> {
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
    // Fresh memory is a third of a large tree's time, so each step frees what the next can use.
    placed.tree = Tree::new(request.sink, Vec::new());
    let starts: Vec<Wiring> = own.into_iter().chain(by_domain).collect();
    let mut search = keeping_rules(&terrain, &{ starts }, effort, request.seed)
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
