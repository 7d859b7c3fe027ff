//! Queries that share operators write what each would write alone, whatever joins, leaves or fails.

use std::fmt::Write;
use std::fs;
use std::io::Read;
use std::process::Stdio;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use serde_json::{Value, json};

use crate::cluster::{CORES, Cluster, Process, program};
use crate::folder::Folder;
use crate::layers::Layers;
use crate::overlapping::overlapping;
use crate::queue::NO_FAILURES;

const SINKS: usize = 80;

/// Four sensors each read a file of so many rows, 10 ms apart. A tenth of the rows are up to 400 ms behind, and few have no time.
fn cluster(rows: u64, source: &Value, flags: &str) -> Cluster {
    let (layers, folder, mut random) =
        (Layers::new(2, 2, 2), Folder::new(), Random::seed_from_u64(rows));
    let sources = layers.sensors.concat().into_iter().map(|node| {
        let mut text = String::from("ts,id,value\n");
        for row in 0..rows {
            let behind = if random.random_bool(0.1) { random.random_range(0..400) } else { 0 };
            let time = Some(1000 + 10 * row - behind).filter(|_| random.random_bool(0.99));
            let (time, id) =
                (time.map(|it| it.to_string()).unwrap_or_default(), random.random_range(0..3));
            writeln!(text, "{time},{id},{}", random.random_range(0..100)).unwrap();
        }
        fs::write(folder.path().join(format!("{node}.csv")), text).unwrap();
        let mut own = source.clone();
        (own["file"]["path"], own["node"]) = (format!("{node}.csv").into(), node.into());
        own
    });
    let schema = json!([{"name": "ts", "type": "uint64", "nullable": true}, {"name": "id", "type": "uint32", "distinct": 3}, "value"]);
    let mut nodes: Vec<_> = layers.nodes(200).chain([json!({"id": "sink"})]).collect();
    nodes[0]["slots"] = 3.into();
    let sink = |at| json!({"name": format!("out{at}"), "node": if at % 7 == 6 { "h1" } else { "sink" }, "file": format!("out{at}.csv")});
    let scenario = json!({
        "nodes": nodes, "links": layers.links(), "sinks": Vec::from_iter((0..SINKS).map(sink)),
        "streams": [{"name": "a", "schema": schema, "sources": Vec::from_iter(sources)}],
    });
    fs::write(folder.path().join("scenario.yaml"), scenario.to_string()).unwrap();
    Cluster::serve(folder, flags)
}

fn queries() -> Vec<String> {
    let others = [
        "SELECT start, id, MEDIAN(value) FROM a WHERE value > 10 GROUP BY id WINDOW TUMBLING(ts, SIZE 200 MS)",
        "SELECT start, id, COUNT(DISTINCT value) FROM a WHERE value > 10 GROUP BY id WINDOW SLIDING(ts, SIZE 250 MS, ADVANCE BY 100 MS)",
        "SELECT start, id, SUM(value) FROM a WHERE value > 10 GROUP BY id WINDOW SLIDING(ts, SIZE 50 MS, ADVANCE BY 300 MS)",
        "SELECT x.ts, y.value FROM (SELECT * FROM a WHERE value > 90) x JOIN (SELECT * FROM a WHERE value < 10) y ON x.id = y.id WINDOW TUMBLING(x.ts, y.ts, SIZE 200 MS)",
        "SELECT start, MAX(n) FROM (SELECT start AS t, COUNT(*) AS n FROM a WINDOW TUMBLING(ts, SIZE 100 MS)) WINDOW TUMBLING(t, SIZE 1 SEC)",
    ];
    let twice = others.into_iter().chain([others[3], others[4]]).map(String::from);
    (0..13).map(|number| overlapping(number, 100)).chain(twice).collect()
}

fn submit(cluster: &Cluster, sql: &str, sink: usize, policy: &str) -> Value {
    cluster.submit(&format!("{sql} INTO out{sink}"), policy)
}

/// The rows in a sink's file, and each source's late ones, once a query has finished.
fn outcome(cluster: &Cluster, query: &Value) -> (Vec<String>, Vec<Value>) {
    let figures = cluster.await_state(query, "finished");
    let sink = query["query"].as_str().unwrap().rsplit(' ').next().unwrap();
    let mut rows = cluster.rows(&format!("{sink}.csv"));
    assert!(!rows.is_empty() && figures["results"]["rows"] == rows.len(), "{}", query["query"]);
    assert_eq!(figures["results"]["incomplete_rows"], 0, "{}", query["query"]);
    rows.sort();
    (rows, figures["sources"].as_array().unwrap().iter().map(|it| it["late"].clone()).collect())
}

