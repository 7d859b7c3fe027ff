//! What all running connectors share.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use arrow::array::RecordBatch;

/// Between two attempts to reach a server.
pub(crate) const RETRY: Duration = Duration::from_millis(250);
/// The problem of a live source before its first connection.
pub(crate) const NOT_YET: &str = "it has not answered yet";
/// The most records in a piece.
pub(crate) const PIECE_ROWS: usize = 8192;
/// A piece ends with the record that brings it past this.
pub(crate) const PIECE_BYTES: usize = 1 << 20;

/// Why a source or a sink cannot go on, in a sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// Consecutive records of a source.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// The well-formed ones, with every column of the stream. There may be none.
    pub batch: RecordBatch,
    /// How many did not fit the schema.
    pub malformed: u64,
    /// For the first three of those, the place and the cause.
    pub complaints: Vec<String>,
}

/// No lock here guards a change in several steps, so after a panic the next holder can go on.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn since_1970() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// The host and the port of `HOST:PORT`. An IPv6 address loses its brackets.
pub(crate) fn host_and_port(address: &str) -> Result<(&str, u16), Error> {
    let parts = address.rsplit_once(':').and_then(|it| Some((it.0, it.1.parse().ok()?)));
    let problem = || Error(format!("an address is HOST:PORT, not {address:?}"));
    parts.map(|(host, port)| (host.trim_matches(['[', ']']), port)).ok_or_else(problem)
}
