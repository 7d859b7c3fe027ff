//! Which part of a join or an aggregation a row belongs to.
//!
//! All workers must agree on it, also across releases, so the hash is fixed here and uses no library's.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::datatypes::DataType as ArrowType;
use tributary_model::query::{Operation, Query};

use crate::error::Error;
use crate::rows::Rows;
use crate::scalar::Formula;
use crate::shape::step_at;

/// Hashes the keys of one input of a step.
pub struct KeyHasher(Vec<Formula>);

/// The finaliser of SplitMix64.
fn mixed(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    word ^ (word >> 31)
}

fn with_bytes(hash: u64, bytes: &[u8]) -> u64 {
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes
        .chunks(8)
        .fold(hash.wrapping_add(0x9E37_79B9_7F4A_7C15), |hash, it| mixed(hash ^ word(it)))
}

fn add_column(hashes: &mut [u64], column: &ArrayRef) {
    let (data, width) = (column.to_data(), column.data_type().primitive_width());
    for (row, hash) in hashes.iter_mut().enumerate().filter(|it| column.is_valid(it.0)) {
        *hash = match (column.data_type(), width) {
            (ArrowType::Utf8, _) => {
                with_bytes(*hash, column.as_string::<i32>().value(row).as_bytes())
            }
            (ArrowType::Boolean, _) => with_bytes(*hash, &[column.as_boolean().value(row).into()]),
            (_, Some(width)) => {
                with_bytes(*hash, &data.buffers()[0][(data.offset() + row) * width..][..width])
            }
            _ => *hash,
        };
    }
}

impl KeyHasher {
    /// For the step at this position, and for a join its left (0) or right (1) input.
    pub fn new(query: &Query, step: usize, side: usize) -> Result<Self, Error> {
        let keys: Vec<_> = match &step_at(query, step)?.operation {
            Operation::Aggregate(aggregate) => aggregate.keys.iter().collect(),
            Operation::Join(join) => join.keys.iter().map(|key| &key[side.min(1)]).collect(),
            _ => return Err(Error::Mismatch(format!("step {step} has no keys"))),
        };
        keys.into_iter().map(Formula::comparable).collect::<Result<_, _>>().map(Self)
    }

    /// One for each row of the input. Equal keys have equal hashes.
    pub fn hashes(&self, rows: &Rows) -> Result<Vec<u32>, Error> {
        let mut hashes = vec![0; rows.len()];
        for formula in &self.0 {
            add_column(&mut hashes, &formula.evaluate(&rows.batch)?);
        }
        Ok(hashes.into_iter().map(|it| (it >> 32) as u32).collect())
    }
}

impl Rows {
    /// A hash for each row, by chance. The same `seed` gives the same.
    pub fn lots(&self, seed: u64) -> Vec<u32> {
        let first = (mixed(seed) >> 32) as u32;
        // Steps of the golden ratio give each range its share of even a few rows.
        (0..self.len() as u32)
            .map(|row| first.wrapping_add(row.wrapping_mul(0x9E37_79B9)))
            .collect()
    }

    /// Those for whose positions a test holds.
    pub fn chosen(&self, test: impl FnMut(usize) -> bool) -> Self {
        self.masked(&BooleanArray::new(
            arrow::buffer::BooleanBuffer::collect_bool(self.len(), test),
            None,
        ))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{StringArray, UInt64Array};

    use super::*;

    #[test]
    fn the_hash_of_a_key_never_changes() {
        let mut hashes = [0; 2];
        add_column(
            &mut hashes,
            &(Arc::new(UInt64Array::from(vec![Some(9), Some(0), None]).slice(1, 2)) as ArrayRef),
        );
        // The first output of SplitMix64 from the seed 0.
        assert_eq!(hashes, [0xE220_A839_7B1D_CDAF, 0]);
        add_column(&mut hashes, &(Arc::new(StringArray::from(vec![None, Some("\0")])) as ArrayRef));
        assert_eq!(hashes[0], hashes[1]);
    }
}
