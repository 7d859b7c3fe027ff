//! Places one job: as its policy says, and where the limits forbid that, with one rule after another relaxed.

mod pursuit;
pub(crate) mod queue;
pub(crate) mod refusals;
pub(crate) mod relaxations;
pub(crate) mod strategy;

use std::cell::RefCell;

use tributary_model::wording::{counted, listed, quoted};
use tributary_model::{Message, Objective as Aim, Required, Requirements, message};

use self::relaxations::Relaxation;
use crate::PlanningTask;
use crate::context::Context;
use crate::draft::{Assembly, Cut, Draft, Layout, shape};
use crate::graph::{Budget, Network, Usage};
use crate::objectives::PathCache;
use crate::policy::Tactics;
use crate::redundancy::copies::{common_hosts, solve_twice};
use crate::repair::OldJob;
use crate::search::long_routes::shares_for_length;
use crate::search::{Attempt, Solved, solve};

/// Places the jobs of a task one after another. It holds what stays the same meanwhile.
#[derive(Clone, Copy)]
pub(crate) struct Planner<'a> {
    pub(crate) task: &'a PlanningTask<'a>,
    pub(crate) network: &'a Network<'a>,
    pub(crate) path_cache: &'a PathCache<'a>,
}

/// The jobs that are placed so far.
pub(crate) struct PlacedSoFar<'a> {
    pub(crate) assembly: Assembly<'a>,
    pub(crate) usage: Usage,
    pub(crate) aggregators: usize,
    pub(crate) warnings: Vec<Message>,
}

/// One job to place, with its policy's tactics and its placement in the plan under repair.
#[derive(Clone, Copy)]
pub(crate) struct PlacementRequest<'a> {
    pub(crate) job: usize,
    pub(crate) tactics: Tactics,
    pub(crate) old: Option<&'a OldJob<'a>>,
    /// Whether to place it only if it can stay exactly as it was.
    pub(crate) only_intact: bool,
}

/// A valid draft, and the relaxed policy that produced it.
struct ValidDraft<'a> {
    relaxation: Relaxation,
    solved: Solved<'a>,
    /// Whether the tree strategy was asked, and found none.
    lacks_tree: bool,
    /// Whether sources share operators only because their routes are long.
    shares_for_length: bool,
}

impl Planner<'_> {
    /// All that is asked of a job.
    pub(crate) fn required(&self, job: usize) -> Requirements {
        self.task.jobs[job].required(&self.task.limits).unwrap_or_default()
    }

    /// Adds a job to `progress`. The error is a refusal, if some attempt can explain the failure.
    pub(crate) fn place(
        &self,
        request: PlacementRequest,
        progress: &mut PlacedSoFar,
    ) -> Result<(), Option<refusals::Setback>> {
        let (job, sharing) = (&self.task.jobs[request.job], &progress.assembly.sharing);
        // A draft does not know how many links lie behind another job's instance.
        let (required, labels) = (self.required(request.job), &self.network.nodes.labels);
        let domains = required
            .keep_raw_within
            .and_then(|it| labels.position(it.as_str()))
            .map(|at| &labels.0[at]);
        let can_share = !request.tactics.makes_copies
            && self.task.limits.max_depth.is_none()
            && required.are_plain();
        let may_share = |step| can_share && request.old.is_none_or(|old| old.was_shared(step));
        let offers = sharing.offers(request.job, may_share);
        let (row_bytes, shared) =
            (sharing.row_bytes(request.job), offers.iter().map(|it| it.step).collect::<Vec<_>>());
        let layout = |relaxation: &Relaxation| {
            let (all_once, builds_trees) =
                (relaxation.tactics.non_blocking.runs_once(), relaxation.tactics.builds_trees);
            let shared = if relaxation.reuses { &shared[..] } else { &[] };
            let cut = Cut { all_once, builds_trees, row_bytes: &row_bytes, shared, domains };
            Layout::new(self.task.scenario, job, &cut)
        };
        let (ruled, relaxations) =
            self.relaxations(request, !offers.is_empty(), &layout, &progress.usage);
        let layouts: Vec<Layout> = relaxations.iter().map(layout).collect();
        let budget = Budget::for_one_of(self.task.jobs.len());
        let most = self.task.limits.max_aggregators.map_or(usize::MAX, |most| most as usize);
        let context = |relaxation: Relaxation, layout, budget| Context {
            task: self.task,
            network: self.network,
            path_cache: self.path_cache,
            budget,
            job,
            layout,
            tactics: relaxation.tactics,
            offers: &offers,
            old: request.old.filter(|_| relaxation.keeps_old),
            only_intact: request.only_intact,
            uses_tree: relaxation.uses_tree,
            trees: RefCell::default(),
            aggregators_left: most.saturating_sub(progress.aggregators),
            requirements: if relaxation.pursues {
                required
            } else {
                required.objective(Aim::Latency)
            },
        };
        let mut reached = best_relaxation(
            &relaxations,
            &|at| context(relaxations[at], &layouts[at], &budget),
            &progress.usage,
        )?;
        let warning = |loss| message!("the query {} {}", quoted(&job.name), loss);
        progress.warnings.extend(self.losses(&ruled, &reached).into_iter().map(warning));
        let is_open = required.aim() != Aim::Latency && !reached.relaxation.keeps_old;
        let others = if is_open {
            pursuit::alternatives(reached.relaxation, required.aim())
        } else {
            Vec::new()
        };
        let others: Vec<_> = others
            .into_iter()
            .map(|it| (it, layout(&it), Budget::for_one_of(self.task.jobs.len())))
            .collect();
        let figures = |it: &ValidDraft| {
            pursuit::figures(&it.solved.draft, required.aim(), self.task.limits.hop_cost_ms)
        };
        if is_open {
            let allowance_ms =
                pursuit::allowance_ms(&context(ruled, &layouts[0], &budget), &required);
            let most_ms = (figures(&reached)[1] + allowance_ms) * (1.0 + 1e-12);
            for (other, layout, budget) in &others {
                // The tree strategy counts its allowance from its own fastest tree, which may be the slower.
                let attempt = |share: f64| {
                    let requirements = required.within_ms(share * allowance_ms);
                    let found = best_relaxation(
                        &[*other],
                        &|_| Context { requirements, ..context(*other, layout, budget) },
                        &progress.usage,
                    )
                    .ok()?;
                    (figures(&found)[1] <= most_ms).then_some(found)
                };
                let found =
                    attempt(1.0).or_else(|| other.uses_tree.then(|| attempt(0.5)).flatten());
                reached = found
                    .filter(|it| {
                        figures(it) < figures(&reached)
                            && it.solved.exposed <= reached.solved.exposed
                    })
                    .unwrap_or(reached);
            }
        }
        let draft = reached.solved.draft;
        if most < usize::MAX {
            progress.aggregators += shape(&draft).1;
        }
        progress.usage = progress.assembly.add(request.job, draft, &offers);
        Ok(())
    }

    /// Where a draft falls short of its policy.
    fn losses(&self, ruled: &Relaxation, reached: &ValidDraft) -> Vec<Message> {
        let ValidDraft { relaxation, solved, lacks_tree, shares_for_length } = reached;
        let relaxation =
            Relaxation { uses_tree: relaxation.uses_tree && !lacks_tree, ..*relaxation };
        let mut losses = relaxation.losses(ruled, self.task.tree_is_wedge);
        if *shares_for_length {
            losses.push("shares operators among its sources, because their routes are too long to keep the streams apart".into());
        }
        if solved.exposed > 0 {
            let failures = counted(solved.exposed, "single failure");
            losses.push(format!(
                "would not survive {failures} that its sources have routes around, for lack of room for a second copy"
            ).into());
        }
        let common = common_hosts(&solved.draft);
        if !common.is_empty() {
            let hosts = listed(common.into_iter().map(|node| self.network.id(node)));
            let loss =
                format!("runs both copies of a step on {hosts}, and would stop if that failed");
            losses.push(loss.into());
        }
        losses
    }
}

