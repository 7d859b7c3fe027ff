//! What the coordinator tells a worker.

use serde::{Deserialize, Serialize};
use tributary_connectors::{SinkDuty, SourceDuty};

use crate::{Lead, Progress, RunId};

/// The answer to a report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    /// Names the standing orders, also across restarts of the coordinator. Never 0.
    pub version: u64,
    /// Left out if the worker has seen this version.
    pub standing: Option<Standing>,
    /// For the runs in which the worker has a source that is idle.
    pub leads: Vec<(RunId, Lead)>,
}

/// All that a worker should be doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The worker forgets any other run, with the rows that its sources kept.
    pub runs: Vec<RunOrders>,
    /// The workers that its tasks send to, and a few more to measure.
    pub peers: Vec<Peer>,
}

/// A worker's part in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunOrders {
    /// The run.
    pub id: RunId,
    /// The worker stops the tasks of any other epoch. Those of these go on, even if `tasks` lacks them.
    pub epochs: Vec<u64>,
    /// A task is prepared when it first appears, and started once it has a `start`.
    pub tasks: Vec<Task>,
}

/// The operators that one plan puts on one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// From 1, and higher for each deployment of the run.
    pub epoch: u64,
    /// The query. The worker compiles it to the same steps as the coordinator.
    pub sql: String,
    /// The streams that it reads.
    pub streams: Vec<StreamSchema>,
    /// The tables that it joins.
    #[serde(default)]
    pub tables: Vec<TableContent>,
    /// Whether every source of the query is sure to end.
    pub is_finite: bool,
    /// Whether the plan lacks a source because its node has failed.
    pub lacks_sources: bool,
    /// Each after those of its inputs that are on this node.
    pub operators: Vec<Operator>,
    /// Given once every worker of the plan has prepared its task.
    pub start: Option<Start>,
}

/// Where a task takes a run up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    /// When the run's first epoch started, in milliseconds since 1970.
    pub started_ms: u64,
    /// For each origin, the highest that any worker reported when it prepared this epoch.
    pub progress: Progress,
    /// Whether no epoch of the run was started before.
    pub is_first: bool,
    /// Whether no sink of the run is known to have started its output. Its file is then emptied.
    pub empties_sink: bool,
}

/// A stream without its sources.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StreamSchema {
    /// Its name.
    pub name: String,
    /// Each column's name, the name of its type, whether it can be NULL, and its `distinct`.
    pub columns: Vec<(String, String, bool, Option<f64>)>,
}

/// A reference table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableContent {
    /// Its name and its columns.
    pub schema: StreamSchema,
    /// Its file's path, for messages.
    pub file: String,
    /// Its file's text. Empty on a node that does not join it.
    pub text: String,
}

/// An operator instance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operator {
    /// Its number in the plan.
    pub id: u32,
    /// Its kind, as a plan's file spells it.
    pub kind: String,
    /// The step that it does, or whose output it forwards.
    pub step: u32,
    /// What it reads.
    pub inputs: Vec<Port>,
    /// Who reads it: one, two where a redundant copy begins, and none if it is the sink.
    pub readers: Vec<Port>,
    /// For a join, an aggregate, a partial aggregate, a merge and the sink, how many different
    /// streams it waits for: the sources, results of windows, partial aggregates and merges from
    /// which only filters, projections, unions and forwarders lead to it. One that comes over two
    /// routes counts once, and so do the two copies of a join or an aggregate. One that no source
    /// feeds does not count.
    pub origins: u32,
    /// Whether it may get a stream twice, and passes it on once.
    pub drops_duplicates: bool,
    /// If it is a source.
    pub source: Option<SourceDuty>,
    /// If it is the sink.
    pub sink: Option<SinkDuty>,
}

/// The other end of an edge of the plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Port {
    /// The operator's number.
    pub operator: u32,
    /// Its node, unless that is this one.
    pub node: Option<String>,
}

/// Another worker to connect to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    /// Its node.
    pub node: String,
    /// `HOST:PORT`, as it registered.
    pub address: String,
    /// Added to everything that goes there, and to every answer, to emulate the link's latency.
    pub delay_ms: f64,
}
