//! Workers that restart, speak seldom or have wrong clocks, and a run that a wrong timestamp has spoilt.

use serde_json::json;
use tributary_protocol::{Boot, Origin};

use super::{FORK, STEP, SimulatedWorker, World};

#[test]
fn a_source_that_keeps_restarting_is_never_shut_out_for_long() {
    let mut world = World::running(FORK, "low-latency");
    for _ in 0..19 {
        world.workers.remove("meter");
        world.pass(3000);
        assert_eq!(world.shown("meter")["failed"], true);
        world.start("meter");
        world.pass(1500);
        assert_eq!(world.shown("meter")["failed"], false);
    }
    let repairs = world.detail()["repairs"].clone();
    assert_eq!(
        repairs[0],
        json!({"at_ms": repairs[0]["at_ms"], "node": "meter", "cause": "its worker has fallen silent", "kind": "node-lost", "is_open": false, "took_ms": 200})
    );
    assert_eq!(
        (repairs.as_array().unwrap().len(), &repairs[1]["cause"]),
        (38, &json!("its worker is back"))
    );
}

#[test]
fn a_later_start_from_the_same_disk_replaces_a_worker_at_once_and_for_good() {
    let world = World::new(FORK, "low-latency");
    let hear = |incarnation, disk, number| {
        let mut report = SimulatedWorker::new("meter", incarnation).report;
        report.worker.boot = Some(Boot { disk, number });
        world.coordinator.control().hear(report).is_ok()
    };
    assert_eq!(
        [hear(1, 7, 1), hear(2, 8, 5), hear(3, 7, 2), hear(1, 7, 1), hear(3, 7, 2)],
        [true, false, true, false, true]
    );
}

#[test]
fn the_timeouts_of_a_worker_follow_from_its_heartbeat_and_its_round_trip() {
    for (heartbeat_ms, round_trip_ms, gone_ms) in
        [(30_000, 0, 150_000), (0, 1500, 7500), (0, 0, 2500)]
    {
        let mut world = World::new(FORK, "low-latency");
        world.start("meter");
        let report = &mut world.worker("meter").report;
        (report.worker.heartbeat_ms, report.round_trip_ms) = (heartbeat_ms, round_trip_ms);
        world.pass(STEP);
        world.frozen.insert("meter");
        world.pass(gone_ms - 2 * STEP);
        assert_eq!(world.shown("meter")["state"], "silent");
        world.pass(2 * STEP);
        assert_eq!(world.shown("meter")["state"], "gone");
    }
}

#[test]
fn the_coordinators_own_clock_is_outvoted() {
    let mut world = World::running(FORK, "low-latency");
    world.workers.values_mut().for_each(|worker| worker.report.skew_ms = Some(300_000));
    world.worker("meter").report.skew_ms = Some(0);
    world.pass(STEP);
    assert_eq!(
        [&world.shown("near")["clock_skew_ms"], &world.shown("meter")["clock_skew_ms"]],
        [0, -300_000]
    );
}

#[test]
fn a_run_that_the_first_release_left_a_year_ahead_begins_again_from_now() {
    let mut world = World::running(
        &FORK.replace("rate: 5}", "tcp: 'device.invalid:1', rate: 5}"),
        "low-latency",
    );
    let (before, ahead) = (world.run("cloud").id, 365 * 86_400_000_u64);
    world.run("cloud").sink.as_mut().unwrap().has_started = true;
    world.pass(STEP);
    let mut control = world.coordinator.control();
    let mut stored = json!(control.runs[&1]);
    stored.as_object_mut().unwrap().remove("is_guarded");
    (stored["tally"]["progress"], stored["tally"]["leads"]) =
        (json!([[Origin::of_step(1), ahead]]), json!({"1": ahead}));
    control.runs.insert(1, serde_json::from_value(stored).unwrap());
    control.translations.clear();
    drop(control);
    world.pass(5 * STEP);
    let start = world.task("cloud").start.clone().unwrap();
    assert!(world.run("cloud").id != before && !start.empties_sink && start.progress.is_empty());
    assert!(matches!(start.inherited.unwrap().ends[..], [1_000_000..1_010_000]));
    assert!(world.detail()["notices"].to_string().contains("a wrong timestamp"));
}
