//! Three coordinators on one PostgreSQL, under kills, freezes and restarts of the database.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::cluster::{CORES, Process, eventually, program};
use crate::folder::{Folder, stdout};
use crate::server::{Client, Server};
use crate::servers::{PostgreSql, free_port};

const SENSORS: usize = 7;
const RATE: usize = 20;

fn scenario(rows: usize) -> String {
    let sensors = Vec::from_iter((0..SENSORS).map(|it| format!("s{it}")));
    let nodes: String = sensors.iter().map(|id| format!(", {{id: {id}, slots: 0}}")).collect();
    let links: String = sensors
        .iter()
        .map(|id| format!(", {{from: {id}, to: a}}, {{from: {id}, to: b, latency_ms: 2}}"))
        .collect();
    format!(
        "
nodes: [{{id: cloud, slots: 2}}, {{id: a, slots: 3}}, {{id: b, slots: 3}}, {{id: idle, slots: 0}}{nodes}]
links: [{{from: a, to: cloud}}, {{from: b, to: cloud}}, {{from: idle, to: a}}, {{from: idle, to: b}}{links}]
streams:
  - name: s
    schema: [{{name: ts, type: timestamp}}, n]
    sources: [{{node: [{}], rate: {RATE}, generate: {{rows: {rows}, start_ms: 0, columns: {{n: sequence}}}}}}]
  - {{name: other, schema: [v], sources: [{{node: idle, rate: 1}}]}}
sinks: [{{name: sums, node: cloud, file: sums.csv}}]
",
        sensors.join(", ")
    )
}

/// The position of the one that says that it leads.
fn leader(clients: &[Client]) -> Option<usize> {
    clients.iter().position(|it| it.attempt("GET", "ready", "").is_ok_and(|it| it.status == 200))
}

/// What a client knows for sure.
#[derive(Default)]
struct Acknowledged {
    running: BTreeSet<u64>,
    stopped: BTreeSet<u64>,
    nodes: Vec<String>,
}

/// Writes to every coordinator in turn, whether or not that leads.
fn write_away(name: &str, clients: &[Client], is_over: &AtomicBool) -> Acknowledged {
    let mut known = Acknowledged::default();
    for (number, client) in
        clients.iter().cycle().enumerate().take_while(|_| !is_over.load(Relaxed))
    {
        let send = |method, path: &str, body: Value, status| {
            client.attempt(method, path, &body.to_string()).ok().filter(|it| it.status == status)
        };
        let request =
            json!({"query": "SELECT * FROM other WHERE v > 1", "strategy": "low-latency"});
        known.running.extend(
            send("POST", "queries", request, 201).map(|it| it.json(201)["id"].as_u64().unwrap()),
        );
        let node = format!("{name}-{number}");
        known.nodes.extend(
            send("POST", "topology/changes", json!({"op": "add-node", "id": node}), 200)
                .map(|_| node),
        );
        // Any query may be stopped, also one whose answer was lost.
        let queries =
            send("GET", "queries", Value::Null, 200).map(|it| it.json(200)["queries"].take());
        if let Some(id) =
            queries.and_then(|it| it.as_array()?.iter().skip(1).nth(1)?["id"].as_u64())
        {
            known.running.remove(&id);
            known
                .stopped
                .extend(send("DELETE", &format!("queries/{id}"), Value::Null, 204).map(|_| id));
        }
        if let Some(topology) = send("GET", "topology/nodes?limit=3", Value::Null, 200) {
            let is_overbooked = |it: &Value| it["slots_used"].as_u64() > it["slots"].as_u64();
            assert!(
                !topology.json(200)["nodes"].as_array().unwrap().iter().any(is_overbooked),
                "{}",
                topology.text
            );
        }
        thread::sleep(Duration::from_millis(60));
    }
    known
}

