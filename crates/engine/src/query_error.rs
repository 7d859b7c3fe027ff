//! Why a query or a policy cannot be used.

use std::fmt::Display;
use std::ops::Range;

use tributary_model::Message;
use tributary_sql::SqlError;

/// Why a query, a pin or a policy cannot be used. The message names the place and the near miss.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct QueryError {
    message: String,
    /// The message without its subject, and without the excerpt of the SQL.
    cause: Message,
    span: Option<Range<usize>>,
}

impl QueryError {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::because(message.to_string().into())
    }

    pub(crate) fn because(cause: Message) -> Self {
        Self { message: cause.to_string(), cause, span: None }
    }

    /// `place` is what to call the text.
    pub(crate) fn in_sql(place: &str, error: &SqlError) -> Self {
        Self {
            message: format!("{place}, {error}"),
            cause: error.headline().into(),
            span: Some(error.span()),
        }
    }

    pub(crate) fn about(self, subject: &str) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// The bytes of the SQL that are at fault, if the fault is in the SQL.
    pub fn span(&self) -> Option<Range<usize>> {
        self.span.clone()
    }
}

/// What is wrong, for a front that knows which query it sent. It is no method, because `tributary` would export that.
pub fn cause_of(error: &QueryError) -> &Message {
    &error.cause
}
