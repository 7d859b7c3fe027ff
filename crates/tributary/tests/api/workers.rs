//! The dispatcher and monitoring over HTTP, with fake workers.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tributary_protocol::simulated::SimulatedWorker;
use tributary_protocol::{Joining, Orders, REPORT_PATH, Report};

use crate::folder::{Folder, stderr, stdout};
use crate::server::{Answer, Client, Server};
use crate::{FORK, filter, list};

/// No worker is ever late.
const PATIENT: &str = "serve scenario.yaml --worker-timeout 3600";
const METER: usize = 0;
const NEAR: usize = 1;
const FAR: usize = 2;
const CLOUD: usize = 3;

fn post(client: &Client, report: &Report) -> Answer {
    client.send("POST", REPORT_PATH, &json!(report).to_string())
}

/// The answer has no content type, since a thin link pays for each header.
#[track_caller]
fn orders_for(client: &Client, report: &Report) -> Orders {
    let answer = post(client, report);
    assert_eq!(answer.status, 200, "{}", answer.text);
    serde_json::from_str(&answer.text).unwrap()
}

/// It claims to have seen no orders, so that the answer is not held back.
fn exchange(client: &Client, worker: &mut SimulatedWorker) {
    worker.report.seen = 0;
    worker.obey(orders_for(client, &worker.report));
}

