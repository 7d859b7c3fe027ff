//! How far a run has come.

use serde::{Deserialize, Serialize};

/// The watermark and the position of a stream that has ended.
pub const END: u64 = u64::MAX;

/// Where rows arise: one source, or a join or an aggregation. It is the same under every plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Origin {
    /// The query's step.
    pub step: u32,
    /// Which of the step's sources; 0 for the result of a join or an aggregation.
    pub instance: u64,
}

impl Origin {
    /// The result of a join or an aggregation.
    pub fn of_step(step: u32) -> Self {
        Self { step, instance: 0 }
    }

    /// A source, by its node's id and by how many of the stream's sources there come before it.
    pub fn of_source(step: u32, node: &str, ordinal: u32) -> Self {
        // FNV-1a, because every build on every machine must agree.
        let bytes = node.bytes().chain(ordinal.to_le_bytes());
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        Self { step, instance: bytes.fold(0xcbf2_9ce4_8422_2325, mix).max(1) }
    }
}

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
