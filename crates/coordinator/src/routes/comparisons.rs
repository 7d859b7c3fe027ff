//! Several policies or strategies on one request, side by side.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use tributary_engine::Strategy;
use tributary_formats::Measure;
use tributary_model::{Columns, PlanMetrics};
use utoipa::ToSchema;

use super::App;
use super::extract::Body;
use crate::placed::Sight;
use crate::problem::{Code, Result, bad_input};
use crate::request::PlanRequest;
use crate::service::Coordinator;
use crate::state;
use crate::views::{Metrics, Violation};

const MAX_ENTRIES: usize = 32;

type Figure = (&'static str, fn(&Metrics) -> f64);
const TREE_FIGURES: [Figure; 3] = [
    ("latency_ms.mean", |it| it.latency_ms.mean),
    ("latency_ms.p90", |it| it.latency_ms.p90),
    ("latency_ms.max", |it| it.latency_ms.max),
];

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
    #[serde(skip)]
    plan_metrics: Option<PlanMetrics>,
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
pub(super) async fn compare(
    State(app): State<App>,
    Body(asked): Body<ComparisonRequest>,
) -> Result<Response> {
    app.behind(&app.planners, move |coordinator| run(coordinator, asked).map(Json)).await
}

fn run(coordinator: &Coordinator, asked: ComparisonRequest) -> Result<Comparison> {
    let (state, request) = (coordinator.state(), PlanRequest { strategy: None, ..asked.request });
    if request.query.is_some() {
        request.compile(state.network()?, &state.policies)?;
    }
    let usual = usual(&state, &request)?;
    let names = asked.strategies.unwrap_or(usual);
    if names.len() > MAX_ENTRIES {
        return Err(bad_input(format!("a comparison has at most {MAX_ENTRIES} strategies")));
    }
    let entry = |name: String| {
        let request = PlanRequest { strategy: Some(name.clone()), ..request.clone() };
        ComparisonEntry::of(name, coordinator.dry_run(&state, &request))
    };
    let mut entries: Vec<_> = names.into_iter().map(entry).collect();
    mark_best(&mut entries);
    Ok(Comparison { entries })
}

fn usual(state: &state::State, request: &PlanRequest) -> Result<Vec<String>> {
    use Strategy::{Direct, Leach, Mst, Nemo, NemoSgd, Wedge};
    let has_links = Columns::of(&state.network()?.live.topology).space.graph.is_some();
    let policies = state.policies.policies().iter().take(MAX_ENTRIES);
    Ok(match (&request.query, has_links) {
        (Some(_), _) => policies.map(|policy| policy.name().to_owned()).collect(),
        (None, true) => [Wedge, NemoSgd, Direct].map(|it| it.to_string()).into(),
        (None, false) => [Wedge, NemoSgd, Nemo, Leach, Mst, Direct].map(|it| it.to_string()).into(),
    })
}

impl ComparisonEntry {
    fn of(name: String, sight: Result<Sight>) -> Self {
        let placed = sight.as_ref().ok().map(|sight| &*sight.placed);
        let violations = placed.map(Violation::all).unwrap_or_default();
        Self {
            name,
            status: match &sight {
                Ok(_) if violations.is_empty() => Status::Valid,
                Ok(_) => Status::BreaksLimits,
                Err(problem) if problem.code == Code::NoPlacement => Status::Refused,
                Err(_) => Status::Skipped,
            },
            placement: sight.as_ref().ok().map(|sight| sight.id.clone()),
            best: Vec::new(),
            metrics: placed.map(Metrics::of),
            violations,
            reason: sight.as_ref().err().map(|problem| problem.with_remedy()),
            notes: placed.map(|placed| placed.warnings.clone()).unwrap_or_default(),
            seconds: placed.map(|placed| placed.seconds),
            plan_metrics: placed.and_then(|placed| Some(placed.plan()?.metrics().clone())),
        }
    }
}

fn mark_best(entries: &mut [ComparisonEntry]) {
    let mut valid: Vec<_> =
        entries.iter_mut().filter(|entry| entry.status == Status::Valid).collect();
    let plans: Vec<_> = valid.iter().filter_map(|entry| entry.plan_metrics.clone()).collect();
    valid.iter_mut().zip(&plans).for_each(|(entry, own)| entry.best = Measure::won_by(own, &plans));
    for (key, figure) in TREE_FIGURES.into_iter().filter(|_| plans.is_empty()) {
        let values: Vec<f64> = valid.iter().flat_map(|it| &it.metrics).map(figure).collect();
        let bar = values.iter().copied().fold(f64::INFINITY, f64::min) * (1.0 + 1e-9);
        if values.iter().any(|&value| value > bar) {
            let best = valid.iter_mut().zip(values).filter(|(_, value)| *value <= bar);
            best.for_each(|(entry, _)| entry.best.push(key));
        }
    }
}
