//! What a device or another engine's file gets wrong is used, warned of or refused.

use std::process::Command;

use super::{Ended, Run};
use crate::folder::{Folder, stdout};

fn one_stream(schema: &str, sink: &str, query: &str) -> String {
    format!(
        "nodes: [edge, sink]\nlinks: [{{from: edge, to: sink}}]\n\
         streams: [{{name: m, schema: [{schema}], sources: [{{node: edge, file: in}}]}}]\n\
         sinks: [{{name: out, node: sink, {sink}}}]\nquery: {query}\n"
    )
}

#[track_caller]
fn run(scenario: &str, rows: &str, status: i32) -> Ended {
    Run::start(&Folder::with(&[("scenario.yaml", scenario), ("in", rows)]), "").end(Some(status))
}

const PER_MINUTE: &str = "SELECT start, AVG(c) AS mean FROM m WINDOW TUMBLING(ts, SIZE 1 MIN)";

#[test]
fn a_time_of_the_wrong_kind_gets_its_remedy_and_the_remedy_works() {
    for (rows, status, remedy) in [
        ("ts,c\n1800000000,1\n1800000030,3\n1800000060,5\n", 0, "type: timestamp, unit: s"),
        (
            "ts,c\n1800000000000000000,1\n1800000030000000000,3\n1800000060000000000,5\n",
            0,
            "type: timestamp, unit: ns",
        ),
        (
            "ts;c\n2027-01-15T08:00:00;1\n2027-01-15T08:00:30;3\n2027-01-15T08:01:00;5\n",
            2,
            "type: timestamp",
        ),
    ] {
        let said = run(&one_stream("ts, c", "", PER_MINUTE), rows, status).stderr;
        assert!(
            said.contains(remedy)
                && said.contains("every row of \"m\" on \"edge\"") == (status == 2),
            "{said}"
        );
        let mended =
            run(&one_stream(&format!("{{name: ts, {remedy}}}, c"), "", PER_MINUTE), rows, 0);
        assert!(
            mended
                .stdout
                .starts_with("start,mean\n2027-01-15T08:00:00Z,2.0\n2027-01-15T08:01:00Z,5.0\n"),
            "{}",
            mended.stdout
        );
        assert!(!mended.stderr.contains("warning"), "{}", mended.stderr);
    }
}

#[test]
fn an_inferred_schema_runs_as_it_is_pasted() {
    let rows = "{\"Time\":\"2027-01-15T08:00:00\",\"ENERGY\":{\"Power\":5}}\n";
    let said = run(
        &one_stream("{name: power, type: int64, nullable: true}", "", "SELECT * FROM m"),
        rows,
        0,
    )
    .stderr;
    assert!(said.contains("the rows have ENERGY.Power"), "{said}");
    let schema = stdout(&Folder::with(&[("in", rows)]).run("infer in", 0)).replace('\n', "\n    ");
    let scenario = format!(
        "nodes: [sink]\nlinks: []\nquery: SELECT * FROM m\nstreams:\n  - name: m\n    sources: [{{node: sink, file: in}}]\n    {schema}"
    );
    assert!(run(&scenario, rows, 0).stdout.starts_with("Time,Power\n2027-01-15T08:00:00Z,5\n"));
}

#[test]
fn a_named_pipe_takes_the_results() {
    let folder = Folder::with(&[
        ("scenario.yaml", &one_stream("c", "file: pipe", "SELECT * FROM m")),
        ("in", "1\n2\n"),
    ]);
    assert!(Command::new("mkfifo").arg(folder.path().join("pipe")).status().unwrap().success());
    let (run, pipe) = (Run::start(&folder, ""), folder.path().join("pipe"));
    let reader = std::thread::spawn(|| std::fs::read_to_string(pipe).unwrap());
    run.end(Some(0));
    assert_eq!(reader.join().unwrap(), "c\n1\n2\n");
}

#[test]
fn nebulastreams_settings_are_used_or_warned_of() {
    let scenario = "
query: SELECT * FROM valve WHERE flow > 1 INTO log
sink: {name: log, type: File, config: {inputFormat: CSV, filePath: log.csv, append: true}}
logicalSources: [{name: valve, schema: [{name: id, dataType: UINT8}, {name: flow, dataType: FLOAT32}]}]
physicalSources:
  - logicalSource: valve
    parserConfig: {type: CSV, fieldDelimiter: '~', tupleDelimiter: \"\\n\"}
    sourceConfig: {type: File, filePath: in, flushIntervalMS: 5}
";
    let folder = Folder::with(&[
        ("scenario.yaml", scenario),
        ("in", "1~0.5\n2~1.5\n"),
        ("log.csv", "id,flow\n9,9.0\n"),
    ]);
    let said = Run::start(&folder, "").end(Some(0)).stderr;
    assert_eq!(folder.read("log.csv"), "id,flow\n9,9.0\n2,1.5\n");
    assert!(
        said.matches("warning").count() == 1 && said.contains("\"flushIntervalMS\" has no effect"),
        "{said}"
    );
}

#[test]
fn what_a_reader_of_the_results_would_mistake_is_warned_of() {
    let schema = "{name: ts, type: timestamp, format: '%d.%m.%Y'}, {name: c, type: float64}";
    let query = "SELECT ts AT TIME ZONE 'Europe/Paris' AS local, c AS twin, c + 1 AS twin FROM m";
    let told = run(&one_stream(schema, "file: o.jsonl", query), "ts,c\n01.07.26,1\n", 0).stderr;
    for words in ["\"local\" is a local time", "called \"twin\" in JSON", "two digits is %y"] {
        assert!(told.contains(words), "{told}");
    }
}