/// The first relaxation that gives a valid draft, or a later one that is better by the objective.
fn best_relaxation<'a>(
    relaxations: &[Relaxation],
    context: &dyn Fn(usize) -> Context<'a>,
    usage: &Usage,
) -> Result<ValidDraft<'a>, Option<refusals::Setback>> {
    let (mut best, mut clearest): (Option<ValidDraft>, _) = (None, None);
    for (number, next) in relaxations.iter().enumerate() {
        let cx = context(number);
        if best.as_ref().is_some_and(|best| !may_beat(&cx, next, (&best.relaxation, &best.solved)))
        {
            continue;
        }
        let base = Draft::new(cx.network, cx.layout, usage.clone());
        let outcome = match cx.tactics.makes_copies {
            true => solve_twice(&cx, &base),
            false => solve(&cx, &base, Attempt::PLAIN),
        };
        match outcome {
            Ok(solved) => {
                let lacks_tree = cx.uses_tree && cx.trees.borrow().values().all(Option::is_none);
                let shares_for_length = shares_for_length(&cx, &solved.draft);
                let mut reached =
                    ValidDraft { relaxation: *next, solved, lacks_tree, shares_for_length };
                let is_better = |best: &mut ValidDraft<'a>| match next.tactics.makes_copies {
                    true => reached.solved.exposed < best.solved.exposed,
                    false => reached.solved.cost(&cx, None).beats(best.solved.cost(&cx, None)),
                };
                if best.as_mut().is_none_or(is_better) {
                    (best, clearest) = (Some(reached), None);
                }
            }
            Err(stuck) => {
                // A refusal is clearest about a relaxation that asks for no more than the limits do.
                let is_clear = !next.keeps_old && !next.tactics.non_blocking.runs_once();
                if is_clear && best.is_none() && clearest.is_none() {
                    clearest = Some((cx, stuck));
                }
            }
        }
    }
    best.ok_or_else(|| clearest.map(|(cx, stuck)| refusals::of(&cx, stuck)))
}

/// Whether a relaxation is worth trying although an earlier one gave a valid draft.
fn may_beat(cx: &Context, relaxation: &Relaxation, (held, solved): (&Relaxation, &Solved)) -> bool {
    if relaxation.tactics.makes_copies {
        return solved.exposed > 0
            && (held.keeps_old || held.tactics.builds_trees || cx.budget.affords(0));
    }
    let Tactics { shares_instances, non_blocking, .. } = relaxation.tactics;
    let differs_in_slots = Tactics { shares_instances, non_blocking, ..held.tactics }
        == relaxation.tactics
        && !held.tactics.non_blocking.runs_once()
        && (relaxation.reuses, relaxation.uses_tree) == (held.reuses, false);
    let is_chosen = held.keeps_old || (held.uses_tree && !cx.task.tree_is_wedge);
    solved.is_troubled && differs_in_slots && !is_chosen && cx.budget.affords(cx.budget.spent() / 2)
}
