//! The commands, where there are queries.

mod check;
mod compare;
mod data;
mod outside;
mod parts;
mod pictures;
mod place;
mod repair;
mod sketches;

use std::process::Output;

use serde_json::Value;

use crate::folder::{Folder, stderr};

/// Two sensors reach the cloud through `near`, or more slowly through `far`. Neither has a slot.
const DIAMOND: &str = "
nodes:
  - {id: a, slots: 0, tier: sensor}
  - {id: b, slots: 0, tier: sensor}
  - {id: near, slots: 4, tier: fog}
  - {id: far, slots: 4, tier: fog}
  - {id: cloud, slots: 4, tier: cloud}
links:
  - {from: a, to: near, latency_ms: 1, bandwidth_mbps: 1}
  - {from: b, to: near, latency_ms: 2, bandwidth_mbps: 1}
  - {from: a, to: far, latency_ms: 5, bandwidth_mbps: 9}
  - {from: b, to: far, latency_ms: 5, bandwidth_mbps: 9}
  - {from: near, to: cloud, latency_ms: 10, bandwidth_mbps: 1}
  - {from: far, to: cloud, latency_ms: 10, bandwidth_mbps: 9}
streams:
  - name: heat
    schema: [{name: ts, type: uint64}, {name: degrees, type: float64}]
    sources: [{node: a, rate: 100}, {node: b, rate: 100}]
sinks: [{name: alerts, node: cloud}]
query: SELECT * FROM heat WHERE degrees > 90 INTO alerts
";
const WINDOW: &str = "SELECT AVG(degrees) AS mean FROM heat WINDOW TUMBLING(ts, SIZE 1 SEC)";

fn diamond() -> Folder {
    Folder::with(&[("net.yaml", DIAMOND), ("window.sql", WINDOW)])
}

fn example(name: &str) -> Folder {
    let path = format!("{}/../../examples/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
    Folder::with(&[("net.yaml", &std::fs::read_to_string(path).unwrap())])
}

impl Folder {
    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path().join(name), text).unwrap();
    }

    /// As `run`, with a `--query` that may hold spaces.
    fn query(&self, arguments: &str, sql: &str, status: i32) -> Output {
        let output = self.command(arguments).args(["--query", sql]).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {sql}: {}", stderr(&output));
        output
    }

    fn plan(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Insists on a status and on some words on standard error.
    pub(crate) fn complains(&self, arguments: &str, status: i32, words: &str) {
        let said = stderr(&self.run(arguments, status));
        assert!(said.contains(words), "{arguments}: {said}");
    }
}

/// The nodes of a plan's operators of one kind, in order.
fn hosts<'a>(plan: &'a Value, kind: &str) -> Vec<&'a str> {
    let operators = plan["operators"].as_array().unwrap().iter().filter(|it| it["kind"] == kind);
    let mut hosts: Vec<&str> = operators.map(|it| it["node"].as_str().unwrap()).collect();
    hosts.sort_unstable();
    hosts
}

/// Each source's route in the output of `place --explain --json`, as in `a near cloud`.
fn routes(summary: &Value) -> Vec<String> {
    let route = |source: &Value| {
        let nodes = source["why"]["nodes"].as_array().unwrap().iter();
        nodes.map(|id| id.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    let routes = summary["explanation"]["routes"].as_array().unwrap().iter();
    routes.filter(|source| source["why"]["copy"] == 0).map(route).collect()
}
