//! Turns a file into the text that a reader takes: out of gzip, and from other tables into CSV.

mod atlas;
mod fping;
mod markdown;
mod parquet;
pub(crate) mod unread;
mod workbook;

use std::io::Read;

use flate2::bufread::MultiGzDecoder;
use tributary_model::Message;
use tributary_text::decode::{MAX_INPUT_BYTES, binary_kind};
use tributary_text::{DecimalMark, ReadError, decode, in_file, is_document, is_xml};

pub use self::workbook::without_sheet;
use crate::TableOptions;
use crate::frame::Csv;

/// A file unpacks to at most this many times its size, or else to [`ALWAYS_ALLOWED`].
const MOST_GROWTH: usize = 200;
const ALWAYS_ALLOWED: usize = 64 << 20;
const TOO_LARGE: &str =
    "it unpacks to more than the limit, which is 200 times its size, from 64 MiB up to 4 GiB";

/// The most bytes that a packed file may stand for.
fn room_for(packed: &[u8]) -> usize {
    let most = usize::try_from(MAX_INPUT_BYTES).unwrap_or(usize::MAX);
    packed.len().saturating_mul(MOST_GROWTH).clamp(ALWAYS_ALLOWED, most)
}

/// The content of a gzip file. Any other file stays as it is.
pub(crate) fn gunzip(name: &str, bytes: Vec<u8>) -> Result<Vec<u8>, ReadError> {
    if !bytes.starts_with(b"\x1F\x8B") {
        return Ok(bytes);
    }
    let (room, mut content) = (room_for(&bytes), Vec::new());
    match MultiGzDecoder::new(&bytes[..]).take(room as u64 + 1).read_to_end(&mut content) {
        Ok(size) if size > room => Err(in_file(name, TOO_LARGE)),
        Ok(_) => Ok(content),
        Err(error) => {
            Err(in_file(name, format!("this gzip file is damaged or cut short: {error}")))
        }
    }
}

/// A file as a text that reads the same under any name, for what can only carry text.
pub fn as_text(name: &str, bytes: Vec<u8>, options: &TableOptions) -> Result<String, ReadError> {
    unpack(name, bytes, options, &mut Vec::new())
}

/// As [`as_text`]. What was assumed is added to `notes`.
pub(crate) fn unpack(
    name: &str,
    bytes: Vec<u8>,
    options: &TableOptions,
    notes: &mut Vec<Message>,
) -> Result<String, ReadError> {
    let (room, mark) = (room_for(&bytes), options.decimal.unwrap_or(DecimalMark::Point));
    let (bytes, csv) = (gunzip(name, bytes)?, Csv::new(mark));
    let refuse = |problem: String| in_file(name, problem);
    if parquet::is_in(&bytes) {
        return parquet::read(bytes, room, csv).map_err(refuse);
    } else if workbook::is_in(&bytes) {
        return workbook::read(name, &bytes, room, csv, notes).map_err(refuse);
    } else if let Some(kind) = binary_kind(&bytes) {
        return Err(refuse(unread::words(kind)));
    }
    let text = decode(name, bytes, notes)?;
    if atlas::is_in(&text) {
        atlas::read(name, &text, csv, notes)
    } else if fping::is_in(&text) {
        Ok(fping::read(name, &text, csv, notes))
    } else if markdown::is_in(&text) && !is_xml(&text) && !is_document(&text) {
        let table = markdown::read(&text, csv, notes).map_err(|it| it.locate(name, &text, &[]))?;
        Ok(table.unwrap_or(text))
    } else {
        Ok(text)
    }
}

/// Starts a list of pairs, with the header that reads the same under any flags.
fn start_pairs(csv: &mut Csv) {
    crate::matrix::OWN_HEADER.iter().for_each(|title| csv.text(title));
    csv.end_row();
}

/// Adds a ping: its round trip in milliseconds, or nothing if it got no answer.
fn push_ping(csv: &mut Csv, from: &str, to: &str, ms: Option<f64>) {
    /// A tool that rounds prints 0 for less than this, and a 0 would pass for no measurement.
    const LEAST_MS: f64 = 0.001;
    csv.text(from);
    csv.text(to);
    match ms {
        Some(ms) => csv.number(ms.max(LEAST_MS)),
        None => csv.text("timeout"),
    }
    csv.end_row();
}
