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

/// A draft with as much redundancy as can be found.
pub(super) fn solve_twice<'a>(cx: &Context<'a>, base: &Draft<'a>) -> Result<Solved<'a>, Stuck<'a>> {
    let attempt = Attempt { nodes: &[], copy: 0, twins: !cx.layout.has_tree(), tolls: None };
    if cx.old.is_some_and(|old| old.has_whole_copies()) {
        let draft = both(cx, base, &Tolls::default(), &Tolls::default(), &Needs::default())?;
        let avoidable =
            Needs::fatal(&draft).count().saturating_sub(unavoidable(cx, &draft).count());
        return Ok(Solved::of(draft, avoidable));
    }
    let twins = solve(cx, base, attempt)?;
    let (draft, sink) = (twins.draft, cx.job.sink.index() as u32);
    let is_on_sink = draft.sites.iter().all(|site| draft.station(site[0]).node == sink);
    // Partial aggregates mix sources, so twins cannot be told apart in them.
    let is_optional = is_on_sink && attempt.twins;
    let is_affordable = !is_optional || cx.budget.affords(2 * cx.budget.spent());
    let has_whole_copies = draft.sites.len() > 1 && cx.old.is_none() && is_affordable;
    if is_optional && !has_whole_copies && (twins.exposed == 0 || !is_affordable) {
        return Ok(Solved::of(draft, twins.exposed));
    }
    let unavoidable = unavoidable(cx, &draft);
    let fatal = Needs::fatal(&draft).count();
    let has_twins = draft.branches.iter().any(|branch| branch.taps[1] != NONE);
    let whole = has_whole_copies.then(|| negotiate(cx, base, &unavoidable, is_optional)).flatten();
    let whole = whole.filter(|&(_, count)| count < fatal || (count == fatal && has_twins));
    let (mut draft, mut fatal) = whole.unwrap_or((draft, fatal));
    if fatal > unavoidable.count() && cx.old.is_none() && cx.budget.affords(cx.budget.spent() / 4) {
        // Where few streams can be doubled, one copy on few nodes has less to lose.
        let tactics = Tactics { goal: Goal::Resources, shares_instances: true, ..cx.tactics };
        let compact = Context { tactics, guides: Default::default(), ..*cx };
        let single = solve(&compact, base, Attempt { twins: false, ..attempt }).ok();
        let single = single.map(|it| (Needs::fatal(&it.draft).count(), it.draft));
        if let Some(single) = single.filter(|single| single.0 < fatal) {
            (fatal, draft) = single;
        }
    }
    Ok(Solved::of(draft, fatal.saturating_sub(unavoidable.count())))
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
) -> Option<(Draft<'a>, usize)> {
    let (mut history, mut against_second) = (Tolls::default(), Tolls::default());
    let mut best: Option<(Draft, usize)> = None;
    for round in 0..ROUNDS {
        let spent = cx.budget.spent();
        let Ok(draft) = both(cx, base, &against_second, &history, unavoidable) else { break };
        let fatal = Needs::fatal(&draft);
        history.add(&fatal, unavoidable, 0.5);
        against_second = history.clone();
        against_second.add(&Needs::of_copy(&draft, 1), unavoidable, 1.0);
        if best.as_ref().is_none_or(|best| fatal.count() < best.1) {
            best = Some((draft, fatal.count()));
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
    let attempt = Attempt { nodes: &[], copy: 0, twins: false, tolls: Some(first_tolls) };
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
