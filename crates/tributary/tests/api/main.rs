//! The coordinator, as the real binary on loopback.

mod access;
mod backups;
mod catalog;
mod commands;
mod editing;
mod errors;

#[path = "../folder/mod.rs"]
mod folder;
#[path = "../../src/bin/tributary/commands/bench/runtime/layers.rs"]
mod layers;
mod operation;
#[path = "../../src/bin/tributary/commands/bench/runtime/overlapping.rs"]
mod overlapping;
mod planning;
mod release;
mod repairs;
mod requirements;
mod reservations;
mod server;
#[path = "../../../connectors/tests/connectors/servers.rs"]
mod servers;
mod sharing;
mod workers;

/// Two ways from a meter to the cloud, with one slot on each.
const FORK: &str = "
nodes: [{id: meter, slots: 0}, {id: near, slots: 1}, {id: far, slots: 1}, {id: cloud, slots: 0}]
links:
  - {from: meter, to: near, latency_ms: 1}
  - {from: meter, to: far, latency_ms: 4}
  - {from: near, to: cloud, latency_ms: 10}
  - {from: far, to: cloud, latency_ms: 10}
streams: [{name: power, schema: [{name: watts, type: uint32}], sources: [{node: meter, rate: 5}]}]
sinks: [{name: alerts, node: cloud}]
";

/// A request for a query of one slot on [`FORK`].
fn filter(name: &str) -> serde_json::Value {
    let query = "SELECT * FROM power WHERE watts > 900";
    serde_json::json!({"query": query, "strategy": "low-latency", "name": name})
}

fn list(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}
