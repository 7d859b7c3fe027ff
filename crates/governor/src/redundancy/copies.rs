//! Redundancy: two whole copies of a plan where they can be kept apart, and else a twin for each branch.
//!
//! A window needs all its sources, so a whole copy survives a failure only if none of its routes is
//! hit. Such copies need not exist even where every source has two independent routes. Twins always
//! do then, and lose nothing if the window is on the sink's node.

use crate::NONE;
use crate::context::Context;
use crate::draft::{Draft, FailurePoints, Origin};
use crate::graph::Tolls;
use crate::objectives::Resources;
use crate::path_selection::disjoint::Pairs;
use crate::policy::Tactics;
use crate::search::{Attempt, Solved, Stuck, solve};

/// How often each copy is placed anew against the other, with and without the budget for it.
const ROUNDS: usize = 10;
const FEWEST_ROUNDS: usize = 2;

/// A draft, and how many single failures would stop it.
struct Rated<'a> {
    draft: Draft<'a>,
    fatal: usize,
}

impl<'a> Rated<'a> {
    fn of(draft: Draft<'a>) -> Self {
        Self { fatal: FailurePoints::fatal(&draft).count(), draft }
    }

    fn into_solved(self, unavoidable: &FailurePoints) -> Solved<'a> {
        Solved::of(self.draft, self.fatal.saturating_sub(unavoidable.count()))
    }
}

/// A draft with as much redundancy as can be found.
pub(crate) fn solve_twice<'a>(cx: &Context<'a>, base: &Draft<'a>) -> Result<Solved<'a>, Stuck<'a>> {
    if cx.old.is_some_and(|old| old.has_whole_copies()) {
        let draft =
            both(cx, base, &Tolls::default(), &Tolls::default(), &FailurePoints::default())?;
        let unavoidable = unavoidable(cx, &draft);
        return Ok(Rated::of(draft).into_solved(&unavoidable));
    }
    // Partial aggregates mix sources, so twins cannot be told apart in them.
    let mut attempt = Attempt::PLAIN;
    if !cx.layout.has_tree() {
        attempt.twins = Some(|router, order, replay| router.place_with_twins(order, replay));
    }
    let Solved { draft, exposed, .. } = solve(cx, base, attempt)?;
    let twins_suffice = attempt.twins.is_some() && is_on_sink(cx, &draft);
    let is_complete = exposed == 0 && !may_have_whole_copies(cx);
    if twins_suffice && (is_complete || !cx.budget.affords(2 * cx.budget.spent())) {
        return Ok(Solved::of(draft, exposed));
    }
    let unavoidable = unavoidable(cx, &draft);
    let has_twins = draft.branches.iter().any(|branch| branch.taps[1] != NONE);
    let held = Rated::of(draft);
    let whole = may_have_whole_copies(cx).then(|| negotiate(cx, base, &unavoidable, twins_suffice));
    // Whole copies win a tie against twins.
    let wins = |whole: &Rated| whole.fatal < held.fatal || (whole.fatal == held.fatal && has_twins);
    let mut best = whole.flatten().filter(wins).unwrap_or(held);
    // Where few streams can be doubled, one copy on few nodes has less to lose.
    let could_gain = best.fatal > unavoidable.count() && cx.old.is_none();
    if could_gain && cx.budget.affords(cx.budget.spent() / 4) {
        best = one_compact_copy(cx, base).filter(|it| it.fatal < best.fatal).unwrap_or(best);
    }
    Ok(best.into_solved(&unavoidable))
}

/// The nodes that hold a singleton step of both whole copies, other than those of the sources and the sink.
pub(crate) fn common_hosts(draft: &Draft) -> Vec<u32> {
    let host = |instance: u32| (instance != NONE).then(|| draft.instance(instance).node);
    let common =
        draft.singletons.iter().filter_map(|&[a, b]| host(b).filter(|&it| host(a) == Some(it)));
    let points = FailurePoints { nodes: common.collect(), ..FailurePoints::default() };
    let mut hosts: Vec<u32> = points.without_ends(draft).nodes.into_iter().collect();
    hosts.sort_unstable();
    hosts
}

