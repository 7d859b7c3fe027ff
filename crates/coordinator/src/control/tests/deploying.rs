//! The dispatcher's rules.

use serde_json::json;
use tributary_governor::Policy;
use tributary_protocol::{Lead, Notice, Origin, SourceReport, SourceState, TaskState, Traffic};

use super::{FORK, NODES, STEP, World, source};
use crate::PlanRequest;

#[test]
fn an_epoch_starts_once_every_node_has_a_worker_and_all_have_prepared() {
    let mut world = World::new(FORK, "low-latency");
    ["meter", "other", "near"].into_iter().for_each(|node| world.start(node));
    world.pass(3000);
    assert_eq!(world.stands(), json!(["no-workers", null]));
    assert_eq!(world.detail()["execution"]["lacking_workers"], json!(["cloud"]));

    world.start("cloud");
    world.pass(STEP);
    world.frozen.insert("near");
    world.pass(1000);
    assert_eq!(world.stands(), json!(["deploying", null]));
    assert_eq!(world.task("meter").start, None);

    world.frozen.clear();
    world.pass(STEP);
    assert_eq!(world.stands(), json!(["running", 1]));
    assert!(world.task("meter").start.as_ref().unwrap().is_first);
    let [sink, source] = ["cloud", "meter"].map(|node| world.task(node).operators.last().unwrap());
    assert_eq!((sink.origins, sink.sink.is_some()), (2, true));
    assert_eq!(source.readers[0].node.as_deref(), Some("near"));
    assert_eq!(source.source.as_ref().unwrap().origin, Origin::of_source(0, "meter", 0));
    assert_eq!(world.workers["near"].standing.peers[0].delay_ms, 10.0);
}

#[test]
fn a_new_epoch_starts_from_the_highest_progress_and_only_when_tasks_change() {
    let mut world = World::running(FORK, "low-latency");
    let started_ms = world.task("meter").start.as_ref().unwrap().started_ms;
    let rate = br#"{"op": "update-node", "id": "other", "streams": {"power": 6}}"#;
    world.coordinator.change(rate).unwrap();
    world.pass(500);
    assert_eq!(world.stands(), json!(["running", 1]));

    let [a, b] = [1, 2].map(Origin::of_step);
    world.run("meter").progress = vec![(a, 7), (b, 2)];
    world.run("cloud").progress = vec![(b, 3), (a, 5)];
    world.coordinator.set_failed("near", true).unwrap();
    world.pass(500);
    let start = world.task("far").start.clone().unwrap();
    assert_eq!((start.progress, start.started_ms), (vec![(a, 7), (b, 3)], started_ms));
    assert!(!start.is_first);
    assert_eq!(["meter", "near"].map(|node| world.workers[node].running()), [vec![2], vec![]]);
}

#[test]
fn a_failure_is_tried_again_ever_more_seldom_and_at_once_with_a_new_worker() {
    let mut world = World::new(FORK, "low-latency");
    NODES.into_iter().for_each(|node| world.start(node));
    world.worker("cloud").objection = Some("the disk is full".to_owned());
    world.pass(30_000);
    assert_eq!(world.stands(), json!(["failed", null]));
    assert_eq!(world.detail()["deployments"].as_array().unwrap().len(), 3, "at 0, 5 and 15 s");

    world.worker("cloud").report.is_leaving = true;
    world.pass(STEP);
    world.start("cloud");
    world.pass(500);
    assert_eq!(world.stands(), json!(["running", 4]));

    world.run("near").tasks[0].state = TaskState::Failed("a sum is too large".to_owned());
    world.pass(500);
    let execution = &world.detail()["execution"];
    assert_eq!([&execution["state"], &execution["node"]], ["failed", "near"]);
    assert!(world.workers["meter"].standing.runs[0].epochs.is_empty());
}

#[test]
fn an_epoch_that_is_not_prepared_in_time_is_rolled_back() {
    let mut world = World::running(FORK, "low-latency");
    world.coordinator.set_failed("near", true).unwrap();
    world.pass_while(5300, |world| world.worker("far").report.runs.clear());
    assert_eq!(world.stands(), json!(["deploying", 1]));
    assert_eq!(world.detail()["execution"]["reason"], "\"far\" did not prepare in time");
    assert_eq!(world.workers["meter"].standing.runs[0].epochs, [1]);
    world.pass(1000);
    assert_eq!(world.stands(), json!(["running", 3]));
}

