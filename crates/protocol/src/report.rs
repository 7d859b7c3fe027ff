//! What a worker tells the coordinator. Counts only grow, from the start of a run on that worker.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Lead, Origin, Progress, RunId, Spans, is_default};

/// A worker's whole state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Its [`VERSION`](crate::VERSION).
    pub protocol: u32,
    /// Who it is.
    pub worker: Registration,
    /// The version of the standing orders that it has carried out; 0 before the first.
    pub seen: u64,
    /// Whether this is its last report, because it was told to stop.
    pub is_leaving: bool,
    /// Its own clock, from its start. Rates are differences of counts over differences of this.
    pub uptime_ms: u64,
    /// The time that its operators have computed, summed over its tasks.
    pub busy_ms: u64,
    /// Resident memory.
    pub memory_bytes: u64,
    /// What its last exchanges with the coordinator took, without the hold.
    #[serde(default)]
    pub round_trip_ms: u64,
    /// How far its clock is ahead of the coordinator's.
    #[serde(default)]
    pub skew_ms: Option<i64>,
    /// From the round trips to its peers, once it has measured one.
    pub coordinate: Option<Coordinate>,
    /// One for each peer of its orders.
    pub peers: Vec<PeerReport>,
    /// One for each run that it holds.
    pub runs: Vec<RunReport>,
    /// As many of its sinks' new rows as the link has room for.
    #[serde(default)]
    pub excerpts: Vec<crate::Excerpt>,
}

/// A report, as its difference from the one before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Update {
    /// The worker's.
    pub node: String,
    /// The [`Report::stamp`] of the one before.
    pub after: u32,
    /// How much higher `uptime_ms` is.
    pub ms: u64,
    /// A [`patch`](crate::patch) of all else.
    #[serde(default, skip_serializing_if = "is_default")]
    pub patch: Option<serde_json::Value>,
}

impl Update {
    /// What turns the last report that was told into the next.
    pub fn between(mut told: Report, next: &Report) -> Self {
        let (after, ms) = (told.stamp(), next.uptime_ms - told.uptime_ms);
        told.uptime_ms = next.uptime_ms;
        let patch =
            (told != *next).then(|| crate::patch::between(&json!(told), &json!(next))).flatten();
        Self { node: told.worker.node, after, ms, patch }
    }
}

impl Report {
    /// Tells it from the node's other reports.
    pub fn stamp(&self) -> u32 {
        (self.worker.incarnation ^ self.uptime_ms) as u32
    }
}

/// One start of a worker from its disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Boot {
    /// Random, and made with the worker's folder.
    pub disk: u64,
    /// From 1.
    pub number: u64,
}

/// What stays the same while a worker's process lives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Registration {
    /// Its node's id.
    pub node: String,
    /// Random, and new for each process.
    pub incarnation: u64,
    /// `HOST:PORT` at which other workers reach it.
    pub address: String,
    /// If given, it replaces the topology's.
    pub slots: Option<u32>,
    /// Rows per second. If given, it replaces the topology's.
    pub capacity: Option<f64>,
    /// How to add the node, if the topology lacks it. Without this it is refused.
    pub joining: Option<Joining>,
    /// If it has a disk. A later start from the same one replaces this worker at once.
    #[serde(default)]
    pub boot: Option<Boot>,
    /// For so long its reports are held, if that is longer than usual.
    #[serde(default)]
    pub heartbeat_ms: u64,
}

/// A new node's place in the network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Joining {
    /// Its tier.
    pub tier: Option<String>,
    /// Its coordinates in milliseconds, or none.
    pub position: Vec<f64>,
    /// Links from it, each with its latency in milliseconds.
    pub links_to: Vec<(String, Option<f64>)>,
    /// Links to it.
    pub links_from: Vec<(String, Option<f64>)>,
}

/// A Vivaldi coordinate. The distance of two, with both heights, estimates their one-way latency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coordinate {
    /// In milliseconds.
    pub position: [f64; 2],
    /// In milliseconds.
    pub height: f64,
    /// The recent relative error of its estimates.
    pub error: f64,
}

/// The link to a peer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PeerReport {
    /// The peer.
    pub node: String,
    /// The least of the last few round trips.
    pub rtt_ms: Option<f64>,
    /// Since the peer last answered, or since it was first tried at this address. It is 0 while no
    /// answer is due. Time in which this worker itself stood still does not count.
    pub silent_ms: u64,
    /// Why no connection could be opened, as with a wrong certificate.
    pub problem: Option<String>,
}

/// A run on one worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunReport {
    /// The run.
    pub id: RunId,
    /// By epoch.
    pub tasks: Vec<TaskReport>,
    /// As far as it knows. Empty unless the sink is here, or a task is prepared and not started.
    pub progress: Progress,
    /// By the node that it went to, over all epochs.
    pub sent: Vec<(String, Traffic)>,
    /// The rows that have arrived over links, over all epochs.
    pub received_rows: u64,
    /// Its sources here.
    pub sources: Vec<SourceReport>,
    /// If its sink is here.
    pub sink: Option<SinkReport>,
    /// The first and the latest few things that a user should know, such as malformed rows.
    pub notices: Vec<Notice>,
}

/// One epoch of a run on one worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskReport {
    /// The epoch.
    pub epoch: u64,
    /// How it stands.
    pub state: TaskState,
    /// As in the task.
    pub operators: Vec<OperatorReport>,
    /// In a group, the operators that have stopped while the task goes on, and why.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed_operators: Vec<(u32, String)>,
}

/// How a task stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskState {
    /// It can start, and nothing outside has changed yet.
    Prepared,
    /// It runs, or has passed on all that it will.
    Running,
    /// It runs, but one of two copies fell too far behind and gets no more. A new epoch mends that.
    Limping,
    /// It could not be prepared, or has stopped, for this reason.
    Failed(String),
}

