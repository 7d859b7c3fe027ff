//! Steps that are split into parts, in the commands and in the plan's file.

use super::{Folder, example};
use crate::folder::stdout;

const NARROW: &str = "
nodes:
  - {id: sink, x: 0, y: 0, capacity: 60}
  - {id: a, x: 9, y: 2, capacity: 0}
  - {id: b, x: 9, y: -2, capacity: 0}
  - {id: big, x: 5, y: 1, capacity: 150}
  - {id: small, x: 5, y: -1, capacity: 100}
streams: [{name: s, schema: [ts, {name: k, type: uint64, distinct: 40}, v], sources: [{node: [a, b], rate: 100}]}]
sinks: [{name: out, node: sink}]
query: SELECT k, MEDIAN(v) FROM s GROUP BY k WINDOW TUMBLING(ts, SIZE 1 SEC) INTO out
";

fn narrow() -> Folder {
    Folder::with(&[
        ("net.yaml", NARROW),
        ("old.json", include_str!("../../fixtures/query-plan-format-2.json")),
    ])
}

#[test]
fn a_split_plan_has_format_2_and_says_what_each_part_owns() {
    let folder = narrow();
    let explained = stdout(
        &folder.run("place net.yaml --explain --out plan.json --out plan.svg --out plan.dot", 0),
    );
    assert!(explained.contains("takes 60% of the keys"), "{explained}");
    assert!(
        folder.read("plan.svg").contains("aggregate 40%")
            && folder.read("plan.dot").contains("60% of the keys")
    );
    assert_eq!(folder.plan("plan.json")["format"], 2);
    folder.run("check net.yaml plan.json", 0);
    folder.complains("place net.yaml --no-split", 1, "passes the capacity");
}

#[test]
fn the_first_plan_of_format_2_is_read_and_format_1_has_no_parts() {
    let (folder, old) = (narrow(), narrow().read("old.json"));
    folder.run("check net.yaml old.json", 0);
    folder.write("1.json", &old.replace("\"format\": 2", "\"format\": 1"));
    folder.run("check net.yaml 1.json", 1);
    folder.write("bad.json", &old.replace("\"keys\"", "\"key\""));
    folder.complains("check net.yaml bad.json", 2, "owns no ranges");
}

#[test]
fn a_part_whose_node_leaves_is_packed_elsewhere() {
    let folder = narrow();
    let spare = r#"{"op": "add-node", "id": "spare", "x": 6, "y": 0, "capacity": 90}"#;
    folder.write(
        "changes.jsonl",
        &format!("{spare}\n{}\n", r#"{"op": "remove-node", "id": "small"}"#),
    );
    folder.run("repair net.yaml old.json --changes changes.jsonl --out new.json", 0);
    assert_eq!(super::hosts(&folder.plan("new.json"), "aggregate"), ["big", "spare"]);
}

#[test]
fn a_repair_keeps_a_packed_plan_that_is_still_valid() {
    let folder = narrow();
    let near = r#"{"op": "add-node", "id": "roomy", "x": 5, "y": 0, "capacity": 900}"#;
    folder.write("changes.jsonl", near);
    folder.run("repair net.yaml old.json --changes changes.jsonl --out new.json", 0);
    folder.run("place net.yaml --from old.json --out same.json", 0);
    let owners = |file| {
        let operators = folder.plan(file)["operators"].as_array().unwrap().clone();
        Vec::from_iter(operators.iter().map(|it| [&it["node"], &it["owns"]].map(Clone::clone)))
    };
    assert!(owners("old.json").iter().any(|it| it[1].is_object()));
    assert_eq!([owners("new.json"), owners("same.json")], [owners("old.json"), owners("old.json")]);
}

#[test]
fn a_policy_that_loses_on_its_own_aim_is_told_which_rule_would_help() {
    let said = stdout(&example("air-quality").run("compare net.yaml", 0));
    let note = said.lines().find(|it| it.contains("its own aim (energy mW")).expect(&said);
    assert!(note.contains("aggregation-tree it reaches"), "{note}");
}
