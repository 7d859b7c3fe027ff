//! Several policies or strategies on one request, side by side.

use std::time::Instant;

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
use crate::placed::{Outcome, Sight};
use crate::problem::{Problem, Result, bad_input};
use crate::request::PlanRequest;
use crate::service::Coordinator;
use crate::state;
use crate::views::Metrics;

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

/// One dry run.
#[derive(Serialize, ToSchema)]
struct ComparisonEntry {
    strategy: String,
    /// The id of its placement.
    placement: Option<String>,
    seconds: f64,
    valid: bool,
    metrics: Option<Metrics>,
    /// The paths in `metrics` on which no valid entry is better, and some are worse.
    best: Vec<&'static str>,
    error: Option<Problem>,
    #[serde(skip)]
    plan_metrics: Option<PlanMetrics>,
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
        let (started, strategy) = (Instant::now(), Some(name.clone()));
        let sight = coordinator.dry_run(&state, &PlanRequest { strategy, ..request.clone() });
        ComparisonEntry::of(name, sight, started.elapsed().as_secs_f64())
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
    fn of(strategy: String, sight: Result<Sight>, seconds: f64) -> Self {
        let placed = sight.as_ref().ok().map(|sight| &sight.placed);
        Self {
            strategy,
            placement: sight.as_ref().ok().map(|sight| sight.id.clone()),
            seconds,
            valid: placed.is_some_and(|placed| match &placed.outcome {
                Outcome::Query(plan) => plan.report().is_valid(),
                Outcome::Tree(judged) => judged.report.is_valid(),
            }),
            metrics: placed.map(|placed| Metrics::of(placed)),
            best: Vec::new(),
            plan_metrics: placed.and_then(|placed| Some(placed.plan()?.metrics().clone())),
            error: sight.err(),
        }
    }
}

fn mark_best(entries: &mut [ComparisonEntry]) {
    let mut valid: Vec<_> = entries.iter_mut().filter(|entry| entry.valid).collect();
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
