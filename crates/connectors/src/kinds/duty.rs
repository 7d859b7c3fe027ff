//! What a worker is told about a source or a sink.

use serde::{Deserialize, Serialize};

use super::{Input, Output};
use crate::settings::{Extraction, is_default};

/// A source's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceSpec {
    /// What it reads.
    pub input: Input,
    /// How far its watermark stays behind its highest timestamp. If absent: for a file as far as
    /// its rows are out of order, else 0.
    pub lateness_ms: Option<u64>,
    /// After how long without a row a live source counts as idle. If absent, the worker's default.
    pub idle_ms: Option<u64>,
    /// How far ahead of the clock a live source's timestamp may be. If absent, the worker's default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_future_ms: Option<u64>,
    /// How far behind the others a live source may stay before windows stop waiting for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_lag_ms: Option<u64>,
    /// What separates the cells of CSV. If absent, the content tells.
    #[serde(default, skip_serializing_if = "is_default")]
    pub delimiter: Option<u8>,
    /// By name, the stream's columns that are not simply read under that name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub columns: Vec<(String, Extraction)>,
}

/// A sink's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SinkSpec {
    /// What it writes to.
    pub output: Output,
    /// Whether CSV or a table gets a last column with the sources that a row's window misses.
    pub missing_column: bool,
}

/// What a source operator reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceDuty {
    /// From [`Origin::of_source`].
    pub origin: Origin,
    /// What messages call it: its node's id, with `#2` and so on for a stream's further sources there.
    pub name: String,
    /// Its node's id.
    pub node: String,
    /// Its position among the stream's sources when the topology was read.
    pub number: u32,
    /// Rows per second, for a generator and a paced file.
    pub rate: f64,
    /// Where its rows come from.
    pub spec: SourceSpec,
    /// The folder that relative paths start in, on the coordinator's machine.
    pub folder: Option<String>,
}

/// What the sink writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SinkDuty {
    /// The query's name.
    pub query: String,
    /// Where the rows go.
    pub spec: SinkSpec,
    /// The folder that relative paths start in, on the coordinator's machine.
    pub folder: Option<String>,
    /// The sources that this plan lacks, because their nodes have failed.
    pub absent: Vec<Absent>,
}

/// A source on a failed node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Absent {
    /// The query's source step.
    pub step: u32,
    /// As in [`SourceDuty::name`].
    pub name: String,
}

/// Where rows arise: one source, or a join or an aggregation. It is the same under every plan.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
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
        Self { step, instance: fnv(node.bytes().chain(ordinal.to_le_bytes())).max(1) }
    }
}

/// How a task fails when nobody reads what its sink prints any more, as after `| head`.
pub const READER_LEFT: &str = "the reader of the printed results has left";

/// One execution of a query, from its first row to its last, through any number of plans.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct RunId {
    /// The query's id.
    pub query: u64,
    /// Tells it from a run of the same id in another catalog, or on streams of other schemas.
    pub nonce: u64,
}

/// FNV-1a, where every build on every machine must agree.
pub fn fnv(bytes: impl Iterator<Item = u8>) -> u64 {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    bytes.fold(0xcbf2_9ce4_8422_2325, mix)
}

/// What a query's windows do about a source that is missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnMissing {
    /// They come on time, and say what they miss.
    #[default]
    Proceed,
    /// They wait for it.
    Wait,
    /// They come on time, and again when it is back.
    Revise,
}

impl OnMissing {
    /// As users spell them, in the order of the variants.
    pub const NAMES: [&str; 3] = ["proceed", "wait", "revise"];

    /// Nothing unless it is one of [`Self::NAMES`].
    pub fn named(name: &str) -> Option<Self> {
        let mut all = [Self::Proceed, Self::Wait, Self::Revise].into_iter();
        all.find(|&it| Self::NAMES[it as usize] == name)
    }
}
