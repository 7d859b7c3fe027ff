//! Rows that are malformed, late or slow to come, and rows from servers.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::{Run, diamond, sorted_rows, summary};
use crate::cluster::{Process, accept, eventually};
use crate::folder::Folder;
use crate::mosquitto::Mosquitto;

const SUMS: &str = "SELECT start, SUM(v) FROM s WINDOW TUMBLING(ts, SIZE 1 SEC) INTO file";

fn counts(summary: &Value, key: &str) -> Value {
    summary["queries"][0]["sources"].as_array().unwrap().iter().map(|it| it[key].clone()).collect()
}

#[test]
fn malformed_rows_are_counted_and_reported_and_the_query_goes_on() {
    let folder = Folder::with(&[
        ("scenario.yaml", &diamond("{node: a, file: a.csv}, {node: b, file: b.jsonl}", SUMS)),
        ("a.csv", "ts,v\n1,1\n2,much\n3\n4,-1\n1000,2\n"),
        ("b.jsonl", "{\"ts\":5,\"v\":10}\n{\"ts\":6,\n{\"ts\":1001,\"v\":20}\n"),
    ]);
    let ended = Run::start(&folder, "").end(Some(0));
    assert_eq!(folder.read("out.csv"), "start,v_sum,missing\n0,11,\n1000,22,\n");
    assert!(ended.stdout.contains("malformed   4 rows"), "{}", ended.stdout);
    let notices: Vec<_> = ended.stderr.lines().filter(|it| it.contains("malformed")).collect();
    assert_eq!(notices.len(), 4, "{notices:?}");
    let tells =
        |words: [&str; 3]| notices.iter().any(|it| words.iter().all(|word| it.contains(word)));
    assert!(
        tells(["\"a\"", "line 3", "\"much\""]) && tells(["\"b\"", "b.jsonl", "line 2"]),
        "{notices:?}"
    );
}

#[test]
fn a_row_is_late_by_its_own_sources_lateness() {
    let sources = "{node: a, file: in.csv, lateness_ms: 0}, {node: b, file: in.csv, lateness_ms: 500}, {node: near, file: in.csv}";
    // The third row is late only without lateness, and the last also with 500 ms.
    let rows = "100,1\n1499,2\n900,10\n1000,20\n1500,200\n999,100\n";
    let folder = Folder::with(&[("scenario.yaml", &diamond(sources, SUMS)), ("in.csv", rows)]);
    let summary = summary(&folder, "");
    assert_eq!(
        (counts(&summary, "late"), counts(&summary, "rows")),
        (json!([2, 1, 0]), json!([6, 6, 6]))
    );
    assert_eq!(sorted_rows(&folder.read("out.csv")), ["0,123,", "1000,666,"]);
    let notices = summary["queries"][0]["notices"].to_string();
    assert!(
        notices.contains("raise lateness_ms") && notices.contains("is 600 ms behind"),
        "{notices}"
    );
}

#[test]
fn rows_without_a_time_and_a_source_without_a_rate_are_reported() {
    let sources = "{node: a, file: in.csv}, {node: b, rate: 0, generate: {rows: 9}}";
    let scenario =
        diamond(sources, SUMS).replace("[ts, v]", "[{name: ts, type: int64, nullable: true}, v]");
    let rows = "ts,v\n1,1\n,10\n-5,100\n2,2\n";
    let folder = Folder::with(&[("scenario.yaml", &scenario), ("in.csv", rows)]);
    let summary = summary(&folder, "");
    assert_eq!(
        ["untimed", "late", "rows"].map(|key| counts(&summary, key)),
        [json!([2, 0]), json!([0, 0]), json!([4, 0])]
    );
    assert_eq!(sorted_rows(&folder.read("out.csv")), ["0,3,"]);
    let notices = summary["queries"][0]["notices"].to_string();
    assert!(notices.contains("NULL or negative") && notices.contains("rate is 0"), "{notices}");
    assert!(!notices.contains("raise lateness_ms"), "{notices}");
}

/// Starts a query whose sources on `a` and `b` read from the connections that are returned.
fn over_tcp<'a>(folder: &'a Folder, idle_ms: [u32; 2], sql: &str) -> (Run<'a>, [TcpStream; 2]) {
    let servers = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let source = |at: usize| {
        let (node, address) = (["a", "b"][at], servers[at].local_addr().unwrap());
        format!("{{node: {node}, tcp: '{address}', idle_ms: {}}}", idle_ms[at])
    };
    let scenario = diamond(&[0, 1].map(source).join(", "), sql);
    std::fs::write(folder.path().join("scenario.yaml"), scenario).unwrap();
    (Run::start(folder, ""), servers.each_ref().map(accept))
}

