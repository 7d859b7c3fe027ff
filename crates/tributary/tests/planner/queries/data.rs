//! The files of NebulaStream and of the Governor demonstration.

use std::path::PathBuf;

use serde_json::{Value, json};
use tributary::{Catalog, PlaceOptions, Query, SideFiles, TableOptions, Workload, read_scenario};

use super::routes;
use crate::folder::{Folder, stderr};

fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TRIBUTARY_DATA").expect("it names the data folder")).join(path)
}

fn text(path: &str) -> String {
    std::fs::read_to_string(data(path)).unwrap()
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_demonstration_has_its_two_routes_of_nine_milliseconds() {
    let folder = Folder::with(&[("demo.yaml", &text("governor/demo.yaml"))]);
    let summary = folder.json("place demo.yaml --strategy low-latency --explain --json", 0);
    assert_eq!(routes(&summary), ["n19 n13 n11 n7 n4 n1 n0", "n21 n16 n15 n10 n5 n2 n0"]);
    let latency = &summary["metrics"]["latency_ms"];
    assert_eq!((&latency["mean"], &latency["max"]), (&json!(9.0), &json!(9.0)));
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn every_topology_places_its_queries_and_so_does_its_way_back() {
    let streams = "
streams: [{name: s, schema: [ts, v], sources: [{node: 'source-node-2:8080'}, {node: 'source-node-5:8080'}]}]
sinks: [{name: out, node: 'sink-node:8080'}]";
    let sql = "SELECT SUM(v) AS total FROM s WHERE v > 3 WINDOW TUMBLING(ts, SIZE 1 SEC) INTO out";
    let files: Vec<_> = std::fs::read_dir(data("nebulastream/topologies")).unwrap().collect();
    assert!(files.len() >= 10);
    for path in files.into_iter().map(|entry| entry.unwrap().path()) {
        let (name, topology) = (path.to_string_lossy(), std::fs::read_to_string(&path).unwrap());
        let folder =
            Folder::with(&[("net.yaml", &topology), ("streams.yaml", streams), ("q.sql", sql)]);
        if name.contains("reversed-edges") {
            folder.complains("place net.yaml", 1, "route");
            continue;
        }
        let more =
            if name.contains("systest") { "--streams streams.yaml --query @q.sql" } else { "" };
        folder.run(&format!("place net.yaml {more} --out plan.json --out back.yaml"), 0);
        folder.run(&format!("check back.yaml plan.json {more}"), 0);
        let comparison = folder.json(&format!("compare net.yaml {more} --json --time-limit 1"), 0);
        for entry in comparison["entries"].as_array().unwrap() {
            assert!(entry["status"] == "valid" || entry["name"] == "optimal", "{name}: {entry}");
        }
    }
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn every_sql_case_places_under_every_policy() {
    let (cases, catalog) = (text("nebulastream/sql-cases.jsonl"), Catalog::new());
    assert_eq!(cases.lines().count(), 152);
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let mut sensors = ["a", "b", "c"].into_iter().cycle();
        let stream = |stream: &Value| {
            let hosts = sensors.by_ref().take(stream["files"].as_array().unwrap().len());
            let sources: Vec<_> = hosts.map(|node| json!({"node": node, "rate": 50})).collect();
            json!({"name": stream["name"], "schema": stream["schema"], "sources": sources})
        };
        let links = ["a f", "b f", "c f", "a g", "b g", "c g", "f k", "g k"]
            .map(|ends| ends.split_once(' '));
        let scenario = json!({
            "nodes": ([("a", 1), ("b", 0), ("c", 2), ("f", 3), ("g", 3), ("k", 40)]
                .map(|(id, slots)| json!({"id": id, "slots": slots}))),
            "links": links.map(|ends| ends.map(|(from, to)| json!({"from": from, "to": to}))),
            "streams": case["streams"].as_array().unwrap().iter().map(stream).collect::<Vec<_>>(),
            "sinks": [{"name": case["sink"], "node": "k"}],
        });
        let (name, bytes) = (case["name"].as_str().unwrap(), scenario.to_string().into_bytes());
        let file = read_scenario(name, bytes, SideFiles::new(), &TableOptions::new()).unwrap();
        let query = Query::new(case["query"].as_str().unwrap());
        let workload = Workload::new(file).with_queries(&[query], &catalog).unwrap();
        for policy in catalog.policies() {
            let placed = workload.clone().under(policy).place(&PlaceOptions::new());
            assert!(placed.is_ok(), "{name}, {}: {}", policy.name(), placed.unwrap_err());
        }
    }
}

/// The trace has no root, so its ten parents get one. Each mobile node has a source.
#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_handover_trace_replays_with_a_valid_plan_after_each_batch() {
    let trace = text("nebulastream/mobility/topology_updates.json");
    let parsed: Value = serde_json::from_str(&trace).unwrap();
    let pairs = parsed["initial_parents"].as_array().unwrap().iter();
    let mobile: Vec<[String; 2]> = pairs.map(|it| [&it[1], &it[0]].map(Value::to_string)).collect();
    let fixed: Vec<[String; 2]> = (2..=11).map(|id| [id.to_string(), "root".to_owned()]).collect();
    let nodes = |list: &[[String; 2]], slots: u32| -> Vec<Value> {
        list.iter().map(|[id, _]| json!({"id": id, "slots": slots})).collect()
    };
    let scenario = json!({
        "nodes": ([nodes(&mobile, 0), nodes(&fixed, 8), vec![json!({"id": "root"})]].concat()),
        "links": mobile.iter().chain(&fixed).map(|[from, to]| json!({"from": from, "to": to})).collect::<Vec<_>>(),
        "streams": [{
            "name": "s", "schema": ["ts", "v"],
            "sources": mobile.iter().map(|[id, _]| json!({"node": id, "rate": 20})).collect::<Vec<_>>(),
        }],
        "sinks": [{"name": "out", "node": "root"}],
        "query": "SELECT MAX(v) AS most FROM s WHERE v > 3 WINDOW TUMBLING(ts, SIZE 1 SEC)",
    });
    let folder = Folder::with(&[("net.json", &scenario.to_string()), ("trace.json", &trace)]);
    for policy in Catalog::new().policies() {
        folder.run(&format!("place net.json --strategy {} --out plan.json", policy.name()), 0);
        let outputs = "--out last.json --out-topology last.yaml --json";
        let summary =
            folder.json(&format!("repair net.json plan.json --changes trace.json {outputs}"), 0);
        assert_eq!(
            (&summary["batch_count"], &summary["moves"]["rerouted_count"]),
            (&json!(120), &json!(1200))
        );
        assert_eq!(
            stderr(&folder.run("check last.yaml last.json", 0)).matches("warning").count(),
            0
        );
    }
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn every_workload_of_nova_is_placed() {
    for table in ["skewed", "even"] {
        for workload in ["pair-joins", "one-join", "group-100", "having"] {
            let [nodes, streams] =
                [format!("nova/nodes-{table}.csv"), format!("nova/{workload}.json")];
            let folder =
                Folder::with(&[("nodes.csv", &text(&nodes)), ("streams.json", &text(&streams))]);
            let summary =
                folder.json("place nodes.csv --streams streams.json --out plan.json --json", 0);
            let mean_ms = summary["metrics"]["latency_ms"]["mean"].as_f64().unwrap();
            assert!((table, workload) != ("skewed", "pair-joins") || mean_ms <= 21.0, "{mean_ms}");
            folder.run("check nodes.csv plan.json --streams streams.json", 0);
        }
    }
}
