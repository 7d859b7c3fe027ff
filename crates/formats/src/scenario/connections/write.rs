//! Writes the settings of sources and sinks so that they read back equal.

use tributary_protocol::{Generate, Input, Mqtt, Output, Pattern, RowFormat, SinkSpec, SourceSpec};

use crate::document::FlowMap;

pub(crate) fn push_source(map: &mut FlowMap, spec: &SourceSpec) {
    match &spec.input {
        Input::File(file) => map.map("file", |map| {
            map.text("path", &file.path);
            push_format(map, file.format);
            push_flag(map, "paced", file.is_paced);
        }),
        Input::Generate(generate) if *generate == Generate::default() => {}
        Input::Generate(generate) => map.map("generate", |map| push_generator(map, generate)),
        Input::Tcp(tcp) => map.map("tcp", |map| {
            map.text("address", &tcp.address);
            push_format(map, tcp.format);
            push_flag(map, "reconnect", tcp.reconnect);
        }),
        Input::Mqtt(mqtt) => push_mqtt(map, mqtt),
    }
    push_whole(map, "lateness_ms", spec.lateness_ms);
    push_whole(map, "idle_ms", spec.idle_ms);
}

pub(crate) fn push_sink(map: &mut FlowMap, spec: &SinkSpec) {
    match &spec.output {
        Output::Print => {}
        Output::File(file) => map.map("file", |map| {
            map.text("path", &file.path);
            push_format(map, Some(file.format));
        }),
        Output::Mqtt(mqtt) => push_mqtt(map, mqtt),
    }
    push_flag(map, "missing_column", spec.missing_column);
}

fn push_mqtt(map: &mut FlowMap, mqtt: &Mqtt) {
    map.map("mqtt", |map| {
        map.text("address", &mqtt.address);
        map.text("topic", &mqtt.topic);
        push_format(map, mqtt.format);
    });
}

fn push_generator(map: &mut FlowMap, generate: &Generate) {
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

fn push_format(map: &mut FlowMap, format: Option<RowFormat>) {
    if let Some(format) = format {
        map.text("format", if format == RowFormat::Csv { "csv" } else { "jsonl" });
    }
}

fn push_flag(map: &mut FlowMap, key: &str, is_set: bool) {
    if is_set {
        map.key(key).push_str("true");
    }
}

fn push_whole(map: &mut FlowMap, key: &str, number: Option<u64>) {
    if let Some(number) = number {
        map.key(key).push_str(itoa::Buffer::new().format(number));
    }
}
