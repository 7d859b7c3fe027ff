//! Bytes to text, whichever way an editor or a spreadsheet saved them.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::ReadError;

/// The largest input that a reader takes: 4 GiB.
pub const MAX_INPUT_BYTES: u64 = 4 << 30;

const NOT_TEXT: [(&[u8], &str); 8] = [
    (b"PK\x03\x04", "a workbook or a zip archive; save the table as CSV"),
    (b"\xD0\xCF\x11\xE0", "an Excel workbook; save the table as CSV"),
    (b"PAR1\x15", "a Parquet file; save the table as CSV"),
    (b"\x1F\x8B", "compressed with gzip; unpack it first"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd; unpack it first"),
    (b"\xFD7zXZ", "compressed with xz; unpack it first"),
    (b"\xFF\xFE\0\0", "UTF-32; save it as UTF-8"),
    (b"\0\0\xFE\xFF", "UTF-32; save it as UTF-8"),
];

/// A file of any encoding as text. `name` stands for it in messages.
pub fn decode_text(name: &str, bytes: Vec<u8>) -> Result<String, ReadError> {
    decode(name, bytes, &mut Vec::new())
}

/// The encoding that a file's first bytes show, if they show one, or why it is no text.
pub fn encoding_of(start: &[u8]) -> Result<Option<&'static Encoding>, String> {
    if let Some((_, what)) = NOT_TEXT.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(format!("the file is {what}"));
    }
    Ok(Encoding::for_bom(start).map(|(encoding, _)| encoding).or_else(|| unmarked_utf16(start)))
}

/// Decodes a file. UTF-8 is not copied. A guessed encoding is added to `notes`.
pub(crate) fn decode(
    name: &str,
    bytes: Vec<u8>,
    notes: &mut Vec<String>,
) -> Result<String, ReadError> {
    let refuse = |problem: &str| ReadError::in_file(name, problem);
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(refuse("the file is larger than the limit of 4 GiB"));
    }
    let mut text = match encoding_of(&bytes).map_err(|problem| refuse(&problem))? {
        Some(encoding) if encoding != UTF_8 => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes)
            .ok_or_else(|| refuse("the file starts as UTF-16 but is damaged or not text"))?
            .into_owned(),
        _ => match String::from_utf8(bytes) {
            Ok(text) => text,
            Err(error) if error.as_bytes().contains(&0) => {
                return Err(refuse("the file is not text"));
            }
            Err(error) => {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = 1 + memchr::memchr_iter(b'\n', valid).count();
                // Text that is UTF-8 up to here would be garbled by another encoding.
                if !valid.is_ascii() && line > 1 {
                    return Err(refuse(&format!(
                        "line {line} is not UTF-8 although earlier lines are; save the file as UTF-8"
                    )));
                }
                notes.push(format!("line {line} is not UTF-8: read the file as Windows-1252"));
                WINDOWS_1252.decode_without_bom_handling(error.as_bytes()).0.into_owned()
            }
        },
    };
    // DOS tools end a file with Ctrl-Z.
    text.truncate(text.trim_end_matches(['\x1A', '\0']).len());
    text.drain(..text.len() - text.trim_start_matches('\u{FEFF}').len());
    unfence(&mut text);
    if text.trim_start().is_empty() {
        return Err(refuse("the file is empty"));
    }
    Ok(text)
}

/// Whether a text is meant as a JSON list of objects, even below a comment. `[::1]` may be an id.
pub(crate) fn is_json_list(text: &str) -> bool {
    let inside = below_comments(text).strip_prefix('[');
    inside.is_some_and(|rest| rest.trim_start().starts_with(['{', ']', '/']))
}

/// A text without the blanks and the `//` lines at its start.
pub(crate) fn below_comments(text: &str) -> &str {
    let mut start = text.trim_start();
    while let Some((_, below)) = start.strip_prefix("//").and_then(|it| it.split_once('\n')) {
        start = below.trim_start();
    }
    start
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

/// Tables start with ASCII, which UTF-16 pads with a zero in every other byte.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = bytes.get(..8)?;
    let padded = |side: usize| start.chunks(2).all(|pair| pair[side] == 0 && pair[1 - side] != 0);
    [(1, UTF_16LE), (0, UTF_16BE)].into_iter().find(|&(side, _)| padded(side)).map(|(_, it)| it)
}
