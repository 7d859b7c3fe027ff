//! A query's execution, as the API shows it, `run` reads it, and the catalog keeps it at its end.

// A field's comment is its description in the API, where most names speak for themselves.
#![allow(missing_docs)]

mod figures;
mod held_back;
mod results;

use serde::{Deserialize, Serialize};
use tributary_model::wording::{listed, quoted};
use utoipa::ToSchema;

use self::figures::{LinkFigures, OperatorFigures};
pub use self::figures::{SourceFigures, SourceState};
use self::held_back::HeldBack;
use self::results::{ResultLatency, Results};
use crate::control::{Control, Run};
use crate::state::{Entry, Placed};

const MAX_LACKING: usize = 20;

/// How a query's execution stands.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Execution {
    pub state: ExecutionState,
    /// The newest epoch that runs, in whatever state; of a finished query, its last.
    pub epoch: Option<u64>,
    /// What it waits for, or why it has failed.
    pub reason: Option<String>,
    /// The node whose worker reported the failure.
    pub node: Option<String>,
    /// The first 20 nodes of its plan that have no live worker.
    pub lacking_workers: Vec<String>,
}

/// Later releases may add states.
#[derive(Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ExecutionState {
    #[default]
    NoWorkers,
    Deploying,
    Running,
    Finished,
    Failed,
}

/// A query's results and figures. Those of a finished query stay as they were at its end.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct ExecutionDetail {
    pub execution: Execution,
    pub results: Results,
    pub latency: ResultLatency,
    /// How far the lowest watermark of its live or paced sources is behind the clock.
    #[serde(default)]
    pub lag_ms: Option<u64>,
    /// What keeps its next windows from closing, if anything does.
    #[serde(default)]
    pub held_back: Option<HeldBack>,
    pub sources: Vec<SourceFigures>,
    /// Those of the plan, and any other that has carried something.
    pub links: Vec<LinkFigures>,
    /// Those of the newest epoch.
    pub operators: Vec<OperatorFigures>,
    /// The last 200.
    pub notices: Vec<Notice>,
    /// The last 20.
    pub deployments: Vec<Deployment>,
    /// The last 100.
    #[serde(default)]
    pub repairs: Vec<Repair>,
}

/// Something that monitoring has found, and changed the network for.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Repair {
    /// In milliseconds since 1970.
    pub at_ms: u64,
    pub node: String,
    pub cause: String,
}

/// Something that a worker has to say, as about a malformed row.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Notice {
    /// From 1, in the order in which they came.
    pub number: u64,
    pub node: String,
    pub text: String,
}

/// One attempt to put a plan on the workers.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Deployment {
    pub epoch: u64,
    pub cause: String,
    /// When it began, in milliseconds since 1970.
    pub at_ms: u64,
    /// Until it started or was rolled back.
    pub took_ms: Option<u64>,
    pub state: DeploymentState,
    /// Why it was rolled back.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DeploymentState {
    Preparing,
    Started,
    RolledBack,
}

impl Execution {
    pub(crate) fn of(entry: &Entry, control: &Control) -> Self {
        let run = control.runs.get(&entry.id);
        if let Some(outcome) = run.and_then(|run| run.outcome.as_ref()) {
            return outcome.execution.clone();
        }
        let placed = entry.standing.as_ref().ok();
        let lacking = placed.into_iter().flat_map(|placed| control.lacking(placed));
        let lacking_workers: Vec<_> = lacking.take(MAX_LACKING).map(str::to_owned).collect();
        let epoch = run.and_then(|run| run.epochs.last()).map(|epoch| epoch.number);
        let setback = run.and_then(|run| run.setback.as_ref());
        let (reason, node) = setback.map(|it| (it.reason.clone(), it.node.clone())).unzip();
        let node = node.flatten();
        let waits = |state, reason: &str| (state, Some(reason.to_owned()));
        let unplaced = |state, reason: &str| {
            waits(
                state,
                &control.cut_links().map_or(reason.to_owned(), |it| format!("{reason}: {it}")),
            )
        };
        let (state, reason) = match (placed, control.translation(entry)) {
            _ if node.is_some() => (ExecutionState::Failed, reason),
            (None, _) if epoch.is_some() => unplaced(
                ExecutionState::Running,
                "it has no placement, so its last epoch goes on as far as it can",
            ),
            (None, _) => unplaced(ExecutionState::NoWorkers, "it waits for a placement"),
            (Some(placed), _) if !lacking_workers.is_empty() => {
                waits(ExecutionState::NoWorkers, &awaited(placed, &lacking_workers))
            }
            (_, Some(Err(refusal))) => waits(ExecutionState::Failed, refusal),
            (_, Some(Ok(plan))) if plan.lowered.lacks_all_sources() => {
                waits(ExecutionState::NoWorkers, "the nodes of all its sources have failed")
            }
            (_, Some(Ok(plan))) if !plan.lowered.awaited.is_empty() => {
                let state = if epoch.is_some() {
                    ExecutionState::Running
                } else {
                    ExecutionState::NoWorkers
                };
                waits(
                    state,
                    &format!(
                        "its windows wait for the sources on {}",
                        listed(plan.lowered.awaited.iter().map(String::as_str))
                    ),
                )
            }
            (_, Some(Ok(_))) if run.is_some_and(Run::is_settled) => (ExecutionState::Running, None),
            _ => (ExecutionState::Deploying, reason),
        };
        Self { state, epoch, reason, node, lacking_workers }
    }
}

