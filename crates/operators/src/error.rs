//! Why an operator stops. No value is a reason, only the size of many.

use arrow::error::ArrowError;
use datafusion_common::DataFusionError;

/// The most that one window's result, or the text that an expression has for one batch, may take.
pub(crate) const MAX_BYTES: usize = 512 << 20;

/// Why an operator cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A join has too many pairs.
    #[error(
        "the join's result for the window that ends at {end} is larger than {} MiB; \
         use a shorter window, or a condition that fewer pairs meet",
        MAX_BYTES >> 20
    )]
    JoinTooLarge {
        /// The window's end.
        end: u64,
    },
    /// Rows have too many partners in a table.
    #[error(
        "joining one batch of rows with the table gives more than {} MiB; \
         use a condition that fewer of its rows meet",
        MAX_BYTES >> 20
    )]
    LookupTooLarge,
    /// An aggregation has too many groups.
    #[error(
        "the keys, the text or the sketches of one window's groups are larger than {} MiB; \
         use a shorter window, or group by fewer values",
        MAX_BYTES >> 20
    )]
    GroupsTooLarge,
    /// A column has too much text.
    #[error(
        "one column of a batch or a window has more than {} MiB of text; \
         use shorter text, or a shorter window",
        MAX_BYTES >> 20
    )]
    TextTooLarge,
    /// Bytes are not encoded rows.
    #[error("the rows that arrived are damaged: {0}")]
    Damaged(&'static str),
    /// The rows or the step are not what the operator was made for.
    #[error("an operator got what it was not made for: {0}")]
    Mismatch(String),
    /// Arrow or DataFusion has refused.
    #[error("an operator could not compute its result: {0}")]
    Internal(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::Internal(error.to_string())
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        match error {
            DataFusionError::External(own) => match own.downcast() {
                Ok(own) => *own,
                Err(other) => Self::Internal(other.to_string()),
            },
            other => Self::Internal(other.strip_backtrace()),
        }
    }
}
