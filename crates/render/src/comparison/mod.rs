//! Several trees, or several plans for the same queries, set side by side.

mod bars;
mod distributions;
mod frontier;
mod plan_report;
mod portrait;
mod tree_report;

use std::io::{self, Write};

use serde::Serialize;
use tributary_model::wording::{amount, count, counted};
use tributary_model::{Figures, Limits, Metrics, Violation};

pub use self::frontier::FrontierPoint;
pub use self::portrait::Portrait;
use super::chart::rounded;
use crate::markup::{escaped, put};
use crate::plan::MEASURES;
use crate::tree::page::open_page;

/// The titles of a tree's cells. The first five are deltas over direct transmission.
const TREE_TITLES: [&str; 10] =
    ["mean", "p50", "p90", "p99", "max", "overloads", "depth", "aggregators", "splits", "time (s)"];

/// How an entry fared, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It keeps every limit.
    Valid,
    /// Every stream arrives, but it breaks a limit.
    BreaksLimits,
    /// Not every stream arrives, so there are no figures.
    Broken,
    /// The strategy found no valid placement.
    Refused,
    /// The strategy did not run, or failed.
    Skipped,
}

impl Status {
    /// The status in a word or two.
    pub fn words(self) -> &'static str {
        match self {
            Self::Valid => "valid",
            Self::BreaksLimits => "breaks limits",
            Self::Broken => "broken",
            Self::Refused => "refused",
            Self::Skipped => "skipped",
        }
    }
}

/// The result of one strategy or policy, or a tree or a plan from a file.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    /// The strategy or policy, or the name that the user gave the file.
    pub name: String,
    /// The file that the tree, the plan or the policy was read from.
    pub file: Option<String>,
    /// How it fared.
    pub status: Status,
    /// From 1, among the valid trees alone. Equally good trees share a rank.
    pub rank: Option<usize>,
    /// The paths in `metrics` on which no valid entry is better, and some are worse.
    pub best: Vec<&'static str>,
    /// The judge's figures.
    pub metrics: Option<Figures>,
    /// The rules that it breaks.
    pub violations: Vec<Violation>,
    /// Why there is no placement.
    pub reason: Option<String>,
    /// What else to know.
    pub notes: Vec<String>,
    /// The device that made it.
    pub device: Option<String>,
    /// How long it took to make the placement and judge it.
    pub seconds: Option<f64>,
    /// Its position in the charts' palette.
    #[serde(skip)]
    pub colour: usize,
    /// What a report shows of the tree.
    #[serde(skip)]
    pub portrait: Option<Portrait>,
    /// What a report shows of the plan, as SVG.
    #[serde(skip)]
    pub poster: Option<String>,
}

impl Entry {
    /// An entry that has only a name and a status so far.
    pub fn new(name: &str, colour: usize, status: Status) -> Self {
        Self {
            name: name.to_owned(),
            file: None,
            status,
            rank: None,
            best: Vec::new(),
            metrics: None,
            violations: Vec::new(),
            reason: None,
            notes: Vec::new(),
            device: None,
            seconds: None,
            colour,
            portrait: None,
            poster: None,
        }
    }

    /// The judge's figures, if it is a tree that has any.
    pub fn tree_metrics(&self) -> Option<&Metrics> {
        match self.metrics.as_ref()? {
            Figures::Tree(metrics) => Some(metrics),
            Figures::Plan(_) => None,
        }
    }

    /// Its cells under the comparison's [titles](Comparison::titles), each with whether it is marked as the best.
    pub fn cells(&self) -> Option<Vec<(String, bool)>> {
        let mut cells: Vec<_> = match self.metrics.as_ref()? {
            Figures::Tree(Metrics {
                delta_ms: delta,
                overloaded,
                depth,
                aggregators,
                split_streams,
                ..
            }) => {
                let latencies =
                    [delta.mean, delta.p50, delta.p90, delta.p99, delta.max].map(rounded);
                let counts =
                    [*overloaded, *depth as usize, *aggregators, *split_streams].map(count);
                latencies.into_iter().chain(counts).map(|text| (text, false)).collect()
            }
            Figures::Plan(metrics) => {
                MEASURES.iter().map(|it| (it.show(metrics), self.best.contains(&it.key))).collect()
            }
        };
        cells.push((self.seconds.map_or_else(|| "–".to_owned(), rounded), false));
        Some(cells)
    }

