//! Finds a table's separator, its header and its first row.

use std::fmt::Display;

use tributary_model::spelling::suggestion;
use tributary_model::wording::{counted, listed, quoted};
use tributary_model::{Message, Setting, message};

use super::Title;
use super::decimal::is_number;
use super::records::{BLANKS, Cells, Comments, Records, line_end};
use crate::{Fault, ReadError, in_file, line_at};

/// In order of preference. A comma also marks decimals, so it is weaker evidence than those before.
const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', BLANKS];
const SAMPLE_BYTES: usize = 256 << 10;
const SAMPLE_ROWS: usize = 200;
/// For tables whose columns have names. A matrix may be wider.
const MAX_COLUMNS: usize = 1024;
/// How many lines may come before the header, blank ones and comments apart.
pub(super) const MAX_TITLE_LINES: usize = 50;

/// Tells whether a cell is a column name that the reader knows.
type IsKnown<'a> = &'a dyn Fn(&str) -> bool;

/// A text, with its separator, its header and the place where its rows start.
#[derive(Clone, Debug)]
pub struct Table {
    /// What stands for the file in messages.
    pub name: String,
    /// Its text.
    pub text: String,
    /// Empty when there is no header.
    pub header: Vec<String>,
    /// Where the header starts, or the first row if there is none.
    pub start: usize,
    /// Where the rows start.
    pub body: usize,
    /// How many columns there are.
    pub width: usize,
    /// Lines above the table that are not blank and no comments.
    pub title_lines: usize,
    pub(super) separator: u8,
}

/// One line split at one separator.
pub(super) struct Line<'a> {
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) cells: Cells<'a>,
    pub(super) is_comment: bool,
}

impl Line<'_> {
    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| is_number(cell)).count()
    }

    /// The first two cells prove nothing: they may be ids, and a node may be named `s`.
    fn holds_units(&self) -> bool {
        let cells = || self.cells.iter().map(|cell| cell.trim_matches(['(', ')', '[', ']']));
        let is_unit = |cell: &str| ["ms", "s", "deg", "°"].contains(&cell);
        cells().skip(2).any(is_unit) && cells().all(|it| is_unit(it) || ["", "-"].contains(&it))
    }
}

/// The top of a text, split at one separator.
pub(super) struct Reading<'a> {
    pub(super) separator: u8,
    pub(super) lines: Vec<Line<'a>>,
}

impl Table {
    /// Finds the table in a text. A line with two known column names is a header.
    pub fn new(name: &str, text: String, is_known: IsKnown) -> Result<Self, ReadError> {
        Self::headed_by(2, name, text, is_known)
    }

    /// As [`new`](Self::new), where `fewest` known names make a header.
    pub fn headed_by(
        fewest: usize,
        name: &str,
        text: String,
        is_known: IsKnown,
    ) -> Result<Self, ReadError> {
        let ((declared, from), readings) = (declared_separator(&text), Reading::all(&text));
        let locate = |fault: Fault| fault.locate(name, &text, &[]);

        // `max_by_key` keeps the last of equals, so the search runs from the least preferred.
        let headers =
            readings.iter().rev().filter_map(|it| Some((it, it.header(fewest, is_known)?)));
        let (reading, first, has_header) = match headers.max_by_key(|(_, (_, score))| *score) {
            Some((reading, (first, _))) => (reading, first, true),
            None => {
                let best = readings.iter().rev().max_by_key(|reading| reading.plausibility());
                let reading = best.unwrap_or(&readings[0]);
                let (first, has_header) = reading.first_row();
                (reading, first, has_header)
            }
        };
        let Some(line) = reading.lines.get(first) else {
            let mut records = Records::new(&text, from..text.len(), declared.unwrap_or(b','));
            records.next_row(&mut Cells::new()).map_err(locate)?;
            return Err(in_file(name, "the file holds no table"));
        };
        if line.cells.len() > MAX_COLUMNS {
            let problem = format!("a row has at most {MAX_COLUMNS} cells");
            return Err(locate(Fault::in_row(line.start, problem)));
        }
        let above = || reading.lines[..first].iter().filter(|line| !line.is_comment);
        if let Some(row) = above().find(|it| it.cells.len() == line.cells.len() && it.numbers() > 1)
        {
            return Err(locate(Fault::in_row(row.start, "this row comes before the header")));
        }
        if !has_header {
            // A header that is too wide or badly quoted is missing from the sample.
            let separator = if line.cells.len() > 1 { reading.separator } else { b',' };
            let mut records = Records::new(&text, from..text.len(), declared.unwrap_or(separator));
            records.next_row(&mut Cells::new()).map_err(locate)?;
        }
        let titles = line.cells.iter().map(|cell| super::cell::unguarded(cell.trim()).to_owned());
        if has_header
            && let Some((_, row)) = reading.rows().find(|&(index, _)| index > first)
            && row.holds_units()
        {
            let problem = "this row holds units, not values; remove it, or put each unit into the header, as in x (ms)";
            return Err(locate(Fault::in_row(row.start, problem)));
        }
        Ok(Self {
            name: name.to_owned(),
            header: if has_header { titles.collect() } else { Vec::new() },
            start: line.start,
            body: if has_header { line.end } else { line.start },
            width: line.cells.len(),
            title_lines: above().count(),
            separator: reading.separator,
            text,
        })
    }

