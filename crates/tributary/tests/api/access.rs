//! Who may ask, and what an upload may name.

use std::fs;

use serde_json::json;

use crate::FORK;
use crate::folder::{Folder, stderr};
use crate::server::Server;

#[test]
fn another_address_than_loopback_needs_a_token() {
    let folder = Folder::new();
    let refused = folder.command("serve --listen 0.0.0.0:0").env_remove("TRIBUTARY_TOKEN").output();
    let refused = refused.unwrap();
    assert_eq!(refused.status.code(), Some(2));
    assert!(stderr(&refused).contains("needs a token"));
    assert!(stderr(&folder.run("serve --listen 127.0.0.1:0 --token=", 2)).contains("a token has"));
    assert!(folder.names().is_empty());
}

#[test]
fn a_token_from_a_flag_a_file_or_the_environment_guards_all_data() {
    let folder = Folder::with(&[("token", "opensesame\n")]);
    for (flags, variable) in [
        ("--token opensesame", None),
        ("--token-file token", None),
        ("", Some(("TRIBUTARY_TOKEN", "opensesame"))),
    ] {
        let server = Server::with_variables(
            &folder,
            &format!("demo --no-workers {flags}"),
            variable.as_slice(),
        );
        assert_eq!(server.get("health")["needs_token"], true);
        server.get("/openapi.json");
        for path in ["topology", "events", "queries", "placements/q1/plan", "/metrics"] {
            server.send("GET", path, "").error(401, "unauthorized");
        }
        for wrong in ["Bearer opensesam", "Bearer opensesame1", "Basic opensesame", "opensesame"] {
            let client = server.with("authorization", wrong);
            client.send("POST", "placements", "{}").error(401, "unauthorized");
        }
        let client = server.with("authorization", "Bearer opensesame");
        client.post("placements", &json!({}), 200);
        assert!(client.events().next().is_some());
        assert!(!folder.read("log").contains("opensesam"));
    }
}

#[test]
fn a_foreign_page_cannot_drive_it() {
    let folder = Folder::new();
    let server = Server::start(&folder, "demo --no-workers --allow-host fog.test");
    let failure = json!({"node": "tower", "failed": true});
    for (header, value) in [
        ("origin", "http://other.test"),
        ("origin", "null"),
        ("origin", "http://127.0.0.1"),
        ("origin", "https://fog.test.other.test"),
        ("sec-fetch-site", "cross-site"),
        ("host", "other.test"),
        ("host", "localhost.other.test"),
        ("host", "other.test@localhost"),
    ] {
        let client = server.with(header, value);
        client.send("POST", "topology/failures", &failure.to_string()).error(403, "forbidden");
        let read = client.send("GET", "topology", "");
        read.error(403, "forbidden");
        assert!(!read.headers.contains_key("access-control-allow-origin"));
    }
    assert_eq!(server.get("topology")["failed"], json!([]));

    for (header, value) in [
        ("origin", &*format!("http://{}", server.address)),
        ("origin", "https://fog.test"),
        ("host", "FOG.test:7470"),
        ("host", "[::1]:7470"),
    ] {
        server.with(header, value).post("topology/failures", &failure, 200);
    }
    let headers = server.send("GET", "/nowhere", "").headers;
    let policy = headers["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
}

const NODES: &str = "id,x,y\nsink,0,0\ncamera,3,4\n";

#[test]
fn an_upload_names_no_file_and_no_address_by_default() {
    let folder = Folder::with(&[("nodes.csv", NODES)]);
    let server = Server::start(&folder, "serve");
    for scenario in [
        "nodes: nodes.csv".to_owned(),
        FORK.replace("rate: 5", "rate: 5, file: nodes.csv"),
        FORK.replace("rate: 5", "rate: 5, tcp: 'meter.test:9000'"),
        FORK.replace("node: cloud}", "node: cloud, file: out.csv}"),
        "logical: [{name: s, schema: [a]}]
physical: [{logical: s, type: File, source_config: {file_path: nodes.csv}}]"
            .to_owned(),
        FORK.replace("node: cloud}", "node: cloud, mqtt: {address: broker.test, topic: alerts}}"),
    ] {
        server.send("PUT", "topology", &scenario).error(403, "forbidden");
    }
    let streams = "sinks: [{name: out, node: sink, file: out.csv}]";
    let upload = json!({"text": NODES, "streams": streams}).to_string();
    server.send("PUT", "topology", &upload).error(403, "forbidden");
    server.send("GET", "topology", "").error(409, "no-topology");
}

#[test]
fn an_upload_names_only_what_the_operator_allowed() {
    let folder = Folder::with(&[("private.csv", NODES)]);
    let (open, private) = (folder.path().join("open"), folder.path().join("private.csv"));
    fs::create_dir(&open).unwrap();
    fs::write(open.join("nodes.csv"), NODES).unwrap();
    std::os::unix::fs::symlink(&private, open.join("link.csv")).unwrap();
    std::os::unix::fs::symlink(folder.path(), open.join("up")).unwrap();
    std::os::unix::fs::symlink("../absent.csv", open.join("loose.csv")).unwrap();
    let server = Server::start(&folder, "serve --allow-files open --allow-address meter.test:9000");

    let absolute = private.to_str().unwrap();
    for path in
        ["../private.csv", "../absent.csv", "link.csv", "loose.csv", "up/private.csv", absolute]
    {
        let as_sink = FORK.replace("node: cloud}", &format!("node: cloud, file: '{path}'}}"));
        for scenario in [format!("nodes: '{path}'"), as_sink] {
            server.send("PUT", "topology", &scenario).error(403, "forbidden");
        }
    }
    let by_node = |id| {
        let sources = "[{tier: t, file: '{node}.csv'}]";
        format!(
            "nodes: [{{id: nodes, tier: t}}, {{id: '{id}', tier: t}}]\nlinks: []\n\
             streams: [{{name: s, schema: [a], sources: {sources}}}]"
        )
    };
    server.send("PUT", "topology", &by_node("link")).error(403, "forbidden");
    server.send("PUT", "topology", &by_node("other")).json(200);
    let from = |address| FORK.replace("rate: 5", &format!("rate: 5, tcp: '{address}'"));
    server.send("PUT", "topology", &from("meter.test:9001")).error(403, "forbidden");
    server.send("PUT", "topology", &from("meter.test:9000")).json(200);
    server.send("PUT", "topology", "nodes: nodes.csv").json(200);

    drop(server);
    fs::remove_dir_all(open).unwrap();
    assert_eq!(Server::start(&folder, "serve").get("topology")["node_count"], 2);
}
