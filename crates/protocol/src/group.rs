//! Queries whose equal steps run once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_model::query::Query;

use crate::{RunId, fingerprint};

/// A group's id is this plus that of the query that founded it.
pub const FIRST_GROUP: u64 = 1 << 40;

/// No step has so high a number.
const CLOCK_BIT: u32 = 1 << 31;

/// What a group computes. Each query's sink is a *tap* instead, which other runs read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupDuty {
    /// No two are equal.
    pub queries: Vec<GroupQuery>,
    /// Of the operators here and their readers, those that no query needs any more. It only grows within an epoch.
    pub idle: Vec<u32>,
    /// Whether more than one run reads its taps.
    pub has_many_readers: bool,
}

/// One of a group's queries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupQuery {
    /// Its text.
    pub sql: String,
    /// The number that each of its steps has in the group, whose operators go by those.
    pub steps: Vec<u32>,
}

/// A tap on the same node.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TapDuty {
    /// The group's run.
    pub run: RunId,
    /// One of its epochs that has started.
    pub epoch: u64,
    /// The tap's number in that epoch's plan.
    pub operator: u32,
    /// Whether no source is sure to end. A query then needs no result from before its first epoch.
    pub is_endless: bool,
}

/// For each stream that a group's windows read, its *clock*. That stands in for the step of a window in leads
/// and in progress. Streams that are read by the same windows have the same.
pub fn clocks(group: &Query) -> BTreeMap<usize, u32> {
    let mut windows = BTreeMap::<usize, Vec<usize>>::new();
    for step in (0..group.steps.len()).filter(|&it| group.steps[it].is_blocking()) {
        group
            .streams_below(step)
            .into_iter()
            .for_each(|it| windows.entry(it).or_default().push(step));
    }
    // By name and time column, so that it outlasts a change of the group's steps but not one of its time.
    let clock = |own: &Vec<usize>| {
        let times = group.time_columns(own[0]).unwrap_or_default();
        let streams = windows.iter().filter(|it| it.1 == own).map(|it| it.0);
        fingerprint(&streams.map(|it| (group.stream_names.get(it), times.get(it))).min()) as u32
            | CLOCK_BIT
    };
    windows.iter().map(|(&stream, own)| (stream, clock(own))).collect()
}

/// Whether a number stands for a clock, and not for a step.
pub fn is_clock(step: u32) -> bool {
    step >= CLOCK_BIT
}
