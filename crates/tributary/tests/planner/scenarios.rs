//! Scenarios and their side files on the command line, and the shipped examples.

use tributary::{Generator, Regime, SideFiles, TableOptions, read_scenario};
use tributary_formats::Contents;
use tributary_network::fog_scenario;

use crate::folder::{Folder, stderr, stdout};

fn read(folder: &Folder, name: &str) -> Contents {
    let side = SideFiles::new().loader(|path| Ok((path.into(), folder.read(path).into())));
    let file = read_scenario(name, folder.read(name).into(), side, &TableOptions::new()).unwrap();
    assert_eq!(file.table().warnings(), [""; 0], "{name}");
    Contents::from_file(file)
}

#[test]
fn a_generated_fog_reads_back_from_every_kind_of_file() {
    let folder = Folder::new();
    for (nodes, out, scenario) in [
        (1, "a.yaml", "a.yaml"),
        (60, "b.yml", "b.yml"),
        (60, "c.json", "c.json"),
        (60, "d.csv", "d.scenario.yaml"),
        (20_001, "e.yaml", "e.yaml"),
    ] {
        folder.run(&format!("generate --shape fog --regime heavy --nodes {nodes} --out {out}"), 0);
        let (made, sql) = fog_scenario(&Generator::new(nodes).regime(Regime::Heavy)).unwrap();
        let file = read(&folder, scenario);
        assert!(*file.scenario() == made && file.queries[0].sql == sql, "{out}");
    }
    assert!(folder.read("e.yaml").len() < 1000, "a large fog is in tables");
}

#[test]
fn tables_are_found_beside_their_scenario_and_never_overwritten() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path().join("city")).unwrap();
    let (nodes, links) = ("id\nhub\ncam\n", "from,to,latency_ms\ncam,hub,7\n");
    for (name, text) in
        [("n.csv", nodes), ("l.csv", links), ("s.yaml", "nodes: n.csv\nlinks: l.csv\nsinks: hub")]
    {
        std::fs::write(folder.path().join("city").join(name), text).unwrap();
    }
    assert_eq!(
        stdout(&folder.run("place city/s.yaml --out -", 0)),
        "node,parent,load\ncam,hub,1\n"
    );
    assert!(
        stderr(&folder.run("place city/s.yaml --out city/l.csv", 2)).contains("it is an input")
    );
    assert_eq!(folder.read("city/l.csv"), links);

    folder.run("place city/n.csv --links city/l.csv --sink hub --out plan.json", 0);
    folder.run("check city/n.csv plan.json --links city/l.csv", 0);
    assert!(stderr(&folder.run("check city/n.csv plan.json", 2)).contains("again with --links"));
}

#[test]
fn a_scenario_takes_its_latencies_from_a_matrix() {
    let folder = Folder::with(&[
        ("s.yaml", "nodes: [{id: sink, site: oslo}, {id: cam, site: rome}, {id: mic, site: rome}]"),
        ("rtt.csv", "from,to,rtt\nrome,oslo,40\noslo,rome,41"),
    ]);
    let summary = folder.json("place s.yaml --rtt rtt.csv --json", 0);
    assert_eq!(summary["metrics"]["latency_ms"]["max"], 40.0);
}

#[test]
fn the_examples_queries_fit_their_streams() {
    for (text, queries) in [
        (include_str!("../../../../examples/ride-sharing.yaml"), 5),
        (include_str!("../../../../examples/air-quality.yaml"), 1),
    ] {
        let file = read(&Folder::with(&[("example.yaml", text)]), "example.yaml");
        assert_eq!(file.queries.len(), queries);
        for query in &file.queries {
            tributary_sql::parse(&query.sql, &file.scenario().streams, &Default::default())
                .unwrap();
        }
    }
}
