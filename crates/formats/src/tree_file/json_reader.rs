//! Reads the plan JSON of a tree. Unknown keys are ignored, so that later releases can add some.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use tributary_model::wording::quoted;
use tributary_text::{ReadError, in_file, in_json};

use super::operators::{Kind, Operator, Operators, Part};
use super::{FORMAT, FORMAT_WITH_REQUIREMENTS, PlanOptions};

#[derive(Deserialize)]
#[serde(expecting = "a plan")]
pub(super) struct PlanFile {
    format: u64,
    pub(super) strategy: Option<String>,
    pub(super) options: Option<PlanOptions>,
    pub(super) fingerprint: Option<String>,
    queries: Option<Vec<Query>>,
    pub(super) operators: Operators,
}

#[derive(Deserialize)]
#[serde(expecting = "a query")]
struct Query {
    id: u64,
    kind: String,
}

/// The one key that every version has.
#[derive(Deserialize)]
struct Version {
    format: u64,
}

#[derive(Deserialize)]
#[serde(expecting = "an operator")]
struct Entry<'a> {
    id: u64,
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    node: Cow<'a, str>,
    #[serde(default)]
    inputs: Vec<u64>,
    rate: Option<f64>,
    #[serde(default)]
    parts: Vec<Part>,
    #[serde(default)]
    replica: u64,
    #[serde(default)]
    copy: u64,
    queries: Option<Vec<u64>>,
    backup: Option<String>,
}

/// Reads a plan of any kind, if its format is not newer than `newest`.
pub(crate) fn parse_versioned<T: DeserializeOwned>(
    name: &str,
    text: &str,
    format_of: fn(&T) -> u64,
    newest: u64,
) -> Result<T, ReadError> {
    if !text.trim_start().starts_with('{') {
        return Err(in_file(name, "a plan JSON is one object, without comments"));
    }
    let parsed = serde_json::from_str::<T>(text);
    // Another version may have another shape, and then the version is the better explanation.
    let format = match &parsed {
        Ok(plan) => format_of(plan),
        Err(_) => serde_json::from_str::<Version>(text).map_or(FORMAT, |version| version.format),
    };
    if !(FORMAT..=newest).contains(&format) {
        let remedy = if format > newest { "; open it with a newer Tributary" } else { "" };
        let problem =
            format!("the plan has format {format}, and this release reads format {newest}{remedy}");
        return Err(in_file(name, problem));
    }
    parsed.map_err(|error| in_json(name, "a plan", &error))
}

pub(super) fn parse(name: &str, text: &str) -> Result<PlanFile, ReadError> {
    let plan =
        parse_versioned(name, text, |plan: &PlanFile| plan.format, FORMAT_WITH_REQUIREMENTS)?;
    match plan.queries.as_deref() {
        None => Ok(plan),
        Some([Query { id: 0, kind }]) if kind == "tree" => Ok(plan),
        _ => Err(in_file(name, "the plan of a tree has one query, of id 0 and kind \"tree\"")),
    }
}

/// Hands over each operator as it comes, since a list of a million would own as many allocations.
pub(crate) fn each_operator<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
    take: impl FnMut(T) -> Result<(), String>,
) -> Result<(), D::Error> {
    deserializer.deserialize_seq(Each(take, PhantomData))
}

struct Each<F, T>(F, PhantomData<T>);

impl<'de, T: Deserialize<'de>, F: FnMut(T) -> Result<(), String>> Visitor<'de> for Each<F, T> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of operators")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        while let Some(entry) = entries.next_element()? {
            self.0(entry).map_err(Error::custom)?;
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Operators {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut operators = Self::default();
        each_operator(deserializer, |entry| operators.take(entry))?;
        Ok(operators)
    }
}

impl Operators {
    fn take(&mut self, entry: Entry) -> Result<(), String> {
        let (id, rule) = (entry.id, "the plan of an aggregation tree has no such operator");
        let refuse = |what: &str| Err(format!("operator {id} {what}; {rule}"));
        let kind = match &*entry.kind {
            "source" => Kind::Source,
            "merge" => Kind::Merge,
            "forward" => Kind::Forward,
            "sink" => Kind::Sink,
            other => {
                let other = quoted(other);
                return refuse(&format!("is a {other}, not a source, merge, forward or sink"));
            }
        };
        if entry.replica != 0 || entry.copy != 0 {
            return refuse("is a further replica or copy");
        }
        if entry.queries.as_ref().is_some_and(|queries| queries != &[0]) {
            return refuse("does not serve exactly query 0");
        }
        let position = self.list.len();
        self.list.push(Operator { id: entry.id, kind, rate: entry.rate });
        self.hosts.push(&entry.node);
        entry.backup.iter().for_each(|backup| self.backups.push(&entry.node, backup));
        self.inputs.extend(entry.inputs.iter().map(|&input| (position, input)));
        if !entry.parts.is_empty() {
            self.parts.insert(position, entry.parts);
        }
        Ok(())
    }
}
