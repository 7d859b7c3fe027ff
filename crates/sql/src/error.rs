//! Why a query is refused, and where.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use tributary_model::query::Query;
use tributary_model::spelling::nearest;
use tributary_model::wording::{listed, quoted};

/// Bytes of the query's text.
pub(crate) type Span = Range<usize>;

/// The span of an error that is in no one place.
pub(crate) const WHOLE: Span = 0..0;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

/// Why a query is refused. It prints with the line that is at fault, and carets under the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SqlError {
    fault: Fault,
    line: usize,
    column: usize,
    excerpt: String,
}

impl SqlError {
    /// An error about some bytes of `sql`. A span that lies outside it is cut to fit.
    pub fn new(sql: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        Fault::new(span, message).locate(sql)
    }

    /// The error for a query whose `INTO` names none of `sinks`.
    pub fn unknown_sink<'a>(query: &Query, sinks: impl IntoIterator<Item = &'a str>) -> Self {
        let name = query.into.as_deref().unwrap_or_default();
        Fault::unknown("sink", name, query.into_span.clone(), sinks).locate(&query.sql)
    }

    /// The same error in a longer `text`, where the query starts at byte `offset`.
    #[must_use]
    pub fn within(self, text: &str, offset: usize) -> Self {
        let Range { start, end } = self.fault.span;
        let span = start.saturating_add(offset)..end.saturating_add(offset);
        Fault { span, ..self.fault }.locate(text)
    }

    /// The cause, without the place or the suggestion.
    pub fn message(&self) -> &str {
        &self.fault.message
    }

    /// The bytes at fault. It is empty where something is missing, and `0..0` for the whole query.
    pub fn span(&self) -> Range<usize> {
        self.fault.span.clone()
    }

    /// The line on which the span starts, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The character of that line at which the span starts, from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// The word that was probably meant.
    pub fn suggestion(&self) -> Option<&str> {
        self.fault.suggestion.as_deref()
    }
}

impl SqlError {
    /// The place, the cause and the near miss, without the excerpt.
    pub fn headline(&self) -> String {
        if self.span() == WHOLE {
            return self.message().to_owned();
        }
        let near = self.suggestion().map(|near| format!(" (did you mean {}?)", quoted(near)));
        format!(
            "line {}, column {}: {}{}",
            self.line,
            self.column,
            self.message(),
            near.unwrap_or_default()
        )
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.headline(), if self.span() == WHOLE { "" } else { &self.excerpt })
    }
}

impl std::error::Error for SqlError {}

/// An error whose line and column are not worked out yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    span: Span,
    message: String,
    suggestion: Option<String>,
}

impl Fault {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), suggestion: None }
    }

    /// A name that is none of `known`: with the near miss, or else with the first few of them.
    pub(crate) fn unknown<'a>(
        noun: &str,
        name: &str,
        span: Span,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let message = format!("unknown {noun} {}", quoted(name));
        match nearest(name, known.iter().copied()) {
            Some(near) => Self::new(span, message).suggesting(near),
            None if known.is_empty() => Self::new(span, message + "; there are none"),
            None => Self::new(span, format!("{message}; known are {}", listed(known))),
        }
    }

    pub(crate) fn suggesting(self, word: &str) -> Self {
        Self { suggestion: Some(word.to_owned()), ..self }
    }

    pub(crate) fn adding(self, hint: &str) -> Self {
        Self { message: format!("{}; {hint}", self.message), ..self }
    }

    pub(crate) fn locate(mut self, sql: &str) -> SqlError {
        let sql = with_line_feeds(sql);
        let boundary = |at: usize| (0..=at.min(sql.len())).rfind(|&at| sql.is_char_boundary(at));
        let start = boundary(self.span.start).unwrap_or(0);
        self.span = start..boundary(self.span.end).unwrap_or(0).max(start);
        let head =
            sql[..start].rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
        let tail = sql[start..].lines().next().unwrap_or_default();
        SqlError {
            line: 1 + sql[..start].matches('\n').count(),
            column: 1 + head.chars().count(),
            excerpt: excerpt(head, tail, sql[self.span.clone()].chars().count()),
            fault: self,
        }
    }
}

/// The line `head + tail`, cut to fit a terminal, over carets for the first `marked` of `tail`.
fn excerpt(head: &str, tail: &str, marked: usize) -> String {
    const BEFORE: usize = 44;
    const WIDTH: usize = 96;
    if head.trim().is_empty() && tail.trim().is_empty() {
        return String::new();
    }
    let blank = |letter: char| if letter.is_control() { ' ' } else { letter };
    let length = head.chars().count();
    let hidden = length.saturating_sub(BEFORE.max(WIDTH.saturating_sub(tail.chars().count())));
    let mut line = String::from(if hidden > 0 { "…" } else { "" });
    line.extend(head.chars().skip(hidden).map(blank));
    let indent = line.chars().count();
    let mut rest = tail.chars().map(blank);
    line.extend(rest.by_ref().take(WIDTH - (length - hidden)));
    let carets = "^".repeat(marked.min(line.chars().count() - indent).max(1));
    line.extend(rest.next().map(|_| '…'));
    format!("\n  {}\n  {:indent$}{carets}", line.trim_end(), "")
}

/// Where lines end in CR alone, a `--` would silently comment out all the rest. No byte moves.
pub(crate) fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\n') { text.into() } else { text.replace('\r', "\n").into() }
}
