//! Backups, snapshots, and the move between SQLite and PostgreSQL.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use crate::catalog::{catalog, everything, sample, sample_of};
use crate::folder::{Folder, stderr};
use crate::server::Server;
use crate::servers::{Certificates, PostgreSql};
use crate::{FORK, filter, list};

const IN_FOLDER: &str = "serve --data tributary-data --worker-timeout 3600";

fn with_a_query() -> (Folder, Server) {
    let folder = Folder::with(&[("fork.yaml", FORK)]);
    let server = Server::start(&folder, &format!("{IN_FOLDER} fork.yaml"));
    server.post("queries", &filter("first"), 201);
    (folder, server)
}

#[test]
fn a_backup_is_taken_while_it_runs_and_comes_back_after_a_crash() {
    let (folder, server) = with_a_query();
    let before = everything(&server);
    folder.run("backup --out monday.sqlite", 0);
    assert!(stderr(&folder.run("backup --out monday.sqlite", 2)).contains("--replace"));
    assert!(
        stderr(&folder.run("restore monday.sqlite --replace", 2))
            .contains("another coordinator is using it")
    );
    server.post("queries", &filter("second"), 201);
    drop(server);
    assert!(stderr(&folder.run("restore monday.sqlite", 2)).contains("--replace"));
    assert!(stderr(&folder.run("restore fork.yaml --replace", 2)).contains("damaged"));
    folder.run("restore monday.sqlite --replace", 0);
    assert_eq!(everything(&Server::start(&folder, IN_FOLDER)), before);
    folder.run("restore tributary-data/catalog.sqlite.replaced --data undone", 0);
    assert_eq!(
        list(&Server::start(&folder, "serve --data undone").get("queries")["queries"]).len(),
        2
    );
}

#[test]
fn a_backup_that_is_copied_into_place_never_takes_an_old_log() {
    let (folder, server) = with_a_query();
    let before = everything(&server);
    folder.run("backup --out monday.sqlite", 0);
    server.post("queries", &filter("second"), 201);
    drop(server);
    let copy_back = || fs::copy(folder.path().join("monday.sqlite"), catalog(&folder)).unwrap();
    copy_back();
    assert_eq!(everything(&Server::start(&folder, IN_FOLDER)), before);

    // A crash in the middle of a write does leave a log.
    let writer = Connection::open(catalog(&folder)).unwrap();
    writer
        .set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
        .unwrap();
    writer.execute_batch("DELETE FROM plans").unwrap();
    drop(writer);
    copy_back();
    assert!(
        stderr(&folder.run("serve --listen 127.0.0.1:0", 2)).contains("the log of another catalog")
    );
}

#[test]
fn a_locked_catalog_is_called_locked() {
    let folder = sample();
    let other = Connection::open(catalog(&folder)).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let said = stderr(&folder.run("serve --listen 127.0.0.1:0", 2));
    assert!(said.contains("another program has locked") && !said.contains("damaged"), "{said}");
}

#[test]
fn a_snapshot_takes_the_place_of_many_changes() {
    let (folder, server) = with_a_query();
    let rows = |sql| {
        Connection::open(catalog(&folder))
            .unwrap()
            .query_row(sql, [], |row| row.get::<_, u32>(0))
            .unwrap()
    };
    let mut changes =
        (0..).map(|it| json!({"op": "update-node", "id": "far", "capacity": 100 + it}));
    while rows("SELECT count(*) FROM files WHERE key = 'snapshot'") == 0 {
        changes.by_ref().take(200).for_each(|it| drop(server.post("topology/changes", &it, 200)));
    }
    server.post("topology/changes", &json!({"op": "add-node", "id": "late"}), 200);
    assert!(rows("SELECT count(*) FROM changes") < 1000);
    let before = everything(&server);
    drop(server);
    assert_eq!(everything(&Server::start(&folder, &format!("{IN_FOLDER} fork.yaml"))), before);
}

#[test]
fn a_catalog_of_version_4_is_read() {
    let server = Server::start(
        &sample_of(include_str!("../fixtures/catalog-version-4.sql")),
        "serve --data tributary-data",
    );
    let topology = server.get("topology");
    assert_eq!(
        (&topology["nodes"][1]["capacity"], &topology["streams"][0]["source_count"]),
        (&json!(1099.0), &json!(2))
    );
    assert_eq!(server.get("queries/1")["metrics"]["sources"], 2);
}

