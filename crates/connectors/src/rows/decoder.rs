//! Collects a piece from a source's records.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use tributary_model::query::Column;
use tributary_model::wording::quoted;
use tributary_text::decode::text_of;
use tributary_text::{JsonPath, PathStep};

use super::json::{self, Json};
use super::layout::{self, Layout};
use super::lines::{self, FirstRecords};
use super::meta::MetaColumns;
use super::times::Times;
use super::{Arrival, Lines, Position, Record, Table, csv};
use crate::common::PIECE_BYTES;
use crate::settings::{Extraction, RowFormat};
use crate::{Error, Piece, SourceSpec};

/// The largest message or request.
pub(crate) const MAX_MESSAGE_BYTES: usize = 4 << 20;
const MAX_COMPLAINTS: usize = 3;

pub(crate) struct Decoder {
    /// The name of the records' origin in complaints. It starts empty.
    pub(crate) place: String,
    /// Whether a record that is not UTF-8 is Windows-1252, and not malformed.
    may_be_legacy: bool,
    format: Option<RowFormat>,
    /// None until a record shows it. After a header that cannot serve, its fault.
    layout: Result<Option<Layout>, String>,
    json: Json,
    /// The columns that are in the records, each under the title that it has there.
    table: Table,
    meta: Option<MetaColumns>,
    /// Of all columns, each with whether it is one of `meta`.
    schema: (SchemaRef, Vec<bool>),
    /// The positions in `table` of the columns whose doubts were told.
    doubted: Vec<usize>,
    bytes: usize,
    malformed: u64,
    complaints: Vec<String>,
}

impl Decoder {
    pub(crate) fn new(
        format: Option<RowFormat>,
        schema: &[Column],
        spec: &SourceSpec,
        node: &str,
    ) -> Result<Self, Error> {
        let usual = Extraction::default();
        let of = |column: &Column| {
            spec.columns.iter().find(|it| it.0 == column.name).map_or(&usual, |it| &it.1)
        };
        let (beside, inside): (Vec<_>, Vec<_>) =
            schema.iter().cloned().partition(|it| of(it).meta.is_some());
        let path_of = |column: &Column| {
            let path =
                of(column).path.as_deref().map(JsonPath::parse).transpose().map_err(Error)?;
            Ok((column.name.clone(), path))
        };
        let paths = inside.iter().map(path_of).collect::<Result<Vec<_>, _>>()?;
        let table_of = |columns: &[Column]| {
            let mut table = Table::new(columns)?;
            for values in table.columns.iter_mut().filter(|values| values.times.is_some()) {
                values.times = Some(Box::new(Times::new(of(&values.column)).map_err(Error)?));
            }
            Ok(table)
        };
        let mut table = table_of(&inside)?;
        table.delimiter = spec.delimiter;
        for (values, (_, path)) in table.columns.iter_mut().zip(&paths) {
            match path.as_ref().map(|path| (path, &path.0[..])) {
                Some((_, [PathStep::Key(title)])) => values.column.name.clone_from(title),
                Some((path, _)) => values.column.name = path.to_string(),
                None => {}
            }
        }
        let kinds = beside.iter().filter_map(|column| of(column).meta).collect();
        let (node, topic, arrival) = (node.to_owned(), String::new(), Arrival::Now);
        let meta = (!beside.is_empty()).then(|| table_of(&beside)).transpose()?;
        let meta = meta.map(|table| MetaColumns { table, kinds, node, topic, arrival });
        let is_meta = schema.iter().map(|it| of(it).meta.is_some()).collect();
        Ok(Self {
            place: String::new(),
            may_be_legacy: false,
            format,
            layout: Ok(None),
            json: Json::new(paths),
            table,
            meta,
            schema: (Table::new(schema)?.schema, is_meta),
            doubted: Vec::new(),
            bytes: 0,
            malformed: 0,
            complaints: Vec::new(),
        })
    }

    /// Says what the records from now on come with.
    pub(crate) fn set_origin(&mut self, topic: &str, arrival: Arrival) {
        if let Some(meta) = &mut self.meta {
            topic.clone_into(&mut meta.topic);
            meta.arrival = arrival;
        }
    }

    /// The records of a message, which has a layout of its own.
    pub(crate) fn open_message(&mut self, message: Vec<u8>) -> Lines {
        self.start_over();
        if message.len() > MAX_MESSAGE_BYTES {
            self.reject(1, &format!("it is larger than {} MiB", MAX_MESSAGE_BYTES >> 20));
            return Lines::default();
        }
        let may_be_json = self.format != Some(RowFormat::Csv);
        Lines::of(may_be_json.then(|| json::as_lines(&message)).flatten().unwrap_or(message))
    }

