//! What the workers have reported of one run, added up over their restarts.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use tributary_protocol::{
    Gap, Lead, OperatorReport, Origin, Progress, Report, RunReport, SinkReport, Traffic, is_clock,
};

use super::{Meter, Notice};

const MAX_NOTICES: usize = 200;
const MAX_GAPS: usize = 200;
/// A source's rate may become the topology's, so it is a mean over a longer time.
const SOURCE_SPAN_MS: u64 = 10_000;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Counter {
    RowsTo(String),
    BytesTo(String),
    /// By epoch and operator.
    RowsIn(u64, u32),
    RowsOut(u64, u32),
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// By node.
    pub(crate) parts: BTreeMap<String, Part>,
    pub(super) progress: Progress,
    /// Whether any sink has reported that it has started.
    #[serde(default)]
    sink_has_started: bool,
    /// Whether an edit has given it another sink than its progress was made with.
    #[serde(default)]
    has_new_sink: bool,
    /// By step, the highest ever. A source's clock has bounded each.
    #[serde(default)]
    watermarks: BTreeMap<u32, u64>,
    /// The end of the last window that any source has a row for.
    #[serde(default)]
    pub(super) last_end: u64,
    /// Of a group, the highest that each source has sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    positions: Progress,
    /// The sink's counts, if it stores them with its results.
    #[serde(default)]
    stored: Option<Totals>,
    /// What the runs before an edit have written: the last that had the sink, and all before it.
    #[serde(default)]
    predecessor: [u64; 3],
    #[serde(default)]
    inherited: Totals,
    /// What the sink's earlier workers, and the runs before an edit, have reported.
    #[serde(default)]
    earlier_gaps: Vec<Gap>,
    #[serde(default)]
    pub(crate) written_ms: Option<u64>,
    pub(crate) notices: VecDeque<Notice>,
}

/// One node's part in a run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Part {
    pub(super) incarnation: u64,
    pub(crate) latest: RunReport,
    /// Of the node's earlier workers.
    earlier: Totals,
    last_notice: u64,
    #[serde(skip)]
    meter: Meter<Counter>,
    #[serde(skip)]
    sources: Meter<Origin, SOURCE_SPAN_MS>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    /// By the node that it went to.
    pub(crate) sent: BTreeMap<String, Traffic>,
    pub(crate) rows: u64,
    pub(crate) incomplete_rows: u64,
    #[serde(default)]
    pub(crate) refused_rows: u64,
}

impl Totals {
    fn results(&self) -> [u64; 3] {
        [self.rows, self.incomplete_rows, self.refused_rows]
    }
}

fn added(one: [u64; 3], other: [u64; 3]) -> [u64; 3] {
    std::array::from_fn(|at| one[at].saturating_add(other[at]))
}

impl Part {
    fn new(incarnation: u64, latest: RunReport, earlier: Totals) -> Self {
        let (meter, sources) = Default::default();
        Self { incarnation, latest, earlier, last_notice: 0, meter, sources }
    }

    fn take(&mut self, uptime_ms: u64, run: &RunReport) {
        let sent = run.sent.iter().flat_map(|(to, it)| {
            [(Counter::RowsTo(to.clone()), it.rows), (Counter::BytesTo(to.clone()), it.bytes)]
        });
        let operators = run.tasks.iter().flat_map(|task| {
            task.operators.iter().flat_map(|&OperatorReport { id, rows_in, rows_out }| {
                let epoch = task.epoch;
                [(Counter::RowsIn(epoch, id), rows_in), (Counter::RowsOut(epoch, id), rows_out)]
            })
        });
        self.meter.add(uptime_ms, sent.chain(operators));
        self.sources.add(uptime_ms, run.sources.iter().map(|it| (it.origin, it.counts.rows)));
        self.latest.clone_from(run);
    }

    pub(crate) fn totals(&self) -> Totals {
        let mut totals = self.earlier.clone();
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        for (to, traffic) in &self.latest.sent {
            let sum = totals.sent.entry(to.clone()).or_default();
            add(&mut sum.rows, traffic.rows);
            add(&mut sum.bytes, traffic.bytes);
            add(&mut sum.messages, traffic.messages);
        }
        if let Some(sink) = &self.latest.sink {
            add(&mut totals.rows, sink.rows);
            add(&mut totals.incomplete_rows, sink.incomplete_rows);
            add(&mut totals.refused_rows, sink.refused_rows);
        }
        totals
    }

