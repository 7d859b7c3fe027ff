//! What the catalog holds, and the edits that bring it there.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tributary_engine::PlanFile;
use tributary_formats::{PlanFormat, PolicyFile, TableOptions};

use super::rows::Table::{Changes, Files, Plans, Policies, Queries, Runs, Settings};
use super::rows::{Rows, Write, json};
use crate::error::{Result, internal};
use crate::state::{
    Entry, FIRST_GROUP, Failures, Group, Placed, QueryRow, SavedGroup, SavedQuery, Source,
    SourceFile,
};

const SNAPSHOT: &str = "snapshot";
const TABLE_PREFIX: &str = "table:";

pub(crate) struct Stored {
    pub(crate) source: Option<Source>,
    pub(crate) snapshot: Option<Vec<u8>>,
    pub(crate) changes: Vec<Vec<u8>>,
    pub(crate) adopted: Vec<u64>,
    pub(crate) folder: Option<String>,
    pub(crate) failures: Failures,
    /// These three are JSON, which `control` reads.
    pub(crate) workers: Option<Vec<u8>>,
    pub(crate) runs: BTreeMap<u64, Vec<u8>>,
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
    /// In place of so many of the first batches of changes.
    Snapshot(&'a [u8], usize),
    Adopted(Vec<u64>),
    Failed(&'a Failures),
    Policy(Box<PolicyFile>),
    NoPolicies,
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
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_plan_only: bool,
}

impl Stored {
    pub(crate) fn of(mut rows: Rows) -> Result<Self> {
        let (mut settings, mut files, mut plans) =
            (rows.named(Settings), rows.named(Files), rows.numbered(Plans));
        let (mut queries, mut groups, mut group_ids) = (Vec::new(), BTreeMap::new(), Vec::new());
        for (id, row) in rows.numbered(Queries) {
            let plan = plans.remove(&id).map(|bytes| PlanFile::parse("a plan", bytes));
            let plan = plan.transpose().map_err(internal)?;
            if id < FIRST_GROUP {
                queries.push(SavedQuery { id, row: json(&row)?, plan });
                continue;
            }
            let GroupRow { members } = json(&row)?;
            groups.extend(plan.map(|plan| (id, SavedGroup { members, plan })));
            group_ids.push(id);
        }
        Ok(Self {
            snapshot: files.remove(SNAPSHOT),
            source: setting::<Option<Reading>>(&settings, "topology")?
                .map(|it| it.source(files))
                .transpose()?,
            changes: rows.numbered(Changes).into_values().collect(),
            adopted: setting(&settings, "adopted")?,
            folder: setting(&settings, "folder")?,
            failures: Failures {
                by_hand: setting(&settings, "failed")?,
                overlay: setting(&settings, "overlay")?,
            },
            workers: settings.remove("workers"),
            runs: rows.numbered(Runs),
            measurements: settings.remove("measurements"),
            policies: rows.numbered(Policies).into_values().collect(),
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

impl Reading {
    fn source(self, mut files: BTreeMap<String, Vec<u8>>) -> Result<Source> {
        let Self { mut names, options, sink, is_plan_only } = self;
        let [topology, links, streams, rtt] = ["topology", "links", "streams", "rtt"]
            .map(|key| Some(SourceFile { bytes: files.remove(key)?, name: names.remove(key)? }));
        let lost = || internal("one of the topology's files is missing");
        let topology = topology.filter(|_| names.is_empty()).ok_or_else(lost)?;
        let table =
            |(key, bytes): (String, _)| Some((key.strip_prefix(TABLE_PREFIX)?.into(), bytes));
        let tables = files.into_iter().filter_map(table).collect();
        Ok(Source { topology, links, streams, rtt, tables, options, sink, is_plan_only })
    }
}

impl Edit<'_> {
    pub(super) fn add_to<'a>(&'a self, writes: &mut Vec<Write<'a>>) -> Result<()> {
        let plan = |id: u64, placed: Option<&Placed>| {
            let file = placed.map(|it| it.file(PlanFormat::Json)).transpose()?;
            Result::Ok(file.map_or(Write::Delete(Plans, id.into()), |it| {
                Write::Put(Plans, id.into(), it.into())
            }))
        };
        match *self {
            Self::Topology(source) => put_source(source, writes)?,
            Self::Changes(text) => writes.push(Write::Append(Changes, text.into())),
            Self::Snapshot(bytes, batches) => {
                writes.extend([
                    Write::Put(Files, SNAPSHOT.into(), bytes.into()),
                    Write::DeleteFirst(Changes, batches),
                ]);
            }
            Self::Policy(ref file) => writes
                .push(Write::Append(Policies, serde_json::to_vec(file).map_err(internal)?.into())),
            Self::NoPolicies => writes.push(Write::Clear(Policies)),
            Self::Adopted(ref all) => writes.push(Write::json(Settings, "adopted", all)?),
            Self::Folder(ref folder) => writes.push(Write::json(Settings, "folder", folder)?),
            Self::Failed(Failures { by_hand, overlay }) => {
                writes.extend([
                    Write::json(Settings, "failed", by_hand)?,
                    Write::json(Settings, "overlay", overlay)?,
                ]);
            }
            Self::Workers(ref known) => writes.push(Write::json(Settings, "workers", known)?),
            Self::Run(id, json) => writes.push(Write::Put(Runs, id.into(), json.into())),
            Self::Measurements(json) => {
                writes.push(Write::Put(Settings, "measurements".into(), json.into()))
            }
            Self::LastQuery(id) => writes.push(Write::json(Settings, "last_query", &id)?),
            Self::Stop(id) => writes.push(Write::Delete(Queries, id.into())),
            Self::Group(id, group, has_new_plan) => {
                let members = group.map(|it| it.members.clone()).unwrap_or_default();
                writes.push(Write::json(Queries, id, &GroupRow { members })?);
                if has_new_plan || group.is_none() {
                    writes.push(plan(id, group.map(|it| &*it.placed))?);
                }
            }
            Self::Query(entry) => {
                writes.extend([
                    Write::json(Queries, entry.id, &QueryRow::of(entry))?,
                    plan(entry.id, entry.standing.as_deref().ok())?,
                ]);
            }
        }
        Ok(())
    }
}

fn put_source<'a>(source: &'a Source, writes: &mut Vec<Write<'a>>) -> Result<()> {
    let Source { tables, options, sink, .. } = source;
    writes.extend([Write::Clear(Files), Write::Clear(Changes)]);
    writes.extend(
        source.files().map(|(key, file)| Write::Put(Files, key.into(), (&file.bytes).into())),
    );
    for (path, bytes) in tables {
        writes.push(Write::Put(
            Files,
            format!("{TABLE_PREFIX}{path}").as_str().into(),
            bytes.into(),
        ));
    }
    let names = source.files().map(|(key, file)| (key.to_owned(), file.name.clone())).collect();
    writes.push(Write::json(
        Settings,
        "topology",
        &Reading {
            names,
            options: options.clone(),
            sink: sink.clone(),
            is_plan_only: source.is_plan_only,
        },
    )?);
    Ok(())
}
