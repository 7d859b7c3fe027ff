//! Reservations under many clients.

use std::collections::BTreeMap;
use std::sync::Barrier;
use std::thread;

use serde_json::{Value, json};

use crate::server::{Client, Server};
use crate::{FORK, filter, list};

/// Slots bind on `a`, the capacity on `b`, and a link behind `c`: 3, 4 and 5 filters fit.
pub(crate) const SCARCE: &str = "
nodes:
  - {id: meter, slots: 0}
  - {id: a, slots: 3}
  - {id: b, capacity: 1.3}
  - {id: c}
  - {id: cloud, slots: 0}
links:
  - {from: meter, to: a, latency_ms: 1}
  - {from: meter, to: b, latency_ms: 2}
  - {from: meter, to: c, latency_ms: 3, bandwidth_mbps: 0.00005}
  - {from: a, to: cloud, latency_ms: 1}
  - {from: b, to: cloud, latency_ms: 1}
  - {from: c, to: cloud, latency_ms: 1}
streams: [{name: power, schema: [{name: watts, type: uint32}], sources: [{node: meter, rate: 0.3}]}]
sinks: [{name: alerts, node: cloud}]
";
const ROOM: [(&str, usize); 3] = [("a", 3), ("b", 4), ("c", 5)];

fn host_of_filter(plan: &Value) -> String {
    let filter = list(&plan["operators"]).iter().find(|it| it["kind"] == "filter").unwrap();
    filter["node"].as_str().unwrap().to_owned()
}

/// Counts from the plans alone, and holds the coordinator's own books against that.
pub(crate) fn audit(client: &Client) -> usize {
    let mut filters: BTreeMap<String, usize> = BTreeMap::new();
    for query in
        list(&client.get("queries")["queries"]).iter().filter(|it| it["state"] == "running")
    {
        *filters.entry(host_of_filter(&client.plan_of(query))).or_default() += 1;
    }
    for (node, room) in ROOM {
        let count = filters.get(node).copied().unwrap_or(0);
        assert!(count <= room, "{node} is overbooked: {filters:?}");
        assert_eq!(client.get(&format!("topology/node?id={node}"))["node"]["slots_used"], count);
    }
    filters.values().sum()
}

fn assert_empty(client: &Client) {
    let topology = client.get("topology");
    assert_eq!(topology["reserved"], json!({"slots": 0, "load": 0.0, "traffic_bytes_per_s": 0.0}));
    assert!(list(&topology["nodes"]).iter().all(|it| it["load"] == 0.0 && it["slots_used"] == 0));
    assert!(list(&topology["links"]).iter().all(|it| it["used_mbps"] == 0.0));
    assert_eq!(client.get("queries")["queries"], json!([]));
}

/// Returns the query if there was room.
fn try_to_submit(client: &Client) -> Option<Value> {
    let answer = client.send("POST", "queries", &filter("load").to_string());
    if answer.status != 201 {
        answer.error(409, "no-placement");
    }
    (answer.status == 201).then(|| answer.json(201))
}

#[test]
fn sixty_four_clients_at_once_fill_every_limit_and_break_none() {
    let (_folder, server) = Server::on(SCARCE);
    let start = Barrier::new(64);
    let submit = || {
        start.wait();
        try_to_submit(&server)
    };
    let accepted: Vec<Value> = thread::scope(|scope| {
        let clients: Vec<_> = (0..64).map(|_| scope.spawn(submit)).collect();
        clients.into_iter().filter_map(|client| client.join().unwrap()).collect()
    });
    assert_eq!((accepted.len(), audit(&server)), (12, 12));
    accepted.iter().for_each(|query| server.stop(query));
    assert_empty(&server);
}

#[test]
fn sixty_four_clients_that_submit_and_stop_never_overbook() {
    let (_folder, server) = Server::on(SCARCE);
    // A client counts a query only while it surely runs: from its plan until before its stop.
    let held = std::sync::Mutex::new(BTreeMap::<String, usize>::new());
    let client = || {
        let mut served = 0;
        for query in (0..8).filter_map(|_| try_to_submit(&server)) {
            let node = host_of_filter(&server.plan_of(&query));
            *held.lock().unwrap().entry(node.clone()).or_default() += 1;
            let moment = server.get("queries");
            assert!(list(&moment["queries"]).len() <= 12);
            let mut held = held.lock().unwrap();
            assert!(ROOM.iter().all(|(node, room)| held.get(*node).is_none_or(|it| it <= room)));
            *held.get_mut(&node).unwrap() -= 1;
            drop(held);
            server.stop(&query);
            served += 1;
        }
        served
    };
    let served: usize = thread::scope(|scope| {
        let clients: Vec<_> = (0..64).map(|_| scope.spawn(client)).collect();
        clients.into_iter().map(|client| client.join().unwrap()).sum()
    });
    assert!(served >= 12);
    assert_empty(&server);
}

#[test]
fn a_submission_moves_no_other_query_and_a_dry_run_reserves_nothing() {
    let (_folder, server) = Server::on(FORK);
    server.post("placements", &filter("dry"), 200);
    assert_empty(&server);

    let first = server.post("queries", &filter("first"), 201);
    let plan = server.plan_of(&first);
    let mut pinned = filter("pinned");
    pinned["pins"] = json!({"filter": "near"});
    let refused = server.post("queries", &pinned, 409);
    assert!(refused["error"]["refusal"]["remedy"].as_str().unwrap().contains("stop another query"));

    let second = server.post("queries", &filter("second"), 201);
    assert_eq!([host_of_filter(&plan), host_of_filter(&server.plan_of(&second))], ["near", "far"]);
    assert_eq!(server.plan_of(&first), plan);
}

#[test]
fn only_new_queries_and_the_oldest_that_wait_are_told_an_amount() {
    let (_folder, server) = Server::on(SCARCE);
    let is_tried =
        |it: &Value| it["error"]["refusal"]["remedy"].as_str().unwrap().contains("all fits");
    let mut pinned = filter("pinned");
    pinned["pins"] = json!({"filter": "c"});
    (0..5).for_each(|_| _ = server.post("queries", &pinned, 201));
    server.post("topology/changes", &json!({"op": "update-node", "id": "c", "capacity": 0.1}), 200);
    let tried = Vec::from_iter(list(&server.get("queries")["queries"]).iter().map(is_tried));
    assert_eq!(tried, [true, true, true, false, false]);
    assert!(is_tried(&server.post("queries", &pinned, 409)));
}

#[test]
fn headroom_is_kept_of_the_whole_limit() {
    let folder = crate::folder::Folder::with(&[("scenario.yaml", SCARCE)]);
    let server = Server::start(&folder, "serve scenario.yaml --headroom 50%");
    let accepted = (0..12).map_while(|_| try_to_submit(&server)).count();
    assert_eq!((accepted, audit(&server)), (3 + 2 + 2, 7));
}
