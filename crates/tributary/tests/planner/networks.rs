//! Other tools' files, in and out of the command line.

use crate::folder::{Folder, stderr};

fn mean_ms(folder: &Folder, command: &str) -> f64 {
    folder.json(&format!("{command} --json"), 0)["metrics"]["latency_ms"]["mean"].as_f64().unwrap()
}

#[test]
fn parquet_and_graphml_hold_what_csv_holds() {
    let folder = Folder::with(&[]);
    for shape in ["blobs", "fog"] {
        for name in ["net.json", "net.parquet", "net.graphml"] {
            folder.run(&format!("generate --nodes 60 --shape {shape} --out {name}"), 0);
        }
        let place = |net: &str| {
            folder.run(&format!("place {net} --no-query --effort low --out tree.csv --out tree.parquet --out tree.graphml --out-nodes nodes.parquet"), 0);
            folder.read("tree.csv")
        };
        let tables = if shape == "fog" { "net.scenario.yaml" } else { "net.parquet" };
        assert_eq!([place(tables), place("net.graphml")], [place("net.json"), place("net.json")]);
        let mean = mean_ms(&folder, "check net.json tree.csv");
        assert_eq!(mean_ms(&folder, "check net.json tree.parquet"), mean);
        assert_eq!(mean_ms(&folder, "check net.json nodes.parquet"), mean);
        // The tree's own links are a network on which it is the only tree.
        assert!(
            (mean_ms(&folder, "place tree.graphml --strategy direct --column capacity=") - mean)
                .abs()
                < 1e-9
        );
    }
}

#[test]
fn fping_on_each_host_gives_a_tree() {
    let folder = Folder::with(&[
        ("hosts.csv", "id,capacity\nhub,1\ngw,4\ncam,0\n"),
        ("gw.txt", "hub : 10.0 10.0\ncam : 2.0 -\n"),
        (
            "cam.txt",
            "hub : xmt/rcv/%loss = 3/0/100%\ngw  : xmt/rcv/%loss = 3/3/0%, min/avg/max = 1/2/3\n",
        ),
    ]);
    assert_eq!(mean_ms(&folder, "place hosts.csv --rtt gw.txt --rtt cam.txt --sink hub"), 11.0);
    assert!(
        stderr(&folder.run("embed gw.txt --km-per-ms 5 --out at.parquet", 0))
            .contains("--km-per-ms has no effect")
    );
}

const TWO_WAYS: &str = "
nodes: [a, b]
links: [{from: a, to: b, both_ways: true}]
streams:
  - {name: up, schema: [{name: at, type: timestamp}, {name: v, type: int16}], sources: [{node: a}]}
  - {name: down, schema: [v], sources: [{node: b}]}
sinks: [{name: east, node: b}, {name: west, node: a}]
";

#[test]
fn nebulastream_gets_its_own_sql_and_a_sink_for_each_schema() {
    let sum = "SELECT start, SUM(u.v) AS total FROM up u WINDOW TUMBLING(at, SIZE 1 MIN) INTO east";
    let folder = Folder::with(&[
        ("net.yaml", TWO_WAYS),
        ("sum.sql", sum),
        ("all.sql", "SELECT * FROM up INTO east"),
    ]);
    folder.run("place net.yaml --query @sum.sql --query @all.sql --out back.yaml", 0);
    let text = folder.read("back.yaml");
    for part in [
        "SELECT start, SUM(v) AS total FROM up WINDOW TUMBLING(at, SIZE 1 MINUTE) INTO east",
        "SELECT * FROM up INTO sink_0",
        "schema: [{name: start, type: UINT64}, {name: total, type: INT64}], config: {output_format: CSV}",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
    assert!(!text.contains("TIMESTAMP"), "{text}");

    folder.run("place back.yaml --query @all.sql --out again.yaml", 0);
    assert!(!folder.read("again.yaml").contains("SUM"));
    folder.complains(
        "place back.yaml --query @sum.sql --query @all.sql --out two.yaml",
        2,
        "give each its own sink",
    );
}

#[test]
fn what_nebulastream_cannot_do_is_refused_by_name_and_writes_nothing() {
    let both = "SELECT * FROM up INTO east; SELECT * FROM down INTO west";
    let case = "SELECT CASE WHEN v > 0 THEN 1 END FROM up INTO east";
    let folder = Folder::with(&[("net.yaml", TWO_WAYS), ("both.sql", both), ("case.sql", case)]);
    folder.complains("place net.yaml --query @both.sql --out back.yaml", 2, "no cycle of links");
    folder.complains(
        "place net.yaml --query @case.sql --out back.yaml",
        2,
        "NebulaStream has no CASE",
    );
    assert!(!folder.names().iter().any(|name| name == "back.yaml"));
}
