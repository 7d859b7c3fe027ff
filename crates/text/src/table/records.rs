//! The one CSV splitter, for tables and for the rows of sources.
//!
//! `csv-core` would keep the padding around quotes, take text after a closing quote, and not split
//! at runs of blanks. The example `splitting` compares their speed.

use std::borrow::Cow;
use std::ops::Range;

use crate::error::Fault;

/// A full matrix this wide is far beyond the limit on a file's size.
const MAX_CELLS: usize = 100_000;

/// The separator that stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';

/// One row's cells, without their quotes and padding.
pub type Cells<'a> = Vec<Cow<'a, str>>;

/// The lines that were skipped because they start with `#`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Comments {
    pub count: usize,
    pub first_offset: Option<usize>,
}

impl Comments {
    pub(super) fn append(&mut self, later: Self) {
        self.count += later.count;
        self.first_offset = self.first_offset.or(later.first_offset);
    }
}

/// Where a cell is in its text, without the quotes around it.
#[derive(Clone, Copy, Default)]
pub struct Span {
    start: usize,
    end: usize,
    /// Whether it has doubled quotes inside.
    has_quotes: bool,
    /// Whether it is not in quotes, and may start or end with white space.
    is_padded: bool,
}

impl Span {
    #[inline]
    fn of(self, text: &str) -> &str {
        &text[self.start..self.end]
    }

    /// The cell, without spaces and tabs around it.
    #[inline]
    pub fn text(self, text: &str) -> Cow<'_, str> {
        match self.of(text) {
            cell if self.has_quotes => cell.replace("\"\"", "\"").into(),
            cell if self.is_padded => cell.trim_end_matches([' ', '\t']).into(),
            cell => cell.into(),
        }
    }
}

/// Splits one record of a source. `spans` can be used again for the next.
#[inline]
pub fn split_record(record: &str, separator: u8, spans: &mut Vec<Span>) -> Result<(), Fault> {
    spans.clear();
    Records::new(record, 0..record.len(), separator).split(|span| spans.push(span))
}

/// A cursor over the rows in a range of a text. Offsets count from the start of the whole text.
pub struct Records<'a> {
    text: &'a str,
    at: usize,
    separator: u8,
    pub(super) comments: Comments,
}

impl<'a> Records<'a> {
    /// `separator` must be ASCII, and `range` must start a row.
    /// The rows within a range of a text.
    pub fn new(text: &'a str, range: Range<usize>, separator: u8) -> Self {
        Self { text: &text[..range.end], at: range.start, separator, comments: Comments::default() }
    }

    pub(super) fn offset(&self) -> usize {
        self.at
    }

    /// Reads the next row that is neither blank nor a comment, and returns where it starts.
    pub fn next_row(&mut self, cells: &mut Cells<'a>) -> Result<Option<usize>, Fault> {
        let bytes = self.text.as_bytes();
        while self.at < bytes.len() {
            let start = self.at;
            self.skip_padding();
            if bytes.get(self.at) == Some(&b'#') {
                self.comments.append(Comments { count: 1, first_offset: Some(start) });
                self.at = line_end(self.text, self.at);
                continue;
            }
            self.split_row(cells)?;
            if cells.iter().any(|cell| !cell.is_empty()) {
                return Ok(Some(start));
            }
        }
        Ok(None)
    }

    /// Reads the row at the cursor, whatever it holds.
    pub(super) fn split_row(&mut self, cells: &mut Cells<'a>) -> Result<(), Fault> {
        let text = self.text;
        cells.clear();
        self.split(|span| {
            cells.push(if span.is_padded { span.of(text).trim().into() } else { span.text(text) })
        })
    }

