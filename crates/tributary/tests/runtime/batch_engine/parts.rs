//! Steps that are split into parts give the same rows as whole ones.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::{Random, SENSORS, check_some, seeds};
use crate::cluster::{Cluster, eventually};
use crate::folder::Folder;
use crate::queue::operators;

/// Only ten hubs have slots, and none of them has room for all that a query reads. Half are behind a relay.
fn narrow(capacity: u32) -> Value {
    let mut nodes = Vec::from(SENSORS.map(|id| json!({"id": id, "slots": 0})));
    nodes.extend(["relay", "sink"].map(|id| json!({"id": id, "slots": 0})));
    let hubs: Vec<_> = (0..10).map(|at| format!("h{at}")).collect();
    nodes.extend(
        hubs.iter().zip(0..).map(|(id, at)| json!({"id": id, "capacity": capacity + 5 * at})),
    );
    let link = |from: &str, to: &str| json!({"from": from, "to": to});
    let mut links = Vec::from(SENSORS.map(|sensor| link(sensor, "relay")));
    for (at, hub) in hubs.iter().enumerate() {
        links.extend([link("relay", hub), link(hub, "relay"), link(hub, "sink")]);
        links.extend(SENSORS.iter().filter(|_| at % 2 == 0).map(|sensor| link(sensor, hub)));
    }
    json!({"nodes": nodes, "links": links})
}

#[test]
fn results_of_parts_are_those_of_sqlite() {
    let is_split = |cluster: &Cluster, request: &Value| {
        let answer = cluster.api.send("POST", "placements", &request.to_string());
        answer.status < 300 && answer.text.contains("is split into")
    };
    let strategies = vec!["low-latency".to_owned(); 10];
    let run = |(seed, capacity)| check_some(narrow(capacity), seed, &strategies, is_split);
    let plans: Vec<_> =
        seeds().flat_map(|seed| [(seed, 250), (seed + 100, 50)]).flat_map(run).collect();
    let mut kinds = BTreeMap::new();
    for operator in plans.iter().flat_map(|it| operators(&it.1)) {
        let ranges = operator["owns"].as_object().into_iter().flat_map(|it| it.keys());
        ranges.for_each(|by| {
            *kinds.entry(format!("{} by {by}", operator["kind"].as_str().unwrap())).or_insert(0) +=
                1
        });
    }
    println!("{} queries: {kinds:?}", plans.len());
    for wanted in ["join by keys", "aggregate by keys", "forward by keys", "filter by rows"] {
        assert!(kinds.contains_key(wanted), "{kinds:?}");
    }
}

#[test]
fn parts_stay_exact_with_skewed_keys_when_a_worker_is_killed() {
    let (mut random, mut scenario) = (Random::seed_from_u64(3), narrow(250));
    // Half of all rows have the key 0.
    let mut rows = |step: u64| -> Vec<[u64; 3]> {
        let row = |at| {
            [
                at * step,
                random.random_range(0..40_u64).saturating_sub(20),
                random.random_range(0..1000),
            ]
        };
        (0..6000 / step).map(row).collect()
    };
    let (left, right) = (rows(4), rows(5));
    let text = |rows: &[[u64; 3]]| {
        rows.iter().map(|[ts, k, v]| format!("{ts},{k},{v}\n")).collect::<String>()
    };
    let stream = |name: &str, node, rate| {
        let source = json!({"node": node, "rate": rate, "file": {"path": format!("{name}.csv"), "paced": true}});
        json!({"name": name, "schema": ["ts", "k", "v"], "sources": [source]})
    };
    scenario["streams"] = json!([stream("l", "s0", 250), stream("r", "s1", 200)]);
    scenario["sinks"] = (0..3)
        .map(|at| json!({"name": format!("out{at}"), "node": "sink", "file": format!("{at}.csv")}))
        .collect();
    let files =
        [("scenario.yaml", scenario.to_string()), ("l.csv", text(&left)), ("r.csv", text(&right))];
    let mut cluster = Cluster::start(
        Folder::with(&files.each_ref().map(|it| (it.0, &*it.1))),
        "--worker-timeout 5",
    );

    let pairs = |is_pair: fn(&[u64; 3], &[u64; 3]) -> bool| -> Vec<String> {
        let all = left.iter().flat_map(|l| right.iter().map(move |r| (l, r)));
        all.filter(|(l, r)| l[0] / 100 == r[0] / 100 && is_pair(l, r))
            .map(|(l, r)| format!("{},{}", l[0], r[0]))
            .collect()
    };
    let mut sums = BTreeMap::new();
    left.iter()
        .chain(&right)
        .for_each(|[ts, k, v]| *sums.entry((ts / 100 * 100, k)).or_insert(0) += v);
    let join =
        |on| format!("SELECT l.ts, r.ts FROM l JOIN r ON {on} WINDOW TUMBLING(ts, SIZE 100 MS)");
    let cases = [
        (join("l.k = r.k"), pairs(|l, r| l[1] == r[1])),
        (join("l.v + 900 < r.v"), pairs(|l, r| l[2] + 900 < r[2])),
        (
            "SELECT start, k, SUM(v) FROM (SELECT * FROM l UNION ALL SELECT * FROM r) GROUP BY k WINDOW TUMBLING(ts, SIZE 100 MS)".to_owned(),
            sums.iter().map(|((start, k), sum)| format!("{start},{k},{sum}")).collect(),
        ),
    ];
    for (at, (sql, mut expected)) in cases.into_iter().enumerate() {
        let (query, file) =
            (cluster.submit(&format!("{sql} INTO out{at}"), "low-latency"), format!("{at}.csv"));
        let plan = cluster.api.plan_of(&query);
        let is_part = |it: &&Value| it["owns"].is_object() && it["kind"] != "forward";
        let victim = operators(&plan).find(is_part).expect(&sql)["node"].as_str().unwrap();
        eventually(
            || cluster.execution(&query).to_string(),
            || (cluster.rows(&file).len() > 50).then_some(()),
        );
        cluster.kill(victim);
        let detail = cluster.await_state(&query, "finished");
        let mut written = cluster.rows(&file);
        [&mut written, &mut expected].into_iter().for_each(|it| it.sort());
        assert!(
            written == expected && detail["execution"]["epoch"] != 1,
            "{sql}: {} for {}",
            written.len(),
            expected.len()
        );
    }
}
