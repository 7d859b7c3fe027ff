//! Text and numbers in CSV cells, written so that they read back the same.
//!
//! A spreadsheet runs a cell that starts like a formula, even in quotes. Such a cell gets a leading
//! apostrophe, which readers drop. Text that already looks guarded gets one more.

use std::fmt::Write;

/// Appends text, guarded and quoted where needed.
#[inline]
pub fn push_text(out: &mut String, text: &str) {
    push_known(out, text, is_plain(text));
}

/// Whether a text has only bytes that need no care, unless they come first.
#[inline]
pub fn is_plain(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() | matches!(byte, b'_' | b'.' | b'-');
    text.bytes().fold(true, |all, byte| all & is_plain(byte))
}

/// As [`push_text`], for a part of a text that may have been found [plain](is_plain).
#[inline(always)]
pub fn push_known(out: &mut String, text: &str, is_plain: bool) {
    match is_plain && !text.starts_with('-') {
        true => out.push_str(text),
        false => push_with_care(out, text),
    }
}

fn push_with_care(out: &mut String, text: &str) {
    let guard = if needs_guard(text) { "'" } else { "" };
    let needs_quotes = text.contains(|it: char| it.is_control() || matches!(it, ',' | ';' | '"'))
        || text.starts_with('#')
        || text.trim() != text;
    if needs_quotes {
        out.extend(["\"", guard, &text.replace('"', "\"\""), "\""]);
    } else {
        out.extend([guard, text]);
    }
}

/// The text in a cell, without its formula guard or Excel's `="007"`.
#[inline]
pub fn unguarded(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'\'', ..] if needs_guard(&cell[1..]) => &cell[1..],
        [b'=', b'"', inner @ .., b'"'] if !inner.contains(&b'"') => &cell[2..cell.len() - 1],
        _ => cell,
    }
}

fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !super::is_number(text);
    is_formula || text.starts_with(['\t', '\r'])
}

/// Appends the shortest digits that read back as this finite number. They are valid JSON too.
#[inline]
pub fn push_number(out: &mut String, value: f64) {
    let whole = value as i64;
    if whole as f64 == value && value.abs() < 1e16 {
        out.push_str(itoa::Buffer::new().format(whole));
    } else if let Some(number) = serde_json::Number::from_f64(value) {
        // This is faster than the standard library, and uses an exponent for hundreds of zeros.
        let _ = write!(out, "{number}");
    }
}

/// Reads a yes or a no.
pub fn parse_flag(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_among(["true", "yes", "y", "on", "1"]);
    (is_true || is_among(["false", "no", "n", "off", "0"])).then_some(is_true)
}

/// Lifts a limit where an empty cell would stand for a default.
pub const UNLIMITED: &str = "unlimited";
