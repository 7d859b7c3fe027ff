//! Reads a journal for one query: each record's rows, and the windows that lack some.

use std::ops::Range;
use std::sync::Arc;

use tributary_operators::Rows;
use tributary_protocol::Gap;

use super::super::{Clock, Limits, Source, Verdict};
use crate::error::Result;
use crate::flow::note_gap;
use crate::journal::{Beginning, Cadence, Checkpoint, Journal, Record};

/// How far ahead of the clock a timestamp may be, unless the scenario says otherwise.
const USUAL_MAX_FUTURE_MS: u64 = 60_000;

pub(super) struct Reader<'a> {
    pub(super) source: &'a Source,
    journal: &'a Journal,
    pub(super) beginning: Beginning,
    pub(super) clock: Clock,
    pub(super) at: Checkpoint,
    /// The highest time of a row that it has kept.
    pub(super) latest: u64,
    /// Rows may be missing, and no later one has shown yet up to which time.
    pub(super) missed: Option<Missed>,
    /// Those that have yet to be sent.
    pub(super) gaps: Vec<Gap>,
    /// In a group, the time up to which the windows that also read other streams go on without it.
    pub(super) passed: u64,
    /// For a revision, the times that count.
    only: Option<Range<u64>>,
    /// The highest time in the history that it could not use.
    unused_until: Option<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Missed {
    /// When rows began to be kept again, by the fleet's clock.
    pub(super) until_ms: u64,
    /// Else the query has only just begun, and a stream without a clock may begin with it.
    pub(super) is_certain: bool,
}

#[expect(clippy::large_enum_variant, reason = "it is only returned, and mostly a record")]
pub(super) enum Read {
    Record(Admitted),
    /// It is at the journal's end.
    Nothing,
    End,
}

pub(super) struct Admitted {
    pub(super) record: Arc<Record>,
    pub(super) rows: Option<Rows>,
    pub(super) verdict: Verdict,
    /// Whether all its windows ended before the query began.
    pub(super) is_before_start: bool,
    /// Which of the journal's rows, up to its own last, the query cannot have.
    pub(super) lost: Range<u64>,
}

