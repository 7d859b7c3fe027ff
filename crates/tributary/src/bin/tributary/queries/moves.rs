//! The report of what `repair` and `place --from` did to a plan.

use serde_json::json;
use tributary::{ExecutionPlan, Moves, OperatorMove, PlaceOptions};
use tributary_model::text::{count, counted, quoted};

use crate::console::Console;
use crate::moves::{LISTED, MoveFlags, Moves as Report};

/// Sums up the moves of all batches, of which `plan` is the end.
pub(crate) fn report(
    batches: &[Moves],
    plan: &ExecutionPlan,
    (flags, options): (&MoveFlags, &PlaceOptions),
    console: &Console,
) -> Report {
    let all =
        |list: fn(&Moves) -> &Vec<OperatorMove>| batches.iter().flat_map(list).collect::<Vec<_>>();
    let (moved, added, removed) = (all(|it| &it.moved), all(|it| &it.added), all(|it| &it.removed));
    let rerouted: usize = batches.iter().map(|batch| batch.rerouted).sum();
    let kept = batches.last().map_or(0, |batch| batch.kept);
    let json = json!({
        "moves": moved.len(), "moved": moved, "added": added, "removed": removed,
        "kept": kept, "rerouted": rerouted, "batches": batches.len(),
    });
    let mut lines = vec![format!(
        "{} moved, {} came and {} went; {} took another route.",
        counted(moved.len(), "operator"),
        count(added.len()),
        count(removed.len()),
        counted(rerouted, "source"),
    )];
    for list in [moved, added, removed] {
        lines.extend(list.iter().copied().take(LISTED).map(line));
        if let Some(more @ 1..) = list.len().checked_sub(LISTED) {
            lines.push(format!("  and {} more; --json lists all", count(more)));
        }
    }
    let mut report = Report { text: lines.join("\n"), json };
    if flags.compare_fresh {
        console.step("placing afresh, to compare");
        let fresh = plan.workload().place(options);
        let means = fresh.map(|fresh| [plan, &fresh].map(|it| it.metrics().latency_ms.mean));
        report.add_fresh(means, console);
    }
    report
}

fn line(OperatorMove { query, step, kind, from, to, .. }: &OperatorMove) -> String {
    let what = match [from, to].map(|node| node.as_deref().map(quoted)) {
        [Some(from), Some(to)] => format!("moved from {from} to {to}"),
        [Some(from), None] => format!("left {from}"),
        [None, to] => format!("came to {}", to.unwrap_or_default()),
    };
    format!("  the {} of {}, step {step}, {what}", kind.name(), quoted(query))
}
