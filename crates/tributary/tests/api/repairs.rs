//! Changes to the topology, and what they do to queries.

use serde_json::{Value, json};

use crate::folder::Folder;
use crate::server::Server;
use crate::{FORK, filter, list};

fn states(changed: &Value) -> Vec<(&str, &str)> {
    let queries = list(&changed["queries"]).iter();
    queries.map(|it| (it["name"].as_str().unwrap(), it["state"].as_str().unwrap())).collect()
}

#[test]
fn a_failure_repairs_the_query_and_a_restored_node_is_as_it_was() {
    let (_folder, server) = Server::on(FORK);
    let before = server.get("topology");
    let query = server.post("queries", &filter("only"), 201);

    let changed = server.set_failed("near", true);
    let moved = json!([{"step": 1, "kind": "filter", "from": "near", "to": "far"}]);
    assert_eq!(changed["queries"][0]["moves"]["moved"], moved);
    let topology = server.get("topology");
    assert_eq!(
        (&topology["failed"], &topology["nodes"][1]["failed"]),
        (&json!(["near"]), &json!(true))
    );
    assert_eq!(topology["nodes"][2]["slots_used"], 1);

    assert_eq!(states(&server.set_failed("near", false)), []);
    server.stop(&query);
    let after = server.get("topology");
    assert!(["nodes", "links", "streams"].iter().all(|key| after[key] == before[key]));
}

#[test]
fn a_query_gets_its_second_copy_back_with_a_node_that_returns() {
    let (_folder, server) = Server::on(FORK);
    let mut request = filter("doubled");
    request["strategy"] = "fault-tolerance".into();
    let query = server.post("queries", &request, 201);
    let fatal = || {
        server.get(&format!("queries/{}", query["id"]))["metrics"]["failures"]["fatal_nodes"].take()
    };
    server.set_failed("near", true);
    assert_eq!(fatal(), json!(["far"]));
    assert_eq!(states(&server.set_failed("near", false)), [("doubled", "running")]);
    assert_eq!(fatal(), json!([]));
    server.stop(&query);
    assert!(list(&server.get("topology")["nodes"]).iter().all(|node| node["slots_used"] == 0));
}

#[test]
fn a_query_without_room_waits_and_resumes_and_the_others_stay() {
    let (_folder, server) = Server::on(FORK);
    let [_, on_far] = ["first", "second"].map(|name| server.post("queries", &filter(name), 201));
    let operators = server.plan_of(&on_far)["operators"].clone();

    let changed = server.set_failed("near", true);
    assert_eq!(states(&changed), [("first", "waiting")]);
    let reason = &changed["queries"][0]["error"];
    assert!(reason["refusal"]["reason"].as_str().unwrap().contains("slot"), "{reason}");
    assert_eq!(server.plan_of(&on_far)["operators"], operators);
    assert_eq!(states(&server.set_failed("near", false)), [("first", "running")]);

    let drained =
        server.post("topology/changes", &json!([{"op": "drain-node", "id": "near"}]), 200);
    assert_eq!(states(&drained), [("first", "waiting")]);
    server.stop(&on_far);
    assert_eq!(states(&server.get("queries")), [("first", "running")]);
}

#[test]
fn a_query_waits_through_a_topology_that_lacks_its_stream() {
    let (_folder, server) = Server::on(FORK);
    server.post("queries", &filter("only"), 201);
    let changed = server.send("PUT", "topology", "id,x,y\nsink,0,0\na,1,1").json(200);
    assert_eq!(changed["queries"][0]["error"]["code"], "bad-query");
    assert_eq!(states(&server.send("PUT", "topology", FORK).json(200)), [("only", "running")]);
}

#[test]
fn a_bad_batch_changes_nothing() {
    let (_folder, server) = Server::on(FORK);
    let before = server.get("topology");
    let lines =
        "{\"op\": \"drain-node\", \"id\": \"near\"}\n{\"op\": \"remove-node\", \"id\": \"x\"}";
    let message = server.send("POST", "topology/changes", lines).error(422, "bad-input");
    assert!(message.contains("change number 2"), "{message}");
    let sink = json!({"node": "cloud", "failed": true}).to_string();
    server.send("POST", "topology/failures", &sink).error(422, "bad-input");
    server.send("PUT", "topology", "nodes: [a, a]").error(422, "bad-input");
    assert_eq!(server.get("topology"), before);
}

#[test]
fn the_demos_queries_stay_valid_through_every_single_failure() {
    let folder = Folder::new();
    let server = Server::start(&folder, "demo --no-workers");
    let topology = server.get("topology");
    list(&topology["examples"]).iter().for_each(|it| drop(server.post("queries", it, 201)));
    for node in list(&topology["nodes"]).iter().skip(1).map(|node| node["id"].as_str().unwrap()) {
        server.set_failed(node, true);
        for query in list(&server.get("queries")["queries"]) {
            if query["state"] == "waiting" {
                assert_eq!(query["error"]["code"], "no-placement", "{node}: {query}");
                continue;
            }
            let plan = server.plan_of(query);
            assert!(
                plan["valid"] == true
                    && list(&plan["operators"]).iter().all(|it| it["node"] != node)
            );
        }
        server.set_failed(node, false);
    }
    assert!(states(&server.get("queries")).iter().all(|it| it.1 == "running"));
}
