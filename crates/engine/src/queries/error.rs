//! Why a query or a policy cannot be used.

use std::fmt::Display;
use std::ops::Range;

use tributary_sql::SqlError;

/// Why a query, a pin or a policy cannot be used. The message names the place and the near miss.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct QueryError {
    message: String,
    span: Option<Range<usize>>,
}

impl QueryError {
    pub(super) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), span: None }
    }

    /// `place` is what to call the text.
    pub(super) fn in_sql(place: &str, error: &SqlError) -> Self {
        Self { message: format!("{place}, {error}"), span: Some(error.span()) }
    }

    pub(super) fn about(self, subject: &str) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// The bytes of the SQL that are at fault, if the fault is in the SQL.
    pub fn span(&self) -> Option<Range<usize>> {
        self.span.clone()
    }
}
