//! Queries keep the rules, also through repairs, and follow their objectives.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::{Value, json};

use crate::folder::{Folder, stderr};

const WINDOW: &str = "SELECT SUM(v) FROM eu WHERE v > 1 WINDOW TUMBLING(ts, SIZE 1 SEC)";

/// Hosts and sensors of two laws at random places, and a sink outside the EU.
fn scenario(hosts: usize, sensors: usize, seed: u64, query: &str) -> Value {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut node = |id: String, slots: usize, law: &str| {
        let [x, y] = [(); 2].map(|()| random.random_range(0..100));
        json!({"id": id, "x": x, "y": y, "slots": slots, "law": law, "price": random.random_range(1..50)})
    };
    let mut nodes = vec![node("sink".into(), 50, "us")];
    nodes.extend((0..hosts).map(|it| node(format!("h{it}"), 50, ["eu", "us"][it % 2])));
    nodes.extend((0..sensors).map(|it| node(format!("s{it}"), 0, "eu")));
    let sources: Vec<_> =
        (0..sensors).map(|it| json!({"node": format!("s{it}"), "rate": 100})).collect();
    let streams = json!([{"name": "eu", "schema": ["ts", {"name": "v", "type": "float64"}], "sources": sources}]);
    json!({"format": 3, "nodes": nodes, "streams": streams, "query": query})
}

fn folder(scenario: &Value) -> Folder {
    Folder::with(&[("fleet.json", &scenario.to_string())])
}

#[test]
fn rows_that_cannot_be_merged_are_refused_at_the_border() {
    let folder = folder(&scenario(4, 6, 0, "SELECT * FROM eu WHERE v > 1"));
    folder.run("place fleet.json --out plan.json", 0);
    let refusal = stderr(&folder.run("place fleet.json --keep-raw-within law", 1));
    assert!(refusal.contains("--keep-raw-within"), "{refusal}");
    folder.run("check fleet.json plan.json --keep-raw-within law", 1);
}

/// Checks a plan's file by itself: what leaves the EU is merged, and no merge has more than `most` sources.
fn assert_keeps(scenario: &Value, plan: &str, most: usize) {
    let plan: Value = serde_json::from_str(plan).unwrap();
    let operators = plan["operators"].as_array().unwrap();
    let law = |it: &Value| {
        &scenario["nodes"].as_array().unwrap().iter().find(|node| node["id"] == it["node"]).unwrap()
            ["law"]
    };
    // For each operator, the sources behind it and whether it emits raw rows.
    let mut seen: Vec<(BTreeSet<usize>, bool)> = Vec::new();
    for (at, operator) in operators.iter().enumerate() {
        let is_source = operator["kind"] == "source";
        let (mut behind, mut is_raw) = (BTreeSet::from_iter(is_source.then_some(at)), is_source);
        for input in
            operator["inputs"].as_array().unwrap().iter().map(|it| it.as_u64().unwrap() as usize)
        {
            assert!(!seen[input].1 || law(&operators[input]) == law(operator), "{operator}");
            behind.extend(&seen[input].0);
            is_raw |= seen[input].1;
        }
        if ["partial-aggregate", "merge", "aggregate"].contains(&operator["kind"].as_str().unwrap())
        {
            assert!(operator["node"] == "sink" || behind.len() <= most, "{operator}");
            is_raw &= behind.len() < 2;
        }
        seen.push((behind, is_raw));
    }
}

#[test]
fn every_policy_keeps_the_rules_and_a_repair_does_too() {
    let policies = [
        "hierarchical",
        "low-latency",
        "fault-tolerance",
        "high-throughput",
        "min-resource",
        "min-energy",
        "bottom-up",
        "top-down",
    ];
    for (case, policy) in policies.into_iter().cycle().take(24).enumerate() {
        let mut scenario = scenario([8, 20, 90][case / 8], 12, case as u64, WINDOW);
        scenario["keep_raw_within"] = "law".into();
        let (folder, (share, most)) =
            (folder(&scenario), [("", 12), ("--max-share 0.5", 6)][case % 3 % 2]);
        let summary = folder.json(
            &format!("place fleet.json --strategy {policy} {share} --out plan.json --json"),
            0,
        );
        assert_keeps(&scenario, &folder.read("plan.json"), most);

        let failed = summary["metrics"]["worst_failure"]["node"].as_str().unwrap();
        std::fs::write(
            folder.path().join("loss.jsonl"),
            json!({"op": "remove-node", "id": failed}).to_string(),
        )
        .unwrap();
        folder.run("repair fleet.json plan.json --changes loss.jsonl --out after.json", 0);
        assert_keeps(&scenario, &folder.read("after.json"), most);
    }
}

