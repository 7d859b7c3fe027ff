//! The results as Markdown tables.

use std::collections::BTreeMap;

use tributary_model::wording::{count, counted};
use tributary_render::chart::rounded;

use super::results::{
    AGGREGATORS, DEPTH, Experiment, Grid, MEAN_DELTA, Measure, OVERLOADED, P90_DELTA, Results,
    SECONDS, Sample,
};

/// A table's title, its figure, and how that is written.
type Table = (&'static str, Measure, fn(f64) -> String);

const P90: Table = ("p90 latency over direct (ms)", P90_DELTA, rounded);
const MEAN: Table = ("Mean latency over direct (ms)", MEAN_DELTA, rounded);
const OVERLOADS: Table = ("Overloaded nodes", OVERLOADED, whole);
const TIME: Table =
    ("Time to place and judge, or to repair (ms)", SECONDS, |s| rounded(1000.0 * s));
const QUALITY: [Table; 6] =
    [P90, MEAN, OVERLOADS, ("Depth", DEPTH, whole), ("Aggregators", AGGREGATORS, whole), TIME];

/// Each experiment with its heading, the title of its first column, and its tables.
const SECTIONS: [(Experiment, &str, &str, &[Table]); 4] = [
    (Experiment::Quality, "Placement quality", "Topology", &QUALITY),
    (Experiment::Scaling, "Scaling", "Nodes", &[TIME, P90, MEAN]),
    (Experiment::Capacities, "From even to skewed capacities", "Workload", &[P90, OVERLOADS]),
    (Experiment::Ablation, "The capacity penalty", "Topology", &[P90, MEAN]),
];

pub(super) fn summary(results: &Results) -> String {
    let mut blocks = vec![
        "# The NEMO-SGD paper's evaluation".to_owned(),
        format!("    tributary {}", results.arguments.join(" ").replace(char::is_control, " ")),
        format!(
            "This took {:.0} s on {}. A cell is the median of {}, with the range in brackets.\n\
             † marks trees that overload nodes, and – a strategy that made no tree.",
            results.seconds,
            counted(results.threads, "thread"),
            counted(results.seeds.len(), "seed")
        ),
    ];
    for (experiment, heading, corner, tables) in SECTIONS {
        let grid = results.grid(experiment);
        if !grid.rows.is_empty() {
            blocks.push(format!("## {heading}\n\n![{heading}]({}.svg)", experiment.name()));
            blocks.extend(
                (experiment == Experiment::Ablation).then(|| super::ablation::table(&grid)),
            );
            blocks.extend(tables.iter().map(|&it| table(&grid, corner, it)));
            blocks.extend(notes(&grid));
        }
    }
    blocks.join("\n\n") + "\n"
}

fn whole(value: f64) -> String {
    count(value.round() as usize)
}

fn table(grid: &Grid, corner: &str, (title, measure, show): Table) -> String {
    let cell = |sample: Sample| {
        let Some(spread) = sample.spread(measure) else { return "–".to_owned() };
        let range = spread.range(show).map(|range| format!(" ({range})")).unwrap_or_default();
        format!("{}{range}{}", show(spread.median), if sample.breaks_limits() { " †" } else { "" })
    };
    let line = |first: &str, cells: Vec<String>| format!("| {first} | {} |", cells.join(" | "));
    let mut lines = vec![
        format!("### {title}\n"),
        line(corner, grid.columns.iter().map(|column| format!("`{}`", column.name)).collect()),
        format!("|---|{}", "--:|".repeat(grid.columns.len())),
    ];
    for row in &grid.rows {
        lines.push(line(&escaped(&row.label()), grid.samples(row).map(cell).collect()));
    }
    lines.join("\n")
}

/// Why runs have no tree, and what the strategies warned of.
fn notes(grid: &Grid) -> Option<String> {
    let mut places: BTreeMap<(&str, &str), Vec<String>> = BTreeMap::new();
    for run in &grid.runs {
        for note in run.entry.reason.iter().chain(&run.entry.notes) {
            let place = format!("{} (seed {})", run.setting.label(), run.seed);
            places.entry((&run.entry.name, note)).or_default().push(place);
        }
    }
    let item = |((name, note), places): ((&str, &str), Vec<String>)| {
        format!("\n- `{name}` on {}: {}", escaped(&places.join(", ")), escaped(note))
    };
    let items: String = places.into_iter().map(item).collect();
    (!items.is_empty()).then(|| format!("### Notes\n{items}"))
}

/// File names and ids stay text.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for character in text.chars() {
        if "\\`*_[]<>|&~$".contains(character) {
            out.push('\\');
        }
        out.push(if character.is_control() { ' ' } else { character });
    }
    out
}