    /// The header's cells.
    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.header.iter().map(String::as_str)
    }

    /// The rows from an offset at which one starts.
    pub fn rows_from(&self, offset: usize) -> Records<'_> {
        Records::new(&self.text, offset..self.text.len(), self.separator)
    }

    /// The first rows, up to the first that is malformed.
    pub fn sample(&self) -> Vec<Cells<'_>> {
        let mut records = self.rows_from(self.body);
        let mut next = || {
            let mut cells = Cells::new();
            records.next_row(&mut cells).ok()?.map(|_| cells)
        };
        (0..SAMPLE_ROWS).map_while(|_| next()).collect()
    }

    /// Where a row starts, counted from 0. This reads all the rows before it.
    pub fn offset_of(&self, row: usize) -> usize {
        let (mut records, mut cells) = (self.rows_from(self.body), Cells::new());
        let offsets = std::iter::from_fn(|| records.next_row(&mut cells).ok()?);
        offsets.take(row + 1).last().unwrap_or(self.body)
    }

    /// Notes the lines that were read as neither header nor rows.
    pub fn note_skipped_lines(&self, comments: Comments, notes: &mut Vec<Message>) {
        if self.title_lines > 0 {
            notes.push(message!("skipped {} above the table", counted(self.title_lines, "line")));
        }
        if let Some(offset) = comments.first_offset {
            let (skipped, line) = (counted(comments.count, "comment"), line_at(&self.text, offset));
            let remedy = "put quotes around an id that starts with #";
            notes.push(message!("skipped {skipped}, from line {line}; {remedy}"));
        }
    }

    /// The column that `--column FIELD=NAME` means, by its title or its position.
    pub fn chosen_column(&self, field: impl Display, name: &str) -> Result<usize, Message> {
        let (wanted, names, width) = (Title::new(name), || self.titles(), self.width);
        let position = || name.parse::<usize>().ok()?.checked_sub(1).filter(|&it| it < width);
        let found = names()
            .position(|title| title == name)
            .or_else(|| names().position(|title| Title::new(title) == wanted))
            .or_else(|| names().position(|title| Title::new(title).key == name.to_lowercase()));
        found.or_else(position).ok_or_else(|| {
            let start = message!("{} {field}= names {}, but", Setting::Column, quoted(name));
            if self.header.is_empty() {
                message!("{} the table has no header; give a position from 1 to {width}", start)
            } else {
                let (near, all) = (suggestion(name, names()), listed(names()));
                message!("{} there is no such column{near}; the columns are {all}", start)
            }
        })
    }

    /// The error for a problem with the header, or with the first row if there is none.
    pub fn in_header(&self, problem: impl Into<Message>) -> ReadError {
        self.locate(Fault::in_row(self.start, problem))
    }

    /// The error for a fault, with its line and column.
    pub fn locate(&self, fault: Fault) -> ReadError {
        fault.locate(&self.name, &self.text, &self.header)
    }
}

/// Excel's `sep=;` line, and the offset after it.
fn declared_separator(text: &str) -> (Option<u8>, usize) {
    let end = line_end(text, 0);
    match text[..end].trim_end_matches(['\r', '\n']).trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ..]
            if SEPARATORS.contains(separator) || separator.is_ascii_punctuation() =>
        {
            (Some(*separator), end)
        }
        _ => (None, 0),
    }
}

impl<'a> Reading<'a> {
    /// One reading for each separator that the text could have, in order of preference.
    pub(super) fn all(text: &'a str) -> Vec<Self> {
        let (declared, from) = declared_separator(text);
        let sample = &text[..line_end(text, from + SAMPLE_BYTES)];
        let separators = declared.as_ref().map_or(&SEPARATORS[..], std::slice::from_ref);
        separators.iter().map(|&it| Self::new(sample, from, it)).collect()
    }

