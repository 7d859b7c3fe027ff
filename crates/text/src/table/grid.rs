//! Lays out a table of figures, whose first row only its reader can tell from a header.

use super::Table;
use super::cell::unguarded;
use super::decimal::is_number;
use super::layout::{Line, MAX_TITLE_LINES, Reading};
use super::records::{Cells, line_end};

/// The lines that could be a header, once for each separator.
pub fn top_lines<'a>(text: &'a str) -> impl Iterator<Item = Cells<'a>> {
    let top = |reading: Reading<'a>| reading.lines.into_iter().take(MAX_TITLE_LINES + 1);
    Reading::all(text).into_iter().flat_map(top).map(|line| line.cells)
}

impl Line<'_> {
    /// How many cells there are up to the last that is not empty.
    fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

impl Table {
    /// The first row becomes the header, whatever it holds, and rows may have any width.
    ///
    /// `is_figure` tells a cell that is a value, or stands for a missing one, from a name.
    pub fn grid(name: &str, text: String, is_figure: fn(&str) -> bool) -> Self {
        let readings = Reading::all(&text);
        // `max_by_key` keeps the last of equals, so the search runs from the least preferred.
        let best = readings.iter().rev().max_by_key(|reading| reading.figure_share(is_figure));
        let reading = best.unwrap_or(&readings[0]);
        let first = reading.top_row(is_figure);
        let top = reading.lines.get(first);
        let cells = top.iter().flat_map(|line| &line.cells);
        Self {
            name: name.to_owned(),
            header: cells.map(|cell| unguarded(cell.trim()).to_owned()).collect(),
            start: top.map_or(0, |line| line.start),
            body: top.map_or(0, |line| line.end),
            width: usize::MAX,
            title_lines: reading.rows().take_while(|&(index, _)| index < first).count(),
            separator: reading.separator,
            text,
        }
    }

    /// Where the lines start that hold nothing but separators, which [`read`](Self::read) skips.
    pub fn empty_rows(&self) -> Vec<usize> {
        let next = |&at: &usize| (at < self.text.len()).then(|| line_end(&self.text, at));
        let is_empty = |&at: &usize| {
            let line = self.text[at..line_end(&self.text, at)].trim_end_matches(['\r', '\n']);
            let is_padding = |byte| byte == self.separator || byte == b' ' || byte == b'"';
            line.bytes().all(is_padding) && line.bytes().any(|byte| byte == self.separator)
        };
        std::iter::successors(Some(0), next).filter(is_empty).collect()
    }
}

impl Reading<'_> {
    /// The right separator makes figures of most cells.
    fn figure_share(&self, is_figure: fn(&str) -> bool) -> (bool, usize) {
        let cells = || self.rows().flat_map(|(_, row)| &row.cells);
        let figures = cells().filter(|cell| is_figure(cell)).count();
        let is_split = 2 * self.rows().filter(|(_, row)| row.cells.len() > 1).count();
        (is_split >= self.rows().count(), 100_000 * figures / cells().count().max(1))
    }

    /// The first line of figures, or a line above it that is wide enough to label them.
    fn top_row(&self, is_figure: fn(&str) -> bool) -> usize {
        let holds_figures = |row: &Line| {
            let figures = row.cells[1..].iter().filter(|cell| is_figure(cell)).count();
            let is_filled = |cell: &str| !cell.is_empty() && is_figure(cell);
            // One mistyped figure must not turn a row into a title: it is reported when it is read.
            (figures + 1 == row.cells.len() || figures + 2 == row.cells.len() && figures > 1)
                && (is_number(&row.cells[0]) || row.cells[1..].iter().any(|it| is_filled(it)))
        };
        let rows = || self.rows().filter(|(_, row)| holds_figures(row));
        let Some((first, _)) = rows().next() else {
            return self.rows().next().map_or(0, |(index, _)| index);
        };
        let widest = rows().map(|(_, row)| row.filled()).max().unwrap_or(0);
        let labels = |line: &Line| match line.is_comment {
            true => line.filled() > 1 && (widest - 1..=widest).contains(&line.filled()),
            false => line.filled() > 1 && 2 * line.filled() > widest,
        };
        let above = |comments| {
            self.lines[..first].iter().rposition(|it| it.is_comment == comments && labels(it))
        };
        // Under a comment, a line with a name beyond its first cell is the better header.
        let is_headed = self.lines[first].cells[1..].iter().any(|cell| !is_figure(cell))
            || self.lines[first].cells[0].is_empty();
        above(false).or_else(|| above(true).filter(|_| !is_headed)).unwrap_or(first)
    }
}
