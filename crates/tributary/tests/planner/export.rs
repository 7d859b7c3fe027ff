//! `tributary export`: templates, refusals and its folder. scripts/test-exports runs its files on the real systems.

use std::fs;

use serde_json::{Value, json};

use crate::folder::{Folder, stderr};

const ODD: &str = "=O'Hare \"5%\" $X\\\u{85}";
const LINE: &str = "
nodes:
  - {id: a, host: a.example}
  - {id: b, slots: 0, rack: r1}
  - {id: 'c:8080'}
  - {id: d, tier: cloud}
  - {id: spare}
links: [{from: a, to: b}, {from: b, to: 'c:8080'}, {from: 'c:8080', to: d}, {from: a, to: spare, latency_ms: 9}, {from: spare, to: d}]
streams:
  - {name: s, schema: [ts, v, {name: x, type: float64, path: deep.x}], sources: [{node: a, rate: 10, file: in.csv}]}
  - {name: made, schema: [ts], sources: [{node: a, rate: 1}]}
sinks: [{name: out, node: d, file: out.csv}]
";
const SUM: &str = "SELECT SUM(v) FROM s WINDOW TUMBLING(ts, SIZE 1 SEC)";

fn planned(sql: &str, flags: &str) -> Folder {
    let folder = Folder::with(&[("line.yaml", LINE), ("q.sql", sql)]);
    folder.run(&format!("place line.yaml --query @q.sql --out plan.json {flags}"), 0);
    folder
}

fn write(folder: &Folder, name: &str, text: &str) {
    fs::write(folder.path().join(name), text).unwrap();
}

fn view(folder: &Folder, files: &str) -> Value {
    folder.run(&format!("export {files} --to view --out view"), 0);
    serde_json::from_str(&folder.read("view/view.json")).unwrap()
}

#[test]
fn the_view_skips_forwarders_and_carries_the_plans_flags() {
    let folder =
        planned(SUM, "--pin aggregate=c:8080 --hop-cost 0.5 --capacity 99 --strategy low-latency");
    let view = view(&folder, "line.yaml plan.json");
    let of_nodes = |key: &str| {
        Value::from_iter(view["nodes"].as_array().unwrap().iter().map(|it| it[key].clone()))
    };
    assert_eq!(of_nodes("role"), json!(["source", "forwarder", "aggregator", "sink", "idle"]));
    assert_eq!(of_nodes("parents"), json!([[2], [], [3], [], []]));
    assert_eq!(of_nodes("host"), json!(["a.example", "b", "c", "d", "spare"]));
    assert_eq!(view["nodes"][1]["columns"], json!({"rack": "r1"}));
    assert_eq!(view["serve"]["flags"], json!(["--capacity=99.0", "--hop-cost=0.5"]));
    let applied: Value =
        serde_json::from_str(view["serve"]["queries_file"].as_str().unwrap()).unwrap();
    let query = &applied["queries"][0];
    assert_eq!(
        (&query["strategy"], &query["pins"]),
        (&json!("low-latency"), &json!({"aggregate": "c:8080"}))
    );
}

