//! A gateway's uplink or its broker is away.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use super::{BY_SECOND, DISK, Fleet, NODES, QUICK, pause};
use crate::cluster::eventually;
use crate::servers::PostgreSql;

#[test]
fn windows_come_during_an_outage_and_are_revised_after_it_although_the_gateway_rebooted() {
    let database = PostgreSql::new(None);
    let url = format!("postgresql://ingest@127.0.0.1:{}/iot", database.0.port);
    let table = format!(
        "{{name: sums, node: cloud, postgres: {{url: '{url}', password: {{secret: db}}}}}}"
    );
    let mut fleet = Fleet::new(QUICK, &table, DISK);
    let in_table = fleet.submit(&format!("{BY_SECOND} INTO sums"), "revise");
    let query = fleet.submit(BY_SECOND, "revise");
    assert_eq!(fleet.broker.subscribers("in/a"), 1);
    fleet.send_for(2000);
    fleet.uplinks["a"].set_cut(true);
    fleet.send_until(|fleet| fleet.written("out.csv").1.len() >= 2);
    fleet.reboot("a");
    fleet.send_until(|fleet| fleet.broker.subscribers("in/a") == 2);
    fleet.send_for(2000);
    fleet.uplinks["a"].set_cut(false);
    fleet.send_for(2000);

    let detail = fleet.await_exact(&query, 1000);
    assert!(detail["results"]["revision"] != 0 && detail["repairs"][0]["node"] == "a", "{detail}");
    assert_eq!(detail["sources"][0]["rows"], fleet.sent.len() / 2);
    let wanted: Vec<_> = fleet
        .expected(1000)
        .iter()
        .map(|(start, [n, total])| format!("{start}|{n}|{total}"))
        .collect();
    let rows = || database.ask("SELECT start, n, total FROM sums ORDER BY start");
    eventually(|| format!("{wanted:?}, not {:?}", rows()), || (rows() == wanted).then_some(()));
    fleet.cluster.await_execution(&in_table, |it| it["results"]["rows"] == wanted.len());
}

#[test]
fn windows_that_wait_are_written_once_and_whole() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let query = fleet.submit(BY_SECOND, "wait");
    fleet.send_for(1500);
    fleet.uplinks["a"].set_cut(true);
    fleet.send_until(|fleet| {
        fleet.cluster.execution(&query)["execution"]["reason"]
            == "its windows wait for the sources on \"a\""
    });
    fleet.reboot("a");
    fleet.send_for(1500);
    fleet.uplinks["a"].set_cut(false);
    assert_eq!(fleet.await_exact(&query, 1000)["results"]["incomplete_rows"], 0);
}

#[test]
fn a_source_without_a_route_holds_up_no_query_that_revises() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    fleet.cluster.api.post(
        "topology/changes",
        &serde_json::json!([{"op": "remove-link", "from": "a", "to": "far"}]),
        200,
    );
    let query = fleet.submit(BY_SECOND, "revise");
    fleet.send_for(1000);
    fleet.cluster.kill("near");
    fleet.send_until(|fleet| fleet.written("out.csv").1.len() >= 2);
    fleet.start("near");
    let repairs = fleet.await_exact(&query, 1000)["repairs"].to_string();
    assert!(repairs.contains("it has no route to a sink"), "{repairs}");
}

#[test]
fn a_reset_of_the_connection_to_the_broker_loses_no_row_also_from_memory() {
    for flags in [DISK, ""] {
        let mut fleet = Fleet::new(QUICK, "", flags);
        let query = fleet.submit(BY_SECOND, "proceed");
        for _ in 0..3 {
            fleet.send_for(500);
            fleet.local.line.reset();
        }
        fleet.send_for(1000);
        fleet.await_exact(&query, 1000);
    }
}

#[test]
fn a_broker_that_has_lost_its_session_is_named_and_the_windows_are_marked() {
    let mut fleet = Fleet::new("idle_ms: 60000", "", DISK);
    let query = fleet.submit(BY_SECOND, "proceed");
    fleet.send_for(1500);
    fleet.local.set_cut(true);
    fleet.local.line.reset();
    fleet.send_for(1500);
    let held = fleet.cluster.await_execution(&query, |it| {
        it["held_back"]["reason"].as_str().is_some_and(|it| it.contains("mqtt"))
    });
    assert!(held["held_back"]["source"].is_string() && held["sources"][0]["watermark_ms"].is_u64());
    fleet.broker.stop();
    fleet.broker.start();
    fleet.local.set_cut(false);
    fleet.send_until(|fleet| fleet.broker.subscribers("in/") == 2);
    fleet.send_for(2500);
    let last = fleet.sent.last().unwrap()[0];
    ["a", "b"]
        .into_iter()
        .for_each(|gateway| fleet.publish(gateway, &format!("{},0", last + 1000)));
    assert!(!fleet.await_honest(&query, 1000).is_empty());
}

#[test]
fn a_source_that_stands_still_until_the_broker_hangs_up_finds_its_queue_again() {
    let mut fleet = Fleet::new(QUICK, "", "");
    let query = fleet.submit(BY_SECOND, "wait");
    fleet.send_for(500);
    fleet.cluster.worker("a").signal("STOP");
    // The broker gives a client up after one and a half times its keep-alive of 15 s.
    for _ in 0..28 {
        fleet.send_for(0);
        pause(1000);
    }
    fleet.cluster.worker("a").signal("CONT");
    fleet.await_exact(&query, 1000);
    assert_eq!(fleet.broker.subscribers("in/a"), 2);
}

/// The short form of the field trial.
#[test]
fn no_row_is_lost_or_repeated_under_random_faults() {
    let (mut fleet, mut random) = (Fleet::new(QUICK, "", DISK), Random::seed_from_u64(1));
    let query = fleet.submit(BY_SECOND, "revise");
    for _ in 0..if std::env::var_os("TRIBUTARY_FULL").is_some() { 30 } else { 8 } {
        let (fault, length_ms) = (random.random_range(0..8), random.random_range(200..4000));
        let dead =
            if fault == 7 { &NODES[..] } else { NODES.get(fault..=fault).unwrap_or_default() };
        dead.iter().for_each(|node| fleet.cluster.kill(node));
        match fault {
            5 | 6 => fleet.uplinks[NODES[fault - 5]].set_cut(true),
            7 => fleet.cluster.kill_coordinator(),
            _ => {}
        }
        fleet.send_for(length_ms);
        (fault == 7).then(|| fleet.cluster.restart_coordinator());
        dead.iter().for_each(|node| fleet.start(node));
        fleet.uplinks.values().for_each(|line| line.set_cut(false));
        fleet.send_for(random.random_range(200..2500));
    }
    fleet.await_exact(&query, 1000);
}
