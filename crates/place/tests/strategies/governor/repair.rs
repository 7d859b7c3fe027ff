//! A repair keeps all that still holds.

use tributary_model::{Change, Columns, NodeId, OperatorKind as Kind};
use tributary_place::governor::{PlanChanges, Prior, changes};
use tributary_place::{Refusal, changed};

use super::case::{Case, Judged, POLICIES, WINDOW};
use super::properties::cases;
use super::random::Dice;

/// The case after a batch, with its repaired plan.
fn repair(
    case: &Case,
    old: &Judged,
    name: &str,
    batch: &[Change],
) -> (Case, Result<(Judged, PlanChanges), Refusal>) {
    let (then, scenario) =
        (&case.scenario.topology, changed::apply(&case.scenario, batch).unwrap());
    let node_now: Vec<Option<NodeId>> =
        then.nodes().map(|node| scenario.topology.find(then.id(node))).collect();
    let now =
        case.jobs.iter().fold(Case { limits: case.limits, ..Case::of(scenario) }, |now, job| {
            now.with(&job.query.sql)
        });
    let job_now: Vec<_> = (0..case.jobs.len() as u32).map(Some).collect();
    let prior = Prior { plan: &old.plan, node_now: &node_now, job_now: &job_now };
    let repaired = now.attempt(name, Some(prior)).map(|judged| {
        let changes = changes(&prior, &judged.plan);
        (judged, changes)
    });
    (now, repaired)
}

#[test]
fn only_the_stretch_around_a_lost_node_changes() {
    let case = Case::new("s:1 t:1 a b c d e k", "s>a a>b b>d a>c:5 c>d d>k t>e e>k", "s t", WINDOW);
    let (now, repaired) =
        repair(&case, &case.place("low-latency"), "low-latency", &[Change::remove_node("b")]);
    let (judged, changes) = repaired.unwrap();
    assert_eq!(now.hosts(&judged, Kind::Forward), "a c d e");
    assert_eq!(changes, PlanChanges { kept: 3, rerouted: 1, ..PlanChanges::default() });
}

#[test]
fn a_drained_node_gives_up_its_operators_and_no_other_does() {
    let case = Case::new("s:1 t:1 m:2 k:1", "s>m t>m m>k", "s t", WINDOW);
    let (now, repaired) =
        repair(&case, &case.place("low-latency"), "low-latency", &[Change::drain_node("s")]);
    let (judged, changes) = repaired.unwrap();
    assert_eq!((&*now.hosts(&judged, Kind::Filter), changes.kept, changes.rerouted), ("m t", 2, 0));
}

#[test]
fn nothing_moves_without_a_change_and_any_change_leaves_a_valid_plan_if_there_is_one() {
    for seed in 0..cases(100) {
        let mut dice = Dice::new(seed);
        let mut case = Case::of(dice.scenario(12));
        for _ in 0..1 + dice.below(3) {
            case = case.with(dice.pick(&super::random::QUERIES));
        }
        let nodes = Columns::of(&case.scenario.topology);
        let (id, other) =
            (nodes.ids.get(dice.below(nodes.ids.len() - 1)), nodes.ids.get(nodes.ids.len() - 1));
        let change = match dice.below(5) {
            0 => Change::remove_node(id),
            1 => Change::drain_node(id),
            2 if nodes.space.graph.is_some() => Change::add_link(id, other),
            3 => Change::update_node(id).stream("s", Some(80.0)),
            _ => Change::update_node(id).capacity(20.0),
        };
        for (name, _) in POLICIES {
            let Ok(old) = case.attempt(name, None) else { continue };
            let (_, same) = repair(&case, &old, name, &[]).1.unwrap();
            let is_still = same.added.is_empty() && same.removed.is_empty() && same.rerouted == 0;
            assert!(is_still, "{name}, seed {seed}: {same:?}\n{}", case.sketch());
            let (now, repaired) = repair(&case, &old, name, std::slice::from_ref(&change));
            assert!(repaired.is_ok() || now.attempt(name, None).is_err(), "{name}, seed {seed}");
        }
    }
}