#[test]
fn names_are_plain_and_differ_where_ids_do() {
    let ids = ["sink", "a-b", "A B", "a_b", "../..", "名", &"long".repeat(30), &"long".repeat(31)];
    let nodes =
        Vec::from_iter(ids.iter().zip(0..).map(|(id, x)| json!({"id": id, "x": x, "y": 0})));
    let folder = Folder::with(&[("nodes.json", &json!({"nodes": nodes}).to_string())]);
    folder.run("place nodes.json --out tree.json", 0);
    let view = view(&folder, "nodes.json tree.json");
    let names = std::collections::BTreeSet::from_iter(
        view["nodes"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()),
    );
    assert_eq!(names.len(), ids.len());
    assert!(names.contains("a-b"));
    assert!(
        names.iter().all(|it| it.len() <= 41
            && it.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-')))
    );
}

#[test]
fn a_value_is_escaped_for_the_language_of_its_file() {
    let folder = planned(SUM, "");
    for (extension, expected) in [
        ("yml", r#""=O'Hare \"5%\" $X\\\u0085""#),
        ("sql", r#"U&'=O''Hare "5%" $X\005c\0085'"#),
        ("service", "\"=O'Hare \\\"5%%\\\" $$X\\\\\u{85}\""),
        ("sh", "'=O'\\''Hare \"5%\" $X\\\u{85}'"),
        ("csv", "\"'=O'Hare \"\"5%\"\" $X\\\u{85}\""),
        ("txt", ODD),
    ] {
        write(&folder, &format!("own.{extension}.jinja"), "{{ setting('text') }}");
        let mut command = folder.command(&format!(
            "export line.yaml plan.json --template own.{extension}.jinja --out out"
        ));
        assert!(command.arg(format!("--set=text={ODD}")).output().unwrap().status.success());
        assert_eq!(folder.read(&format!("out/own.{extension}")), expected);
    }
}

#[test]
fn a_formula_behind_a_blank_is_guarded_as_in_every_other_table() {
    let folder = planned(SUM, "");
    write(&folder, "own.csv.jinja", "{{ ' =1+1' }}");
    folder.run("export line.yaml plan.json --template own.csv.jinja --out out", 0);
    assert_eq!(folder.read("out/own.csv"), "\"' =1+1\"");
}

#[test]
fn a_faulty_template_or_setting_is_named_and_writes_nothing() {
    let folder = planned(SUM, "");
    for (template, flags, words) in [
        ("a\n{{ nodes[0].adress }}", "", "own.txt.jinja, line 2: "),
        ("{% for %}", "", "own.txt.jinja, line 1: "),
        ("{{ write('../up', 'own.txt.jinja') }}", "", "not a plain path"),
        ("{% include '../line.yaml' %}", "", "not a plain path"),
        ("{% include 'own.txt.jinja' %}", "", "recursion"),
        ("{{ write('x', 'q.sql') }}{{ write('x', 'q.sql') }}", "", "write \"x\" twice"),
        ("{{ write('x', 'q.sql') }}{{ write('x/y', 'q.sql') }}", "", "as a file and as a folder"),
        (
            "{{ setting('port', 1) }}",
            "--set prot=2",
            "no setting \"prot\" (did you mean \"port\"?)",
        ),
        ("{{ setting('port', 1) }}", "--set port=x", "--set port takes a whole number"),
    ] {
        write(&folder, "own.txt.jinja", template);
        let said = stderr(&folder.run(
            &format!("export line.yaml plan.json --template own.txt.jinja --out out {flags}"),
            2,
        ));
        assert!(said.contains(words) && !folder.path().join("out").exists(), "{template}: {said}");
    }
}

#[test]
fn what_a_target_cannot_express_is_refused_with_the_reason() {
    let window = "WINDOW TUMBLING(ts, SIZE 1 SEC)";
    let refused = |folder: &Folder, target: &str, words: &str| {
        let said =
            stderr(&folder.run(&format!("export line.yaml plan.json --to {target} --out out"), 1));
        assert!(said.contains(words) && !folder.path().join("out").exists(), "{words}: {said}");
    };
    for (sql, words) in [
        (&*format!("SELECT MEDIAN(v) FROM s {window}"), "uses MEDIAN"),
        ("SELECT SUM(v) FROM s WINDOW TUMBLING(SIZE 1 SEC)", "goes by no column"),
        ("SELECT SUM(v) FROM s WINDOW SLIDING(ts, SIZE 5 SEC, ADVANCE BY 2 SEC)", "no multiple"),
        (
            &format!(
                "SELECT MAX(n) FROM (SELECT start AS ts, COUNT(*) AS n FROM s {window}) {window}"
            ),
            "result of another",
        ),
        ("SELECT HOUR(ts) FROM s", "has no translation"),
        ("SELECT x FROM s", "\"x\" has a path"),
        ("SELECT * FROM made", "of the kind generate"),
    ] {
        refused(&planned(sql, ""), "flink", words);
    }
    refused(&planned(SUM, "--strategy fault-tolerance"), "flink", "twice");
    let folder = planned(SUM, "");
    refused(&folder, "prometheus", "--no-query");
    refused(&folder, "kubernetes --set coordinators=b,d", "--set catalog=");
    refused(&folder, "systemd --set catalog=postgresql://me:secret@db/x", "without a password");
    refused(&folder, "systemd --set port=65534", "65535");
    refused(&folder, "kubernetes --set namespace=Bad_One", "small letters");
    folder.run("export line.yaml plan.json --to systemd --set catalog=postgresql://me@db:5432/x --out units", 0);
    assert!(folder.read("units/README.md").contains(r#""in.csv", "out.csv""#));
    write(
        &folder,
        "mine.yaml",
        "{name: mine, paths: [widest], assignment: [replicate, aggregation-tree]}",
    );
    folder.run("place line.yaml --query @q.sql --policy mine.yaml --out plan.json", 0);
    refused(&folder, "systemd", "lacks the policy \"mine\"");
    folder.run("place line.yaml --out plan.json", 0);
    refused(&folder, "flink", "--query");
    write(
        &folder,
        "line.yaml",
        &LINE
            .replace("{from: 'c:8080', to: d}", "{from: d, to: 'c:8080'}")
            .replace("{from: spare, to: d}", "{from: d, to: spare}"),
    );
    refused(&folder, "view", "only a valid plan");
}

#[test]
fn an_export_replaces_its_own_files_and_no_others() {
    let folder = planned(SUM, "");
    fs::create_dir_all(folder.path().join("out/gone")).unwrap();
    for name in ["README.md", "notes.txt", "gone/prometheus.yml"] {
        write(&folder, &format!("out/{name}"), "old");
    }
    let export = "export line.yaml plan.json --to view --out out";
    assert!(stderr(&folder.run(export, 2)).contains("\"README.md\" that no export wrote"));
    write(&folder, "out/.tributary-export", include_str!("../fixtures/export-format-1.json"));
    folder.run(export, 0);
    assert!(folder.read("out/README.md") != "old" && folder.read("out/notes.txt") == "old");
    assert!(!folder.path().join("out/gone").exists());
}
