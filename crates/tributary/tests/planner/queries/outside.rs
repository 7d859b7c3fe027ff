//! The placements that NebulaStream's own tests and the Governor paper expect.

use serde_json::json;

use super::{hosts, routes};
use crate::folder::{Folder, stderr};

const ALL: &str = "SELECT * FROM one";
const FILTER: &str = "SELECT * FROM one WHERE value > 1";
const JOIN: &str =
    "SELECT * FROM one INNER JOIN two ON value = value2 WINDOW TUMBLING(ts, ts2, SIZE 1 SEC)";

/// The sink is on the last node. A link has its latency and its bandwidth.
fn case(
    nodes: &[(&str, u32)],
    links: &[(&str, &str, u32, u32)],
    hosts: &[&[&str]],
    sql: &str,
) -> Folder {
    let node = |&(id, slots)| json!({"id": id, "slots": slots});
    let link = |&(from, to, ms, mbps)| json!({"from": from, "to": to, "latency_ms": ms, "bandwidth_mbps": mbps});
    let stream = |(hosts, (name, mark)): (&&[&str], (&str, &str))| {
        let schema =
            ["ts", "value"].map(|it| json!({"name": format!("{it}{mark}"), "type": "uint64"}));
        let sources: Vec<_> = hosts.iter().map(|node| json!({"node": node, "rate": 10})).collect();
        json!({"name": name, "schema": schema, "sources": sources})
    };
    let scenario = json!({
        "nodes": nodes.iter().map(node).collect::<Vec<_>>(),
        "links": links.iter().map(link).collect::<Vec<_>>(),
        "streams": hosts.iter().zip([("one", ""), ("two", "2")]).map(stream).collect::<Vec<_>>(),
        "sinks": [{"name": "out", "node": nodes[nodes.len() - 1].0}],
        "query": sql,
    });
    Folder::with(&[("net.json", &scenario.to_string())])
}

fn placed(folder: &Folder, strategy: &str, kind: &str) -> String {
    folder.run(&format!("place net.json --strategy {strategy} --out plan.json"), 0);
    hosts(&folder.plan("plan.json"), kind).join(" ")
}

fn strategies() -> impl Iterator<Item = &'static str> {
    tributary_engine::policies::built_in()
        .policies()
        .iter()
        .map(|policy| policy.name())
        .chain(["optimal"])
}

#[test]
fn bottom_up_filters_at_the_sources_and_top_down_at_the_sink() {
    let links = [("a", "c", 1, 9), ("b", "c", 1, 9)];
    let folder = case(&[("a", 3), ("b", 3), ("c", 3)], &links, &[&["a", "b"]], FILTER);
    assert_eq!(placed(&folder, "bottom-up", "filter"), "a b");
    assert!(placed(&folder, "top-down", "filter").split(' ').all(|node| node == "c"));
}

#[test]
fn bottom_up_takes_the_first_node_with_a_slot() {
    let links = [("a", "b", 1, 9), ("b", "c", 1, 9)];
    let folder = case(&[("a", 0), ("b", 1), ("c", 0)], &links, &[&["a"]], FILTER);
    assert_eq!(placed(&folder, "bottom-up", "filter"), "b");

    let links = [("a", "m", 1, 9), ("b", "m", 1, 9), ("m", "c", 1, 9)];
    let folder = case(&[("a", 0), ("b", 0), ("m", 5), ("c", 0)], &links, &[&["a"], &["b"]], JOIN);
    assert_eq!(placed(&folder, "bottom-up", "join"), "m");
}

#[test]
fn forwarding_takes_no_slot() {
    let links = [("a", "b", 1, 9), ("b", "c", 1, 9), ("c", "d", 1, 9)];
    let folder = case(&[("a", 0), ("b", 0), ("c", 0), ("d", 0)], &links, &[&["a"]], ALL);
    strategies().for_each(|name| assert_eq!(placed(&folder, name, "forward"), "b c", "{name}"));
}

#[test]
fn a_refusal_names_the_slots_or_the_source_without_a_route() {
    let no_slot = case(&[("a", 0), ("c", 0)], &[("a", "c", 1, 9)], &[&["a"]], FILTER);
    let no_route = case(&[("a", 10), ("m", 0), ("c", 10)], &[("a", "m", 1, 9)], &[&["a"]], ALL);
    for name in strategies() {
        let arguments = format!("place net.json --strategy {name} --out plan.json");
        no_slot.complains(&arguments, 1, "slot");
        let said = stderr(&no_route.run(&arguments, 1));
        assert!(said.contains("\"a\"") && said.contains("route"), "{name}: {said}");
    }
    assert_eq!(no_slot.names(), ["net.json"]);
}

#[test]
fn high_throughput_takes_the_widest_route() {
    let nodes = ["s", "a", "b", "c", "d", "k"].map(|id| (id, 2));
    let links =
        [("s", "a", 2), ("a", "b", 2), ("b", "k", 3), ("s", "c", 3), ("c", "d", 1), ("d", "k", 3)];
    for sql in [ALL, FILTER] {
        let folder =
            case(&nodes, &links.map(|(from, to, mbps)| (from, to, 1, mbps)), &[&["s"]], sql);
        let summary = folder.json("place net.json --strategy high-throughput --explain --json", 0);
        assert_eq!(routes(&summary), ["s a b k"]);
    }
}

#[test]
fn low_latency_takes_the_fastest_route() {
    let links = [("s", "a", 1, 9), ("a", "k", 3, 9), ("s", "b", 1, 9), ("b", "k", 1, 9)];
    for sql in [ALL, FILTER] {
        let folder = case(&["s", "a", "b", "k"].map(|id| (id, 2)), &links, &[&["s"]], sql);
        let summary = folder.json("place net.json --strategy low-latency --explain --json", 0);
        assert_eq!(routes(&summary), ["s b k"]);
    }
}
