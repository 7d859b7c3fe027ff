//! Rows as lines of CSV or JSON.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use serde_json::Value;
use tributary_text::table::cell::push_text;

use crate::settings::RowFormat;

/// A row's values as the sinks spell them, without quotes. NULL is `None`.
pub fn cells(batch: &RecordBatch, row: usize) -> Vec<Option<String>> {
    let cell = |array| Speller::new(array).get(row, &mut String::new()).map(String::from);
    batch.columns().iter().map(cell).collect()
}

/// Spells one column. A float gets the fewest digits that read back the same.
pub(crate) struct Speller<'a> {
    array: &'a ArrayRef,
    nulls: Option<NullBuffer>,
    formatter: Option<ArrayFormatter<'a>>,
    is_text: bool,
}

impl<'a> Speller<'a> {
    pub(crate) fn new(array: &'a ArrayRef) -> Self {
        const OPTIONS: FormatOptions = FormatOptions::new();
        let is_text = !array.data_type().is_numeric() && *array.data_type() != DataType::Boolean;
        let formatter = ArrayFormatter::try_new(array, &OPTIONS).ok();
        Self { array, nulls: array.logical_nulls(), formatter, is_text }
    }

    pub(crate) fn get<'b>(&'b self, row: usize, scratch: &'b mut String) -> Option<&'b str> {
        if row >= self.array.len() || self.nulls.as_ref().is_some_and(|it| it.is_null(row)) {
            return None;
        }
        if let Some(texts) = self.array.as_string_opt::<i32>() {
            return Some(texts.value(row));
        }
        scratch.clear();
        self.formatter.as_ref()?.value(row).write(scratch).ok()?;
        Some(scratch)
    }
}

/// Whole records, each with its line end. One may hold further line ends, in quotes.
#[derive(Debug, Default)]
pub(crate) struct Records {
    pub(crate) text: String,
    ends: Vec<usize>,
}

impl Records {
    fn end(&mut self) {
        self.text.push('\n');
        self.ends.push(self.text.len());
    }

    /// Each without its line end.
    pub(crate) fn each(&self) -> impl Iterator<Item = &str> {
        self.chunks(0).map(|record| &record[..record.len() - 1])
    }

    /// As many records at a time as fit in so many bytes, and at least one.
    pub(crate) fn chunks(&self, most_bytes: usize) -> impl Iterator<Item = &str> {
        let (mut start, mut ends) = (0, &self.ends[..]);
        std::iter::from_fn(move || {
            let count = ends.partition_point(|&end| end - start <= most_bytes).max(1);
            let chunk = &self.text[start..*ends.get(count - 1)?];
            (start, ends) = (start + chunk.len(), &ends[count..]);
            Some(chunk)
        })
    }
}

/// Where CSV names the sources that a row's window misses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Nowhere,
    Column,
    Remark,
}

/// How a sink spells its rows.
pub(crate) struct Spelling {
    pub(crate) format: RowFormat,
    pub(crate) names: Vec<String>,
    pub(crate) missing: Missing,
    /// What every record starts with.
    pub(crate) label: String,
}

impl Spelling {
    /// JSON has none.
    pub(crate) fn header(&self) -> Records {
        let mut out = Records::default();
        if self.format == RowFormat::Csv {
            let last = (self.missing == Missing::Column).then_some("missing");
            out.text.push_str(&self.label);
            for (at, name) in self.names.iter().map(String::as_str).chain(last).enumerate() {
                out.text.push_str(if at > 0 { "," } else { "" });
                push_text(&mut out.text, name);
            }
            out.end();
        }
        out
    }

    pub(crate) fn rows(&self, batch: &RecordBatch, missing: &[String]) -> Records {
        let (spellers, (starts, tail)) =
            (batch.columns().iter().map(Speller::new).collect::<Vec<_>>(), self.frame(missing));
        let (mut out, mut scratch) = (Records::default(), String::new());
        for row in 0..batch.num_rows() {
            for (speller, start) in spellers.iter().zip(&starts) {
                out.text.push_str(start);
                self.push(&mut out.text, speller.get(row, &mut scratch), speller.is_text);
            }
            out.text.push_str(&tail);
            out.end();
        }
        out
    }

    /// What comes before each value, and after the last.
    fn frame(&self, missing: &[String]) -> (Vec<String>, String) {
        let start = |(at, name): (usize, &String)| match (self.format, at) {
            (RowFormat::Csv, 0) => self.label.clone(),
            (RowFormat::Csv, _) => ",".into(),
            (RowFormat::JsonLines, 0) => format!("{{{}:", Value::from(&**name)),
            (RowFormat::JsonLines, _) => format!(",{}:", Value::from(&**name)),
        };
        let mut tail = String::new();
        match (self.format, self.missing) {
            (RowFormat::JsonLines, _) if missing.is_empty() => tail.push('}'),
            (RowFormat::JsonLines, _) => tail = format!(",\"_missing\":{}}}", Value::from(missing)),
            (_, Missing::Column) => {
                tail.push(',');
                push_text(&mut tail, &missing.join(";"));
            }
            (_, Missing::Remark) if !missing.is_empty() => {
                let guarded = |name: &String| {
                    let mut cell = String::new();
                    push_text(&mut cell, &name.replace(char::is_control, " "));
                    cell
                };
                let names: Vec<_> = missing.iter().map(guarded).collect();
                tail = format!("  # missing: {}", names.join(", "));
            }
            _ => {}
        }
        (self.names.iter().enumerate().map(start).collect(), tail)
    }

    fn push(&self, out: &mut String, value: Option<&str>, is_text: bool) {
        match (self.format, value) {
            (RowFormat::Csv, None) => {}
            (RowFormat::Csv, Some("")) => out.push_str("\"\""),
            (RowFormat::Csv, Some(text)) if is_text => push_text(out, text),
            (RowFormat::JsonLines, Some(text)) if is_text => {
                out.push_str(&Value::from(text).to_string());
            }
            (RowFormat::JsonLines, None | Some("NaN" | "inf" | "-inf")) => out.push_str("null"),
            (_, Some(plain)) => out.push_str(plain),
        }
    }
}
