//! Rows as bytes. Arrow's own format costs 500 bytes a message, and many messages hold one row.
//!
//! ```text
//! rows    number of rows, number of columns × 2 + whether there are times, columns, times
//! column  tag, [a bit for each row: is it valid], values
//! values  little-endian numbers | a bit for each row | a length for each row, then all text or sketches
//! times   a column | RUNS, then pairs of a count and the step from the time before
//! ```
//!
//! Counts and lengths are LEB128. The low half of a tag is a position in [`TYPES`]. For columns that
//! are not sent, the high half says how many more of them follow.

use std::sync::{Arc, LazyLock};

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryArray, BooleanArray, NullArray, StringArray,
    UInt64Array, downcast_primitive_array, make_array,
};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType as ArrowType, Field, FieldRef, Schema};
use tributary_model::query::DataType;

use crate::error::{Error, Result};
use crate::rows::Rows;
use crate::{column, shape};

const _: () = assert!(cfg!(target_endian = "little"), "numbers are copied as they lie in memory");

static TYPES: LazyLock<[ArrowType; 15]> = LazyLock::new(|| {
    use ArrowType::*;
    let timestamp = column::arrow_type(DataType::Timestamp);
    [
        Null, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float32, Float64, Boolean,
        Utf8, timestamp, Binary,
    ]
});

/// One for each of [`TYPES`], so that decoding makes none.
static FIELDS: LazyLock<[FieldRef; 15]> =
    LazyLock::new(|| TYPES.clone().map(|data_type| Arc::new(Field::new("", data_type, true))));

const TYPE_BITS: u8 = 0x0f;
const HAS_NULLS: u8 = 0x10;
/// No column of times has this tag.
const RUNS: u8 = 0x20;

/// Columns that are not sent take no bytes, so the bytes do not bound these two. No operator emits more.
const MAX_ROWS: usize = 1 << 27;
const MAX_COLUMNS: usize = 1 << 16;

impl Rows {
    /// Appends them as bytes that [`Rows::decode`] reads.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let columns = self.batch.columns();
        out.reserve(self.bytes() + columns.len() + 8);
        write_number(out, self.len() as u64);
        write_number(out, columns.len() as u64 * 2 + u64::from(self.times.is_some()));
        for alike in
            columns.chunk_by(|a, b| !is_sent(a) && !is_sent(b)).flat_map(|it| it.chunks(16))
        {
            match is_sent(&alike[0]) {
                true => write_column(out, &alike[0]),
                false => out.push((alike.len() as u8 - 1) << 4),
            }
        }
        if let Some(times) = &self.times {
            write_times(out, times, columns.iter().any(is_sent));
        }
    }

    /// The rows that [`Rows::encode`] wrote. They must take all of the bytes.
    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader { bytes };
        let len = reader.count(MAX_ROWS)?;
        let header = reader.count(2 * MAX_COLUMNS + 1)?;
        let (width, has_times) = (header / 2, header % 2 == 1);
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        while columns.len() < width {
            let tag = reader.take(1)?[0];
            let column = reader.column(tag, len)?;
            let count = if is_sent(&column) { 1 } else { usize::from(tag >> 4) + 1 };
            fields.resize(fields.len() + count, FIELDS[usize::from(tag & TYPE_BITS)].clone());
            columns.resize(columns.len() + count, column);
        }
        let times =
            has_times.then(|| reader.times(len, columns.iter().any(is_sent))).transpose()?;
        if columns.len() > width || !reader.bytes.is_empty() {
            return Err(Error::Damaged("there is more than they announce"));
        }
        Ok(Self { batch: shape::batch(Arc::new(Schema::new(fields)), len, columns)?, times })
    }
}

fn is_sent(column: &ArrayRef) -> bool {
    !column.data_type().is_null()
}

pub(crate) fn write_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn write_bits(out: &mut Vec<u8>, bits: &BooleanBuffer) {
    let end = out.len() + bits.len().div_ceil(8);
    bits.bit_chunks().iter_padded().for_each(|word| out.extend(word.to_le_bytes()));
    out.truncate(end);
}

