//! `apply`, `status` and `stop`, against a coordinator without workers.

use serde_json::json;

use crate::catalog::everything;
use crate::folder::{Folder, stderr, stdout};
use crate::reservations::SCARCE;
use crate::server::Server;
use crate::{FORK, filter, list};

const HIGH: &str =
    "  - {name: high, strategy: low-latency, query: SELECT * FROM power WHERE watts > 900}\n";
const LOW: &str =
    "  - {name: low, strategy: low-latency, query: SELECT * FROM power WHERE watts < 9}\n";

fn apply(folder: &Folder, server: &Server, (text, flags): (&str, &str), status: i32) -> String {
    std::fs::write(folder.path().join("git.yaml"), text).unwrap();
    let output =
        folder.run(&format!("apply git.yaml --coordinator {} {flags}", server.address), status);
    stdout(&output) + &stderr(&output)
}

fn names(server: &Server) -> Vec<String> {
    list(&server.get("queries")["queries"])
        .iter()
        .map(|it| format!("{} {}", it["id"], it["name"].as_str().unwrap()))
        .collect()
}

#[test]
fn apply_matches_a_file_by_name_and_a_second_run_changes_nothing() {
    let folder = Folder::new();
    let server = Server::start(&folder, "serve");
    let apply = |text: &str, flags: &str| apply(&folder, &server, (text, flags), 0);
    let both = format!("{FORK}queries:\n{HIGH}{LOW}");
    assert!(apply(&both, "--dry-run").contains("+ topology\n+ query \"high\"\n"));
    server.send("GET", "topology", "").error(409, "no-topology");
    assert!(apply(&both, "").contains("2 created"));
    server.post(
        "topology/changes",
        &json!({"op": "update-node", "id": "far", "capacity": 70}),
        200,
    );
    let revision = || server.events().next().unwrap()["revision"].clone();
    let (before, nothing) = (revision(), "Nothing to change. Queries: 2 unchanged.\n");
    assert_eq!(apply(&both, "--prune"), nothing);
    assert_eq!(revision(), before);
    assert_eq!(apply(&format!("# Only a comment is new.\n{both}"), "--prune"), nothing);

    let edited = format!("{FORK}queries:\n{}", HIGH.replace("900", "800"));
    let said = apply(&edited, "");
    assert!(
        said.contains("~ query \"high\" (id 1): query")
            && said.contains("\"low\" (id 2) is not in the file"),
        "{said}"
    );
    assert_eq!(server.get("topology")["nodes"][2]["capacity"], 70.0);
    assert!(apply(&edited, "--prune --dry-run").contains("- query \"low\""));
    assert_eq!(names(&server), ["1 high", "2 low"]);
    // Both slots are taken, so the new query fits only once the old one is pruned.
    apply(
        &format!("queries:\n{HIGH}{}", LOW.replace("low,", "other,").replace("< 9", "< 8")),
        "--prune",
    );
    assert_eq!(names(&server), ["1 high", "3 other"]);

    let said = apply(&edited.replace("latency_ms: 4", "latency_ms: 5"), "");
    assert!(
        said.contains("~ topology")
            && said.contains("changes that were made to the old topology end"),
        "{said}"
    );
    drop(server);
    assert_eq!(Server::start(&folder, "serve").get("topology")["links"][1]["latency_ms"], 5.0);
}

#[test]
fn a_refused_file_is_told_an_amount_although_other_queries_wait() {
    let (folder, server) = Server::on(SCARCE);
    for host in ["a", "a", "a", "b"] {
        let mut pinned = filter(host);
        pinned["pins"] = json!({"filter": host});
        server.post("queries", &pinned, 201);
    }
    server.post("topology/changes", &json!({"op": "update-node", "id": "a", "slots": 0}), 200);
    let smaller = SCARCE.replace("slots: 3", "slots: 0").replace("capacity: 1.3", "capacity: 0.1");
    let said = apply(&folder, &server, (&smaller, ""), 1);
    assert!(said.contains("\"b\" would lose") && said.contains("all fits"), "{said}");
}

#[test]
fn a_file_that_is_refused_in_any_part_changes_nothing() {
    let (folder, server) = Server::on(FORK);
    server.post("queries", &filter("theirs"), 201);
    for (text, status, cause) in [
        (format!("queries:\n{HIGH}{LOW}"), 1, "the query \"low\": no valid placement"),
        (format!("queries:\n{HIGH}{}", LOW.replace("watts", "wats")), 2, "did you mean \"watts\""),
        (format!("queries:\n{HIGH}{HIGH}"), 2, "two queries are named"),
        (FORK.replace("slots: 1", "slots: 0"), 1, "\"theirs\" would lose its placement"),
        (FORK.replace("rate: 5", "rate: 5, file: /etc/hostname"), 2, "--allow-files"),
        ("queries:\n".to_owned(), 2, "queries"),
    ] {
        let said = apply(&folder, &server, (&text, ""), status);
        assert!(said.contains(cause), "{text}: {said}");
        assert_eq!(names(&server), ["1 theirs"]);
    }
}

#[test]
fn apply_sends_the_tables_that_a_scenario_names() {
    let folder = Folder::with(&[("nodes.csv", "id,x,y\nsink,0,0\nmeter,3,4\n")]);
    let server = Server::start(&folder, "serve");
    let text = "nodes: nodes.csv\nstreams: [{name: s, schema: [v], sources: [{node: meter, rate: 1}]}]\nquery: SELECT * FROM s\n";
    assert!(apply(&folder, &server, (text, "--capacity 9"), 0).contains("+ query \"q0\""));
    assert!(apply(&folder, &server, (text, "--capacity 9"), 0).starts_with("Nothing to change"));
    assert_eq!(server.get("topology")["nodes"][0]["capacity"], 9.0);
}

