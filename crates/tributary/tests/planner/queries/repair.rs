//! `repair` and `place --from`.

use serde_json::json;

use super::{DIAMOND, WINDOW, diamond, example, hosts};
use crate::folder::{Folder, stdout};

const REPAIR: &str = "repair net.yaml plan.json --changes changes.jsonl";

fn placed(flags: &str, changes: &str) -> Folder {
    let folder = diamond();
    folder.run(&format!("place net.yaml {flags} --out plan.json"), 0);
    folder.write("changes.jsonl", changes);
    folder
}

#[test]
fn only_what_a_change_touches_moves_and_the_written_files_agree() {
    let folder = placed("", r#"{"op": "remove-link", "from": "a", "to": "near"}"#);
    let outputs = "--out new.json --out-topology new.yaml --compare-fresh --json";
    let summary = folder.json(&format!("{REPAIR} {outputs}"), 0);
    let moved =
        json!([{"query_name": "q0", "step": 1, "kind": "filter", "from": "near", "to": "far"}]);
    assert_eq!((&summary["moves"]["moved"], &summary["moves"]["kept_count"]), (&moved, &json!(1)));
    assert_eq!(
        (&summary["moves"]["rerouted_count"], &summary["fresh"]["relative_gap"]),
        (&json!(1), &json!(0.0))
    );
    assert_eq!(folder.json("check new.yaml new.json --json", 0)["metrics"], summary["metrics"]);
    folder.run("check new.yaml plan.json", 1);
    assert!(stdout(&folder.run(REPAIR, 0)).contains("moved from \"near\" to \"far\""));
    folder.complains(&format!("{REPAIR} --max-moves 0"), 1, "moves 1 operator");
    folder.complains(&format!("{REPAIR} --out-topology new.csv"), 2, ".yaml or .json");
}

#[test]
fn the_rows_of_nodes_are_those_after_the_changes() {
    let folder = placed(
        "--strategy min-resource --pin filter=tier:fog",
        r#"{"op": "remove-node", "id": "near"}"#,
    );
    folder.run(&format!("{REPAIR} --out-nodes rows.csv"), 0);
    let rows = "id,tier,operators,sends_to,slots_used,slots,load,capacity
a,sensor,source,far,0,0,0,
b,sensor,source,far,0,0,0,
far,fog,filter,cloud,1,4,200,
cloud,cloud,sink,,0,4,100,
";
    assert_eq!(folder.read("rows.csv"), rows);
}

#[test]
fn sources_come_and_go_and_the_sink_moves() {
    let changes = r#"{"op": "add-node", "id": "c", "slots": 1, "streams": {"heat": 5}}
        {"op": "add-link", "from": "c", "to": "far"}
        {"op": "remove-node", "id": "a"}
        {"op": "move-sink", "id": "far"}"#;
    let folder = placed("--query @window.sql", changes);
    folder.run(&format!("{REPAIR} --out new.json --out-topology after.json"), 0);
    let plan = folder.plan("new.json");
    assert_eq!((hosts(&plan, "source"), hosts(&plan, "sink")), (vec!["b", "c"], vec!["far"]));
    folder.run("check after.json new.json", 0);
}

#[test]
fn what_cannot_be_repaired_is_refused_and_nothing_is_written() {
    for (flags, changes, status, cause) in [
        (
            "",
            r#"{"op": "remove-node", "id": "near"} {"op": "remove-node", "id": "far"}"#,
            1,
            "route",
        ),
        ("--pin filter=far", r#"{"op": "remove-node", "id": "far"}"#, 1, "pinned to \"far\""),
        ("--sink far", r#"{"op": "remove-node", "id": "far"}"#, 2, "cannot leave"),
        ("", "\n{\"op\": \"remove-node\", \"id\": \"x\"}", 2, "changes.jsonl, line 2"),
    ] {
        let folder = placed(flags, changes);
        folder.complains(&format!("{REPAIR} --out new.json"), status, cause);
        assert!(!folder.names().contains(&"new.json".to_owned()));
    }
    let folder = placed("", "");
    folder.write("net.yaml", &DIAMOND.replace("near, slots: 4", "near, slots: 0"));
    folder.complains(REPAIR, 2, "place --from");
}

#[test]
fn a_mobility_trace_is_replayed_batch_by_batch() {
    let event = |parent, action| json!({"parentId": parent, "childId": "a", "action": action});
    let batch = |ms, events: &[_]| json!({"timestamp": ms, "events": events});
    let mut updates = vec![
        batch(10, &[event("near", "remove")]),
        batch(20, &[event("far", "remove"), event("near", "add")]),
    ];
    let trace =
        |updates: &[_]| json!({"initial_parents": [["near", "a"]], "topology_updates": updates});
    let folder = placed("", &trace(&updates).to_string());
    let summary = folder.json(&format!("{REPAIR} --json"), 0);
    assert_eq!(
        (&summary["batch_count"], &summary["moves"]["rerouted_count"]),
        (&json!(2), &json!(2))
    );

    updates.push(batch(30, &[event("near", "remove")]));
    folder.write("changes.jsonl", &trace(&updates).to_string());
    folder.complains(REPAIR, 1, "the batch at 30 ms");
}

#[test]
fn an_unchanged_network_moves_nothing_under_any_policy() {
    let folder = example("ride-sharing");
    for policy in tributary::Catalog::new().policies() {
        let arguments = format!("place net.yaml --strategy {} --out plan.json", policy.name());
        folder.run(&arguments, 0);
        folder.write("bare.yaml", &folder.read("net.yaml").replace("strategy:", "# strategy:"));
        let summary = folder.json("place bare.yaml --from plan.json --json", 0);
        assert_eq!(summary["queries"][0]["strategy"], policy.name());
        let changed =
            [&summary["moves"]["moved"], &summary["moves"]["added"], &summary["moves"]["removed"]];
        assert_eq!(
            (changed, &summary["moves"]["rerouted_count"]),
            ([&json!([]); 3], &json!(0)),
            "{}",
            policy.name()
        );
    }
}

#[test]
fn place_from_follows_an_edited_scenario() {
    let folder = placed("--strategy high-throughput", "");
    let from =
        |net: &str| folder.json(&format!("place {net} --from plan.json --out new.json --json"), 0);

    let without_far: Vec<&str> = DIAMOND.lines().filter(|line| !line.contains("far")).collect();
    folder.write("less.yaml", &without_far.join("\n"));
    assert_eq!(from("less.yaml")["moves"]["moved"][0]["from"], "far");

    folder.write("more.yaml", &DIAMOND.replace("query: ", &format!("query:\n  - {WINDOW}\n  - ")));
    let summary = from("more.yaml");
    assert_eq!(
        (&summary["moves"]["moved"], &summary["queries"][1]["strategy"]),
        (&json!([]), &json!("high-throughput"))
    );

    folder.run("place net.yaml --from plan.json --strategy low-latency --out new.json", 0);
    assert_eq!(hosts(&folder.plan("new.json"), "filter"), ["near", "near"]);
}
