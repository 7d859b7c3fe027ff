//! Queries are deployed, rolled back and stopped, and workers come and go, and report.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::cluster::{Cluster, Process, accept, eventually, program};
use crate::folder::Folder;
use crate::meters::{self, Job, time_of};

/// The sources of `s` are on `a` and `b`, whose rows go through `hub`.
fn chain(sources: Value) -> Folder {
    let link = |from, to, ms| json!({"from": from, "to": to, "latency_ms": ms});
    let scenario = json!({
        "nodes": ["a", "b", "hub", "sink"],
        "links": [link("a", "hub", 20), link("b", "hub", 5), link("hub", "sink", 40)],
        "streams": [{"name": "s", "schema": ["n"], "sources": sources}],
        "sinks": [{"name": "out", "node": "sink", "file": "out.csv"}],
    });
    Folder::with(&[("scenario.yaml", &scenario.to_string())])
}

fn counting() -> Value {
    json!([{"node": ["a", "b"], "rate": 100, "generate": {"columns": {"n": "sequence"}}}])
}

fn server() -> (TcpListener, String) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap().to_string();
    (server, address)
}

/// How many sources a worker reads, and whether it has the results' file open.
fn holdings(cluster: &Cluster, id: &str) -> (usize, bool) {
    let list = |what| fs::read_dir(format!("/proc/{}/{what}", cluster.worker(id).0.id())).unwrap();
    let names = list("task").flatten().flat_map(|it| fs::read_to_string(it.path().join("comm")));
    let mut files = list("fd").flatten().flat_map(|it| fs::read_link(it.path()));
    (names.filter(|it| it == "recorder\n").count(), files.any(|it| it.ends_with("out.csv")))
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_deployment_that_fails_on_one_worker_is_rolled_back_on_all() {
    let (server, address) = server();
    let folder = chain(json!([{"node": "a", "tcp": address}, {"node": "b", "file": "b.csv"}]));
    fs::write(folder.path().join("out.csv"), "precious").unwrap();
    let cluster = Cluster::start(folder, "");
    let query = cluster.submit("SELECT * FROM s", "hierarchical");
    let figures = cluster.await_state(&query, "failed");
    let (execution, deployment) = (&figures["execution"], &figures["deployments"][0]);
    assert_eq!((&execution["node"], &execution["epoch"]), (&json!("b"), &Value::Null));
    assert_eq!(deployment["state"], "rolled-back");
    assert!(deployment["reason"].as_str().unwrap().contains("b.csv"), "{deployment}");
    assert_eq!(["a", "sink"].map(|id| holdings(&cluster, id)), [(0, false); 2]);
    server.set_nonblocking(true).unwrap();
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(cluster.folder.read("out.csv"), "precious");

    fs::write(cluster.folder.path().join("b.csv"), "7\n").unwrap();
    drop(accept(&server));
    cluster.await_state(&query, "finished");
    assert_eq!(cluster.folder.read("out.csv"), "n\n7\n");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn stopping_a_query_ends_its_tasks_and_its_connections() {
    let (server, address) = server();
    let cluster = Cluster::start(chain(json!([{"node": "a", "tcp": address}, {"node": "b"}])), "");
    let query = cluster.submit("SELECT * FROM s", "hierarchical");
    let mut connection = accept(&server);
    connection.write_all(b"4711\n").unwrap();
    eventually(
        || "the row".into(),
        || cluster.rows("out.csv").contains(&"4711".into()).then_some(()),
    );
    let held = || ["a", "sink"].map(|id| holdings(&cluster, id));
    assert_eq!(held(), [(1, false), (0, true)]);

    cluster.api.stop(&query);
    eventually(|| format!("an end to {:?}", held()), || (held() == [(0, false); 2]).then_some(()));
    assert_eq!(connection.read(&mut [0]).unwrap(), 0);
    cluster.await_workers();
}

#[test]
fn a_second_worker_of_a_node_is_refused_until_the_first_has_gone() {
    let mut cluster = Cluster::start(chain(counting()), "");
    let query = cluster.submit("SELECT * FROM s", "hierarchical");
    let log = File::create(cluster.folder.path().join("second")).unwrap();
    let arguments = format!("worker --coordinator {} --id hub", cluster.api.address);
    let _second = Process(program(&cluster.folder, &arguments).stderr(log).spawn().unwrap());
    let said = || cluster.folder.read("second");
    eventually(said, || said().contains("has a worker already").then_some(()));
    let before = cluster.rows("out.csv").len();
    eventually(|| "more rows".into(), || (cluster.rows("out.csv").len() > before).then_some(()));
    assert_eq!(cluster.execution(&query)["execution"]["epoch"], 1);

    cluster.kill("hub");
    // Each source has had 100 more rows by then, and both count alike.
    let count = cluster.rows("out.csv").len() / 2 + 100;
    let written = || {
        let mut numbers: Vec<usize> =
            cluster.rows("out.csv").iter().map(|it| it.parse().unwrap()).collect();
        numbers.retain(|&number| number < count);
        numbers.sort_unstable();
        Some(numbers).filter(|numbers| numbers.len() >= 2 * count)
    };
    let written =
        eventually(|| format!("the second worker: {}", cluster.execution(&query)), written);
    assert_eq!(written, Vec::from_iter((0..count).flat_map(|number| [number; 2])));
}

#[test]
fn a_restarted_sink_goes_on_without_losing_a_result() {
    let nodes = ["a0", "b0", "hub", "sink"]
        .map(|id| json!({"id": id, "slots": if id == "hub" { 20 } else { 0 }}));
    let links = [("a0", "hub"), ("b0", "hub"), ("hub", "sink")]
        .map(|(from, to)| json!({"from": from, "to": to}));
    let scenario = meters::scenario(nodes.into(), links.into(), [&["a0".into()], &["b0".into()]]);
    let mut cluster = Cluster::start(Folder::with(&[("scenario.yaml", &scenario)]), "");
    let queries = Job::ALL.map(|job| cluster.submit(&job.sql(), "hierarchical"));
    Job::check(&Job::ALL, &cluster, 1, "the start");
    cluster.kill("sink");
    let before = Job::ALL.map(|job| job.reach(&cluster) / 500 * 500 + 2000);
    cluster.await_execution(&queries[0], |it| it["execution"]["state"] == "no-workers");
    cluster.add_worker("sink", "");

    // What it wrote just before its death may come again.
    for (job, before) in Job::ALL.into_iter().zip(before) {
        let expected = job.expected(1, before);
        let written = || {
            Vec::from_iter(cluster.rows(&job.file()).into_iter().filter(|it| time_of(it) < before))
        };
        let times = |rows: &[String], row| rows.iter().filter(|it| *it == row).count();
        let is_whole =
            |rows: &Vec<_>| expected.iter().all(|row| times(rows, row) >= times(&expected, row));
        let written = eventually(
            || format!("all of {job:?}: {:?}", written()),
            || Some(written()).filter(is_whole),
        );
        assert_eq!(BTreeSet::from_iter(&written), BTreeSet::from_iter(&expected), "{job:?}");
        assert_eq!(
            times(&written, &expected[0]),
            times(&expected, &expected[0]),
            "{job:?} began anew"
        );
    }
}

#[test]
fn workers_report_round_trips_coordinates_rates_and_selectivities() {
    let cluster = Cluster::start(chain(counting()), "--emulate-latency");
    let query = cluster.submit("SELECT * FROM s WHERE n % 4 = 0", "hierarchical");
    let is_near = |value: &Value, wanted: f64| {
        value.as_f64().is_some_and(|it| (it / wanted - 1.0).abs() < 0.2)
    };
    let measured = || cluster.api.get("topology/measurements");
    let is_whole = |it: &Value| {
        let links = [("a", "hub"), ("b", "hub"), ("hub", "sink")];
        links.iter().all(|(from, to)| {
            it["latencies_ms"][from][to].is_number() && it["coordinates"][from]["x_ms"].is_number()
        }) && ["a", "b"].iter().all(|source| is_near(&it["rates"]["s"][source], 100.0))
            && is_near(&it["selectivities"][query["id"].to_string()]["1"], 0.25)
    };
    let measured = eventually(
        || format!("all measurements: {}", measured()),
        || Some(measured()).filter(is_whole),
    );
    for (from, to, ms) in [("a", "hub", 20.0), ("b", "hub", 5.0), ("hub", "sink", 40.0)] {
        assert!(measured["latencies_ms"][from][to].as_f64() >= Some(ms), "{measured}");
    }
    assert_ne!(measured["coordinates"]["a"], measured["coordinates"]["hub"]);

    // The sink gets a quarter of the rows, where the plan expects half.
    let is_measured = |link: &Value| {
        link["to"] == "sink" && is_near(&link["rate"], 50.0) && link["predicted_rate"] == 100.0
    };
    let figures = cluster
        .await_execution(&query, |it| it["links"].as_array().unwrap().iter().any(is_measured));
    assert!(figures["latency"]["p50_ms"].as_f64() >= Some(45.0), "{}", figures["latency"]);
    assert!(figures["latency"]["max_ms"].as_f64() >= Some(60.0), "{}", figures["latency"]);
    let workers = cluster.api.get("workers");
    for worker in workers["workers"].as_array().unwrap() {
        assert!(
            worker["memory_bytes"].as_u64() > Some(0) && worker["load"].is_number(),
            "{worker}"
        );
    }
}
