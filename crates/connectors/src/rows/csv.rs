//! A record of CSV as a row.

use std::borrow::Cow;
use std::ops::Range;

use tributary_formats::unguarded;
use tributary_model::text::counted;

use super::{Marks, Table};

/// Where several fit equally well, the first counts: a comma may be a decimal mark.
pub(crate) const SEPARATORS: [u8; 4] = *b"\t;,|";

/// A record's cells, as places in its text.
#[derive(Default)]
pub(super) struct Cells {
    /// Each without its padding and its quotes, and whether it has doubled quotes inside.
    spans: Vec<(Range<usize>, bool)>,
}

impl Cells {
    #[inline]
    pub(super) fn split(&mut self, record: &str, separator: u8) -> Result<(), &'static str> {
        let bytes = record.as_bytes();
        let is_padding = |byte: u8| byte == b' ' || byte == b'\t' && separator != b'\t';
        let behind_padding = |at| at + bytes[at..].iter().take_while(|&&it| is_padding(it)).count();
        let mut at = 0;
        self.spans.clear();
        while at <= bytes.len() {
            let start = behind_padding(at);
            if bytes.get(start) == Some(&b'"') {
                let (end, has_doubled) = closing_quote(bytes, start + 1)?;
                at = behind_padding(end + 1);
                if bytes.get(at).is_some_and(|&byte| byte != separator) {
                    return Err("a cell goes on after its closing quote");
                }
                self.spans.push((start + 1..end, has_doubled));
            } else {
                at = start + bytes[start..].iter().take_while(|&&it| it != separator).count();
                let padding = bytes[start..at].iter().rev().take_while(|&&it| is_padding(it));
                self.spans.push((start..at - padding.count(), false));
            }
            at += 1;
        }
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.spans.len()
    }

    /// Their number without the empty ones at the end.
    fn filled(&self) -> usize {
        self.spans.iter().rposition(|(span, _)| !span.is_empty()).map_or(0, |last| last + 1)
    }

    #[inline]
    pub(super) fn get<'a>(&self, record: &'a str, at: usize) -> Option<Cow<'a, str>> {
        let (span, has_doubled) = self.spans.get(at)?;
        let text = &record[span.clone()];
        Some(if *has_doubled { text.replace("\"\"", "\"").into() } else { text.into() })
    }
}

fn closing_quote(bytes: &[u8], start: usize) -> Result<(usize, bool), &'static str> {
    let mut at = start;
    loop {
        let quote = at + memchr::memchr(b'"', &bytes[at..]).ok_or("a quote is not closed")?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Ok((quote, at > start));
        }
        at = quote + 2;
    }
}

/// Where a source's records have which column.
pub(crate) struct Csv {
    pub(super) separator: u8,
    /// For each column of the stream, its cell.
    pub(super) positions: Vec<usize>,
    /// The cells of a record.
    width: usize,
    header: Option<String>,
    pub(super) marks: Marks,
    cells: Cells,
}

impl Csv {
    /// The stream's columns in their order.
    pub(super) fn by_position(separator: u8, columns: usize) -> Self {
        let (positions, cells) = ((0..columns).collect(), Cells::default());
        let marks = Marks::Open { favours_comma: separator == b';' };
        Self { separator, positions, width: columns, header: None, marks, cells }
    }

    pub(super) fn by_header(
        header: &str,
        separator: u8,
        width: usize,
        positions: Vec<usize>,
    ) -> Self {
        // Under a single title, nothing separates cells, and a comma may be a decimal mark.
        let separator = if width == 1 { b'\n' } else { separator };
        Self { positions, header: Some(header.to_owned()), ..Self::by_position(separator, width) }
    }

    /// Adds a record's row. Says false of a record that is not meant as one.
    #[inline]
    pub(super) fn push(&mut self, record: &str, table: &mut Table) -> Result<bool, String> {
        if record.trim_start_matches(' ').is_empty()
            && !(self.width == 1 && table.columns[0].column.nullable)
        {
            return Ok(false);
        }
        match self.push_cells(record, table) {
            Ok(()) => Ok(true),
            Err(_) if self.is_filler(record, table) => Ok(false),
            Err(cause) => Err(cause),
        }
    }

    #[inline]
    fn push_cells(&mut self, record: &str, table: &mut Table) -> Result<(), String> {
        self.cells.split(record, self.separator)?;
        let miscount = || {
            let owner = if self.header.is_some() { "header" } else { "stream" };
            let (cells, columns) =
                (counted(self.cells.len(), "cell"), counted(self.width, "column"));
            format!("it has {cells}, and the {owner} has {columns}")
        };
        if self.cells.len() != self.width
            && (self.cells.filled() > self.width
                || self.positions.iter().any(|&at| at >= self.cells.len()))
        {
            return Err(miscount());
        }
        table.push_row(|at, values| {
            let cell = self.cells.get(record, self.positions[at]).unwrap_or_default();
            values.push(values.read(unguarded(&cell), self.marks)?);
            Ok(())
        })
    }

    /// A spreadsheet's empty row, a comment, or the header again, as where files were joined.
    #[cold]
    fn is_filler(&self, record: &str, table: &Table) -> bool {
        let first = self.positions.iter().position(|&at| at == 0);
        let starts_with_text = first.is_some_and(|at| table.columns[at].column.data_type.is_text());
        record.bytes().all(|byte| byte == self.separator || b" \t".contains(&byte))
            || record.starts_with("# ") && !starts_with_text
            || self.header.as_deref() == Some(record.trim_start_matches('\u{FEFF}'))
    }
}
