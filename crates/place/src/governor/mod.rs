//! Governor: places whole queries under policies.
//!
//! A job is cut into sites and legs (`layout`). For each choice of nodes for the sites (`siting`),
//! every branch goes through the paper's two phases, `path_selection` and `assignment`. Where those
//! get stuck it backs up: to a `search` for that branch, to another order, to other sites, to
//! relaxed rules (`ladder`), and at last to the `exact` solver.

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
mod eviction;
mod exact;
mod explain;
mod field;
mod ladder;
mod layout;
mod needs;
mod network;
mod opening;
mod overlay;
mod path_selection;
mod policy;
mod polish;
mod prior;
mod queue;
mod refusal;
mod replay;
mod routing;
mod rules;
mod rungs;
mod score;
mod search;
mod sharing;
mod siting;
mod tree;
mod twins;

use std::time::Duration;

use tributary_model::text::count;
use tributary_model::{Job, Limits, Plan, Scenario};

pub use self::changes::{Instance, PlanChanges, changes};
use self::context::Atlas;
pub use self::exact::optimal;
pub use self::explain::{Explainer, Explanation, RefusedNode, RouteExplanation, explain};
use self::ladder::Stage;
use self::layout::sources_below;
use self::network::Network;
pub use self::policy::{Policy, PolicyError};
pub use self::prior::Prior;
use self::rules::Tactics;
pub use self::rules::{Phase, RULES, Rule};
use crate::{Failure, Placed, Request};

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
