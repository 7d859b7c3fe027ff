//! The keys `file`, `tcp` and `mqtt`, and the choice among them.

use tributary_model::query::Column;
use tributary_protocol::{
    FileInput, FileOutput, Input, Mqtt, Output, RowFormat, SinkSpec, SourceSpec, Tcp,
};

use super::{address, broker, check_topic, generate, sink_on_node};
use crate::document::{Keys, Value, plain_key};
use crate::error::Fault;

const FILE_IN: Keys<3> = [&["path"], &["format"], &["paced"]];
const FILE_OUT: Keys<2> = [&["path"], &["format"]];
const TCP: Keys<3> = [&["address"], &["format"], &["reconnect"]];
const MQTT: Keys<3> = [&["address", "broker"], &["topic"], &["format"]];

/// From a source's `file`, `generate`, `tcp`, `mqtt`, `lateness_ms` and `idle_ms`.
pub(crate) fn source_spec(
    source: Value,
    [file, generate, tcp, mqtt, lateness, idle]: [Option<Value>; 6],
    schema: &[Column],
) -> Result<SourceSpec, Fault> {
    let input = match (file, generate, tcp, mqtt) {
        (None, None, None, None) => Input::default(),
        (Some(file), None, None, None) => Input::File(file_input(file)?),
        (None, Some(settings), None, None) => Input::Generate(generate::read(settings, schema)?),
        (None, None, Some(server), None) => Input::Tcp(tcp_input(server)?),
        (None, None, None, Some(topic)) => Input::Mqtt(mqtt_topic(topic, true)?),
        _ => {
            let problem = "a source has only one of \"file\", \"generate\", \"tcp\" and \"mqtt\"";
            return Err(source.fault(problem));
        }
    };
    Ok(SourceSpec {
        input,
        lateness_ms: lateness.map(|it| it.whole("lateness_ms")).transpose()?,
        idle_ms: idle.map(|it| it.whole("idle_ms")).transpose()?,
    })
}

/// From a sink's `file`, `mqtt` and `missing_column`.
pub(crate) fn sink_spec(
    sink: Value,
    [file, mqtt, missing_column]: [Option<Value>; 3],
    node: &str,
) -> Result<SinkSpec, Fault> {
    let output = match (file, mqtt) {
        (None, None) => Output::Print,
        (Some(file), None) => {
            let [path, format] = file.record_or_first("a sink's file", &FILE_OUT)?;
            let path = path_of(file, path)?;
            let format = row_format(format)?.unwrap_or_else(|| format_of_path(&path));
            Output::File(FileOutput { path, format })
        }
        (None, Some(topic)) => Output::Mqtt(mqtt_topic(topic, false)?),
        _ => return Err(sink.fault("a sink has only one of \"file\" and \"mqtt\"")),
    };
    let missing_column = missing_column.map_or(Ok(false), |it| it.flag("missing_column"))?;
    Ok(sink_on_node(SinkSpec { output, missing_column }, node))
}

pub(crate) fn format_named(name: &str) -> Option<RowFormat> {
    match &*plain_key(name) {
        "csv" => Some(RowFormat::Csv),
        "jsonl" | "ndjson" | "json" | "jsonlines" => Some(RowFormat::JsonLines),
        _ => None,
    }
}

pub(crate) fn format_of_path(path: &str) -> RowFormat {
    path.rsplit_once('.').and_then(|it| format_named(it.1)).unwrap_or(RowFormat::Csv)
}

fn row_format(name: Option<Value>) -> Result<Option<RowFormat>, Fault> {
    let read = |name: Value| {
        name.scalar().and_then(format_named).ok_or_else(|| name.mismatch("format", "csv or jsonl"))
    };
    name.map(read).transpose()
}

fn path_of(file: Value, path: Option<Value>) -> Result<String, Fault> {
    Ok(file.needs(path, "a file", "path")?.text("a path")?.to_owned())
}

fn file_input(file: Value) -> Result<FileInput, Fault> {
    let [path, format, paced] = file.record_or_first("a source's file", &FILE_IN)?;
    Ok(FileInput {
        path: path_of(file, path)?,
        format: row_format(format)?,
        is_paced: paced.map_or(Ok(false), |it| it.flag("paced"))?,
    })
}

fn tcp_input(tcp: Value) -> Result<Tcp, Fault> {
    let [server, format, reconnect] = tcp.record_or_first("tcp", &TCP)?;
    let server = tcp.needs(server, "tcp", "address")?;
    let text = server.text("an address")?;
    Ok(Tcp {
        address: address(text.strip_prefix("tcp://").unwrap_or(text), None)
            .map_err(|problem| server.fault(problem))?,
        format: row_format(format)?,
        reconnect: reconnect.map_or(Ok(false), |it| it.flag("reconnect"))?,
    })
}

fn mqtt_topic(mqtt: Value, is_read: bool) -> Result<Mqtt, Fault> {
    let [server, topic, format] = mqtt.record_or_first("mqtt", &MQTT)?;
    let server = mqtt.needs(server, "mqtt", "address")?;
    let (address, in_url) = broker(server.text("an address")?).map_err(|it| server.fault(it))?;
    let (place, topic) = match (topic, in_url) {
        (Some(topic), None) => (topic, topic.text("a topic")?),
        (None, Some(topic)) => (server, topic),
        _ => {
            let ways = "as in mqtt://HOST:PORT/TOPIC or {address: HOST:PORT, topic: TOPIC}";
            return Err(mqtt.fault(format!("mqtt needs one topic, {ways}")));
        }
    };
    check_topic(topic, is_read).map_err(|problem| place.fault(problem))?;
    Ok(Mqtt { address, topic: topic.to_owned(), format: row_format(format)? })
}
