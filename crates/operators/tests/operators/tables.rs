//! Between batches, the interpreter's rows and text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringArray};
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType as ArrowType, Field, Float64Type, Schema};
use tributary_model::query::{Column, Value};
use tributary_operators::{Rows, arrow_type};

use crate::evaluate::Row;

/// The fields claim to have no NULL where they can, and all have one name.
pub(crate) fn from_arrays(len: usize, columns: Vec<ArrayRef>) -> Rows {
    let field = |it: &ArrayRef| Field::new("any", it.data_type().clone(), it.null_count() > 0);
    let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
    let options = RecordBatchOptions::new().with_row_count(Some(len));
    Rows {
        batch: RecordBatch::try_new_with_options(schema, columns, &options).unwrap(),
        times: None,
    }
}

/// Rows are separated by `;` and cells by `,`.
pub(crate) fn table(schema: &str, text: &str) -> Rows {
    from_cells(
        &crate::columns(schema),
        &text.split(';').map(|it| it.split(',').collect()).collect::<Vec<_>>(),
    )
}

fn from_cells<T: AsRef<str>>(schema: &[Column], cells: &[Vec<T>]) -> Rows {
    let column = |(at, column): (usize, &Column)| {
        let texts = cells.iter().map(|row| Some(row[at].as_ref()).filter(|it| *it != "NULL"));
        let strictly = CastOptions { safe: false, ..CastOptions::default() };
        cast_with_options(&texts.collect::<StringArray>(), &arrow_type(column.data_type), &strictly)
    };
    from_arrays(cells.len(), schema.iter().enumerate().map(|it| column(it).unwrap()).collect())
}

pub(crate) fn from_values(schema: &[Column], rows: &[Row]) -> Rows {
    from_cells(schema, &rows.iter().map(spelt).collect::<Vec<_>>())
}

pub(crate) fn values(rows: &Rows) -> Vec<Row> {
    let row = |row| rows.batch.columns().iter().map(|it| value(&it.slice(row, 1))).collect();
    (0..rows.len()).map(row).collect()
}

/// In the form that [`table`] reads.
pub(crate) fn text(rows: &[Row]) -> String {
    rows.iter().map(|row| spelt(row).join(",")).collect::<Vec<_>>().join(";")
}

pub(crate) fn slice(rows: &Rows, from: usize, len: usize) -> Rows {
    Rows {
        batch: rows.batch.slice(from, len),
        times: rows.times.as_ref().map(|it| it.slice(from, len)),
    }
}

fn value(cell: &dyn Array) -> Option<Value> {
    let text = || cast(cell, &ArrowType::Utf8).unwrap().as_string::<i32>().value(0).to_owned();
    Some(match cell.data_type() {
        ArrowType::Null => return None,
        _ if cell.is_null(0) => Value::Null,
        ArrowType::Boolean => Value::Boolean(cell.as_boolean().value(0)),
        ArrowType::Utf8 | ArrowType::Timestamp(..) => Value::Text(text().into()),
        other if other.is_integer() => Value::Integer(text().parse().unwrap()),
        _ => Value::Float(
            cast(cell, &ArrowType::Float64).unwrap().as_primitive::<Float64Type>().value(0),
        ),
    })
}

/// A column that was not sent is `-`.
fn spelt(row: &Row) -> Vec<String> {
    let spell = |cell: &Option<Value>| match cell {
        None => "-".to_owned(),
        Some(Value::Float(number)) => format!("{number:?}"),
        Some(other) => crate::evaluate::show(other),
    };
    row.iter().map(spell).collect()
}
