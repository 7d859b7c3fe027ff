//! Reads the JSON of placed queries. Unknown keys are ignored, so that later releases can add some.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashMap;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use tributary_model::wording::quoted;
use tributary_model::{Ids, OperatorKind, Part};
use tributary_text::{ReadError, in_file};

use super::{QueryRecord, StoredPlan};
use crate::tree_file::json_reader::{each_operator, parse_versioned};
use crate::{PlanOptions, StoredTree};

/// A plan file of either kind.
#[derive(Clone, Debug)]
pub enum StoredSolution {
    /// An aggregation tree, without a query.
    Tree(StoredTree),
    /// Placed queries.
    Queries(StoredPlan),
}

#[derive(Deserialize)]
#[serde(expecting = "a plan")]
struct PlanFile {
    format: u64,
    strategy: Option<String>,
    options: Option<PlanOptions>,
    #[serde(default)]
    queries: Vec<QueryEntry>,
    operators: Entries,
}

#[derive(Deserialize)]
#[serde(expecting = "a query")]
struct QueryEntry {
    id: Option<u64>,
    kind: Option<String>,
    #[serde(flatten)]
    record: QueryRecord,
}

#[derive(Deserialize)]
#[serde(expecting = "an operator")]
struct OperatorEntry<'a> {
    id: u64,
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    node: Cow<'a, str>,
    #[serde(default)]
    inputs: Vec<u64>,
    #[serde(default)]
    replica: u32,
    #[serde(default)]
    copy: u8,
    queries: Option<Vec<u64>>,
    steps: Option<Vec<u32>>,
    #[serde(default)]
    drops_duplicates: bool,
    /// Any value, since a file of format 1 may use the key for its own purposes.
    owns: Option<serde_json::Value>,
}

/// A role as a file states it, which may leave out the queries and the steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Claim {
    pub(super) kind: OperatorKind,
    pub(super) copy: u8,
    pub(super) drops_duplicates: bool,
    pub(super) part: Part,
    /// The ids of queries.
    pub(super) queries: Option<Vec<u64>>,
    pub(super) steps: Option<Vec<u32>>,
}

/// An operator as the file has it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) id: u64,
    /// Its position in `claims`.
    pub(super) claim: u32,
    /// Its position in `hosts`.
    pub(super) host: u32,
    pub(super) replica: u32,
    pub(super) inputs_end: u32,
}

/// A file's operators in flat arrays, since millions of entries would each own allocations.
#[derive(Clone, Debug, Default)]
pub(super) struct Entries {
    pub(super) list: Vec<Entry>,
    pub(super) claims: Vec<Claim>,
    /// Each node once.
    pub(super) hosts: Ids,
    /// The ids that operators read, one operator after another.
    pub(super) inputs: Vec<u64>,
    /// What is wrong with the first part that cannot be read.
    bad_part: Option<String>,
}

impl StoredSolution {
    /// Reads a tree CSV or a plan JSON, told by its content. `name` stands for the file in messages.
    ///
    /// A JSON plan that names no query is a tree if its operators could be one, unless `has_queries`
    /// says that the user has given some.
    pub fn parse(name: &str, bytes: Vec<u8>, has_queries: bool) -> Result<Self, ReadError> {
        let text = crate::unpack::table_as_text(name, bytes)?;
        if text.starts_with("from,to,rate,") {
            let problem = "these are the links of a plan for queries; a plan is read from its JSON";
            return Err(in_file(name, problem));
        }
        let kinds = query_kinds(&text);
        if !text.trim_start().starts_with('{')
            || kinds.iter().any(|it| it.as_deref() == Some("tree"))
        {
            return StoredTree::parse(name, text.into_bytes()).map(Self::Tree);
        }
        let may_be_tree = kinds.is_empty() && !has_queries;
        match parse_versioned(
            name,
            &text,
            |file: &PlanFile| file.format,
            crate::tree_file::FORMAT_WITH_REQUIREMENTS,
        ) {
            Ok(file) if !may_be_tree || !file.could_be_a_tree() => {
                file.into_plan(name).map(Self::Queries)
            }
            Err(error) if !may_be_tree => Err(error),
            other => StoredTree::parse(name, text.into_bytes())
                .map(Self::Tree)
                .map_err(|it| other.err().unwrap_or(it)),
        }
    }
}

