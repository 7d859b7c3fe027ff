//! Reads and writes the entry of a source or a sink. The crate `connectors` has the kinds.

use tributary_connectors::{Input, Output, Owner, SinkSpec, SourceSpec, push_flag, push_whole};
use tributary_model::query::Column;
use tributary_model::wording::quoted;
use tributary_text::{Fault, FlowMap, Keys, Value};

use super::sink_on_node;

pub(crate) fn push_source(map: &mut FlowMap, spec: &SourceSpec) {
    if let Some((key, settings)) = spec.input.settings().filter(|_| spec.input != Input::default())
    {
        map.map(key, |map| settings.write(map));
    }
    push_whole(map, "lateness_ms", spec.lateness_ms);
    push_whole(map, "idle_ms", spec.idle_ms);
    push_whole(map, "max_future_ms", spec.max_future_ms);
    push_whole(map, "max_lag_ms", spec.max_lag_ms);
    spec.delimiter.inspect(|&it| map.text("delimiter", &char::from(it).to_string()));
}

pub(crate) fn push_sink(map: &mut FlowMap, spec: &SinkSpec) {
    if let Some((key, settings)) = spec.output.settings() {
        map.map(key, |map| settings.write(map));
    }
    push_flag(map, "missing_column", spec.missing_column);
}

/// The keys that sources and sinks of any kind have. Those of the kinds follow them.
const OF_SOURCES: Keys<6> = [
    &["node", "nodes", "host"],
    &["tier"],
    &["rate"],
    &["by_weight"],
    &["lateness_ms"],
    &["idle_ms"],
];
const OF_SINKS: Keys<3> = [&["name"], &["node", "host"], &["missing_column"]];
/// The keys of sources of any kind that the first release lacked. They come last.
const LATER: Keys<3> = [&["delimiter"], &["max_future_ms"], &["max_lag_ms"]];
const SOURCE_KEYS: usize = OF_SOURCES.len() + Input::KINDS.len() + LATER.len();
const SINK_KEYS: usize = OF_SINKS.len() + Output::KINDS.len();
/// How many of the kinds the first release had.
const RELEASED_SOURCES: usize = 4;
const RELEASED_SINKS: usize = 2;

/// The values of a source's keys. One that is no map is its node.
pub(crate) fn source_entry(source: Value) -> Result<[Option<Value>; SOURCE_KEYS], Fault> {
    let mut keys =
        OF_SOURCES.into_iter().chain(Input::KINDS.iter().map(|kind| kind.0)).chain(LATER);
    let keys = std::array::from_fn(|_| keys.next().unwrap_or_default());
    match source.is_map() {
        true => source.record_since("a source", &keys, OF_SOURCES.len() + RELEASED_SOURCES),
        false => source.record_or_first("a source", &keys),
    }
}

/// The values of a sink's keys. One that is no map is its name and its node.
pub(crate) fn sink_entry(sink: Value) -> Result<[Option<Value>; SINK_KEYS], Fault> {
    let mut keys = OF_SINKS.into_iter().chain(Output::KINDS.iter().map(|kind| kind.0));
    let keys = std::array::from_fn(|_| keys.next().unwrap_or_default());
    match sink.is_map() {
        true => sink.record_since("a sink", &keys, OF_SINKS.len() + RELEASED_SINKS),
        false => Ok(std::array::from_fn(|at| (at < 2).then_some(sink))),
    }
}

pub(crate) fn source_spec(
    source: Value,
    [_, _, _, _, lateness, idle, kinds @ .., delimiter, future, lag]: [Option<Value>; SOURCE_KEYS],
    schema: &[Column],
) -> Result<SourceSpec, Fault> {
    let kind =
        chosen(source, ("source", "its rows are generated"), &OF_SOURCES, Input::KINDS, &kinds)?;
    let separator = |given: Value| delimiter_named(given.key()).map_err(|it| given.fault(it));
    let input = kind.map_or(Ok(Input::default()), |(read, settings)| {
        read(settings, Owner { is_source: true, name: "", schema })
    })?;
    for value in [future, lag].into_iter().flatten().filter(|_| !input.is_live()) {
        value.warn("max_future_ms and max_lag_ms have no effect on a file or a generator".into());
    }
    Ok(SourceSpec {
        input,
        max_future_ms: future.map(|it| it.whole("max_future_ms")).transpose()?,
        max_lag_ms: lag.map(|it| it.whole("max_lag_ms")).transpose()?,
        lateness_ms: lateness.map(|it| it.whole("lateness_ms")).transpose()?,
        idle_ms: idle.map(|it| it.whole("idle_ms")).transpose()?,
        delimiter: delimiter.map(separator).transpose()?,
        columns: Vec::new(),
    })
}

pub(crate) fn sink_spec(
    sink: Value,
    [_, _, missing_column, kinds @ ..]: [Option<Value>; SINK_KEYS],
    name: &str,
    node: &str,
) -> Result<SinkSpec, Fault> {
    let kind = chosen(sink, ("sink", "it prints"), &OF_SINKS, Output::KINDS, &kinds)?;
    let output = kind.map_or(Ok(Output::Print), |(read, settings)| {
        read(settings, Owner { is_source: false, name, schema: &[] })
    })?;
    let missing_column = missing_column.map_or(Ok(false), |it| it.flag("missing_column"))?;
    Ok(sink_on_node(SinkSpec { output, missing_column }, node))
}

/// The one kind that an entry has settings for. If it has none, any other key may be meant as one.
fn chosen<'a, R: Copy>(
    entry: Value<'a>,
    (what, otherwise): (&str, &str),
    common: &[&[&str]],
    kinds: &[(&[&str], R)],
    settings: &[Option<Value<'a>>],
) -> Result<Option<(R, Value<'a>)>, Fault> {
    let names = || kinds.iter().map(|kind| quoted(kind.0[0])).collect::<Vec<_>>().join(", ");
    let mut given = kinds.iter().zip(settings).filter_map(|(kind, it)| Some((kind.1, (*it)?)));
    let first = given.next();
    if given.next().is_some() {
        return Err(entry.fault(format!("a {what} has only one of {}", names())));
    }
    let keys = entry.children().step_by(2).filter(|_| first.is_none() && entry.is_map());
    for key in
        keys.filter(|key| !key.is_among(common) && !key.is_among(&LATER) && key.key() != "<<")
    {
        let problem = match kinds.iter().any(|kind| key.is_among(&[kind.0])) {
            true => "has no settings".to_owned(),
            false => format!("has no effect, and is none of the kinds {}", names()),
        };
        let shown = quoted(key.key());
        key.warn(format!("the key {shown} {problem}; as a {what} without a kind, {otherwise}"));
    }
    Ok(first)
}

/// The byte that separates cells.
pub(crate) fn delimiter_named(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"\\t" => Ok(b'\t'),
        &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err(format!("a delimiter is one sign of ASCII, such as \":\", not {}", quoted(text))),
    }
}
