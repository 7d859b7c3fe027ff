//! A query's execution, as the API shows it, `run` reads it, and the catalog keeps it at its end.

// A field's comment is its description in the API, where most names speak for themselves.
#![allow(missing_docs)]

mod figures;
mod held_back;
mod results;
mod stuck;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_model::wording::{listed, quoted};
use utoipa::ToSchema;

use self::figures::LinkFigures;
pub(super) use self::figures::OperatorFigures;
pub use self::figures::{SourceFigures, SourceState};
use self::held_back::HeldBack;
pub use self::results::ResultRow;
use self::results::{ResultLatency, Results};
use crate::control::{Control, Run};
use crate::state::{Entry, FIRST_GROUP, PLAN_ONLY, Placed};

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
    /// Why it writes nothing, if it should and does not.
    #[serde(default)]
    pub stuck: Option<String>,
    pub results: Results,
    pub latency: ResultLatency,
    /// How far the lowest watermark of its live or paced sources is behind the clock.
    #[serde(default)]
    pub lag_ms: Option<u64>,
    /// What keeps its next windows from closing, if anything does.
    #[serde(default)]
    pub held_back: Option<HeldBack>,
    /// As the query's. Its `links` and `repairs` are then those of the whole group, and so are the counts of what it shares.
    #[serde(default)]
    pub group: Option<u64>,
    /// Whether its results come of windows. Only those can say which sources they miss.
    #[serde(default)]
    pub has_windows: bool,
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

/// Something that has happened to a node or a link of the query.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Repair {
    /// In milliseconds since 1970.
    pub at_ms: u64,
    pub node: String,
    pub cause: String,
    /// Null in what an earlier release has stored.
    #[serde(default)]
    pub kind: Option<RepairKind>,
    /// Whether the query has yet to run on a plan that takes it in.
    #[serde(default)]
    pub is_open: bool,
    /// From `at_ms` until such a plan ran. Null if none was needed.
    #[serde(default)]
    pub took_ms: Option<u64>,
}

/// Later releases may add kinds.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RepairKind {
    NodeLost,
    NodeBack,
    Restart,
    LinkCut,
    LinkBack,
    NoRoute,
    Overload,
}

