//! What `repair` and `place --from` share: the flags about moves, and the report of them.

use clap::Args;
use serde_json::{Value, json};
use tributary::{Move, Moves, OperatorMove, PlaceOptions, Repair};
use tributary_engine::{Moved, Problem, Solution};
use tributary_model::wording::{count, counted, quoted};

use crate::console::Console;
use crate::flags::set;
use crate::summary::{and_more, milliseconds};

/// The summary lists this many nodes of each kind; `--json` lists all.
const LISTED: usize = 20;
/// Up to so many nodes and links, a repair looks whether a fresh placement is faster by this share.
const MOST_COMPARED: usize = 200_000;
const MUCH_BETTER: f64 = 0.05;

#[derive(Args)]
#[command(next_help_heading = "Moving nodes")]
pub(crate) struct MoveFlags {
    /// Give at most this many nodes another parent, or operators another node, or refuse
    #[arg(long, value_name = "N")]
    max_moves: Option<usize>,

    /// Move by choice only to save this much [default: 0.2% of the mean direct latency; never for queries, on links or under rules]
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

    pub(crate) fn over(&self, options: PlaceOptions) -> PlaceOptions {
        set(
            set(options, self.max_moves, PlaceOptions::max_moves),
            self.min_gain,
            PlaceOptions::min_gain_ms,
        )
    }

    /// Sums up the moves of all batches, of which `solution` is the end. If asked to, it adds how
    /// the mean latency compares with a fresh placement's. If the network `may_have_gained`, it says so where that is much lower.
    pub(crate) fn report(
        &self,
        batches: &[Moved],
        solution: &Solution,
        (options, may_have_gained): (&PlaceOptions, bool),
        console: &Console,
    ) -> MoveReport {
        let mut report = match batches {
            [Moved::Nodes(repair)] => of_nodes(repair),
            _ => of_operators(batches),
        };
        let topology = solution.workload().topology();
        let size = topology.node_count() + topology.links().map_or(0, |links| links.len());
        let may_fall_behind = solution.may_fall_behind(options);
        if !(self.compare_fresh || may_have_gained && size <= MOST_COMPARED && may_fall_behind) {
            return report;
        }
        console.step("placing afresh, to compare");
        let sink =
            if let Solution::Tree(it) = solution { Some(it.output().tree.sink()) } else { None };
        let fresh = Problem { workload: solution.workload().clone(), sink }.place(options);
        match fresh.map(|fresh| [solution, &fresh].map(|it| it.figures().latency_ms().mean)) {
            Ok([ours_ms, fresh_ms]) => {
                if may_fall_behind {
                    report.offer_better(ours_ms, fresh_ms);
                }
                if self.compare_fresh {
                    report.compare(ours_ms, fresh_ms);
                }
            }
            Err(_) if !self.compare_fresh => {}
            Err(error) => console
                .say("warning", &format!("there is no fresh placement to compare with: {error}")),
        }
        report
    }
}

impl MoveReport {
    /// Says so if a fresh placement is much faster.
    fn offer_better(&mut self, ours_ms: f64, fresh_ms: f64) {
        let gain_ms = ours_ms - fresh_ms;
        if gain_ms >= (MUCH_BETTER * ours_ms).max(0.001) {
            self.json["better"] = json!({"mean_ms": fresh_ms, "gain_ms": gain_ms});
            let (mean, gain) = (milliseconds(fresh_ms), milliseconds(gain_ms));
            self.text += &format!(
                "\nA mean latency of {mean} ms is possible now, which is {gain} ms less. --min-gain below that moves there."
            );
        }
    }

    fn compare(&mut self, ours_ms: f64, fresh_ms: f64) {
        let gap = if ours_ms == fresh_ms { 0.0 } else { ours_ms / fresh_ms - 1.0 };
        self.json["fresh"] = json!({"mean_ms": fresh_ms, "relative_gap": gap});
        self.text += &format!(
            "\nThe mean latency is {:+.2}% from a fresh placement's {} ms.",
            (1e4 * gap).round() / 100.0 + 0.0,
            milliseconds(fresh_ms)
        );
    }
}

fn of_nodes(Repair { moved, joined, left, .. }: &Repair) -> MoveReport {
    let mut lines = vec![format!(
        "{} moved, {} joined the tree, and {} left it.",
        counted(moved.len(), "node"),
        count(joined.len()),
        count(left.len())
    )];
    lines.extend([moved, joined, left].into_iter().flat_map(|list| listed(list, node_line)));
    MoveReport {
        text: lines.join("\n"),
        json: json!({"moves": {"moved": moved, "joined": joined, "left": left}}),
    }
}

fn of_operators(batches: &[Moved]) -> MoveReport {
    let batches: Vec<&Moves> = batches
        .iter()
        .filter_map(|it| if let Moved::Operators(it) = it { Some(it) } else { None })
        .collect();
    let all = |list: fn(&Moves) -> &Vec<OperatorMove>| {
        batches.iter().copied().flat_map(list).collect::<Vec<_>>()
    };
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
        lines.extend(listed(&list, |it| operator_line(it)));
    }
    let json = json!({"moves": moves, "batch_count": batches.len()});
    MoveReport { text: lines.join("\n"), json }
}

/// A line for each of the first few, and one for the rest.
fn listed<T>(list: &[T], line: impl Fn(&T) -> String) -> impl Iterator<Item = String> {
    list.iter().take(LISTED).map(line).chain(and_more(list.len(), LISTED))
}

fn node_line(Move { node, from, to, .. }: &Move) -> String {
    let names =
        |ids: &[String]| ids.iter().map(|id| format!("{id:?}")).collect::<Vec<_>>().join(" and ");
    match (&from[..], &to[..]) {
        ([], _) => format!("  {node:?} joined, and sends to {}", names(to)),
        (_, []) => format!("  {node:?} left"),
        _ => format!("  {node:?} moved from {} to {}", names(from), names(to)),
    }
}

fn operator_line(OperatorMove { query_name, step, kind, from, to, .. }: &OperatorMove) -> String {
    let what = match [from, to].map(|node| node.as_deref().map(quoted)) {
        [Some(from), Some(to)] => format!("moved from {from} to {to}"),
        [Some(from), None] => format!("left {from}"),
        [None, to] => format!("came to {}", to.unwrap_or_default()),
    };
    format!("  the {} of {}, step {step}, {what}", kind.name(), quoted(query_name))
}