#[test]
fn a_group_writes_the_rows_and_loses_the_late_ones_of_its_members_alone() {
    let _busy = CORES.read();
    let (mut cluster, queries) =
        (cluster(3000, &json!({"rate": 1000, "lateness_ms": 30}), NO_FAILURES), queries());
    let policies = ["low-latency", "shared-tree", "min-resource"].into_iter();
    let all = policies.flat_map(|policy| queries.iter().map(move |sql| (sql, policy)));
    let mut all = all.enumerate().map(|(sink, (sql, policy))| (sql, sink, policy));
    let mut next = |cluster: &Cluster| {
        Vec::from_iter(all.by_ref().take(queries.len()).map(|it| submit(cluster, it.0, it.1, it.2)))
    };
    let (alone, early) = (next(&cluster), next(&cluster));
    cluster.add_other_workers();
    let expected = Vec::from_iter(alone.iter().map(|query| outcome(&cluster, query)));
    assert!(
        expected.iter().any(|it| it.1 != expected[0].1 && it.1[0] != 0),
        "lateness must depend on the window"
    );
    assert!(
        early[..17].iter().all(|it| it["group"] == early[0]["group"])
            && early[17]["group"] == early[19]["group"]
    );
    for (query, expected) in early.iter().zip(&expected) {
        assert_eq!(&outcome(&cluster, query), expected, "{}", query["query"]);
    }
    // These come one by one while the workers run, and each needs the files from their first row.
    for (query, expected) in next(&cluster).iter().zip(&expected) {
        assert_eq!(outcome(&cluster, query).0, expected.0, "{}", query["query"]);
    }
}

#[test]
fn members_come_and_go_and_workers_die_and_all_results_stay_exact() {
    let _alone = CORES.write();
    let (mut cluster, queries) =
        (cluster(2500, &json!({"rate": 100, "file": {"paced": true}}), ""), queries());
    cluster.add_other_workers();
    let start =
        |cluster: &Cluster, at: usize, sink| submit(cluster, &queries[at], sink, "shared-tree");
    let await_more = |cluster: &Cluster, query: &Value| {
        let before = cluster.execution(query)["results"]["rows"].as_u64();
        cluster.await_execution(query, |it| {
            it["results"]["rows"].as_u64() > before && it["execution"]["state"] == "running"
        })
    };
    let [founder, twin] = [0, 1].map(|sink| start(&cluster, 0, sink));
    let mut members = vec![(0, twin.clone())];
    members.extend([1, 9, 3].map(|at| (at, start(&cluster, at, 7 * at))));
    let leaver = start(&cluster, 2, 2);
    await_more(&cluster, &leaver);

    // Neither an equal query nor a stop takes another epoch.
    let deployments = await_more(&cluster, &twin)["deployments"].take();
    members.push((0, start(&cluster, 0, 3)));
    [&founder, &leaver].into_iter().for_each(|query| cluster.api.stop(query));
    await_more(&cluster, &members[4].1);
    assert_eq!(await_more(&cluster, &twin)["deployments"], deployments);

    members.extend([2, 16].map(|at| (at, start(&cluster, at, 30 + at))));
    await_more(&cluster, &members[5].1);
    cluster.kill("g0");
    await_more(&cluster, &twin);
    cluster.kill_coordinator();
    cluster.restart_coordinator();
    await_more(&cluster, &twin);
    cluster.kill("sink");
    cluster.add_worker("sink", "");
    await_more(&cluster, &twin);
    let edit = json!({"query": members[1].1["query"], "strategy": "low-latency"});
    let edited =
        cluster.api.send("PUT", &format!("queries/{}", members[1].1["id"]), &edit.to_string());
    assert_eq!(edited.json(200)["group"], Value::Null);

    let written = Vec::from_iter(members.iter().map(|(_, query)| outcome(&cluster, query).0));
    cluster = self::cluster(2500, &json!({"rate": 100}), NO_FAILURES);
    cluster.add_other_workers();
    for (sink, ((at, query), written)) in members.iter().zip(written).enumerate() {
        assert_eq!(
            written,
            outcome(&cluster, &submit(&cluster, &queries[*at], 7 * sink, "low-latency")).0,
            "{}",
            query["query"]
        );
    }
}

