//! A comparison for the terminal.

use std::path::Path;

use tributary::{Objective, Violation};
use tributary_model::wording::{amount, count};
use tributary_render::chart::rounded;
use tributary_render::comparison::{Comparison, Entry, FrontierPoint, Status};

use crate::input::is_dash;
use crate::summary::{milliseconds, table};

/// The characters of the longest bar.
const BAR: f64 = 24.0;

pub(super) fn summary(comparison: &Comparison, report: Option<&Path>) -> String {
    let mut lines = vec![format!("{}: {}.", comparison.topology, comparison.setting())];
    let (noun, sights, tell): (_, _, fn(&Violation) -> String) = match comparison.sink {
        Some(_) => ("tree", "the trees and their latencies", first_example),
        None => ("plan", "the plans drawn", Violation::to_string),
    };
    if comparison.entries.iter().any(|entry| entry.metrics.is_some()) {
        lines.extend(if comparison.sink.is_some() {
            ranking(comparison)
        } else {
            side_by_side(comparison)
        });
    }
    if comparison.entries.iter().all(|entry| entry.status != Status::Valid) {
        lines.push(format!("\nNo {noun} is valid."));
    }
    lines.extend(Some(remarks(comparison, tell)).filter(|remarks| !remarks.is_empty()));
    lines.extend(frontier(&comparison.frontier));
    lines.push(match report {
        None => format!("\nAdd --report report.html to see {sights}."),
        Some(path) if is_dash(path) => "\nWrote the report to standard output.".to_owned(),
        Some(path) => format!("\nWrote {}.", path.display()),
    });
    lines.join("\n")
}

fn frontier(points: &[FrontierPoint]) -> Vec<String> {
    let Some(most) = points.iter().map(|it| it.metrics.footprint().network_use).reduce(f64::max)
    else {
        return Vec::new();
    };
    let row = |FrontierPoint { objective, within_ms, metrics }: &FrontierPoint| {
        let network_use = metrics.footprint().network_use;
        let bar = "█".repeat((BAR * network_use / most.max(f64::MIN_POSITIVE)).round() as usize);
        let within =
            if *objective == Objective::Latency { String::new() } else { amount(*within_ms) };
        let cells = [
            within,
            milliseconds(metrics.latency_ms().mean),
            count(metrics.aggregators()),
            rounded(network_use),
        ];
        [&[objective.to_string()], &cells[..], &[format!("{bar:<0$}", BAR as usize)]].concat()
    };
    let header = ["--objective", "--within", "mean ms", "aggregators", "network use"]
        .map(String::from)
        .to_vec();
    let rows: Vec<_> = [header].into_iter().chain(points.iter().map(row)).collect();
    ["\nWhat latency buys:\n".to_owned()].into_iter().chain(table(&rows)).collect()
}

/// Each once, with all the entries that it is about.
fn remarks(comparison: &Comparison, tell: fn(&Violation) -> String) -> String {
    let mut all: Vec<(Vec<&str>, _, String)> = Vec::new();
    for entry in &comparison.entries {
        for remark in entry.remarks(tell) {
            match all.iter_mut().find(|it| it.1 == entry.status.words() && it.2 == remark) {
                Some((names, ..)) => names.push(&entry.name),
                None => all.push((vec![&entry.name], entry.status.words(), remark)),
            }
        }
    }
    let line = |(names, status, remark): (Vec<&str>, _, _)| {
        format!("\n  {} ({status}): {remark}", names.join(", "))
    };
    all.into_iter().map(line).collect()
}

/// The plans that have figures, with the best of each column marked.
fn side_by_side(comparison: &Comparison) -> Vec<String> {
    let row = |entry: &Entry| {
        let cell = |(text, is_best)| format!("{text}{}", if is_best { '*' } else { ' ' });
        let name =
            format!("{}{}", entry.name, if entry.status == Status::Valid { "" } else { " (!)" });
        Some([name].into_iter().chain(entry.cells()?.into_iter().map(cell)).collect())
    };
    let titles = comparison.titles().into_iter().map(|title| format!("{title} "));
    let header = ["plan".to_owned()].into_iter().chain(titles).collect();
    let rows: Vec<_> =
        [header].into_iter().chain(comparison.entries.iter().filter_map(row)).collect();
    let key = "* marks the best. Headroom is how far rates can grow before a link fills, and\n\
               \"survives\" the share of single failures that lose no result.\n";
    [key.to_owned()].into_iter().chain(table(&rows)).collect()
}

/// The trees that have figures, with a line between the valid ones and the others.
fn ranking(comparison: &Comparison) -> Vec<String> {
    let entries = &comparison.entries;
    let row = |entry: &Entry| {
        let rank = entry.rank.map_or_else(|| "!".to_owned(), |rank| rank.to_string());
        Some(
            [format!("{rank:<2} {}", entry.name)]
                .into_iter()
                .chain(entry.cells()?.into_iter().map(|it| it.0))
                .collect(),
        )
    };
    let header = ["   tree"].into_iter().chain(comparison.titles()).map(String::from).collect();
    let rows: Vec<Vec<String>> =
        [header].into_iter().chain(entries.iter().filter_map(row)).collect();

    let mut lines = table(&rows);
    let first_invalid = 1 + entries.iter().filter(|entry| entry.rank.is_some()).count();
    if first_invalid < lines.len() {
        lines.insert(first_invalid, "  These break limits, and have no rank:".to_owned());
    }
    lines.insert(0, "Latencies are deltas over direct transmission, in ms.\n".to_owned());
    lines
}

fn first_example(violation: &Violation) -> String {
    let first = violation.examples.first().cloned().unwrap_or_default();
    match violation.count {
        0 | 1 => first,
        all => format!("{first}; and {} more like it", count(all - 1)),
    }
}
