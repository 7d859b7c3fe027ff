//! What flows from one operator to the next.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt64Array};
use arrow::compute::{cast, concat_batches, filter, filter_record_batch};
use arrow::datatypes::{DataType as ArrowType, Int64Type, UInt64Type};

use crate::column;
use crate::error::{Error, Result};
use crate::slices::MAX_TIME;

/// Some rows of a step, or partial aggregates.
#[derive(Clone, Debug)]
pub struct Rows {
    /// All columns of the step, with a `NullArray` for each that is not needed. For partial
    /// aggregates, the keys and then the states. Names and nullability mean nothing.
    pub batch: RecordBatch,
    /// One for each row, and never NULL: when a source's row came in, the end of a result's window,
    /// or the start of a partial aggregate's slice. Filters and projections carry it along.
    pub times: Option<UInt64Array>,
}

impl Rows {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.batch.num_rows()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// About the bytes of their values.
    pub fn bytes(&self) -> usize {
        let columns = self.batch.columns().iter().map(|it| column::bytes(it));
        columns.chain(self.times.iter().map(|it| column::bytes(it))).sum()
    }

    /// Those whose time is after `end`; all, if they have no times.
    ///
    /// # Panics
    /// If there is not one time for each row.
    pub fn after(&self, end: u64) -> Self {
        let Some(times) = &self.times else { return self.clone() };
        self.masked(&BooleanArray::from_unary(times, |time| time > end))
    }

    /// Those for which the mask is true.
    ///
    /// # Panics
    /// If the mask has another length.
    pub fn masked(&self, is_kept: &BooleanArray) -> Self {
        let batch = filter_record_batch(&self.batch, is_kept).expect("each row is in the mask");
        let times = self.times.as_ref().map(|it| filter(it, is_kept).expect("each row has a time"));
        Self { batch, times: times.map(|it| it.as_primitive().clone()) }
    }

    /// Each run of rows with one time, and that time. Nothing if they have no times.
    pub fn by_time(&self) -> Vec<(u64, Self)> {
        let (Some(times), mut start) = (&self.times, 0) else { return Vec::new() };
        let run = |run: &[u64]| {
            let (batch, times) =
                (self.batch.slice(start, run.len()), times.slice(start, run.len()));
            start += run.len();
            (run[0], Self { batch, times: Some(times) })
        };
        times.values().chunk_by(|a, b| a == b).map(run).collect()
    }

    /// Rows of one step, one after another. Nothing if there are none.
    pub fn concat(all: &[Self]) -> Result<Option<Self>, Error> {
        let Some(first) = all.first() else { return Ok(None) };
        let batch = concat_batches(first.batch.schema_ref(), all.iter().map(|it| &it.batch))?;
        let times = all.iter().flat_map(|it| &it.times).flat_map(|it| it.values()).copied();
        Ok(Some(Self {
            batch,
            times: first.times.as_ref().map(|_| UInt64Array::from_iter_values(times)),
        }))
    }

    /// The times by which a window takes them: a column's, or else their own.
    pub(crate) fn times_by(&self, timestamp: Option<usize>) -> Result<UInt64Array> {
        match (timestamp, &self.times) {
            (Some(column), _) => event_times(self, column),
            (None, Some(times)) if times.len() == self.len() => Ok(clamped(times.clone())),
            (None, _) => Err(Error::Mismatch("rows without times".to_owned())),
        }
    }
}

/// A column of integers or timestamps as times of at most [`MAX_TIME`]. NULL and negative values are NULL.
pub fn event_times(rows: &Rows, column: usize) -> Result<UInt64Array, Error> {
    let times = rows.batch.columns().get(column);
    let ms = times.and_then(|it| column::milliseconds(it)).map(|it| Arc::new(it) as ArrayRef);
    let integers = (ms.as_ref().or(times).filter(|it| it.data_type().is_integer()))
        .ok_or_else(|| Error::Mismatch(format!("column {column} is absent, or no integer")))?;
    if let Some(signed) = integers.as_primitive_opt::<Int64Type>()
        && signed.values().iter().fold(0, |bits, time| bits | time) >= 0
    {
        let times = signed.values().inner().clone().into();
        return Ok(UInt64Array::new(times, signed.nulls().cloned()));
    }
    Ok(clamped(match integers.as_primitive_opt::<UInt64Type>() {
        Some(times) => times.clone(),
        None => cast(integers, &ArrowType::UInt64)?.as_primitive().clone(),
    }))
}

fn clamped(times: UInt64Array) -> UInt64Array {
    // No time is above the union of all their bits, and that is quick to find.
    match times.values().iter().fold(0, |bits, time| bits | time) <= MAX_TIME {
        true => times,
        false => times.unary(|time| time.min(MAX_TIME)),
    }
}
