//! Cuts bytes into records, at the same places however they arrive.

use std::io::{self, Read};

use memchr::{memchr2, memchr3};

use super::csv::SEPARATORS;

/// The longest record.
pub(crate) const MAX_RECORD_BYTES: usize = 1 << 20;
/// A quote that is still open after so many lines is taken for a mistake.
const MAX_RECORD_LINES: u64 = 100;
/// So many records at a file's start settle its layout, unless they pass so many bytes.
const SAMPLE: (usize, u64) = (100, 4 << 20);
const READ_BYTES: usize = 1 << 16;

/// A place between two records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    /// In UTF-8.
    pub(crate) offset: u64,
    /// The lines before it.
    lines: u64,
    /// A line feed that comes next belongs to the line before.
    is_after_return: bool,
    /// The rest of a line that is too long comes next.
    is_skipping: bool,
}

/// A line, or several if a quoted cell spans them.
pub(crate) struct Record<'a> {
    /// Its first line, from 1.
    pub(crate) line: u64,
    /// Without its line end. None if it is too long.
    pub(crate) bytes: Option<&'a [u8]>,
}

/// The first records of a text.
pub(crate) struct FirstRecords {
    /// Each with its line.
    pub(crate) records: Vec<(u64, Vec<u8>)>,
    /// The position before each, and after the last.
    pub(crate) starts: Vec<Position>,
}

/// What has arrived and is not yet cut.
#[derive(Default)]
pub(crate) struct Lines {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    pub(crate) position: Position,
    /// Whether nothing more will come.
    pub(crate) has_ended: bool,
}

impl Lines {
    pub(crate) fn at(position: Position) -> Self {
        Self { position, ..Self::default() }
    }

    /// All of a text.
    pub(crate) fn of(buffer: Vec<u8>) -> Self {
        Self { end: buffer.len(), buffer, has_ended: true, ..Self::default() }
    }

    pub(crate) fn sample(text: &mut dyn Read) -> io::Result<FirstRecords> {
        let mut lines = Self::default();
        let (mut records, mut starts) = (Vec::new(), vec![lines.position]);
        while records.len() < SAMPLE.0 && lines.position.offset < SAMPLE.1 {
            if let Some(record) = lines.next(true) {
                records.push((record.line, record.bytes.unwrap_or_default().to_vec()));
                starts.push(lines.position);
            } else if lines.has_ended {
                break;
            } else {
                lines.fill(text)?;
            }
        }
        Ok(FirstRecords { records, starts })
    }

    /// Reads once.
    pub(crate) fn fill(&mut self, from: &mut dyn Read) -> io::Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        self.buffer.resize(self.buffer.len().max(self.end + READ_BYTES), 0);
        match from.read(&mut self.buffer[self.end..]) {
            Ok(0) => self.has_ended = true,
            Ok(read) => self.end += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// The number of a line that has begun and not ended.
    pub(crate) fn unfinished(&self) -> Option<u64> {
        (self.start < self.end).then_some(self.position.lines + 1)
    }

    /// The next record, if all of it is here. `has_quotes` lets a quoted cell span lines.
    #[inline]
    pub(crate) fn next(&mut self, has_quotes: bool) -> Option<Record<'_>> {
        if self.position.is_skipping {
            let rest = &self.buffer[self.start..self.end];
            let Some(length) = memchr2(b'\n', b'\r', rest) else {
                self.advance(rest.len());
                return None;
            };
            self.position.is_skipping = false;
            self.end_line(length);
        }
        if self.position.is_after_return && self.start < self.end {
            self.position.is_after_return = false;
            self.advance(usize::from(self.buffer[self.start] == b'\n'));
        }
        let (start, line) = (self.start, self.position.lines + 1);
        let rest = &self.buffer[start..self.end.min(start + MAX_RECORD_BYTES + 1)];
        let is_cut = rest.len() > MAX_RECORD_BYTES;
        let is_all = self.has_ended && !is_cut;
        let first = memchr3(b'\n', b'\r', if has_quotes { b'"' } else { b'\n' }, rest);
        let mut end = first.map(|at| (at, 0));
        if first.is_some_and(|at| rest[at] == b'"') {
            end = match end_behind_quotes(rest, is_all) {
                Quoted::Ends(at, inner_lines) => Some((at, inner_lines)),
                Quoted::Open if !is_all && !is_cut => return None,
                Quoted::Open | Quoted::Stray => memchr2(b'\n', b'\r', rest).map(|at| (at, 0)),
            };
        }
        let Some((length, inner_lines)) = end.or(is_all.then_some((rest.len(), 0))) else {
            self.position.is_skipping = is_cut;
            return is_cut.then_some(Record { line, bytes: None });
        };
        if rest.is_empty() {
            return None;
        }
        self.position.lines += inner_lines;
        self.end_line(length);
        Some(Record { line, bytes: Some(&self.buffer[start..start + length]) })
    }

    #[inline]
    fn end_line(&mut self, length: usize) {
        let ending = self.buffer[..self.end].get(self.start + length).copied();
        self.position.is_after_return = ending == Some(b'\r');
        self.position.lines += 1;
        self.advance(length + usize::from(ending.is_some()));
    }

    #[inline]
    fn advance(&mut self, bytes: usize) {
        self.start += bytes;
        self.position.offset += bytes as u64;
    }
}

enum Quoted {
    /// The record's length, and the line ends within it.
    Ends(usize, u64),
    /// The bytes end first.
    Open,
    /// A quote does not end where a cell does, so it must not join lines.
    Stray,
}

fn end_behind_quotes(bytes: &[u8], is_all: bool) -> Quoted {
    #[derive(Clone, Copy, PartialEq)]
    enum In {
        Start,
        Plain,
        Quotes,
        Closed,
    }
    let (mut state, mut lines) = (In::Start, 0);
    for (at, &byte) in bytes.iter().enumerate() {
        state = match (state, byte) {
            (In::Quotes, b'"') => In::Closed,
            (In::Quotes, b'\n' | b'\r') if lines == MAX_RECORD_LINES => return Quoted::Stray,
            (In::Quotes, _) => {
                lines += u64::from(byte == b'\r' || byte == b'\n' && bytes[at - 1] != b'\r');
                In::Quotes
            }
            (_, b'\n' | b'\r') => return Quoted::Ends(at, lines),
            (In::Start | In::Closed, b'"') => In::Quotes,
            (_, b' ') => state,
            _ if SEPARATORS.contains(&byte) => In::Start,
            (In::Closed, _) => return Quoted::Stray,
            _ => In::Plain,
        };
    }
    if is_all && state != In::Quotes { Quoted::Ends(bytes.len(), lines) } else { Quoted::Open }
}
