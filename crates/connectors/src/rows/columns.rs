//! Collects values, and makes Arrow's batches of them.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, PrimitiveArray, RecordBatch, StringArray, TimestampMillisecondArray,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{self as types, ArrowPrimitiveType, Field, Schema, SchemaRef};
use tributary_model::query::{Column, DataType};

use super::times::Times;

/// A value that fits its column.
#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Null,
    /// An integer or a timestamp in two's complement, a boolean as 0 or 1, or the bits of a double.
    Bits(u64),
    Text(&'a str),
}

/// One column's values so far.
pub(crate) struct Values {
    pub(crate) column: Column,
    /// The least and the greatest value of an integer column.
    pub(crate) range: Option<(i128, i128)>,
    /// How a timestamp is spelt.
    pub(super) times: Option<Box<Times>>,
    /// For each row its bits, or where its text ends.
    bits: Vec<u64>,
    text: String,
    /// The rows that are NULL.
    nulls: Vec<usize>,
}

impl Values {
    pub(crate) fn new(column: &Column) -> Self {
        let range = column.data_type.range().map(|it| it.into_inner());
        let times = (column.data_type == DataType::Timestamp).then(Box::default);
        let (column, text) = (column.clone(), String::new());
        Self { column, range, times, bits: vec![], text, nulls: vec![] }
    }

    #[inline]
    pub(crate) fn push(&mut self, value: Value) {
        match value {
            Value::Bits(bits) => return self.bits.push(bits),
            Value::Text(text) => self.text.push_str(text),
            Value::Null => self.nulls.push(self.bits.len()),
        }
        self.bits.push(self.text.len() as u64);
    }

    /// Appends to a column that is not text.
    #[inline]
    pub(crate) fn extend(&mut self, bits: impl Iterator<Item = u64>) {
        self.bits.extend(bits);
    }

    fn truncate(&mut self, rows: usize) {
        self.bits.truncate(rows);
        self.nulls.truncate(self.nulls.partition_point(|&row| row < rows));
        if self.column.data_type.is_text() {
            self.text.truncate(self.bits.last().map_or(0, |&end| end as usize));
        }
    }

    fn array(&self) -> ArrayRef {
        let nulls = (!self.nulls.is_empty()).then(|| {
            let mut is_valid = vec![true; self.bits.len()];
            self.nulls.iter().for_each(|&row| is_valid[row] = false);
            NullBuffer::from(is_valid)
        });
        match self.column.data_type {
            DataType::Int8 => self.numbers::<types::Int8Type>(nulls, |it| it as i8),
            DataType::Int16 => self.numbers::<types::Int16Type>(nulls, |it| it as i16),
            DataType::Int32 => self.numbers::<types::Int32Type>(nulls, |it| it as i32),
            DataType::Int64 => self.numbers::<types::Int64Type>(nulls, |it| it as i64),
            DataType::UInt8 => self.numbers::<types::UInt8Type>(nulls, |it| it as u8),
            DataType::UInt16 => self.numbers::<types::UInt16Type>(nulls, |it| it as u16),
            DataType::UInt32 => self.numbers::<types::UInt32Type>(nulls, |it| it as u32),
            DataType::UInt64 => self.numbers::<types::UInt64Type>(nulls, |it| it),
            DataType::Float32 => {
                self.numbers::<types::Float32Type>(nulls, |it| f64::from_bits(it) as f32)
            }
            DataType::Float64 => self.numbers::<types::Float64Type>(nulls, f64::from_bits),
            DataType::Timestamp => {
                let ms: Vec<i64> = self.bits.iter().map(|&bits| bits as i64).collect();
                Arc::new(TimestampMillisecondArray::new(ms.into(), nulls).with_timezone_utc())
            }
            DataType::Boolean => {
                let flags = BooleanBuffer::collect_bool(self.bits.len(), |at| self.bits[at] != 0);
                Arc::new(BooleanArray::new(flags, nulls))
            }
            DataType::Char | DataType::VarSized => {
                let ends = [0].into_iter().chain(self.bits.iter().map(|&end| end as i32));
                let ends = OffsetBuffer::new(ends.collect::<Vec<_>>().into());
                Arc::new(StringArray::new(ends, self.text.as_bytes().into(), nulls))
            }
        }
    }

    fn numbers<T: ArrowPrimitiveType>(
        &self,
        nulls: Option<NullBuffer>,
        convert: impl Fn(u64) -> T::Native,
    ) -> ArrayRef {
        let numbers: Vec<_> = self.bits.iter().map(|&bits| convert(bits)).collect();
        Arc::new(PrimitiveArray::<T>::new(numbers.into(), nulls))
    }
}

/// The rows of a piece so far.
pub(crate) struct Table {
    pub(crate) columns: Vec<Values>,
    /// Of CSV, if the content is not to tell.
    pub(super) delimiter: Option<u8>,
    pub(super) schema: SchemaRef,
}

impl Table {
    /// A schema has at least one column.
    pub(crate) fn new(schema: &[Column]) -> Result<Self, crate::Error> {
        if schema.is_empty() {
            return Err(crate::Error("a stream needs at least one column".into()));
        }
        let columns: Vec<_> = schema.iter().map(Values::new).collect();
        let field = |it: &Values| {
            Field::new(&it.column.name, it.array().data_type().clone(), it.column.nullable)
        };
        let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
        Ok(Self { columns, delimiter: None, schema })
    }

    pub(crate) fn schema(&self) -> impl ExactSizeIterator<Item = &Column> + Clone {
        self.columns.iter().map(|it| &it.column)
    }

    #[inline]
    pub(crate) fn rows(&self) -> usize {
        self.columns[0].bits.len()
    }

    /// Adds a whole row or nothing. `push` is given each column and its number.
    #[inline]
    pub(crate) fn push_row(
        &mut self,
        mut push: impl FnMut(usize, &mut Values) -> Result<(), String>,
    ) -> Result<(), String> {
        let rows = self.rows();
        for (at, values) in self.columns.iter_mut().enumerate() {
            if let Err(cause) = push(at, values) {
                let name = tributary_model::wording::quoted(&values.column.name);
                self.truncate(rows);
                return Err(format!("column {name}: {cause}"));
            }
        }
        Ok(())
    }

    pub(crate) fn truncate(&mut self, rows: usize) {
        self.columns.iter_mut().for_each(|values| values.truncate(rows));
    }

    /// Takes all rows out.
    pub(crate) fn batch(&mut self) -> RecordBatch {
        let arrays = self.columns.iter().map(Values::array).collect();
        self.truncate(0);
        RecordBatch::try_new(self.schema.clone(), arrays).expect("whole rows of fitting values")
    }
}
