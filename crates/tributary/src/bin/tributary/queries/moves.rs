//! The report of what `repair` and `place --from` did to a plan.

use serde_json::json;
use tributary::{ExecutionPlan, Moves, OperatorMove, PlaceOptions};
use tributary_model::text::{count, counted, quoted};

use crate::console::Console;
use crate::moves::{MoveFlags, MoveReport, listed};

/// Sums up the moves of all batches, of which `plan` is the end.
pub(crate) fn report(
    batches: &[Moves],
    plan: &ExecutionPlan,
    (flags, options): (&MoveFlags, &PlaceOptions),
    console: &Console,
) -> MoveReport {
    let all =
        |list: fn(&Moves) -> &Vec<OperatorMove>| batches.iter().flat_map(list).collect::<Vec<_>>();
    let (moved, added, removed) = (all(|it| &it.moved), all(|it| &it.added), all(|it| &it.removed));
    let rerouted: usize = batches.iter().map(|batch| batch.rerouted_count).sum();
    let kept = batches.last().map_or(0, |batch| batch.kept_count);
    let moves = json!({
        "moved": moved, "added": added, "removed": removed,
        "kept_count": kept, "rerouted_count": rerouted,
    });
    let mut lines = vec![format!(
        "{} moved, {} came and {} went; {} took another route.",
        counted(moved.len(), "operator"),
        count(added.len()),
        count(removed.len()),
        counted(rerouted, "source"),
    )];
    for list in [moved, added, removed] {
        lines.extend(listed(&list, |it| line(it)));
    }
    let json = json!({"moves": moves, "batch_count": batches.len()});
    let means_ms = || {
        let fresh = plan.workload().place(options)?;
        Ok([plan, &fresh].map(|it| it.metrics().latency_ms.mean))
    };
    flags.compared(MoveReport { text: lines.join("\n"), json }, means_ms, console)
}

fn line(OperatorMove { query_name, step, kind, from, to, .. }: &OperatorMove) -> String {
    let what = match [from, to].map(|node| node.as_deref().map(quoted)) {
        [Some(from), Some(to)] => format!("moved from {from} to {to}"),
        [Some(from), None] => format!("left {from}"),
        [None, to] => format!("came to {}", to.unwrap_or_default()),
    };
    format!("  the {} of {}, step {step}, {what}", kind.name(), quoted(query_name))
}
