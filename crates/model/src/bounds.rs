//! The limits on the size of a topology, and on its values.

/// The most nodes that a topology holds.
pub const MAX_NODES: usize = 100_000_000;
/// The most coordinates that a node has.
pub const MAX_DIMENSIONS: usize = 64;
/// The longest node id, in bytes.
pub const MAX_ID_BYTES: usize = 1024;
/// The largest coordinate or height. Squares of these still fit single precision.
pub const MAX_LATENCY_MS: f64 = 1e12;
/// The largest weight. Whole numbers up to here are exact in double precision.
pub const MAX_WEIGHT: f64 = 1e15;
