//! What workers have measured, as the catalog keeps it and the API shows it.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use tributary_model::Stream;
use utoipa::ToSchema;

/// The latest of each figure that workers have measured.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Measurements {
    /// By node.
    pub(crate) coordinates: BTreeMap<String, Coordinate>,
    /// By sender and receiver: half the round trip.
    pub(crate) latencies_ms: BTreeMap<String, BTreeMap<String, f64>>,
    /// By stream and source: rows per second.
    pub(crate) rates: BTreeMap<String, BTreeMap<String, f64>>,
    /// By query and step: the rows that a filter or a join emits for each that it reads.
    #[schema(value_type = BTreeMap<String, BTreeMap<String, f64>>)]
    pub(crate) selectivities: BTreeMap<u64, BTreeMap<u32, f64>>,
}

/// A Vivaldi coordinate. The distance of two, with both heights, estimates their one-way latency.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
pub(crate) struct Coordinate {
    pub(crate) x_ms: f64,
    pub(crate) y_ms: f64,
    pub(crate) height_ms: f64,
    /// The recent relative error of its estimates.
    pub(crate) error: f64,
}

impl From<tributary_protocol::Coordinate> for Coordinate {
    fn from(it: tributary_protocol::Coordinate) -> Self {
        Self { x_ms: it.position[0], y_ms: it.position[1], height_ms: it.height, error: it.error }
    }
}

/// What messages call the source that comes after so many others of its stream on a node.
pub(crate) fn source_name(node: &str, ordinal: u32) -> String {
    if ordinal == 0 { node.to_owned() } else { format!("{node}#{}", ordinal + 1) }
}

/// For each of a stream's sources, how many come before it on its node.
pub(crate) fn ordinals(stream: &Stream) -> Vec<u32> {
    let mut seen = HashMap::new();
    let next = |node| *seen.entry(node).and_modify(|it| *it += 1).or_insert(0);
    stream.sources.iter().map(|source| source.node).map(next).collect()
}
