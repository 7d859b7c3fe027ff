//! Queries whose equal steps run once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_model::query::Query;

use crate::{RunId, fingerprint};

/// A group's id is this plus that of the query that founded it.
pub const FIRST_GROUP: u64 = 1 << 40;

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
    // By name, so that it outlasts a change of the group's steps. No step has so high a number.
    let clock = |own: &Vec<usize>| {
        let names =
            windows.iter().filter(|it| it.1 == own).filter_map(|it| group.stream_names.get(it.0));
        fingerprint(&names.min()) as u32 | 1 << 31
    };
    windows.iter().map(|(&stream, own)| (stream, clock(own))).collect()
}
