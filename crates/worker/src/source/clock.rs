//! A source's watermark, and which of its rows are late. Both follow from its own rows alone, so
//! they are the same under every plan and in every replay.

use arrow::array::{Array, BooleanArray, BooleanBufferBuilder, RecordBatch, UInt64Array};
use arrow::compute::filter_record_batch;
use tributary_model::query::Window;
use tributary_operators::slices::{slice_end, slice_start};
use tributary_operators::{Rows, Transform, event_times};

use super::Source;
use crate::error::{Error, Result};

pub(super) struct Clock {
    prune: Transform,
    /// None if no window reads the source.
    reading: Option<Reading>,
    lateness_ms: u64,
    /// The highest time so far.
    pub(super) highest: u64,
    /// The start of a slice. Rows before it are late.
    pub(super) watermark: u64,
}

/// The rows of a piece that reach no window.
#[derive(Clone, Copy, Default)]
pub(super) struct LeftOut {
    pub(super) late: u64,
    /// The earliest time of those.
    pub(super) earliest_late: Option<u64>,
    /// Their timestamp is NULL or negative.
    pub(super) untimed: u64,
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
        let mut clock = Self { prune, reading, lateness_ms, highest: 0, watermark: 0 };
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

    /// The rows that are on time, with the columns that the query needs, and how many are not.
    /// `came_at` gives a row's ingestion time.
    pub(super) fn admit(
        &mut self,
        batch: &RecordBatch,
        came_at: impl Fn(u64) -> u64,
    ) -> Result<(Rows, LeftOut)> {
        let mut rows = self.prune.apply(&Rows { batch: batch.clone(), times: None })?;
        if self.goes_by_ingestion() {
            let times = (0..rows.len() as u64).map(|row| came_at(row).max(self.highest));
            rows.times = Some(UInt64Array::from_iter_values(times));
        }
        let Some((times, window)) = self.times(&rows)? else {
            return Ok((rows, LeftOut::default()));
        };
        let late = self.find_late(&times, window);
        if !late.is_empty() {
            let mut is_kept = BooleanBufferBuilder::new(rows.len());
            is_kept.append_n(rows.len(), true);
            late.iter().for_each(|&row| is_kept.set_bit(row, false));
            let is_kept = BooleanArray::new(is_kept.finish(), None);
            rows.batch = filter_record_batch(&rows.batch, &is_kept).map_err(Error::new)?;
        }
        let earliest_late = late.iter().map(|&row| times.value(row)).min();
        let untimed = times.null_count() as u64;
        Ok((rows, LeftOut { late: late.len() as u64, earliest_late, untimed }))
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

    fn find_late(&mut self, times: &UInt64Array, window: Window) -> Vec<usize> {
        let closes_at = |it: &Self| slice_end(window, it.watermark).saturating_add(it.lateness_ms);
        let (mut late, mut highest, mut next_close) = (Vec::new(), self.highest, closes_at(self));
        for (row, time) in times.iter().enumerate() {
            let Some(time) = time else { continue };
            highest = highest.max(time);
            if time < self.watermark {
                late.push(row);
            } else if time >= next_close {
                self.reach(time);
                next_close = closes_at(self);
            }
        }
        self.highest = highest;
        late
    }
}
