//! Turns a file into the text that a reader takes: out of gzip, and from other tables into CSV.

mod atlas;
mod fping;
mod markdown;
mod parquet;
mod pings;
pub(crate) mod unread;
mod workbook;

use std::io::Read;

use flate2::bufread::MultiGzDecoder;
use tributary_model::Message;
use tributary_text::decode::{MAX_INPUT_BYTES, binary_kind};
use tributary_text::{DecimalMark, ReadError, decode, in_file, is_document, is_xml};

use self::pings::Pings;
pub use self::workbook::without_sheet;
use crate::frame::Csv;
use crate::{ReadAs, TableOptions};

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

/// The same for a file that cannot hold pings, such as a lookup table or a plan.
pub fn table_as_text(name: &str, bytes: Vec<u8>) -> Result<String, ReadError> {
    as_text(name, bytes, &TableOptions::new().read_as(ReadAs::Nodes))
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
        return parquet::read(bytes, room, csv, notes).map_err(refuse);
    } else if workbook::is_in(&bytes) {
        return workbook::read(name, &bytes, room, csv, notes).map_err(refuse);
    } else if let Some(kind) = binary_kind(&bytes) {
        return Err(refuse(unread::words(kind)));
    }
    let text = decode(name, bytes, notes)?;
    let may_be_pings = options.read_as != Some(ReadAs::Nodes);
    if may_be_pings && atlas::is_in(&text) {
        atlas::read(name, &text, Pings::new(csv, room), notes)
    } else if may_be_pings && fping::is_in(&text) {
        fping::read(name, &text, Pings::new(csv, room), notes).map_err(refuse)
    } else if markdown::is_in(&text) && !is_xml(&text) && !is_document(&text) {
        let table = markdown::read(&text, csv, notes).map_err(|it| it.locate(name, &text, &[]))?;
        Ok(table.unwrap_or(text))
    } else {
        Ok(text)
    }
}