fn write_column(out: &mut Vec<u8>, column: &dyn Array) {
    // A type that no query has gets a tag that is refused.
    let kind =
        TYPES.iter().position(|it| it == column.data_type()).map_or(TYPE_BITS, |at| at as u8);
    let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0);
    out.push(if nulls.is_some() { kind | HAS_NULLS } else { kind });
    if let Some(nulls) = nulls {
        write_bits(out, nulls.inner());
    }
    downcast_primitive_array!(
        column => out.extend_from_slice(column.values().inner()),
        ArrowType::Boolean => write_bits(out, column.as_boolean().values()),
        ArrowType::Utf8 => write_bytes(out, &column.as_string::<i32>().clone().into()),
        ArrowType::Binary => write_bytes(out, column.as_binary()),
        _ => {}
    );
}

fn write_bytes(out: &mut Vec<u8>, values: &BinaryArray) {
    values.offsets().lengths().for_each(|length| write_number(out, length as u64));
    let first = values.value_offsets()[0] as usize;
    out.extend_from_slice(&values.value_data()[first..][..column::text_bytes(values)]);
}

/// Runs need a column beside them, or a few damaged bytes could ask for any amount of memory.
fn write_times(out: &mut Vec<u8>, times: &UInt64Array, has_column: bool) {
    let runs = || times.values().chunk_by(|a, b| a == b);
    if !has_column || runs().count() > times.len().div_ceil(2) {
        return write_column(out, times);
    }
    out.push(RUNS);
    let mut before = 0;
    for run in runs() {
        write_number(out, run.len() as u64);
        write_number(out, run[0].wrapping_sub(before));
        before = run[0];
    }
}

pub(crate) struct Reader<'a> {
    pub(crate) bytes: &'a [u8],
}

impl<'a> Reader<'a> {
    pub(crate) fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.bytes.split_off(..count).ok_or(Error::Damaged("they end too early"))
    }

    pub(crate) fn number(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Error::Damaged("a number has no end"))
    }

    pub(crate) fn count(&mut self, most: usize) -> Result<usize> {
        let count = usize::try_from(self.number()?).ok().filter(|&count| count <= most);
        count.ok_or(Error::Damaged("a count is too large"))
    }

    fn bits(&mut self, len: usize) -> Result<BooleanBuffer> {
        Ok(BooleanBuffer::new(Buffer::from(self.take(len.div_ceil(8))?), 0, len))
    }

    fn column(&mut self, tag: u8, len: usize) -> Result<ArrayRef> {
        if tag & TYPE_BITS == 0 {
            return Ok(Arc::new(NullArray::new(len)));
        }
        let data_type = TYPES.get(usize::from(tag & !HAS_NULLS));
        let data_type = data_type.ok_or(Error::Damaged("a column has an unknown type"))?;
        let nulls =
            (tag & HAS_NULLS != 0).then(|| self.bits(len)).transpose()?.map(NullBuffer::new);
        Ok(match data_type {
            ArrowType::Boolean => Arc::new(BooleanArray::new(self.bits(len)?, nulls)),
            ArrowType::Utf8 => Arc::new(
                StringArray::try_from_binary(self.binary(len, nulls)?)
                    .map_err(|_| Error::Damaged("their text is not UTF-8"))?,
            ),
            ArrowType::Binary => Arc::new(self.binary(len, nulls)?),
            number => {
                let values = Buffer::from(self.take(len * column::width(number))?);
                let data = ArrayData::builder(number.clone()).len(len).add_buffer(values);
                make_array(data.nulls(nulls).build()?)
            }
        })
    }

    fn binary(&mut self, len: usize, nulls: Option<NullBuffer>) -> Result<BinaryArray> {
        let mut offsets = Vec::with_capacity(len.min(self.bytes.len()) + 1);
        let mut end = 0;
        offsets.push(0);
        for _ in 0..len {
            end += self.count(i32::MAX as usize - end)?;
            offsets.push(end as i32);
        }
        let bytes = Buffer::from(self.take(end)?);
        Ok(BinaryArray::try_new(OffsetBuffer::new(offsets.into()), bytes, nulls)?)
    }

    fn times(&mut self, len: usize, has_column: bool) -> Result<UInt64Array> {
        let tag = self.take(1)?[0];
        if tag != RUNS || !has_column {
            let column = self.column(tag, len)?;
            let times = column.as_primitive_opt().filter(|_| column.null_count() == 0);
            return times.cloned().ok_or(Error::Damaged("their times are no times"));
        }
        let (mut times, mut time) = (Vec::with_capacity(len), 0_u64);
        while times.len() < len {
            let count = self.count(len - times.len())?;
            time = time.wrapping_add(self.number()?);
            times.resize(times.len() + count, time);
        }
        Ok(times.into())
    }
}
