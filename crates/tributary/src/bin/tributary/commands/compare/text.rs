//! A comparison for the terminal.

use std::path::Path;

use tributary::Violation;
use tributary_formats::comparison::{Comparison, Entry, FIGURES, Status};
use tributary_model::text::count;

use crate::input::is_dash;
use crate::summary::table;

pub(super) fn summary(comparison: &Comparison, report: Option<&Path>) -> String {
    let mut lines = vec![format!("{}: {}.", comparison.topology, comparison.setting())];
    lines.extend(ranking(&comparison.entries));
    if comparison.entries.iter().all(|entry| entry.status != Status::Valid) {
        lines.push("\nNo tree is valid.".to_owned());
    }
    let remarks: Vec<String> = comparison.entries.iter().flat_map(remarks).collect();
    if !remarks.is_empty() {
        lines.push(format!("\n{}", remarks.join("\n")));
    }
    lines.push(closing(report, "the trees and their latencies"));
    lines.join("\n")
}

/// The last line. `sights` is what a report would show.
pub(super) fn closing(report: Option<&Path>, sights: &str) -> String {
    match report {
        None => format!("\nAdd --report report.html to see {sights}."),
        Some(path) if is_dash(path) => "\nWrote the report to standard output.".to_owned(),
        Some(path) => format!("\nWrote {}.", path.display()),
    }
}

/// The entries that have figures, with a line between the valid ones and the others.
fn ranking(entries: &[Entry]) -> Vec<String> {
    let row = |entry: &Entry| {
        let rank = entry.rank.map_or_else(|| "!".to_owned(), |rank| rank.to_string());
        Some([vec![format!("{rank:<2} {}", entry.name)], entry.figures()?].concat())
    };
    let header = ["   tree"].into_iter().chain(FIGURES).map(String::from).collect();
    let rows: Vec<Vec<String>> =
        [header].into_iter().chain(entries.iter().filter_map(row)).collect();
    if rows.len() == 1 {
        return Vec::new();
    }
    let mut lines = table(&rows);
    let first_invalid = 1 + entries.iter().filter(|entry| entry.rank.is_some()).count();
    if first_invalid < lines.len() {
        lines.insert(first_invalid, "  These break limits, and have no rank:".to_owned());
    }
    lines.insert(0, "Latencies are deltas over direct transmission, in ms.\n".to_owned());
    lines
}

fn remarks(entry: &Entry) -> Vec<String> {
    let line = |remark| format!("  {} ({}): {remark}", entry.name, entry.status.words());
    entry.remarks(first_example).into_iter().map(line).collect()
}

fn first_example(violation: &Violation) -> String {
    let first = violation.examples.first().cloned().unwrap_or_default();
    match violation.count {
        0 | 1 => first,
        all => format!("{first}; and {} more like it", count(all - 1)),
    }
}