/// Something that a worker has to say, as about a malformed row.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Notice {
    /// From 1, in the order in which they came.
    pub number: u64,
    /// When it came, in milliseconds since 1970.
    #[serde(default)]
    pub at_ms: Option<u64>,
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
        let lacking = entry.runnable().into_iter().flat_map(|placed| control.lacking(placed));
        let lacking_workers: Vec<_> = lacking.take(MAX_LACKING).map(str::to_owned).collect();
        let epoch = run.and_then(|run| run.epochs.last()).map(|epoch| epoch.number);
        let group = entry.group.and_then(|id| control.runs.get(&id));
        let setback = run.into_iter().chain(group).find_map(|run| run.setback.as_ref());
        let is_settled =
            |run: &Run| run.is_settled() && group.is_none_or(|it| it.is_settled() && run.reads(it));
        let of_group =
            entry.group.and_then(|id| control.group_plans.get(&id)).map(|it| &it.deployable);
        let (reason, node) = setback.map(|it| (it.reason.clone(), it.node.clone())).unzip();
        let node = node.flatten();
        let waits = |state, reason: &str| (state, Some(reason.to_owned()));
        let unplaced = |state, reason: &str| {
            waits(
                state,
                &control.cut_links().map_or(reason.to_owned(), |it| format!("{reason}: {it}")),
            )
        };
        let (state, reason) =
            match (placed, of_group.filter(|it| it.is_err()).or(control.translation(entry))) {
                _ if node.is_some() => (ExecutionState::Failed, reason),
                (Some(placed), _) if placed.network.is_plan_only => match epoch {
                    Some(_) => waits(
                        ExecutionState::Running,
                        &format!("{PLAN_ONLY}; its last epoch goes on as far as it can"),
                    ),
                    None => waits(ExecutionState::NoWorkers, PLAN_ONLY),
                },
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
                (_, Some(Ok(_))) if run.is_some_and(is_settled) => (ExecutionState::Running, None),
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
        let feeds =
            plan.into_iter().flat_map(|plan| plan.sources.iter().map(move |feed| (feed, plan)));
        let sources: Vec<_> =
            feeds.map(|(feed, plan)| SourceFigures::of(feed, plan, run, control)).collect();
        let group = control.group_of(run);
        let of_group = group.and_then(|it| Some(&it.epochs.last()?.plan.as_ref()?.lowered));
        let slowest = match plan.is_some_and(|it| it.awaited.is_empty()) {
            true => held_back::slowest(&sources).and_then(|it| it.watermark_ms),
            false => run.tally.ends().min(),
        };
        let slowest = slowest.filter(|&it| it > 0 && !plan.is_some_and(|it| it.is_unpaced()));
        let (execution, held_back) = (
            Execution::of(entry, control),
            plan.and_then(|plan| HeldBack::of(plan, &sources, control)),
        );
        let (mut links, mut operators) = (
            LinkFigures::all(group.unwrap_or(run), of_group.or(plan)),
            control.operator_figures(run),
        );
        // The last rates of a worker that is gone say nothing about now, and what is sent to it does not arrive.
        let is_gone = |node: &String| control.roster.live(node).is_none();
        for link in links.iter_mut().filter(|it| is_gone(&it.from) || is_gone(&it.to)) {
            (link.rate, link.bytes_per_s) = (None, None);
        }
        for operator in operators.iter_mut().filter(|it| is_gone(&it.node)) {
            (operator.rate_in, operator.rate_out) = (None, None);
        }
        Self {
            stuck: stuck::why(&execution, (held_back.as_ref(), &sources), run),
            lag_ms: slowest.map(|watermark| control.wall_ms.saturating_sub(watermark)),
            held_back,
            has_windows: plan.is_some_and(|it| !it.windows.is_empty()),
            group: group.map(|it| it.id().query - FIRST_GROUP),
            repairs: group.unwrap_or(run).repairs.iter().cloned().collect(),
            execution,
            results: Results::of(run),
            latency: ResultLatency::of(run, entry),
            sources,
            links,
            operators,
            notices: run.tally.notices.iter().cloned().collect(),
            deployments: run.deployments.iter().cloned().collect(),
        }
    }

    pub(crate) fn into_final(self) -> Self {
        let (state, epoch) = (ExecutionState::Finished, self.execution.epoch);
        let execution = Execution { state, epoch, ..Execution::default() };
        Self { execution, stuck: None, lag_ms: None, held_back: None, ..self }
    }
}

impl Control {
    /// The run that computes a member's results.
    fn group_of(&self, run: &Run) -> Option<&Run> {
        self.runs.get(&run.member.as_ref()?.group)
    }

    /// Over all runs: the result rows, the incomplete ones, the refused ones, and the rows and the bytes over all links.
    pub(crate) fn totals(&self) -> [f64; 5] {
        let (mut results, mut traffic) = ([0.0; 3], BTreeMap::<u64, [f64; 2]>::new());
        for (&id, run) in &self.runs {
            let outcome = run.outcome.as_ref();
            let own = outcome.map_or_else(
                || run.tally.results(),
                |ExecutionDetail { results: it, .. }| {
                    [it.rows, it.incomplete_rows, it.refused_rows]
                },
            );
            results.iter_mut().zip(own).for_each(|(sum, more)| *sum += more as f64);
            let links = outcome.map_or_else(|| LinkFigures::all(run, None), |it| it.links.clone());
            let sent = links.iter().fold([0.0; 2], |[rows, bytes], it| {
                [rows + it.rows as f64, bytes + it.bytes as f64]
            });
            // Each member that has finished has its group's traffic until then.
            let known = traffic
                .entry(outcome.and_then(|it| it.group).map_or(id, |it| FIRST_GROUP + it))
                .or_default();
            *known = [known[0].max(sent[0]), known[1].max(sent[1])];
        }
        let [rows, bytes] = [0, 1].map(|at| traffic.values().fold(0.0, |sum, it| sum + it[at]));
        [results[0], results[1], results[2], rows, bytes]
    }
}