pub(super) fn max_future_ms(source: &Source) -> u64 {
    source.duty.spec.max_future_ms.unwrap_or(USUAL_MAX_FUTURE_MS)
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        source: &'a Source,
        journal: &'a Journal,
        beginning: Beginning,
        at: Checkpoint,
        only: Option<Range<u64>>,
    ) -> Result<Self> {
        let clock = Clock::new(source, source.duty.spec.lateness_ms.unwrap_or(0), at.highest)?;
        let (missed, gaps, unused_until) = Default::default();
        Ok(Self {
            source,
            journal,
            beginning,
            clock,
            at,
            latest: at.highest,
            missed,
            gaps,
            passed: 0,
            only,
            unused_until,
        })
    }

    /// Marks the windows that hold some times, and returns their first and last end.
    pub(super) fn mark(&mut self, [from, to]: [u64; 2]) -> Option<[u64; 2]> {
        let source = self.source;
        let gap = source
            .next_window()
            .filter(|_| from <= to)
            .map(|_| source.shared.timing.gap(source.step(), &source.duty.name, [from, to]))?;
        let ends = [gap.first_end, gap.last_end];
        note_gap(&mut self.gaps, gap);
        Some(ends)
    }

    pub(super) fn next(&mut self) -> Result<Read> {
        let Some(record) = self.journal.read(self.at.record) else { return Ok(Read::Nothing) };
        let (source, head) = (self.source, &record.head);
        let (arrived_ms, has_hole) = (head.arrived.fleet_ms(), head.number > self.at.record);
        let expected = if has_hole {
            self.at.rows_before.unwrap_or(self.beginning.rows_before)
        } else {
            head.rows_before
        };
        let mut lost = expected.min(head.rows_before)..head.rows_before;
        (self.at.record, self.at.rows_before) =
            (head.number + 1, Some(head.rows_before + record.len()));
        let is_own = head.number >= self.beginning.own
            || self.beginning.has_past && arrived_ms >= self.beginning.query_ms;
        if head.is_last && is_own && !has_hole {
            return Ok(Read::End);
        } else if head.is_last && is_own {
            // The hole comes first.
            self.at.record = head.number;
        }
        // A window would take a NULL for the value, where a row shows that it has none.
        let step = &source.shared.query.steps[source.step() as usize];
        let batch = record.batch_for(step, source.next_window().is_none());
        let lacks_columns = batch.is_none() && record.len() > 0;
        lost.end += if lacks_columns { record.len() } else { 0 };
        if has_hole || head.has_gap || lacks_columns {
            let was_certain = self.missed.is_some_and(|it| it.is_certain);
            let is_certain = was_certain
                || self.beginning.has_past
                || self.at.cadence.last_ms > 0
                || !lost.is_empty();
            self.missed = Some(Missed { until_ms: arrived_ms, is_certain });
        }
        let mut admitted = Admitted {
            record: record.clone(),
            rows: None,
            verdict: Verdict::default(),
            is_before_start: false,
            lost,
        };
        let Some(batch) = batch else { return Ok(Read::Record(admitted)) };
        let is_history = !is_own && arrived_ms < self.beginning.query_ms;
        if is_history && !self.clock.goes_by_ingestion() {
            // Only by the clock can it tell which of the earlier rows belong to its first windows.
            let highest = self.clock.highest_of(&batch)?;
            if highest.is_none_or(|time| time.abs_diff(arrived_ms) > Cadence::NEAR_MS) {
                self.unused_until =
                    self.unused_until.max(highest.filter(|&time| time < arrived_ms));
                return Ok(Read::Record(Admitted { is_before_start: true, ..admitted }));
            }
        }
        // Before the coordinator has answered, the worker's own clock may be anywhere.
        let now =
            if head.arrived.skew_ms.is_some() { head.arrived } else { source.shared.clock.now() };
        let [trusted, future] =
            [now.fleet_ms(), now.latest_ms()].map(|it| it.saturating_add(max_future_ms(source)));
        let (limits, before) =
            (Limits { trusted, future, only: self.only.clone() }, self.clock.watermark);
        let (rows, verdict) = self.clock.admit(&batch, |_| arrived_ms, Some(&limits))?;
        (self.latest, self.at.highest) = (self.latest.max(verdict.latest), self.clock.highest);
        if let Some(span) = verdict.span {
            self.at.cadence.note(arrived_ms, span);
            self.close_gap(before, span);
        }
        // A group's windows each mark the rows that are late for them.
        let left_out = &verdict.slices[usize::from(source.shared.timing.cover.is_some())..];
        left_out.iter().flat_map(|it| &it.0).for_each(|&times| _ = self.mark(times));
        if is_history {
            let floor = self.beginning.query_ms;
            note_gap(
                &mut self.gaps,
                Gap { source: Gap::UNWRITTEN.into(), first_end: 0, last_end: floor },
            );
            admitted.is_before_start =
                source.shared.timing.release(source.step(), self.latest) <= floor;
        }
        Ok(Read::Record(Admitted { rows: Some(rows), verdict, ..admitted }))
    }

    /// Rows with these times have come. What was missed lies between the watermark before and them.
    fn close_gap(&mut self, watermark: u64, [lowest, highest]: [u64; 2]) {
        if let Some(until) = self.unused_until.take() {
            let timing = &self.source.shared.timing;
            let ends = [
                timing.gap(self.source.step(), "", [lowest; 2]).first_end,
                timing.release(self.source.step(), until),
            ];
            (ends[0] <= ends[1]).then(|| self.mark([lowest.min(until), until.min(highest)]));
        }
        let Some(Missed { until_ms, is_certain }) = self.missed.take() else { return };
        // The missed rows may have been ahead of these by as much as rows are out of order.
        let lateness_ms = self.source.duty.spec.lateness_ms.unwrap_or(0);
        if self.at.cadence.follows_the_clock() {
            let to = until_ms.saturating_sub_signed(self.at.cadence.age_ms).min(highest);
            let to = to.max(to.saturating_add(lateness_ms).min(until_ms));
            let from =
                if watermark > 0 { watermark } else { lowest.min(to).min(self.beginning.query_ms) };
            self.mark([from, to]);
        } else if is_certain {
            self.mark([watermark, highest.saturating_add(lateness_ms)]);
        }
    }
}
