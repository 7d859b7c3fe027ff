//! Trees as CSV, and plan JSON of trees and of queries. What is read goes before the judge.

#![no_main]

use std::sync::LazyLock;

use tributary_formats::{
    Contents, PlanOptions, QueryRecord, ScenarioFile, StoredPlan, StoredSolution, StoredTree,
    TreeOutput,
};
use tributary_fuzz::{network, read_back, use_one_thread, written};
use tributary_model::{Job, Limits, NodeId, Scenario, Topology, check, check_plan};
use tributary_sql::Estimates;

static NETWORKS: LazyLock<[ScenarioFile; 2]> = LazyLock::new(|| {
    let on_links = include_str!("../network.yaml");
    [on_links, on_links.split("\nlinks:").next().unwrap()].map(network)
});
const SINK: NodeId = NodeId::new(0);

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| read(input));

fn read(input: &[u8]) {
    let Ok(plan) = StoredSolution::parse("plan", input.into(), false) else { return };
    let options = match &plan {
        StoredSolution::Tree(tree) => tree.options(),
        StoredSolution::Queries(queries) => queries.options.as_ref(),
    };
    let limits = options.map_or(Limits::new(), |options| options.limits);
    if limits.problem().is_some() {
        return;
    }
    for scenario in NETWORKS.iter().map(|file| Contents::of(file).scenario()) {
        match &plan {
            StoredSolution::Tree(tree) => judge_tree(tree, &scenario.topology, &limits),
            StoredSolution::Queries(queries) => judge_queries(queries, scenario, &limits),
        }
    }
}

/// A valid tree is written as CSV and as JSON, and each is valid again.
fn judge_tree(stored: &StoredTree, topology: &Topology, limits: &Limits) {
    _ = stored.outline("sink");
    let Ok(tree) = stored.resolve(topology, SINK) else { return };
    let report = check(topology, &tree, limits);
    if !report.is_valid() {
        return;
    }
    let options = &PlanOptions { sink: "sink".into(), ..PlanOptions::default() };
    let plan = TreeOutput { topology, tree: &tree, report: &report, strategy: "given", options };
    for write in [TreeOutput::write_csv, TreeOutput::write_json] {
        let text = written(|out| write(&plan, out)).unwrap();
        let again = read_back(&text, |it| StoredTree::parse("written", it));
        let again = check(topology, &again.resolve(topology, SINK).unwrap(), limits);
        assert!(again.is_valid(), "{:?}", again.violations());
    }
}

fn judge_queries(stored: &StoredPlan, scenario: &Scenario, limits: &Limits) {
    let job = |record: &QueryRecord| {
        let query = tributary_sql::parse(&record.sql, &scenario.streams, &Estimates::new()).ok()?;
        Some(Job {
            name: "q".into(),
            pins: vec![None; query.steps.len()],
            query,
            sink: SINK,
            requirements: Vec::new(),
        })
    };
    let Some(jobs) = stored.queries.iter().map(job).collect::<Option<Vec<_>>>() else { return };
    _ = stored.outline(&jobs);
    if let Ok(plan) = stored.resolve(scenario, &jobs) {
        check_plan(scenario, &jobs, &plan, limits);
    }
}
