//! What the catalog holds, and the edits that bring it there.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;
use rusqlite::types::Null;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tributary_engine::PlanFile;
use tributary_formats::{PlanFormat, PolicyFile, TableOptions};

use super::rows::{CHANGES, FILES, PLANS, POLICIES, QUERIES, RUNS, SETTINGS, json};
use crate::error::{Result, internal};
use crate::state::{
    Entry, FIRST_GROUP, Group, Network, Overlay, QueryRow, SavedGroup, SavedQuery, Source,
    SourceFile,
};

const TABLE_PREFIX: &str = "table:";

#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) source: Option<Source>,
    pub(crate) changes: Vec<Vec<u8>>,
    pub(crate) folder: Option<String>,
    pub(crate) failed: BTreeSet<String>,
    pub(crate) overlay: Overlay,
    /// These three are JSON, which `control` reads.
    pub(crate) workers: Option<Vec<u8>>,
    pub(crate) runs: BTreeMap<i64, Vec<u8>>,
    pub(crate) measurements: Option<Vec<u8>>,
    pub(crate) policies: Vec<Vec<u8>>,
    pub(crate) queries: Vec<SavedQuery>,
    /// Those that have a plan, and the ids of all.
    pub(crate) groups: BTreeMap<u64, SavedGroup>,
    pub(crate) group_ids: Vec<u64>,
    /// No id is given twice.
    pub(crate) last_query: u64,
}

