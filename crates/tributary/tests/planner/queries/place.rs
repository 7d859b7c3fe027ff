//! `place` and `policies`.

use serde_json::json;

use super::{DIAMOND, WINDOW, diamond, example, hosts, routes};
use crate::folder::{Folder, stderr, stdout};

#[test]
fn the_summary_has_the_judges_figures_and_the_operators() {
    let folder = diamond();
    let said = stdout(&folder.run("place net.yaml", 0));
    for words in ["by hierarchical", "11.500", "fatal nodes       \"near\"", "near   filter ×2"] {
        assert!(said.contains(words), "{words}: {said}");
    }
    let summary = folder.json("place net.yaml --selectivity 10% --json", 0);
    assert_eq!(summary["metrics"]["sink_load"], 20.0);
    assert_eq!(summary["queries"][0]["latency_ms"]["max"], 12.0);
}

#[test]
fn headroom_without_a_bandwidth_is_null() {
    let unlimited = DIAMOND.replace(", bandwidth_mbps: 1", "").replace(", bandwidth_mbps: 9", "");
    let folder = Folder::with(&[("net.yaml", &unlimited)]);
    let metrics = &folder.json("place net.yaml --json", 0)["metrics"];
    assert_eq!(metrics.get("throughput_headroom"), Some(&json!(null)));
}

#[test]
fn queries_come_from_flags_and_files_and_replace_the_scenarios() {
    let folder = diamond();
    folder.write("two.sql", &format!("-- two of them\n{WINDOW};\nSELECT * FROM heat;"));
    folder.query("place net.yaml --query @two.sql --out plan.json", "SELECT ts FROM heat", 0);
    let plan = folder.plan("plan.json");
    assert_eq!((hosts(&plan, "sink").len(), hosts(&plan, "filter").len()), (3, 0));
    assert_eq!(plan["queries"][0]["query"], WINDOW);

    folder.write("bad.sql", "SELECT * FROM heat;\n\nSELECT degres FROM heat");
    folder.complains("place net.yaml --query @bad.sql", 2, "bad.sql, line 3, column 8");
    folder.complains("place net.yaml --query two.sql", 2, "--query @two.sql");
    let said = stderr(&folder.query("place net.yaml", "SELECT * FROM heat INTO alert", 2));
    assert!(said.contains("did you mean \"alerts\"") && said.contains("^^^^^"), "{said}");
}

#[test]
fn the_sink_flag_counts_before_into_and_the_plan_remembers() {
    let folder = diamond();
    folder.run("place net.yaml --sink far --out plan.json", 0);
    assert_eq!(hosts(&folder.plan("plan.json"), "sink"), ["far"]);
    folder.run("check net.yaml plan.json", 0);
    folder.complains("place net.yaml --sink clod", 2, "did you mean \"cloud\"");
}

#[test]
fn a_pin_names_a_kind_or_a_step_and_a_node_or_a_tier() {
    let folder = diamond();
    for (pin, node) in [("filter=far", "far"), ("1=tier:cloud", "cloud")] {
        folder.run(&format!("place net.yaml --pin {pin} --out plan.json"), 0);
        let plan = folder.plan("plan.json");
        let mut filters =
            plan["operators"].as_array().unwrap().iter().filter(|it| it["kind"] == "filter");
        assert!(!hosts(&plan, "filter").is_empty());
        assert!(filters.all(|it| it["node"] == node && it["pinned"] == true), "{plan}");
    }
    for (pin, cause) in [
        ("fliter=far", "did you mean \"filter\""),
        ("join=far", "the steps that can are 1 (filter)"),
        ("0=far", "the steps that can are 1 (filter)"),
        ("filter=clout", "did you mean \"cloud\""),
        ("filter=fog", "did you mean \"tier:fog\""),
        ("filter=tier:edge", "the tiers are"),
        ("filter", "STEP=PLACE"),
    ] {
        folder.complains(&format!("place net.yaml --pin {pin}"), 2, cause);
    }
    folder.run("place net.yaml --pin filter=a", 1);
}

#[test]
fn strategies_and_policies_each_say_what_they_need() {
    let folder = diamond();
    for (flags, tree) in [
        ("--strategy nemo-sgd", "nemo-sgd"),
        ("--tree-strategy nemo-sgd", "nemo-sgd"),
        ("", "wedge"),
    ] {
        folder.run(&format!("place net.yaml --query @window.sql {flags} --out plan.json"), 0);
        let plan = folder.plan("plan.json");
        assert_eq!(plan["strategy"], "hierarchical");
        assert_eq!(plan["options"]["settings"]["tree_strategy"], tree);
        assert!(!hosts(&plan, "partial-aggregate").is_empty());
    }
    assert_eq!(folder.json("place net.yaml --strategy optimal --json", 0)["proven_optimal"], true);
    assert_eq!(folder.json("place net.yaml --no-query --json", 0)["strategy"], "wedge");
    folder.complains("place net.yaml --strategy mst", 2, "--no-query");
    for flags in ["--strategy min-energy", "--explain", "--out back.yaml", "--policy window.sql"] {
        folder.complains(&format!("place net.yaml --no-query {flags}"), 2, "needs a query");
    }
}

#[test]
fn each_query_has_its_own_policy_unless_a_flag_overrides_them() {
    let folder = example("ride-sharing");
    let own = folder.json("place net.yaml --json", 0);
    assert_eq!(own["strategy"], "mixed");
    assert_ne!(own["queries"][0]["strategy"], own["queries"][1]["strategy"]);
    let all = folder.json("place net.yaml --strategy min-energy --json", 0);
    assert!(
        all["queries"].as_array().unwrap().iter().all(|query| query["strategy"] == "min-energy")
    );
}