    pub(crate) fn per_second(&self, counter: &Counter) -> Option<f64> {
        self.meter.per_second(counter)
    }

    pub(crate) fn source_rate(&self, origin: Origin) -> Option<f64> {
        self.sources.per_second(&origin)
    }
}

impl Tally {
    /// `run` is one of the report's.
    pub(super) fn take(&mut self, report: &Report, run: &RunReport) {
        let (node, incarnation) = (&report.worker.node, report.worker.incarnation);
        let new = |earlier| Part::new(incarnation, run.clone(), earlier);
        let part = self.parts.entry(node.clone()).or_insert_with(|| new(Totals::default()));
        if part.incarnation != incarnation {
            self.earlier_gaps.extend(part.latest.sink.iter().flat_map(|it| it.gaps.clone()));
            self.earlier_gaps.drain(..self.earlier_gaps.len().saturating_sub(MAX_GAPS));
            *part = new(part.totals());
        }
        part.take(report.uptime_ms, run);
        for notice in &run.notices {
            if notice.number > part.last_notice {
                part.last_notice = notice.number;
                push_notice(&mut self.notices, node, notice.text.clone());
            }
        }
        self.sink_has_started |= run.sink.as_ref().is_some_and(|sink| sink.has_started);
        if let Some(&SinkReport {
            rows,
            incomplete_rows,
            refused_rows,
            has_totals,
            inherited,
            written_ms,
            ..
        }) = run.sink.as_ref()
        {
            self.written_ms = written_ms.or(self.written_ms);
            self.predecessor = inherited.unwrap_or(self.predecessor);
            if has_totals {
                self.stored =
                    Some(Totals { rows, incomplete_rows, refused_rows, ..Totals::default() });
            }
        }
        for Lead { step, watermark, last_end } in
            run.sources.iter().filter_map(|source| source.lead)
        {
            let highest = self.watermarks.entry(step).or_default();
            (*highest, self.last_end) = (watermark.max(*highest), last_end.max(self.last_end));
        }
        raise(
            &mut self.positions,
            run.sources.iter().map(|it| (it.origin, it.position)).filter(|it| it.1 > 0),
        );
        self.learn(&run.progress);
    }

    pub(super) fn learn(&mut self, progress: &Progress) {
        raise(&mut self.progress, progress.iter().copied());
    }

    pub(super) fn progress_of(&self, origin: Origin) -> u64 {
        find(&self.progress, origin).unwrap_or(0)
    }

    pub(super) fn lead_of(&self, step: u32) -> Option<u64> {
        self.watermarks.get(&step).copied()
    }

    pub(super) fn position_of(&self, origin: Origin) -> Option<u64> {
        find(&self.positions, origin)
    }

    /// A run that has written nothing is to write only what comes after this.
    pub(super) fn begin_after(&mut self, progress: Progress) {
        self.learn(&progress);
        self.has_new_sink = true;
    }

    /// What the next run of a group begins with, which numbers its sources anew. Its traffic counts on. If it
    /// `goes_on`, so does the time of the clocks that it still has progress for.
    pub(super) fn renewed(self, [progress, mut positions]: [Progress; 2], goes_on: bool) -> Self {
        let emptied = |(node, part): (String, Part)| {
            (node, Part::new(part.incarnation, RunReport::default(), part.totals()))
        };
        let Self { parts, notices, mut watermarks, last_end, .. } = self;
        let had_clocks = watermarks.len();
        watermarks
            .retain(|&step, _| !is_clock(step) || find(&progress, Origin::of_step(step)).is_some());
        let last_end = if had_clocks > 0 && watermarks.is_empty() { 0 } else { last_end };
        positions.sort_unstable();
        let time = if goes_on {
            Self { watermarks, last_end, positions, ..Self::default() }
        } else {
            Self::default()
        };
        Self { parts: parts.into_iter().map(emptied).collect(), progress, notices, ..time }
    }

    pub(super) fn last_notice(&self) -> u64 {
        self.notices.back().map_or(0, |last| last.number)
    }

    /// Whether an output that a sink finds is sure to hold nothing that the run would not write again.
    pub(super) fn is_unwritten(&self) -> bool {
        !self.sink_has_started
            && (self.has_new_sink || self.progress.iter().all(|&(_, position)| position == 0))
    }

    /// How far each of the query's last windows is written, in the order of their steps.
    pub(crate) fn ends(&self) -> impl Iterator<Item = u64> {
        self.progress
            .iter()
            .filter(|(origin, _)| *origin == Origin::of_step(origin.step))
            .map(|it| it.1)
    }

