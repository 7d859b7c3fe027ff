//! What the coordinator and the workers say to each other. Internal to Tributary.
//!
//! A worker posts a [`Report`] to [`REPORT_PATH`] again and again, and each answer is its [`Orders`].
//! Both describe a whole state and never a step, so either side may restart or miss a message. While
//! neither has, only a [`patch`] travels. Rows do not go this way. `docs/runtime.md` explains the whole.
//!
//! A coordinator serves the workers of the release before it, and those serve newer ones as peers. So:
//! - A new field has a default that means what the last release did, and readers ignore unknown ones.
//! - A frame between workers is only ever added, at the end of its list, and unknown ones are skipped.
//! - What an older worker would get wrong raises [`VERSION`], and a task that uses it says so in `needs`.

mod excerpt;
mod group;
mod orders;
pub mod patch;
mod progress;
mod report;
pub mod simulated;

use std::time::Duration;

pub use excerpt::{Excerpt, ExcerptRow};
pub use group::{FIRST_GROUP, GroupDuty, GroupQuery, TapDuty, clocks, is_clock};
pub use orders::{
    Inherited, Operator, Orders, Peer, Piece, Port, Predecessor, Revision, RunOrders, Standing,
    Start, StreamSchema, TableContent, Task, outline,
};
pub use progress::{END, Lead, Progress, Spans};
pub use report::{
    Boot, Coordinate, Counts, Gap, Joining, Latency, Notice, OperatorReport, PeerReport,
    Registration, Report, ResultRow, RunReport, SinkReport, SourceReport, SourceState, TaskReport,
    TaskState, Traffic, Update,
};
use tributary_connectors::is_default;
pub use tributary_connectors::{Absent, OnMissing, Origin, RunId, SinkDuty, SourceDuty};

/// Of these messages, of the frames between workers, and of how SQL becomes steps.
pub const VERSION: u32 = 4;
/// The first version whose workers run groups of queries.
pub const GROUPS_VERSION: u32 = 4;
/// The oldest version of a worker that a coordinator serves, and that a worker talks to.
pub const OLDEST_VERSION: u32 = 3;

/// Where a worker posts.
pub const REPORT_PATH: &str = "/internal/report";

/// For so long the coordinator holds an answer back while it has no news, unless the worker asks for longer.
pub const HEARTBEAT: Duration = Duration::from_millis(500);

/// Whether a text is `HOST:PORT` and nothing more.
pub fn is_address(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte);
    text.rsplit_once(':').is_some_and(|(host, port)| {
        !host.is_empty() && host.bytes().all(is_plain) && port.parse::<u16>().is_ok()
    })
}

/// A coordinator's URL without a path, from that or from its `HOST:PORT`.
pub fn coordinator_url(given: &str, is_secure: bool) -> Result<String, String> {
    let (given, usual) =
        (given.trim().trim_end_matches('/'), if is_secure { "https" } else { "http" });
    let url = if given.contains("://") { given.to_owned() } else { format!("{usual}://{given}") };
    let is_sound = |it: url::Url| {
        matches!(it.scheme(), "http" | "https") && it.has_host() && !url.contains(' ')
    };
    match url::Url::parse(&url).is_ok_and(is_sound) {
        true => Ok(url),
        false => Err(format!(
            "{given:?} is no address; write HOST:PORT, or the URL that the coordinator prints"
        )),
    }
}

/// Never 0, and the same in every build, since some are stored. It is FNV-1a of the JSON.
pub fn fingerprint(value: &impl serde::Serialize) -> u64 {
    tributary_connectors::fnv(serde_json::to_vec(value).unwrap_or_default().into_iter()).max(1)
}
