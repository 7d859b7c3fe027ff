//! What the coordinator and the workers say to each other. Internal to Tributary.
//!
//! A worker posts a [`Report`] to [`REPORT_PATH`] again and again, and each answer is its [`Orders`].
//! Both describe a whole state and never a step, so either side may restart or miss a message.
//! Rows do not travel this way. `docs/runtime.md` explains the whole.

mod connector;
mod orders;
mod progress;
mod report;

use std::time::Duration;

pub use connector::{
    Access, Extraction, FileInput, FileOutput, Generate, HttpInput, HttpOutput, Input, Meta, Mqtt,
    MqttVersion, Output, Pattern, Postgres, Prometheus, RowFormat, SinkSpec, SourceSpec, SslMode,
    Tcp,
};
pub use orders::{
    Absent, Operator, Orders, Peer, Port, RunOrders, SinkDuty, SourceDuty, Standing, Start,
    StreamSchema, TableContent, Task,
};
pub use progress::{END, Lead, Origin, Progress};
pub use report::{
    Coordinate, Counts, Gap, Joining, Latency, Notice, OperatorReport, PeerReport, Registration,
    Report, ResultRow, RunReport, SinkReport, SourceReport, SourceState, TaskReport, TaskState,
    Traffic,
};

/// It changes with these messages, with the frames between workers, and with how SQL becomes steps.
/// The coordinator refuses a worker of another.
pub const VERSION: u32 = 2;

/// Where a worker posts.
pub const REPORT_PATH: &str = "/internal/report";

/// The longest that the coordinator holds an answer back while it has no news.
pub const HEARTBEAT: Duration = Duration::from_millis(500);

/// How a task fails when nobody reads what its sink prints any more, as after `| head`.
pub const READER_LEFT: &str = "the reader of the printed results has left";

/// One execution of a query, from its first row to its last, through any number of plans.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct RunId {
    /// The query's id.
    pub query: u64,
    /// Tells it from a run of the same id in another catalog, or on streams of other schemas.
    pub nonce: u64,
}

/// Whether a text is `HOST:PORT` and nothing more. Zenoh would take what follows a `#` for settings.
pub fn is_address(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte);
    text.rsplit_once(':').is_some_and(|(host, port)| {
        !host.is_empty() && host.bytes().all(is_plain) && port.parse::<u16>().is_ok()
    })
}
