//! The first release's flags, routes, JSON keys and metric names all still exist.
//!
//! `fixtures/release-b099d09.json` was recorded from that release. Its Rust exports are held by
//! `planner/library.rs`, and its stored files by `planner/stored.rs` and `catalog.rs`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::folder::{Folder, stdout};
use crate::server::Server;
use crate::{FORK, list};

fn promised(part: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("../fixtures/release-b099d09.json")).unwrap()[part]
        .take()
}

/// The path of every key, with the values of enums and the names of parameters.
fn paths(prefix: &str, value: &Value) -> BTreeSet<String> {
    let below: Vec<_> = match value {
        Value::Object(map) => {
            map.iter().flat_map(|(key, it)| paths(&format!("{prefix}.{key}"), it)).collect()
        }
        Value::Array(items) => items.iter().flat_map(|it| paths(prefix, it)).collect(),
        Value::String(text)
            if prefix.ends_with(".enum") || prefix.ends_with(".parameters.name") =>
        {
            vec![format!("{prefix}={text}")]
        }
        _ => Vec::new(),
    };
    below.into_iter().chain([prefix.to_owned()]).collect()
}

#[track_caller]
fn assert_kept(subject: &str, promised: &Value, present: &BTreeSet<String>) {
    let names = list(promised).iter().map(|name| name.as_str().unwrap());
    let lost: Vec<_> = names.filter(|name| !present.contains(*name)).collect();
    assert!(!list(promised).is_empty() && lost.is_empty(), "{subject} has lost {lost:?}");
}

fn words(text: &str) -> BTreeSet<String> {
    text.split(|it: char| !it.is_alphanumeric() && !"-_".contains(it)).map(str::to_owned).collect()
}

#[test]
fn every_flag_and_each_of_its_values_still_exists() {
    let part =
        if cfg!(feature = "runtime") { &["flags", "flags_with_runtime"][..] } else { &["flags"] };
    for commands in part.iter().map(|part| promised(part)) {
        for (command, flags) in commands.as_object().unwrap() {
            let help = stdout(&Folder::new().run(&format!("{command} --help"), 0));
            assert_kept(command, flags, &words(help.split("\nExamples:").next().unwrap()));
        }
    }
}

#[test]
fn every_key_that_a_command_prints_still_exists() {
    let folder = Folder::with(&[
        ("changes.jsonl", r#"{"op": "update-node", "id": "sink", "capacity": 100000}"#),
        ("rtt.csv", include_str!("../fixtures/rtt.csv")),
    ]);
    for run in list(&promised("keys")) {
        let (command, status) = (run["command"].as_str().unwrap(), run["status"].as_i64().unwrap());
        let output = folder.run(command, status as i32);
        if command.ends_with("--json") {
            assert_kept(
                command,
                &run["keys"],
                &paths("", &serde_json::from_slice(&output.stdout).unwrap()),
            );
        }
    }
}

#[test]
fn every_route_key_and_metric_of_the_api_still_exists() {
    let (_folder, server) = Server::on(FORK);
    let document = server.send("GET", "/openapi.json", "").json(200);
    assert_kept("the API", &promised("api"), &paths("", &document));
    assert_kept("/metrics", &promised("metrics"), &words(&server.send("GET", "/metrics", "").text));
}
