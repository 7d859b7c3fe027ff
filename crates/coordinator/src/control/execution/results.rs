//! What a query's sink has written, and how soon.

use serde::{Deserialize, Serialize};
use tributary_protocol as protocol;
use utoipa::ToSchema;

use crate::control::Run;
use crate::state::Entry;

/// What the sink has written.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Results {
    pub columns: Vec<String>,
    /// The last few rows, the newest last.
    pub latest: Vec<ResultRow>,
    pub rows: u64,
    /// Those of them from windows that miss a source.
    pub incomplete_rows: u64,
    /// Rows that were not written, because the server refuses them for good.
    #[serde(default)]
    pub refused_rows: u64,
    /// When the last row was written, in milliseconds since 1970.
    #[serde(default)]
    pub written_at_ms: Option<u64>,
    /// The number of the last revision that was written whole; 0 if none was.
    #[serde(default)]
    pub revision: u64,
    /// The latest stretches of windows that miss a source.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ResultRow {
    /// As text, cut short if long. NULL is null.
    pub cells: Vec<Option<String>>,
    /// The sources that its window misses.
    pub missing: Vec<String>,
}

/// Windows that were written, or found empty, without all rows of a source.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Gap {
    pub source: String,
    /// The end of the first such window, in event time.
    pub first_end_ms: u64,
    pub last_end_ms: u64,
}

/// From when the last source closed a window, or a source sent a row, until the sink had the result.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct ResultLatency {
    /// How many of the latest results were measured.
    pub sample_count: u32,
    pub p50_ms: Option<f64>,
    pub max_ms: Option<f64>,
    /// The plan's mean route.
    pub predicted_mean_ms: Option<f64>,
    /// The plan's slowest route.
    pub predicted_max_ms: Option<f64>,
}

impl Results {
    pub(super) fn of(run: &Run) -> Self {
        let protocol::SinkReport { columns, latest, .. } = run.sink().cloned().unwrap_or_default();
        let row = |protocol::ResultRow { cells, missing }| ResultRow { cells, missing };
        let gap = |protocol::Gap { source, first_end: first_end_ms, last_end: last_end_ms }| Gap {
            source,
            first_end_ms,
            last_end_ms,
        };
        let [rows, incomplete_rows, refused_rows] = run.tally.results();
        Self {
            columns,
            latest: latest.into_iter().map(row).collect(),
            rows,
            incomplete_rows,
            refused_rows,
            written_at_ms: run.tally.written_ms,
            revision: run.revisions.done,
            gaps: run.tally.gaps().into_iter().map(gap).collect(),
        }
    }
}

impl ResultLatency {
    pub(super) fn of(run: &Run, entry: &Entry) -> Self {
        let measured = run.sink().and_then(|sink| sink.latency);
        let plan = entry.standing.as_ref().ok().and_then(|placed| placed.plan());
        let predicted = plan.map(|plan| plan.metrics().latency_ms);
        Self {
            sample_count: measured.map_or(0, |it| it.samples),
            p50_ms: measured.map(|it| it.p50_ms),
            max_ms: measured.map(|it| it.max_ms),
            predicted_mean_ms: predicted.map(|it| it.mean),
            predicted_max_ms: predicted.map(|it| it.max),
        }
    }
}
