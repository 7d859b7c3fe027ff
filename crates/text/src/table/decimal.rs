//! Numbers with a decimal point or a decimal comma, and which of the two a table uses.

use serde::{Deserialize, Serialize};
use tributary_model::wording::quoted;
use tributary_model::{Message, Setting, message};

use super::Table;
use super::digits::short_decimal;
use super::records::{BLANKS, Cells};
use crate::{Fault, ReadError};

/// What separates a number's whole part from its fraction. The other mark may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// No number that a spreadsheet displays is longer, and no unit.
const MAX_FORMATTED_BYTES: usize = 400;

/// Reads a number, which may be NaN or infinite.
#[inline(always)]
pub fn parse_number(cell: &str, mark: DecimalMark) -> Option<f64> {
    let byte = if mark == DecimalMark::Point { b'.' } else { b',' };
    short_decimal(cell.as_bytes(), byte).or_else(|| parse_long(cell, mark))
}

#[inline(never)]
fn parse_long(cell: &str, mark: DecimalMark) -> Option<f64> {
    if (mark == DecimalMark::Point || !cell.contains('.'))
        && let Ok(value) = fast_float2::parse(cell)
    {
        return Some(value);
    }
    parse_formatted(cell, mark)
}

/// The decimal mark that a cell shows, if it is a number with only one of the two.
pub fn mark_shown_by(cell: &str) -> Option<DecimalMark> {
    match [DecimalMark::Point, DecimalMark::Comma].map(|mark| parse_number(cell, mark)) {
        [Some(_), None] => Some(DecimalMark::Point),
        [None, Some(_)] => Some(DecimalMark::Comma),
        _ => None,
    }
}

/// Whether a cell is a finite number with either mark.
pub fn is_number(cell: &str) -> bool {
    let reads = |mark| parse_number(cell, mark).is_some_and(f64::is_finite);
    reads(DecimalMark::Point) || reads(DecimalMark::Comma)
}

/// A cell such as `12.5 ms` or `2Mbit/s` as its number and its unit.
pub fn split_unit(cell: &str) -> (&str, &str) {
    let is_in_unit = |&(_, sign): &(usize, char)| sign.is_alphabetic() || sign == '/';
    let unit = cell.char_indices().rev().take(MAX_FORMATTED_BYTES).take_while(is_in_unit);
    let (number, unit) = cell.split_at(unit.last().map_or(cell.len(), |(start, _)| start));
    (number.trim_end(), unit)
}

/// Reads what a spreadsheet displays: grouped thousands, a decimal comma, a typeset minus.
fn parse_formatted(cell: &str, mark: DecimalMark) -> Option<f64> {
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let cell = Some(cell.trim()).filter(|cell| cell.len() <= MAX_FORMATTED_BYTES)?;
    let negative = cell.strip_prefix(['-', '\u{2212}']);
    let digits = negative.or(cell.strip_prefix('+')).unwrap_or(cell);
    let (whole, fraction) =
        digits.split_once(decimal).map_or((digits, None), |(a, b)| (a, Some(b)));
    if whole.starts_with(['+', '-']) || fraction == Some("") {
        return None;
    }
    let mut groups =
        whole.split([grouping, ' ', '\u{A0}', '\u{202F}', '\u{2009}', '\'', '’']).peekable();
    let first = groups.next()?;
    if groups.peek().is_some() && (!(1..=3).contains(&first.len()) || first.starts_with('0')) {
        return None;
    }
    let mut plain = String::with_capacity(cell.len());
    plain.push_str(first);
    while let Some(group) = groups.next() {
        // India groups by two, except before the decimal mark.
        let fits = group.len() == 3 || group.len() == 2 && groups.peek().is_some();
        if !fits || !group.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        plain.push_str(group);
    }
    plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    let value: f64 = fast_float2::parse(plain).ok()?;
    Some(if negative.is_some() { -value } else { value })
}

