//! Rules in requests and policies, and queries that move to a better placement.

use std::time::Duration;

use serde_json::{Value, json};

use crate::folder::Folder;
use crate::server::Server;
use crate::{FORK, filter, list};

const BORDER: &str = "
nodes:
  - {id: sink, x: 0, y: 0, law: us}
  - {id: paris, x: 90, y: 30, law: eu, weight: 0}
  - {id: a, x: 80, y: 0, law: eu, slots: 0}
  - {id: b, x: 80, y: 5, law: eu, slots: 0}
streams: [{name: power, schema: [ts, {name: watts, type: uint32}], sources: [{node: a, rate: 50}, {node: b, rate: 50}]}]
";
const WINDOW: &str = "SELECT SUM(watts) FROM power WINDOW TUMBLING(ts, SIZE 1 SEC)";

fn uses(server: &Server, query: &Value, node: &str) -> bool {
    list(&server.plan_of(query)["operators"]).iter().any(|it| it["node"] == node)
}

/// The query, once it is as wanted.
fn awaited(server: &Server, query: &Value, is_wanted: impl Fn(&Value) -> bool) -> Value {
    let look = |_| {
        std::thread::sleep(Duration::from_millis(50));
        server.get(&format!("queries/{}", query["id"]))
    };
    (0..1200).map(look).find(is_wanted).unwrap()
}

#[test]
fn a_rule_outlasts_an_edit_and_a_restart_and_is_not_broken_for_a_repair() {
    let folder = Folder::with(&[("fleet.yaml", BORDER)]);
    let server = Server::start(&folder, "serve fleet.yaml");
    let query = server.post("queries", &json!({"query": WINDOW, "keep_raw_within": "law"}), 201);
    let edit = json!({"query": WINDOW.replace("SUM", "MAX")}).to_string();
    let edited = server.send("PUT", &format!("queries/{}", query["id"]), &edit).json(200);
    assert_eq!(edited["requirements"]["keep_raw_within"], "law");
    assert!(uses(&server, &edited, "paris"));
    drop(server);

    let server = Server::start(&folder, "serve");
    let waiting = &server.set_failed("paris", true)["queries"][0];
    assert!(
        waiting["error"]["refusal"]["remedy"].as_str().unwrap().contains("keep_raw_within"),
        "{waiting}"
    );
    assert_eq!(server.set_failed("paris", false)["queries"][0]["state"], "running");
}

#[test]
fn a_policy_brings_its_rules() {
    let (_folder, server) = Server::on(BORDER);
    let policy = json!({"name": "resident", "paths": ["lowest-latency"], "assignment": ["replicate"], "keep_raw_within": "law"});
    assert_eq!(server.post("policies", &policy, 201)["keep_raw_within"], "law");
    let submit =
        |strategy| server.post("queries", &json!({"query": WINDOW, "strategy": strategy}), 201);
    assert_eq!(
        ["low-latency", "resident"].map(|it| uses(&server, &submit(it), "paris")),
        [false, true]
    );
    let edit = json!({"query": "SELECT * FROM power"}).to_string();
    server.send("PUT", "queries/2", &edit).error(409, "no-placement");
}

#[test]
fn a_query_is_told_of_a_better_placement_and_moves_on_request() {
    let (_folder, server) = Server::on(FORK);
    let query = server.post("queries", &filter("only"), 201);
    server.set_failed("near", true);
    server.set_failed("near", false);
    assert_eq!(awaited(&server, &query, |it| it["better"].is_object())["better"]["gain_ms"], 3.0);
    for (min_gain_ms, mean_ms) in [(5, 14.0), (1, 11.0)] {
        let answer = server.post(
            &format!("queries/{}/improve", query["id"]),
            &json!({"min_gain_ms": min_gain_ms}),
            200,
        );
        assert_eq!(answer["metrics"]["latency_ms"]["mean"], mean_ms);
    }
}

#[test]
fn with_a_least_gain_the_coordinator_moves_it_unasked() {
    let folder = Folder::with(&[("fork.yaml", FORK)]);
    let server = Server::start(&folder, "serve fork.yaml --min-gain 1 --hold-down 0.2");
    let query = server.post("queries", &filter("only"), 201);
    server.set_failed("near", true);
    server.set_failed("near", false);
    let moved = awaited(&server, &query, |it| it["metrics"]["latency_ms"]["mean"] == 11.0);
    assert_eq!(moved["moves"]["moved"][0]["to"], "near");
}
