//! Governor: places whole queries under policies.
//!
//! The paper's two phases are [`path_selection`] and operator [`assignment`]. Each folder uses only
//! those above it.
//!
//! | Folder | Its job |
//! |---|---|
//! | `graph` | The network as a graph, its shortest paths, and what is used of it |
//! | `draft` | A query cut into singleton steps and pipelines, and its placement in the making |
//! | `objectives` | What a path rule minimises, one file each |
//! | `assignment` | Phase 2: puts a branch's operators on the nodes of its path |
//! | `policy` | The rules, and the policies that are composed of them |
//! | `repair` | Reserves again what still holds of an earlier plan |
//! | `path_selection` | Phase 1: a path from each source to the step that reads it |
//! | `search` | Runs both phases for each branch, and backtracks where they get stuck |
//! | `redundancy` | A second copy on independent paths |
//! | `packing` | Any node with room, and parts of steps that fit none: for what the rules cannot place |
//! | `planner` | Places the jobs in turn, and relaxes rules that the limits do not allow |
//! | `exact` | The integer program: `optimal`, and every policy's last resort |
//! | `advice` | Tries how much more of a limit would turn a refusal into a plan |
//! | `explain` | Says which rule decided what |
//!
//! This crate knows no files, and not how a tree strategy works.

mod advice;
mod assignment;
mod context;
mod draft;
mod exact;
mod explain;
mod graph;
mod objectives;
mod packing;
mod path_selection;
mod planner;
mod policy;
mod redundancy;
mod repair;
mod search;
mod task;

use tributary_model::Failure;

pub use self::draft::running::Running;
pub use self::exact::optimal;
pub use self::explain::{Explainer, Explanation, RefusedNode, RouteExplanation, explain};
pub use self::policy::rules::{Phase, RULES, Rule};
pub use self::policy::{Policy, PolicyError};
pub use self::repair::changes::{Instance, PlanChanges, changes};
pub use self::repair::prior::Prior;
pub use self::task::{Planned, PlanningTask};

/// A node, a link or another number that is absent.
const NONE: u32 = u32::MAX;

/// Places every job under its policy.
pub fn place(task: &PlanningTask) -> Result<Planned, Failure> {
    task::check_size(task)?;
    let advise = |setback| advice::with_amount(task, setback, |other| attempt(other).is_ok());
    Ok(attempt(task).map_err(advise)?)
}

/// The same, but a refusal comes at once, without the tries that find how much more of a limit would do.
pub fn place_without_advice(task: &PlanningTask) -> Result<Planned, Failure> {
    task::check_size(task)?;
    Ok(attempt(task).map_err(|setback| setback.refusal)?)
}

/// Places the last job by its policy's rules, beside the others, which run. The scenario has only the room that they leave.
pub fn place_beside(task: &PlanningTask, running: Running) -> Result<Planned, Failure> {
    task::check_size(task)?;
    let network = graph::Network::new(task.scenario, task.jobs, &task.limits);
    let cache = objectives::path_cache::PathCache::new(&network);
    let planner = planner::Planner { task, network: &network, path_cache: &cache };
    Ok(planner.beside(running).map_err(|setback| setback.refusal)?)
}

/// Whether a policy runs equal sub-queries of different queries once.
pub fn shares_queries(policy: &Policy) -> bool {
    policy.tactics().shares_queries
}

/// Whether a policy runs a second copy of a query.
pub fn makes_copies(policy: &Policy) -> bool {
    policy.tactics().makes_copies
}

fn attempt(task: &PlanningTask) -> Result<Planned, planner::refusals::Setback> {
    if let Some(planned) = planner::strategy::pack_many(task) {
        return Ok(planned);
    }
    let network = graph::Network::new(task.scenario, task.jobs, &task.limits);
    let cache = objectives::path_cache::PathCache::new(&network);
    let planner = planner::Planner { task, network: &network, path_cache: &cache };
    planner.prove_impossible().map_or(Ok(()), Err)?;
    planner.by_any_means(exact::rescue)
}
