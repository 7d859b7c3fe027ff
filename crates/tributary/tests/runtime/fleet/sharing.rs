//! Queries that share live sources.

use serde_json::{Value, json};

use super::{BY_SECOND, DISK, Fleet, QUICK, now_ms, pause};
use crate::cluster::eventually;

const SINKS: &str = "{name: long, node: cloud, file: long.csv, missing_column: true}, {name: rows, node: cloud, file: rows.csv},
    {name: late, node: cloud, file: late.csv, missing_column: true}";

impl Fleet {
    fn share(&self, sql: &str, sink: &str) -> Value {
        let query = self.cluster.submit(&format!("{sql} INTO {sink}"), "shared-tree");
        self.cluster.await_state(&query, "running");
        query
    }

    /// Until a file has exactly the windows that were sent, from its first on. None may be marked.
    #[track_caller]
    fn await_file(&self, file: &str, size_ms: u64) -> u64 {
        let wanted =
            || self.expected(size_ms).split_off(self.written(file).0.keys().next().unwrap_or(&0));
        let state = || format!("{:?} in {file}, not {:?}", wanted(), self.written(file));
        eventually(state, || {
            (self.written(file) == (wanted(), Vec::new())).then(|| *wanted().keys().next().unwrap())
        })
    }
}

#[test]
fn windows_and_rows_share_a_journal_through_joins_reboots_and_an_edit() {
    let mut fleet = Fleet::new(QUICK, SINKS, DISK);
    let (rows, by_three) =
        (fleet.share("SELECT v FROM s WHERE v >= 0", "rows"), BY_SECOND.replace("1 SEC", "3 SEC"));
    let first = fleet.share(BY_SECOND, "out");
    eventually(|| "subscriptions".into(), || (fleet.broker.subscribers("in/") >= 2).then_some(()));
    pause(4000 - now_ms() % 3000);
    pause(3100 - now_ms() % 3000);
    fleet.send_until(|it| it.cluster.rows("out.csv").len() > 3);
    let (joined, long) = (now_ms(), fleet.share(&by_three, "long"));
    assert_eq!([&first["group"], &long["group"]], [&rows["id"]; 2]);
    fleet.send_for(1000);
    fleet.reboot("a");
    fleet.send_for(1500);
    fleet.reboot("cloud");
    fleet.send_for(1500);
    for query in [&rows, &long] {
        let edit = json!({"query": query["query"], "strategy": "low-latency"});
        fleet
            .cluster
            .api
            .send("PUT", &format!("queries/{}", query["id"]), &edit.to_string())
            .json(200);
        fleet.send_for(1000);
    }
    fleet.await_exact(&first, 1000);
    assert!(
        fleet.await_file("long.csv", 3000) <= joined,
        "it begins with the window that was open"
    );
    let values = || {
        let mut values = Vec::from_iter(
            fleet.cluster.rows("rows.csv").iter().map(|it| it.parse::<u64>().unwrap()),
        );
        values.sort_unstable();
        values
    };
    let sent = Vec::from_iter(fleet.sent.iter().map(|it| it[1]));
    eventually(|| format!("{sent:?}, not {:?}", values()), || (values() == sent).then_some(()));
}

#[test]
fn a_row_is_late_only_for_the_windows_that_had_closed() {
    let mut fleet = Fleet::new("idle_ms: 60000", SINKS, "");
    let sliding =
        BY_SECOND.replace("TUMBLING(ts, SIZE 1 SEC)", "SLIDING(ts, SIZE 2 SEC, ADVANCE BY 1 SEC)");
    let queries = [
        (&*sliding, "late"),
        (&BY_SECOND.replace("1 SEC", "4 SEC"), "long"),
        ("SELECT ts FROM s", "rows"),
    ];
    let queries = queries.map(|(sql, sink)| fleet.share(sql, sink));
    queries.iter().for_each(|query| drop(fleet.cluster.await_state(query, "running")));
    eventually(|| "subscriptions".into(), || (fleet.broker.subscribers("in/") >= 2).then_some(()));
    pause(500);
    [100, 1100, 2100, 1500, 3100, 9000].into_iter().for_each(|time| fleet.send("a", time));
    fleet.send("b", 9000);
    let late = |query, rows: u64| {
        fleet.cluster.await_execution(query, |it| {
            it["results"]["rows"] == rows && it["sources"][0]["rows"] == 6
        })["sources"][0]["late"]
            .take()
    };
    assert_eq!([late(&queries[0], 4), late(&queries[1], 1), late(&queries[2], 7)], [1, 0, 0]);
    assert_eq!(fleet.cluster.rows("long.csv"), ["0,5,10,"]);
    assert_eq!(fleet.cluster.rows("late.csv"), ["0,2,1,a", "1000,2,3,a", "2000,2,6,", "3000,1,4,"]);
}

/// Nothing comes for the stream `t` until `s` is five windows ahead. Then its first window gets a row.
#[test]
fn a_join_goes_on_without_a_silent_stream_and_that_streams_own_query_waits_for_it() {
    let mut fleet = Fleet::new("idle_ms: 60000", SINKS, "");
    let other = format!(
        "streams: [{{name: t, schema: [ts, v], sources: [{{node: a, rate: 1, idle_ms: 1000, mqtt: 'mqtt://{}/in/t'}}]}}, ",
        fleet.local.address
    );
    fleet
        .cluster
        .api
        .send("PUT", "topology", &fleet.scenario.replace("streams: [", &other))
        .json(200);
    let joined = "SELECT start, s.v AS own, t.v AS other FROM s LEFT JOIN t ON s.v = t.v WINDOW TUMBLING(s.ts, t.ts, SIZE 1 SEC)";
    let queries =
        [(joined, "out"), (&BY_SECOND.replace("FROM s", "FROM t"), "long"), (BY_SECOND, "late")];
    let queries = queries.map(|(sql, sink)| fleet.share(sql, sink));
    assert!(queries.iter().all(|query| query["group"] == 1));
    queries.iter().for_each(|query| drop(fleet.cluster.await_state(query, "running")));
    eventually(|| "subscriptions".into(), || (fleet.broker.subscribers("in/") >= 3).then_some(()));
    pause(500);
    [("a", 100), ("a", 5000), ("b", 5000)]
        .into_iter()
        .for_each(|(gateway, time)| fleet.send(gateway, time));
    let await_rows = |fleet: &Fleet, file: &str, rows: &[&str]| {
        eventually(
            || format!("{rows:?}, not {:?}", fleet.cluster.rows(file)),
            || (fleet.cluster.rows(file) == rows).then_some(()),
        );
    };
    await_rows(&fleet, "out.csv", &["0,0,,a"]);
    await_rows(&fleet, "late.csv", &["0,1,0,"]);
    ["200,7", "1000,8"].into_iter().for_each(|row| fleet.publish("t", row));
    await_rows(&fleet, "long.csv", &["0,1,7,"]);
}
