//! How far a run has come.

use serde::{Deserialize, Serialize};
use tributary_connectors::Origin;

/// The watermark and the position of a stream that has ended.
pub const END: u64 = u64::MAX;

/// What the sink has written, for each origin that it reads without a window in between: of a
/// source so many batches, and of a join or an aggregation all windows that end by this time.
pub type Progress = Vec<(Origin, u64)>;

/// The highest watermark that any source of a window has reached by its own rows. Idle ones follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lead {
    /// The join or aggregation.
    pub step: u32,
    /// In milliseconds of event time.
    pub watermark: u64,
}
