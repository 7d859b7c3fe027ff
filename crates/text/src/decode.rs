//! Bytes to text, whichever way an editor or a spreadsheet saved them. No other file decodes any.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use file_format::FileFormat;
use tributary_model::{Message, message};

use crate::{ReadError, in_file};

/// The largest input that a reader takes: 4 GiB.
pub const MAX_INPUT_BYTES: u64 = 4 << 30;
/// How many of a file's first bytes [`utf16_in`] needs.
pub const START_BYTES: usize = 64;

/// Which UTF-16 a file is in, if any. The error says why the file is not text.
pub fn utf16_in(start: &[u8]) -> Result<Option<&'static Encoding>, String> {
    let start = &start[..start.len().min(START_BYTES)];
    // Without a byte-order mark, UTF-16 shows by the zeros that pad its first four ASCII letters.
    let is_padded = |side: usize, at: usize| start[at + side] == 0 && start[at + 1 - side] != 0;
    let shows = |side| start.len() >= 8 && [0, 2, 4, 6].iter().all(|&at| is_padded(side, at));
    let unmarked = [(1, UTF_16LE), (0, UTF_16BE)].into_iter().find(|it| shows(it.0));
    match Encoding::for_bom(start).map(|it| it.0).or(unmarked.map(|it| it.1)) {
        _ if start.starts_with(b"\xFF\xFE\0\0") || start.starts_with(b"\0\0\xFE\xFF") => {
            Err("the file is UTF-32; save it as UTF-8".into())
        }
        None if has_control_bytes(start) => {
            let format = FileFormat::from_bytes(start);
            let remedy = "unpack an archive first, and save a workbook or a table as CSV";
            match format == FileFormat::default() {
                true => Ok(None),
                false => Err(format!("the file is not text, but {}; {remedy}", format.name())),
            }
        }
        encoding => Ok(encoding.filter(|&it| it != UTF_8)),
    }
}

fn has_control_bytes(start: &[u8]) -> bool {
    start.iter().any(|byte| (1..b'\t').contains(byte) || *byte == 0x1F)
}

/// What a file is, in words, if it is no text.
pub fn binary_kind(bytes: &[u8]) -> Option<String> {
    let start = &bytes[..bytes.len().min(START_BYTES)];
    match utf16_in(start) {
        Err(_) if has_control_bytes(start) => {
            Some(format!("a file of the kind {}", FileFormat::from_bytes(bytes).name()))
        }
        Ok(None) if start.contains(&0) && str::from_utf8(bytes).is_err() => {
            Some("a binary file".into())
        }
        _ => None,
    }
}

/// A stream in that encoding, as UTF-8.
pub fn transcoded(input: impl Read, encoding: &'static Encoding) -> impl Read {
    DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(input)
}

/// Some bytes as UTF-8, or else as Windows-1252 if that is allowed.
#[inline]
pub fn text_of(bytes: &[u8], may_be_legacy: bool) -> Option<Cow<'_, str>> {
    let legacy = || may_be_legacy.then(|| WINDOWS_1252.decode_without_bom_handling(bytes).0);
    str::from_utf8(bytes).ok().map(Cow::Borrowed).or_else(legacy)
}

/// As [`decode`], without notes.
pub fn decode_text(name: &str, bytes: Vec<u8>) -> Result<String, ReadError> {
    decode(name, bytes, &mut Vec::new())
}

/// Decodes a whole file. UTF-8 is not copied. A guessed encoding is added to `notes`.
pub fn decode(name: &str, bytes: Vec<u8>, notes: &mut Vec<Message>) -> Result<String, ReadError> {
    let refuse = |problem: &str| in_file(name, problem);
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(refuse("the file is larger than the limit of 4 GiB"));
    }
    let mut text = match utf16_in(&bytes).map_err(|problem| refuse(&problem))? {
        Some(encoding) => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes)
            .ok_or_else(|| refuse("the file starts as UTF-16 but is damaged or not text"))?
            .into_owned(),
        None => {
            String::from_utf8(bytes).or_else(|it| legacy(&it, notes)).map_err(|it| refuse(&it))?
        }
    };
    // DOS tools end a file with Ctrl-Z.
    text.truncate(text.trim_end_matches(['\x1A', '\0']).len());
    text.drain(..text.len() - text.trim_start_matches('\u{FEFF}').len());
    unfence(&mut text);
    if text.trim_start().is_empty() { Err(refuse("the file is empty")) } else { Ok(text) }
}

/// Reads a file that is not UTF-8 as Windows-1252, unless that would garble its earlier lines.
fn legacy(error: &std::string::FromUtf8Error, notes: &mut Vec<Message>) -> Result<String, String> {
    let (bytes, valid) = (error.as_bytes(), &error.as_bytes()[..error.utf8_error().valid_up_to()]);
    let line = 1 + memchr::memchr_iter(b'\n', valid).count();
    if bytes.contains(&0) {
        return Err("the file is not text".into());
    } else if !valid.is_ascii() && line > 1 {
        return Err(format!(
            "line {line} is not UTF-8 although earlier lines are; save the file as UTF-8"
        ));
    }
    notes.push(message!("line {line} is not UTF-8: read the file as Windows-1252"));
    Ok(text_of(bytes, true).unwrap_or_default().into_owned())
}

/// Drops the Markdown fence around text that was copied from a page. Lines keep their numbers.
fn unfence(text: &mut String) {
    if text.starts_with("```")
        && let Some(opening_end) = text.find(['\r', '\n'])
        && let Some(inner) = text[opening_end..].trim_end().strip_suffix("```")
    {
        text.truncate(opening_end + inner.len());
        text.drain(..opening_end);
    }
}
