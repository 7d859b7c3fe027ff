//! One HTML page with the picture of a plan and all its figures. It loads nothing and runs nothing.

use tributary_formats::PlanOutput;
use tributary_model::wording::count;

use super::plan_facts;
use super::poster::{headline, poster};
use crate::chart::rounded;
use crate::markup::{escaped, put};
use crate::tree::page::{latencies, open_page, section};

/// The page spells out this many queries.
const LISTED_QUERIES: usize = 50;

pub(crate) fn page(view: &PlanOutput) -> String {
    let title = format!("{}, by {}", headline(view), escaped(view.strategy));
    let (mut out, metrics) = (open_page(&title, include_str!("plan.css")), view.metrics);
    put!(out, r#"<figure class="plan">{}</figure>"#, poster(view));
    let rows = plan_facts(metrics).into_iter().map(|(name, value)| (name, vec![value]));
    section(&mut out, "Plan", &[], rows.collect());
    latencies(
        &mut out,
        "Along the plan",
        [metrics.latency_ms, metrics.direct_ms, metrics.delta_ms],
    );
    (0..view.jobs.len().min(LISTED_QUERIES)).for_each(|job| query(&mut out, view, job));
    if let Some(more @ 1..) = view.jobs.len().checked_sub(LISTED_QUERIES) {
        put!(out, "<p>The plan’s JSON has the other {} queries.</p>", count(more));
    }
    put!(out, "</main>\n</body>\n</html>");
    out
}

fn query(out: &mut String, view: &PlanOutput, number: usize) {
    let (job, record) = (&view.jobs[number], &view.records[number]);
    let policy = record.policy.as_ref().map_or(view.strategy, |policy| &policy.name);
    let [name, policy, sink, sql] =
        [&job.name, policy, view.scenario.topology.id(job.sink), job.query.sql.trim()].map(escaped);
    let latency = rounded(view.flows.job_latency_ms[number].mean);
    put!(out, r#"<section class="query"><h2>{name}</h2><pre>{sql}</pre>"#);
    put!(out, "<p>Placed by {policy}. It reaches “{sink}” in {latency} ms on average.</p>");
    put!(out, "<table><thead><tr><th>step</th><th>kind</th><th></th><th>rows/s</th></tr></thead>");
    for (position, step) in record.steps.iter().enumerate() {
        let cells =
            [position.to_string(), escaped(&step.kind), escaped(&step.text), rounded(step.rate)];
        put!(out, "<tr><td>{}</td></tr>", cells.join("</td><td>"));
    }
    put!(out, "</table></section>");
}
