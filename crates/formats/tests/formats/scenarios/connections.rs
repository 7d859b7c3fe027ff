//! What sources read and sinks write.

use tributary_connectors::{
    Endpoint, FileInput, FileOutput, Generate, Input, Mqtt, Output, Pattern, RowFormat, SinkSpec,
    SourceSpec, Tcp,
};
use tributary_formats::Connections;

use super::*;

pub(crate) const PLANT: &str = r#"
nodes: [{id: a, tier: sensor}, {id: "../+", tier: sensor}, {id: "..", tier: sensor}, hub]
links: [{from: a, to: hub}]
streams:
  - name: Air
    schema: [ts, {name: Zone, type: varsized}, level]
    sources:
      - {tier: sensor, file: "in/{node}/air.csv", lateness_ms: 500}
      - {node: a, tcp: {address: "[::1]:9000", format: jsonl, reconnect: true}, idle_ms: 1e3}
      - {node: [a, "../+"], mqtt: "mqtt://broker.test/plant/{node}/#"}
      - node: hub
        generate:
          rows: 1_000
          paced: false
          seed: 18446744073709551615
          start_ms: 0
          columns: {ts: time, zone: [north, 007, null], level: {min: 1, max: 5}}
      - {node: hub, generate: 1}
      - {node: hub, generate: true}
sinks:
  - {name: Log, node: hub, file: "{node}.NDJSON"}
  - {name: sheet, node: hub, file: {path: out.json, format: csv}, missing_column: true}
  - {name: alerts, node: hub, mqtt: {address: "broker.test:1884", topic: alerts}}
"#;

/// The settings of every source and every sink.
pub(crate) fn all(file: &ScenarioFile) -> (Vec<(u32, SourceSpec)>, Vec<SinkSpec>) {
    let (Scenario { streams, sinks, topology, .. }, mut sources) = (scenario(file), Vec::new());
    for stream in streams {
        for (at, source) in stream.sources.iter().enumerate() {
            let before = stream.sources[..at].iter().filter(|it| it.node == source.node).count();
            sources.push(of(file).source(&stream.name, topology.id(source.node), before as u32));
        }
    }
    (sources, sinks.iter().map(|sink| of(file).sink(&sink.name)).collect())
}

fn of(file: &ScenarioFile) -> &Connections {
    &Contents::of(file).connections
}

fn inputs(file: &ScenarioFile) -> Vec<Input> {
    all(file).0.into_iter().map(|it| it.1.input).collect()
}

fn file(path: &str, format: Option<RowFormat>) -> Input {
    Input::File(FileInput { path: path.into(), format, is_paced: false })
}

fn mqtt(address: &str, topic: &str) -> Mqtt {
    Mqtt { address: address.into(), topic: topic.into(), ..Mqtt::default() }
}

fn written_to(path: &str, format: RowFormat) -> Output {
    Output::File(FileOutput { path: path.into(), format, append: false })
}

#[test]
fn every_kind_of_source_and_sink_is_read() {
    let (plant, format) = (read(PLANT), Some(RowFormat::JsonLines));
    let columns = vec![
        ("ts".into(), Pattern::Time),
        ("Zone".into(), Pattern::OneOf(vec!["north".into(), "007".into(), String::new()])),
        ("level".into(), Pattern::Between(1.0, 5.0)),
    ];
    let (rows, start_ms) = (Some(1000), Some(0));
    assert_eq!(
        inputs(&plant),
        [
            file("in/a/air.csv", None),
            file("in/..%2F%2B/air.csv", None),
            file("in/%2E%2E/air.csv", None),
            Input::Tcp(Tcp { address: "[::1]:9000".into(), format, reconnect: true }),
            Input::Mqtt(mqtt("broker.test:1883", "plant/a/#")),
            Input::Mqtt(mqtt("broker.test:1883", "plant/..%2F%2B/#")),
            Input::Generate(Generate { rows, is_paced: false, seed: u64::MAX, start_ms, columns }),
            Input::Generate(Generate { rows: Some(1), ..Generate::default() }),
            Input::default(),
        ]
    );
    let (sources, sinks) = all(&plant);
    assert!(sources.iter().map(|it| it.0).eq(0..9));
    assert_eq!((sources[2].1.lateness_ms, sources[3].1.idle_ms), (Some(500), Some(1000)));
    assert_eq!(sinks[0].output, written_to("hub.NDJSON", RowFormat::JsonLines));
    assert_eq!(sinks[1].output, written_to("out.json", RowFormat::Csv));
    assert_eq!(sinks[2].output, Output::Mqtt(mqtt("broker.test:1884", "alerts")));
    assert!(sinks[1].missing_column && !sinks[0].missing_column);

    assert_eq!(of(&plant).source("AIR", "new", 0), (9, SourceSpec::default()));
    assert_eq!(of(&plant).source("air", "a", 3).1, SourceSpec::default());
    assert_eq!(of(&plant).sink("new"), SinkSpec::default());
    let endpoints: Vec<_> = of(&plant).endpoints().collect();
    assert!(endpoints.len() == 8 && endpoints.contains(&Endpoint::File("in/a/air.csv".into())));
}

