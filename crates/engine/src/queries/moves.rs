//! What a repair did to a plan.

use std::collections::BTreeMap;

use serde::Serialize;
use tributary_governor::{Instance, PlanChanges};
use tributary_model::{Columns, Ids, OperatorKind};

use super::Workload;

/// How a repaired plan differs from the one before, in the operators that take a slot.
///
/// The operators of a query that the plan no longer has are not listed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Moves {
    /// How many operators are where they were.
    pub kept_count: usize,
    /// Those that have left their node, and whose step has a new instance elsewhere.
    pub moved: Vec<OperatorMove>,
    /// The other new ones.
    pub added: Vec<OperatorMove>,
    /// The other ones that are gone.
    pub removed: Vec<OperatorMove>,
    /// How many sources have a stream that crosses other nodes than before.
    pub rerouted_count: usize,
}

/// An operator that came, went or moved.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OperatorMove {
    /// The name of the first query that it serves.
    pub query_name: String,
    /// Its step in that query.
    pub step: usize,
    /// What it does.
    pub kind: OperatorKind,
    /// The id of its node before.
    pub from: Option<String>,
    /// The id of its node now.
    pub to: Option<String>,
}

impl Moves {
    /// `old_ids` names the nodes of the plan before.
    pub(crate) fn of(changes: PlanChanges, old_ids: &Ids, workload: &Workload) -> Self {
        let sides =
            [(changes.removed, old_ids), (changes.added, &Columns::of(workload.topology()).ids)];
        let mut by_step: BTreeMap<_, [Vec<&str>; 2]> = BTreeMap::new();
        for (side, (instances, ids)) in sides.into_iter().enumerate() {
            for Instance { job, step, kind, node } in instances {
                by_step.entry((job, step, kind)).or_default()[side].push(ids.get(node.index()));
            }
        }
        let mut moves =
            Self { kept_count: changes.kept, rerouted_count: changes.rerouted, ..Self::default() };
        for ((job, step, kind), [before, now]) in by_step {
            for at in 0..before.len().max(now.len()) {
                let [from, to] = [&before, &now].map(|ids| ids.get(at).map(|&id| id.to_owned()));
                let list = match (&from, &to) {
                    (None, _) => &mut moves.added,
                    (_, None) => &mut moves.removed,
                    _ => &mut moves.moved,
                };
                let query_name = workload.jobs[job as usize].name.clone();
                list.push(OperatorMove { query_name, step: step as usize, kind, from, to });
            }
        }
        moves
    }
}
