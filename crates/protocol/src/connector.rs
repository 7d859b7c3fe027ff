//! Where a source's rows come from and a sink's rows go, as a scenario says it.
//!
//! The catalog knows a run by a hash of these types as JSON. A new field must be left out while it
//! has its default, or an upgrade would start every run afresh and empty its result file.

use serde::{Deserialize, Serialize};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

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
    /// What separates the cells of CSV. If absent, the content tells.
    #[serde(default, skip_serializing_if = "is_default")]
    pub delimiter: Option<u8>,
    /// By name, the stream's columns that are not simply read under that name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub columns: Vec<(String, Extraction)>,
}

/// Where a column's values come from, and how they are spelt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Extraction {
    /// Its place in JSON, or its title in CSV.
    pub path: Option<String>,
    /// If it comes with the row, and not in it.
    pub meta: Option<Meta>,
    /// What a timestamp that is a number counts. If absent, `ms`.
    pub unit: Option<String>,
    /// The `strftime` format of a timestamp. If absent, ISO 8601.
    pub format: Option<String>,
    /// The zone of a timestamp without an offset. If absent, UTC.
    pub timezone: Option<String>,
}

/// What is known of a row beside its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Meta {
    /// Its message's topic, its request's path, its file's path or its server's address.
    Topic,
    /// One part of that between slashes, from 0.
    Level(u32),
    /// The id of its source's node.
    Node,
    /// When it came in.
    Received,
}

/// How a worker and a server know each other. It holds the names of secrets, never their values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Access {
    /// Who logs in.
    pub user: Option<String>,
    /// A secret.
    pub password: Option<String>,
    /// A secret.
    pub token: Option<String>,
    /// A file of the certificates that may sign the server's. If absent, the system's.
    pub ca: Option<String>,
    /// The files of the worker's own certificate and of its key.
    pub identity: Option<[String; 2]>,
}

impl Access {
    /// The paths that it names.
    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.ca.iter().chain(self.identity.iter().flatten())
    }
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
    /// Requests of one or more rows.
    Http(HttpInput),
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
            _ => false,
        }
    }

    /// Whether its rows come once, and cannot be read again.
    pub fn is_live(&self) -> bool {
        !matches!(self, Self::File(_) | Self::Generate(_))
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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mqtt {
    /// `HOST:PORT`.
    pub address: String,
    /// For a source it may have wildcards.
    pub topic: String,
    /// If absent, a source goes by the content, and a sink writes JSON.
    pub format: Option<RowFormat>,
    /// Whether the broker is reached over TLS.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_tls: bool,
    /// If absent, 5, or 3.1.1 with a broker that lacks it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: Option<MqttVersion>,
    /// Without a user, the worker's environment may have one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub access: Access,
}

/// A version of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MqttVersion {
    /// 3.1.1.
    V3,
    /// 5.
    V5,
}

/// A port that takes POSTed rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HttpInput {
    /// `HOST:PORT`.
    pub listen: String,
    /// If given, it takes only requests for this path and those below it.
    pub path: Option<String>,
    /// If absent, the content tells.
    pub format: Option<RowFormat>,
    /// The secret that senders must show.
    pub token: Option<String>,
}

/// A sink's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SinkSpec {
    /// What it writes to.
    pub output: Output,
    /// Whether CSV or a table gets a last column with the sources that a row's window misses.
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
    /// A table.
    Postgres(Postgres),
    /// Requests to a server.
    Http(HttpOutput),
    /// The latest results, as metrics.
    Prometheus(Prometheus),
}

/// A file of results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileOutput {
    /// As written.
    pub path: String,
    /// How its rows are spelt.
    pub format: RowFormat,
    /// Whether a run keeps what the file holds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub append: bool,
}

/// A table in PostgreSQL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Postgres {
    /// `HOST:PORT`.
    pub address: String,
    /// If absent, it has the user's name.
    pub database: Option<String>,
    /// If absent, the server's search path tells.
    pub schema: Option<String>,
    /// Its name, exactly.
    pub table: String,
    /// Whether to use TLS.
    pub ssl_mode: SslMode,
    /// It has a user.
    pub access: Access,
}

/// PostgreSQL's `sslmode`. With a `ca`, any certificate that is shown is verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SslMode {
    /// No TLS.
    Disable,
    /// TLS if the server has it.
    #[default]
    Prefer,
    /// TLS, with any certificate.
    Require,
    /// TLS, with a trusted certificate for the host.
    VerifyFull,
}

/// A server that results are POSTed to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HttpOutput {
    /// Without a user or a password.
    pub url: String,
    /// Its `HOST:PORT`.
    pub address: String,
    /// If given, rows are points of this measurement in InfluxDB's line protocol, and else JSON.
    pub measurement: Option<String>,
    /// How it logs in.
    pub access: Access,
}

/// A port that Prometheus scrapes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prometheus {
    /// `HOST:PORT`.
    pub listen: String,
    /// What the names of its metrics start with.
    pub prefix: String,
}
