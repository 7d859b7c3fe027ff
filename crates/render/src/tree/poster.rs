//! The picture with its title, key figures and legend.

use tributary_formats::{MeasuredTree, NodeRole};
use tributary_model::wording::{count, counted};

use super::density::SHADES;
use super::frame::LEFT;
use super::map::{Map, bare_picture, link_style, sink_mark};
use crate::markup::{escaped, figure, label, percent, put, signed};
use crate::style::{
    AGGREGATOR, FONT, FORWARDER, IDLE, INK, LINK, MUTED, OVERLOADED, SOURCE, UNUSED,
};

pub(crate) const WIDTH: f64 = 1100.0;
const HEADING_HEIGHT: f64 = 148.0;
const LEGEND_HEIGHT: f64 = 64.0;

/// One `<svg>` element, which is a whole file and also fits into a page.
pub(crate) fn poster(plan: &MeasuredTree) -> String {
    frame_map(plan, &bare_picture(plan, WIDTH))
}

pub(crate) fn headline(plan: &MeasuredTree) -> String {
    format!("Aggregation tree over {}", counted(plan.metrics.nodes, "node"))
}

pub(crate) fn frame_map(plan: &MeasuredTree, map: &Map) -> String {
    let (width, legend_top) = (map.size[0], HEADING_HEIGHT + map.size[1]);
    let height = legend_top + LEGEND_HEIGHT;
    let mut out = String::new();
    put!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" font-family="{FONT}" fill="{INK}">"#
    );
    put!(out, "<title>{}, by {}</title>", headline(plan), escaped(plan.strategy));
    put!(out, r##"<rect width="{width}" height="{height}" fill="#fff"/>"##);
    draw_heading(&mut out, plan);
    put!(out, r#"<g transform="translate(0 {HEADING_HEIGHT})">{}</g>"#, map.svg);
    put!(out, r#"<g transform="translate({LEFT} {legend_top})" font-size="13">"#);
    draw_legend(&mut out, plan, map);
    put!(out, "</g></svg>");
    out
}

fn draw_heading(out: &mut String, plan: &MeasuredTree) {
    let metrics = plan.metrics;
    put!(
        out,
        r#"<text x="{LEFT}" y="40" font-size="22" font-weight="bold">{}</text>"#,
        headline(plan)
    );
    let verdict = match metrics.overloaded {
        _ if plan.report.is_valid() => "within all limits".to_owned(),
        0 => format!(r#"<tspan fill="{OVERLOADED}">breaks a limit</tspan>"#),
        nodes => {
            format!(r#"<tspan fill="{OVERLOADED}">{} overloaded</tspan>"#, counted(nodes, "node"))
        }
    };
    let (strategy, sink) = (label(plan.strategy), label(plan.id(plan.tree.sink())));
    let sources = counted(metrics.sources, "source");
    put!(
        out,
        r#"<text x="{LEFT}" y="63" font-size="14" fill="{MUTED}">{strategy} · {sources} to “{sink}” · {verdict}</text>"#
    );
    let figures = [
        (figure(metrics.latency_ms.mean) + " ms", "mean latency"),
        (figure(metrics.latency_ms.p90) + " ms", "p90 latency"),
        (signed(metrics.delta_ms.p90) + " ms", "p90 over direct"),
        (figure(metrics.latency_ms.max) + " ms", "maximum latency"),
        (count(metrics.depth as usize), "depth"),
        (count(metrics.aggregators), "aggregators"),
        (percent(metrics.peak_utilisation), "peak utilisation"),
    ];
    for (position, (value, name)) in figures.iter().enumerate() {
        let x = LEFT + 146.0 * position as f64;
        put!(out, r#"<text x="{x}" y="106" font-size="20" font-weight="bold">{value}</text>"#);
        put!(out, r#"<text x="{x}" y="125" font-size="12" fill="{MUTED}">{name}</text>"#);
    }
}

fn draw_legend(out: &mut String, plan: &MeasuredTree, map: &Map) {
    let mut x = 0.0;
    let mut entry = |mark: &str, mark_width: f64, text: &str| {
        put!(out, r#"<g transform="translate({x:.0} 16)">{mark}"#);
        put!(out, r#"<text x="{}" y="4.5">{text}</text></g>"#, mark_width + 7.0);
        x += mark_width + 28.0 + 6.8 * text.len() as f64;
    };
    let dot = |radius: u8, fill: &str| format!(r#"<circle cx="6" r="{radius}" fill="{fill}"/>"#);
    entry(&sink_mark([10.0, 0.0], INK), 20.0, "sink");
    entry(&dot(6, AGGREGATOR), 12.0, "aggregator");
    if plan.metrics.overloaded > 0 {
        entry(&dot(6, OVERLOADED), 12.0, "overloaded");
    }
    if let Some(densest) = map.densest {
        let swatch = |(step, fill)| {
            format!(r#"<rect x="{}" y="-6" width="8" height="12" fill="{fill}"/>"#, 8 * step)
        };
        let ramp: String = SHADES.iter().enumerate().map(swatch).collect();
        entry(&ramp, 64.0, &format!("1 to {} nodes a cell", count(densest)));
    } else {
        if plan.metrics.forwarders > Some(0) {
            entry(&dot(5, FORWARDER), 12.0, "forwarder");
        }
        entry(&dot(4, SOURCE), 12.0, "source");
        if (0..plan.metrics.nodes).any(|node| plan.role(node) == NodeRole::Idle) {
            entry(&dot(4, IDLE), 12.0, "idle");
        }
    }
    if map.has_network {
        entry(&format!(r#"<path d="M0 .5h14" stroke="{UNUSED}"/>"#), 14.0, "unused");
    }
    let scene = &map.scene;
    let ends = [scene.links.last(), scene.links.first()].into_iter().flatten();
    let mut samples: Vec<usize> =
        ends.map(|&(_, sources)| sources.round().max(1.0) as usize).collect();
    samples.dedup();
    for sources in samples {
        let style = link_style(plan, scene, sources as f64);
        entry(
            &format!(r#"<path d="M0 .5h26" stroke="{LINK}" {style}/>"#),
            26.0,
            &counted(sources, "source"),
        );
    }
    if scene.links.len() < plan.tree.links().len()
        || scene.aggregators.len() < plan.metrics.aggregators
    {
        put!(
            out,
            r#"<text y="46" font-size="12" fill="{MUTED}">Drawn: {} of {} (the busiest and a sample), and the {} of {} that carry the most sources{}.</text>"#,
            count(scene.links.len()),
            counted(plan.tree.links().len(), "link"),
            count(scene.aggregators.len()),
            counted(plan.metrics.aggregators, "aggregator"),
            if plan.metrics.overloaded > 0 { ", overloaded ones first" } else { "" }
        );
    }
}
