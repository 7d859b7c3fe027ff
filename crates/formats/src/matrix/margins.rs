//! Decides whether the first row and the first column of a matrix are labels.

use std::collections::HashSet;

use super::figure::{is_figure, is_whole};

/// Which margins hold labels.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Margins {
    pub(super) header: bool,
    pub(super) column: bool,
    /// Whether the figures would also fit the other reading.
    pub(super) in_doubt: bool,
}

/// The parts of a matrix that show whether its margins are labels.
pub(super) struct Outline<'a> {
    /// The first row, up to its last cell that is not empty.
    pub(super) top: Vec<&'a str>,
    /// The first cell of each later row.
    pub(super) left: Vec<&'a str>,
    /// The most cells in any row, without empty ones at its end.
    pub(super) width: usize,
    /// Whether the later rows have figures on the diagonal that starts in the corner.
    pub(super) has_diagonal: bool,
    /// Whether a row of nothing but separators may be a place that was not measured.
    pub(super) has_empty_row: bool,
}

/// Whether cells are 0, 1, 2… or 1, 2, 3…
pub(super) fn is_serial(cells: &[&str]) -> bool {
    (0..2).any(|start| cells.iter().zip(start..).all(|(cell, number)| cell.parse() == Ok(number)))
}

fn could_be_labels(cells: &[&str]) -> bool {
    cells.iter().all(|cell| is_whole(cell) || !is_figure(cell))
        && cells.iter().collect::<HashSet<_>>().len() == cells.len()
}

impl Outline<'_> {
    pub(super) fn margins(&self) -> Margins {
        let sure = |header, column| Margins { header, column, in_doubt: false };
        let (top, left, width, rows) = (&self.top, &self.left, self.width, self.left.len() + 1);
        let Some((&corner, across)) = top.split_first() else { return sure(false, false) };
        let names = |cells: &[&str]| cells.iter().filter(|cell| !is_figure(cell)).count();
        // Names that are few may be mistyped figures, unless the first row has them too.
        let titles: HashSet<&str> = top.iter().copied().collect();
        let repeats_top = left.iter().all(|cell| titles.contains(cell));
        let left_has_names = 2 * names(left) > left.len() || names(left) > 0 && repeats_top;
        let is_labelled = could_be_labels(left) && (repeats_top || is_serial(left));
        if 2 * names(across) > across.len()
            || names(across) > 0
                && could_be_labels(across)
                && rows >= width
                && (rows > width || is_labelled)
        {
            let is_shifted = width > top.len() || width == rows;
            return sure(true, corner.is_empty() || left_has_names || is_shifted && is_labelled);
        }
        if left_has_names {
            return sure(corner.is_empty() || width == rows && is_serial(across), true);
        }
        if top.len() + 1 == width && top == left && could_be_labels(top) {
            return sure(true, true);
        }
        if rows == width + 1 && could_be_labels(top) {
            return sure(true, false);
        }
        let starts_diagonal = across.first().is_some_and(|cell| cell.parse() == Ok(0.0));
        let lacks_row = self.has_empty_row && is_figure(corner) && !starts_diagonal;
        if width == rows + 1 && !lacks_row && could_be_labels(&[&[corner], &left[..]].concat()) {
            return sure(false, true);
        }
        self.with_corner(is_labelled)
    }

    /// Numbers along both margins are labels or the first place's latencies: the corner tells.
    fn with_corner(&self, is_labelled: bool) -> Margins {
        let (corner, across) = (self.top[0], &self.top[1..]);
        let both = |it, in_doubt| Margins { header: it, column: it, in_doubt };
        if across.is_empty() || !could_be_labels(across) || !could_be_labels(&self.left) {
            return both(false, false);
        } else if !corner.is_empty() {
            return both(!is_figure(corner), false);
        } else if self.has_diagonal || !is_labelled {
            return both(self.has_diagonal, false);
        }
        let ascends = across.is_sorted_by_key(|cell| (cell.len(), *cell));
        both(is_serial(across) || ascends && across.len() > 4, true)
    }
}
