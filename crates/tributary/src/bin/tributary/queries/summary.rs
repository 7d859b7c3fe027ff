//! The judge's verdict on placed queries, for people and for programs.

use serde_json::{Value, json};
use tributary::{ExecutionPlan, PlanReport};
use tributary_engine::internal;
use tributary_formats::{QueryPlan, plan_facts, shortened};
use tributary_model::Columns;

use crate::summary::{and_more, latency_table, merged, milliseconds};

/// The summary has a line for this many queries; `--json` has all.
const LISTED_QUERIES: usize = 20;
/// It lists the operators of a plan that uses at most this many nodes.
const LISTED_NODES: usize = 40;
const LONGEST_NAME: usize = 32;

/// The verdict and the figures as JSON, with the fields of `more` beside them.
pub(crate) fn json(report: &PlanReport, plan: Option<&ExecutionPlan>, more: Value) -> String {
    let mut object = json!({
        "valid": report.is_valid(), "metrics": report.metrics(), "violations": report.violations(),
    });
    if let Some(view) = plan.map(internal::view) {
        let query = |id: usize| {
            let (job, record) = (&view.jobs[id], &view.records[id]);
            json!({
                "id": id, "name": job.name, "strategy": strategy_of(&view, id),
                "sink": record.sink, "latency_ms": view.flows.job_latency_ms[id],
            })
        };
        object["queries"] = (0..view.jobs.len()).map(query).collect();
        (object["strategy"], object["limits"]) = (json!(view.strategy), json!(view.options.limits));
        object["sink"] = json!(view.options.sink);
    }
    merged(object, more).to_string()
}

/// The verdict and the figures as text.
pub(crate) fn text(report: &PlanReport, plan: Option<&ExecutionPlan>) -> String {
    let verdict = match report.is_valid() {
        true => "The plan is valid: every source reaches its sink exactly once, within all limits.",
        false => "The plan is NOT valid:",
    };
    let violations = report.violations().iter().map(|violation| format!("  - {violation}"));
    let mut parts = vec![[verdict.to_owned()].into_iter().chain(violations).collect::<Vec<_>>()];
    if let Some(view) = plan.map(internal::view) {
        let has_links = Columns::of(&view.scenario.topology).space.graph.is_some();
        let figures = [view.metrics.latency_ms, view.metrics.direct_ms, view.metrics.delta_ms];
        parts.push(latency_table("this plan", has_links, figures));
        let facts = plan_facts(view.metrics).into_iter();
        parts.push(facts.map(|(name, value)| format!("  {name:<18}{value}")).collect());
        parts.push(queries(&view));
        if view.metrics.nodes_used <= LISTED_NODES {
            let row = |(node, operators)| [shortened(node, LONGEST_NAME), operators];
            let rows = view.operators_by_node().into_iter().map(row);
            parts.push(columns(["node", "operators"], rows));
        }
    }
    parts.iter().map(|lines| lines.join("\n")).collect::<Vec<_>>().join("\n\n")
}

/// The name of a query's policy, or `optimal`.
fn strategy_of<'a>(view: &QueryPlan<'a>, query: usize) -> &'a str {
    view.records[query].policy.as_ref().map_or(view.strategy, |policy| &policy.name)
}

fn queries(view: &QueryPlan) -> Vec<String> {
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
