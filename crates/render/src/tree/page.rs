//! One HTML page with the picture and all metrics. It loads nothing and runs nothing.

use tributary_formats::{MeasuredTree, NodeRole};
use tributary_model::Latencies;
use tributary_model::wording::{amount, count};

use super::map::{Map, bare_picture};
use super::poster::{WIDTH, frame_map, headline};
use super::scene::largest;
use crate::markup::{escaped, figure, percent, put, signed};

const LISTED_AGGREGATORS: usize = 10;

/// A page up to its `<main>`. `title` is HTML, and `style` adds to the style sheet.
pub(crate) fn open_page(title: &str, style: &str) -> String {
    let mut out = String::new();
    put!(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">");
    put!(out, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#);
    put!(out, "<title>{title}</title>");
    put!(out, "<style>\n{}{style}</style>\n</head>\n<body>\n<main>", include_str!("page.css"));
    out
}

pub(crate) fn page(plan: &MeasuredTree) -> String {
    let map = bare_picture(plan, WIDTH);
    let mut out = open_page(&format!("{}, by {}", headline(plan), escaped(plan.strategy)), "");
    if !plan.report.is_valid() {
        put!(out, r#"<section class="broken"><h2>This tree breaks limits</h2><ul>"#);
        for violation in plan.report.violations() {
            put!(out, "<li>{}</li>", escaped(&violation.to_string()));
        }
        put!(out, "</ul></section>");
    }
    put!(out, "<figure>{}</figure>", frame_map(plan, &map));
    let metrics = plan.metrics;
    latencies(
        &mut out,
        "Along the tree",
        [metrics.latency_ms, metrics.direct_ms, metrics.delta_ms],
    );
    settings(&mut out, plan);
    structure(&mut out, plan);
    aggregators(&mut out, plan, &map);
    put!(out, "</main>\n</body>\n</html>");
    out
}

/// A titled table. Each row starts with its name. All text is escaped here.
pub(crate) fn section(
    out: &mut String,
    title: &str,
    columns: &[&str],
    rows: Vec<(&str, Vec<String>)>,
) {
    put!(out, "<section><h2>{title}</h2><table>");
    if !columns.is_empty() {
        put!(out, "<thead><tr><th>{}</th></tr></thead>", columns.join("</th><th>"));
    }
    put!(out, "<tbody>");
    for (name, cells) in rows {
        let cells = cells.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join("</td><td>");
        put!(out, r#"<tr><th scope="row">{}</th><td>{cells}</td></tr>"#, escaped(name));
    }
    put!(out, "</tbody></table></section>");
}

pub(crate) fn latencies(out: &mut String, name: &str, [own, direct, delta]: [Latencies; 3]) {
    let row = |it: Latencies, show: fn(f64) -> String| {
        [it.mean, it.p50, it.p90, it.p99, it.max].map(show).into()
    };
    let rows = vec![
        (name, row(own, figure)),
        ("Direct", row(direct, figure)),
        ("Difference", row(delta, signed)),
    ];
    section(out, "Latency to the sink", &["ms", "mean", "p50", "p90", "p99", "max"], rows);
}

fn settings(out: &mut String, plan: &MeasuredTree) {
    let rows = [
        ("Strategy", plan.strategy.to_owned()),
        ("Sink", plan.id(plan.tree.sink()).to_owned()),
        ("Seed", plan.options.seed.to_string()),
        ("Device", plan.options.device.clone()),
    ];
    section(out, "Made with", &[], rows.map(|(name, value)| (name, vec![value])).into());
}

fn structure(out: &mut String, plan: &MeasuredTree) {
    let metrics = plan.metrics;
    let rows = [
        ("Nodes", count(metrics.nodes)),
        ("Sources", count(metrics.sources)),
        ("Aggregators", count(metrics.aggregators)),
        ("Depth", count(metrics.depth as usize)),
        ("Split streams", count(metrics.split_streams)),
        ("Overloaded nodes", count(metrics.overloaded)),
        ("Peak utilisation", percent(metrics.peak_utilisation)),
        ("Load at the sink", amount(metrics.sink_load)),
        ("Traffic on all links", amount(metrics.traffic)),
    ];
    let is_measured = plan.nodes.space.measured.is_some();
    let estimated = is_measured.then(|| ("Links only estimated", count(metrics.estimated_links)));
    let forwarders = metrics.forwarders.map(|nodes| ("Forwarders", count(nodes)));
    let rows = rows
        .into_iter()
        .chain(estimated)
        .chain(forwarders)
        .map(|(name, value)| (name, vec![value]));
    section(out, "Tree", &[], rows.collect());
    let facts = crate::footprint_facts(&metrics.footprint, metrics.sources, "");
    let facts: Vec<_> = facts
        .into_iter()
        .map(|(name, value)| (name[..1].to_uppercase() + &name[1..], value))
        .collect();
    section(
        out,
        "Network and failures",
        &[],
        facts.iter().map(|it| (&*it.0, vec![it.1.clone()])).collect(),
    );
}

fn aggregators(out: &mut String, plan: &MeasuredTree, map: &Map) {
    let behind = &map.scene.sources_behind;
    let all = (0..behind.len()).filter(|&node| plan.role(node) == NodeRole::Aggregator);
    let busiest = largest(all.collect(), LISTED_AGGREGATORS, |node| behind[node]);
    let row = |&node: &usize| {
        let capacity = Some(plan.nodes.capacity[node]).filter(|capacity| capacity.is_finite());
        let cells = vec![
            count(behind[node].round() as usize),
            amount(plan.routes.received[node]),
            capacity.map_or_else(|| "unlimited".to_owned(), amount),
            figure(plan.routes.latency_ms[node]),
        ];
        (plan.nodes.ids.get(node), cells)
    };
    if !busiest.is_empty() {
        let columns = ["node", "sources", "load", "capacity", "ms to sink"];
        section(
            out,
            "Aggregators that carry the most sources",
            &columns,
            busiest.iter().map(row).collect(),
        );
    }
}
