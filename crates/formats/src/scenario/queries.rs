//! Queries as a file gives them, before they are compiled.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::document::{Keys, Value};
use crate::error::{Fault, quoted};

const QUERY: Keys<5> =
    [&["sql", "query"], &["name"], &["policy"], &["selectivity"], &["pin", "pins"]];

/// A query's text, and what its author says about placing it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QuerySpec {
    /// The statement.
    pub sql: String,
    /// What messages call it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The policy that places it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// The share of rows that each of its filters lets through, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selectivity: Option<f64>,
    /// By a kind of operator or a step's number: a node's id, or `tier:NAME`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pin: BTreeMap<String, String>,
}

/// Reads one query, or a list.
pub(crate) fn read(queries: Option<Value>) -> Result<Vec<QuerySpec>, Fault> {
    let mut names = std::collections::HashSet::new();
    let mut read = |query: Value| {
        let spec = read_one(query)?;
        match spec.name.as_ref().filter(|name| !names.insert(name.to_string())) {
            Some(name) => Err(query.fault(format!("two queries are named {}", quoted(name)))),
            None => Ok(spec),
        }
    };
    queries.into_iter().flat_map(Value::items).map(&mut read).collect()
}

fn read_one(query: Value) -> Result<QuerySpec, Fault> {
    if !query.is_map() {
        return Ok(QuerySpec { sql: query.text("a query")?.to_owned(), ..QuerySpec::default() });
    }
    let [sql, name, policy, selectivity, pins] = query.record("a query", &QUERY)?;
    let text =
        |value: Option<Value>, key| value.map(|it| it.text(key).map(String::from)).transpose();
    let mut pin = BTreeMap::new();
    if let Some(pins) = pins {
        pins.for_each_entry("pin", |step, place, is_merged| {
            if !pin.contains_key(step.key()) {
                let place = place.text("a pin, as in n3 or \"tier:fog\",")?;
                pin.insert(step.key().to_owned(), place.to_owned());
            } else if !is_merged {
                return Err(step.fault(format!("{} is pinned twice", quoted(step.key()))));
            }
            Ok(())
        })?;
    }
    Ok(QuerySpec {
        sql: query.needs(sql, "a query", "sql")?.text("sql")?.to_owned(),
        name: text(name, "name")?,
        policy: text(policy, "policy")?,
        selectivity: selectivity.map(|it| it.number("selectivity", 0.0..=1.0)).transpose()?,
        pin,
    })
}
