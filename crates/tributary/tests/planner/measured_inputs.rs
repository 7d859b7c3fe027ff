//! Measured latencies on the command line: `--rtt`, a matrix alone, and `embed`.

use std::path::PathBuf;

use crate::folder::{Folder, stderr, stdout};

const NODES: &str =
    "id,x,y,site,capacity\nsink,7,8,oslo,1\na,,,rome,2\nb,1,1,rome,0\nc,2,2,lima,0\n";
const SITES: &str = ",oslo,rome,lima\noslo,0,0.04,0.19\nrome,0.04,0,0.2\nlima,0.19,,0\n";

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} not all in: {text}");
}

#[test]
fn a_plan_keeps_the_flags_of_its_matrix_but_needs_the_matrix_again() {
    let folder = Folder::with(&[("n.csv", NODES), ("m.csv", SITES)]);
    let flags = "--rtt m.csv --unit s --site-latency 2";
    let outputs = "--out p.json --out p.html --out-nodes rows.csv";
    let placed = folder.run(&format!("place n.csv {flags} {outputs}"), 0);
    assert_has(&stdout(&placed), &["only estimated    1 of 3 links"]);
    assert_has(&folder.read("p.html"), &["Links only estimated"]);
    assert_has(
        &folder.read("rows.csv"),
        &["load,x,y,site,capacity,", "b,source,a,2,42,0,1,1,rome,0,,,rome,2"],
    );

    let checked = folder.json("check n.csv p.json --rtt m.csv --json", 0);
    assert_eq!(checked["metrics"]["latency_ms"]["max"], 240.0);
    assert_has(&stderr(&folder.run("check n.csv p.json", 2)), &["measured latencies", "--rtt"]);
    folder.run("check n.csv p.json --rtt m.csv --measured-only", 1);
    folder.run(&format!("compare n.csv {flags} --plan mine=p.json"), 0);
}

#[test]
fn a_matrix_alone_is_a_topology() {
    let folder = Folder::with(&[("m.csv", SITES)]);
    let placed =
        folder.run("place m.csv --sink oslo --capacity 1 --out p.json --out-nodes rows.csv", 0);
    assert_has(&stderr(&placed), &["--read-as nodes", "looks like seconds"]);
    assert!(folder.read("rows.csv").starts_with("id,role,parent,depth,latency_ms,load\n"));
    assert_eq!(folder.json("check m.csv p.json --json", 0)["metrics"]["depth"], 2);
}

#[test]
fn no_output_replaces_a_matrix() {
    let folder = Folder::with(&[("n.csv", NODES), ("m.csv", SITES), ("m.html", SITES)]);
    for command in [
        "place n.csv --rtt m.csv --out m.csv",
        "compare n.csv --rtt m.html --report m.html",
        "embed m.csv --out m.csv",
        "embed m.csv --into n.csv --out n.csv",
    ] {
        assert_has(&stderr(&folder.run(command, 2)), &["it is an input"]);
    }
    assert_has(&stderr(&folder.run("place - --rtt -", 2)), &["only one input"]);
}

/// Every pair of points on a 5 by 5 grid, 10 ms apart.
fn grid_pairs() -> String {
    let ms = |a: i32, b: i32| 10.0 * f64::from(a / 5 - b / 5).hypot(f64::from(a % 5 - b % 5));
    let pairs = (0..625).map(|it| (it / 25, it % 25));
    let rows: String = pairs.map(|(a, b)| format!("n{a},n{b},{}\n", ms(a, b))).collect();
    format!("from,to,rtt\n{rows}")
}

#[test]
fn embed_writes_a_table_that_place_reads() {
    let folder = Folder::with(&[("m.csv", &grid_pairs())]);
    let summary = folder.json("embed m.csv --neighbours 8 --seed 3 --json --out n.csv", 0);
    assert!(summary["accuracy"]["median_relative_error"].as_f64().unwrap() < 0.05, "{summary}");
    assert_eq!(
        (&summary["node_count"], &summary["bad_nodes"]),
        (&25.into(), &serde_json::json!([]))
    );
    assert!(folder.read("n.csv").starts_with("id,x,y,height\nn0,"));
    folder.run("place n.csv --sink n0 --capacity 4", 0);
    let text = stdout(&folder.run("embed m.csv --dimensions 3 --out o.csv", 0));
    assert_has(&text, &["error on unseen pairs", "triangle violations", "bad nodes"]);
    folder.run("embed m.csv --dimensions 0 --out o.csv", 2);
}

#[test]
fn embed_into_adds_rows_and_changes_none() {
    let table = "name,x,y,weight,rack\na,0,0,,r1\nb,30,0,2,r2\nc,0,40,1,\n";
    let pairs = "from,to,rtt\nd,a,50\nb,d,40\nd,c,30\ne,d,5\n";
    let folder = Folder::with(&[("n.csv", table), ("m.csv", pairs), ("far.csv", "p,q,1")]);
    let output = folder.run("embed m.csv --into n.csv --out o.csv", 0);
    assert_has(&stderr(&output), &["\"e\"", "partly a guess"]);
    let written = folder.read("o.csv");
    let added: Vec<&str> = written.strip_prefix(table).unwrap().split([',', '\n']).collect();
    let [x, y] = [1, 2].map(|cell| added[cell].parse::<f64>().unwrap());
    assert!(added[0] == "d" && added[5] == "e" && (x - 30.0).hypot(y - 40.0) < 0.5, "{written}");
    let error = stderr(&folder.run("embed far.csv --into n.csv --out o.csv", 2));
    assert_has(&error, &["\"p\" cannot be located"]);
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn every_published_file_gives_a_valid_tree() {
    let data = PathBuf::from(std::env::var_os("TRIBUTARY_DATA").expect("it names the data folder"));
    let entries = ["rtt", "rtt/seattle-99", "coords"].map(|it| data.join(it).read_dir().unwrap());
    let files = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    let files: Vec<PathBuf> = files.filter(|path| path.is_file()).collect();
    assert!(files.len() >= 21);
    for path in files {
        let name = path.file_name().unwrap().to_str().unwrap();
        let (flags, nodes) = match name {
            "fit-433.csv" | "fit-433-sparse.csv" => ("--sink grenoble", 433),
            "planetlab-latlon-469.txt" => ("--sink planet1.cs.ucsb.edu", 469),
            _ if name.starts_with("slice") => ("--sink 0 --unit s", 99),
            _ => ("--sink 0", name.split(['-', '.']).find_map(|it| it.parse().ok()).unwrap()),
        };
        let folder = Folder::with(&[(name, &std::fs::read_to_string(&path).unwrap())]);
        let summary = folder.json(&format!("place {name} {flags} --capacity 10 --json"), 0);
        assert_eq!(summary["metrics"]["nodes"], nodes, "{name}");
    }
}
