//! Places one job: as its policy says, and where the limits forbid that, with one rule after another relaxed.

use std::cell::RefCell;

use tributary_model::text::{counted, quoted};

use super::assembly::Assembly;
use super::books::Books;
use super::context::{Atlas, Budget, Context};
use super::copies::solve_twice;
use super::cost::Goal;
use super::draft::Draft;
use super::layout::{Cut, Layout, Origin};
use super::network::Network;
use super::prior::OldJob;
use super::routing::{Attempt, Stuck};
use super::rules::{Stance, Tactics};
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

/// One way to try.
#[derive(Clone, Copy, PartialEq)]
struct Rung {
    tactics: Tactics,
    is_guided: bool,
    reuses: bool,
    keeps_old: bool,
    /// What the user should know if it comes to this.
    note: Option<&'static str>,
}

/// A rung's valid draft.
struct Reached<'a> {
    rung: usize,
    solved: Solved<'a>,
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
        let rungs = self.rungs(order, !offers.is_empty(), &layout, &progress.books);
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
        let mut warn =
            |note: &str| progress.warnings.push(format!("the query {} {note}", quoted(&job.name)));
        rungs[reached.rung].note.into_iter().for_each(&mut warn);
        if reached.solved.exposed > 0 {
            let failures = counted(reached.solved.exposed, "single failure");
            warn(&format!(
                "would not survive {failures} that its sources have routes around, for lack of room for a second copy there"
            ));
        }
        let draft = reached.solved.draft;
        if most < usize::MAX {
            progress.aggregators += shape(&draft).1;
        }
        progress.books = progress.assembly.add(order.job, draft, &offers);
        Ok(())
    }

    fn rungs(
        &self,
        order: Order,
        has_offers: bool,
        layout: &dyn Fn(&Rung) -> Layout,
        books: &Books,
    ) -> Vec<Rung> {
        let mut first = Rung {
            tactics: order.tactics,
            is_guided: false,
            reuses: has_offers,
            keeps_old: false,
            note: None,
        };
        let as_ruled = layout(&first);
        first.tactics.builds_trees = as_ruled.has_tree();
        first.is_guided = as_ruled.has_tree()
            && (!self.task.tree_is_wedge || self.is_crowded(order.job, &as_ruled, books));
        let mut rungs = vec![first];
        let mut relax = |applies: bool, note: Option<&'static str>, change: &dyn Fn(&mut Rung)| {
            let mut rung = rungs[rungs.len() - 1];
            change(&mut rung);
            if applies && !rungs.iter().any(|other| Rung { note: rung.note, ..*other } == rung) {
                rungs.push(Rung { note: note.or(rung.note), ..rung });
            }
        };
        let (tactics, is_once) = (first.tactics, first.tactics.non_blocking == Stance::Once);
        let replicated = "has no room to run each operator once, so some are replicated";
        relax(is_once, Some(replicated), &|it| it.tactics.non_blocking = Stance::NearSink);
        relax(true, None, &|it| it.tactics.shares_instances = true);
        let unguided = (first.is_guided && !self.task.tree_is_wedge).then_some("does not fit the tree strategy's tree, so its merges lie along the fastest routes that fit");
        relax(tactics.builds_trees, unguided, &|it| it.is_guided = !first.is_guided);
        let is_far = tactics.non_blocking != Stance::NearSource;
        relax(is_far, None, &|it| it.tactics.non_blocking = Stance::NearSource);
        relax(has_offers, None, &|it| it.reuses = false);
        let treeless =
            if tactics.makes_copies { None } else { Some("has no room for an aggregation tree") };
        relax(tactics.builds_trees, treeless, &|it| {
            (it.tactics.builds_trees, it.is_guided) = (false, false)
        });
        relax(tactics.makes_copies, Some("has no room for a second copy"), &|it| {
            it.tactics.makes_copies = false
        });
        relax(
            self.task.limits.max_depth.is_some(),
            Some("takes the routes of fewest links, to keep --max-depth"),
            &|it| it.tactics.goal = Goal::Hops,
        );
        // Whether a tree pays decides only the layout. The rule also has other windows reduce early.
        if order.tactics.builds_trees && !as_ruled.has_tree() {
            rungs.iter_mut().for_each(|rung| rung.tactics.builds_trees = true);
        }
        let Some(old) = order.old else { return rungs };
        let mut kept = Rung { is_guided: false, keeps_old: true, ..rungs[0] };
        kept.tactics.builds_trees &= old.has_tree || !old.has_union() || !as_ruled.has_tree();
        if is_once && !old.ran_all_once() {
            kept.tactics.non_blocking = Stance::NearSink;
        }
        rungs.insert(0, kept);
        rungs.truncate(if order.only_intact { 1 } else { usize::MAX });
        rungs
    }

    /// On a complete network the fastest route is the direct one, which meets no merge. So a tree
    /// needs its strategy as soon as the sink cannot take every source's partial aggregate.
    fn is_crowded(&self, job: usize, layout: &Layout, books: &Books) -> bool {
        let rows = layout.legs.iter().filter(|leg| leg.combiner.is_some()).map(|leg| {
            let Origin::Stream(stream) = leg.origin else { return 0.0 };
            let sources = self.task.scenario.streams[stream].sources.iter();
            let stage = |node: usize| (books.free_slots[node] as usize).min(leg.chain.len() + 1);
            sources.map(|it| layout.rate_at(leg, it.rate, stage(it.node.index()))).sum()
        });
        let sink = self.task.jobs[job].sink.index() as u32;
        self.network.is_complete && rows.sum::<f64>() > books.room(self.network, sink)
    }
}

