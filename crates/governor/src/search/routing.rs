//! Places every branch of a job, once its singleton steps have their nodes.

use std::ops::Range;

use super::a_star::{PathQuery, Search};
use super::long_routes::{in_bulk, long_hops};
use crate::NONE;
use crate::assignment::{Assignment, Forwarders, Position, Scratch};
use crate::context::Context;
use crate::draft::rules::Breach;
use crate::draft::{Branch, Draft, Move, Start};
use crate::graph::{Hop, Tolls};
use crate::path_selection::Paths;
use crate::policy::NEAR_SOURCE;
use crate::repair::{OldRoute, Replay};

/// What searches may cost in one attempt, in all and for each branch, before it gives up.
const SEARCH_STEPS: usize = 5_000_000;
const SEARCH_STEPS_PER_BRANCH: usize = 100;
/// What the search for the least change may cost, for one branch of a repair.
const MENDING_STEPS: usize = 20_000;

/// Whether all branches fit. The error is the one that found no route, and how many came before it.
pub(crate) type Fit = Result<(), (usize, usize)>;
/// Reserves branches in the given order.
type PlaceBranches = fn(&mut Router, &[usize], Option<&Replay>) -> Fit;

/// One copy of a job, with a node for each singleton step.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub(crate) nodes: &'a [u32],
    pub(crate) copy: u8,
    /// If each branch gets a redundant twin, the function that reserves both.
    pub(crate) twins: Option<PlaceBranches>,
    pub(crate) tolls: Option<&'a Tolls>,
}

impl Attempt<'_> {
    /// The first copy, without twins and tolls, and without its nodes yet.
    pub(crate) const PLAIN: Self = Self { nodes: &[], copy: 0, twins: None, tolls: None };
}

/// A draft in which every branch is reserved.
pub(crate) struct Routed<'a> {
    pub(crate) draft: Draft<'a>,
    /// The branches that did not get the route that the path rule chose.
    pub(crate) troubled: Vec<usize>,
    /// With twins, the single failures on the way to the singleton steps that more room would have avoided.
    pub(crate) exposed: usize,
}

/// Why an attempt failed.
pub(crate) enum Stuck<'a> {
    /// No node can take this singleton step.
    SingletonStep(usize),
    /// This branch found no route, after `placed` others.
    Branch { draft: Box<Draft<'a>>, branch: usize, placed: usize },
    /// The plan would pass `--max-depth` or `--max-aggregators`.
    Shape { depth: u32, aggregators: usize },
    /// The plan would break a rule about raw rows or shares.
    Rule(Breach),
}

/// Runs path selection and operator assignment for the branches of one attempt.
pub(crate) struct Router<'a, 'b> {
    pub(crate) cx: &'b Context<'a>,
    pub(crate) draft: Draft<'a>,
    tolls: Option<&'b Tolls>,
    /// For each singleton step, its branches in this copy, and the routes to it.
    pub(crate) spans: Vec<Range<usize>>,
    /// Whether the routes are too long for each branch to keep operators of its own at their far end.
    pub(super) is_long: bool,
    pub(super) forwarders: Forwarders,
    paths: Vec<Option<Paths<'b>>>,
    spared_slots: i32,
    search: Search,
    pub(crate) steps_left: usize,
    scratch: Scratch,
    pub(crate) troubled: Vec<usize>,
    pub(crate) exposed: usize,
}

/// Places the branches in `first` before the others.
pub(crate) fn route<'a>(
    cx: &Context<'a>,
    base: &Draft<'a>,
    attempt: Attempt,
    first: &[usize],
) -> Result<Routed<'a>, Stuck<'a>> {
    let mut draft = base.clone();
    cx.budget.spend(draft.usage.size() + draft.instances.len() / 8);
    draft.open_copy(cx.job, cx.offers, attempt.nodes, attempt.copy);
    let mut router = Router::new(cx, draft, attempt);
    let all = router.spans[0].start..router.draft.branches.len();
    let mut order: Vec<usize> = first.iter().copied().chain(router.heaviest_first(all)).collect();
    if !first.is_empty() {
        let mut is_listed = vec![false; router.draft.branches.len()];
        order.retain(|&branch| !std::mem::replace(&mut is_listed[branch], true));
    }
    let hops = if cx.old.is_none() { long_hops(cx, &router.draft) } else { None };
    router.is_long = hops.is_some();
    if let Some(hops) = hops.filter(|_| first.is_empty())
        && let Some(draft) = in_bulk(cx, &router.draft, attempt, &order, hops)
    {
        return Ok(Routed { draft, troubled: Vec::new(), exposed: 0 });
    }
    let mut replay = cx.old.map(Replay::new);
    if let Some(replay) = &mut replay {
        replay.keep(&mut router.draft, &mut order, attempt.twins.is_some());
    }
    let outcome = match (order.first(), attempt.twins) {
        (Some(&branch), _) if cx.only_intact => Err((branch, 0)),
        (_, Some(with_twins)) => with_twins(&mut router, &order, replay.as_ref()),
        _ => router.place_all(&order, replay.as_ref()),
    };
    let Router { draft, troubled, exposed, .. } = router;
    match outcome {
        Ok(()) => Ok(Routed { draft, troubled, exposed }),
        Err((branch, placed)) => Err(Stuck::Branch { draft: Box::new(draft), branch, placed }),
    }
}

