//! The hash join of one window.

use std::collections::BTreeSet;
use std::ops::Range;

use arrow::array::{AsArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::DataType as ArrowType;
use tributary_model::query::{Expr, Join, JoinKind, Step, Window};

use super::layout::Layout;
use crate::block::{BATCH_BYTES, BATCH_ROWS, Block};
use crate::column::arrow_type;
use crate::error::{Error, MAX_BYTES, Result};
use crate::keys::{Buckets, Encoding, Groups};
use crate::scalar::{self, Formula};
use crate::shape::Shape;

/// In place of a row, where an outer join pads.
const NO_ROW: u32 = u32::MAX;

pub(super) struct Pairing {
    pub(super) inputs: [Shape; 2],
    kind: JoinKind,
    keys: [Vec<Formula>; 2],
    encoding: Encoding,
    predicate: Option<Predicate>,
    output: Layout,
}

/// What must be true of partners besides their keys.
struct Predicate {
    formula: Formula,
    reads: Layout,
    shape: Shape,
}

impl Predicate {
    fn new(expr: &Expr, inputs: &[Shape; 2], pair: (usize, &ArrowType)) -> Result<Self> {
        let positions: BTreeSet<usize> = expr.columns().collect();
        let reads = Layout::new(positions.iter().copied(), inputs, pair);
        let mut types = vec![ArrowType::Null; positions.last().map_or(0, |last| last + 1)];
        positions.iter().zip(reads.types()).for_each(|(&at, own)| types[at] = own.clone());
        Ok(Self { formula: Formula::new(expr)?, reads, shape: Shape::new(types) })
    }

    fn reads_bounds(&self) -> bool {
        self.shape.sent().first().is_some_and(|&at| at < Window::BOUNDS.len())
    }

    /// Adds the candidates that meet it, a bounded number at a time.
    fn sift(
        &self,
        window: &Range<u64>,
        sides: &[Block; 2],
        mut candidates: impl Iterator<Item = (u32, u32)>,
        pairs: &mut Pairs,
    ) -> Result<()> {
        let longest = |side| self.reads.text_bytes(side, &sides[side]).into_iter().max();
        let widest = self.reads.width() + (0..2).filter_map(longest).sum::<usize>();
        let at_once = (BATCH_BYTES / widest.max(1)).clamp(1, BATCH_ROWS);
        loop {
            let (left, right): (Vec<u32>, Vec<u32>) = candidates.by_ref().take(at_once).unzip();
            if left.is_empty() {
                return Ok(());
            }
            let rows = [left, right].map(UInt32Array::from);
            let batch = self.shape.batch(self.reads.take(window, sides, &rows)?)?;
            for (at, meets) in self.formula.evaluate(&batch)?.as_boolean().iter().enumerate() {
                if meets == Some(true) {
                    pairs.push([rows[0].value(at), rows[1].value(at)])?;
                }
            }
        }
    }
}

impl Pairing {
    /// For those of the step's columns that are `sent`.
    pub(super) fn new(join: &Join, steps: [&Step; 2], sent: &[usize]) -> Result<Self> {
        let bound = arrow_type(join.bound_type(steps.map(|step| &step.schema[..])));
        let (inputs, pair) = (steps.map(Shape::of), (steps[0].schema.len(), &bound));
        let keys = |side: usize| -> Result<_> {
            join.keys.iter().map(|key| Formula::comparable(&key[side])).collect()
        };
        let types: Vec<_> = join.keys.iter().map(|key| arrow_type(key[0].data_type)).collect();
        let predicate = join.predicate.as_ref().map(|it| Predicate::new(it, &inputs, pair));
        Ok(Self {
            kind: join.kind,
            keys: [keys(0)?, keys(1)?],
            encoding: Encoding::new(&types)?,
            predicate: predicate.transpose()?,
            output: Layout::new(sent.iter().map(|&at| join.outputs[at]), &inputs, pair),
            inputs,
        })
    }

    /// The columns that are sent. Nothing if no window of only these rows has a result.
    pub(super) fn join(
        &self,
        window: &Range<u64>,
        sides: &[Vec<Block>; 2],
    ) -> Result<Option<Block>> {
        if (0..2).any(|side| sides[side].is_empty() && !self.kind.keeps(1 - side)) {
            return Ok(None);
        }
        let sides = [Block::concat(&sides[0])?, Block::concat(&sides[1])?];
        let mut groups = Groups::default();
        let left = self.numbered(0, &sides[0], &mut groups)?;
        let right = self.numbered(1, &sides[1], &mut groups)?;
        let right = Buckets::new(groups.len(), right.iter().copied());
        let count =
            left.iter().map(|&(key, _)| right.get(key).len()).fold(0, usize::saturating_add);
        let mut candidates = left
            .iter()
            .flat_map(|&(key, row)| right.get(key).iter().map(move |&other| (row, other)));
        let mut pairs = Pairs::new(&self.output, &sides, window.end);
        match &self.predicate {
            Some(predicate) => predicate.sift(window, &sides, candidates, &mut pairs)?,
            None => {
                pairs.allow(count.saturating_mul(pairs.width))?;
                candidates.try_for_each(|(row, other)| pairs.push([row, other]))?;
            }
        }
        (0..2).filter(|&side| self.kind.keeps(side)).try_for_each(|side| pairs.pad(side))?;
        let depends_on_window = count > 0 && self.predicate.iter().any(Predicate::reads_bounds);
        if pairs.rows[0].is_empty() && !depends_on_window {
            return Ok(None);
        }
        self.output.take(window, &sides, &pairs.rows.map(with_nulls)).map(Some)
    }

    /// The rows whose keys are not NULL, each after its key's number.
    fn numbered(
        &self,
        side: usize,
        rows: &Block,
        groups: &mut Groups,
    ) -> Result<Vec<(usize, u32)>> {
        if rows.len == 0 {
            return Ok(Vec::new());
        }
        let batch = self.inputs[side].batch(rows.clone())?;
        let keys = scalar::evaluate_all(&self.keys[side], &batch)?.columns;
        let mut numbers = Vec::new();
        groups.number(&self.encoding.encode(&keys)?, 0..rows.len, &mut numbers);
        let nulls = NullBuffer::union_many(keys.iter().map(|key| key.nulls()));
        let has_key = |&(_, row): &(usize, u32)| nulls.iter().all(|it| it.is_valid(row as usize));
        Ok(numbers.into_iter().zip(0..NO_ROW).filter(has_key).collect())
    }
}

fn with_nulls(rows: Vec<u32>) -> UInt32Array {
    let has_row = BooleanBuffer::collect_bool(rows.len(), |at| rows[at] != NO_ROW);
    let nulls = Some(NullBuffer::new(has_row)).filter(|nulls| nulls.null_count() > 0);
    UInt32Array::new(
        rows.into_iter().map(|row| if row == NO_ROW { 0 } else { row }).collect(),
        nulls,
    )
}

/// The rows of each side that a window's result is made of, and the bytes that it will take.
struct Pairs {
    rows: [Vec<u32>; 2],
    has_partner: [Vec<bool>; 2],
    text_bytes: [Vec<usize>; 2],
    /// The bytes of a result and its time, besides text.
    width: usize,
    bytes: usize,
    end: u64,
}

impl Pairs {
    fn new(output: &Layout, sides: &[Block; 2], end: u64) -> Self {
        Self {
            rows: Default::default(),
            has_partner: [0, 1].map(|side| vec![false; sides[side].len]),
            text_bytes: [0, 1].map(|side| output.text_bytes(side, &sides[side])),
            width: output.width() + size_of::<u64>(),
            bytes: 0,
            end,
        }
    }

    fn allow(&self, bytes: usize) -> Result<()> {
        if bytes > MAX_BYTES { Err(Error::JoinTooLarge { end: self.end }) } else { Ok(()) }
    }

    fn push(&mut self, pair: [u32; 2]) -> Result<()> {
        self.bytes += self.width;
        for (side, row) in pair.into_iter().enumerate() {
            self.rows[side].push(row);
            if row != NO_ROW {
                self.has_partner[side][row as usize] = true;
                self.bytes += self.text_bytes[side][row as usize];
            }
        }
        self.allow(self.bytes)
    }

    /// Adds the rows of a side that have no partner.
    fn pad(&mut self, side: usize) -> Result<()> {
        for row in 0..self.has_partner[side].len() {
            if !self.has_partner[side][row] {
                let mut pair = [NO_ROW; 2];
                pair[side] = row as u32;
                self.push(pair)?;
            }
        }
        Ok(())
    }
}
