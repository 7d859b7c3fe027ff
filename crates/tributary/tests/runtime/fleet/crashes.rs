//! Processes end in the middle of a window, or of a write.

use std::io::Write;
use std::net::TcpListener;

use super::{BY_SECOND, DISK, Fleet, NODES, QUICK, now_ms};
use crate::cluster::{Cluster, accept, eventually};
use crate::folder::Folder;

#[test]
fn a_gateway_that_is_stopped_in_the_middle_of_a_window_keeps_its_rows() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let query = fleet.submit(&BY_SECOND.replace("1 SEC", "1 HOUR"), "wait");
    (1..=20).for_each(|time| fleet.send(["a", "b"][time as usize % 2], time));
    fleet.cluster.terminate("a");
    (21..=30).for_each(|time| fleet.send("a", time));
    fleet.start("a");
    ["a", "b"].into_iter().for_each(|gateway| fleet.publish(gateway, "3600000,0"));
    fleet.await_exact(&query, 3_600_000);
}

#[test]
fn a_file_has_each_row_once_after_all_were_killed_together() {
    let mut fleet = Fleet::new(QUICK, "{name: raw, node: cloud, file: raw.csv}", DISK);
    let raw = fleet.submit("SELECT v FROM s INTO raw", "proceed");
    let query = fleet.submit(BY_SECOND, "wait");
    for _ in 0..2 {
        let rows = fleet.cluster.rows("out.csv").len();
        fleet.send_until(|fleet| fleet.cluster.rows("out.csv").len() > rows + 1);
        fleet.cluster.kill_coordinator();
        NODES.into_iter().for_each(|node| fleet.cluster.kill(node));
        // As if the sink had written more, and not lived to commit it.
        let mut file = std::fs::OpenOptions::new()
            .append(true)
            .open(fleet.cluster.folder.path().join("raw.csv"))
            .unwrap();
        file.write_all(b"0\n1").unwrap();
        fleet.send_for(500);
        fleet.cluster.restart_coordinator();
        NODES.into_iter().for_each(|node| fleet.start(node));
    }
    fleet.await_exact(&query, 1000);
    fleet.cluster.await_execution(&raw, |it| it["results"]["rows"] == fleet.sent.len());
    let mut values: Vec<usize> =
        fleet.cluster.rows("raw.csv").iter().map(|it| it.parse().unwrap()).collect();
    values.sort_unstable();
    assert_eq!(values, Vec::from_iter(0..fleet.sent.len()));

    fleet.cluster.api.stop(&raw);
    let is_gone = || !fleet.cluster.folder.path().join(".raw.csv.progress").exists();
    eventually(|| "the progress to go".into(), || is_gone().then_some(()));
}

#[test]
fn a_window_that_is_larger_than_the_memory_survives_the_loss_of_its_relay() {
    const ROWS: u64 = 1_200_000;
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let scenario = format!(
        "
nodes: [{{id: edge, slots: 0}}, near, far, {{id: cloud, slots: 0}}]
links: [{{from: edge, to: near, latency_ms: 1}}, {{from: edge, to: far, latency_ms: 9}}, {{from: near, to: cloud}}, {{from: far, to: cloud}}]
streams: [{{name: s, schema: [ts, v], sources: [{{node: edge, rate: 1, tcp: '{}'}}]}}]
sinks: [{{name: out, node: cloud, file: out.csv, missing_column: true}}]
",
        server.local_addr().unwrap()
    );
    let mut cluster =
        Cluster::serve(Folder::with(&[("scenario.yaml", &scenario)]), "--worker-timeout 10");
    cluster.add_worker("edge", "--data edge.data");
    cluster.add_other_workers();
    let query = cluster.submit(&BY_SECOND.replace("1 SEC", "1 DAY"), "low-latency");
    let mut device = accept(&server);
    device
        .write_all((0..ROWS).map(|row| format!("{row},2\n")).collect::<String>().as_bytes())
        .unwrap();
    cluster.await_execution(&query, |it| it["sources"][0]["rows"] == ROWS);
    cluster.kill("near");
    cluster.await_execution(&query, |it| it["execution"]["epoch"] == 2);
    drop(device);
    assert_eq!(cluster.await_state(&query, "finished")["sources"][0]["lost"], 0);
    assert_eq!(cluster.rows("out.csv"), [format!("0,{ROWS},{},", 2 * ROWS)]);
}

