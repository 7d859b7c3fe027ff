//! Places every branch of a job, once its sites have their nodes.

use std::ops::Range;

use super::NONE;
use super::assignment::{Assignment, Scratch};
use super::context::Context;
use super::cost::Tolls;
use super::draft::{Branch, Draft, Move, Start};
use super::network::Hop;
use super::path_selection::Paths;
use super::replay::{OldWay, Replay};
use super::rules::Stance;
use super::search::{Question, Search};

/// What searches may cost in one attempt, in all and for each branch, before it gives up.
const SEARCH_STEPS: usize = 5_000_000;
const SEARCH_STEPS_PER_BRANCH: usize = 100;
/// What the search for the least change may cost, for one branch of a repair.
const MENDING_STEPS: usize = 20_000;

/// One copy of a job, with a node for each site.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub(super) nodes: &'a [u32],
    pub(super) copy: u8,
    /// Whether each branch gets a redundant twin.
    pub(super) twins: bool,
    pub(super) tolls: Option<&'a Tolls>,
}

impl Attempt<'_> {
    /// The first copy, without twins and tolls, and without its nodes yet.
    pub(super) const PLAIN: Self = Self { nodes: &[], copy: 0, twins: false, tolls: None };
}

/// A draft in which every branch is booked.
pub(super) struct Routed<'a> {
    pub(super) draft: Draft<'a>,
    /// The branches that did not get the route that the path rule chose.
    pub(super) troubled: Vec<usize>,
    /// With twins, the single failures on the way to the sites that more room would have avoided.
    pub(super) exposed: usize,
}

/// Why an attempt failed.
pub(super) enum Stuck<'a> {
    /// No node can take this site.
    Site(usize),
    /// This branch found no way, after `placed` others.
    Branch { draft: Box<Draft<'a>>, branch: usize, placed: usize },
    /// The plan would pass `--max-depth` or `--max-aggregators`.
    Shape { depth: u32, aggregators: usize },
}

pub(super) struct Router<'a, 'b> {
    pub(super) cx: &'b Context<'a>,
    pub(super) draft: Draft<'a>,
    tolls: Option<&'b Tolls>,
    /// For each site, its branches in this copy, and the routes to it.
    pub(super) spans: Vec<Range<usize>>,
    paths: Vec<Option<Paths<'b>>>,
    spared_slots: i32,
    search: Search,
    pub(super) steps_left: usize,
    scratch: Scratch,
    pub(super) troubled: Vec<usize>,
    pub(super) exposed: usize,
}

