//! One entry of a journal, and its bytes on the disk.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, NullArray, RecordBatch, new_null_array};
use serde::{Deserialize, Serialize};
use tributary_connectors::Piece;
use tributary_model::query::Step;
use tributary_operators::{Rows, arrow_type};

use crate::chunk::bytes_of;
use crate::error::{Error, Result};
use crate::shared::Moment;

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) head: RecordHead,
    pub(crate) rows: Option<Rows>,
}

/// Its fields and their order are part of the journal's format.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RecordHead {
    /// From 1, without a hole unless something is lost.
    pub(crate) number: u64,
    pub(crate) arrived: Moment,
    /// In all earlier records.
    pub(crate) rows_before: u64,
    /// Whether the source may have missed rows just before.
    pub(crate) has_gap: bool,
    /// Whether the source ends here.
    pub(crate) is_last: bool,
    /// The names of the columns, since a schema may grow.
    names: Vec<String>,
    pub(crate) malformed: u64,
    pub(crate) complaints: Vec<String>,
}

impl Record {
    pub(super) fn of(piece: Option<Piece>, has_gap: bool, is_last: bool) -> Self {
        let mut head = RecordHead { has_gap, is_last, ..RecordHead::default() };
        let rows = piece.and_then(|Piece { batch, malformed, complaints }| {
            head.names = batch.schema_ref().fields().iter().map(|it| it.name().clone()).collect();
            (head.malformed, head.complaints) = (malformed, complaints);
            Some(Rows { batch, times: None }).filter(|rows| !rows.is_empty())
        });
        Self { head, rows }
    }

    pub(crate) fn len(&self) -> u64 {
        self.rows.as_ref().map_or(0, |rows| rows.len() as u64)
    }

    pub(super) fn bytes(&self) -> usize {
        bytes_of(self.rows.as_ref())
    }

    /// Its rows with the columns of a source's step. Nothing if it has none, or lacks a column that is needed.
    /// With `may_pad`, one that can be NULL is NULL then.
    pub(crate) fn batch_for(&self, step: &Step, may_pad: bool) -> Option<RecordBatch> {
        let batch = &self.rows.as_ref()?.batch;
        let columns = step.schema.iter().zip(&step.needed).map(|(column, &is_needed)| {
            let at = self.head.names.iter().position(|name| *name == column.name);
            let fits = |it: &&ArrayRef| {
                *it.data_type() == arrow_type(column.data_type)
                    && (column.nullable || it.null_count() == 0)
            };
            let absent = || match is_needed {
                false => Some(Arc::new(NullArray::new(batch.num_rows())) as ArrayRef),
                true => (may_pad && column.nullable)
                    .then(|| new_null_array(&arrow_type(column.data_type), batch.num_rows())),
            };
            Some((
                "",
                at.and_then(|at| batch.columns().get(at)).filter(fits).cloned().or_else(absent)?,
            ))
        });
        RecordBatch::try_from_iter(columns.collect::<Option<Vec<_>>>()?).ok()
    }

    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = postcard::to_stdvec(&self.head).map_err(Error::new)?;
        self.rows.iter().for_each(|rows| rows.encode(&mut bytes));
        Ok(bytes)
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let (head, rest) = postcard::take_from_bytes(bytes).ok()?;
        Some(Self { head, rows: (!rest.is_empty()).then(|| Rows::decode(rest)).transpose().ok()? })
    }
}
