//! Monitoring's rules.

use std::time::Duration;

use serde_json::json;
use tributary_protocol::{Coordinate, Origin, SourceReport};

use super::{FORK, NODES, STEP, World};
use crate::control::Clock;
use crate::state::{OnLoss, Overlay, State};

/// Without links, and with slots on two nodes.
const PLANE: &str = "
nodes:
  - {id: meter, x: 0, y: 0, slots: 0}
  - {id: other, x: 0, y: 1, slots: 0}
  - {id: near, x: 5, y: 0, slots: 2}
  - {id: far, x: 5, y: 9, slots: 2}
  - {id: cloud, x: 10, y: 0, slots: 0}
streams:
  - name: power
    schema: [{name: watts, type: uint32}]
    sources: [{node: meter, rate: 5}, {node: other, rate: 5}]
sinks: [{name: alerts, node: cloud}]
";

#[test]
fn the_clock_stands_still_with_the_coordinator() {
    let mut clock = Clock::default();
    assert_eq!(
        [25, 60_000, 30].map(|ms| clock.advance(Duration::from_millis(ms), Clock::TICK)),
        [25, 100, 130]
    );
}

#[test]
fn a_frozen_node_is_replaced_and_held_down_twice_as_long_each_time() {
    let mut world = World::running(FORK, "low-latency");
    for hold_down in [1000, 2000, 4000] {
        world.frozen.insert("near");
        world.pass(2000);
        assert_eq!(
            [&world.shown("near")["state"], &world.shown("near")["failed"]],
            [&json!("silent"), &json!(false)]
        );
        world.pass(1000);
        assert_eq!(world.workers["far"].running(), [2]);
        world.frozen.clear();
        world.pass(hold_down - STEP);
        assert_eq!(world.shown("near")["failed"], true);
        world.pass(3 * STEP);
        assert_eq!(world.shown("near")["failed"], false);
    }
    assert_eq!(world.stands(), json!(["running", 2]), "nothing moves back");
}

#[test]
fn workers_that_hang_up_together_cause_one_repair_and_the_sink_learns_of_the_source() {
    let mut world = World::running(FORK, "low-latency");
    for node in ["near", "other", "far"] {
        let mut control = world.coordinator.control();
        let ticket = control.hear(world.workers[node].report.clone()).unwrap();
        control.hang_up(&ticket);
    }
    world.frozen.extend(["near", "other"]);
    world.pass(1200);
    assert_eq!((world.repairs(), world.stands()), (1, json!(["running", 2])));
    let sink = world.task("cloud").operators.last().unwrap();
    assert_eq!((sink.origins, &*sink.sink.as_ref().unwrap().absent[0].name), (1, "other"));

    world.frozen.remove("other");
    world.pass(STEP);
    let kept = &world.workers["other"].standing.runs[0];
    assert_eq!((&kept.epochs[..], kept.tasks.len()), (&[2][..], 0), "it keeps its rows");
    world.pass(1500);
    assert_eq!(world.workers["other"].running(), [3]);
}

#[test]
fn a_sink_is_waited_for_and_failures_by_hand_are_the_users_to_undo() {
    let mut world = World::running(FORK, "low-latency");
    world.coordinator.set_failed("far", true).unwrap();
    world.frozen.extend(["cloud", "other"]);
    world.pass(5000);
    assert_eq!(world.stands(), json!(["no-workers", 1]));
    assert!(world.detail()["execution"]["reason"].as_str().unwrap().contains("holds its sink"));
    assert_eq!([&world.shown("cloud")["failed"], &world.shown("far")["failed"]], [false, true]);

    world.coordinator.set_failed("other", false).unwrap();
    world.pass(5000);
    assert_eq!(world.detail()["execution"]["lacking_workers"], json!(["other", "cloud"]));
}

#[test]
fn a_silent_link_is_avoided_until_it_has_answered_for_a_while() {
    for scenario in [FORK, PLANE] {
        let mut world = World::running(scenario, "low-latency");
        world.pass(2000);
        world.pass_while(3000, |world| world.worker("meter").peer("near").silent_ms += STEP);
        assert_eq!(world.task("meter").operators[0].readers[0].node.as_deref(), Some("far"));
        assert_eq!(world.shown("near")["failed"], false);
        world.worker("meter").peer("near").silent_ms = 0;
        world.pass(900);
        assert_eq!(world.repairs(), 1);
        world.pass(500);
        assert_eq!((world.repairs(), world.stands()), (2, json!(["running", 2])));
    }
}