/// What an operator has done in one epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperatorReport {
    /// Its number in the plan.
    pub id: u32,
    /// Rows or partial aggregates.
    pub rows_in: u64,
    /// Rows or partial aggregates.
    pub rows_out: u64,
}

/// What has crossed a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// Rows or partial aggregates.
    pub rows: u64,
    /// Of whole frames, repeated ones too, without TLS's and TCP's own headers.
    pub bytes: u64,
    /// Frames.
    pub messages: u64,
}

/// A source on one worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceReport {
    /// Which.
    pub origin: Origin,
    /// As in its duty.
    pub name: String,
    /// How it stands.
    pub state: SourceState,
    /// What it has read.
    pub counts: Counts,
    /// How far it has come by itself, if a window reads it.
    pub lead: Option<Lead>,
    /// The watermark that it has sent, which may follow the others'.
    pub watermark: Option<u64>,
    /// Whether it needs to know how far the others are.
    pub wants_lead: bool,
    /// Why its rows do not arrive, or move no watermark.
    pub problem: Option<String>,
    /// Under `revise`, the ends of the windows that may lack rows which it has, or will have.
    pub owed: Spans,
    /// Under `revise`, the end of the last window for which it has all rows, as far as it knows.
    pub reached: u64,
    /// The number of the last revision that `owed` takes into account.
    pub revision: u64,
    /// In a group, the position of its last chunk.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub position: u64,
    /// In a group, how many of its rows were late for the windows of each `Window::slicing`.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub late: Vec<([u64; 2], u64)>,
    /// In a group, why it cannot be read. Only the queries that read it fail.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub failure: Option<String>,
}

/// How a source stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SourceState {
    /// It reads.
    #[default]
    Reading,
    /// It has had no row for a while, and holds no window back.
    Idle,
    /// Its timestamps are so far behind the others' that it holds no window back.
    Lagging,
    /// It has read all.
    Ended,
}

/// A source's rows, each counted once however often it is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Well-formed ones, late and untimed ones too.
    pub rows: u64,
    /// They did not fit the schema.
    pub malformed: u64,
    /// They came after their slice of time had closed.
    pub late: u64,
    /// Their timestamp is NULL or negative, so they are in no window.
    #[serde(default)]
    pub untimed: u64,
    /// Their timestamp was further ahead of the clock than `max_future_ms`.
    #[serde(default)]
    pub future: u64,
    /// They were needed, and the journal no longer held them.
    pub lost: u64,
}

/// A sink.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SinkReport {
    /// Whether it has opened its output, and emptied that if it was told to.
    #[serde(default)]
    pub has_started: bool,
    /// Written.
    pub rows: u64,
    /// Those of them from windows that miss a source.
    pub incomplete_rows: u64,
    /// Not written, because the server refuses them for good.
    #[serde(default)]
    pub refused_rows: u64,
    /// Whether these three counts are stored with the results, and so cover its earlier workers.
    #[serde(default)]
    pub has_totals: bool,
    /// After an edit, the same three counts of the [`Predecessor`](crate::Predecessor), if they are stored.
    #[serde(default)]
    pub inherited: Option<[u64; 3]>,
    /// When it last wrote a row, by the fleet's clock.
    #[serde(default)]
    pub written_ms: Option<u64>,
    /// Whether it may still write something of an epoch that has stopped.
    #[serde(default)]
    pub is_draining: bool,
    /// The server that does not take its rows now, and why.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outage: Option<String>,
    /// The number of the last revision that it has written whole.
    #[serde(default)]
    pub revised: u64,
    /// The newest epoch that has brought the sink as far as any other.
    pub caught_up: u64,
    /// Whether every origin has ended, and all is written.
    pub is_finished: bool,
    /// The names of the result's columns.
    pub columns: Vec<String>,
    /// The last few rows, the newest last.
    pub latest: Vec<ResultRow>,
    /// The latest stretches of windows that miss a source.
    pub gaps: Vec<Gap>,
    /// Of the latest results.
    pub latency: Option<Latency>,
}

/// A result, to be shown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResultRow {
    /// As text, cut short if long. NULL is `None`.
    pub cells: Vec<Option<String>>,
    /// The sources that its window misses.
    pub missing: Vec<String>,
}

/// Windows that were written, or found empty, without all rows of a source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    /// The source's name.
    pub source: String,
    /// The end of the first such window.
    pub first_end: u64,
    /// The end of the last; [`END`](crate::END) if that is all later ones.
    pub last_end: u64,
}

impl Gap {
    /// In place of a source: these windows are not written. They ended before the query began, or a
    /// revision would have fewer rows for them.
    pub const UNWRITTEN: &str = "";

    /// It has no window. It names a group's source to the windows that may find its rows late, and says
    /// up to which time those that also read other streams go on without it.
    pub fn naming(source: &str, passed: u64) -> Self {
        Self { source: source.to_owned(), first_end: crate::END, last_end: passed }
    }

    /// Whether it only [names](Self::naming) a source.
    pub fn is_name(&self) -> bool {
        self.first_end == crate::END && self.last_end < crate::END
    }
}

/// From when the last source closed a window, or a source sent a row, until the sink had the result.
/// It compares the clocks of different workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    /// How many were measured; the latest 256 at most.
    pub samples: u32,
    /// Their median.
    pub p50_ms: f64,
    /// The longest.
    pub max_ms: f64,
}

/// A sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// From 1, on this worker and in this run.
    pub number: u64,
    /// It names the source or the sink.
    pub text: String,
}