    /// Fixes the layout by a file's first records, and says where its rows start: behind its header
    /// and the titles above.
    pub(crate) fn settle(&mut self, first: &FirstRecords) -> Result<Position, Error> {
        let sample = &first.records;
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
        Ok(first.starts[skipped])
    }

    fn check_start(&self, records: &[&str]) -> Result<(), layout::Refusal> {
        let Some(at) = records.iter().position(|it| !it.trim().is_empty()) else { return Ok(()) };
        let first = records[at].trim();
        if first.contains('\0') {
            Err((at, "the file is not text".into()))
        } else if json::is_document(first) && self.format != Some(RowFormat::Csv) {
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
        !matches!(self.layout, Ok(Some(Layout::Json)))
    }

    /// Returns the complaint, if the record is malformed.
    #[inline]
    pub(crate) fn take(&mut self, Record { line, bytes }: Record) -> Option<String> {
        self.bytes += bytes.map_or(0, <[u8]>::len);
        let mut pushed = match bytes.map(|bytes| text_of(bytes, self.may_be_legacy)) {
            Some(Some(text)) => self.push(bare(&text, line)),
            Some(None) => Err("it is not UTF-8".into()),
            None => Err(format!("it is longer than {} MiB", lines::MAX_RECORD_BYTES >> 20)),
        };
        if let Some(meta) = &mut self.meta {
            let rows = meta.table.rows();
            if self.table.rows() > rows {
                self.bytes += meta.topic.len();
                let received_ms = meta.arrive();
                pushed = meta.push(received_ms).inspect_err(|_| self.table.truncate(rows));
            } else if pushed.is_err() {
                meta.arrive();
            }
        }
        pushed.err().map(|cause| self.reject(line, &cause))
    }

    #[inline]
    fn push(&mut self, record: &str) -> Result<(), String> {
        match &mut self.layout {
            Ok(Some(Layout::Csv(csv))) => csv.push(record, &mut self.table).map(drop),
            Ok(Some(Layout::Json)) => self.json.push(record, &mut self.table).map(drop),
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

    /// Counts a malformed record, and returns the complaint.
    #[cold]
    pub(crate) fn reject(&mut self, line: u64, cause: &str) -> String {
        let complaint = format!("{}, line {line}: {cause}", self.place);
        self.malformed += 1;
        self.complaints.extend((self.complaints.len() < MAX_COMPLAINTS).then(|| complaint.clone()));
        complaint
    }

    /// The next thing that the user should know of the rows so far, which are all if it `has_ended`.
    pub(crate) fn notice(&mut self, has_ended: bool) -> Option<String> {
        let untold =
            self.table.columns.iter().enumerate().filter(|it| !self.doubted.contains(&it.0));
        let mut doubts = untold
            .filter_map(|(at, it)| Some((at, &it.column.name, it.times.as_ref()?.doubt.get()?)));
        let Some((at, name, doubt)) = doubts.next() else {
            return self.json.absent.notice(has_ended);
        };
        let notice = format!("in the column {}, {doubt}", quoted(name));
        self.doubted.push(at);
        Some(notice)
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

    /// Takes the rows out.
    pub(super) fn batch(&mut self) -> RecordBatch {
        let (inside, beside) =
            (self.table.batch(), self.meta.as_mut().map(|meta| meta.table.batch()));
        let mut columns =
            [inside.columns(), beside.as_ref().map_or(&[], RecordBatch::columns)].map(<[_]>::iter);
        let columns =
            self.schema.1.iter().filter_map(|&is_meta| columns[usize::from(is_meta)].next());
        RecordBatch::try_new(self.schema.0.clone(), columns.cloned().collect())
            .expect("whole rows of fitting values")
    }

    /// Takes the piece out, unless it is empty.
    pub(crate) fn piece(&mut self) -> Option<Piece> {
        self.bytes = 0;
        (self.records() > 0).then(|| Piece {
            batch: self.batch(),
            malformed: std::mem::take(&mut self.malformed),
            complaints: std::mem::take(&mut self.complaints),
        })
    }
}

/// Without a byte-order mark, and without the Ctrl-Z that DOS tools end a file with.
#[inline]
pub(crate) fn bare(record: &str, line: u64) -> &str {
    let record = if line == 1 { record.trim_start_matches('\u{FEFF}') } else { record };
    record.strip_suffix('\x1A').unwrap_or(record)
}
