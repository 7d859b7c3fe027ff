//! Several policies or strategies on one request, side by side.

use axum::Json;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use tributary_engine::{self as engine, Lineup};
use tributary_model::{NodeId, Violation};
use tributary_render::comparison::{self, Entry};
use utoipa::ToSchema;

use super::App;
use super::extract::Body;
use crate::error::{Result, bad_input};
use crate::service::Coordinator;
use crate::state::{PlacementSnapshot, PlanRequest};
use crate::views::Metrics;

const MAX_ENTRIES: usize = 32;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ComparisonRequest {
    /// Its own strategy does not count.
    request: PlanRequest,
    /// By default every policy, or for a tree the usual strategies.
    #[schema(max_items = 32)]
    strategies: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
struct Comparison {
    entries: Vec<ComparisonEntry>,
}

/// One dry run, under the keys of `tributary compare --json`.
#[derive(Serialize, ToSchema)]
struct ComparisonEntry {
    /// The policy or strategy.
    name: String,
    status: Status,
    /// The id of its placement.
    placement: Option<String>,
    /// The paths in `metrics` on which no valid entry is better, and some are worse.
    best: Vec<&'static str>,
    metrics: Option<Metrics>,
    violations: Vec<Violation>,
    /// Why there is no placement.
    reason: Option<String>,
    /// What else to know.
    notes: Vec<String>,
    /// How long it took to make the placement and judge it.
    seconds: Option<f64>,
}

/// A refused strategy found no valid placement, and a skipped one does not suit the request.
#[derive(PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = ComparisonStatus)]
enum Status {
    Valid,
    BreaksLimits,
    Refused,
    Skipped,
}

/// Makes a dry run under each policy or strategy, all on the same state.
#[utoipa::path(post, path = "/comparisons", request_body = ComparisonRequest,
    responses((status = OK, description = "An entry for each, in order.", body = Comparison)),
)]
pub(super) async fn compare(app: App, Body(asked): Body<ComparisonRequest>) -> Result<Response> {
    app.behind(&app.planners, move |coordinator| run(coordinator, asked).map(Json)).await
}

fn run(coordinator: &Coordinator, asked: ComparisonRequest) -> Result<Comparison> {
    let (state, request) = (coordinator.state(), PlanRequest { strategy: None, ..asked.request });
    let network = state.network()?;
    // Only the kind of problem matters here. A tree's own faults are reported in its entries.
    let problem = match request.query {
        Some(_) => request.compile(network, &state.policies)?.problem,
        None => engine::Problem { workload: network.workload.clone(), sink: Some(NodeId::new(0)) },
    };
    let usual = problem.lineup(Lineup::Quick, &state.policies).into_iter().take(MAX_ENTRIES);
    let names = asked.strategies.unwrap_or_else(|| usual.map(|it| it.name().to_owned()).collect());
    if names.len() > MAX_ENTRIES {
        return Err(bad_input(format!("a comparison has at most {MAX_ENTRIES} strategies")));
    }
    let attempt = |name: &String| {
        let request = PlanRequest { strategy: Some(name.clone()), ..request.clone() };
        ComparisonEntry::of(name, coordinator.dry_run(&state, &request))
    };
    let (mut entries, mut judged): (Vec<_>, Vec<_>) = names.iter().map(attempt).unzip();
    engine::mark(&mut judged);
    let context = state.context()?;
    let missed = engine::missed_aims(&judged, |policy| context.figures_under(&request, policy));
    for ((entry, judged), note) in entries.iter_mut().zip(judged).zip(missed) {
        entry.best = judged.best;
        entry.notes.extend(note);
    }
    Ok(Comparison { entries })
}

impl ComparisonEntry {
    /// Also returns the entry by which the engine marks the best.
    fn of(name: &str, snapshot: Result<PlacementSnapshot>) -> (Self, Entry) {
        let placed = snapshot.as_ref().ok().map(|snapshot| &*snapshot.placed);
        let absent = || Entry::new(name, 0, comparison::Status::Skipped);
        let judged = placed.map_or_else(absent, |it| it.solution.entry(name, false));
        let entry = Self {
            name: name.to_owned(),
            status: match &snapshot {
                Ok(_) if judged.violations.is_empty() => Status::Valid,
                Ok(_) => Status::BreaksLimits,
                Err(problem) if problem.is_refusal() => Status::Refused,
                Err(_) => Status::Skipped,
            },
            placement: snapshot.as_ref().ok().map(|snapshot| snapshot.id.clone()),
            best: Vec::new(),
            metrics: placed.map(Metrics::of),
            violations: judged.violations.clone(),
            reason: snapshot.as_ref().err().map(|problem| problem.with_remedy()),
            notes: placed.map(|placed| placed.warnings.clone()).unwrap_or_default(),
            seconds: placed.map(|placed| placed.seconds),
        };
        (entry, judged)
    }
}
