//! `check`, on stored and on hand-written plans.

use serde_json::{Value, json};

use super::{DIAMOND, diamond, example};
use crate::folder::{Folder, stdout};

/// Ids are the writer's own, the sink comes first, and nothing says its step.
fn by_hand() -> Value {
    json!({"format": 1, "operators": [
        {"id": 90, "kind": "sink", "node": "cloud", "inputs": [7]},
        {"id": 7, "kind": "filter", "node": "far", "inputs": [300, 12]},
        {"id": 300, "kind": "source", "node": "b"},
        {"id": 12, "kind": "source", "node": "a"},
    ]})
}

fn judge(folder: &Folder, plan: &Value, status: i32) -> Value {
    folder.write("hand.json", &plan.to_string());
    folder.json("check net.yaml hand.json --json", status)
}

#[test]
fn every_policys_plan_reads_back_with_the_same_figures_and_without_its_steps() {
    let folder = example("ride-sharing");
    for policy in tributary::Catalog::new().policies() {
        let arguments =
            format!("place net.yaml --strategy {} --out plan.json --json", policy.name());
        let metrics = &folder.json(&arguments, 0)["metrics"];
        assert_eq!(&folder.json("check net.yaml plan.json --json", 0)["metrics"], metrics);

        // Sources say what they are, and all else follows from them.
        let mut plan = folder.plan("plan.json");
        let operators = plan["operators"].as_array_mut().unwrap();
        operators.reverse();
        for operator in operators.iter_mut().filter(|it| it["kind"] != "source") {
            operator.as_object_mut().unwrap().retain(|key, _| key != "steps" && key != "replica");
        }
        let inferred = &judge(&folder, &plan, 0)["metrics"];
        assert_eq!(inferred["failures"], metrics["failures"]);
        assert_eq!(inferred["slots_used"], metrics["slots_used"]);
    }
}

#[test]
fn a_hand_written_plan_needs_only_kinds_nodes_and_inputs() {
    let metrics = &judge(&diamond(), &by_hand(), 0)["metrics"];
    assert_eq!((&metrics["latency_ms"]["mean"], &metrics["slots_used"]), (&json!(15.0), &json!(1)));
}

#[test]
fn a_wrong_plan_is_a_violation_and_no_crash() {
    let folder = diamond();
    for (operator, key, value, kind) in [
        (1, "node", json!("fra"), "unknown-node"),
        (1, "inputs", json!([300, 12, 90]), "cycle"),
        (1, "inputs", json!([7]), "cycle"),
        (1, "inputs", json!([300, 13]), "impossible-link"),
        (1, "inputs", json!([300]), "missing-source"),
        (1, "inputs", json!([300, 12, 12]), "duplicate"),
        (1, "id", json!(12), "impossible-link"),
        (1, "kind", json!("join"), "wrong-operator"),
        (1, "kind", json!("forward"), "wrong-operator"),
        (1, "steps", json!([99]), "wrong-operator"),
        (1, "queries", json!([5]), "wrong-operator"),
        (1, "node", json!("cloud"), "unusable-link"),
        (2, "node", json!("near"), "wrong-operator"),
    ] {
        let mut plan = by_hand();
        plan["operators"][operator][key] = value;
        folder.write("hand.json", &plan.to_string());
        let output =
            folder.query("check net.yaml hand.json --json", "SELECT * FROM heat WHERE ts > 1", 1);
        let verdict: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(verdict["violations"][0]["kind"], kind, "{plan}: {verdict}");
    }
}

#[test]
fn a_violation_names_an_operator_by_its_own_id() {
    let mut plan = by_hand();
    plan["operators"][2]["node"] = json!("near");
    let verdict = judge(&diamond(), &plan, 1);
    let example = verdict["violations"][0]["examples"][0].as_str().unwrap();
    assert!(example.starts_with("the source 300 on \"near\""), "{example}");
}

#[test]
fn an_ambiguous_step_is_asked_for() {
    let folder = diamond();
    let mut plan = by_hand();
    plan["queries"] = json!([{"query": "SELECT * FROM heat WHERE ts > 1"}, {"query": "SELECT * FROM heat WHERE ts > 2"}]);
    assert!(judge(&folder, &plan, 1).to_string().contains("could do step"));
}

#[test]
fn a_plan_is_held_to_todays_limits_and_sources_may_be_listed_in_another_order() {
    let folder = diamond();
    folder.run("place net.yaml --out plan.json", 0);
    folder.write("small.yaml", &DIAMOND.replace("near, slots: 4", "near, slots: 1"));
    assert!(
        stdout(&folder.run("check small.yaml plan.json", 1)).contains("take 2 slots, and it has 1")
    );
    folder.run("check net.yaml plan.json --max-depth 1", 1);
    let swapped =
        DIAMOND.replace("{node: a, rate: 100}, {node: b,", "{node: b, rate: 100}, {node: a,");
    folder.write("swapped.yaml", &swapped);
    folder.run("check swapped.yaml plan.json", 0);
}

#[test]
fn a_malformed_plan_is_bad_input() {
    let folder = diamond();
    folder.run("place net.yaml --strategy fault-tolerance --out sound.json", 0);
    let sound = folder.read("sound.json");
    for (old, new, cause) in [
        ("WHERE degrees > 90", "", "in its SQL"),
        ("\"kind\":\"filter\",\"node", "\"kind\":\"sieve\",\"node", "unknown kind"),
        ("\"kind\":\"sql\"", "\"kind\":\"cypher\"", "of the kind"),
        ("\"steps\":[0]", "\"steps\":[0,1]", "for each of"),
        ("\"copy\":1", "\"copy\":2", "copies 0 and 1"),
        ("all-paths", "any-path", "unknown rule"),
        ("  ]\n}", "", "cut short"),
    ] {
        assert!(sound.contains(old), "{old}");
        folder.write("plan.json", &sound.replace(old, new));
        folder.complains("check net.yaml plan.json", 2, cause);
    }
}
