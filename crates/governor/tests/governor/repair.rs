//! A repair keeps all that still holds.

use tributary_governor::{PlanChanges, Prior, changes};
use tributary_model::{Change, Columns, NodeId, OperatorKind as Kind, Refusal};

use super::case::{Case, Judged, POLICIES, WINDOW};
use super::measures::cuts;
use super::properties::{MIXED, Tally, cases, fatal_by_removal};
use super::random::Dice;

/// The case after a batch, with its repaired plan.
fn repair(
    case: &Case,
    old: &Judged,
    name: &str,
    batch: &[Change],
) -> (Case, Result<(Judged, PlanChanges), Refusal>) {
    let (then, scenario) = (
        &case.scenario.topology,
        tributary_network::changes::apply(&case.scenario, batch).unwrap(),
    );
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
    let mut tally = Tally::default();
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
            let Some(old) = tally.count(case.attempt(name, None)) else { continue };
            let (_, same) = repair(&case, &old, name, &[]).1.unwrap();
            assert!(is_still(&same), "{name}, seed {seed}: {same:?}\n{}", case.sketch());
            let (now, repaired) = repair(&case, &old, name, std::slice::from_ref(&change));
            assert!(repaired.is_ok() || now.attempt(name, None).is_err(), "{name}, seed {seed}");
        }
    }
    tally.assert_placed_share(0.55);
}

fn says(judged: &Judged, words: &str) -> bool {
    judged.warnings.iter().any(|warning| warning.contains(words))
}

fn is_still(changes: &PlanChanges) -> bool {
    changes.added.is_empty() && changes.removed.is_empty() && changes.rerouted == 0
}

#[test]
fn two_copies_that_end_up_on_one_node_get_a_warning() {
    let case = Case::new("s:0 t:0 a b k:0", "s>a s>b t>a t>b a>k b>k", "s t", WINDOW);
    let old = case.place("fault-tolerance");
    assert_eq!((&*case.hosts(&old, Kind::Aggregate), old.warnings.len()), ("a b", 0));
    let (now, repaired) = repair(&case, &old, "fault-tolerance", &[Change::remove_node("a")]);
    let judged = repaired.unwrap().0;
    assert_eq!(now.hosts(&judged, Kind::Aggregate), "b b");
    assert!(says(&judged, "both copies of a step on \"b\""), "{:?}", judged.warnings);
}

#[test]
fn a_tree_that_gives_way_to_twins_gets_a_warning_and_a_repair_keeps_both() {
    // Each source has two routes, but no two whole copies can be kept apart.
    let links = "s>a s>b t>b t>c u>c u>a a>k b>k c>k";
    let case = Case::new("s t u a b c k", links, "s t u", WINDOW);
    let old = case.place(MIXED[0]);
    let (again, changes) = repair(&case, &old, MIXED[0], &[]).1.unwrap();
    for judged in [&old, &again] {
        assert_eq!(case.hosts(judged, Kind::PartialAggregate), "");
        assert_eq!(judged.metrics.failures.survived_share, 1.0);
        assert!(says(judged, "gives up its aggregation tree"), "{:?}", judged.warnings);
    }
    assert!(is_still(&changes), "{changes:?}");
}

#[test]
fn two_copies_stay_as_they_are_without_a_change_and_a_repair_tells_what_it_exposes() {
    let mut tally = Tally::default();
    // In the last three, a way that is kept makes a detour to reach a slot.
    for seed in (0..cases(300)).chain([778, 1044, 1242]) {
        let mut dice = Dice::new(seed);
        let case = Case::of(dice.scenario(12)).with(dice.pick(&super::random::QUERIES));
        let nodes = Columns::of(&case.scenario.topology);
        let [from, to] = [(); 2].map(|()| nodes.ids.get(dice.below(nodes.ids.len() - 1)));
        let sink = nodes.ids.get(nodes.ids.len() - 1);
        let batch = [Change::drain_node(to), Change::add_link(from, sink)];
        for name in ["fault-tolerance", MIXED[0]] {
            let Some(old) = tally.count(case.attempt(name, None)) else { continue };
            let (_, same) = repair(&case, &old, name, &[]).1.unwrap();
            assert!(is_still(&same), "{name}, seed {seed}: {same:?}\n{}", case.sketch());
            if nodes.space.graph.is_some()
                && let (now, Ok((new, _))) = repair(&case, &old, name, &batch)
            {
                let is_exposed = fatal_by_removal(&now, &new.plan) > cuts(&now);
                let is_told = says(&new, "second copy") || says(&new, "exact solver");
                assert!(is_told || !is_exposed, "{name}, seed {seed}\n{}", now.sketch());
            }
        }
    }
    tally.assert_placed_share(0.65);
}
