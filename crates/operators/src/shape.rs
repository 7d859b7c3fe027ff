//! Between rows of full width and the columns of them that are sent.

use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray, RecordBatch, RecordBatchOptions, UInt64Array};
use arrow::datatypes::{DataType as ArrowType, Field, Schema, SchemaRef};
use tributary_model::query::{Query, Step};

use crate::block::Block;
use crate::column::{self, arrow_type};
use crate::error::{Error, Result};
use crate::rows::Rows;

/// The step at a position.
pub(crate) fn step_at(query: &Query, at: usize) -> Result<&Step> {
    query.steps.get(at).ok_or_else(|| Error::Mismatch(format!("the query has no step {at}")))
}

/// The types of a batch's columns, and which of them are sent.
pub(crate) struct Shape {
    schema: SchemaRef,
    sent: Vec<usize>,
}

impl Shape {
    /// `Null` is the type of a column that is not sent.
    pub(crate) fn new(types: impl IntoIterator<Item = ArrowType>) -> Self {
        let field = |(at, data_type): (usize, _)| Field::new(at.to_string(), data_type, true);
        let fields: Vec<Field> = types.into_iter().enumerate().map(field).collect();
        let sent = (0..fields.len()).filter(|&at| !fields[at].data_type().is_null()).collect();
        Self { schema: Arc::new(Schema::new(fields)), sent }
    }

    /// Of what a step emits.
    pub(crate) fn of(step: &Step) -> Self {
        Self::new(step.schema.iter().zip(&step.needed).map(|(column, needed)| match needed {
            true => arrow_type(column.data_type),
            false => ArrowType::Null,
        }))
    }

    /// The positions of the columns that are sent.
    pub(crate) fn sent(&self) -> &[usize] {
        &self.sent
    }

    pub(crate) fn data_type(&self, at: usize) -> &ArrowType {
        self.schema.field(at).data_type()
    }

    /// The columns that are sent. The batch may have more.
    pub(crate) fn pick(&self, batch: &RecordBatch) -> Result<Block> {
        let picked = |&at: &usize| column::expect(batch, at, self.data_type(at)).cloned();
        let columns = self.sent.iter().map(picked).collect::<Result<_>>()?;
        Ok(Block { len: batch.num_rows(), columns })
    }

    /// The batch of full width that has these columns sent.
    pub(crate) fn batch(&self, sent: Block) -> Result<RecordBatch> {
        let (len, width) = (sent.len, self.schema.fields().len());
        let mut columns = sent.columns;
        if columns.len() < width {
            let mut all = vec![Arc::new(NullArray::new(len)) as ArrayRef; width];
            self.sent.iter().zip(columns).for_each(|(&at, column)| all[at] = column);
            columns = all;
        }
        batch(self.schema.clone(), len, columns)
    }

    pub(crate) fn rows(&self, sent: Block, times: Option<UInt64Array>) -> Result<Rows> {
        Ok(Rows { batch: self.batch(sent)?, times })
    }
}

/// A batch that keeps its length even without columns.
pub(crate) fn batch(schema: SchemaRef, len: usize, columns: Vec<ArrayRef>) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(len));
    Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
}
