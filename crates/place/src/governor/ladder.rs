//! Places one job: as its policy says, and where the limits forbid that, with one rule after another relaxed.

use std::cell::RefCell;

use tributary_model::text::{counted, listed, quoted};

use super::assembly::Assembly;
use super::books::Books;
use super::context::{Atlas, Budget, Context};
use super::copies::{common_hosts, solve_twice};
use super::draft::Draft;
use super::layout::{Cut, Layout};
use super::network::Network;
use super::prior::OldJob;
use super::routing::{Attempt, Stuck};
use super::rules::{Stance, Tactics};
use super::rungs::Rung;
use super::score::shape;
use super::siting::{Solved, solve};
use super::{Task, refusal};
use crate::Refusal;

/// All that stays the same while the jobs are placed one after another.
#[derive(Clone, Copy)]
pub(super) struct Stage<'a> {
    pub(super) task: &'a Task<'a>,
    pub(super) network: &'a Network<'a>,
    pub(super) atlas: &'a Atlas<'a>,
}

/// The jobs that are placed so far.
pub(super) struct Progress<'a> {
    pub(super) assembly: Assembly<'a>,
    pub(super) books: Books,
    pub(super) aggregators: usize,
    pub(super) warnings: Vec<String>,
}

/// What to place, and how.
#[derive(Clone, Copy)]
pub(super) struct Order<'a> {
    pub(super) job: usize,
    pub(super) tactics: Tactics,
    pub(super) old: Option<&'a OldJob<'a>>,
    /// Whether to place it only if it can stay exactly as it was.
    pub(super) only_intact: bool,
}

/// A rung's valid draft.
struct Reached<'a> {
    rung: Rung,
    solved: Solved<'a>,
    /// Whether the tree strategy was asked, and found none.
    lacks_tree: bool,
}

impl Stage<'_> {
    pub(super) fn place(
        &self,
        order: Order,
        progress: &mut Progress,
    ) -> Result<(), Option<Refusal>> {
        let (job, sharing) = (&self.task.jobs[order.job], &progress.assembly.sharing);
        // A draft does not know how many links lie behind another job's instance.
        let can_share = !order.tactics.makes_copies && self.task.limits.max_depth.is_none();
        let may_share = |step| can_share && order.old.is_none_or(|old| old.was_shared(step));
        let offers = sharing.offers(order.job, may_share);
        let (row_bytes, shared) =
            (sharing.row_bytes(order.job), offers.iter().map(|it| it.step).collect::<Vec<_>>());
        let layout = |rung: &Rung| {
            let (all_once, builds_trees) =
                (rung.tactics.non_blocking == Stance::Once, rung.tactics.builds_trees);
            let shared = if rung.reuses { &shared[..] } else { &[] };
            Layout::new(
                self.task.scenario,
                job,
                &Cut { all_once, builds_trees, row_bytes: &row_bytes, shared },
            )
        };
        let (ruled, rungs) = self.rungs(order, !offers.is_empty(), &layout, &progress.books);
        let layouts: Vec<Layout> = rungs.iter().map(layout).collect();
        let budget = Budget::for_one_of(self.task.jobs.len());
        let most = self.task.limits.max_aggregators.map_or(usize::MAX, |most| most as usize);
        let context = |rung: usize| Context {
            task: self.task,
            network: self.network,
            atlas: self.atlas,
            budget: &budget,
            job,
            layout: &layouts[rung],
            tactics: rungs[rung].tactics,
            offers: &offers,
            old: order.old.filter(|_| rungs[rung].keeps_old),
            only_intact: order.only_intact,
            is_guided: rungs[rung].is_guided,
            guides: RefCell::default(),
            aggregators_left: most.saturating_sub(progress.aggregators),
        };
        let reached = climb(&rungs, &context, &progress.books)?;
        let warning = |loss| format!("the query {} {loss}", quoted(&job.name));
        progress.warnings.extend(self.losses(&ruled, &reached).into_iter().map(warning));
        let draft = reached.solved.draft;
        if most < usize::MAX {
            progress.aggregators += shape(&draft).1;
        }
        progress.books = progress.assembly.add(order.job, draft, &offers);
        Ok(())
    }

    /// Where a draft falls short of its policy.
    fn losses(&self, ruled: &Rung, reached: &Reached) -> Vec<String> {
        let Reached { rung, solved, lacks_tree } = reached;
        let rung = Rung { is_guided: rung.is_guided && !lacks_tree, ..*rung };
        let losses = rung.losses(ruled, self.task.tree_is_wedge);
        let mut losses: Vec<String> = losses.into_iter().map(str::to_owned).collect();
        if solved.exposed > 0 {
            let failures = counted(solved.exposed, "single failure");
            losses.push(format!(
                "would not survive {failures} that its sources have routes around, for lack of room for a second copy"
            ));
        }
        let common = common_hosts(&solved.draft);
        if !common.is_empty() {
            let hosts = listed(common.into_iter().map(|node| self.network.id(node)));
            losses.push(format!(
                "runs both copies of a step on {hosts}, and would stop if that failed"
            ));
        }
        losses
    }
}

