//! Queries as a file gives them, before they are compiled.

use std::collections::BTreeMap;

use tributary_connectors::OnMissing;
use tributary_model::Requirements;
use tributary_model::wording::quoted;
use tributary_text::{Document, Fault, Keys, ReadError, Value, decode_text};

use crate::requirements::{self, with_requirements};

/// The keys of the API's requests.
const QUERY: Keys<13> = with_requirements![
    &["query"],
    &["name"],
    &["strategy"],
    &["selectivity"],
    &["pins"],
    &["on_missing"]
];
/// How many of them the first release had.
const RELEASED: usize = 5;

/// A query's text, and what its author says about placing it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QuerySpec {
    /// The statement.
    pub sql: String,
    /// What messages call it.
    pub name: Option<String>,
    /// The name of the policy that places it.
    pub strategy: Option<String>,
    /// The share of rows that each of its filters lets through, from 0 to 1.
    pub selectivity: Option<f64>,
    /// By a kind of operator or a step's number: a node's id, or `tier:NAME`.
    pub pins: BTreeMap<String, String>,
    /// What its windows do about a source that is missing, once it runs.
    pub on_missing: Option<OnMissing>,
    /// Its objective and its rules.
    pub requirements: Requirements,
}

/// Queries, with a warning for each key that has no effect.
type QueryFile = (Vec<QuerySpec>, Vec<String>);

/// Reads a file that has nothing but `queries`. Any other is left to the readers of topologies.
pub fn read_queries(name: &str, bytes: &[u8]) -> Result<Option<QueryFile>, ReadError> {
    const MAX_BYTES: usize = 16 << 20;
    const TOP: Keys<3> = [&["queries", "query"], &["format"], &["description"]];
    let text = (bytes.len() <= MAX_BYTES).then(|| decode_text(name, bytes.to_vec()).ok()).flatten();
    let Some(file) = text.and_then(|text| Document::parse(name, text).ok()) else {
        return Ok(None);
    };
    let mut is_all = file.root().is_map();
    let visited = file.root().for_each_entry("a file of queries", |key, _, _| {
        is_all &= key.is_among(&TOP);
        Ok(())
    });
    if !is_all || visited.is_err() {
        return Ok(None);
    }
    let queries = || {
        super::own::Top::of(file.root())?;
        let [queries, ..] = file.root().record("a file of queries", &TOP)?;
        read(Some(file.root().needs(queries, "a file of queries", "queries")?))
    };
    Ok(Some((queries().map_err(|fault| file.locate(fault))?, file.warnings())))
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
    // As unknown keys these would get only a warning, and the query another policy or sink.
    for (key, remedy) in [
        ("policy", "a query names its policy as in strategy: low-latency"),
        ("sink", "a query names its sink in its SQL, after INTO"),
    ] {
        if let Some(value) = query.get(key) {
            return Err(value.fault(remedy));
        }
    }
    let [sql, name, strategy, selectivity, given_pins, on_missing, asked @ ..] =
        query.record_since("a query", &QUERY, RELEASED)?;
    let choice = |value: Value| {
        let name = value.text("on_missing")?;
        let wrong = || format!("on_missing is proceed, wait or revise, not {}", quoted(name));
        OnMissing::named(name).ok_or_else(|| value.fault(wrong()))
    };
    let text =
        |value: Option<Value>, key| value.map(|it| it.text(key).map(String::from)).transpose();
    let mut pins = BTreeMap::new();
    if let Some(given) = given_pins {
        given.for_each_entry("pins", |step, place, is_merged| {
            if !pins.contains_key(step.key()) {
                let place = place.text("a pin, as in n3 or \"tier:fog\",")?;
                pins.insert(step.key().to_owned(), place.to_owned());
            } else if !is_merged {
                return Err(step.fault(format!("{} is pinned twice", quoted(step.key()))));
            }
            Ok(())
        })?;
    }
    Ok(QuerySpec {
        sql: query.needs(sql, "a query", "query")?.text("query")?.to_owned(),
        name: text(name, "name")?,
        strategy: text(strategy, "strategy")?,
        selectivity: selectivity.map(|it| it.number("selectivity", 0.0..=1.0)).transpose()?,
        pins,
        on_missing: on_missing.map(choice).transpose()?,
        requirements: requirements::read(asked)?,
    })
}
