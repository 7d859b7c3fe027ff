//! Submitted queries, and what a change did to them.

use serde::Serialize;
use tributary_engine::policies;
use tributary_model::message;
use tributary_protocol::OnMissing;
use utoipa::ToSchema;

use super::Metrics;
use crate::control::{Control, Execution};
use crate::error::ApiError;
use crate::requirements::with_requirements;
use crate::state::{Better, Entry, FIRST_GROUP, Moves, OnMissingName, PlanRequest, State};

with_requirements! {
    /// The objective and the rules that a request named.
    #[derive(Default, Serialize, ToSchema)]
    struct Requirements {}
}

/// A submitted query.
#[derive(Serialize, ToSchema)]
pub(crate) struct Query {
    /// It is never given again.
    pub(crate) id: u64,
    name: String,
    query: String,
    strategy: String,
    #[schema(value_type = OnMissingName)]
    on_missing: OnMissing,
    requirements: Requirements,
    /// All that it was submitted with.
    request: PlanRequest,
    /// The first 20 nodes of its sources that have failed. Its results lack their rows.
    failed_sources: Vec<String>,
    state: QueryState,
    /// Why it waits.
    error: Option<ApiError>,
    /// The id of its placement, while it runs.
    placement: Option<String>,
    metrics: Option<Metrics>,
    /// What its last repair did.
    moves: Option<Moves>,
    /// What a fresh placement would gain. It is null if nothing, and for a moment after a change.
    better: Option<Better>,
    /// Queries with the same number share operators, and one reservation. Null if it runs alone.
    group: Option<u64>,
    execution: Execution,
}

/// Whether a query holds a placement. Later releases may add states.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
enum QueryState {
    Running,
    Waiting,
}

/// What a write to the topology did.
#[derive(Serialize, ToSchema)]
pub(crate) struct Changed {
    pub(crate) topology_revision: u64,
    /// The queries that were repaired, have to wait now, or resumed.
    pub(crate) queries: Vec<Query>,
    /// The ids of those that are known by now to have a `better` placement.
    pub(crate) improvable: Vec<u64>,
    pub(crate) warnings: Vec<String>,
    pub(crate) seconds: f64,
}

impl Query {
    pub(crate) fn of(entry: &Entry, state: &State, control: &Control) -> Self {
        let (request, placed) = (&entry.request, entry.standing.as_ref().ok());
        let strategy = placed.map(|placed| &placed.strategy).or(request.strategy.as_ref());
        Self {
            id: entry.id,
            name: request.name.clone().unwrap_or_default(),
            query: request.query.clone().unwrap_or_default(),
            strategy: strategy.map_or(policies::usual_policy().name(), String::as_str).to_owned(),
            on_missing: request.on_missing.unwrap_or_default(),
            requirements: Requirements::default().requiring(request.requirements()),
            request: request.clone(),
            failed_sources: placed
                .iter()
                .flat_map(|it| it.failed_sources())
                .take(20)
                .map(str::to_owned)
                .collect(),
            state: if placed.is_some() { QueryState::Running } else { QueryState::Waiting },
            error: entry.standing.as_ref().err().map(|it| with_cause(it.clone(), control)),
            placement: entry.placement_id(),
            metrics: placed
                .zip(state.log.as_ref())
                .map(|(placed, log)| Metrics::within(placed, log.size)),
            moves: entry.moves.clone(),
            better: placed.and_then(|placed| placed.review.at(state.topology_revision)?),
            group: entry.group.map(|id| id - FIRST_GROUP),
            execution: Execution::of(entry, control),
        }
    }
}

/// The planner sees only that a link is gone, and would advise adding one.
fn with_cause(mut error: ApiError, control: &Control) -> ApiError {
    if let Some((cause, refusal)) = control.cut_links().zip(error.refusal.as_mut()) {
        error.message = message!("no plan is left, because {cause}");
        refusal.remedy = message!("Mend that connection, and the query goes on by itself.");
    }
    error
}
