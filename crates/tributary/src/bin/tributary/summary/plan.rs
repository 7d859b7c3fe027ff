//! The judge's verdict on placed queries, for people and for programs.

use serde_json::{Value, json};
use tributary_formats::PlanOutput;
use tributary_model::Columns;
use tributary_render::{plan_facts, shortened};

use crate::summary::{and_more, latency_table, milliseconds};

/// The summary has a line for this many queries; `--json` has all.
const LISTED_QUERIES: usize = 20;
/// It lists the operators of a plan that uses at most this many nodes.
const LISTED_NODES: usize = 40;
const LONGEST_NAME: usize = 32;

/// Each query with its policy, sink and latencies.
pub(super) fn json(view: &PlanOutput) -> Value {
    let query = |id: usize| {
        let (job, record) = (&view.jobs[id], &view.records[id]);
        json!({
            "id": id, "name": job.name, "strategy": strategy_of(view, id),
            "sink": record.sink, "latency_ms": view.flows.job_latency_ms[id],
        })
    };
    (0..view.jobs.len()).map(query).collect()
}

/// The latencies, the other figures, the queries, and the operators of a small plan.
pub(super) fn figures(view: &PlanOutput) -> Vec<Vec<String>> {
    let has_links = Columns::of(&view.scenario.topology).space.graph.is_some();
    let latencies = [view.metrics.latency_ms, view.metrics.direct_ms, view.metrics.delta_ms];
    let facts =
        plan_facts(view.metrics).into_iter().map(|(name, value)| format!("  {name:<18}{value}"));
    let mut parts =
        vec![latency_table("this plan", has_links, latencies), facts.collect(), queries(view)];
    if view.metrics.nodes_used <= LISTED_NODES {
        let row = |(node, operators)| [shortened(node, LONGEST_NAME), operators];
        parts.push(columns(["node", "operators"], view.operators_by_node().into_iter().map(row)));
    }
    parts
}

/// The name of a query's policy, or `optimal`.
fn strategy_of<'a>(view: &PlanOutput<'a>, query: usize) -> &'a str {
    view.records[query].policy.as_ref().map_or(view.strategy, |policy| &policy.name)
}

fn queries(view: &PlanOutput) -> Vec<String> {
    let row = |id: usize| {
        let (job, latency) = (&view.jobs[id], view.flows.job_latency_ms[id]);
        let [name, policy, sink] =
            [&job.name, strategy_of(view, id), view.scenario.topology.id(job.sink)]
                .map(|text| shortened(text, LONGEST_NAME));
        [name, policy, sink, milliseconds(latency.mean), milliseconds(latency.max)]
    };
    let rows = (0..view.jobs.len().min(LISTED_QUERIES)).map(row);
    let mut lines = columns(["query", "policy", "sink", "mean ms", "max ms"], rows);
    lines.extend(and_more(view.jobs.len(), LISTED_QUERIES));
    lines
}

/// Rows under their titles, with every column flush left.
pub(crate) fn columns<const N: usize>(
    titles: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<String> {
    let rows: Vec<[String; N]> = [titles.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("  {cell:<width$}"));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
