//! A source's watermark, and which of its rows are late. While it has rows, both follow from those
//! alone, so they are the same under every plan and in every replay.

use std::ops::Range;

use arrow::array::{Array, AsArray, BooleanArray, BooleanBufferBuilder, RecordBatch, UInt64Array};
use arrow::compute::{filter, filter_record_batch, max, min};
use tributary_model::query::Window;
use tributary_operators::slices::{slice_end, slice_start};
use tributary_operators::{Rows, Transform, event_times};
use tributary_protocol::{END, Spans};

use super::Source;
use crate::error::{Error, Result};

pub(super) struct Clock {
    prune: Transform,
    /// None if no window reads the source.
    reading: Option<Reading>,
    lateness_ms: u64,
    /// In a group it drops no row, and flags those that some window must not take.
    flags_rows: bool,
    /// The highest time so far.
    pub(super) highest: u64,
    /// The start of a slice. Rows before it are late.
    pub(super) watermark: u64,
}

/// Which times a piece of a live source may have.
pub(super) struct Limits {
    /// A row after this moves no watermark,
    pub(super) trusted: u64,
    /// and one after this is left out.
    pub(super) future: u64,
    /// For a revision: only these times count, and no row is late.
    pub(super) only: Option<Range<u64>>,
}

/// What became of a piece's rows.
#[derive(Default)]
pub(super) struct Verdict {
    pub(super) late: u64,
    pub(super) future: u64,
    /// Their timestamp is NULL or negative.
    pub(super) untimed: u64,
    /// The slices of the late rows, and of those in the future.
    pub(super) slices: [Spans; 2],
    /// Of each late row, its time and the watermark that it was behind.
    pub(super) stragglers: Vec<[u64; 2]>,
    /// Under limits, the lowest and the highest of the trusted times, and the highest of all that are kept.
    pub(super) span: Option<[u64; 2]>,
    pub(super) latest: u64,
}

/// How to find a row's time.
struct Reading {
    window: Window,
    projections: Vec<Transform>,
    /// None for ingestion time.
    column: Option<usize>,
}

impl Clock {
    pub(super) fn new(source: &Source, lateness_ms: u64, highest: u64) -> Result<Self> {
        let reading = source.next_window().map(|next| {
            let projections = next.projections.iter().map(|&step| source.transform(step));
            let projections = projections.collect::<Result<_>>()?;
            Ok::<_, Error>(Reading { window: next.window, projections, column: next.column })
        });
        let (prune, reading) = (source.transform(source.step() as usize)?, reading.transpose()?);
        let flags_rows = source.shared.timing.cover.is_some();
        let mut clock = Self { prune, reading, lateness_ms, flags_rows, highest: 0, watermark: 0 };
        clock.reach(highest);
        Ok(clock)
    }

    pub(super) fn goes_by_ingestion(&self) -> bool {
        self.reading.as_ref().is_some_and(|reading| reading.column.is_none())
    }

    /// Advances the clock as if a row with this time had arrived.
    pub(super) fn reach(&mut self, time: u64) {
        self.highest = self.highest.max(time);
        self.close_before(self.highest.saturating_sub(self.lateness_ms));
    }

    pub(super) fn close_before(&mut self, time: u64) {
        if let Some(reading) = &self.reading {
            self.watermark = self.watermark.max(slice_start(reading.window, time));
        }
    }