#[test]
fn status_says_first_why_a_query_is_stuck_and_stop_finds_it_by_name() {
    let (folder, server) = Server::on(FORK);
    let run = |command: &str, status| {
        let output = folder.run(&format!("{command} --coordinator {}", server.address), status);
        stdout(&output) + &stderr(&output)
    };
    ["alerts", "twice"].iter().for_each(|name| drop(server.post("queries", &filter(name), 201)));
    server.post("queries", &json!({"query": "SELECT * FROM power", "name": "twice"}), 201);
    server.set_failed("far", true);
    assert!(
        run("status alerts", 0)
            .starts_with("\"alerts\" (id 1) is stuck: it waits for workers on \"meter\"")
    );
    assert!(run("status 2", 0).starts_with("\"twice\" (id 2) is stuck: no valid placement"));
    assert!(run("status", 0).lines().next().unwrap().contains("3 queries, 3 stuck"));
    assert!(run("stop twice", 2).contains("give one of their ids: id:2, id:3"));
    assert!(run("stop alert", 2).contains("did you mean \"alerts\""));
    assert_eq!(run("stop alerts", 0), "Stopped \"alerts\" (id 1).\n");
    assert_eq!(server.get("queries/2")["state"], "running");
}

#[test]
fn a_read_only_token_reads_and_tries_and_changes_nothing() {
    let folder = Folder::with(&[
        ("fork.yaml", FORK),
        ("all", "secret"),
        ("read", "look"),
        ("q.yaml", &format!("queries:\n{HIGH}")),
    ]);
    let server = Server::start(&folder, "serve fork.yaml --token-file all --read-token-file read");
    let reader = server.with("authorization", "Bearer look");
    reader.post("placements", &filter("dry"), 200);
    assert_eq!(reader.send("GET", "/metrics", "").status, 200);
    for (method, path) in [
        ("POST", "queries"),
        ("PUT", "topology"),
        ("DELETE", "queries/1"),
        ("POST", "apply"),
        ("POST", "topology/changes"),
    ] {
        reader.send(method, path, "{}").error(403, "forbidden");
    }
    reader.send("POST", "/internal/report", "{}").error(401, "unauthorized");
    let apply = |flags: &str, status| {
        stderr(
            &folder.run(&format!("apply q.yaml --coordinator {} {flags}", server.address), status),
        )
    };
    apply("--token-file read --dry-run", 0);
    assert!(
        apply("--token-file read", 2).contains("may only read")
            && apply("", 2).contains("--token-file")
    );
    assert!(list(&reader.get("queries")["queries"]).is_empty());
    assert!(
        stderr(&folder.run("serve --read-token-file read --listen 127.0.0.1:0", 2))
            .contains("an ordinary token")
    );
}

#[test]
fn a_restart_with_the_old_file_or_the_applied_one_undoes_nothing() {
    let folder = Folder::with(&[("fork.yaml", FORK)]);
    let start = |file: &str| Server::start(&folder, &format!("serve {file} --worker-timeout 3600"));
    let (server, slower) = (start("fork.yaml"), FORK.replace("latency_ms: 4", "latency_ms: 5"));
    apply(&folder, &server, (&slower, ""), 0);
    server.post("topology/changes", &json!({"op": "add-node", "id": "new"}), 200);
    apply(&folder, &server, (&format!("{slower}queries:\n{HIGH}"), ""), 0);
    let before = everything(&server);
    drop(server);
    for file in ["fork.yaml", "git.yaml"] {
        assert_eq!(everything(&start(file)), before);
    }
}

#[test]
fn a_new_name_is_an_edit_and_a_sinks_file_stays_where_it_is() {
    let folder = Folder::new();
    let text = FORK.replace("node: cloud}]", "node: cloud, file: later/out.csv}]");
    std::fs::create_dir(folder.path().join("site")).unwrap();
    std::fs::write(folder.path().join("site/fork.yaml"), &text).unwrap();
    let server = Server::start(&folder, "serve site/fork.yaml --allow-files .");
    let apply = |text: &str, flags: &str, status| apply(&folder, &server, (text, flags), status);
    assert!(
        apply(&format!("{text}queries:\n{HIGH}"), "", 0)
            .contains("starts the file \"later/out.csv\" anew")
    );
    let renamed = format!("queries:\n{}", HIGH.replace("high", "'1'"));
    assert!(apply(&renamed, "--dry-run", 0).contains("has the same text as \"high\""));
    assert!(!apply(&renamed, "--prune", 0).contains("anew"));
    assert_eq!(names(&server), ["1 1"]);
    // From the scenario's folder this is still inside the allowed one, and from that it would not be.
    apply(&text.replace("later/out.csv", "../out.csv"), "", 0);
    assert!(
        apply(&text.replace("later/out.csv", "later/../../../out.csv"), "", 2)
            .contains("--allow-files")
    );
}

#[test]
fn a_number_that_is_a_name_and_an_id_stops_neither_query() {
    let (folder, server) = Server::on(FORK);
    ["first", "1"].into_iter().for_each(|name| drop(server.post("queries", &filter(name), 201)));
    let stop = |query: &str, status| {
        folder.run(&format!("stop {query} --coordinator {}", server.address), status)
    };
    assert!(stderr(&stop("1", 2)).contains("id:1, id:2"));
    stop("id:2", 0);
    assert_eq!(names(&server), ["1 first"]);
}
