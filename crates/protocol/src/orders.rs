//! What the coordinator tells a worker.

use serde::{Deserialize, Serialize};
use tributary_connectors::{OnMissing, SinkDuty, SourceDuty};

use tributary_model::query::{Column, DataType, Query};

use crate::{Gap, GroupDuty, Lead, Origin, Progress, RunId, TapDuty, fingerprint, is_default};

/// The answer to a report. What has its default is left out, since a thin link pays for each byte.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Orders {
    /// Names the standing orders, also across restarts of the coordinator. 0 if they are as before.
    #[serde(skip_serializing_if = "is_default")]
    pub version: u64,
    /// A [`Standing`], or with `is_patch` how it differs from the one that the worker has seen.
    #[serde(skip_serializing_if = "is_default")]
    pub standing: Option<serde_json::Value>,
    /// See `standing`.
    #[serde(skip_serializing_if = "is_default")]
    pub is_patch: bool,
    /// Those that have changed, of the runs in which the worker has a source that asks for them.
    #[serde(skip_serializing_if = "is_default")]
    pub leads: Vec<(RunId, Lead)>,
    /// For the groups in which the worker has a source, how far the slowest of their sinks has come, if that has changed.
    #[serde(skip_serializing_if = "is_default")]
    pub progress: Vec<(RunId, Progress)>,
    /// Whether an [`Update`](crate::Update) did not fit, so that the next report must be whole.
    #[serde(skip_serializing_if = "is_default")]
    pub wants_whole: bool,
    /// Higher for each leader of a shared catalog, and otherwise 0. A worker obeys no lower one than it has seen.
    #[serde(skip_serializing_if = "is_default")]
    pub fence: u64,
    /// The coordinator's clock.
    pub now_ms: u64,
    /// How far the median of all clocks is ahead of that.
    #[serde(skip_serializing_if = "is_default")]
    pub median_ms: i64,
    /// For how long this was held back, unless that was the worker's whole heartbeat.
    #[serde(skip_serializing_if = "is_default")]
    pub held_ms: Option<u64>,
}

/// All that a worker should be doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The worker forgets any other run, with the rows that its sources kept.
    pub runs: Vec<RunOrders>,
    /// The workers that its tasks send to, and a few more to measure.
    pub peers: Vec<Peer>,
    /// The queries that have a source here, also while their plans lack it. Their journals stay.
    #[serde(default)]
    pub readers: Vec<u64>,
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
    /// The number of the last revision that the sink has written whole.
    #[serde(default)]
    pub revised: u64,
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
    /// The oldest version of the protocol that can run it.
    pub needs: u32,
    /// The [`outline`] of the coordinator's steps.
    pub outline: u64,
    /// What windows do about a source that is missing.
    pub on_missing: OnMissing,
    /// The same for all runs whose windows may revise each other.
    pub lineage: u64,
    /// If given, it computes only these windows again, beside the epoch that runs.
    pub revision: Option<Revision>,
    /// If it computes several queries, and writes none. Its `sql` is then empty.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<GroupDuty>,
    /// If it only writes what a group computes. Its one operator is then the sink.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tap: Option<TapDuty>,
}

/// Windows that are computed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// From 1, and higher for each attempt.
    pub number: u64,
    /// The first and the last end.
    pub ends: [u64; 2],
}

/// What a run takes over from the one before it, after an edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inherited {
    /// How far each of that run's last windows was written, in the order of their steps.
    pub ends: Vec<u64>,
    /// If it wrote to the same sink, which may have stored more than it lived to report.
    #[serde(default)]
    pub writer: Option<Predecessor>,
    /// If it ran in a group, that group's id. Its holds on the journals are then the group's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<u64>,
}

/// The run that wrote last before an edit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Predecessor {
    /// That run.
    pub run: RunId,
    /// Each source's origin there and here.
    pub origins: Vec<(Origin, Origin)>,
}

/// Tells whether two builds have compiled a query to the same steps.
pub fn outline(query: &Query) -> u64 {
    let steps = query.steps.iter().map(|it| (it.operation.kind().name(), &it.inputs, &it.needed));
    fingerprint(&steps.collect::<Vec<_>>())
}

/// Where a task takes a run up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    /// When the query's first epoch started, in milliseconds since 1970.
    pub started_ms: u64,
    /// When this run's first did, which is later after an edit.
    pub began_ms: u64,
    /// If the run follows an edit.
    pub inherited: Option<Inherited>,
    /// For each origin, the highest that any worker reported when it prepared this epoch.
    pub progress: Progress,
    /// Whether no epoch of the run was started before.
    pub is_first: bool,
    /// Whether no sink of the run is known to have started its output. Its file is then emptied.
    pub empties_sink: bool,
    /// The windows that lack the rows of sources that were removed.
    #[serde(default)]
    pub removed: Vec<Gap>,
    /// The streams that a group does not read now, and whose rows it keeps for a member that waits.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unread_streams: Vec<String>,
}

/// A stream without its sources.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StreamSchema {
    /// Its name.
    pub name: String,
    /// Each column's name, the name of its type, whether it can be NULL, and its `distinct`.
    pub columns: Vec<(String, String, bool, Option<f64>)>,
}

impl StreamSchema {
    /// From a name and its columns.
    pub fn new(name: &str, columns: &[Column]) -> Self {
        let column = |it: &Column| {
            (it.name.clone(), it.data_type.name().to_owned(), it.nullable, it.distinct)
        };
        Self { name: name.to_owned(), columns: columns.iter().map(column).collect() }
    }

    /// Nothing if a type is unknown.
    pub fn to_columns(&self) -> Option<Vec<Column>> {
        let column = |(name, data_type, nullable, distinct): (String, String, _, _)| {
            Some(Column { name, data_type: DataType::from_name(&data_type)?, nullable, distinct })
        };
        self.columns.iter().cloned().map(column).collect()
    }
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
    /// Who reads it: one, two where a redundant copy begins, each part where its rows are cut, and none if it is the sink.
    pub readers: Vec<Port>,
    /// For a join, an aggregate, a partial aggregate, a merge and the sink, how many different
    /// streams it waits for: the sources, results of windows, partial aggregates and merges from
    /// which only filters, projections, unions and forwarders lead to it. One that comes over two
    /// routes counts once, and so do the two copies of a join or an aggregate. One that no source
    /// feeds does not count. Each piece of a stream counts, except for the sink.
    pub origins: u32,
    /// Whether it may get a stream twice, and passes it on once.
    pub drops_duplicates: bool,
    /// If it is one part of a join or an aggregation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub piece: Option<Piece>,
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
    /// For a reader, the ranges to which the rows are cut here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub part: tributary_model::Part,
}

/// One of the streams that make up an origin, where a step or a stream is split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    /// From 0.
    pub number: u32,
    /// How many there are.
    pub count: u32,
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
    /// How often it is asked for a sign of life.
    pub ping_ms: u64,
}