#[test]
fn a_file_of_streams_replaces_only_the_settings_of_what_it_has() {
    let streams = "streams: [{name: air, schema: [ts], sources: [{node: a, file: new.csv}]}]";
    let side = SideFiles::new().streams("streams", streams.into());
    let plant = read_with(PLANT, side, &TableOptions::new()).unwrap();
    assert_eq!(inputs(&plant), [file("new.csv", None)]);
    assert_eq!(all(&plant).1, all(&read(PLANT)).1);
}

#[test]
fn bad_settings_are_refused_with_their_cause() {
    for (old, new, words) in [
        ("lateness_ms: 500", "generate: 5", "only one of"),
        ("lateness_ms: 500", "latenes_ms: 5", "did you mean \"lateness_ms\""),
        ("lateness_ms: 500", "lateness_ms: -1", "a whole number from 0"),
        ("[::1]:9000", "meter.test", "HOST:PORT"),
        ("[::1]:9000", "meter.test:70000", "HOST:PORT"),
        ("format: jsonl", "format: xml", "csv or jsonl"),
        ("mqtt://broker", "mqtt://me:secret@broker", "{secret: NAME}"),
        ("mqtt://broker", "ws://broker", "mqtt://"),
        ("/plant/{node}/#", "", "needs one topic"),
        ("/plant/{node}/#", "/#/a", "the whole last one"),
        ("topic: alerts", "topic: a/+", "no wildcards"),
        ("zone: [", "zonne: [", "did you mean \"Zone\""),
        ("ts: time", "ts: clock", "time, sequence, source"),
        ("[north, 007, null]", "[]", "one or more values"),
        ("max: 5", "max: 0", "max is a number from 1"),
        ("generate: true", "generate: false", "true, a number of rows, or a map"),
    ] {
        assert_refused(&PLANT.replace(old, new), words);
    }
}

#[test]
fn nebulastreams_types_are_mapped_and_only_a_run_hears_of_the_others() {
    let topology = read(
        "logical: [{name: s, schema: [id]}]
physical:
  - {logical: s, type: File, sourceConfig: {filePath: in.txt}, parser_config: {type: JSON}}
  - {logical: s, type: TCP, source_config: {socket_host: meter.test, socket_port: 9000}}
  - {logical: s, type: MQTT, source_config: {serverURI: 'tcp://broker.test', topic: t}}
  - logical: s
    type: Generator
    source_config:
      {stop_generator_when_sequence_finishes: ONE, generator_schema: SEQUENCE UINT64 0 100 1}
  - {logical: s, type: Kafka}
sinks: [{name: a, type: File, config: {file_path: out, output_format: JSON}}, {name: b, type: Void}]",
    );
    let columns = vec![("id".into(), Pattern::Sequence)];
    assert_eq!(
        inputs(&topology),
        [
            file("in.txt", Some(RowFormat::JsonLines)),
            Input::Tcp(Tcp { address: "meter.test:9000".into(), format: None, reconnect: false }),
            Input::Mqtt(mqtt("broker.test:1883", "t")),
            Input::Generate(Generate { rows: Some(100), columns, ..Generate::default() }),
            Input::default(),
        ]
    );
    assert_eq!(of(&topology).sink("a").output, written_to("out", RowFormat::JsonLines));
    assert_eq!(of(&topology).endpoints().count(), 4);
    assert_eq!(
        of(&topology).warnings(),
        [
            "a source of \"s\": Tributary has no type \"Kafka\", only File, TCP, MQTT or Generator, so its rows are generated",
            "the sink \"b\": Tributary has no type \"Void\", only File, MQTT or Print, so it prints"
        ]
    );
    assert!(topology.table().warnings().is_empty());
}

#[test]
fn a_port_that_one_node_reads_twice_gets_a_warning() {
    let with = |sources: &str| {
        read(&format!(
            "nodes: [a, b]\nlinks: []\nstreams: [{{name: s, schema: [ts], sources: [{sources}]}}]"
        ))
    };
    let apart = with("{node: [a, b], udp: 9000}, {node: a, udp: {listen: 9001, format: csv}}");
    assert_eq!(of(&apart).warnings(), [""; 0]);
    assert!(of(&apart).endpoints().any(|it| it == Endpoint::Address("127.0.0.1:9001".into())));
    let twice = with("{node: a, udp: 9000}, {node: a, http: 9000}, {node: [b, a], udp: 9000}");
    assert_eq!(
        of(&twice).warnings(),
        [r#""s" has the same source twice on "a", so each row counts twice"#]
    );
}
