//! The cells of a matrix, before it is known whether its first row and column are labels.

use std::borrow::Cow;

use tributary_text::{Fault, Rows, unguarded};

use super::figure::Notation;

/// One row. Its first cell is still text.
pub(super) struct Row {
    pub(super) offset: usize,
    pub(super) first: String,
    /// In milliseconds, from the second cell to the last that is not empty.
    pub(super) rest_ms: Vec<f64>,
    /// How many cells it has, empty ones too.
    pub(super) width: usize,
}

impl Row {
    pub(super) fn read(
        offset: usize,
        cells: &[Cow<str>],
        notation: Notation,
    ) -> Result<Self, Fault> {
        let filled = cells.iter().rposition(|cell| !cell.is_empty()).unwrap_or(0);
        let mut rest_ms = Vec::with_capacity(filled);
        for (column, cell) in cells.iter().enumerate().take(filled + 1).skip(1) {
            let ms = notation.read(cell);
            rest_ms.push(ms.map_err(|problem| Fault::in_cell(offset, column, problem))?);
        }
        let first = cells.first().map_or("", |cell| unguarded(cell)).to_owned();
        Ok(Self { offset, first, rest_ms, width: cells.len() })
    }

    /// How many cells it has up to the last that is not empty.
    pub(super) fn filled(&self) -> usize {
        1 + self.rest_ms.len()
    }
}

/// Consecutive rows.
pub(super) struct Grid {
    pub(super) notation: Notation,
    pub(super) rows: Vec<Row>,
}

impl Rows for Grid {
    fn push(&mut self, offset: usize, cells: &[Cow<str>]) -> Result<(), Fault> {
        self.rows.push(Row::read(offset, cells, self.notation)?);
        Ok(())
    }

    fn append(&mut self, later: Self) {
        self.rows.extend(later.rows);
    }
}
