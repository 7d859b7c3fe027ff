//! Where a source's rows come from and a sink's rows go, as a scenario says it.
//!
//! The catalog knows a run by a hash of these types as JSON. A new field must be left out while it
//! has its default, or an upgrade would start every run afresh and empty its result file.

use serde::{Deserialize, Serialize};

/// A source's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceSpec {
    /// What it reads.
    pub input: Input,
    /// How far its watermark stays behind its highest timestamp. If absent: for a file as far as
    /// its rows are out of order, else 0.
    pub lateness_ms: Option<u64>,
    /// After how long without a row TCP and MQTT count as idle. If absent, the worker's default.
    pub idle_ms: Option<u64>,
}

/// What a source reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Input {
    /// A file.
    File(FileInput),
    /// Made-up rows.
    Generate(Generate),
    /// Lines from a server.
    Tcp(Tcp),
    /// Messages of one or more rows.
    Mqtt(Mqtt),
}

impl Default for Input {
    fn default() -> Self {
        Self::Generate(Generate::default())
    }
}

impl Input {
    /// Whether it is sure to end.
    pub fn is_finite(&self) -> bool {
        matches!(self, Self::File(_) | Self::Generate(Generate { rows: Some(_), .. }))
    }

    /// Whether it emits as fast as its readers take it, and not at a rate.
    pub fn is_unpaced(&self) -> bool {
        match self {
            Self::File(file) => !file.is_paced,
            Self::Generate(generate) => !generate.is_paced,
            Self::Tcp(_) | Self::Mqtt(_) => false,
        }
    }
}

/// How rows are spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RowFormat {
    /// Comma-separated values.
    Csv,
    /// One JSON object to a line.
    JsonLines,
}

/// A file of rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileInput {
    /// As written.
    pub path: String,
    /// If absent, its content tells.
    pub format: Option<RowFormat>,
    /// Whether it is read at the source's rate.
    pub is_paced: bool,
}

/// A generator. Each row follows from these settings, the source and the row's number alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generate {
    /// Without a number it never ends.
    pub rows: Option<u64>,
    /// Whether it emits at the source's rate.
    pub is_paced: bool,
    /// For random values.
    pub seed: u64,
    /// The time of the first row. If absent, when the run started.
    pub start_ms: Option<u64>,
    /// By column name. The others follow from their names and types.
    pub columns: Vec<(String, Pattern)>,
}

impl Default for Generate {
    fn default() -> Self {
        Self { rows: None, is_paced: true, seed: 0, start_ms: None, columns: Vec::new() }
    }
}

/// A generated column's values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pattern {
    /// The row's time in milliseconds: the start, and its number over the source's rate.
    Time,
    /// The row's number, from 0.
    Sequence,
    /// The source's number, or for text its name.
    Source,
    /// Random between these two.
    Between(f64, f64),
    /// One of these at random, each as a CSV cell would spell it.
    OneOf(Vec<String>),
}

/// A server that sends lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tcp {
    /// `HOST:PORT`.
    pub address: String,
    /// If absent, the content tells.
    pub format: Option<RowFormat>,
    /// Whether to connect again when the server closes the connection, instead of ending.
    pub reconnect: bool,
}

/// A topic on a broker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mqtt {
    /// `HOST:PORT`.
    pub address: String,
    /// For a source it may have wildcards.
    pub topic: String,
    /// If absent, a source goes by the content, and a sink writes JSON.
    pub format: Option<RowFormat>,
}

/// A sink's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SinkSpec {
    /// What it writes to.
    pub output: Output,
    /// Whether CSV gets a last column with the sources that a row's window misses.
    pub missing_column: bool,
}

/// What a sink writes to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Output {
    /// Its worker's standard output.
    #[default]
    Print,
    /// A file.
    File(FileOutput),
    /// One message for each row.
    Mqtt(Mqtt),
}

/// A file of results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileOutput {
    /// As written.
    pub path: String,
    /// How its rows are spelt.
    pub format: RowFormat,
}
