//! A source's key `generate`.

use tributary_model::query::Column;
use tributary_protocol::{Generate, Pattern};

use super::push_whole;
use crate::document::{FlowMap, Keys, Value};
use crate::error::{Fault, listed, quoted};
use crate::spelling::suggestion;

const GENERATE: Keys<5> = [&["rows"], &["paced"], &["seed"], &["start_ms"], &["columns"]];
const RANGE: Keys<2> = [&["min"], &["max"]];
const MAX_BOUND: f64 = 1e300;

pub(super) fn read(settings: Value, schema: &[Column]) -> Result<Generate, Fault> {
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
        columns: patterns.map_or(Ok(Vec::new()), |it| columns(it, schema))?,
    })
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

pub(super) fn write(map: &mut FlowMap, generate: &Generate) {
    push_whole(map, "rows", generate.rows);
    if !generate.is_paced {
        map.key("paced").push_str("false");
    }
    push_whole(map, "seed", Some(generate.seed).filter(|&seed| seed != 0));
    push_whole(map, "start_ms", generate.start_ms);
    if !generate.columns.is_empty() {
        map.map("columns", |map| generate.columns.iter().for_each(|it| push_pattern(map, it)));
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