#[test]
fn a_redundant_epoch_goes_on_until_the_next_has_caught_up_or_ten_seconds_have_passed() {
    for catches_up in [true, false] {
        let mut world = World::running(FORK, "fault-tolerance");
        world.frozen.insert("near");
        world.pass(5000);
        assert_eq!(world.workers["meter"].running(), [1, 2]);
        world.run("cloud").sink.as_mut().unwrap().caught_up = if catches_up { 2 } else { 1 };
        world.pass(if catches_up { STEP } else { 8500 });
        assert_eq!(world.workers["meter"].running(), [2]);
    }
}

#[test]
fn a_limping_task_is_replaced_at_most_every_ten_seconds() {
    let mut world = World::running(FORK, "fault-tolerance");
    world.pass_while(25_000, |world| {
        let tasks = world.run("meter").tasks.iter_mut();
        tasks
            .filter(|it| it.state == TaskState::Running)
            .for_each(|it| it.state = TaskState::Limping);
    });
    assert_eq!(world.stands(), json!(["running", 3]));
}

#[test]
fn a_finished_run_keeps_its_last_counts_over_all_workers_and_never_runs_again() {
    let mut world = World::running(FORK, "low-latency");
    let sent = |rows| vec![("near".to_owned(), Traffic { rows, bytes: 8 * rows, messages: 1 })];
    let notice = |text: &str| vec![Notice { number: 1, text: text.to_owned() }];
    (world.run("meter").sent, world.run("meter").notices) = (sent(10), notice("first"));
    world.worker("meter").report.is_leaving = true;
    world.pass(STEP);
    world.start("meter");
    world.pass(2000);
    assert_eq!(world.workers["meter"].running(), [3], "epoch 2 did without it");

    world.run("cloud").sink.as_mut().unwrap().is_finished = true;
    world.pass(STEP);
    (world.run("meter").sent, world.run("meter").notices) = (sent(5), notice("second"));
    world.pass(STEP);
    world.coordinator.set_failed("near", true).unwrap();
    world.pass(500);
    let detail = world.detail();
    assert_eq!(world.stands(), json!(["finished", 3]));
    assert_eq!([&detail["links"][0]["rows"], &detail["links"][0]["bytes"]], [15, 120]);
    assert_eq!(
        detail["notices"][1],
        json!({"number": 2, "at_ms": 1_002_800, "node": "meter", "text": "second"})
    );
    assert!(world.workers.values().all(|worker| worker.standing.runs.is_empty()));
}