    /// Tells each cell of the row at the cursor.
    #[inline]
    fn split(&mut self, mut tell: impl FnMut(Span)) -> Result<(), Fault> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        for column in 0..MAX_CELLS {
            if let Some((span, is_last)) = self.bare_cell() {
                tell(span);
                match is_last {
                    true => return Ok(()),
                    false => continue,
                }
            }
            self.skip_padding();
            tell(match bytes.get(self.at) {
                Some(b'"') => self.quoted_cell().map_err(|it| Fault::in_cell(start, column, it))?,
                _ => self.plain_cell(),
            });
            if self.separator == BLANKS {
                self.skip_padding();
            }
            match bytes.get(self.at) {
                None => return Ok(()),
                Some(b'\n' | b'\r') => {
                    self.at += 1;
                    return Ok(());
                }
                Some(_) => self.at += usize::from(self.separator != BLANKS),
            }
        }
        Err(Fault::in_row(start, format!("a row has at most {MAX_CELLS} cells")))
    }

    /// Passes a cell as programs write it, in ASCII without blanks or quotes, and says whether it
    /// ends the row. Looking at eight bytes at once spares a mispredicted branch per cell.
    #[inline]
    fn bare_cell(&mut self) -> Option<(Span, bool)> {
        const EACH: u64 = u64::MAX / 0xFF;
        let (bytes, mut end) = (self.text.as_bytes(), self.at);
        let stops = loop {
            let word = u64::from_le_bytes(*bytes.get(end..)?.first_chunk()?);
            // A borrow sets a byte's top bit. It may spoil later bytes, but never the first.
            let low = word.wrapping_sub(EACH * u64::from(b'"' + 1));
            let separators = (word ^ (EACH * u64::from(self.separator))).wrapping_sub(EACH);
            match (word | low | separators) & (EACH * 0x80) {
                0 => end += 8,
                stops => break stops,
            }
        };
        end += stops.trailing_zeros() as usize / 8;
        let is_last = matches!(bytes[end], b'\n' | b'\r');
        if !is_last && (bytes[end] != self.separator || matches!(self.separator, BLANKS | b'"')) {
            return None;
        }
        let start = std::mem::replace(&mut self.at, end + 1);
        Some((Span { start, end, ..Span::default() }, is_last))
    }

    #[inline]
    fn skip_padding(&mut self) {
        while let Some(&byte) = self.text.as_bytes().get(self.at)
            && (byte == b' ' || byte == b'\t' && self.separator != b'\t')
        {
            self.at += 1;
        }
    }

    #[inline]
    fn ends_cell(&self, byte: u8) -> bool {
        byte == self.separator
            || byte <= b'\r'
                && (byte == b'\n' || byte == b'\r' || byte == b'\t' && self.separator == BLANKS)
    }

    #[inline]
    fn plain_cell(&mut self) -> Span {
        let (start, rest) = (self.at, &self.text.as_bytes()[self.at..]);
        let length = rest.iter().position(|&byte| self.ends_cell(byte)).unwrap_or(rest.len());
        self.at += length;
        let is_padded =
            !matches!(rest[..length], [] | [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~']);
        Span { start, end: self.at, has_quotes: false, is_padded }
    }

    fn quoted_cell(&mut self) -> Result<Span, &'static str> {
        let (bytes, start) = (self.text.as_bytes(), self.at + 1);
        let (mut end, mut has_quotes) = (start, false);
        loop {
            end += memchr::memchr(b'"', &bytes[end..]).ok_or("this quote is never closed")?;
            if bytes.get(end + 1) != Some(&b'"') {
                break;
            }
            (end, has_quotes) = (end + 2, true);
        }
        self.at = end + 1;
        if self.separator != BLANKS {
            self.skip_padding();
        }
        if bytes.get(self.at).is_some_and(|&byte| !self.ends_cell(byte)) {
            return Err("text follows the closing quote; write a quote inside quotes as \"\"");
        }
        Ok(Span { start, end, has_quotes, is_padded: false })
    }
}

/// The offset after the first line break at or after `from`, or the end of the text.
pub(super) fn line_end(text: &str, from: usize) -> usize {
    let rest = text.as_bytes().get(from..).unwrap_or_default();
    memchr::memchr2(b'\n', b'\r', rest).map_or(text.len(), |length| from + length + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_splits_the_same_wherever_it_stands() {
        for (row, separator, expected) in [
            ("a,,longer-than-eight,7\n", b',', &["a", "", "longer-than-eight", "7"][..]),
            (" a ,b c,\"d,e\",f\"g,zürich,!\r", b',', &["a", "b c", "d,e", "f\"g", "zürich", "!"]),
            ("1,5\t\tx;y\t\n", b'\t', &["1,5", "", "x;y", ""]),
            ("a  b\tc\n", BLANKS, &["a", "b", "c"]),
        ] {
            // The last bytes of a text are read one by one.
            for text in [row.to_owned(), row.repeat(3)] {
                let (mut records, mut cells) =
                    (Records::new(&text, 0..text.len(), separator), Cells::new());
                while records.next_row(&mut cells).unwrap().is_some() {
                    assert_eq!(cells, expected, "{text:?}");
                }
                assert_eq!(records.offset(), text.len());
            }
        }
    }
}
