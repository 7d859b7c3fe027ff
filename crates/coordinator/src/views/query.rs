//! Submitted queries, and what a change did to them.

use serde::{Deserialize, Serialize};
use tributary_engine::{OperatorMove, internal};
use utoipa::ToSchema;

use super::{Execution, Metrics};
use crate::control::Control;
use crate::problem::Problem;
use crate::state::Entry;

/// How many operators each list of a repair's moves holds.
const MAX_LISTED: usize = 1000;

/// A submitted query.
#[derive(Serialize, ToSchema)]
pub(crate) struct Query {
    /// It is never given again.
    pub(crate) id: u64,
    name: String,
    query: String,
    strategy: String,
    state: QueryState,
    /// Why it waits.
    error: Option<Problem>,
    /// The id of its placement, while it runs.
    placement: Option<String>,
    metrics: Option<Metrics>,
    /// What its last repair did.
    moves: Option<Moves>,
    execution: Execution,
}

/// Whether a query holds a placement. Later releases may add states.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
enum QueryState {
    Running,
    Waiting,
}

/// What a repair did to the operators that take a slot. Each list has at most 1,000.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub(crate) struct Moves {
    kept_count: usize,
    /// Sources whose stream crosses other nodes than before.
    rerouted_count: usize,
    moved: Vec<Move>,
    added: Vec<Move>,
    removed: Vec<Move>,
}

/// An operator that came, went or moved.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
struct Move {
    step: usize,
    kind: String,
    from: Option<String>,
    to: Option<String>,
}

/// What a write to the topology did.
#[derive(Serialize, ToSchema)]
pub(crate) struct Changed {
    pub(crate) topology_revision: u64,
    /// The queries that were repaired, have to wait now, or resumed.
    pub(crate) queries: Vec<Query>,
    pub(crate) warnings: Vec<String>,
    pub(crate) seconds: f64,
}

impl Query {
    pub(crate) fn of(entry: &Entry, control: &Control) -> Self {
        let (request, placed) = (&entry.request, entry.standing.as_ref().ok());
        let strategy = placed.map(|placed| &placed.strategy).or(request.strategy.as_ref());
        Self {
            id: entry.id,
            name: request.name.clone().unwrap_or_default(),
            query: request.query.clone().unwrap_or_default(),
            strategy: strategy.map_or(internal::usual_policy().name(), String::as_str).to_owned(),
            state: if placed.is_some() { QueryState::Running } else { QueryState::Waiting },
            error: entry.standing.as_ref().err().cloned(),
            placement: entry.placement_id(),
            metrics: placed.map(|placed| Metrics::of(placed)),
            moves: entry.moves.clone(),
            execution: Execution::of(entry, control),
        }
    }
}

impl Moves {
    pub(crate) fn of(moves: &tributary_engine::Moves) -> Self {
        let one = |it: &OperatorMove| Move {
            step: it.step,
            kind: it.kind.name().to_owned(),
            from: it.from.clone(),
            to: it.to.clone(),
        };
        let [moved, added, removed] = [&moves.moved, &moves.added, &moves.removed]
            .map(|list| list.iter().take(MAX_LISTED).map(one).collect());
        Self {
            kept_count: moves.kept_count,
            rerouted_count: moves.rerouted_count,
            moved,
            added,
            removed,
        }
    }
}
