//! What the coordinator and the workers say to each other. Internal to Tributary.
//!
//! A worker posts a [`Report`] to [`REPORT_PATH`] again and again, and each answer is its [`Orders`].
//! Both describe a whole state and never a step, so either side may restart or miss a message.
//! Rows do not travel this way. `docs/runtime.md` explains the whole.

mod orders;
mod progress;
mod report;

use std::time::Duration;

pub use orders::{
    Operator, Orders, Peer, Port, RunOrders, Standing, Start, StreamSchema, TableContent, Task,
};
pub use progress::{END, Lead, Progress};
pub use report::{
    Coordinate, Counts, Gap, Joining, Latency, Notice, OperatorReport, PeerReport, Registration,
    Report, ResultRow, RunReport, SinkReport, SourceReport, SourceState, TaskReport, TaskState,
    Traffic,
};
pub use tributary_connectors::{Absent, Origin, RunId, SinkDuty, SourceDuty};

/// It changes with these messages, with the frames between workers, and with how SQL becomes steps.
/// The coordinator refuses a worker of another.
pub const VERSION: u32 = 2;

/// Where a worker posts.
pub const REPORT_PATH: &str = "/internal/report";

/// The longest that the coordinator holds an answer back while it has no news.
pub const HEARTBEAT: Duration = Duration::from_millis(500);

/// Whether a text is `HOST:PORT` and nothing more. Zenoh would take what follows a `#` for settings.
pub fn is_address(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte);
    text.rsplit_once(':').is_some_and(|(host, port)| {
        !host.is_empty() && host.bytes().all(is_plain) && port.parse::<u16>().is_ok()
    })
}
