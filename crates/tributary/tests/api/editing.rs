//! Changing policies, and previewing, uploading and downloading topologies.

use serde_json::{Value, json};

use crate::server::Server;
use crate::{FORK, filter, list};

fn policy(name: &str, assignment: [&str; 2]) -> Value {
    json!({"name": name, "paths": ["widest"], "assignment": assignment})
}

#[test]
fn policies_are_replaced_and_deleted_for_good_unless_a_query_has_them() {
    let (folder, server) = Server::on(FORK);
    server.post("policies", &policy("a/b", ["share-operators", "replicate"]), 201);
    server.post("policies", &policy("other", ["replicate", "share-operators"]), 201);
    server.post("policies", &policy("third", ["replicate", "blocking-near-sink"]), 201);
    // Neither of these rules decides what the other does.
    server.post("policies", &policy("twin", ["blocking-near-sink", "replicate"]), 409);

    let query =
        server.post("queries", &json!({"query": filter("")["query"], "strategy": "other"}), 201);
    let put = |name: &str, policy: &Value| {
        server.send("PUT", &format!("policies/{name}"), &policy.to_string())
    };
    let changed = policy("other", ["replicate", "aggregation-tree"]);
    assert!(put("other", &changed).error(409, "conflict").contains("q1"));
    server.send("DELETE", "policies/other", "").error(409, "conflict");
    server.send("DELETE", "policies/low-latency", "").error(409, "conflict");
    server.send("DELETE", "policies/none", "").error(404, "not-found");
    server.stop(&query);
    put("OTHER", &changed).json(200);
    assert_eq!(server.send("DELETE", "policies/a%2Fb", "").status, 204);

    drop(server);
    let all = Server::start(&folder, "serve").get("policies");
    let own = list(&all["policies"]).iter().filter(|it| it["built_in"] == false);
    assert_eq!(
        Vec::from_iter(own.map(|it| json!([it["name"], it["assignment"][1]]))),
        [json!(["other", "aggregation-tree"]), json!(["third", "blocking-near-sink"])]
    );
}

#[test]
fn a_dry_run_of_an_upload_names_the_queries_that_would_wait_and_changes_nothing() {
    let (_folder, server) = Server::on(FORK);
    server.post("queries", &filter("alarm"), 201);
    let before = server.get("topology");
    // "id,x,y\nsink,0,0\n"
    let upload = json!({"text": "aWQseCx5CnNpbmssMCwwCg==", "base64": true});
    let read = server.post("topology/dry-run", &upload, 200);
    assert_eq!(
        (&read["topology"]["sink"], &read["queries"]["waiting"]),
        (&json!("sink"), &json!(["alarm"]))
    );
    assert_eq!(server.get("topology"), before);
    server.post("topology/dry-run", &json!({"text": "?", "base64": true}), 400);
}

#[test]
fn a_downloaded_topology_has_the_changes_and_reads_back() {
    let (_folder, server) = Server::on(FORK);
    server.post("topology/changes", &json!([{"op": "update-node", "id": "far", "slots": 7}]), 200);
    let before = server.get("topology");
    for format in ["yaml", "json"] {
        let file = server.send("GET", &format!("topology/file?format={format}"), "").text;
        server.send("PUT", "topology", &file).json(200);
        let after = server.get("topology");
        assert!(
            ["nodes", "links", "streams", "sinks"].iter().all(|key| after[key] == before[key]),
            "{file}"
        );
    }
    let slowest = server.get("topology/nodes?search=%20AR%20&sort=id&descending=true");
    assert_eq!(Vec::from_iter(list(&slowest["nodes"]).iter().map(|it| &it["id"])), ["near", "far"]);
}
