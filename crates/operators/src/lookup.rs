//! A join with a reference table, which is indexed once.

use std::collections::BTreeSet;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::compute::{concat, take};
use arrow::datatypes::DataType as ArrowType;
use tributary_model::query::{Lookup, Step};

use crate::block::{BATCH_BYTES, BATCH_ROWS, Block};
use crate::column::{self, arrow_type};
use crate::error::{Error, MAX_BYTES, Result};
use crate::keys::{Buckets, Encoding, Groups};
use crate::rows::Rows;
use crate::scalar::{self, Formula};
use crate::shape::Shape;

/// A row of the input, and one of the table.
type Pair = (u32, u32);

pub(crate) struct IndexedTable {
    /// Each ends in a NULL, which is the partner of a row that has none.
    columns: Vec<ArrayRef>,
    null_row: u32,
    input_width: usize,
    keeps_all: bool,
    keys: Vec<Formula>,
    encoding: Encoding,
    groups: Groups,
    rows_by_key: Buckets<u32>,
    /// With the columns of a pair that it reads.
    predicate: Option<(Formula, Shape)>,
}

impl IndexedTable {
    pub(crate) fn new(lookup: &Lookup, step: &Step, table: &RecordBatch) -> Result<Self> {
        let input_width = step.schema.len().checked_sub(table.num_columns());
        let input_width = input_width.ok_or_else(|| Error::Mismatch("another table".into()))?;
        let padded = |(at, own): (usize, &tributary_model::query::Column)| {
            let values = column::expect(table, at, &arrow_type(own.data_type))?;
            Ok(concat(&[values, &new_null_array(values.data_type(), 1)])?)
        };
        let keys = |side: usize| -> Result<Vec<_>> {
            lookup.keys.iter().map(|key| Formula::comparable(&key[side])).collect()
        };
        let types: Vec<_> = lookup.keys.iter().map(|key| arrow_type(key[0].data_type)).collect();
        let (encoding, own_keys) =
            (Encoding::new(&types)?, scalar::evaluate_all(&keys(1)?, table)?);
        let (mut groups, mut numbers) = (Groups::default(), Vec::new());
        groups.number(&encoding.encode(&own_keys.columns)?, 0..own_keys.len, &mut numbers);
        let nulls = NullBuffer::union_many(own_keys.columns.iter().map(|key| key.nulls()));
        let has_key = |&(_, row): &(usize, u32)| nulls.iter().all(|it| it.is_valid(row as usize));
        let predicate = lookup.predicate.as_ref().map(|predicate| {
            let reads: BTreeSet<usize> = predicate.columns().collect();
            let type_at = |at| match reads.contains(&at) {
                true => arrow_type(step.schema[at].data_type),
                false => ArrowType::Null,
            };
            Formula::new(predicate).map(|it| (it, Shape::new((0..step.schema.len()).map(type_at))))
        });
        Ok(Self {
            columns: step.schema[input_width..]
                .iter()
                .enumerate()
                .map(padded)
                .collect::<Result<_>>()?,
            null_row: table.num_rows() as u32,
            input_width,
            keeps_all: lookup.keeps_all,
            keys: keys(0)?,
            encoding,
            rows_by_key: Buckets::new(
                groups.len(),
                numbers.iter().copied().zip(0..).filter(has_key),
            ),
            groups,
            predicate: predicate.transpose()?,
        })
    }

    /// The pairs, in the order of the input's rows.
    pub(crate) fn join(&self, rows: &Rows, output: &Shape) -> Result<Rows> {
        let keys = self.encoding.encode(&scalar::evaluate_all(&self.keys, &rows.batch)?.columns)?;
        let partners = |row: u32| {
            let found = self.groups.find(&keys, row as usize);
            found.map_or(&[][..], |key| self.rows_by_key.get(key)).iter().map(move |&it| (row, it))
        };
        let mut candidates = (0..rows.len() as u32).flat_map(partners);
        let (mut pairs, mut bytes) = (Vec::new(), 0);
        let widest = self.predicate.as_ref().map_or(0, |(_, reads)| self.widest(rows, reads));
        let at_once = (BATCH_BYTES / widest.max(1)).clamp(1, BATCH_ROWS);
        loop {
            let mut some: Vec<Pair> = candidates.by_ref().take(at_once).collect();
            if some.is_empty() {
                break;
            }
            if let Some((predicate, reads)) = &self.predicate {
                let meets = predicate.evaluate(&reads.batch(self.take(rows, &some, reads)?)?)?;
                let mut meets = meets.as_boolean().iter();
                some.retain(|_| meets.next() == Some(Some(true)));
            }
            bytes += some.iter().map(|&pair| self.bytes(rows, pair, output)).sum::<usize>();
            if bytes > MAX_BYTES {
                return Err(Error::LookupTooLarge);
            }
            pairs.extend(some);
        }
        if self.keeps_all {
            let lacks_partner = |row: &u32| pairs.binary_search_by_key(row, |pair| pair.0).is_err();
            let alone: Vec<u32> = (0..rows.len() as u32).filter(lacks_partner).collect();
            pairs.extend(alone.into_iter().map(|row| (row, self.null_row)));
            pairs.sort_by_key(|pair| pair.0);
        }
        let times = rows.times.as_ref();
        let times = times.map(|it| pairs.iter().map(|pair| it.value(pair.0 as usize)).collect());
        output.rows(self.take(rows, &pairs, output)?, times)
    }

    /// A pair's column at a position, and whether it is the table's.
    fn column<'a>(&'a self, rows: &'a Rows, at: usize) -> (Option<&'a ArrayRef>, bool) {
        match at.checked_sub(self.input_width) {
            Some(own) => (self.columns.get(own), true),
            None => (rows.batch.columns().get(at), false),
        }
    }

    /// Of the columns of a pair that a shape sends.
    fn bytes(&self, rows: &Rows, (row, partner): Pair, shape: &Shape) -> usize {
        let of_column = |&at: &usize| {
            let (values, is_own) = self.column(rows, at);
            let texts = values.and_then(|values| values.as_string_opt::<i32>());
            let row = if is_own { partner } else { row };
            column::width(shape.data_type(at)) + texts.map_or(0, |it| it.value(row as usize).len())
        };
        size_of::<Pair>() + shape.sent().iter().map(of_column).sum::<usize>()
    }

    /// The most text that a pair can have in those columns.
    fn widest(&self, rows: &Rows, shape: &Shape) -> usize {
        let texts =
            shape.sent().iter().filter_map(|&at| self.column(rows, at).0?.as_string_opt::<i32>());
        texts.filter_map(|texts| texts.offsets().lengths().max()).sum()
    }

    fn take(&self, rows: &Rows, pairs: &[Pair], shape: &Shape) -> Result<Block> {
        let of_input = UInt32Array::from_iter_values(pairs.iter().map(|pair| pair.0));
        let of_table = UInt32Array::from_iter_values(pairs.iter().map(|pair| pair.1));
        let taken = |&at: &usize| {
            Ok(match at.checked_sub(self.input_width) {
                Some(own) => take(&self.columns[own], &of_table, None)?,
                None => {
                    take(column::expect(&rows.batch, at, shape.data_type(at))?, &of_input, None)?
                }
            })
        };
        Ok(Block {
            len: pairs.len(),
            columns: shape.sent().iter().map(taken).collect::<Result<_>>()?,
        })
    }
}
