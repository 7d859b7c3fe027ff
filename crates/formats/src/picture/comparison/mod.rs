//! Several trees on one topology, ranked and set side by side.

mod bars;
mod distributions;
mod portrait;
pub(super) mod report;

use serde::Serialize;
use tributary_model::text::{amount, count, counted};
use tributary_model::{Limits, Metrics, Report, Violation};

pub use self::portrait::Portrait;
use super::chart::rounded;

/// The names of the figures that [`Entry::figures`] gives. The first five are deltas over direct.
pub const FIGURES: [&str; 10] =
    ["mean", "p50", "p90", "p99", "max", "overloads", "depth", "aggregators", "splits", "time (s)"];

/// How an entry fared, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The tree keeps every limit.
    Valid,
    /// Every stream arrives, but the tree breaks a limit.
    BreaksLimits,
    /// Not every stream arrives, so there are no figures.
    Broken,
    /// The strategy found no valid tree.
    Refused,
    /// The strategy did not run, or failed.
    Skipped,
}

impl Status {
    /// The verdict on a tree.
    pub fn of(report: &Report) -> Self {
        Self::judged(report.is_valid(), report.metrics().is_some())
    }

    pub(super) fn judged(is_valid: bool, has_metrics: bool) -> Self {
        match (is_valid, has_metrics) {
            (true, _) => Self::Valid,
            (false, true) => Self::BreaksLimits,
            (false, false) => Self::Broken,
        }
    }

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

/// One strategy's result, or one tree from a file.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    /// The strategy, or the name that the user gave the tree.
    pub name: String,
    /// The file that the tree was read from.
    pub file: Option<String>,
    /// How it fared.
    pub status: Status,
    /// From 1, among the valid trees alone. Equally good trees share a rank.
    pub rank: Option<usize>,
    /// The judge's figures.
    pub metrics: Option<Metrics>,
    /// The rules that the tree breaks.
    pub violations: Vec<Violation>,
    /// Why there is no tree.
    pub reason: Option<String>,
    /// What else to know.
    pub notes: Vec<String>,
    /// The device that made the tree.
    pub device: Option<String>,
    /// How long it took to make the tree and judge it.
    pub seconds: Option<f64>,
    /// Its position in the charts' palette.
    #[serde(skip)]
    pub colour: usize,
    /// What a report shows of the tree.
    #[serde(skip)]
    pub portrait: Option<Portrait>,
}

impl Entry {
    /// An entry that has only a name and a status so far.
    pub fn new(name: &str, colour: usize, status: Status) -> Self {
        Self {
            name: name.to_owned(),
            file: None,
            status,
            rank: None,
            metrics: None,
            violations: Vec::new(),
            reason: None,
            notes: Vec::new(),
            device: None,
            seconds: None,
            colour,
            portrait: None,
        }
    }

    /// An entry with the judge's verdict.
    pub fn judged(name: &str, colour: usize, report: &Report) -> Self {
        let (metrics, violations) = (report.metrics().cloned(), report.violations().to_vec());
        Self { metrics, violations, ..Self::new(name, colour, Status::of(report)) }
    }

    /// The cells under [`FIGURES`], if the tree has metrics.
    pub fn figures(&self) -> Option<Vec<String>> {
        let Metrics { delta_ms: delta, overloaded, depth, aggregators, split_streams, .. } =
            *self.metrics.as_ref()?;
        let latencies = [delta.mean, delta.p50, delta.p90, delta.p99, delta.max].map(rounded);
        let counts = [overloaded, depth as usize, aggregators, split_streams].map(count);
        let time = self.seconds.map_or_else(|| "–".to_owned(), rounded);
        Some(latencies.into_iter().chain(counts).chain([time]).collect())
    }

    /// The reason, the violations and the notes, a sentence each. `tell` words a violation.
    pub fn remarks(&self, tell: fn(&Violation) -> String) -> Vec<String> {
        let violations = self.violations.iter().map(tell);
        self.reason.iter().cloned().chain(violations).chain(self.notes.iter().cloned()).collect()
    }

    fn mean_ms(&self) -> f64 {
        self.metrics.as_ref().map_or(0.0, |metrics| metrics.latency_ms.mean)
    }
}

/// Several trees on one topology, under the same limits.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The topology's file.
    pub topology: String,
    /// How many nodes it has.
    pub node_count: usize,
    /// The sink's id.
    pub sink: String,
    /// The seed of every strategy.
    pub seed: u64,
    /// Whether the strategies' trees were refined.
    pub refined: bool,
    /// The rules by which every tree was judged.
    pub limits: Limits,
    /// The trees, and the strategies that made none.
    pub entries: Vec<Entry>,
}

impl Comparison {
    /// Orders the entries by status and then by mean latency, and ranks the valid ones.
    #[must_use]
    pub fn ranked(mut self) -> Self {
        self.entries
            .sort_by(|a, b| a.status.cmp(&b.status).then(a.mean_ms().total_cmp(&b.mean_ms())));
        let means: Vec<f64> = self.entries.iter().map(Entry::mean_ms).collect();
        for entry in self.entries.iter_mut().filter(|entry| entry.status == Status::Valid) {
            let own = entry.mean_ms();
            entry.rank = Some(1 + means.iter().take_while(|&&mean| mean < own).count());
        }
        self
    }

    /// What all entries have in common, in one line.
    pub fn setting(&self) -> String {
        let Self { node_count, sink, seed, limits, .. } = self;
        let parts = [
            Some(format!("{}, sink {sink:?}, seed {seed}", counted(*node_count, "node"))),
            self.refined.then(|| "strategies refined".to_owned()),
        ];
        parts.into_iter().flatten().chain(limits_in_words(limits)).collect::<Vec<_>>().join(", ")
    }
}

/// A few words for each limit that is set.
pub(super) fn limits_in_words(limits: &Limits) -> impl Iterator<Item = String> {
    let parts = [
        limits.max_depth.map(|most| format!("depth at most {most}")),
        limits
            .max_aggregators
            .map(|most| format!("at most {}", counted(most as usize, "aggregator"))),
        (limits.hop_cost_ms > 0.0).then(|| format!("{} ms a hop", amount(limits.hop_cost_ms))),
        (limits.headroom > 0.0).then(|| format!("{}% headroom", amount(100.0 * limits.headroom))),
        limits.no_split.then(|| "no split streams".to_owned()),
    ];
    parts.into_iter().flatten()
}
