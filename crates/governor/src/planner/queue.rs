//! Places the jobs one after another, and in another order where that helps.

use tributary_model::{OperatorKind, Refusal, check_plan};

use super::refusals::Setback;
use super::{PlacedSoFar, PlacementRequest, Planner, PlanningTask, refusals};
use crate::assignment::Position;
use crate::draft::running::Running;
use crate::draft::{Assembly, Sharing, sources_below};
use crate::graph::Cost;
use crate::objectives::Figures;
use crate::policy::{NEAR_SINK, NEAR_SOURCE, Tactics};
use crate::repair::OldJob;
use crate::task::Planned;

/// Up to this many steps for one pass over all jobs, further orders are tried for a better plan.
const SMALL: usize = 20_000;

impl PlacedSoFar<'_> {
    pub(super) fn into_planned(self) -> Planned {
        Planned { plan: self.assembly.plan, warnings: self.warnings, proven_optimal: false }
    }
}

impl<'a> Planner<'a> {
    pub(crate) fn prove_impossible(&self) -> Option<Refusal> {
        self.task.jobs.iter().find_map(|job| {
            // A tree can do a union's work, and a step without sources needs no instance.
            let steps = job.query.steps.iter().zip(sources_below(self.task.scenario, job));
            let kinds = steps.filter(|it| it.1 > 0).map(|it| it.0.operation.kind());
            let needed = kinds.filter(|kind| kind.takes_slot() && *kind != OperatorKind::Union);
            self.cut_off(job).or_else(|| self.too_few_slots(job, needed.count()))
        })
    }

