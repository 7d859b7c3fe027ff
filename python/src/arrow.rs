//! Frames from and to Arrow.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{DurationNanosecondType, Float64Type};
use arrow_array::{Array, ArrayRef, Float64Array, LargeStringArray, RecordBatch};
use arrow_cast::cast;
use arrow_schema::{DataType, TimeUnit};
use pyo3_arrow::PyTable;
use rayon::prelude::*;
use tributary_formats::{Frame, Series};
use tributary_model::Ids;
use tributary_model::wording::quoted;

use crate::failure::Outcome;

/// Above this, a whole number has digits that a float would lose.
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

pub(crate) fn to_frame(table: PyTable) -> Outcome<Frame> {
    let (batches, schema) = table.into_inner();
    let column = |(at, field): (usize, &arrow_schema::FieldRef)| {
        let chunks: Vec<&ArrayRef> = batches.iter().map(|batch| batch.column(at)).collect();
        let series = series(&chunks, field.data_type());
        let series =
            series.map_err(|it| format!("column {} cannot be read: {it}", quoted(field.name())))?;
        Ok((field.name().clone(), series))
    };
    Ok(Frame {
        columns: schema.fields().par_iter().enumerate().map(column).collect::<Outcome<_>>()?,
    })
}

fn series(chunks: &[&ArrayRef], kind: &DataType) -> Result<Series, arrow_schema::ArrowError> {
    let rows = chunks.iter().map(|chunk| chunk.len()).sum();
    if kind.is_numeric() {
        let mut numbers = Vec::with_capacity(rows);
        for chunk in chunks {
            let chunk = cast(chunk, &DataType::Float64)?;
            numbers.extend(
                chunk.as_primitive::<Float64Type>().iter().map(|it| it.unwrap_or(f64::NAN)),
            );
        }
        if !kind.is_integer() || !numbers.iter().any(|it| it.abs() >= LARGEST_EXACT) {
            return Ok(Series::Numbers(numbers));
        }
    }
    let mut texts = Ids::default();
    texts.reserve(rows);
    for chunk in chunks {
        if let DataType::Duration(_) = kind {
            let nanoseconds = cast(chunk, &DataType::Duration(TimeUnit::Nanosecond))?;
            for cell in nanoseconds.as_primitive::<DurationNanosecondType>() {
                texts.push(&cell.map(|it| format!("{} ms", it as f64 / 1e6)).unwrap_or_default());
            }
            continue;
        }
        let options = arrow_cast::display::FormatOptions::new();
        match cast(chunk, &DataType::LargeUtf8) {
            Ok(chunk) => {
                chunk.as_string::<i64>().iter().for_each(|it| texts.push(it.unwrap_or("")))
            }
            // A column of lists or records may stand beside the ones that matter.
            Err(_) => {
                let shown = arrow_cast::display::ArrayFormatter::try_new(chunk, &options)?;
                (0..chunk.len()).try_for_each(|row| {
                    shown.value(row).try_to_string().map(|it| texts.push(&it))
                })?;
            }
        }
    }
    Ok(Series::Texts(texts))
}

pub(crate) fn to_table(frame: Frame) -> Outcome<PyTable> {
    let array = |(title, series): (String, Series)| -> (String, ArrayRef, bool) {
        match series {
            Series::Numbers(numbers) => {
                let cells = numbers.into_iter().map(|it| (!it.is_nan()).then_some(it));
                (title, Arc::new(Float64Array::from_iter(cells)), true)
            }
            Series::Texts(texts) => {
                let cells = texts.iter().map(|it| (!it.is_empty()).then_some(it));
                (title, Arc::new(LargeStringArray::from_iter(cells)), true)
            }
        }
    };
    let batch = RecordBatch::try_from_iter_with_nullable(
        frame.columns.into_par_iter().map(array).collect::<Vec<_>>(),
    )?;
    Ok(PyTable::try_new(vec![batch.clone()], batch.schema())?)
}
