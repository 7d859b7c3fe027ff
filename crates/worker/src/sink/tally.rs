//! What the sink has done, for the coordinator to show.

use std::collections::VecDeque;

use tributary_connectors::cells;
use tributary_operators::Rows;
use tributary_protocol::{Gap, Latency, ResultRow, SinkReport};

const LATEST_ROWS: usize = 20;
const LATEST_GAPS: usize = 1000;
const LATEST_LATENCIES: usize = 256;
const CELL_CHARS: usize = 80;

#[derive(Default)]
pub(super) struct Tally {
    /// Without `latest` and `latency`, which are worked out when they are asked for.
    pub(super) report: SinkReport,
    /// Enough of the last writes for [`LATEST_ROWS`], each with the sources that it misses.
    latest: VecDeque<(Rows, Vec<String>)>,
    latencies_us: VecDeque<u64>,
}

impl Tally {
    pub(super) fn note_latency(&mut self, latency_us: u64) {
        if self.latencies_us.len() == LATEST_LATENCIES {
            self.latencies_us.pop_front();
        }
        self.latencies_us.push_back(latency_us);
    }

    /// Says whether a new stretch begins. `written` is the end of the window before.
    pub(super) fn note_gap(&mut self, gap: Gap, written: u64) -> bool {
        let gaps = &mut self.report.gaps;
        let goes_on = |known: &&mut Gap| known.source == gap.source && known.last_end >= written;
        if let Some(known) = gaps.iter_mut().rfind(goes_on) {
            known.last_end = known.last_end.max(gap.last_end);
            return false;
        }
        gaps.drain(..(gaps.len() + 1).saturating_sub(LATEST_GAPS));
        gaps.push(gap);
        true
    }

    /// Windows are written again, and now have these gaps. `around` are the ends before and after them.
    pub(super) fn replace_gaps(
        &mut self,
        [before, after]: [u64; 2],
        new: impl Iterator<Item = Gap>,
    ) {
        let rest = |gap: Gap| {
            let early = Gap { last_end: gap.last_end.min(before), ..gap.clone() };
            [early, Gap { first_end: gap.first_end.max(after), ..gap }]
        };
        let gaps = &mut self.report.gaps;
        *gaps = std::mem::take(gaps)
            .into_iter()
            .flat_map(rest)
            .chain(new)
            .filter(|it| it.first_end <= it.last_end)
            .collect();
        gaps.sort_by_key(|gap| gap.first_end);
        gaps.drain(..gaps.len().saturating_sub(LATEST_GAPS));
    }

    /// So many of the rows were `refused`.
    pub(super) fn note_rows(&mut self, rows: Rows, missing: Vec<String>, refused: u64) {
        let written = rows.len() as u64 - refused;
        self.report.rows += written;
        self.report.refused_rows += refused;
        self.report.incomplete_rows += if missing.is_empty() { 0 } else { written };
        self.latest.extend((!rows.is_empty()).then_some((rows, missing)));
        while self.latest.iter().skip(1).map(|(rows, _)| rows.len()).sum::<usize>() >= LATEST_ROWS {
            self.latest.pop_front();
        }
    }

    pub(super) fn report(&self) -> SinkReport {
        let rows =
            self.latest.iter().flat_map(|entry| (0..entry.0.len()).map(move |row| (entry, row)));
        let shown = |((rows, missing), row): (&(Rows, Vec<String>), usize)| ResultRow {
            cells: shown_cells(rows, row, CELL_CHARS),
            missing: missing.clone(),
        };
        let mut latest: Vec<_> = rows.rev().take(LATEST_ROWS).map(shown).collect();
        latest.reverse();
        let mut sorted = Vec::from(self.latencies_us.clone());
        sorted.sort_unstable();
        let latency = sorted.last().map(|&longest| Latency {
            samples: sorted.len() as u32,
            p50_ms: sorted[(sorted.len() - 1) / 2] as f64 / 1000.0,
            max_ms: longest as f64 / 1000.0,
        });
        SinkReport { latest, latency, ..self.report.clone() }
    }
}

/// One row as texts, each cut short after so many characters.
pub(super) fn shown_cells(rows: &Rows, row: usize, most: usize) -> Vec<Option<String>> {
    let cut = |cell: String| match cell.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &cell[..end]),
        None => cell,
    };
    cells(&rows.batch, row).into_iter().map(|cell| cell.map(cut)).collect()
}
