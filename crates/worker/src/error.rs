//! Why a worker or one of its tasks cannot go on.

/// A sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }

    /// What no input should be able to cause.
    pub(crate) fn fault(what: &str) -> Self {
        Self(format!("{what}, which is a fault in Tributary"))
    }
}

impl From<tributary_operators::Error> for Error {
    fn from(error: tributary_operators::Error) -> Self {
        Self::new(error)
    }
}

impl From<tributary_connectors::Error> for Error {
    fn from(error: tributary_connectors::Error) -> Self {
        Self::new(error)
    }
}
