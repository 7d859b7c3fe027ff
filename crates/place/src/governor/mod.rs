//! Governor: places whole queries under policies.
//!
//! A job is cut into sites and legs ([`layout`]). For each choice of nodes for the sites ([`siting`]),
//! every branch goes through the paper's two phases, [`path_selection`] and [`assignment`]. Where those
//! get stuck it backs up: to a [`search`] for that branch, to another order, to other sites, to
//! relaxed rules ([`ladder`]), and at last to the [`exact`] solver.

mod assembly;
mod assignment;
mod books;
mod candidates;
mod changes;
mod context;
mod copies;
mod cost;
mod disjoint;
mod draft;
mod exact;
mod explain;
mod field;
mod ladder;
mod layout;
mod network;
mod opening;
mod overlay;
mod path_selection;
mod policy;
mod polish;
mod prior;
mod refusal;
mod routing;
mod rules;
mod score;
mod search;
mod sharing;
mod siting;
mod tree;
mod twins;

use std::time::Duration;

use tributary_model::text::count;
use tributary_model::{Job, Limits, Plan, Scenario};

use self::assembly::Assembly;
pub use self::changes::{Instance, PlanChanges, changes};
use self::context::Atlas;
pub use self::exact::optimal;
pub use self::explain::{Explainer, Explanation, Refused, RouteExplanation, explain};
use self::ladder::{Order, Progress, Stage};
use self::layout::sources_below;
use self::network::Network;
pub use self::policy::{Policy, PolicyError};
use self::prior::OldJob;
pub use self::prior::Prior;
use self::rules::Tactics;
pub use self::rules::{Phase, RULES, Rule};
use self::sharing::Sharing;
use crate::{Failure, Placed, Refusal, Request};

/// In place of a number: there is none.
const NONE: u32 = u32::MAX;

/// The most streams that all jobs together may read, counting each source each time.
const MAX_BRANCHES: usize = 50_000_000;

/// Jobs to place on one scenario, whose limits they share.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    /// The network and its streams.
    pub scenario: &'a Scenario,
    /// Earlier ones choose first.
    pub jobs: &'a [Job],
    /// One for each job.
    pub policies: &'a [&'a Policy],
    /// With every value in range.
    pub limits: Limits,
    /// Seeds every random choice.
    pub seed: u64,
    /// The tree strategy of `aggregation-tree`.
    pub tree: &'a dyn Fn(&Request) -> Result<Placed, Failure>,
    /// `wedge` puts aggregators on the fastest routes, so it is asked only where those do not fit.
    pub tree_is_wedge: bool,
    /// The plan to repair.
    pub prior: Option<Prior<'a>>,
    /// For the exact solver.
    pub time_limit: Duration,
    /// Hears of each step.
    pub progress: crate::Progress<'a>,
}

/// A plan, not yet judged.
#[derive(Clone, Debug)]
pub struct Planned {
    /// The operators.
    pub plan: Plan,
    /// What the user should know about how it came about.
    pub warnings: Vec<String>,
    /// Whether no plan has a lower mean latency.
    pub proven_optimal: bool,
}

/// Places every job under its policy.
pub fn place(task: &Task) -> Result<Planned, Failure> {
    check_size(task)?;
    let network = Network::new(task.scenario, task.jobs, &task.limits);
    let stage = Stage { task, network: &network, atlas: &Atlas::new(&network) };
    stage.prove_impossible().map_or(Ok(()), |refusal| Err(Failure::Refused(refusal)))?;
    let tactics: Vec<Tactics> = task.policies.iter().map(|policy| policy.tactics()).collect();
    stage
        .by_rules(&tactics)
        .or_else(|refusal| exact::rescue(&stage, refusal))
        .map_err(Failure::Refused)
}

fn check_size(task: &Task) -> Result<(), Failure> {
    let of_job = |job| sources_below(task.scenario, job).last().copied().unwrap_or(0);
    match task.jobs.iter().map(of_job).sum() {
        ..=MAX_BRANCHES => Ok(()),
        branches => Err(Failure::Unsuitable(format!(
            "the queries read {} sources in all, and may read {}",
            count(branches),
            count(MAX_BRANCHES)
        ))),
    }
}

impl<'a> Stage<'a> {
    fn prove_impossible(&self) -> Option<Refusal> {
        self.task.jobs.iter().find_map(|job| {
            // A tree can do a union's work, and a step without sources needs no instance.
            let steps = job.query.steps.iter().zip(sources_below(self.task.scenario, job));
            let kinds = steps.filter(|it| it.1 > 0).map(|it| it.0.operation.kind());
            let needed = kinds
                .filter(|kind| kind.takes_slot() && *kind != tributary_model::OperatorKind::Union);
            refusal::cut_off(self.network, self.atlas, job)
                .or_else(|| refusal::too_few_slots(self.network, self.atlas, job, needed.count()))
        })
    }

    fn start(&self, shares: impl Fn(usize) -> bool) -> Progress<'a> {
        let assembly = Assembly::new(self.task.jobs, Sharing::new(self.task.jobs, shares));
        Progress { assembly, books: self.atlas.empty.clone(), aggregators: 0, warnings: Vec::new() }
    }

    /// If a job finds no room, it starts over with that job first, and then with all of them thrifty.
    fn by_rules(&self, tactics: &[Tactics]) -> Result<Planned, Refusal> {
        let mut queue: Vec<usize> = (0..tactics.len()).collect();
        let (mut tactics, mut first_refusal) = (tactics.to_vec(), None);
        let mut warnings = Vec::new();
        for round in 0.. {
            let (job, refusal) = match self.in_turn(&queue, &tactics, round == 0) {
                Ok(progress) => {
                    warnings.extend(progress.warnings);
                    return Ok(Planned {
                        plan: progress.assembly.plan,
                        warnings,
                        proven_optimal: false,
                    });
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
                warnings.push("the queries together leave no room for second copies".to_owned());
            }
        }
        Err(first_refusal.unwrap_or_else(refusal::unexplained))
    }

    /// Under repair, the jobs that no change touches go first, so that they stay as they are.
    fn in_turn(
        &self,
        queue: &[usize],
        tactics: &[Tactics],
        keeps_old: bool,
    ) -> Result<Progress<'a>, (usize, Refusal)> {
        let (task, mut progress) = (self.task, self.start(|job| tactics[job].shares_queries));
        let prior = task.prior.filter(|_| keeps_old);
        let by_job = prior.map(|prior| prior.by_job(tactics.len())).unwrap_or_default();
        let old = |job: usize| {
            let (number, operators) = by_job.get(job)?.as_ref()?;
            Some(OldJob::new(prior?, *number, operators))
        };
        let mut queue = queue.to_vec();
        if queue.len() > 1 {
            queue.retain(|&job| {
                let Some(old) = old(job) else { return true };
                let order =
                    Order { job, tactics: tactics[job], old: Some(&old), only_intact: true };
                self.place(order, &mut progress).is_err()
            });
        }
        for job in queue {
            (task.progress)(&format_args!("placing {}", task.jobs[job].name));
            let old = old(job);
            let order = Order { job, tactics: tactics[job], old: old.as_ref(), only_intact: false };
            let failure =
                |refusal: Option<Refusal>| (job, refusal.unwrap_or_else(refusal::unexplained));
            self.place(order, &mut progress).map_err(failure)?;
        }
        Ok(progress)
    }
}
