//! Whether a query is stuck, and why, in one sentence.

use tributary_model::wording::{counted, quoted};

use super::{Execution, ExecutionState, HeldBack, SourceFigures, SourceState};
use crate::control::Run;

/// Some source is always the slowest. One that is so far behind the fastest is in trouble.
const FAR_BEHIND_MS: u64 = 10_000;

/// The causes in the order of a row's way, backwards: the deployment, the sink, the links and the sources.
pub(super) fn why(
    execution: &Execution,
    (held_back, sources): (Option<&HeldBack>, &[SourceFigures]),
    run: &Run,
) -> Option<String> {
    match (execution.state, &execution.reason, &execution.node) {
        (_, Some(reason), Some(node)) => {
            Some(format!("it has failed on {}: {reason}", quoted(node)))
        }
        (_, Some(reason), None) => Some(reason.clone()),
        (ExecutionState::Running, ..) => {
            let outage = run.sink().and_then(|sink| sink.outage.as_ref());
            let outage = outage.map(|it| format!("its sink cannot write to {it}"));
            outage.or_else(|| held(held_back?, sources)).or_else(|| unread(sources))
        }
        _ => None,
    }
}

fn held(HeldBack { source, reason, .. }: &HeldBack, sources: &[SourceFigures]) -> Option<String> {
    let Some(name) = source else { return Some(reason.clone()) };
    let slowest = sources.iter().find(|it| it.name == *name)?;
    let open = sources.iter().filter(|it| it.state != SourceState::Ended);
    let behind_ms =
        open.filter_map(|it| it.watermark_ms).max()?.saturating_sub(slowest.watermark_ms?);
    (behind_ms >= FAR_BEHIND_MS)
        .then(|| format!("its windows wait for the source {}: {reason}", quoted(name)))
}

/// No source has a row that counts.
fn unread(sources: &[SourceFigures]) -> Option<String> {
    let is_useless = |it: &SourceFigures| {
        let has_stalled = it.reason.is_some() && it.rate.is_none_or(|rate| rate == 0.0);
        it.state != SourceState::Pending
            && (has_stalled || it.rows <= it.late + it.untimed + it.future && it.rate.is_some())
    };
    let first = sources
        .iter()
        .find(|it| it.state != SourceState::Absent)
        .filter(|_| sources.iter().all(is_useless))?;
    let cause = match (&first.reason, first.malformed, first.rows) {
        (Some(reason), ..) => reason.clone(),
        (None, 0, 0) => "nothing has arrived yet".to_owned(),
        (None, malformed, 0) => {
            format!("{} did not fit the schema", counted(malformed as usize, "row"))
        }
        (None, _, rows) => format!(
            "the timestamps of its {} are late, missing or too far ahead",
            counted(rows as usize, "row")
        ),
    };
    Some(format!("no source has rows for it; on {}: {cause}", quoted(&first.name)))
}
