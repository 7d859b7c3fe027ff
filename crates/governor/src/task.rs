//! What the planner is asked, and what it answers.

use std::time::Duration;

use tributary_model::wording::count;
use tributary_model::{Failure, Job, Limits, Message, Placed, Plan, Progress, Request, Scenario};

use crate::draft::sources_below;
use crate::policy::Policy;
use crate::repair::Prior;

/// The most streams that all jobs together may read, counting each source each time.
const MAX_BRANCHES: usize = 50_000_000;

/// Jobs to place on one scenario, whose limits they share.
#[derive(Clone, Copy)]
pub struct PlanningTask<'a> {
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
    /// Receives a message for each step.
    pub progress: Progress<'a>,
}

/// A plan, not yet judged.
#[derive(Clone, Debug)]
pub struct Planned {
    /// The operators.
    pub plan: Plan,
    /// What the user should know about how it came about.
    pub warnings: Vec<Message>,
    /// Whether no plan has a lower mean latency.
    pub proven_optimal: bool,
}

pub(crate) fn check_size(task: &PlanningTask) -> Result<(), Failure> {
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