impl StoredPlan {
    /// Reads a plan for queries, and refuses a tree. `name` stands for the file in messages.
    pub fn parse(name: &str, bytes: Vec<u8>) -> Result<Self, ReadError> {
        match StoredSolution::parse(name, bytes, true)? {
            StoredSolution::Queries(plan) => Ok(plan),
            StoredSolution::Tree(_) => {
                Err(in_file(name, "this is an aggregation tree, not a plan for queries"))
            }
        }
    }
}

impl PlanFile {
    fn could_be_a_tree(&self) -> bool {
        use OperatorKind::{Forward, Merge, Sink, Source};
        let claims = &self.operators.claims;
        claims.iter().all(|claim| matches!(claim.kind, Source | Merge | Forward | Sink))
    }

    fn into_plan(mut self, name: &str) -> Result<StoredPlan, ReadError> {
        if self.format < super::FORMAT_WITH_PARTS {
            self.operators.claims.iter_mut().for_each(|claim| claim.part = Part::default());
        } else if let Some(problem) = self.operators.bad_part {
            return Err(in_file(name, problem));
        }
        let (mut job_of, mut queries) = (HashMap::default(), Vec::new());
        for (QueryEntry { id, kind, record }, position) in self.queries.into_iter().zip(0u32..) {
            let id = id.unwrap_or(position.into());
            let problem = if let Some(kind) = kind.filter(|kind| kind != "sql") {
                format!("is of the kind {}; this release reads \"sql\" and \"tree\"", quoted(&kind))
            } else if record.sql.trim().is_empty() {
                "has no \"query\"".to_owned()
            } else if job_of.insert(id, position).is_some() {
                "is there twice".to_owned()
            } else {
                queries.push(record);
                continue;
            };
            return Err(in_file(name, format!("the query with the id {id} {problem}")));
        }
        let (strategy, options, entries) = (self.strategy, self.options, self.operators);
        Ok(StoredPlan { name: name.to_owned(), strategy, options, queries, job_of, entries })
    }
}

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (mut all, mut claims, mut hosts) =
            (Self::default(), HashMap::default(), HashMap::default());
        each_operator(deserializer, |entry: OperatorEntry| {
            let OperatorEntry { id, replica, copy, queries, steps, drops_duplicates, .. } = entry;
            let refuse = |problem: String| format!("operator {id} {problem}");
            let kind = OperatorKind::from_name(&entry.kind)
                .ok_or_else(|| refuse(format!("is of the unknown kind {}", quoted(&entry.kind))))?;
            if copy > 1 {
                return Err(refuse(format!("is in copy {copy}; there are copies 0 and 1")));
            }
            let served = queries.as_ref().map_or(1, Vec::len);
            if steps.as_ref().is_some_and(|steps| steps.len() != served) {
                return Err(refuse("needs one of \"steps\" for each of its \"queries\"".into()));
            }
            let part = entry.owns.map_or(Ok(Part::default()), serde_json::from_value);
            let part = part.unwrap_or_else(|cause| {
                all.bad_part.get_or_insert(refuse(format!("owns no ranges: {cause}")));
                Part::default()
            });
            let claim = Claim { kind, copy, drops_duplicates, part, queries, steps };
            let claim = *claims.entry(claim).or_insert_with_key(|claim: &Claim| {
                all.claims.push(claim.clone());
                all.claims.len() as u32 - 1
            });
            let host = *hosts.entry(entry.node).or_insert_with_key(|id: &Cow<str>| {
                all.hosts.push(id);
                all.hosts.len() as u32 - 1
            });
            all.inputs.extend(entry.inputs);
            let inputs_end = all.inputs.len() as u32;
            all.list.push(Entry { id, claim, host, replica, inputs_end });
            Ok(())
        })?;
        Ok(all)
    }
}

/// Each `queries[].kind` of a plan JSON. It stops reading there, since the operators may be huge.
fn query_kinds(text: &str) -> Vec<Option<String>> {
    #[derive(Deserialize)]
    struct Query {
        kind: Option<String>,
    }
    struct Peek<'a>(&'a mut Vec<Query>);
    impl<'de> Visitor<'de> for Peek<'_> {
        type Value = ();

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("a plan")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while map.next_key::<String>()?.is_some_and(|key| key != "queries") {
                map.next_value::<IgnoredAny>()?;
            }
            map.next_value().map(|queries| *self.0 = queries)
        }
    }
    let mut queries = Vec::new();
    // What is wrong with the file is for its reader to say.
    _ = serde_json::Deserializer::from_str(text).deserialize_map(Peek(&mut queries));
    queries.into_iter().map(|query| query.kind).collect()
}