/// The first rung that holds, or the next if that is the same policy with fewer detours.
fn climb<'a>(
    rungs: &[Rung],
    context: &dyn Fn(usize) -> Context<'a>,
    books: &Books,
) -> Result<Reached<'a>, Option<Refusal>> {
    let (mut best, mut refusal): (Option<Reached>, _) = (None, None);
    for (rung, way) in rungs.iter().enumerate() {
        let cx = context(rung);
        if let Some(best) = &best {
            let has_detours = best.solved.is_troubled && cx.budget.affords(cx.budget.spent());
            let is_as_ruled = way.note == rungs[best.rung].note && !rungs[best.rung].keeps_old;
            let may_gain = best.solved.exposed > 0
                && way.tactics.makes_copies
                && (rungs[best.rung].keeps_old
                    || rungs[best.rung].tactics.builds_trees
                    || cx.budget.affords(0));
            let is_plainer =
                Tactics { shares_instances: true, ..rungs[best.rung].tactics } == way.tactics;
            if !(may_gain
                || (has_detours
                    && is_as_ruled
                    && is_plainer
                    && !way.is_guided
                    && cx.task.tree_is_wedge))
            {
                continue;
            }
        }
        match reach(&cx, rung, books) {
            Ok(mut reached) => {
                let is_better = |best: &mut Reached<'a>| match way.tactics.makes_copies {
                    true => reached.solved.exposed < best.solved.exposed,
                    false => reached.solved.cost(&cx, None).beats(best.solved.cost(&cx, None)),
                };
                if best.as_mut().is_none_or(is_better) {
                    best = Some(reached);
                }
            }
            Err(stuck) => {
                // A refusal is clearest about a rung that asks for no more than the limits do.
                let is_telling = !way.keeps_old && way.tactics.non_blocking != Stance::Once;
                if is_telling && best.is_none() && refusal.is_none() {
                    refusal = Some(refusal::of(&cx, stuck));
                }
            }
        }
    }
    best.ok_or(refusal)
}

fn reach<'a>(cx: &Context<'a>, rung: usize, books: &Books) -> Result<Reached<'a>, Stuck<'a>> {
    let base = Draft::new(cx.network, cx.layout, books.clone());
    let solved = match cx.tactics.makes_copies {
        true => solve_twice(cx, &base),
        false => solve(cx, &base, Attempt { nodes: &[], copy: 0, twins: false, tolls: None }),
    };
    solved.map(|solved| Reached { rung, solved })
}