    /// The reason, the violations and the notes, a sentence each. `tell` words a violation.
    pub fn remarks(&self, tell: fn(&Violation) -> String) -> Vec<String> {
        let violations = self.violations.iter().map(tell);
        self.reason.iter().cloned().chain(violations).chain(self.notes.iter().cloned()).collect()
    }
}

/// Several trees or plans on one topology, under the same limits.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The topology's file.
    pub topology: String,
    /// How many nodes it has.
    pub node_count: usize,
    /// The id of the trees' sink.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sink: Option<String>,
    /// How many queries each plan serves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_count: Option<usize>,
    /// The seed of every strategy.
    pub seed: u64,
    /// Whether the strategies' trees were refined.
    pub refined: bool,
    /// The rules by which every entry was judged.
    pub limits: Limits,
    /// The best first, and last those without a placement.
    pub entries: Vec<Entry>,
    /// If it was asked for: the fastest placement, and then each objective by rising allowance.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub frontier: Vec<FrontierPoint>,
}

impl Comparison {
    /// The titles of the entries' [cells](Entry::cells).
    pub fn titles(&self) -> Vec<&'static str> {
        match self.sink {
            Some(_) => TREE_TITLES.into(),
            None => MEASURES.iter().map(|measure| measure.title).chain(["time (s)"]).collect(),
        }
    }

    /// What all entries have in common, in one line.
    pub fn setting(&self) -> String {
        let subject = match (&self.sink, self.query_count.unwrap_or(0)) {
            (Some(sink), _) => format!("sink {sink:?}"),
            (None, 1) => "1 query".to_owned(),
            (None, several) => format!("{} queries", count(several)),
        };
        let mut parts =
            vec![counted(self.node_count, "node"), subject, format!("seed {}", self.seed)];
        parts.extend(self.refined.then(|| "strategies refined".to_owned()));
        parts.extend(limits_in_words(&self.limits));
        parts.join(", ")
    }

    /// The chart of the drawn trees' latencies, if there are any.
    pub fn chart(&self) -> io::Result<Option<String>> {
        distributions::chart(&self.entries).map(|chart| chart.svg()).transpose()
    }

    /// Writes one HTML page, which loads nothing and runs nothing. It shows the entries that were drawn.
    pub fn write_report(&self, file: &mut dyn Write) -> io::Result<()> {
        let (subject, style) = match self.sink {
            Some(_) => ("Aggregation trees", ""),
            None => ("Plans", include_str!("../plan/plan.css")),
        };
        let title = format!("{subject} for {}", escaped(&self.topology));
        let mut out = open_page(&title, &[include_str!("report.css"), style].concat());
        put!(out, "<header><h1>{title}</h1><p>{}</p></header>", escaped(&self.setting()));
        if let Some(chart) = frontier::chart(&self.frontier) {
            put!(out, "<figure>{}</figure>", chart.svg()?);
        }
        match self.sink {
            Some(_) => tree_report::sections(&mut out, &self.entries)?,
            None => plan_report::sections(&mut out, self),
        }
        put!(out, "</main>\n</body>\n</html>");
        file.write_all(out.as_bytes())
    }
}

/// A few words for each limit that is set.
fn limits_in_words(limits: &Limits) -> impl Iterator<Item = String> {
    let asked = limits.requirements;
    let parts = [
        limits.max_depth.map(|most| format!("depth at most {most}")),
        limits
            .max_aggregators
            .map(|most| format!("at most {}", counted(most as usize, "aggregator"))),
        (limits.hop_cost_ms > 0.0).then(|| format!("{} ms a hop", amount(limits.hop_cost_ms))),
        (limits.headroom > 0.0).then(|| format!("{}% headroom", amount(100.0 * limits.headroom))),
        limits.no_split.then(|| "no split streams".to_owned()),
        asked.objective.map(|it| format!("least {it}")),
        asked.within_ms.map(|ms| format!("within {} ms", amount(ms))),
        asked.keep_raw_within.map(|it| format!("raw rows within each {it:?}")),
        asked.max_share.map(|it| format!("at most {}% behind an aggregator", amount(100.0 * it))),
        asked.backup.then(|| "backups".to_owned()),
        asked.failure_domain.map(|it| format!("failure domains by {it:?}")),
    ];
    parts.into_iter().flatten()
}

fn badge(status: Status) -> String {
    let class = match status {
        Status::Valid => "good",
        Status::Skipped => "idle",
        _ => "bad",
    };
    format!(r#"<b class="{class}">{}</b>"#, status.words())
}
