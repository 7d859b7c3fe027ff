//! Conversions. A column gives what the same value gives as a literal, and NULL where that is refused.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float32Array, Float64Array, Int64Array, StringArray,
    UInt64Array,
};
use arrow::compute::{self, nullif};
use arrow::datatypes::{ArrowPrimitiveType, DataType as ArrowType, Float32Type, Float64Type};
use tributary_model::query::DataType;

use super::times;
use crate::column::arrow_type;
use crate::error::Result;

pub(super) fn cast(values: &ArrayRef, to: DataType) -> Result<ArrayRef> {
    // Arrow spells and reads some values in its own way, so it gets only what is left.
    let near = match values.data_type() {
        _ if to == DataType::Timestamp => return times::cast(values),
        ArrowType::Timestamp(..) if to.is_text() => times::spell(values),
        ArrowType::Timestamp(..) => compute::cast(values, &ArrowType::Int64)?,
        ArrowType::Utf8 if !to.is_text() => read(values.as_string(), to),
        ArrowType::Float32 if to.is_text() => spell::<Float32Type>(values),
        ArrowType::Float64 if to.is_text() => spell::<Float64Type>(values),
        _ => values.clone(),
    };
    let converted = compute::cast(&near, &arrow_type(to))?;
    if to != DataType::Char {
        return Ok(converted);
    }
    let is_no_char = BooleanArray::from_unary(converted.as_string::<i32>(), |it| it.len() != 1);
    Ok(nullif(&converted, &is_no_char)?)
}

fn spell<T: ArrowPrimitiveType>(floats: &ArrayRef) -> ArrayRef {
    let texts = floats.as_primitive::<T>().iter().map(|it| it.map(|number| format!("{number:?}")));
    Arc::new(texts.collect::<StringArray>())
}

/// Integers get 64 bits.
fn read(texts: &StringArray, to: DataType) -> ArrayRef {
    let integers = || parsed::<i128>(texts);
    match to {
        DataType::Boolean => {
            let truths = texts.iter().map(|it| it?.trim().to_lowercase().parse::<bool>().ok());
            Arc::new(truths.collect::<BooleanArray>())
        }
        DataType::Float32 => {
            let floats =
                parsed::<f64>(texts).map(|it| Some(it? as f32).filter(|it| it.is_finite()));
            Arc::new(floats.collect::<Float32Array>())
        }
        DataType::Float64 => {
            let floats = parsed::<f64>(texts).map(|it| it.filter(|it| it.is_finite()));
            Arc::new(floats.collect::<Float64Array>())
        }
        DataType::UInt64 => {
            Arc::new(integers().map(|it| u64::try_from(it?).ok()).collect::<UInt64Array>())
        }
        _ => Arc::new(integers().map(|it| i64::try_from(it?).ok()).collect::<Int64Array>()),
    }
}

fn parsed<T: FromStr>(texts: &StringArray) -> impl Iterator<Item = Option<T>> {
    texts.iter().map(|text| text?.trim().parse().ok())
}
