//! What outlasts the process, and what is refused at the start.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::mpsc;
use std::{fs, thread};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::folder::{Folder, stderr};
use crate::reservations::{SCARCE, audit};
use crate::server::{Client, Server};
use crate::{FORK, filter, list};

pub(crate) fn catalog(folder: &Folder) -> PathBuf {
    folder.path().join("tributary-data/catalog.sqlite")
}

pub(crate) fn everything(client: &Client) -> [Value; 3] {
    let mut topology = client.get("topology");
    topology["topology_revision"].take();
    [topology, client.get("policies"), client.get("queries")]
}

#[test]
fn a_restart_with_the_same_file_keeps_every_change_and_another_file_replaces_them() {
    let (folder, server) = Server::on(FORK);
    let [first, _] = ["first", "second"].map(|name| server.post("queries", &filter(name), 201));
    let change = json!({"op": "update-node", "id": "far", "capacity": 70});
    server.post("topology/changes", &change, 200);
    server.set_failed("near", true);
    let before = everything(&server);
    drop(server);
    for arguments in ["serve", "serve ./scenario.yaml"] {
        assert_eq!(everything(&Server::start(&folder, arguments)), before);
    }

    let server = Server::start(&folder, "serve scenario.yaml --capacity 99");
    assert_eq!(server.get("topology")["nodes"][2]["capacity"], 99.0);
    assert_eq!(server.get(&format!("queries/{}", first["id"]))["state"], "running");
}

#[test]
fn plans_with_the_largest_rates_are_read_back() {
    let streams = "streams: [{name: s, schema: [ts, k], sources: [{node: a, rate: 1e15}]}]";
    let (folder, server) =
        Server::on(&format!("nodes: [a, sink]\nlinks: [{{from: a, to: sink}}]\n{streams}"));
    let join = |left: String, at: usize| {
        format!(
            "SELECT ts, k FROM ({left}) INNER JOIN (SELECT ts AS t{at}, k AS k{at} FROM s) \
             ON k > k{at} WINDOW TUMBLING(ts, t{at}, SIZE 3000 DAY)"
        )
    };
    for joins in [1, 20] {
        let query = (0..joins).fold("SELECT ts, k FROM s".to_owned(), join);
        server.post("queries", &json!({"query": query}), 201);
    }
    server.post("topology/changes", &json!({"op": "add-node", "id": "b"}), 200);
    let before = everything(&server);
    drop(server);
    assert_eq!(everything(&Server::start(&folder, "serve")), before);
}

#[test]
fn the_operators_queries_are_submitted_once_and_no_id_is_given_twice() {
    let folder = Folder::with(&[("fork.yaml", FORK), ("all.sql", "SELECT * FROM power")]);
    drop(Server::start(&folder, "serve fork.yaml --query @all.sql"));
    let server = Server::start(&folder, "serve fork.yaml --query @all.sql");
    let queries = &server.get("queries")["queries"];
    assert_eq!(list(queries).len(), 1);
    server.stop(&queries[0]);
    drop(server);
    assert_eq!(Server::start(&folder, "serve").post("queries", &filter("next"), 201)["id"], 2);
}

/// What the clients know for sure.
#[derive(Default)]
struct Acknowledged {
    running: BTreeSet<u64>,
    stopped: BTreeSet<u64>,
    /// Each batch of changes adds two nodes, whose ids start with this.
    batches: Vec<String>,
}

