//! Random queries over random rows give what SQLite gives, under every policy and tree strategy.

mod data;
mod devices;
mod parts;
mod queries;

use std::fs;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::{Map, Value, json};
use tributary::Catalog;

use self::queries::Query;
use crate::cluster::Cluster;
use crate::folder::Folder;
use crate::queue::{NO_FAILURES, operators, run_all};

const SENSORS: [&str; 6] = ["s0", "s1", "s2", "s3", "s4", "s5"];
const DOUBLED_TREE: &str = "doubled-tree";

/// `TRIBUTARY_SEEDS=0..10` asks for more than the first.
fn seeds() -> std::ops::Range<u64> {
    let range = std::env::var("TRIBUTARY_SEEDS").unwrap_or("0..1".into());
    let (from, to) = range.split_once("..").unwrap();
    from.parse().unwrap()..to.parse().unwrap()
}

/// Each sensor reaches a near and a far gateway, and those both hubs. Every third sensor has no slot.
fn on_links() -> Value {
    let sensors = SENSORS.iter().zip(0..).map(|(id, at)| json!({"id": id, "slots": at % 3 * 60}));
    let mut nodes: Vec<_> = sensors.collect();
    nodes.extend(["g0", "g1", "g2", "g3", "h0", "h1"].map(|id| json!({"id": id, "slots": 60})));
    nodes.push(json!({"id": "sink"}));
    let link = |from: &str, to: &str, ms: usize| json!({"from": from, "to": to, "latency_ms": ms, "bandwidth_mbps": 100 * ms});
    let gateway = |number: usize| format!("g{number}");
    let mut links = vec![link("h0", "sink", 1), link("h1", "sink", 1)];
    for (at, sensor) in SENSORS.iter().enumerate() {
        links.extend([0, 1].map(|far| link(sensor, &gateway(at % 2 * 2 + far), 1 + far)));
    }
    for at in 0..4 {
        links.extend([link(&gateway(at), "h0", 1 + at % 2), link(&gateway(at), "h1", 2 - at % 2)]);
    }
    json!({"nodes": nodes, "links": links})
}

/// Only the far depot can take raw streams, and the others no more than a few partial aggregates.
fn on_coordinates() -> Value {
    let node = |id: &str, x: usize, y: usize, capacity: u32| json!({"id": id, "x": x, "y": y, "capacity": capacity});
    let sensors = SENSORS.iter().enumerate().map(|(at, id)| node(id, 30 + at % 2 * 9, 6 * at, 12));
    let mut nodes: Vec<_> = sensors.collect();
    nodes.extend([0, 1].map(|at| node(&format!("f{at}"), 15, 30 * at, 30)));
    nodes.extend([node("sink", 0, 15, 24), json!({"id": "depot", "x": 400, "y": 20})]);
    json!({"nodes": nodes})
}

/// Numbers have nine digits, and booleans are numbers as in SQLite.
fn spelt(cells: impl Iterator<Item = Value>) -> String {
    let spell = |cell: Value| match cell.as_f64().or(cell.as_bool().map(f64::from)) {
        Some(number) => format!("{:.8e}", number + 0.0),
        None => cell.to_string(),
    };
    cells.map(spell).collect::<Vec<_>>().join(" ")
}

fn expected(database: &Connection, query: &Query) -> Vec<String> {
    let mut statement = database.prepare(&query.in_sqlite).unwrap();
    let columns = statement.column_count();
    let cell = |cell: ValueRef| match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        text => text.as_str().unwrap().into(),
    };
    let rows = statement
        .query_map([], |row| Ok(spelt((0..columns).map(|at| cell(row.get_ref_unwrap(at))))));
    rows.unwrap().map(Result::unwrap).collect()
}

/// A result's columns are named in the order of the alphabet.
fn written(folder: &Folder, file: &str) -> Vec<String> {
    let row = |line| spelt(serde_json::from_str::<Map<_, _>>(line).unwrap().into_values());
    folder.read(file).lines().map(row).collect()
}

/// Every policy and tree strategy, and a policy with two copies of a tree.
fn strategies() -> Vec<String> {
    let catalog = Catalog::new();
    let policies = catalog.policies().iter().map(|policy| policy.name());
    policies.chain(["wedge", "nemo-sgd", DOUBLED_TREE]).map(String::from).collect()
}