#[test]
fn a_finished_query_leaves_its_room_to_one_that_waits_and_takes_none_again() {
    let mut world = World::running(&FORK.replace("slots: 2", "slots: 1"), "min-resource");
    let (query, strategy) = ("SELECT * FROM power WHERE watts > 1".into(), "min-resource".into());
    let request =
        PlanRequest { query: Some(query), strategy: Some(strategy), ..Default::default() };
    world.coordinator.submit_query(request).unwrap();
    world.coordinator.set_failed("far", true).unwrap();
    let stands = |world: &World| {
        let state = world.coordinator.state();
        ([1, 2].map(|id| state.queries[&id].standing.is_ok()), state.reserved.slots.total())
    };
    assert_eq!(stands(&world), ([true, false], 1.0));

    world.run("cloud").sink.as_mut().unwrap().is_finished = true;
    world.pass(500);
    assert_eq!(stands(&world), ([true, true], 1.0));
    world.coordinator.change(br#"{"op": "update-node", "id": "near", "capacity": 90}"#).unwrap();
    assert_eq!(stands(&world), ([true, true], 1.0));
    [1, 2].into_iter().for_each(|id| world.coordinator.stop(id).unwrap());
    assert!(world.coordinator.state().reserved.is_empty());
}

#[test]
fn a_sinks_file_is_emptied_until_a_sink_has_started_or_anything_is_written() {
    for (has_started, written) in [(false, 0), (true, 0), (false, 1)] {
        let mut world = World::running(FORK, "low-latency");
        assert!(world.task("cloud").start.as_ref().unwrap().empties_sink);
        world.run("cloud").sink.as_mut().unwrap().has_started = has_started;
        world.run("meter").progress = vec![(Origin::of_source(0, "meter", 0), written)];
        world.worker("cloud").report.is_leaving = true;
        world.pass(STEP);
        world.start("cloud");
        world.pass(500);
        let start = world.task("cloud").start.as_ref().unwrap();
        assert_eq!((start.is_first, start.empties_sink), (false, !has_started && written == 0));
    }
}

#[test]
fn a_source_that_is_removed_gets_one_notice_and_one_that_fails_none() {
    let mut world = World::running(FORK, "low-latency");
    for is_failed in [true, false] {
        world.coordinator.set_failed("other", is_failed).unwrap();
        world.pass(500);
    }
    world.coordinator.change(br#"{"op": "remove-node", "id": "other"}"#).unwrap();
    world.pass(500);
    world.coordinator.set_failed("near", true).unwrap();
    world.pass(500);
    assert_eq!(world.stands(), json!(["running", 5]));
    let notices = world.detail()["notices"].as_array().unwrap().clone();
    assert_eq!(notices.len(), 1, "{notices:?}");
    assert!(notices[0]["text"].as_str().unwrap().contains("\"power\" on \"other\" was removed"));
}

#[test]
fn only_an_upload_with_another_schema_makes_another_run() {
    let mut world = World::running(FORK, "low-latency");
    let first = world.run("meter").id;
    world.coordinator.upload(source(&FORK.replace("rate: 5", "rate: 7"))).unwrap();
    world.pass(500);
    assert_eq!(world.run("meter").id, first);
    world.coordinator.upload(source(&FORK.replace("uint32", "int64"))).unwrap();
    world.pass(500);
    assert_ne!(world.run("meter").id, first);
    assert_eq!(world.workers["meter"].running(), [1]);
    world.coordinator.stop(1).unwrap();
    world.pass(STEP);
    assert!(world.workers["meter"].standing.runs.is_empty());
}

#[test]
fn an_idle_source_is_told_the_highest_lead_ever() {
    let mut world = World::running(FORK, "low-latency");
    let lead = |watermark| Lead { step: 1, watermark, last_end: 0 };
    let source = |state, watermark| {
        let wants_lead = state == SourceState::Idle;
        vec![SourceReport { state, wants_lead, lead: Some(lead(watermark)), ..Default::default() }]
    };
    for watermark in [900, 300] {
        world.run("other").sources = source(SourceState::Reading, watermark);
        world.pass(STEP);
    }
    world.run("meter").sources = source(SourceState::Idle, 5);
    let (id, mut control) = (world.run("meter").id, world.coordinator.control());
    for (node, leads) in [("meter", vec![(id, lead(900))]), ("other", vec![])] {
        let ticket = control.hear(world.workers[node].report.clone()).unwrap();
        assert_eq!(control.news_for(&ticket, 0, false).leads, leads);
        assert_eq!(control.news_for(&ticket, 0, false).leads, []);
    }
}

#[test]
fn two_copies_of_an_aggregation_tree_share_no_aggregate() {
    let scenario = FORK.replace("uint32}", "uint32}, {name: ts, type: uint64}");
    for cloud in ["cloud, slots: 0", "cloud, slots: 4"] {
        let mut world = World::running(&scenario.replace("cloud, slots: 0", cloud), "top-down");
        world.coordinator.stop(1).unwrap();
        let rules = ["replicate", "aggregation-tree"].map(str::to_owned);
        let policy = Policy::new("safe-tree", "", &["all-paths".to_owned()], &rules).unwrap();
        let request = PlanRequest {
            query: Some("SELECT SUM(watts) FROM power WINDOW TUMBLING(ts, SIZE 10 SEC)".into()),
            strategy: Some(world.coordinator.ensure_policy(&policy).unwrap()),
            ..PlanRequest::default()
        };
        world.coordinator.submit_query(request).unwrap();
        world.pass(500);
        let operators = NODES.into_iter().flat_map(|node| &world.task(node).operators);
        let copies: Vec<_> = operators.filter(|it| it.kind == "aggregate").collect();
        assert_eq!(copies.iter().map(|it| it.drops_duplicates).collect::<Vec<_>>(), [false; 2]);
        assert_eq!(world.task("cloud").operators.last().unwrap().origins, 1);
    }
}
