//! What an operator relies on: the description, live updates, metrics, and stopping.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::folder::Folder;
use crate::server::Server;
use crate::{FORK, filter};

#[test]
fn the_checked_in_openapi_document_is_the_one_that_is_served() {
    let (_folder, server) = Server::on(FORK);
    assert!(
        server.send("GET", "/openapi.json", "").text
            == include_str!("../../../coordinator/openapi.json"),
        "save a running coordinator's /openapi.json as crates/coordinator/openapi.json"
    );
}

#[test]
fn every_write_is_announced_and_counted() {
    let (_folder, server) = Server::on(FORK);
    let mut events = server.events();
    let mut next = || {
        let event = events.next().unwrap();
        ["revision", "topology_revision"].map(|key| event[key].as_u64().unwrap())
    };
    let [writes, topologies] = next();
    server.post("queries", &filter("only"), 201);
    assert_eq!(next(), [writes + 1, topologies]);
    server.set_failed("near", true);
    assert_eq!(next(), [writes + 2, topologies + 1]);

    let metrics = server.send("GET", "/metrics", "").text;
    for line in [
        "tributary_queries_running 1",
        "tributary_reserved_slots 1",
        "tributary_nodes_failed 1",
        r#"tributary_http_requests_total{method="POST",route="/api/v1/queries",status="201"} 1"#,
    ] {
        assert!(metrics.lines().any(|it| it.starts_with(line)), "{line} in {metrics}");
    }
}

#[test]
fn reads_and_writes_are_answered_while_a_placement_runs() {
    let folder = Folder::new();
    folder.run("generate --nodes 50000 --out nodes.csv", 0);
    let server = Server::start(&folder, "serve nodes.csv --planners 1");
    // It is far more work than all that follows, and ends with the server.
    let long = json!({"request": {}, "strategies": vec!["wedge"; 32]}).to_string();
    let mut connection = server.announce("POST /api/v1/comparisons", long.len());
    connection.write_all(long.as_bytes()).unwrap();
    assert!((0..10_000).any(|_| server.get("health")["planning"] == 1));

    for path in ["topology", "topology/node?id=n7", "queries", "policies"] {
        server.get(path);
    }
    let policy = json!({"name": "wide", "paths": ["widest"], "assignment": ["shared-nodes"]});
    server.post("policies", &policy, 201);
    assert_eq!(server.get("health")["planning"], 1);
}

#[test]
fn a_terminated_server_finishes_its_requests_and_closes_its_catalog() {
    let (folder, server) = Server::on(FORK);
    let (body, events) = (filter("late").to_string(), server.events());
    let mut connection = server.announce("POST /api/v1/queries", body.len());
    let mut answer = BufReader::new(connection.try_clone().unwrap()).lines().map(Result::unwrap);
    assert_eq!(answer.next().unwrap(), "HTTP/1.1 100 Continue");

    server.terminate();
    assert!(events.count() <= 1);
    connection.write_all(body.as_bytes()).unwrap();
    assert!(answer.any(|line| line == "HTTP/1.1 201 Created"));
    assert!(server.wait().success());
    assert!(!folder.path().join("tributary-data/catalog.sqlite-wal").exists());
    assert_eq!(Server::start(&folder, "serve").get("queries/1")["name"], "late");
}
