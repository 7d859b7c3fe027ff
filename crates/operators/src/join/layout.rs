//! Some columns of a pair, and how they are taken from its two rows.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray, UInt32Array, UInt64Array, new_null_array};
use arrow::compute::take;
use arrow::datatypes::DataType as ArrowType;
use tributary_model::query::Window;

use crate::block::Block;
use crate::column;
use crate::error::Result;
use crate::shape::Shape;

enum Origin {
    Start,
    End,
    /// A side, and a position among the columns that it sends.
    Input(usize, usize),
}

pub(super) struct Layout {
    columns: Vec<(Origin, ArrowType)>,
}

impl Layout {
    /// For these positions in a pair. The inputs send them. `bound` is the type of `start` and `end`.
    pub(super) fn new(
        positions: impl Iterator<Item = usize>,
        inputs: &[Shape; 2],
        (left_width, bound): (usize, &ArrowType),
    ) -> Self {
        let column = |position: usize| {
            let (side, at) = match position.checked_sub(Window::BOUNDS.len()) {
                None if position == 0 => return (Origin::Start, bound.clone()),
                None => return (Origin::End, bound.clone()),
                Some(at) if at < left_width => (0, at),
                Some(at) => (1, at - left_width),
            };
            let among_sent = inputs[side].sent().partition_point(|&sent| sent < at);
            (Origin::Input(side, among_sent), inputs[side].data_type(at).clone())
        };
        Self { columns: positions.map(column).collect() }
    }

    pub(super) fn types(&self) -> impl Iterator<Item = &ArrowType> {
        self.columns.iter().map(|(_, data_type)| data_type)
    }

    /// The bytes of a pair besides its text.
    pub(super) fn width(&self) -> usize {
        self.types().map(column::width).sum()
    }

    /// For each row of a side, the bytes of text that it brings to a pair.
    pub(super) fn text_bytes(&self, side: usize, rows: &Block) -> Vec<usize> {
        let mut bytes = vec![0; rows.len];
        for column in &self.columns {
            if let &(Origin::Input(own, at), ArrowType::Utf8) = column
                && own == side
                && rows.len > 0
            {
                let lengths = rows.columns[at].as_string::<i32>().offsets().lengths();
                bytes.iter_mut().zip(lengths).for_each(|(sum, length)| *sum += length);
            }
        }
        bytes
    }

    /// The pairs of these rows of each side. A row that is NULL pads.
    pub(super) fn take(
        &self,
        window: &Range<u64>,
        sides: &[Block; 2],
        rows: &[UInt32Array; 2],
    ) -> Result<Block> {
        let len = rows[0].len();
        let column = |(origin, data_type): &(Origin, ArrowType)| -> Result<ArrayRef> {
            Ok(match *origin {
                Origin::Start => {
                    column::bounds(UInt64Array::from_value(window.start, len), data_type)
                }
                Origin::End => column::bounds(UInt64Array::from_value(window.end, len), data_type),
                Origin::Input(side, _) if sides[side].len == 0 => new_null_array(data_type, len),
                Origin::Input(side, at) => take(&sides[side].columns[at], &rows[side], None)?,
            })
        };
        Ok(Block { len, columns: self.columns.iter().map(column).collect::<Result<_>>()? })
    }
}