#[test]
fn an_idle_source_holds_no_window_back_and_the_windows_say_so() {
    let folder = Folder::new();
    let (run, [mut busy, mut idle]) = over_tcp(&folder, [600_000, 200], SUMS);
    busy.write_all(b"0,1\n1000,2\n2000,4\n").unwrap();
    run.await_words("out.csv", "1000,2,b\n");
    idle.write_all(b"1999,100\n2500,10\n").unwrap();
    drop((busy, idle));
    let ended = run.end(Some(0));
    assert_eq!(sorted_rows(&folder.read("out.csv")), ["0,1,b", "1000,2,b", "2000,14,"]);
    for words in ["late        1 row", "2 rows from windows that miss a source"] {
        assert!(ended.stdout.contains(words), "{}", ended.stdout);
    }
    assert!(ended.stderr.contains("windows miss rows of the source on \"b\""), "{}", ended.stderr);
}

#[test]
fn in_ingestion_time_a_files_rows_come_at_its_rate() {
    let sources = "{node: a, rate: 10, file: in.csv}";
    let sql = "SELECT end - start, MIN(v), MAX(v) FROM s WINDOW SLIDING(SIZE 300 MS, ADVANCE BY 100 MS) INTO file";
    let rows = "9,1\n9,2\n0,3\n9,4\n";
    let folder = Folder::with(&[("scenario.yaml", &diamond(sources, sql)), ("in.csv", rows)]);
    summary(&folder, "");
    let expected = ["1,1", "1,2", "1,3", "2,4", "3,4", "4,4"].map(|it| format!("300,{it},"));
    assert_eq!(sorted_rows(&folder.read("out.csv")), expected);
}

#[test]
fn in_ingestion_time_a_servers_windows_close_by_the_clock() {
    let now_ms = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
    let (folder, sql) =
        (Folder::new(), "SELECT start, SUM(v) FROM s WINDOW TUMBLING(SIZE 200 MS) INTO file");
    let (run, [mut sender, silent]) = over_tcp(&folder, [600_000; 2], sql);
    // The first window began before the query, and is marked.
    std::thread::sleep(Duration::from_millis(600));
    let before = now_ms();
    sender.write_all(b"0,77\n").unwrap();
    run.await_words("out.csv", ",77,\n");
    let (after, results) = (now_ms(), folder.read("out.csv"));
    let start: u128 = sorted_rows(&results)[0].split(',').next().unwrap().parse().unwrap();
    assert!(before < start + 200 && start + 200 <= after, "{before} {start} {after}");
    drop((sender, silent));
    run.end(Some(0));
    assert_eq!(folder.read("out.csv"), results);
}

#[test]
fn rows_go_from_a_broker_to_a_broker() {
    let broker = Mosquitto::new("allow_anonymous true");
    let topic = |topic| format!("mqtt: 'mqtt://127.0.0.1:{}/{topic}'", broker.port);
    let sources = format!("{{node: [a, b], idle_ms: 600000, {}}}", topic("air/{node}"));
    let scenario = diamond(&sources, SUMS).replace("file: out.csv", &topic("sums"));
    let folder = Folder::with(&[("scenario.yaml", &scenario)]);
    let results = Stdio::from(std::fs::File::create(folder.path().join("sums")).unwrap());
    let _reader = Process(broker.client("mosquitto_sub", "sums").stdout(results).spawn().unwrap());
    let run = Run::start(&folder, "");
    let have_subscribed = || ["sums", "air/a", "air/b"].iter().all(|it| broker.has_subscriber(it));
    eventually(|| "the subscriptions".into(), || have_subscribed().then_some(()));
    for (topic, message) in [
        ("air/a", "1,1\n1000,2"),
        ("air/b", "{\"ts\": 2, \"v\": 10}"),
        ("air/b", "no row"),
        ("air/a", "2000,4"),
        ("air/b", "[{\"ts\": 1999, \"v\": 20}, {\"ts\": 2000, \"v\": 40}]"),
    ] {
        assert!(
            broker.client("mosquitto_pub", topic).args(["-m", message]).status().unwrap().success()
        );
    }
    run.await_words("sums", "22}\n");
    run.process.signal("INT");
    let printed = run.end(Some(0)).stdout;
    assert_eq!(folder.read("sums"), "{\"start\":0,\"v_sum\":11}\n{\"start\":1000,\"v_sum\":22}\n");
    assert!(
        printed.contains("6 rows from 2 sources") && printed.contains("malformed   1 row"),
        "{printed}"
    );
}

#[test]
fn windows_over_the_time_of_arrival_close_while_the_source_is_quiet() {
    let (folder, server) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let source = format!("{{node: a, tcp: '{}'}}", server.local_addr().unwrap());
    let sql = "SELECT SUM(w) FROM (SELECT v + 1 AS w, ts AS t FROM s) WINDOW TUMBLING(t, SIZE 200 MS) INTO file";
    let scenario = diamond(&source, sql)
        .replace("[ts, v]", "[{name: ts, type: timestamp, meta: received}, v]");
    std::fs::write(folder.path().join("scenario.yaml"), scenario).unwrap();
    let run = Run::start(&folder, "");
    let mut sender = accept(&server);
    std::thread::sleep(Duration::from_millis(600));
    sender.write_all(b"76\n").unwrap();
    run.await_words("out.csv", "77,\n");
    drop(sender);
    run.end(Some(0));
}
