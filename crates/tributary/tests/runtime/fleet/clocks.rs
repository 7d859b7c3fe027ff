//! Timestamps and clocks that are wrong, and sources that are quiet.

use super::{BY_SECOND, DISK, Fleet, NODES, QUICK, now_ms, pause, skew};

#[test]
fn a_row_from_next_year_moves_no_watermark() {
    let mut fleet = Fleet::new("idle_ms: 1000", "", "");
    let query = fleet.submit(BY_SECOND, "proceed");
    fleet.send_for(500);
    fleet.publish("a", &format!("{},0", now_ms() + 365 * 86_400_000));
    fleet.cluster.await_execution(&query, |it| {
        it["sources"][1]["state"] == "idle" && it["sources"][0]["future"] == 1
    });
    fleet.send_for(2500);
    let detail = fleet.await_exact(&query, 1000);
    assert!(
        detail["notices"].to_string().contains("dated in the future")
            && detail["sources"][0]["late"] == 0,
        "{detail}"
    );
    let metrics = fleet.cluster.api.send("GET", "/metrics", "").text;
    for series in [
        "future_rows{query=\"1\"} 1.0",
        "late_rows{query=\"1\"} 0.0",
        "malformed_rows{",
        "lost_rows{",
        "lag_seconds{",
        "last_result_timestamp_seconds{",
    ] {
        assert!(metrics.contains(&format!("\ntributary_query_{series}")), "{metrics}");
    }
}

#[test]
fn a_gateway_that_is_five_minutes_slow_holds_up_nobody_and_is_named() {
    let mut fleet = Fleet::without_workers(QUICK, "", DISK);
    let mut slow = fleet.command("a");
    skew(&mut slow, "-300");
    fleet.cluster.add_process("a", slow);
    NODES[1..].iter().for_each(|node| fleet.start(node));
    fleet.cluster.await_workers();
    let query = fleet.submit(BY_SECOND, "proceed");
    let (began, mut was_named) = (now_ms(), false);
    while fleet.written("out.csv").0.keys().last() < Some(&began) {
        assert!(now_ms() < began + 90_000, "{}", fleet.cluster.execution(&query));
        fleet.send("a", now_ms() - 300_000);
        fleet.send("b", now_ms());
        let held = &fleet.cluster.execution(&query)["held_back"];
        let reason =
            "its timestamps are 5 minutes behind the clock, and its worker's clock is 300 s slow";
        was_named |= held["source"] == "a" && held["reason"] == reason;
        pause(50);
    }
    let (windows, marked) = fleet.written("out.csv");
    assert!(was_named && marked.last() == windows.keys().last());
    let skew_ms = fleet.cluster.api.get("workers")["workers"][0]["clock_skew_ms"].as_i64().unwrap();
    assert!((-301_000..-299_000).contains(&skew_ms), "{skew_ms}");
}

#[test]
fn rows_that_come_late_are_in_the_next_revision() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let query = fleet.submit(BY_SECOND, "revise");
    let began = now_ms();
    fleet.send_until(|fleet| fleet.written("out.csv").0.len() >= 3);
    fleet.send("a", began);
    fleet.send("b", began + 1000);
    assert_eq!(fleet.await_exact(&query, 1000)["sources"][0]["late"], 1);
}

#[test]
fn a_punctual_sensor_is_not_missing_and_its_last_window_closes_when_all_is_quiet() {
    let mut fleet = Fleet::new("", "", "");
    let query = fleet.submit(BY_SECOND, "proceed");
    for _ in 0..2 {
        fleet.send("a", now_ms());
        for _ in 0..16 {
            fleet.send("b", now_ms());
            pause(1000);
        }
    }
    fleet.send("a", now_ms());
    let gaps = fleet.await_exact(&query, 1000)["results"]["gaps"].take();
    assert!(
        gaps.as_array()
            .unwrap()
            .iter()
            .all(|gap| gap["last_end_ms"].as_u64() <= Some(fleet.sent[0][0])),
        "{gaps}"
    );
}

#[test]
fn a_revision_of_a_window_over_windows_has_the_rows_after_its_end() {
    let mut fleet = Fleet::new("idle_ms: 60000", "", DISK);
    let inner =
        "SELECT start, COUNT(*) AS n FROM s WINDOW SLIDING(ts, SIZE 3 SEC, ADVANCE BY 1 SEC)";
    let sql = format!(
        "SELECT start, COUNT(*), SUM(n) FROM (SELECT start AS t, n FROM ({inner})) WINDOW TUMBLING(t, SIZE 2 SEC)"
    );
    let query = fleet.submit(&sql, "revise");
    for second in 10..=20 {
        ["a", "b"].into_iter().for_each(|gateway| fleet.send(gateway, second * 1000));
    }
    let sum_at_12 = |fleet: &Fleet| fleet.written("out.csv").0.get(&12_000).map(|it| it[1]);
    fleet.cluster.await_execution(&query, |_| sum_at_12(&fleet) == Some(12));
    fleet.send("a", 12_500);
    fleet.cluster.await_execution(&query, |it| it["results"]["revision"] != 0);
    assert_eq!(sum_at_12(&fleet), Some(13));
}

#[test]
fn a_clock_that_was_slow_does_not_keep_the_last_window_open() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let query = fleet.submit(BY_SECOND, "revise");
    fleet.publish("a", &format!("{},0", now_ms() - 600_000));
    fleet.send_for(1500);
    let last = fleet.expected(1000).pop_last();
    fleet.cluster.await_execution(&query, |_| fleet.written("out.csv").0.pop_last() == last);
}

#[test]
fn a_late_row_from_before_the_query_began_gives_a_marked_window() {
    let mut fleet = Fleet::new(QUICK, "", DISK);
    let query = fleet.submit(BY_SECOND, "revise");
    fleet.send_until(|fleet| fleet.written("out.csv").0.len() >= 2);
    let early = now_ms() / 1000 * 1000 - 60_000;
    fleet.send("a", early);
    fleet.cluster.await_execution(&query, |_| fleet.written("out.csv").0.contains_key(&early));
    assert_eq!(fleet.written("out.csv").1, [early]);
}