/// Writes until the server is gone, and ticks after each answer.
fn write_away(client: &Client, name: &str, tick: &mpsc::Sender<()>) -> Acknowledged {
    let mut known = Acknowledged::default();
    let send = |method, path: &str, body: Value| {
        let answer = client.attempt(method, path, &body.to_string()).ok()?;
        assert!(answer.status < 500, "{}", answer.text);
        tick.send(()).map(|()| answer).ok()
    };
    let mut round = |number: usize| {
        let submitted = send("POST", "queries", filter(name))?;
        let id = (submitted.status == 201).then(|| submitted.json(201)["id"].as_u64().unwrap());
        known.running.extend(id);
        let batch = format!("{name}-{number}");
        let add = |side| json!({"op": "add-node", "id": format!("{batch}-{side}")});
        send("POST", "topology/changes", json!([add("left"), add("right")]))?.json(200);
        known.batches.push(batch);
        send(
            "POST",
            "topology/failures",
            json!({"node": "a", "failed": number.is_multiple_of(2)}),
        )?;
        if let Some(id) = id {
            known.running.remove(&id);
            assert_eq!(send("DELETE", &format!("queries/{id}"), json!(null))?.status, 204);
            known.stopped.insert(id);
        }
        Some(())
    };
    assert!((0..1000).any(|number| round(number).is_none()), "the server was not killed");
    known
}

fn assert_whole(client: &Client, known: &[Acknowledged]) {
    let [topology, _, queries] = everything(client);
    let queries = list(&queries["queries"]);
    let ids: BTreeSet<u64> = queries.iter().map(|it| it["id"].as_u64().unwrap()).collect();
    let mut batches: BTreeMap<String, usize> = BTreeMap::new();
    for node in list(&client.get("topology/nodes?limit=1000&search=-")["nodes"]) {
        *batches
            .entry(node["id"].as_str().unwrap().rsplit_once('-').unwrap().0.into())
            .or_default() += 1;
    }
    assert!(batches.values().all(|&nodes| nodes == 2), "half a batch: {batches:?}");
    for known in known {
        assert!(known.running.is_subset(&ids) && known.stopped.is_disjoint(&ids));
        assert!(known.batches.iter().all(|batch| batches.contains_key(batch)));
    }
    assert_eq!(topology["reserved"]["slots"], audit(client));
}

#[test]
fn after_kill_9_every_acknowledged_write_is_there_and_no_half_of_one() {
    let (folder, mut server) = Server::on(SCARCE);
    let (mut random, mut known) = (Xoshiro256PlusPlus::seed_from_u64(6), Vec::new());
    for life in 0..12 {
        let (client, (tick, ticks)) = (server.client.clone(), mpsc::channel());
        thread::scope(|scope| {
            let writer = |number| {
                let (client, tick) = (&client, tick.clone());
                scope.spawn(move || write_away(client, &format!("w{life}-{number}"), &tick))
            };
            let writers: Vec<_> = (0..4).map(writer).collect();
            drop(tick);
            ticks.iter().take(random.random_range(1..60)).for_each(drop);
            thread::sleep(std::time::Duration::from_micros(random.random_range(0..3000)));
            drop(server);
            known.extend(writers.into_iter().map(|writer| writer.join().unwrap()));
        });
        server = Server::start(&folder, "serve");
        // It would have had to repair a query whose plan had not followed the topology.
        assert!(!folder.read("log").contains("a query"), "{}", folder.read("log"));
        assert_whole(&server, &known);
    }
    assert!(
        known.iter().any(|it| !it.stopped.is_empty())
            && known.iter().any(|it| !it.running.is_empty())
    );
}

#[test]
fn a_second_coordinator_on_the_same_folder_is_refused() {
    let folder = Folder::with(&[("fork.yaml", FORK)]);
    let server = Server::start(&folder, "serve fork.yaml --data tributary-data");
    let refused = stderr(&folder.run("serve --listen 127.0.0.1:0", 2));
    assert!(refused.contains("another coordinator is using it"), "{refused}");
    server.post("queries", &filter("still"), 201);
}

/// A catalog that the first release wrote.
pub(crate) fn sample() -> Folder {
    sample_of(include_str!("../fixtures/catalog-version-1.sql"))
}

pub(crate) fn sample_of(text: &str) -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.path().join("tributary-data")).unwrap();

    Connection::open(catalog(&folder)).unwrap().execute_batch(text).unwrap();
    folder
}