#[test]
fn a_policy_that_gathers_streams_gives_that_up_at_a_border() {
    let mut scenario = scenario(2, 4, 0, WINDOW);
    (scenario["nodes"][5]["law"], scenario["nodes"][6]["law"]) = ("us".into(), "us".into());
    let ends = [
        ("s0", "h0"),
        ("s1", "h0"),
        ("s0", "h1"),
        ("s1", "h1"),
        ("s2", "h1"),
        ("s3", "h1"),
        ("h0", "sink"),
        ("h1", "sink"),
    ];
    scenario["links"] = ends.iter().map(|(from, to)| json!({"from": from, "to": to})).collect();
    let folder = folder(&scenario);
    for policy in ["min-energy", "min-resource", "bottom-up"] {
        folder.run(
            &format!("place fleet.json --strategy {policy} --keep-raw-within law --out plan.json"),
            0,
        );
        assert_keeps(&scenario, &folder.read("plan.json"), 4);
    }
}

#[test]
fn a_rule_is_not_lost_on_the_way_through_files() {
    let (plain, loss) = (scenario(6, 4, 1, WINDOW), r#"{"op":"remove-node","id":"h1"}"#);
    let with = |keys: Value| {
        let mut all = plain.clone();
        all.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        all.to_string()
    };
    let folder = Folder::with(&[
        ("plain.json", &plain.to_string()),
        ("ruled.json", &with(json!({"keep_raw_within": "law"}))),
        ("misspelt.json", &with(json!({"keep_raw_withn": "law"}))),
        ("old.json", &with(json!({"format": 1, "keep_raw_within": "law", "max_share": "half"}))),
        ("own.json", &with(json!({"format": 2, "keep_raw_within": "law", "objective": "be fast"}))),
        ("loss.jsonl", loss),
    ]);
    for command in [
        "place own.json",
        "place ruled.json",
        "place plain.json --from plan.json --strategy low-latency",
        "repair plain.json plan.json --changes loss.jsonl --out-topology less.yaml",
        "place less.yaml --from plan.json",
    ] {
        folder.run(&format!("{command} --out next.json"), 0);
        std::fs::rename(folder.path().join("next.json"), folder.path().join("plan.json")).unwrap();
        assert_keeps(&plain, &folder.read("plan.json"), 4);
    }
    for (file, cause) in [("misspelt.json", "keep_raw_within"), ("old.json", "max_share")] {
        assert!(stderr(&folder.run(&format!("place {file}"), 2)).contains(cause));
    }
}

#[test]
fn an_objective_finds_the_best_node_for_a_window() {
    let median = "SELECT MEDIAN(v) FROM eu WINDOW TUMBLING(ts, SIZE 1 SEC)";
    for case in 0..8 {
        let mut scenario = scenario(5, 6, case, median);
        scenario["nodes"][0]["slots"] = 0.into();
        let folder = folder(&scenario);
        let metrics = |flags: &str| {
            folder.json(&format!("place fleet.json --strategy low-latency --json {flags}"), 0)["metrics"].take()
        };
        let pinned: Vec<Value> =
            (0..5).map(|host| metrics(&format!("--pin aggregate=h{host}"))).collect();
        for (objective, key) in [("network", "network_use"), ("cost", "cost")] {
            let figure = |it: &Value| it[key].as_f64().unwrap();
            let best = pinned.iter().map(figure).reduce(f64::min).unwrap();
            let ours = figure(&metrics(&format!("--objective {objective} --within 1000")));
            assert!(ours <= 1.02 * best, "{case}, {objective}: {ours} against {best}");
        }
    }
}