    /// The rows that are on time, with the columns that the query needs, and what became of the others.
    /// `came_at` gives a row's ingestion time.
    pub(super) fn admit(
        &mut self,
        batch: &RecordBatch,
        came_at: impl Fn(u64) -> u64,
        limits: Option<&Limits>,
    ) -> Result<(Rows, Verdict)> {
        let mut rows = self.prune.apply(&Rows { batch: batch.clone(), times: None })?;
        if self.goes_by_ingestion() {
            let times = (0..rows.len() as u64).map(|row| came_at(row).max(self.highest));
            rows.times = Some(UInt64Array::from_iter_values(times));
        }
        let Some((times, window)) = self.times(&rows)? else {
            return Ok((rows, Verdict::default()));
        };
        let mut verdict = Verdict { untimed: times.null_count() as u64, ..Verdict::default() };
        let (mut trusted, mut future) = (times.clone(), Vec::new());
        let rows_where = |test: &dyn Fn(u64) -> bool| -> Vec<usize> {
            (0..times.len()).filter(|&row| times.is_valid(row) && test(times.value(row))).collect()
        };
        if let Some(limits) = limits {
            verdict.latest = max(&times).unwrap_or(0);
            if verdict.latest > limits.trusted {
                future = rows_where(&|time| time > limits.future);
                trusted = times.unary_opt(|time| (time <= limits.trusted).then_some(time));
                verdict.latest =
                    times.iter().flatten().filter(|&time| time <= limits.future).max().unwrap_or(0);
            }
            verdict.span = min(&trusted).zip(max(&trusted)).map(Into::into);
        }
        let (mut late, watermarks) = self.find_late(&trusted, window);
        let only = limits.and_then(|it| it.only.as_ref());
        let outside =
            only.map(|only| rows_where(&|time| !only.contains(&time))).unwrap_or_default();
        late.retain(|_| only.is_none());
        (verdict.late, verdict.future) = (late.len() as u64, future.len() as u64);
        verdict.stragglers =
            late.iter().zip(&watermarks).map(|(&row, &at)| [times.value(row), at]).collect();
        for (slices, rows) in
            verdict.slices.iter_mut().zip([&late, &future]).filter(|_| limits.is_some())
        {
            let mut starts: Vec<_> =
                rows.iter().map(|&row| slice_start(window, times.value(row))).collect();
            starts.dedup();
            starts.into_iter().for_each(|start| slices.add([start, slice_end(window, start) - 1]));
        }
        if self.flags_rows && late.len() + future.len() > 0 {
            let mut flags =
                rows.times.as_ref().map_or_else(|| vec![0; rows.len()], |it| it.values().to_vec());
            for (&row, &watermark) in late.iter().zip(&watermarks) {
                flags[row] = if self.goes_by_ingestion() { END } else { watermark };
            }
            future.iter().for_each(|&row| flags[row] = END);
            rows.times = Some(flags.into());
        } else if late.len() + future.len() + outside.len() > 0 {
            let mut is_kept = BooleanBufferBuilder::new(rows.len());
            is_kept.append_n(rows.len(), true);
            [late, future, outside].iter().flatten().for_each(|&row| is_kept.set_bit(row, false));
            let is_kept = BooleanArray::new(is_kept.finish(), None);
            rows.batch = filter_record_batch(&rows.batch, &is_kept).map_err(Error::new)?;
            let times =
                rows.times.map(|times| filter(&times, &is_kept)).transpose().map_err(Error::new)?;
            rows.times = times.map(|it| it.as_primitive().clone());
        }
        Ok((rows, verdict))
    }

    /// The highest time in a batch, which it does not take in.
    pub(super) fn highest_of(&self, batch: &RecordBatch) -> Result<Option<u64>> {
        let rows = self.prune.apply(&Rows { batch: batch.clone(), times: None })?;
        Ok(self.times(&rows)?.and_then(|(times, _)| max(&times)))
    }

    /// How far the rows of a batch lie behind the highest before them, at most.
    pub(super) fn disorder_of(&mut self, batch: &RecordBatch) -> Result<u64> {
        let rows = self.prune.apply(&Rows { batch: batch.clone(), times: None })?;
        let Some((times, _)) = self.times(&rows)? else { return Ok(0) };
        let behind = times.iter().flatten().map(|time| {
            self.highest = self.highest.max(time);
            self.highest - time
        });
        Ok(behind.max().unwrap_or(0))
    }

    fn times(&self, rows: &Rows) -> Result<Option<(UInt64Array, Window)>> {
        let Some(Reading { window, projections, column }) = &self.reading else { return Ok(None) };
        let Some(column) = *column else { return Ok(rows.times.clone().map(|it| (it, *window))) };
        let projected = projections.iter().try_fold(rows.clone(), |rows, it| it.apply(&rows))?;
        Ok(Some((event_times(&projected, column)?, *window)))
    }

    /// The late rows, and the watermark when each came.
    fn find_late(&mut self, times: &UInt64Array, window: Window) -> (Vec<usize>, Vec<u64>) {
        let closes_at = |it: &Self| slice_end(window, it.watermark).saturating_add(it.lateness_ms);
        let (mut late, mut highest, mut next_close) = (Vec::new(), self.highest, closes_at(self));
        for (row, time) in times.iter().enumerate() {
            let Some(time) = time else { continue };
            highest = highest.max(time);
            if time < self.watermark {
                late.push((row, self.watermark));
            } else if time >= next_close {
                self.reach(time);
                next_close = closes_at(self);
            }
        }
        self.highest = highest;
        late.into_iter().unzip()
    }
}
