//! However `run` ends, it has the right status and leaves no worker behind.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{Run, diamond};
use crate::folder::Folder;

fn endless() -> Folder {
    let sources = "{node: [a, b], rate: 50, generate: {columns: {v: [4711]}}}";
    Folder::with(&[("scenario.yaml", &diamond(sources, "SELECT * FROM s INTO screen"))])
}

#[test]
fn an_interrupt_brings_the_summary() {
    let folder = endless();
    let run = Run::start(&folder, "");
    run.await_words("stdout", ",4711\n");
    run.process.signal("INT");
    let printed = run.end(Some(0)).stdout;
    assert!(printed.contains("Stopped after") && printed.contains("near → sink"), "{printed}");
}

#[test]
fn it_stops_when_its_time_is_up() {
    let printed = Run::start(&endless(), "--for 0.3").end(Some(0)).stdout;
    assert!(printed.contains("Stopped after"), "{printed}");
}

#[test]
fn no_worker_outlives_a_kill() {
    let folder = endless();
    let run = Run::start(&folder, "");
    run.await_words("stdout", ",4711\n");
    run.process.signal("KILL");
    run.end(None);
}

#[test]
fn it_ends_quietly_when_its_reader_leaves() {
    let folder = endless();
    let mut run = Run::printing_to(Stdio::piped(), &folder, "");
    let head = BufReader::new(run.process.0.stdout.take().unwrap()).lines().next();
    assert_eq!(head.unwrap().unwrap(), "ts,v");
    let said = run.end(Some(0)).stderr;
    assert!(!said.contains("error") && !said.contains("panic"), "{said}");
}

#[test]
fn a_missing_file_is_bad_input_and_leaves_the_old_results_alone() {
    let scenario = diamond("{node: [a, b], file: '{node}.csv'}", "SELECT * FROM s INTO file");
    let folder =
        Folder::with(&[("scenario.yaml", &scenario), ("a.csv", "1,2\n"), ("out.csv", "precious")]);
    let said = Run::start(&folder, "").end(Some(2)).stderr;
    assert!(said.contains("b.csv") && said.contains("No such file"), "{said}");
    assert_eq!(folder.read("out.csv"), "precious");
}

#[test]
fn a_query_without_a_placement_starts_nothing() {
    let scenario = diamond("{node: b}", "SELECT * FROM s WHERE v > 1 INTO file");
    let folder = Folder::with(&[("scenario.yaml", &scenario)]);
    let said = Run::start(&folder, "--pin filter=b").end(Some(1)).stderr;
    assert!(said.contains("slot") && !said.contains("workers"), "{said}");
    assert_eq!(folder.names(), ["scenario.yaml", "stdout"]);
}

#[test]
fn a_sink_may_not_write_over_the_source_of_another_node() {
    let scenario = diamond("{node: a, file: ./out.csv}", "SELECT * FROM s INTO file");
    let folder = Folder::with(&[("scenario.yaml", &scenario), ("out.csv", "1,2\n")]);
    let said = Run::start(&folder, "").end(Some(2)).stderr;
    assert!(said.contains("which is an input"), "{said}");
    assert_eq!(folder.read("out.csv"), "1,2\n");
}

#[test]
fn a_sink_may_write_the_file_of_a_stream_that_no_query_reads_and_the_summary_names_it() {
    let later = "streams: [{name: later, schema: [ts, v], sources: [{node: b, file: out.csv}]}, ";
    let scenario = diamond("{node: a, file: in.csv}", "SELECT * FROM s INTO file")
        .replace("streams: [", later);
    let files = [("scenario.yaml", &*scenario), ("in.csv", "1,2\n"), ("out.csv", "3,4\n")];
    let folder = Folder::with(&files);
    let printed = Run::start(&folder, "").end(Some(0)).stdout;
    assert!(printed.contains("1 row to out.csv"), "{printed}");
    assert!(folder.read("out.csv").lines().nth(1).unwrap().starts_with("1,2"));
}

#[test]
fn a_stream_without_sources_ends_at_once() {
    let scenario = diamond("", "SELECT COUNT(*) FROM s WINDOW TUMBLING(ts, SIZE 1 SEC) INTO file");
    let folder = Folder::with(&[("scenario.yaml", &scenario)]);
    assert_eq!(super::summary(&folder, "")["queries"][0]["results"]["rows"], 0);
}

#[test]
fn a_query_that_was_submitted_meanwhile_outlasts_the_stop_of_the_scenarios() {
    let scenario = diamond("{node: a, rate: 10}", "SELECT * FROM s INTO screen");
    let (folder, port) =
        (Folder::with(&[("scenario.yaml", &scenario)]), crate::servers::free_port());
    let run = Run::start(&folder, &format!("--listen 127.0.0.1:{port}"));
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let queries = format!("http://127.0.0.1:{port}/api/v1/queries");
    run.await_words("stdout", "ts");
    agent.post(&queries).send(r#"{"query": "SELECT v AS own FROM s INTO file"}"#).unwrap();
    agent.delete(format!("{queries}/1")).call().unwrap();
    run.await_words("out.csv", "own");
    std::thread::sleep(std::time::Duration::from_secs(1));
    agent.delete(format!("{queries}/2")).call().unwrap();
    let ended = run.end(Some(0));
    assert!(
        ended.stdout.contains("No query was left") && ended.stdout.contains("The query \"q2\""),
        "{}",
        ended.stdout
    );
}
