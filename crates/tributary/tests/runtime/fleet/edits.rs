//! A query or its stream changes while a window is open, or a query begins in the middle of one.

use serde_json::json;

use super::{BY_SECOND, DISK, Fleet, QUICK, now_ms, pause};
use crate::cluster::eventually;

#[test]
fn an_edit_and_a_new_column_keep_the_open_window_and_the_sinks_contents() {
    for flags in [DISK, ""] {
        let mut fleet = Fleet::new("idle_ms: 60000", "", flags);
        let query = fleet.submit(BY_SECOND, "proceed");
        let send = |fleet: &mut Fleet, time: u64| {
            for gateway in ["a", "b"] {
                fleet.publish(gateway, &json!({"ts": time, "v": time, "w": 1}).to_string());
                fleet.sent.push([time, time]);
            }
        };
        let edit = |fleet: &Fleet, sql: &str, status| {
            fleet
                .cluster
                .api
                .send("PUT", "queries/1", &json!({"query": format!("{sql} INTO out")}).to_string())
                .json(status)
        };
        let await_epoch = |fleet: &Fleet, epoch: u64| {
            fleet.cluster.await_execution(&query, |it| it["execution"]["epoch"] == epoch)
        };
        [100, 1100].into_iter().for_each(|time| send(&mut fleet, time));
        fleet.cluster.await_execution(&query, |it| it["results"]["rows"] == 1);
        fleet
            .cluster
            .api
            .send("PUT", "topology", &fleet.scenario.replace("[ts, v]", "[ts, v, w]"))
            .json(200);
        send(&mut fleet, 1200);
        await_epoch(&fleet, 2);
        edit(&fleet, "SELECT nothing FROM s", 422);
        assert_eq!(
            edit(&fleet, &BY_SECOND.replace("FROM s", "FROM s WHERE v > 0"), 200)["name"],
            "q1"
        );
        [1300, 2100].into_iter().for_each(|time| send(&mut fleet, time));
        await_epoch(&fleet, 3);
        send(&mut fleet, 3100);
        fleet.sent.truncate(10);
        fleet.await_exact(&query, 1000);

        edit(&fleet, "SELECT start, SUM(w) AS w FROM s WINDOW TUMBLING(ts, SIZE 1 SEC)", 200);
        await_epoch(&fleet, 4);
        send(&mut fleet, 4100);
        eventually(
            || fleet.cluster.execution(&query).to_string(),
            || {
                (fleet.cluster.rows("out.1.csv").len() == 3
                    && fleet.cluster.rows("out.csv") == ["3000,2,"])
                .then_some(())
            },
        );
    }
}

#[test]
fn a_first_window_is_whole_from_the_journal_or_else_marked() {
    let mut fleet = Fleet::new(
        QUICK,
        "{name: first, node: cloud, file: first.csv, missing_column: true}",
        DISK,
    );
    let by_six = BY_SECOND.replace("1 SEC", "6 SEC");
    pause(6100 - now_ms() % 6000);
    fleet.submit(&format!("{by_six} INTO first"), "proceed");
    let opening = now_ms() / 6000 * 6000;
    fleet.send_until(|_| now_ms() > opening + 7000);
    let query = fleet.submit(&by_six, "proceed");
    fleet.send_for(500);
    fleet.sent.retain(|row| row[0] >= opening + 6000);
    fleet.await_exact(&query, 6000);
    assert_eq!(fleet.written("first.csv").1, [opening]);
}

#[test]
fn a_change_of_a_sources_login_or_version_keeps_its_journal_and_its_session() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let query = fleet.submit(BY_SECOND, "wait");
    fleet.send_for(1500);
    fleet.cluster.kill("cloud");
    fleet.send_for(1500);
    let address = &fleet.local.address;
    let changed = fleet.scenario.replace(
        &format!("'mqtt://{address}/in/{{node}}'"),
        &format!("{{address: '{address}', topic: 'in/{{node}}', version: 5}}"),
    );
    assert_ne!(changed, fleet.scenario);
    fleet.cluster.api.send("PUT", "topology", &changed).json(200);
    fleet.start("cloud");
    fleet.send_until(|fleet| fleet.broker.subscribers("in/") == 4);
    fleet.send_for(1000);
    fleet.await_exact(&query, 1000);
}

#[test]
fn an_edit_repeats_nothing_that_the_sink_did_not_live_to_report() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let query = fleet.submit(BY_SECOND, "wait");
    fleet.send_until(|fleet| fleet.cluster.rows("out.csv").len() >= 3);
    fleet.cluster.kill_coordinator();
    fleet.cluster.kill("cloud");
    fleet.cluster.restart_coordinator();
    let sql = BY_SECOND.replace("FROM s", "FROM s WHERE ts > 0") + " INTO out";
    let request = json!({"query": sql, "on_missing": "wait"}).to_string();
    fleet.cluster.api.send("PUT", "queries/1", &request).json(200);
    fleet.start("cloud");
    fleet.send_for(2000);
    fleet.await_exact(&query, 1000);
}

#[test]
fn a_new_query_does_not_empty_the_file_of_one_that_waits() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let first = fleet.submit(BY_SECOND, "wait");
    fleet.send_until(|fleet| fleet.cluster.execution(&first)["results"]["rows"].as_u64() > Some(1));
    fleet.cluster.kill("b");
    fleet.cluster.await_execution(&first, |it| it["execution"]["reason"].is_string());
    fleet.reboot("cloud");
    let before = fleet.cluster.rows("out.csv");
    let second = json!({"query": format!("{BY_SECOND} INTO out")});
    let second = fleet.cluster.api.post("queries", &second, 201);
    fleet.send_until(|fleet| fleet.cluster.execution(&second)["results"]["rows"] != 0);
    assert!(fleet.cluster.rows("out.csv").starts_with(&before));
}

#[test]
fn a_removed_source_stays_in_the_written_windows_and_the_open_one_is_marked() {
    let mut fleet = Fleet::new("idle_ms: 60000", "", DISK);
    let query = fleet.submit(BY_SECOND, "revise");
    for time in [100, 1100] {
        ["a", "b"].into_iter().for_each(|gateway| fleet.send(gateway, time));
    }
    fleet
        .cluster
        .await_execution(&query, |it| it["results"]["rows"] == 1 && it["sources"][1]["rows"] == 2);
    fleet.cluster.api.post("topology/changes", &json!({"op": "remove-node", "id": "b"}), 200);
    fleet.cluster.await_execution(&query, |it| it["execution"]["epoch"] == 2);
    [200, 3100, 4100, 3200].into_iter().for_each(|time| fleet.send("a", time));
    fleet.cluster.await_execution(&query, |it| it["results"]["revision"] != 0);
    pause(2500);
    let (windows, marked) = fleet.written("out.csv");
    assert_eq!(([0, 3000].map(|start| windows[&start][0]), marked), ([2, 2], vec![1000]));
}
