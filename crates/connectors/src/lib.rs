//! Where a query's rows come from and go to. Internal to Tributary.
//!
//! Everything here blocks, and knows nothing of pacing, watermarks or plans. A connector is a file
//! in `sources` or `sinks`, behind the trait there. `docs/connectors.md` describes the formats.

mod broker;
mod files;
mod infer;
mod listener;
mod live;
mod replay;
mod rows;
mod secrets;
mod sinks;
mod sources;
mod tls;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use arrow::array::RecordBatch;

pub use files::Files;
pub use infer::{Inferred, Sample};
pub use live::Live;
pub use replay::{Bookmark, Replay};
pub use rows::read_table;
pub use sinks::{Notices, Positions, Printing, Results, SinkSetup, Writer, cells};
pub use sources::{Heard, check_source};

/// Between two attempts to reach a server.
const RETRY: Duration = Duration::from_millis(250);
/// The most records in a piece.
const PIECE_ROWS: usize = 8192;
/// A piece ends with the record that brings it past this.
const PIECE_BYTES: usize = 1 << 20;

/// Why a source or a sink cannot go on, in a sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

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
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn since_1970() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// The host and the port of `HOST:PORT`. An IPv6 address loses its brackets.
fn host_and_port(address: &str) -> Result<(&str, u16), Error> {
    let parts = address.rsplit_once(':').and_then(|it| Some((it.0, it.1.parse().ok()?)));
    let problem = || Error(format!("an address is HOST:PORT, not {address:?}"));
    parts.map(|(host, port)| (host.trim_matches(['[', ']']), port)).ok_or_else(problem)
}
