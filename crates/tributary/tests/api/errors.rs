//! Bad requests, limits, and text that looks like code.

use std::io::read_to_string;

use serde_json::{Value, json};

use crate::server::Server;
use crate::{FORK, filter, list};

#[test]
fn every_error_has_the_one_shape() {
    let (_folder, server) = Server::on(FORK);
    let deep = format!("{{\"pins\": {}", "[".repeat(100_000));
    for (method, path, body, status, code) in [
        ("GET", "nothing", "", 404, "not-found"),
        ("GET", "queries/7", "", 404, "not-found"),
        ("DELETE", "queries/seven", "", 404, "not-found"),
        ("GET", "placements/%ff", "", 404, "not-found"),
        ("GET", "topology/node?id=x", "", 404, "not-found"),
        ("PUT", "queries", "{}", 405, "method-not-allowed"),
        ("GET", "topology/node", "", 400, "bad-request"),
        ("GET", "topology/nodes?limit=1001", "", 400, "bad-request"),
        ("GET", "placements/q1/plan?format=pdf", "", 400, "bad-request"),
        ("POST", "queries", "{", 400, "bad-request"),
        ("POST", "queries", "[]", 400, "bad-request"),
        ("POST", "queries", r#"{"sql": ""}"#, 400, "bad-request"),
        ("POST", "queries", &deep, 400, "bad-request"),
        ("POST", "queries", "{}", 422, "bad-query"),
        ("POST", "queries", r#"{"query": "", "selectivity": 2}"#, 422, "bad-input"),
        ("POST", "placements", r#"{"strategy": "low-latency"}"#, 422, "bad-input"),
        ("POST", "topology/changes", "", 422, "bad-input"),
        ("POST", "topology/changes", &deep, 422, "bad-input"),
        ("PUT", "topology", &deep, 422, "bad-input"),
    ] {
        server.send(method, path, body).error(status, code);
    }
}

#[test]
fn a_fault_in_sql_has_its_place_in_the_units_of_an_editor() {
    let (_folder, server) = Server::on(FORK);
    let request = json!({"query": "-- 🌊\nSELECT wats FROM power"});
    let error = &server.post("query-plans", &request, 422)["error"];
    assert_eq!(error["span"], json!({"start": 13, "end": 17, "line": 2, "column": 8}));
    assert!(error["message"].as_str().unwrap().ends_with("(did you mean \"watts\"?)"));
}

#[test]
fn a_message_names_a_key_in_place_of_a_flag_and_an_upload_has_that_key() {
    let (_folder, server) = Server::on(FORK);
    let mut upload = json!({"text": "id,x,y,capcity\nsink,0,0,7\na,3,4,0"});
    let message = server.send("PUT", "topology", &upload.to_string()).error(422, "bad-input");
    assert!(message.contains("`columns`") && !message.contains("--"), "{message}");
    upload["columns"] = json!({"capacity": "capcity"});
    server.send("PUT", "topology", &upload.to_string()).json(200);
    assert_eq!(server.get("topology")["nodes"][0]["capacity"], 7.0);
}

#[test]
fn deep_queries_are_placed_up_to_the_limit_and_refused_beyond() {
    let (_folder, server) = Server::on(FORK);
    let nested =
        |depth| "SELECT * FROM (".repeat(depth) + "SELECT * FROM power" + &")".repeat(depth);
    let bracketed = |depth| format!("{}watts{}", "(1 + ".repeat(depth), ")".repeat(depth));
    let computed = |depth| format!("SELECT * FROM power WHERE {} > 1", bracketed(depth));
    for (query, status) in
        [(nested(60), 200), (nested(5000), 422), (computed(60), 200), (computed(5000), 422)]
    {
        server.post("placements", &json!({"query": query}), status);
    }
}

#[test]
fn a_body_past_its_limit_is_refused_before_it_is_sent() {
    let (_folder, server) = Server::on(FORK);
    for (route, mib) in [("POST /api/v1/queries", 1), ("PUT /api/v1/topology", 256)] {
        let answer = read_to_string(server.announce(route, (mib << 20) + 1)).unwrap();
        assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("\"too-large\""), "{answer}");
    }
}

#[test]
fn markup_quotes_and_sql_in_names_stay_text() {
    const NAME: &str = "<b id=\"x\">'); DROP TABLE queries; --/..\\";
    let (folder, server) = Server::on(&FORK.replace("near", &json!(NAME).to_string()));
    let policy = json!({"name": NAME, "description": NAME, "paths": ["lowest-latency"], "assignment": ["replicate"]});
    server.post("policies", &policy, 201);
    let sql = "SELECT * FROM power WHERE watts > 9 -- <b id=\"x\">'";
    let mut request = filter(NAME);
    (request["query"], request["strategy"]) = (sql.into(), NAME.into());
    let query = server.post("queries", &request, 201);
    server.set_failed(NAME, true);
    server.set_failed(NAME, false);
    server.set_failed("far", true);
    for line in folder.read("log").lines() {
        assert!(serde_json::from_str::<Value>(line).unwrap()["level"].is_string());
    }

    drop(server);
    let server = Server::start(&folder, "serve");
    let stored = server.get(&format!("queries/{}", query["id"]));
    assert_eq!([&stored["name"], &stored["strategy"], &stored["query"]], [NAME, NAME, sql]);
    let encoded: String = NAME.bytes().map(|byte| format!("%{byte:02x}")).collect();
    let detail = server.get(&format!("topology/node?id={encoded}"));
    assert!(list(&detail["operators"]).iter().any(|it| it["operator"]["node"] == NAME));
    for format in ["svg", "html"] {
        let file = server.send("GET", &format!("placements/q1/plan?format={format}"), "").text;
        assert!(file.contains("&lt;b id") && !file.contains("<b id"), "{format}");
    }
    server.send("GET", &format!("queries/{encoded}"), "").error(404, "not-found");
    assert!(!server.send("GET", "/metrics", "").text.contains("DROP"));
}