#[test]
fn a_catalog_of_version_1_is_read() {
    let folder = sample();
    // Its workers are not taken for gone while the test looks.
    let server = Server::start(&folder, "serve --worker-timeout 3600");
    let [topology, policies, queries] = everything(&server);
    let of_each = |items: &Value, pointer| -> Value {
        list(items).iter().map(|it| it.pointer(pointer).cloned().unwrap_or_default()).collect()
    };
    assert_eq!(topology["failed"], json!(["near", "new"]));
    assert_eq!(of_each(&topology["nodes"], "/slots"), json!([0, 1, 0, 0, 1, 0]));
    assert_eq!([2, 3].map(|at| &topology["nodes"][at]["capacity"]), [70.0, 500.0]);
    let joined = list(&topology["links"]).iter().find(|link| link["from"] == "new").unwrap();
    let measured = server.get("topology/measurements")["latencies_ms"]["new"]["cloud"].take();
    assert!(measured.is_f64() && joined["latency_ms"] == measured, "{joined}");
    assert_eq!(list(&policies["policies"]).last().unwrap()["description"], "Room for bursts.");
    assert_eq!(list(&server.get("workers")["workers"]).len(), 5);

    let queries = &queries["queries"];
    assert_eq!(of_each(queries, "/state"), json!(["running", "waiting", "running"]));
    assert_eq!(of_each(queries, "/strategy"), json!(["low-latency", "wide", "low-latency"]));
    assert_eq!(of_each(queries, "/moves/moved/0/to"), json!(["spare", null, null]));
    assert_eq!(of_each(queries, "/execution/epoch"), json!([1, null, 1]));
    let finished = server.get("queries/1/execution");
    assert_eq!(finished["execution"]["state"], "finished");
    assert_eq!(of_each(&finished["results"]["latest"], "/cells/0"), json!(["1", "2"]));
    assert_eq!(server.get("queries/3/execution")["results"]["rows"], 2);
    assert!(!folder.read("log").contains("a query"), "the stored plan was not kept");
}

#[track_caller]
fn assert_refused_untouched(folder: &Folder, words: &str) {
    let files = || {
        let paths = fs::read_dir(folder.path().join("tributary-data")).unwrap();
        let paths = paths.map(|entry| entry.unwrap().path()).filter(|it| !it.ends_with("lock"));
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect::<BTreeMap<_, _>>()
    };
    let before = files();
    let refused = stderr(&folder.run("serve --listen 127.0.0.1:0", 2));
    assert!(refused.contains(words), "{refused}");
    assert!(files() == before, "the catalog was touched");
}

#[test]
fn a_newer_or_foreign_or_edited_catalog_is_refused_untouched() {
    for (edit, words) in [
        ("PRAGMA user_version = 5", "a newer Tributary"),
        ("PRAGMA application_id = 7", "not one of Tributary's"),
        ("DROP TABLE plans", "damaged"),
        ("DELETE FROM files", "damaged"),
        ("UPDATE changes SET content = replace(content, '70', '71')", "checksum"),
    ] {
        let folder = sample();
        Connection::open(catalog(&folder)).unwrap().execute_batch(edit).unwrap();
        assert_refused_untouched(&folder, words);
    }
}

#[test]
fn a_damaged_file_is_refused_untouched() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes[..16].fill(b'x'),
        |bytes| bytes[8192..12288].fill(0xff),
    ];
    for damage in damages {
        let folder = sample();
        let mut bytes = fs::read(catalog(&folder)).unwrap();
        damage(&mut bytes);
        fs::write(catalog(&folder), bytes).unwrap();
        assert_refused_untouched(&folder, "damaged");
    }
}

#[test]
fn the_log_that_a_newer_release_left_in_a_crash_stays_too() {
    let folder = sample();
    let newer = Connection::open(catalog(&folder)).unwrap();
    newer
        .set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
        .unwrap();
    newer.execute_batch("PRAGMA user_version = 5").unwrap();
    drop(newer);
    assert!(folder.path().join("tributary-data/catalog.sqlite-wal").exists());
    assert_refused_untouched(&folder, "a newer Tributary");
}
