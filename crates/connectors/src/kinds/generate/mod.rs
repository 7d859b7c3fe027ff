//! `generate`: a source of made-up rows.

#[cfg(feature = "run")]
mod pattern;
#[cfg(feature = "run")]
mod source;

use serde::{Deserialize, Serialize};
use tributary_model::query::Column;
use tributary_model::spelling::suggestion;
use tributary_model::wording::{listed, quoted};
use tributary_text::Fault;
use tributary_text::document::{FlowMap, Keys, Value};

use crate::settings::{Endpoint, Owner, Settings, push_whole};

/// A generator. Each row follows from these settings, the source and the row's number alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generate {
    /// Without a number it never ends.
    pub rows: Option<u64>,
    /// Whether it emits at the source's rate.
    pub is_paced: bool,
    /// For random values.
    pub seed: u64,
    /// The time of the first row. If absent, when the run started.
    pub start_ms: Option<u64>,
    /// By column name. The others follow from their names and types.
    pub columns: Vec<(String, Pattern)>,
}

impl Default for Generate {
    fn default() -> Self {
        Self { rows: None, is_paced: true, seed: 0, start_ms: None, columns: Vec::new() }
    }
}

/// A generated column's values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pattern {
    /// The row's time in milliseconds: the start, and its number over the source's rate.
    Time,
    /// The row's number, from 0.
    Sequence,
    /// The source's number, or for text its name.
    Source,
    /// Random between these two.
    Between(f64, f64),
    /// One of these at random, each as a CSV cell would spell it.
    OneOf(Vec<String>),
}

const GENERATE: Keys<5> = [&["rows"], &["paced"], &["seed"], &["start_ms"], &["columns"]];
const RANGE: Keys<2> = [&["min"], &["max"]];
const MAX_BOUND: f64 = 1e300;

impl Settings for Generate {
    fn read(settings: Value, owner: Owner) -> Result<Self, Fault> {
        if !settings.is_map() {
            let rows = settings.whole("").ok();
            return match rows.is_some() || settings.flag("").is_ok_and(|it| it) {
                true => Ok(Generate { rows, ..Generate::default() }),
                false => Err(settings.mismatch("generate", "true, a number of rows, or a map")),
            };
        }
        let [rows, paced, seed, start, patterns] = settings.record("generate", &GENERATE)?;
        Ok(Generate {
            rows: rows.map(|it| it.whole("rows")).transpose()?,
            is_paced: paced.map_or(Ok(true), |it| it.flag("paced"))?,
            seed: seed.map_or(Ok(0), |it| it.whole("seed"))?,
            start_ms: start.map(|it| it.whole("start_ms")).transpose()?,
            columns: patterns.map_or(Ok(Vec::new()), |it| columns(it, owner.schema))?,
        })
    }

    fn write(&self, map: &mut FlowMap) {
        push_whole(map, "rows", self.rows);
        if !self.is_paced {
            map.key("paced").push_str("false");
        }
        push_whole(map, "seed", Some(self.seed).filter(|&seed| seed != 0));
        push_whole(map, "start_ms", self.start_ms);
        if !self.columns.is_empty() {
            map.map("columns", |map| self.columns.iter().for_each(|it| push_pattern(map, it)));
        }
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        Vec::new()
    }

    fn is_in_format_1(&self) -> bool {
        true
    }
}

fn columns(patterns: Value, schema: &[Column]) -> Result<Vec<(String, Pattern)>, Fault> {
    let (mut columns, names) = (Vec::<(String, _)>::new(), || schema.iter().map(|it| &*it.name));
    patterns.for_each_entry("columns", |key, value, is_merged| {
        let (wanted, shown) = (key.key().to_lowercase(), quoted(key.key()));
        let name = names().find(|name| name.to_lowercase() == wanted).ok_or_else(|| {
            let (near, all) = (suggestion(key.key(), names()), listed(names()));
            key.fault(format!("the stream has no column {shown}{near}; it has {all}"))
        })?;
        if columns.iter().all(|it| it.0 != name) {
            columns.push((name.to_owned(), pattern(value)?));
        } else if !is_merged {
            return Err(key.fault(format!("columns has {shown} twice")));
        }
        Ok(())
    })?;
    Ok(columns)
}

fn pattern(value: Value) -> Result<Pattern, Fault> {
    if value.is_map() {
        let [min, max] = value.record("a range", &RANGE)?;
        let min = value.needs(min, "a range", "min")?.number("min", -MAX_BOUND..=MAX_BOUND)?;
        let max = value.needs(max, "a range", "max")?.number("max", min..=MAX_BOUND)?;
        return Ok(Pattern::Between(min, max));
    }
    if value.is_list() && value.children().next().is_some() {
        let cell = |it: Value| match it.scalar() {
            Some(text) => Ok(if it.is_null() { "" } else { text }.to_owned()),
            None => Err(it.mismatch("a value", "a number or some text")),
        };
        return value.children().map(cell).collect::<Result<_, _>>().map(Pattern::OneOf);
    }
    match &*value.key().to_lowercase() {
        "time" => Ok(Pattern::Time),
        "sequence" => Ok(Pattern::Sequence),
        "source" => Ok(Pattern::Source),
        _ => Err(value.mismatch(
            "a generated column",
            "time, sequence, source, {min: 0, max: 9}, or a list of one or more values",
        )),
    }
}

fn push_pattern(map: &mut FlowMap, (name, pattern): &(String, Pattern)) {
    match pattern {
        Pattern::Time => map.text(name, "time"),
        Pattern::Sequence => map.text(name, "sequence"),
        Pattern::Source => map.text(name, "source"),
        Pattern::Between(min, max) => map.map(name, |map| {
            map.number("min", *min);
            map.number("max", *max);
        }),
        Pattern::OneOf(values) => map.texts(name, values),
    }
}
