//! What format 2 adds: times, paths, tables, logins and more kinds of source and sink.

use tributary_connectors::{Endpoint, Input, Meta, Output, SslMode};
use tributary_formats::ScenarioText;
use tributary_text::document::Syntax;

use super::connections::all;
use super::*;

const STORED: &str = include_str!("../../../../tributary/tests/fixtures/scenario-format-2.yaml");

fn with_table(text: &str) -> Result<ScenarioFile, ReadError> {
    let side = SideFiles::new().loader(|path| Ok((path.into(), "device,most\na,1\n".into())));
    read_with(text, side, &TableOptions::new())
}

fn written(file: &ScenarioFile, syntax: Syntax) -> String {
    let mut text = Vec::new();
    ScenarioText::derived(scenario(file), Contents::of(file)).write(syntax, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn the_stored_sample_keeps_its_meaning_and_is_written_as_format_2() {
    let file = with_table(STORED).unwrap();
    let (sources, sinks) = all(&file);
    let columns: Vec<_> = sources[2].1.columns.iter().map(|it| &it.1).collect();
    assert_eq!((columns[1].unit.as_deref(), columns[4].meta), (Some("s"), Some(Meta::Level(1))));
    assert!(
        matches!(&sources[0].1.input, Input::Mqtt(it) if it.is_tls && it.access.password == Some("site_a".into()))
    );
    assert!(
        matches!(&sinks[0].output, Output::Postgres(it) if it.ssl_mode == SslMode::Require && it.table == "hourly")
    );
    assert_eq!(
        (sources[1].1.delimiter, &*scenario(&file).tables[0].text),
        (Some(b':'), "device,most\na,1\n")
    );
    assert!(file.table().warnings().is_empty());
    for syntax in [Syntax::Yaml, Syntax::Json] {
        let text = written(&file, syntax);
        let back = with_table(&text).unwrap();
        assert!(text.lines().next().unwrap().contains(": 2"), "{text}");
        assert_eq!((scenario(&back), all(&back)), (scenario(&file), all(&file)));
    }
}

#[test]
fn only_what_the_first_release_would_misread_makes_format_2() {
    let plain = "nodes: [a]\nlinks: []\nstreams: [{name: s, schema: [{name: v, type: int8}], sources: [{node: a, mqtt: h/t}]}]\nsinks: [{node: a, file: o}]";
    assert!(written(&read(plain), Syntax::Yaml).starts_with("format: 1\n"));
    for (old, new) in [
        ("int8", "timestamp"),
        ("int8", "int8, path: w"),
        ("h/t", "mqtts://h/t"),
        ("file: o", "prometheus: 9"),
    ] {
        assert!(
            written(&read(&plain.replace(old, new)), Syntax::Yaml).starts_with("format: 2\n"),
            "{new}"
        );
    }
}

#[test]
fn every_address_listener_and_certificate_is_an_endpoint() {
    let file = with_table(STORED).unwrap();
    let name = |(Endpoint::File(it) | Endpoint::Address(it))| it;
    let mut names: Vec<_> = Contents::of(&file).connections.endpoints().map(name).collect();
    names.sort();
    let wanted = "127.0.0.1:8090 127.0.0.1:9464 broker.test:8883 ca.pem db.test:5432 influx.test:443 log.csv own.key own.pem roof.csv.gz";
    assert_eq!(names.join(" "), wanted);
}

#[test]
fn bad_settings_are_refused_and_no_message_repeats_a_password() {
    for (old, new, words) in [
        ("{secret: db}", "hunter2", "write password: {secret: NAME}"),
        ("{secret: db}", "{secret: ../hunter2}", "letters, digits"),
        ("//db.test", "//me:hunter2@db.test", "holds no password"),
        ("sslmode=require", "password=hunter2", "holds no password"),
        ("db=iot", "db=iot&p=hunter2", "holds no password"),
        ("mqtts://broker", "mqtts://me:hunter2@broker", "holds no password"),
        ("mqtts://broker", "mqtts://me:hunter2/x@broker", "holds no password"),
        ("sslmode=require", "application_name=x", "takes only sslmode"),
        ("mqtts://", "mqtt://", "mqtts://"),
        (", key: own.key", "", "both cert and key"),
        ("format: influx", "format: csv", "json or influx"),
        ("unit: s", "unit: days", "s, ms, us or ns"),
        ("Europe/Berlin", "Europe/Berln", "Europe/Berlin"),
        ("%d.%m.%Y", "%d.%m.", "a year, a month and a day"),
        ("%d.%m.%Y %H:%M", "dd.MM.yyyy", "strftime"),
        ("rxInfo[0]", "rxInfo[*]", "a path leads to one value"),
        ("\"topic[1]\"", "subject", "node or received"),
        ("name: limits", "name: Uplinks", "already is a stream"),
    ] {
        let error = with_table(&STORED.replace(old, new)).unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn what_the_first_release_opened_still_opens_with_a_remedy() {
    let text = "nodes: [a]\nlinks: []\nsinks: [{node: a, kafka: k}]\nstreams:\n  - name: s\n    sources: [{node: a, modbus: m}]\n    \
                schema: [{name: c, type: float32, unit: celsius}, {name: d, type: int8, units: m}]";
    let file = read(text);
    for words in [
        "\"postgres\", \"http\", \"prometheus\"; as a sink without a kind, it prints",
        "its rows are generated",
        "type: timestamp",
        "did you mean \"unit\"",
    ] {
        assert_said(file.table().warnings(), words);
    }
    assert_eq!(file.table().warnings().len(), 4);
}

#[test]
fn what_the_first_release_passed_over_does_not_keep_its_scenarios_from_opening() {
    let plain = "nodes: [a]\nlinks: []\nstreams: [{name: s, schema: [{name: v, type: int8}], sources: [{node: a, mqtt: {address: h, topic: t}}]}]\nsinks: [{node: a}]";
    for (old, new) in [
        ("topic: t", "topic: t, user: u, password: hunter2"),
        ("int8", "int8, meta: {owner: me}"),
        ("{node: a, mqtt", "{node: a, http: 'http://h', mqtt"),
        ("[{node: a}]", "[{node: a, postgres: {host: h}}]"),
        ("links: []", "links: []\ntables: [foo]"),
    ] {
        let (text, options) = (plain.replace(old, new), TableOptions::new());
        assert!(read_with(&text, SideFiles::new(), &options).is_err(), "{new}");
        let stored = read_with(&text, SideFiles::new().stored(true), &options).unwrap();
        for file in [stored, read(&format!("format: 1\n{text}"))] {
            assert_eq!(all(&file), all(&read(plain)), "{new}");
            assert!(file.table().warnings().join(" ").contains("write format: 2"), "{new}");
        }
    }
}