    /// The rows that the sink has, those of incomplete windows, and those that its server refused.
    pub(crate) fn results(&self) -> [u64; 3] {
        added(self.own_results(), self.earlier_results())
    }

    fn own_results(&self) -> [u64; 3] {
        let of_parts = || self.parts.values().map(|it| it.totals().results()).fold([0; 3], added);
        self.stored.as_ref().map_or_else(of_parts, Totals::results)
    }

    fn earlier_results(&self) -> [u64; 3] {
        added(self.predecessor, self.inherited.results())
    }

    /// What the run after an edit begins with. `origins` leads from this one's sources to its own.
    pub(super) fn bequest(
        &self,
        origins: &BTreeMap<Origin, Origin>,
        keeps_sink: bool,
        has_begun: bool,
    ) -> Self {
        let mut progress: Progress =
            self.progress.iter().filter_map(|(old, at)| Some((*origins.get(old)?, *at))).collect();
        progress.sort_unstable();
        let (predecessor, [rows, incomplete_rows, refused_rows]) = match (keeps_sink, has_begun) {
            (false, _) => Default::default(),
            (true, true) => (self.own_results(), self.earlier_results()),
            (true, false) => (self.predecessor, self.inherited.results()),
        };
        Self {
            progress,
            sink_has_started: keeps_sink && !self.is_unwritten(),
            has_new_sink: !keeps_sink,
            predecessor,
            earlier_gaps: if keeps_sink { self.gaps() } else { Vec::new() },
            inherited: Totals { rows, incomplete_rows, refused_rows, ..Totals::default() },
            written_ms: self.written_ms,
            notices: self.notices.clone(),
            ..Self::default()
        }
    }

    /// The latest stretches of written windows that miss a source.
    pub(crate) fn gaps(&self) -> Vec<Gap> {
        let sinks = self.parts.values().filter_map(|part| part.latest.sink.as_ref());
        self.earlier_gaps.iter().chain(sinks.flat_map(|it| &it.gaps)).cloned().collect()
    }

    /// The windows with these ends are written again. The sink reports what they still miss.
    pub(super) fn revise_gaps(&mut self, [first, last]: [u64; 2]) {
        let around = |gap: Gap| {
            let before = Gap { last_end: gap.last_end.min(first.saturating_sub(1)), ..gap.clone() };
            [before, Gap { first_end: gap.first_end.max(last.saturating_add(1)), ..gap }]
        };
        let rest = self.earlier_gaps.drain(..).flat_map(around);
        self.earlier_gaps = rest.filter(|it| it.first_end <= it.last_end).collect();
    }

    /// Gives the notices since the last round their time.
    pub(super) fn date_notices(&mut self, wall_ms: u64) {
        self.notices
            .iter_mut()
            .rev()
            .take_while(|it| it.at_ms.is_none())
            .for_each(|it| it.at_ms = Some(wall_ms));
    }

    /// Adds a notice of the coordinator's own.
    pub(super) fn add_notice(&mut self, node: &str, text: String) {
        push_notice(&mut self.notices, node, text);
    }

    pub(super) fn leads(&self) -> impl Iterator<Item = Lead> {
        self.watermarks.iter().map(|(&step, &watermark)| Lead {
            step,
            watermark,
            last_end: self.last_end,
        })
    }

    pub(super) fn sink_on(&self, node: &str) -> Option<&SinkReport> {
        self.parts.get(node)?.latest.sink.as_ref()
    }
}

pub(super) fn find(positions: &Progress, origin: Origin) -> Option<u64> {
    Some(positions[positions.binary_search_by_key(&origin, |known| known.0).ok()?].1)
}

fn raise(positions: &mut Progress, news: impl Iterator<Item = (Origin, u64)>) {
    for (origin, position) in news {
        match positions.binary_search_by_key(&origin, |known| known.0) {
            Ok(at) => positions[at].1 = position.max(positions[at].1),
            Err(at) => positions.insert(at, (origin, position)),
        }
    }
}

fn push_notice(notices: &mut VecDeque<Notice>, node: &str, text: String) {
    let number = notices.back().map_or(1, |last| last.number + 1);
    notices.push_back(Notice { number, at_ms: None, node: node.to_owned(), text });
    notices.drain(..notices.len().saturating_sub(MAX_NOTICES));
}
