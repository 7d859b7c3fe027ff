//! Bytes to typed rows, for all sources alike.

mod cell;
mod columns;
mod csv;
mod decoder;
pub(crate) mod json;
mod layout;
mod lines;
mod meta;
mod names;
mod spelling;
mod times;

use arrow::array::RecordBatch;
use tributary_model::query::Column;

pub(crate) use self::cell::{Marks, is_no_value};
pub(crate) use self::columns::{Table, Value, Values};
pub(crate) use self::csv::SEPARATORS;
pub(crate) use self::decoder::{Decoder, MAX_MESSAGE_BYTES, bare};
pub(crate) use self::layout::{has_value, titles};
pub(crate) use self::lines::{Lines, Position, Record};
pub(crate) use self::meta::Arrival;
pub use self::spelling::cells;
pub(crate) use self::spelling::{Missing, Records, Speller, Spelling};
use crate::{Error, SourceSpec};

/// All rows of a reference table. A row that does not fit is an error, since joins would silently
/// miss it, and so is a column that no row has.
pub fn read_table(file: &str, text: &str, schema: &[Column]) -> Result<RecordBatch, Error> {
    let mut decoder = Decoder::new(None, schema, &SourceSpec::default(), "")?;
    decoder.place = file.to_owned();
    let text = json::as_lines(text.as_bytes()).unwrap_or_else(|| text.into());
    let sample = Lines::sample(&mut &text[..]).map_err(|cause| Error(cause.to_string()))?;
    let body = decoder.settle(&sample)?;
    let (mut lines, mut rest) = (Lines::at(body), &text[body.offset as usize..]);
    loop {
        if let Some(record) = lines.next(decoder.has_quotes()) {
            decoder.take(record).map_or(Ok(()), |complaint| Err(Error(complaint)))?;
        } else if lines.has_ended {
            break;
        } else {
            lines.fill(&mut rest).map_err(|cause| Error(cause.to_string()))?;
        }
    }
    let Some(notice) = decoder.notice(true) else { return Ok(decoder.batch()) };
    // A stream's remedies are keys that a table's columns do not take.
    Err(Error(format!("{file}: {}", notice.split("; ").next().unwrap_or_default())))
}