#[test]
fn a_worker_outlasts_a_proxy_that_refuses_it() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let query = fleet.submit(BY_SECOND, "wait");
    for status in [404, 413] {
        fleet.uplinks["a"].status.store(status, std::sync::atomic::Ordering::SeqCst);
        fleet.uplinks["a"].reset();
        fleet.send_until(|fleet| {
            fleet.cluster.folder.read("a.log").contains(&format!("status {status}"))
        });
        fleet.reboot("a");
        fleet.send_until(|fleet| {
            fleet.cluster.folder.read("a.log").contains(&format!("status {status}"))
        });
    }
    fleet.uplinks["a"].status.store(0, std::sync::atomic::Ordering::SeqCst);
    fleet.send("b", now_ms());
    fleet.await_exact(&query, 1000);
}

#[test]
fn a_retained_message_is_old_state_however_large() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let large = fleet.cluster.folder.path().join("large");
    std::fs::write(&large, "1,1\n".repeat(1_200_000)).unwrap();
    assert!(
        fleet
            .broker
            .client("mosquitto_pub", "in/a")
            .args(["-r", "-f"])
            .arg(large)
            .status()
            .unwrap()
            .success()
    );
    let query = fleet.submit(BY_SECOND, "proceed");
    fleet.send_for(1000);
    assert_eq!(fleet.await_exact(&query, 1000)["sources"][0]["malformed"], 0);
}

#[test]
fn rows_that_were_lost_with_a_worker_are_marked_as_far_as_rows_may_be_out_of_order() {
    let mut fleet = Fleet::new("idle_ms: 60000, lateness_ms: 5000", "", "");
    let query = fleet.submit(BY_SECOND, "wait");
    let began = now_ms();
    fleet.send_for(3000);
    fleet.reboot("a");
    eventually(
        || "a subscription".into(),
        || (fleet.broker.subscribers("in/a") == 2).then_some(()),
    );
    fleet.send("a", began);
    fleet.send_for(1000);
    let last = fleet.sent.last().unwrap()[0];
    ["a", "b"].into_iter().for_each(|it| fleet.publish(it, &format!("{},0", last + 6000)));
    assert!(fleet.await_honest(&query, 1000).len() >= 3);
}

#[test]
fn a_window_is_not_revised_once_a_journal_has_lost_its_rows() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let query = fleet.submit(BY_SECOND, "revise");
    fleet.send_until(|fleet| fleet.written("out.csv").0.len() >= 2);
    let before = fleet.written("out.csv").0.pop_first().unwrap();
    fleet.cluster.terminate("b");
    let files = std::fs::read_dir(fleet.cluster.folder.path().join("b.data")).unwrap().flatten();
    let journal =
        files.map(|it| it.path()).find(|it| it.extension().is_some_and(|it| it == "journal"));
    std::fs::write(journal.unwrap(), [7; 4096]).unwrap();
    fleet.start("b");
    let has_gap = |it: &serde_json::Value| it["notices"].to_string().contains("damaged");
    fleet.send_until(|fleet| has_gap(&fleet.cluster.execution(&query)));
    fleet.send_for(3000);
    let revision = fleet.cluster.execution(&query)["results"]["revision"].take();
    fleet.send("a", before.0);
    fleet.send_until(|fleet| fleet.cluster.execution(&query)["results"]["revision"] != revision);
    fleet.send_for(2000);
    assert_eq!(fleet.written("out.csv").0.pop_first(), Some(before));
}

#[test]
fn a_query_that_waits_says_for_whom_also_after_the_coordinators_restart() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let query = fleet.submit(BY_SECOND, "wait");
    fleet.send_until(|fleet| fleet.cluster.execution(&query)["results"]["rows"] != 0);
    fleet.cluster.kill_coordinator();
    fleet.cluster.kill("b");
    fleet.cluster.restart_coordinator();
    let detail = fleet.cluster.await_execution(&query, |it| it["sources"][1]["state"] == "absent");
    assert!(
        detail["held_back"]["source"] == "b" && detail["lag_ms"].as_u64() > Some(5000),
        "{detail}"
    );
}