impl<'a: 'b, 'b> Router<'a, 'b> {
    /// For a draft whose last branches are those of the attempt.
    pub(crate) fn new(cx: &'b Context<'a>, draft: Draft<'a>, attempt: Attempt<'b>) -> Self {
        let (layout, branches) = (cx.layout, &draft.branches);
        let key = |branch: &Branch| (branch.copy, layout.pipeline(branch).singleton);
        let start =
            |singleton| branches.partition_point(|branch| key(branch) < (attempt.copy, singleton));
        let lacks = |branch: &Branch| {
            let operators = layout.pipeline(branch).chain.len() as i32;
            if draft.usage.free_slots[branch.node as usize] < operators { operators } else { 0 }
        };
        let spared_slots = layout.has_tree().then(|| branches.iter().map(lacks).max()).flatten();
        Self {
            cx,
            tolls: attempt.tolls,
            spans: (0..layout.singletons.len()).map(|at| start(at)..start(at + 1)).collect(),
            paths: layout.singletons.iter().map(|_| None).collect(),
            spared_slots: spared_slots.unwrap_or(0),
            is_long: false,
            forwarders: Forwarders::default(),
            search: Search::default(),
            steps_left: SEARCH_STEPS + SEARCH_STEPS_PER_BRANCH * branches.len(),
            scratch: Scratch::default(),
            troubled: Vec::new(),
            exposed: 0,
            draft,
        }
    }

    /// Large streams go first. Of very many, the usual ones keep their order, for the cache.
    fn heaviest_first(&self, all: Range<usize>) -> Vec<usize> {
        let mut order: Vec<usize> = all.collect();
        let rate = |branch: usize| self.draft.branches[branch].rate;
        let mean = order.iter().map(|&branch| rate(branch)).sum::<f64>() / order.len() as f64;
        let floor = if order.len() > 10_000 { 4.0 * mean } else { 0.0 };
        order.sort_by(|&a, &b| rate(b).max(floor).total_cmp(&rate(a).max(floor)));
        order
    }

    pub(crate) fn singleton_of(&self, branch: usize) -> usize {
        self.draft.pipeline(branch).singleton
    }

    fn paths<'c>(
        paths: &'c mut [Option<Paths<'b>>],
        (cx, draft, tolls): (&'b Context<'a>, &Draft, Option<&'b Tolls>),
        (singleton, span): (usize, &Range<usize>),
    ) -> &'c mut Paths<'b> {
        paths[singleton].get_or_insert_with(|| Paths::new(cx, draft, tolls, span.clone()))
    }

    /// The path selection for a branch, and the draft.
    pub(super) fn paths_of(&mut self, branch: usize) -> (&mut Paths<'b>, &mut Draft<'a>) {
        let (singleton, with) = (self.singleton_of(branch), (self.cx, &self.draft, self.tolls));
        (Self::paths(&mut self.paths, with, (singleton, &self.spans[singleton])), &mut self.draft)
    }

    fn place_all(&mut self, order: &[usize], replay: Option<&Replay>) -> Fit {
        let (mut route, mut unplaced) = (Vec::new(), Vec::new());
        for (placed, &branch) in order.iter().enumerate() {
            let start = Start { branch, twin: 0, stage: 0 };
            let old = replay.and_then(|replay| replay.broken(start));
            if old.is_some_and(|old| self.mend(start, old, None)) {
                continue;
            }
            let (paths, draft) = self.paths_of(branch);
            paths.next_branch(draft);
            let has_route = paths.select(draft, branch, &mut route, usize::MAX);
            let (has_detoured, position) = (paths.has_detoured, self.cx.tactics.non_blocking);
            let is_reserved = has_route && self.assign(start, &route, (position, true), |_| 0);
            self.troubled.extend((has_detoured || !is_reserved).then_some(branch));
            if !is_reserved && !self.search_route(start, None, NONE) {
                self.defer(&mut unplaced, branch, placed)?;
            }
        }
        self.fit_in(unplaced, order.len())
    }

    /// Notes a branch that found no route. Once there are many, they must find room before it goes on.
    pub(crate) fn defer(&mut self, unplaced: &mut Vec<usize>, branch: usize, placed: usize) -> Fit {
        unplaced.push(branch);
        match self.are_many(unplaced) {
            true => self.fit_in(std::mem::take(unplaced), placed + 1),
            false => Ok(()),
        }
    }

    /// Places deferred branches by evicting others. `tried` counts the branches so far, these included.
    pub(crate) fn fit_in(&mut self, unplaced: Vec<usize>, tried: usize) -> Fit {
        let (placed, streams) = (tried - unplaced.len(), unplaced.into_iter().map(|it| (it, 0)));
        let left = self.make_room(streams.collect(), &[0], &|_, _| Tolls::default());
        left.last().map_or(Ok(()), |&(branch, _)| Err((branch, placed)))
    }

    pub(crate) fn are_many(&self, unplaced: &[usize]) -> bool {
        unplaced.len() > 4 + self.draft.branches.len() / 16 || self.steps_left == 0
    }

    /// Reserves a branch along a route, if it fits there.
    pub(crate) fn assign(
        &mut self,
        start: Start,
        route: &[Hop],
        (position, may_divert): (&'static dyn Position, bool),
        crossings: impl Fn(u32) -> u32,
    ) -> bool {
        let tree = self.paths[self.singleton_of(start.branch)].as_ref().and_then(Paths::tree);
        let origin = self.draft.branches[start.branch].node;
        let assignment = Assignment {
            pipeline: self.draft.pipeline(start.branch),
            start,
            route,
            crossings: &crossings,
            shares_instances: self.cx.tactics.shares_instances
                || (self.is_long && position != NEAR_SOURCE),
            forwarders: &self.forwarders,
            may_divert,
            origin_aggregates: tree.is_some_and(|tree| tree.aggregates(origin)),
            spared_slots: if tree.is_some() { 0 } else { self.spared_slots },
        };
        self.cx.budget.spend(4 + 2 * route.len());
        let draft = &mut self.draft;
        // The search would keep closer to the position, but a large job cannot afford one per branch.
        let is_whole = assignment.node_at(draft, route.len()) == draft.target_node(start.branch);
        let may_settle = is_whole && (position.is_optional() || !self.cx.budget.affords(0));
        assignment.reserve(draft, position, &mut self.scratch)
            || (may_settle
                && position != NEAR_SOURCE
                && assignment.reserve(draft, NEAR_SOURCE, &mut self.scratch))
    }

    /// Searches for a branch's cheapest route, and reserves it.
    pub(crate) fn search_route(
        &mut self,
        start: Start,
        tolls: Option<&Tolls>,
        banned: u32,
    ) -> bool {
        self.ask(start, None, tolls, banned)
    }

    /// Searches for the route that adds least to a branch's old one, and reserves it.
    pub(crate) fn mend(&mut self, start: Start, old: &OldRoute, tolls: Option<&Tolls>) -> bool {
        self.ask(start, Some(old), tolls, NONE)
    }

    fn ask(
        &mut self,
        start: Start,
        old: Option<&OldRoute>,
        tolls: Option<&Tolls>,
        banned: u32,
    ) -> bool {
        let (cx, singleton) = (self.cx, self.singleton_of(start.branch));
        let with = (cx, &self.draft, self.tolls);
        let paths = Self::paths(&mut self.paths, with, (singleton, &self.spans[singleton]));
        let branch = &self.draft.branches[start.branch];
        let pipeline = cx.layout.pipeline(branch);
        let bytes = (0..pipeline.carriers.len())
            .map(|stage| cx.layout.load_at(pipeline, branch.rate, stage).bytes);
        let is_mending = old.is_some() && !cx.network.is_complete;
        let mut pricing = paths.pricing();
        pricing.tolls = tolls.or(pricing.tolls);
        let (bound_factor, most_steps) = match is_mending {
            true => (0.0, MENDING_STEPS.min(self.steps_left)),
            false => (paths.bound_factor(bytes.fold(f64::MAX, f64::min)), self.steps_left),
        };
        let plain = PathQuery::fastest(cx, start, &paths.shortest, most_steps);
        let query = PathQuery { pricing, bound_factor, old, banned, ..plain };
        let end = self.search.run(&self.draft, &query);
        paths.note_search(self.search.steps);
        self.steps_left = self.steps_left.saturating_sub(self.search.steps);
        end.is_some_and(|end| {
            let merging = self.with_merges(start, end);
            merging.is_some_and(|moves| self.draft.reserve(start, &moves, end).is_ok())
                || self.draft.reserve(start, &self.search.moves, end).is_ok()
        })
    }

    /// The route that was found, with a merge on each node that its partial aggregates cross, for later
    /// branches to join.
    fn with_merges(&self, start: Start, end: u32) -> Option<Vec<Move>> {
        let (draft, found) = (&self.draft, &self.search.moves);
        let combiner = draft.pipeline(start.branch).combiner?;
        let combined = found.iter().position(|&step| step == Move::Combine)?;
        let mut moves = found[..=combined].to_vec();
        for &step in &found[combined + 1..] {
            moves.push(step);
            let Move::Hop(Hop { to, .. }) = step else { continue };
            if to != draft.instance(end).node
                && draft.usage.free_slots[to as usize] > self.spared_slots
                && draft.instances(to, combiner, draft.copy_of(start)).next().is_none()
            {
                moves.push(Move::Combine);
            }
        }
        Some(moves)
    }
}