    /// Keeps the rows, and the last comment above the first of them: NumPy writes its header there.
    fn new(text: &'a str, from: usize, separator: u8) -> Self {
        let (mut lines, mut at, mut malformed) = (Vec::<Line>::new(), from, 0);
        while at < text.len() && lines.len() < SAMPLE_ROWS && malformed < MAX_TITLE_LINES {
            let (start, next_line) = (at, line_end(text, at));
            let comment = text[start..next_line].trim_start_matches(' ').strip_prefix('#');
            let range = comment.map_or(start..text.len(), |it| next_line - it.len()..next_line);
            let (mut records, mut cells) = (Records::new(text, range, separator), Cells::new());
            let is_comment = comment.is_some();
            if records.split_row(&mut cells).is_err() {
                (at, malformed) = (next_line, malformed + usize::from(!is_comment));
                continue;
            }
            at = records.offset();
            if separator == BLANKS {
                join_units(&mut cells);
            }
            if cells.iter().any(|cell| !cell.is_empty()) {
                lines.pop_if(|last| is_comment && last.is_comment);
                lines.push(Line { start, end: at, cells, is_comment });
            }
        }
        Self { separator, lines }
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = (usize, &Line<'a>)> {
        self.lines.iter().enumerate().filter(|(_, line)| !line.is_comment)
    }

    /// The line that is most like a header, with a score that compares across separators.
    fn header(&self, fewest: usize, is_known: IsKnown) -> Option<(usize, (bool, usize, usize))> {
        let candidates = self.lines.iter().enumerate().take(MAX_TITLE_LINES + 1).rev();
        let scored = candidates.filter_map(|(index, line)| {
            let is_name = |cell: &str| !is_number(cell) && is_known(cell);
            let known = line.cells.iter().filter(|cell| is_name(cell)).count();
            let below = || self.rows().filter(move |&(other, _)| other > index).map(|(_, row)| row);
            let fitting = below().filter(|row| row.cells.len() == line.cells.len()).count();
            // Prose can hold column names too, but has no row of numbers and equal width under it.
            let is_prose = line.is_comment || self.separator == BLANKS;
            let heads_rows = below().next().is_none_or(|row| {
                row.cells.len() == line.cells.len() && !row.cells.iter().all(|cell| is_name(cell))
            });
            let has_rival = line.is_comment
                && below()
                    .next()
                    .is_none_or(|row| row.cells.iter().filter(|it| is_name(it)).count() > 1);
            let is_header = known >= fewest && !has_rival && (heads_rows || !line.is_comment);
            is_header.then_some((index, (heads_rows || !is_prose, known, fitting)))
        });
        scored.max_by_key(|&(_, (sure, known, _))| (sure, known))
    }

    /// The width that most rows have, and how many have it.
    fn usual_width(&self) -> (usize, usize) {
        let with = |width| self.rows().filter(|(_, row)| row.cells.len() == width).count();
        let widths = self.rows().map(|(_, row)| (with(row.cells.len()), row.cells.len()));
        widths.max().map_or((0, 0), |(rows, width)| (width, rows))
    }

    /// The right separator makes equally wide rows, and numbers of most cells.
    fn plausibility(&self) -> (bool, usize, usize) {
        let (width, rows) = self.usual_width();
        let cells: usize = self.rows().map(|(_, row)| row.cells.len()).sum();
        let numbers: usize = self.rows().map(|(_, row)| row.numbers()).sum();
        (width > 1, 1000 * numbers / cells.max(1), rows)
    }

    /// Where a table without known column names starts, and whether that line is a header.
    fn first_row(&self) -> (usize, bool) {
        let (width, _) = self.usual_width();
        let is_data = |row: &Line| row.numbers() > usize::from(row.cells.len() != width);
        let Some((first, row)) = self.rows().find(|(_, row)| is_data(row)) else {
            return (self.rows().next().map_or(self.lines.len(), |(index, _)| index), false);
        };
        // pandas heads unnamed columns with their numbers, and its index with nothing.
        let counts = |(number, cell): (usize, &std::borrow::Cow<str>)| cell.parse() == Ok(number);
        if row.cells[0].is_empty() && row.cells[1..].iter().enumerate().all(counts) {
            return (first, true);
        }
        match self.rows().take_while(|&(index, _)| index < first).last() {
            Some((above, line)) if line.cells.len() == width => (above, true),
            _ => (first, false),
        }
    }
}

/// Where blanks separate, `x (ms)` is still one cell.
fn join_units(cells: &mut Cells) {
    cells.dedup_by(|unit, name| {
        let is_unit = unit.starts_with(['(', '[']) && unit.ends_with([')', ']']);
        if is_unit {
            name.to_mut().extend([" ", unit]);
        }
        is_unit
    });
}
