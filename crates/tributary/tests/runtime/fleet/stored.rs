//! What a fleet has stored, and what its workers say, as each was first written.

use std::fs;

use serde_json::{Value, json};
use tributary_protocol::{Orders, Report, Standing, Update, patch};

use crate::cluster::{Process, eventually, program};
use crate::folder::Folder;
use crate::server::Server;

/// The sink had written one window when it died. The source then got two more rows, and ended.
#[test]
fn a_fleet_goes_on_from_the_first_versions_of_its_files() {
    let folder = Folder::new();
    let path = |name: &str| folder.path().join(name);
    ["edge", "tributary-data"].iter().for_each(|it| fs::create_dir(path(it)).unwrap());
    for (name, text) in [
        ("edge/identity.json", include_str!("../../fixtures/worker-identity-format-1.json")),
        ("edge/orders.json", include_str!("../../fixtures/worker-orders-format-1.json")),
        (".out.csv.progress", include_str!("../../fixtures/file-progress-format-1.json")),
        ("out.csv", "start,room,n,_revision,missing\n0,hall,2,0,\nnot committed\n"),
    ] {
        fs::write(path(name), text).unwrap();
    }
    for (name, sql) in [
        ("edge/72a4c9dd92172d5a.journal", include_str!("../../fixtures/journal-version-1.sql")),
        ("tributary-data/catalog.sqlite", include_str!("../../fixtures/catalog-version-2.sql")),
    ] {
        rusqlite::Connection::open(path(name)).unwrap().execute_batch(sql).unwrap();
    }
    fs::write(path("edge/72a4c9dd92172d5a.last"), [4, !4].map(u64::to_le_bytes).concat()).unwrap();

    let server = Server::start(&folder, "serve");
    let _workers = ["edge --data edge", "cloud"].map(|flags| {
        let arguments = format!("worker --coordinator {} --files . --id {flags}", server.address);
        Process(program(&folder, &arguments).spawn().unwrap())
    });
    let detail = || server.get("queries/1/execution");
    eventually(
        || detail().to_string(),
        || (detail()["execution"]["state"] == "finished").then_some(()),
    );
    // The windows of the rows that the worker had not counted yet are also revised.
    let written = folder.read("out.csv");
    let rows: Vec<_> = written.lines().skip(1).collect();
    assert_eq!(rows[..3], ["0,hall,2,0,", "1000,hall,2,0,", "2000,roof,1,0,"]);
    assert!(rows[3..].iter().all(|it| ["1000,hall,2,1,", "2000,roof,1,1,"].contains(it)));
    assert_eq!([&detail()["results"]["rows"], &detail()["sources"][0]["rows"]], [rows.len(), 5]);
}

#[test]
fn an_exchange_in_version_3_of_the_protocol_is_understood() {
    let (mut report, mut standing) = (Value::Null, Value::Null);
    for line in include_str!("../../fixtures/protocol-version-3.jsonl").lines() {
        let (said, orders): (Value, Orders) = serde_json::from_str(line).unwrap();
        match serde_json::from_value::<Update>(said.clone()) {
            Ok(update) => {
                update.patch.into_iter().for_each(|it| patch::apply(&mut report, it).unwrap())
            }
            Err(_) => report = said,
        }
        match orders.standing {
            Some(news) if orders.is_patch => patch::apply(&mut standing, news).unwrap(),
            news => standing = news.unwrap_or(standing),
        }
    }
    let (report, standing): (Report, Standing) =
        serde_json::from_value(json!([report, standing])).unwrap();
    assert_eq!(report.runs[0].sources[0].counts.rows, 3);
    assert!(standing.runs[0].tasks[0].start.as_ref().unwrap().is_first);
    let (_folder, server) = Server::on("nodes: [edge, cloud]\nlinks: [{from: edge, to: cloud}]");
    let body = json!(report).to_string();
    assert_eq!(server.send("POST", tributary_protocol::REPORT_PATH, &body).status, 200);
}

/// The workers and the sinks' files are gone, so the results go on from the catalog's progress.
#[test]
fn a_group_goes_on_from_a_catalog_of_version_3() {
    let folder = Folder::new();
    fs::create_dir(folder.path().join("tributary-data")).unwrap();
    let catalog = rusqlite::Connection::open(folder.path().join("tributary-data/catalog.sqlite"));
    catalog.unwrap().execute_batch(include_str!("../../fixtures/catalog-version-3.sql")).unwrap();
    let server = Server::start(&folder, "serve");
    assert_eq!(server.get("topology")["reserved"]["slots"], 3);
    let _workers = ["edge", "cloud"].map(|node| {
        let arguments = format!("worker --coordinator {} --files . --id {node}", server.address);
        Process(program(&folder, &arguments).spawn().unwrap())
    });
    let is_over = |id| server.get(&format!("queries/{id}"))["execution"]["state"] == "finished";
    eventually(|| server.get("queries").to_string(), || (1..=3).all(is_over).then_some(()));
    let sums = "start,total\n2000,245\n3000,345\n4000,445\n5000,545\n";
    assert_eq!(
        ["sums.csv", "again.csv", "rows.csv"].map(|it| folder.read(it)),
        [sums, sums, "v\n40\n"]
    );
}
