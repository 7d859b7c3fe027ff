//! Queries that share operators are reserved together, and each can leave by itself.

use std::fs;

use serde_json::{Value, json};

use crate::folder::Folder;
use crate::layers::Layers;
use crate::overlapping::overlapping;
use crate::server::{Client, Server};
use crate::{FORK, list};

const SHARING: [&str; 3] = ["min-resource", "min-energy", "shared-tree"];

/// Twelve sensors with so many slots, behind roomy gateways and hubs.
fn layered(sensor_slots: u32) -> String {
    let layers = Layers::new(6, 4, 2);
    let mut nodes: Vec<_> = layers.nodes(400).chain([json!({"id": "sink"})]).collect();
    nodes[..12].iter_mut().for_each(|node| node["slots"] = sensor_slots.into());
    let schema = json!(["ts", {"name": "id", "type": "uint32", "distinct": 12}, "value", "other"]);
    let stream = json!({"name": "a", "schema": schema, "sources": [{"node": layers.sensors.concat(), "rate": 50}]});
    json!({"nodes": nodes, "links": layers.links(), "streams": [stream], "sinks": [{"node": "sink"}]}).to_string()
}

fn submit(client: &Client, sql: &str, policy: &str) -> Value {
    client.post("queries", &json!({"query": sql, "strategy": policy}), 201)
}

fn reserved(client: &Client) -> Value {
    client.get("topology")["reserved"].take()
}

fn over(watts: u32) -> String {
    format!("SELECT * FROM power WHERE watts > {watts}")
}

fn of_each(client: &Client, key: &str) -> Value {
    list(&client.get("queries")["queries"]).iter().map(|it| it[key].clone()).collect()
}

#[test]
fn two_hundred_equal_queries_reserve_what_one_does() {
    let (_folder, server) = Server::on(&layered(1));
    for policy in SHARING {
        let sql = |number| {
            format!(
                "SELECT start, id, AVG(value) AS mean{number} FROM a WHERE value > 5 GROUP BY id WINDOW TUMBLING(ts, SIZE 10 SEC) HAVING AVG(value) > 50"
            )
        };
        let mut queries = vec![submit(&server, &sql(0), policy)];
        let of_one = reserved(&server);
        assert!(of_one["slots"].as_u64() > Some(0));
        queries.extend((1..200).map(|number| submit(&server, &sql(number), policy)));
        assert_eq!(reserved(&server), of_one);
        assert!(queries.iter().all(|it| it["group"] == queries[0]["id"]));
        let last = queries.pop().unwrap();
        queries.iter().for_each(|query| server.stop(query));
        assert_eq!(reserved(&server), of_one);
        server.stop(&last);
        assert_eq!(reserved(&server), json!({"slots": 0, "load": 0.0, "traffic_bytes_per_s": 0.0}));
    }
}

#[test]
fn overlapping_queries_one_by_one_need_about_the_traffic_of_all_at_once() {
    let queries = Vec::from_iter((0..200).map(|number| overlapping(number, 10_000)));
    for (policy, sensor_slots) in SHARING.into_iter().zip([0, 400, 2]) {
        let folder = Folder::with(&[
            ("scenario.yaml", &layered(sensor_slots)),
            ("all.sql", &queries.join(";\n")),
        ]);
        let placed = folder
            .run(&format!("place scenario.yaml --query @all.sql --strategy {policy} --json"), 0);
        let at_once: Value = serde_json::from_slice(&placed.stdout).unwrap();
        let server = Server::start(&folder, "serve scenario.yaml");
        queries.iter().for_each(|sql| drop(submit(&server, sql, policy)));
        let [api, place] = [&reserved(&server), &at_once["metrics"]]
            .map(|it| it["traffic_bytes_per_s"].as_f64().unwrap());
        assert!(api <= 1.2 * place, "{policy}: {api} bytes a second, and {place} at once");
    }
}

