//! The samples of the stored formats. Every release must read them as the first did.

use std::path::Path;

use serde_json::{Value, json};
use tributary::{
    Change, Matrix, NodeTable, ScenarioFile, SideFiles, TableOptions, read_changes, read_policy,
    read_scenario,
};
use tributary_connectors::{Input, Output, RowFormat};
use tributary_formats::Contents;

use crate::folder::{Folder, stderr};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(FIXTURES).join(name)).unwrap()
}

fn samples() -> Folder {
    let folder = Folder::new();
    for entry in Path::new(FIXTURES).read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    folder
}

/// A key that is no longer understood would get a warning.
fn scenario(name: &str) -> ScenarioFile {
    let side = SideFiles::new().loader(|table| Ok((table.to_owned(), sample(table))));
    let file = read_scenario(name, sample(name), side, &TableOptions::new()).unwrap();
    assert_eq!(file.table().warnings(), [""; 0]);
    file
}

/// Later releases may add keys, and sum in another order.
#[track_caller]
fn assert_holds(now: &Value, stored: &Value) {
    match (now, stored) {
        (_, Value::Object(keys)) => keys.iter().for_each(|(key, it)| assert_holds(&now[key], it)),
        (Value::Number(a), Value::Number(b)) => {
            assert!((a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-9, "{a} is not {b}")
        }
        _ => assert_eq!(now, stored),
    }
}

#[test]
fn node_tables_keep_their_values() {
    let table = |name| NodeTable::parse(name, sample(name), &TableOptions::new()).unwrap();
    let nodes = table("nodes.csv").into_topology();
    let ids: Vec<&str> = nodes.nodes().map(|node| nodes.id(node)).collect();
    assert_eq!(ids, ["sink", "hub", "spare", "camera", "007"]);
    let hub = nodes.find("hub").unwrap();
    assert_eq!((nodes.position(hub), nodes.height_ms(hub)), (vec![3.0, 4.0], 0.5));
    assert_eq!((nodes.capacity(hub), nodes.weight(hub), nodes.slots(hub)), (8.0, 1.0, Some(2)));

    let embedded = table("embedded-nodes.csv").into_topology();
    assert_eq!(embedded.node_count(), 5);
    assert_eq!(embedded.position(hub), [-1.3841489791870116, 0.4426987349987028]);
}

#[test]
fn a_list_of_pairs_keeps_its_unit_and_its_real_zero() {
    let options = TableOptions::new();
    let side = SideFiles::new().rtt(Matrix::parse("rtt", sample("rtt.csv"), &options).unwrap());
    let file = read_scenario("nodes", sample("nodes.csv"), side, &options).unwrap();
    let (table, node) = (file.table(), |id| file.table().find(id).unwrap());
    let pairs = [("sink", "hub"), ("hub", "sink"), ("007", "hub")];
    let latencies = pairs.map(|(from, to)| table.topology().latency_ms(node(from), node(to)));
    assert_eq!(latencies, [5.0, 6.0, 0.0]);
}

#[test]
fn a_tree_and_the_rows_of_its_nodes_are_the_same_tree() {
    for tree in ["tree.csv", "node-rows.csv"] {
        let verdict = samples().json(&format!("check nodes.csv {tree} --json"), 0);
        let figures = json!({"sources": 3, "depth": 2, "traffic": 5, "latency_ms": {"max": 10}});
        assert_holds(&verdict["metrics"], &figures);
    }
}

#[test]
fn a_plan_brings_its_options_and_gets_the_figures_that_it_holds() {
    let folder = samples();
    for (topology, plan) in [
        ("nodes.csv", "tree-plan-format-1.json"),
        ("nodes.csv", "split-tree-plan-format-1.json"),
        ("nodes.csv --rtt rtt.csv", "measured-tree-plan-format-1.json"),
        ("scenario-format-1.yaml", "query-plan-format-1.json"),
        ("scenario-format-1.json", "query-plan-format-1.json"),
        ("scenario-format-3.yaml", "query-plan-format-3.json"),
        ("scenario-format-3.yaml --no-query", "tree-plan-format-3.json"),
    ] {
        let stored: Value = serde_json::from_slice(&sample(plan)).unwrap();
        let verdict = folder.json(&format!("check {topology} {plan} --json"), 0);
        assert_holds(&verdict["metrics"], &stored["metrics"]);
        assert_eq!(verdict["strategy"], stored["strategy"]);

        folder.run(&format!("place {topology} --from {plan} --max-moves 0 --out again.json"), 0);
        let again: Value = serde_json::from_str(&folder.read("again.json")).unwrap();
        for pointer in ["/options/limits", "/options/table", "/fingerprint"] {
            assert_holds(again.pointer(pointer).unwrap(), stored.pointer(pointer).unwrap());
        }
    }
}

#[test]
fn stored_rules_still_bind() {
    let folder = samples();
    let policy =
        folder.json("place scenario-format-3.yaml --policy policy-format-2.yaml --json", 0);
    assert_eq!(policy["metrics"]["aggregators"], 1);
    let check = "check scenario-format-3.yaml --no-query --sink cloud --backup --failure-domain";
    folder.run(&format!("{check} zone tree-with-backups.csv"), 0);
    folder.run(&format!("{check} law tree-with-backups.csv"), 1);
}

#[test]
fn a_plan_brings_its_queries() {
    let folder = samples();
    let scenario = folder.read("scenario-format-1.yaml");
    std::fs::write(folder.path().join("bare.yaml"), scenario.split("\nquery:").next().unwrap())
        .unwrap();
    folder.run("place bare.yaml --from query-plan-format-1.json --out again.json", 0);
    let [again, stored] = ["again.json", "query-plan-format-1.json"]
        .map(|name| serde_json::from_str::<Value>(&folder.read(name)).unwrap());
    for key in ["name", "query", "policy", "pins", "selectivity", "sink"] {
        (0..3).for_each(|at| assert_holds(&again["queries"][at][key], &stored["queries"][at][key]));
    }
}

#[test]
fn a_scenario_keeps_its_connections_and_queries() {
    for name in ["scenario-format-1.yaml", "scenario-format-1.json"] {
        let file = scenario(name);
        let Contents { connections, queries, .. } = Contents::of(&file);
        let source = |stream, node| connections.source(stream, node, 0).1.input;
        assert!(
            matches!(source("heat", "b"), Input::File(it) if it.path == "in/b.csv" && it.is_paced)
        );
        assert!(
            matches!(source("doors", "a"), Input::Tcp(it) if it.format == Some(RowFormat::JsonLines))
        );
        assert!(matches!(source("doors", "b"), Input::Mqtt(it) if it.topic == "doors/#"));
        assert!(matches!(source("doors", "near"), Input::Generate(it) if it.rows == Some(1000)));
        assert!(matches!(connections.sink("log").output, Output::File(it) if it.path == "log.csv"));
        assert!(
            matches!(connections.sink("alerts").output, Output::Mqtt(it) if it.topic == "alerts")
        );
        let [hot, mean, plain] = &queries[..] else { panic!("{queries:?}") };
        assert_eq!(
            (hot.strategy.as_deref(), hot.selectivity),
            (Some("fault-tolerance"), Some(0.25))
        );
        assert_eq!((mean.name.as_deref(), &*mean.pins["aggregate"]), (Some("mean"), "tier:cloud"));
        assert_eq!(plain.sql, "SELECT * FROM doors INTO log");
    }
}

#[test]
fn a_scenario_finds_its_tables_of_nodes_and_links() {
    let file = scenario("fog.scenario.yaml");
    let (topology, stream) = (file.table().topology(), &Contents::of(&file).scenario().streams[0]);
    let links: Vec<_> = topology.links().unwrap().collect();
    assert_eq!((topology.node_count(), links.len(), stream.rate()), (8, 13, 400.0));
    assert_eq!([links[0].from, links[0].to].map(|node| topology.id(node)), ["cloud0", "sink"]);
    assert_eq!((links[0].latency_ms, links[0].bandwidth_mbps), (21.54, 0.747));
}

#[test]
fn a_policy_keeps_its_rules() {
    for name in ["policy-format-1.yaml", "policy-format-1.json"] {
        let (policy, warnings) = read_policy(name, sample(name)).unwrap();
        let rules: Vec<_> = policy.rules().iter().map(|rule| rule.name).collect();
        let wanted =
            ["lowest-latency", "non-blocking-near-source", "replicate", "aggregation-tree"];
        assert_eq!((policy.name(), rules, warnings.len()), ("hierarchical", wanted.into(), 0));
    }
}

#[test]
fn every_kind_of_change_keeps_its_meaning() {
    let file = scenario("scenario-format-1.yaml");
    let (changes, warnings) =
        read_changes("changes", sample("changes.jsonl"), file.table()).unwrap();
    let link = |from, to| Change::add_link(from, to).latency_ms(3.0).bandwidth_mbps(8.0);
    let sensor = Change::add_node("c").capacity(0.0).slots(1).weight(2.0).tier("sensor");
    let wanted = [
        sensor.stream("heat", Some(5.0)),
        link("far", "c"),
        link("c", "far"),
        Change::update_node("near").capacity(f64::INFINITY),
        Change::update_link("a", "near", 2.0),
        Change::remove_link("b", "near"),
        Change::drain_node("near"),
        Change::move_sink("far"),
        Change::remove_node("cloud"),
    ];
    assert_eq!((changes, warnings.len()), (wanted.into(), 0));
}

#[test]
fn a_newer_version_is_refused_even_if_its_keys_are_others() {
    let folder = samples();
    for (command, name) in [
        ("check nodes.csv", "tree-plan-format-1.json"),
        ("check scenario-format-1.yaml", "query-plan-format-1.json"),
        ("place", "scenario-format-1.yaml"),
        ("place", "scenario-format-1.json"),
        ("place fog.scenario.yaml --policy", "policy-format-1.yaml"),
        ("place fog.scenario.yaml --policy", "policy-format-1.json"),
    ] {
        let mut text = folder.read(name);
        for (old, new) in [("format: 1", "format: 9"), ("t\": 1", "t\": 9"), ("t\":1", "t\":9")] {
            text = text.replacen(old, new, 1);
        }
        let text =
            text.replace("operators", "tasks").replace("paths", "ways").replace("links", "link");
        std::fs::write(folder.path().join("newer"), text).unwrap();
        let said = stderr(&folder.run(&format!("{command} newer"), 2));
        assert!(said.contains("open it with a newer Tributary"), "{name}: {said}");
    }
}