fn started(folder: Folder, scenario: &Value) -> Cluster {
    fs::write(folder.path().join("scenario.yaml"), scenario.to_string()).unwrap();
    let cluster = Cluster::start(folder, NO_FAILURES);
    let rules = ["replicate", "aggregation-tree"];
    let policy = json!({"name": DOUBLED_TREE, "paths": ["all-paths"], "assignment": rules});
    cluster.api.post("policies", &policy, 201);
    cluster
}

/// Returns each query's strategy and plan.
fn check(scenario: Value, seed: u64) -> Vec<(String, Value)> {
    check_some(scenario, seed, &strategies(), |_, _| true)
}

/// `is_run` is asked of each request.
fn check_some(
    mut scenario: Value,
    seed: u64,
    strategies: &[String],
    is_run: impl Fn(&Cluster, &Value) -> bool,
) -> Vec<(String, Value)> {
    let (mut random, folder) = (Random::seed_from_u64(seed), Folder::new());
    let database = Connection::open_in_memory().unwrap();
    let turns = strategies.iter().flat_map(|it| [&**it; queries::SHAPES]).zip(0..);
    let mut cases: Vec<_> = turns
        .map(|(strategy, at)| (strategy, format!("out{at}"), Query::new(at, &mut random)))
        .collect();

    let sink = |(_, name, _): &(_, String, _)| json!({"name": name, "node": "sink", "file": format!("{name}.jsonl")});
    scenario["sinks"] = cases.iter().map(sink).collect();
    scenario["streams"] = data::streams(&folder, &database, &mut random);
    let _busy = crate::cluster::CORES.read();
    let cluster = started(folder, &scenario);
    let request = |(strategy, sink, query): &(_, _, Query)| json!({"query": format!("{} INTO {sink}", query.sql), "strategy": strategy, "seed": seed});
    cases.retain(|case| is_run(&cluster, &request(case)));
    let plans = run_all(&cluster, &cases.iter().map(request).collect::<Vec<_>>());

    let mut with_rows = 0;
    for (strategy, sink, query) in &cases {
        let mut both =
            [written(&cluster.folder, &format!("{sink}.jsonl")), expected(&database, query)];
        both.iter_mut().for_each(|rows| rows.sort());
        let [written, expected] = both;
        let wrong = written.iter().zip(&expected).find(|(written, expected)| written != expected);
        assert_eq!(
            (wrong, written.len()),
            (None, expected.len()),
            "seed {seed}, {strategy}: {}",
            query.sql
        );
        with_rows += usize::from(!expected.is_empty());
    }
    assert!(4 * with_rows >= 3 * cases.len(), "only {with_rows} queries have a result");
    cases.iter().map(|case| case.0.to_owned()).zip(plans).collect()
}

#[track_caller]
fn assert_some_operator(plans: &[(String, Value)], strategy: &str, is_it: impl Fn(&Value) -> bool) {
    let plans = plans.iter().filter(|(name, _)| name == strategy);
    assert!(plans.flat_map(|(_, plan)| operators(plan)).any(is_it), "none under {strategy}");
}

fn assert_real_tree(plans: &[(String, Value)], strategy: &str) {
    assert_some_operator(plans, strategy, |it| it["kind"] == "partial-aggregate");
    assert_some_operator(plans, strategy, |it| {
        let is_inner = it["node"] != "sink" && it["node"] != "depot";
        it["kind"] == "merge" && is_inner && it["inputs"].as_array().unwrap().len() > 1
    });
}

#[test]
fn results_on_links_are_those_of_sqlite() {
    let plans: Vec<_> = seeds().flat_map(|seed| check(on_links(), 2 * seed)).collect();
    for strategy in ["hierarchical", "wedge", "nemo-sgd", DOUBLED_TREE] {
        assert_real_tree(&plans, strategy);
    }
    for strategy in ["fault-tolerance", DOUBLED_TREE] {
        assert_some_operator(&plans, strategy, |it| it["copy"] == 1);
        assert_some_operator(&plans, strategy, |it| it["drops_duplicates"] == true);
    }
}

#[test]
fn results_on_coordinates_are_those_of_sqlite() {
    let plans: Vec<_> = seeds().flat_map(|seed| check(on_coordinates(), 2 * seed + 1)).collect();
    for strategy in ["hierarchical", "wedge", "nemo-sgd"] {
        assert_real_tree(&plans, strategy);
    }
}