fn is_on_sink(cx: &Context, draft: &Draft) -> bool {
    let sink = cx.job.sink.index() as u32;
    draft.singletons.iter().all(|singleton| draft.instance(singleton[0]).node == sink)
}

/// There must be a singleton step beside the sink to copy, and no old twins to keep.
fn may_have_whole_copies(cx: &Context) -> bool {
    cx.layout.singletons.len() > 1 && cx.old.is_none()
}

fn one_compact_copy<'a>(cx: &Context<'a>, base: &Draft<'a>) -> Option<Rated<'a>> {
    let tactics = Tactics { objective: &Resources, shares_instances: true, ..cx.tactics };
    let compact = Context { tactics, trees: Default::default(), ..*cx };
    solve(&compact, base, Attempt::PLAIN).ok().map(|it| Rated::of(it.draft))
}

/// What every route of some source crosses.
fn unavoidable(cx: &Context, draft: &Draft) -> FailurePoints {
    let mut pairs = Pairs::new(cx, cx.job.sink.index() as u32);
    let (mut points, mut routes) = (FailurePoints::default(), Default::default());
    for branch in draft.branches.iter().filter(|branch| branch.copy == 0) {
        let is_source = matches!(cx.layout.pipeline(branch).origin, Origin::Stream(_));
        if is_source && pairs.select(branch.node, &mut routes) {
            points.add_common(routes[0].iter().copied(), &routes[1]);
        }
    }
    points.without_ends(draft)
}

/// Each copy pays for what the other uses, and both pay more each round for what they share.
fn negotiate<'a>(
    cx: &Context<'a>,
    base: &Draft<'a>,
    unavoidable: &FailurePoints,
    is_optional: bool,
) -> Option<Rated<'a>> {
    let (mut history, mut against_second) = (Tolls::default(), Tolls::default());
    let mut best: Option<Rated> = None;
    for round in 0..ROUNDS {
        let spent = cx.budget.spent();
        let Ok(draft) = both(cx, base, &against_second, &history, unavoidable) else { break };
        let fatal = FailurePoints::fatal(&draft);
        history.add(&fatal, unavoidable, 0.5);
        against_second = history.clone();
        against_second.add(&FailurePoints::of_copy(&draft, 1), unavoidable, 1.0);
        if best.as_ref().is_none_or(|best| fatal.count() < best.fatal) {
            best = Some(Rated { draft, fatal: fatal.count() });
        }
        let may_stop = is_optional || round + 1 >= FEWEST_ROUNDS;
        if fatal.count() <= unavoidable.count()
            || (may_stop && !cx.budget.affords(cx.budget.spent() - spent))
        {
            break;
        }
    }
    best
}

/// Places the first copy under `first_tolls`, and then the second so that it avoids the first.
fn both<'a>(
    cx: &Context<'a>,
    base: &Draft<'a>,
    first_tolls: &Tolls,
    history: &Tolls,
    unavoidable: &FailurePoints,
) -> Result<Draft<'a>, Stuck<'a>> {
    let attempt = Attempt { tolls: Some(first_tolls), ..Attempt::PLAIN };
    let first = solve(cx, base, attempt)?.draft;
    let mut tolls = history.clone();
    tolls.add(&FailurePoints::of_copy(&first, 0), unavoidable, 1.0);
    Ok(solve(cx, &first, Attempt { copy: 1, tolls: Some(&tolls), ..attempt })?.draft)
}

impl Tolls {
    fn add(&mut self, on: &FailurePoints, except: &FailurePoints, toll: f64) {
        let (nodes, links) =
            (on.nodes.difference(&except.nodes), on.links.difference(&except.links));
        nodes.for_each(|&it| *self.nodes.entry(it).or_default() += toll);
        links.for_each(|&it| *self.links.entry(it).or_default() += toll);
    }
}
