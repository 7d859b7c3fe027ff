//! A line of JSON as a row.

mod absent;
mod leaves;
mod paths;
mod scalar;

use std::borrow::Cow;

use serde::de::Deserializer;
use tributary_model::query::DataType;
use tributary_text::JsonPath;

use self::absent::Absent;
pub(crate) use self::leaves::leaves;
use self::paths::Paths;
pub(crate) use self::scalar::Scalar;
use super::{Marks, Table, Value, Values};

/// Whether a record starts as an object does. An id such as `{3f2a}` does not.
pub(crate) fn is_object(record: &str) -> bool {
    let inside = record.trim_start().strip_prefix('{');
    inside.is_some_and(|it| it.trim_start().starts_with(['"', '}']))
}

/// Whether a file's first line shows JSON that is spread over lines, and so not JSON Lines.
pub(crate) fn is_document(first: &str) -> bool {
    ["[", "{"].contains(&first) || first.strip_prefix('[').is_some_and(is_object)
}

/// Reads objects in which each column is at its path, or else under its name.
pub(crate) struct Json {
    paths: Paths,
    pub(super) absent: Absent,
}

impl Json {
    /// From each column's name and path.
    pub(super) fn new(columns: Vec<(String, Option<JsonPath>)>) -> Self {
        Self { paths: Paths::new(&columns), absent: Absent::new(columns) }
    }

    /// Adds a record's row. Says false of a blank line.
    pub(super) fn push(&mut self, record: &str, table: &mut Table) -> Result<bool, String> {
        if record.trim_start().is_empty() {
            return Ok(false);
        }
        let mended;
        let (record, found) = match self.find(record) {
            Ok(found) => (record, found),
            Err(error) => {
                mended = with_nulls(record);
                (&*mended, self.find(&mended).map_err(|_| explained(&error))?)
            }
        };
        self.absent.note(record, &found);
        table.push_row(|at, values| push(found[at].as_ref(), values)).map(|()| true)
    }

    fn find<'a>(&mut self, record: &'a str) -> serde_json::Result<Vec<Option<Scalar<'a>>>> {
        let mut parser = serde_json::Deserializer::from_str(record);
        let found = (&mut parser).deserialize_map(&mut self.paths)?;
        parser.end().map(|()| found)
    }
}

fn explained(error: &serde_json::Error) -> String {
    let fault = match error.classify() {
        serde_json::error::Category::Eof => "ends too early".into(),
        serde_json::error::Category::Data => "holds something else".into(),
        _ => format!("has a mistake at byte {}", error.column()),
    };
    format!("a row is a JSON object on one line, and this line {fault}")
}

/// With `null` for each bare `NaN` or `Infinity`, which JSON lacks, and which Python and firmware write.
pub(crate) fn with_nulls(text: &str) -> Cow<'_, str> {
    let (mut mended, mut copied, mut at) = (String::new(), 0, 0);
    let bytes = text.as_bytes();
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if byte == b'"' {
            while let Some(&inner) = bytes.get(at).filter(|&&it| it != b'"') {
                at += 1 + usize::from(inner == b'\\');
            }
            at += 1;
        } else if byte.is_ascii_alphabetic() || b"+-".contains(&byte) {
            at += bytes[at..].iter().take_while(|it| it.is_ascii_alphabetic()).count();
            let word = text[start..at].trim_start_matches(['+', '-']);
            if ["nan", "inf", "infinity"].iter().any(|it| it.eq_ignore_ascii_case(word)) {
                mended.extend([&text[copied..start], "null"]);
                copied = at;
            }
        }
    }
    if copied == 0 { text.into() } else { (mended + &text[copied..]).into() }
}

/// A message that is a list of objects, or one object over several lines, with each object on a line.
pub(crate) fn as_lines(message: &[u8]) -> Option<Vec<u8>> {
    let message = message.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(message).trim_ascii();
    if !(message.starts_with(b"[") || message.starts_with(b"{") && message.contains(&b'\n')) {
        return None;
    }
    let text = with_nulls(str::from_utf8(message).ok()?);
    let rows: Vec<&serde_json::value::RawValue> = match text.starts_with('[') {
        true => serde_json::from_str(&text).ok()?,
        false => vec![serde_json::from_str(&text).ok()?],
    };
    // A line end in valid JSON is always between two tokens.
    let lines = rows.iter().map(|row| row.get().replace(['\n', '\r'], " ") + "\n");
    rows.iter().all(|row| is_object(row.get())).then(|| lines.collect::<String>().into())
}

fn push(found: Option<&Scalar>, values: &mut Values) -> Result<(), String> {
    let data_type = values.column.data_type;
    let (bits, shown): (_, &dyn ToString) = match found {
        None => return values.null("the key is absent").map(|it| values.push(it)),
        Some(Scalar::Null) => return values.null("it is null").map(|it| values.push(it)),
        Some(Scalar::Nested) => return Err(values.mismatch("a list or an object")),
        Some(Scalar::Text(text)) if data_type.is_text() => {
            return values.text(text).map(|it| values.push(it));
        }
        Some(Scalar::Text(text)) => {
            return values.read(text, Marks::POINT).map(|it| values.push(it));
        }
        Some(Scalar::Flag(it)) => ((data_type == DataType::Boolean).then_some(u64::from(*it)), it),
        Some(Scalar::Whole(it @ (0 | 1))) if data_type == DataType::Boolean => {
            (Some(*it as u64), it)
        }
        Some(Scalar::Whole(it)) => (values.integer(*it), it),
        Some(Scalar::Float(it)) => (values.float(*it), it),
    };
    match bits {
        Some(bits) => values.push(Value::Bits(bits)),
        None if data_type.is_text() => values.push(values.text(&shown.to_string())?),
        None => return Err(values.mismatch(&shown.to_string())),
    }
    Ok(())
}