/// The stuck sink prints to a pipe that nobody reads yet.
#[test]
fn a_stuck_sink_holds_no_other_member_up_and_loses_nothing() {
    let scenario = "
nodes: [edge, cloud]
links: [{from: edge, to: cloud}]
streams: [{name: s, schema: [n, v], sources: [{node: edge, rate: 1000, generate: {rows: 1500000, paced: false, columns: {n: sequence}}}]}]
sinks: [{name: screen, node: cloud}, {name: out, node: cloud, file: out.csv}]
";
    let _busy = CORES.read();
    let mut cluster = Cluster::serve(Folder::with(&[("scenario.yaml", scenario)]), NO_FAILURES);
    let [stuck, healthy] = ["screen", "out"].map(|sink| {
        cluster.submit(&format!("SELECT n FROM s WHERE n % 2 = 0 INTO {sink}"), "min-energy")
    });
    let mut worker = program(
        &cluster.folder,
        &format!("worker --coordinator {} --id cloud", cluster.api.address),
    );
    let mut cloud = Process(
        worker
            .stdout(Stdio::piped())
            .stderr(fs::File::create(cluster.folder.path().join("cloud.log")).unwrap())
            .spawn()
            .unwrap(),
    );
    cluster.add_worker("edge", "");
    assert_eq!(cluster.await_state(&healthy, "finished")["results"]["rows"], 750_000);
    assert_eq!(cluster.execution(&stuck)["execution"]["state"], "running");

    let mut pipe = cloud.0.stdout.take().unwrap();
    let reader = std::thread::spawn(move || {
        let mut text = String::new();
        pipe.read_to_string(&mut text).map(|_| text).unwrap()
    });
    cluster.await_state(&stuck, "finished");
    drop(cloud);
    let text = reader.join().unwrap();
    let numbers = text.lines().filter_map(|line| {
        line.rsplit(|it: char| !it.is_ascii_digit()).find(|it| !it.is_empty())?.parse::<u64>().ok()
    });
    let mut numbers = Vec::from_iter(numbers);
    numbers.drain(..numbers.len() - 750_000);
    assert!(numbers.into_iter().eq((0..750_000).map(|it| 2 * it)));
}

#[test]
fn a_source_that_fails_stops_only_the_members_that_read_it() {
    let scenario = "
nodes: [edge, cloud]
links: [{from: edge, to: cloud}]
streams:
  - {name: r, schema: [ts, v], sources: [{node: edge, rate: 20, file: r.csv}]}
  - {name: s, schema: [ts, v], sources: [{node: edge, rate: 20, generate: {start_ms: 0, columns: {v: sequence}}}]}
sinks: [{name: sums, node: cloud, file: sums.csv}, {name: pairs, node: cloud, file: pairs.csv}]
";
    let cluster = Cluster::start(Folder::with(&[("scenario.yaml", scenario)]), NO_FAILURES);
    let sums = cluster.submit(
        "SELECT start, COUNT(*) FROM s WINDOW TUMBLING(ts, SIZE 200 MS) INTO sums",
        "min-energy",
    );
    cluster.await_execution(&sums, |it| it["results"]["rows"].as_u64() > Some(2));
    let pairs = cluster.submit(
        "SELECT s.v FROM s JOIN r ON s.v = r.v WINDOW TUMBLING(s.ts, r.ts, SIZE 1 SEC) INTO pairs",
        "min-energy",
    );
    assert_eq!(pairs["group"], sums["group"]);
    assert!(
        cluster.await_state(&pairs, "failed")["execution"]["reason"]
            .as_str()
            .unwrap()
            .contains("r.csv")
    );
    let before = cluster.await_state(&sums, "running")["results"]["rows"].as_u64().unwrap();
    cluster.await_execution(&sums, |it| it["results"]["rows"].as_u64() > Some(before + 5));

    fs::write(cluster.folder.path().join("r.csv"), "ts,v\n100,3\n").unwrap();
    cluster.await_execution(&pairs, |it| it["results"]["rows"] == 1);
    let rows = cluster.rows("sums.csv");
    assert_eq!(rows, Vec::from_iter((0..rows.len()).map(|at| format!("{},4", 200 * at))));
}