    pub(crate) fn start(&self, shares: impl Fn(usize) -> bool) -> PlacedSoFar<'a> {
        let assembly = Assembly::new(self.task.jobs, Sharing::new(self.task.jobs, shares));
        let usage = self.path_cache.empty.clone();
        PlacedSoFar { assembly, usage, aggregators: 0, warnings: Vec::new() }
    }

    /// Places the last job beside the others.
    pub(crate) fn beside(&self, running: Running) -> Result<Planned, Setback> {
        let (job, assembly) = (self.task.jobs.len() - 1, Assembly::beside(self.task.jobs, running));
        let mut progress = PlacedSoFar { assembly, ..self.start(|_| false) };
        let tactics = self.task.policies[job].tactics();
        let request = PlacementRequest { job, tactics, old: None, only_intact: false };
        self.place(request, &mut progress)
            .map_err(|it| it.unwrap_or_else(refusals::unexplained))?;
        Ok(progress.into_planned())
    }

    /// Places every job by its tactics.
    pub(crate) fn by_rules(&self, tactics: &[Tactics]) -> Result<Planned, Setback> {
        let planned = self.until_all_fit(tactics)?;
        let size = tactics.len() * self.network.pass_steps() + planned.plan.operators().len();
        let has_one_objective =
            tactics.len() > 1 && tactics.iter().all(|it| it.objective == tactics[0].objective);
        let is_open = has_one_objective && self.task.prior.is_none() && size <= SMALL;
        Ok(if is_open { self.give_way(planned, tactics) } else { planned })
    }

    /// The first job may take a slot that saves it nothing and would save another much. So this
    /// tries other orders, windows that leave room after them for other jobs' steps, and, where
    /// latency is lost, tactics that take fewer slots.
    fn give_way(&self, mut best: Planned, tactics: &[Tactics]) -> Planned {
        let mut least = self.cost(&best, tactics[0]);
        let thrifty = |position: Option<&'static dyn Position>| -> Vec<Tactics> {
            let of = |it: &Tactics| {
                let non_blocking = position.unwrap_or(it.non_blocking);
                Tactics { shares_instances: true, non_blocking, ..*it }
            };
            tactics.iter().map(of).collect()
        };
        let forward: Vec<usize> = (0..tactics.len()).collect();
        let backward: Vec<usize> = forward.iter().rev().copied().collect();
        let rate =
            |job: usize| self.task.jobs[job].query.steps.iter().map(|step| step.rate).sum::<f64>();
        let mut heaviest_first = forward.clone();
        heaviest_first.sort_by(|&a, &b| rate(b).total_cmp(&rate(a)));
        let early =
            tactics.iter().map(|it| Tactics { blocking: it.blocking.or(Some(NEAR_SOURCE)), ..*it });
        let ways = [tactics.to_vec(), early.collect(), thrifty(None), thrifty(Some(NEAR_SINK))];
        for (way, tactics) in ways.iter().enumerate() {
            let is_worthwhile = |least: Cost| match way {
                0 => least != Cost::default(),
                1 => tactics[0].objective.counts_nodes(),
                _ => tactics[0].objective.is_latency() && least.main > 0.0,
            };
            let queues = [&heaviest_first, &backward, &forward];
            for queue in queues.into_iter().filter(|it| way > 0 || **it != forward) {
                let other =
                    is_worthwhile(least).then(|| self.in_turn(queue, tactics, false, None).ok());
                let Some(other) = other.flatten().map(PlacedSoFar::into_planned) else { continue };
                let cost = self.cost(&other, tactics[0]);
                if cost.beats(least) && other.warnings.len() <= best.warnings.len() {
                    (best, least) = (other, cost);
                }
            }
        }
        best
    }

    /// The judge's figure for what the tactics aim at. Lower is better, and 0 cannot be bettered.
    pub(crate) fn cost(&self, planned: &Planned, tactics: Tactics) -> Cost {
        let PlanningTask { scenario, jobs, limits, .. } = self.task;
        let report = check_plan(scenario, jobs, &planned.plan, limits);
        let Some(metrics) = report.metrics() else { return Cost::INFINITE };
        // Measurements have shortcuts, so there direct transmission is no bound.
        let bound_ms =
            if self.network.nodes.space.measured.is_some() { 0.0 } else { metrics.direct_ms.mean };
        let lost_ms = (metrics.latency_ms.mean - bound_ms * (1.0 + 1e-9)).max(0.0);
        tactics.objective.of_plan(&Figures { metrics, lost_ms, builds_trees: tactics.builds_trees })
    }

    /// If a job finds no room, it starts over with that job first, and then with all sharing instances.
    fn until_all_fit(&self, tactics: &[Tactics]) -> Result<Planned, Setback> {
        let mut queue: Vec<usize> = (0..tactics.len()).collect();
        let (mut tactics, mut first_refusal) = (tactics.to_vec(), None);
        let mut warnings = Vec::new();
        for round in 0.. {
            let (job, refusal) = match self.in_turn(&queue, &tactics, round == 0, None) {
                Ok(progress) => {
                    let mut planned = progress.into_planned();
                    planned.warnings.extend(warnings);
                    return Ok(planned);
                }
                Err(failure) => failure,
            };
            first_refusal.get_or_insert(refusal);
            let has_copies = tactics.iter().any(|it| it.makes_copies);
            if (queue[0] == job && self.task.prior.is_none()) || round > 1 + usize::from(has_copies)
            {
                break;
            }
            queue.sort_by_key(|&other| other != job);
            tactics.iter_mut().for_each(|it| it.shares_instances |= round > 0);
            if round > 1 {
                tactics.iter_mut().for_each(|it| it.makes_copies = false);
                warnings.push("the queries together leave no room for second copies".into());
            }
        }
        Err(first_refusal.unwrap_or_else(refusals::unexplained))
    }

    /// Under repair, the jobs that no change touches go first, so that they stay as they are. With `left`, a
    /// job that finds no room is noted there and passed over.
    pub(super) fn in_turn(
        &self,
        queue: &[usize],
        tactics: &[Tactics],
        keeps_old: bool,
        mut left: Option<&mut Vec<usize>>,
    ) -> Result<PlacedSoFar<'a>, (usize, Setback)> {
        let (task, mut progress) = (self.task, self.start(|job| tactics[job].shares_queries));
        let prior = task.prior.filter(|_| keeps_old);
        let by_job = prior.map(|prior| prior.by_job(tactics.len())).unwrap_or_default();
        let old = |job: usize| {
            let (number, operators) = by_job.get(job)?.as_ref()?;
            let is_whole =
                |&it: &u32| prior.is_some_and(|old| old.plan.role(it as usize).part.is_whole());
            operators.iter().all(is_whole).then_some(())?;
            Some(OldJob::new(prior?, *number, operators))
        };
        let afresh = |job: usize| PlacementRequest {
            job,
            tactics: tactics[job],
            old: None,
            only_intact: false,
        };
        let mut queue = queue.to_vec();
        if queue.len() > 1 && prior.is_some() {
            // In their old order, the same jobs own what is shared.
            let sink = |job: usize| by_job[job].as_ref().and_then(|old| old.1.last().copied());
            queue.sort_by_key(|&job| sink(job).unwrap_or(u32::MAX));
            queue.retain(|&job| {
                let Some(old) = old(job) else { return true };
                let request =
                    PlacementRequest { old: Some(&old), only_intact: true, ..afresh(job) };
                self.place(request, &mut progress).is_err()
            });
        }
        for (turn, &job) in queue.iter().enumerate() {
            let sinks = queue[turn..].iter().map(|&job| task.jobs[job].sink.index() as u32);
            self.path_cache.prepare(tactics[job].objective, sinks);
            (task.progress)(&format_args!("placing {}", task.jobs[job].name));
            let old = old(job);
            let request = PlacementRequest { old: old.as_ref(), ..afresh(job) };
            match (self.place(request, &mut progress), &mut left) {
                (Ok(()), _) => {}
                (Err(_), Some(left)) => left.push(job),
                (Err(setback), None) => {
                    return Err((job, setback.unwrap_or_else(refusals::unexplained)));
                }
            }
        }
        Ok(progress)
    }
}
