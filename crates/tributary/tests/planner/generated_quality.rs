//! Tree quality on generated instances. The scorer here reads only the two CSV files, and shares no
//! code with the judge.

use std::collections::HashMap;

use crate::folder::Folder;

struct Node {
    position: [f64; 2],
    capacity: f64,
    weight: f64,
}

/// Each row by the titles of its cells. Generated tables have no quotes.
fn rows(table: &str) -> Vec<HashMap<&str, &str>> {
    let titles: Vec<_> = table.lines().next().unwrap().split(',').collect();
    table
        .lines()
        .skip(1)
        .map(|line| titles.iter().copied().zip(line.split(',')).collect())
        .collect()
}

struct Scorer<'a> {
    nodes: HashMap<&'a str, Node>,
    /// Each node's parents, with the load that it sends to each.
    parents: HashMap<&'a str, Vec<(&'a str, f64)>>,
}

impl<'a> Scorer<'a> {
    fn new(nodes: &'a str, tree: &'a str) -> Self {
        let node = |row: HashMap<&str, &'a str>| {
            let [x, y, capacity, weight] =
                ["x", "y", "capacity", "weight"].map(|it| row[it].parse().unwrap());
            (row["id"], Node { position: [x, y], capacity, weight })
        };
        let mut parents: HashMap<_, Vec<_>> = HashMap::new();
        for row in rows(tree) {
            parents
                .entry(row["node"])
                .or_default()
                .push((row["parent"], row["load"].parse().unwrap()));
        }
        Self { nodes: rows(nodes).into_iter().map(node).collect(), parents }
    }

    fn distance(&self, from: &str, to: &str) -> f64 {
        let [a, b] = [from, to].map(|id| self.nodes[id].position);
        (a[0] - b[0]).hypot(a[1] - b[1])
    }

    /// A split stream counts by its slowest part. A node without a way to the sink panics.
    fn latency(&self, node: &str) -> f64 {
        if node == "sink" {
            return 0.0;
        }
        let ways = self.parents[node]
            .iter()
            .map(|(parent, _)| self.distance(node, parent) + self.latency(parent));
        ways.fold(0.0, f64::max)
    }

    fn keeps_limits(&self) -> bool {
        let mut received: HashMap<&str, f64> = HashMap::new();
        self.parents
            .values()
            .flatten()
            .for_each(|(parent, load)| *received.entry(parent).or_default() += load);
        let sends_all = |(id, links): (&&str, &Vec<(&str, f64)>)| {
            links.iter().map(|link| link.1).sum::<f64>() >= self.nodes[id].weight - 1e-6
        };
        self.parents.iter().all(sends_all)
            && received.iter().all(|(id, load)| *load <= self.nodes[id].capacity + 1e-6)
    }

    /// The sources' mean latency, minus that of direct transmission.
    fn mean_delta(&self) -> f64 {
        let sources = self.nodes.iter().filter(|(id, node)| **id != "sink" && node.weight > 0.0);
        let deltas: Vec<_> =
            sources.map(|(id, _)| self.latency(id) - self.distance(id, "sink")).collect();
        deltas.iter().sum::<f64>() / deltas.len() as f64
    }
}

#[test]
fn wedge_and_nemo_sgd_beat_nemo_plus_and_the_printed_figures_are_true() {
    let (folder, mut gains) = (Folder::new(), Vec::new());
    for regime in ["even", "light", "heavy", "tight"] {
        for seed in [1, 2] {
            folder.run(
                &format!("generate --nodes 1000 --regime {regime} --seed {seed} --out nodes.csv"),
                0,
            );
            let [baseline, wedge, nemo_sgd] = ["nemo-plus", "wedge", "nemo-sgd"].map(|strategy| {
                let summary = folder.json(
                    &format!("place nodes.csv --strategy {strategy} --out tree.csv --json"),
                    0,
                );
                let (nodes, tree) = (folder.read("nodes.csv"), folder.read("tree.csv"));
                let scorer = Scorer::new(&nodes, &tree);
                let (ours, printed) =
                    (scorer.mean_delta(), summary["metrics"]["delta_ms"]["mean"].as_f64().unwrap());
                assert!(scorer.keeps_limits(), "{strategy} on {regime} {seed}");
                assert!(
                    (ours - printed).abs() < 1e-6,
                    "{strategy} on {regime} {seed}: {ours} and {printed}"
                );
                ours
            });
            gains.push([baseline / wedge, baseline / nemo_sgd]);
        }
    }
    let [wedge, nemo_sgd] = [0, 1]
        .map(|at| (gains.iter().map(|it| it[at].ln()).sum::<f64>() / gains.len() as f64).exp());
    println!("gain in the mean: wedge {wedge:.1}, nemo-sgd {nemo_sgd:.1}");
    assert!(wedge > 45.0 && nemo_sgd > 2.0, "{gains:?}");
}