#[test]
fn no_acknowledged_write_is_lost_and_results_stay_exact() {
    let _alone = CORES.write().unwrap_or_else(|it| it.into_inner());
    let faults = ["kill", "freeze", "database"]
        .repeat(if std::env::var_os("TRIBUTARY_FULL").is_some() { 6 } else { 1 });
    let (mut database, rows) = (PostgreSql::new(None), RATE * 7 * faults.len());
    let (folder, url) = (Folder::with(&[("scenario.yaml", &scenario(rows))]), database.url());
    let serve = |port: u16| {
        Server::start(
            &folder,
            &format!("serve scenario.yaml --catalog {url} --listen 127.0.0.1:{port}"),
        )
    };
    let ports = [(); 3].map(|()| free_port());
    let mut servers = ports.map(|port| Some(serve(port)));
    let clients =
        servers.each_ref().map(|it| it.as_ref().unwrap().impatient(Duration::from_millis(700)));
    let roles = clients.each_ref().map(|it| it.get("health")["role"].take());
    assert_eq!(roles, ["leader", "standby", "standby"]);
    clients[1].send("GET", "queries", "").error(503, "standby");

    let all: String =
        ports.iter().rev().map(|port| format!(" --coordinator 127.0.0.1:{port}")).collect();
    let nodes =
        (0..SENSORS).map(|it| format!("s{it}")).chain(["a", "b", "cloud"].map(String::from));
    let worker = |id| {
        Process(
            program(&folder, &format!("worker --id {id} {all}"))
                .stderr(std::process::Stdio::null())
                .spawn()
                .unwrap(),
        )
    };
    let _workers = Vec::from_iter(nodes.map(worker));
    let sql = "SELECT start, COUNT(*) AS count, SUM(n) AS sum FROM s WINDOW TUMBLING(ts, SIZE 1 SEC) INTO sums";
    let api = servers[0].as_ref().unwrap().client.clone();
    api.post("queries", &json!({"query": sql, "name": "sums"}), 201);
    eventually(
        || "the first rows".into(),
        || (api.get("queries/1/execution")["results"]["rows"] != 0).then_some(()),
    );

    let is_over = AtomicBool::new(false);
    let known = thread::scope(|scope| {
        let writer = scope.spawn(|| write_away("w", &clients, &is_over));
        let trial = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for fault in &faults {
                let (old, started) =
                    (eventually(|| "a leader".into(), || leader(&clients)), Instant::now());
                let others = [1, 2].map(|it| clients[(old + it) % 3].clone());
                match *fault {
                    "kill" => servers[old] = None,
                    "freeze" => servers[old].as_ref().unwrap().signal("STOP"),
                    _ => {
                        database.0.stop();
                        eventually(
                            || "the leader to give up".into(),
                            || leader(&clients).is_none().then_some(()),
                        );
                        database.0.start();
                    }
                }
                eventually(
                    || format!("a leader after a {fault}"),
                    || leader(if *fault == "database" { &clients } else { &others }),
                );
                println!(
                    "After a {fault}, a coordinator led in {:.1} s.",
                    started.elapsed().as_secs_f64()
                );
                thread::sleep(Duration::from_secs(2));
                servers[old].get_or_insert_with(|| serve(ports[old])).signal("CONT");
                if *fault != "database" {
                    assert_eq!(servers[old].as_ref().unwrap().get("health")["role"], "standby");
                }
                thread::sleep(Duration::from_secs(1));
            }
        }));
        is_over.store(true, Relaxed);
        trial.map(|()| writer.join().unwrap())
    });
    let known = known.unwrap_or_else(|panic| std::panic::resume_unwind(panic));

    let status = || stdout(&folder.run(&format!("status sums {all}"), 0));
    eventually(status, || status().starts_with("\"sums\" (id 1) has finished").then_some(()));
    let lines = Vec::from_iter(
        folder.read("sums.csv").lines().skip(1).map(|it| it.split_once(',').unwrap().1.to_owned()),
    );
    let window = |at: usize| {
        format!("{},{}", SENSORS * RATE, SENSORS * (at * RATE..(at + 1) * RATE).sum::<usize>())
    };
    assert_eq!(lines, Vec::from_iter((0..rows / RATE).map(window)));

    // Only the catalog counts, so a new process reads it.
    drop(servers);
    let last = serve(ports[0]);
    eventually(|| "it to lead".into(), || leader(&clients[..1]));
    let ids = BTreeSet::from_iter(
        last.get("queries")["queries"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["id"].as_u64().unwrap()),
    );
    assert!(
        known.running.is_subset(&ids)
            && known.stopped.is_disjoint(&ids)
            && known.stopped.len() > faults.len()
    );
    known.nodes.iter().for_each(|id| drop(last.get(&format!("topology/node?id={id}"))));
}

#[test]
fn a_leader_whose_fence_is_out_of_date_stores_nothing() {
    let (database, folder) =
        (PostgreSql::new(None), Folder::with(&[("scenario.yaml", &scenario(1))]));
    let server =
        Server::start(&folder, &format!("serve scenario.yaml --catalog {}", database.url()));
    server.send("PUT", "topology", "id,x,y\nsink,0,0\n").json(200);
    database.ask("UPDATE tributary_leader SET fence = fence + 1");
    server
        .send("POST", "topology/changes", r#"{"op": "add-node", "id": "late", "x": 1, "y": 1}"#)
        .error(503, "standby");
    eventually(|| "it to lead again".into(), || leader(std::slice::from_ref(&server.client)));
    // Nor has its own file come back in place of the upload.
    assert_eq!(server.get("topology")["node_count"], 1);
}
