//! What `repair` and `place --from` share: the flags about moves, and the report of them.

use clap::Args;
use serde_json::{Value, json};
use tributary::{Move, PlaceError, PlaceOptions, Placement, Repair, Topology, place};
use tributary_model::text::{count, counted};

use crate::console::Console;
use crate::flags::set;
use crate::summary::{and_more, milliseconds};

/// The summary lists this many nodes of each kind; `--json` lists all.
const LISTED: usize = 20;

#[derive(Args)]
#[command(next_help_heading = "Moving nodes")]
pub(crate) struct MoveFlags {
    /// Give at most this many nodes another parent, or operators another node, or refuse
    #[arg(long, value_name = "N")]
    max_moves: Option<usize>,

    /// Move a node by choice only if it saves this much [default: 0.2% of the mean direct latency]
    #[arg(long, value_name = "MS", allow_negative_numbers = true)]
    min_gain: Option<f64>,

    /// Also place afresh, and say how far the result is from that
    #[arg(long)]
    compare_fresh: bool,
}

/// The report, for people and for programs.
pub(crate) struct MoveReport {
    pub(crate) text: String,
    pub(crate) json: Value,
}

impl MoveFlags {
    pub(crate) fn are_given(&self) -> bool {
        self.max_moves.is_some() || self.min_gain.is_some() || self.compare_fresh
    }

    /// An operator moves only when it must.
    pub(crate) fn unused_by_queries(&self) -> Option<&'static str> {
        self.min_gain.map(|_| "--min-gain")
    }

    pub(crate) fn over(&self, options: PlaceOptions) -> PlaceOptions {
        set(
            set(options, self.max_moves, PlaceOptions::max_moves),
            self.min_gain,
            PlaceOptions::min_gain_ms,
        )
    }

    pub(crate) fn report(
        &self,
        repair: &Repair,
        (topology, placement): (&Topology, &Placement),
        options: &PlaceOptions,
        console: &Console,
    ) -> MoveReport {
        repair.warnings.iter().for_each(|warning| console.say("warning", warning));
        let Repair { moved, joined, left, .. } = repair;
        let moves = json!({"moved": moved, "joined": joined, "left": left});
        let mut lines = vec![format!(
            "{} moved, {} joined the tree, and {} left it.",
            counted(moved.len(), "node"),
            count(joined.len()),
            count(left.len())
        )];
        lines.extend([moved, joined, left].into_iter().flat_map(|list| listed(list, line)));
        let json = json!({"moves": moves, "warnings": repair.warnings});
        let means_ms = || {
            let fresh = place(topology, placement.tree().sink(), options)?;
            Ok([placement, &fresh].map(|it| it.metrics().latency_ms.mean))
        };
        self.compared(MoveReport { text: lines.join("\n"), json }, means_ms, console)
    }

    /// If asked to, adds how the mean latency compares with a fresh placement's, which comes second.
    pub(crate) fn compared(
        &self,
        mut report: MoveReport,
        means_ms: impl FnOnce() -> Result<[f64; 2], PlaceError>,
        console: &Console,
    ) -> MoveReport {
        if !self.compare_fresh {
            return report;
        }
        console.step("placing afresh, to compare");
        match means_ms() {
            Ok([ours, fresh]) => {
                let gap = if ours == fresh { 0.0 } else { ours / fresh - 1.0 };
                report.json["fresh"] = json!({"mean_ms": fresh, "relative_gap": gap});
                report.text += &format!(
                    "\nThe mean latency is {:+.2}% from a fresh placement's {} ms.",
                    (1e4 * gap).round() / 100.0 + 0.0,
                    milliseconds(fresh)
                );
            }
            Err(error) => console
                .say("warning", &format!("there is no fresh placement to compare with: {error}")),
        }
        report
    }
}

/// A line for each of the first few, and one for the rest.
pub(crate) fn listed<T>(list: &[T], line: impl Fn(&T) -> String) -> impl Iterator<Item = String> {
    list.iter().take(LISTED).map(line).chain(and_more(list.len(), LISTED))
}

fn line(Move { node, from, to, .. }: &Move) -> String {
    let names =
        |ids: &[String]| ids.iter().map(|id| format!("{id:?}")).collect::<Vec<_>>().join(" and ");
    match (&from[..], &to[..]) {
        ([], _) => format!("  {node:?} joined, and sends to {}", names(to)),
        (_, []) => format!("  {node:?} left"),
        _ => format!("  {node:?} moved from {} to {}", names(from), names(to)),
    }
}
