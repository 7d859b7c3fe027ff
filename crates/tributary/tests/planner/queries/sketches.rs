//! A sketch costs what it takes.

use serde_json::Value;

use crate::folder::Folder;

/// Four sensors of 100 rows a second behind one gateway.
const FOG: &str = "
nodes: [a, b, c, d, gateway, sink]
links: [{from: a, to: gateway}, {from: b, to: gateway}, {from: c, to: gateway}, {from: d, to: gateway}, {from: gateway, to: sink}]
streams:
  - name: s
    schema: [ts, {name: k, type: uint8, distinct: 150}, {name: v, type: float64}]
    sources: [{node: [a, b, c, d], rate: 100}]
";

fn plan(sql: &str) -> Value {
    let folder = Folder::with(&[("fog.yaml", &format!("{FOG}query: {sql}"))]);
    folder.run("place fog.yaml --strategy hierarchical --out plan.json", 0);
    folder.run("check fog.yaml plan.json", 0);
    serde_json::from_str(&folder.read("plan.json")).unwrap()
}

fn has_tree(plan: &Value) -> bool {
    plan["operators"].as_array().unwrap().iter().any(|it| it["kind"] == "partial-aggregate")
}

#[test]
fn every_new_aggregate_gets_a_tree_and_a_sketch_costs_more_than_a_sum() {
    let traffic = |call: &str| {
        let plan = plan(&format!("SELECT {call} FROM s WINDOW TUMBLING(ts, SIZE 1 MIN)"));
        assert!(has_tree(&plan), "{call}");
        plan["metrics"]["traffic_bytes_per_s"].as_f64().unwrap()
    };
    let calls = [
        "SUM(v) FILTER (WHERE k > 1)",
        "LAST(v)",
        "STDDEV(v)",
        "COUNT(DISTINCT k)",
        "APPROX_PERCENTILE(v, 0.9)",
        "APPROX_COUNT_DISTINCT(v)",
    ];
    let costs = calls.map(traffic);
    assert!(costs.is_sorted_by(|a, b| a < b) && costs[5] > 500.0 * costs[0], "{costs:?}");
}

#[test]
fn no_tree_is_built_whose_sketches_would_outweigh_their_rows() {
    let grouped =
        |call| plan(&format!("SELECT k, {call} FROM s GROUP BY k WINDOW TUMBLING(ts, SIZE 2 SEC)"));
    assert!(has_tree(&grouped("SUM(v)")) && !has_tree(&grouped("APPROX_PERCENTILE(v, 0.9)")));
}