#[track_caller]
fn until(
    client: &Client,
    crew: &mut [SimulatedWorker],
    mut is_done: impl FnMut(&mut [SimulatedWorker]) -> bool,
) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done(crew) {
        assert!(Instant::now() < deadline, "{}", client.get("workers"));
        crew.iter_mut().for_each(|worker| exchange(client, worker));
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// With query 1 running on `near`, in epoch 1.
fn running(scenario: &str, arguments: &str) -> (Folder, Server, [SimulatedWorker; 4]) {
    let folder = Folder::with(&[("scenario.yaml", scenario)]);
    let server = Server::start(&folder, arguments);
    let execution = &server.post("queries", &filter("alarm"), 201)["execution"];
    assert_eq!(execution["lacking_workers"], json!(["meter", "near", "cloud"]));
    let mut crew = ["meter", "near", "far", "cloud"].map(|node| SimulatedWorker::new(node, 1));
    until(&server, &mut crew, |crew| {
        [METER, NEAR, CLOUD].iter().all(|&it| crew[it].running() == [1])
    });
    (folder, server, crew)
}

fn shown(client: &Client, node: &str) -> Value {
    list(&client.get("workers")["workers"]).iter().find(|it| it["node"] == node).unwrap().clone()
}

#[test]
fn a_worker_is_refused_without_its_token_and_that_is_good_for_nothing_else() {
    let folder = Folder::with(&[("scenario.yaml", FORK), ("workers", "w\n")]);
    let report = SimulatedWorker::new("near", 1).report;
    for (flags, right, wrong) in [("--worker-token-file workers", "w", "t"), ("", "t", "w")] {
        let server = Server::start(&folder, &format!("{PATIENT} --token t {flags}"));
        let with = |token| server.with("authorization", &format!("Bearer {token}"));
        post(&server, &report).error(401, "unauthorized");
        post(&with(wrong), &report).error(401, "unauthorized");
        orders_for(&with(right).with("host", "coordinator.test"), &report);
        with("w").send("GET", "workers", "").error(401, "unauthorized");
    }
    let server = Server::start(&folder, PATIENT);
    post(&server.with("origin", "http://other.test"), &report).error(403, "forbidden");
}

#[test]
fn a_worker_brings_its_limits_or_its_node_or_is_told_why_not() {
    let folder = Folder::new();
    let server = Server::start(&folder, "serve --worker-timeout 3600");
    let report = |node, incarnation| SimulatedWorker::new(node, incarnation).report;
    post(&server, &report("near", 1)).error(409, "conflict");
    server.send("PUT", "topology", FORK).json(200);
    assert!(post(&server, &report("naer", 1)).error(404, "not-found").contains("mean \"near\""));
    server.send("POST", REPORT_PATH, r#"{"protocol": 0}"#).error(422, "bad-input");

    let (mut limited, mut new) = (report("near", 1), report("new", 1));
    limited.worker.capacity = Some(70.0);
    let links = |node: &str| vec![(node.to_owned(), Some(2.0))];
    let (links_to, links_from) = (links("cloud"), links("meter"));
    new.worker.joining = Some(Joining { links_to, links_from, ..Joining::default() });
    [limited, new].iter().for_each(|report| _ = orders_for(&server, report));
    assert!(post(&server, &report("near", 2)).error(409, "conflict").contains("has a worker"));

    drop(server);
    let server = Server::start(&folder, "serve");
    assert_eq!(server.get("topology")["nodes"][1]["capacity"], 70.0);
    assert_eq!(server.post("queries", &filter("via"), 201)["metrics"]["latency_ms"]["max"], 4.0);
}

#[test]
fn a_deployment_that_fails_part_way_is_rolled_back() {
    let (_folder, server, mut crew) = running(FORK, PATIENT);
    crew[FAR].objection = Some("there is no room".to_owned());
    server.post("topology/changes", &json!({"op": "drain-node", "id": "near"}), 200);
    until(&server, &mut crew, |crew| {
        server.get("queries/1")["execution"]["state"] == "failed"
            && crew.iter().flat_map(|it| &it.standing.runs).all(|run| run.epochs == [1])
    });
    let detail = server.get("queries/1/execution");
    let expected = json!({"state": "failed", "epoch": 1, "reason": "there is no room", "node": "far", "lacking_workers": []});
    assert_eq!(detail["execution"], expected);
    assert_eq!(detail["deployments"][1]["state"], "rolled-back");
    assert_eq!(crew[NEAR].running(), [1]);
    assert!(server.send("GET", "/metrics", "").text.contains("\ntributary_deployments_total 1\n"));
}

#[test]
fn a_restart_keeps_epochs_peers_and_what_has_finished() {
    let (folder, server, mut crew) = running(FORK, PATIENT);
    let before = crew[METER].standing.clone();
    let source = before.runs[0].tasks[0].operators[0].source.as_ref().unwrap();
    assert_eq!(source.folder.as_deref(), folder.path().canonicalize().unwrap().to_str());
    drop(server);
    let server = Server::start(&folder, PATIENT);
    until(&server, &mut crew[..1], |crew| crew[METER].standing.runs[0].tasks.is_empty());
    assert_eq!((crew[METER].running(), &crew[METER].standing.peers), (vec![1], &before.peers));

    until(&server, &mut crew, |crew| crew[METER].running() == [2]);
    let [old, new] =
        [&before, &crew[METER].standing].map(|it| it.runs[0].tasks[0].start.clone().unwrap());
    assert_eq!((new.started_ms, new.is_first), (old.started_ms, false));

    let sink = crew[CLOUD].report.runs[0].sink.as_mut().unwrap();
    (sink.is_finished, sink.rows) = (true, 42);
    until(&server, &mut crew, |crew| crew[CLOUD].standing.runs.is_empty());
    let finished = server.get("queries/1/execution");
    assert_eq!(
        [&finished["execution"]["state"], &finished["results"]["rows"]],
        [&json!("finished"), &json!(42)]
    );
    drop(server);
    assert_eq!(Server::start(&folder, PATIENT).get("queries/1/execution"), finished);
}

#[test]
fn a_report_is_held_without_news_and_a_closed_connection_means_that_its_worker_is_gone() {
    let (_folder, server) = Server::on(FORK);
    let mut crew = [SimulatedWorker::new("far", 1)];
    until(&server, &mut crew, |crew| crew[0].report.seen > 1);
    let [SimulatedWorker { report, .. }] = &mut crew;
    let answer = orders_for(&server, report);
    assert_eq!((answer.version, answer.standing), (0, None));

    // On a busy machine the hold may end before the test has closed the connection.
    let skips_silence = |attempt: u64| {
        report.memory_bytes = attempt;
        let body = json!(report).to_string();
        let mut connection = server.announce(&format!("POST {REPORT_PATH}"), body.len());
        connection.write_all(body.as_bytes()).unwrap();
        until(&server, &mut [], |_| shown(&server, "far")["memory_bytes"] == attempt);
        drop(connection);
        until(&server, &mut [], |_| shown(&server, "far")["state"] != "alive");
        shown(&server, "far")["state"] == "gone"
    };
    assert!((1..20).any(skips_silence));
    until(&server, &mut [], |_| server.get("topology")["failed"] == json!(["far"]));
}

#[test]
fn an_overload_is_repaired_once_and_its_limit_outlasts_a_restart() {
    let scenario = FORK.replace("slots: 1}", "slots: 1, capacity: 10}");
    let (folder, server, mut crew) = running(&scenario, PATIENT);
    // Each round is a second by the workers' clocks, and the load follows the plan.
    let mut seconds_on_far = 0;
    until(&server, &mut crew, |crew| {
        for worker in &mut crew[NEAR..=FAR] {
            let rows = 20 * worker.running().len() as u64;
            worker.report.uptime_ms += 1000;
            worker.report.runs.iter_mut().for_each(|run| run.received_rows += rows);
        }
        seconds_on_far += crew[FAR].running().len();
        seconds_on_far > 20 && shown(&server, "far")["overloaded"] == true
    });
    assert_eq!((crew[FAR].running(), &shown(&server, "far")["load"]), (vec![2], &json!(20.0)));
    drop(server);
    assert_eq!(shown(&Server::start(&folder, PATIENT), "near")["lowered_capacity"], 2.5);
}

#[test]
fn a_cut_link_is_avoided_probed_and_restored() {
    let (_folder, server, mut crew) = running(FORK, "serve scenario.yaml");
    let is_cut = || shown(&server, "near")["peers"][0]["cut"] == true;
    crew[NEAR].peer("cloud").silent_ms = 2100;
    until(&server, &mut crew, |crew| !crew[FAR].running().is_empty() && is_cut());
    crew[NEAR].peer("cloud").silent_ms = 0;
    until(&server, &mut crew, |_| !is_cut());
    assert!(crew[NEAR].running().is_empty());
}

#[test]
fn measurements_outlast_a_restart_and_become_the_topologys_on_request() {
    let (folder, server, mut crew) = running(FORK, PATIENT);
    exchange(&server, &mut crew[NEAR]);
    let peer = &shown(&server, "near")["peers"][0];
    assert_eq!([&peer["latency_ms"], &peer["predicted_latency_ms"]], [3.0, 10.0]);
    server.terminate();
    assert!(server.wait().success());

    let server = Server::start(&folder, PATIENT);
    assert_eq!(server.get("topology/measurements")["latencies_ms"]["near"]["cloud"], 3.0);
    server.post("topology/measurements", &json!({}), 200);
    drop(server);
    assert_eq!(
        Server::start(&folder, PATIENT).get("queries/1")["metrics"]["latency_ms"]["max"],
        6.0
    );
}

#[test]
fn with_a_certificate_it_speaks_only_tls() {
    let folder = Folder::new();
    let openssl = |arguments: &str, input: &str| {
        let mut command = Command::new("openssl");
        command.current_dir(folder.path()).args(arguments.split_whitespace());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().expect("the openssl command is installed");
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    };
    let make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost";
    assert!(openssl(&format!("{make} -keyout key.pem -out cert.pem"), "").status.success());
    let swapped = folder.run("demo --listen 127.0.0.1:0 --tls-cert key.pem --tls-key cert.pem", 2);
    assert!(stderr(&swapped).contains("key.pem holds no certificate"));

    let server = Server::start(&folder, "demo --tls-cert cert.pem --tls-key key.pem");
    assert!(server.attempt("GET", "health", "").is_err());
    for (scheme, status) in [("https", "HTTP/1.1 200"), ("http", "HTTP/1.1 403")] {
        let head = format!("Host: localhost\r\nOrigin: {scheme}://localhost\r\nConnection: close");
        let client = format!(
            "s_client -quiet -verify_return_error -CAfile cert.pem -connect {}",
            server.address
        );
        let answer = openssl(&client, &format!("GET /api/v1/workers HTTP/1.1\r\n{head}\r\n\r\n"));
        assert!(stdout(&answer).starts_with(status), "{}", stderr(&answer));
    }
}