pub(crate) enum Edit<'a> {
    /// It also ends the changes to the one before.
    Topology(&'a Source),
    Changes(&'a [u8]),
    Folder(Option<String>),
    /// All that has failed in it.
    Failed(&'a Network),
    Policy(Box<PolicyFile>),
    Query(&'a Entry),
    /// With whether its plan has changed.
    Group(u64, Option<&'a Group>, bool),
    LastQuery(u64),
    Stop(u64),
    Workers(serde_json::Value),
    /// These two are JSON.
    Run(u64, &'a [u8]),
    Measurements(&'a [u8]),
}

#[derive(Serialize, Deserialize)]
struct GroupRow {
    members: Vec<Vec<u64>>,
}

/// A source without its files' content.
#[derive(Serialize, Deserialize)]
struct Reading {
    /// By the key of the file.
    names: BTreeMap<String, String>,
    options: TableOptions,
    sink: Option<String>,
}

impl Stored {
    pub(super) fn read(database: &Connection) -> Result<Self> {
        let settings: BTreeMap<String, _> = SETTINGS.all(database)?;
        let in_order = |rows: BTreeMap<i64, Vec<u8>>| rows.into_values().collect();
        let mut plans: BTreeMap<i64, _> = PLANS.all(database)?;
        let (mut queries, mut groups, mut group_ids) = (Vec::new(), BTreeMap::new(), Vec::new());
        for (key, row) in QUERIES.all(database)? {
            let plan = plans.remove(&key).map(|bytes| PlanFile::parse("a plan", bytes));
            let (id, plan) = (key as u64, plan.transpose().map_err(internal)?);
            if id < FIRST_GROUP {
                queries.push(SavedQuery { id, row: json(&row)?, plan });
                continue;
            }
            let GroupRow { members } = json(&row)?;
            groups.extend(plan.map(|plan| (id, SavedGroup { members, plan })));
            group_ids.push(id);
        }
        Ok(Self {
            source: source(database)?,
            changes: in_order(CHANGES.all(database)?),
            folder: setting(&settings, "folder")?,
            failed: setting(&settings, "failed")?,
            overlay: setting(&settings, "overlay")?,
            workers: settings.get("workers").cloned(),
            runs: RUNS.all(database)?,
            measurements: settings.get("measurements").cloned(),
            policies: in_order(POLICIES.all(database)?),
            queries,
            groups,
            group_ids,
            last_query: setting(&settings, "last_query")?,
        })
    }
}

fn setting<T: Default + DeserializeOwned>(all: &BTreeMap<String, Vec<u8>>, key: &str) -> Result<T> {
    all.get(key).map_or_else(|| Ok(T::default()), |it| json(it))
}

pub(super) fn source(database: &Connection) -> Result<Option<Source>> {
    let settings: BTreeMap<String, _> = SETTINGS.all(database)?;
    let Some(reading) = settings.get("topology") else { return Ok(None) };
    let Reading { mut names, options, sink } = json(reading)?;
    let mut files: BTreeMap<String, _> = FILES.all(database)?;
    let [topology, links, streams, rtt] = ["topology", "links", "streams", "rtt"]
        .map(|key| Some(SourceFile { bytes: files.remove(key)?, name: names.remove(key)? }));
    let lost = || internal("one of the topology's files is missing");
    let topology = topology.filter(|_| names.is_empty()).ok_or_else(lost)?;
    let table = |(key, bytes): (String, _)| Some((key.strip_prefix(TABLE_PREFIX)?.into(), bytes));
    let tables = files.into_iter().filter_map(table).collect();
    Ok(Some(Source { topology, links, streams, rtt, tables, options, sink }))
}

impl Edit<'_> {
    pub(super) fn apply(&self, database: &Connection) -> Result<()> {
        match self {
            Self::Topology(source) => put_source(database, source),
            // SQLite gives a row without a key the next one.
            Self::Changes(text) => CHANGES.put(database, Null, text),
            Self::Policy(file) => POLICIES.put_json(database, Null, file),
            Self::Folder(folder) => SETTINGS.put_json(database, "folder", folder),
            Self::Failed(network) => {
                SETTINGS.put_json(database, "failed", &network.failed_by_hand)?;
                SETTINGS.put_json(database, "overlay", &network.overlay)
            }
            Self::Workers(known) => SETTINGS.put_json(database, "workers", known),
            Self::Run(id, json) => RUNS.put(database, *id as i64, json),
            Self::Measurements(json) => SETTINGS.put(database, "measurements", json),
            Self::LastQuery(id) => SETTINGS.put_json(database, "last_query", id),
            Self::Stop(id) => QUERIES.delete(database, *id as i64),
            &Self::Group(id, group, has_new_plan) => {
                let members = group.map(|it| it.members.clone()).unwrap_or_default();
                QUERIES.put_json(database, id as i64, &GroupRow { members })?;
                match group {
                    Some(_) if !has_new_plan => Ok(()),
                    Some(group) => {
                        PLANS.put(database, id as i64, &group.placed.file(PlanFormat::Json)?)
                    }
                    None => PLANS.delete(database, id as i64),
                }
            }
            Self::Query(entry) => {
                let key = entry.id as i64;
                QUERIES.put_json(database, key, &QueryRow::of(entry))?;
                match &entry.standing {
                    Ok(placed) => PLANS.put(database, key, &placed.file(PlanFormat::Json)?),
                    Err(_) => PLANS.delete(database, key),
                }
            }
        }
    }
}

fn put_source(database: &Connection, source: &Source) -> Result<()> {
    let Source { topology, links, streams, rtt, tables, options, sink } = source;
    FILES.clear(database)?;
    CHANGES.clear(database)?;
    let beside = [("links", links), ("streams", streams), ("rtt", rtt)].into_iter();
    let beside = beside.filter_map(|(key, file)| Some((key, file.as_ref()?)));
    let mut names = BTreeMap::new();
    for (key, file) in beside.chain([("topology", topology)]) {
        FILES.put(database, key, &file.bytes)?;
        names.insert(key.to_owned(), file.name.clone());
    }
    for (path, bytes) in tables {
        FILES.put(database, format!("{TABLE_PREFIX}{path}"), bytes)?;
    }
    let reading = Reading { names, options: options.clone(), sink: sink.clone() };
    SETTINGS.put_json(database, "topology", &reading)
}
