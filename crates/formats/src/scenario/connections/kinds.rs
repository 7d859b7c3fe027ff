//! The list of the kinds of source and sink. Each has a file beside this one, which reads and writes
//! its settings, and one in the crate `connectors`, which runs it.

use tributary_model::query::Column;
use tributary_protocol::{Access, Generate, Input, Output, SinkSpec, SourceSpec};

use super::{Endpoint, file, generate, http, mqtt, postgres, prometheus, push_flag, push_whole};
use super::{sink_on_node, tcp};
use crate::document::{FlowMap, Keys, Value};
use crate::error::{Fault, quoted};

type SourceReader = fn(Value, &[Column]) -> Result<Input, Fault>;
/// It is also given the sink's name.
type SinkReader = fn(Value, &str) -> Result<Output, Fault>;

const SOURCES: [(&[&str], SourceReader); 5] = [
    (&["file"], |it, _| file::read_input(it).map(Input::File)),
    (&["generate"], |it, schema| generate::read(it, schema).map(Input::Generate)),
    (&["tcp"], |it, _| tcp::read(it).map(Input::Tcp)),
    (&["mqtt"], |it, _| mqtt::read(it, true).map(Input::Mqtt)),
    (&["http"], |it, _| http::read_input(it).map(Input::Http)),
];
const SINKS: [(&[&str], SinkReader); 5] = [
    (&["file"], |it, _| file::read_output(it).map(Output::File)),
    (&["mqtt"], |it, _| mqtt::read(it, false).map(Output::Mqtt)),
    (&["postgres", "postgresql"], |it, name| postgres::read(it, name).map(Output::Postgres)),
    (&["http"], |it, name| http::read_output(it, name).map(Output::Http)),
    (&["prometheus"], |it, name| prometheus::read(it, name).map(Output::Prometheus)),
];

pub(crate) fn push_source(map: &mut FlowMap, spec: &SourceSpec) {
    match &spec.input {
        Input::File(it) => map.map("file", |map| file::write_input(map, it)),
        Input::Generate(it) if *it == Generate::default() => {}
        Input::Generate(it) => map.map("generate", |map| generate::write(map, it)),
        Input::Tcp(it) => map.map("tcp", |map| tcp::write(map, it)),
        Input::Mqtt(it) => map.map("mqtt", |map| mqtt::write(map, it)),
        Input::Http(it) => map.map("http", |map| http::write_input(map, it)),
    }
    push_whole(map, "lateness_ms", spec.lateness_ms);
    push_whole(map, "idle_ms", spec.idle_ms);
    spec.delimiter.inspect(|&it| map.text("delimiter", &char::from(it).to_string()));
}

pub(crate) fn push_sink(map: &mut FlowMap, spec: &SinkSpec) {
    match &spec.output {
        Output::Print => {}
        Output::File(it) => map.map("file", |map| file::write_output(map, it)),
        Output::Mqtt(it) => map.map("mqtt", |map| mqtt::write(map, it)),
        Output::Postgres(it) => map.map("postgres", |map| postgres::write(map, it)),
        Output::Http(it) => map.map("http", |map| http::write_output(map, it)),
        Output::Prometheus(it) => map.map("prometheus", |map| prometheus::write(map, it)),
    }
    push_flag(map, "missing_column", spec.missing_column);
}

pub(super) fn input_endpoints(input: &Input) -> Vec<Endpoint> {
    match input {
        Input::File(it) => vec![Endpoint::File(it.path.clone())],
        Input::Generate(_) => Vec::new(),
        Input::Tcp(it) => server(&it.address, &Access::default()),
        Input::Mqtt(it) => server(&it.address, &it.access),
        Input::Http(it) => server(&it.listen, &Access::default()),
    }
}

pub(super) fn output_endpoints(output: &Output) -> Vec<Endpoint> {
    match output {
        Output::Print => Vec::new(),
        Output::File(it) => vec![Endpoint::File(it.path.clone())],
        Output::Mqtt(it) => server(&it.address, &it.access),
        Output::Postgres(it) => server(&it.address, &it.access),
        Output::Http(it) => server(&it.address, &it.access),
        Output::Prometheus(it) => server(&it.listen, &Access::default()),
    }
}

fn server(address: &str, access: &Access) -> Vec<Endpoint> {
    let files = access.files().cloned().map(Endpoint::File);
    files.chain([Endpoint::Address(address.to_owned())]).collect()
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
/// The last is `delimiter`.
const SOURCE_KEYS: usize = OF_SOURCES.len() + SOURCES.len() + 1;
const SINK_KEYS: usize = OF_SINKS.len() + SINKS.len();
/// How many of the kinds the first release had.
const RELEASED_SOURCES: usize = 4;
const RELEASED_SINKS: usize = 2;

/// The values of a source's keys. One that is no map is its node.
pub(crate) fn source_entry(source: Value) -> Result<[Option<Value>; SOURCE_KEYS], Fault> {
    let mut keys = OF_SOURCES.into_iter().chain(SOURCES.map(|kind| kind.0));
    let keys = std::array::from_fn(|_| keys.next().unwrap_or(&["delimiter"]));
    match source.is_map() {
        true => source.record_since("a source", &keys, OF_SOURCES.len() + RELEASED_SOURCES),
        false => source.record_or_first("a source", &keys),
    }
}

/// The values of a sink's keys. One that is no map is its name and its node.
pub(crate) fn sink_entry(sink: Value) -> Result<[Option<Value>; SINK_KEYS], Fault> {
    let mut keys = OF_SINKS.into_iter().chain(SINKS.map(|kind| kind.0));
    let keys = std::array::from_fn(|_| keys.next().unwrap_or_default());
    match sink.is_map() {
        true => sink.record_since("a sink", &keys, OF_SINKS.len() + RELEASED_SINKS),
        false => Ok(std::array::from_fn(|at| (at < 2).then_some(sink))),
    }
}

pub(crate) fn source_spec(
    source: Value,
    [_, _, _, _, lateness, idle, kinds @ .., delimiter]: [Option<Value>; SOURCE_KEYS],
    schema: &[Column],
) -> Result<SourceSpec, Fault> {
    let kind = chosen(source, ("source", "its rows are generated"), &OF_SOURCES, &SOURCES, &kinds)?;
    let separator = |given: Value| delimiter_named(given.key()).map_err(|it| given.fault(it));
    Ok(SourceSpec {
        input: kind.map_or(Ok(Input::default()), |(read, settings)| read(settings, schema))?,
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
    let kind = chosen(sink, ("sink", "it prints"), &OF_SINKS, &SINKS, &kinds)?;
    let output = kind.map_or(Ok(Output::Print), |(read, settings)| read(settings, name))?;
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
    for key in keys.filter(|key| !key.is_among(common) && !["<<", "delimiter"].contains(&key.key()))
    {
        let problem = match kinds.iter().any(|kind| key.is_among(&[kind.0])) {
            true => "has no settings".to_owned(),
            false => format!("has no effect, and is none of the kinds {}", names()),
        };
        key.warn(format!(
            "the key {} {problem}; as a {what} without a kind, {otherwise}",
            quoted(key.key())
        ));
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