fn awaited(placed: &Placed, lacking: &[String]) -> String {
    let sink = placed.solution.plan().map(|plan| plan.scenario.topology.id(plan.jobs[0].sink));
    match lacking {
        [only] if Some(only.as_str()) == sink => {
            format!("it waits for a worker on {}, which holds its sink", quoted(only))
        }
        _ => format!("it waits for workers on {}", listed(lacking.iter().map(String::as_str))),
    }
}

impl ExecutionDetail {
    pub(crate) fn of(entry: &Entry, control: &Control) -> Self {
        let unstarted = Run::default();
        let run = control.runs.get(&entry.id).unwrap_or(&unstarted);
        if let Some(outcome) = &run.outcome {
            return outcome.clone();
        }
        let running = run.epochs.last().and_then(|epoch| epoch.plan.as_ref());
        // While windows wait for a source, the epoch that runs does not know that it is absent.
        let wanted = control.translation(entry).and_then(|it| it.as_ref().ok());
        let plan = wanted.filter(|it| !it.lowered.awaited.is_empty()).or(running).or(wanted);
        let plan = plan.map(|plan| &plan.lowered);
        let feeds = plan.into_iter().flat_map(|plan| &plan.sources);
        let sources: Vec<_> = feeds.map(|feed| SourceFigures::of(feed, run, control)).collect();
        let slowest = match plan.is_some_and(|it| it.awaited.is_empty()) {
            true => held_back::slowest(&sources).and_then(|it| it.watermark_ms),
            false => run.tally.ends().min(),
        };
        let slowest = slowest.filter(|&it| it > 0 && !plan.is_some_and(|it| it.is_unpaced()));
        Self {
            lag_ms: slowest.map(|watermark| control.wall_ms.saturating_sub(watermark)),
            held_back: plan.and_then(|plan| HeldBack::of(plan, &sources, control)),
            repairs: run.repairs.iter().cloned().collect(),
            execution: Execution::of(entry, control),
            results: Results::of(run),
            latency: ResultLatency::of(run, entry),
            sources,
            links: LinkFigures::all(run, plan),
            operators: OperatorFigures::all(run),
            notices: run.tally.notices.iter().cloned().collect(),
            deployments: run.deployments.iter().cloned().collect(),
        }
    }

    /// A run's result rows, the incomplete ones, the rows and the bytes over all links, and the refused rows.
    pub(crate) fn totals(run: &Run) -> [f64; 5] {
        let (results, links) = match &run.outcome {
            Some(outcome) => (outcome.results.clone(), outcome.links.clone()),
            None => (Results::of(run), LinkFigures::all(run, None)),
        };
        let sum =
            |of: fn(&LinkFigures) -> u64| links.iter().fold(0.0, |sum, it| sum + of(it) as f64);
        let Results { rows, incomplete_rows, refused_rows, .. } = results;
        let [link_rows, link_bytes] = [sum(|it| it.rows), sum(|it| it.bytes)];
        [rows as f64, incomplete_rows as f64, link_rows, link_bytes, refused_rows as f64]
    }

    pub(crate) fn into_final(self) -> Self {
        let (state, epoch) = (ExecutionState::Finished, self.execution.epoch);
        let execution = Execution { state, epoch, ..Execution::default() };
        Self { execution, lag_ms: None, held_back: None, ..self }
    }
}
