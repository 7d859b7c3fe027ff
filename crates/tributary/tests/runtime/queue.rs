//! Many finite queries on one cluster, as many at a time as it has room for.

use std::collections::VecDeque;

use serde_json::Value;

use crate::cluster::Cluster;

/// Workers that are busy on a crowded machine must not be taken for dead.
pub(crate) const NO_FAILURES: &str = "--worker-timeout 120";
const MOST_AT_ONCE: usize = 24;

/// Runs each request to its end, and returns their plans. The oldest query makes way whenever the
/// next does not fit, so the plans do not depend on which ends first.
pub(crate) fn run_all(cluster: &Cluster, requests: &[Value]) -> Vec<Value> {
    let finish = |query: Value| {
        let figures = cluster.await_state(&query, "finished");
        for source in figures["sources"].as_array().unwrap() {
            let left_out = ["malformed", "late", "lost"].map(|key| &source[key]);
            assert_eq!(left_out, [0; 3], "{}: {}", query["query"], figures["notices"]);
        }
        assert_eq!(figures["results"]["incomplete_rows"], 0, "{}", query["query"]);
        cluster.api.stop(&query);
    };
    let (mut running, mut plans) = (VecDeque::new(), Vec::new());
    for request in requests {
        if running.len() == MOST_AT_ONCE {
            running.pop_front().map(finish);
        }
        let query = loop {
            let answer = cluster.api.send("POST", "queries", &request.to_string());
            match running.pop_front_if(|_| answer.status == 409) {
                Some(oldest) => finish(oldest),
                None if answer.status == 201 => break answer.json(201),
                None => panic!("{request}: {}", answer.text),
            }
        };
        plans.push(cluster.api.plan_of(&query));
        running.push_back(query);
    }
    running.into_iter().for_each(finish);
    plans
}

pub(crate) fn operators(plan: &Value) -> impl Iterator<Item = &Value> {
    plan["operators"].as_array().unwrap().iter()
}
