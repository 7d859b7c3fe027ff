//! What a repair did to a query, as the catalog keeps it and the API shows it.

use serde::{Deserialize, Serialize};
use tributary_engine::{OperatorMove, PlanFile, sharing};
use utoipa::ToSchema;

use super::Placed;

/// How many operators each list of a repair's moves holds.
const MAX_LISTED: usize = 1000;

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

impl Moves {
    /// How a query's placement differs from its earlier plan.
    pub(super) fn since(old: &PlanFile, new: &Placed) -> Option<Self> {
        let moves = &sharing::moves_since(old, new.plan()?)?;
        let one = |it: &OperatorMove| Move {
            step: it.step,
            kind: it.kind.name().to_owned(),
            from: it.from.clone(),
            to: it.to.clone(),
        };
        let [moved, added, removed] = [&moves.moved, &moves.added, &moves.removed]
            .map(|list| list.iter().take(MAX_LISTED).map(one).collect());
        let tributary_engine::Moves { kept_count, rerouted_count, .. } = *moves;
        Some(Self { kept_count, rerouted_count, moved, added, removed })
    }
}