#[test]
fn a_printed_policy_is_the_start_of_ones_own_and_the_plan_keeps_it() {
    let folder = diamond();
    let listing = folder.json("policies --json", 0);
    assert_eq!(listing["policies"].as_array().unwrap().len(), 9);
    assert!(stdout(&folder.run("policies", 0)).contains("aggregation-tree"));
    folder.complains("policies low-latncy", 2, "did you mean \"low-latency\"");

    let file = stdout(&folder.run("policies low-latency", 0));
    folder.write("copy.yaml", &file);
    folder.complains("place net.yaml --policy copy.yaml", 0, "has the rules of low-latency");
    folder.write("same.json", &stdout(&folder.run("policies min-energy --json", 0)));
    folder.complains("place net.yaml --policy same.json", 0, "has the rules of min-energy");

    let wide = file.replace("lowest-latency", "widest");
    folder.write("mine.yaml", &wide);
    folder.complains("place net.yaml --policy mine.yaml", 2, "is taken");
    folder.write("mine.yaml", &wide.replace("low-latency", "mine"));
    let summary =
        folder.json("place net.yaml --policy mine.yaml --explain --json --out plan.json", 0);
    assert_eq!(routes(&summary), ["a far cloud", "b far cloud"]);
    folder.write("none.jsonl", "");
    let repaired = folder.json("repair net.yaml plan.json --changes none.jsonl --json", 0);
    assert_eq!(repaired["queries"][0]["strategy"], "mine");
}

#[test]
fn a_bad_policy_file_names_its_cause() {
    let folder = diamond();
    for (text, cause) in [
        ("name: p\npaths: [widest]\nassignment: [replicat]", "did you mean \"replicate\""),
        (
            "name: p\npaths: [widest]\nassignment: [replicate, avoid-replication]",
            "cannot have both",
        ),
        ("name: p\npaths: [widest]\nasignment: [replicate]", "line 3"),
        ("paths: [widest]\nassignment: [replicate]", "\"name\""),
        ("format: 3\nrules: []", "newer Tributary"),
        ("[1, 2]", "a map"),
    ] {
        folder.write("p.yaml", text);
        folder.complains("place net.yaml --policy p.yaml", 2, cause);
    }
    folder.complains("place net.yaml --policy min-energy", 2, "--strategy min-energy");
}

#[test]
fn an_explanation_names_the_rule_and_the_refused_nodes_and_is_bounded() {
    let folder = diamond();
    let said = stdout(&folder.run("place net.yaml --explain", 0));
    for words in [
        "a → near → cloud (11.000 ms)",
        "[non-blocking-near-source]",
        "not on \"a\": it has no slot",
    ] {
        assert!(said.contains(words), "{words}: {said}");
    }
    folder.run("generate --shape fog --nodes 2000 --out fog.yaml", 0);
    let said = stdout(&folder.run("place fog.yaml --explain", 0));
    assert!(said.lines().count() < 600 && said.contains("more; --json explains"), "{said}");
}

#[test]
fn tables_have_a_row_per_used_link_and_per_node() {
    let folder = diamond();
    folder.run("place net.yaml --out links.csv --out-nodes nodes.csv", 0);
    let links = "from,to,rate,bytes_per_s,latency_ms,bandwidth_mbps\n\
        a,near,100,1600,1,1\nb,near,100,1600,2,1\nnear,cloud,100,1600,10,1\n";
    assert_eq!(folder.read("links.csv"), links);
    let nodes = folder.read("nodes.csv");
    assert!(nodes.contains("\nnear,fog,filter ×2,cloud,2,4,200,\nfar,fog,,,0,4,0,\n"), "{nodes}");
    folder.complains("check net.yaml links.csv", 2, "read from its JSON");
}

#[test]
fn only_nebulastream_files_are_held_to_its_count_of_slots() {
    let folder = diamond();
    folder.write("tight.yaml", &DIAMOND.replace("slots: 4", "slots: 1"));
    let place =
        |net, out| {
            stderr(&folder.run(
                &format!("place {net} --query @window.sql --strategy top-down --out {out}"),
                0,
            ))
        };
    assert!(!place("tight.yaml", "plan.json").contains("NebulaStream"));
    assert!(!place("net.yaml", "roomy.yaml").contains("NebulaStream"));
    assert!(place("tight.yaml", "back.yaml").contains("lacks 1 slot, on \"cloud\""));
    assert!(place("back.yaml", "plan.json").contains("lacks 1 slot"));
    assert!(folder.read("back.yaml").contains("SEC) INTO alerts"));
    assert!(!folder.read("back.yaml").contains("[near, far]"));
}

#[test]
fn a_far_node_with_room_comes_before_sources_that_cannot_take_the_others() {
    let sensors = (0..8).map(
        |at| json!({"id": at.to_string(), "tier": "sensor", "x": 30, "y": 6 * at, "capacity": 12}),
    );
    let others = [
        json!({"id": "sink", "x": 0, "y": 20, "capacity": 30}),
        json!({"id": "depot", "x": 400, "y": 20}),
    ];
    let stream = |name| json!({"name": name, "schema": ["ts", "v"], "sources": [{"tier": "sensor", "rate": 100}]});
    let scenario = json!({"nodes": sensors.chain(others).collect::<Vec<_>>(), "streams": [stream("a"), stream("b")]});
    let folder = Folder::with(&[("net.json", &scenario.to_string())]);
    let sql = "SELECT MAX(v) FROM (SELECT * FROM a UNION SELECT * FROM b) WINDOW TUMBLING(ts, SIZE 1 SEC)";
    let said =
        stderr(&folder.query("place net.json --strategy low-latency --out plan.json", sql, 0));
    assert!(!said.contains("warning"), "{said}");
    assert_eq!(hosts(&folder.plan("plan.json"), "aggregate"), ["depot"]);
}
