//! What an operator relies on: the description, live updates, metrics, and stopping.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;

use serde_json::json;
use tributary_coordinator::{Access, Allowed, Coordinator, Settings, USUAL_WORKER_TIMEOUT};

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
    assert!((0..10_000).any(|_| server.get("health")["placements_in_progress"] == 1));

    for path in ["topology", "topology/node?id=n7", "queries", "policies"] {
        server.get(path);
    }
    let policy = json!({"name": "wide", "paths": ["widest"], "assignment": ["shared-nodes"]});
    server.post("policies", &policy, 201);
    assert_eq!(server.get("health")["placements_in_progress"], 1);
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

#[test]
fn a_server_on_a_thread_stops_with_its_handle_and_frees_its_catalog() {
    let folder = Folder::new();
    let settings = || Settings {
        data: Some(folder.path().to_owned()),
        limits: tributary::Limits::new(),
        allowed: Allowed::new(None, Vec::new()).unwrap(),
        planners: 1,
        worker_timeout: USUAL_WORKER_TIMEOUT,
        emulate_latency: false,
    };
    let access = Access::new(None, &[]).unwrap();
    let server = tributary_coordinator::Server::bind(([127, 0, 0, 1], 0).into(), access).unwrap();
    let mut connection = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
    let running = server.spawn(Arc::new(Coordinator::open(settings()).unwrap()));
    write!(connection, "GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let mut lines = BufReader::new(connection).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "HTTP/1.1 200 OK");

    drop(running);
    assert!(lines.count() > 0);
    // Another test's child process shares the lock from its fork until its exec.
    assert!((0..1000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(5));
        Coordinator::open(settings()).is_ok()
    }));
}