/// The first rung that holds, or a later one that is better by the policy's own aim.
fn climb<'a>(
    rungs: &[Rung],
    context: &dyn Fn(usize) -> Context<'a>,
    books: &Books,
) -> Result<Reached<'a>, Option<Refusal>> {
    let (mut best, mut telling): (Option<Reached>, _) = (None, None);
    for (rung, way) in rungs.iter().enumerate() {
        let cx = context(rung);
        if best.as_ref().is_some_and(|best| !may_beat(&cx, way, (&best.rung, &best.solved))) {
            continue;
        }
        match reach(&cx, *way, books) {
            Ok(mut reached) => {
                let is_better = |best: &mut Reached<'a>| match way.tactics.makes_copies {
                    true => reached.solved.exposed < best.solved.exposed,
                    false => reached.solved.cost(&cx, None).beats(best.solved.cost(&cx, None)),
                };
                if best.as_mut().is_none_or(is_better) {
                    (best, telling) = (Some(reached), None);
                }
            }
            Err(stuck) => {
                // A refusal is clearest about a rung that asks for no more than the limits do.
                let is_telling = !way.keeps_old && way.tactics.non_blocking != Stance::Once;
                if is_telling && best.is_none() && telling.is_none() {
                    telling = Some((cx, stuck));
                }
            }
        }
    }
    best.ok_or_else(|| telling.map(|(cx, stuck)| refusal::of(&cx, stuck)))
}

/// Whether a rung is worth a try although an earlier one holds.
fn may_beat(cx: &Context, rung: &Rung, (held, solved): (&Rung, &Solved)) -> bool {
    if rung.tactics.makes_copies {
        return solved.exposed > 0
            && (held.keeps_old || held.tactics.builds_trees || cx.budget.affords(0));
    }
    let Tactics { shares_instances, non_blocking, .. } = rung.tactics;
    let differs_in_slots = Tactics { shares_instances, non_blocking, ..held.tactics }
        == rung.tactics
        && held.tactics.non_blocking != Stance::Once
        && (rung.reuses, rung.is_guided) == (held.reuses, false);
    let is_chosen = held.keeps_old || (held.is_guided && !cx.task.tree_is_wedge);
    solved.is_troubled && differs_in_slots && !is_chosen && cx.budget.affords(cx.budget.spent() / 2)
}

fn reach<'a>(cx: &Context<'a>, rung: Rung, books: &Books) -> Result<Reached<'a>, Stuck<'a>> {
    let base = Draft::new(cx.network, cx.layout, books.clone());
    let solved = match cx.tactics.makes_copies {
        true => solve_twice(cx, &base),
        false => solve(cx, &base, Attempt::PLAIN),
    };
    let lacks_tree = cx.is_guided && cx.guides.borrow().values().all(Option::is_none);
    solved.map(|solved| Reached { rung, solved, lacks_tree })
}