#[test]
fn a_node_that_pauses_is_not_taken_for_a_cut_link() {
    let mut world = World::running(FORK, "low-latency");
    world.pass(5000);
    world.frozen.insert("near");
    let silence = |world: &mut World| world.worker("meter").peer("near").silent_ms += STEP;
    world.pass_while(2300, silence);
    world.frozen.clear();
    world.pass_while(1000, silence);
    assert_eq!((world.repairs(), world.stands()), (0, json!(["running", 1])));
}

#[test]
fn a_link_that_no_plan_avoids_leaves_the_epoch_running() {
    let mut world = World::running(FORK, "low-latency");
    world.coordinator.set_failed("far", true).unwrap();
    world.pass(2000);
    world.pass_while(3000, |world| world.worker("near").peer("cloud").silent_ms += STEP);
    assert!(world.coordinator.state().queries[&1].standing.is_err());
    world.worker("near").peer("cloud").silent_ms = 0;
    world.pass(2000);
    assert!(world.coordinator.state().queries[&1].standing.is_ok());
    assert_eq!(world.workers["near"].running(), [1]);
}

fn overload(world: &mut World) {
    world.run("near").received_rows += 40;
}

#[test]
fn only_a_lasting_overload_is_repaired_and_lifting_its_limit_moves_nothing() {
    let mut world = World::running(FORK, "low-latency");
    world.pass_while(5000, overload);
    world.pass(6000);
    assert_eq!(world.repairs(), 0);

    world.pass_while(14_000, overload);
    assert_eq!(world.shown("near")["lowered_capacity"], 2.5, "it gets 40 times the prediction");
    assert_eq!(world.workers["far"].running(), [2]);
    world.pass(310_000);
    assert_eq!(world.shown("near")["lowered_capacity"], json!(null));
    assert_eq!((world.repairs(), world.stands()), (2, json!(["running", 2])));
}

#[test]
fn an_overload_never_costs_a_query_its_plan() {
    let mut world = World::running(FORK, "low-latency");
    world.coordinator.set_failed("far", true).unwrap();
    world.pass_while(14_000, |world| world.worker("near").report.busy_ms += STEP);
    assert_eq!((world.repairs(), &world.shown("near")["overloaded"]), (0, &json!(true)));

    world.coordinator.set_failed("far", false).unwrap();
    world.pass_while(30_000, overload);
    assert_eq!(world.workers["far"].running(), [2]);
    world.frozen.insert("far");
    world.pass(3000);
    assert_eq!(world.workers["near"].running(), [3]);
}

#[test]
fn a_relief_is_given_up_at_the_first_query_that_would_wait() {
    let world = World::new(&FORK.replace("slots: 2", "slots: 9"), "low-latency");
    let request = world.coordinator.state().queries[&1].request.clone();
    world.coordinator.submit(request).unwrap();
    let limits = [("near".to_owned(), 1.0), ("far".to_owned(), 1.0)].into();
    let overlay = Overlay { limits, ..Overlay::default() };
    for (on_loss, expected) in [(OnLoss::Wait, (false, 2)), (OnLoss::Refuse, (true, 1))] {
        let mut state = State::clone(&world.coordinator.state());
        let change = state.log().unwrap().under(overlay.clone()).unwrap();
        let is_refused = state.move_or(on_loss, change).is_err_and(|it| it.is_refusal());
        let tried = state.queries.values().filter(|it| it.standing.is_err()).count();
        assert_eq!((is_refused, tried), expected);
    }
}

#[test]
fn measured_rates_and_settled_coordinates_become_the_topologys_on_request() {
    let mut world = World::running(PLANE, "low-latency");
    let origin = Origin::of_source(0, "meter", 0);
    world.run("meter").sources = vec![SourceReport { origin, ..Default::default() }];
    world.pass_while(25_000, |world| world.run("meter").sources[0].counts.rows += 2);
    assert_eq!(world.coordinator.adopt_measurements().unwrap().warnings.len(), 1);

    for (node, x) in NODES.into_iter().zip([0.0, 1.0, 2.0, 3.0, 40.0]) {
        let coordinate = Coordinate { position: [x, 0.0], height: 0.0, error: 0.1 };
        world.worker(node).report.coordinate = Some(coordinate);
    }
    world.pass_while(STEP, |world| world.run("meter").sources[0].counts.rows += 2);
    assert!(world.coordinator.adopt_measurements().unwrap().warnings.is_empty());
    world.pass(500);
    let detail = world.detail();
    assert_eq!(detail["sources"][0]["predicted_rate"], 20.0);
    assert_eq!(detail["latency"]["predicted_max_ms"], 40.0);
    assert_eq!(world.stands(), json!(["running", 1]));
}