#[test]
fn no_submission_stop_or_restart_changes_another_members_plan() {
    let (folder, server) = Server::on(&layered(2));
    let mut queries = Vec::new();
    for number in 0..30 {
        let query = submit(&server, &overlapping(number % 24, 10_000), SHARING[number % 3]);
        queries.push((server.plan_of(&query), query));
    }
    let before = reserved(&server);
    queries
        .extract_if(.., |it| it.1["id"].as_u64().unwrap() % 3 == 1)
        .for_each(|it| server.stop(&it.1));
    let after = reserved(&server);
    assert!(after["slots"].as_u64() < before["slots"].as_u64());
    drop(server);
    let server = Server::start(&folder, "serve");
    assert_eq!(reserved(&server), after);
    for (plan, query) in &queries {
        assert_eq!(server.plan_of(query)["operators"], plan["operators"], "{}", query["query"]);
    }
    fs::write(folder.path().join("plan.json"), server.plan_of(&queries[7].1).to_string()).unwrap();
    folder.run("check scenario.yaml plan.json", 0);
    assert!(!folder.read("log").contains("a query"), "a stored plan was not kept");
}

#[test]
fn a_group_is_repaired_as_one_and_its_oldest_members_keep_their_place() {
    let (folder, server) = Server::on(FORK);
    [900, 900, 50, 900, 50]
        .into_iter()
        .for_each(|watts| drop(submit(&server, &over(watts), "min-energy")));
    assert_eq!(reserved(&server)["slots"], 2);
    let (running, waiting) = ("running", "waiting");
    server.set_failed("near", true);
    assert_eq!(of_each(&server, "state"), json!([running, running, waiting, running, waiting]));
    assert_eq!(list(&of_each(&server, "moves"))[3]["moved"][0]["to"], "far");
    server.set_failed("far", true);
    assert_eq!(
        (of_each(&server, "state"), &reserved(&server)["slots"]),
        (json!([waiting; 5].to_vec()), &json!(0))
    );

    drop(server);
    let server = Server::start(&folder, "serve");
    ["near", "far"].into_iter().for_each(|node| drop(server.set_failed(node, false)));
    assert_eq!(
        (of_each(&server, "state"), &reserved(&server)["slots"]),
        (json!([running; 5].to_vec()), &json!(2))
    );
    assert_eq!(of_each(&server, "group"), json!([1, 1, 1, 1, 1]));
}

#[test]
fn a_query_that_cannot_share_says_why_and_other_policies_share_nothing() {
    let (_folder, server) = Server::on(&FORK.replace("slots: 1", "slots: 9"));
    let request = |policy: &str, on_missing: &str| json!({"query": over(900), "strategy": policy, "on_missing": on_missing});
    for (policy, on_missing) in [
        ("min-energy", "proceed"),
        ("low-latency", "proceed"),
        ("min-energy", "revise"),
        ("min-energy", "wait"),
    ] {
        server.post("queries", &request(policy, on_missing), 201);
    }
    assert_eq!(of_each(&server, "group"), json!([1, null, null, 4]));
    assert!(server.get("placements/q3")["warnings"].to_string().contains("it revises its windows"));
    server.send("PUT", "queries/2", &request("min-energy", "proceed").to_string()).json(200);
    assert!(server.get("placements/q2")["warnings"].to_string().contains("submit it anew"));
    assert_eq!(reserved(&server)["slots"], 4);
}

#[test]
fn a_users_policy_may_have_the_name_or_the_rules_of_the_newest_built_in_one() {
    let (folder, server) = Server::on(FORK);
    let rules = ["non-blocking-near-source", "share-operators", "aggregation-tree"];
    server.post(
        "policies",
        &json!({"name": "mine", "paths": ["lowest-latency"], "assignment": rules}),
        201,
    );
    let namesake =
        json!({"name": "shared-tree", "paths": ["fewest-hops"], "assignment": ["replicate"]});
    let query = submit(&server, &over(1), "shared-tree");
    server.post("policies", &namesake, 409);
    server.stop(&query);
    server.post("policies", &namesake, 201);
    drop(server);
    let policies = Server::start(&folder, "serve").get("policies");
    let own = list(&policies["policies"]).iter().filter(|it| it["built_in"] == false);
    assert_eq!(
        Vec::from_iter(own.map(|it| [&it["name"], &it["paths"][0]])),
        [["mine", "lowest-latency"], ["shared-tree", "fewest-hops"]]
    );
}
