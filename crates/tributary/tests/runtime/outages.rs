//! What a source's or the sink's absence does to results, and what is said of it.

use serde_json::Value;

use crate::cluster::{Cluster, eventually};
use crate::folder::Folder;

/// The streams `s` on `a`, `t` on `b` and `u` on the sink's node count their rows, ten a second.
fn start(rows_of_s: &str) -> Cluster {
    let stream = |name, node, rows| {
        let generate = format!("{{{rows} start_ms: 0, columns: {{n: sequence}}}}");
        format!(
            "{{name: {name}, schema: [ts, n], sources: [{{node: {node}, rate: 10, generate: {generate}}}]}}"
        )
    };
    let streams = [stream("s", "a", rows_of_s), stream("t", "b", ""), stream("u", "sink", "")];
    let scenario = format!(
        "
nodes: [{{id: a, slots: 0}}, {{id: b, slots: 0}}, sink]
links: [{{from: a, to: sink}}, {{from: b, to: sink}}]
streams: [{}]
sinks: [{{node: sink, file: out.csv, missing_column: true}}]
",
        streams.join(", ")
    );
    Cluster::start(Folder::with(&[("scenario.yaml", &scenario)]), "")
}

fn await_rows(cluster: &Cluster, query: &Value, least: u64) -> Value {
    cluster.await_execution(query, |it| it["results"]["rows"].as_u64() >= Some(least))
}

#[test]
fn a_restarted_sink_does_not_write_the_history_of_its_own_source_again() {
    let mut cluster = start("");
    let query = cluster.submit("SELECT n FROM u", "low-latency");
    await_rows(&cluster, &query, 5);
    cluster.kill("sink");
    cluster.add_worker("sink", "");
    let before = cluster.rows("out.csv").len();
    let more = || Some(cluster.rows("out.csv")).filter(|rows| rows.len() > before + 10);
    let rows = eventually(|| "more rows".into(), more);
    assert_eq!(rows.iter().filter(|row| *row == "4,").count(), 1, "{rows:?}");
}

#[test]
fn a_query_does_not_finish_over_a_short_absence_of_its_last_source() {
    let mut cluster = start("rows: 3,");
    let query = cluster.submit("SELECT n FROM s UNION SELECT n FROM t", "low-latency");
    await_rows(&cluster, &query, 8);
    cluster.kill("b");
    cluster.await_execution(&query, |it| it["execution"]["epoch"] == 2);
    cluster.add_worker("b", "");
    let before = cluster.rows("out.csv").len() as u64;
    assert_eq!(await_rows(&cluster, &query, before + 10)["execution"]["state"], "running");
}

#[test]
fn the_windows_that_a_join_loses_are_named_although_they_have_no_rows() {
    let mut cluster = start("");
    let query = cluster.submit(
        "SELECT s.n FROM s JOIN t ON s.n = t.n WINDOW TUMBLING(ts, SIZE 200 MS)",
        "low-latency",
    );
    await_rows(&cluster, &query, 1);
    cluster.kill("b");
    let gap = cluster.await_execution(&query, |it| it["results"]["gaps"][0].is_object())["results"]
        ["gaps"][0]
        .take();
    assert_eq!(gap["source"], "b");
    assert_eq!(gap["first_end_ms"], 100 * cluster.rows("out.csv").len() + 200);
}

#[test]
fn a_window_whose_only_source_is_dead_holds_no_other_back() {
    let mut cluster = start("");
    let count = |stream| {
        format!("SELECT start, COUNT(*) AS c FROM {stream} WINDOW TUMBLING(ts, SIZE 200 MS)")
    };
    let sql = format!(
        "SELECT SUM(c) FROM ({} UNION {}) WINDOW TUMBLING(start, SIZE 400 MS)",
        count("s"),
        count("t")
    );
    let query = cluster.submit(&sql, "low-latency");
    await_rows(&cluster, &query, 1);
    cluster.kill("b");
    cluster.await_execution(&query, |it| it["results"]["incomplete_rows"] != 0);
    let mut rows = cluster.rows("out.csv");
    rows.dedup();
    assert_eq!(rows, ["8,", "4,b"]);
}
