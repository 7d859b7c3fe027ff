//! One column as an Arrow array.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch, UInt64Array};
use arrow::datatypes::{DataType as ArrowType, TimeUnit, TimestampMillisecondType};
use tributary_model::query::DataType;

use crate::error::{Error, Result};

/// The type of a column's array.
pub fn arrow_type(data_type: DataType) -> ArrowType {
    match data_type {
        DataType::Int8 => ArrowType::Int8,
        DataType::Int16 => ArrowType::Int16,
        DataType::Int32 => ArrowType::Int32,
        DataType::Int64 => ArrowType::Int64,
        DataType::UInt8 => ArrowType::UInt8,
        DataType::UInt16 => ArrowType::UInt16,
        DataType::UInt32 => ArrowType::UInt32,
        DataType::UInt64 => ArrowType::UInt64,
        DataType::Float32 => ArrowType::Float32,
        DataType::Float64 => ArrowType::Float64,
        DataType::Boolean => ArrowType::Boolean,
        DataType::Char | DataType::VarSized => ArrowType::Utf8,
        DataType::Timestamp => ArrowType::Timestamp(TimeUnit::Millisecond, Some(UTC.into())),
    }
}

const UTC: &str = "+00:00";

/// Milliseconds as a `TIMESTAMP`.
pub(crate) fn timestamps(ms: &Int64Array) -> ArrayRef {
    Arc::new(ms.reinterpret_cast::<TimestampMillisecondType>().with_timezone(UTC))
}

/// The milliseconds of a `TIMESTAMP`; nothing for another type.
pub(crate) fn milliseconds(column: &dyn Array) -> Option<Int64Array> {
    Some(column.as_primitive_opt::<TimestampMillisecondType>()?.reinterpret_cast())
}

/// The starts or the ends of windows, as a `UINT64` or a `TIMESTAMP`.
pub(crate) fn bounds(times: UInt64Array, data_type: &ArrowType) -> ArrayRef {
    match data_type {
        ArrowType::UInt64 => Arc::new(times),
        _ => timestamps(&times.unary(|time| time as i64)),
    }
}

/// The column at a position, if it has this type. Kernels panic on any other.
pub(crate) fn expect<'a>(
    batch: &'a RecordBatch,
    at: usize,
    wanted: &ArrowType,
) -> Result<&'a ArrayRef> {
    let column = batch.columns().get(at).filter(|column| column.data_type() == wanted);
    column.ok_or_else(|| Error::Mismatch(format!("column {at} is absent, or not {wanted}")))
}

/// The bytes of its text or its sketches, or 0 if it has another type.
pub(crate) fn text_bytes(column: &dyn Array) -> usize {
    let offsets = match column.data_type() {
        ArrowType::Utf8 => column.as_string::<i32>().value_offsets(),
        ArrowType::Binary => column.as_binary::<i32>().value_offsets(),
        _ => return 0,
    };
    (offsets[column.len()] - offsets[0]) as usize
}

/// The bytes that each value takes, besides its text.
pub(crate) fn width(data_type: &ArrowType) -> usize {
    match data_type {
        ArrowType::Null => 0,
        ArrowType::Utf8 | ArrowType::Binary => size_of::<i32>(),
        other => other.primitive_width().unwrap_or(1),
    }
}

/// About the bytes of its values. A part of an array counts only as that part.
pub(crate) fn bytes(column: &dyn Array) -> usize {
    match column.as_list_opt::<i64>() {
        Some(lists) => lists.len() * size_of::<i64>() + bytes(lists.values()),
        None => column.len() * width(column.data_type()) + text_bytes(column),
    }
}
