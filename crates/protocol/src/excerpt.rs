//! Results on their way into the coordinator's history.

use serde::{Deserialize, Serialize};

use crate::RunId;

/// Consecutive rows that a sink has written. They are sent again until a report with them is answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    /// The run that wrote them, which may have ended.
    pub run: RunId,
    /// Random, and made with the sink.
    pub writer: u32,
    /// The name, the type and the role of each column.
    pub columns: Vec<[String; 3]>,
    /// How many rows that writer had written before. Some may never be sent.
    pub first: u64,
    /// The oldest first.
    pub rows: Vec<ExcerptRow>,
    /// How many more wait to be sent.
    pub waiting: u64,
}

/// Its window's end or else when it was written, its cells, and the sources that it misses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExcerptRow(pub u64, pub Vec<Option<String>>, pub Vec<String>);
