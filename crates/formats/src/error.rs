//! Why an input cannot be read, and where.

use std::fmt;

pub(crate) use tributary_model::text::{listed, quoted};

/// Why an input cannot be read. The message names the place, the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    message: String,
}

impl ReadError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into() }
    }

    pub(crate) fn in_file(name: &str, problem: impl fmt::Display) -> Self {
        Self::new(format!("{name}: {problem}"))
    }

    /// JSON that is not `expected`, such as "a plan".
    pub(crate) fn in_json(name: &str, expected: &str, error: &serde_json::Error) -> Self {
        let (line, column, message) = (error.line(), error.column(), error.to_string());
        let problem = message.trim_end_matches(&format!(" at line {line} column {column}"));
        let problem: String = problem.chars().take(300).collect();
        let hint = match &*problem {
            _ if error.is_eof() => "; the file is cut short",
            "expected value" | "key must be a string" => {
                "; JSON has no comments, NaN or single quotes"
            }
            _ => "",
        };
        let place = format!("{name}, line {line}, column {column}");
        Self::in_file(&place, format!("not {expected}: {problem}{hint}"))
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for ReadError {}

/// A problem in a text. It holds a byte offset, so that lines are counted only after a failure.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) offset: usize,
    /// Counted from 0.
    pub(crate) column: Option<usize>,
    pub(crate) problem: String,
}

impl Fault {
    pub(crate) fn in_row(offset: usize, problem: impl Into<String>) -> Self {
        Self { offset, column: None, problem: problem.into() }
    }

    pub(crate) fn in_cell(offset: usize, column: usize, problem: impl Into<String>) -> Self {
        Self { offset, column: Some(column), problem: problem.into() }
    }

    /// The place in a text that is no table, where a column is a character.
    pub(crate) fn locate_sign(self, name: &str, text: &str) -> ReadError {
        ReadError::in_file(&place_at(name, text, self.offset), self.problem)
    }

    pub(crate) fn locate(self, name: &str, text: &str, header: &[String]) -> ReadError {
        let mut place = format!("{name}, line {}", line_at(text, self.offset));
        if let Some(column) = self.column {
            place += &format!(", column {}", column + 1);
            if let Some(title) = header.get(column).filter(|title| !title.is_empty()) {
                place += &format!(" ({})", quoted(title));
            }
        }
        ReadError::in_file(&place, self.problem)
    }
}

/// A file's name with the line and the column of a byte.
pub(crate) fn place_at(name: &str, text: &str, offset: usize) -> String {
    let offset = (0..=offset).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    let line = text[..offset].rsplit(['\n', '\r']).next().unwrap_or_default();
    format!("{name}, line {}, column {}", line_at(text, offset), line.chars().count() + 1)
}

/// The line that holds a byte, counted from 1. LF, CRLF and a lone CR each end one line.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    let bytes = text.as_bytes();
    let breaks = memchr::memchr2_iter(b'\n', b'\r', &bytes[..offset]);
    1 + breaks.filter(|&at| !bytes[at..].starts_with(b"\r\n")).count()
}

/// Why a writer cannot write what it was given.
pub(crate) fn refusal(reason: &str) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidInput, reason)
}
