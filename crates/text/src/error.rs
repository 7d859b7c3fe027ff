//! Why an input cannot be read, and where.

use std::fmt;

use tributary_model::wording::quoted;
use tributary_model::{Message, message};

/// Why an input cannot be read. The message names the place, the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    message: Message,
}

// These are not methods, because `tributary` would export those.

/// An error that no file is at fault for.
pub fn read_error(message: impl Into<Message>) -> ReadError {
    ReadError { message: message.into() }
}

/// An error in the file of this name.
pub fn in_file(name: &str, problem: impl Into<Message>) -> ReadError {
    read_error(message!("{name}: {}", problem))
}

/// An error's message, for a front that has its own names for settings.
pub fn message_of(error: ReadError) -> Message {
    error.message
}

/// JSON that is not `expected`, such as "a plan".
pub fn in_json(name: &str, expected: &str, error: &serde_json::Error) -> ReadError {
    let (line, column, message) = (error.line(), error.column(), error.to_string());
    let problem = message.trim_end_matches(&format!(" at line {line} column {column}"));
    let problem: String = problem.chars().take(300).collect();
    let hint = match &*problem {
        _ if error.is_eof() => "; the file is cut short",
        "expected value" | "key must be a string" => "; JSON has no comments, NaN or single quotes",
        _ => "",
    };
    let place = format!("{name}, line {line}, column {column}");
    in_file(&place, format!("not {expected}: {problem}{hint}"))
}

impl fmt::Display for ReadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(out)
    }
}

impl std::error::Error for ReadError {}

/// A problem in a text. It holds a byte offset, so that lines are counted only after a failure.
#[derive(Debug)]
pub struct Fault {
    /// The byte at which it lies.
    pub offset: usize,
    /// Counted from 0.
    pub column: Option<usize>,
    /// What is wrong.
    pub problem: Message,
}

impl Fault {
    /// A fault of a whole row.
    pub fn in_row(offset: usize, problem: impl Into<Message>) -> Self {
        Self { offset, column: None, problem: problem.into() }
    }

    /// A fault of one cell.
    pub fn in_cell(offset: usize, column: usize, problem: impl Into<Message>) -> Self {
        Self { offset, column: Some(column), problem: problem.into() }
    }

    /// The error for a text that is no table, in which columns count characters.
    pub fn locate_sign(self, name: &str, text: &str) -> ReadError {
        in_file(&place_at(name, text, self.offset), self.problem)
    }

    /// The error for a table, with the column's title.
    pub fn locate(self, name: &str, text: &str, header: &[String]) -> ReadError {
        let mut place = format!("{name}, line {}", line_at(text, self.offset));
        if let Some(column) = self.column {
            place += &format!(", column {}", column + 1);
            if let Some(title) = header.get(column).filter(|title| !title.is_empty()) {
                place += &format!(" ({})", quoted(title));
            }
        }
        in_file(&place, self.problem)
    }
}

/// A file's name with the line and the column of a byte.
pub(crate) fn place_at(name: &str, text: &str, offset: usize) -> String {
    let offset = (0..=offset).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    let line = text[..offset].rsplit(['\n', '\r']).next().unwrap_or_default();
    format!("{name}, line {}, column {}", line_at(text, offset), line.chars().count() + 1)
}

/// The line that holds a byte, counted from 1. LF, CRLF and a lone CR each end one line.
pub fn line_at(text: &str, offset: usize) -> usize {
    let bytes = text.as_bytes();
    let breaks = memchr::memchr2_iter(b'\n', b'\r', &bytes[..offset]);
    1 + breaks.filter(|&at| !bytes[at..].starts_with(b"\r\n")).count()
}

/// Why a writer cannot write what it was given.
pub fn unwritable(reason: &str) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidInput, reason)
}
