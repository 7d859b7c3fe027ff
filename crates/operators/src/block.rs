//! Columns without a schema, as operators keep them, and results that are gathered from several.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, UInt32Array, UInt64Array};
use arrow::compute::{concat, take};

use crate::column;
use crate::error::{Error, Result};

/// The rows that operators like to work on at once.
pub(crate) const BATCH_ROWS: usize = 8192;

/// The bytes at which a batch is full with fewer rows.
pub(crate) const BATCH_BYTES: usize = 16 << 20;

/// What an array takes besides its values.
const ARRAY_BYTES: usize = 200;

/// Arrays of one length. There may be none.
#[derive(Clone)]
pub(crate) struct Block {
    pub(crate) len: usize,
    pub(crate) columns: Vec<ArrayRef>,
}

impl Block {
    /// The rows of blocks whose columns have the same types; of none, no columns.
    pub(crate) fn concat(blocks: &[Self]) -> Result<Self> {
        if let [only] = blocks {
            return Ok(only.clone());
        }
        let joined = |at: usize| {
            let parts: Vec<&dyn Array> = blocks.iter().map(|it| it.columns[at].as_ref()).collect();
            if parts.iter().map(|it| column::text_bytes(*it)).sum::<usize>() > i32::MAX as usize {
                return Err(Error::TextTooLarge);
            }
            Ok(concat(&parts)?)
        };
        let width = blocks.first().map_or(0, |first| first.columns.len());
        let columns = (0..width).map(joined).collect::<Result<_>>()?;
        Ok(Self { len: blocks.iter().map(|it| it.len).sum(), columns })
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let columns = self.columns.iter().map(|it| it.slice(rows.start, rows.len()));
        Self { len: rows.len(), columns: columns.collect() }
    }

    pub(crate) fn with_columns(&self, picks: &[usize]) -> Self {
        Self { len: self.len, columns: picks.iter().map(|&at| self.columns[at].clone()).collect() }
    }

    pub(crate) fn take(&self, rows: &UInt32Array) -> Result<Self> {
        let columns = self.columns.iter().map(|it| take(it, rows, None));
        Ok(Self { len: rows.len(), columns: columns.collect::<Result<_, _>>()? })
    }

    /// About the memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        self.columns.iter().map(|it| ARRAY_BYTES + column::bytes(it)).sum()
    }
}

/// The blocks of several windows or slices, which leave as one batch.
#[derive(Default)]
pub(crate) struct Gathered {
    blocks: Vec<Block>,
    times: Vec<u64>,
    bytes: usize,
}

impl Gathered {
    pub(crate) fn push(&mut self, time: u64, block: Block) {
        self.times.resize(self.times.len() + block.len, time);
        self.bytes += block.bytes();
        self.blocks.push(block);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.times.len() >= BATCH_ROWS || self.bytes >= BATCH_BYTES
    }

    /// All rows with their times, if there are any.
    pub(crate) fn finish(self) -> Result<Option<(Block, UInt64Array)>> {
        if self.times.is_empty() {
            return Ok(None);
        }
        Ok(Some((Block::concat(&self.blocks)?, self.times.into())))
    }
}
