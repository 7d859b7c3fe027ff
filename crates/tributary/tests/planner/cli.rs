//! The command line, used as a user would.

use crate::folder::{Folder, stderr, stdout};

const SMALL: &str = "id,x,y,capacity,weight,address\nsink,0,0,1,0,10.0.0.1\nhub,10,0,5,1,10.0.0.2\na,14,3,0,1,10.0.0.3\nb,14,-3,0,1,10.0.0.4\n";

#[test]
fn generate_place_and_check_agree() {
    let folder = Folder::new();
    folder.run("generate --nodes 400 --regime heavy --seed 3 --out nodes.csv", 0);
    let placed = folder.json(
        "place nodes.csv --out t.csv --out t.json --out t.dot --out t.svg --out t.html --json",
        0,
    );
    assert_eq!(placed["device"], "cpu");
    assert_eq!(placed["metrics"]["sources"], 399);
    for plan in ["t.csv", "t.json"] {
        assert_eq!(
            folder.json(&format!("check nodes.csv {plan} --json"), 0)["metrics"],
            placed["metrics"]
        );
    }
    assert!(folder.read("t.svg").contains("<svg") && folder.read("t.html").contains("<svg"));
    assert!(folder.read("t.dot").contains("digraph"));
}

#[test]
fn every_generated_topology_can_be_placed() {
    let folder = Folder::new();
    for shape in ["blobs", "fog"] {
        for regime in ["even", "light", "heavy", "tight"] {
            for nodes in [1, 2, 5, 300] {
                folder.run(
                    &format!(
                        "generate --nodes {nodes} --shape {shape} --regime {regime} --out n.csv"
                    ),
                    0,
                );
                assert_eq!(folder.json("place n.csv --json", 0)["metrics"]["nodes"], nodes);
            }
        }
    }
}

#[test]
fn the_plan_is_the_same_at_any_number_of_threads() {
    let folder = Folder::new();
    for nodes in [600, 60_000] {
        folder.run(&format!("generate --nodes {nodes} --regime heavy --out n.csv"), 0);
        for strategy in ["wedge", "nemo-sgd"] {
            let plan = |threads: u32, seed: u32| {
                stdout(&folder.run(&format!("place n.csv --strategy {strategy} --threads {threads} --seed {seed} --out -"), 0))
            };
            let single = plan(1, 5);
            assert!(single == plan(2, 5) && single == plan(5, 5), "{strategy} on {nodes} nodes");
            assert!(single != plan(2, 6), "the seed matters to {strategy}");
        }
    }
}

#[test]
fn the_node_table_carries_the_other_columns() {
    let folder = Folder::with(&[("n.csv", SMALL)]);
    folder.run("place n.csv --out-nodes roles.csv", 0);
    let roles = folder.read("roles.csv");
    assert!(roles.starts_with("id,role,parent,depth,latency_ms,load,"), "{roles}");
    let row = roles.lines().find(|row| row.starts_with("a,")).unwrap();
    assert!(
        row.starts_with("a,source,hub,2,15,")
            && row.contains("10.0.0.3")
            && row.contains("10.0.0.2"),
        "{row}"
    );
}

#[test]
fn check_catches_each_kind_of_broken_tree() {
    for (links, kind) in [
        ("hub,a,1\na,hub,1\nb,hub,1\n", "cycle"),
        ("hub,sink,1\na,sink,1\nb,hub,1\n", "overload"),
        ("hub,sink,1\na,hub,1\n", "missing-source"),
        ("hub,sink,1\na,hub,1\nb,ghost,1\n", "unknown-node"),
    ] {
        let folder =
            Folder::with(&[("n.csv", SMALL), ("t.csv", &format!("node,parent,load\n{links}"))]);
        let verdict = folder.json("check n.csv t.csv --json", 1);
        assert_eq!(verdict["violations"][0]["kind"], kind);
        assert!(stdout(&folder.run("check n.csv t.csv", 1)).contains("NOT valid"));
    }
}

#[test]
fn a_json_plan_brings_its_flags_to_check() {
    let folder = Folder::with(&[("n.csv", "name;x;y;cores\nhq;0;0;1\nhub;10,5;0;5\na;14;3;0\n")]);
    let placed = folder
        .json("place n.csv --sink hq --column capacity=cores --hop-cost 2 --out t.json --json", 0);
    assert_eq!(folder.json("check n.csv t.json --json", 0)["metrics"], placed["metrics"]);
    assert_eq!(
        folder.json("check n.csv t.json --max-depth 1 --json", 1)["violations"][0]["kind"],
        "too-deep"
    );
}

#[test]
fn a_refusal_exits_with_one_and_keeps_the_old_file() {
    let folder =
        Folder::with(&[("n.csv", &SMALL.replace("hub,10,0,5", "hub,10,0,1")), ("t.csv", "old")]);
    let output = folder.run("place n.csv --out t.csv", 1);
    assert!(stderr(&output).contains("short by 1"), "{}", stderr(&output));
    assert_eq!(folder.json("place n.csv --json", 1)["refusal"]["proven"], true);
    assert_eq!(folder.read("t.csv"), "old");
}

#[test]
fn bad_usage_exits_with_two_and_loses_nothing() {
    let folder = Folder::with(&[("n.csv", SMALL), ("bad.csv", "id,x,y\nsink,0,zero\n")]);
    for (command, complaint) in [
        ("place n.csv --out ./n.csv", "an input"),
        ("place n.csv --out-nodes n.csv", "an input"),
        ("place n.csv --out t.csv --out-nodes t.csv", "twice"),
        ("place n.csv --out t.csv --out t.png", "must end in"),
        ("place n.csv --out t.csv --out nowhere/t.svg", "folder"),
        ("place n.csv --sink snk", "\"sink\""),
        ("place n.csv --strategy nemo-sgd --pull 2", "pull must lie between 0 and 1"),
        ("place n.csv --headroom 20", "0.2 keeps 20% free"),
        ("place n.csv --capacity -1", "capacity"),
        ("place n.csv --strategy nemo-sdg", "nemo-sgd"),
        ("place missing.csv", "cannot read missing.csv"),
        ("place bad.csv", "line 2"),
        ("check - -", "only one input"),
        ("generate --nodes 0 --out g.csv", "not 0"),
    ] {
        let said = stderr(&folder.run(command, 2));
        assert!(said.contains(complaint), "{command}: {said}");
    }
    assert_eq!(folder.read("n.csv"), SMALL);
    assert_eq!(folder.names(), ["bad.csv", "n.csv"]);
}

#[test]
fn a_dash_is_standard_input_and_output() {
    let folder = Folder::new();
    let output = folder
        .command("place - --out -")
        .write_stdin(SMALL)
        .assert()
        .success()
        .get_output()
        .clone();
    assert_eq!(stdout(&output), "node,parent,load\nhub,sink,1\na,hub,1\nb,hub,1\n");
    assert!(stderr(&output).contains("The tree is valid"));
}