#[test]
fn the_first_releases_catalog_moves_to_postgresql_and_back_whole() {
    let (folder, certificates) = (sample(), Certificates::new());
    let database = PostgreSql::new(Some(&certificates));
    let secure = format!(
        "{}?sslmode=verify-full&sslrootcert={}",
        database.url(),
        certificates.path("ca.pem")
    );
    folder.run(&format!("restore tributary-data --catalog {secure}"), 0);
    let all = |server: Server| {
        (
            everything(&server),
            server.get("queries/1/execution"),
            server.get("topology/measurements"),
            server.get("workers"),
        )
    };
    let moved = Server::start(&folder, &format!("serve --worker-timeout 3600 --catalog {secure}"));
    assert!(
        stderr(&folder.run(&format!("restore tributary-data --replace --catalog {secure}"), 2))
            .contains("stop them all")
    );
    let in_postgresql = all(moved);
    assert_eq!(in_postgresql, all(Server::start(&folder, IN_FOLDER)));
    folder.run(&format!("restore {secure} --data back"), 0);
    assert_eq!(
        in_postgresql,
        all(Server::start(&folder, "serve --worker-timeout 3600 --data back"))
    );

    let refusal =
        |url: &str| stderr(&folder.run(&format!("serve --listen 127.0.0.1:0 --catalog {url}"), 2));
    let said = refusal(&database.url().replace("word", "sword"));
    assert!(said.contains("password authentication failed") && !said.contains("sword@"), "{said}");
    assert!(
        refusal(&format!("{}?sslmode=verify-full", database.url())).contains("sslrootcert=FILE")
    );
    database.ask("UPDATE tributary_changes SET crc = crc + 1");
    assert!(refusal(&secure).contains("checksum"));
    database.ask("UPDATE tributary_leader SET version = 99");
    assert!(refusal(&secure).contains("a newer Tributary"));
}

#[test]
fn a_standby_leads_with_the_catalog_whatever_its_command_line_says() {
    let other = FORK.replace("latency_ms: 4", "latency_ms: 5")
        + "tables: [{name: t, file: t.csv, schema: [k]}]";
    let files = [
        ("fork.yaml", FORK),
        ("other.yaml", &other),
        ("t.csv", "k\n1\n"),
        ("q.sql", "SELECT nope FROM power"),
    ];
    let (folder, database) = (Folder::with(&files), PostgreSql::new(None));
    let start = |words: &str| {
        Server::start(&folder, &format!("serve {words} --catalog {}", database.url()))
    };
    let (leader, standby) = (start("fork.yaml"), start("other.yaml --query @q.sql"));
    leader.post("topology/changes", &json!({"op": "add-node", "id": "new"}), 200);
    let before = everything(&leader);
    fs::remove_file(folder.path().join("t.csv")).unwrap();
    drop(leader);
    database.0.wait_until(|| standby.attempt("GET", "ready", "").is_ok_and(|it| it.status == 200));
    assert_eq!(everything(&standby), before);
}

#[test]
fn a_node_that_has_left_and_joined_has_no_old_measurements_after_a_restart() {
    let matrix = "id,sink,a,b,c\nsink,0,50,60,70\na,50,0,20,30\nb,60,20,0,10\nc,70,30,10,0\n";
    let folder = Folder::with(&[("pings.csv", matrix)]);
    let server = Server::start(&folder, "serve pings.csv");
    for change in [
        json!({"op": "add-node", "id": "x", "rtt": {"sink": 2, "a": 49}}),
        json!({"op": "remove-node", "id": "x"}),
        json!({"op": "add-node", "id": "x", "rtt": {"a": 200, "b": 210, "c": 220}}),
    ] {
        server.post("topology/changes", &change, 200);
    }
    let latency = |server: Server| {
        server.post("placements", &json!({"strategy": "direct"}), 200)["metrics"]["latency_ms"]
            .take()
    };
    let before = latency(server);
    assert!(before["max"].as_f64().unwrap() > 70.0);
    assert_eq!(latency(Server::start(&folder, "serve pings.csv")), before);
}
