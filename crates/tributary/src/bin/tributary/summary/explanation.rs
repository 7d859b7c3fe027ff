//! `--explain`.

use tributary::{Decision, ExecutionPlan, Explanation, RouteExplanation};
use tributary_model::wording::{count, quoted};
use tributary_render::shortened;

use crate::summary::milliseconds;

/// How many operators are explained, and how many sources' routes.
const MOST_IN_TEXT: usize = 60;
pub(crate) const MOST_IN_JSON: usize = 10_000;
/// A longer route is shown by its two ends.
const MOST_NODES: usize = 24;

pub(crate) fn text(plan: &ExecutionPlan) -> String {
    let explained = plan.explain(MOST_IN_TEXT);
    let more = |left_out: usize| {
        let most = count(MOST_IN_JSON);
        (left_out > 0)
            .then(|| format!("  and {} more; --json explains up to {most}", count(left_out)))
    };
    let mut lines = vec!["Why these routes:".to_owned()];
    let is_alike = |a: &Decision<RouteExplanation>, b: &Decision<RouteExplanation>| {
        (&a.query_name, a.step, &a.why.reason) == (&b.query_name, b.step, &b.why.reason)
    };
    explained.routes.chunk_by(is_alike).for_each(|alike| routes(&mut lines, alike));
    lines.extend(more(explained.more_routes));
    if !explained.operators.is_empty() {
        lines.push("\nWhy these nodes:".to_owned());
    }
    let is_alike = |a: &Decision<Explanation>, b: &Decision<Explanation>| {
        (&a.query_name, a.step, a.kind, &a.why) == (&b.query_name, b.step, b.kind, &b.why)
    };
    explained.operators.chunk_by(is_alike).for_each(|alike| operators(&mut lines, alike));
    lines.extend(more(explained.more_operators));
    lines.join("\n")
}

fn heading<T>(decision: &Decision<T>) -> String {
    let Decision { query_name, step, kind, text, .. } = decision;
    let line = format!(
        "  {}, step {step}: {} {}",
        shortened(query_name, 32),
        kind.name(),
        shortened(text, 70)
    );
    line.trim_end().to_owned()
}

fn routes(lines: &mut Vec<String>, alike: &[Decision<RouteExplanation>]) {
    let first = &alike[0].why;
    lines.extend([heading(&alike[0]), format!("    [{}] {}", first.rule, first.reason)]);
    for route in alike.iter().map(|source| &source.why) {
        let mut nodes: Vec<String> = route.nodes.iter().map(|id| shortened(id, 40)).collect();
        if nodes.len() > MOST_NODES {
            nodes.splice(MOST_NODES / 2..nodes.len() - MOST_NODES / 2, ["…".to_owned()]);
        }
        let (way, copy) =
            (nodes.join(" → "), if route.copy > 0 { ", the second copy" } else { "" });
        lines.push(format!("    {way} ({} ms{copy})", milliseconds(route.latency_ms)));
    }
}

fn operators(lines: &mut Vec<String>, alike: &[Decision<Explanation>]) {
    let nodes: Vec<String> = alike.iter().map(|operator| quoted(&operator.node)).collect();
    let why = &alike[0].why;
    lines.extend([heading(&alike[0]), format!("    on {}", nodes.join(", "))]);
    lines.push(format!("    [{}] {}", why.rule, why.reason));
    lines.extend(
        why.refused.iter().map(|it| format!("    not on {}: {}", quoted(&it.node), it.reason)),
    );
}
