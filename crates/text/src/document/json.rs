//! Finds the values of JSON, which a YAML parser would take ten times as long for.

use serde::de::IgnoredAny;

use super::{Kind, Tape};
use crate::Fault;

/// The outer error says that the text is no JSON; the inner one that it is beyond a limit.
///
/// `serde_json` checks the grammar, but tells neither where a value is nor how a number was
/// written. So a second thread finds the values, and its result counts only if the text is valid.
pub(super) fn read(text: &str) -> Result<Result<Tape, Fault>, serde_json::Error> {
    let (checked, tape) = rayon::join(|| serde_json::from_str::<IgnoredAny>(text), || scan(text));
    checked.map(|_| tape)
}

fn scan(text: &str) -> Result<Tape, Fault> {
    let (bytes, mut tape, mut at) = (text.as_bytes(), Tape::default(), 0);
    let is_between = |byte: u8| byte <= b' ' || matches!(byte, b',' | b':');
    while let Some(&byte) = bytes.get(at) {
        let mut length = 1;
        match byte {
            b'{' => tape.begin(Kind::Map, at)?,
            b'[' => tape.begin(Kind::List, at)?,
            b'}' | b']' => tape.end(),
            b'"' => length = string(text, at, &mut tape)?,
            _ if is_between(byte) => {}
            _ => {
                let is_end = |&byte: &u8| is_between(byte) || matches!(byte, b'}' | b']');
                length = bytes[at..].iter().position(is_end).unwrap_or(bytes.len() - at);
                tape.push(Kind::Plain, at, length)?;
            }
        }
        at += length;
    }
    Ok(tape)
}

/// Takes the string that starts at `start`, and returns its length with the quotes.
#[inline]
fn string(text: &str, start: usize, tape: &mut Tape) -> Result<usize, Fault> {
    let (bytes, mut end, mut has_escapes) = (text.as_bytes(), start + 1, false);
    while let Some(&byte) = bytes.get(end).filter(|&&byte| byte != b'"') {
        has_escapes |= byte == b'\\';
        end += 1 + usize::from(byte == b'\\');
    }
    if has_escapes {
        let decoded = text.get(start..=end).and_then(|it| serde_json::from_str(it).ok());
        let problem = || Fault::in_row(start, "this text has an escape that is no character");
        tape.push_decoded(start, decoded.ok_or_else(problem)?)?;
    } else {
        tape.push(Kind::Quoted, start, end - start - 1)?;
    }
    Ok(end + 1 - start)
}
