//! Bytes to typed rows, for files, TCP and MQTT alike.

mod cell;
mod columns;
mod csv;
mod json;
mod layout;
mod lines;
mod names;

use std::borrow::Cow;

use encoding_rs::WINDOWS_1252;
use tributary_model::query::Column;
use tributary_protocol::RowFormat;

pub(crate) use self::cell::Marks;
pub(crate) use self::columns::{Table, Value, Values};
use self::layout::Layout;
pub(crate) use self::lines::{Lines, Position, Record};
use crate::{Error, PIECE_BYTES, Piece};

const MAX_COMPLAINTS: usize = 3;

/// Collects a piece from records.
pub(crate) struct Decoder {
    /// What complaints call the records' origin.
    pub(crate) place: String,
    /// Whether a record that is not UTF-8 is Windows-1252, and not malformed.
    may_be_legacy: bool,
    format: Option<RowFormat>,
    /// None until a record shows it. After a header that cannot serve, its fault.
    layout: Result<Option<Layout>, String>,
    table: Table,
    bytes: usize,
    malformed: u64,
    complaints: Vec<String>,
}

impl Decoder {
    pub(crate) fn new(
        place: String,
        format: Option<RowFormat>,
        schema: &[Column],
    ) -> Result<Self, Error> {
        Ok(Self {
            place,
            may_be_legacy: false,
            format,
            layout: Ok(None),
            table: Table::new(schema)?,
            bytes: 0,
            malformed: 0,
            complaints: Vec::new(),
        })
    }

    /// Fixes the layout by a file's first records, each with its line, and says how many of them
    /// are its header and the titles above.
    pub(crate) fn settle(&mut self, sample: &[(u64, Vec<u8>)]) -> Result<usize, Error> {
        let is_unicode = |bytes: &[u8]| !bytes.is_ascii() && str::from_utf8(bytes).is_ok();
        self.may_be_legacy = !sample.iter().any(|(_, bytes)| is_unicode(bytes));
        let texts: Vec<_> =
            sample.iter().map(|it| text_of(&it.1, true).unwrap_or_default()).collect();
        let records: Vec<&str> =
            texts.iter().zip(sample).map(|(text, it)| bare(text, it.0)).collect();
        let settled = self.check_start(&records).and_then(|()| {
            match layout::settle(&records, self.format, &mut self.table)? {
                Some(settled) => Ok(settled),
                None => layout::by_position(&records, &mut self.table),
            }
        });
        let (layout, skipped) = settled.map_err(|(at, cause)| {
            Error(format!("{}, line {}: {cause}", self.place, sample[at].0))
        })?;
        self.may_be_legacy &= matches!(layout, Layout::Csv(_));
        self.layout = Ok(Some(layout));
        Ok(skipped)
    }

    fn check_start(&self, records: &[&str]) -> Result<(), layout::Refusal> {
        let Some(at) = records.iter().position(|it| !it.trim().is_empty()) else { return Ok(()) };
        let first = records[at].trim();
        let is_document =
            ["[", "{"].contains(&first) || first.strip_prefix('[').is_some_and(json::is_object);
        if first.contains('\0') {
            Err((at, "the file is not text".into()))
        } else if is_document && self.format != Some(RowFormat::Csv) {
            let remedy = "write each row as an object on a line of its own, as jq -c does";
            Err((at, format!("the file is JSON, but not JSON Lines; {remedy}")))
        } else {
            Ok(())
        }
    }

    /// What follows may have a header, or another format.
    pub(crate) fn start_over(&mut self) {
        self.layout = Ok(None);
    }

    /// Whether a quoted cell may span lines.
    #[inline]
    pub(crate) fn has_quotes(&self) -> bool {
        !matches!(self.layout, Ok(Some(Layout::Json(_))))
    }

    #[inline]
    pub(crate) fn take(&mut self, Record { line, bytes }: Record) {
        self.bytes += bytes.map_or(0, <[u8]>::len);
        let pushed = match bytes.map(|bytes| text_of(bytes, self.may_be_legacy)) {
            Some(Some(text)) => self.push(bare(&text, line)),
            Some(None) => Err("it is not UTF-8".into()),
            None => Err(format!("it is longer than {} MiB", lines::MAX_RECORD_BYTES >> 20)),
        };
        if let Err(cause) = pushed {
            self.reject(line, &cause);
        }
    }

    #[inline]
    fn push(&mut self, record: &str) -> Result<(), String> {
        match &mut self.layout {
            Ok(Some(Layout::Csv(csv))) => csv.push(record, &mut self.table).map(drop),
            Ok(Some(Layout::Json(json))) => json.push(record, &mut self.table).map(drop),
            _ => self.push_first(record),
        }
    }

    /// A connection or a message has to show its layout one record at a time.
    #[cold]
    fn push_first(&mut self, record: &str) -> Result<(), String> {
        let settled = layout::settle(&[record], self.format, &mut self.table);
        match (settled, &self.layout) {
            (Ok(Some((layout, 1..))), _) => self.layout = Ok(Some(layout)),
            (Err((_, cause)), _) => {
                self.layout = Err(cause.clone());
                return Err(cause);
            }
            (_, Err(cause)) => return Err(cause.clone()),
            (Ok(Some((mut layout, _))), _) => {
                // One row is too little to fix the decimal mark of all others.
                if let Layout::Csv(csv) = &mut layout {
                    *csv = csv::Csv::by_position(csv.separator, csv.positions.len());
                }
                self.layout = Ok(Some(layout));
                return self.push(record);
            }
            (Ok(None), _) => {
                let guess = layout::by_position(&[record], &mut self.table).map_err(|it| it.1)?;
                self.layout = Ok(Some(guess.0));
                let pushed = self.push(record);
                self.start_over();
                return pushed;
            }
        }
        Ok(())
    }

    /// Counts a malformed record.
    #[cold]
    pub(crate) fn reject(&mut self, line: u64, cause: &str) {
        self.malformed += 1;
        if self.complaints.len() < MAX_COMPLAINTS {
            self.complaints.push(format!("{}, line {line}: {cause}", self.place));
        }
    }

    /// The rows and the malformed records of the piece so far.
    #[inline]
    pub(crate) fn records(&self) -> usize {
        self.table.rows() + self.malformed as usize
    }

    #[inline]
    pub(crate) fn is_full(&self, most_records: usize) -> bool {
        self.records() >= most_records || self.bytes >= PIECE_BYTES && self.records() > 0
    }

    /// Takes the piece out, unless it is empty.
    pub(crate) fn piece(&mut self) -> Option<Piece> {
        self.bytes = 0;
        (self.records() > 0).then(|| Piece {
            batch: self.table.batch(),
            malformed: std::mem::take(&mut self.malformed),
            complaints: std::mem::take(&mut self.complaints),
        })
    }
}

#[inline]
fn text_of(bytes: &[u8], may_be_legacy: bool) -> Option<Cow<'_, str>> {
    let legacy = || may_be_legacy.then(|| WINDOWS_1252.decode_without_bom_handling(bytes).0);
    str::from_utf8(bytes).ok().map(Cow::Borrowed).or_else(legacy)
}

/// Without a byte-order mark, and without the Ctrl-Z that DOS tools end a file with.
#[inline]
fn bare(record: &str, line: u64) -> &str {
    let record = if line == 1 { record.trim_start_matches('\u{FEFF}') } else { record };
    record.strip_suffix('\x1A').unwrap_or(record)
}