impl Table {
    /// The decimal mark of the latencies in these columns. `given` is the one that the user named.
    pub fn latency_mark(
        &self,
        columns: &[usize],
        given: Option<DecimalMark>,
        notes: &mut Vec<Message>,
    ) -> Result<DecimalMark, ReadError> {
        // `ping` prints three decimals, so between tabs `12.345` is no grouped number.
        if given.is_none() && self.separator == b'\t' && !self.text[self.body..].contains(',') {
            return Ok(DecimalMark::Point);
        }
        // The flag may be meant for the node table, and bare cells between commas can hold none.
        let given = given.filter(|_| {
            self.separator != b',' || self.decimal_mark(columns, "") != Ok(DecimalMark::Point)
        });
        self.settled_mark(columns, given, notes)
    }

    /// The `given` mark, or else that of these columns, with a note if it is a comma.
    pub fn settled_mark(
        &self,
        columns: &[usize],
        given: Option<DecimalMark>,
        notes: &mut Vec<Message>,
    ) -> Result<DecimalMark, ReadError> {
        let remedy =
            message!("say {0} point for the first or {0} comma for the second", Setting::Decimal);
        let mark = given.map_or_else(|| self.decimal_mark(columns, remedy), Ok)?;
        if given.is_none() && mark == DecimalMark::Comma {
            notes.push("read commas in numbers as decimal marks".into());
        }
        Ok(mark)
    }

    /// The mark of the first number in these columns that reads in one way only.
    ///
    /// If there are only numbers like `1,234`, the error ends in `remedy`.
    pub fn decimal_mark(
        &self,
        columns: &[usize],
        remedy: impl Into<Message>,
    ) -> Result<DecimalMark, ReadError> {
        let remedy: Message = remedy.into();
        let holds = |byte| memchr::memchr(byte, &self.text.as_bytes()[self.body..]).is_some();
        // Programs write these two separators, and programs do not group thousands with points.
        let trusts_points = [b',', BLANKS].contains(&self.separator);
        let may_hold_commas = holds(if self.separator == b',' { b'"' } else { b',' });
        if !may_hold_commas && (trusts_points || !holds(b'.')) {
            return Ok(DecimalMark::Point);
        }
        let (mut records, mut cells, mut doubt) = (self.rows_from(self.body), Cells::new(), None);
        let mut columns = columns.to_vec();
        columns.sort_unstable();
        while let Ok(Some(offset)) = records.next_row(&mut cells) {
            let filled = columns.iter().map_while(|&column| Some((column, cells.get(column)?)));
            for (column, cell) in filled.filter(|(_, cell)| cell.contains(['.', ','])) {
                let number = split_unit(cell).0;
                if let Some(mark) = mark_shown_by(number) {
                    return Ok(mark);
                } else if doubt.is_none()
                    && (!trusts_points || cell.contains(','))
                    && let [Some(a), Some(b)] =
                        [DecimalMark::Point, DecimalMark::Comma].map(|it| parse_number(number, it))
                {
                    let problem =
                        message!("{} could be {a} or {b}; {}", quoted(cell), remedy.clone());
                    doubt = Some(Fault::in_cell(offset, column, problem));
                }
            }
        }
        doubt.map_or(Ok(DecimalMark::Point), |fault| Err(self.locate(fault)))
    }
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn only_whole_groups_of_thousands_are_dropped() {
        for (cell, point, comma) in [
            ("1.5", Some(1.5), None),
            ("-1,5e2", None, Some(-150.0)),
            ("1,234", Some(1234.0), Some(1.234)),
            ("0.234", Some(0.234), None),
            ("1.234,5", None, Some(1234.5)),
            ("12,34,567", Some(1_234_567.0), None),
            ("\u{2212}1\u{202F}000", Some(-1000.0), Some(-1000.0)),
            ("1 2", None, None),
            ("--1", None, None),
            ("10.0.0.1", None, None),
            ("", None, None),
        ] {
            let parsed = [Point, Comma].map(|mark| parse_number(cell, mark));
            assert_eq!(parsed, [point, comma], "{cell}");
        }
    }
}