/// Places the branches in `first` before the others.
pub(super) fn route<'a>(
    cx: &Context<'a>,
    base: &Draft<'a>,
    attempt: Attempt,
    first: &[usize],
) -> Result<Routed<'a>, Stuck<'a>> {
    let mut draft = base.clone();
    cx.budget.spend(draft.books.size() + draft.stations.len() / 8);
    draft.open_copy(cx.job, cx.offers, attempt.nodes, attempt.copy);
    let mut router = Router::new(cx, draft, attempt);
    let all = router.spans[0].start..router.draft.branches.len();
    let mut order: Vec<usize> = first.iter().copied().chain(router.heaviest_first(all)).collect();
    if !first.is_empty() {
        let mut is_listed = vec![false; router.draft.branches.len()];
        order.retain(|&branch| !std::mem::replace(&mut is_listed[branch], true));
    }
    let mut replay = cx.old.map(Replay::new);
    if let Some(replay) = &mut replay {
        replay.keep(&mut router.draft, &mut order, attempt.twins);
    }
    let outcome = match order.first() {
        Some(&branch) if cx.only_intact => Err((branch, 0)),
        _ if attempt.twins => router.place_with_twins(&order, replay.as_ref()),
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
    pub(super) fn new(cx: &'b Context<'a>, draft: Draft<'a>, attempt: Attempt<'b>) -> Self {
        let (layout, branches) = (cx.layout, &draft.branches);
        let key = |branch: &Branch| (branch.copy, layout.legs[usize::from(branch.leg)].site);
        let start = |site| branches.partition_point(|branch| key(branch) < (attempt.copy, site));
        let lacks = |branch: &Branch| {
            let operators = layout.legs[usize::from(branch.leg)].chain.len() as i32;
            if draft.books.free_slots[branch.node as usize] < operators { operators } else { 0 }
        };
        let spared_slots = layout.has_tree().then(|| branches.iter().map(lacks).max()).flatten();
        Self {
            cx,
            tolls: attempt.tolls,
            spans: (0..layout.sites.len()).map(|site| start(site)..start(site + 1)).collect(),
            paths: layout.sites.iter().map(|_| None).collect(),
            spared_slots: spared_slots.unwrap_or(0),
            search: Search::default(),
            steps_left: SEARCH_STEPS + SEARCH_STEPS_PER_BRANCH * branches.len(),
            scratch: Scratch::default(),
            troubled: Vec::new(),
            exposed: 0,
            draft,
        }
    }

    /// Large streams are the hardest to fit. Very many keep their order, which suits the cache.
    fn heaviest_first(&self, all: Range<usize>) -> Vec<usize> {
        let mut order: Vec<usize> = all.collect();
        let rate = |branch: usize| self.draft.branches[branch].rate;
        let mean = order.iter().map(|&branch| rate(branch)).sum::<f64>() / order.len() as f64;
        let floor = if order.len() > 10_000 { 4.0 * mean } else { 0.0 };
        order.sort_by(|&a, &b| rate(b).max(floor).total_cmp(&rate(a).max(floor)));
        order
    }

    pub(super) fn site_of(&self, branch: usize) -> usize {
        self.cx.layout.legs[usize::from(self.draft.branches[branch].leg)].site
    }

    fn paths<'c>(
        paths: &'c mut [Option<Paths<'b>>],
        (cx, draft, tolls): (&'b Context<'a>, &Draft, Option<&'b Tolls>),
        (site, span): (usize, &Range<usize>),
    ) -> &'c mut Paths<'b> {
        paths[site].get_or_insert_with(|| Paths::new(cx, draft, tolls, span.clone()))
    }

    /// The error is the branch that found no way, and how many came before it.
    fn place_all(
        &mut self,
        order: &[usize],
        replay: Option<&Replay>,
    ) -> Result<(), (usize, usize)> {
        let (mut route, mut homeless) = (Vec::new(), Vec::new());
        for (placed, &branch) in order.iter().enumerate() {
            let (start, site) = (Start { branch, twin: 0, stage: 0 }, self.site_of(branch));
            if replay
                .and_then(|replay| replay.broken(start))
                .is_some_and(|old| self.mend(start, old, None))
            {
                continue;
            }
            let with = (self.cx, &self.draft, self.tolls);
            let paths = Self::paths(&mut self.paths, with, (site, &self.spans[site]));
            let has_route = paths.select(&self.draft, branch, &mut route);
            let (has_detoured, stance) = (paths.has_detoured, self.cx.tactics.non_blocking);
            let is_booked = has_route && self.assign(start, &route, (stance, true), |_| 0);
            self.troubled.extend((has_detoured || !is_booked).then_some(branch));
            if !is_booked && !self.back_up(start, None, NONE) {
                self.leave_homeless(&mut homeless, (branch, placed))?;
            }
        }
        self.house(homeless, order.len())
    }

    /// Notes a branch that found no way. Once there are many, they must find room before it goes on.
    pub(super) fn leave_homeless(
        &mut self,
        homeless: &mut Vec<usize>,
        (branch, placed): (usize, usize),
    ) -> Result<(), (usize, usize)> {
        homeless.push(branch);
        if self.are_many(homeless) {
            self.house(std::mem::take(homeless), placed + 1)
        } else {
            Ok(())
        }
    }

    /// `tried` counts the branches so far, these included.
    pub(super) fn house(
        &mut self,
        homeless: Vec<usize>,
        tried: usize,
    ) -> Result<(), (usize, usize)> {
        let (placed, streams) = (tried - homeless.len(), homeless.into_iter().map(|it| (it, 0)));
        let left = self.make_room(streams.collect(), &[0], &|_, _| Tolls::default());
        left.last().map_or(Ok(()), |&(branch, _)| Err((branch, placed)))
    }

    pub(super) fn are_many(&self, homeless: &[usize]) -> bool {
        homeless.len() > 4 + self.draft.branches.len() / 16 || self.steps_left == 0
    }

    /// Books a branch along a route, if it fits there.
    pub(super) fn assign(
        &mut self,
        start: Start,
        route: &[Hop],
        (stance, may_divert): (Stance, bool),
        crossings: impl Fn(u32) -> u32,
    ) -> bool {
        let guide = self.paths[self.site_of(start.branch)].as_ref().and_then(Paths::guide);
        let origin = self.draft.branches[start.branch].node;
        let assignment = Assignment {
            cx: self.cx,
            start,
            route,
            may_divert,
            origin_aggregates: guide.is_some_and(|guide| guide.aggregates(origin)),
            spared_slots: if guide.is_some() { 0 } else { self.spared_slots },
        };
        self.cx.budget.spend(4 + 2 * route.len());
        let draft = &mut self.draft;
        // The search would keep closer to the stance, but a large job cannot afford one per branch.
        let may_settle = stance == Stance::SharedNodes || !self.cx.budget.affords(0);
        assignment.book(draft, stance, &crossings, &mut self.scratch)
            || (may_settle
                && stance != Stance::NearSource
                && assignment.book(draft, Stance::NearSource, &crossings, &mut self.scratch))
    }

    /// Searches for a branch's cheapest way, and books it.
    pub(super) fn back_up(&mut self, start: Start, tolls: Option<&Tolls>, banned: u32) -> bool {
        self.ask(start, None, tolls, banned)
    }

    /// Searches for the way that adds least to a branch's old one, and books it.
    pub(super) fn mend(&mut self, start: Start, old: &OldWay, tolls: Option<&Tolls>) -> bool {
        self.ask(start, Some(old), tolls, NONE)
    }

    fn ask(
        &mut self,
        start: Start,
        old: Option<&OldWay>,
        tolls: Option<&Tolls>,
        banned: u32,
    ) -> bool {
        let (cx, site) = (self.cx, self.site_of(start.branch));
        let paths =
            Self::paths(&mut self.paths, (cx, &self.draft, self.tolls), (site, &self.spans[site]));
        let branch = &self.draft.branches[start.branch];
        let leg = &cx.layout.legs[usize::from(branch.leg)];
        let bytes =
            (0..leg.carriers.len()).map(|stage| cx.layout.load_at(leg, branch.rate, stage).bytes);
        let is_mending = old.is_some() && !cx.network.is_complete;
        let mut pricing = paths.pricing();
        pricing.tolls = tolls.or(pricing.tolls);
        let question = Question {
            cx,
            start,
            pricing,
            field: &paths.field,
            bound_factor: if is_mending {
                0.0
            } else {
                paths.bound_factor(bytes.fold(f64::MAX, f64::min))
            },
            old,
            banned,
            overlooks: |_| false,
            fines: None,
            most_steps: if is_mending {
                MENDING_STEPS.min(self.steps_left)
            } else {
                self.steps_left
            },
        };
        let end = self.search.run(&self.draft, &question);
        paths.note_search(self.search.steps);
        self.steps_left = self.steps_left.saturating_sub(self.search.steps);
        end.is_some_and(|end| {
            let merging = self.with_merges(start, end);
            merging.is_some_and(|moves| self.draft.book(start, &moves, end).is_ok())
                || self.draft.book(start, &self.search.moves, end).is_ok()
        })
    }

    /// The way that was found, with a merge on each node that its partial aggregates cross, for later
    /// branches to join.
    fn with_merges(&self, start: Start, end: u32) -> Option<Vec<Move>> {
        let (draft, found) = (&self.draft, &self.search.moves);
        let combiner =
            self.cx.layout.legs[usize::from(draft.branches[start.branch].leg)].combiner?;
        let combined = found.iter().position(|&step| step == Move::Combine)?;
        let mut moves = found[..=combined].to_vec();
        for &step in &found[combined + 1..] {
            moves.push(step);
            let Move::Hop(Hop { to, .. }) = step else { continue };
            if to != draft.station(end).node
                && draft.books.free_slots[to as usize] > self.spared_slots
                && draft.instances(to, combiner, draft.copy_of(start)).next().is_none()
            {
                moves.push(Move::Combine);
            }
        }
        Some(moves)
    }
}
