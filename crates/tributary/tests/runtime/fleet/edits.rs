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
