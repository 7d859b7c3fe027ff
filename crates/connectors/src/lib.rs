//! Where a query's rows come from and go to. Internal to Tributary.
//!
//! Everything here blocks, and knows nothing of pacing, watermarks or plans. `docs/connectors.md`
//! describes the formats.

mod broker;
mod files;
mod live;
mod replay;
mod rows;
mod sink;

use arrow::array::RecordBatch;
use tributary_model::query::Column;
use tributary_protocol::{Input, SourceDuty};

pub use files::Files;
pub use live::{Heard, Live};
pub use replay::{Bookmark, Replay};
pub use sink::{Notices, Writer, cells};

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

/// Says whether a source could start. It is quick, changes nothing outside and uses no network.
///
/// From then on, `files` refuses the source's file to sinks.
pub fn check_source(duty: &SourceDuty, schema: &[Column], files: &Files) -> Result<(), Error> {
    match &duty.spec.input {
        Input::File(_) | Input::Generate(_) => {
            Replay::open(duty, schema, files, 0, Bookmark::default()).map(drop)
        }
        Input::Mqtt(mqtt) => broker::Broker::new(&mqtt.address).map(drop),
        Input::Tcp(_) => Ok(()),
    }
}
