//! Redundancy: two whole copies of a plan where they can be kept apart, and else a twin for each branch.
//!
//! A window needs all its sources, so a whole copy survives a failure only if none of its routes is
//! hit. Such copies need not exist even where every source has two independent routes. Twins always
//! do then, and lose nothing if the window is on the sink's node.

use super::NONE;
use super::context::Context;
use super::cost::{Goal, Tolls};
use super::disjoint::Pairs;
use super::draft::Draft;
use super::layout::Origin;
use super::needs::Needs;
use super::routing::{Attempt, Stuck};
use super::rules::Tactics;
use super::siting::{Solved, solve};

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
        Self { fatal: Needs::fatal(&draft).count(), draft }
    }

    fn into_solved(self, unavoidable: &Needs) -> Solved<'a> {
        Solved::of(self.draft, self.fatal.saturating_sub(unavoidable.count()))
    }
}

/// A draft with as much redundancy as can be found.
pub(super) fn solve_twice<'a>(cx: &Context<'a>, base: &Draft<'a>) -> Result<Solved<'a>, Stuck<'a>> {
    if cx.old.is_some_and(|old| old.has_whole_copies()) {
        let draft = both(cx, base, &Tolls::default(), &Tolls::default(), &Needs::default())?;
        let unavoidable = unavoidable(cx, &draft);
        return Ok(Rated::of(draft).into_solved(&unavoidable));
    }
    // Partial aggregates mix sources, so twins cannot be told apart in them.
    let attempt = Attempt { twins: !cx.layout.has_tree(), ..Attempt::PLAIN };
    let Solved { draft, exposed, .. } = solve(cx, base, attempt)?;
    let twins_suffice = attempt.twins && is_on_sink(cx, &draft);
    let is_complete = exposed == 0 && !may_have_whole_copies(cx);
    if twins_suffice && (is_complete || !cx.budget.affords(2 * cx.budget.spent())) {
        return Ok(Solved::of(draft, exposed));
    }
    let unavoidable = unavoidable(cx, &draft);
    let best = or_whole_copies(cx, base, Rated::of(draft), &unavoidable, twins_suffice);
    Ok(or_one_compact_copy(cx, base, best, &unavoidable).into_solved(&unavoidable))
}

/// The nodes that hold a site of both whole copies, other than those of the sources and the sink.
pub(super) fn common_hosts(draft: &Draft) -> Vec<u32> {
    let host = |station: u32| (station != NONE).then(|| draft.station(station).node);
    let common =
        draft.sites.iter().filter_map(|site| host(site[1]).filter(|&it| host(site[0]) == Some(it)));
    let needs = Needs { nodes: common.collect(), ..Needs::default() };
    let mut hosts: Vec<u32> = needs.without_ends(draft).nodes.into_iter().collect();
    hosts.sort_unstable();
    hosts
}

fn is_on_sink(cx: &Context, draft: &Draft) -> bool {
    draft.sites.iter().all(|site| draft.station(site[0]).node == cx.job.sink.index() as u32)
}

/// There must be a site beside the sink to copy, and no old twins to keep.
fn may_have_whole_copies(cx: &Context) -> bool {
    cx.layout.sites.len() > 1 && cx.old.is_none()
}

/// Whole copies win a tie against twins.
fn or_whole_copies<'a>(
    cx: &Context<'a>,
    base: &Draft<'a>,
    held: Rated<'a>,
    unavoidable: &Needs,
    is_optional: bool,
) -> Rated<'a> {
    let has_twins = held.draft.branches.iter().any(|branch| branch.taps[1] != NONE);
    let whole = may_have_whole_copies(cx).then(|| negotiate(cx, base, unavoidable, is_optional));
    let wins = |whole: &Rated| whole.fatal < held.fatal || (whole.fatal == held.fatal && has_twins);
    whole.flatten().filter(wins).unwrap_or(held)
}

/// Where few streams can be doubled, one copy on few nodes has less to lose.
fn or_one_compact_copy<'a>(
    cx: &Context<'a>,
    base: &Draft<'a>,
    held: Rated<'a>,
    unavoidable: &Needs,
) -> Rated<'a> {
    let could_gain = held.fatal > unavoidable.count() && cx.old.is_none();
    if !could_gain || !cx.budget.affords(cx.budget.spent() / 4) {
        return held;
    }
    let tactics = Tactics { goal: Goal::Resources, shares_instances: true, ..cx.tactics };
    let compact = Context { tactics, guides: Default::default(), ..*cx };
    let single = solve(&compact, base, Attempt::PLAIN).ok().map(|it| Rated::of(it.draft));
    single.filter(|single| single.fatal < held.fatal).unwrap_or(held)
}

/// What every route of some source crosses.
fn unavoidable(cx: &Context, draft: &Draft) -> Needs {
    let mut pairs = Pairs::new(cx, cx.job.sink.index() as u32);
    let (mut needs, mut routes) = (Needs::default(), Default::default());
    for branch in draft.branches.iter().filter(|branch| branch.copy == 0) {
        let is_source = matches!(cx.layout.legs[usize::from(branch.leg)].origin, Origin::Stream(_));
        if is_source && pairs.select(branch.node, &mut routes) {
            needs.add_common(routes[0].iter().copied(), &routes[1]);
        }
    }
    needs.without_ends(draft)
}

/// Each copy pays for what the other uses, and both pay more each round for what they fight over.
fn negotiate<'a>(
    cx: &Context<'a>,
    base: &Draft<'a>,
    unavoidable: &Needs,
    is_optional: bool,
) -> Option<Rated<'a>> {
    let (mut history, mut against_second) = (Tolls::default(), Tolls::default());
    let mut best: Option<Rated> = None;
    for round in 0..ROUNDS {
        let spent = cx.budget.spent();
        let Ok(draft) = both(cx, base, &against_second, &history, unavoidable) else { break };
        let fatal = Needs::fatal(&draft);
        history.add(&fatal, unavoidable, 0.5);
        against_second = history.clone();
        against_second.add(&Needs::of_copy(&draft, 1), unavoidable, 1.0);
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

fn both<'a>(
    cx: &Context<'a>,
    base: &Draft<'a>,
    first_tolls: &Tolls,
    history: &Tolls,
    unavoidable: &Needs,
) -> Result<Draft<'a>, Stuck<'a>> {
    let attempt = Attempt { tolls: Some(first_tolls), ..Attempt::PLAIN };
    let first = solve(cx, base, attempt)?.draft;
    let mut tolls = history.clone();
    tolls.add(&Needs::of_copy(&first, 0), unavoidable, 1.0);
    Ok(solve(cx, &first, Attempt { copy: 1, tolls: Some(&tolls), ..attempt })?.draft)
}

impl Tolls {
    fn add(&mut self, on: &Needs, except: &Needs, toll: f64) {
        on.nodes
            .difference(&except.nodes)
            .for_each(|&it| *self.nodes.entry(it).or_default() += toll);
        on.links
            .difference(&except.links)
            .for_each(|&it| *self.links.entry(it).or_default() += toll);
    }
}
